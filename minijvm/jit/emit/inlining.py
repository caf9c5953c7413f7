"""Decides whether to inline a call, and writes the callee's code in its place.

LLVM never inlines a statepoint, so all inlining happens here, on bytecode.
"""

from collections.abc import Callable
from contextlib import suppress

from minijvm.jit.analysis.elements import ARRAYCOPY
from minijvm.jit.analysis.world import Body
from minijvm.jit.emit.core.cursor import Cursor
from minijvm.jit.emit.core.kept_locals import keeps_locals
from minijvm.jit.emit.core.memory import Memory
from minijvm.jit.emit.core.paths import Paths
from minijvm.jit.emit.core.safepoints import Safepoints
from minijvm.jit.emit.core.state import Activation, Ref, Unreachable, Value
from minijvm.jit.emit.core.values import Values
from minijvm.jit.link.classes import Method

# The largest callee that is inlined in each case. A size counts the instructions outside cold blocks.
TRIVIAL_SIZE = 8  # No larger than the call.
SMALL_SIZE = 24
HOT_SIZE = 70
IN_LOOP_SIZE = 140
SOLE_CALLER_SIZE = 300
WITH_LOOP_SIZE = 90  # A callee's own loop pays for the call.
RECURSIVE_SIZE = 50
# How much may be inlined into one function.
FUNCTION_SIZE = 1500
LIBRARY_FUNCTION_SIZE = 300
MAX_DEPTH = 12


