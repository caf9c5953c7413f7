"""Runs a program in this process, which can do so only once and should exit afterwards.

Every run comes this way, so a module that only some options need is imported where it is used.
"""

from __future__ import annotations

import functools
import os
import sys
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from minijvm.gc.build import BUILD
from minijvm.gc.interface.sizing import set_flags
from minijvm.runtime import host
from minijvm.runtime.examination import examination, shortage
from minijvm.runtime.process import VM_FAILED, process
from minijvm.runtime.program import Program
from minijvm.tools.building.builder import Builder
from minijvm.tools.errors import Error
from minijvm.tools.options import vm_options
from minijvm.tools.options.resolving import Configuration, Options, resolve, warn_if_heap_outgrows_container
from minijvm.tools.running.tiering import TieredRun

if TYPE_CHECKING:
    from minijvm.tools.heap.examiner import Examiner


def launch(program: str, arguments: Sequence[str], options: Options) -> int:
    """Run a program, and give its exit status."""
    return launch_with(lambda: Builder.of(program, options), resolve(options), arguments, options)


def launch_with(
    find_program: Callable[[], Builder],
    configuration: Configuration,
    arguments: Sequence[str],
    options: Options,
    once_loaded: Callable[[Program], None] | None = None,
    once_ended: Callable[[], None] = lambda: None,
    on_new_code: Callable[[], None] = lambda: None,
) -> int:
    """Run the program that `find_program` gives, and give its exit status.

    A faulty option is refused before the program is looked for. A caller that gives `once_loaded` follows
    the run, so the record of each pause is kept for it.
    """
    logs = []
    if configuration.vm.logs:
        from minijvm.tools.options import xlog

        logs = xlog.parse(configuration.vm.logs)
    if options.stats is not None:
        from minijvm.tools import files

        files.check_writable(options.stats)
    warn_if_heap_outgrows_container(configuration)
    if host.is_under_gdb():  # It is told of the code once, before the run.
        ahead = "all" if configuration.tiering.optimises else configuration.settings.ahead
        configuration = configuration.pinned(ahead)
    builder = find_program()
    code = load(builder, configuration, options.main)
    process.keeps_only_last_pause = not (options.stats or options.drop_barrier or once_loaded)
    if once_loaded:
        once_loaded(code)
    if configuration.vm.is_on("PrintFlagsFinal"):
        print_flags(configuration)
    if logs:
        xlog.start(logs)
    vm = configuration.vm
    class_path = {"java.class.path": ":".join(options.class_path)} if options.class_path else {}
    properties = [f"{key}={value}" for key, value in (class_path | vm.properties).items()]
    examination.is_wanted_at_exit = options.explain_heap
    examination.is_wanted_at_out_of_memory = options.explain_heap or vm.is_on("HeapDumpOnOutOfMemoryError")

    @functools.cache
    def examiner() -> Examiner:
        from minijvm.tools.heap.examiner import Examiner

        return Examiner(builder, configuration, code, options)

    tiered = TieredRun(builder, configuration, code, on_new_code)
    before = _cpu_times() if options.stats else {}
    launch = host.Launch(arguments, properties, vm.stack_bytes, vm.enable_assertions)
    launch = launch._replace(names_crashed_function=not configuration.settings.has_users_python())
    status = host.run(
        launch._replace(examine_heap=lambda: examiner().begin(), wake_compiler=tiered.wake_compiler)
    )
    ended_at = time.monotonic_ns()
    cpu_times = {name: ms - before[name] for name, ms in _cpu_times().items()} if before else {}
    once_ended()
    tiered.end(status)
    was_asked = examiner.cache_info().currsize > 0
    heap = examiner().finish() if was_asked or options.explain_heap or shortage.was_uncaught else None
    if vm.is_on("DumpPerfMapAtExit"):
        _write_perf_map()
    if options.stats or options.count_barriers or options.profile_allocations or status == VM_FAILED:
        from minijvm.tools.running import aftermath

        aftermath.report(builder, code, options, configuration, ended_at, cpu_times, heap)
    if options.drop_barrier and not options.quiet and status != VM_FAILED:
        from minijvm.tools.running import aftermath

        aftermath.explain_survival(configuration)
    return status


def _write_perf_map() -> None:
    from minijvm.tools import files

    lines = (f"{start:x} {size:x} {name}\n" for name, start, size in host.symbols() if size)
    files.write(f"/tmp/perf-{os.getpid()}.map", "".join(lines).encode(errors="replace"))


def _cpu_times() -> dict[str, float]:
    """Give the processor's time that all our threads have had so far, and the kernel's part of it."""
    import resource  # Not every system that can compile a program has this module.

    usage = resource.getrusage(resource.RUSAGE_SELF)
    return {"cpu_ms": (usage.ru_utime + usage.ru_stime) * 1e3, "system_ms": usage.ru_stime * 1e3}


def load(builder: Builder, configuration: Configuration, main: str | None = None) -> Program:
    """Build the program, map it, and set the flags."""
    runtime, code = builder.build(configuration.settings, main)
    try:
        host.load(runtime, code)
    except OSError as error:
        raise Error(str(error)) from None
    BUILD.become(configuration.settings.build)
    set_flags(configuration.flags)
    if host.is_under_gdb():
        from minijvm.tools.debugger import jit_interface

        jit_interface.describe_run(builder, code, configuration.settings)
    return code


def print_flags(configuration: Configuration) -> None:
    collector = configuration.settings.build.collector
    print(*vm_options.final_flags(configuration.flags, configuration.vm, collector), sep="\n")
    sys.stdout.flush()
