"""Runs the passes that a lab has replaced, once for each of the program's methods. The library gets none."""

from collections.abc import Set
from typing import NamedTuple

from minijvm.jit.analysis.world import Body, World
from minijvm.jit.passes.liveness import live_locals
from minijvm.jit.passes.redundancy import redundant_barriers
from minijvm.jit.passes.views import FlowBuilder, bytecode_of
from minijvm.jit.settings import Replacements


class RootMaps(NamedTuple):
    roots: list[set[int]]  # For each instruction, the locals that are roots at a safepoint in it.
    local_names: tuple[str, ...]


def root_maps(world: World, replacements: Replacements) -> dict[Body, RootMaps]:
    """Give the root maps of each method, if a lab supplies the liveness analysis."""
    found = {}
    if analyse := replacements.functions.get(live_locals):
        for body in _own_methods(world):
            method = bytecode_of(body)
            found[body] = RootMaps([set(each) for each in analyse(method)], method.local_names)
    return found


def removed_barriers(world: World, replacements: Replacements, has_polls: bool) -> dict[Body, Set[int]]:
    """Give the instructions of each method that get no post-write barrier, if a lab supplies that pass."""
    found: dict[Body, Set[int]] = {}
    if analyse := replacements.functions.get(redundant_barriers):
        for body in _own_methods(world):
            builder = FlowBuilder(world, body, has_polls)
            found[body] = {builder.instruction_of[store] for store in analyse(builder.build())}
    return found


def _own_methods(world: World) -> list[Body]:
    return [body for body in world.bodies.values() if not body.method.owner.in_library]
