"""The one place where references enter the heap, and so where write barriers are injected.

Invariant: every store of a reference is written here, as the collector's plan says. `holder.field = target`
becomes three steps, and `_with_barriers` is the function that writes them:

    pre_write(thread, slot)             if the collector has one, and it is not needless here
    the store itself
    post_write(thread, slot, target)    likewise

The *holder* is the object that is stored into, the *slot* is a pointer to its field or element, and the
*target* is the reference that is stored. A `str` is a piece of IR, such as the name of a register. A `Ref`
stands for a reference of which the compiler may have proved something, such as that it is freshly allocated.
From such facts the rules in `jit/elision.py` decide that a barrier is needless.
"""

from collections.abc import Callable
from typing import NamedTuple

from minijvm.gc.interface import access
from minijvm.gc.objects import SLOT_BYTES, SLOTS
from minijvm.jit.elision import FRESH, Known, why_no_post_write, why_no_pre_write
from minijvm.jit.emit.core.cursor import Cursor
from minijvm.jit.emit.core.memory import Memory
from minijvm.jit.emit.core.runtime import Function, Runtime
from minijvm.jit.emit.core.scalars import Scalars
from minijvm.jit.emit.core.state import Ref
from minijvm.jit.emit.core.values import Values
from minijvm.jit.emit.heap.barrier_sites import BarrierSites
from minijvm.jit.emit.program.llvm_types import REFERENCE, is_register, stored_type
from minijvm.jit.emit.program.placeholders import ANY_EFFECT, NO_VISIBLE_EFFECT, WRITES_ITS_SLOT
from minijvm.jit.link.classes import NULL
from minijvm.runtime import natives
from minijvm.runtime.program import NO_SUCH_BARRIER, Role, StoreKind

STATIC = "a static field is a root"
NEVER_ALLOCATED = "the holder never escapes, so it is never allocated"
REMOVED_BY_PASS = "a lab's pass has removed it"


class Barrier(NamedTuple):
    """A call of a write barrier that is yet to be written."""

    function: Function | None  # None if there is nothing to call.
    arguments: tuple[str, ...]  # Those after the thread.


class Write(NamedTuple):
    """The step between the two barriers, which changes the heap."""

    emit: Callable[[int], None]  # Writes its code. It is given the position of the store.
    is_by_plan: bool  # That code is the collector's own, and so counts as a barrier too.


