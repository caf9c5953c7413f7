"""Plays a second thread, the *rival*, which acts between two of the barrier's accesses to memory.

With real threads, a race would be lost once in millions of loads. Here the rival acts before the first access
of the first load that finds an original, before the second access of the second such load, and so on. So a
case tries every moment, and tries the same ones in each run.
"""

from enum import IntEnum

from minijvm.gc.concurrent.allocation import Copier
from minijvm.gc.concurrent.regions import Space
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import HEADER_BYTES, ObjectRef, load_slot, store_slot
from minijvm.gc.shenandoah import barriers
from minijvm.gc.shenandoah.evacuation import evacuation
from minijvm.labs.kit import reject
from minijvm.lowlevel import Address, Struct, local, noinline, static

from . import answer

MOMENTS = 100  # A race in Moving.mj has this many loads. A barrier makes about 20 accesses.


class Rival(IntEnum):
    """What the rival does. Only a program with one thread may have a rival."""

    ABSENT = 0
    COUNTS = 1  # It only counts the accesses.
    READS = 2  # It follows the forwarding pointer as soon as there is one.
    COPIES = 3  # It copies the same object.
    STORES = 4  # It stores null into the same slot.


class Tally(Struct):
    rival: int
    memory_accesses: int


class Race(Struct):
    """One load of a slot that holds an original."""

    slot: Address
    original: ObjectRef
    header: int  # The original's, as the load began,
    size: int  # and its size; or 0 if it was forwarded already.
    room: Address  # Where the barrier's own copy would go.
    winner: ObjectRef  # The copy that the rival uses.
    accesses_left: int  # Until the rival acts.

    def begin(self, mutator: Mutator, slot: Address) -> None:
        self.slot, self.original = slot, load_slot(slot)
        self.header = self.original.address.load_word()
        self.size = 0 if self.original.is_forwarded() else self.original.size()
        self.accesses_left = watch.races % MOMENTS
        # Fill the thread's buffer now. The rival could not act while the barrier held the lock for that.
        copier = Copier.at(mutator.state)
        self.room = copier.take(2 * self.size + HEADER_BYTES, Space.YOUNG)
        copier.undo(self.room, Space.YOUNG)

    def pass_a_moment(self) -> None:
        if tally.rival == Rival.READS:
            self.read_copy()
        elif self.accesses_left == 0:
            self.act()
        self.accesses_left -= 1

    def read_copy(self) -> None:
        if self.size == 0 or not self.original.is_forwarded():
            return
        copy = self.original.forwardee().address
        for offset in range(0, self.size, 8):
            wanted = (self.original.address + offset).load_word() if offset else self.header
            if (copy + offset).load_word() != wanted:
                reject(f"Another thread followed the forwarding pointer. Byte {offset} was not yet copied.")

    def act(self) -> None:
        if tally.rival == Rival.STORES:
            store_slot(self.slot, ObjectRef.null())
        elif tally.rival == Rival.COPIES:
            copier = local(Copier)
            self.winner = evacuation.forward(copier, self.original)
            copier.retire()

    def end(self, mutator: Mutator, loaded: ObjectRef) -> None:
        self.accesses_left = min(self.accesses_left, 0)  # If the rival has not acted yet, it does so now.
        self.pass_a_moment()
        if tally.rival == Rival.STORES and not load_slot(self.slot).is_null():
            reject("Another thread stored null into the slot during the load. The barrier undid that store.")
        if tally.rival == Rival.COPIES:
            self.judge_copies(mutator, loaded)

    def judge_copies(self, mutator: Mutator, loaded: ObjectRef) -> None:
        lost = "Another thread forwarded the object first"
        if self.original.forwardee() != self.winner:
            reject(f"{lost}. The barrier overwrote that forwarding pointer, so two copies are in use.")
        if loaded != self.winner:
            reject(f"{lost}, to {self.winner.address}. But the barrier returned {loaded.address}.")
        if load_slot(self.slot) != self.winner:
            reject(f"{lost}. The barrier did not heal the slot with the winner's copy.")
        if self.winner.address != self.room and Copier.at(mutator.state).take(0, Space.YOUNG) != self.room:
            reject(f"{lost}. The barrier left its own copy in the heap, and did not call `give_back`.")


class Watch(Struct):
    is_on: bool  # The answer is running, and neither the probe nor the program.
    is_racing: bool
    races: int


tally, race, watch = static(Tally), static(Race), static(Watch)


@noinline
def load(mutator: Mutator, slot: Address) -> ObjectRef:
    if tally.rival == Rival.ABSENT:
        return answer.load(mutator, slot)
    watch.is_racing = tally.rival != Rival.COUNTS and evacuation.is_chosen(load_slot(slot))
    if watch.is_racing:
        race.begin(mutator, slot)
    watch.is_on = True
    loaded: ObjectRef = answer.load(mutator, slot)
    watch.is_on = False
    if watch.is_racing:
        race.end(mutator, loaded)
        watch.races += 1
    return loaded


@noinline
def before_access() -> None:
    if watch.is_on:
        watch.is_on = False  # The rival's own accesses lead here too.
        tally.memory_accesses += 1
        if watch.is_racing:
            race.pass_a_moment()
        watch.is_on = True


REPLACEMENTS = {barriers.load: load}
BEFORE_ACCESS = before_access
