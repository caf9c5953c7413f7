"""The collectors that the benchmarks measure, each with the one of HotSpot's that it is compared with."""

from __future__ import annotations

from typing import NamedTuple

from minijvm.gc.interface import collectors


class Namesake(NamedTuple):
    name: str  # It is spelt differently from each of ours.
    since: int = 17  # The first JDK in which its options choose it.
    until: int | None = None  # The last.
    is_shenandoah: bool = False  # Some makers leave Shenandoah out of their JDKs.
    has_wide_slots: bool = False  # Its references are never compressed, in either VM.

    @property
    def options(self) -> list[str]:
        """Give the options that choose this collector on HotSpot."""
        ours = next(name for name, namesake in NAMESAKES.items() if namesake == self)
        entry = collectors.COLLECTORS[ours]
        return [f"-XX:+{entry.switch}", *filter(None, [entry.mode])]

    @property
    def needs(self) -> str:
        """Say which JDKs have this collector."""
        releases = f"{self.since} to {self.until}" if self.until else f"{self.since} or later"
        return f"JDK {releases}" + ", built with Shenandoah" * self.is_shenandoah


_PAUSING = {
    "serial": Namesake("Serial"),
    "parallel": Namesake("Parallel"),
    "g1": Namesake("G1"),
    "g1-jep522": Namesake("G1"),
}
_CONCURRENT = {
    "shenandoah": Namesake("Shenandoah", is_shenandoah=True),
    "shenandoah-generational": Namesake("generational Shenandoah", since=25, is_shenandoah=True),
    "zgc-single": Namesake("single-generation ZGC", since=21, until=23, has_wide_slots=True),
    "zgc": Namesake("ZGC", since=23, has_wide_slots=True),
}
NAMESAKES = _PAUSING | _CONCURRENT
BY_NAME = {namesake.name: namesake for namesake in NAMESAKES.values()}

COLLECTORS = tuple(NAMESAKES)
PAUSING = tuple(_PAUSING)  # They move objects only in pauses.
CONCURRENT = tuple(_CONCURRENT)  # They move objects while the program runs.
