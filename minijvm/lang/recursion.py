"""The compiler recurses over trees, and a long `a + b + ...` or `else if` chain is a very deep one."""

from __future__ import annotations

import gc
import sys
import threading
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

MAX_DEPTH = 200_000  # In Python frames. The parser's limits keep any tree well within it.
# Reserved, and used only as far as needed. Python on Windows refuses 256 MB or more.
STACK_BYTES = (255 if sys.platform == "win32" else 512) << 20

_one_at_a_time = threading.Lock()


def _stack_bytes() -> int:
    """Give STACK_BYTES, or an eighth of what `ulimit` lets us map. The C library keeps a stack for reuse."""
    if sys.platform != "linux":
        return STACK_BYTES
    import resource

    limits = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    return min([STACK_BYTES, *(limit // 8 for limit in limits if limit != resource.RLIM_INFINITY)])


def with_deep_stack(work: Callable[[], T]) -> T:
    """Run on a thread with room to recurse. Python's collector rests meanwhile, since trees only grow."""
    results: list[T] = []
    errors: list[BaseException] = []
    stack_bytes = _stack_bytes()

    def run() -> None:
        with _one_at_a_time:
            limit, was_collecting = sys.getrecursionlimit(), gc.isenabled()
            sys.setrecursionlimit(max(limit, MAX_DEPTH * stack_bytes // STACK_BYTES))
            gc.disable()
            try:
                results.append(work())
            except RecursionError as error:
                errors.append(error if stack_bytes == STACK_BYTES else MemoryError())
            except BaseException as error:
                errors.append(error)
            finally:
                sys.setrecursionlimit(limit)
                if was_collecting:
                    gc.enable()

    thread = threading.Thread(target=run, daemon=True)
    usual_size = threading.stack_size(stack_bytes)
    try:
        thread.start()
    finally:
        threading.stack_size(usual_size)
    thread.join()
    if errors:
        raise errors.pop()
    return results[0]
