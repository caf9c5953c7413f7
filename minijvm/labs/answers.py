"""Loads an answer, and decides what it replaces. This runs the student's Python, so only `trials` uses it.

A lab's `probe.py` may stand between the VM and the answer, to count its work or to check each call.
It gets the answer with `from . import answer`. For the reference, that holds the VM's own functions.
"""

from __future__ import annotations

import ast
import inspect
import linecache
import pkgutil
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from minijvm.gc.interface.collectors import COLLECTORS, plan_for
from minijvm.jit.settings import Replacements, Settings
from minijvm.labs.accesses import calling_before_accesses
from minijvm.labs.kit import unreplaced
from minijvm.labs.model import Lab
from minijvm.labs.screening import screen
from minijvm.labs.stand_ins import write_stand_ins
from minijvm.lowlevel import Struct
from minijvm.lowlevel.decorators import marks_of
from minijvm.lowlevel.source import TranslationError, tree_of
from minijvm.lowlevel.user_python import UserPython, place_of, watching
from minijvm.tools.building import cache
from minijvm.tools.errors import Rejected, UsageError
from minijvm.tools.inputs import Inputs

PYTHON_SECONDS = 3  # To define a few functions, or for one call of a compiler's rule.

_PACKAGE = "lab"
_IN_PROGRAM = ("minijvm.gc.barriers.", "minijvm.jit.")

Function = Callable[..., Any]


class Answer(NamedTuple):
    replacements: Replacements
    is_in_program: bool  # It replaces a barrier, or a rule of the compiler.
    is_in_runtime: bool  # Otherwise the runtime need not be translated again.
    tally: Struct | None  # The probe's counters and switches.

    def applied_to(self, settings: Settings) -> Settings:
        if self.is_in_program:
            settings = settings._replace(in_program=self.replacements)
        return settings._replace(in_runtime=self.replacements) if self.is_in_runtime else settings


def load_answer(lab: Lab, path: Path | None, problems: dict[str, str] | None = None) -> Answer:
    """Run an answer's file and the lab's probe. With no path, the answer is the VM's own code.

    The grader gives `problems`. The answer is then screened, each function that it lacks is added there with
    the reason, and the starter stands in for all that are there.
    """
    own = {name: _own_function(lab, place) for name, place in lab.functions.items()}
    python, inputs = UserPython(str(lab.folder), _PACKAGE), Inputs("")

    def execute(file: Path, **siblings: ModuleType) -> ModuleType:
        with watching(inputs.state), blaming(str(file)):
            return python.execute(str(file), siblings)

    if path is None:
        answer = ModuleType("answer")
        vars(answer).update({name: unreplaced(function) for name, function in own.items()})
    else:
        starter = execute(lab.folder / "answer.py")  # Its imports are then no part of the answer's time.
        if problems is not None:
            with blaming(str(path), Rejected):
                screen(path, lab.folder / "answer.py")
        with time_limit():
            answer = execute(path)
            faulty = dict(_faulty_functions(answer, starter, own, path))
        if problems is None and faulty:
            raise Rejected(next(iter(faulty.values())))
        if problems is not None and (problems or faulty):
            problems |= faulty
            if len(problems) == len(own):
                raise Rejected("\n".join(dict.fromkeys(problems.values())))
            write_stand_ins(lab, copy := path.with_name("starter.py"))
            stand_ins = execute(copy)
            vars(answer).update({name: getattr(stand_ins, name) for name in problems})
    functions = {function: getattr(answer, name) for name, function in own.items() if path}
    tally = rewrite = None
    if (probe_file := lab.folder / "probe.py").exists():
        probe = vars(execute(probe_file, answer=answer))
        functions |= probe.get("REPLACEMENTS", {})
        tally = probe.get("tally")
        if "BEFORE_ACCESS" in probe:
            rewrite = calling_before_accesses(probe["BEFORE_ACCESS"])
    contents = [(file, inputs.state(file)) for file, _ in inputs.states if inputs.is_file(file)]
    ingredients = lab.functions, contents, sorted(problems or ()), cache.version_of("labs")
    # A rule of the compiler prints while the program is compiled, so the cache must not spare us that.
    has_rules = any(each.__module__.startswith("minijvm.jit.") for each in own.values())
    nonce = time.time_ns() if path and has_rules and _prints(path) else 0
    version = cache.key("answer", *ingredients, nonce) if contents else ""
    is_in_program = any(_is_in_program(each, lab) for each in own.values()) or not own
    return Answer(Replacements(functions, version, rewrite), is_in_program, replaces_runtime(lab), tally)


