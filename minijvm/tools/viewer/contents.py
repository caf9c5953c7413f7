"""Gathers all that the page shows of a finished run, whose heap and recording are still mapped."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from minijvm.gc.build import BUILD
from minijvm.gc.flags import flags
from minijvm.gc.interface.collector import Collector
from minijvm.gc.interface.collectors import CHOSEN
from minijvm.gc.objects import ARRAY_HEADER_BYTES, HEAP_START, SLOT_BYTES
from minijvm.gc.observe.recording import pictures
from minijvm.runtime.program import Details
from minijvm.tools.barrier_kinds import KINDS, barriers_of
from minijvm.tools.reports.heap_words import card_state
from minijvm.tools.running import aftermath
from minijvm.tools.viewer import reading, timeline
from minijvm.tools.viewer.listing import Listing
from minijvm.tools.viewer.model import Step


def gather(collector: str, steps: Sequence[Step], details: Details, listing: Listing) -> dict[str, Any]:
    pauses = aftermath.pauses()
    chosen = timeline.chosen_pauses(pauses, [step.pauses_before for step in steps if step.collection])
    cycles = timeline.cycles(pauses)
    phases, stalls = aftermath.phases(), reading.stalls()
    drawn = timeline.chosen_phases(
        phases, {pauses[step.pauses_before].id for step in steps if step.collection}
    )
    notes = list(_what_was_summarised(steps, len(pauses), len(chosen), 0 if phases else len(cycles)))
    if len(drawn) < len(phases):
        notes.append(
            f"The timeline shows {len(drawn):,} of {len(phases):,} phases, from cycles evenly spread."
        )
    positions = {row["position"] for step in steps for tally in step.tallies() for row in tally.writers}
    positions |= {step.position for step in steps if step.position}
    lines = {position: listing.line_at(position) for position in sorted(positions)}
    classes = set(_classes(steps))
    return {
        "gc": collector,
        **_shape_of_heap(),
        "barriers": {name: KINDS[name].title for name in barriers_of(collector)},
        "classes": {bits: reading.class_name(bits) for bits in classes},
        "fields": {bits: details.fields.get(bits, {}) for bits in classes},
        "positions": lines,
        "pauses": [pauses[n]._asdict() | {"number": n} for n in chosen],
        "pause_count": len(pauses),
        "totals": timeline.totals(pauses),
        "cycles": [] if phases else cycles[: timeline.MOST_PAUSES],
        "cycle_count": len({phase.id for phase in phases}),
        "phases": [phase._asdict() for phase in drawn],
        "phase_totals": timeline.phase_totals(phases),
        "stalls": stalls,
        "colours": _colours(steps),
        "steps": steps,
        "source": listing.lines(set(lines.values())),
        "slow_paths": listing.slow_paths,
        "summarised": [*notes, *listing.notes],
    }


def _shape_of_heap() -> dict[str, Any]:
    """Tell the page what kind of heap this is, so that it leaves out what the collector does not have."""
    attributes, own = CHOSEN.attributes, type(CHOSEN.collector)
    return {
        "heap_start": HEAP_START,
        "heap_bytes": flags.MaxHeapSize,
        "slot_bytes": int(SLOT_BYTES),
        "first_element": ARRAY_HEADER_BYTES + -ARRAY_HEADER_BYTES % int(SLOT_BYTES),
        "card_bytes": flags.GCCardSizeInBytes,
        "region_bytes": (1 << BUILD.region_shift) * attributes.has_regions,
        "spaces": ["outside", *attributes.spaces],
        "young_spaces": [name for name in attributes.spaces if name in attributes.young_spaces],
        "card_states": [card_state(value) for value in range(256)] if attributes.card_states else [],
        "moves_objects": attributes.moves_objects and attributes.frees_objects,
        "has_generations": attributes.has_generations,
        "has_ages": own.promotion_age is not Collector.promotion_age,
        "has_own_areas": own.areas is not Collector.areas,
        "shows_garbage": attributes.has_walkable_areas,
    }


def _colours(steps: Sequence[Step]) -> dict[int, str]:
    """Put the colour of each pictured slot into words."""
    describe = CHOSEN.attributes.describe_slot
    bits = {row["bits"] for step in steps for picture in step.pictures() for row in picture.references}
    return {each: describe(each) for each in bits if each} if describe else {}


def _classes(steps: Sequence[Step]) -> Iterator[int]:
    for step in steps:
        rows = [row for picture in step.pictures() for row in picture.objects]
        rows += step.collection.roots if step.collection else []
        yield from (row["class_bits"] for row in rows if row["class_bits"])


def _what_was_summarised(steps: Sequence[Step], pauses: int, chosen: int, cycles: int) -> Iterator[str]:
    taken = [picture for step in steps for picture in step.pictures()]
    if (pictured := sum(bool(step.collection) for step in steps)) < pauses:
        yield f"{pictured:,} of {pauses:,} pauses have pictures of the heap, evenly spread within each kind."
    if chosen < pauses:
        yield (
            f"The charts and the table have {chosen:,} pauses: those with pictures, and the longest of each"
            " stretch. The totals count every pause."
        )
    if cycles > timeline.MOST_PAUSES:
        yield f"The timeline shows the first {timeline.MOST_PAUSES:,} of {cycles:,} cycles."
    if (kept := sum(bool(step.position) for step in steps)) < reading.breakpoints_reached():
        yield f"{kept:,} of {reading.breakpoints_reached():,} breakpoints have a picture."
    if not all(picture.has_objects for picture in taken):
        yield (
            f"Objects are drawn only where the heap holds at most {pictures.MOST_OBJECTS} of them and"
            f" {pictures.MOST_REFERENCES:,} references."
        )
    has_cells_of_cards = CHOSEN.attributes.card_states or CHOSEN.attributes.has_regions
    if not has_cells_of_cards and not all(picture.has_reachable for picture in taken):
        yield f"Squares show what is reachable only up to {pictures.MOST_REACHABLE:,} objects."
    tallies = (tally for step in steps for tally in step.tallies())
    if any(len(tally.cards) < sum(cell["cards"] for cell in tally.cells) for tally in tallies):
        yield (
            f"Every dirty and scanned card is counted, but a picture lists {pictures.MOST_LISTED} of them one"
            " by one, and then only a sample."
        )
    if any(len(picture.remembered) == pictures.MOST_REMEMBERED_ROWS for picture in taken):
        yield f"A picture lists {pictures.MOST_REMEMBERED_ROWS:,} parts of remembered sets. Sizes are exact."
    if any(len(picture.moves) == pictures.MOST_MOVES for picture in taken):
        yield f"A picture lists the first {pictures.MOST_MOVES:,} streams of copies between two regions."
    if any(picture.unlisted_areas for picture in taken):
        yield f"A picture holds the lowest {pictures.MOST_AREAS:,} regions that are in use."
