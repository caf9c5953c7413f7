"""Calls, at which objects may move and exceptions may arrive.

Each call of a method is an LLVM statepoint: it lists the live references, and gives them back as new values.
LLVM records where it keeps them meanwhile, and `stack_maps` hands that to the runtime.
"""

from collections.abc import Sequence
from typing import NoReturn

from minijvm.jit.analysis.world import Helper
from minijvm.jit.emit.core.cursor import Cursor
from minijvm.jit.emit.core.kept_locals import KeptLocals
from minijvm.jit.emit.core.loops import Loops
from minijvm.jit.emit.core.paths import Paths
from minijvm.jit.emit.core.root_notes import note_on
from minijvm.jit.emit.core.runtime import Function, Runtime
from minijvm.jit.emit.core.state import Facts, Ref, Unreachable, Value
from minijvm.jit.emit.core.values import Values
from minijvm.jit.emit.program.llvm_types import FLOAT_SUFFIXES, JAVA_CONVENTION, REFERENCE, TRUE, value_type
from minijvm.jit.emit.program.parts import STATEPOINT
from minijvm.jit.image import root_tags
from minijvm.jit.image.stack_maps import statepoint_id
from minijvm.jit.link.classes import NULL, Method
from minijvm.runtime import safepoints, stacks

_RESULT_SUFFIXES = {REFERENCE: "p1", "ptr": "p0", **FLOAT_SUFFIXES}
# `gc.relocate` becomes a load from a stack slot that the next statepoint may use for another root. But LLVM
# takes it for pure arithmetic, and would move it past that statepoint. A call with this bundle reads memory.
_READS_MEMORY = '[ "deopt"() ]'
# Unoptimised, LLVM skips a relocation that only dead code uses, and then aborts because that is missing. It
# skips no call that may write memory, as any with a bundle that it does not know may.
_WRITES_MEMORY = '[ "moved"() ]'

Operand = tuple[str, str]
"""An LLVM type, and a register or a constant."""


