"""The options that shape machine code. The translator reads them as constants, so a test of one is free."""

from types import SimpleNamespace


class Build(SimpleNamespace):  # Every run imports this, and `dataclasses` is slow to import.
    collector: str = ""  # A name in the table of collectors, or the path of a user's file.
    collector_version: str = ""  # For a user's file, a digest of it and of all that it imports.
    compressed_references: bool = True
    card_shift: int = 9
    region_shift: int = 20
    conditional_card_mark: bool = False
    has_pre_write: bool = True  # A collector may let these two be left out, in a mode that needs neither.
    has_load_barrier: bool = True
    deduplicates_strings: bool = False
    verify: bool = False
    count_barriers: bool = False
    profile_allocations: bool = False
    record: bool = False  # For the heap viewer.

    def become(self, other: "Build") -> None:
        if self != other:  # Another thread may be translating.
            vars(self).clear()
            vars(self).update(vars(other))


BUILD = Build()
"""What is being translated now."""
