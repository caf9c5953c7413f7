"""Puts the verifier's finding into words: what is wrong, which line did it, and what would follow."""

from __future__ import annotations

from minijvm.gc.interface.collectors import CHOSEN
from minijvm.gc.objects import REFERENT_OFFSET, SLOT_BYTES, Kind, ObjectRef
from minijvm.gc.observe import faults
from minijvm.gc.observe.faults import FaultKind, Moment
from minijvm.jit.settings import Settings
from minijvm.runtime.program import Details
from minijvm.tools.barrier_kinds import KINDS, barriers_of
from minijvm.tools.messages import wrap
from minijvm.tools.reports.heap_words import card_state, class_name, space_name
from minijvm.tools.reports.own_stores import stray_store, writer_of
from minijvm.tools.reports.places import Places, method_name, printable
from minijvm.tools.reports.results import Fault

_LESSONS = {
    FaultKind.CLEAN_CARD: (
        "the collector was not told of a reference that this store wrote",
        "A pause does not trace the old generation: it finds references from there only through cards."
        " No card leads it to this slot, so it would never update the slot, and would free the target unless"
        " something else refers to it. The post-write barrier must dirty the slot's card.",
    ),
    FaultKind.CARD_NOT_QUEUED: (
        "the card of this store is dirty, but in no queue",
        "This G1 never searches the card table: it scans the cards that were queued. A card that is only"
        " dirtied is missed, and so is every later store on it, since the barrier skips a dirty card."
        " The post-write barrier must enqueue each card that it dirties.",
    ),
    FaultKind.NOT_MARKED: (
        "this store hid an object from the marker",
        "The target was reachable when marking began. Its reference was copied to where the marker had"
        " already been, and the store overwrote the original, so the marker never met it and it would be"
        " freed. While marking runs, the pre-write barrier must log each reference that is overwritten.",
    ),
    FaultKind.NOT_AN_OBJECT: (
        "a reference leads to no object",
        "It points at freed memory or into the middle of an object. Either an earlier pause did not find"
        " this slot, or something wrote over it.",
    ),
    FaultKind.BAD_HEADER: (
        "an object's header has been overwritten",
        "The heap cannot be walked past this address. Something wrote outside the object that it meant to.",
    ),
    FaultKind.WRONG_SLOT_MAP: (
        "the map of slots disagrees with the holder's class",
        "A card scan finds references through that map, so it would miss one, or take a number for one.",
    ),
    FaultKind.LOST: (
        "a pause has moved or freed a live object, and left a reference to its old place",
        "The reference holds the same address as before the pause, but no object lies there now. A pause must"
        " visit every root and every slot of a live object, keep its target, and write the target's new"
        " address back.",
    ),
    FaultKind.COPIED_TWICE: (
        "a pause has made two objects out of one",
        "Before the pause, this reference and an earlier one led to the same object. Now each leads to a"
        " copy of its own, so a store into one would not be seen through the other. The first copy must"
        " leave its address in the original, and every later reference must follow that forwarding pointer.",
    ),
    FaultKind.WRONG_TARGET: (
        "a pause has made a reference lead to another object",
        "A pause may move an object, but each reference must lead to the same object as before, and null must"
        " stay null. Check how the new address is worked out, and that no slot is updated twice.",
    ),
    FaultKind.CHANGED_OBJECT: (
        "a pause has changed an object",
        "The target's class, hash, lock or fields differ from what they were before the pause. It was not"
        " copied whole, something was written over it, or the reference now leads to another object.",
    ),
    FaultKind.STALE_LOAD: (
        "this load gave the program a stale reference",
        "The target lies in memory that the collector is emptying, and the program may only use its new copy."
        " A store into the old one would be lost, and `==` would tell the two apart. The load barrier must"
        " give the new copy, and make it first if there is none.",
    ),
    FaultKind.OWN_RULE: ("a reference breaks the collector's own rule", ""),
}
_NOT_REMEMBERED = (
    "the collector was not told of a reference that this store wrote",
    "A young pause does not trace the old generation: it finds references from there only in the remembered"
    " set. This slot is not in it, so the pause would never update the slot, and would free the target unless"
    " something else refers to it. The post-write barrier must record the slot.",
)
_UNREPORTED_STORE = (
    "a pause has lost the object that this store wrote a reference to",
    "The reference holds the same address as before the pause, but no object lies there now. This pause read"
    " only part of the heap, so it could know of this slot only from the write barrier. Either the barrier"
    " did not tell it, or it did not visit the slot that it was told of.",
)
_MOVED = (
    "a pause has moved an object, or made a reference lead to another",
    "The collector's attributes say `moves_objects=False`, so every reference must hold the same address"
    " after a pause as before it.",
)
_CLEARED_EARLY = (
    "a pause has cleared a reference whose referent is still strongly reachable",
    "`references.process` clears a Reference if `is_white` says that its referent was not reached. Check"
    " `is_white`, and that tracing had ended before `process` was called.",
)
_BAD_COLOUR = (
    "this load gave the program a stale reference",
    "The slot's colour is bad, so nothing is known of its target: that may have moved, or the marker may not"
    " know of it. The load barrier must test the colour, do what is still owed to the target, and heal the"
    " slot.",
)
_BARRIER_AT_FAULT = {FaultKind.CLEAN_CARD: "post", FaultKind.NOT_MARKED: "pre", FaultKind.STALE_LOAD: "load"}


