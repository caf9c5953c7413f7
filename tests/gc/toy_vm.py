"""The least VM that a collector runs in: a table of roots, and two mutators that take turns on one thread.

The heap lies at a fixed address and collector threads never end, so each scenario runs in a forked child.
"""

import functools
import os
import pickle
import signal
import tempfile
import threading
import traceback
import warnings
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Annotated, NamedTuple

from native import translate
from programs_support import GENERATIONAL

from minijvm.gc.build import BUILD, Build
from minijvm.gc.flags import KB
from minijvm.gc.interface import access, vm
from minijvm.gc.interface.collector import Request
from minijvm.gc.interface.collectors import CHOSEN, plan_for
from minijvm.gc.interface.generational import Space
from minijvm.gc.interface.sizing import flags_for, resolve, set_flags
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import REFERENT_OFFSET, SLOT_BYTES, Descriptor, Kind, ObjectRef, Root, slot_format
from minijvm.gc.observe.faults import recorded_fault
from minijvm.gc.observe.log import Decorator, Level, Tags, add_output
from minijvm.gc.observe.pauses import Pause, history, recorded_pauses
from minijvm.gc.observe.provenance import note_stores
from minijvm.gc.trace.references import take_pending_reference
from minijvm.jit.image import backend, linking
from minijvm.lowlevel import (
    Address,
    Array,
    Embedded,
    InPlace,
    Struct,
    bind_statics,
    entry,
    per_build,
    safepoint,
    static,
    system,
)
from minijvm.lowlevel.types import layout_of
from minijvm.platform import libc
from minijvm.platform.addresses import PROGRAM_IMAGE, RUNTIME_IMAGE

COLLECTORS = GENERATIONAL
G1S = ("g1", "g1-jep522")
REGION = 4 * KB
ROOTS = 16
SCRATCH = ROOTS - 1
PRE, POST = 1, 2  # Which barriers a store runs.


class Shape(NamedTuple):
    """A class. Each instance keeps a number at `number_offset`, for tests to know it by.

    The offsets are those for slots of 4 bytes. `widened` gives those of the build.
    """

    kind: Kind
    base_bytes: int
    slot_offsets: tuple[int, ...] = ()
    number_offset: int = 0


NODE = Shape(Kind.INSTANCE, 24, (8, 12), 16)
LEAF = Shape(Kind.INSTANCE, 16, (), 8)
EMPTY = Shape(Kind.INSTANCE, 8)
WIDE = Shape(Kind.INSTANCE, 608, (12, 252, 256, 508, 604), 8)
OBJECTS = Shape(Kind.REFERENCE_ARRAY, 12)
BYTES = Shape(Kind.PRIMITIVE_ARRAY, 12)
SOFT = Shape(Kind.SOFT, 32, (8, 12, 16), 20)  # It ends with the time of its last use.
WEAK, FINAL, PHANTOM = (Shape(kind, 24, (8, 12, 16), 20) for kind in (Kind.WEAK, Kind.FINAL, Kind.PHANTOM))
SHAPES = [NODE, LEAF, EMPTY, WIDE, OBJECTS, BYTES, SOFT, WEAK, FINAL, PHANTOM]
NODE_CLASS, BYTES_CLASS = (PROGRAM_IMAGE + 128 * SHAPES.index(shape) for shape in (NODE, BYTES))


def widened(offset):
    return 8 + (offset - 8) * slot_format().bytes // 4


NODE_NUMBER = per_build(lambda: widened(NODE.number_offset))


class Toy(Struct):
    roots: Annotated[Array[Embedded[Root]], InPlace(ROOTS)]
    mutators: Annotated[Array[Embedded[Mutator]], InPlace(2)]
    mutator_count: int
    running: Mutator
    handshakes_owed: int  # A bit for each mutator.
    has_ended: bool
    status: int


toy = static(Toy)


def roots() -> Iterator[Root]:
    for index in range(ROOTS):
        yield toy.roots[index]


def static_roots() -> Iterator[Root]:
    for index in range(0):
        yield toy.roots[index]


def roots_of(mutator: Mutator) -> Iterator[Root]:
    """The table is the first thread's stack."""
    if mutator == toy.mutators[0]:
        yield from roots()


def mutators() -> Iterator[Mutator]:
    for index in range(toy.mutator_count):
        yield toy.mutators[index]


