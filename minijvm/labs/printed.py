"""Keeps the last lines that an answer prints while it is graded.

That text is apart from the program's output, and its amount has a limit. So printing changes no verdict.
"""

import io
import os
from pathlib import Path

from minijvm.lowlevel.printing import printer

_MOST_LINES, _MOST_CHARACTERS = 20, 3000
_MOST_CALLS = 10_000


class FromPython(io.StringIO):
    """Stands for standard output while CPython runs the answer: its top level, and a compiler's rules."""

    text = ""

    def write(self, text: str) -> int:
        self.text = (self.text + text)[-2 * _MOST_CHARACTERS :]
        return len(text)


def keep_in(file: Path) -> None:
    """Have the machine code that is loaded now print into this file."""
    printer.file = os.open(file, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    printer.most_calls = _MOST_CALLS


def shortened(text: str) -> str:
    """Give the last lines, and say so if there were more."""
    kept = "".join(text[-_MOST_CHARACTERS:].splitlines(keepends=True)[-_MOST_LINES:])
    return "... (`minijvm lab run` shows every line)\n" * (kept != text) + kept.rstrip("\n")
