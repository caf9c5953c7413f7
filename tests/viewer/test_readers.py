"""The page never misleads, and works in both browsers, in small windows and with the keyboard alone."""

import re

import pytest
from pages import HOSTILE, MOST_TABS, PROGRAMS, TINY, WRITERS, data_of, facts, items, step_to, table, viewed
from programs_support import line_of

UNITS = {"B": 1, "KB": 2**10, "MB": 2**20, "GB": 2**30}


@pytest.fixture(scope="module")
def tenuring(tmp_path_factory):
    return viewed(tmp_path_factory, PROGRAMS / "Tenuring.mj", gc="serial", vm_options=["-Xmn40m"])


@pytest.fixture(scope="module")
def overflowing(tmp_path_factory):
    options = {"gc": "serial", "vm_options": ["-Xmn40m"], "profile_allocations": True}
    return viewed(tmp_path_factory, PROGRAMS / "Tenuring.mj", [9000], **options)


@pytest.fixture(scope="module")
def dropped(tmp_path_factory):
    return viewed(tmp_path_factory, PROGRAMS / "OldToYoung.mj", drop_barrier=["post@18"])


@pytest.fixture(scope="module")
def writers(tmp_path_factory):
    return viewed(tmp_path_factory, WRITERS, [3_000_000, 256], gc="serial", vm_options=["-Xmx256m"])


@pytest.fixture(scope="module")
def churn(tmp_path_factory):
    options = {"vm_options": ["-Xms256m", "-Xmx256m"], "deterministic": True}
    return viewed(tmp_path_factory, PROGRAMS / "TableChurn.mj", **options)


def sizes_in(text):
    return [float(value) * UNITS[unit] for value, unit in re.findall(r"([\d.]+) (B|KB|MB|GB)\b", text)]


def numbers_in(text):
    return [int(each.replace(",", "")) for each in re.findall(r"\d[\d,]*", text)]


def address_of(reader):
    """The address follows the view after a moment."""
    wanted = re.search(r"Step (\d+)", reader.text("#step-heading"))[1]
    for _ in range(100):
        reader.evaluate("new Promise(done => setTimeout(done, 150))")
        if re.search(rf"#step={wanted}\b", address := reader.evaluate("location.href")):
            return address
    raise AssertionError(f"the address stays {address}")


# Nothing misleads.


def test_a_space_is_drawn_to_scale_or_says_that_it_is_cut(reader, tenuring):
    reader.open(f"{tenuring[0].as_uri()}#step=17")
    spaces = reader.each(
        ".before .space",
        "[it.querySelector('.area-label').innerText, it.querySelector('.cut')?.innerText ?? '',"
        " [...it.querySelectorAll('.cell')].map(cell => Number(cell.style.getPropertyValue('--used')))]",
    )
    for label, cut, cells in spaces:
        used, capacity = sizes_in(label)
        (drawn,) = sizes_in(cut) or [capacity]
        assert sum(cells) / len(cells) == pytest.approx(used / drawn, abs=0.01)
    assert [(label.split()[0], bool(cut)) for label, cut, _ in spaces] == [
        *[("old", True), ("eden", False)],
        *[("survivor", False)] * 2,
    ]


@pytest.mark.long
def test_a_fault_has_a_step_that_marks_the_holder_its_card_and_the_lost_object(reader, dropped):
    page, result = dropped
    holder, target = re.findall(r"Node at (0x\w+)", result.fault.report)
    reader.open(page)
    assert "--drop-barrier=post@18" in reader.text("#subtitle")
    assert "found before GC(1)" in reader.text("#step-heading") and "OldToYoung.mj:18" in reader.text(
        "#notices"
    )
    shown = facts(reader, "#details")
    assert (
        holder in shown["holder"] and target in shown["would be lost"] and shown["its card"].endswith("clean")
    )
    assert reader.each(".object.holder, .object.target", "[it.id, it.textContent]") == [
        [f"before-{int(holder, 16)}", "Nodeholder"],
        [f"before-{int(target, 16)}", "Nodewould be lost"],
    ]
    assert reader.text(".state.blamed").endswith("clean") and len(reader.each(".arrows .blamed")) == 1
    assert reader.can_see(".object.holder") and reader.can_see("#details h3")

    reader.use("#previous")
    assert not reader.each(".holder, .target, .blamed")
    reader.use_text("#notices .link", "Show the fault")
    reader.use("#as-objects")
    assert len(reader.each("#heap .old .cell.holder:not(.dirty), #heap .eden .cell.target")) == 2


