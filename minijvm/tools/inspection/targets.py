"""`--target`: inspects a program for each of some processors.

A process compiles for one processor only. So the code for another is made and listed by a child process,
which runs this module, and meanwhile we list our own.
"""

from __future__ import annotations

import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import NamedTuple, TypeVar

from minijvm.platform import HOST, PROCESSORS, TARGET, TARGET_VARIABLE, own_process
from minijvm.tools import collect_cycles_seldom
from minijvm.tools.errors import Error, UsageError
from minijvm.tools.inspection.inspector import Inspector
from minijvm.tools.options.resolving import Options, check_system
from minijvm.tools.running import children

T = TypeVar("T")

_OTHER_NAMES = {"arm64": "aarch64", "arm": "aarch64", "amd64": "x86_64", "x64": "x86_64", "x86": "x86_64"}
_ALIKE_EVERYWHERE = ("bytecode", "layout")  # These stages do not depend on the processor.


class Request(NamedTuple):
    """What an `Inspector` is made from."""

    program: str
    options: Options
    method: str | None = None
    with_library: bool = False
    plain: bool = False
    last_run: bool = False


def for_each(
    requests: Sequence[Request], targets: Sequence[str], stage: str | None, find: Callable[[Inspector], T]
) -> list[T]:
    """Give what `find` finds for the first request on each processor, then for the second, and so on.

    No target stands for our own. `find` must be such that `pickle` can send it.
    """
    check_system()
    for target in targets:
        _check(target, requests)
    targets = [TARGET] if stage in _ALIKE_EVERYWHERE or not targets else list(dict.fromkeys(targets))
    with ExitStack() as stack:
        waits = {
            each: stack.enter_context(_child(each, requests, find)) for each in targets if each != TARGET
        }
        own = _in_this_process(requests, find) if TARGET in targets else []
        found = [own if each == TARGET else waits[each]() for each in targets]
    return [each for of_request in zip(*found, strict=True) for each in of_request]


def _check(target: str, requests: Sequence[Request]) -> None:
    if target not in PROCESSORS:
        spelt = str(target).lower().replace("-", "_")
        meant = spelt if spelt in PROCESSORS else _OTHER_NAMES.get(spelt)
        advice = f"did you mean {meant}?" if meant else f"choose from {', '.join(PROCESSORS)}"
        raise UsageError(f"--target {target}: there is no such processor; {advice}")
    if target != HOST and any(each.last_run for each in requests):
        raise UsageError(
            f"--last-run: no code for {target} has run on this machine; leave out --target {target}"
        )


def _in_this_process(requests: Sequence[Request], find: Callable[[Inspector], T]) -> list[T]:
    # One at a time, because the files of two collectors may have modules of the same name.
    return [find(Inspector(*request)) for request in requests]


@contextmanager
def _child(
    target: str, requests: Sequence[Request], find: Callable[[Inspector], T]
) -> Iterator[Callable[[], list[T]]]:
    """Start a child for a processor, and give a function that waits for its answer.

    The answer takes the place of the question in one file, since a user's barrier file may print.
    """
    with tempfile.TemporaryFile(buffering=0) as file:
        file.write(pickle.dumps((sys.path, requests, find)))
        file.seek(0)
        environment = children.environment() | {TARGET_VARIABLE: target}
        # In a session of its own it does not see Ctrl-C, which ends us, and so we end it.
        child = subprocess.Popen(
            children.python(__name__), stdin=file, env=environment, start_new_session=True
        )

        def answer() -> list[T]:
            if status := child.wait():
                raise Error(f"the process that lists the code for {target} ended with status {status}")
            file.seek(0)
            found: list[T] | Exception = pickle.loads(file.read())
            if isinstance(found, Exception):
                raise found
            return found

        try:
            yield answer
        finally:
            child.kill()
            child.wait()


def _answer() -> None:
    own_process.end_with_parent()
    collect_cycles_seldom()
    with open(0, "r+b") as file:
        sys.path[:], requests, find = pickle.load(file)
        found: object
        try:
            found = _in_this_process(requests, find)
        except (Error, OSError, MemoryError) as error:
            found = error
        file.seek(0)
        file.truncate()
        pickle.dump(found, file)


if __name__ == "__main__":
    _answer()
