"""`minijvm lab`, and its commands. Each imports the labs only when it is called."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import click

from minijvm.cli.parameters import JavaCommand, run_options
from minijvm.tools.options.resolving import Options

F = TypeVar("F", bound=Callable[..., Any])

_labs = click.option(
    "--labs", envvar="MINIJVM_LABS", metavar="FOLDER", help="Further labs; or set MINIJVM_LABS."
)
_lab = click.option("--lab", metavar="NAME", help="Which lab it is, whatever the folder says.")


def _grading(command: F) -> F:
    for option in (
        click.option("--json", "json_file", metavar="FILE", help="Write the verdict on each case as JSON."),
        click.option(
            "--seconds",
            type=click.IntRange(1, 3600),
            metavar="N",
            help="Processor time for each case; 3 by default.",
        ),
        click.option("--hidden", metavar="FOLDER", help="Also run the programs in this folder."),
        _labs,
    ):
        command = option(command)
    return command


@click.group()
def lab() -> None:
    """Course labs: write a part of the collector, and have it graded."""


@lab.command("list")
@_labs
def list_labs(labs: str | None) -> None:
    """List the labs, in teaching order."""
    from minijvm.labs import command

    command.list_labs(labs)


@lab.command()
@click.argument("name")
@click.argument("directory", metavar="DIR")
@_labs
def start(**given: Any) -> None:
    """Write a lab's handout, starter and programs. NAME may be its number."""
    from minijvm.labs import command

    command.start(**given)


@lab.command(cls=JavaCommand)
@click.argument("directory", metavar="DIR")
@click.argument("name", required=False, metavar="[CASE]")
@click.argument("args", nargs=-1)
@click.option("--reference", is_flag=True, help="Use the reference instead of the answer.")
@_lab
@_labs
@run_options("--vm-options", "--count-barriers", "--stress", "--stats", "--quiet")
def run(
    directory: str,
    name: str | None,
    args: tuple[str, ...],
    reference: bool,
    lab: str | None,
    labs: str | None,
    **given: Any,
) -> int:
    """Run one case with the answer in DIR, or list the cases. It takes -Xlog and -XX options."""
    from minijvm.labs import command

    return command.run(directory, name, args, reference, lab, labs, Options(**given))


@lab.command()
@click.argument("directory", metavar="DIR")
@_lab
@_grading
@click.option("--gradescope", metavar="FILE", help="Write Gradescope's results.json.")
def check(**given: Any) -> int:
    """Grade the answer in DIR, which may be a zip. The exit status is 0 if it passes, and 1 if not."""
    from minijvm.labs import command

    return command.check(**given)


@lab.command()
@click.argument("name")
@click.argument("directory", metavar="FOLDER|ZIP")
@click.option("--csv", "csv_file", required=True, metavar="FILE", help="Write a row for each submission.")
@_grading
def grade(**given: Any) -> None:
    """Grade a class's answers to the lab NAME, as Canvas, Moodle or GitHub Classroom exports them."""
    from minijvm.labs import command

    command.grade_all(**given)
