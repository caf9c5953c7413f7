"""The collectors by name."""

import importlib

from minijvm.gc.plan import Plan

_MODULES = {"serial": "serial.collector", "parallel": "parallel", "g1": "g1.queued", "g1-jep522": "g1.jep522"}


def plan_for(name: str) -> Plan:
    plan: Plan = importlib.import_module(f"minijvm.gc.{_MODULES[name]}").PLAN
    return plan
