"""Links functions into a batch, with the data that they name and the tables that the runtime needs.

The first batch holds the classes, the static fields and all the baseline code. A run adds further batches of
optimised code, each above the last.
"""

import os
import pickle
import struct
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from minijvm.jit.analysis.world import Helper
from minijvm.jit.code import Code
from minijvm.jit.emit.program.unit import Unit
from minijvm.jit.image import layouts, linking, statics, symbols
from minijvm.jit.image.data import Data
from minijvm.jit.image.elf import Piece
from minijvm.jit.image.stack_maps import write_call_sites
from minijvm.jit.link.classes import Class, Method
from minijvm.lowlevel import size_of
from minijvm.platform import processor
from minijvm.platform.addresses import NO_CODE, PAGE_BYTES, PROGRAM_CODE, PROGRAM_IMAGE, PROGRAM_POSITIONS
from minijvm.runtime.image import Image
from minijvm.runtime.points import Point
from minijvm.runtime.program import Batch, Contents, Origin, Program
from minijvm.runtime.stacks import WORD_BYTES
from minijvm.runtime.tables import INFO_SHIFT, ClassInfo, SourcePosition, Tables

# How many positions the code that a run optimises may add. With counts, each of them takes much memory.
LATER_POSITIONS, LATER_COUNTED_POSITIONS = 200_000, 30_000

# The library's methods that need the host's facts about the system. Other programs start without them.
_READ_SURROUNDINGS = ("minijvm/internal/Words.putPairs", "minijvm/internal/LaunchOptions.timeZone")


class _Linking:
    """One batch, while it is linked. `known` has the symbols of all that lies below it."""

    def __init__(
        self, codes: Sequence[Code], data: Data, first_position: int, known: Mapping[str, int]
    ) -> None:
        self.codes, self.data, self.first_position, self.known = codes, data, first_position, known
        self.pieces = list({piece.name: piece for code in codes for piece in code.pieces}.values())
        self.symbols: dict[str, int] = {}  # Of its data.
        base = first_position - 1
        for function, *_ in codes:
            self.symbols[symbols.positions_of(function.symbol)] = base
            base += len(function.positions)
            for name, text in function.literals.items():
                if name not in known:
                    self.symbols[name] = data.string(text)
        self.position_end = base + 1

    def link(self, base: int) -> Image:
        return linking.link_pieces(self.pieces, base, {**self.known, **self.symbols})

    def tables(self, code: Image) -> tuple[int, bytes]:
        """Write the table of calls. Give its address, and the source positions."""
        data, classes = self.data, self.data.world.linker.classes
        pack, mirror, string = data.packer(SourcePosition), data.mirror, data.string
        positions, calls = [], []
        for function, own_calls, *_ in self.codes:
            base = self.symbols[symbols.positions_of(function.symbol)]
            for class_name, method, _, file, line, _, in_library, into in function.positions:
                owner = classes.get(
                    class_name
                )  # A store with no code may lie in a class that is never loaded.
                names = (mirror[owner], string(method), string(file) if file else 0) if owner else (0, 0, 0)
                positions.append(pack(*names, line, into and into + base, in_library))
            start = code.symbols.get(function.symbol, 0)
            calls += [(start + at, n and n + base, frame) for at, n, frame in own_calls]
        return write_call_sites(calls, data), b"".join(positions)

    def batch(self, code: Image, call_sites: int, positions: bytes, ready: list[tuple[int, int]]) -> Batch:
        objects = {piece.origin: each.object_code for each in self.codes for piece in each.pieces}
        objects.pop("", None)  # The gaps of an excerpt come from no file.
        ir = "".join(
            {each.pieces[0].origin: each.optimised_ir for each in self.codes if each.pieces}.values()
        )
        strings = self.data.strings if self.data.base == PROGRAM_IMAGE else {}
        functions = [each.function for each in self.codes]
        contents = Contents(functions, list(objects.values()), ir, self.symbols, strings)
        return Batch(
            code,
            self.data.image(),
            call_sites,
            self.first_position,
            self.position_end,
            positions,
            ready,
            pickle.dumps(contents),
        )


