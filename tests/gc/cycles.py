"""Takes the collectors that move objects beside the program through their cycles, a slice at a time."""

import re

from minijvm.gc.build import BUILD
from minijvm.gc.concurrent.regions import Space
from minijvm.gc.concurrent.triggers import Trigger
from minijvm.gc.interface.collectors import CHOSEN
from minijvm.gc.objects import ObjectRef
from minijvm.gc.shenandoah.cycle import Step
from minijvm.gc.shenandoah.old import OldStep
from minijvm.gc.shenandoah.old import old as shenandoah_old
from minijvm.gc.zgc import generations, single
from minijvm.gc.zgc.cycle import Step as ZStep

from . import toy_vm

HOLDER, TARGET, SPARE = 0, 1, 2
NULL = ObjectRef.null()
IDLE = 0


def run(collector, scenario, status=None, **flags):
    """No cycle starts unless the scenario asks for one, or the heap is nearly full. None is abbreviated."""
    if collector.startswith("zgc"):
        quiet = {"ZCollectionIntervalOnly": True}
    else:
        quiet = {"ShenandoahImmediateThreshold": 100, "ShenandoahMinFreeThreshold": 0}
    return toy_vm.run(collector, scenario, status, Deterministic=True, **quiet | flags)


def young_cycle():
    return {"zgc": generations.young, "zgc-single": single.collector.cycle}.get(
        BUILD.collector, CHOSEN.collector
    )


def old_cycle():
    return generations.old if BUILD.collector == "zgc" else shenandoah_old


def advance_to(machine, step, cycle=None, trigger=Trigger.YOUNG_REQUEST):
    """Stops as soon as the cycle has come to this step. If that cycle is not under way, starts it."""
    cycle = cycle or young_cycle()
    if cycle.step == IDLE:
        CHOSEN.collector.trigger = trigger
    machine.advance(1)
    while cycle.step != step:
        machine.advance(1)


def begin_marking(machine):
    advance_to(machine, (ZStep if BUILD.collector.startswith("zgc") else Step).MARK)


def begin_old_marking(machine):
    advance_to(machine, IDLE, trigger=Trigger.CYCLE_REQUEST)
    assert old_cycle().step == (ZStep if BUILD.collector == "zgc" else OldStep).MARK


def link(machine, number=7, shape=toy_vm.NODE):
    """Makes HOLDER the only way to a new object."""
    machine.new(TARGET, shape, number=number)
    machine.set(machine[HOLDER], 0, machine[TARGET])
    machine[TARGET] = None


def pair(machine):
    machine.new(HOLDER)
    link(machine)


def space(machine, found):
    return Space(machine.space_of(found.address))


def refer(machine, root, shape):
    machine.new(root, shape)
    machine.set(machine[root], 0, machine[TARGET])


def shapes(log, tags):
    """Gives the messages with these tags, with each number as N."""
    return [re.sub(r"\d+(\.\d+)?", "N", line) for line in re.findall(rf"(?m)^\[{tags} *\] (.*)$", log)]
