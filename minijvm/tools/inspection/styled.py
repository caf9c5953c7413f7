"""A line of text in several styles. rich's own class takes seconds over a listing of thousands of lines."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment
from rich.text import Text


class Styled(NamedTuple):
    pieces: tuple[tuple[str, str], ...] = ()  # Each text with its style.

    def then(self, *others: Styled) -> Styled:
        return Styled(sum((each.pieces for each in others), self.pieces))

    @property
    def width(self) -> int:
        return sum(len(text) if text.isascii() else cell_len(text) for text, _ in self.pieces)

    def __rich__(self) -> Text:
        return Text.assemble(*self.pieces)

    def wrapped(self, console: Console, width: int) -> Iterator[Styled]:
        for line in self.__rich__().wrap(console, width):
            line.rstrip()
            yield Styled(tuple((line.plain[start:end], str(style)) for start, end, style in line.spans))

    def segments(self, console: Console) -> Iterator[Segment]:
        """Give the line as rich prints it, with no spaces at its end."""
        pieces = list(self.pieces)
        while pieces and not pieces[-1][0].strip():
            pieces.pop()
        pieces[-1:] = [(text.rstrip(), style) for text, style in pieces[-1:]]
        yield from (Segment(text, console.get_style(style) if style else None) for text, style in pieces)
        yield Segment.line()
