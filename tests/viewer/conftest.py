"""The browsers, and the pages that several tests read.

Each set of build options costs two runtimes, so the runs share theirs.
"""

import pytest
from browser import Chromium, Firefox
from pages import CHURN, HOSTILE, MIXING, TINY, Reader, viewed

HANDS = [
    ("projector", "keyboard"),
    ("projector", "mouse"),
    ("phone", "keyboard"),
    ("phone", "mouse"),
    ("desktop", "keyboard"),
]
READERS = [(name, *each) for name in ("chromium", "firefox") for each in HANDS]


def started(kind, folders):
    if kind.program() is None:
        pytest.skip(f"{kind.__name__} is not installed")
    browser = kind(folders.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture(scope="package")
def chromium(tmp_path_factory):
    yield from started(Chromium, tmp_path_factory)


@pytest.fixture(scope="package")
def firefox(tmp_path_factory):
    yield from started(Firefox, tmp_path_factory)


@pytest.fixture
def browser(chromium):
    yield chromium
    assert chromium.complaints() == []


@pytest.fixture(
    params=[pytest.param(each, marks=[pytest.mark.long] * (each != READERS[0])) for each in READERS],
    ids="-".join,
)
def reader(request):
    name, size, hand = request.param
    browser = request.getfixturevalue(name)
    yield Reader(browser, size, hand)
    assert browser.complaints() == []


@pytest.fixture(scope="session")
def mixing(tmp_path_factory):
    options = {"vm_options": MIXING, "deterministic": True, "count_barriers": True}
    return viewed(tmp_path_factory, CHURN, [20000, 90000], **options)


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    return viewed(tmp_path_factory, TINY, [0, HOSTILE], gc="serial", vm_options=["-Xmx8m"])


@pytest.fixture(scope="session")
def long_run(tmp_path_factory):
    return viewed(tmp_path_factory, TINY, [5000], gc="serial", vm_options=["-Xmx8m"])
