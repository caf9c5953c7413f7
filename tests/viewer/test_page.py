"""The viewer's page as a reader sees it in Chromium, against what `--stats` says of the same run."""

import ctypes
import os
import re
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pages import CHURN, HOSTILE, MIXING, TINY, WALK, data_of, facts, items, rows_of, step_to, table, viewed
from programs_support import SECONDS, command, line_of

import minijvm
from minijvm.gc.observe.pauses import History
from minijvm.gc.observe.recording.moves import Mover
from minijvm.lowlevel import Address, size_of
from minijvm.tools.viewer import timeline


def click_text(browser, selector, text):
    browser.click(selector, browser.each(selector).index(text))


def open_scene(browser, folder, demo, number):
    page = folder / "demo.html"
    scene = minijvm.demo(demo, output=page)[number]
    step = [each["narration"] for each in data_of(page)["steps"]].index(scene.narration) + 1
    browser.open(f"{page.as_uri()}#step={step}")
    return scene


# The data, which needs no browser.


def test_recording_changes_no_collection(mixing):
    plain = minijvm.run(
        CHURN, [20000, 90000], vm_options=MIXING, deterministic=True, count_barriers=True, timeout=SECONDS
    )
    _, recorded = mixing
    assert (recorded.status, recorded.stdout) == (0, "done\n")
    assert [pause._replace(ms=0, start_ms=0) for pause in recorded.pauses] == [
        pause._replace(ms=0, start_ms=0) for pause in plain.pauses
    ]


@pytest.mark.parametrize("gc", ["g1", "serial", "parallel", "g1-jep522"])
def test_the_pictures_add_up_to_the_stats(gc, mixing, tmp_path_factory, request):
    page, result = mixing
    assert {pause.kind for pause in result.pauses} == {"young", "mixed", "remark", "cleanup"}
    if gc not in ("g1", "serial") and not request.config.getoption("--all-collectors"):
        pytest.skip("only with --all-collectors")
    if gc != "g1":
        page, result = viewed(tmp_path_factory, CHURN, [20000, 90000], gc=gc, vm_options=MIXING)
    steps = [step for step in data_of(page)["steps"] if step["collection"]]
    for step, pause in zip(steps, result.pauses, strict=True):
        collection = step["collection"]
        cells = rows_of(collection["scanned"]["cells"])
        assert sum(cell["cards"] for cell in cells) == pause.scanned_cards
        assert sum(cell["roots"] for cell in cells) == pause.found_roots
        assert sum(collection["ages"]) == pause.copied_bytes - pause.promoted_bytes
        assert [
            sum(area["top"] - area["bottom"] for area in rows_of(picture["areas"]))
            for picture in (step["before"], collection["after"])
        ] == [pause.used_before, pause.used_after]


def test_a_long_run_is_thinned_evenly_and_keeps_its_rare_pauses(long_run):
    page, result = long_run
    pictured = [step["pauses_before"] for step in data_of(page)["steps"] if step["collection"]]
    full = [number for number, pause in enumerate(result.pauses) if pause.kind == "full"]
    young = [number for number, pause in enumerate(result.pauses) if pause.kind == "young"]
    assert 250 <= len(pictured) <= 500
    longest = max(young, key=lambda number: result.pauses[number].ms)
    assert pictured == sorted({*full, *young[::16], longest})
    assert page.stat().st_size < 20e6


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ([], "Missing option '-o'"),
        (["-o", "/no/such/folder/page.html"], "there is no folder /no/such/folder"),
        (["-o", "Tiny.mj"], "that is a program's name"),
    ],
)
def test_a_bad_output_is_refused_before_the_run(words, complaint, tmp_path):
    done = command("view", CHURN, 1, 1, *words, cwd=tmp_path)
    assert (done.returncode, done.stdout, list(tmp_path.iterdir())) == (2, "", [])
    assert complaint in done.stderr


