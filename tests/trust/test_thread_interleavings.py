"""The real monitors, safepoints and gang of workers, and what the threads and the host hand each other."""

from contextlib import suppress
from types import SimpleNamespace

import pytest

from minijvm.gc.concurrent.driver import Driver
from minijvm.gc.concurrent.triggers import Trigger
from minijvm.gc.trace import parallel_compaction, workers
from minijvm.lowlevel import Address, Order
from minijvm.platform.pthreads import Condition, Mutex, Semaphore
from minijvm.runtime import endings, faults, heap_reports, host, monitors, output, safepoints, tiers
from minijvm.runtime.examination import ASKED, Occasion
from minijvm.runtime.points import Point, Tiers
from minijvm.runtime.process import Process
from minijvm.runtime.thread_counts import Allocated, Delays
from minijvm.runtime.threads import Thread, World
from trust.accesses import GivenUp, load, store
from trust.heap_words import ORIGINAL, word
from trust.stand_ins import Entries, Quiet, Shared, anything, nothing

STRUCTS = [Address((1 << 40) + (number << 20)) for number in range(3)]


class Ended(Exception):
    """Stops a thread whose real code would wait for ever."""


def end(*_):
    raise Ended


def until_ended(function, *arguments):
    def thread():
        with suppress(Ended):
            function(*arguments)

    return thread


def give_up(*_):
    raise GivenUp


def count():
    store("count", load("count") + 1)


def trying_once():
    """Stands for `keep_trying`. A further attempt would do only what a later first one does."""
    yield 0
    raise GivenUp


# Monitors and safepoints


def two_threads(check):
    """Gives the world, its two running threads, and a function that sets them up."""
    world, *threads = World.at(STRUCTS[0]), *map(Thread.at, STRUCTS[1:])
    check.replace(monitors, safepoints, world=world)
    check.replace(safepoints, safepoint_clock=Quiet(), safepoint_log=Quiet())
    check.replace(Allocated, suspend=nothing, resume=nothing)
    check.replace(Delays, begin=nothing, end=nothing)

    def set_up():
        world.first, threads[0].next, world.running = *threads, 2

    return world, threads, set_up


def two_owners(check, spins):
    """Two threads count under one monitor. With no spins each takes the slow path, and may have to park."""
    _, threads, set_up = two_threads(check)
    check.replace(monitors, SPINS=spins, processor=SimpleNamespace(spin_pause=give_up))
    check.replace(safepoints, block=nothing, unblock=nothing)

    def counting(thread):
        return lambda: (monitors._lock(thread, ORIGINAL), count(), monitors._unlock(ORIGINAL))

    return check.find_violation(set_up, [*map(counting, threads)], lambda: load("count") == 2)


def two_owners_of_free_monitor(check):
    return two_owners(check, spins=1)


def two_owners_of_contended_monitor(check):
    check.most_put_off = 6  # That many accesses lie between taking the monitor and using it.
    return two_owners(check, spins=0)


def store_missed_by_pause(check):
    """The program counts before a poll and after it. A collector's thread counts in a pause."""
    world, (thread, _), _ = two_threads(check)

    def set_up():
        world.first, world.running = thread, 1

    def program():
        count(), safepoints.poll(thread), count(), safepoints.begin_blocking(thread.mutator)

    def pause():
        safepoints.stop_the_world(Thread.null().mutator), count(), safepoints.resume_the_world()

    return check.find_violation(set_up, [program, pause], lambda: load("count") == 3)


# The workers of a pause


def work_missed_by_leader(check):
    """The leader offers one of two pieces of work. Whoever takes each, it must see both done at the end."""
    gang = workers.Gang.at(STRUCTS[0])
    members = [
        Shared(name, workers.Worker, grey=Entries(f"{name} grey"), surplus=Entries(f"{name} surplus"))
        for name in ("leader", "helper")
    ]
    leader, helper = members

    def work(worker):
        while not worker.grey.is_empty() or worker.find_work():
            store(worker.grey.pop(), "done")

    def set_up():
        gang.begin_alone()
        leader.grey.push("one"), leader.grey.push("two"), leader.offer_surplus()
        gang.calls, gang.is_open = 1, True

    def lead():
        work(leader), gang.dismiss_helpers()
        assert load("one") == load("two") == "done"

    check.replace(workers, gang=gang, keep_trying=trying_once, call_function=lambda *_: work(helper))
    check.replace(workers.Worker, colleagues=lambda _: members)
    check.replace(Condition, wait=lambda _, mutex: (mutex.unlock(), end()))
    return check.find_violation(set_up, [lead, until_ended(gang.serve, None)], anything)


