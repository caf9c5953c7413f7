"""Reads the frames that a finished run left in memory."""

from __future__ import annotations

import ctypes
import functools
from dataclasses import replace
from typing import Any

from minijvm.gc.objects import MAX_AGE, Descriptor
from minijvm.gc.observe.recording import frames, hooks, pictures, rows, tallies
from minijvm.gc.observe.recording.writers import writers
from minijvm.gc.observe.stalls import StallCause, recorded_stalls
from minijvm.gc.stack import ENTRY_BYTES, Stack
from minijvm.lowlevel import Address, Array, u32
from minijvm.runtime.program import Details
from minijvm.tools.viewer.model import Collection, Picture, Row, Step, Tally

_tables: list[ctypes.Array[ctypes.c_uint32]] = []  # Kept alive for the run.


def name_lines(details: Details) -> None:
    """Tell the recorder which positions lie on the same line. It must know before their code runs."""
    first: dict[tuple[str, str | None, int], int] = {}
    numbers = [
        first.setdefault((each.class_name.rpartition("/")[0], each.file, each.line), number)
        for number, each in enumerate(details.positions)
    ]
    _tables.append((ctypes.c_uint32 * len(numbers))(*numbers))
    writers.first_on_line = Array[u32](Address(ctypes.addressof(_tables[-1])))


def steps(fault_marks: dict[str, Any] | None) -> list[Step]:
    """List the recorded steps in the order of time."""
    album = frames.album
    sampled = [address for n in range(frames.SERIES) for address in album.series[n].frames.contents()]
    longest = [album.longest[kind].address for kind in range(frames.KINDS)]
    kept = [frames.Frame.at(address) for address in dict.fromkeys(sampled + longest) if not address.is_null()]
    found = [
        replace(_step(frame), fault=fault_marks if frame.series == frames.FAULT else None)
        for frame in kept
        if frame != hooks.recorder.frame
    ]
    if not hooks.recorder.frame.is_null():
        found.append(replace(_step(hooks.recorder.frame), collection=None, is_unfinished_pause=True))
    return sorted(found, key=lambda step: step.start_ms)


def stalls() -> list[dict[str, Any]]:
    """List the stalls. One that stands for several has gaps, so it ends later than its length says."""
    return [
        {
            "cause": StallCause(stall.cause).name.lower(),
            "start_ms": stall.start_ns / 1e6,
            "end_ms": stall.end_ns / 1e6,
            "ms": stall.duration_ns / 1e6,
        }
        for stall in recorded_stalls()
    ]


def breakpoints_reached() -> int:
    return frames.album.series[frames.BREAKPOINTS].seen


@functools.cache
def class_name(class_bits: int) -> str:
    return Descriptor.at(Address(class_bits)).name


def _step(frame: frames.Frame) -> Step:
    collection = Collection(
        _picture(frame.after),
        _tally(frame.scanned),
        _rows(frame.roots, rows.RootRow),
        [frame.ages.bytes[age] for age in range(MAX_AGE + 1)],
        frame.tenuring_threshold,
        frame.next_tenuring_threshold,
    )
    return Step(
        frame.pauses_before,
        frame.start_ns / 1e6,
        frame.position,
        _picture(frame.before),
        collection if frame.series < frames.BREAKPOINTS else None,
    )


def _picture(picture: pictures.Picture) -> Picture:
    return Picture(
        picture.used_bytes,
        _rows(picture.areas, rows.AreaRow),
        picture.unlisted_areas,
        _rows(picture.remembered, rows.RememberedRow),
        picture.rows_per_set,
        _rows(picture.relocated, rows.RelocatedRow),
        _rows(picture.moves, rows.MoveRow),
        _tally(picture.dirty),
        picture.has_reachable,
        [row for row in _rows(picture.reachable, rows.ReachableRow) if row["bytes"]],
        picture.has_objects,
        _rows(picture.objects, rows.ObjectRow),
        _rows(picture.references, rows.ReferenceRow),
    )


def _tally(tally: tallies.Tally) -> Tally:
    return Tally(
        _rows(tally.cells, rows.CellRow),
        _rows(tally.cell_writers, rows.CellWriterRow),
        _rows(tally.masks, rows.MaskRow),
        int(tally.first_unmasked),
        _rows(tally.cards, rows.CardRow),
        _rows(tally.writers, rows.WriterRow),
    )


def _rows(table: Stack, kind: type[rows.Row]) -> list[Row]:
    words = memoryview(ctypes.string_at(int(table.entries.address), table.length * ENTRY_BYTES)).cast("q")
    names = list(kind.__annotations__)
    return [
        dict(zip(names, words[first : first + len(names)], strict=True))
        for first in range(0, len(words), len(names))
    ]
