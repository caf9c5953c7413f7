"""Says in words what a scene shows, and how it differs from the one before."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from minijvm.tools.demo import collectors
from minijvm.tools.demo.model import Object, Scene
from minijvm.tools.messages import counted
from minijvm.tools.reports.results import Pause

FREED = "FREED MEMORY"


def state(scene: Scene, collector: str | None) -> Iterator[tuple[str, str]]:
    """Describe a scene, in pairs of a label and a fact. Without the collector, no empty queue is named."""
    yield "roots", _listed(_target(scene, root) for root in scene.roots)
    nodes = sorted(scene.nodes().items())
    if links := [_link(scene, it) for _, it in nodes if it.next and (scene.cards or it.is_reachable)]:
        yield from _rows("references", [_listed(links)] if scene.cards else links)
    yield from _movement(scene)
    if marked := [name for name, it in nodes if it.is_marked and not scene.forwarding]:
        yield "marked", _listed(marked)
    if scene.overwritten:
        yield "SATB queue", _listed(_target(scene, address) for address in scene.overwritten)
    if scene.queued_cards or (collector and collectors.named(collector).HAS_CARD_QUEUES):
        yield "card queue", _listed(map(str, scene.queued_cards))
    for owner, cards in scene.remembered_sets.items():
        if cards:
            yield "remembered", f"for {owner}: {counted(len(cards), 'card')} ({_listed(map(str, cards))})"


def _link(scene: Scene, it: Object) -> str:
    if scene.cards:
        return f"{it.name}.next → {_target(scene, it.next)} (card {it.next_card})"
    target = _target(scene, it.next_now) + "'s old address" * (it.next != it.next_now)
    return f"{it.name}.next → {target}" + " (a load takes the slow path)" * it.is_next_stale


def _movement(scene: Scene) -> Iterator[tuple[str, str]]:
    """Describe what only a collector has that moves objects while the program runs."""
    nodes = [it for _, it in sorted(scene.nodes().items())]
    named = [(it.name, it) for it in nodes]
    named += [(f"{it.name}'s original", it) for it in scene.originals]
    named += [(f"the unpublished {it.name}", it) for it in scene.unpublished]
    if written := {it.name for _, it in named if it.value}:
        yield "values", _listed(f"{it.value} in {name}" for name, it in named if it.name in written)
    if scene.good_colour:
        yield "good colour", scene.good_colour
        yield from ((f"{it.name}.next", it.next_colour) for it in nodes if it.next and it.is_reachable)
    ways = (f"{scene.name_at(new)}: {old:#x} → {new:#x}" for old, new in scene.forwarding)
    yield from _rows("forwarding", sorted(ways))
    for it in scene.unpublished:
        yield "unpublished", f"a copy of {it.name} at {it.address:#x}"
    names = {it.next_slot: f"{it.name}.next" for it in nodes}
    for label, slots, place in (
        ("buffered", scene.buffered_slots, "the store buffer"),
        ("remembered", scene.remembered_slots, "the current bitmap"),
        ("remembered", scene.slots_to_scan, "the previous bitmap"),
    ):
        if named_slots := [names[slot] for slot in slots if slot in names]:
            yield label, f"{_listed(named_slots)}, in {place}"
    if scene.phase:
        yield "next", scene.phase


def changes(before: Scene, after: Scene) -> Iterator[tuple[str, str]]:
    for pause in after.pauses:
        yield f"GC({pause.id})", _pause(pause) if after.cards else pause.title
    earlier, now = before.nodes(), after.nodes()
    if freed := sorted(earlier.keys() - now.keys()):
        yield "freed", _listed(freed)
    moved: dict[str, list[str]] = {}
    for name, it in sorted(now.items()):
        if name in earlier and earlier[name].address != it.address:
            moved.setdefault(
                f"from {_place(before, earlier[name], False)} to {_place(after, it, True)}", []
            ).append(name)
    yield from (("moved", f"{_listed(names)} {way}") for way, names in moved.items())


def _pause(pause: Pause) -> str:
    is_unasked = pause.cause and not pause.cause.startswith("WhiteBox")
    title = f"{pause.kind} pause" + (f" ({pause.cause})" if is_unasked else "")
    if pause.kind not in ("young", "mixed"):
        return title
    return (
        f"{title}: {counted(pause.scanned_cards, 'card')} scanned, {counted(pause.found_roots, 'root')} found"
    )


def _place(scene: Scene, it: Object, with_age: bool) -> str:
    if not scene.cards:
        number = next(number for number, area in enumerate(scene.areas) if it.address < area.end)
        return f"{it.space} region {number}".removeprefix("heap ")
    return f"survivor, age {it.age}" if with_age and it.space == "survivor" else it.space


def _target(scene: Scene, address: int) -> str:
    return scene.name_at(address) or FREED


def _rows(label: str, facts: Iterable[str]) -> Iterator[tuple[str, str]]:
    return (("" if index else label, fact) for index, fact in enumerate(facts))


def _listed(words: Iterable[str]) -> str:
    return ", ".join(words) or "none"
