"""HotSpot's unified logging: `[0.036s][info][gc,heap] text`. Any thread may log.

CPython describes the outputs with `add_output` before the run. Until then nothing is logged.
"""

from __future__ import annotations

from collections.abc import Mapping
from enum import IntEnum, auto
from typing import Annotated

from minijvm.gc.interface import vm
from minijvm.lowlevel import Address, Array, InPlace, Struct, local, noinline, static, u8
from minijvm.lowlevel.system import Mutex, nanoseconds, thread_id
from minijvm.platform.libc import (
    CLOCK_REALTIME,
    close,
    creat,
    dup2,
    getpid,
    gmtime_r,
    localtime_r,
    rename,
    strftime,
    strlen,
)


class Tags(IntEnum):
    """The tag sets that are logged. GC_HEAP_EXIT is `gc+heap+exit` to -Xlog."""

    GC = 0
    GC_START = auto()
    GC_INIT = auto()
    GC_HEAP = auto()
    GC_HEAP_EXIT = auto()
    GC_AGE = auto()
    GC_CPU = auto()
    GC_PROMOTION = auto()
    GC_TLAB = auto()
    GC_TASK = auto()
    GC_PHASES = auto()
    GC_PHASES_START = auto()
    GC_REMSET = auto()
    GC_REMSET_EXIT = auto()
    GC_MARKING = auto()
    GC_ERGO = auto()
    GC_ERGO_CSET = auto()
    GC_ERGO_IHOP = auto()
    GC_REFINE = auto()
    GC_HUMONGOUS = auto()
    GC_REF = auto()
    GC_VERIFY = auto()
    GC_STATS = auto()
    SAFEPOINT = auto()
    STRINGDEDUP = auto()


class Level(IntEnum):
    """An output set to one level takes the lower ones too."""

    OFF = 0
    ERROR = 1
    WARNING = 2
    INFO = 3
    DEBUG = 4
    TRACE = 5


class Decorator(IntEnum):
    """What may stand in brackets before a message, in the order in which it is printed."""

    TIME = 0
    UTCTIME = 1
    UPTIME = 2
    TIMEMILLIS = 3
    UPTIMEMILLIS = 4
    TIMENANOS = 5
    UPTIMENANOS = 6
    HOSTNAME = 7
    PID = 8
    TID = 9
    LEVEL = 10
    TAGS = 11


DEFAULT_DECORATORS = frozenset({Decorator.UPTIME, Decorator.LEVEL, Decorator.TAGS})
MAX_OUTPUTS = 16
LINE_BYTES = 2048


class Output(Struct):
    file: int
    levels: Annotated[Array[u8], InPlace(len(Tags))]
    decorators: int  # A bit for each.
    widths: Annotated[Array[int], InPlace(len(Decorator))]  # The widest that each has been so far.
    # A file that outgrows `rotate_at_bytes` is renamed to PATH.0, PATH.1, ... in turn. Zero means never.
    path: str
    rotate_at_bytes: int
    archive_count: int
    next_archive: int
    written_bytes: int


class Log(Struct):
    highest_levels: Annotated[Array[u8], InPlace(len(Tags))]  # Of all outputs.
    outputs: Annotated[Array[Output], InPlace(MAX_OUTPUTS)]
    output_count: int
    started: int
    hostname: str
    tags_names: Annotated[Array[str], InPlace(len(Tags))]
    level_names: Annotated[Array[str], InPlace(len(Level))]
    line: Annotated[Array[u8], InPlace(LINE_BYTES)]
    line_length: int


LOG = static(Log)
_LOCK = static(Mutex)


def is_logged(tags: Tags, level: Level = Level.INFO) -> bool:
    """Ask before formatting a message: an f-string costs a call of snprintf."""
    return level <= LOG.highest_levels[tags]


