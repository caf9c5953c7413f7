"""Each lab, with right answers and wrong ones.

Every answer takes seconds to translate, so all but the right ones wait for `--all-labs`.
"""

import functools
import re
from pathlib import Path

import pytest

from minijvm import labs

ANSWERS = Path(__file__).with_name("answers")
NAMES = [lab.name for lab in labs.all_labs()]
WITH_CODE = [lab.name for lab in labs.all_labs() if lab.functions]

FORWARD = "    original.address.store_word(int(copy) | FORWARDED)\n"
COPY = "    copy.copy_from(original.address, size)\n"
FENCE, IF_DIRTY = "    fence_store_load()\n", "    if card.value == DIRTY:\n        return\n"

# By lab and name: a text in the right answer, what the mistake has instead, the case that must be
# the first to fail, and what the report must say of it.
MISTAKES = {
    "card-marking": {
        "the target's card": ("(CARD_TABLE + number_of(slot)).", "(CARD_TABLE + number_of(target.address)).", "field", "not into that of the target"),
        "no table": ("(CARD_TABLE + number_of(slot)).", "Address(number_of(slot)).", "field", "CARD_TABLE plus the card's number"),
        "last card missed": ("number_of(end - 1) + 1", "number_of(end - 1)", "long-copy", "to that of the last"),
        "a card too many": ("number_of(end - 1) + 1", "number_of(end) + 1", "exact-range", "card of `end - 1`"),
        "marks a word": ("number_of(slot)).store_u8", "number_of(slot)).store_word", "ten-stores", "more than one card"),
        "test inverted": ("!= DIRTY", "== DIRTY", "conditional-field", "DIRTY is 0"),
        "always writes": (" and card.load_u8() != DIRTY", "", "same-card", "dirty already"),
    },
    "copying": {
        "no forwarding": (FORWARD, "", "two-roots", "forwarding address"),
        "forwards first": (COPY + FORWARD, FORWARD + COPY, "one-object", "Copy before you overwrite"),
        "slot not updated": ("store_slot(slot, evacuate(worker, target))", "evacuate(worker, target)", "child", "store the copy back"),
        "top read once": ("    while pointer < generations.to_space.top:", "    top = generations.to_space.top\n    while pointer < top:", "grandchild", "read `top` afresh"),
        "copies everything": ("worker.wants(target)", "not target.is_null()", "outsiders", "worker.wants"),
        "pointer stands still": ("        pointer += holder.size()\n", "", "one-object", "scan pointer advance"),
    },
    "dirty-cards": {
        "never dirtied again": ("worker.redirty_later(slot)", "pass", "stays-dirty", "`remember` must ask"),
        "last slot missed": ("card_bytes(), SLOT", "card_bytes() - 4, SLOT", "every-slot", "every slot of every card"),
        "every word a slot": ("slot_map.contains(slot) and ", "", "one-root", "slot_map"),
        "never cleaned": ("        card.value = CLEAN\n", "", "cleaned-cards", "set each card to CLEAN"),
        "scans every card": ("card.value != CLEAN", "True", "clean-cards", "pass over the cards"),
        "remembers old targets": ("generations.is_young(target.address) and ", "", "cleaned-cards", "only if the target is still young"),
        "remembers young slots": (" and not generations.is_young(slot)", "", "young-slots", "only if the slot is old"),
    },
    "ages": {
        "age not masked": (") & MAX_AGE\n", ")\n", "birthdays", "then mask it"),
        "a year late": (">= threshold", "> threshold", "threshold-3", "equals the threshold"),
        "counted under the old age": ("ages.bytes[age] += size", "ages.bytes[age - 1] += size", "crowd", "under its new age"),
        "entry replaced": ("ages.bytes[age] += size", "ages.bytes[age] = size", "twins", "not replace it"),
        "no running total": ("total += ", "total = ", "two-halves", "running total"),
        "full is too full": ("total > desired", "total >= desired", "just-fits", "greater than"),
    },
    "g1-post-write": {
        "no fence": (FENCE, "", "race", "fence_store_load"),
        "fence too late": (FENCE + IF_DIRTY, IF_DIRTY + FENCE, "race", "only then read the card"),
        "queue overflows": ("hand_over_cards(mutator)", "pass", "many-cards", "full queue"),
        "enqueues the slot": ("push(card.address)", "push(slot)", "old-to-young", "`card.address` is"),
        "young targets only": ("target.is_null():", "target.is_null() or card_for(target.address).value != YOUNG:", "old-to-old", "even if the target is old"),
        "no region filter": ("int(slot) >> BUILD.region_shift ==", "0 ==", "same-region", "collected as a whole"),
        "no null filter": ("target.is_null()", "False", "nulls", "Null leads to no region"),
        "no young filter": ("card.value == YOUNG", "False", "young-holder", "if the card is YOUNG"),
        "no dirty filter": (FENCE + IF_DIRTY, "", "dirty-card", "in a queue already"),
    },
    "satb": {
        "logs the slot": ("load_slot(slot)", "ObjectRef.at(slot)", "hide", "the slot's own address"),
        "entry lost when full": ("        mutator.overwritten.push", "            return\n        mutator.overwritten.push", "hide-many", "still push this entry"),
        "every other slot": ("start, SLOT_BYTES", "start, 8", "hide-by-copy", "steps of SLOT_BYTES"),
        "weak read forgotten": ("log(mutator, referent)", "pass", "weak", "`on_weak_read` must log"),
        "always logs": ("mutator.is_marking and ", "", "idle", "test `mutator.is_marking`"),
        "logs null": (" and not it.is_null()", "", "nulls", "behind a null"),
        "a slot too many": ("end - start,", "end - start + 4,", "exact-range", "first slot that is not"),
    },
    "barrier-elision": {
        "fresh target": ("target.is_null", "target.is_null or target.is_fresh", "fresh-target", "A fresh target is young"),
        "may be null": ("target.is_null", "not target.is_not_null", "unknown-target", "only not proved"),
        "promoted holder": (": holder.is_fresh", ": holder.is_allocated_here", "promoted-holder", "may promote the holder"),
        "null needs no pre-write": ("if holder.is_fresh", "if holder.is_fresh or target.is_null", "hide-with-null", "null overwrites"),
        "fresh needs no pre-write": ("if holder.is_fresh", "if holder.is_fresh or target.is_fresh", "hide-with-fresh", "says nothing of that"),
        "holder in the snapshot": ("if holder.is_fresh", "if holder.is_allocated_here", "hide-in-promoted", "in its snapshot"),
        "null kept": ("target.is_null", "False", "post-write", "is needless"),
    },
    "collection-set": {
        "each region alone": ("total += ", "total = ", "budget", "are spare"),
        "fewest ignored": ("count >= fewest and ", "", "fewest", "`fewest` is"),
        "most ignored": ("min(most, policy.candidates.length)", "policy.candidates.length", "most", "`most` is"),
        "region dropped": ("            break", "            policy.candidates.pop()\n            break", "budget", "only if you take it"),
        "only the fewest": (" and total > spare_ns", "", "full-budget", "would have fitted"),
        "worst first": ("(region_bytes() - region.live_bytes())", "(region.live_bytes() - region_bytes())", "garbage-first", "greater for a better region"),
        "garbage alone": (" / policy.predict_old_ns(region)\n", " / 1\n", "popular", "remembered set"),
    },
    "measuring": {
        "a card for each store": ("neighbours = 100", "neighbours = 12800", "neighbours", "too high"),
        "null marks nothing": ("nulls = 1000", "nulls = 0", "nulls", "about the target"),
        "the card is cleaned": ("second-pause = 1000", "second-pause = 0", "second-pause", "Where is the target"),
    },
}  # fmt: skip


