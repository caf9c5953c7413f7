"""The commands and their options. Each imports its tool only when it is called."""

from __future__ import annotations

import os
from typing import Any

import click

from minijvm.cli.parsing import JavaCommand, together
from minijvm.gc.sizing import COLLECTORS
from minijvm.tools.errors import UsageError
from minijvm.tools.messages import say
from minijvm.tools.options import DEFAULT_COLLECTOR, Options, resolve

_COLLECTORS = "|".join(COLLECTORS)
_COUNT = click.IntRange(min=1)
_VM_OPTIONS = """\b
HotSpot's options:
  -Xms64m -Xmx1g -Xmn16m  The heap's first and greatest size, and young's.
  -Xss8m                  Each thread's stack.
  -Xlog:gc  -verbose:gc   Log the collections; see -Xlog:help.
  -XX:+Flag  -XX:Flag=N   Set a flag; see -XX:+PrintFlagsFinal.
  -Dkey=value  -ea        Set a property; enable assertions.
"""


def _split_class_path(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> list[str]:
    return [entry or "." for path in given for entry in path.split(os.pathsep)]


_class_path = click.option(
    "-cp",
    "--class-path",
    multiple=True,
    callback=_split_class_path,
    metavar="PATH",
    help="Further folders of classes and jars, separated by ':'.",
)
_code_options = together(
    click.option("--vm-options", multiple=True, hidden=True),
    _class_path,
    click.option("--main", metavar="CLASS", help="The class to start, if several have a main method."),
    click.option("--verify", is_flag=True, help="Check the heap and the cards around every pause."),
    click.option(
        "--drop-barrier",
        multiple=True,
        metavar="post|pre[@LINE]",
        help="Leave a barrier out, everywhere or on one line. Implies --verify.",
    ),
    click.option("--barrier", metavar="FILE.py", help="Use the barrier in this file."),
    click.option("--count-barriers", is_flag=True, help="Count the step at which each barrier ends."),
    click.option("--stress", type=_COUNT, metavar="N", help="Also collect at every Nth allocation."),
    click.option("--deterministic", is_flag=True, help="Make the same collections on every run."),
    click.option("--max-gcs", type=_COUNT, metavar="N", help="End the run after N collections."),
    click.option("--quiet", is_flag=True, help="Show no progress."),
)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="minijvm", message="minijvm %(version)s")
def minijvm() -> None:
    """A small, real JVM for seeing how write barriers and generational collectors work.

    PROGRAM is a .mj or .java file, a .class file, a jar, or a folder of sources or classes.
    """


@minijvm.command(cls=JavaCommand, epilog=_VM_OPTIONS)
@click.argument("program", required=False, metavar="PROGRAM")
@click.argument("args", nargs=-1)
@click.option("--gc", metavar=_COLLECTORS, help=f"The collector; {DEFAULT_COLLECTOR} by default.")
@_code_options
@click.option("--stats", metavar="FILE", help="Write a record of every pause, as JSON.")
def run(program: str | None, args: tuple[str, ...], **given: Any) -> int:
    """Compile and run a program. All that follows -- goes to the program."""
    from minijvm.tools import launcher

    options = Options(**given)
    if "-Xlog:help" in options.vm_options:
        from minijvm.tools import xlog

        click.echo(xlog.usage())
    elif program is not None:
        return launcher.launch(program, args, options)
    elif (configuration := resolve(options)).vm.is_on("PrintFlagsFinal"):
        launcher.print_flags(configuration)
    else:
        raise click.UsageError("Missing argument 'PROGRAM'.")
    return 0


@minijvm.command(cls=JavaCommand)
@click.argument("program")
@_class_path
def check(program: str, class_path: list[str]) -> None:
    """Report a program's errors, without running it."""
    from minijvm.tools import api

    api.check(program, class_path=class_path)


@minijvm.command(cls=JavaCommand)
@click.argument("program")
@click.option(
    "-d", "--directory", default=".", metavar="DIR", help="Where they go; the current folder by default."
)
@_class_path
def compile(program: str, directory: str, class_path: list[str]) -> None:
    """Write a program's class files."""
    from minijvm.tools import api

    api.compile(program, directory, class_path=class_path)


@minijvm.command(cls=JavaCommand)
@click.argument("program")
@click.option("--gc", multiple=True, metavar=_COLLECTORS, help="The collector. Repeat it to compare several.")
@click.option("--method", metavar="Class.name", help="Only this method, or this class.")
@click.option("--stage", type=click.Choice(["bytecode", "ir", "asm"]), help="List whole methods instead.")
@click.option("--library", is_flag=True, help="Also the library's code that the program reaches.")
@click.option("--json", "as_json", is_flag=True, help="Write the same facts as JSON.")
@_code_options
def inspect(
    program: str,
    gc: tuple[str, ...],
    method: str | None,
    stage: str | None,
    library: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Show each reference store with its barrier, as `run` executes it with the same options."""
    from minijvm.tools import results, terminal
    from minijvm.tools.inspection import view
    from minijvm.tools.inspection.inspector import Inspector

    collectors: list[str | None] = list(dict.fromkeys(gc[:1] if stage == "bytecode" else gc)) or [None]
    inspectors = [Inspector(program, Options(each, **given), method, library) for each in collectors]
    if stage:
        listings = [listing for inspector in inspectors for listing in inspector.listings(stage)]
    else:
        inspections = [inspector.stores() for inspector in inspectors]
    if as_json:
        click.echo(results.as_json({"listings": listings} if stage else {"collectors": inspections}))
        return
    with terminal.console() as console:
        if stage:
            view.show_listings(console, listings)
        else:
            view.show(console, inspections)


@minijvm.command()
@click.argument("name", required=False)
@click.option(
    "--gc", type=click.Choice(["serial", "g1"]), help="The collector; serial unless the demo is G1's."
)
@click.option("--json", "as_json", is_flag=True, help="Write the state of the heap at each step as JSON.")
@click.option("--quiet", is_flag=True, help="Show no progress.")
def demo(name: str | None, gc: str | None, as_json: bool, quiet: bool) -> None:
    """List the demos, or play one, by its name or its number."""
    from minijvm.tools import results, terminal
    from minijvm.tools.demo import recording, scripts, view

    if name is None:
        with terminal.console() as console:
            view.show_list(console, scripts.all_scripts())
        return
    script = scripts.find(name)
    gc = script.collector(gc)
    scenes = recording.record(script, gc, quiet)
    if as_json:
        click.echo(results.as_json({"demo": script.name, "gc": gc, "scenes": scenes}))
        return
    with terminal.console() as console:
        view.play(console, script, gc, scenes)


def invoke(words: list[str]) -> int:
    try:
        return minijvm.main(words or ["--help"], "minijvm", standalone_mode=False) or 0
    except click.Abort:
        raise KeyboardInterrupt from None
    except click.UsageError as error:
        say(UsageError(error.format_message()).report())
        say(f"See '{error.ctx.command_path if error.ctx else 'minijvm'} --help'.")
        return UsageError.status
