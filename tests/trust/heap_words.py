"""A tiny heap for the interleaving checks of collectors that move objects while the program runs."""

from types import SimpleNamespace

from minijvm.gc.build import BUILD
from minijvm.gc.concurrent import relocation
from minijvm.gc.heap import HEAP_BOTTOM
from minijvm.gc.objects import ObjectRef
from minijvm.lowlevel import Address
from trust.store_buffers import compare_and_swap, load, store

PAGE = 512  # One word of a bitmap covers it.
SLOT, OTHER_SLOT = HEAP_BOTTOM + 8, HEAP_BOTTOM + 16
ORIGINAL, COPY, OTHER_COPY, BYSTANDER = (ObjectRef.at(HEAP_BOTTOM + page * PAGE) for page in (1, 2, 3, 4))
CLASS, RUBBISH = 0x5100, 0x7777
HEADER = CLASS << 32


def nothing(*_):
    pass


def word(address):
    return f"word {address}"


def swap_in_two_steps(address, expected, new):
    """What a compare-and-swap would be, were it not atomic."""
    found = load(word(address))
    if found == expected:
        store(word(address), new)
    return found


def model_memory(monkeypatch):
    """Makes each word of memory a place of the model. Gives a function that replaces attributes."""

    def replace(*owners, **names):
        for owner in owners:
            for name, value in names.items():
                monkeypatch.setattr(owner, name, value)

    def or_atomically(address, bits):
        found = 0
        while (witness := compare_and_swap(word(address), found, found | bits)) != found:
            found = witness

    loads = ("load_word", "load_word_acquire", "load_word_unordered", "load_u32_unordered")
    stores = ("store_word", "store_word_unordered", "store_u32_unordered")
    replace(Address, **dict.fromkeys(loads, lambda at: load(word(at))), fetch_and_or_word=or_atomically)
    replace(Address, **dict.fromkeys(stores, lambda at, bits: store(word(at), bits)))
    for swap in ("compare_and_swap_word", "compare_and_swap_u32"):
        replace(Address, **{swap: lambda at, old, new: compare_and_swap(word(at), old, new)})
    replace(BUILD, region_shift=PAGE.bit_length() - 1)
    return replace


def copying_threads(replace):
    """Gives two threads that each have room for one copy of ORIGINAL, which has a header and one field."""

    def descriptor_at(address):
        if int(address) != CLASS:
            store("read rubbish", True)
        return SimpleNamespace(is_array=lambda: False, base_bytes=16)

    def thread(room):
        copier = SimpleNamespace(is_collectors=True, take=lambda *_: room.address, undo=nothing)
        return SimpleNamespace(state=copier, is_marking=False)

    replace(relocation, Descriptor=SimpleNamespace(at=descriptor_at), HAS_GENERATIONS=False)
    replace(relocation, Copier=SimpleNamespace(at=lambda state: state))
    return thread(COPY), thread(OTHER_COPY)