def explain(fault: faults.Fault, details: Details, places: Places, settings: Settings) -> Fault:
    """Give the report on a fault, with its facts as data."""
    kind = FaultKind(fault.kind)
    slot_name = (
        "a root" if fault.holder.is_null() else "" if kind == FaultKind.BAD_HEADER else _slot(fault, details)
    )
    facts = _facts(fault, slot_name, settings)
    caller, position = divmod(fault.site, 1 << 32)  # The program's own position, and the store's.
    is_known = 0 < position < len(details.positions) and _may_blame_store(fault, settings)
    line = places.in_program(caller or position) if is_known else None
    headline, lesson = _lesson(fault, is_known)
    if line is None:
        opening = [f"minijvm: error: {headline.replace('this ', 'a ')}"]
    else:
        text, store = places.text(line), details.positions[position]
        opening = [f"{places.file(line)}:{line.line}: error: {headline}", *([f"    {text}"] if text else [])]
        inside = "" if store == line else f", inside {method_name(store)} ({store.file}:{store.line})"
        facts["load" if kind == FaultKind.STALE_LOAD else "store"] = (
            f"in {method_name(line)}, line {line.line}{inside}"
        )
    if writer := writer_of(fault):
        facts["written"] = writer
    elif stray := stray_store(settings):
        facts["note"] = stray
    report = [
        *opening,
        "",
        *(f"  {name:<11}{fact}" for name, fact in facts.items()),
        "",
        *(f"  {text}" for text in wrap(lesson + _cause(kind, settings), 76)),
    ]
    return Fault(
        kind.name.lower(),
        fault.collection,
        slot_name,
        int(fault.slot),
        places.file(line) if line else None,
        line.line if line else None,
        "\n".join(map(printable, report)),
    )


def _may_blame_store(fault: faults.Fault, settings: Settings) -> bool:
    """Say False if a pause did the harm, and no write barrier could have prevented it."""
    if fault.kind in (
        FaultKind.COPIED_TWICE,
        FaultKind.WRONG_TARGET,
        FaultKind.CHANGED_OBJECT,
        FaultKind.LOST,
    ):
        has_write_barrier = bool({"pre", "post"} & set(barriers_of(settings.build.collector)))
        return has_write_barrier and not fault.title.startswith("Pause Full")
    return True


def _lesson(fault: faults.Fault, names_store: bool) -> tuple[str, str]:
    """Give the report's headline, and the paragraph that explains it."""
    if fault.kind == FaultKind.CLEAN_CARD and not CHOSEN.attributes.card_states:
        return _NOT_REMEMBERED
    if fault.kind == FaultKind.LOST and names_store:
        return _UNREPORTED_STORE
    if fault.kind == FaultKind.WRONG_TARGET and fault.target.is_null() and _is_referent(fault):
        return _CLEARED_EARLY
    if fault.kind == FaultKind.WRONG_TARGET and not CHOSEN.attributes.moves_objects:
        return _MOVED
    if fault.kind == FaultKind.STALE_LOAD and CHOSEN.attributes.describe_slot:
        return _BAD_COLOUR
    headline, lesson = _LESSONS[FaultKind(fault.kind)]
    return headline, lesson or _as_sentence(fault.rule)


