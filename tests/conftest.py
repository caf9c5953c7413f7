"""All tests share one cache, which is not the user's, so each runtime is translated once."""

import os
import signal
import tempfile
from collections import defaultdict
from pathlib import Path

import pytest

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
    parser.addoption("--all-tiers", action="store_true", help="run each program in every tier")
    parser.addoption("--all-crossings", action="store_true", help="cross each program with javac and HotSpot")
    parser.addoption("--all-variants", action="store_true", help="run every variant of each long test")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """Keep only the first, the middle and the last variant of a long test, unless it is marked `whole`."""
    variants = defaultdict(list)
    for item in items:
        if item.get_closest_marker("long") and not item.get_closest_marker("whole"):
            variants[item.path, item.originalname].append(item)
    left_out = {item for each in variants.values() for item in each[1:-1] if item != each[len(each) // 2]}
    if not config.getoption("--all-variants"):
        config.hook.pytest_deselected(items=list(left_out))
        items[:] = [item for item in items if item not in left_out]