def link_batch(
    unit: Unit,
    codes: Sequence[Code],
    points: Mapping[str, int],
    below: Batch,
    known: Mapping[str, int],
    strings: Mapping[str, int],
) -> Batch:
    """Link optimised code above another batch. `points` gives the `Point` at which a function takes over."""
    data = Data(unit.table, _page_after(below.data), strings)
    batch = _Linking(codes, data, below.position_end, known)
    code = batch.link(_page_after(below.code))
    ready = [(point, code.symbols[symbol]) for symbol, point in points.items()]
    return batch.batch(code, *batch.tables(code), ready)


def _page_after(image: Image) -> int:
    return image.base + len(image.memory) + -len(image.memory) % PAGE_BYTES


def link_program(
    unit: Unit, await_code: Callable[[], Sequence[Code]], await_runtime: Callable[[], Image]
) -> Program:
    """Link the first batch with the runtime. The classes are laid out while those two are still compiled."""
    world, data = unit.world, Data(unit.table, PROGRAM_IMAGE, {})
    data.describe_classes()
    placed = statics.place_statics(data)
    origin = Origin(
        dict(world.linker.files.program),
        world.main_class.name,
        {data.info(cls): {f.offset: str(f) for f in cls.instance_fields()} for cls in world.instantiated},
        layouts.class_layouts(data, placed),
        layouts.stand_in_for_main_thread(data),
        unit.safepoints,
    )
    packed_origin = pickle.dumps(origin)
    for method in world.bodies:  # The source positions will name them.
        data.string(method.name)
    batch = _Linking(await_code(), data, 1, await_runtime().symbols)
    batch.symbols |= {statics.static_symbol(field): address for field, address in placed.fields.items()}
    counters = _Counters(unit, batch)
    targets = _Targets(unit, batch)
    code = batch.link(PROGRAM_CODE)
    counters.fill(code)
    targets.fill(code)
    for cls in world.initialised:
        if cls.initialiser:
            data.fill(ClassInfo, data.info(cls), initialiser=code.symbols[symbols.symbol_of(cls.initialiser)])
    for cls, values in world.enum_values.items():
        data.fill(ClassInfo, data.info(cls), enum_values=code.symbols[symbols.symbol_of(values.method)])
    literals = data.array_of("[Ljava/lang/String;", [*map(data.string, statics.interned_literals(world))])
    call_sites, positions = batch.tables(code)
    later = LATER_COUNTED_POSITIONS if unit.settings.build.count_barriers else LATER_POSITIONS
    position_limit = batch.position_end + later
    tables = data.allocate(size_of(Tables))
    data.fill(
        Tables,
        tables,
        classes_end=unit.table.classes_end,
        code_start=code.base,
        code_end=code.base + code.code_bytes,
        run_main=code.symbols[Helper.MAIN.name],
        run_thread=code.symbols.get(Helper.RUN_THREAD.name, 0),
        static_roots=placed.roots,
        static_root_count=placed.root_count,
        literals=literals,
        positions=PROGRAM_POSITIONS,
        position_limit=position_limit,
        data_end=data.end,
    )
    return Program(
        [batch.batch(code, call_sites, positions, [])],
        tables,
        position_limit,
        counters.points,
        counters.end,
        packed_origin,
        reads_surroundings=any(method.full_name in _READ_SURROUNDINGS for method in world.bodies),
        identity=os.urandom(16).hex(),
        is_excerpt=any(each.pieces and not each.object_code for each in batch.codes),
    )


