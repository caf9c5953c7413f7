"""Runs functions of the subset as machine code, inside the test process."""

import contextlib

from minijvm.jit.image import backend, linking
from minijvm.lowlevel import bind_statics, ir
from minijvm.lowlevel.translator import Translator

BASE = 0x6000_0000


def translate(*entries, **options):
    module = ir.Module()
    translator = Translator(module, **options)
    for function in entries:
        translator.function(function)
    return module


def build(*entries, **options):
    return linking.link(
        [backend.emit_object(backend.optimise(str(translate(*entries, **options))))], BASE, {}
    )


@contextlib.contextmanager
def loaded(image):
    """Meanwhile `image.call(entry, ...)` works, and statics show the machine code's memory."""
    image.load()
    bind_statics(image.symbols)
    try:
        yield image
    finally:
        bind_statics({})
        image.unload()
