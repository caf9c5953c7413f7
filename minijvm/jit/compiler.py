"""From class files to machine code: analyse the whole program, emit what can run, optimise and link."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Mapping
from typing import NamedTuple

from minijvm.classfile.descriptors import is_reference
from minijvm.gc.build import BUILD
from minijvm.gc.objects import PROGRAM_IMAGE, RUNTIME_IMAGE
from minijvm.gc.plans import plan_for
from minijvm.jit import backend, elf
from minijvm.jit.barriers import plan_with_barriers
from minijvm.jit.emit.methods import GC_STRATEGY, emit_function
from minijvm.jit.emit.safepoints import JAVA_CONVENTION, STATEPOINT
from minijvm.jit.emit.stores import DROPPED
from minijvm.jit.linker import ClassFiles
from minijvm.jit.method_flow import analyse
from minijvm.jit.settings import Settings, SettingsError
from minijvm.jit.stack_maps import write_call_sites
from minijvm.jit.unit import STATIC_ROOTS, Unit, symbol_of
from minijvm.jit.world import Body, Helper
from minijvm.lowlevel import ir, size_of
from minijvm.lowlevel.translator import ATTRIBUTES, Translator
from minijvm.runtime import bindings, process
from minijvm.runtime.image import Image
from minijvm.runtime.program import JAVA_FILE, Details, Program, Store
from minijvm.runtime.tables import ClassInfo, SourcePosition, Tables

PROGRAM_CODE = PROGRAM_IMAGE + 0x0800_0000
NEVER_CALLED = "the method is never called"
NEVER_REACHED = "no path reaches it"


def compile_runtime(settings: Settings) -> Image:
    """The collector and the runtime."""
    BUILD.become(settings.build)
    module = ir.Module()
    on_failure = process.fail if settings.build.verify else None
    replacements = {**bindings.FOR_COLLECTORS, **settings.in_runtime.functions}
    translator = Translator(module, replacements=replacements, on_failed_assertion=on_failure)
    barriers = [function for function in plan_for(BUILD.collector)[1:] if callable(function)]
    for function in (*bindings.entries(), *barriers):  # The barriers bring in the entries that they call.
        translator.function(function)
    return elf.link(backend.emit_object(backend.optimise(str(module))), RUNTIME_IMAGE, {})


def emit_program(
    classes: Mapping[str, bytes], main_class: str, library: Callable[[str], bytes | None], settings: Settings
) -> Unit:
    """Raises `ClassFileError`, `SettingsError`, or a `TranslationError` for a barrier file."""
    BUILD.become(settings.build)
    plan = plan_with_barriers(settings)
    unit = Unit(analyse(ClassFiles(classes, library), main_class), settings, plan)
    _emit(unit)
    _account_for_other_stores(unit)
    _check_dropped_barriers(unit)
    return unit


class Compiled(NamedTuple):
    unit: Unit
    optimised_ir: str
    object_code: bytes


def compile_program(unit: Unit) -> Compiled:
    module = backend.optimise(str(unit.module))
    return Compiled(unit, str(module) if unit.settings.keep_ir else "", backend.emit_object(module))


def link_program(compiled: Compiled, runtime: Image) -> Program:
    """Only this step needs the runtime, so the two can be compiled at the same time."""
    unit, optimised, object_code = compiled
    code = elf.link(object_code, PROGRAM_CODE, runtime.symbols)
    tables = _write_tables(unit, code)
    details = Details(
        positions=list(unit.positions),
        stores=unit.stores,
        fields={
            unit.data.info(cls): {field.offset: str(field) for field in cls.instance_fields()}
            for cls in unit.world.instantiated
        },
        functions={
            symbol_of(body.method): (body.method.owner.name, body.method.name, body.method.descriptor)
            for body in unit.wanted
        },
        object_code=object_code,
        ir=optimised,
    )
    return Program(code, unit.data.image(), tables, pickle.dumps(details))


def _emit(unit: Unit) -> None:
    world, module = unit.world, unit.module
    module.globals[STATEPOINT] = f"declare token {STATEPOINT}(i64, i32, ptr, i32, i32, ...)"
    for helper in (Helper.MAIN, Helper.RUN_THREAD):
        if helper in world.helpers:
            _emit_entry(unit, helper.name, world.helpers[helper])
    unit.wanted |= dict.fromkeys(world.enum_values.values())
    unit.wanted |= dict.fromkeys(
        world.bodies[cls.initialiser] for cls in world.initialised if cls.initialiser
    )
    done = 0
    while done < len(unit.wanted):
        for body in list(unit.wanted)[done:]:
            emit_function(unit, body)
            done += 1
    unit.define_static_roots()
    for name, definition in module.globals.items():  # A user's barrier may bring statics of its own.
        if " = external dso_local global " in definition and not name.startswith('@"minijvm.'):
            module.globals[name] = definition.replace("external ", "").replace(
                ", align", " zeroinitializer, align"
            )


def _emit_entry(unit: Unit, name: str, body: Body) -> None:
    """Enters Java from C. It saves the registers that C expects back, and is the last frame of each walk."""
    unit.wanted[body] = None
    header = f"define dso_local void @{name}(ptr %thread) {ATTRIBUTES} {GC_STRATEGY}"
    out = ir.Function(unit.module, header, unit.module.subprogram(name, JAVA_FILE, 0))
    out.locate(unit.module.location(out.scope, 0))
    out.let(
        f"call {JAVA_CONVENTION} token (i64, i32, ptr, i32, i32, ...) {STATEPOINT}(i64 0, i32 0,"
        f" ptr elementtype(void ()) @{ir.quote(symbol_of(body.method))}, i32 0, i32 0, i32 0, i32 0)"
    )
    out.end("ret void")


def _account_for_other_stores(unit: Unit) -> None:
    """List the program's stores that got no code, so that `inspect` can say why."""
    files, positions = unit.world.linker.files, list(unit.positions)
    compiled = {
        (*positions[store.position][:3], positions[store.position].instruction) for store in unit.stores
    }
    entered = {position[:3] for position in positions}
    for cls in filter(None, map(files.find, files.program)):
        for method in cls.methods:
            key = cls.name, method.name, method.descriptor
            for index, (op, operand, line, _) in enumerate(method.code.instructions if method.code else ()):
                is_store = op == "aastore" or (
                    op in ("putfield", "putstatic") and is_reference(operand.descriptor)
                )
                if is_store and (*key, index) not in compiled:
                    reason = NEVER_REACHED if key in entered else NEVER_CALLED
                    position = unit.position(cls, method, line, index, 0)
                    kind = "element" if op == "aastore" else "field" if op == "putfield" else "static"
                    unit.stores.append(Store(position, None, kind, reason, reason))  # type: ignore[arg-type]


