"""Draws a demo's scenes: one at a time on a terminal, straight through in a pipe."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence

import click
from rich.console import Console
from rich.text import Text

from minijvm.tools.demo import collectors, facts
from minijvm.tools.demo.model import Area, Object, Scene
from minijvm.tools.demo.scripts import Script
from minijvm.tools.messages import wrap

CARDS_PER_ROW = 8
CARD_BYTES = 512
_SPACE_STYLES = {"old": "blue", "survivor": "yellow", "free": "dim"} | dict.fromkeys(
    ("eden", "young", "heap"), "green"
)
_RELOCATION_STYLES = {"": "", "chosen": "bold white on red", "emptied": "bold yellow"}
_REGIONS_LEGEND = """\
[A ] a node    (a ) an unreachable node    ░░ the VM's own objects
<a > an original that is forwarded         {A } a copy that is not published
└─2─┘ region 2; under it CHOSEN if it is to be emptied, and then EMPTIED"""
_LEGEND = """\
[A ] a node    (a ) an unreachable node    ░░ the VM's own objects
└─2─┘ card 2, above its state; no collection reads a state in parentheses"""


def show_list(console: Console, scripts: Sequence[Script]) -> None:
    width = max(len(script.name) for script in scripts)
    for script in scripts:
        console.print(
            Text.assemble(
                f"{script.number:>2}  ", (f"{script.name:<{width}}  ", "bold"), script.header["title"]
            )
        )
    other = collectors.WITH_CARDS[-1]
    console.print(f"\nPlay one with `minijvm demo NAME`, and add `--gc {other}` to compare.")


def play(console: Console, script: Script, collector: str, scenes: Sequence[Scene]) -> None:
    columns = min(console.width, 132) if console.is_terminal else 80
    is_stepped = console.is_terminal and sys.stdin is not None and sys.stdin.isatty()
    console.print(f"{script.header['title']} ({collector})", style="bold")
    console.print(_LEGEND if scenes[0].cards else _REGIONS_LEGEND, style="dim")
    end = drawn_end(scenes)
    for index, scene in enumerate(scenes):
        if index and is_stepped and not _go_on(console):
            return
        console.print(f"\nStep {index + 1} of {len(scenes)}", style="bold")
        console.print(*wrap(scene.narration, columns - 1), sep="\n")
        console.print("", *(f"    {code}" for code in scene.code), "", sep="\n", style="cyan")
        for line in _heap(scene, end, 16 if columns > 16 * CARDS_PER_ROW + 2 else 8):
            console.print(line, no_wrap=True, crop=True)
        console.print()
        changes = facts.changes(scenes[index - 1], scene) if index else ()
        for label, fact in [*changes, *facts.state(scene, collector)]:
            lines = wrap(fact, max(columns - 15, 20))
            line = Text.assemble((f"  {label:<11} ", "dim"), f"\n{'':14}".join(lines))
            line.highlight_words([facts.FREED], "bold red")
            console.print(line)


def drawn_end(scenes: Sequence[Scene]) -> int:
    """Give the address up to which the heap is drawn. Regions that are never used are left out."""
    return max(area.end for scene in scenes for area in scene.areas if scene.cards or area.name != "free")


def card_label(scene: Scene, number: int) -> str:
    """Give a card's state. One that no collection reads is in parentheses."""
    state, start = scene.cards[number], scene.areas[0].start + number * CARD_BYTES
    space = next(area.name for area in scene.areas if area.start <= start < area.end)
    if space == "old":
        return "DIRTY" if state == "dirty" else state
    return "" if space == "free" else f"({state})"


def _go_on(console: Console) -> bool:
    console.print("Press any key for the next step, or q to quit.", style="dim", end="")
    try:
        key = click.getchar()
    except EOFError:
        key = "q"
    console.file.write("\r\x1b[K")
    return key != "q"


def _heap(scene: Scene, end: int, card_width: int) -> Iterator[Text]:
    """Draw the heap up to `end` in rows: the spaces, their objects, and under them the cards or regions."""
    bottom, row_bytes = scene.areas[0].start, CARDS_PER_ROW * CARD_BYTES

    def column(address: int) -> int:
        return round((address - bottom) * card_width / CARD_BYTES)

    cells = [(" ", "")] * column(scene.areas[-1].end)
    for objects, brackets in ((scene.objects, ""), (scene.originals, "<>"), (scene.unpublished, "{}")):
        for it in objects:
            start, stop = column(it.address), column(it.address + it.size)
            cells[start:stop] = _object(it, stop - start, brackets)
    for first in range(bottom, end, row_bytes):
        areas = [area for area in scene.areas if first <= area.start < first + row_bytes]
        spaces = Text("  ")
        for area in areas:
            width = column(area.end) - column(area.start)
            label = f"┌ {area.name} ".removesuffix(" heap ")
            spaces.append(label.ljust(width - 1, "─")[: width - 1] + "┐", _SPACE_STYLES[area.name])
        yield spaces
        yield Text.assemble("  ", *cells[column(first) : column(first + row_bytes)])
        if scene.cards:
            width = card_width
            numbers = [(first - bottom) // CARD_BYTES + index for index in range(CARDS_PER_ROW)]
            states = [_card(scene, number, width) for number in numbers]
        else:
            numbers, states = (
                [scene.areas.index(area) for area in areas],
                [_region(it, width) for it in areas],
            )
        yield Text("  " + "".join(f"└{number:─^{width - 2}}┘" for number in numbers), "dim")
        yield Text.assemble("  ", *states)


def _region(area: Area, width: int) -> tuple[str, str]:
    return area.relocation.upper().center(width), _RELOCATION_STYLES[area.relocation]


def _card(scene: Scene, number: int, width: int) -> tuple[str, str]:
    label = card_label(scene, number)
    if label.isalpha():
        return f"{label:^{width}}", "bold white on red" if label == "DIRTY" else ""
    return label.center(width), "dim"


def _object(it: Object, width: int, brackets: str) -> list[tuple[str, str]]:
    if it.name is None:
        return [("░", "dim")] * width
    if brackets:
        letter = it.name.lower() if brackets == "<>" else it.name
        return [(char, "magenta") for char in f"{brackets[0]}{letter:^{width - 2}}{brackets[1]}"]
    if it.is_reachable:
        return [(char, f"bold reverse {_SPACE_STYLES[it.space]}") for char in f"[{it.name:^{width - 2}}]"]
    return [(char, "dim") for char in f"({it.name.lower():^{width - 2}})"]
