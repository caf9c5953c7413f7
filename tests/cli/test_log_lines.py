"""The lines that gc/observe/log.py writes, as machine code."""

import os
import re

import native
import pytest

from minijvm.gc.interface import vm
from minijvm.gc.observe import log
from minijvm.gc.observe.log import Decorator, Level, Tags
from minijvm.lowlevel import Address, entry
from minijvm.platform import libc


def write(file: int, text: str) -> None:
    libc.write(file, Address.of_text(text), libc.strlen(text))


@entry
def say(tags: Tags, level: Level, text: str) -> None:
    log.log(tags, level, text)


@pytest.fixture(scope="module")
def built():
    return native.build(say, replacements={vm.write: write})


@pytest.fixture
def image(built):
    with native.loaded(built):
        yield built


def output(path, *arguments):
    return log.add_output(os.open(path, os.O_WRONLY | os.O_CREAT), *arguments)


def test_decorations_are_padded_to_the_widest_so_far(image, tmp_path):
    output(tmp_path / "a", {Tags.GC: Level.INFO, Tags.GC_AGE: Level.TRACE})
    image.call(say, Tags.GC, Level.INFO, "one")
    image.call(say, Tags.GC_AGE, Level.DEBUG, "two")
    image.call(say, Tags.GC, Level.INFO, "100%")
    assert re.sub(r"\[\d+\.\d{3}s *\]", "", (tmp_path / "a").read_text()).splitlines() == [
        "[info][gc] one",
        "[debug][gc,age] two",
        "[info ][gc    ] 100%",
    ]


def test_each_output_takes_its_own_levels(image, tmp_path):
    output(tmp_path / "a", {Tags.GC: Level.INFO}, frozenset())
    output(tmp_path / "b", {Tags.GC: Level.DEBUG}, frozenset())
    for tags, level in [(Tags.GC, Level.INFO), (Tags.GC, Level.DEBUG), (Tags.GC_HEAP, Level.INFO)]:
        image.call(say, tags, level, f"{tags.name} {level.name}")
    assert (tmp_path / "a").read_text() == "GC INFO\n"
    assert (tmp_path / "b").read_text() == "GC INFO\nGC DEBUG\n"


def test_every_decorator(image, tmp_path):
    output(tmp_path / "a", {Tags.GC: Level.INFO}, frozenset(Decorator))
    log.LOG.hostname = "here"
    image.call(say, Tags.GC, Level.INFO, "text")
    date = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}"
    assert re.fullmatch(
        rf"\[{date}[-+]\d{{4}}\]\[{date}\+0000\]\[[\d.]+s\](\[\d+ms\]){{2}}(\[\d+ns\]){{2}}"
        rf"\[here\]\[{os.getpid()}\]\[\d+\]\[info\]\[gc\] text\n",
        (tmp_path / "a").read_text(),
    )


def test_a_full_file_is_rotated(image, tmp_path):
    rotated = output(tmp_path / "a", {Tags.GC: Level.INFO}, frozenset())
    rotated.path, rotated.rotate_at_bytes, rotated.archive_count = str(tmp_path / "a"), 4, 2
    for text in "1234567":
        image.call(say, Tags.GC, Level.INFO, text)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "a.0": "5\n6\n",
        "a.1": "3\n4\n",
        "a": "7\n",
    }
