"""Passes a command's output on to the cell, as it comes."""

from __future__ import annotations

import codecs
import sys
from collections.abc import Container, Sequence

MAX_SHOWN_BYTES = 256 << 10  # Of each stream. A browser chokes on much more, and the notebook keeps it all.


class Streams:
    """An `Echo`. It drops each of the `private` texts from standard error, such as a temporary folder."""

    def __init__(self, private: Sequence[str], numbers: Container[int] = (1, 2)) -> None:
        self._private, self._numbers = private, numbers
        self._decoders = {number: codecs.getincrementaldecoder("utf-8")("replace") for number in (1, 2)}
        self._room = dict.fromkeys((1, 2), MAX_SHOWN_BYTES)
        self._last = 1
        self._held = ""  # It may be the start of a private text.
        self.errors = ""  # What has been shown of standard error.

    def __call__(self, number: int, data: bytes) -> None:
        if number not in self._numbers or self._room[number] < 0:
            return
        text = self._decoders[number].decode(data[: self._room[number]])
        self._room[number] -= len(data)
        if number == 2:
            text = self.tidied(self._held + text)
            starts = (each[:length] for each in self._private for length in range(len(each)))
            self._held = max(filter(text.endswith, starts), key=len, default="")
            text = text.removesuffix(self._held)
        self._write(number, text)
        if self._room[number] < 0:
            self._write(2, f"\nminijvm: a cell shows only {MAX_SHOWN_BYTES >> 10} KB; the program runs on\n")

    def finish(self) -> None:
        self._write(2, self._held)
        self._held = ""

    def _write(self, number: int, text: str) -> None:
        """Write to the cell. A kernel sends each stream a few times a second, so only order needs a flush."""
        streams = {1: sys.stdout, 2: sys.stderr}
        if text:
            if number != self._last:
                streams[self._last].flush()
            streams[number].write(text)
            self._last = number
            self.errors += text * (number == 2)

    def tidied(self, text: str) -> str:
        for each in self._private:
            text = text.replace(each, "")
        return text
