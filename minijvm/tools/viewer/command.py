"""Runs a program with recording on, and writes its page. A demo's page is written here too."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from minijvm.gc.observe.faults import recorded_fault
from minijvm.jit.settings import Settings
from minijvm.runtime.error_tail import last_errors
from minijvm.runtime.program import Details, Program
from minijvm.tools import files
from minijvm.tools.building.builder import Builder
from minijvm.tools.messages import say
from minijvm.tools.options.resolving import Options, as_words, resolve
from minijvm.tools.reports import barrier_counts, fault_report
from minijvm.tools.reports.places import Places, printable
from minijvm.tools.running import aftermath, launcher
from minijvm.tools.viewer import contents, document, endings, objects, reading
from minijvm.tools.viewer.barrier_code import BarrierCode, with_build
from minijvm.tools.viewer.listing import Listing


def view(program: str, arguments: Sequence[str], options: Options, output: str) -> int:
    """Run a program, write its page, and give its exit status.

    However the run ends, the page shows what happened until then.
    """
    configuration = resolve(options)
    recorded = configuration._replace(settings=recording_settings(configuration.settings, output))
    builder = Builder.of(program, options)
    barrier_code = BarrierCode(builder, configuration.settings, options.main)
    loaded: list[Program] = []

    def built() -> Builder:
        barrier_code.build_beside(recorded.settings)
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
    page = Page(builder, loaded[0].details(), configuration.settings, barrier_code, status)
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
    return with_build(settings, record=True, count_barriers=True)


class Page:
    """The page of a run that has ended. `settings` are the user's own, which do not record."""

    def __init__(
        self, builder: Builder, details: Details, settings: Settings, code: BarrierCode, status: int = 0
    ) -> None:
        places = Places(builder, details)
        await_code = code.start(barrier_counts.runs_by_line(details, places))
        listing = Listing(details, places)
        notices, marks = list(endings.of_errors(last_errors(), status, listing)), None
        if fault := recorded_fault():
            explained = fault_report.explain(fault, details, places, settings)
            notices, marks = [endings.of_fault(explained, listing)], endings.fault_marks(fault, explained)
        self.steps = reading.steps(marks)
        objects.identify(self.steps)
        for step in self.steps:
            for picture in step.pictures():
                objects.classify(picture)
        listing.add_code(await_code())
        self.data = contents.gather(settings.build.collector, self.steps, details, listing)
        self.data |= {"status": status, "notices": notices}

    def write(self, output: str, **heading: Any) -> None:
        files.write(output, document.render(self.data | heading).encode())
