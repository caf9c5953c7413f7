"""Makes a file of a cell, whose lines have the numbers that the notebook shows."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from minijvm.tools.building.program_files import SOURCE_SUFFIXES


class Cell(NamedTuple):
    text: str
    lines_above: int  # The magic's own, and any blank ones before it.

    def as_bytes(self) -> bytes:
        return ("\n" * self.lines_above + self.text).encode(errors="replace")

    def write_program(self, folder: Path) -> Path:
        """Write the cell as a source file, with links to the current folder's sources as its neighbours."""
        # The file's name would choose the main class, and is the name of an implicit class.
        words = set(re.findall(r"[\w$]+", self.text))
        stem = next(name for number in count() if (name := f"Cell{number or ''}") not in words)
        program = folder / f"{stem}.java"
        program.write_bytes(self.as_bytes())
        with suppress(OSError), os.scandir() as entries:
            for entry in entries:
                with suppress(OSError):
                    if entry.name.endswith(SOURCE_SUFFIXES) or entry.is_dir():
                        (folder / entry.name).symlink_to(os.path.abspath(entry.name))
        return program