def _prints(path: Path) -> bool:
    names = (node.id for node in ast.walk(tree_of(str(path))) if isinstance(node, ast.Name))
    return not {"print", "say"}.isdisjoint(names)


def replaces_runtime(lab: Lab) -> bool:
    """Say whether the runtime must be translated again for each answer."""
    if lab.whole_collector:
        return True
    return not all(_is_in_program(_own_function(lab, place), lab) for place in lab.functions.values())


def _is_in_program(function: Function, lab: Lab) -> bool:
    """Say whether the function is used to compile the program, and so is no part of the runtime."""
    is_the_plans = lab.gc in COLLECTORS and any(function is each for each in plan_for(lab.gc))
    return (is_the_plans or function.__module__.startswith(_IN_PROGRAM)) and "entry" not in marks_of(function)


class _TooSlow(BaseException):
    """An answer's Python has run out of time. No `except Exception` of the answer's catches this."""


@contextmanager
def time_limit() -> Iterator[None]:
    """Stop the Python inside this block if it takes too long.

    The second timer ends the process, for Python that does not yield to the first.
    """

    def interrupt(*_: object) -> None:
        raise _TooSlow

    signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, PYTHON_SECONDS)
    signal.setitimer(signal.ITIMER_PROF, PYTHON_SECONDS + 1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.setitimer(signal.ITIMER_PROF, 0)


@contextmanager
def blaming(file: str, *passed_on: type[Exception]) -> Iterator[None]:
    """Report whatever Python raises in this block at the last line to run, in the file or its imports."""
    try:
        yield
    except passed_on:
        raise
    except TranslationError as error:  # It has its place already.
        raise Rejected(str(error)) from None
    except (Exception, SystemExit, _TooSlow) as error:
        at_fault, line = place_of(error, file)
        what = {
            _TooSlow: f"still running here after {PYTHON_SECONDS} seconds; does a loop never end?",
            MemoryError: "this needs more memory than an answer may have",
        }.get(type(error), f"{type(error).__name__}: {error}")
        text = linecache.getline(at_fault, line)
        if isinstance(error, SyntaxError):
            what, text = error.msg, error.text or ""
        raise Rejected(f"{at_fault}:{line}: error: {what}\n    {text.strip()}".rstrip()) from None


def checked(function: Function, problems: Callable[..., Iterator[str]]) -> Function:
    """Wrap an answer's function that the compiler calls in Python, to report its faults at its own lines.

    `problems` gets each result and then the arguments, and yields what is wrong with that result.
    """
    file, line = function.__code__.co_filename, function.__code__.co_firstlineno

    def call(*arguments: object) -> object:
        with time_limit(), blaming(file):
            result = function(*arguments)
            problem = next(problems(result, *arguments), None)
        if problem:
            raise Rejected(f"{file}:{line}: error: `{function.__name__}` {problem}")
        return result

    return call


def _own_function(lab: Lab, place: str) -> Function:
    try:
        function = pkgutil.resolve_name(place)
    except (ImportError, AttributeError, ValueError):
        function = None
    if not inspect.isfunction(function):
        raise UsageError(f"{lab.folder / 'lab.toml'}: the VM has no function {place}")
    return function


def _faulty_functions(
    answer: ModuleType, starter: ModuleType, own: dict[str, Function], path: Path
) -> Iterator[tuple[str, str]]:
    """Give each function that is missing or has the wrong heading, with the report on that."""
    for name, value in vars(answer).items():
        if any(value is function for function in own.values()):
            raise Rejected(f"{path}:1: error: `{name}` is the VM's own function, which yours is to replace")
    for name in own:
        function, wanted = vars(answer).get(name), inspect.signature(getattr(starter, name))
        heading = f"def {name}{wanted}:"
        for module in {each.__module__ for each in vars(starter).values() if isinstance(each, type)}:
            heading = heading.replace(f"{module}.", "")
        if not inspect.isfunction(function) or function.__code__.co_filename != str(path):
            yield name, f"{path}:1: error: there is no function `{name}`\n  help: write `{heading}`"
            continue
        with blaming(str(path)):
            found = inspect.signature(function, eval_str=True)
        if _types(found) != _types(wanted):
            place = f"{path}:{function.__code__.co_firstlineno}"
            yield name, f"{place}: error: `{name}` has the wrong heading\n  help: write `{heading}`"


def _types(signature: inspect.Signature) -> list[object]:
    return [*(each.annotation for each in signature.parameters.values()), signature.return_annotation]