def test_a_square_names_every_line_that_dirtied_one_of_its_cards(reader, writers):
    busy, rare = (line_of(WRITERS.read_text(), f"the {which} store") for which in ("busy", "rare"))
    reader.open(writers[0], "young")
    stretches = [numbers_in(title) for title in reader.each(".before .old .cell", "it.title")]
    index = [first <= 11_770 <= last for first, last, _, _ in stretches].index(
        True
    )  # The rare store is near.
    reader.use(".before .old .cell", index)
    first, last, dirty, _ = stretches[index]
    assert [item.partition(" dirty cards")[0] for item in items(reader, "Dirtied by")] == [
        f"Writers.mj:{busy} on {(last + 1 - first) // 2:,} of {dirty:,}",
        f"Writers.mj:{rare} on 1 of {dirty:,}",
    ]


def test_a_card_that_many_lines_dirtied_says_that_it_names_only_some(browser, writers):
    browser.open(writers[0])
    step_to(browser, "Pause Young")
    browser.click(".before .old .cell.dirty")
    *lines, others = items(browser, "Dirtied by")
    assert len(lines) >= 6 and others.startswith("other linesA card names its first 6 lines")


def test_a_card_that_was_only_counted_says_so(browser, writers):
    page = writers[0].as_uri()
    start = data_of(writers[0])["heap_start"]
    states = {}
    for card in (1000, 1001, 23000, 23001):
        browser.open(f"{page}#step=2&side=before&start={start + 512 * card}&bytes=512")
        states[card] = facts(browser, "#details")["state"]
    assert {states[1000], states[1001]} == {"dirty", "clean"}
    assert states[23000] == states[23001] and states[23000].startswith(
        "64 of the 128 cards around it are dirty"
    )
    assert "This one counts among cards 22,912 to 23,039" in browser.text("#details")