class Safepoints:
    def __init__(
        self, cursor: Cursor, values: Values, kept: KeptLocals, paths: Paths, loops: Loops, runtime: Runtime
    ) -> None:
        self.cursor, self.world, self.let = cursor, cursor.world, cursor.out.let
        self.values = values
        self.kept = kept
        self.paths = paths
        self.loops = loops
        self.runtime = runtime
        self.callees: dict[Method, None] = {}  # The methods that need a function because this one calls them.
        self.count = 0  # Of the safepoints written so far, after which the function goes on.
        self.work: list[int] = []  # For each loop and call so far: how many turns it may make with no poll.

    def function_of(self, method: Method) -> str:
        """Give the name of a method's function, and see to it that the function gets written."""
        self.callees[method] = None
        return self.cursor.part.function(method)

    def call_java(self, callee: str, result: str, arguments: Sequence[Value], returns: bool = True) -> str:
        """Call a method's function, and give its result. `returns` is false if it always throws.

        The arguments are not kept alive, unless they are still on the stack or in a live local.
        """
        frame = self.cursor.frame
        has_handler = frame.block.landing is not None or frame.unwinds is not None
        operands = [self.values.operand(argument) for argument in arguments]
        name = self._statepoint(JAVA_CONVENTION, callee, result, operands, has_handler, returns)
        if has_handler:
            thrown = self.runtime.call(stacks.is_unwinding, self.runtime.thread()) if returns else TRUE
            self.paths.fork(thrown, self._take_exception, likely=False)
        elif not returns:
            self.values.stop()
        return name

    def call_helper(self, helper: Helper, *arguments: Value, returns: bool = True) -> str:
        """Call one of the library's methods that do the VM's slow work, such as making an exception."""
        method = self.world.method_of(helper)
        return self.call_java(self.function_of(method), value_type(method.result), arguments, returns)

    def call_other_tier(self, code: str, result: str, operands: Sequence[Operand]) -> str:
        """Have other code of the same method do the work, and give its result.

        The call has no position and no handler, because the callee's frame answers for both.
        """
        return self._statepoint(JAVA_CONVENTION, code, result, operands, False, True, position=0)

    def call_runtime(self, function: Function, *arguments: str, returns: bool = True) -> str:
        """Call a function of the runtime during which the collector may run."""
        signature = self.cursor.part.translator.function(function)
        operands = [(type.passed, name) for type, name in zip(signature.parameters, arguments, strict=True)]
        return self._statepoint("ccc", signature.symbol, signature.result.passed, operands, False, returns)

    def poll(self) -> None:
        """Stop here if another thread has asked for a pause. In many programs, there is none that could."""
        if not self.cursor.unit.has_polls:
            return
        thread = self.runtime.thread()
        if self.world.has_threads:  # A loop may be waiting for a field, so LLVM must load that again too.
            is_wanted = self.runtime.call(safepoints.poll_is_requested, thread)
        else:
            is_wanted = self.is_pause_wanted(thread)
        self.paths.rarely(is_wanted, self.stop_for_pause)
        self.values.state.not_polled_in = self.values.state.long_steps = 0

    def is_pause_wanted(self, thread: str) -> str:
        """Give the condition that a poll tests, by a load across which LLVM can merge other loads."""
        word, tag = self.runtime.call(safepoints.poll_word, thread), self.cursor.out.module.alias_tag("poll")
        return self.let(f"icmp ne i64 {self.let(f'load volatile i64, ptr {word}, align 8{tag}')}, 0")

    def stop_for_pause(self) -> None:
        self.call_runtime(safepoints.poll_slow, self.runtime.thread())

    def note_long_step(self, is_recursive: bool = False) -> None:
        """Note that the code here may take as long as a loop's whole strip, and need not poll meanwhile.

        Recursive calls count as one step together, because each level of them polls on the way down.
        """
        state = self.values.state
        self.work.append(self.cursor.unit.strip_turns)
        state.long_steps = max(state.long_steps, 1) if is_recursive else state.long_steps + 1

    def throw(self, exception: Ref) -> NoReturn:
        """Jump to the handlers in this function, or else have the runtime find one in a caller."""
        frame, values, runtime = self.cursor.frame, self.values, self.runtime
        values.state.stack = [exception]
        if frame.block.landing:
            self.loops.continue_at(frame.block.landing)
        elif frame.unwinds:
            values.state.locals = []
            self.paths.go_to(frame.unwinds)
        else:
            thread, address = runtime.thread(), runtime.address_of(values.pointer(exception))
            self.call_runtime(stacks.throw, thread, address, returns=False)
            values.stop()
        raise Unreachable

    def _take_exception(self) -> None:
        """Fetch the exception that a callee has thrown, and throw it on from here."""
        pointer = self.runtime.reference_to(self.runtime.call(stacks.take_exception, self.runtime.thread()))
        self.throw(self.values.new_ref(Facts(pointer, self.world.thrown.types & ~NULL)))

    def _statepoint(
        self,
        convention: str,
        callee: str,
        result: str,
        operands: Sequence[Operand],
        has_handler: bool,
        returns: bool,
        position: int | None = None,
    ) -> str:
        """Write a call that lists its roots, and give its result."""
        self.count += returns or has_handler
        position = self.cursor.position() if position is None else position
        roots = self._roots() if returns or has_handler else []
        bundles = [f'"gc-live"({", ".join([f"{REFERENCE} {root}" for root in roots])})'] if roots else []
        with self.kept.at_safepoint(goes_on=returns or has_handler) as arrays:
            if arrays:
                pairs = ", ".join([f"ptr {array}, i32 {length}" for array, length in arrays])
                bundles.append(f'"deopt"({pairs})')
            arguments = "".join([f"{_extended(type)} {name}, " for type, name in operands])
            token = self._let_named(
                self._note(roots, returns or has_handler),
                f"call {convention} token (i64, i32, ptr, i32, i32, ...) {STATEPOINT}("
                f"i64 {statepoint_id(position, has_handler)}, i32 0,"
                f" ptr elementtype({result} ({', '.join([type for type, _ in operands])})) {callee},"
                f" i32 {len(operands)}, i32 0, {arguments}i32 0, i32 0)"
                + (f" [{', '.join(bundles)}]" if bundles else ""),
            )
            name = ""
            if returns and result != "void":
                suffix = _RESULT_SUFFIXES.get(result, result)
                name = self.let(f"call {result} @llvm.experimental.gc.result.{suffix}(token {token})")
            self._relocate(roots, token)
        return name

    def _note(self, roots: list[str], goes_on: bool) -> str:
        """Describe this safepoint for `inspect`, if that has asked. Give the start of a name for it."""
        unit, frame = self.cursor.unit, self.cursor.frame
        if not self.cursor.keeps_notes:
            return "v"
        unit.safepoints.append(note_on(frame, self.values.state, roots, bool(self.kept.array), goes_on))
        return root_tags.safepoint_name(len(unit.safepoints) - 1)

    def _let_named(self, start_of_name: str, instruction: str) -> str:
        name = "%" + self.cursor.out.name(start_of_name)
        self.cursor.out.do(f"{name} = {instruction}")
        return name

    def _roots(self) -> list[str]:
        """List the pointers that are needed after the call, and that the collector may change."""
        self.values.forget_dead_objects()
        objects = self.values.state.objects.values()
        return list({facts.pointer: None for facts in objects if facts.pointer and facts.can_move})

    def _relocate(self, roots: list[str], token: str) -> None:
        """Replace each root by its value after the call. Its object may have been promoted meanwhile."""
        moved = {
            pointer: self._let_named(
                root_tags.root_name(at) if self.cursor.keeps_notes else "v",
                f"call {REFERENCE} @llvm.experimental.gc.relocate.p1(token {token}, i32 {at}, i32 {at})"
                f" {_WRITES_MEMORY if self.cursor.is_baseline else _READS_MEMORY}",
            )
            for at, pointer in enumerate(roots)
        }
        objects = self.values.state.objects
        for ref, facts in objects.items():
            if facts.pointer in moved:
                objects[ref] = facts._replace(pointer=moved[facts.pointer], is_fresh=False)


def _extended(type: str) -> str:
    """Give an argument's type with the attribute that C's convention needs for a bool."""
    return "i1 zeroext" if type == "i1" else type
