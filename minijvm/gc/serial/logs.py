"""The log lines of Serial and Parallel."""

from minijvm.gc.flags import KB
from minijvm.gc.heap import heap_end
from minijvm.gc.interface.collectors import CHOSEN
from minijvm.gc.observe.log import Level, Tags, is_logged, log
from minijvm.gc.observe.logs import log_ages, log_gc
from minijvm.gc.observe.pauses import Pause, PauseKind
from minijvm.gc.scavenge import scavenge
from minijvm.gc.serial.generations import generations
from minijvm.gc.spaces.areas import Area
from minijvm.lowlevel import Address, Embedded, Struct, local, noinline, per_build, static


class Size(Struct):
    used: int
    capacity: int

    def measure(self, area: Area) -> None:
        self.used, self.capacity = area.used() // KB, area.capacity() // KB


class Sizes(Struct):
    young: Embedded[Size]
    eden: Embedded[Size]
    survivor: Embedded[Size]
    old: Embedded[Size]

    def measure(self) -> None:
        self.young.used = generations.young_used() // KB
        self.young.capacity = generations.young_capacity() // KB
        self.eden.measure(generations.eden)
        self.survivor.measure(generations.from_space)
        self.old.measure(generations.old)


sizes_before = static(Sizes)
NAMES = per_build(lambda: CHOSEN.attributes.log_names)


@noinline
def log_pause_end(pause: Pause, tenuring_threshold: int) -> None:
    if pause.kind == PauseKind.YOUNG:
        log_ages(pause, scavenge.ages, generations.to_space.capacity(), tenuring_threshold)
        if CHOSEN.attributes.card_states and is_logged(Tags.GC_REMSET, Level.DEBUG):
            cards = f"Scanned Cards: {pause.scanned_cards}, Redirtied Cards: {pause.redirtied_cards}"
            log_gc(Tags.GC_REMSET, Level.DEBUG, pause.id, f"{cards}, Found Roots: {pause.found_roots}")
    if pause.evacuation_failed:
        log(Tags.GC_PROMOTION, Level.INFO, "Promotion failed")
    if is_logged(Tags.GC_HEAP):
        before, after = sizes_before, local(Sizes)
        after.measure()
        young = (
            f"{NAMES['young']}: {before.young.used}K({before.young.capacity}K)"
            f"->{after.young.used}K({after.young.capacity}K)"
            f" Eden: {before.eden.used}K({before.eden.capacity}K)->{after.eden.used}K({after.eden.capacity}K)"
            f" From: {before.survivor.used}K({before.survivor.capacity}K)"
            f"->{after.survivor.used}K({after.survivor.capacity}K)"
        )
        old = f"{before.old.used}K({before.old.capacity}K)->{after.old.used}K({after.old.capacity}K)"
        log_gc(Tags.GC_HEAP, Level.INFO, pause.id, young)
        log_gc(Tags.GC_HEAP, Level.INFO, pause.id, f"{NAMES['old']}: {old}")


@noinline
def log_heap() -> None:
    if not is_logged(Tags.GC_HEAP_EXIT):
        return
    sizes, eden, old = local(Sizes), generations.eden, generations.old
    sizes.measure()
    log(Tags.GC_HEAP_EXIT, Level.INFO, "Heap")
    young_end = max(generations.from_space.end, generations.to_space.end)
    log_generation(NAMES["young"], sizes.young, eden.bottom, young_end, heap_end())
    log_space("eden", eden)
    log_space("from", generations.from_space)
    log_space("to", generations.to_space)
    log_generation(NAMES["old"], sizes.old, old.bottom, old.end, old.limit)
    log_space(NAMES["old space"], old)


@noinline
def log_generation(name: str, size: Size, bottom: Address, end: Address, limit: Address) -> None:
    bounds = f"[0x{bottom:016x}, 0x{end:016x}, 0x{limit:016x})"
    log(Tags.GC_HEAP_EXIT, Level.INFO, f" {name:<10} total {size.capacity}K, used {size.used}K {bounds}")


@noinline
def log_space(name: str, space: Area) -> None:
    fullness = f"{space.capacity() // KB}K, {space.used() * 100 // space.capacity():3}% used"
    bounds = f"[0x{space.bottom:016x}, 0x{space.top:016x}, 0x{space.end:016x})"
    log(Tags.GC_HEAP_EXIT, Level.INFO, f"  {name:<4} space {fullness} {bounds}")
