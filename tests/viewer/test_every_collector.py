"""Every collector's page fits it, and every demo's page has new words at each step."""

import re

import pytest
from pages import CHURN, SIZES, Reader, data_of, facts, step_to, viewed
from programs_support import COLLECTORS, CONCURRENT, GENERATIONAL

import minijvm
from minijvm.tools.demo.scripts import all_scripts

pytestmark = pytest.mark.long

# Words that a page uses only under these collectors.
OWNERS = {
    r"\bcards?\b": (*GENERATIONAL, "shenandoah-generational"),
    r"\bregions?\b": ("g1", "g1-jep522", *CONCURRENT),
    r"[Rr]elocation set": CONCURRENT,
    r"Survivors by age": (*GENERATIONAL, "v8"),
    r"\bbarrier counts\b": set(COLLECTORS) - {"semispace", "mark-sweep", "immix"},
}


@pytest.fixture(scope="module", params=[*COLLECTORS, "epsilon"])
def run(request, tmp_path_factory):
    heap = "-Xmx200m" if request.param == "epsilon" else "-Xmx16m"
    return viewed(tmp_path_factory, CHURN, [5000, 40000], gc=request.param, vm_options=[heap])


@pytest.mark.parametrize("name", ["chromium", "firefox"])
def test_the_page_fits_its_collector(run, name, request):
    page, result = run
    assert result.status == 0
    browser, said = request.getfixturevalue(name), ""
    for size in SIZES:
        reader = Reader(browser, size, "keyboard")
        reader.open(page)
        tops = set()
        for _ in range(min(len(data_of(page)["steps"]), 5)):
            tops.add(reader.boxes("#details")[0]["y"])
            said += reader.text("#step, #timeline-panel, #charts:not([hidden]), #totals, #source-heading")
            reader.press("ArrowRight")
        assert len(tops) == 1 and reader.layout_faults() == []
        reader.use(".before .area-label")
        assert re.match("Space|Region", reader.text("#details h3")) and reader.can_see("#details h3")
        assert reader.complaints() == []
    assert not re.search(r"\b(undefined|NaN|(?<!= )null|false|Infinity)\b|\[object", said)
    assert {words: bool(re.search(words, said)) for words in OWNERS} == {
        words: result.gc in owners for words, owners in OWNERS.items()
    }


@pytest.mark.parametrize("gc", ["baker", "zgc-single"])
def test_a_stale_load_has_a_step_too(browser, tmp_path_factory, gc):
    options = {"gc": gc, "vm_options": ["-Xmx12m"], "drop_barrier": ["load@17"], "deterministic": True}
    page, result = viewed(tmp_path_factory, CHURN, [5000, 40000], **options)
    assert result.fault.kind == "stale_load"
    browser.open(page)
    step_to(browser, "found while the program ran")
    assert facts(browser, "#details")["slot"] == result.fault.slot_name
    assert [len(browser.each(f"#heap .{mark}")) for mark in ("holder", "target")] == [1, 1]
    assert "no object is read" in browser.text("#heap-notes")


@pytest.mark.parametrize(
    ("name", "gc"), [(script.name, gc) for script in all_scripts() for gc in script.collectors]
)
def test_no_two_steps_of_a_demo_have_the_same_words(browser, tmp_path, name, gc):
    scenes = minijvm.demo(name, gc=gc, output=tmp_path / "demo.html")
    browser.open(tmp_path / "demo.html", *SIZES["projector"])
    stories = []
    for _ in data_of(tmp_path / "demo.html")["steps"]:
        stories.append(browser.text("#story p"))
        browser.press("ArrowRight")
    assert len(set(stories)) == len(stories) == sum(len(scene.pauses) + 1 for scene in scenes)
    assert {scene.narration for scene in scenes} <= set(stories)
