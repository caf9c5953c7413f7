"""The names that HotSpot knows, so that a real flag or tag is not called a misspelling."""

import functools
from pathlib import Path


@functools.cache
def _section(title: str) -> frozenset[str]:
    text = Path(__file__).with_name("hotspot_names.txt").read_text("ascii")
    return frozenset(text.partition(f"[{title}]")[2].partition("[")[0].split())


def flags() -> frozenset[str]:
    return _section("flags")


def log_tags() -> frozenset[str]:
    return _section("log tags")
