"""Fills the cache for some runs, so that none of them has to compile. It runs in a process of its own."""

import json
import sys
from contextlib import suppress

from minijvm.tools.building.builder import Builder
from minijvm.tools.errors import Error
from minijvm.tools.options.resolving import Options, resolve


def main(program: str, *options_as_json: str) -> None:
    for text in options_as_json:
        options = Options(*json.loads(text))
        with suppress(Error):  # The run fails in the same way, and is reported then.
            Builder.of(program, options).build(resolve(options).settings, options.main)


if __name__ == "__main__":
    main(*sys.argv[1:])
