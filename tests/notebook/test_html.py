"""The API's results draw themselves, and a user's text stays text in them."""

import json
import subprocess
import sys
from collections.abc import Mapping, Sequence
from html.parser import HTMLParser
from types import UnionType
from typing import Literal, get_args, get_origin, get_type_hints

import pytest

import minijvm
from minijvm import labs
from minijvm.notebook.html import markup
from minijvm.notebook.streams import Streams
from minijvm.tools.demo.model import Area, Object
from minijvm.tools.reports.results import Rows, as_json, from_json
from minijvm.tools.running import children

TEXT = "\"'></pre></svg><script x=&amp;>"
# The fields that hold one of our own few words, and those that must fit together.
FIXED = {
    "part": "post",
    "relocation": "chosen",
    "space": "old",
    "part_of": None,
    "page": None,
    "slot_bytes": 4,
}
FIXED |= {"bytes": 16, "found_by": ["table"], "cards": ["dirty"], "forwarding": [], "size": 256, "end": 4096}


def example(kind, name=""):
    """Make a value that has TEXT wherever a string may stand."""
    origin, parts = get_origin(kind), get_args(kind)
    if name in FIXED and (name, kind) != ("bytes", str):
        return FIXED[name]
    if hasattr(kind, "_fields"):
        value = kind(**{field: example(each, field) for field, each in get_type_hints(kind).items()})
        return value._replace(name="old") if kind is Area else value
    if origin is Literal:
        return parts[min(1, len(parts) - 1)]
    if origin is UnionType:
        return example(parts[0])
    if origin in (dict, Mapping):
        return {TEXT: example(parts[1])}
    if origin in (list, Sequence):
        return [example(parts[0])] * 2
    return {str: TEXT, int: 1, float: 0.5, bool: False}[kind]


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.open, self.tags, self.text = [], {}, ""
        self.feed(text)
        assert self.open == []

    def handle_starttag(self, tag, attributes):
        self.open.append(tag)
        self.tags[tag] = dict(attributes)

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        self.text += data


KINDS = [getattr(minijvm, name) for name in minijvm.__all__ if hasattr(getattr(minijvm, name), "_fields")]


@pytest.mark.parametrize("kind", [*KINDS, labs.Grade], ids=lambda kind: kind.__name__)
def test_text_stays_text(kind):
    value = example(kind)
    page = Page(minijvm.as_html(value))
    assert TEXT in page.text and "script" not in page.tags
    assert from_json(kind, json.loads(as_json(value))) == value


def test_results_draw_themselves_without_the_extension():
    for kind in (minijvm.Result, minijvm.Inspection, minijvm.Scene, minijvm.Layout):
        assert Page(example(kind)._repr_html_()).tags.keys() & {"table", "svg"}
    assert "table" in Page(example(labs.Grade)._replace(refusal="")._repr_html_()).tags
    assert "card-marking" in labs.all_labs()._repr_html_()
    assert [Rows()._repr_html_(), Rows([1])._repr_html_(), minijvm.as_html("text")] == [None] * 3


def test_the_viewer_is_shut_in_a_frame(tmp_path):
    (tmp_path / "page.html").write_text(TEXT)
    frame = Page(example(minijvm.Result)._replace(page=str(tmp_path / "page.html"))._repr_html_()).tags[
        "iframe"
    ]
    assert (frame["sandbox"], frame["srcdoc"]) == ("allow-scripts", TEXT)


def test_a_long_run_gives_a_small_display():
    pause = example(minijvm.Pause)._replace(kind="young", title="", cause="")
    pauses = [pause._replace(start_ms=number) for number in range(5000)]
    drawn = minijvm.as_html(pauses)
    assert len(drawn) < 250_000 and "and 4,800 more" in drawn


def test_an_arrow_to_freed_memory_is_red():
    node = Object("A", 0, 256, "old", 0, True, False, next=512, next_card=0)
    scene = example(minijvm.Scene)._replace(areas=[Area("old", 0, 4096)], roots=[0], overwritten=[])
    assert Page(minijvm.as_html(scene._replace(objects=[node]))).tags["g"] == {"class": "red"}
    target = node._replace(name="B", address=512, next=0)
    assert Page(minijvm.as_html(scene._replace(objects=[node, target]))).tags["g"] == {}


def test_a_console_gets_the_words():
    assert markup.as_text(markup.table([("a", "b"), ("<1>", 2)])) == "a  b\n<1>  2"


def test_a_stream_may_break_anywhere(capsys):
    streams = Streams(["/tmp/cell/"])
    for byte in "/tmp/cell/Cell.java: é /tmp/c".encode():
        streams(2, bytes([byte]))
    streams.finish()
    assert capsys.readouterr().err == "Cell.java: é /tmp/c"


def test_only_the_magics_need_ipython():
    code = (
        "import sys, minijvm; before = set(sys.modules); minijvm.as_html; print(*before, '|', *sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", code], env=children.environment(), capture_output=True, check=True
    )
    before, _, after = done.stdout.decode().partition("|")
    assert "minijvm." not in before and "minijvm.notebook.html" in after and "IPython" not in after