@functools.cache
def grader(name):
    found = labs.Grader(labs.find_lab(name))
    assert found.reference.outcomes  # First, so that the answer finds the runtime in the cache.
    return found


def right_answer(name):
    return next(ANSWERS.glob(f"{name}.*")).read_text()


def grade(name, answer, folder):
    (folder / grader(name).lab.answer_file).write_text(answer)
    return grader(name).check(folder)


@pytest.fixture
def all_labs(request):
    if not request.config.getoption("--all-labs"):
        pytest.skip("needs --all-labs")


@pytest.mark.parametrize("name", NAMES)
def test_an_answer_unlike_the_reference_passes(name, tmp_path):
    found = grade(name, right_answer(name), tmp_path)
    assert found.passed, labs.as_text(found)
    assert found.score == found.max_score > 0


@pytest.mark.parametrize("name", WITH_CODE)
def test_the_reference_passes(name, all_labs):
    found = grader(name).grade(None)
    assert found.passed, labs.as_text(found)


@pytest.mark.parametrize("name", NAMES)
def test_the_starter_runs_and_fails(name, all_labs, tmp_path):
    labs.start(grader(name).lab, tmp_path)
    found = grader(name).check(tmp_path)
    assert not found.passed and not found.refusal
    assert found.score <= found.max_score / 10


@pytest.mark.parametrize(("name", "mistake"), [(name, each) for name in NAMES for each in MISTAKES[name]])
def test_a_mistake_is_pointed_at(name, mistake, all_labs, tmp_path):
    right, wrong, case, words = MISTAKES[name][mistake]
    assert right_answer(name).count(right) == 1
    found = grade(name, right_answer(name).replace(right, wrong), tmp_path)
    failure = found.first_failure()
    assert failure and failure.case == case, labs.as_text(found)
    assert words in f"{failure.story} {failure.hint}", labs.as_text(found)


@pytest.mark.parametrize("name", NAMES)
def test_the_handout_fits_the_lab(name):
    lab = labs.find_lab(name)
    handout = (lab.folder / "handout.md").read_text()
    assert handout.startswith(f"# Lab {lab.number}: ") and f"About {lab.minutes} minutes" in handout
    named = re.findall(r"minijvm lab run \. ([\w-]+)", handout)
    assert named and set(named) <= {case.name for case in lab.cases}
    assert all(f"`{function}`" in handout for function in lab.functions)