class Inlining:
    def __init__(
        self,
        cursor: Cursor,
        values: Values,
        paths: Paths,
        memory: Memory,
        safepoints: Safepoints,
        run_method: Callable[[list[Value]], None],
    ) -> None:
        self.cursor, self.unit = cursor, cursor.unit
        self.values = values
        self.paths = paths
        self.memory = memory
        self.safepoints = safepoints
        self.run_method = run_method  # Writes the method of the cursor's frame, given its arguments.
        self.inlined_size = 0
        self.inlined: set[Body] = set()
        self.called_often: set[Body] = set()

    def inline(self, callee: Body, frequency: float) -> None:
        """Write the callee's code here. Its arguments are on the stack, and its result is left there."""
        cursor, values, paths = self.cursor, self.values, self.paths
        self.inlined_size += callee.graph.warm_size
        self.inlined.add(callee)
        caller, arguments = cursor.frame, values.pop_many(len(callee.method.parameters))
        # Such a call is `super(...)` or `this(...)`, whose object is not finished yet.
        is_chained = caller.body.method.name == "<init>" and arguments[:1] == values.state.locals[:1]
        outer_references = tuple(dict.fromkeys(values.references_in_use()))
        locals_, stack = values.state.locals, values.state.stack
        returns = paths.new_join()
        unwinds = paths.new_join() if caller.block.landing or caller.unwinds else None
        inlined = cursor.frame = Activation(
            callee,
            callee.graph.blocks[0],
            caller,
            inlined_into=cursor.position(),
            path=(*caller.path, caller.index, callee),
            outer_references=outer_references,
            callers_values=(locals_, stack),
            is_in_loop=cursor.is_in_loop or _serves_loop(callee.method),
            is_cold=cursor.is_cold,
            frequency=frequency,
            returns=returns,
            unwinds=unwinds,
        )
        self.run_method(arguments)
        if unwinds:
            with suppress(Unreachable):
                paths.arrive_at(unwinds)
                cursor.frame, values.state.locals = caller, locals_[:]
                cursor.locate()
                self.safepoints.throw(values.pop_ref())
        cursor.frame = inlined
        try:
            paths.arrive_at(returns)
        finally:
            cursor.frame = caller
        values.state.locals, values.state.stack = locals_[:], stack + values.state.stack
        cursor.locate()
        if callee.method.name == "<init>" and not is_chained:
            self.memory.publish()

    def is_worthwhile(self, callee: Body, frequency: float) -> bool:
        """Say whether to inline a call here. Its arguments are on the stack."""
        cursor = self.cursor
        size, method = callee.graph.warm_size, callee.method
        chain = [frame.body for frame in cursor.frame.chain()]
        if callee.graph.blocks[0].is_cold or len(chain) > MAX_DEPTH or keeps_locals(cursor, callee):
            return False
        if not self.unit.settings.inlines:  # An empty method, such as Object's constructor, needs no call.
            is_shown = self.is_shown_in_place(method) and not cursor.frame.block.is_cold
            return callee not in chain and (is_shown or len(callee.code.instructions) == 1)
        if callee not in chain and self.is_shown_in_place(method) and not cursor.frame.block.is_cold:
            return True
        is_trivial = size <= TRIVIAL_SIZE and len(callee.calls) <= (0 if cursor.frame.block.is_cold else 1)
        if is_trivial and callee not in chain:
            return True
        if cursor.inlining_plan is None:
            return self._seems_worthwhile(callee, frequency, chain.count(callee))
        keeps_object = callee not in chain and size <= IN_LOOP_SIZE and self._is_given_unallocated(callee)
        is_wanted = (
            keeps_object
            or (_serves_loop(method) and size <= SMALL_SIZE and callee not in chain)
            or cursor.inlining_plan.takes(callee, frequency, chain.count(callee))
        )
        return is_wanted and not cursor.is_cold and self.inlined_size + size <= 2 * FUNCTION_SIZE

    def note_call(self, callee: Body, frequency: float) -> None:
        """Note a call that is not inlined. If it is common, the callee needs optimised code of its own."""
        if frequency >= self.cursor.heat.rare:
            self.called_often.add(callee)

    def _seems_worthwhile(self, callee: Body, frequency: float, copies: int) -> bool:
        """Say whether to inline a call, with no profile to go by."""
        cursor, heat, size, method = self.cursor, self.cursor.heat, callee.graph.warm_size, callee.method
        if copies:
            has_room = size <= RECURSIVE_SIZE and self.inlined_size < FUNCTION_SIZE // 4
            return copies == 1 and not callee.graph.has_loop and cursor.is_hot and has_room
        if not cursor.is_hot and not (_serves_loop(method) and heat.is_worth_inlining(cursor.root)):
            is_own_constructor = method.name == "<init>" and not method.owner.in_library
            return (
                is_own_constructor and size <= HOT_SIZE and not callee.graph.has_loop and not cursor.is_cold
            )
        budget = LIBRARY_FUNCTION_SIZE if cursor.root.method.owner.in_library else FUNCTION_SIZE
        if size <= SMALL_SIZE:
            budget *= 2
        return (
            heat.is_worth_inlining(callee)
            and size <= self._size_limit(callee, frequency)
            and self.inlined_size + size <= budget
        )

    def is_shown_in_place(self, method: Method) -> bool:
        """Say whether a library method must be inlined so that its stores belong to the program's line.

        That is so for `System.arraycopy`, and for any method on a line whose barriers the user drops.
        """
        if not method.owner.in_library:
            return False
        lines = [dropped.line for dropped in self.unit.settings.dropped]
        if method.full_name != ARRAYCOPY and not lines:
            return False
        line = self.cursor.program_line()
        return line is not None and (method.full_name == ARRAYCOPY or line in lines)

    def _is_given_unallocated(self, callee: Body) -> bool:
        """Say whether an argument is an object with no memory, which a call would make escape."""
        state = self.values.state
        arguments = state.stack[len(state.stack) - len(callee.method.parameters) :]
        return any(isinstance(value, Ref) and state.objects[value].fields is not None for value in arguments)

    def _size_limit(self, callee: Body, frequency: float) -> int:
        """Give the largest size at which this callee is inlined into hot code here."""
        if self._is_given_unallocated(callee):
            return IN_LOOP_SIZE
        if frequency == 0:
            return 0
        if frequency < self.cursor.heat.rare:
            return SMALL_SIZE
        if callee.graph.has_loop:
            return WITH_LOOP_SIZE
        if len(self.unit.calls.callers[callee]) == 1:
            return SOLE_CALLER_SIZE
        return IN_LOOP_SIZE if self.cursor.is_in_loop else HOT_SIZE


def _serves_loop(method: Method) -> bool:
    """Say whether the method counts as part of a loop that it only comes before.

    A for-each loop makes its iterator before it starts, but has the most to gain from seeing it made.
    """
    return method.name == "iterator"
