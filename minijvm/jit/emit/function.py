"""Puts the emitter's parts together, and has them write the function for one method."""

from typing import NamedTuple

from minijvm.jit.analysis.heat import Heat
from minijvm.jit.analysis.world import Body
from minijvm.jit.emit.arithmetic import Arithmetic
from minijvm.jit.emit.baseline.counters import Counters
from minijvm.jit.emit.baseline.open_world import OpenChecks, OpenInitialisation, OpenTests, OpenValues
from minijvm.jit.emit.baseline.virtual_calls import BaselineCalls
from minijvm.jit.emit.branches import Branches
from minijvm.jit.emit.bytecodes import Bytecodes
from minijvm.jit.emit.calls import Calls
from minijvm.jit.emit.core.checks import Checks
from minijvm.jit.emit.core.cursor import Cursor, Root
from minijvm.jit.emit.core.escapes import Escapes
from minijvm.jit.emit.core.frames import BorrowedLocals, FrameLocals
from minijvm.jit.emit.core.initialisation import Initialisation
from minijvm.jit.emit.core.kept_locals import KeptLocals
from minijvm.jit.emit.core.loops import Loops
from minijvm.jit.emit.core.mapped_locals import MappedLocals
from minijvm.jit.emit.core.memory import Memory
from minijvm.jit.emit.core.paths import Paths
from minijvm.jit.emit.core.runtime import Runtime
from minijvm.jit.emit.core.safepoints import Safepoints
from minijvm.jit.emit.core.scalars import Scalars
from minijvm.jit.emit.core.state import Allocated, Site
from minijvm.jit.emit.core.type_tests import TypeTests
from minijvm.jit.emit.core.values import Values
from minijvm.jit.emit.heap.allocation import Allocation
from minijvm.jit.emit.heap.arrays import Arrays
from minijvm.jit.emit.heap.barrier_sites import BarrierSites
from minijvm.jit.emit.heap.fields import Fields
from minijvm.jit.emit.heap.literals import Literals
from minijvm.jit.emit.heap.loads import Loads
from minijvm.jit.emit.heap.monitors import Monitors
from minijvm.jit.emit.heap.stores import Stores
from minijvm.jit.emit.inlining import Inlining
from minijvm.jit.emit.methods import Methods
from minijvm.jit.emit.natives.atomics import Atomics
from minijvm.jit.emit.natives.classes import Classes
from minijvm.jit.emit.natives.copies import Copies
from minijvm.jit.emit.natives.in_runtime import InRuntime
from minijvm.jit.emit.natives.numbers import Numbers
from minijvm.jit.emit.natives.referents import Referents
from minijvm.jit.emit.natives.table import Natives
from minijvm.jit.emit.polls import Polls
from minijvm.jit.emit.program.llvm_types import JAVA_CONVENTION
from minijvm.jit.emit.program.parts import Part, header_of
from minijvm.jit.emit.returns import Returns
from minijvm.jit.emit.strips import StripMining
from minijvm.jit.image.elf import OWN_SECTION
from minijvm.jit.link.classes import Method
from minijvm.lowlevel import ir
from minijvm.lowlevel.translator import ATTRIBUTES
from minijvm.runtime.program import JAVA_FILE, Tier

GC_STRATEGY = 'gc "statepoint-example"'


class Emitted(NamedTuple):
    """What the emitter has learnt while it wrote a function."""

    callees: list[Method]  # Each needs a function too.
    inlined: set[Body]
    called_often: set[Body]
    removes_allocation: bool  # An object of the program's own code needs no memory in it.
    lines: int  # Of its IR.


def emit_function(part: Part, root: Root, heat: Heat) -> Emitted:
    """Write a function into the part. It may take several attempts, as `core.escapes` explains."""
    module, symbol = part.module, root.symbol(part.tier)
    part.define(symbol)
    header = f"dso_local {JAVA_CONVENTION} i32 @{ir.quote(symbol)}(ptr %frame)"
    header = f"define {header if root.loop else header_of(symbol, root.body.method)} noinline {ATTRIBUTES}"
    if part.tier == Tier.BASELINE:  # A jump table would tie the function's section to the others.
        header += f' optnone "no-jump-tables"="true" section "{OWN_SECTION}{len(part.functions)}"'
    scope = module.subprogram(symbol, JAVA_FILE, 0)
    allocated: dict[Site, Allocated] = {}
    while True:
        cursor = Cursor(part, root, heat, ir.Function(module, f"{header} {GC_STRATEGY}", scope))
        if emitted := _attempt(cursor, Escapes(allocated)):
            part.add(cursor.function, root.body.method, cursor.out)
            return emitted
        module.functions.remove(cursor.out)


