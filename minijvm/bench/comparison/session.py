"""Plans the runs of a comparison, makes them in rounds, and gathers the results."""

from __future__ import annotations

import json
import math
import os
import subprocess
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import median

from minijvm.bench import runner, session
from minijvm.bench.comparison import figures, running
from minijvm.bench.comparison.results import EPSILON, Comparison, Figures
from minijvm.bench.comparison.running import Program, Run, Setting, Stopped
from minijvm.bench.jdk import Jdk, newest_with
from minijvm.bench.namesakes import NAMESAKES
from minijvm.classfile.model import MemberRef
from minijvm.gc.flags import MB
from minijvm.gc.interface.collectors import COLLECTORS
from minijvm.gc.interface.sizing import physical_memory, size_in_words
from minijvm.tools.api import AnyPath, as_list, paths_of
from minijvm.tools.building.builder import Builder
from minijvm.tools.errors import UsageError
from minijvm.tools.options import vm_options as vm
from minijvm.tools.options.resolving import Options, resolve
from minijvm.tools.running import children

USUAL_COLLECTORS = ("serial", "parallel", "g1", "shenandoah", "zgc")
# A program that waits for a collection never ends under epsilon, so that gets only this much time.
_BASELINE_FACTOR, _BASELINE_SECONDS = 10, 5
_SHORT_SECONDS = 0.2


def compare(
    program: AnyPath,
    args: Sequence[object] = (),
    *,
    gc: Sequence[AnyPath] = (),
    heap: Sequence[str | int] = (),
    runs: int = session.DEFAULT_RUNS,
    java: Jdk | Sequence[Jdk] | None = None,
    vm_options: Sequence[str] = (),
    class_path: Sequence[AnyPath] = (),
    main: str | None = None,
    encoding: str | None = None,
    stdin: str | Callable[[], bytes] = "",
    timeout: float = runner.TIMEOUT_SECONDS,
    progress: session.Progress | None = None,
) -> Comparison:
    """Run a program under each collector in each heap, and give the figures.

    A heap is a size such as "64m", or a number of bytes. Each run gets `stdin`. If that is a function, it is
    called once, and only if the program reads its input.

    A run that fails is in the result, and the others go on. After Ctrl-C the result has the runs that ended.
    """
    session.check_can_time(runs)
    if not 0 < timeout < math.inf:
        raise UsageError(f"--timeout {timeout:g}: give a number of seconds above 0")
    options = Options(None, as_list(vm_options), paths_of(class_path), main, quiet=True, encoding=encoding)
    collectors = list(dict.fromkeys(paths_of(gc))) or list(USUAL_COLLECTORS)
    heaps = sorted({_heap_bytes(size) for size in as_list([heap] if isinstance(heap, int) else heap)})
    foreign_flags = _foreign_flags([*collectors, EPSILON])
    _check_options(options, collectors, foreign_flags, has_heaps=bool(heaps))
    largest_heap = _largest_heap(options)
    jdks = session.jdks_in(java)
    settings = list(plan(collectors, heaps or [None], jdks))
    baselines = _baselines(settings)
    with tempfile.TemporaryDirectory(prefix="minijvm-bench-", ignore_cleanup_errors=True) as scratch:
        prepared = _prepare(os.fspath(program), as_list(args), options, foreign_flags, stdin, Path(scratch))
        rounds = Rounds(prepared, [*settings, *baselines.values()], timeout, Path(scratch))
        interrupted = False
        try:
            rounds.carry_out(runs, progress or (lambda *_: None))
        except KeyboardInterrupt:
            interrupted = True
    found = rounds.figures()
    compared = [figures.above(found[each], found[baselines[each.java]]) for each in settings]
    if largest_heap:
        compared = [each._replace(heap_bytes=largest_heap) for each in compared]
    notes = [*rounds.notes(), *(session.without_namesake(_lacking(collectors, jdks)) if jdks else ())]
    return Comparison(
        prepared.path,
        list(prepared.args),
        session.machine(),
        runs,
        compared,
        [found[each] for each in baselines.values()],
        notes,
        interrupted,
        list(options.vm_options),
    )


