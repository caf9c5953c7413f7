"""The manual lists what exists, and its examples run."""

import re
from pathlib import Path

from programs_support import run_file

from minijvm.cli.words import RUN_OPTIONS
from minijvm.gc.observe.log import Tags
from minijvm.tools.demo import scripts
from minijvm.tools.inspection import model
from minijvm.tools.options.vm_options import ALL_FLAGS
from minijvm.tools.reports import results

ROOT = Path(__file__).parents[2]
COMMAND_LINE, API, BARRIERS = (
    (ROOT / f"docs/{name}.md").read_text("utf-8") for name in ("command-line", "api", "barriers")
)


def section(title):
    return COMMAND_LINE.partition(f"\n## {title}\n")[2].partition("\n## ")[0]


def value_of(word):
    if "." in word:
        return float(word)
    words = {"computed": None, "on": 1, "off": 0}
    return (
        words[word]
        if word in words
        else int(word.rstrip("kmg")) << {"k": 10, "m": 20, "g": 30}.get(word[-1], 0)
    )


def example_in(page):
    return re.search(r"(?s)```python\n(.*?)```", page)[1]


def test_flags():
    rows = re.findall(
        r"(?m)^\| `(\w+)` \| ([\w.]+) \| (?:(\w+) (?:to (\w+)|and up))? \| (.*) \|$", section("Flags")
    )
    assert [name for name, *_ in rows] == list(ALL_FLAGS)
    for name, default, low, high, meaning in rows:
        flag = ALL_FLAGS[name]
        assert (value_of(default), value_of(low or "0"), meaning) == (flag.default, flag.low, flag.help), name
        assert value_of(high) == flag.high if high else flag.high == 1 or flag.high >= 1 << 32, name


def test_options_tags_and_demos():
    assert set(re.findall(r"`(--[a-z-]+)", section("Options"))) == RUN_OPTIONS.keys() - {"--vm-options"}
    assert set(re.findall(r"`(gc[a-z+]*|safepoint|stringdedup)`", section("Logs"))) == {
        tags.name.lower().replace("_", "+") for tags in Tags
    }
    demos = [(str(script.number), script.name, script.header["title"]) for script in scripts.all_scripts()]
    assert re.findall(r"(?m)^\| (\d+) \| `(\S+)` \| (.*) \|$", section("demo")) == demos


def test_every_field_of_a_result_is_described():
    kinds = [
        kind for module in (results, model) for kind in vars(module).values() if hasattr(kind, "_fields")
    ]
    assert len(kinds) > 5
    assert [field for kind in kinds for field in kind._fields if f"`{field}`" not in API] == []


def test_the_apis_example(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec(example_in(API), {})
    assert "mark card_mark.py" in capsys.readouterr().out


def test_the_example_barrier(tmp_path):
    (tmp_path / "mine.py").write_text(example_in(BARRIERS))
    result = run_file(ROOT / "programs/OldToYoung.mj", gc="serial", barrier=tmp_path / "mine.py")
    assert (result.status, result.stdout) == (0, "the young node survived, and holds 42\n")
