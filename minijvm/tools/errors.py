"""The ways in which a command ends without running a program to its end, each with its exit status."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from minijvm.lang.diagnostics import Diagnostic

PREFIX = "minijvm: error: "


class Error(Exception):
    """The VM failed, or cannot run on this system."""

    status = 70

    def report(self) -> str:
        """Give the text to print. A diagnostic opens with its place, and anything else with our name."""
        return str(self) if ": error: " in str(self).partition("\n")[0] else f"{PREFIX}{self}"

    def _render_traceback_(self) -> list[str]:
        """Have IPython show the report, and none of our own frames."""
        return [self.report()]


class UsageError(Error):
    """An option is wrong, or a path that it names cannot be used."""

    status = 2


class Rejected(Error):
    """The program is not one that we can run: its source, a class file or a barrier file is faulty."""

    status = 65

    def __init__(self, report: str, diagnostics: Sequence[Diagnostic] = ()) -> None:
        super().__init__(report)
        self.diagnostics = list(diagnostics)


def did_you_mean(name: str, known: Iterable[str], otherwise: str = "", cutoff: float = 0.6) -> str:
    """Suggest the known name that is nearest to a misspelt one, in words that end a refusal."""
    from difflib import get_close_matches  # Only a mistake pays for this import.

    by_lower_case = {each.lower(): each for each in known}
    close = get_close_matches(name[:200].lower(), by_lower_case, n=1, cutoff=cutoff)
    return f"; did you mean {by_lower_case[close[0]]}?" if close else otherwise
