"""Copying references."""

import ctypes
import itertools

from native import translate

from minijvm.gc.interface.slots import copy_slots
from minijvm.jit.image import backend
from minijvm.lowlevel import Address


def test_a_copy_is_right_however_the_ranges_overlap():
    for to, source, count in itertools.product((0, 1, 7, 8, 9, 30), (0, 1, 8, 30), (0, 1, 7, 8, 9, 16, 27)):
        slots, expected = (ctypes.c_uint32 * 64)(*range(64)), list(range(64))
        first = Address(ctypes.addressof(slots))
        copy_slots(first + 4 * to, first + 4 * (to + count), first + 4 * source)
        expected[to : to + count] = expected[source : source + count]
        assert list(slots) == expected


def test_llvm_leaves_the_stores_whole():
    optimised = str(backend.optimise(str(translate(copy_slots))))
    assert "store volatile <8 x i32>" in optimised
    assert "@llvm.mem" not in optimised
