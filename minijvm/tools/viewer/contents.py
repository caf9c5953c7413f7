"""Gathers all that the page shows of a finished run, whose heap and recording are still mapped."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from minijvm.gc.build import BUILD
from minijvm.gc.flags import flags
from minijvm.gc.interface.collector import Collector
from minijvm.gc.interface.collectors import CHOSEN
from minijvm.gc.objects import ARRAY_HEADER_BYTES, SLOT_BYTES
from minijvm.gc.observe.recording import pictures, tallies
from minijvm.gc.observe.recording.writers import MOST_WRITERS, OTHER_LINES
from minijvm.platform.addresses import HEAP_START
from minijvm.runtime.program import Details
from minijvm.tools.barrier_kinds import KINDS, barriers_of
from minijvm.tools.reports.heap_words import card_state
from minijvm.tools.running import aftermath
from minijvm.tools.viewer import reading, timeline
from minijvm.tools.viewer.listing import Listing
from minijvm.tools.viewer.model import Step

# The page names a limit at the place where it has cut something.
_LIMITS = {
    "objects": pictures.MOST_OBJECTS,
    "references": pictures.MOST_REFERENCES,
    "reachable": pictures.MOST_REACHABLE,
    "areas": pictures.MOST_AREAS,
    "moves": pictures.MOST_MOVES,
    "cards": tallies.MOST_LISTED,
    "lines_of_card": MOST_WRITERS - 1,
    "lines_of_cell": tallies.MOST_CELL_WRITERS,
}


def gather(collector: str, steps: Sequence[Step], details: Details, listing: Listing) -> dict[str, Any]:
    pauses = aftermath.pauses()
    chosen = timeline.chosen_pauses(pauses, [step.pauses_before for step in steps if step.collection])
    cycles = timeline.cycles(pauses)
    phases, stalls = aftermath.phases(), reading.stalls()
    drawn = timeline.chosen_phases(
        phases, {pauses[step.pauses_before].id for step in steps if step.collection}
    )
    positions = {row["position"] for step in steps for tally in step.tallies() for row in tally.cell_writers}
    positions |= {row["position"] for step in steps for tally in step.tallies() for row in tally.writers}
    positions |= {step.position for step in steps if step.position}
    lines = {position: listing.line_at(position) for position in sorted(positions - {OTHER_LINES})}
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
        "cycle_count": len({phase.id for phase in phases}) or len(cycles),
        "breakpoint_count": reading.breakpoints_reached(),
        "phases": [phase._asdict() for phase in drawn],
        "phase_totals": timeline.phase_totals(phases),
        "stalls": stalls,
        "colours": _colours(steps),
        "steps": steps,
        "source": listing.lines(),
        "slow_paths": listing.slow_paths,
        "notes": listing.notes,
        "limits": _LIMITS,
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
