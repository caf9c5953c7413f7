"""Catches the answer's exceptions and endless loops, checks its result, and counts the barriers that run."""

from collections.abc import Iterator

from minijvm.gc.barriers import card_mark
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import ObjectRef
from minijvm.jit.passes import redundancy
from minijvm.jit.passes.flow import Method, Store
from minijvm.labs.answers import checked
from minijvm.labs.kit import unreplaced
from minijvm.lowlevel import Address, Struct, noinline, static

from . import answer


class Tally(Struct):
    barriers_run: int


tally = static(Tally)
mark_card = unreplaced(card_mark.post_write)


@noinline
def post_write(mutator: Mutator, slot: Address, target: ObjectRef) -> None:
    tally.barriers_run += 1
    mark_card(mutator, slot, target)


def problems(redundant: object, method: Method) -> Iterator[str]:
    stores = [each for block in method.blocks for each in block.statements if isinstance(each, Store)]
    if not isinstance(redundant, set | frozenset | list | tuple):
        yield f"returned {redundant!r:.40}\n  help: return a set of the method's `Store` statements"
    elif wrong := [each for each in redundant if each not in stores]:
        yield (
            f"gave {wrong[0]!r:.60}, which is not one of the stores of {method.name}\n"
            "  help: give the `Store` statements themselves, and start each call with an empty set"
        )


REPLACEMENTS = {
    redundancy.redundant_barriers: checked(answer.redundant_barriers, problems),
    card_mark.post_write: post_write,
}
