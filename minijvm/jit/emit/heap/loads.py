"""The one place where references leave the heap, and so where load barriers are injected.

Invariant: every load of a reference is written here, as the collector's plan says. Most collectors have no
load barrier, and then a load only decodes the slot's bits.
"""

from minijvm.gc.interface import access
from minijvm.gc.objects import SLOTS
from minijvm.jit.emit.core.cursor import Cursor
from minijvm.jit.emit.core.memory import Memory
from minijvm.jit.emit.core.runtime import Function, Runtime
from minijvm.jit.emit.core.state import Facts, Ref
from minijvm.jit.emit.core.values import Values
from minijvm.jit.emit.heap.barrier_sites import BarrierSites
from minijvm.jit.emit.program.llvm_types import REFERENCE, stored_type
from minijvm.jit.emit.program.placeholders import ANY_EFFECT, READS_ITS_SLOT
from minijvm.runtime import natives
from minijvm.runtime.program import Role


class Loads:
    def __init__(
        self, cursor: Cursor, values: Values, memory: Memory, runtime: Runtime, sites: BarrierSites
    ) -> None:
        self.cursor, self.plan = cursor, cursor.unit.plan
        self.values = values  # Knows the address of each reference.
        self.memory = memory  # Writes plain loads.
        self.runtime = runtime  # Calls the collector's functions.
        self.sites = sites  # Calls a barrier, and records where it stands.

    def load(self, holder: Ref, slot: str, tag: str, types: int, is_volatile: bool = False) -> Ref:
        """Load the reference in a field or an element. `types` says what the slot can hold."""
        if self.plan.load:
            self.memory.before_volatile_load(is_volatile)
            loaded = self._load_through(access.load, holder, slot, types, None if is_volatile else tag)
            self.memory.fence_if(is_volatile, "acquire")
            return loaded
        # The same as `access.load_plainly`, with a tag that tells LLVM which stores cannot change the slot.
        type = stored_type("L")
        bits = self.memory.load(type, f"{REFERENCE} {slot}", tag, is_volatile, is_racy=True)
        if type != "i64":
            bits = self.cursor.out.let(f"zext {type} {bits} to i64")
        address = self.runtime.call(SLOTS.decode, bits)
        return self.values.new_ref(Facts(self.runtime.reference_at(address), types))

    def load_referent(self, reference: Ref, slot: str, types: int) -> Ref:
        """Load what a weak or a soft reference refers to. The collector may have to hear of that."""
        if self.plan.load or self.plan.load_referent:
            return self._load_through(access.load_referent, reference, slot, types)
        runtime = self.runtime
        address = runtime.call_plan(access.load_referent, runtime.address_of(slot))
        return self.values.new_ref(Facts(runtime.reference_to(address), types))

    def load_static(self, root: str, tag: str, is_volatile: bool = False) -> str:
        """Load the reference in a static field, and give its pointer."""
        barrier = self.plan.load_static
        if barrier is None:
            return self.memory.load(REFERENCE, f"ptr {root}", tag, is_volatile, is_racy=True)
        no_load = self.sites.why_dropped("load")
        position = self.sites.record_load(no_load)
        if no_load:
            return self.memory.load(REFERENCE, f"ptr {root}", "", is_volatile, is_racy=True)
        self.memory.before_volatile_load(is_volatile)
        effects = ANY_EFFECT if is_volatile else READS_ITS_SLOT + tag
        address = self.sites.call(position, Role.LOAD, barrier, root, effects=effects)
        if not is_volatile:
            self._note_for_inspect(tag)
        self.cursor.locate()
        self.memory.fence_if(is_volatile, "acquire")
        return self.runtime.reference_to(address)

    def _load_through(
        self, barrier: Function, holder: Ref, slot: str, types: int, tag: str | None = None
    ) -> Ref:
        """Load a slot by way of a load barrier, unless the user has dropped that.

        A load that has a `tag` may be merged with others, if the collector allows it.
        """
        runtime = self.runtime
        start, no_load = runtime.address_of(slot), self.sites.why_dropped("load")
        position = self.sites.record_load(no_load)
        if no_load:
            address = runtime.call_plan(access.load_plainly, start)
        elif tag and runtime.placeholders:
            self.cursor.locate(position, Role.LOAD)
            address = runtime.address_of(runtime.placeholders.load(self.cursor.out, slot, tag))
            self._note_for_inspect(tag)
            self.cursor.locate()
        else:
            address = self.sites.call(position, Role.LOAD, barrier, start)
            self.cursor.locate()
        if self.cursor.unit.settings.build.verify:
            holder_address = runtime.address_of(self.values.pointer(holder))
            runtime.call_verifier(
                natives.check_load, holder_address, start, address, self.cursor.at_run_time(position)
            )
        return self.values.new_ref(Facts(runtime.reference_to(address), types))

    def _note_for_inspect(self, tag: str) -> None:
        if self.runtime.placeholders and self.cursor.is_in_loop:
            self.runtime.placeholders.note_load_in_loop(self.cursor.out, tag)
