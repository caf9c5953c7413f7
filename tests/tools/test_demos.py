"""Each demo's heap is in the state that its narration claims."""

import pytest
from programs_support import command

import minijvm
from minijvm.tools.demo import scripts

both = pytest.mark.parametrize("gc", ["serial", "g1"])


def dirty_old_cards(scene):
    bottom = scene.areas[0].start
    old = [
        range((area.start - bottom) // 512, (area.end - bottom) // 512)
        for area in scene.areas
        if area.name == "old"
    ]
    return [card for cards in old for card in cards if scene.cards[card] == "dirty"]


def work(scene):
    return [(pause.kind, pause.scanned_cards, pause.found_roots) for pause in scene.pauses]


def spaces(scene):
    return {name: it.space for name, it in scene.nodes().items()}


@both
def test_old_to_young(gc):
    start, stored, collected = minijvm.demo("old-to-young", gc=gc)
    assert (spaces(start), dirty_old_cards(start)) == ({"A": "old", "B": "old"}, [])
    card = stored.nodes()["B"].next_card
    assert (spaces(stored)["Y"], dirty_old_cards(stored)) == ("eden", [card])
    assert stored.queued_cards == ([card] if gc == "g1" else [])
    assert (work(collected), dirty_old_cards(collected)) == ([("young", 1, 1)], [card])
    assert spaces(collected)["Y"] == "survivor"
    assert collected.nodes()["B"].next == collected.nodes()["Y"].address != stored.nodes()["Y"].address


@both
def test_set_to_null(gc):
    _, _, cleared, collected = minijvm.demo("set-to-null", gc=gc)
    assert dirty_old_cards(cleared) == [cleared.nodes()["B"].next_card]
    assert not cleared.nodes()["Y"].is_reachable
    assert (work(collected), dirty_old_cards(collected)) == ([("young", 1, 0)], [])
    assert "Y" not in collected.nodes()


@both
def test_old_to_old(gc):
    _, stored, collected = minijvm.demo("old-to-old", gc=gc)
    assert set(spaces(stored).values()) == {"old"}
    assert dirty_old_cards(stored) == [stored.nodes()["A"].next_card]
    assert (work(collected), dirty_old_cards(collected)) == ([("young", 1, 0)], [])


@both
def test_eden_full(gc):
    _, _, filled, collected = minijvm.demo("eden-full", gc=gc)
    eden_bytes = sum(area.end - area.start for area in filled.areas if area.name == "eden")
    assert (sum(it.size for it in filled.objects if it.space == "eden"), filled.pauses) == (eden_bytes, [])
    (pause,) = collected.pauses
    assert (pause.cause, pause.copied_bytes) == (
        {"serial": "Allocation Failure", "g1": "G1 Evacuation Pause"}[gc],
        512,
    )
    assert spaces(collected) == {"A": "old", "B": "old", "I": "survivor", "Y": "survivor", "Z": "eden"}


@both
def test_missing_barrier(gc):
    _, stored, collected, reused = minijvm.demo("missing-barrier", gc=gc)
    assert (stored.nodes()["Y"].is_reachable, dirty_old_cards(stored)) == (True, [])
    assert (work(collected), "Y" in collected.nodes()) == ([("young", 0, 0)], False)
    assert collected.nodes()["B"].next == stored.nodes()["Y"].address == reused.nodes()["Z"].address


@both
def test_promotion(gc):
    _, stored, collected = minijvm.demo("promotion", gc=gc)
    assert (spaces(stored), dirty_old_cards(stored)) == ({"P": "survivor", "Y": "eden"}, [])
    assert stored.cards[stored.nodes()["P"].next_card] == {"serial": "dirty", "g1": "young"}[gc]
    assert spaces(collected) == {"P": "old", "Y": "survivor"}
    assert dirty_old_cards(collected) == [collected.nodes()["P"].next_card]


@both
def test_nepotism(gc):
    _, _, young, full = minijvm.demo("nepotism", gc=gc)
    assert spaces(young) == {"A": "old", "B": "old", "Y": "survivor"}
    assert [name for name, it in young.nodes().items() if it.is_reachable] == ["A"]
    assert spaces(full) == {"A": "old"}


@both
def test_ageing(gc):
    *scenes, _, overflowed = minijvm.demo("ageing", gc=gc)
    assert [spaces(scene)["A"] for scene in scenes] == ["eden", "survivor", "survivor", "old"]
    assert [scene.nodes()["A"].age for scene in scenes[:3]] == [0, 1, 2]
    assert sorted(spaces(overflowed)[name] for name in "BCDEF") == ["old"] + ["survivor"] * 4


def test_refinement():
    _, stored, refined, collected = minijvm.demo("refinement")
    cards = sorted(stored.nodes()[name].next_card for name in "ABD")
    assert stored.queued_cards == dirty_old_cards(stored) == cards
    assert len(refined.queued_cards) == 1
    assert refined.queued_cards == dirty_old_cards(refined)
    assert sorted(refined.remembered_sets["the young regions"] + refined.queued_cards) == cards
    assert (work(collected), collected.queued_cards) == ([("young", 3, 3)], cards)


def test_satb():
    _, started, _, moved, ended = minijvm.demo("satb")
    assert {name for name, it in started.nodes().items() if it.is_marked} == {"A", "B"}
    assert moved.overwritten == [moved.nodes()["X"].address]
    assert sorted(ended.nodes()) == ["A", "B", "X"]
    assert moved.nodes()["Y"].address in ended.roots


def test_mixed():
    _, _, marked, collected = minijvm.demo("mixed")
    assert sorted(marked.nodes()) == list("CEFGH")
    assert [cards for cards in marked.remembered_sets.values() if cards] == [[marked.nodes()["H"].next_card]]
    assert work(collected) == [("young", 0, 0), ("mixed", 1, 1)]
    assert [name for name, it in collected.nodes().items() if it.address != marked.nodes()[name].address] == [
        "C"
    ]
    assert collected.nodes()["H"].next == collected.nodes()["C"].address


def holds_old_address(scene):
    return [name for name, it in sorted(scene.nodes().items()) if it.next != it.next_now]


def forwarded(scene):
    return sorted(scene.name_at(new) for _, new in scene.forwarding)


def test_healing():
    start, chosen, loaded, moved, ended = minijvm.demo("healing")
    assert [forwarded(scene) for scene in (chosen, loaded, moved, ended)] == [
        ["A"],
        ["A", "B"],
        list("ABC"),
        [],
    ]
    a, b = chosen.nodes()["A"], start.nodes()["B"]
    assert (a.next, a.is_next_stale) == (b.address, True)
    a, copy = loaded.nodes()["A"], loaded.nodes()["B"]
    assert (a.next, a.is_next_stale, loaded.pauses) == (copy.address, False, [])
    assert [b.address, copy.address] in loaded.forwarding
    assert (holds_old_address(moved), holds_old_address(ended)) == (["B"], [])
    emptied = [number for number, area in enumerate(moved.areas) if area.relocation == "emptied"]
    assert {(moved.areas[number].name, ended.areas[number].name) for number in emptied} == {("heap", "free")}


@pytest.mark.long
def test_copy_race():
    start, held, won, lost = minijvm.demo("copy-race")
    original, (losers,), winners = start.nodes()["B"], held.unpublished, won.nodes()["B"]
    assert (held.nodes()["B"], forwarded(held)) == (original, ["A"])
    assert len({original.address, losers.address, winners.address}) == 3
    assert (won.unpublished, losers.name, losers.value, winners.value) == ([losers], "B", 0, 1)
    assert (lost.unpublished, lost.nodes()["B"], lost.roots.count(winners.address)) == ([], winners, 2)
    assert losers.address not in [it.address for it in lost.objects]


@pytest.mark.long
def test_lost_write():
    start, _, written, ended = minijvm.demo("lost-write")
    assert (holds_old_address(start), holds_old_address(written)) == (["A", "B"], ["B"])
    assert {it.name: it.value for it in written.originals} == {"A": 0, "B": 0, "X": 0, "Y": 2}
    assert {name: it.value for name, it in ended.nodes().items()} == {"A": 0, "B": 0, "X": 1, "Y": 0}
    assert ended.originals == []


@pytest.mark.long
def test_colours():
    scenes = minijvm.demo("colours")
    remapped, zero, one = "remapped", "marked 0", "marked 1"
    assert [(it.good_colour, it.nodes()["A"].next_colour, it.nodes()["B"].next_colour) for it in scenes] == [
        (remapped, remapped, remapped),
        (zero, remapped, remapped),
        (zero, zero, remapped),
        (zero, zero, zero),
        (remapped, zero, zero),
        (remapped, remapped, zero),
        (one, remapped, zero),
        (one, one, one),
    ]
    assert scenes[2].overwritten == [scenes[2].nodes()["B"].address]
    assert [holds_old_address(scene) for scene in scenes[3:]] == [[], ["A", "B"], ["B"], ["B"], []]


@pytest.mark.long
def test_remembered_slot():
    scenes = minijvm.demo("remembered-slot")
    slot = [scenes[0].nodes()["A"].next_slot]
    assert [(it.buffered_slots, it.slots_to_scan, it.remembered_slots) for it in scenes] == [
        ([], [], []),
        (slot, [], []),
        (slot, [], []),
        ([], slot, []),
        ([], [], slot),
    ]
    assert spaces(scenes[-1]) == {"A": "old", "B": "old", "Y": "young", "Z": "young"}
    assert [name for name, it in scenes[-1].nodes().items() if it.is_marked and it.space == "young"] == ["Z"]


def test_a_pipe_gets_every_step_in_80_plain_columns():
    lines = command("demo", "5").stdout.splitlines()
    assert [line for line in lines if line.startswith("Step")] == [f"Step {n} of 4" for n in (1, 2, 3, 4)]
    assert "  references  B.next → FREED MEMORY (card 2)" in lines
    assert max(map(len, lines)) <= 80
    assert "\x1b" not in "".join(lines)


def test_narration_follows_the_collector():
    script = scripts.find("old-to-old")
    line = [number for number, text in enumerate(script.lines, 1) if "breakpoint" in text][1]
    (serial, code), (g1, _) = (script.step_before(line, gc) for gc in ("serial", "g1"))
    assert code == ["a.next = d;"]
    assert ("regions" in serial, "regions" in g1, "all the same" in g1) == (False, True, False)


def test_the_list_and_a_wrong_name():
    assert " 7  nepotism " in command("demo").stdout
    with pytest.raises(minijvm.UsageError, match="did you mean nepotism"):
        minijvm.demo("nepotsm")
