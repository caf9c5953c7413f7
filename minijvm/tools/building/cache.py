"""The user's cache folder: translated runtimes, library classes and compiled programs.

An entry's name is a digest of all that shapes it, so an entry is never stale, only unused. Entries hold
machine code, so a folder that someone else could write is not used at all.
"""

from __future__ import annotations

import functools
import os
import stat
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib.machinery import PathFinder
from typing import Any, TypeVar

import minijvm
from minijvm import platform
from minijvm.lang.cache import digest, load, store
from minijvm.platform import processor
from minijvm.platform.addresses import PAGE_BYTES
from minijvm.tools.messages import warn

T = TypeVar("T")

MAX_BYTES = 512 << 20
PACKAGE = minijvm.__path__[0]
_TALLY = "written"  # A file that has a byte for each unit written since the last trimming.
_TALLY_UNIT = 4096
_TRIMS_PER_FILLING = 32


class Cache:
    """A folder of results that were computed earlier. With no folder, everything is computed each time."""

    def __init__(self, folder: str | None, max_bytes: int = MAX_BYTES) -> None:
        self.folder = folder
        self.max_bytes = max_bytes

    @staticmethod
    def of_user() -> Cache:
        is_windows = sys.platform == "win32"
        home = os.environ.get("LOCALAPPDATA" if is_windows else "XDG_CACHE_HOME")
        root = os.environ.get("MINIJVM_CACHE") or os.path.join(
            home or os.path.expanduser("~/.cache"), "minijvm"
        )
        try:
            root = os.path.realpath(root)
            os.makedirs(root, 0o700, exist_ok=True)
            # Our own subfolder, so that trimming never meets a file of the user's.
            folder = os.path.join(root, "minijvm-entries")
            if is_windows:  # Its files have no modes to check. It keeps a user's own folders private.
                os.makedirs(folder, 0o700, exist_ok=True)
                return Cache(folder)
            problem = _why_unsafe(root)
            if not problem:
                os.makedirs(folder, 0o700, exist_ok=True)
                if (found := os.lstat(folder)).st_uid != os.geteuid() or found.st_mode & 0o077:
                    problem = f"other users have access to {folder}"
        except OSError as error:
            problem = error.strerror or str(error)
        if problem:
            warn(f"not using the cache in {root}: {problem}. Set MINIJVM_CACHE to a folder of your own.")
        return Cache(None if problem else folder)

    @property
    def is_writable(self) -> bool:
        """Say whether work done now can be kept for a later run."""
        return self.folder is not None and os.access(self.folder, os.W_OK)

    def has(self, key: str) -> bool:
        return self.folder is not None and os.path.exists(os.path.join(self.folder, key))

    def get(self, key: str, compute: Callable[[], T]) -> T:
        value: T | None = self.find(key)
        if value is None:
            value = compute()
            self.put(key, value)
        return value

    def find(self, key: str) -> Any:
        """Give an entry's value, or None if there is none."""
        if self.folder is None:
            return None
        return load(self.folder, key) if self.touch(key) else None

    def touch(self, key: str) -> bool:
        """Say whether there is such an entry, and count it as used. Trimming removes the least used first."""
        with suppress(OSError):
            os.utime(os.path.join(self.folder or os.devnull, key))
        return self.has(key)

    def put(self, key: str, value: object) -> None:
        if self.folder is not None:
            self._trim_if_due(self.folder)
            store(self.folder, key, value)
            with suppress(OSError), open(os.path.join(self.folder, _TALLY), "ab") as tally:
                tally.write(bytes(os.path.getsize(os.path.join(self.folder, key)) // _TALLY_UNIT + 1))

    def _trim_if_due(self, folder: str) -> None:
        """Trim only after enough has been written, because it must look at every file."""
        with suppress(OSError):
            tally = os.path.join(folder, _TALLY)
            if os.path.getsize(tally) * _TALLY_UNIT >= self.max_bytes // _TRIMS_PER_FILLING:
                os.unlink(tally)
                self.trim()

    def trim(self) -> None:
        entries = _files(self.folder) if self.folder else []
        excess = sum(size for _, size, _ in entries) - self.max_bytes
        for _, size, path in entries:
            if excess <= 0:
                return
            with suppress(OSError):
                os.unlink(path)
                if (parent := os.path.dirname(path)) != self.folder:
                    os.rmdir(parent)  # Only once it is empty. Each version of the library has a folder.
            excess -= size


def _why_unsafe(root: str) -> str:
    folders = [root]
    while folders[-1] != os.sep:
        folders.append(os.path.dirname(folders[-1]))
    for folder in folders:
        found = os.stat(folder)
        # In a sticky folder such as /tmp, others cannot replace what is ours.
        guarded = folder != root and found.st_mode & stat.S_ISVTX
        shared = found.st_mode & stat.S_IWOTH or (found.st_mode & stat.S_IWGRP and _has_others(found.st_gid))
        if found.st_uid not in (0, os.geteuid()) or (shared and not guarded):
            return f"other users can write to {folder}"
    return ""


def _has_others(group_id: int) -> bool:
    """Say whether a group has members besides this user.

    Many systems give each user a group of their own, and let it write to all that they make.
    """
    import grp
    import pwd

    try:
        group, user = grp.getgrgid(group_id), pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        return True
    return group.gr_name != user or not set(group.gr_mem) <= {user}


def _files(folder: str) -> list[tuple[int, int, str]]:
    """List the time, size and path of each file under the folder, oldest first."""
    files, folders = [], [folder]
    for each in folders:
        with suppress(OSError), os.scandir(each) as entries:
            for entry in entries:
                if entry.name == "__pycache__":
                    continue
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                    continue
                try:
                    found = entry.stat()
                except OSError:  # Another process has removed it.
                    continue
                files.append((found.st_mtime_ns, found.st_size, entry.path))
    return sorted(files)


def key(kind: str, *ingredients: object) -> str:
    """Make the name of an entry. Each ingredient's `repr` must say all about it."""
    return f"{kind}-{digest([ascii(ingredients).encode()])}"


@functools.cache
def version_of(part: str) -> str:
    """Give a digest that changes whenever a file changes in this subpackage of ours."""
    return digest([ascii(_files(os.path.join(PACKAGE, part))).encode()])


@functools.cache
def toolchain() -> tuple[object, ...]:
    """Describe the processor, and the versions of what we build with. None of those is imported for this."""
    is_native = platform.is_this_system() and platform.TARGET == platform.HOST
    facts: list[object] = [sys.version, platform.TARGET, PAGE_BYTES, is_native and processor.own_identity()]
    for library in ("lark", "llvmlite"):
        found = PathFinder.find_spec(library)
        with suppress(OSError):
            facts += [found.origin, os.stat(found.origin).st_mtime_ns] if found and found.origin else []
    return tuple(facts)
