"""Runs a user's Python file, such as a barrier, with the modules that it imports.

Invariant: what is translated is what the files hold now, and `watching` hears of each file that decided it.
The cache relies on that. Python's own import would not do: it keeps a module for the life of the process,
and it trusts a `.pyc` file whose source has changed within the same second.
"""

from __future__ import annotations

import builtins
import importlib.util
import io
import linecache
import os
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from types import ModuleType
from typing import Any

Watcher = Callable[[str], object]

OWN_COLLECTOR = "own_collector"  # The package that holds the modules of `--gc FILE.py`.

_watcher: ContextVar[Watcher] = ContextVar("watcher", default=lambda path: None)
_ALWAYS_SHARED = ("minijvm", "__future__", "__main__", *sys.builtin_module_names)
_INSTALLED = {"site-packages", "dist-packages"}
_STANDARD_LIBRARY = os.path.dirname(os.__file__)


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Tell the watcher of each file that a user's Python is read from, or is looked for in."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


class UserPython:
    """A fresh set of the user's modules. They are looked for in `folder`, and then on `sys.path`.

    Each gets a name that starts with `package`, so that it replaces no module of this process.
    """

    def __init__(self, folder: str, package: str = "user_file") -> None:
        self._search_path = [folder, *sys.path]
        self._package = package
        self._modules: dict[str, ModuleType] = {}
        self._builtins = vars(builtins) | {"__import__": self._import}

    def execute(self, path: str, siblings: Mapping[str, ModuleType] | None = None) -> ModuleType:
        """Run a file as a new module. It can take any of the `siblings` with `from . import NAME`."""
        module = self._new_module(os.path.splitext(os.path.basename(path))[0])
        if siblings is not None:
            module.__package__ = self._package
            self._modules[self._package] = self._new_module(self._package)
            vars(self._modules[self._package]).update(siblings)
        known = set(sys.modules)
        self._run(module, path)
        for name in sys.modules.keys() - known:  # What installed packages and `importlib` have imported.
            _watch_shared(name)
        return module

    def _new_module(self, name: str) -> ModuleType:
        module = ModuleType(f"{self._package}.{name}")
        vars(module).update(__builtins__=self._builtins, __package__=name.rpartition(".")[0])
        sys.modules[module.__name__] = module  # Annotations of classes are looked up there.
        return module

    def _run(self, module: ModuleType, path: str) -> None:
        _watcher.get()(path)
        source = read_source(path)
        module.__file__ = path
        code = compile(source, path, "exec", dont_inherit=True)
        # The translator takes its text from here. An entry with no time is never read again.
        linecache.cache[path] = (len(source), None, io.StringIO(source).readlines(), path)
        exec(code, vars(module))

    def _import(
        self,
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: object = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        """Carry out an `import` statement in one of these modules."""
        name = importlib.util.resolve_name("." * level + name, (globals or {}).get("__package__"))
        first = name.partition(".")[0]
        if first in _ALWAYS_SHARED or not self._load(first):
            shared = builtins.__import__(name, fromlist=fromlist or ())
            for each in [*sys.modules] if first not in _ALWAYS_SHARED else ():
                if each.partition(".")[0] == first:
                    _watch_shared(each)
            return shared
        module = self._load(name)
        if module is None:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        for each in getattr(module, "__all__", ()) if fromlist == ("*",) else fromlist or ():
            if not hasattr(module, each) and not self._load(f"{name}.{each}"):
                raise ImportError(f"cannot import name {each!r} from {name!r}", name=name)
        return module if fromlist else self._modules[first]

    def _load(self, name: str) -> ModuleType | None:
        """Give the user's module of this name, which is run on first use. None if there is none."""
        above, _, last = name.rpartition(".")
        parent = self._load(above) if above else None
        if name in self._modules:
            return self._modules[name]
        path, folders = _search(last, getattr(parent, "__path__", ()) if above else self._search_path)
        if not (path or folders) or (not above and self._is_shared(name, path, folders)):
            return None
        module = self._modules[name] = self._new_module(name)
        if folders:
            vars(module).update(__path__=folders, __package__=name)
        try:
            if path:
                self._run(module, path)
        except BaseException:
            del self._modules[name]
            raise
        if parent:
            setattr(parent, last, module)
        return module

    def _is_shared(self, name: str, path: str | None, folders: list[str]) -> bool:
        """Whether this is part of Python or of an installed package, which only Python itself can import."""
        if path is None and name in sys.stdlib_module_names:  # A mere folder hides no module.
            return True
        place = path or folders[0]
        home = os.path.dirname(folders[0] if folders else place)
        is_installed = home == _STANDARD_LIBRARY or os.path.basename(home) in _INSTALLED
        return is_installed and home != self._search_path[0]


def _search(name: str, search_path: Sequence[str]) -> tuple[str | None, list[str]]:
    """Find a module's file and, for a package, its folders. A package need not have a file."""
    folders = []
    for place in (os.path.join(each, name) for each in search_path):
        for path, own_folders in ((os.path.join(place, "__init__.py"), [place]), (f"{place}.py", [])):
            _watcher.get()(path)
            if os.path.isfile(path):
                return path, own_folders
        _watcher.get()(place)
        if os.path.isdir(place):
            folders.append(place)
    return None, folders


def _watch_shared(name: str) -> None:
    first = name.partition(".")[0]
    if first not in sys.stdlib_module_names and first not in _ALWAYS_SHARED:
        path = getattr(sys.modules.get(name), "__file__", None)
        if isinstance(path, str):
            _watcher.get()(path)


def read_source(path: str) -> str:
    """Give the text of a Python file. One in a wrong encoding raises SyntaxError at the first such line."""
    with open(path, "rb") as file:
        data = file.read()
    try:
        return importlib.util.decode_source(data)
    except (SyntaxError, UnicodeError):
        for number, line in enumerate(data.splitlines(), 1):
            if (text := line.decode(errors="replace")).encode() != line:
                raise SyntaxError(
                    "this is not UTF-8; save the file as UTF-8", (path, number, 1, text)
                ) from None
        raise


def place_of(error: BaseException, path: str) -> tuple[str, int]:
    """Give the file and line of the user's Python at which an error arose; or else the start of `path`."""
    if isinstance(error, SyntaxError) and error.filename and os.path.isfile(error.filename):
        return error.filename, error.lineno or 1
    place = path, 1
    for frame, line in traceback.walk_tb(error.__traceback__):
        if isinstance(getattr(frame.f_builtins.get("__import__"), "__self__", None), UserPython):
            place = frame.f_code.co_filename, line
    return place
