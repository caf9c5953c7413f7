"""The limits that a container, `ulimit` or the kernel puts on this process. This runs on the host."""

import os
from collections.abc import Iterator
from contextlib import suppress

OWN_GROUPS = "/proc/self/cgroup"
GROUPS = "/sys/fs/cgroup"
OVERCOMMIT_MODE = "/proc/sys/vm/overcommit_memory"
MEMORY_FIGURES = "/proc/meminfo"

_STRICT_OVERCOMMIT = "2"
_HOST_BYTES = 512 << 20  # About what Python and LLVM map for themselves.


def memory_limit(otherwise: int) -> int:
    """Give the lowest limit that any control group of ours sets, if that is below `otherwise`."""
    limits = [otherwise]
    for version, folder in _group_folders("memory"):
        with suppress(ValueError):  # No limit reads `max`.
            limits.append(int(_read(f"{folder}/memory.{'max' if version == 2 else 'limit_in_bytes'}")))
    return min(limits)


def processor_count() -> int:
    """Count the processors that we may run on, but no more than a control group's quota can keep busy."""
    counts = [len(os.sched_getaffinity(0))]
    for version, folder in _group_folders("cpu"):
        names = ["max"] if version == 2 else ["cfs_quota_us", "cfs_period_us"]
        with suppress(ValueError):  # No limit reads `max` in version 2, and -1 in version 1.
            quota, period = (int(word) for name in names for word in _read(f"{folder}/cpu.{name}").split())
            if quota > 0:
                counts.append((quota + period - 1) // period)
    return min(counts)


def mappable_bytes() -> int | None:
    """Give the bytes that a run may map, or None if only the memory that it touches counts.

    `ulimit -v`, `ulimit -d` and strict overcommit all charge for a writable mapping as soon as it is made.
    """
    import resource  # Not every system that can compile a program has this module.

    limits = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    limits = [limit for limit in limits if limit != resource.RLIM_INFINITY]
    if _read(OVERCOMMIT_MODE) == _STRICT_OVERCOMMIT:
        kilobytes = dict(line.split()[:2] for line in _read(MEMORY_FIGURES).splitlines())
        with suppress(KeyError):
            limits.append(max(int(kilobytes["CommitLimit:"]) - int(kilobytes["Committed_AS:"]), 0) << 10)
    return max(min(limits) - _HOST_BYTES, min(limits) // 4) if limits else None


def _group_folders(controller: str) -> Iterator[tuple[int, str]]:
    """Give the version and folder of our group, and of each above it.

    A container often shows its own group as the topmost.
    """
    for line in _read(OWN_GROUPS).splitlines():
        _, controllers, group = line.split(":", 2)
        names = group.rstrip("/").split("/")
        for folder in ("/".join(names[: depth + 1]) for depth in range(len(names))):
            if not controllers:  # Version 2 has one hierarchy for all of them.
                yield 2, f"{GROUPS}{folder}"
            elif controller in controllers.split(","):
                yield 1, f"{GROUPS}/{controller}{folder}"


def _read(path: str) -> str:
    """Give the file's text, or none if it cannot be read."""
    with suppress(OSError), open(path, "rb") as file:
        return os.fsdecode(file.read()).strip()
    return ""
