"""Finds the line of a user's Python that has written to a place in the heap."""

import linecache

from minijvm.gc.objects import HEADER_BYTES, SLOT_BYTES
from minijvm.gc.observe.faults import Fault
from minijvm.jit.settings import Settings
from minijvm.runtime.users_stores import UsersStore, users_stores


def writer_of(fault: Fault) -> str | None:
    """Name the last store that touched what the verifier objects to, since the pause before the fault's."""
    parts = {
        "the slot": (fault.slot, SLOT_BYTES),
        "the holder's header": (fault.holder.address, HEADER_BYTES),
        "the target's header": (fault.target.address, HEADER_BYTES),
    }
    for store in users_stores.newest_first():
        if store.pauses_begun < fault.collection:
            break
        for name, (start, count) in parts.items():
            if store.overlaps(start, count):
                return f"{name}, last by {_line_of(store)}"
    return None


def stray_store(settings: Settings) -> str | None:
    """Name the last store into the heap by a user's barrier. A collector makes too many for that to help."""
    last = next(users_stores.newest_first(), None)
    if last is None or settings.in_runtime.functions or settings.build.collector_version:
        return None
    return f"Your code last wrote into the heap at {_line_of(last)}"


def _line_of(store: UsersStore) -> str:
    return f"{store.file}:{store.line}: {linecache.getline(store.file, store.line).strip()}"
