"""Tells the runtime about the linked code: its entries, its roots, and the source line of each call."""

from minijvm.gc.objects import PROGRAM_IMAGE
from minijvm.jit.analysis.world import Helper
from minijvm.jit.emit.program.unit import Unit, symbol_of
from minijvm.jit.image.stack_maps import write_call_sites
from minijvm.jit.image.statics import Placed
from minijvm.lowlevel import size_of
from minijvm.runtime.image import Image
from minijvm.runtime.tables import ClassInfo, SourcePosition, Tables


def write_tables(unit: Unit, code: Image, statics: Placed) -> int:
    """Write the tables into the program's data, and give the address of the `Tables` that leads to them."""
    world, data = unit.world, unit.data
    for cls in world.initialised:
        if cls.initialiser:
            data.fill(ClassInfo, data.info(cls), initialiser=code.symbols[symbol_of(cls.initialiser)])
    for cls, values in world.enum_values.items():
        data.fill(ClassInfo, data.info(cls), enum_values=code.symbols[symbol_of(values.method)])
    positions = data.allocate(len(unit.positions) * size_of(SourcePosition))
    for number, position in enumerate(unit.positions):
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
        classes_end=data.classes_end,
        code_start=code.base,
        code_end=code.base + code.code_bytes,
        run_main=code.symbols[Helper.MAIN.name],
        run_thread=code.symbols.get(Helper.RUN_THREAD.name, 0),
        static_roots=statics.roots,
        static_root_count=statics.root_count,
        literals=data.array_of("[Ljava/lang/String;", [data.string(text) for text in unit.statics.interned]),
        positions=positions,
        position_count=len(unit.positions),
        call_sites=call_sites,
        call_site_mask=mask,
        data_end=PROGRAM_IMAGE + len(data.memory),
    )
    return tables