class Stores:
    def __init__(
        self,
        cursor: Cursor,
        values: Values,
        scalars: Scalars,
        memory: Memory,
        runtime: Runtime,
        sites: BarrierSites,
    ) -> None:
        self.cursor, self.out = cursor, cursor.out
        self.plan, self.settings = cursor.unit.plan, cursor.unit.settings
        self.values = values  # Knows the address of each reference, and the facts about it.
        self.scalars = scalars  # Writes conditions.
        self.memory = memory  # Writes plain stores.
        self.runtime = runtime  # Calls the collector's functions.
        self.sites = sites  # Calls a barrier, and records where it stands.

    # One slot

    def store(
        self, kind: StoreKind, holder: Ref, slot: str, target: Ref, tag: str, is_volatile: bool = False
    ) -> None:
        """Store the target into a field or an element."""
        runtime, pointer = self.runtime, self.values.pointer(target)

        def plainly(_: int) -> None:
            # The same as `store_slot`, with a tag that tells LLVM which loads cannot see this store.
            type, bits = stored_type("L"), runtime.call(SLOTS.encode, runtime.bits_of(pointer))
            if type != "i64":
                bits = self.out.let(f"trunc nuw i64 {bits} to {type}")
            self.memory.store(type, bits, f"{REFERENCE} {slot}", tag, is_volatile, is_racy=True)

        def by_placeholder(_: int) -> None:
            assert runtime.placeholders
            runtime.placeholders.store(self.out, slot, pointer, tag)

        def by_the_plan(position: int) -> None:
            self.memory.fence_if(is_volatile, "release")
            addresses, effects = map(runtime.address_of, (slot, pointer)), WRITES_ITS_SLOT + tag
            self.sites.call(
                position, Role.STORE, access.store, *addresses, effects=effects if is_late else ANY_EFFECT
            )
            if is_late:
                by_placeholder(position)
            self.memory.fence_if(is_volatile, "seq_cst")

        is_by_plan = self.plan.store is not None
        is_late = runtime.placeholders is not None and not is_volatile
        write = by_the_plan if is_by_plan else by_placeholder if is_late else plainly
        self._change_slot(kind, holder, slot, target, Write(write, is_by_plan))

    def _change_slot(self, kind: StoreKind, holder: Ref, slot: str, target: Ref, write: Write) -> None:
        """Make a write into one slot, with the collector's barriers for one slot around it."""
        pointer, start = self.values.pointer(target), self.runtime.address_of(slot)
        if not self.values.types(target) & NULL and is_register(pointer):
            self.scalars.assume(f"icmp ne {REFERENCE} {pointer}, null")  # LLVM drops the barrier's own test.
        end = self.out.let(f"getelementptr i8, ptr {start}, i64 {SLOT_BYTES}")
        pre_write = Barrier(self.plan.pre_write, (start,))
        post_write = Barrier(self.plan.post_write, (start, self.runtime.address_of(pointer)))
        self._with_barriers(kind, holder, target, (start, end), pre_write, write, post_write)

    def _with_barriers(
        self,
        kind: StoreKind,
        holder: Ref,
        target: Ref | None,
        extent: tuple[str, str],
        pre_write: Barrier,
        write: Write,
        post_write: Barrier,
    ) -> None:
        """Write the pre-write barrier, the write and the post-write barrier, and record what is left out.

        `extent` is the start and the end of the bytes that change. A bulk copy has no single target.
        """
        sites, build = self.sites, self.settings.build
        no_pre_write, no_post_write = self._why_needless(self._known(holder), self._known(target))
        no_pre_write = (no_pre_write or sites.why_dropped("pre")) if pre_write.function else FRESH
        no_post_write = (
            (no_post_write or sites.why_dropped("post")) if post_write.function else NO_SUCH_BARRIER
        )
        position = sites.record_store(kind, no_pre_write, no_post_write, write.is_by_plan)
        if build.verify:
            self.runtime.call_verifier(natives.note_stores, *extent, self.cursor.at_run_time(position))

        if pre_write.function and no_pre_write is None:
            sites.call(
                position, Role.PRE_WRITE, pre_write.function, *pre_write.arguments, effects=NO_VISIBLE_EFFECT
            )

        self.cursor.locate(position, Role.STORE)
        write.emit(position)

        if post_write.function and no_post_write is None:
            sites.call(
                position,
                Role.POST_WRITE,
                post_write.function,
                *post_write.arguments,
                effects=NO_VISIBLE_EFFECT,
            )
            # No instruction. It keeps LLVM from merging two branches' stores, which would lose their lines.
            self.out.do("call void @llvm.sideeffect() nomerge")

        self.cursor.locate()
        if no_post_write is None and build.record:
            self.runtime.call(natives.note_writer, *extent, self.cursor.at_run_time(position))

    # Elision

    def _known(self, ref: Ref | None) -> Known:
        """Give what has been proved about a reference, in the form that the rules of elision take."""
        if ref is None:  # The targets of a bulk store.
            return Known()
        facts = self.values.state.objects[ref]
        return Known(facts.types == NULL, not facts.types & NULL, facts.is_allocated_here, facts.is_fresh)

    def _why_needless(self, holder: Known, target: Known) -> tuple[str | None, str | None]:
        """Ask the rules of elision why the pre-write and the post-write barrier can be left out.

        A fact that the flags or the collector forbid us to use is kept from the rules.
        """
        attributes, replaced = self.plan.attributes, self.cursor.part.translator.replaced
        holder = holder._replace(is_fresh=holder.is_fresh and attributes.may_skip_barriers_of_fresh_holder)
        no_pre_write = replaced(why_no_pre_write)(holder, target)
        frame = self.cursor.frame
        if (removed := self.cursor.unit.removed_barriers.get(frame.body)) is not None:
            return no_pre_write, REMOVED_BY_PASS if frame.index in removed else None
        holder = holder._replace(is_fresh=holder.is_fresh and self.settings.reduce_initial_card_marks)
        target = target._replace(is_null=target.is_null and attributes.may_skip_post_write_of_null)
        return no_pre_write, replaced(why_no_post_write)(holder, target)

    # Stores that get no write barrier

    def store_static(self, root: str, pointer: str, tag: str, is_volatile: bool = False) -> None:
        """Store a reference into a static field. Every collection scans those, so nothing need track them."""
        barrier = self.plan.store_static
        position = self.sites.record_store("static", STATIC, STATIC, is_by_plan=barrier is not None)
        if barrier is None:
            self.cursor.locate(position, Role.STORE)
            self.memory.store(REFERENCE, pointer, f"ptr {root}", tag, is_volatile, is_racy=True)
        else:
            self.memory.fence_if(is_volatile, "release")
            self.sites.call(position, Role.STORE, barrier, root, self.runtime.address_of(pointer))
            self.memory.fence_if(is_volatile, "seq_cst")
        self.cursor.locate()

    def store_hidden_static(self, root: str, pointer: str, tag: str) -> None:
        """Store into a static field that the compiler has added. Only a barrier makes that worth a record."""
        if self.plan.store_static:
            self.store_static(root, pointer, tag)
        else:
            self.memory.store(REFERENCE, pointer, f"ptr {root}", tag, is_racy=True)

    def note_store_in_registers(self) -> None:
        """Record a store into an object that is never allocated. It needs no code at all."""
        self.sites.record_store("field", NEVER_ALLOCATED, NEVER_ALLOCATED)

    # Atomic stores

    def compare_and_swap(self, kind: StoreKind, holder: Ref, slot: str, expected: Ref, target: Ref) -> None:
        """Store the target if the slot holds the expected reference, and push whether it did."""
        is_by_plan = self.plan.compare_and_swap is not None
        pointers = slot, self.values.pointer(expected), self.values.pointer(target)
        arguments = [self.runtime.address_of(each) for each in pointers]

        def swap(position: int) -> None:
            succeeded = self._access(position, is_by_plan, access.compare_and_swap, arguments)
            self.values.push(self.scalars.as_number(succeeded))

        self._change_slot(kind, holder, slot, target, Write(swap, is_by_plan))

    def exchange(self, kind: StoreKind, holder: Ref, slot: str, target: Ref, types: int) -> None:
        """Store the target, and push what the slot held. `types` says what that can be."""
        is_by_plan = self.plan.exchange is not None
        arguments = [self.runtime.address_of(each) for each in (slot, self.values.pointer(target))]

        def exchange(position: int) -> None:
            address = self._access(position, is_by_plan, access.exchange, arguments)
            self.values.push_object(self.runtime.reference_to(address), types)

        self._change_slot(kind, holder, slot, target, Write(exchange, is_by_plan))

    def _access(self, position: int, is_by_plan: bool, function: Function, arguments: list[str]) -> str:
        """Call one of `access`'s functions. It counts as a barrier only if the plan has its own."""
        if is_by_plan:
            return self.sites.call(position, Role.STORE, function, *arguments)
        return self.runtime.call_plan(function, *arguments)

    # Many slots at once

    def copy(
        self, holder: Ref, start: str, end: str, source: str, copy_bytes: Callable[[], None], overwrites: bool
    ) -> None:
        """Fill the holder's bytes from `start` up to `end` with those at `source`.

        `copy_bytes` does that if the slots are plain. `overwrites` is false for a new clone, whose slots hold
        nothing that a pre-write barrier could want.
        """
        plan = self.plan
        before = plan.pre_write_range or (access.pre_write_each if plan.pre_write else None)
        after = plan.post_write_range or (access.post_write_each if plan.post_write else None)

        def copy(position: int) -> None:
            if plan.has_plain_slots:
                copy_bytes()
            else:
                self.sites.call(position, Role.STORE, access.copy, start, end, source)

        extent, write = (start, end), Write(copy, is_by_plan=not plan.has_plain_slots)
        pre_write, post_write = Barrier(before if overwrites else None, extent), Barrier(after, extent)
        self._with_barriers("bulk", holder, None, extent, pre_write, write, post_write)

    @property
    def can_clone_bytes(self) -> bool:
        """Say whether `clone` may copy an instance as bytes, and then run one barrier for all of them."""
        plan = self.plan
        needs_no_pre_write = not plan.pre_write or plan.attributes.may_skip_barriers_of_fresh_holder
        covers_ranges = bool(plan.post_write_range or not plan.post_write)
        return plan.has_plain_slots and needs_no_pre_write and covers_ranges

    def clone_slot_by_slot(self, new: Ref, original: Ref) -> None:
        """Copy an instance's fields one at a time, each reference with all its barriers."""
        position = self.sites.record_store("bulk", None, None, is_by_plan=True)
        addresses = [self.runtime.address_of(self.values.pointer(ref)) for ref in (new, original)]
        self.sites.call(position, Role.STORE, access.clone, *addresses)
        self.cursor.locate()