def _check_dropped_barriers(unit: Unit) -> None:
    positions = list(unit.positions)

    def line_of(position: int) -> int:
        while position and positions[position].in_library:
            position = positions[position].inlined_into
        return positions[position].line

    for barrier, line in unit.settings.dropped:
        if barrier == "pre" and unit.plan.pre_write is None:
            raise SettingsError(f"{unit.settings.build.collector} has no pre-write barrier to drop")
        stores = [store for store in unit.stores if line_of(store.position) == line]
        reasons = [store.no_pre_write if barrier == "pre" else store.no_post_write for store in stores]
        if line is not None and not stores:
            raise SettingsError(f"line {line} holds no store of a reference")
        if line is not None and DROPPED not in reasons:
            raise SettingsError(
                f"the store on line {line} has no {barrier}-write barrier to drop: {reasons[0]}"
            )


def _write_tables(unit: Unit, code: Image) -> int:
    world, data = unit.world, unit.data
    for cls in world.initialised:
        if cls.initialiser:
            data.fill(ClassInfo, data.info(cls), initialiser=code.symbols[symbol_of(cls.initialiser)])
    for cls, values in world.enum_values.items():
        data.fill(ClassInfo, data.info(cls), enum_values=code.symbols[symbol_of(values.method)])
    positions = data.allocate(len(unit.positions) * size_of(SourcePosition))
    for position, number in unit.positions.items():
        if owner := world.linker.classes.get(position.class_name):
            data.fill(
                SourcePosition,
                positions + number * size_of(SourcePosition),
                mirror=data.mirror[owner],
                method=data.string(position.method),
                file=data.string(position.file) if position.file else 0,
                line=position.line,
                inlined_into=position.inlined_into,
                in_library=position.in_library,
            )
    call_sites, mask = write_call_sites(code, data)
    tables = data.allocate(size_of(Tables))
    data.fill(
        Tables,
        tables,
        code_start=code.base,
        code_end=code.base + code.code_bytes,
        run_main=code.symbols[Helper.MAIN.name],
        run_thread=code.symbols.get(Helper.RUN_THREAD.name, 0),
        static_roots=code.symbols[STATIC_ROOTS[1:]],
        static_root_count=len(unit.static_roots),
        literals=data.array_of("[Ljava/lang/String;", [data.string(text) for text in data.literals]),
        positions=positions,
        position_count=len(unit.positions),
        call_sites=call_sites,
        call_site_mask=mask,
    )
    return tables
