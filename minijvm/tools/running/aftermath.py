"""Reads what a run left in memory, and reports it: the pauses, the barrier counts, the verifier's fault."""

from __future__ import annotations

from minijvm.gc.interface.collectors import CHOSEN
from minijvm.gc.observe.faults import recorded_fault
from minijvm.gc.observe.pauses import PauseKind, history, recorded_pauses
from minijvm.gc.observe.phases import recorded_phases
from minijvm.gc.observe.stalls import StallCause, recorded_stalls
from minijvm.jit.settings import Settings
from minijvm.runtime.process import process
from minijvm.runtime.program import Program
from minijvm.tools import files
from minijvm.tools.building.builder import Builder
from minijvm.tools.messages import say, wrap
from minijvm.tools.options.resolving import Configuration, Options
from minijvm.tools.reports.results import HeapExplanation, Pause, Phase, Stall, as_json


def report(
    builder: Builder,
    program: Program,
    options: Options,
    configuration: Configuration,
    ended_at: int,
    cpu_times: dict[str, float],
    heap: HeapExplanation | None,
) -> None:
    """Print the counts that were asked for and any fault or crash, and write the file of `--stats`."""
    stats: dict[str, object] = {"gc": configuration.settings.build.collector}
    if options.count_barriers or options.profile_allocations or recorded_fault():
        from minijvm.tools.reports import allocations, barrier_counts, fault_report
        from minijvm.tools.reports.places import Places

        details = program.details()
        places = Places(builder, details)
        if options.count_barriers:
            counts = barrier_counts.read(details, places)
            stats["barriers"] = counts
            if not options.no_tables:
                say(barrier_counts.table(counts, configuration.settings.build.collector))
        if options.profile_allocations:
            stats["allocations"] = sites = allocations.read(places)
            if not options.no_tables:
                say(allocations.table(sites, has_collected=history.count > 0))
        if found := recorded_fault():
            fault = fault_report.explain(found, details, places, configuration.settings)
            stats["fault"] = fault
            say(fault.report)
    if heap is not None:
        stats["heap"] = heap
    if options.stats is not None:
        run_ns = ended_at - history.started_at if history.started_at else 0
        stats |= {"run_ms": run_ns / 1e6, **cpu_times}
        stats |= {"pauses": pauses(), "stalls": stalls(run_ns), "phases": phases()}
        files.write(options.stats, as_json(stats).encode() + b"\n")
    if crash := explain_crash(builder, program, configuration.settings):
        say(crash)


def explain_crash(builder: Builder, program: Program, settings: Settings) -> str | None:
    """Say where a run with the user's own Python has crashed. Give None for any other run."""
    has_failed = not (process.fault_address.is_null() and process.failed_frame.is_null())
    if not (has_failed and settings.has_users_python()):
        return None
    from minijvm.tools.reports import crash_report

    return crash_report.explain(builder, program, settings)


def explain_survival(configuration: Configuration) -> None:
    """Say why the verifier did not object, although a barrier was dropped."""
    from minijvm.tools.reports import survival

    kinds = {pause.kind for pause in pauses()}
    for barrier in sorted({dropped.barrier for dropped in configuration.settings.dropped}):
        say("\n".join(wrap(f"minijvm: {survival.explain(barrier, CHOSEN.attributes, kinds)}", 78)))


def stalls(run_ns: int) -> list[Stall]:
    """List the stalls of the run. After Ctrl-C, threads may go on and record later ones."""
    return [
        Stall(stall.start_ns / 1e6, stall.duration_ns / 1e6, StallCause(stall.cause).name.lower())
        for stall in recorded_stalls()
        if stall.start_ns < run_ns
    ]


def phases() -> list[Phase]:
    """List the concurrent phases that ran to their end, in the order of their starts."""
    found = (
        Phase(
            start_ms=phase.start_ns / 1e6,
            **{name: getattr(phase, name) for name in Phase._fields if name != "start_ms"},
        )
        for phase in recorded_phases()
    )
    return sorted(found, key=lambda phase: phase.start_ms)


def pauses() -> list[Pause]:
    special = ("kind", "start_ms")
    return [
        Pause(
            kind=PauseKind(pause.kind).name.lower(),
            start_ms=pause.start_ns / 1e6,
            **{name: getattr(pause, name) for name in Pause._fields if name not in special},
        )
        for pause in recorded_pauses()
    ]
