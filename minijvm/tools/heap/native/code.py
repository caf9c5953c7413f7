"""Translates this package, and maps it beside the runtime, whose entry points it calls."""

from minijvm.gc.interface import vm
from minijvm.gc.objects import slot_format
from minijvm.jit.image import linking
from minijvm.lowlevel.decorators import marks_of
from minijvm.platform.addresses import HEAP_EXAMINER
from minijvm.runtime import host, process
from minijvm.runtime.image import Image
from minijvm.tools.building import cache
from minijvm.tools.heap.native import graph, paths, records, retention

_SOURCES = ("platform", "lowlevel", "gc", "runtime", "jit", "tools")


def load(store: cache.Cache, runtime: Image) -> Image:
    """Map the machine code. All collectors share it, if their slots have the same size."""
    key = cache.key("heap", slot_format().bytes, cache.toolchain(), *map(cache.version_of, _SOURCES))
    image = linking.link([store.get(key, _translate)], HEAP_EXAMINER, runtime.symbols)
    host.add_image(image)
    return image


def _translate() -> bytes:
    from minijvm.jit.image import backend
    from minijvm.lowlevel import ir
    from minijvm.lowlevel.translator import Translator

    entries = [
        value
        for module in (graph, paths, records, retention)
        for value in vars(module).values()
        if "entry" in marks_of(value) and value.__module__ == module.__name__
    ]
    code = ir.Module()
    translator = Translator(code, is_runtime=False, replacements={vm.fail: process.fail}, exports=entries)
    for function in entries:
        translator.function(function)
    return backend.emit_object(backend.optimise(str(code)))
