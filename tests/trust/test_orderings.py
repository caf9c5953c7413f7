"""Our own source names every ordering, and an interleaving check fails if any one of them is weakened."""

import ast
from functools import partial

import pytest

from trust import test_interleavings as g1
from trust import test_java_interleavings as java
from trust import test_publication_interleavings as publication
from trust import test_shenandoah_interleavings as shenandoah
from trust import test_thread_interleavings as threads
from trust import test_zgc_interleavings as zgc
from trust import weakening
from trust.heap_words import Check
from trust.memory_models import ARM

handshake = partial(g1.lost_in_swap, blocks=False, was_dirty=False)
split_object = partial(shenandoah.split_object, rival="collector")

# For each function that has orderings, the races that need them. Any one race may be the one that fails.
NEEDED_BY = {
    "gc.barriers.card_queue.post_write": [g1.lost_card],
    "gc.barriers.card_queue.post_write_range_slow": [partial(g1.lost_card, as_range=True)],
    "gc.concurrent.driver.Driver.end_request": [threads.request_ended_early],
    "gc.concurrent.driver.Driver.has_request_ended": [threads.request_ended_early],
    "gc.concurrent.relocation.Relocation.forward": [zgc.copy_of_rubbish, split_object],
    "gc.evacuation.copy": [publication.rubbish_in_promoted_copy],
    "gc.evacuation.forward": [publication.copy_in_unknown_area],
    "gc.evacuation.header_of": [publication.copy_in_unknown_area],
    "gc.g1.collector.G1Collector.allocate_old": [publication.rubbish_in_humongous_object],
    "gc.g1.queued.QueueRefinement.work_a_slice": [g1.lost_card],
    "gc.interface.access.compare_and_swap": [java.swap_out_of_order],
    "gc.interface.access.exchange": [java.exchange_out_of_order],
    "gc.observe.profile.sites.Sites.add": [publication.half_made_site],
    "gc.observe.profile.sites.Sites.at_position": [publication.half_made_site],
    "gc.observe.profile.sites.count_new": [publication.lock_undone_by_label],
    "gc.observe.profile.sites.with_hash": [publication.half_made_label],
    "gc.shenandoah.evacuation.Evacuation.copy_of": [split_object],
    "gc.shenandoah.evacuation.Evacuation.publish": [split_object],
    "gc.textbook.baker.Baker.evacuate": [publication.half_made_copy_under_baker],
    "gc.textbook.ref_count.log_slot": [publication.wrong_target_in_log],
    "gc.trace.parallel_compaction.GangCrew.slide_next": [threads.batches_that_slide_at_once],
    "gc.trace.workers.Gang.dismiss_helpers": [threads.work_missed_by_leader],
    "gc.trace.workers.Gang.serve": [threads.work_missed_by_leader],
    "gc.v8.pages.Page.slots": [publication.lost_slot_in_new_set],
    "gc.v8.pages.slot_set_for": [publication.lost_slot_in_new_set],
    "gc.v8.slot_set.SlotSet.bucket": [publication.lost_slot_in_new_bucket],
    "gc.v8.slot_set.SlotSet.install": [publication.lost_slot_in_new_bucket],
    "gc.zgc.atomics.compare_and_swap": [
        java.coloured_swap_out_of_order,
        java.failed_coloured_swap_out_of_order,
    ],
    "gc.zgc.forwarding.ForwardingTable.find": [zgc.split_object],
    "gc.zgc.forwarding.ForwardingTable.insert": [zgc.split_object],
    "gc.zgc.forwarding.RelocationSet.after_region": [zgc.copy_of_rubbish],
    "runtime.allocation.allocate": [publication.half_made_object],
    "runtime.endings.await_end": [threads.heap_examined_early],
    "runtime.faults._on_fault": [threads.fault_reported_early],
    "runtime.faults.has_faulted": [threads.fault_reported_early],
    "runtime.heap_reports.examine": [threads.heap_examined_early],
    "runtime.monitors._lock": [threads.two_owners_of_contended_monitor],
    "runtime.monitors._try_lock": [threads.two_owners_of_free_monitor],
    "runtime.monitors._unlock": [threads.two_owners_of_free_monitor],
    "runtime.output.Output.abandon_lock": [threads.output_taken_over_early],
    "runtime.output.Output.close_with": [threads.output_taken_over_early],
    "runtime.points.Point.read_code": [threads.code_entered_early],
    "runtime.process.Process.end": [threads.run_ended_early],
    "runtime.process.Process.has_ended": [threads.run_ended_early],
    "runtime.safepoints.block": [handshake],
    "runtime.safepoints.handshake_is_over": [handshake],
    "runtime.tiers._move_up": [threads.code_entered_early],
    "runtime.tiers._trip": [threads.request_for_compiler_lost],
    "runtime.tiers.fence": [threads.request_for_compiler_lost],
}
# A thread's own signal handler is its only reader, so this ordering holds back only LLVM.
NOT_FOR_PROCESSOR = {"runtime.output.Output._take"}

SITES = [site for site in weakening.sites() if site.function not in NOT_FOR_PROCESSOR]


def test_the_table_of_races_fits_the_source():
    assert {site.function for site in SITES} == set(NEEDED_BY)


@pytest.mark.parametrize("site", SITES, ids=[site.function for site in SITES])
def test_a_race_is_lost_with_a_weaker_ordering_in(monkeypatch, site):
    def is_lost(race):
        with monkeypatch.context() as patch:
            return race(Check(patch, ARM))

    monkeypatch.setattr(weakening, "weakened", site)
    assert any(map(is_lost, NEEDED_BY[site.function]))


# How many arguments each atomic function has before its ordering. `load` and `store` are an Atomic's.
OPERANDS = {
    **dict.fromkeys(("load", "load_word_atomic"), 0),
    **dict.fromkeys(("store", "store_word_atomic", "exchange_word", "exchange_u32"), 1),
    **dict.fromkeys(("fetch_and_add", "fetch_and_add_word", "fetch_and_or_word"), 1),
    **dict.fromkeys(("compare_and_set", "compare_and_swap_word", "compare_and_swap_u32"), 2),
    **dict.fromkeys(("claim_range", "exchange_slot"), 2),
    "swap_slot": 3,
}


def test_no_atomic_access_of_ours_takes_the_default_ordering():
    folders = [weakening.SOURCE / name for name in ("gc", "runtime", "platform")]
    files = [path for folder in folders for path in folder.rglob("*.py")]
    files += [weakening.SOURCE / "lowlevel" / name for name in ("memory.py", "printing.py")]
    unordered = [
        f"{function}: {ast.unparse(call)}"
        for path in files
        for call, function in weakening.calls_in(path)
        if OPERANDS.get(getattr(call.func, "attr", None) or getattr(call.func, "id", "")) == len(call.args)
    ]
    assert unordered == ["runtime.host.add_image: image.load()"]  # That maps an image.
