"""The options of a run, and what they come to."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from minijvm import platform
from minijvm.gc.interface import sizing
from minijvm.gc.interface.collectors import COLLECTORS, plans_from_files
from minijvm.jit.settings import Ahead, DroppedBarrier, FaultyCode, Settings
from minijvm.lang.cache import digest
from minijvm.tools.errors import Error, Rejected, UsageError, did_you_mean
from minijvm.tools.inputs import Inputs
from minijvm.tools.messages import warn
from minijvm.tools.options import choosing, tiers, vm_options
from minijvm.tools.options.vm_options import VmOptions

_DROPPABLE: tuple[Literal["pre", "post", "load"], ...] = ("pre", "post", "load")
_OTHER_ROUTES = """\
Only `check` and `compile` work here. For all the rest, use one of these:
  WSL                On Windows: run `wsl --install`, and install minijvm in there.
  The dev container  Open the project's folder in Codespaces, or in VS Code with Docker.
  A notebook         Open notebooks/tour.ipynb on a hosted service, such as Colab.
docs/notebooks.md has the steps for the last two."""


class Options(NamedTuple):
    """The options of a run, each named as on the command line."""

    gc: str | None = None  # A name, or a Python file.
    vm_options: Sequence[str] = ()  # In HotSpot's spelling: -Xmx64m, -XX:+UseCondCardMark, -Dkey=value
    class_path: Sequence[str] = ()
    main: str | None = None
    verify: bool = False
    stress: int | None = None
    deterministic: bool = False
    max_gcs: int | None = None
    drop_barrier: Sequence[str] = ()  # post, pre, store or load; or one of those with @LINE
    barrier: str | None = None
    count_barriers: bool = False
    stats: str | None = None
    quiet: bool = False
    encoding: str | None = None
    profile_allocations: bool = False
    explain_heap: bool = False
    no_tables: bool = False


def as_words(options: Options) -> Iterator[str]:
    """Write options as the command line has them."""
    for name, value in options._asdict().items():
        option = "--" + name.replace("_", "-")
        if isinstance(value, bool):
            yield from [option] * value
        elif value is not None:
            yield from (
                f"{option}={each}" for each in (value if isinstance(value, list | tuple) else [value])
            )


class Configuration(NamedTuple):
    settings: Settings
    flags: dict[str, int]  # A value for each field of `gc.flags`, and of the collector's own flags.
    vm: VmOptions
    tiering: tiers.Tiering

    def pinned(self, ahead: Ahead) -> Configuration:
        """Give the configuration of a run whose code is all compiled before it starts."""
        return self._replace(
            settings=self.settings._replace(ahead=ahead), tiering=self.tiering._replace(optimises=False)
        )


def resolve(options: Options) -> Configuration:
    check_system()
    version = _read_if_file(options.gc) if options.gc is not None else ""
    collector = choosing.choose(options.gc, options.vm_options)
    vm = vm_options.parse(options.vm_options, sizing.flags_for(collector), collector)
    choosing.check_mode(collector, options.vm_options)
    ours = {
        "StressInterval": options.stress,
        "MaxCollections": options.max_gcs,
        "Deterministic": options.deterministic,
    }
    vm.flags.update({name: value for name, value in ours.items() if value})
    dropped = tuple(each for text in options.drop_barrier for each in _dropped_barriers(text, collector))
    if options.barrier is not None and not os.path.isfile(options.barrier):
        raise UsageError(f"--barrier {options.barrier}: no such file")
    try:
        build, flags = sizing.resolve(
            collector, vm.flags, options.verify or bool(dropped), options.count_barriers
        )
    except sizing.FlagError as error:
        raise UsageError(str(error)) from None
    except FaultyCode as error:
        raise Rejected(str(error)) from None
    build.collector_version, build.profile_allocations = version, options.profile_allocations
    watches_lines = bool(dropped or options.count_barriers)
    settings = Settings(
        build,
        dropped,
        options.barrier,
        reduce_initial_card_marks=bool(flags["ReduceInitialCardMarks"]),
        escape_analysis=vm.is_on("DoEscapeAnalysis"),
        vectorises=vm.is_on("UseSuperWord"),
        inlines=vm.is_on("Inline"),
        unroll_limit=vm.numbers.get("LoopUnrollLimit"),
        ahead=tiers.ahead(vm, watches_lines),
    )
    return Configuration(
        settings,
        flags,
        vm,
        tiers.tiering(vm, watches_lines or options.deterministic or options.profile_allocations),
    )


def warn_if_heap_outgrows_container(configuration: Configuration) -> None:
    """Warn if the heap may outgrow the container.

    A container does not refuse memory: it kills the process that touches too much, without a word.
    """
    heap, limit = configuration.flags["MaxHeapSize"], sizing.physical_memory()
    if limit < min(heap, sizing.machine_memory()):
        warn(
            f"the heap may grow to {heap >> 20} MB, but this container allows {limit >> 20} MB;"
            " if the run is killed, lower -Xmx"
        )


def check_system() -> None:
    """Refuse a system on which no program can run, and say where one can."""
    if platform.is_this_system():
        return
    system = {"darwin": "macOS", "win32": "Windows"}.get(sys.platform, sys.platform)
    if platform.HOST:
        system = (
            "Linux without glibc" if platform.HOST in platform.PROCESSORS else f"Linux on {platform.HOST}"
        )
    raise Error(f"this needs x86-64 or AArch64 Linux with glibc, and you are on {system}.\n{_OTHER_ROUTES}")


def _read_if_file(collector: str) -> str:
    """Check the value of `--gc`. Read it if it is a file, and give a digest of all that this depends on."""
    if collector in COLLECTORS:
        return ""
    if not collector.endswith(".py"):
        if os.path.isfile(f"{collector}.py"):
            raise UsageError(f"--gc {collector}: there is no such collector; did you mean {collector}.py?")
        advice = did_you_mean(
            collector, COLLECTORS, f"; choose from {', '.join(COLLECTORS)}, or give a FILE.py"
        )
        raise UsageError(f"--gc {collector}: there is no such collector{advice}")
    if not os.path.isfile(collector):
        raise UsageError(f"--gc {collector}: no such file")
    from minijvm.jit.user_files import plan_in
    from minijvm.lowlevel.user_python import watching

    inputs = Inputs("")
    try:
        with watching(inputs.state):
            plans_from_files[collector] = plan_in(collector)
    except FaultyCode as error:
        raise Rejected(str(error)) from None
    return digest([ascii(inputs.states).encode()])


def _dropped_barriers(text: str, collector: str) -> list[DroppedBarrier]:
    """Read a value of `--drop-barrier`. `store` stands for each write barrier that the collector has."""
    from minijvm.tools.barrier_kinds import KINDS, barriers_of

    found = re.fullmatch(r"(pre|post|load|store)(?:@([1-9][0-9]{0,8}))?", text)
    if not found:
        raise UsageError(
            f"--drop-barrier {text}: write post, pre, store or load, and add @LINE for just one line"
        )
    kind, line = found[1], int(found[2]) if found[2] else None
    has = [each for each in _DROPPABLE if each in barriers_of(collector)]
    chosen = [each for each in has if each in (("pre", "post") if kind == "store" else (kind,))]
    if not chosen:
        lacks = "write barrier that can be dropped" if kind == "store" else KINDS[kind].title
        others = " and ".join(f"a {KINDS[each].title} ({each})" for each in has)
        advice = f"; it has {others}" if has else ""
        raise UsageError(f"--drop-barrier {kind}: {collector} has no {lacks}{advice}")
    return [DroppedBarrier(each, line) for each in chosen]
