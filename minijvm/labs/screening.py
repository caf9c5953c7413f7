"""Reads an answer before any of it runs, and refuses what no answer needs but a forged one would use.

An answer's Python runs in the process that builds and watches the VM. With `open`, `os` or an assignment to
one of our modules, it could report whatever it liked. Nothing that is only imported, and never used, counts.
"""

from __future__ import annotations

import ast
import importlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import FunctionType, ModuleType

from minijvm.gc.build import BUILD
from minijvm.gc.flags import flags
from minijvm.lowlevel.user_python import read_source
from minijvm.tools.errors import Rejected

_MODULES = ("minijvm.gc", "minijvm.lowlevel", "minijvm.labs.kit", "minijvm.jit.elision")
_MODULES_OF_PYTHON = ("__future__", "collections", "enum", "itertools", "math", "typing")
_CLOSED_MODULES = (
    "minijvm.gc.observe",
    "minijvm.lowlevel.printing",
    "minijvm.lowlevel.system",
    "minijvm.lowlevel.user_python",
)
_OPEN_NAMES = {  # In those modules. `docs/names.md` lists them, and they change no count.
    "minijvm.gc.observe.log": ("Level", "Tags"),
    "minijvm.gc.observe.logs": ("log_gc",),
    "minijvm.gc.observe.pauses": ("Pause", "PauseKind"),
    "minijvm.lowlevel.system": ("Mutex",),
}
_BUILT_INS = frozenset(
    [
        "open",
        "eval",
        "exec",
        "compile",
        "getattr",
        "setattr",
        "delattr",
        "vars",
        "globals",
        "locals",
        "breakpoint",
    ]
)
_NAMES = frozenset(
    ["c_function", "primitive", "per_build", "unreplaced", "bind_statics", "get_type_hints", "ForwardRef"]
)
_FRAMES = frozenset({"gi_frame", "cr_frame", "ag_frame", "tb_frame"})
_HARMLESS = frozenset(
    {"__name__", "__all__", "__doc__", "__author__", "__email__", "__date__", "__version__"}
)
_UNKNOWN = object()


def screen(path: Path, starter: Path) -> None:
    """Raise `Rejected` if the answer uses what it may not. It may use whatever its starter imports."""
    tree = ast.parse(read_source(str(path)), str(path))
    given = {module for _, module, _ in _imports(ast.parse(starter.read_bytes()))}
    given |= {file.stem for file in starter.parent.glob("*.py")}
    for node, what in _Screen(tree, given).objections():
        raise Rejected(
            f"{path}:{getattr(node, 'lineno', 1)}: error: an answer that is graded may not {what}\n"
            "  help: take that out; `minijvm lab run` allows it while you experiment"
        )


def _imports(tree: ast.AST) -> Iterator[tuple[str, str, str]]:
    """Give each name that an import binds, the module, and the name in that module if there is one."""
    for node in ast.walk(tree):
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            if isinstance(node, ast.ImportFrom):
                yield alias.asname or alias.name, node.module or "", alias.name
            else:
                first = alias.name.partition(".")[0]
                yield alias.asname or first, alias.name if alias.asname else first, ""


def _is_within(module: str, packages: tuple[str, ...]) -> bool:
    return f"{module}.".startswith(tuple(f"{package}." for package in packages))


def _is_internal(name: str) -> bool:
    """Say whether an attribute of this name leads into Python's own workings."""
    return name in _FRAMES or (name.startswith("__") and name.endswith("__") and name not in _HARMLESS)


def _is_fixed(owner: object) -> bool:
    """Say whether not even a function may assign to this. The answer's Python could call that function."""
    return owner is flags or owner is BUILD or isinstance(owner, ModuleType | FunctionType | type)


def _member(module: str, name: str) -> object:
    """Give what a module of ours or of Python's has by this name. Any other module is not imported."""
    if _is_within(module, ("minijvm", *_MODULES_OF_PYTHON)):
        with suppress(ImportError):
            found = importlib.import_module(module)
            if hasattr(found, name) or not name:
                return getattr(found, name, found)
            return importlib.import_module(f"{module}.{name}")
    return _UNKNOWN


class _Screen:
    def __init__(self, tree: ast.Module, given: set[str]) -> None:
        self.tree, self.given = tree, given
        self.bound: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for name, module, member in _imports(tree):
            self.bound[name].append((module, member))

    def objections(self) -> Iterator[tuple[ast.AST, str]]:
        nodes = list(ast.walk(self.tree))
        for node in nodes:  # Python evaluates an annotation that is written as a string.
            for annotation in filter(None, (getattr(node, key, None) for key in ("annotation", "returns"))):
                for text in ast.walk(annotation):
                    if isinstance(text, ast.Constant) and isinstance(text.value, str):
                        with suppress(SyntaxError):
                            nodes += ast.walk(ast.increment_lineno(ast.parse(text.value), text.lineno - 1))
        functions = (node for node in nodes if isinstance(node, ast.FunctionDef))
        in_bodies = {inner for each in functions for line in each.body for inner in ast.walk(line)}
        bases = {node.value for node in nodes if isinstance(node, ast.Attribute)}
        for node in nodes:
            if isinstance(node, ast.ImportFrom) and node.names[0].name == "*":
                if not self._is_open(node.module or ""):
                    yield node, f"use `{node.module}`"
            elif isinstance(node, ast.MatchClass):  # `case object(a=x)` reads the attribute `a`.
                yield from ((node, f"use `{name}`") for name in node.kwd_attrs if _is_internal(name))
            elif isinstance(node, ast.Name | ast.Attribute) and not self._may_use(node, node in bases):
                yield node, f"use `{ast.unparse(node)}`"
            elif isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load):
                owners = (value for _, _, value in self._meanings(node.value))
                if node not in in_bodies or any(map(_is_fixed, owners)):
                    yield node, f"change `{ast.unparse(node)}`"

    def _may_use(self, node: ast.Name | ast.Attribute, is_base: bool) -> bool:
        name = node.id if isinstance(node, ast.Name) else node.attr
        if _is_internal(name) or (isinstance(node, ast.Name) and name in _BUILT_INS):
            return False
        return all(self._allows(*meaning, is_base) for meaning in self._meanings(node))

    def _allows(self, module: str, member: str, value: object, is_base: bool) -> bool:
        if _is_internal(member):  # `import ... as` may have given it another name.
            return False
        if (module in self.given and value is _UNKNOWN) or member in _OPEN_NAMES.get(module, ()):
            return True
        if isinstance(value, ModuleType):  # What is taken from it is judged in its turn.
            return is_base
        home = getattr(value, "__module__", None) or module
        return self._is_open(module) and member not in _NAMES and (self._is_open(home) or not callable(value))

    def _is_open(self, module: str) -> bool:
        is_usual = _is_within(module, (*_MODULES, *_MODULES_OF_PYTHON))
        return module in self.given or (is_usual and not _is_within(module, _CLOSED_MODULES))

    def _meanings(self, node: ast.expr) -> list[tuple[str, str, object]]:
        """List the module, name and value of each imported thing that `a` or `a.b.c` may stand for."""
        if isinstance(node, ast.Name):
            starred = [(module, node.id) for module, _ in self.bound["*"]]
            found = [*self.bound[node.id], *(each for each in starred if _member(*each) is not _UNKNOWN)]
        elif isinstance(node, ast.Attribute):
            bases = (value for _, _, value in self._meanings(node.value))
            found = [(base.__name__, node.attr) for base in bases if isinstance(base, ModuleType)]
        else:
            found = []
        return [(module, member, _member(module, member)) for module, member in found]
