"""The record of stalls: how it merges them, and what counts as one."""

import random
from types import SimpleNamespace

import pytest
from programs_support import run_source

from minijvm.gc.observe import safepoint_stalls, stalls
from minijvm.gc.observe.pauses import History, Pause
from minijvm.gc.observe.safepoint_stalls import SafepointClock
from minijvm.gc.observe.stalls import MERGED_NS, StallCause, StallList
from minijvm.lowlevel import local

MS = MERGED_NS


def recorded(spans):
    found = local(StallList)
    for start, end in spans:
        found.add(StallCause.PACING, start, end)
    return [
        (found.records[index].start_ns, found.records[index].duration_ns) for index in range(found.length)
    ]


def test_short_stalls_share_a_record_and_a_long_one_stands_alone():
    spans = [(0, 10), (50, 70), (100, 5 * MS), (5 * MS + 1, 5 * MS + 2)]
    assert recorded(spans) == [(0, 30), (100, 5 * MS - 100), (5 * MS + 1, 1)]


def test_threads_that_wait_together_count_once():
    assert recorded([(4 * MS, 5 * MS), (7 * MS, 9 * MS), (2 * MS, 10 * MS), (8 * MS, 11 * MS)]) == [
        (2 * MS, 9 * MS)
    ]


def test_a_long_run_has_few_records_and_loses_no_time(monkeypatch):
    monkeypatch.setattr(stalls, "MOST_STALLS", 16)
    chance, spans, now = random.Random(1), [], 0
    for _ in range(300):
        start = now + chance.randrange(4 * MS)
        now = start + chance.randrange(1, 2 * MS)
        spans.append((start, now))
    found = recorded(spans)
    assert 4 < len(found) < 16 and found == sorted(found)
    assert sum(length for _, length in found) == sum(end - start for start, end in spans)


@pytest.mark.parametrize(
    ("has_waited", "is_verified", "expected"),
    [
        (True, False, [(10, 20), (25, 40), (45, 70)]),
        (True, True, [(10, 20), (60, 70)]),
        (False, False, []),
    ],
)
def test_a_safepoint_s_stalls_lie_around_its_pauses(monkeypatch, has_waited, is_verified, expected):
    found, now, clock, history = [], 10, local(SafepointClock), local(History)
    monkeypatch.setattr(History, "uptime_ns", lambda self: now)
    monkeypatch.setattr(safepoint_stalls, "history", history)
    monkeypatch.setattr(safepoint_stalls, "stalls_are_recorded", lambda: True)
    monkeypatch.setattr(safepoint_stalls, "note_past_stall", lambda cause, *span: found.append(span))
    build = SimpleNamespace(verify=is_verified, record=False, profile_allocations=False)
    monkeypatch.setattr(safepoint_stalls, "BUILD", build)
    clock.start()
    clock.has_waited = has_waited
    clock.note_world_stopped()
    for start in (20, 40):
        pause = local(Pause)
        pause.start_ns, pause.duration_ns = start, 5
        history.pauses.push(pause.address)
    now = 60
    clock.note_world_resumed()
    now = 70
    clock.stop()
    assert found == expected


PROGRAM = """
    public class Main {
        static volatile int turns;
        static Object[] kept;

        public static void main(String[] args) {
            if (args.length > 0) {
                Thread spinner = new Thread(() -> { while (true) turns |= 1; });
                spinner.setDaemon(true);
                spinner.start();
                while (turns == 0) Thread.yield();
            }
            for (int i = 0; i < 100000; i++) kept = new Object[] {kept};
            System.gc();
        }
    }
"""


@pytest.mark.parametrize(("args", "causes"), [([], {"assist"}), (["spinner"], {"assist", "safepoint"})])
def test_g1_reports_help_with_marking_and_waits_for_other_threads(args, causes):
    options = ["-XX:+ExplicitGCInvokesConcurrent"]
    result = run_source(PROGRAM, args, deterministic=True, vm_options=options)
    assert {stall.cause for stall in result.stalls} == causes
    starts = [stall.start_ms for stall in result.stalls]
    assert starts == sorted(starts) and starts[0] > 0 and starts[-1] < result.run_ms
