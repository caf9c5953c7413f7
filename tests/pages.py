"""Writes the viewer's pages, and reads them as a reader would: with a mouse, or with the keyboard alone."""

import json
import re
from pathlib import Path

from programs_support import SECONDS

import minijvm

TESTS = Path(__file__).parent
PROGRAMS = TESTS.parent / "programs"
CHURN, TINY, WRITERS = (TESTS / f"viewer/{name}.mj" for name in ("Churn", "Tiny", "Writers"))
WALK = TESTS / "tools/Walk.mj"
MIXING = ["-Xms24m", "-Xmx24m", "-Xmn4m", "-XX:MaxTenuringThreshold=2", "-XX:-G1UseAdaptiveIHOP"]
HOSTILE = '</script><img src="missing.png"><!-- $data'
SIZES = {"desktop": (1440, 900), "projector": (853, 480), "phone": (390, 844)}
MOST_TABS, MOST_LEAPS = 30, 40
# The next key on the way from the focus to an element. In the heap, it takes long steps where it can.
WAY_TO = """(it, focus, mayLeap) => {
    if (it === focus) return it.matches("input") ? " " : "Enter";
    const isEarlier = it.compareDocumentPosition(focus) & Node.DOCUMENT_POSITION_FOLLOWING;
    if (!it.closest("#heap")) return isEarlier ? "ArrowUp" : "ArrowDown";
    if (it.closest(".pane") !== focus.closest(".pane")) return isEarlier ? "Home" : "End";
    const rise = (focus.getBoundingClientRect().top - it.getBoundingClientRect().top) * (isEarlier ? 1 : -1);
    const leaps = mayLeap && rise > 60;
    return isEarlier ? (leaps ? "ArrowUp" : "ArrowLeft") : leaps ? "ArrowDown" : "ArrowRight";
}"""


def viewed(folders, program, args=(), **options):
    page = folders.mktemp("my café") / "heap view.html"
    return page, minijvm.view(program, page, args, timeout=SECONDS, **options)


def data_of(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page.read_text("utf-8"))[1])


def rows_of(table):
    return [dict(zip(table["columns"], row, strict=True)) for row in table["rows"]] if table else []


def facts(browser, selector):
    """A size stands for its exact bytes."""
    value = "[...it.querySelectorAll('data')].map(size => size.value).join() || it.lastChild.textContent"
    return dict(
        browser.each(f"{selector} dl > div, dl{selector} > div", f"[it.firstChild.textContent, {value}]")
    )


def table(browser, selector):
    return browser.each(f"{selector} tr:has(td)", "[...it.cells].map(cell => cell.textContent)")


def items(browser, heading):
    """The list under a heading of the details."""
    lists = browser.each(
        "#details h4", "[it.textContent, [...it.nextSibling.children].map(li => li.textContent)]"
    )
    return dict(lists).get(heading, [])


def step_to(browser, heading):
    for _ in range(100):
        if heading in browser.text("#step-heading"):
            return
        browser.press("ArrowRight")
    raise AssertionError(f"no step is headed {heading}")


class Reader:
    """A browser with a window of one size, and one way to work it."""

    def __init__(self, browser, size, hand):
        self.browser, self.size, self.hand = browser, size, hand
        self.width, self.height = SIZES[size]

    def __getattr__(self, name):
        return getattr(self.browser, name)

    def open(self, page, kind=None, earlier=0):
        """Open a page: at its first pause of some kind if that is given, or so many steps earlier."""
        if kind is not None:
            data = data_of(page)
            kinds = {pause["number"]: pause["kind"] for pause in rows_of(data["pauses"])}
            steps = [step["collection"] and kinds[step["pauses_before"]] for step in data["steps"]]
            page = f"{page.as_uri()}#step={max(steps.index(kind) + 1 - earlier, 1)}"
        self.browser.open(page, self.width, self.height)

    def use(self, selector, index=0):
        """Click on something, or go to it with Tab and the arrow keys and press it."""
        if self.hand == "mouse":
            self.click(selector, index)
            return
        it = f"document.querySelectorAll({json.dumps(selector)})[{index}]"
        stop = f"({it}.closest('#heap, .roving') ?? {it})"
        is_earlier = f"Boolean({it}.compareDocumentPosition(document.activeElement) & 4)"
        for _ in range(MOST_TABS):
            if self.evaluate(f"{stop}.contains(document.activeElement)"):
                break
            self.press("Tab", shift=self.evaluate(is_earlier))
        else:
            raise AssertionError(f"Tab does not lead to {selector}")
        for presses in range(1000):
            may_leap = int(presses < MOST_LEAPS)  # Up and down can pass the element by, again and again.
            self.press(key := self.evaluate(f"({WAY_TO})({it}, document.activeElement, {may_leap})"))
            if key in ("Enter", " "):
                return
        raise AssertionError(f"the arrow keys do not lead to {selector}")

    def use_text(self, selector, start):
        self.use(selector, [text.startswith(start) for text in self.each(selector)].index(True))

    def can_see(self, selector):
        """Whether the middle of something's first line is in the window, and nothing hides it."""
        return self.each(
            selector,
            "(({x, y, width, height}) => it.contains(document.elementFromPoint(x + width / 2,"
            " y + Math.min(height / 2, 8))))(it.getClientRects()[0])",
        )[0]

    def layout_faults(self):
        """What makes a page hard to read: it is too wide, or a chart's labels are cut or overprinted."""
        width, needed = self.evaluate(
            "[document.documentElement.clientWidth, document.documentElement.scrollWidth]"
        )
        faults = [f"the page is {needed} wide"] * (needed > width)
        for chart in ("#timeline", "#close-up", "#ages", "#scatter"):
            (frame,) = self.boxes(chart)
            texts = f"{chart} text:not(.phase-name)"
            labels = [
                pair for pair in zip(self.each(texts), self.boxes(texts), strict=True) if pair[1]["width"]
            ]
            for number, (text, box) in enumerate(labels):
                if box["left"] < frame["left"] - 1 or box["right"] > frame["right"] + 1:
                    faults.append(f"{chart} cuts {text}")
                faults += [
                    f"{chart} prints {text} over {other}"
                    for other, its in labels[:number]
                    if _touch(box, its)
                ]
        return faults


def _touch(one, other):
    across = min(one["right"], other["right"]) - max(one["left"], other["left"])
    return across > 0 and abs(one["top"] - other["top"]) < 12  # A label's box is taller than its letters.
