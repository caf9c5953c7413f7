"""Writes the files that the user asks for: whole, or not at all."""

import os
from pathlib import Path

from minijvm.tools.errors import UsageError

_CODE_SUFFIXES = (".mj", ".java", ".class", ".jar", ".py")


def check_is_not_code(path: str) -> None:
    """An option whose value was forgotten takes the program's name instead."""
    if path.lower().endswith(_CODE_SUFFIXES):
        raise UsageError(f"cannot write to '{path}': that is a program's name; give the output another")


def check_writable(path: str) -> None:
    """Before a run, so that its results are not lost at the end."""
    check_is_not_code(path)
    folder = os.path.dirname(os.path.realpath(path))
    if not path:
        raise UsageError("cannot write to '': the file's name is empty")
    if os.path.isdir(path):
        raise UsageError(f"cannot write to '{path}': it is a folder")
    if not os.path.isdir(folder) and not os.path.exists(path):
        raise UsageError(f"cannot write to '{path}': there is no folder {folder}")
    if not os.access(path if os.path.exists(path) else folder, os.W_OK):
        raise UsageError(f"cannot write to '{path}': Permission denied")


def write(path: Path, data: bytes) -> None:
    try:
        if path.is_symlink() or (path.exists() and not path.is_file()):  # Such as /dev/stdout.
            with path.open("wb" if not str(path).startswith("/dev/") else "ab") as file:
                file.write(data)
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary = path.with_name(f".minijvm-{os.urandom(8).hex()}")
        try:
            temporary.write_bytes(data)
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"cannot write to '{path}': {error.strerror}") from None
