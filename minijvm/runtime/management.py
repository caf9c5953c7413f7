"""The native methods that read `gc/observe/beans.py`, for the beans of memory and of collectors."""

from minijvm.gc.interface.collectors import CHOSEN
from minijvm.gc.objects import ObjectRef
from minijvm.gc.observe.beans import Event, Pool, beans, beans_by_pool, kinds_by_bean
from minijvm.gc.observe.pauses import history
from minijvm.lowlevel import Address, entry, i32, per_build, size_of
from minijvm.lowlevel.system import free
from minijvm.platform.addresses import PROGRAM_IMAGE
from minijvm.runtime.natives import copy_text
from minijvm.runtime.tables import tables


def _describe() -> str:
    """Write a line for each bean, for each pool, and for the action of a pause in a concurrent cycle."""
    lines: list[tuple[str, ...]] = [("bean", name, str(kinds)) for name, kinds in kinds_by_bean().items()]
    lines += [("pool", name, *managers) for name, managers in beans_by_pool().items()]
    lines += [("action", CHOSEN.attributes.log_names.get("pause action", ""))]
    return "\n".join(map("\t".join, lines))


_DESCRIPTION = per_build(_describe)


@entry
def description_of_beans() -> int:
    return int(Address.of_text(_DESCRIPTION))


@entry
def text_at(address: int, into: ObjectRef) -> i32:
    return copy_text(Address(address).as_text(), into)


@entry
def uptime_nanoseconds() -> int:
    return history.uptime_ns()


@entry
def pause_count(kind: i32) -> int:
    return history.totals[kind].count


@entry
def pause_nanoseconds(kind: i32) -> int:
    return history.totals[kind].duration_ns


@entry
def code_bytes() -> int:
    return tables.code_end - tables.code_start


@entry
def class_data_bytes() -> int:
    return int(tables.data_end) - PROGRAM_IMAGE


@entry
def read_pool(pool: i32, resets_peak: bool, into: ObjectRef) -> None:
    beans.mutex.lock()
    if resets_peak:
        beans.pools[pool].peak.set(0, 0, 0)
    beans.measure()
    into.elements().copy_from(beans.pools[pool].address, size_of(Pool))
    beans.mutex.unlock()


@entry
def read_latest_event(kind: i32, into: ObjectRef) -> None:
    beans.mutex.lock()
    into.elements().copy_from(beans.latest[kind].address, size_of(Event))
    beans.mutex.unlock()


@entry
def queue_events() -> None:
    beans.has_listener = True


@entry
def take_event(into: ObjectRef) -> bool:
    beans.mutex.lock()
    has_one = not beans.unread.is_empty()
    if has_one:
        oldest = beans.unread.entries[beans.read_count]
        into.elements().copy_from(oldest.address, size_of(Event))
        free(oldest.address)
        beans.read_count += 1
        if 2 * beans.read_count >= beans.unread.length:
            beans.unread.drop_oldest(beans.read_count)
            beans.read_count = 0
    beans.mutex.unlock()
    return has_one
