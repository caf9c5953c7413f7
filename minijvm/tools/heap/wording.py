"""Puts the explanation of a heap, and the cause of an OutOfMemoryError, into words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from minijvm.tools.messages import wrap
from minijvm.tools.reports.places import printable
from minijvm.tools.reports.results import ClassCount, HeapExplanation, Link, Retainer

MOST_CLASSES = 10
MOST_RETAINERS = 5
MOST_CONTENTS = 3
LEAST_PART = 0.05  # A retainer or a class that is smaller than this, beside the greatest, is left out.
_COLUMNS = 100


def report(heap: HeapExplanation) -> str:
    rows = (f"{size:>16}  {share:>5}  {objects:>11}  {name}" for size, share, objects, name in grid(heap))
    lines = [f"minijvm: {occasion(heap)}", "", contents(heap), *rows, *retention(heap)]
    return "\n".join(map(printable, lines))


def occasion(heap: HeapExplanation) -> str:
    return f'the heap at {heap.occasion}, in thread "{heap.thread}"'


def contents(heap: HeapExplanation) -> str:
    total = _sum(heap.classes, "")
    return f"What fills it: {amount(total.bytes)} in {_objects(total.objects)} can be reached."


def grid(heap: HeapExplanation) -> Iterator[tuple[str, str, str, str]]:
    """Give the headings, and a row for each of the classes that take the most bytes."""
    shown, rest = list(heap.classes[:MOST_CLASSES]), heap.classes[MOST_CLASSES:]
    shown += [_sum(rest, f"({len(rest)} other classes)")] if len(rest) > 1 else rest
    total_bytes = _sum(heap.classes, "").bytes
    yield "bytes", "share", "objects", "class"
    for each in shown:
        yield f"{each.bytes:,}", _share(each.bytes, total_bytes), f"{each.objects:,}", each.class_name


def retention(heap: HeapExplanation) -> Iterator[str]:
    """Give the lines that say what keeps the objects alive."""
    if heap.weakly_held_objects:
        weak = f"{amount(heap.weakly_held_bytes)} in {_objects(heap.weakly_held_objects)}"
        yield f"Only soft, weak or phantom references lead to {weak}. Nothing retains those."
    yield from ("", "What keeps it alive:")
    shown = [
        each
        for each in heap.retainers[:MOST_RETAINERS]
        if each.retained_bytes >= LEAST_PART * heap.retainers[0].retained_bytes
    ]
    for number, retainer in enumerate(shown, 1):
        yield from ("", *_describe(number, retainer, _sum(heap.classes, "").bytes))
    if rest := heap.retainers[len(shown) :]:
        yield from ("", f"... and {len(rest)} more, each with {amount(rest[0].retained_bytes)} or less.")


def _describe(number: int, retainer: Retainer, total_bytes: int) -> Iterator[str]:
    size, share = amount(retainer.retained_bytes), _share(retainer.retained_bytes, total_bytes)
    what = f"{size} ({share}) in {_objects(retainer.retained_objects)}"
    if retainer.is_shared:
        yield f"{number}. No one large object retains {what}. The path leads to a typical one."
    else:
        part = "" if retainer.part_of is None else f", as a part of number {retainer.part_of + 1}"
        yield f"{number}. One {retainer.path[-1].target} retains {what}{part}."
    if retainer.retained_objects > 1:
        first, *others = retainer.contents[:MOST_CONTENTS]
        large = [first, *(each for each in others if each.bytes >= LEAST_PART * retainer.retained_bytes)]
        kinds = (f"{each.objects:,} of {each.class_name} ({amount(each.bytes)})" for each in large)
        yield f"   Mostly {', '.join(kinds)}."
    yield f"     {retainer.root}"
    yield from (f"       {_step(link)}" for link in retainer.path)


def _step(link: Link) -> str:
    through = link.through if link.steps == 1 else f"{link.through} ({link.steps:,} steps)"
    return f"{through} -> {link.target}, which retains {amount(link.retained_bytes)}".lstrip()


def shortage(wanted_bytes: int, used_bytes: int, max_bytes: int, frees_objects: bool) -> str:
    """Say whether the allocation that an OutOfMemoryError points at is to blame for it."""
    facts = f"this allocation asked for {amount(wanted_bytes)}, and {amount(used_bytes)} of the heap's"
    facts += f" {amount(max_bytes)} were in use."
    if wanted_bytes > used_bytes:
        cause = "Ask for less, or raise -Xmx."
    elif not frees_objects:
        cause = "This collector frees nothing, so all that the program has ever allocated counts."
    else:
        cause = "So the stack trace shows only which line came last, and that line may be innocent."
        cause += " Run again with --explain-heap to see what fills the heap, and what keeps it alive."
    return "\n".join(wrap(f"minijvm: {facts} {cause}", _COLUMNS))


def amount(size: int) -> str:
    for unit, shift in (("GB", 30), ("MB", 20), ("KB", 10)):
        if size >> shift:
            return f"{size / (1 << shift):.1f} {unit}"
    return f"{size} bytes"


def _sum(classes: Sequence[ClassCount], name: str) -> ClassCount:
    return ClassCount(name, sum(each.objects for each in classes), sum(each.bytes for each in classes))


def _objects(count: int) -> str:
    return f"{count:,} object{'s' * (count != 1)}"


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.0%}"
