"""What the analysis knows of the native methods of `minijvm.internal.VM`, which have no bytecode to scan.

Invariant: every native method that the emitter writes in place, and that touches an object or a class, is a
`Native`. Both `FLOWS` here and the emitter's table have a row for each `Native`, so neither can gain one
alone. Any other native method stores no reference, and may return any object of its result's type.
"""

from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple

from minijvm.classfile.descriptors import is_reference
from minijvm.jit.analysis.elements import elements_of, store_elements
from minijvm.jit.analysis.flow_graph import Node
from minijvm.jit.analysis.world import Body, Helper, World
from minijvm.jit.link.classes import Field, Method

VM = "minijvm/internal/VM"


class Native(StrEnum):
    """The native methods on which the analysis and the emitter must agree."""

    GET_LONG = "getLong"
    PUT_LONG = "putLong"
    GET_CHAR = "getChar"
    PUT_CHAR = "putChar"
    LENGTH_OF = "lengthOf"
    CLASS_OF = "classOf"
    VOID_CLASS = "voidClass"
    NEW_ARRAY = "newArray"
    RUN_INITIALISER = "runInitialiser"
    ENUM_VALUES = "enumValues"
    INITIALISE_EARLY = "initialiseEarly"
    RUN_MAIN = "runMain"
    COPY_ELEMENTS = "copyElements"
    COPY_FIELDS = "copyFields"
    COMPARE_AND_SET_VALUE = "compareAndSetValue"
    COMPARE_AND_SET_ELEMENT = "compareAndSetElement"
    EXCHANGE_VALUE = "exchangeValue"
    ADD_TO_VALUE = "addToValue"
    ADD_TO_ELEMENT = "addToElement"
    RELEASE_VALUE = "releaseValue"
    RELEASE_ELEMENT = "releaseElement"
    GET_VOLATILE = "getVolatile"
    SET_VOLATILE = "setVolatile"
    REFERENT_OF = "referentOf"
    REFERS_TO = "refersTo"
    CLEAR_REFERENT = "clearReferent"
    KEEP_ALIVE = "keepAlive"
    SPACE_NAME = "spaceName"
    LITERALS = "literals"
    START_THREAD = "startThread"
    HOLDS_LOCK = "holdsLock"
    LOCK_COUNT = "lockCount"


class Call(NamedTuple):
    """One call of a native method."""

    caller: Body
    method: Method
    references: list[Node]  # The arguments, without those that are numbers.
    result: Node


def add_edges(world: World, call: Call) -> None:
    """Tell the analysis what one call of a native method does."""
    FLOWS.get(call.method.name, _returns_anything)(world, call)


def atomic_field(caller: Body) -> Field:
    """Give the field that `compareAndSetValue` and its like change: `value`, in the caller's class."""
    return caller.method.owner.field("value")


def referent_field(world: World) -> Field:
    return world.linker.load("java/lang/ref/Reference").field("referent")


def _adds_nothing(world: World, call: Call) -> None:
    pass


def _returns_anything(world: World, call: Call) -> None:
    if is_reference(call.method.result):
        world.connect(world.any_of(call.method.result), call.result)


def _returns_an_object(world: World, call: Call) -> None:
    world.connect(world.any_of(call.method.result, may_be_null=False), call.result)


def _void_class(world: World, call: Call) -> None:
    world.linker.load_type("V")
    world.add(call.result, world.class_class.bit)


def _enum_values(world: World, call: Call) -> None:
    """Reach the `values` method of every enum that has instances."""

    def on_constants(types: int) -> None:
        for constant_class in world.classes_in(types):
            for cls in constant_class.superclasses():
                values = cls.methods.get(("values", f"()[{cls.descriptor}"))
                if values and values.is_static and cls not in world.enum_values:
                    world.enum_values[cls] = world.reach(values)

    _returns_anything(world, call)
    world.watch(world.any_of("Ljava/lang/Enum;"), on_constants)


def _run_main(world: World, call: Call) -> None:
    world.program_specific.add(call.caller)
    world.initialise(world.main_class)
    world.connect(call.references[0], world.reach(world.main).parameters[0])


def _copy_elements(world: World, call: Call) -> None:
    source, target = call.references
    store_elements(world, call.caller, target, elements_of(world, source))


def _set_value(world: World, call: Call) -> None:
    """Let the last argument flow into the atomic field, unless it is a number."""
    if len(call.references) > 1:
        world.connect(call.references[-1], world.field(atomic_field(call.caller)))


def _exchange_value(world: World, call: Call) -> None:
    _set_value(world, call)
    world.connect(world.field(atomic_field(call.caller)), call.result)


def _get_element(world: World, call: Call) -> None:
    world.connect(elements_of(world, call.references[0]), call.result)


def _set_element(world: World, call: Call) -> None:
    """Let the last argument flow into the array, unless it is a number."""
    if len(call.references) > 1:
        store_elements(world, call.caller, call.references[0], call.references[-1])


def _referent_of(world: World, call: Call) -> None:
    world.connect(world.field(referent_field(world)), call.result)


def _literals(world: World, call: Call) -> None:
    """Note that the program can call `String.intern`, which changes what its literals stand for."""
    _returns_anything(world, call)
    world.helper(Helper.INTERN)


def _start_thread(world: World, call: Call) -> None:
    world.require_threads()
    world.helper(Helper.RUN_THREAD)


def _needs_real_locks(world: World, call: Call) -> None:
    world.require_threads()


FLOWS: dict[str, Callable[[World, Call], None]] = {
    Native.GET_LONG: _adds_nothing,
    Native.PUT_LONG: _adds_nothing,
    Native.GET_CHAR: _adds_nothing,
    Native.PUT_CHAR: _adds_nothing,
    Native.LENGTH_OF: _adds_nothing,
    Native.CLASS_OF: _returns_an_object,
    Native.VOID_CLASS: _void_class,
    Native.NEW_ARRAY: _returns_an_object,
    Native.RUN_INITIALISER: _adds_nothing,  # An initialiser is reached where its class is used.
    Native.ENUM_VALUES: _enum_values,
    Native.INITIALISE_EARLY: _adds_nothing,
    Native.RUN_MAIN: _run_main,
    Native.COPY_ELEMENTS: _copy_elements,
    Native.COPY_FIELDS: _adds_nothing,  # A field has one node for all the instances.
    Native.COMPARE_AND_SET_VALUE: _set_value,
    Native.COMPARE_AND_SET_ELEMENT: _set_element,
    Native.EXCHANGE_VALUE: _exchange_value,
    Native.ADD_TO_VALUE: _adds_nothing,
    Native.ADD_TO_ELEMENT: _adds_nothing,
    Native.RELEASE_VALUE: _set_value,
    Native.RELEASE_ELEMENT: _set_element,
    Native.GET_VOLATILE: _get_element,
    Native.SET_VOLATILE: _set_element,
    Native.REFERENT_OF: _referent_of,
    Native.REFERS_TO: _adds_nothing,
    Native.CLEAR_REFERENT: _adds_nothing,  # The field's node holds null from the start.
    Native.KEEP_ALIVE: _adds_nothing,
    Native.SPACE_NAME: _returns_anything,
    Native.LITERALS: _literals,
    Native.START_THREAD: _start_thread,
    Native.HOLDS_LOCK: _needs_real_locks,
    Native.LOCK_COUNT: _needs_real_locks,
}
