"""Connects `%%minijvm` and `%minijvm` to IPython."""

from __future__ import annotations

from typing import Any

from IPython.display import display

from minijvm.notebook import commands
from minijvm.notebook.cells import Cell
from minijvm.notebook.html import markup
from minijvm.notebook.html.markup import Html

_NAME = "minijvm"


def register(shell: Any) -> None:
    magics = _Magics(shell)
    shell.events.register("pre_run_cell", magics.note_cell)
    shell.register_magic_function(magics.minijvm, "line_cell", _NAME)


class _Magics:
    """The magic, and the notebook as its commands see it."""

    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._lines_above = 0

    def note_cell(self, about: Any) -> None:
        """Count the blank lines above the magic. IPython drops them, but the editor numbers them."""
        above, found, _ = about.raw_cell.partition(f"%%{_NAME}")
        self._lines_above = above.count("\n") if found and above.isspace() else 0

    def minijvm(self, line: str, cell: str | None = None) -> None:
        """Carry out a minijvm command, and show its results as tables and pictures.

        %%minijvm [run|inspect|view] [OPTIONS]   The rest of the cell is the Java program.
        %%minijvm lab check DIR                  The rest of the cell is the answer to that lab.
        %minijvm COMMAND ...                     Any command, such as `demo 1` or `lab start 1 lab1`.

        `%minijvm run --help` lists the options. `< FILE` gives the program its input.
        """
        try:
            commands.carry_out(self, line, None if cell is None else Cell(cell, self._lines_above + 1))
        except KeyboardInterrupt as interrupt:
            vars(interrupt)["_render_traceback_"] = lambda: ["minijvm: interrupted"]
            raise

    def show(self, html: Html) -> None:
        display({"text/html": markup.document(html), "text/plain": markup.as_text(html)}, raw=True)

    def show_markdown(self, text: str) -> None:
        display({"text/markdown": text, "text/plain": text}, raw=True)

    def add_cell(self, text: str) -> None:
        self._shell.set_next_input(text)
