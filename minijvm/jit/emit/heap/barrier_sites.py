"""Calls one barrier, and keeps a record of each load and store that has barriers or lacks them.

`inspect`, `--count-barriers` and the verifier's reports all rest on these records. In a record, a barrier is
None if it is there, and otherwise the reason why it is not.
"""

from minijvm.jit.emit.core.cursor import Cursor
from minijvm.jit.emit.core.runtime import Function, Runtime
from minijvm.jit.emit.program.placeholders import ANY_EFFECT
from minijvm.runtime import counters
from minijvm.runtime.program import NO_SUCH_BARRIER, Role, Store, StoreKind

DROPPED = "dropped by --drop-barrier"
A_LOAD = "a load has no write barrier"


class BarrierSites:
    def __init__(self, cursor: Cursor, runtime: Runtime) -> None:
        self.cursor, self.plan, self.settings = cursor, cursor.unit.plan, cursor.unit.settings
        self.runtime = runtime

    def call(
        self, position: int, role: Role, barrier: Function, *arguments: str, effects: str = ANY_EFFECT
    ) -> str:
        """Call a barrier with the thread and these arguments, and label its code with its site and role."""
        is_counted = self.settings.build.count_barriers
        if is_counted:
            self.runtime.call(counters.begin_barrier, self.cursor.at_run_time(position), int(role))
        self.cursor.locate(position, role)
        result = self.runtime.call_plan(barrier, *arguments, effects=effects)
        if is_counted:
            self.cursor.locate(position)
            self.runtime.call(counters.end_barrier, self.cursor.at_run_time(position), int(role))
        return result

    def why_dropped(self, barrier: str) -> str | None:
        """Give the reason if the user has dropped the "pre", "post" or "load" barrier here, or else None."""
        for dropped in self.settings.dropped:
            if dropped.barrier == barrier and dropped.line in (None, self.cursor.program_line()):
                return DROPPED
        return None

    def record_store(
        self, kind: StoreKind, no_pre_write: str | None, no_post_write: str | None, is_by_plan: bool = False
    ) -> int:
        """Record a store, and give its position. `is_by_plan` says that the collector's own code makes it."""
        no_pre_write = no_pre_write if self.plan.pre_write else NO_SUCH_BARRIER
        no_post_write = no_post_write if self.plan.post_write else NO_SUCH_BARRIER
        no_store = None if is_by_plan else NO_SUCH_BARRIER
        return self._record(kind, no_pre_write, no_post_write, NO_SUCH_BARRIER, no_store)

    def record_load(self, no_load: str | None) -> int:
        """Record a load under a collector that has a load barrier, and give its position."""
        return self._record("load", A_LOAD, A_LOAD, no_load, NO_SUCH_BARRIER)

    def _record(self, kind: StoreKind, *reasons: str | None) -> int:
        position = self.cursor.position(is_access=True)
        self.cursor.function.stores.append(Store(position, self.cursor.function.symbol, kind, *reasons))
        return position
