"""Reads the Python file of `--gc`, and refuses a faulty one with its line and the cause."""

import difflib
import inspect
import linecache
import os
import re
import types
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from minijvm.gc.flags import FLAGS, flags_in
from minijvm.gc.interface.attributes import Attributes, Sizer, SlotFormat
from minijvm.gc.interface.collector import Collector
from minijvm.gc.interface.plan import Plan
from minijvm.gc.interface.sizing import FlagError
from minijvm.gc.objects import OBJECT_ALIGNMENT
from minijvm.gc.observe.beans import MOST_POOLS
from minijvm.gc.observe.pauses import TOTALS
from minijvm.jit.settings import FaultyCode
from minijvm.lowlevel import Struct
from minijvm.lowlevel.source import TranslationError, position_of_function
from minijvm.lowlevel.user_python import OWN_COLLECTOR, UserPython, place_of
from minijvm.platform.addresses import HEAP_START, PROGRAM_IMAGE

# The fields of `Build` that a collector may set.
_SIZED_CONSTANTS = ("region_shift", "conditional_card_mark", "has_pre_write", "has_load_barrier")
_SAMPLE_ADDRESSES = (0, PROGRAM_IMAGE, HEAP_START, HEAP_START + OBJECT_ALIGNMENT, HEAP_START + 0x12_3458)


def plan_in(path: str) -> Plan:
    """Run a collector's file, and give its plan."""
    module = execute(UserPython(os.path.dirname(path), OWN_COLLECTOR), path)
    plan = vars(module).get("PLAN")
    for problem in _problems_of(plan):
        raise FaultyCode(f"{path}:{line_of(path, 'PLAN')}: error: {problem}")
    assert isinstance(plan, Plan)
    cls = type(plan.collector)
    for problem in _problems_of_class(cls, plan.attributes):
        file = inspect.getfile(cls) if cls.__module__.startswith(OWN_COLLECTOR) else path
        raise FaultyCode(f"{file}:{line_of(file, f'class {cls.__name__}')}: error: {problem}")
    if plan.attributes.slots:
        _check_slot_format(plan.attributes.slots)
    if sizer := plan.attributes.choose_sizes:
        plan = plan._replace(attributes=plan.attributes._replace(choose_sizes=_checked(sizer)))
    return plan


def _problems_of(plan: object) -> Iterator[str]:
    if not isinstance(plan, Plan):
        yield 'the file must end with `PLAN = Plan(static(YourCollector), Attributes(name="Yours"))`'
    elif not isinstance(plan.collector, Collector) or "symbol" not in vars(plan.collector):
        yield "a plan's first argument must be `static(YourCollector)`, for a subclass of Collector"
    elif not isinstance(plan.attributes, Attributes):
        yield 'a plan\'s second argument must be `Attributes(name="Yours")`'
    else:
        yield from _problems_of_attributes(plan.attributes)
        for name in Plan._fields[2:]:
            if getattr(plan, name) is not None and not inspect.isfunction(getattr(plan, name)):
                yield f"`{name}` must be a function: give its name, without `()`"
            if (
                name.endswith("_range")
                and getattr(plan, name)
                and not getattr(plan, name.removesuffix("_range"))
            ):
                yield f"a plan that has `{name}` must have `{name.removesuffix('_range')}` too"


def _problems_of_attributes(attributes: Attributes) -> Iterator[str]:
    spaces, state, own_flags = attributes.spaces, attributes.thread_state, attributes.own_flags
    if not isinstance(attributes.name, str):
        yield "`name` must be a string"
    if not (isinstance(spaces, tuple) and spaces and all(isinstance(each, str) for each in spaces)):
        yield '`spaces` must be a tuple of names, such as `("heap",)`'
    if state is not None and not (isinstance(state, type) and issubclass(state, Struct)):
        yield "`thread_state` must be a subclass of Struct"
    if attributes.slots is not None and getattr(attributes.slots, "bytes", 0) not in (4, 8):
        yield "`slots` must be a SlotFormat of 4 or 8 bytes"
    elif attributes.slots and not all(map(inspect.isfunction, attributes.slots[1:])):
        yield "a SlotFormat needs two functions: give their names, without `()`"
    if attributes.choose_sizes is not None and not inspect.isfunction(attributes.choose_sizes):
        yield "`choose_sizes` must be a function: give its name, without `()`"
    for name in ("card_states", "log_names", "operations", "beans", "pools"):
        if not isinstance(getattr(attributes, name), Mapping):
            yield f"`{name}` must be a dict"
    if any(kind not in TOTALS for each in attributes.beans.values() for kind in each):
        yield f"`beans` may name only these kinds of pause or cycle: {', '.join(TOTALS)}"
    managers = {bean for beans in attributes.pools.values() for bean in beans}
    if len(attributes.pools) > MOST_POOLS or not managers <= attributes.beans.keys():
        yield f"`pools` may have {MOST_POOLS} entries, which name only `beans`"
    if own_flags is not None:
        try:
            names = flags_in(type(own_flags)).keys() if isinstance(own_flags, Struct) else None
        except AttributeError:
            names = None
        if names is None:
            yield "`own_flags` must be a static whose fields are written `Name: Annotated[int, Flag(...)]`"
        elif taken := sorted(names & FLAGS.keys()):
            yield f"every collector has a flag {taken[0]} already; read `flags.{taken[0]}`"


