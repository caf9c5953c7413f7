"""Works out the functions and source lines that each instruction belongs to.

LLVM's own debug information would not do for gdb. Java methods are inlined before LLVM sees them, so a "line"
of Java code there is only the number of a position.
"""

from __future__ import annotations

import ast
import functools
import os
from collections.abc import Iterator
from typing import NamedTuple

from minijvm.lowlevel.source import tree_of
from minijvm.runtime.program import JAVA_FILE, Position
from minijvm.tools.reports.debug_info import DebugInfo, Frame
from minijvm.tools.reports.places import Places, method_name


class Line(NamedTuple):
    function: str
    path: str
    number: int


class Span(NamedTuple):
    """Instructions that belong to the same lines."""

    start: int
    end: int
    lines: tuple[Line, ...]  # The compiled function's line, and then that of each function inlined into it.


class Function(NamedTuple):
    name: str
    start: int
    end: int
    spans: list[Span]  # They cover it all, unless it has no source.


class Sources:
    """Turns LLVM's frames into lines of Java and of Python."""

    def __init__(self, places: Places) -> None:
        self._places = places
        self._lines_of = functools.cache(self._find_lines)
        self._python_names = functools.cache(_python_names)

    def function(self, symbol: str, start: int, end: int, info: DebugInfo) -> Function:
        """Describe one function of machine code. An instruction with no line joins those before it."""
        changes: list[tuple[int, tuple[Line, ...]]] = []
        for address in info.changes_between(start, end):
            frames = info.frames_at(address)
            lines = tuple(line for frame in reversed(frames) for line in self._lines_of(frame))
            if lines and all(frame.line for frame in frames) and not (changes and changes[-1][1] == lines):
                changes.append((address, lines))
        if not changes:
            return Function(symbol, start, end, [])
        if changes[0][0] != start:  # The prologue keeps a row of its own, which tells gdb where it ends.
            changes.insert(0, (start, changes[0][1][:1]))
        ends = [*(address for address, _ in changes[1:]), end]
        spans = [Span(first, last, lines) for (first, lines), last in zip(changes, ends, strict=True)]
        return Function(spans[0].lines[0].function, start, end, spans)

    def _find_lines(self, frame: Frame) -> list[Line]:
        if frame.file != JAVA_FILE:
            name = self._python_names(frame.file).get(frame.line, os.path.basename(frame.file))
            return [Line(name, os.path.abspath(frame.file), frame.line)]
        return [self._java_line(each) for each in self._places.call_chain(frame.line)][::-1]

    def _java_line(self, position: Position) -> Line:
        if position.line <= 0:  # A lambda's class, for one. Given line 0, gdb would show some other line.
            return Line(method_name(position), "(no source)", 1)
        return Line(method_name(position), self._places.full_path(position), position.line)


def _python_names(path: str) -> dict[int, str]:
    """Give the name of the function that each line of a file lies in."""
    return {
        line: name
        for name, node in _definitions(tree_of(path), "")
        for line in range(node.lineno - len(node.decorator_list), (node.end_lineno or 0) + 1)
    }


def _definitions(outer: ast.AST, prefix: str) -> Iterator[tuple[str, ast.FunctionDef]]:
    """Give each `def` with its name, an outer one before those in it. A method's name has its class."""
    for node in ast.iter_child_nodes(outer):
        if isinstance(node, ast.FunctionDef):
            yield prefix + node.name, node
        if isinstance(node, ast.stmt):
            yield from _definitions(node, f"{node.name}." if isinstance(node, ast.ClassDef) else prefix)