def test_a_cached_run_imports_nothing_of_the_viewer(tiny):
    words = ("run", TINY, 0, "--gc=serial", "-Xmx8m")
    command(*words)
    imported = command(*words, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "minijvm.runtime.host" in imported
    assert not re.search("viewer|recording", imported)


@given(st.lists(st.floats(0, 100), max_size=60), st.integers(1, 20))
@settings(derandomize=True, max_examples=50, deadline=None)
def test_a_summary_is_short_and_keeps_the_longest_pause(lengths, most):
    pauses = [SimpleNamespace(ms=ms) for ms in lengths]
    with mock.patch.object(timeline, "MOST_PAUSES", most):
        chosen = timeline.chosen_pauses(pauses, [])
    assert len(chosen) == len(pauses) if len(pauses) <= most else len(chosen) <= most
    assert max((lengths[number] for number in chosen), default=0) == max(lengths, default=0)


def test_a_moment_keeps_its_uptime_when_the_clock_is_set_back():
    memory = ctypes.create_string_buffer(size_of(History))
    history = History.at(Address(ctypes.addressof(memory)))
    with mock.patch("minijvm.gc.observe.pauses.nanoseconds", side_effect=[130, 250]):
        history.leave_out_time_since(100)
        history.leave_out_time_since(200)
    assert [history.uptime_at(moment) for moment in (90, 140, 260)] == [90, 110, 180]


# The page.


def test_every_step_shows_what_the_stats_say(browser, mixing):
    page, result = mixing
    browser.open(page)
    for pause in result.pauses:
        assert f"GC({pause.id}) " in browser.text("#step-heading")
        shown = facts(browser, "#figures")
        assert float(shown.pop("pause").removesuffix(" ms")) == pytest.approx(pause.ms, abs=0.00051)
        assert shown.pop("heap") == f"{pause.used_before},{pause.used_after}"
        work = {
            "cards scanned": f"{pause.scanned_cards:,}",
            "roots found": f"{pause.found_roots:,}",
            "copied": str(pause.copied_bytes),
            "promoted": str(pause.promoted_bytes),
        }
        assert shown == (work if pause.kind in ("young", "mixed") else {})
        cells = browser.each(".before .cell.scanned", "it.title")
        assert sum(int(re.search(r"(\d+) scanned", title)[1]) for title in cells) == pause.scanned_cards
        browser.press("ArrowRight")
    assert "The end of the run" in browser.text("#step-heading")


def test_the_charts_have_every_pause_and_cycle(browser, mixing):
    page, result = mixing
    kinds = [pause.kind for pause in result.pauses]
    browser.open(page)
    for kind in set(kinds):
        assert len(browser.each(f"#timeline .mark.{kind}")) == kinds.count(kind)
    assert browser.each("#timeline .cycle").count("Marking cycle, finished") == kinds.count("cleanup")
    assert len(browser.each("#scatter .mark")) == kinds.count("young") + kinds.count("mixed")

    browser.click("#in-order")
    browser.click("#timeline .mark.mixed")
    mixed = result.pauses[kinds.index("mixed")]
    assert f"GC({mixed.id}) Pause Young (Mixed)" in browser.text("#step-heading")
    ages = [int(re.sub(r"\D", "", title.partition(":")[2])) for title in browser.each("#ages .age")]
    assert sum(ages) == mixed.copied_bytes - mixed.promoted_bytes > 0
    browser.click("#previous")
    assert "Prepare Mixed" in browser.text("#step-heading")


def test_a_collected_region_shows_its_liveness_and_remembered_set(browser, mixing):
    browser.open(mixing[0])
    step_to(browser, "(Mixed)")
    referrers = []
    for index in range(len(browser.each(".before .region.collected"))):
        browser.click(".before .region.collected .area-label", index)
        shown = facts(browser, "#details")
        assert int(re.search(r"(\d+)%", shown["live"])[1]) < 85
        parts = [
            int(re.match(r"(\d+) cards? in|card", part)[1] or 1) for part in items(browser, "Remembered set")
        ]
        assert sum(parts) == int(shown["remembered"].split()[0])
        referrers += browser.each(".before .region.referrer")
    assert referrers


def test_hundreds_of_regions_are_a_square_each(browser, tmp_path_factory):
    vm_options = ["-Xms2g", "-Xmx2g", "-Xmn200m"]  # Its regions are as large as `mixing`'s.
    page, result = viewed(tmp_path_factory, CHURN, [20000, 400000], vm_options=vm_options, max_gcs=1)
    browser.open(page)
    assert browser.each(".before .crowded .region.eden") == ["E"] * round(
        result.pauses[0].used_before / 2**20
    )
    browser.click(".after .region.survivor")
    assert re.match(r"Region \d+: survivor after the pause", browser.text("#details h3"))


def test_a_line_shows_its_barrier_counts_and_the_code_of_an_ordinary_run(browser, mixing):
    page, result = mixing
    line = line_of(CHURN.read_text(), "the table's store")
    browser.open(page)
    browser.click("#source .line", line - 1)
    assert browser.text("#store-heading") == f"Barriers of Churn.mj:{line}"
    pre, post = (count for count in result.barriers if (count.file, count.line) == (str(CHURN), line))
    assert [sum(each.ended_at.values()) for each in (pre, post)] == [90000, 90000]
    rows = [*pre.ended_at.items(), *post.ended_at.items(), ("on the way: fence", post.on_the_way["fence"])]
    assert table(browser, "#store") == [[step, f"{n:,}"] for step, n in rows]
    (store,) = (each for each in minijvm.inspect(CHURN, vm_options=MIXING).stores if each.line == line)
    first = store.copies[0].instructions[0]
    assert f"{first.address:x}  {first.text}" in browser.text("#store .code")


def test_a_card_shows_the_lines_that_dirtied_it_and_its_roots(browser, tiny):
    browser.open(tiny[0])
    step_to(browser, "Pause Young")
    writers, roots = set(), []
    for index in range(len(browser.each(".before .state.scanned"))):
        browser.click(".before .state.scanned", index)
        shown = facts(browser, "#details")
        assert (shown["state"], shown["afterwards"]) == ("dirty", "dirty")
        writers |= set(browser.each("#details li:has(code) .link"))
        roots += [re.sub(r" #\d+", "", root) for root in browser.each("#details li:not(:has(code))")]
    assert writers == {
        f"Tiny.mj:{line_of(TINY.read_text(), f'the {which} store')}" for which in ("direct", "library's")
    }
    assert sorted(roots) == ["Box.content → int[7], now survivor", "Object[4] [0] → Box, now survivor"]


def test_an_object_can_be_followed_as_it_moves(browser, tiny):
    browser.open(tiny[0])
    step_to(browser, "Breakpoint")
    assert "long[5]" in browser.each(".object.garbage")
    click_text(browser, ".object", "int[7]")
    name = browser.text("#details h3")
    browser.press("ArrowRight")
    assert browser.text("#details h3").startswith(name)
    assert facts(browser, "#details")["this pause"] == "moves it from eden to survivor"
    assert browser.each(".after .object.chosen") == ["int[7]age 1"]
    click_text(browser, ".before .object", "long[5]")
    assert facts(browser, "#details")["this pause"] == "frees it"


def test_the_programs_text_stays_text(browser, mixing, tiny):
    browser.open(mixing[0])
    assert browser.each("#source code")[: CHURN.read_text().count("\n")] == CHURN.read_text().splitlines()
    assert browser.complaints() == []
    page, result = tiny
    browser.open(page)
    assert result.status == 1
    assert f"exit status 1 · -Xmx8m 0 '{HOSTILE}'" in browser.text("#subtitle")
    assert browser.each("img") == []


def test_a_long_run_totals_everything(browser, long_run):
    page, result = long_run
    browser.open(page)
    young = [pause for pause in result.pauses if pause.kind == "young"]
    totals = {row[0]: row for row in table(browser, "#totals")}
    assert totals["young"][1] == f"{len(young):,}"
    assert totals["young"][4:] == [
        f"{sum(getattr(pause, name) for pause in young):,}"
        for name in ("scanned_cards", "found_roots", "copied_bytes", "promoted_bytes")
    ]
    browser.click("#all-pauses summary")
    browser.settle()
    listed = table(browser, "#all-pauses")
    assert len(listed) <= 2500
    assert totals["young"][3] in [row[1] for row in listed]


def test_a_demo_tells_its_story_with_arrows_between_the_right_objects(browser, tmp_path):
    scenes = minijvm.demo("old-to-young", output=tmp_path / "demo.html")
    browser.open(tmp_path / "demo.html", 1280, 720)
    step_to(browser, "Breakpoint")
    browser.press("ArrowRight")
    assert browser.text("#story p") == scenes[1].narration
    assert sorted(browser.each("#heap .object:not(.background)")) == ["A", "B", "Y"]
    dirty = browser.each(".state.dirty:not(.unread)")
    assert dirty == [f"{scenes[1].nodes()['B'].next_card} dirty"]
    under_ends = """{
        const shaft = document.querySelector('.reference .shaft');
        const at = (length, down) => {
            const {x, y} = shaft.getPointAtLength(length).matrixTransform(shaft.getScreenCTM());
            return document.elementFromPoint(x, y + down).textContent;
        };
        [at(0, -5), at(shaft.getTotalLength(), 14)]
    }"""
    assert browser.evaluate(under_ends) == ["B", "Y"]
    browser.press("End")
    assert browser.text("#story p") == scenes[-1].narration


def test_a_collector_with_a_load_barrier_and_no_cards(browser, tmp_path_factory):
    page, result = viewed(tmp_path_factory, WALK, [8000], gc="baker", vm_options=["-Xmx8m"])
    kinds = [pause.kind for pause in result.pauses]
    browser.open(page)
    assert {"start", "finish"} <= set(kinds)
    for kind in set(kinds):
        assert len(browser.each(f"#timeline path.mark.{kind}[d^=M]")) == kinds.count(kind)
    assert browser.each("#timeline .cycle").count("Cycle, finished") == kinds.count("finish")
    browser.click("#source .line", line_of(WALK.read_text(), "the load") - 1)
    assert "load barrier of Node.next ended at" in browser.text("#store")
    assert table(browser, "#store") == [["copy and heal", "4"], ["from-space?", "1"]]

    step_to(browser, "Pause Flip")
    assert set(browser.each(".after .area-label b")) == {"to-space", "from-space"}
    colours = browser.each(".after .area-label b", "getComputedStyle(it).color")
    assert len(set(colours)) == 2
    click_text(browser, ".after .area.survivor .object", "Node")  # It is not copied yet.
    name = browser.text("#details h3").partition(" after")[0]
    browser.press("ArrowRight")
    assert browser.text("#details h3").startswith(name)
    assert "while the program ran" in facts(browser, "#details")["moved"]

    browser.press("End")
    shares = [
        int(re.sub(r"\D", "", title.partition(":")[2])) for title in browser.each("#heap .cell", "it.title")
    ]
    assert 8000 * (96 + 4) < sum(shares) < 8000 * (96 + 4) + 20_000  # The arrays that the program keeps.
    assert not re.search(r"\b(cards?|ages?|promoted)\b", browser.text("body").partition("Source, with")[0])


def test_the_timeline_has_every_stall(browser, mixing):
    page, result = mixing
    browser.open(page)
    assert [title.split(",")[0] for title in browser.each("#timeline .stall")] == [
        stall.cause for stall in result.stalls
    ]
    ((cause, time),) = table(browser, "#stall-totals")
    assert cause.startswith("assist")
    assert float(time.split()[0]) == pytest.approx(sum(stall.ms for stall in result.stalls), abs=0.00051)


@pytest.mark.long
@pytest.mark.parametrize("gc", ["shenandoah", "shenandoah-generational", "zgc-single", "zgc"])
def test_phases_and_forwarding_add_up_to_the_stats(browser, tmp_path_factory, gc):
    page, result = viewed(
        tmp_path_factory, CHURN, [5000, 40000], gc=gc, vm_options=["-Xmx12m"], deterministic=True
    )
    browser.open(page)
    assert len(browser.each("#timeline .phase")) == len(result.phases)
    assert len(browser.each("#timeline .stall")) == len(result.stalls) > 0
    assert sum(int(row[1]) for row in table(browser, "#phase-totals")) == len(result.phases)

    first = next(phase for phase in result.phases if phase.copied_bytes)
    steps = data_of(page)["steps"]
    number = next(n for n, step in enumerate(steps) if step["start_ms"] > first.start_ms + first.ms)
    regions, moves = (rows_of(steps[number]["before"][name]) for name in ("relocated", "moves"))
    assert sum(move["bytes"] for move in moves) == first.copied_bytes
    assert {move["source"] for move in moves} == {region["start"] for region in regions}
    assert {move["mover"] for move in moves} == set(Mover)

    for _ in range(number - 1):
        browser.press("ArrowRight")
    assert len(browser.each(".after .region.relocating")) == len(regions)
    browser.press("ArrowRight")
    assert first.name in browser.text(".lead-up")
    assert len(browser.each(".before .region.emptied")) == len(regions)
    assert f"{sum(move['objects'] for move in moves):,} objects moved" in browser.text(".before .relocation")
    own = [move for move in moves if move["source"] == moves[0]["source"]]
    assert [item.split(" object")[0] for item in browser.each("#details li") if ") to " in item] == [
        f"{move['objects']:,}" for move in own
    ]
    assert browser.each("#close-up .phase")


@pytest.mark.long
def test_a_stale_slot_leads_to_the_old_place_and_shows_its_colour(browser, tmp_path):
    scene = open_scene(browser, tmp_path, "colours", 5)
    assert sorted(browser.each("#heap .object.original")) == ["Amoved", "Bmoved", "Cmoved"]
    assert [len(browser.each(f".arrows {kind}")) for kind in (".reference", ".stale", ".move")] == [2, 1, 3]
    click_text(browser, "#heap .object", "B")
    old = scene.nodes()["B"].next
    assert browser.each("#details li")[0] == (
        f"B.next → C (still holds the old address, {old:#x}; a load takes the slow path; marked 0)"
    )


@pytest.mark.long
def test_a_long_run_keeps_whole_cycles(tmp_path_factory):
    page, result = viewed(
        tmp_path_factory, TINY, [400], gc="zgc-single", vm_options=["-Xmx12m"], deterministic=True
    )
    pictured = [result.pauses[step["pauses_before"]] for step in data_of(page)["steps"] if step["collection"]]
    kinds = {pause.kind for pause in result.pauses}
    longest = [
        max((each for each in result.pauses if each.kind == kind), key=lambda it: it.ms) for kind in kinds
    ]
    assert pictured == [pause for pause in result.pauses if pause.id % 4 == 0 or pause in longest]


def test_a_fault_is_shown_with_the_heap_before_its_pause(browser, tmp_path_factory):
    source = (Path(minijvm.__file__).parent / "gc/textbook/semispace.py").read_text("utf-8")
    collector = tmp_path_factory.mktemp("collector") / "broken.py"
    collector.write_text(
        source.replace("return original.forwardee()", "return original").replace("to-space", "to me")
    )
    page, result = viewed(tmp_path_factory, WALK, [0], gc=collector, vm_options=["-Xmx8m"], verify=True)
    browser.open(page)
    assert result.fault.kind == "lost" and browser.each(".notice pre") == [result.fault.report]
    assert "found after GC(0)" in browser.text("#step-heading")
    browser.press("ArrowLeft")
    assert "Before the pause in which the run ended" in browser.text("#step-heading")
    assert "to me" in browser.each(".area-label b") and "long[5]" in browser.each(".object.garbage")
    assert "no barrier" in browser.text("#store")


def test_the_theme_follows_the_system_until_it_is_switched(browser, tiny):
    def is_dark():
        return (
            int(re.search(r"\d+", browser.each("body", "getComputedStyle(it).backgroundColor")[0])[0]) < 128
        )

    for theme in ("light", "dark"):
        browser.prefer_theme(theme)
        browser.open(tiny[0])
        assert is_dark() == (theme == "dark")
        browser.click("#theme")
        assert is_dark() == (theme == "light")


@pytest.mark.long
def test_the_page_of_the_race_draws_the_copy_that_is_not_published(browser, tmp_path):
    open_scene(browser, tmp_path, "copy-race", 2)
    drawn = browser.each("#heap .object:not(.background, .original)")
    assert sorted(drawn) == ["A", "B", "B, unpublished"]