def _problems_of_class(cls: type[Collector], attributes: Attributes) -> Iterator[str]:
    def lacks(name: str) -> bool:
        return inspect.getattr_static(cls, name) is inspect.getattr_static(Collector, name)

    # Each method that it needs, and the one of Collector's that would call it.
    needed = {
        "lay_out_heap": "initialise",
        "used_bytes": "begin_pause",
        "allocate_memory": "allocate_outside_buffer",
    }
    if any(map(lacks, ("collect_and_allocate", "collect_on_request", "collect_under_stress"))):
        needed |= {"collect_all": "collect_full"} if attributes.frees_objects else {}
        needed |= {"collect_nursery": "collect_young"} if attributes.has_generations else {}
    for name, caller in needed.items():
        if lacks(name) and lacks(caller):
            heading = _heading(getattr(Collector, name))
            yield f"{cls.__name__} has no method `{name}`\n  help: write `{heading}`"
    if not attributes.frees_objects and not lacks("collect_all"):
        yield f"{cls.__name__} has `collect_all`, which never runs while PLAN says `frees_objects=False`"
    for own in (each for each in cls.__mro__ if each.__module__.startswith(OWN_COLLECTOR)):
        yield from _misspelt_overrides(own, [name for name in dir(Collector) if lacks(name)])
        for name in inspect.get_annotations(own):
            if name in Collector.__annotations__ or inspect.isfunction(getattr(Collector, name, None)):
                yield f"every collector has a member `{name}` already; give this field another name"


def _misspelt_overrides(cls: type, hooks: list[str]) -> Iterator[str]:
    """Find the methods that the file never calls, and whose names are nearly those that the VM calls."""
    used = set(re.findall(r"\.(\w+)", "".join(linecache.getlines(inspect.getfile(cls)))))
    for name, member in vars(cls).items():
        if inspect.isfunction(member) and not hasattr(Collector, name) and name not in used:
            for meant in difflib.get_close_matches(name, hooks, n=1, cutoff=0.85):
                yield f"nothing calls the method `{name}`\n  help: did you mean `{meant}`?"


def _check_slot_format(slots: SlotFormat) -> None:
    """Try a slot format on a few addresses. A wrong one would crash the run far from its cause."""
    with _blaming(slots.decode):
        if slots.decode(0) != 0:
            raise _error_in(slots.decode, "a slot of zeros must decode to 0, which is null")
    for address in _SAMPLE_ADDRESSES:
        with _blaming(slots.encode):
            bits = slots.encode(address)
        if not isinstance(bits, int) or (slots.bytes == 4 and not 0 <= bits < 1 << 32):
            problem = f"encoding {address:#x} gives {bits!r}, which does not fit into {slots.bytes} bytes"
            raise _error_in(slots.encode, problem)
        with _blaming(slots.decode):
            decoded = slots.decode(bits)
        if decoded != address:
            shown = hex(decoded) if isinstance(decoded, int) else repr(decoded)
            raise _error_in(
                slots.decode, f"{address:#x} is encoded as {bits:#x}, but that decodes to {shown}"
            )


def _checked(sizer: Sizer) -> Sizer:
    """Give a `choose_sizes` that calls the user's, and reports what is wrong with it."""

    def choose_sizes(values: dict[str, int], given: Mapping[str, int]) -> Mapping[str, int]:
        before = dict(values)
        with _blaming(sizer):
            constants = sizer(values, given)
        if not isinstance(constants, Mapping) or not constants.keys() <= set(_SIZED_CONSTANTS):
            allowed = " or ".join(_SIZED_CONSTANTS)
            raise _error_in(sizer, f"`choose_sizes` must return `{{}}`, or a dict that gives {allowed}")
        for name in sorted(values.keys() ^ before.keys(), key=str):
            raise _error_in(sizer, f"`choose_sizes` may change a flag, but not add or remove {name!r}")
        for name, value in {**values, **constants}.items():
            is_changed = name not in before or value is not before[name]  # A flag may be -1, or a fraction.
            if is_changed and (not isinstance(value, int) or value < 0):
                raise _error_in(sizer, f"`choose_sizes` made {name} {value!r}; it must be an int, 0 or more")
        return constants

    return choose_sizes


@contextmanager
def _blaming(function: Callable[..., Any]) -> Iterator[None]:
    """Report whatever a call of the user's function raises: at its own line, or else at the function."""
    try:
        yield
    except (FlagError, FaultyCode):
        raise
    except (Exception, SystemExit) as error:
        raise blame(error) or _error_in(function, _described(error)) from None


def _error_in(function: Callable[..., Any], problem: str) -> FaultyCode:
    position = position_of_function(function)
    return FaultyCode(f"{position.path}:{position.line}: error: {problem}")


def _heading(function: Callable[..., Any]) -> str:
    hints = {name: getattr(hint, "__name__", "None") for name, hint in function.__annotations__.items()}
    result = hints.pop("return")
    parameters = ", ".join(["self", *(f"{name}: {hint}" for name, hint in hints.items())])
    return f"def {function.__name__}({parameters}) -> {result}:"


def execute(python: UserPython, path: str) -> types.ModuleType:
    """Run a user's file, and report whatever it raises at its own line."""
    try:
        return python.execute(path)
    except TranslationError as error:
        raise FaultyCode(str(error)) from None
    except (Exception, SystemExit) as error:
        raise blame(error) or FaultyCode(f"{path}:1: error: {_described(error)}") from None


def blame(error: BaseException) -> FaultyCode | None:
    """Report an exception at the line of the user's Python that raised it. Give None if no such line did."""
    file, line = place_of(error, "")
    return FaultyCode(f"{file}:{line}: error: {_described(error)}") if file else None


def _described(error: BaseException) -> str:
    return error.msg if isinstance(error, SyntaxError) else f"{type(error).__name__}: {error}"


def line_of(path: str, start: str) -> int:
    """Give the number of the last line that starts so, or else of the file's last line."""
    lines = linecache.getlines(path)
    return max(
        (number for number, line in enumerate(lines, 1) if line.startswith(start)), default=len(lines) or 1
    )
