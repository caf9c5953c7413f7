"""Puts the subset's memory under a memory model, and lays out a tiny heap there."""

import os
import sys
from types import SimpleNamespace

from minijvm import lowlevel
from minijvm.gc.build import BUILD
from minijvm.gc.concurrent import relocation
from minijvm.gc.heap import HEAP_BOTTOM
from minijvm.gc.objects import ObjectRef, decode
from minijvm.lowlevel import Address, Order
from minijvm.lowlevel.decorators import marks_of
from minijvm.lowlevel.types import Type
from minijvm.platform.pthreads import Condition, Mutex
from trust import interleaving
from trust.accesses import fence, gives_address_of, load, store, update
from trust.stand_ins import Word, nothing
from trust.weakening import FENCES, as_weakened

PAGE = 512  # One word of a bitmap covers it.
SLOT, OTHER_SLOT = HEAP_BOTTOM + 8, HEAP_BOTTOM + 16
ORIGINAL, COPY, OTHER_COPY, BYSTANDER = (ObjectRef.at(HEAP_BOTTOM + page * PAGE) for page in (1, 2, 3, 4))
CLASS, RUBBISH = 0x5100, 0x7777
HEADER = CLASS << 32


def word(address):
    return f"word {address}"


def swap_in_two_steps(address, expected, new, _):
    """What a compare-and-swap would be, were it not atomic."""
    found = load(word(address))
    if found == expected:
        store(word(address), new)
    return found


class Check:
    """Runs real functions on a model's memory: each field, element and word is a place, named by its address.

    Orderings and fences are those that the functions name. Only the load of a slot orders by its address, as
    Java's does. An atomic load that is relaxed does not, because LLVM makes no such promise.
    """

    def __init__(self, monkeypatch, model):
        self.monkeypatch, self.model = monkeypatch, model
        self.most_put_off = int(os.environ.get("MINIJVM_PUT_OFF", 3))
        self.side_tables = {}  # For an object, the further places that its address leads to.
        self.replace(BUILD, region_shift=PAGE.bit_length() - 1)
        self._model_plain_accesses()
        self._model_atomic_accesses()
        self._model_fences()

    def replace(self, *owners, **names):
        for owner in owners:
            for name, value in names.items():
                self.monkeypatch.setattr(owner, name, value)

    def find_violation(self, set_up, threads, holds):
        return interleaving.find_violation(self.model, set_up, threads, holds, self.most_put_off)

    def _model_plain_accesses(self):
        def read(type, at):
            return type.from_c(int(at) if type.in_place else load(word(at)))

        def load_slot(at):
            bits = load(word(at))
            target = decode(bits)
            fields = [word(target.address + offset) for offset in range(0, 16, 4)]
            gives_address_of([*fields, *self.side_tables.get(target, ())])
            return bits

        def fill(at, count, byte):
            assert byte == 0
            for offset in range(0, count, 8):
                store(word(at + offset), 0)

        def copy_from(at, source, count):
            for offset in range(0, count, 8):
                store(word(at + offset), load(word(source + offset)))

        stores = ("store_word", "store_u32", "store_word_unordered", "store_u32_unordered")
        self.replace(Type, read=read, write=lambda type, at, value: store(word(at), type.to_c(value)))
        self.replace(Address, **dict.fromkeys(("load_word", "load_u32"), lambda at: load(word(at))))
        self.replace(Address, **dict.fromkeys(stores, lambda at, bits: store(word(at), bits)))
        self.replace(Address, load_word_unordered=load_slot, load_u32_unordered=load_slot)
        self.replace(Address, fill=fill, copy_from=copy_from)

    def _model_atomic_accesses(self):
        def updating(change):
            def method(at, *operands):
                *values, order = operands
                return update(word(at), lambda found: change(found, *values), as_weakened(order))

            return method

        def as_word(method):
            return lambda struct, *arguments: method(Word(word(struct.address)), *arguments)

        swap = updating(lambda found, expected, new: new if found == expected else None)
        exchange = updating(lambda _, new: new)
        self.replace(
            Address,
            load_word_atomic=lambda at, order: load(word(at), as_weakened(order)),
            store_word_atomic=lambda at, bits, order: store(word(at), bits, as_weakened(order)),
            compare_and_swap_word=swap,
            compare_and_swap_u32=swap,
            exchange_word=exchange,
            exchange_u32=exchange,
            fetch_and_add_word=updating(int.__add__),
            fetch_and_or_word=updating(int.__or__),
        )
        self.replace(Mutex, lock=as_word(Word.lock), unlock=as_word(Word.unlock))
        self.replace(Condition, wait=as_word(Word.wait), notify_all=as_word(Word.notify_all))

    def _model_fences(self):
        modules = [module for name, module in sys.modules.items() if name.startswith("minijvm.")]
        for name in FENCES:
            (instruction,) = marks_of(getattr(lowlevel, name))["primitive"]
            users = [each for each in modules if name in vars(each) and each is not lowlevel]
            kind = Order(instruction.removeprefix("fence "))
            self.replace(*users, **{name: lambda order=kind: fence(as_weakened(order))})


def copying_threads(check):
    """Gives two threads that each have room for one copy of ORIGINAL, which has a header and one field."""

    def descriptor_at(address):
        assert int(address) == CLASS, "rubbish is taken for a header"
        return SimpleNamespace(is_array=lambda: False, base_bytes=16)

    def thread(room):
        copier = SimpleNamespace(is_collectors=True, take=lambda *_: room.address, undo=nothing)
        return SimpleNamespace(state=copier, is_marking=False)

    check.replace(relocation, Descriptor=SimpleNamespace(at=descriptor_at), HAS_GENERATIONS=False)
    check.replace(relocation, Copier=SimpleNamespace(at=lambda state: state))
    return thread(COPY), thread(OTHER_COPY)
