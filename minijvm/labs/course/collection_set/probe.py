"""Holds each choice of old regions against the rules, and counts the chances that it missed."""

from minijvm.gc.g1 import policy as own
from minijvm.gc.g1.policy import policy
from minijvm.gc.g1.regions import Region, regions_in
from minijvm.gc.stack import Stack
from minijvm.labs.kit import reject, unreplaced
from minijvm.lowlevel import Struct, static

from . import answer

ROUNDING = 1.001  # Two figures this close may come out in either order.


class Tally(Struct):
    pauses_that_stopped_early: int
    regions_taken_before_a_better_one: int


tally = static(Tally)
true_efficiency = unreplaced(own.efficiency)


def choose_old_regions(chosen: Stack, fewest: int, most: int, spare_ns: float) -> None:
    candidates, available = policy.candidates, policy.candidates.length
    answer.choose_old_regions(chosen, fewest, most, spare_ns)
    count = chosen.length
    if candidates.length < 0:
        reject(f"There were only {available} candidates, but {available - candidates.length} were popped.")
    if count + candidates.length != available:
        reject(f"{count} regions are chosen and {candidates.length} left, but there were {available}.")
    if count < min(fewest, available):
        reject(f"The pause takes {count} old regions, but `fewest` is {fewest}, and there were {available}.")
    if count > most:
        reject(f"The pause takes {count} old regions, but `most` is {most}.")
    ns = 0.0
    for region in regions_in(chosen):
        ns += policy.predict_old_ns(region)
    if count > fewest and ns > spare_ns * ROUNDING:
        reject(f"The {count} regions need {ns / 1e6:.3f} ms, but only {spare_ns / 1e6:.3f} ms are spare.")
    if count < most and not candidates.is_empty():
        with_next_ns = ns + policy.predict_old_ns(Region.at(candidates.peek()))
        tally.pauses_that_stopped_early += with_next_ns * ROUNDING < spare_ns
    count_misranked(chosen)


def count_misranked(chosen: Stack) -> None:
    best_left = 0.0
    for region in regions_in(policy.candidates):
        best_left = max(best_left, true_efficiency(region))
    for region in regions_in(chosen):
        tally.regions_taken_before_a_better_one += true_efficiency(region) * ROUNDING < best_left


REPLACEMENTS = {own.choose_old_regions: choose_old_regions}
