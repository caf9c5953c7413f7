"""From class files to machine code: analyse the whole program, emit what can run, optimise and link."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from hashlib import blake2b
from heapq import heappop, heappush
from itertools import islice
from typing import NamedTuple

from minijvm.gc.build import BUILD
from minijvm.gc.objects import PROGRAM_IMAGE
from minijvm.jit.analysis.method_flow import analyse
from minijvm.jit.analysis.world import Body, Helper
from minijvm.jit.barriers import plan_with_barriers
from minijvm.jit.emit.accounts import account_for_other_stores, check_dropped_barriers
from minijvm.jit.emit.function import GC_STRATEGY, emit_function
from minijvm.jit.emit.program.llvm_types import JAVA_CONVENTION
from minijvm.jit.emit.program.parts import STATEPOINT, Kind, Part
from minijvm.jit.emit.program.unit import Unit, symbol_of
from minijvm.jit.forks import Forks, Job
from minijvm.jit.image import backend, elf, layouts, root_tags
from minijvm.jit.image.late_barriers import Expansion, expand
from minijvm.jit.link.linker import ClassFiles
from minijvm.jit.settings import Settings
from minijvm.jit.tables import write_tables
from minijvm.lowlevel import ir
from minijvm.lowlevel.translator import ATTRIBUTES
from minijvm.runtime.image import Image
from minijvm.runtime.program import JAVA_FILE, Details, Program

PROGRAM_CODE = PROGRAM_IMAGE + 0x0800_0000

# The library's methods that need the host's facts about the system. Other programs start without them.
_READ_SURROUNDINGS = ("minijvm/internal/Words.putPairs", "minijvm/internal/LaunchOptions.timeZone")


def analyse_program(
    classes: Mapping[str, bytes], main_class: str, library: Callable[[str], bytes | None], settings: Settings
) -> Unit:
    """Link the program, and find out what can run.

    Raises `ClassFileError`, `SettingsError`, or a `TranslationError` for a barrier file.
    """
    BUILD.become(settings.build)
    plan = plan_with_barriers(settings)
    return Unit(analyse(ClassFiles(classes, library), main_class), settings, plan)


def emit_parts(unit: Unit) -> Iterator[Part]:
    """Write the program's IR, and give each part as soon as it is full.

    Raises `SettingsError`, or a `TranslationError` for a barrier file.
    """
    world = unit.world
    parts = {kind: Part(unit, kind) for kind in Kind}
    for helper in (Helper.MAIN, Helper.RUN_THREAD):
        if helper in world.helpers:
            _emit_entry(parts[Kind.LIBRARY], helper.name, world.helpers[helper])
    initialisers = [world.bodies[cls.initialiser] for cls in world.initialised if cls.initialiser]
    unit.wanted |= dict.fromkeys([world.bodies[world.main], *initialisers, *world.enum_values.values()])
    program_is_written = False
    for kind, body in _in_turn(unit):
        if kind != Kind.PROGRAM and not program_is_written:  # But for callbacks from the library.
            program_is_written = True
            yield from _take(parts, Kind.PROGRAM)
        emit_function(parts[kind], body)
        if parts[kind].is_full:
            yield from _take(parts, kind)
    account_for_other_stores(unit)
    check_dropped_barriers(unit)
    for kind in Kind:
        yield from _take(parts, kind)


def _in_turn(unit: Unit) -> Iterator[tuple[Kind, Body]]:
    """Give each method that is wanted, or becomes so meanwhile.

    Those that take LLVM longest come first, in an order that an edit leaves alone.
    """
    waiting: list[tuple[Kind, str, Body]] = []
    known = 0
    while waiting or known < len(unit.wanted):
        for body in islice(reversed(unit.wanted), len(unit.wanted) - known):
            heappush(waiting, (Kind.of(unit, body), symbol_of(body.method), body))
        known = len(unit.wanted)
        kind, _, body = heappop(waiting)
        yield kind, body


def _take(parts: dict[Kind, Part], kind: Kind) -> Iterator[Part]:
    """Give the present part of this kind, unless it is empty, and start a new one."""
    if (part := parts[kind]).module.functions:
        parts[kind] = Part(part.unit, kind)
        yield part


class Compiled(NamedTuple):
    object_code: bytes
    optimised_ir: str


def compile_part(text: str, kind: Kind, settings: Settings, expansion: Expansion | None) -> Compiled:
    tuning = backend.Tuning(settings.vectorises, unrolls=settings.unroll_limit != 0)
    module = backend.optimise(text, layout=expansion.layout if expansion else "", tuning=tuning)
    if expansion:
        module = backend.inline_and_tidy(expand(str(module), expansion))
    if settings.keep_notes:
        module = backend.edited(module, root_tags.add_tags)
    optimised = str(module) if settings.keep_ir else ""
    return Compiled(backend.emit_object(module, 0 if kind == Kind.IDLE else 2), optimised)


def compile_parts(unit: Unit, earlier: Mapping[bytes, Compiled], forks: Forks) -> dict[bytes, Compiled]:
    """Compile all the parts, and give them by the digest of their IR.

    `earlier` is what this gave for the same settings before an edit. Its parts are not compiled again.
    """
    jobs: dict[bytes, Job[Compiled] | None] = {}
    for part in emit_parts(unit):
        text = part.text()
        key = blake2b(text.encode()).digest()
        work = partial(compile_part, text, part.kind, unit.settings, part.expansion)
        jobs[key] = None if key in earlier else forks.start(work)
    return {key: job.result() if job else earlier[key] for key, job in jobs.items()}


def link_program(unit: Unit, compiled: Collection[Compiled], runtime: Image) -> Program:
    """Link the compiled parts with the runtime. No earlier step needs that, so it is compiled meanwhile."""
    objects, statics = [each.object_code for each in compiled], unit.statics.place(unit.data)
    code = elf.link(objects, PROGRAM_CODE, runtime.symbols | statics.symbols)
    tables = write_tables(unit, code, statics)
    details = Details(
        positions=unit.positions,
        stores=unit.stores,
        fields={
            unit.data.info(cls): {field.offset: str(field) for field in cls.instance_fields()}
            for cls in unit.world.instantiated
        },
        functions={
            symbol_of(body.method): (body.method.owner.name, body.method.name, body.method.descriptor)
            for body in unit.wanted
        },
        objects=objects,
        ir="".join(each.optimised_ir for each in compiled),
        classes=layouts.class_layouts(unit.data, unit.statics, statics),
        main_thread=layouts.stand_in_for_main_thread(unit.data),
        safepoints=unit.safepoints,
    )
    reads_surroundings = any(method.full_name in _READ_SURROUNDINGS for method in unit.world.bodies)
    return Program(code, unit.data.image(), tables, pickle.dumps(details), reads_surroundings)


def _emit_entry(part: Part, name: str, body: Body) -> None:
    """Write a function by which C enters Java.

    It saves the registers that C expects back, and is the last frame of each stack walk.
    """
    part.unit.wanted[body] = None
    header = f"define dso_local void @{name}(ptr %thread) {ATTRIBUTES} {GC_STRATEGY}"
    out = ir.Function(part.module, header, part.module.subprogram(name, JAVA_FILE, 0))
    out.locate(part.module.location(out.scope, 0))
    out.let(
        f"call {JAVA_CONVENTION} token (i64, i32, ptr, i32, i32, ...) {STATEPOINT}(i64 0, i32 0,"
        f" ptr elementtype(void ()) {part.function(body.method)}, i32 0, i32 0, i32 0, i32 0)"
    )
    out.end("ret void")
