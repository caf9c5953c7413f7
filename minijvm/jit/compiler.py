"""From class files to the machine code with which a run starts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from functools import partial
from hashlib import blake2b
from heapq import heappop, heappush
from itertools import count
from operator import itemgetter
from typing import NamedTuple, Protocol

from minijvm.classfile.model import ClassFile
from minijvm.gc.build import BUILD
from minijvm.jit.analysis.heat import Heat
from minijvm.jit.analysis.method_flow import analyse
from minijvm.jit.analysis.world import Body, Helper, World
from minijvm.jit.barriers import plan_with_barriers
from minijvm.jit.code import Code, Compiled, Recipe, code_of, compile_part
from minijvm.jit.emit.accounts import check_dropped_barriers, other_stores
from minijvm.jit.emit.core.cursor import Root
from minijvm.jit.emit.function import GC_STRATEGY, emit_function
from minijvm.jit.emit.program.llvm_types import JAVA_CONVENTION
from minijvm.jit.emit.program.parts import STATEPOINT, Part
from minijvm.jit.emit.program.unit import Unit
from minijvm.jit.excerpts import Excerpt, Layout
from minijvm.jit.image.symbols import baseline_of
from minijvm.jit.link.linker import ClassFiles
from minijvm.jit.settings import Settings
from minijvm.jit.workers import Workers
from minijvm.lowlevel import ir
from minijvm.lowlevel.translator import ATTRIBUTES
from minijvm.runtime.program import JAVA_FILE, Function, Tier

LONG_METHOD = 1000  # Instructions. Its baseline code fills a part alone.


class SharedCode(Protocol):
    """Where the library's baseline code is kept from one program to the next."""

    def find(self, symbol: str) -> Code | None: ...

    def add(self, code: Code) -> Code: ...

    def save(self) -> None: ...


def analyse_program(
    classes: Mapping[str, bytes],
    main_class: str,
    library: Callable[[str], bytes | None],
    settings: Settings,
    read_ahead: Iterable[ClassFile] = (),
    is_well_typed: bool = False,
) -> Unit:
    """Link the program, and find out what can run. `ClassFiles` explains the last two parameters.

    Raises `ClassFileError`, `SettingsError`, or a `TranslationError` for a barrier file.
    """
    BUILD.become(settings.build)
    plan = plan_with_barriers(settings)
    files = ClassFiles(classes, library, read_ahead, is_well_typed and not settings.build.verify)
    return Unit(analyse(files, main_class), settings, plan)


def unit_with(world: World, settings: Settings) -> Unit:
    """Prepare to compile an analysed program again. Under these settings its objects must look the same."""
    BUILD.become(settings.build)
    return Unit(world, settings, plan_with_barriers(settings))


def first_tier(unit: Unit, body: Body) -> Tier:
    """Give the tier in which a method starts."""
    ahead = unit.settings.ahead
    is_ahead = ahead == "all" or (ahead == "program" and unit.is_programs(body))
    return Tier.OPTIMISED if is_ahead else Tier.BASELINE


def emit_parts(
    unit: Unit, has_code: Callable[[Body], bool] = lambda _: False, skipped: Container[Body] = ()
) -> Iterator[tuple[Part, bool]]:
    """Write the IR that a run starts with, and give each part as soon as it is full.

    With each comes whether other programs can share it. `has_code` says which shared methods need no IR,
    and those in `skipped` get none either.
    Raises `SettingsError`, or a `TranslationError` for a barrier file.
    """
    world = unit.world
    parts = {(Tier.BASELINE, False): Part(unit, Tier.BASELINE, 0)}
    for helper in (Helper.MAIN, Helper.RUN_THREAD):
        if helper in world.helpers:
            _emit_entry(parts[Tier.BASELINE, False], helper.name, world.helpers[helper])
    # Those that take LLVM longest come first, in an order that an edit leaves alone.
    waiting: list[tuple[bool, bool, bool, str, Body]] = []
    wanted: set[Body] = set()

    def want(bodies: list[Body]) -> None:
        for body in bodies:
            if body not in wanted:
                wanted.add(body)
                is_baseline = first_tier(unit, body) == Tier.BASELINE
                is_short = not is_baseline or len(body.code.instructions) < LONG_METHOD
                heappush(waiting, (is_baseline, unit.is_shared(body), is_short, str(body.method), body))

    want([world.bodies[cls.initialiser] for cls in world.initialised if cls.initialiser])
    want([world.bodies[world.main], *world.enum_values.values(), *world.helpers.values()])
    want(list(world.bodies.values()) if unit.settings.ahead == "nothing" else [])
    has_begun_library = False
    begun: defaultdict[tuple[Tier, bool], count[int]] = defaultdict(count)
    while waiting:
        is_baseline, *_, body = heappop(waiting)
        kind = tier, is_shared = first_tier(unit, body), is_baseline and unit.is_shared(body)
        if is_shared and not has_begun_library:  # So LLVM can start on the program's own code.
            has_begun_library = True
            yield from [(parts.pop(each), False) for each in sorted(parts, reverse=True)]
        if is_baseline or body in skipped:
            want([callee for _, callee in body.calls])
        if not (body in skipped or (is_shared and has_code(body))):
            part = parts[kind] = parts.get(kind) or Part(unit, tier, next(begun[kind]))
            emitted = emit_function(part, Root(body), Heat() if is_baseline else unit.estimate)
            want([] if is_baseline else [world.bodies[method] for method in emitted.callees])
            if part.is_full:
                yield parts.pop(kind), is_shared
    for kind in sorted(parts, reverse=True):
        yield parts[kind], kind[1]