def is_class(bits: int) -> bool:
    return PROGRAM_IMAGE <= bits < PROGRAM_IMAGE + 128 * len(SHAPES) and bits % 128 == 0


def wait(mutator: Mutator) -> None:
    pass


def resume() -> None:
    pass


def begin_handshake() -> None:
    toy.handshakes_owed = (1 << toy.mutator_count) - 1


def answer_handshakes(mutator: Mutator) -> None:
    for index in range(toy.mutator_count):
        if toy.handshakes_owed >> index & 1:
            CHOSEN.collector.on_handshake(toy.mutators[index])
    toy.handshakes_owed = 0


def handshake_is_over() -> bool:
    return toy.handshakes_owed == 0


def thread_name(mutator: Mutator) -> str:
    return "main"


def write(file: int, text: str) -> None:
    libc.write(file, Address.of_text(text), libc.strlen(text))


def end_run(status: int) -> None:
    toy.status, toy.has_ended = status, True
    while True:
        libc.sched_yield()


def fail(place: str, message: str) -> None:
    write(2, f"{place}: {message}\n")
    end_run(71)


REPLACEMENTS = {
    vm.roots: roots,
    vm.static_roots: static_roots,
    vm.roots_of: roots_of,
    vm.is_class: is_class,
    vm.mutators: mutators,
    vm.stop_the_world: wait,
    vm.resume_the_world: resume,
    vm.begin_blocking: answer_handshakes,
    vm.end_blocking: wait,
    vm.begin_handshake: begin_handshake,
    vm.handshake_is_over: handshake_is_over,
    vm.thread_name: thread_name,
    vm.write: write,
    vm.end_run: end_run,
    vm.fail: fail,
}


