"""Says which code is written for each native method. One that is not in the table is a call of the runtime.

Invariant: the table has a row for each `Native`, as the analysis's table has. Its other rows are for methods
that take and give only numbers, of which the analysis need know nothing.
"""

from collections.abc import Callable
from typing import NamedTuple

from minijvm.jit.analysis.natives import Native
from minijvm.jit.emit.heap.arrays import Arrays
from minijvm.jit.emit.natives.atomics import Atomics
from minijvm.jit.emit.natives.classes import Classes
from minijvm.jit.emit.natives.copies import Copies
from minijvm.jit.emit.natives.in_runtime import InRuntime
from minijvm.jit.emit.natives.numbers import FORMULAS, IN_LIBM, Numbers
from minijvm.jit.emit.natives.referents import Referents
from minijvm.jit.link.classes import Method


class Natives(NamedTuple):
    """The parts that write native methods."""

    arrays: Arrays
    numbers: Numbers
    classes: Classes
    copies: Copies
    atomics: Atomics
    referents: Referents
    in_runtime: InRuntime

    def call(self, method: Method) -> None:
        """Write a call of a native method, whose arguments are on the stack."""
        CODE.get(method.name, _call_runtime)(self, method)


def _call_runtime(parts: Natives, method: Method) -> None:
    parts.in_runtime.call(method)


CODE: dict[str, Callable[[Natives, Method], None]] = {
    "rarely": lambda parts, _: None,  # The condition stays on the stack. `Graph.odds` has taken the hint.
    "cold": lambda parts, _: None,  # `Graph` has taken the hint.
    **dict.fromkeys(FORMULAS, lambda parts, method: parts.numbers.compute(method)),
    **dict.fromkeys(IN_LIBM, lambda parts, method: parts.numbers.call_libm(method)),
    Native.GET_LONG: lambda parts, _: parts.numbers.get_from_bytes("J"),
    Native.PUT_LONG: lambda parts, _: parts.numbers.put_into_bytes("J"),
    Native.GET_CHAR: lambda parts, _: parts.numbers.get_from_bytes("C"),
    Native.PUT_CHAR: lambda parts, _: parts.numbers.put_into_bytes("C"),
    Native.LENGTH_OF: lambda parts, _: parts.arrays.push_length(),
    Native.CLASS_OF: lambda parts, _: parts.classes.class_of(),
    Native.VOID_CLASS: lambda parts, _: parts.classes.void_class(),
    Native.NEW_ARRAY: lambda parts, _: parts.classes.new_array(),
    Native.RUN_INITIALISER: lambda parts, _: parts.classes.run_initialiser(),
    Native.ENUM_VALUES: lambda parts, _: parts.classes.enum_values(),
    Native.INITIALISE_EARLY: lambda parts, _: parts.classes.initialise_early(),
    Native.RUN_MAIN: lambda parts, _: parts.classes.run_main(),
    Native.COPY_ELEMENTS: lambda parts, _: parts.copies.copy_elements(),
    Native.COPY_FIELDS: lambda parts, _: parts.copies.copy_fields(),
    Native.COMPARE_AND_SET_VALUE: lambda parts, _: parts.atomics.compare_and_set_value(),
    Native.COMPARE_AND_SET_ELEMENT: lambda parts, method: parts.atomics.compare_and_set_element(method),
    Native.EXCHANGE_VALUE: lambda parts, _: parts.atomics.exchange_value(),
    Native.ADD_TO_VALUE: lambda parts, _: parts.atomics.add_to_value(),
    Native.ADD_TO_ELEMENT: lambda parts, method: parts.atomics.add_to_element(method),
    Native.RELEASE_VALUE: lambda parts, _: parts.atomics.release_value(),
    Native.RELEASE_ELEMENT: lambda parts, method: parts.atomics.release_element(method),
    Native.GET_VOLATILE: lambda parts, method: parts.atomics.get_volatile(method),
    Native.SET_VOLATILE: lambda parts, method: parts.atomics.set_volatile(method),
    Native.REFERENT_OF: lambda parts, _: parts.referents.referent_of(),
    Native.REFERS_TO: lambda parts, _: parts.referents.refers_to(),
    Native.CLEAR_REFERENT: lambda parts, _: parts.referents.clear_referent(),
    Native.KEEP_ALIVE: lambda parts, _: parts.referents.keep_alive(),
    Native.SPACE_NAME: lambda parts, _: parts.in_runtime.space_name(),
    Native.LITERALS: _call_runtime,
    Native.START_THREAD: _call_runtime,
    Native.HOLDS_LOCK: _call_runtime,
    Native.LOCK_COUNT: _call_runtime,
}