def _as_sentence(text: str) -> str:
    return text[:1].upper() + text[1:] + "." * (not text.endswith((".", "?", "!")))


def _is_referent(fault: faults.Fault) -> bool:
    holder = fault.holder
    return fault.slot == holder.address + REFERENT_OFFSET and holder.descriptor.kind >= Kind.SOFT


def _facts(fault: faults.Fault, slot_name: str, settings: Settings) -> dict[str, str]:
    facts = {"found": f"{Moment(fault.moment).name.lower()} GC({fault.collection}), {fault.title}"}
    if fault.moment == Moment.RUNNING:
        since = f"after GC({fault.collection})" if fault.collection >= 0 else "before any pause"
        facts["found"] = f"{since}, while the program ran"
    if fault.kind == FaultKind.BAD_HEADER:
        return facts | {"header": f"at {fault.holder.address}, in {space_name(fault.holder_space)}"}
    if not fault.holder.is_null():
        facts["holder"] = _object(fault.holder, fault.holder_space)
    is_root = fault.holder.is_null()
    facts["slot"] = f"{slot_name}{' (a static field or a local variable)' * is_root}, at {fault.slot}"
    if fault.kind == FaultKind.NOT_MARKED:  # It is not the slot that the store overwrote.
        facts["slot"] += ", still refers to the target"
    if (describe := CHOSEN.attributes.describe_slot) and not is_root:
        facts["colour"] = f"{describe(fault.bits)} (the slot holds 0x{fault.bits:x})"
        facts["good"] = describe(fault.good_bits)
    if not fault.card.is_null() and fault.kind != FaultKind.STALE_LOAD:
        size = 1 << settings.build.card_shift
        start = fault.slot.align_down(size)
        state = card_state(fault.card_value)
        facts["card"] = (
            f"{state} (0x{fault.card_value:02X}), at {fault.card}; it covers {start} to {start + (size - 1)}"
        )
    if fault.kind in (FaultKind.COPIED_TWICE, FaultKind.CHANGED_OBJECT, FaultKind.OWN_RULE):
        return facts | {"target": _object(fault.target, fault.target_space)}
    if not fault.would_lose_target():
        place = f"{fault.target.address}, in {space_name(fault.target_space)}"
        if fault.kind == FaultKind.STALE_LOAD and fault.moved_to != fault.target:
            return facts | {"target": f"{fault.target.address}, the old address of {_moved(fault.moved_to)}"}
        return facts | {"target": "null" if fault.target.is_null() else place}
    return facts | {"target": f"{_object(fault.target, fault.target_space)}: this would be lost"}


def _object(it: ObjectRef, space: int) -> str:
    return f"{class_name(it)} at {it.address}, in {space_name(space)}"


def _moved(copy: ObjectRef) -> str:
    return f"the {class_name(copy)} that is now at {copy.address}"


def _slot(fault: faults.Fault, details: Details) -> str:
    holder = fault.holder
    if holder.descriptor.kind == Kind.REFERENCE_ARRAY:
        return f"element {(fault.slot - holder.elements()) // SLOT_BYTES}"
    offset = fault.slot - holder.address
    return details.fields.get(holder.class_bits, {}).get(offset, f"the field at offset {offset}")


def _cause(kind: FaultKind, settings: Settings) -> str:
    """Give the last sentence of a report: what was unusual about this run."""
    if any(dropped.barrier == _BARRIER_AT_FAULT.get(kind) for dropped in settings.dropped):
        return " Here --drop-barrier left it out."
    if settings.barrier_file:
        return f" This run used the barrier in {settings.barrier_file}."
    if settings.in_runtime.functions or settings.in_program.functions:
        return " This run used a lab's code."
    if settings.dropped:
        titles = dict.fromkeys(KINDS[dropped.barrier].title for dropped in settings.dropped)
        return f" Here --drop-barrier left out the {' and the '.join(titles)}."
    if settings.build.collector_version:
        return f" This run used the collector in {settings.build.collector}."
    return " No barrier was dropped or replaced, so this is a fault in minijvm."
