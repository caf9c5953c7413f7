"""Joins the files in `page/` and a run's data into one document, which needs nothing else."""

from __future__ import annotations

import dataclasses
import json
from pathlib import Path
from string import Template
from typing import Any

FOLDER = Path(__file__).with_name("page")
STYLES = ("page", "small")
SCRIPTS = (
    *("elements", "run", "charts", "ages", "lanes", "heading", "heap", "relocation", "objects", "cards"),
    *("details", "faults", "source", "allocations", "totals", "keyboard", "address", "layout", "main"),
)


def render(data: dict[str, Any]) -> str:
    # With no `<` in it, no text of the program's can end the script element or open a comment.
    packed = json.dumps(_plain(data), separators=(",", ":")).replace("<", "\\u003c")
    return Template(_read("page.html")).substitute(
        style="\n".join(_read(f"{name}.css") for name in STYLES),
        script="\n".join(_read(f"{name}.js") for name in SCRIPTS),
        data=packed,
    )


def _read(name: str) -> str:
    return (FOLDER / name).read_text("utf-8")


def _plain(value: Any) -> Any:
    """Make a value ready for JSON. A list of rows becomes a table, which names its columns only once."""
    if dataclasses.is_dataclass(value):
        value = vars(value)
    elif hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if not isinstance(value, list):
        return value
    if value and isinstance(value[0], dict):
        return {"columns": list(value[0]), "rows": [[row[name] for name in value[0]] for row in value]}
    return [_plain(each) for each in value]
