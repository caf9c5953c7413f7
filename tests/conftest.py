"""All tests share one cache, which is not the user's, so each runtime is translated once."""

import os
import signal
import tempfile
from pathlib import Path

_SHARED = Path(tempfile.gettempdir(), f"minijvm-tests-{os.getuid()}")
os.environ.setdefault("MINIJVM_CACHE", str(_SHARED))
# Or each of the many child processes would compile our Python again.
if os.environ.pop("PYTHONDONTWRITEBYTECODE", None):
    os.environ["PYTHONPYCACHEPREFIX"] = str(_SHARED / "bytecode")
# A background job ignores Ctrl-C, and so would the children that tests send it to.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--all-labs", action="store_true", help="grade every starter and mistake of every lab")
    parser.addoption("--all-collectors", action="store_true", help="run each program under every collector")
    parser.addoption("--all-crossings", action="store_true", help="cross each program with javac and HotSpot")
