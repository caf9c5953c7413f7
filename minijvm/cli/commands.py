"""The commands and their options. Each imports its tool only when it is called."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Sequence
from operator import methodcaller
from typing import Any

import click

from minijvm import __version__
from minijvm.cli.lab import lab
from minijvm.cli.parameters import JavaCommand, run_options
from minijvm.cli.words import RUN_OPTIONS
from minijvm.platform import PROCESSORS
from minijvm.tools.demo import collectors as demo_collectors
from minijvm.tools.errors import UsageError
from minijvm.tools.options.resolving import Options, check_system, resolve
from minijvm.tools.running import launcher

WORK_ANYWHERE = ("check", "compile")  # They make no machine code.
_SOURCE_OPTIONS = ("--class-path", "--main", "--encoding")
_VM_OPTIONS = """\b
HotSpot's options:
  -Xms64m -Xmx1g -Xmn16m  The heap's first and greatest size, and young's.
  -Xss8m                  Each thread's stack.
  -Xlog:gc  -verbose:gc   Log the collections; see -Xlog:help.
  -XX:+Flag  -XX:Flag=N   Set a flag; see -XX:+PrintFlagsFinal.
  -Dkey=value  -ea        Set a property; enable assertions.
"""


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, message="minijvm %(version)s")
def minijvm() -> None:
    """A small, real JVM for seeing how write barriers and generational collectors work.

    PROGRAM is a .mj or .java file, a .class file, a jar, or a folder of sources or classes.
    """


@minijvm.command(cls=JavaCommand, epilog=_VM_OPTIONS)
@click.argument("program", required=False, metavar="PROGRAM")
@click.argument("args", nargs=-1)
@run_options(*RUN_OPTIONS)
def run(program: str | None, args: tuple[str, ...], **given: Any) -> int:
    """Compile and run a program. All that follows -- goes to the program."""
    options = Options(**given)
    if "-Xlog:help" in options.vm_options:
        from minijvm.tools.options import xlog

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
@run_options(*_SOURCE_OPTIONS)
def check(program: str, **given: Any) -> None:
    """Report a program's errors, and warn of missing classes and members, without running it."""
    from minijvm.tools import api

    api.check(program, **given)


@minijvm.command(cls=JavaCommand)
@click.argument("program")
@click.option(
    "-d", "--directory", default=".", metavar="DIR", help="Where they go; the current folder by default."
)
@run_options(*_SOURCE_OPTIONS)
def compile(program: str, directory: str, **given: Any) -> None:
    """Write a program's class files."""
    from minijvm.tools import api

    api.compile(program, directory, **given)


