"""Serial's last resort: compact the whole heap into old, and what does not fit there into young."""

from collections.abc import Iterator

from minijvm.gc.cards import CLEAN, set_cards
from minijvm.gc.observe.pauses import Pause
from minijvm.gc.serial.generations import SURVIVOR_0, SURVIVOR_1, generations
from minijvm.gc.spaces.areas import Area
from minijvm.gc.trace.compaction import Crew, mark_and_compact
from minijvm.lowlevel import Address, Struct, inline, local


class Compaction(Struct):
    filling: int  # Which of the spaces.

    def areas(self) -> Iterator[Area]:
        yield from generations.all_spaces()

    def room(self, source: Area) -> int:
        space = generations.spaces[self.filling]
        return space.limit - space.new_top

    def place(self, source: Area, size: int) -> Address:
        while size > self.room(source):
            self.filling += 1
        space = generations.spaces[self.filling]
        space.new_top += size
        return space.new_top - size

    @inline
    def is_old(self, address: Address) -> bool:
        return not generations.is_young(address)

    @inline
    def will_be_old(self, address: Address) -> bool:
        return self.is_old(address)


def compact_spaces(crew: Crew, pause: Pause, clears_soft: bool) -> None:
    """Mark and compact all spaces. The caller must then `resize` old, whose objects may pass its end."""
    for space in generations.all_spaces():
        space.new_top = space.bottom
    mark_and_compact(local(Compaction), crew, pause, clears_soft)
    set_cards(generations.old.bottom, generations.old.top, CLEAN)
    for space in generations.all_spaces():
        space.cut_back_to(space.new_top)
    generations.from_space = generations.spaces[SURVIVOR_0]
    generations.to_space = generations.spaces[SURVIVOR_1]
