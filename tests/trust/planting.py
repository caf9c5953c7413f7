"""Plants the faults of faults.toml, one at a time, in a copy of the project, and runs tests there."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import NamedTuple

PROJECT = Path(__file__).parents[2]
TESTS_FAILED = 1  # Any other status of pytest's means that the tests did not run.
HUNG = -signal.SIGKILL
CRASHED = -signal.SIGSEGV  # Some tests run a barrier in pytest's own process.


class Fault(NamedTuple):
    name: str
    file: str
    right: str
    wrong: str
    tests: str

    def planted_in(self, source):
        assert source.count(self.right) == 1, f"{self.name} no longer fits {self.file}: update faults.toml"
        return source.replace(self.right, self.wrong)

    def pytest_arguments(self):
        file, _, expression = self.tests.partition(" ")
        return [f"tests/{file}", "-k", expression]


FAULTS = [
    Fault(name, **fields)
    for name, fields in tomllib.loads(Path(__file__).with_name("faults.toml").read_text("utf-8")).items()
]


class Copy:
    def __init__(self, folder):
        self.folder = folder
        self.passing = set()
        for part in ("minijvm", "tests", "programs", "docs"):
            shutil.copytree(PROJECT / part, folder / part, ignore=shutil.ignore_patterns("__pycache__"))
        for part in ("pyproject.toml", "README.md"):
            shutil.copy(PROJECT / part, folder)

    def status_of(self, arguments, seconds):
        own = {"PYTHONPATH": str(self.folder), "MINIJVM_CACHE": str(self.folder / "cache")}
        # Or the test that each fault still fits its file would catch them all.
        command = [sys.executable, "-m", "pytest", "-xq", "--ignore=tests/trust/test_planting.py", *arguments]
        with subprocess.Popen(
            command,
            cwd=self.folder,
            env=os.environ | own,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        ) as child:
            try:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    child.wait(seconds)
            finally:  # A faulty VM may have outlived its test.
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGKILL)
        return child.returncode

    def catches(self, fault, arguments, seconds):
        """Only tests that pass without the fault can be said to catch it."""
        if tuple(arguments) not in self.passing:
            assert self.status_of(arguments, seconds) == 0, f"pytest {arguments} fails with no fault planted"
            self.passing.add(tuple(arguments))
        with planted(fault, self.folder / "minijvm" / fault.file):
            return self.status_of(arguments, seconds) in (TESTS_FAILED, HUNG, CRASHED)


@contextlib.contextmanager
def planted(fault, path):
    """Afterwards the file has its old time again, so what was cached without the fault is still good."""
    source, before = path.read_text("utf-8"), path.stat()
    path.write_text(fault.planted_in(source), "utf-8")
    try:
        yield
    finally:
        path.write_text(source, "utf-8")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@contextlib.contextmanager
def copy_of_project():
    with tempfile.TemporaryDirectory(prefix="minijvm-planted-") as folder:
        yield Copy(Path(folder))
