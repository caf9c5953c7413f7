"""Runs a program in this process, which can do so only once and should exit afterwards."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from minijvm.gc.flags import flags
from minijvm.runtime import host
from minijvm.runtime.process import VM_FAILED
from minijvm.runtime.program import Program
from minijvm.tools import files, program_files, vm_options
from minijvm.tools.building import Builder
from minijvm.tools.errors import Error
from minijvm.tools.options import Configuration, Options, resolve


def launch(program: str, arguments: Sequence[str], options: Options) -> int:
    """Returns the exit status."""
    configuration = resolve(options)
    builder, code = load(program, options, configuration)
    vm = configuration.vm
    properties = [f"{key}={value}" for key, value in vm.properties.items()]
    status = host.run(host.Launch(arguments, properties, vm.stack_bytes, vm.enable_assertions))
    if options.stats or options.count_barriers or status == VM_FAILED:
        from minijvm.tools import aftermath

        aftermath.report(builder, code, options, configuration)
    return status


def load(program: str, options: Options, configuration: Configuration) -> tuple[Builder, Program]:
    """Build the program, map it, and set the flags and the logs."""
    logs = []
    if configuration.vm.logs:
        from minijvm.tools import xlog

        logs = xlog.parse(configuration.vm.logs)
    if options.stats is not None:
        files.check_writable(options.stats)
    builder = Builder(program_files.find(program, options.class_path), options.quiet)
    runtime, code = builder.build(configuration.settings, options.main, may_fork=True)
    try:
        host.load(runtime, code)
    except OSError as error:
        raise Error(str(error)) from None
    for name, value in configuration.flags.items():
        setattr(flags, name, value)
    if configuration.vm.is_on("PrintFlagsFinal"):
        print_flags(configuration)
    if logs:
        xlog.start(logs)
    return builder, code


def print_flags(configuration: Configuration) -> None:
    collector = configuration.settings.build.collector
    print(*vm_options.final_flags(configuration.flags, configuration.vm, collector), sep="\n")
    sys.stdout.flush()