def plan(collectors: Sequence[str], heaps: Sequence[int | None], jdks: Sequence[Jdk]) -> Iterator[Setting]:
    """List the settings: each of ours, and then its namesake, unless an earlier collector has the same."""
    for heap in heaps:
        compared = set()
        for name in collectors:
            yield Setting(name, heap)
            namesake = NAMESAKES.get(name)
            if namesake and namesake not in compared and (java := newest_with(namesake, jdks)):
                compared.add(namesake)
                yield Setting(name, heap, java)


def _lacking(collectors: Sequence[str], jdks: Sequence[Jdk]) -> list[str]:
    return [name for name in collectors if name in NAMESAKES and not newest_with(NAMESAKES[name], jdks)]


def _baselines(settings: Sequence[Setting]) -> dict[Jdk | None, Setting]:
    """Give each VM a run with epsilon. Its heap is the usual quarter of the memory, or the largest given."""
    memory = physical_memory()
    given = [each.heap_bytes for each in settings if each.heap_bytes and each.heap_bytes <= memory]
    heap = max([min(memory // 4, 16 << 30) // MB * MB, *given])
    return {each.java: Setting(EPSILON, heap, each.java, is_baseline=True) for each in settings}


def _heap_bytes(size: str) -> int:
    try:
        found = vm.number(size)
    except ValueError:
        found = 0
    if found < MB:
        raise UsageError(f"--heap {size}: give a size of at least 1m, such as 64m or 2g")
    return found


def _largest_heap(options: Options) -> int | None:
    """Give the size that `-Xmx` or its synonym sets, or None if the options leave it to the VM."""
    words = [
        word for word in options.vm_options if word.startswith("-Xmx") or vm.flag_name(word) == "MaxHeapSize"
    ]
    return vm.parse(words).flags.get("MaxHeapSize")


def _foreign_flags(collectors: Sequence[str]) -> dict[str, set[str]]:
    """Give each collector the flags that only others have. This refuses a wrong name or a faulty file."""
    known = {name: set(resolve(Options(name)).flags) for name in collectors}
    return {name: set().union(*known.values()) - own for name, own in known.items()}


def _check_options(
    options: Options, collectors: Sequence[str], foreign_flags: dict[str, set[str]], has_heaps: bool
) -> None:
    switches = {entry.switch for entry in COLLECTORS.values() if entry.switch}
    for word in options.vm_options:
        name = vm.flag_name(word)
        if name in switches:
            raise UsageError(f"{word}: choose the collectors to compare with --gc")
        if has_heaps and (word.startswith(("-Xms", "-Xmx")) or name in ("InitialHeapSize", "MaxHeapSize")):
            raise UsageError(f"{word} and --heap contradict each other")
    for collector in collectors:
        resolve(running.options_for(collector, options, foreign_flags[collector]))


def _prepare(
    path: str,
    args: Sequence[str],
    options: Options,
    foreign_flags: dict[str, set[str]],
    stdin: str | Callable[[], bytes],
    scratch: Path,
) -> Program:
    """Refuse a faulty program, and write the files that all its runs share."""
    builder = Builder.of(path, options)
    builder.verify()
    main_class = builder.main_class(options.main).replace("/", ".")
    program = Program(
        path, args, options, foreign_flags, main_class, scratch / "program.jar", scratch / "input"
    )
    with zipfile.ZipFile(program.jar, "w") as jar:
        for name, data in builder.classes.items():
            jar.writestr(f"{name}.class", data)
    if callable(stdin):
        program.stdin.write_bytes(stdin() if _reads_input(builder) else b"")
    else:
        program.stdin.write_bytes(stdin.encode())
    return program


def _reads_input(builder: Builder) -> bool:
    classes = filter(None, map(builder.class_file, builder.classes))
    codes = (method.code for cls in classes for method in cls.methods if method.code)
    operands = (instruction.operand for code in codes for instruction in code.instructions)
    members = {(each.owner, each.name) for each in operands if isinstance(each, MemberRef)}
    # `IO::readln` is no instruction's operand, so this looks for the name anywhere.
    return ("java/lang/System", "in") in members or any(
        b"readln" in data for data in builder.classes.values()
    )


class Rounds:
    """Runs each setting once in each round, so that a slow minute slows them all."""

    def __init__(self, program: Program, settings: Sequence[Setting], timeout: float, scratch: Path) -> None:
        self.program, self.timeout, self.scratch = program, timeout, scratch
        self.runs: dict[Setting, list[Run]] = {setting: [] for setting in settings}
        self.stopped = {
            setting: Stopped("not run", f"this machine has only {physical_memory() // MB} MB of memory")
            for setting in settings
            if (setting.heap_bytes or 0) > physical_memory()
        }

    def carry_out(self, rounds: int, progress: session.Progress) -> None:
        settings = [each for each in self.runs if each not in self.stopped]
        collectors = list(dict.fromkeys(each.gc for each in settings))
        order = [each for number in range(rounds) for each in (settings[::-1] if number % 2 else settings)]
        total = len(collectors) + len(order)
        for done, name in enumerate(collectors):
            progress(f"compiling for {name}", done, total)
            self._compile([each for each in settings if each.gc == name and not each.java])
        for done, setting in enumerate(order, len(collectors)):
            if setting not in self.stopped:
                heap = f" in {size_in_words(setting.heap_bytes)}" if setting.heap_bytes else ""
                progress(f"{'HotSpot ' * bool(setting.java)}{setting.gc}{heap}", done, total)
                self._run(setting)

    def _compile(self, settings: Sequence[Setting]) -> None:
        options = [json.dumps(each.options_for(self.program)) for each in settings]
        command = [*children.python("minijvm.bench.comparison.building"), self.program.path, *options]
        subprocess.run(command, input=b"", capture_output=True, env=runner.environment_for(self.scratch))

    def _run(self, setting: Setting) -> None:
        times = [
            run.process_seconds
            for each, runs in self.runs.items()
            if each.java == setting.java
            for run in runs
        ]
        timeout = self.timeout
        if setting.is_baseline and not times:
            self.stopped[setting] = Stopped("not run", "no other run ended well")
            return
        if setting.is_baseline:
            timeout = min(timeout, _BASELINE_FACTOR * max(times) + _BASELINE_SECONDS)
        try:
            self.runs[setting].append(running.run(self.program, setting, timeout, self.scratch))
        except Stopped as stopped:
            self.stopped[setting] = stopped
            self.runs[setting].clear()

    def figures(self) -> dict[Setting, Figures]:
        others = figures.other_outputs(self.runs)
        return {
            each: figures.figures_of(each, runs, self.stopped.get(each))._replace(
                other_output=others.get(each)
            )
            for each, runs in self.runs.items()
        }

    def notes(self) -> Iterator[str]:
        """Say what a reader must know before trusting the figures."""
        ours = [
            run for each, runs in self.runs.items() if not (each.java or each.is_baseline) for run in runs
        ]
        if ours and any(each.java and runs for each, runs in self.runs.items()):
            start = median(run.process_seconds - run.seconds for run in ours)
            yield (
                f"Our times leave out compiling, and {start:.2f} s to start and end the process."
                " HotSpot's include both."
            )
        if figures.output_varies(self.runs):
            yield "The program prints something else in each run, so the outputs were not compared."
        if ours and not any(run.pauses for run in ours):
            yield "None of our collectors had to collect. Try a smaller --heap, or more work."
        elif ours and max(run.seconds for run in ours) < _SHORT_SECONDS:
            yield "The runs are very short, so small differences mean little. Give the program more work."
