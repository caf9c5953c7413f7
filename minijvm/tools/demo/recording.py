"""Runs a demo in this process, and takes a snapshot at each of its breakpoints."""

from __future__ import annotations

import os
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

from minijvm.gc.build import BUILD
from minijvm.runtime import host
from minijvm.runtime.breakpoints import watcher
from minijvm.tools.building.builder import Builder
from minijvm.tools.building.program_files import ProgramFiles
from minijvm.tools.demo import collectors, facts, snapshot
from minijvm.tools.demo.model import Scene
from minijvm.tools.demo.scripts import NODE_CLASS, Script
from minijvm.tools.errors import Error
from minijvm.tools.options.resolving import Options, resolve
from minijvm.tools.running import aftermath, launcher

if TYPE_CHECKING:
    from minijvm.tools.viewer.command import Page

_SIDE_BY_SIDE = ("-XX:-UseTLAB", "-XX:-DoEscapeAnalysis")  # Every object is really allocated, with no gaps.


def record(script: Script, collector: str, quiet: bool, output: str | None = None) -> list[Scene]:
    """Run a demo, and give its scenes. With an `output`, also write the viewer's page there."""
    reader = collectors.named(collector)
    vm_options = [*_SIDE_BY_SIDE, *reader.VM_OPTIONS, *script.vm_options(collector)]
    configuration = resolve(Options(collector, vm_options, deterministic=True)).pinned("program")
    # Unlike --drop-barrier, this leaves the verifier off: the damage is the lesson.
    settings = plain = configuration.settings._replace(dropped=script.dropped_barriers())
    gate = collectors.gate_of(collector) if "gate" in script.header else None
    if gate:
        settings = plain = plain._replace(in_runtime=gate.replacements())
    builder = Builder(ProgramFiles(str(script.path), [str(script.path), str(NODE_CLASS)], []), quiet)
    if output is not None:
        from minijvm.tools.viewer import command as viewer
        from minijvm.tools.viewer import reading
        from minijvm.tools.viewer.barrier_code import BarrierCode

        settings = viewer.recording_settings(plain, output)
        barrier_code = BarrierCode(builder, plain, None)
        barrier_code.build_beside(settings)
    details = launcher.load(builder, configuration._replace(settings=settings)).details()
    BUILD.become(settings.build)
    if output is not None:
        reading.name_lines(details)
    if gate:
        gate.gate.prepare(details)
    stops, watcher.stopped = os.pipe()
    watcher.resumed, resume = os.pipe()
    statuses = []

    def run() -> None:
        try:
            statuses.append(host.run(host.Launch(catches_requests=False)))
        finally:
            os.close(watcher.stopped)

    threading.Thread(target=run, daemon=True).start()
    scenes: list[Scene] = []
    while os.read(stops, 1):
        narration, code = script.step_before(details.positions[watcher.position].line, collector)
        pauses = aftermath.pauses()[sum(len(scene.pauses) for scene in scenes) :]
        scenes.append(snapshot.take(reader, details)._replace(narration=narration, code=code, pauses=pauses))
        os.write(resume, b".")
    if statuses != [0]:
        raise Error(f"the demo {script.name} did not run to its end")
    if output is not None:
        page = viewer.Page(builder, details, plain, barrier_code)
        _narrate(page, scenes, collector)
        page.write(output, title=script.header["title"], subtitle=f"demo {script.name}")
    return scenes


def _narrate(page: Page, scenes: Sequence[Scene], collector: str) -> None:
    """Tell each scene's story at its breakpoint on the page, and drop the steps after the last."""
    names: dict[int, str] = {}
    breakpoints = [step for step in page.steps if step.position]
    for step, scene in zip(breakpoints, scenes, strict=True):
        step.narration, step.code = scene.narration, scene.code
        step.facts = list(facts.state(scene, collector))
        names |= {it["id"]: name for it in step.before.objects if (name := scene.name_at(it["start"]))}
        for copy in scene.unpublished:  # Nothing leads to it, so the recording has not found it.
            like = next(it for it in step.before.objects if names.get(it["id"]) == copy.name)
            step.before.objects.append(like | {"start": copy.address, "id": 0, "original": 0, "is_marked": 0})
            names[0] = f"{copy.name}, unpublished"
    del page.steps[page.steps.index(breakpoints[-1]) + 1 :]
    page.data["names"] = names
