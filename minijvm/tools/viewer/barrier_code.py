"""The machine code that the page shows. It is what `inspect` lists, not the code that records."""

from __future__ import annotations

import os
import pickle
import tempfile
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from minijvm.gc.build import Build
from minijvm.jit.excerpts import Excerpt
from minijvm.jit.forks import Forks
from minijvm.jit.settings import Settings
from minijvm.runtime.program import Program, Store
from minijvm.tools.building.builder import Builder
from minijvm.tools.building.program_files import ProgramFiles
from minijvm.tools.inspection import view
from minijvm.tools.inspection.machine_code import MachineCode
from minijvm.tools.inspection.stores import Sites, Stores, sites_in
from minijvm.tools.reports.places import Places

MOST_STORES = 300
LARGE_BYTES = 60_000  # A program whose files are larger may well have more stores than that.
MOST_STORES_OF_LARGE = 100  # Each is compiled after the run, while the user waits.

Place = tuple[str, int]  # A file and a line.
Runs = Mapping[Place, int]  # How often the barriers of each line ran, if any did.


class Shown(NamedTuple):
    """The machine code of the busiest stores and loads."""

    code: list[tuple[Place, str, list[view.StyledLine]]]  # Of each, with its line and that line's text.
    slow_paths: list[view.StyledLine]
    note: str | None  # It says what is left out.


def with_build(settings: Settings, **switches: bool) -> Settings:
    return settings._replace(build=Build(**vars(settings.build) | switches))


class BarrierCode:
    """Lists a program's barriers under the user's own settings, in code that neither records nor counts.

    A small program is compiled for that before the run. Of a large one, only the lines that turn out to be
    the busiest are compiled, after the run.
    """

    def __init__(self, builder: Builder, settings: Settings, main: str | None) -> None:
        self._builder, self._main = builder, main
        plain = with_build(settings, count_barriers=False, profile_allocations=False)
        self._settings = plain._replace(ahead="program") if plain.ahead == "nothing" else plain
        self._ask: Callable[[Runs], Callable[[], Shown]] = lambda runs: partial(self._list, runs)

    def build_beside(self, recording: Settings) -> None:
        """Compile the code that runs, and meanwhile whatever the listing is sure to need."""
        builder, settings = self._builder, self._settings
        if builder.cache.folder is None:  # The listing finds its code in the cache, or else compiles it.
            return
        quiet = Builder(builder.files, quiet=True)
        # The user's Python is read now in any case, since it may be edited during the run.
        is_large = not settings.has_users_python() and _bytes_of(builder.files) >= LARGE_BYTES
        if not is_large:
            _ = builder.classes  # Both builds start from these.
        with Forks() as forks:
            job = forks.start(
                lambda: bool(
                    quiet.runtime(settings)
                    if is_large
                    else quiet.build_excerpt(settings, self._main, Excerpt())
                )
            )
            _, program = builder.build(recording, self._main)
            job.wait()
        if is_large:
            builder.quiet = True
            self._leave_to_a_copy(program)

    def start(self, runs: Runs) -> Callable[[], Shown]:
        """Start to list the busiest stores and loads, and give a function that waits for them."""
        return self._ask(runs)

    def _leave_to_a_copy(self, recorded: Program) -> None:
        """Have a copy of this process wait for the counts. Once the run has threads, none can be made."""
        if not all(os.path.exists(f"/proc/self/fd/{number}") for number in range(3)):
            return  # The run would take one of our files for a standard stream.
        question, (awaited, signal) = tempfile.TemporaryFile(), os.pipe()  # noqa: SIM115

        def answer() -> Shown:
            os.close(signal)
            os.read(awaited, 1)
            question.seek(0)
            return self._list(pickle.load(question), recorded)

        def ask(runs: Runs) -> Callable[[], Shown]:
            pickle.dump(runs, question)
            question.flush()
            os.write(signal, b".")
            return job.result

        job, self._ask = Forks().start(answer), ask

    def _list(self, runs: Runs, recorded: Program | None = None) -> Shown:
        builder, settings = self._builder, self._settings
        everything, excerpt = self._busiest_lines(recorded, runs) if recorded else ([], Excerpt())
        unit = builder.units.get(recorded.identity) if recorded else None
        built = builder.build_excerpt(settings, self._main, excerpt, unit.world if unit else None)
        code = MachineCode(builder, settings, *built)
        sites = _busiest_first(sites_in(code.details, code.places), runs)
        if excerpt.lines is None:
            everything = sites
        else:  # Of the other lines, it has only some copies.
            sites = [each for each in sites if _line_of(each[1], code.places) in excerpt.lines]
        most = MOST_STORES_OF_LARGE if recorded else MOST_STORES
        found = Stores(code, settings.build).at(sites[:most])
        listed = [
            ((each.file, each.line), each.source, view.styled_lines(found, each))
            for each in found.loads + found.stores
        ]
        noun = "stores and loads" if any(copies[0].kind == "load" for _, copies in everything) else "stores"
        note = f"Of {len(everything):,} {noun}, only the {len(listed)} busiest are listed."
        return Shown(listed, view.styled_lines(found), note if len(everything) > most else None)

    def _busiest_lines(self, recorded: Program, runs: Runs) -> tuple[Sites, Excerpt]:
        """Give the stores and loads of the code that ran, and the excerpt that has the busiest."""
        details = recorded.details()
        places = Places(self._builder, details)
        sites = _busiest_first(sites_in(details, places), runs)
        lines = frozenset(_line_of(copies, places) for _, copies in sites[:MOST_STORES_OF_LARGE])
        return sites, Excerpt(lines if len(sites) > MOST_STORES_OF_LARGE else None)


def _line_of(copies: list[Store], places: Places) -> tuple[str, int]:
    position = places.in_program(copies[0].position)
    return position.class_name, position.line


def _busiest_first(sites: Sites, runs: Runs) -> Sites:
    """Sort the program's stores and loads, and those of the library's lines whose barriers ran."""
    wanted = [
        (site, copies) for site, copies in sites if not site.in_library or (site.file, site.line) in runs
    ]
    return sorted(
        wanted, key=lambda each: (-runs.get((each[0].file, each[0].line), 0), each[1][0].kind != "load")
    )


def _bytes_of(files: ProgramFiles) -> int:
    return sum(map(os.path.getsize, filter(os.path.isfile, files.source_files + files.class_files)))
