"""Finds the labs, ours and an instructor's, and reads their descriptions. docs/teaching.md has the format."""

from __future__ import annotations

import os
import re
import tomllib
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from minijvm.gc.interface.collectors import COLLECTORS
from minijvm.labs.model import STAGES, Case, Lab, Stage
from minijvm.tools.building.program_files import SOURCE_SUFFIXES
from minijvm.tools.errors import UsageError, did_you_mean
from minijvm.tools.reports.results import Rows

AnyPath = str | os.PathLike[str]

COURSE = Path(__file__).with_name("course")
FORMAT = 1
DEFAULT_GC = "serial"

# The keys of each table, with a value of the right shape.
_SHARED = {"program": "", "vm_options": [""], "hints": {"": ""}, "slack": 0.0, "points": 0.0}
_CASE = _SHARED | {"name": "", "about": "", "args": [""], "probe": {"": 0}, "counts": [""], "hint": ""}
_ECONOMY = _CASE | {"limits": {"": 0}}
_CASES: dict[str, object] = {stage: [{}] for stage in STAGES}
_LAB = {"format": 0, "number": 0, "title": "", "minutes": 0, "gc": "", "functions": {"": ""}, "reference": ""}
_LAB |= {"whole_collector": False}


def all_labs(more: AnyPath | None = None) -> list[Lab]:
    """List the labs in teaching order.

    `more` is a lab's folder, or a folder of them. A lab there replaces one of ours that has the same name.
    """
    files = sorted(COURSE.glob("*/lab.toml"))
    if more is not None:
        own = [*Path(more).glob("lab.toml"), *sorted(Path(more).glob("*/lab.toml"))]
        if not own:
            raise UsageError(f"--labs {more}: there is no lab.toml there, or in a folder there")
        files += own
    labs = {lab.name: lab for lab in map(_read_lab, files)}
    return Rows(sorted(labs.values(), key=lambda lab: lab.number))


def find_lab(name: str, more: AnyPath | None = None, hidden: AnyPath | None = None) -> Lab:
    """Find a lab by its name or number. The programs in `hidden` become further cases."""
    labs = all_labs(more)
    for lab in labs:
        if name in (lab.name, str(lab.number)):
            if hidden is None:
                return lab
            folder = Path(hidden).resolve()
            return _with_cases(lab._replace(hidden=folder), _hidden_cases(lab, folder))
    advice = did_you_mean(name, [lab.name for lab in labs], "; `minijvm lab list` shows them")
    raise UsageError(f"{name!r}: there is no such lab{advice}")


def _read_lab(file: Path) -> Lab:
    table, folder = _read(file), file.parent.resolve()
    if table.get("format") != FORMAT:
        raise UsageError(f"{file}: this minijvm reads labs that say `format = {FORMAT}`")
    _check(table, _LAB | _SHARED | _CASES, str(file), required=("title",))
    gc = table.get("gc", DEFAULT_GC)
    if gc not in COLLECTORS and not gc.endswith(".py"):
        advice = did_you_mean(gc, COLLECTORS, f"; choose from {', '.join(COLLECTORS)}, or give a FILE.py")
        raise UsageError(f"{file}: there is no collector {gc!r}{advice}")
    lab = Lab(
        name=folder.name.replace("_", "-"),
        number=table.get("number", 99),
        title=table["title"],
        minutes=table.get("minutes", 60),
        folder=folder,
        gc=str(folder / gc) if gc.endswith(".py") else gc,
        functions=table.get("functions", {}),
        cases=(),
        defaults={key: table[key] for key in _SHARED if key in table},
        reference=(folder / table["reference"]).resolve() if "reference" in table else None,
        whole_collector=table.get("whole_collector", False),
    )
    if lab.whole_collector and lab.functions:
        raise UsageError(f"{file}: a lab has either [functions] or `whole_collector`")
    if lab.reference and (not lab.is_code or lab.reference == folder / "answer.py" or lab.reference.is_dir()):
        raise UsageError(
            f"{file}: `reference` must name a file that has the [functions], and not the starter"
        )
    for needed in ("handout.md", lab.answer_file):
        if not (folder / needed).is_file():
            raise UsageError(f"{file}: the lab has no {needed}")
    lab = _with_cases(lab, list(_cases(lab, table, file, is_hidden=False)))
    if not lab.graded:
        raise UsageError(f"{file}: the lab has no case to grade")
    return lab


