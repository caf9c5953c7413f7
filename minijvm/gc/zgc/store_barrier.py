"""The store barrier of generational ZGC. It looks at the colour that is about to be overwritten.

Invariant: a slot whose colour is good for stores has been stored into since the last flip. That store gave
the marker the value that it overwrote (as in `barriers/satb.py`), and put the slot into the remembered set if
it is old. So only the first store after a flip has work to do. The value that is stored is never examined.

A slot of zeros passes too. It overwrites nothing, and lies in a young object.
"""

from minijvm.gc.barriers.satb import keep_alive
from minijvm.gc.concurrent.regions import Space, space_of
from minijvm.gc.mutator import Mutator
from minijvm.gc.steps import step
from minijvm.gc.zgc.attributes import z_flags
from minijvm.gc.zgc.colours import colours
from minijvm.gc.zgc.load_barrier import remap
from minijvm.gc.zgc.remembered import remembered
from minijvm.gc.zgc.thread import BUFFER_ENTRIES, ZThread
from minijvm.lowlevel import Address, entry, inline, slow_path, unlikely


@inline
def pre_write(mutator: Mutator, slot: Address) -> None:
    step("bad colour?")
    previous = slot.load_word_unordered()
    if unlikely(previous & colours.store_bad != 0):
        pre_write_slow(mutator, slot, previous)


@slow_path
def pre_write_slow(mutator: Mutator, slot: Address, previous: int) -> None:
    step("buffer")
    thread = ZThread.at(mutator.state)
    store = thread.stores[thread.store_count]
    store.slot, store.previous = slot, previous
    thread.store_count += 1
    if thread.store_count == BUFFER_ENTRIES or not z_flags.ZBufferStoreBarriers:
        step("flush")
        flush_stores(mutator)


@entry
@slow_path
def flush_stores(mutator: Mutator) -> None:
    """Do the work that the buffer has put off.

    Each pause begins with this. Later, the slots might have moved, and the colours would mean other things.
    """
    thread = ZThread.at(mutator.state)
    for index in range(thread.store_count):
        store = thread.stores[index]
        if space_of(store.slot) == Space.OLD:
            remembered.current.add(store.slot)
        if mutator.is_marking:
            keep_alive(mutator, remap(store.previous))
    thread.store_count = 0