def batches_that_slide_at_once(check):
    """The second batch slides to where the first lay."""

    def sliding(source, target):
        return SimpleNamespace(slide=lambda: store(target, load(source)) or 0)

    crew = parallel_compaction.GangCrew.at(STRUCTS[0])
    batches = SimpleNamespace(length=2, entries=[sliding("middle", "bottom"), sliding("top", "middle")])
    check.replace(parallel_compaction, keep_trying=trying_once, compactor=SimpleNamespace(batches=batches))

    def set_up():
        store("middle", 1), store("top", 2)

    threads = [lambda: crew.slide_next(), lambda: crew.slide_next()]
    return check.find_violation(set_up, threads, lambda: (load("bottom"), load("middle")) == (1, 2))


# Flags that tell of other stores


def news_before_facts(check, tell, has_heard, set_up=nothing):
    """One thread stores a fact and tells of it. Another must see the fact, if it has heard."""

    def teller():
        store("fact", True), until_ended(tell)()

    def hearer():
        assert not has_heard() or load("fact")

    return check.find_violation(set_up, [teller, hearer], anything)


def request_ended_early(check):
    driver = Driver.at(STRUCTS[0])

    def set_up():
        driver.request = Trigger.SYSTEM_GC

    return news_before_facts(check, driver.end_request, driver.has_request_ended, set_up)


def run_ended_early(check):
    process = Process.at(STRUCTS[0])
    check.replace(Semaphore, post=nothing)
    return news_before_facts(check, lambda: process.end(0), process.has_ended)


def fault_reported_early(check):
    check.replace(faults, pthread_self=lambda: 1, output=Quiet(), pause=end)
    check.replace(Semaphore, post=nothing)
    information = SimpleNamespace(code=1, place=STRUCTS[0])
    return news_before_facts(check, lambda: faults._on_fault(11, information, STRUCTS[1]), faults.has_faulted)


def output_taken_over_early(check):
    """A thread faults with the output's lock, and the host takes that over."""
    stream = output.Output.at(STRUCTS[0])
    check.replace(output, pthread_self=int, pthread_mutex_trylock=lambda _: 1, usleep=give_up)
    check.replace(output.Output, _take_all=end)
    check.replace(output, Address=SimpleNamespace(of_text=nothing), strlen=nothing)

    def takes_over():
        until_ended(stream.close_with, "")()
        return True

    return news_before_facts(check, stream.abandon_lock, takes_over)


def heap_examined_early(check):
    check.replace(heap_reports, CHOSEN=SimpleNamespace(collector=Quiet()), safepoint_log=Quiet())
    check.replace(heap_reports, output=Quiet(), nanoseconds=nothing)
    check.replace(Semaphore, initialise=nothing, post=end, wait=give_up)

    def ask():
        heap_reports.examine(Thread.at(STRUCTS[0]), Occasion.DUMP, ORIGINAL)

    return news_before_facts(check, ask, lambda: endings.await_end() == ASKED)


def code_entered_early(check):
    """The host adds optimised code. A thread that moves up to it, or finds it so, needs its stack maps."""
    point = Point.at(STRUCTS[0])
    image = SimpleNamespace(base=0, code_bytes=0, memory=b"")
    batch = SimpleNamespace(code=image, data=image, ready=[(int(point.address), 1)])
    check.replace(host, _map=lambda _: store("stack maps", True), _entry=lambda *_: tiers.fence)

    def trip():
        tiers._move_up(point)
        assert point.code.is_null() or load("stack maps")

    def enter():
        assert tiers.code_at(point).is_null() or load("stack maps")

    return check.find_violation(nothing, [lambda: host.add_batch(batch), trip, enter], anything)


def request_for_compiler_lost(check):
    """A point trips just as the compiler finishes. Either it asks anew, or the compiler sees its work."""
    point, shared = Point.at(STRUCTS[0]), Tiers.at(STRUCTS[1])
    allocated = SimpleNamespace(allocated=SimpleNamespace(bytes=0))
    check.replace(tiers, tiers=shared, current_thread=lambda: allocated, _move_up=nothing)
    check.replace(Semaphore, post=nothing)

    def set_up():
        point.count = point.size = shared.patience = shared.is_asked.word = 1

    def compiler():  # As at the end of each turn of `CompilerThread._serve`.
        shared.is_asked.store(0, Order.RELAXED), tiers.fence(), store("seen", point.work)

    threads = [lambda: tiers._trip(point), compiler]
    return check.find_violation(set_up, threads, lambda: shared.is_news.word or load("seen"))


RACES = [
    two_owners_of_free_monitor,
    two_owners_of_contended_monitor,
    store_missed_by_pause,
    work_missed_by_leader,
    batches_that_slide_at_once,
    request_ended_early,
    run_ended_early,
    fault_reported_early,
    output_taken_over_early,
    heap_examined_early,
    code_entered_early,
    request_for_compiler_lost,
]


@pytest.mark.parametrize("race", RACES, ids=lambda race: race.__name__)
def test_there_is_no(check, race):
    assert race(check) is None


def test_a_pause_misses_a_store_if_the_worlds_lock_does_not_release(check):
    check.replace(Mutex, unlock=lambda mutex: store(word(mutex.address), 0))
    assert bool(store_missed_by_pause(check)) == check.model.is_weakly_ordered
