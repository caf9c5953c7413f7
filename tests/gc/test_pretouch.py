"""Pages are touched before they are needed, but only a little before, and no object notices."""

import ctypes
import time

import pytest

from minijvm.gc.flags import MB
from minijvm.gc.heap import HEAP_BOTTOM
from minijvm.gc.interface.sizing import resolve
from minijvm.gc.spaces.pretouch import HUGE_PAGE_BYTES, LOOKAHEAD_BYTES, pretoucher, touch
from minijvm.lowlevel import Address
from minijvm.platform.addresses import PAGE_BYTES

from .toy_vm import run

HEAP = 96 * MB
SIZES = {"InitialHeapSize": HEAP, "MaxHeapSize": HEAP, "NewSize": 60 * MB, "MaxNewSize": 60 * MB}


def resident_bytes():
    pages = ctypes.create_string_buffer(HEAP // PAGE_BYTES)
    assert ctypes.CDLL(None).mincore(ctypes.c_void_p(int(HEAP_BOTTOM)), ctypes.c_size_t(HEAP), pages) == 0
    return sum(page & 1 for page in pages.raw) * PAGE_BYTES


@pytest.mark.parametrize("is_concurrent", [False, True])
def test_eden_is_touched_a_bounded_way_ahead(is_concurrent):
    def scenario(machine):
        machine.churn(MB)
        assert not pretoucher.has_thread
        machine.churn(9 * MB)
        assert pretoucher.has_thread == is_concurrent
        while resident_bytes() < 10 * MB + LOOKAHEAD_BYTES:  # A child that hangs is ended.
            time.sleep(0.001)
        assert resident_bytes() <= 10 * MB + LOOKAHEAD_BYTES + 2 * HUGE_PAGE_BYTES

    run("serial", scenario, ConcurrentPreTouch=is_concurrent, **SIZES)


def test_touching_changes_nothing():
    before = bytes(range(1, 256)) * 100
    memory = ctypes.create_string_buffer(before, len(before))
    start = Address(ctypes.addressof(memory)).align_up(PAGE_BYTES)
    touch(start, start + 4 * PAGE_BYTES)
    assert memory.raw == before


def test_a_deterministic_run_has_no_thread_for_it():
    assert not resolve("g1", {"Deterministic": True}, False, False)[1]["ConcurrentPreTouch"]
