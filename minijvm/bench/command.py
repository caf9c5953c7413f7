"""What `minijvm bench` adds to the API: a progress bar, the files asked for, and an exit status."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rich import progress as bar
from rich.console import Console

from minijvm.bench import jdk, plots, session, suites, tables
from minijvm.bench.comparison import tables as comparison_tables
from minijvm.bench.comparison.results import OURS, Comparison
from minijvm.bench.comparison.session import compare
from minijvm.bench.results import Report
from minijvm.tools import files, terminal
from minijvm.tools.errors import Error, UsageError
from minijvm.tools.messages import say
from minijvm.tools.reports.results import as_json


def bench(
    words: Sequence[str],
    gc: Sequence[str],
    only: Sequence[str],
    runs: int,
    java: Sequence[str],
    alone: bool,
    json_file: str | None,
    plots_folder: str | None,
    markdown: bool,
    quiet: bool,
    **for_program: Any,
) -> None:
    """Measure the suites or the program that the words name, and print the report.

    A missed goal is a result. A failure is an error, raised when the rest has been reported.
    """
    given = {name: value for name, value in for_program.items() if value not in (None, ())}
    is_program = bool(words) and _is_program(words[0], "class_path" in given)
    if is_program and only:
        raise UsageError("--only chooses from the suites, and cannot go with a PROGRAM")
    if given and not is_program:
        name = next(iter(given))
        option = given[name][0] if name == "vm_options" else f"--{name.replace('_', '-')}"
        suites.select(words, only)  # A misspelt name is the likelier mistake.
        raise UsageError(f"{option} needs a PROGRAM; the suites choose their own settings")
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
    report: Report | Comparison
    with _progress(quiet) as progress:
        shared: dict[str, Any] = {"runs": runs, "java": found, "progress": progress}
        if is_program:
            report = compare(words[0], words[1:], gc=gc, stdin=_read_input, **shared, **given)
        else:
            report = session.run(*words, gc=gc or None, only=only, **shared)
    try:
        if json_file is not None:
            files.write(json_file, f"{as_json(report)}\n".encode())
        if plots_folder is not None:
            plots.write_plots(report, plots_folder)
    finally:  # The figures took minutes, so a full disk must not lose them.
        _print(report, markdown)
    if report.interrupted:
        raise KeyboardInterrupt
    if isinstance(report, Comparison):
        if not any(each.vm == OURS and each.ending == "ok" for each in report.figures):
            raise Error("the program did not run to its end under any of the collectors")
    elif failures := sum(each.failure is not None for each in report.measurements):
        raise Error(f"{failures} of {len(report.measurements)} measurements failed; the tables say why")


def _is_program(word: str, has_class_path: bool) -> bool:
    """Tell a program from a suite. A plain word that names nothing is taken for a misspelt suite."""
    is_found = os.path.exists(word) or os.path.exists(f"{word}.class")
    return word not in suites.SUITES and (is_found or has_class_path or "." in word or "/" in word)


def _read_input() -> bytes:
    if sys.stdin is None:
        return b""
    if sys.stdin.isatty():
        say("minijvm: type the input that each run will get, and end it with Ctrl-D")
    return sys.stdin.buffer.read()


def _print(report: Report | Comparison, as_markdown: bool) -> None:
    if as_markdown:
        sys.stdout.write(
            tables.markdown(report) if isinstance(report, Report) else comparison_tables.markdown(report)
        )
        return
    with terminal.console() as console:
        if isinstance(report, Report):
            tables.show(console, report)
        else:
            comparison_tables.show(console, report)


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