@noinline
def log(tags: Tags, level: Level, text: str) -> None:
    if not is_logged(tags, level):
        return
    _LOCK.lock()
    now, wall_clock = nanoseconds(), nanoseconds(CLOCK_REALTIME)
    for index in range(LOG.output_count):
        output = LOG.outputs[index]
        if level <= output.levels[tags]:
            LOG.line_length = 0
            for decorator in range(len(Decorator)):
                if (output.decorators >> decorator) & 1:
                    _decorate(output, decorator, tags, level, now, wall_clock)
            _append(" " if output.decorators else "")
            _append(text)
            _append("\n")
            vm.write(output.file, LOG.line.address.as_text())
            _rotate_if_full(output)
    _LOCK.unlock()


def _decorate(output: Output, decorator: int, tags: Tags, level: Level, now: int, wall_clock: int) -> None:
    _append("[")
    start, uptime = LOG.line_length, now - LOG.started
    if decorator <= Decorator.UTCTIME:
        _append_date(wall_clock, decorator == Decorator.UTCTIME)
    elif decorator == Decorator.UPTIME:
        _append(f"{uptime / 1e9:.3f}s")
    elif decorator <= Decorator.UPTIMEMILLIS:
        _append(f"{(wall_clock if decorator == Decorator.TIMEMILLIS else uptime) // 1_000_000}ms")
    elif decorator <= Decorator.UPTIMENANOS:
        _append(f"{now if decorator == Decorator.TIMENANOS else uptime}ns")
    elif decorator == Decorator.HOSTNAME:
        _append(LOG.hostname)
    elif decorator <= Decorator.TID:
        _append(f"{getpid() if decorator == Decorator.PID else thread_id()}")
    else:
        _append(LOG.level_names[level] if decorator == Decorator.LEVEL else LOG.tags_names[tags])
    output.widths[decorator] = max(output.widths[decorator], LOG.line_length - start)
    for _ in range(LOG.line_length - start, output.widths[decorator]):
        _append(" ")
    _append("]")


class _Date(Struct):
    seconds: int
    parts: Annotated[Array[int], InPlace(8)]  # A `struct tm`.
    text: Annotated[Array[u8], InPlace(64)]


def _append_date(wall_clock: int, in_utc: bool) -> None:
    date = local(_Date)
    date.seconds = wall_clock // 1_000_000_000
    if in_utc:
        gmtime_r(date.address, date.parts.address)
    else:
        localtime_r(date.address, date.parts.address)
    pattern = f"%Y-%m-%dT%H:%M:%S.{wall_clock // 1_000_000 % 1000:03}%z"
    strftime(date.text.address, 64, pattern, date.parts.address)
    _append(date.text.address.as_text())


@noinline
def _append(text: str) -> None:
    count = min(strlen(text), LINE_BYTES - 1 - LOG.line_length)
    (LOG.line.address + LOG.line_length).copy_from(Address.of_text(text), count)
    LOG.line_length += count
    LOG.line[LOG.line_length] = 0


def _rotate_if_full(output: Output) -> None:
    output.written_bytes += LOG.line_length
    if 0 < output.rotate_at_bytes <= output.written_bytes:
        output.written_bytes = 0
        if rename(output.path, f"{output.path}.{output.next_archive}") == 0:
            output.next_archive = (output.next_archive + 1) % output.archive_count
            fresh = creat(output.path, 0o666)
            dup2(fresh, output.file)
            close(fresh)


def add_output(
    file: int, levels: Mapping[Tags, Level], decorators: frozenset[Decorator] = DEFAULT_DECORATORS
) -> Output:
    """Send these tag sets to an open file. CPython calls this. The first call starts the `uptime` clock."""
    if LOG.output_count == 0:
        LOG.started = nanoseconds()
        for level in Level:
            LOG.level_names[level] = level.name.lower()
    output = LOG.outputs[LOG.output_count] = local(Output)
    LOG.output_count += 1
    output.file = file
    output.decorators = sum(1 << decorator for decorator in decorators)
    for tags, level in levels.items():
        if level != Level.OFF:
            output.levels[tags] = level
            LOG.highest_levels[tags] = max(LOG.highest_levels[tags], level)
            LOG.tags_names[tags] = tags.name.lower().replace("_", ",")
    return output