class Finished(NamedTuple):
    key: bytes  # A digest of a part's IR.
    compiled: Compiled
    codes: list[Code]


class Compiler:
    """Hands parts to LLVM, in other processes if it has `workers`. `earlier` ones need no compiling."""

    def __init__(self, earlier: Mapping[bytes, Compiled], workers: Workers | None) -> None:
        self.earlier, self.workers = earlier, workers
        self.kept: dict[bytes, Compiled] = {}  # The parts that are this program's own, for after an edit.

    def start(self, part: Part, only: list[Function] | None = None) -> Callable[[], Finished]:
        """Start on a part, or on some of its functions, and give a function that waits for the code."""
        text, functions = part.text(only), only or part.functions
        key = blake2b(text.encode()).digest()
        work = partial(compile_part, text, part.tier, Recipe.of(part.unit.settings), part.expansion)
        result = self.workers.start(work) if self.workers and key not in self.earlier else work

        def finish() -> Finished:
            compiled = self.earlier.get(key) or result()
            return Finished(key, compiled, list(code_of(functions, compiled)))

        return finish


def compile_program(
    unit: Unit, compiler: Compiler, library: SharedCode, excerpt: Excerpt | None = None
) -> Callable[[], list[Code]]:
    """Start on every method that a run begins with, and give a function that waits for their code."""
    shared: list[Code] = []

    def has_code(body: Body) -> bool:
        code = library.find(baseline_of(body.method))
        shared.extend([code] if code else [])
        return code is not None

    layout, started = Layout(unit, excerpt), []
    for part, is_shared in emit_parts(unit, has_code, layout.skipped):
        started += [(rank, compiler.start(part, only), is_shared) for rank, only in layout.divide(part)]

    def finish() -> list[Code]:
        own: list[Code] = []
        for _, wait, is_shared in sorted(started, key=itemgetter(0)):
            key, compiled, codes = wait()
            if is_shared:
                shared.extend(map(library.add, codes))
            else:
                own += codes
                compiler.kept[key] = compiled
        library.save()
        own += layout.gaps
        own.append(Code(other_stores(unit, [code.function for code in own]), [], [], b""))
        if not layout.skipped:
            check_dropped_barriers(unit, [code.function for code in own])
        return own + sorted(shared, key=lambda code: code.function.symbol)  # The same, whatever was cached.

    return finish


def compile_shared(unit: Unit, library: SharedCode, workers: Workers | None) -> None:
    """Compile only the library's methods that a program reaches. Each part is saved once it is done."""
    bodies = unit.world.bodies.values()
    wanted = [body for body in bodies if unit.is_shared(body) and not library.find(baseline_of(body.method))]

    def start_parts() -> Iterator[Callable[[], Finished]]:
        while wanted:
            part = Part(unit, Tier.BASELINE)
            while wanted and not part.is_full:
                emit_function(part, Root(wanted.pop()), Heat())
            yield Compiler({}, workers).start(part)

    for finish in list(start_parts()) if workers else start_parts():
        for code in finish().codes:
            library.add(code)
        library.save()


def _emit_entry(part: Part, name: str, body: Body) -> None:
    """Write a function by which C enters Java.

    It saves the registers that C expects back, and is the last frame of each stack walk.
    """
    header = f"define dso_local void @{name}(ptr %thread) {ATTRIBUTES} {GC_STRATEGY}"
    out = ir.Function(part.module, header, part.module.subprogram(name, JAVA_FILE, 0))
    out.locate(part.module.location(out.scope, 0))
    out.let(
        f"call {JAVA_CONVENTION} token (i64, i32, ptr, i32, i32, ...) {STATEPOINT}(i64 0, i32 0,"
        f" ptr elementtype(void ()) {part.function(body.method)}, i32 0, i32 0, i32 0, i32 0)"
    )
    out.end("ret void")
    part.functions.append(Function(name, ("", "", ""), Tier.BASELINE, [], [], {}, [], 0))
