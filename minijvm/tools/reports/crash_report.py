"""Puts a crash in machine code into words: the line of the user's Python that led to it, and the cause."""

from __future__ import annotations

import functools
import linecache
from collections.abc import Iterator

from minijvm.gc.spaces.areas import POISON
from minijvm.jit.settings import Settings
from minijvm.lowlevel.source import is_users, short_path
from minijvm.platform.addresses import PAGE_BYTES
from minijvm.platform.signals import SIGBUS, SIGFPE, SIGSEGV
from minijvm.runtime.program import JAVA_FILE, Program
from minijvm.tools.building.builder import Builder
from minijvm.tools.messages import wrap
from minijvm.tools.reports.crashed_thread import Crash, find_crash, image_at
from minijvm.tools.reports.debug_info import DebugInfo, Frame, ProgramInfo
from minijvm.tools.reports.own_stores import stray_store
from minijvm.tools.reports.places import Places, printable

_MOST_CALLERS = 3
_BYTES_TO_LOOK_BACK = 64
_POISONED_CLASS = int.from_bytes(bytes([POISON] * 4))


def explain(builder: Builder, program: Program, settings: Settings) -> str | None:
    """Give the report on the crash or the failed check that has ended the run, if there is more to say."""
    code = _Code(builder, program, settings)
    crash = find_crash(code.images)
    frames = [frame for address in crash.instructions for frame in code.frames_near(address) if frame.line]
    users = [frame for frame in frames if is_users(frame.file)]
    if not crash.signal and (not users or users[0] == frames[0]):
        return None  # The check's own message has named the best line.
    lines = _in_users_python(crash, frames, users, code) if users else _elsewhere(frames, code, settings)
    return "\n".join(map(printable, [*lines, *(f"  {text}" for text in wrap(_advice(crash, settings), 76))]))


def _in_users_python(crash: Crash, frames: list[Frame], users: list[Frame], code: _Code) -> Iterator[str]:
    # Of a recursion, the line to show is one that repeats.
    repeated = (frame for frame in users if crash.is_stack_full and users.count(frame) > 2)
    at_fault, innermost = next(repeated, users[0]), frames[0]
    yield f"{code.place(at_fault)}: error: {_cause(crash)}"
    yield f"    {code.text(at_fault)}"
    if innermost != at_fault and not crash.is_stack_full:
        yield f"  failed inside {code.place(innermost)}: {code.text(innermost)}"
    callers = dict.fromkeys(map(code.place, users[users.index(at_fault) :]))
    yield from (f"  called from {place}" for place in list(callers)[1 : _MOST_CALLERS + 1])
    in_java = [frame for frame in frames if frame.file == JAVA_FILE]
    for java in [*filter(code.is_in_program, in_java), *in_java][:1]:
        yield f"  while the program was at {code.place(java)}"


def _elsewhere(frames: list[Frame], code: _Code, settings: Settings) -> Iterator[str]:
    in_program = next(filter(code.is_in_program, frames), None)
    if in_program and frames[0].file == JAVA_FILE:
        yield f"{code.place(in_program)}: error: the crash came here, outside your Python"
        yield f"    {code.text(in_program)}"
    else:
        yield "minijvm: error: the VM has crashed outside your Python, on something that your code gave it"
        yield from (f"  failed inside {code.place(frame)}: {code.text(frame)}" for frame in frames[:1])
    yield "  Most likely your code had left a wrong reference or header in the heap, or had returned one."
    if stray := stray_store(settings):
        yield f"  {stray}"


def _cause(crash: Crash) -> str:
    if crash.is_stack_full:
        return "this call has filled the stack"
    if not crash.signal:
        return "this line has broken a rule of the VM"
    if crash.signal == SIGFPE:
        return "this line has divided by zero"
    if crash.signal not in (SIGSEGV, SIGBUS):
        return "this line has crashed"
    if crash.touched is not None and 0 <= crash.touched - _POISONED_CLASS < PAGE_BYTES:
        return "this line has used an object in memory that was freed"
    if crash.touched is not None and 0 <= crash.touched < PAGE_BYTES:
        return "this line has used null, or an object whose header holds no class"
    return "this line has used a wrong address"


def _advice(crash: Crash, settings: Settings) -> str:
    if crash.is_stack_full:
        return (
            "A function that calls itself needs a frame for each object of a long list, and never ends on a"
            " cycle unless it marks first. Keep the objects to visit on a `WorkList` instead."
        )
    if not settings.build.verify:
        return "Try --verify, which checks the heap at each pause and your assertions."
    if crash.signal == SIGSEGV and crash.touched is not None and 0 <= crash.touched < PAGE_BYTES:
        return (
            "Test a reference with `is_in_heap()` before you use it. A forwarded object has no class or size."
        )
    return "`print(...)` shows numbers, addresses, objects and cards."


class _Code:
    """The runtime and the program, with the lines that their instructions came from."""

    def __init__(self, builder: Builder, program: Program, settings: Settings) -> None:
        self._runtime, details = builder.runtime(settings), program.details()
        self.images = self._runtime, *(batch.code for batch in program.batches)
        self._places = Places(builder, details)
        self._in_runtime = functools.cache(
            lambda: DebugInfo(builder.runtime_object(settings), self._runtime.sections[-1])
        )
        self._in_program = ProgramInfo(program, details, builder.cache)

    def frames_near(self, address: int) -> tuple[Frame, ...]:
        """Give an instruction's lines. If LLVM has lost them, give those of one just before it."""
        image = image_at(address, self.images)
        if image is None:
            return ()
        info = self._in_runtime() if image is self._runtime else self._in_program
        own = info.frames_at(address)
        for earlier in range(address, address - _BYTES_TO_LOOK_BACK, -1):
            frames = info.frames_at(earlier)
            if own and frames and frames[0].line and frames[0].file == own[0].file:
                return frames
        return own

    def is_in_program(self, frame: Frame) -> bool:
        return frame.file == JAVA_FILE and not self._places.in_program(frame.line).in_library

    def place(self, frame: Frame) -> str:
        if frame.file != JAVA_FILE:
            return f"{short_path(frame.file)}:{frame.line}"
        position = self._places.in_program(frame.line)
        return f"{self._places.file(position)}:{position.line}"

    def text(self, frame: Frame) -> str:
        if frame.file != JAVA_FILE:
            return linecache.getline(frame.file, frame.line).strip()
        return self._places.text(self._places.in_program(frame.line))
