"""What the management beans tell a program: the use of each memory pool, and an event for each collection.

A collector names its beans and its pools in its attributes, and measures a pool in `measure_pool`. An event
is a pause or a whole concurrent cycle. `java.lang.management` reads these records as arrays of longs.
"""

from enum import IntEnum
from typing import Annotated

from minijvm.gc.interface.collectors import CHOSEN
from minijvm.gc.observe.pauses import TOTALS, Counted, Pause, PauseKind, history
from minijvm.gc.spaces import c_heap
from minijvm.gc.stack import WorkList
from minijvm.lowlevel import Array, Embedded, InPlace, Struct, noinline, per_build, size_of, static
from minijvm.lowlevel.system import Mutex

MOST_POOLS = 3
UNDEFINED = -1


def kinds_by_bean() -> dict[str, int]:
    """Give a bit for each of the `TOTALS` that a bean counts."""
    beans = CHOSEN.attributes.beans or {CHOSEN.attributes.name: tuple(kind.name for kind in PauseKind)}
    return {name: sum(1 << TOTALS[kind.lower()] for kind in kinds) for name, kinds in beans.items()}


def beans_by_pool() -> dict[str, tuple[str, ...]]:
    """Name the beans that manage each pool. A collector that names no pools has one, for its whole heap."""
    pools = CHOSEN.attributes.pools or {f"{CHOSEN.attributes.name} Heap": ()}
    return {name: beans or tuple(kinds_by_bean()) for name, beans in pools.items()}


def pools_collected_by(what: int) -> int:
    """Give a bit for each pool whose *collection usage* an event of this kind brings up to date."""
    if CHOSEN.attributes.starts_own_pauses and what not in (
        PauseKind.FULL,
        Counted.CYCLE,
        Counted.MAJOR_CYCLE,
    ):
        return 0  # Such a pause frees nothing.
    kinds, pools = kinds_by_bean(), list(beans_by_pool().values())
    if what == PauseKind.YOUNG and len(pools) > 1:
        pools.pop()  # The last is old.
    return sum(1 << at for at, beans in enumerate(pools) if any(kinds[bean] >> what & 1 for bean in beans))


def kinds_counted_with(what: int) -> int:
    """Give a bit for each kind of event that the same bean counts, or 0 if no bean counts this kind."""
    return next((kinds for kinds in kinds_by_bean().values() if kinds >> what & 1), 0)


POOL_COUNT = per_build(lambda: len(beans_by_pool()))
COLLECTED_POOLS = per_build(lambda: tuple(map(pools_collected_by, range(len(TOTALS)))))
COUNTED_WITH = per_build(lambda: tuple(map(kinds_counted_with, range(len(TOTALS)))))


class Usage(Struct):
    used: int
    committed: int
    most: int  # Or UNDEFINED.

    def set(self, used: int, committed: int, most: int) -> None:
        self.used, self.committed = used, max(committed, used)
        self.most = most if most == UNDEFINED else max(most, self.committed)

    def copy(self, other: "Usage") -> None:
        self.set(other.used, other.committed, other.most)


class Pool(Struct):
    first_committed: int
    now: Embedded[Usage]
    peak: Embedded[Usage]
    collected: Embedded[Usage]  # After the last collection of this pool.


class Event(Struct):
    what: int  # One of the `TOTALS`.
    number: int  # Among its bean's events, from 1.
    title: str
    cause: str
    start_ns: int
    end_ns: int
    collected_pools: int
    before: Annotated[Array[Embedded[Usage]], InPlace(MOST_POOLS)]
    after: Annotated[Array[Embedded[Usage]], InPlace(MOST_POOLS)]


class Running(IntEnum):
    """The events that may be under way together."""

    PAUSE = 0
    CYCLE = 1
    MAJOR_CYCLE = 2


class Beans(Struct):
    mutex: Embedded[Mutex]
    pools: Annotated[Array[Embedded[Pool]], InPlace(MOST_POOLS)]
    running: Annotated[Array[Embedded[Event]], InPlace(len(Running))]
    latest: Annotated[Array[Embedded[Event]], InPlace(len(TOTALS))]
    has_listener: bool
    unread: Embedded[WorkList[Event]]  # Only if it has one.
    read_count: int

    @noinline
    def initialise(self) -> None:
        self.measure()
        for index in range(POOL_COUNT):
            pool = self.pools[index]
            pool.first_committed = pool.now.committed
            pool.collected.set(0, 0, pool.now.most)

    @noinline
    def measure(self) -> None:
        """Bring each pool's present and greatest use up to date. The caller holds the mutex."""
        for index in range(POOL_COUNT):
            now, peak = self.pools[index].now, self.pools[index].peak
            CHOSEN.collector.measure_pool(index, now)
            peak.set(max(peak.used, now.used), max(peak.committed, now.committed), now.most)

    @noinline
    def begin(self, running: Running, title: str, cause: str) -> None:
        event = self.running[running]
        self.mutex.lock()
        self.measure()
        event.title, event.cause, event.start_ns = title, cause, history.uptime_ns()
        for index in range(POOL_COUNT):
            event.before[index].copy(self.pools[index].now)
        self.mutex.unlock()

    @noinline
    def end(self, running: Running, what: int) -> None:
        """Publish an event that the history has just counted, if some bean counts its kind."""
        if COUNTED_WITH[what] == 0:
            return
        event = self.running[running]
        self.mutex.lock()
        self.measure()
        event.what, event.end_ns, event.collected_pools = what, history.uptime_ns(), COLLECTED_POOLS[what]
        event.number = 0
        for each in range(len(TOTALS)):
            event.number += (COUNTED_WITH[what] >> each & 1) * history.totals[each].count
        for index in range(POOL_COUNT):
            event.after[index].copy(self.pools[index].now)
            if event.collected_pools >> index & 1:
                self.pools[index].collected.copy(self.pools[index].now)
        self.latest[what].address.copy_from(event.address, size_of(Event))
        if self.has_listener:
            self.unread.push(Event.at(c_heap.allocate(size_of(Event), "a notification")))
            self.unread.peek().address.copy_from(event.address, size_of(Event))
        self.mutex.unlock()

    def end_pause(self, pause: Pause) -> None:
        if CHOSEN.attributes.starts_own_pauses and COUNTED_WITH[pause.kind] != 0:
            self.running[Running.PAUSE].cause = self.running[Running.CYCLE].cause
        self.end(Running.PAUSE, pause.kind)

    def count(self, running: Running, what: Counted, duration_ns: int) -> None:
        """End an event that is no kind of pause, and so is not in the history yet."""
        history.add_to_total(what, duration_ns)
        self.end(running, what)

    def set_cause(self, cause: str) -> None:
        """Say why the cycle is cut short, or a pause takes its place."""
        self.running[Running.CYCLE].cause = cause


beans = static(Beans)