def _hidden_cases(lab: Lab, folder: Path) -> list[Case]:
    """List the cases that `cases.toml` describes, and a safety case for each other program."""
    file = folder / "cases.toml"
    table = _read(file) if file.exists() else {}
    _check(table, _CASES, str(file))
    described = {case.get("program") for cases in table.values() for case in cases}
    table["safety"] = table.get("safety", []) + [
        {"name": program.name, "program": program.name, "args": []}
        for program in sorted(folder.glob("*"))
        if program.suffix in SOURCE_SUFFIXES and program.name not in described
    ]
    if not any(table.values()):
        raise UsageError(f"--hidden {folder}: there is no .mj or .java file there, and no cases.toml")
    return list(_cases(lab, table, file, is_hidden=True))


def _cases(lab: Lab, table: Mapping[str, Any], file: Path, is_hidden: bool) -> Iterator[Case]:
    for stage in STAGES:
        for number, own in enumerate(table.get(stage, []), 1):
            place = f"{file}: [[{stage}]] number {number}"
            is_counted = stage in ("economy", "prediction") and not own.get("limits")
            shapes = _ECONOMY if stage == "economy" else _CASE
            _check(own, shapes, place, required=("name", "counts") if is_counted else ("name",))
            case = _case(lab, stage, own, file.parent.resolve(), is_hidden)
            if not case.program.is_file():
                raise UsageError(f"{place}: `program` must name a file, and {case.program} is none")
            if stage != "observe" and (stage == "prediction") == lab.is_code:
                raise UsageError(f"{place}: a lab has either [functions] or predictions")
            yield case


def _case(lab: Lab, stage: Stage, own: Mapping[str, Any], folder: Path, is_hidden: bool) -> Case:
    shared: Mapping[str, Any] = lab.defaults
    given = {**shared, **own}
    return Case(
        name=own["name"],
        stage=stage,
        about=own.get("about", ""),
        program=folder / own["program"] if "program" in own else lab.folder / shared.get("program", ""),
        args=tuple(own.get("args", [re.sub("-(.)", lambda found: found[1].upper(), own["name"])])),
        vm_options=(*shared.get("vm_options", ()), *own.get("vm_options", ())),
        probe=own.get("probe", {}),
        counts=tuple(dict.fromkeys([*own.get("counts", ()), *own.get("limits", ())])),
        slack=given.get("slack", 0),
        hint=own.get("hint", ""),
        hints=shared.get("hints", {}) | own.get("hints", {}),
        points=given.get("points", 1),
        is_hidden=is_hidden,
        limits=own.get("limits", {}),
    )


def _with_cases(lab: Lab, more: list[Case]) -> Lab:
    cases = sorted([*lab.cases, *more], key=lambda case: STAGES.index(case.stage))
    for name, count in Counter(case.name for case in cases).items():
        if count > 1:
            raise UsageError(f"the lab {lab.name} has {count} cases named {name!r}")
    return lab._replace(cases=tuple(cases))


def _read(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text("utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise UsageError(f"{file}: {getattr(error, 'strerror', error)}") from None


def _check(
    table: Mapping[str, Any], shapes: Mapping[str, object], place: str, required: tuple[str, ...] = ()
) -> None:
    for key, value in table.items():
        if key not in shapes:
            raise UsageError(f"{place}: there is no key `{key}`{did_you_mean(key, shapes)}")
        if not _fits(value, shapes[key]):
            raise UsageError(f"{place}: `{key}` must be {_described(shapes[key])}")
    for key in required:
        if not table.get(key):
            raise UsageError(f"{place}: `{key}` is missing")


def _fits(value: object, shape: object) -> bool:
    if isinstance(shape, list):
        return isinstance(value, list) and all(_fits(each, shape[0]) for each in value)
    if isinstance(shape, dict):
        return isinstance(value, dict) and (not shape or _fits(list(value.values()), [shape[""]]))
    if isinstance(shape, float):
        return isinstance(value, int | float) and 0 <= value < 1e9
    return isinstance(value, type(shape))


def _described(shape: object) -> str:
    if isinstance(shape, list):
        return f"a list, each item {_described(shape[0])}"
    if isinstance(shape, dict):
        return f"a table, each value {_described(shape[''])}" if shape else "a table"
    if isinstance(shape, bool):
        return "true or false"
    return {str: "a string", int: "a whole number", float: "a number, 0 or more"}[type(shape)]
