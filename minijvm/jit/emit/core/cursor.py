"""Where the emitter stands: the instruction that it is writing, and the function that it writes into."""

from typing import NamedTuple

from minijvm.jit.analysis.blocks import Block
from minijvm.jit.analysis.heat import Heat
from minijvm.jit.analysis.hot_loops import exits_of
from minijvm.jit.analysis.inlining_plan import InliningPlan
from minijvm.jit.analysis.profile import word_count
from minijvm.jit.analysis.world import Body
from minijvm.jit.emit.core.state import Activation
from minijvm.jit.emit.program.llvm_types import constant_pointer
from minijvm.jit.emit.program.parts import Part
from minijvm.jit.image import symbols
from minijvm.jit.image.statics import literal_symbol
from minijvm.jit.link.classes import Class
from minijvm.lowlevel import ir
from minijvm.runtime.program import Function, Role, Tier


class Root(NamedTuple):
    """What one function is made of: a method, or only one of its loops."""

    body: Body
    loop: Block | None = None

    def symbol(self, tier: Tier) -> str:
        method = self.body.method
        return symbols.baseline_of(method) if tier == Tier.BASELINE else symbols.symbol_of(method, self.loop)


class Cursor:
    def __init__(self, part: Part, root: Root, heat: Heat, out: ir.Function) -> None:
        self.part = part
        self.unit = part.unit
        self.world = part.unit.world
        self.out = out
        self.heat = heat
        self.root, self.loop = body, loop = root
        self.is_baseline = part.tier == Tier.BASELINE
        self.is_shared = self.is_baseline and self.unit.is_shared(body)  # The code serves many programs.
        self.keeps_notes = self.unit.settings.keep_notes and not self.is_shared  # Each numbers its own.
        self.frame = Activation(body, loop or body.graph.blocks[0], exits=exits_of(loop) if loop else [])
        self.inlining_plan: InliningPlan | None = None
        if heat.is_measured:
            blocks = loop.loop_body if loop else body.graph.blocks
            self.frame.frequency = 1 / (max(heat.frequency(body, block, 1.0) for block in blocks) or 1)
            self.inlining_plan = InliningPlan(self.world, heat, body, blocks, self.frame.frequency)
        name = body.method.owner.name, body.method.name, body.method.descriptor
        words = word_count(body) if self.is_baseline else 0
        self.function = Function(root.symbol(part.tier), name, part.tier, [], [], {}, [], words)
        self._numbers: dict[tuple[Body, int, int, int], int] = {}

    # What the linker places. Baseline code names even the classes, so that it fits any program.

    def class_bits(self, cls: Class) -> str:
        """Give what the header of each of a class's instances holds."""
        if self.is_baseline:
            return f"ptrtoint (ptr {self.part.external(symbols.info_of(cls))} to i32)"
        return str(self.unit.table.info(cls))

    def mirror(self, cls: Class, offset: int = 0) -> str:
        """Give a pointer to a class's `Class` object, or into it."""
        if self.is_baseline:
            name = self.part.external(symbols.mirror_of(cls), "addrspace(1) global i8, align 8")
            return f"getelementptr (i8, ptr addrspace(1) {name}, i64 {offset})" if offset else name
        return constant_pointer(self.unit.table.mirror[cls] + offset)

    def literal(self, text: str) -> str:
        """Give a reference to a constant string."""
        symbol, size = literal_symbol(text), self.world.string_class.base_bytes
        self.function.literals[symbol] = text
        return self.part.external(symbol, f"addrspace(1) global [{size} x i8], align 8")

    def at_run_time(self, position: int) -> str:
        """Give the number by which the runtime knows one of this function's positions."""
        base = self.part.external(symbols.positions_of(self.function.symbol))
        return f"ptrtoint (ptr getelementptr (i8, ptr {base}, i64 {position}) to i64)"

    # Positions

    def position(self, is_access: bool = False, of: int | None = None) -> int:
        """Give the number of this source position. Each load or store of a reference gets its own.

        `of` is the index of another instruction of the same method, to take in the place of this one.
        """
        frame = self.frame
        index = frame.index if of is None else of
        line = frame.body.code.instructions[index].line
        return self._number(frame.body, line, index if is_access else -1, frame.inlined_into)

    def position_in(self, body: Body) -> int:
        """Give the number of the position at which another method starts."""
        return self._number(body, body.code.instructions[0].line, -1, 0)

    def _number(self, body: Body, line: int, instruction: int, inlined_into: int) -> int:
        key = body, line, instruction, inlined_into
        if key not in self._numbers:
            cls, method = body.method.owner.file, body.method
            in_library = cls.name not in self.world.linker.files.program
            names = cls.name, method.name, method.descriptor, cls.source_file
            self.function.positions.append((*names, line, instruction, in_library, inlined_into))
            self._numbers[key] = len(self.function.positions)
        return self._numbers[key]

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
        return self.frame.is_cold or self.heat.is_cold(self.frame.body, self.frame.block)

    @property
    def is_in_loop(self) -> bool:
        return self.frame.is_in_loop or self.frame.block.loop_depth > 0

    @property
    def is_hot(self) -> bool:
        """Say whether this instruction may run so often that it is worth optimising hard."""
        return self.heat.is_hot(self.root, self.is_in_loop) and not self.is_cold

    @property
    def frequency(self) -> float:
        return self.heat.frequency(self.frame.body, self.frame.block, self.frame.frequency)
