"""Translates the collector and the runtime. The object file is kept apart, for its debug information."""

from minijvm.gc.build import BUILD
from minijvm.gc.interface.collectors import plan_for
from minijvm.jit.image import backend, linking
from minijvm.jit.settings import Settings
from minijvm.lowlevel import ir
from minijvm.lowlevel.translator import Translator
from minijvm.platform.addresses import RUNTIME_IMAGE
from minijvm.runtime import bindings, process
from minijvm.runtime.image import Image


def translate_runtime(settings: Settings) -> bytes:
    """Give the object file of the collector and the runtime."""
    BUILD.become(settings.build)
    module = ir.Module()
    on_failure = process.fail if settings.build.verify else None
    replacements = {**bindings.FOR_COLLECTORS, **settings.in_runtime.functions}
    plan = plan_for(BUILD.collector)
    translator = Translator(
        module, True, replacements, on_failure, plan.functions, settings.in_runtime.rewrite
    )
    if plan.attributes.own_flags is not None:  # The host sets them, whether or not any code reads them.
        translator.static(plan.attributes.own_flags)
    for function in (*bindings.entries(), *plan.functions):  # The baseline calls the plan's.
        translator.function(function)
    return backend.emit_object(backend.optimise(str(module)))


def translate_numerics() -> bytes:
    """Give the object file of the library's work on numbers, which is the same under every collector."""
    module, entries = ir.Module(), list(bindings.entries_in(bindings.NUMERIC_MODULES))
    translator = Translator(module, False, bindings.FOR_COLLECTORS, exports=entries)
    for function in entries:
        translator.function(function)
    return backend.emit_object(backend.optimise(str(module)))


def link_runtime(numerics: bytes, object_code: bytes) -> Image:
    """Give the image that a run maps."""
    return linking.link([numerics, object_code], RUNTIME_IMAGE, {})