def entry_points(plan):
    collector = plan.collector
    first_store = 0 if plan.attributes.may_skip_barriers_of_fresh_holder else PRE | POST

    @entry
    def start() -> None:
        collector.initialise()
        toy.mutator_count, toy.running = 2, toy.mutators[0]
        for mutator in mutators():
            collector.add_mutator(mutator)

    @entry
    def end_second_thread() -> None:
        collector.remove_mutator(toy.mutators[1])
        toy.mutator_count, toy.running = 1, toy.mutators[0]
        toy.handshakes_owed &= 1

    @entry
    @safepoint
    def allocate(descriptor: Descriptor, length: int) -> ObjectRef:
        mutator, size = toy.running, descriptor.size_for(length)
        if size <= mutator.end - mutator.top:
            mutator.top += size
            return ObjectRef.format(mutator.top - size, descriptor, length)
        for index in range(toy.mutator_count):  # One at a time, so that a handshake takes a while.
            if toy.handshakes_owed >> index & 1:
                collector.on_handshake(toy.mutators[index])
                toy.handshakes_owed ^= 1 << index
                break
        return collector.new_object(mutator, descriptor, length)

    @entry
    def store(slot: Address, target: ObjectRef, barriers: int, site: int) -> None:
        note_stores(slot, slot + SLOT_BYTES, site)
        if barriers & PRE:
            access.pre_write(toy.running, slot)
        access.store(toy.running, slot, target)
        if barriers & POST:
            access.post_write(toy.running, slot, target)

    @entry
    def load(slot: Address) -> ObjectRef:
        return access.load(toy.running, slot)

    @entry
    def swap(slot: Address, expected: ObjectRef, target: ObjectRef) -> bool:
        access.pre_write(toy.running, slot)
        is_swapped = access.compare_and_swap(toy.running, slot, expected, target)
        access.post_write(toy.running, slot, target)
        return is_swapped

    @entry
    def exchange(slot: Address, target: ObjectRef) -> ObjectRef:
        access.pre_write(toy.running, slot)
        previous = access.exchange(toy.running, slot, target)
        access.post_write(toy.running, slot, target)
        return previous

    @entry
    def copy(start: Address, end: Address, source: Address) -> None:
        access.pre_write_each(toy.running, start, end)
        access.copy(toy.running, start, end, source)
        access.post_write_each(toy.running, start, end)

    @entry
    def clone(new: ObjectRef, original: ObjectRef) -> None:
        access.clone(toy.running, new, original)

    @entry
    def refers_to(reference: ObjectRef, target: ObjectRef) -> bool:
        return access.refers_to(toy.running, reference.address + REFERENT_OFFSET, target)

    if plan.attributes.starts_own_pauses:

        @entry
        @safepoint
        def advance(size: int) -> None:
            """Run the pause that is due, or else a slice of the cycle that is under way."""
            answer_handshakes(toy.running)
            if collector.is_pause_due():
                collector.run_pause_if_due(toy.running)
            else:
                collector.take_turn(size)

        @entry
        def rest() -> None:
            collector.rest()

        @entry
        def is_idle() -> bool:
            return collector.is_idle()

        @entry
        def allocate_with_no_poll(descriptor: Descriptor, length: int) -> ObjectRef:
            return collector.try_to_allocate(toy.running, descriptor, length)

        @entry
        @safepoint
        def allocate_after_failure(descriptor: Descriptor, length: int) -> ObjectRef:
            return collector.collect_and_allocate(toy.running, descriptor, length)

    @entry
    def referent(reference: ObjectRef) -> ObjectRef:
        return access.load_referent(toy.running, reference.address + REFERENT_OFFSET)

    @entry
    @safepoint
    def collect(request: int) -> None:
        collector.collect_on_request(toy.running, Request(request))

    @entry
    @safepoint
    def churn(size: int) -> None:
        for _ in range(size // 64):
            allocate(Descriptor.at(Address(BYTES_CLASS)), 52)

    @entry
    @safepoint
    def put_chains(root: int, first: int, limit: int, stride: int, depth: int) -> bool:
        """Put into these elements of an array chains of new nodes, each numbered by its element."""
        for index in range(first, limit, stride):
            toy.roots[SCRATCH].target = ObjectRef.null()
            for _ in range(depth):
                node = allocate(Descriptor.at(Address(NODE_CLASS)), 0)
                if node.is_null():
                    return False
                (node.address + NODE_NUMBER).store_u32(index)
                store(node.address + 8, toy.roots[SCRATCH].target, first_store, 0)
                toy.roots[SCRATCH].target = node
            element = toy.roots[root].target.elements() + SLOT_BYTES * index
            store(element, toy.roots[SCRATCH].target, PRE | POST, 0)
        toy.roots[SCRATCH].target = ObjectRef.null()
        return True

    @entry
    def count_intact(root: int) -> int:
        """The nodes in those chains that still have their element's number."""
        count = 0
        for index in range(toy.roots[root].target.length):
            node = load(toy.roots[root].target.elements() + SLOT_BYTES * index)
            while not node.is_null():
                count += (node.address + NODE_NUMBER).load_u32() == index
                node = load(node.address + 8)
        return count

    @entry
    def space_of(address: Address) -> int:
        return collector.space_of(address)

    @entry
    def card_value(address: Address) -> int:
        return collector.card_value(address)

    @entry
    def at_exit() -> None:
        collector.at_exit()

    return {name: value for name, value in locals().items() if hasattr(value, "lowlevel_marks")}


def settings(collector, given):
    defaults = {"MaxHeapSize": 256 * KB, "G1HeapRegionSize": REGION, "ParallelGCThreads": 3}
    defaults |= dict.fromkeys(
        {"ZPageSize", "ShenandoahRegionSize", "V8PageSize"} & {*flags_for(collector)}, REGION
    )
    return resolve(collector, defaults | given, verify=True, count_barriers=False)


@functools.cache
def compiled(collector):
    before = Build(**vars(BUILD))
    BUILD.become(settings(collector, {})[0])
    try:
        entries = entry_points(plan_for(collector))
        entries = {name: f for name, f in entries.items() if f.__module__ == __name__}
        entries["take_pending"] = take_pending_reference
        module = translate(*entries.values(), replacements=REPLACEMENTS, on_failed_assertion=fail)
    finally:
        BUILD.become(before)
    return linking.link([backend.emit_object(backend.optimise(str(module)))], RUNTIME_IMAGE, {}), entries


class Machine:
    """What a scenario drives. Objects move, so it names them by the roots that hold them."""

    def __init__(self, collector, given, log_file):
        self.image, self.entries = compiled(collector)
        build, values = settings(collector, given)
        BUILD.become(build)
        self.image.load()
        bind_statics(self.image.symbols)
        set_flags(values)
        self.attributes = plan_for(collector).attributes
        add_output(log_file, dict.fromkeys(Tags, Level.TRACE), frozenset({Decorator.TAGS}))
        system.mmap(Address(PROGRAM_IMAGE), 4096, 3, system.MAP_PRIVATE_ANONYMOUS | 0x10, -1, 0)
        for shape in SHAPES:
            self._describe(shape)
        self.start()

    def __getattr__(self, name):
        return functools.partial(self.image.call, self.entries[name])

    def _describe(self, shape):
        descriptor = self.descriptor(shape)
        descriptor.kind = shape.kind
        descriptor.base_bytes = shape.base_bytes if shape == BYTES else widened(shape.base_bytes)
        descriptor.element_shift = slot_format().bytes.bit_length() - 1 if shape == OBJECTS else 0
        descriptor.further_maps = Array[int](descriptor.address + 64)
        bits = sum(1 << widened(offset) // slot_format().bytes for offset in shape.slot_offsets)
        descriptor.reference_map = bits % 2**64
        for index in range(2):
            descriptor.further_maps[index] = (bits >> 64 * (index + 1)) % 2**64

    def descriptor(self, shape):
        return Descriptor.at(Address(PROGRAM_IMAGE + 128 * SHAPES.index(shape)))

    def __getitem__(self, root):
        return toy.roots[root].target

    def __setitem__(self, root, target):
        toy.roots[root].target = target or ObjectRef.null()

    def new(self, root, shape=NODE, length=0, number=0):
        """False if the heap is full."""
        new = self.allocate(self.descriptor(shape), length)
        if new.is_null():
            return False
        if shape.number_offset:
            (new.address + widened(shape.number_offset)).store_u32(number)
        self[root] = new
        return True

    def fill(self, root, elements, chain_length):
        """Give each of a range of an array's elements a chain of new nodes. False if the heap is full."""
        return self.put_chains(root, elements.start, elements.stop, elements.step, chain_length)

    def shape(self, found):
        return SHAPES[(found.class_bits - PROGRAM_IMAGE) // 128]

    def number(self, found):
        return (found.address + widened(self.shape(found).number_offset)).load_u32()

    def slot(self, holder, index):
        shape = self.shape(holder)
        return holder.address + widened(12 + 4 * index if shape == OBJECTS else shape.slot_offsets[index])

    def get(self, holder, index=0):
        return self.load(self.slot(holder, index))

    def set(self, holder, index, target, barriers=PRE | POST, site=0):
        self.store(self.slot(holder, index), target or ObjectRef.null(), barriers, site)

    def switch_thread(self):
        toy.running = toy.mutators[(toy.running == toy.mutators[0]) % toy.mutator_count]

    def young(self):
        self.collect(Request.YOUNG)
        return snapshot(Pause.at(history.pauses.peek()), Pause)

    def full(self):
        self.collect(Request.FULL)

    def start_or_finish_cycle(self):
        self.collect(Request.CONCURRENT_CYCLE)

    def space(self, found):
        return Space(self.space_of(found.address))

    def pending(self):
        return list(iter(lambda: self.take_pending(toy.running), ObjectRef.null()))

    def pauses(self):
        return [snapshot(pause, Pause) for pause in recorded_pauses()]


def snapshot(struct, kind):
    def plain(value):
        return int(getattr(value, "address", value)) if isinstance(value, Struct | Address) else value

    return SimpleNamespace(**{name: plain(getattr(struct, name)) for name in layout_of(kind).fields})


def run(collector, scenario, status=None, **given):
    """Play the scenario. `status` is what the collector is expected to end the run with, if anything."""
    compiled(collector)
    with tempfile.TemporaryFile() as log, tempfile.TemporaryFile() as results, warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # About forking beside other threads.
        child = os.fork()
        if child == 0:
            try:
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.alarm(30)
                pickle.dump(_play(Machine(collector, given, log.fileno()), scenario), results)
                results.flush()
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(0)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 0, "the child crashed or hung"
        results.seek(0)
        log.seek(0)
        outcome = pickle.load(results)
        outcome.log = log.read().decode()
    assert outcome.failure is None, outcome.failure
    assert outcome.status == status, outcome.fault
    return outcome


def _play(machine, scenario):
    outcome = SimpleNamespace(failure=None, result=None)

    def play():
        try:
            outcome.result = scenario(machine)
            machine.at_exit()
        except BaseException:
            outcome.failure = traceback.format_exc()

    player = threading.Thread(target=play, daemon=True)
    player.start()
    while player.is_alive() and not toy.has_ended:
        player.join(0.01)
    fault = recorded_fault()
    outcome.status = toy.status if toy.has_ended else None
    outcome.fault, outcome.pauses = fault and snapshot(fault, type(fault)), machine.pauses()
    return outcome