@minijvm.command(cls=JavaCommand)
@click.argument("program")
@click.option(
    "--gc",
    multiple=True,
    metavar=RUN_OPTIONS["--gc"].value,
    help=f"{RUN_OPTIONS['--gc'].help} Repeat it to compare several.",
)
@click.option(
    "--target",
    multiple=True,
    metavar="|".join(PROCESSORS),
    help="The processor to compile for; by default this machine's. Repeat it to compare both.",
)
@click.option("--method", metavar="Class.name", help="Only this method, or this class.")
@click.option(
    "--stage",
    type=click.Choice(["bytecode", "ir", "asm", "roots", "layout"]),
    help="List whole methods instead; or the roots at their safepoints; or the layouts of classes.",
)
@click.option("--plain", is_flag=True, help="Compile with no vectorising, unrolling or inlining.")
@click.option("--last-run", is_flag=True, help="The baseline, and what earlier runs found hot and optimised.")
@click.option("--library", is_flag=True, help="Also the library's code that the program reaches.")
@click.option("--json", "as_json", is_flag=True, help="Write the same facts as JSON.")
@run_options(*(name for name in RUN_OPTIONS if name not in ("--gc", "--stats", "--no-tables")))
def inspect(
    program: str,
    gc: tuple[str, ...],
    target: tuple[str, ...],
    method: str | None,
    stage: str | None,
    plain: bool,
    last_run: bool,
    library: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Show the barriers of each store and load, in the machine code of one tier or of both."""
    from minijvm.tools import terminal
    from minijvm.tools.inspection import view
    from minijvm.tools.inspection.inspector import Inspector
    from minijvm.tools.inspection.targets import Request, for_each
    from minijvm.tools.reports import results

    collectors: list[str | None] = list(dict.fromkeys(gc[:1] if stage == "bytecode" else gc)) or [None]
    requests = [
        Request(program, Options(each, **given), method, library, plain, last_run) for each in collectors
    ]

    def rows(find: Callable[[Inspector], Sequence[Any]]) -> list[Any]:
        return [each for found in for_each(requests, target, stage, find) for each in found]

    if as_json and stage in ("roots", "layout"):
        key, find = (
            ("safepoints", Inspector.safepoints) if stage == "roots" else ("layouts", Inspector.layouts)
        )
        click.echo(results.as_json({key: rows(find)}))
        return
    listings = rows(methodcaller("listings", stage)) if stage else []
    inspections = [] if stage else for_each(requests, target, stage, Inspector.stores)
    if as_json:
        click.echo(results.as_json({"listings": listings} if stage else {"collectors": inspections}))
    else:
        with terminal.console() as console:
            if stage:
                view.show_listings(console, listings)
            else:
                view.show(console, inspections)
    view.warn_of_errors(listings)


@minijvm.command()
@click.argument("name", required=False)
@click.option(
    "--gc",
    type=click.Choice(demo_collectors.NAMES),
    help="The collector; by default the first that the demo suits.",
)
@click.option("--json", "as_json", is_flag=True, help="Write the state of the heap at each step as JSON.")
@click.option("-o", "--output", metavar="FILE.html", help="Write the demo as a page of the heap viewer.")
@click.option("--quiet", is_flag=True, help="Show no progress.")
def demo(name: str | None, gc: str | None, as_json: bool, output: str | None, quiet: bool) -> None:
    """List the demos, or play one, by its name or its number."""
    from minijvm.tools import terminal
    from minijvm.tools.demo import recording, scripts, view
    from minijvm.tools.reports import results

    if name is None and output is not None:
        raise click.UsageError("Missing argument 'NAME'.")
    if name is None:
        with terminal.console() as console:
            view.show_list(console, scripts.all_scripts())
        return
    script = scripts.find(name)
    gc = script.collector(gc)
    scenes = recording.record(script, gc, quiet, output)
    if as_json:
        click.echo(results.as_json({"demo": script.name, "gc": gc, "scenes": scenes}))
    elif output is None:
        with terminal.console() as console:
            view.play(console, script, gc, scenes)


@minijvm.command(cls=JavaCommand, epilog=_VM_OPTIONS)
@click.argument("program")
@click.argument("args", nargs=-1)
@click.option("-o", "--output", required=True, metavar="FILE.html", help="The page to write.")
@run_options(*RUN_OPTIONS)
def view(program: str, args: tuple[str, ...], output: str, **given: Any) -> int:
    """Run a program, and write a page that shows its heap at each pause."""
    from minijvm.tools.viewer import command

    return command.view(program, args, Options(**given), output)


@minijvm.command(cls=JavaCommand)
@click.argument("words", nargs=-1, metavar="PROGRAM [ARGS]... | [SUITE]...")
@click.option(
    "--gc",
    multiple=True,
    metavar=RUN_OPTIONS["--gc"].value,
    help="A collector; repeat it. The suites take only those that HotSpot has too.",
)
@click.option("--heap", multiple=True, metavar="SIZE", help="For a PROGRAM: -Xms and -Xmx; repeat it.")
@click.option("--timeout", type=float, metavar="SECONDS", help="For each run of a PROGRAM; 300 by default.")
@run_options("--vm-options", *_SOURCE_OPTIONS)
@click.option("--only", multiple=True, metavar="NAME", help="An experiment, a row or a group; repeat it.")
@click.option("--runs", type=click.IntRange(min=1), default=3, metavar="N", help="Of each row; 3 by default.")
@click.option(
    "--java",
    multiple=True,
    metavar="PATH",
    help="A JDK or its java; repeat it. By default from JAVA_HOME or PATH.",
)
@click.option("--alone", is_flag=True, help="Do not run HotSpot.")
@click.option("--json", "json_file", metavar="FILE", help="Write every figure as JSON.")
@click.option("--plots", "plots_folder", metavar="DIR", help="Write plots there, as SVG.")
@click.option("--markdown", is_flag=True, help="Print the tables in Markdown.")
@click.option("--quiet", is_flag=True, help="Show no progress.")
def bench(**given: Any) -> None:
    """Compare collectors on your program, or on our suites, beside HotSpot's.

    A PROGRAM also takes HotSpot's options, such as -Xmn16m. All that follows -- goes to the program.
    SUITE is pauses, barriers, workloads, library, startup, compiling, scaling, latency or growth.
    """
    from minijvm.bench import command

    command.bench(**given)


minijvm.add_command(lab)


def invoke(words: list[str]) -> int:
    """Carry out a command, and give its exit status.

    This avoids click's `main`, which has statuses of its own for Ctrl-C and a closed pipe.
    """
    context = parse(in_our_spelling(words), "minijvm")
    if context is None:
        return 0
    if words[0] not in WORK_ANYWHERE:
        check_system()
    return carry_out(context)


def carry_out(context: click.Context) -> int:
    try:
        return context.command.invoke(context) or 0
    except click.UsageError as error:
        raise _refusal(error) from None


def parse(words: list[str], name: str) -> click.Context | None:
    """Read a command's options without carrying it out. Give None if it was enough to print the help."""
    try:
        context = minijvm.make_context(name, [*words])
        while isinstance(group := context.command, click.Group):
            chosen, command, words = group.resolve_command(context, [*words])
            assert command is not None
            context = command.make_context(chosen, [*words], parent=context)
    except click.exceptions.Exit:
        return None
    except click.UsageError as error:
        raise _refusal(error) from None
    return context


def _refusal(error: click.UsageError) -> UsageError:
    command = error.ctx.command_path if error.ctx else "minijvm"
    return UsageError(f"{error.format_message()}\nSee '{command} --help'.")


def in_our_spelling(words: list[str]) -> list[str]:
    """Turn the words that `java` and `git` take, such as `-version` and `help`, into ours."""
    first, *rest = words or ["help"]
    if first in ("help", "-help"):
        return [*rest, "--help"]
    if words == ["lab"]:
        return ["lab", "--help"]
    if first in ("-version", "--version"):
        return ["--version"]
    if first not in ("-h", "--help") and re.search(r"^-|[./]", first):
        raise UsageError(f"a command comes first, as in: minijvm run {shlex.join(words)}")
    return list(words)