class _Counters:
    """Gives each baseline method its counters, and a jump through its `Point` by which it is called."""

    def __init__(self, unit: Unit, batch: _Linking) -> None:
        self.unit, self.data = unit, batch.data
        by_symbol = {symbols.baseline_of(method): body for method, body in unit.world.bodies.items()}
        self.functions = {by_symbol[f.symbol]: f for f, *_ in batch.codes if f.symbol in by_symbol}
        count, step = sum(len(each.point_sizes) for each in self.functions.values()), size_of(Point)
        point = self.data.allocate(count * step)
        self.points = range(point, point + count * step, step)
        jumps = Piece("", "jumps", b"", processor.STUB_BYTES, False, {}, [], [])
        contents = bytearray()
        for body, function in self.functions.items():
            batch.symbols[symbols.points_of(body.method)] = point
            batch.symbols[symbols.counts_of(body.method)] = self.data.allocate(
                function.counter_words * WORD_BYTES
            )
            jump = processor.jump_through(point)
            jumps.symbols.append((symbols.symbol_of(body.method), False, len(contents), len(jump)))
            contents += jump + bytes(-len(jump) % WORD_BYTES)
            point += step * len(function.point_sizes)
        self.end = self.data.end
        batch.pieces.append(jumps._replace(contents=bytes(contents)))

    def fill(self, code: Image) -> None:
        pack = self.data.packer(Point)
        points: list[bytes] = []
        for body, function in self.functions.items():
            own, (size, *loops) = self.points[len(points)], function.point_sizes
            points.append(
                pack(code.symbols[function.symbol], 0, 0, 0, size, 0, own, body in self.unit.calls.cycle)
            )
            points += [pack(0, 0, 0, 0, size, 0, own, False) for size in loops]
        self.data.overwrite(self.points.start, b"".join(points))


class _Targets:
    """Places what baseline code names because it cannot know the program: classes, and tables of targets."""

    def __init__(self, unit: Unit, batch: _Linking) -> None:
        self.unit, self.data = unit, batch.data
        self.selected: defaultdict[tuple[str, str], list[tuple[Class, Method]]] = defaultdict(list)
        for (cls, resolved), target in unit.world.linker.selected.items():
            if target and cls.bit:
                self.selected[resolved.name, resolved.descriptor].append((cls, resolved))
        self.tables: dict[int, dict[int, Method]] = {}  # By address, and then by a class's number.
        classes = unit.world.linker.classes
        for symbol in linking.undefined_in(batch.pieces):
            kind, _, name = symbol.partition(":")
            if kind == symbols.CLASS:
                batch.symbols[symbol] = unit.table.info(classes[name])
            elif kind == symbols.MIRROR:
                batch.symbols[symbol] = unit.table.mirror[classes[name]]
            elif kind == symbols.TARGETS:
                batch.symbols[symbol] = self._table(*name.split("."))
            elif kind == symbols.JAVA:  # The analysis has shown that no call of it is ever made.
                batch.symbols[symbol] = NO_CODE

    def _table(self, owner_name: str, name: str, descriptor: str) -> int:
        """Make room for a table in the form that `tiers.select` reads."""
        linker = self.unit.world.linker
        owner = linker.load(owner_name)
        resolved = linker.find_method(owner, (name, descriptor))
        rows = {
            self.unit.table.number[cls]: target
            for cls, each in self.selected[name, descriptor]
            if each is resolved and cls.bit & owner.instances and (target := linker.select(cls, each))
        }
        address = self.data.allocate(4 * (2 + (max(rows) - min(rows) + 1 if rows else 0)))
        self.tables[address] = rows
        return address

    def fill(self, code: Image) -> None:
        for address, rows in self.tables.items():
            numbers = range(min(rows), max(rows) + 1) if rows else range(0)
            targets = [code.symbols.get(symbols.symbol_of(rows[n]), 0) if n in rows else 0 for n in numbers]
            first = PROGRAM_IMAGE + (numbers.start << INFO_SHIFT)
            self.data.overwrite(address, struct.pack(f"<{2 + len(targets)}I", first, len(targets), *targets))
