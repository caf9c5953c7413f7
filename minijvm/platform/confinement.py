"""Takes rights away from this process and all that it starts, for good. It needs no rights to do so.

Landlock (Linux 5.13) limits the files, and from Linux 6.12 the signals too. A seccomp filter refuses the few
system calls that Landlock does not cover.
"""

import ctypes
import errno
import os
import struct
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from minijvm.platform import processor

# The newer calls have the same numbers on every processor.
_CALLS = processor.SYSTEM_CALLS | {"io_uring_setup": 425, "fchmodat2": 452}
_PRCTL, _CAPSET, _PRLIMIT = _CALLS["prctl"], _CALLS["capset"], _CALLS["prlimit64"]
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_SET_SECCOMP, _SET_NO_NEW_PRIVS, _SECCOMP_FILTER = 22, 38, 2
_CAPABILITY_VERSION_3 = 0x2008_0522
_ASK_VERSION = _PATH_BENEATH = 1

# Landlock's rights. Its first version has 13 of them, and the next two add one each.
_WRITE_FILE, _READ_FILE, _READ_DIR, _REMOVE_FILE, _MAKE_FILE, _TRUNCATE = 2, 4, 8, 32, 256, 1 << 14
_SIGNALS, _FIRST_WITH_SCOPES = 2, 6

_REFUSED_CALLS = (
    *("socket", "io_uring_setup"),  # The network, and the services of this machine.
    *("setpgid", "setsid"),  # A process that left its group would outlive its grading.
    *("truncate", "chmod", "fchmod", "fchmodat", "fchmodat2"),
)
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06  # Instructions of a filter.
_FIRST_X32_CALL = 0x4000_0000
_ALLOW, _FAIL = 0x7FFF_0000, 0x0005_0000 | errno.EPERM


def landlock_version() -> int:
    """Give the version of Landlock that this process can use, or 0 if it can use none."""
    with suppress(OSError):
        return _call(_CREATE_RULESET, 0, 0, _ASK_VERSION)
    return 0


def has_seccomp() -> bool:
    """Say whether the system takes a filter for its calls. An emulator does not."""
    try:
        _call(_PRCTL, _SET_SECCOMP, _SECCOMP_FILTER, 0)
    except OSError as error:
        return error.errno == errno.EFAULT  # It has tried to read our filter, which is null.
    return False


def confine(readable: Iterable[Path], secrets: Collection[Path], writable: Path) -> None:
    """Let this process read only these files and folders, without the secrets, and write only in one folder.

    It must have one thread. Without Landlock its files are not limited, and without seccomp its calls.
    """
    _call(_PRCTL, _SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    _call(_CAPSET, struct.pack("Ii", _CAPABILITY_VERSION_3, 0), bytes(24))  # Graders often run as root.
    if version := landlock_version():
        rules = [rule for path in readable for rule in _rules_to_read(path.resolve(), secrets)]
        changing = _READ_FILE | _READ_DIR | _WRITE_FILE | _REMOVE_FILE | _MAKE_FILE | _TRUNCATE
        _limit_files(version, [*rules, (writable, changing)])
    if has_seccomp():
        _refuse_calls()


def _rules_to_read(path: Path, secrets: Collection[Path]) -> Iterator[tuple[Path, int]]:
    """Give rules that allow all under the path but the secrets. A rule cannot forbid, so they go around."""
    if path in secrets or not os.path.exists(path):
        return
    if not path.is_dir():
        yield path, _READ_FILE
    elif not any(secret.is_relative_to(path) for secret in secrets):
        yield path, _READ_FILE | _READ_DIR
    else:
        yield path, _READ_DIR  # Python lists a folder to import from it.
        for inner in path.iterdir():
            if not inner.is_symlink():
                yield from _rules_to_read(inner, secrets)


def _limit_files(version: int, rules: Iterable[tuple[Path, int]]) -> None:
    handled = (1 << (12 + min(version, 3))) - 1
    attributes = struct.pack("QQQ", handled, 0, _SIGNALS if version >= _FIRST_WITH_SCOPES else 0)
    ruleset = _call(_CREATE_RULESET, attributes, len(attributes), 0)
    for path, rights in rules:
        file = os.open(path, os.O_PATH)
        _call(_ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights & handled, file), 0)
        os.close(file)
    _call(_RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def _refuse_calls() -> None:
    fail = (_RETURN, 0, 0, _FAIL)
    # A jump says how many instructions to skip if its test holds, and how many if not.
    steps = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, processor.AUDIT_ARCHITECTURE), fail]  # That lies at 4,
    steps += [(_LOAD, 0, 0, 0), (_IF_AT_LEAST, 0, 1, _FIRST_X32_CALL), fail]  # and the call's number at 0.
    for number in [_CALLS[name] for name in _REFUSED_CALLS if name in _CALLS]:  # AArch64 has no `chmod`.
        steps += [(_IF_EQUAL, 0, 1, number), fail]
    # The limits of another process, such as the grader, stay as they are. The first argument lies at 16.
    steps += [(_IF_EQUAL, 0, 3, _PRLIMIT), (_LOAD, 0, 0, 16), (_IF_EQUAL, 1, 0, 0), fail]
    steps.append((_RETURN, 0, 0, _ALLOW))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    _call(_PRCTL, _SET_SECCOMP, _SECCOMP_FILTER, struct.pack("HP", len(steps), ctypes.addressof(code)))


def _call(*arguments: int | bytes) -> int:
    """Make a system call, or raise OSError."""
    words = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    result: int = ctypes.CDLL(None, use_errno=True).syscall(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
