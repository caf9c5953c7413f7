"""Runs a program with recording on, and writes its page. A demo's page is written here too."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from minijvm.gc.build import Build
from minijvm.gc.observe.faults import recorded_fault
from minijvm.jit.forks import Forks
from minijvm.jit.settings import Settings
from minijvm.runtime.error_tail import last_errors
from minijvm.runtime.program import Details, Program
from minijvm.tools import files
from minijvm.tools.building.builder import Builder
from minijvm.tools.inspection.inspector import machine_code
from minijvm.tools.inspection.stores import Stores
from minijvm.tools.messages import say
from minijvm.tools.options.resolving import Options, as_words, resolve
from minijvm.tools.reports import fault_report
from minijvm.tools.reports.places import Places, printable
from minijvm.tools.running import aftermath, launcher
from minijvm.tools.viewer import contents, document, endings, objects, reading
from minijvm.tools.viewer.listing import Listing


def view(program: str, arguments: Sequence[str], options: Options, output: str) -> int:
    """Run a program, write its page, and give its exit status.

    However the run ends, the page shows what happened until then.
    """
    configuration = resolve(options)
    recorded = configuration._replace(settings=recording_settings(configuration.settings, output))
    builder = Builder.of(program, options)
    loaded: list[Program] = []

    def built() -> Builder:
        build_both(builder, recorded.settings, configuration.settings, options.main)
        return builder

    def prepare(code: Program) -> None:
        loaded.append(code)
        reading.name_lines(code.details())

    status = launcher.launch_with(
        built,
        recorded,
        arguments,
        options,
        prepare,
        on_new_code=lambda: reading.name_lines(loaded[0].details()),
    )
    page = Page(builder, loaded[0].details(), configuration.settings, options.main, status)
    if crash := aftermath.explain_crash(builder, loaded[0], recorded.settings):
        page.data["notices"].append(endings.of_crash(crash))
    command = shlex.join([*as_words(_what_changes_the_run(options)), *options.vm_options, *arguments])
    page.write(output, title=Path(program).resolve().name, subtitle=command)
    if not options.quiet:
        say(printable(f"minijvm: wrote {output}"))
    return status


def _what_changes_the_run(options: Options) -> Options:
    """Keep those of our own options that a reader of the page must know of, such as a dropped barrier."""
    names = ("drop_barrier", "barrier", "stress", "deterministic", "max_gcs")
    return Options(**{name: getattr(options, name) for name in names})


def recording_settings(settings: Settings, output: str) -> Settings:
    """Give the settings for a recorded run.

    This also refuses a bad `output`, before the run and not after it.
    """
    files.check_writable(output)
    return _with_build(settings, record=True, count_barriers=True)


def build_both(builder: Builder, recording: Settings, settings: Settings, main: str | None) -> None:
    """Compile both the code that runs, which records, and the code that the page shows."""

    def build_ordinary() -> None:
        Builder(builder.files, quiet=True).build(_ordinary(settings), main)

    if builder.cache.folder is not None:
        _ = builder.classes  # Both start from these.
        with Forks() as forks:
            job = forks.start(build_ordinary)  # `Page` finds it in the cache, or else compiles it.
            builder.build(recording, main)
            job.wait()


def _ordinary(settings: Settings) -> Settings:
    """Give the settings for the code that the page lists, which is the code that `inspect` does."""
    plain = _with_build(settings, count_barriers=False, profile_allocations=False)
    return plain._replace(ahead="program") if plain.ahead == "nothing" else plain


def _with_build(settings: Settings, **switches: bool) -> Settings:
    return settings._replace(build=Build(**vars(settings.build) | switches))


class Page:
    """The page of a run that has ended.

    `settings` are the user's own, so the page shows machine code that neither records nor counts.
    """

    def __init__(
        self, builder: Builder, details: Details, settings: Settings, main: str | None, status: int = 0
    ) -> None:
        places = Places(builder, details)
        ordinary = _ordinary(settings)
        stores = Stores(machine_code(builder, ordinary, main), ordinary.build)
        listing = Listing(details, places, stores)
        notices, marks = list(endings.of_errors(last_errors(), status, listing)), None
        if fault := recorded_fault():
            explained = fault_report.explain(fault, details, places, settings)
            notices, marks = [endings.of_fault(explained, listing)], endings.fault_marks(fault, explained)
        self.steps = reading.steps(marks)
        objects.identify(self.steps)
        for step in self.steps:
            for picture in step.pictures():
                objects.classify(picture)
        self.data = contents.gather(settings.build.collector, self.steps, details, listing)
        self.data |= {"status": status, "notices": notices}

    def write(self, output: str, **heading: Any) -> None:
        files.write(output, document.render(self.data | heading).encode())
