"""Where the emitter stands: the instruction that it is writing, and the function that it writes into."""

from minijvm.jit.analysis.world import Body
from minijvm.jit.emit.core.state import Activation
from minijvm.jit.emit.program.parts import Kind, Part
from minijvm.lowlevel import ir
from minijvm.runtime.program import Role


class Cursor:
    def __init__(self, part: Part, root: Body, out: ir.Function) -> None:
        self.part = part
        self.unit = unit = part.unit
        self.world = unit.world
        self.out = out
        self.root = root  # The function's own method.
        self.frame = Activation(root, root.graph.blocks[0], is_cold=unit.heat.is_cold(root))
        self._is_for_program = part.kind == Kind.PROGRAM
        self._root_is_tuned = unit.heat.is_worth_tuning(root)
        self._root_is_hot = unit.heat.is_hot(root)

    def position(self, is_access: bool = False, of: int | None = None) -> int:
        """Give the number of this source position. Each load or store of a reference gets its own.

        `of` is the index of another instruction of the same method, to take in the place of this one.
        """
        frame = self.frame
        index = frame.index if of is None else of
        method, line = frame.body.method, frame.body.code.instructions[index].line
        index = index if is_access else -1
        return self.unit.position(
            method.owner.file, method.file, line, index, frame.inlined_into, self._is_for_program
        )

    def position_in(self, body: Body) -> int:
        """Give the number of the position at which another method starts."""
        method, line = body.method, body.code.instructions[0].line
        return self.unit.position(method.owner.file, method.file, line, -1, 0, self._is_for_program)

    def locate(self, position: int | None = None, role: Role = Role.OTHER) -> None:
        """Label the IR that follows with a position, by default the present one, for `inspect` to show."""
        out = self.out
        out.locate(
            out.module.location(out.scope, self.position() if position is None else position, int(role))
        )

    def program_line(self) -> int | None:
        """Give the line of the program's own code that this instruction stands on, or was inlined into."""
        frame = next((frame for frame in self.frame.chain() if not frame.body.method.owner.in_library), None)
        return frame.body.code.instructions[frame.index].line if frame else None

    @property
    def is_in_library(self) -> bool:
        """Say whether this instruction is the library's, wherever it has been inlined."""
        return self.frame.body.method.owner.in_library

    @property
    def is_cold(self) -> bool:
        """Say whether this instruction runs only as the VM starts, or around an exception."""
        return self.frame.is_cold or self.frame.block.is_cold

    @property
    def is_in_loop(self) -> bool:
        return self.frame.is_in_loop or self.frame.block.loop_depth > 0

    @property
    def is_hot(self) -> bool:
        """Say whether this instruction may run so often that it is worth optimising hard."""
        if not self._root_is_tuned or self.is_cold:
            return False
        return self._root_is_hot or (self.is_in_loop and not self.root.method.owner.in_library)
