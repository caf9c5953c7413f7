"""Starts another Python process, which imports this very package and nothing from its current folder."""

from __future__ import annotations

import os
import selectors
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from minijvm.tools.building.cache import PACKAGE
from minijvm.tools.options.resolving import check_system

MAX_OUTPUT_BYTES = 64 << 20  # For each stream. An endless loop that prints must not fill our own memory.
_SECONDS_TO_END = 5  # After Ctrl-C, for shutdown hooks and the viewer's page.

Echo = Callable[[int, bytes], None]
"""Takes each piece of a child's output as it comes, with its file's number: 1 or 2."""


def python(module: str) -> list[str]:
    return [sys.executable, "-P", "-m", module]


def environment(inherited: Mapping[str, str] = os.environ) -> dict[str, str]:
    """Give the environment for a child.

    Its paths are absolute, since the child may start in another folder.
    """
    search_path = [os.path.dirname(PACKAGE), *filter(None, inherited.get("PYTHONPATH", "").split(os.pathsep))]
    paths = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, search_path))}
    if cache := inherited.get("MINIJVM_CACHE"):
        paths["MINIJVM_CACHE"] = os.path.abspath(cache)
    return {**inherited, **paths}


def run_minijvm(
    words: Sequence[str], stdin: bytes = b"", timeout: float | None = None, echo: Echo | None = None
) -> subprocess.CompletedProcess[bytes]:
    """Run the `minijvm` command, as `subprocess.run` would.

    A pipe is closed once it has carried MAX_OUTPUT_BYTES, which ends the run. Ctrl-C reaches the child too.
    With an `echo`, the child then gets some time for its last words.
    """
    check_system()
    command = [*python("minijvm"), *words]
    with tempfile.TemporaryFile() as given:
        given.write(stdin)
        given.seek(0)
        child = subprocess.Popen(
            command, stdin=given, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=environment()
        )
    with child, selectors.DefaultSelector() as pipes:
        output = _Output(child, pipes, echo)
        try:
            has_ended = output.read_to_end(timeout)
        except KeyboardInterrupt:
            output.read_to_end(_SECONDS_TO_END if echo else 0)
            raise
        finally:
            child.kill()
    stdout, stderr = map(bytes, output.kept.values())
    if not has_ended:
        raise subprocess.TimeoutExpired(command, timeout or 0, stdout, stderr)
    return subprocess.CompletedProcess(command, child.returncode, stdout, stderr)


class _Output:
    """Reads a child's two pipes on the caller's thread, which is the one that may write to a notebook."""

    def __init__(
        self, child: subprocess.Popen[bytes], pipes: selectors.BaseSelector, echo: Echo | None
    ) -> None:
        self._child, self._pipes, self._echo = child, pipes, echo
        self.kept = {1: bytearray(), 2: bytearray()}
        for number, pipe in zip(self.kept, (child.stdout, child.stderr), strict=True):
            assert pipe is not None
            pipes.register(pipe, selectors.EVENT_READ, (number, pipe))

    def read_to_end(self, seconds: float | None) -> bool:
        """Read until the child has ended or the time is up, and say whether it has ended."""
        began = time.monotonic()

        def left() -> float | None:
            return None if seconds is None else max(began + seconds - time.monotonic(), 0)

        while self._pipes.get_map() and left() != 0:
            for ready, _ in self._pipes.select(left()):
                self._read(ready)
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(left())
        return self._child.returncode is not None and not self._pipes.get_map()

    def _read(self, ready: selectors.SelectorKey) -> None:
        number, pipe = ready.data
        kept = self.kept[number]
        data = os.read(ready.fd, min(1 << 16, MAX_OUTPUT_BYTES - len(kept)))
        kept += data
        if not data or len(kept) == MAX_OUTPUT_BYTES:
            self._pipes.unregister(pipe)
            pipe.close()
        if data and self._echo:
            self._echo(number, data)
