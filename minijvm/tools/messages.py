"""Our own words go to standard error, since standard output is the program's."""

import sys
from contextlib import suppress


def say(text: str) -> None:
    if sys.stderr is not None:
        with suppress(OSError):
            print(text, file=sys.stderr, flush=True)


def warn(text: str) -> None:
    say(f"minijvm: warning: {text}")