@pytest.mark.long
def test_every_remembered_card_is_listed_or_counted_with_the_reason(reader, churn):
    reader.open(churn[0], "mixed")
    collected, followed = len(reader.each(".before .region.collected")), 0
    for index in (0, collected // 2, collected - 1):
        reader.use(".before .region.collected", index)
        parts = items(reader, "Remembered set")
        counts = [1 if part.startswith("card") else numbers_in(part)[0] for part in parts]
        assert sum(counts) == numbers_in(facts(reader, "#details")["remembered"])[0] > 0
        assert ("not listed one by one" in reader.text("#details")) == (len(parts) < sum(counts))
        if any(part.startswith("card") for part in parts):
            reader.use_text("#details li .link", "card")
            shown = facts(reader, "#details")
            assert {shown["state"], shown["afterwards"]} <= {"dirty", "clean", "unused"}
            followed += 1
    assert followed


@pytest.mark.long
def test_a_long_run_says_at_each_place_what_is_sampled(reader, long_run):
    page, result = long_run
    reader.open(page)
    reader.use("#all-pauses summary")
    reader.settle()
    for place in ("#timeline-notes", "#scatter-notes", "#pauses-notes"):
        assert f"of {len(result.pauses):,} pauses are shown" in reader.text(place)
        assert f"of {len(result.pauses):,} pauses have a picture" in reader.text(place)
    step_to(reader, "pauses with no picture")


def test_the_longest_pause_is_one_click_away_and_has_a_picture(reader, long_run):
    page, result = long_run
    longest = max(result.pauses, key=lambda pause: pause.ms)
    reader.open(page)
    reader.use("#longest .link")
    assert f"GC({longest.id}) " in reader.text("#step-heading") and reader.can_see("#step-heading h2")
    assert reader.each(".before .object") and reader.each(".after .object")

    young = max((pause for pause in result.pauses if pause.kind == "young"), key=lambda pause: pause.ms)
    reader.use("#totals .link", [row[0] for row in table(reader, "#totals")].index("young"))
    assert f"GC({young.id}) " in reader.text("#step-heading") and reader.can_see("#step-heading h2")

    reader.use("#all-pauses summary")
    reader.settle()
    reader.use_text("#pauses th .link", "time")
    times = [float(row[1].split()[0]) for row in table(reader, "#pauses")]
    assert times == sorted(times, reverse=True)
    reader.use("#pauses td .link")
    assert f"GC({longest.id}) " in reader.text("#step-heading")


def test_an_exception_is_shown_with_its_message_and_line(reader, tiny):
    line = line_of(TINY.read_text(), "throw new")
    reader.open(tiny[0])
    assert (
        reader.text(".notice b") == f'Exception in thread "main" java.lang.IllegalStateException: {HOSTILE}'
    )
    assert reader.each(".notice pre") == [tiny[1].stderr.strip()] and reader.can_see(".notice b")
    reader.use_text(".notice .link", f"Tiny.mj:{line}")
    assert "throw new" in reader.text(".line.chosen") and reader.can_see(".line.chosen")


@pytest.mark.long
def test_the_age_chart_keeps_its_scale_and_marks_a_new_threshold(reader, overflowing):
    page, _ = overflowing
    pauses = [step["collection"] for step in data_of(page)["steps"] if step["collection"]]
    reader.open(page)
    scales, changes = set(), []
    for pause in pauses[:12]:
        scales.add(tuple(reader.each("#ages text")))
        old, new = pause["tenuring_threshold"], pause["next_tenuring_threshold"]
        assert reader.each("#ages-caption .change") == [f"falls from {old} to {new}"] * (new < old)
        changes += [f"the tenuring threshold falls from {old} to {new}"] * (new < old)
        reader.press("ArrowRight")
    assert len(scales) == 1 and changes
    assert [title.partition(": ")[2] for title in reader.each("#timeline path.change")] == changes


@pytest.mark.long
def test_allocations_stand_beside_their_lines(reader, overflowing):
    page, result = overflowing
    sites = [site for site in result.allocations if not site.in_library]
    reader.open(page)
    shown = reader.each(
        ".allocation",
        "[it.closest('.line').querySelector('.number').textContent, it.firstChild.textContent.split(' ')[0],"
        " ...[...it.querySelectorAll('data')].map(size => size.value)]",
    )
    assert sorted(numbers_in(" ".join(row)) for row in shown) == sorted(
        [site.line, site.objects, site.bytes, site.survived_bytes, site.promoted_bytes, site.live_bytes]
        for site in sites
    )
    reader.use_text("#allocations th .link", "allocated")
    reader.use("#allocations td .link")
    assert "new char[" in reader.text(".line.chosen") and reader.can_see(".line.chosen")
    assert reader.layout_faults() == []


# The address.


def test_the_address_brings_back_the_same_view(reader, mixing):
    def view():
        return [
            reader.text(each) for each in ("#step-heading", "#details", "#store-heading", "#heap .chosen")
        ]

    reader.open(mixing[0], "mixed", earlier=1)
    reader.use("#source .line.stores", 0)
    reader.use("#next")
    reader.use(".before .region.collected .area-label", 1)
    before = view()
    reader.open(address_of(reader))
    assert view() == before and before[1].startswith("Region") and reader.can_see("#heap .chosen")

    reader.evaluate("location.hash = 'step=2'")
    reader.settle()
    assert "Step 2 " in reader.text("#step-heading")


@pytest.mark.parametrize(
    "rest",
    [
        "step=9999&side=x&start=1&line=nowhere:3",
        "step=-1&object=99999",
        "step=1.5&start=0x80000001&bytes=7",
        "%",
    ],
)
def test_an_address_that_does_not_fit_shows_the_first_step(browser, mixing, rest):
    browser.open(f"{mixing[0].as_uri()}#{rest}")
    assert "Step 1 " in browser.text("#step-heading") and browser.text("#details h3")


# The keyboard.


def test_the_arrow_keys_move_within_the_heap(reader, mixing):
    def title():
        assert reader.can_see("#heap :focus") and reader.can_see("#details h3")
        return reader.text("#details h3")

    reader.hand = "keyboard"
    reader.open(mixing[0], "mixed")
    heading = reader.text("#step-heading")
    reader.use(".before .region.collected .area-label")
    region = numbers_in(title())[0]
    assert "This pause frees it" in reader.text("#details") and reader.can_see("#keys")
    reader.use(".after .area-label", region)
    assert title() == f"Region {region}: free after the pause"

    reader.press("End")
    (last,) = reader.boxes("#heap :focus")
    reader.press("ArrowUp")
    (above,) = reader.boxes("#heap :focus")
    assert numbers_in(title())[0] < 22 and above["x"] == last["x"]
    reader.press("ArrowDown")
    assert reader.boxes("#heap :focus") != [above]
    reader.press("End")
    assert numbers_in(title()) == [23] and reader.text("#step-heading") == heading

    reader.press("PageDown")
    assert reader.text("#step-heading") != heading and numbers_in(title()) == [23]
    reader.press("Escape")
    reader.press("ArrowLeft")
    assert reader.text("#step-heading") == heading


def test_a_few_presses_of_tab_pass_the_whole_page(reader, writers):
    reader.open(writers[0], "young")
    assert len(reader.each("#heap button")) > 100
    passed = []
    while "all-pauses" not in passed:
        reader.press("Tab")
        passed.append(reader.evaluate("document.activeElement.parentElement?.closest('[id]')?.id"))
        assert len(passed) < MOST_TABS
    assert passed.count("heap") == passed.count("source") == 1


# Small windows.


@pytest.mark.parametrize("name", ["tiny", "mixing", pytest.param("churn", marks=pytest.mark.long)])
def test_the_page_holds_still_with_its_details_in_view(reader, name, request):
    page, _ = request.getfixturevalue(name)
    reader.open(page, "young" if name == "tiny" else "mixed", earlier=4)
    places = set()
    for key in [*["ArrowRight"] * 5, "End", "Home", "Home"]:
        boxes = reader.boxes("#next, #heap-frame, #details, #timeline, #charts, #source")
        places.add(tuple((box["x"], box["y"], box["height"]) for box in boxes))
        assert reader.can_see("#details h3") and reader.can_see("#heap h3")
        reader.click("#next") if reader.hand == "mouse" and key == "ArrowRight" else reader.press(key)
    assert len(places) == 1
    if reader.size != "desktop":
        assert reader.boxes("#details")[0]["bottom"] <= reader.height


@pytest.mark.parametrize(
    "name",
    ["tenuring", "mixing", *(pytest.param(name, marks=pytest.mark.long) for name in ("tiny", "churn"))],
)
def test_the_page_is_readable_and_can_be_tapped(reader, name, request):
    reader.open(request.getfixturevalue(name)[0], "young")
    assert reader.layout_faults() == []
    targets = reader.boxes(
        "#heap :is(.region, .space button, .object:not(.background), .state), #step .link, nav button"
    )
    least = min(min(box["width"], box["height"]) for box in targets)
    assert least >= (23.9 if reader.size == "phone" else 8)
