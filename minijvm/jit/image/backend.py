"""LLVM: from IR text to an object file for the target processor."""

import functools
import re
from collections.abc import Callable
from typing import NamedTuple

import llvmlite.binding as llvm

from minijvm.platform import HOST, TARGET, processor


class Tuning(NamedTuple):
    """What LLVM may do to the code."""

    vectorises: bool = True
    unrolls: bool = True
    packs: bool = True  # It may also make one vector instruction of several alike, outside any loop.


USUAL = Tuning()
_SHORT_CUTS = (
    "-disable-auto-upgrade-debug-info",  # That would verify each module a second time.
    "-experimental-debug-variable-locations=false",  # We describe lines, and no variables.
    "-disable-post-ra",  # The processor orders the instructions by itself.
)


@functools.cache
def _target_machine(level: int) -> llvm.TargetMachine:
    if TARGET == HOST:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        llvm.initialize_native_asmparser()  # A user's `@primitive` may hold assembly.
    else:  # This takes longer.
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
    # Or an instruction with no line of its own would seem to belong to the line before it.
    llvm.set_option("minijvm", "-use-unknown-locations=Enable")
    llvm.set_option("minijvm", "-enable-tail-merge=false")  # Two barriers made into one would have no line.
    for option in (*_SHORT_CUTS, *processor.LLVM_OPTIONS):
        llvm.set_option("minijvm", option)
    cpu, features = processor.own_model() if TARGET == HOST else processor.USUAL_MODEL
    # Images lie below 2 GB at addresses fixed when they are linked, which is what the small model needs.
    return llvm.Target.from_triple(processor.TRIPLE).create_target_machine(
        cpu=cpu,
        features=features,
        opt=level,
        reloc="static",
        codemodel="small",
    )


def _parse(text: str, machine: llvm.TargetMachine, layout: str = "") -> llvm.ModuleRef:
    target = f'target triple = "{machine.triple}"\ntarget datalayout = "{machine.target_data}{layout}"\n'
    module = llvm.parse_assembly(target + text)
    module.verify()
    return module


def optimise(text: str, level: int = 2, layout: str = "", tuning: Tuning = USUAL) -> llvm.ModuleRef:
    """Run LLVM's usual pipeline. `layout` is added to its description of the processor's data."""
    machine = _target_machine(level)
    module = _parse(text, machine, layout)
    options = llvm.create_pipeline_tuning_options(speed_level=level)
    options.loop_vectorization, options.slp_vectorization = tuning.vectorises, tuning.packs
    options.loop_unrolling = options.loop_interleaving = tuning.unrolls
    builder = llvm.create_pass_builder(machine, options)
    builder.getModulePassManager().run(module, builder)
    return module


def inline_and_tidy(text: str) -> llvm.ModuleRef:
    """Inline the calls that demand it into code that is optimised already, and clean up after that."""
    machine = _target_machine(2)
    module = _parse(text, machine)
    passes = llvm.create_new_module_pass_manager()
    passes.add_always_inliner_pass()
    passes.add_global_dead_code_eliminate_pass()
    passes.add_instruction_combine_pass()
    passes.add_simplify_cfg_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=2)))
    return module


def edited(module: llvm.ModuleRef, edit: Callable[[str], str]) -> llvm.ModuleRef:
    """Give a copy of a module, with an edit made to its text.

    The text records the order of each value's uses, because LLVM chooses registers and slots by that order.
    """
    llvm.set_option("minijvm", "-preserve-ll-uselistorder=true")
    try:
        text = str(module)
    finally:
        llvm.set_option("minijvm", "-preserve-ll-uselistorder=false")
    # Those lines that are not indented are for constants, which other modules use too.
    return llvm.parse_assembly(edit(re.sub(r"(?m)^uselistorder .*", "", text)))


def emit_object(module: llvm.ModuleRef, level: int = 2) -> bytes:
    code: bytes = _target_machine(level).emit_object(module)
    return code
