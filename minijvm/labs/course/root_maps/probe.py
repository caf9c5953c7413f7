"""Catches the answer's exceptions and endless loops, and checks the form of its result."""

from collections.abc import Iterator

from minijvm.jit.passes import liveness, root_checks
from minijvm.jit.passes.bytecode import Method
from minijvm.labs.answers import checked
from minijvm.labs.kit import reject

from . import answer


def problems(live: object, method: Method) -> Iterator[str]:
    count, locals_ = len(method.instructions), len(method.local_names)
    if not isinstance(live, list | tuple):
        yield f"returned {live!r:.40}\n  help: return a list, with one set for each instruction"
    elif len(live) != count:
        yield f"returned {len(live)} sets for the {count} instructions of {method.name}"
    else:
        for number, found in enumerate(live):
            place = f"for instruction {number} (`{method.instructions[number].op}`) of {method.name}"
            if not isinstance(found, set | frozenset):
                yield f"gave {found!r:.40} {place}\n  help: give a set of the locals' numbers"
            elif wrong := [each for each in found if type(each) is not int or not 0 <= each < locals_]:
                yield f"gave the local {wrong[0]!r:.40} {place}\n  help: only `aload` makes a local live"


REPLACEMENTS = {liveness.live_locals: checked(answer.live_locals, problems), root_checks.report: reject}
