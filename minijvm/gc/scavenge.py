"""The core of every young or mixed pause: evacuate what the roots and the listed cards lead to."""

from minijvm.gc.ageing import AgeTable
from minijvm.gc.card_scan import scan_dirty_cards
from minijvm.gc.evacuation import Evacuator, forwardee
from minijvm.gc.observe.pauses import Pause, Stopwatch
from minijvm.gc.observe.recording import hooks as recording
from minijvm.gc.stack import Stack
from minijvm.gc.trace.references import all_roots
from minijvm.gc.trace.tracing import WINDOW_SLOTS, drain, trace_root
from minijvm.gc.trace.workers import SLICE_SLOTS, SLOTS_WORTH_HELP, gang
from minijvm.lowlevel import Atomic, Embedded, Order, Struct, inline, local, noinline, static

STRIPE_CARDS = 64  # What a worker claims at a time.
CARDS_WORTH_HELP = 4096  # Waking a thread takes about as long as scanning these.


class Scavenge(Struct):
    cards: Embedded[Stack]  # The collector lists here the cards to scan, each once.
    claimed_cards: Embedded[Atomic]
    tenuring_threshold: int
    slots_until_help: int

    ages: Embedded[AgeTable]
    roots_ns: int
    references_ns: int


scavenge = static(Scavenge)


def evacuate_collection_set(leader: Evacuator, pause: Pause, tenuring_threshold: int) -> None:
    """Copy all live objects out of the collection set.

    Afterwards the leader holds every worker's self-forwarded objects and cards to redirty.
    """
    clock = local(Stopwatch)
    clock.start()
    scavenge.tenuring_threshold, scavenge.slots_until_help = tenuring_threshold, SLOTS_WORTH_HELP
    scavenge.claimed_cards.store(0, Order.RELAXED)
    gang.begin_alone()
    leader.prepare(tenuring_threshold)
    for root in all_roots():
        trace_root(leader, root)
        pause.roots += 1
    scavenge.roots_ns = clock.lap()

    if leader.IS_PARALLEL and scavenge.cards.length >= CARDS_WORTH_HELP:
        call_helpers(leader)
    work(leader)
    if leader.IS_PARALLEL and gang.size > 1:
        gather_from_helpers(leader)
    assert scavenge.claimed_cards.load(Order.RELAXED) >= scavenge.cards.length, (
        "a listed card was not scanned"
    )
    scavenge.cards.clear()

    clock.start()
    leader.process_references()
    scavenge.references_ns = clock.lap()
    finish(leader, pause)
    recording.note_evacuation(scavenge.ages, forwardee)


@noinline
def work(worker: Evacuator) -> None:
    """Scan a stripe of cards, copy all that its slots lead to, and again; then steal from the others."""
    clock = local(Stopwatch)
    clock.start()
    while True:
        drain_sharing(worker)
        worker.copy_ns += clock.lap()
        if scan_next_stripe(worker):
            worker.scan_ns += clock.lap()
            for slot in worker.heap_roots.contents():
                worker.visit(slot)
                if worker.grey.length >= WINDOW_SLOTS:  # Keeps each copy near what it refers to.
                    drain_sharing(worker)
            worker.heap_roots.clear()
        elif worker.IS_PARALLEL and worker.find_work():
            clock.start()
        else:
            return


def scan_next_stripe(worker: Evacuator) -> bool:
    first = scavenge.claimed_cards.fetch_and_add(STRIPE_CARDS, Order.RELAXED)
    limit = min(first + STRIPE_CARDS, scavenge.cards.length)
    if first >= limit:
        return False
    scan_dirty_cards(worker, scavenge.cards, first, limit)
    recording.note_scan(scavenge.cards, first, limit, worker.heap_roots)
    worker.scanned_cards += limit - first
    worker.found_roots += worker.heap_roots.length
    return True


def drain_sharing(worker: Evacuator) -> None:
    while not worker.grey.is_empty():
        visited = drain(worker, SLICE_SLOTS)
        if not worker.IS_PARALLEL:
            continue
        if gang.size > 1:
            worker.offer_surplus()
        elif scavenge.slots_until_help > 0 and has_work_to_share(worker):
            scavenge.slots_until_help -= visited
            if scavenge.slots_until_help <= 0:
                call_helpers(worker)


@inline
def has_work_to_share(leader: Evacuator) -> bool:
    """Say whether a helper would find work. A linked list cannot be shared, however long it is."""
    return leader.grey.length > 1 or scavenge.claimed_cards.load(Order.RELAXED) < scavenge.cards.length


def call_helpers(leader: Evacuator) -> None:
    if gang.can_grow():
        for helper in gang.all_helpers():
            leader.at(helper).prepare(scavenge.tenuring_threshold)
        gang.call_helpers(leader.helper_task())


def gather_from_helpers(leader: Evacuator) -> None:
    gang.dismiss_helpers()
    for address in gang.all_helpers():
        helper = leader.at(address)
        helper.discovered.found.move_all_to(leader.discovered.found)
        helper.self_forwarded.move_all_to(leader.self_forwarded)
        helper.cards_to_redirty.move_all_to(leader.cards_to_redirty)


def finish(leader: Evacuator, pause: Pause) -> None:
    scavenge.ages.clear()
    for worker in leader.colleagues():
        assert worker.grey.is_empty() and worker.surplus.is_empty(), "tracing has ended with a grey slot"
        worker.retire(worker.survivor_buffer, False)
        worker.retire(worker.old_buffer, True)
        scavenge.ages.add(worker.ages)
        pause.promoted_bytes += worker.promoted_bytes
        pause.scanned_cards += worker.scanned_cards
        pause.found_roots += worker.found_roots
    pause.copied_bytes = pause.promoted_bytes + scavenge.ages.total()
    pause.workers, pause.evacuation_failed = gang.size, not leader.self_forwarded.is_empty()
