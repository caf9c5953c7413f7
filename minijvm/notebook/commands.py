"""Carries out the line of a magic.

The command line's own commands parse it. The work is done in a child process, so a program cannot harm the
kernel, and an interrupt ends it as Ctrl-C does. A command with nothing to draw just prints into the cell.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any, Protocol

from minijvm.cli import commands as command_line
from minijvm.labs import catalogue, folders
from minijvm.labs.model import Grade
from minijvm.notebook.cells import Cell
from minijvm.notebook.html import grades, inspections, runs, scenes
from minijvm.notebook.html.markup import Html
from minijvm.notebook.streams import Streams
from minijvm.tools import api, files
from minijvm.tools.building.program_files import SOURCE_SUFFIXES
from minijvm.tools.demo import scripts
from minijvm.tools.demo.model import Scene
from minijvm.tools.errors import Error, Rejected, UsageError, did_you_mean
from minijvm.tools.inspection.model import Inspection, Layout, Listing, Safepoint
from minijvm.tools.options.resolving import Options, check_system
from minijvm.tools.reports.results import from_json
from minijvm.tools.running import children

_TAKE_A_PROGRAM = ("run", "inspect", "view", "check", "compile", "bench")
_NO_CELL = "--no-cell"


class Notebook(Protocol):
    def show(self, html: Html) -> None: ...

    def show_markdown(self, text: str) -> None: ...

    def add_cell(self, text: str) -> None: ...


def carry_out(notebook: Notebook, line: str, cell: Cell | None) -> None:
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""  # Only a `#` that stands alone starts a comment.
    try:
        words = list(takewhile(lambda word: word != "#", lexer))
    except ValueError as error:
        raise UsageError(f"{line}: {str(error).lower()}") from None
    with tempfile.TemporaryDirectory(prefix="minijvm-") as folder:
        command = _Command(notebook, words, cell, Path(folder))
        try:
            command.carry_out()
        except Error as error:
            raise command.retold(error) from None
        finally:
            command.streams.finish()


class _Command:
    def __init__(self, notebook: Notebook, words: list[str], cell: Cell | None, folder: Path) -> None:
        self._notebook, self._words, self._cell = notebook, words, cell
        self._sources, self._page, self._json = folder / "cell", folder / "page.html", folder / "found.json"
        self._private = [f"{self._sources}{os.sep}", f"minijvm: wrote {self._page}\n"]
        self.streams = Streams(self._private)
        self._stdin = b""
        self._adds_cell = True

    def carry_out(self) -> None:
        self._take_own_words()
        name, *rest = self._words = self._completed()
        if not (parsed := command_line.parse(self._words, "%minijvm")):
            return
        if name in command_line.WORK_ANYWHERE:
            command_line.carry_out(parsed)
            return
        check_system()
        given = dict(parsed.params)
        special: dict[str, Callable[..., None]] = {
            "run": self._run,
            "view": self._run,
            "inspect": self._inspect,
            "demo": self._demo,
            "lab list": self._list_labs,
            "lab start": self._start_lab,
            "lab check": self._check_lab,
            "lab grade": self._grade_class,
        }
        draw = special.get(f"lab {rest[0]}" if name == "lab" else name)
        if draw and not given.pop("as_json", False):
            draw(**given)
        else:
            self._print()

    def retold(self, error: Error) -> Error:
        """Give the error without our temporary paths. IPython must not repeat what the child has printed."""
        retold = type(error)(self.streams.tidied(str(error)))
        if str(retold)[:200] in self.streams.errors:
            vars(retold)["_render_traceback_"] = lambda: [f"minijvm: exit status {error.status}"]
        return retold

    def _show(self, html: Html) -> None:
        self.streams.finish()
        if html:
            self._notebook.show(Html(self.streams.tidied(html)))

    def _take_own_words(self) -> None:
        """Take out the two things that only a magic has."""
        words = self._words
        if words[:2] == ["lab", "start"] and _NO_CELL in words:
            words.remove(_NO_CELL)
            self._adds_cell = False
        own = list(takewhile(lambda word: word != "--", words))
        if ">" in own or ">>" in own:
            raise UsageError("a magic prints only into its cell; to fill a file, use !minijvm ... > FILE")
        for at, word in enumerate(own):
            if re.fullmatch("<[^>]+", word):  # As a shell does, take `<FILE` for `< FILE`.
                words[at : at + 1] = "<", word[1:]
                break
        if "<" in words:
            _, *file = words[(at := words.index("<")) : at + 2]
            del words[at : at + 2]
            if not file:
                raise UsageError("< needs the file that holds the program's input")
            try:
                self._stdin = Path(*file).read_bytes()
            except OSError as error:
                raise UsageError(f"{file[0]}: cannot be read: {error.strerror}") from None

    def _completed(self) -> list[str]:
        """Add what a magic may leave out: `run`, the cell's program, and the viewer's file."""
        words, known = self._words, command_line.minijvm.commands
        if self._cell is None:
            name, *rest = command_line.in_our_spelling(words)
        elif words and words[0] in known:
            name, *rest = words
        elif words and (advice := did_you_mean(words[0], known, cutoff=0.75)) and words[0].isalpha():
            raise UsageError(f"{words[0]}: there is no such command{advice}")
        else:
            name, rest = "run", words
        if self._cell is not None and name in _TAKE_A_PROGRAM:
            if rest and rest[0].endswith(SOURCE_SUFFIXES):
                raise UsageError(
                    f"the cell is the program. For a file, write: %minijvm {name} {shlex.join(rest)}"
                )
            self._sources.mkdir()
            rest = [str(self._cell.write_program(self._sources)), *rest]
        elif self._cell is not None and words[:2] != ["lab", "check"]:
            raise UsageError(
                f"this command takes no cell, so write it with one %: %minijvm {shlex.join(words)}"
            )
        return [name, *[f"--output={self._page}"] * (name == "view"), *rest]

    def _child(self, *options: str, good: Sequence[int] = (0,)) -> str:
        """Run the command with further options, and give its standard output. Only its errors are shown."""
        at = 2 if self._words[0] == "lab" else 1
        self.streams = Streams(self._private, [2])
        words = [*self._words[:at], *options, *self._words[at:]]
        child = children.run_minijvm(words, self._stdin, echo=self.streams)
        if child.returncode not in good:
            raise api.error_of(child)
        return self.streams.tidied(child.stdout.decode(errors="replace"))

    def _print(self) -> None:
        child = children.run_minijvm(self._words, self._stdin, echo=self.streams)
        if child.returncode in (UsageError.status, Rejected.status):
            raise api.error_of(child)

    def _run(self, program: str | None, args: Sequence[str], output: str | None = None, **given: Any) -> None:
        options = Options(**given)
        if program is None or "-Xlog:help" in options.vm_options:
            return self._print()
        try:
            result = api.run_with(
                program, args, options._replace(no_tables=True), output, self._stdin, echo=self.streams
            )
        except KeyboardInterrupt:
            self._show(runs.viewer(self._page))  # It has the run up to here.
            raise
        return self._show(runs.findings(result, options.count_barriers, not options.no_tables))

    def _inspect(self, **_: object) -> None:
        ((key, found),) = json.loads(self._child("--json")).items()
        drawings: dict[str, tuple[Any, Callable[[Any], Html]]] = {
            "collectors": (list[Inspection], inspections.stores),
            "listings": (list[Listing], inspections.listings),
            "safepoints": (list[Safepoint], inspections.safepoints),
            "layouts": (list[Layout], inspections.layouts),
        }
        kind, draw = drawings[key]
        self._show(draw(from_json(kind, found)))

    def _demo(self, name: str | None, output: str | None, **_: object) -> None:
        if name is None:
            return self._print() if output else self._show(scenes.catalogue(scripts.all_scripts()))
        found = json.loads(self._child("--json"))
        if output:
            return self._show(runs.viewer(Path(output)))
        title = f"{scripts.find(name).header['title']} ({found['gc']})"
        return self._show(scenes.steps(from_json(list[Scene], found["scenes"]), found["gc"], title))

    def _list_labs(self, labs: str | None) -> None:
        self._show(grades.catalogue(catalogue.all_labs(labs)))

    def _start_lab(self, name: str, directory: str, labs: str | None) -> None:
        """Start a lab, and show its handout. A cell is run again and again, so a started one is no error."""
        lab, is_new = catalogue.find_lab(name, labs), True
        with suppress(UsageError):
            is_new = folders.lab_name_in(directory) != lab.name
        if is_new:
            folders.start(lab, directory)
        answer = Path(directory, lab.answer_file)
        source = folders.read_submitted(answer if answer.exists() else lab.folder / lab.answer_file)
        line = shlex.join(["lab", "check", directory, *(["--labs", labs] if labs else [])])
        cell = f"%%minijvm {line}\n" + source.decode("utf-8-sig", "replace").lstrip("\n")
        self._notebook.show_markdown(lab._repr_markdown_())
        self._show(grades.answer_cell(cell, answer, is_new))
        if is_new and self._adds_cell:
            self._notebook.add_cell(cell)

    def _check_lab(self, directory: str, lab: str | None, labs: str | None, **given: Any) -> None:
        if self._cell is not None:
            if not os.path.isdir(directory):
                advice = f"%minijvm lab start NAME {shlex.quote(directory)}"
                raise UsageError(f"{directory}: there is no such folder; make it with {advice}")
            found = catalogue.find_lab(lab or folders.lab_name_in(directory), labs)
            files.write(Path(directory, found.answer_file), self._cell.as_bytes())
        self._show(grades.report(from_json(Grade, self._graded(given["json_file"], (0, 1)))))

    def _grade_class(self, json_file: str | None, **_: object) -> None:
        self._show(grades.of_class(from_json(dict[str, Grade], self._graded(json_file, (0,)))))

    def _graded(self, json_file: str | None, good: Sequence[int]) -> Any:
        self._child(f"--json={self._json}", good=good)  # A later --json, the user's own, takes its place.
        return json.loads(Path(json_file or self._json).read_bytes())