def _locals_of(cursor: Cursor, values: Values) -> KeptLocals:
    if cursor.is_baseline:
        return FrameLocals(cursor, values)
    if cursor.loop:
        return BorrowedLocals(cursor, values, cursor.loop)
    return (MappedLocals if cursor.root in cursor.unit.root_maps else KeptLocals)(cursor, values)


def _attempt(cursor: Cursor, escapes: Escapes) -> Emitted | None:
    """Write the function once, with new parts. Give None if the result cannot be kept."""
    is_baseline = cursor.is_baseline
    values = (OpenValues if is_baseline else Values)(cursor, escapes)
    kept = _locals_of(cursor, values)
    paths = Paths(cursor, values, kept)
    loops = Loops(cursor, escapes, values, kept, paths)
    scalars = Scalars(cursor.out)
    memory = Memory(cursor, scalars)
    runtime = Runtime(cursor)
    safepoints = Safepoints(cursor, values, kept, paths, loops, runtime)
    tests = (OpenTests if is_baseline else TypeTests)(cursor, values, paths, scalars, memory)
    checks = (OpenChecks if is_baseline else Checks)(
        cursor, values, paths, scalars, memory, runtime, safepoints, tests
    )
    initialisation = (OpenInitialisation if is_baseline else Initialisation)(
        cursor, values, paths, memory, safepoints
    )

    sites = BarrierSites(cursor, runtime)
    loads = Loads(cursor, values, memory, runtime, sites)
    stores = Stores(cursor, values, scalars, memory, runtime, sites)
    allocation = Allocation(
        cursor, escapes, values, paths, memory, runtime, safepoints, tests, initialisation
    )
    fields = Fields(cursor, escapes, values, scalars, memory, checks, initialisation, loads, stores)
    arrays = Arrays(cursor, values, scalars, memory, tests, checks, loads, stores)
    literals = Literals(cursor, values, paths, memory, safepoints, initialisation, loads, stores)
    monitors = Monitors(cursor, values, paths, scalars, runtime, safepoints, checks)

    natives = Natives(
        arrays,
        Numbers(cursor, values, scalars, memory),
        Classes(cursor, values, paths, runtime, safepoints, tests, initialisation, allocation),
        Copies(cursor, values, paths, loops, memory, runtime, safepoints, tests, stores, allocation),
        Atomics(cursor, values, scalars, memory, stores, arrays),
        Referents(cursor, values, scalars, memory, runtime, loads),
        InRuntime(cursor, values, scalars, runtime, safepoints, tests),
    )

    arithmetic = Arithmetic(cursor, values, paths, scalars, checks)
    # This is the one way back: an inlined method is written by `methods`, which is made last.
    inlining = Inlining(cursor, values, paths, memory, safepoints, lambda arguments: methods.run(arguments))
    calls = (BaselineCalls if is_baseline else Calls)(
        cursor, values, paths, safepoints, tests, checks, initialisation, allocation, natives, inlining
    )
    polls = Polls(cursor, values, paths, loops, scalars, safepoints)
    branches = Branches(cursor, escapes, values, paths, loops, scalars, polls, tests)
    strips = StripMining(cursor, values, paths, loops, scalars, safepoints, branches)
    returns = Returns(cursor, escapes, values, paths, scalars, memory, allocation, fields, polls)
    bytecodes = Bytecodes(
        cursor, values, kept, safepoints, tests, checks,
        allocation, fields, arrays, literals, monitors,
        arithmetic, calls, branches, strips, returns,
    )  # fmt: skip
    counters = None
    if isinstance(kept, FrameLocals):
        counters = Counters(cursor, values, kept, paths, loops, runtime, safepoints, checks)
    methods: Methods = Methods(
        cursor, values, kept, paths, loops, safepoints, tests, initialisation,
        polls, branches, strips, bytecodes, counters,
    )  # fmt: skip

    methods.run_root()
    escapes.demote_unread()
    if not escapes.is_sound:
        return None
    met = list(safepoints.callees), inlining.inlined, inlining.called_often
    return Emitted(*met, allocation.has_removed_own, len(cursor.out.lines))
