"""Puts the starter's function in the place of one that an answer lacks, or that does not translate.

So the cases that do not need that function still count. A stand-in says when it is first called, which tells
the grader that the case has needed it.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Collection
from pathlib import Path

from minijvm.labs.model import Lab

_CALLED = "minijvm: the starter's function stands in for "


def write_stand_ins(lab: Lab, file: Path) -> None:
    """Write a copy of the starter, in which each function of the collector tells of its first call."""
    starter = ast.parse((lab.folder / "answer.py").read_bytes())
    added = ["from minijvm import lowlevel as _lowlevel", "from minijvm.labs.kit import tell_grader as _say"]
    for node in starter.body:
        if isinstance(node, ast.FunctionDef) and lab.functions.get(node.name, "").startswith("minijvm.gc."):
            added.append(f"_calls_of_{node.name} = _lowlevel.static(_lowlevel.Atomic)")
            counting = f"_calls_of_{node.name}.fetch_and_add(1, _lowlevel.Order.RELAXED)"
            telling = f"if {counting} == 0: _say({_CALLED + node.name!r})"
            node.body.insert(ast.get_docstring(node) is not None, ast.parse(telling).body[0])
    file.write_text("\n".join([ast.unparse(starter), *added, ""]), "utf-8")


def called_in(stderr: str) -> list[str]:
    """List the stand-ins that a run has called."""
    return re.findall(rf"(?m)^{_CALLED}(\w+)$", stderr)


def functions_to_blame(report: str, answer: Path, names: Collection[str]) -> set[str]:
    """Give those of these functions that hold the report's line, or else call a helper that holds it."""
    place = re.match(rf"{re.escape(str(answer))}:(\d+)", report)
    defined = [node for node in ast.parse(answer.read_bytes()).body if isinstance(node, ast.FunctionDef)]
    blamed = {
        node.name for node in defined if place and node.lineno <= int(place[1]) <= (node.end_lineno or 0)
    }
    for _ in defined:
        helpers = blamed - set(names)
        blamed |= {
            node.name
            for node in defined
            if any(isinstance(used, ast.Name) and used.id in helpers for used in ast.walk(node))
        }
    return blamed & set(names)
