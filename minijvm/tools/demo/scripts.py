"""A demo is a program in `programs/` whose comments tell its story.

Its opening comment gives `name:`, `title:`, and perhaps `options:`, `GC options:` or `only: GC`, where GC is
a collector. In `main`, a comment that starts with `GC:` is told under that one alone. A store that ends in
`// no post-write barrier` or `// no pre-write barrier` is compiled without it, and so is a load that ends in
`// no load barrier`. With `gate:` in the opening comment, its collector's gate arranges a race.
"""

from __future__ import annotations

import re
from pathlib import Path
from typing import Literal, NamedTuple, cast

from minijvm.jit.settings import DroppedBarrier
from minijvm.tools.demo.collectors import NAMES, WITH_CARDS
from minijvm.tools.errors import UsageError, did_you_mean

FOLDER = Path(__file__).with_name("programs")
NODE_CLASS = FOLDER / "Node.mj"
_BREAKPOINT = "WhiteBox.breakpoint();"


class Script(NamedTuple):
    number: int
    path: Path
    header: dict[str, str]
    lines: list[str]

    @property
    def name(self) -> str:
        return self.header["name"]

    @property
    def collectors(self) -> tuple[str, ...]:
        return (self.header["only"],) if "only" in self.header else WITH_CARDS

    def collector(self, wanted: str | None) -> str:
        if wanted not in (None, *self.collectors):
            raise UsageError(f"the demo {self.name} plays only under {' and '.join(self.collectors)}")
        return wanted or self.collectors[0]

    def vm_options(self, collector: str) -> list[str]:
        return f"{self.header.get('options', '')} {self.header.get(f'{collector} options', '')}".split()

    def dropped_barriers(self) -> tuple[DroppedBarrier, ...]:
        return tuple(
            DroppedBarrier(cast(Literal["pre", "post", "load"], found[1]), number)
            for number, line in enumerate(self.lines, 1)
            if (found := re.search(r"; // no (pre|post|load)(?:-write)? barrier$", line))
        )

    def step_before(self, line: int, collector: str) -> tuple[str, list[str]]:
        """Give the narration and the code that lead up to the breakpoint on this line."""
        start = max(
            n for n, text in enumerate(self.lines[: line - 1], 1) if _BREAKPOINT in text or " main(" in text
        )
        narration, code, is_told = [], [], True
        for text in self.lines[start : line - 1]:
            if found := re.fullmatch(rf" *// (?:({'|'.join(NAMES)}): )?(.*)", text):
                is_told = found[1] == collector if found[1] else is_told
                narration += [found[2]] * is_told
            elif text:
                code.append(text.removeprefix(" " * 8))
        return " ".join(narration), code


def all_scripts() -> list[Script]:
    scripts = []
    for number, path in enumerate(sorted(FOLDER.glob("Demo*.mj")), 1):
        text = path.read_text("utf-8")
        scripts.append(
            Script(number, path, dict(re.findall(r"(?m)^// ([\w ]+): (.*)$", text)), text.splitlines())
        )
    return scripts


def find(name: str) -> Script:
    scripts = {key: script for script in all_scripts() for key in (script.name, str(script.number))}
    if name not in scripts:
        raise UsageError(
            f"there is no demo '{name}'{did_you_mean(name, scripts, '; `minijvm demo` lists them')}"
        )
    return scripts[name]
