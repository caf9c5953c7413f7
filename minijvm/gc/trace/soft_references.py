"""HotSpot's rule for soft references: the freer the heap, the longer an unused one is kept.

A clock moves on once in each collection, and `SoftReference.get` copies it into the reference. So a
reference that was used since the last collection has an age of zero, and outlives the next one.
"""

from minijvm.gc.flags import MB, flags
from minijvm.gc.objects import HEADER_BYTES, SLOT_BYTES, ObjectRef
from minijvm.gc.observe.pauses import history
from minijvm.lowlevel import Atomic, Embedded, Order, Struct, noinline, per_build, static

LAST_USED_OFFSET = per_build(lambda: HEADER_BYTES + 4 * SLOT_BYTES)  # After the four fields of Reference.
MILLISECOND_NS = 1_000_000


class SoftClock(Struct):
    now_ns: Embedded[Atomic]
    used_bytes: int  # What the last collection left in the heap.

    def tick(self) -> None:
        """Move the clock on. A run that must be repeatable counts each pause as a millisecond."""
        counted_ns = (history.count + 1) * MILLISECOND_NS
        self.now_ns.store(counted_ns if flags.Deterministic else history.working_ns(), Order.RELAXED)

    @noinline
    def has_expired(self, reference: ObjectRef) -> bool:
        """Say whether a soft reference has been unused for so long that it counts as a weak one."""
        used_ns = (reference.address + LAST_USED_OFFSET).load_word_atomic(Order.RELAXED)
        age_ns = self.now_ns.load(Order.RELAXED) - used_ns
        free_megabytes = max(flags.MaxHeapSize - self.used_bytes, 0) / MB
        return age_ns / MILLISECOND_NS > free_megabytes * flags.SoftRefLRUPolicyMSPerMB


soft_clock = static(SoftClock)
