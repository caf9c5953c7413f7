"""What `minijvm bench` adds to the API: a progress bar, the files asked for, and an exit status."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rich import progress as bar
from rich.console import Console

from minijvm.bench import jdk, plots, session, tables
from minijvm.tools import files, terminal
from minijvm.tools.errors import Error, UsageError
from minijvm.tools.messages import say
from minijvm.tools.reports.results import as_json


def bench(
    suites: Sequence[str],
    gc: Sequence[str],
    only: Sequence[str],
    runs: int,
    java: Sequence[str],
    alone: bool,
    json_file: str | None,
    plots_folder: str | None,
    markdown: bool,
    quiet: bool,
) -> None:
    """Measure the suites, and print the report.

    A missed goal is a result. A failed run is an error, raised when the rest has been reported.
    """
    if alone and java:
        raise UsageError("--alone and --java contradict each other")
    if json_file is not None:
        files.check_writable(json_file)
    if plots_folder is not None:
        _check_folder(plots_folder)
    places: Sequence[str | None] = [] if alone else [*java] or [None]
    found = list(filter(None, map(jdk.find_java, places)))
    if not found and not alone and not quiet:
        say("minijvm: no HotSpot 17 or later in JAVA_HOME or on the PATH; name one with --java to compare")
    with _progress(quiet) as progress:
        report = session.run(*suites, gc=gc or None, only=only, runs=runs, java=found, progress=progress)
    try:
        if json_file is not None:
            files.write(json_file, f"{as_json(report)}\n".encode())
        if plots_folder is not None:
            plots.write_plots(report, plots_folder)
    finally:  # The figures took minutes, so a full disk must not lose them.
        if markdown:
            sys.stdout.write(tables.markdown(report))
        else:
            with terminal.console() as console:
                tables.show(console, report)
    if report.interrupted:
        raise KeyboardInterrupt
    if failures := sum(each.failure is not None for each in report.measurements):
        raise Error(f"{failures} of {len(report.measurements)} measurements failed; the tables say why")


def _check_folder(folder: str) -> None:
    path = Path(folder).absolute()
    nearest = next(each for each in (path, *path.parents) if os.path.exists(each))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise UsageError(f"cannot write to '{folder}': {nearest} is not a folder that you can write to")


@contextmanager
def _progress(quiet: bool) -> Iterator[session.Progress | None]:
    console = Console(stderr=True)
    if quiet:
        yield None
    elif not console.is_terminal:
        yield lambda step, done, total: say(f"[{done + 1}/{total}] {step}")
    else:
        columns = (bar.BarColumn(), bar.MofNCompleteColumn(), bar.TimeElapsedColumn(), "{task.description}")
        # It is redrawn only between runs, so that it takes no processor from one.
        with bar.Progress(*columns, console=console, transient=True, auto_refresh=False) as display:
            task = display.add_task("", total=None)
            yield lambda step, done, total: display.update(
                task, description=step, completed=done, total=total, refresh=True
            )
