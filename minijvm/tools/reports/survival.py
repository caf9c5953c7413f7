"""Explains why nothing broke although a barrier was dropped. Silence would teach that it is needless."""

from collections.abc import Collection

from minijvm.gc.interface.attributes import Attributes
from minijvm.tools.barrier_kinds import KINDS


def explain(barrier: str, attributes: Attributes, pause_kinds: Collection[str]) -> str:
    """Say why a run that had these kinds of pause could do without the barrier."""
    return f"nothing was lost without the {KINDS[barrier].title}: {_reason(barrier, attributes, pause_kinds)}"


def _reason(barrier: str, attributes: Attributes, pause_kinds: Collection[str]) -> str:
    if barrier == "post" and attributes.has_generations:
        if not {"young", "start"} & set(pause_kinds):
            return "no young collection ran. Allocate more, shrink -Xmn, or add --stress 100."
        noted = "dirtied its card" if attributes.card_states else "told the collector of its slot"
        return (
            "the store never ran; or at each pause its holder was young, its target was not,"
            f" or another store had {noted}."
        )
    if barrier == "pre" and attributes.runs_beside_program:
        if not {"remark", "finish"} & set(pause_kinds):
            return "no marking cycle was completed. See `minijvm demo satb`."
        if attributes.has_generations and not attributes.card_states:  # It also keeps the remembered set.
            return (
                "no store hid an object from the marker, and each old slot that was written was remembered."
            )
        return "no store hid an object from the marker in this run."
    if not pause_kinds:
        return "no collection ran. Allocate more, shrink -Xmx, or add --stress 100."
    if barrier == "load":
        return (
            "the load never ran while the collector was at work, or each slot that it read had been corrected"
            " by then. --stress 100 makes a stale slot more likely."
        )
    return "the store never ran, or no pause needed to know of it. --stress 100 makes more pauses."
