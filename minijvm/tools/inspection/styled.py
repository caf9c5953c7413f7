"""A line of text in several styles. rich's own class takes seconds over a listing of thousands of lines."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment
from rich.text import Text


class Styled(NamedTuple):
    pieces: tuple[tuple[str, str], ...] = ()  # Each text with its style.

    def then(self, *others: Styled) -> Styled:
        pieces = self.pieces
        for each in others:
            pieces += each.pieces
        return Styled(pieces)

    @property
    def width(self) -> int:
        text = self.plain
        return len(text) if text.isascii() else cell_len(text)

    @property
    def plain(self) -> str:
        return "".join([text for text, _ in self.pieces])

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


def segments_of(console: Console, lines: Sequence[Styled]) -> list[Segment]:
    """Give lines as rich prints them. If it shows no styles, they are one piece, which is much quicker."""
    if console.color_system is None and not console.record:
        return [Segment("".join([line.plain.rstrip() + "\n" for line in lines]))]
    return [segment for line in lines for segment in line.segments(console)]
