"""Runs a compiled program inside this Python process. One run to a process."""

import ctypes
import functools
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from minijvm import __version__
from minijvm.lowlevel import Address, Array, bind_statics, size_of
from minijvm.lowlevel.system import PROT_NONE, Mapping, map_at
from minijvm.platform import container, own_process, processor
from minijvm.platform.addresses import (
    PAGE_BYTES,
    PROGRAM_IMAGE,
    PROGRAM_POSITIONS,
)
from minijvm.platform.libc import M_ARENA_MAX, mallopt
from minijvm.runtime.examination import ASKED, examination
from minijvm.runtime.image import Image
from minijvm.runtime.points import NEVER, WANTS_COMPILER, Point, tiers
from minijvm.runtime.process import VM_FAILED, WordList, process
from minijvm.runtime.program import Batch, Program
from minijvm.runtime.tables import CODE_PAGES, SourcePosition, Tables, code_page_entry, tables

_USUAL_STACK_BYTES = 8 << 20
_THRIFTY_STACK_BYTES = 1 << 20  # As much as HotSpot gives.

_images: list[Image] = []
_programs: list[Program] = []
_lasting: list[object] = []


class Launch(NamedTuple):
    arguments: Sequence[str] = ()
    properties: Sequence[str] = ()  # `key=value`
    stack_bytes: int | None = None
    enable_assertions: bool = False
    catches_requests: bool = True  # Whether SIGINT, SIGTERM and SIGHUP end the run, or stay Python's.
    names_crashed_function: bool = True  # False if the caller has a better report on a crash.
    examine_heap: Callable[[], None] = lambda: examination.answered.post()  # It must not wait for long.
    wake_compiler: Callable[[], None] = lambda: None  # Nor must this.


@functools.cache
def keep_room() -> None:
    """Keep `malloc` from taking the addresses that a run needs. Call this before compiling."""
    # If Python is not position-independent, the C heap starts below our images and grows towards them.
    # It cannot grow past a mapping, and `malloc` then goes on elsewhere.
    map_at(Address(PROGRAM_POSITIONS - PAGE_BYTES), PAGE_BYTES, PROT_NONE)
    if container.mappable_bytes() is not None:
        mallopt(M_ARENA_MAX, 1)  # Otherwise it maps 64 MB for each thread, up to eight for each processor.


def load(runtime: Image, program: Program) -> None:
    """Map the images. From now on, statics show CPython the memory that machine code sees."""
    _programs[:] = [program]
    add_image(runtime)
    position_bytes = program.position_limit * size_of(SourcePosition)
    for start, size in (PROGRAM_POSITIONS, position_bytes), (CODE_PAGES, PROGRAM_IMAGE - CODE_PAGES):
        if map_at(Address(start), size) != Mapping.DONE:
            raise OSError("the system refused the memory for the program's tables; see `ulimit -v`")
    _map(program.batches[0])
    bind_statics(program.code.symbols | runtime.symbols)
    tables.address.copy_from(Address(program.tables), size_of(Tables))
    tiers.calls_to_trip = tiers.turns_to_trip = tiers.patience = NEVER


def _map(batch: Batch) -> None:
    add_image(batch.code)
    add_image(batch.data)
    first = PROGRAM_POSITIONS + batch.first_position * size_of(SourcePosition)
    ctypes.memmove(first, batch.positions, len(batch.positions))
    entries = batch.call_sites.to_bytes(4, sys.byteorder) * (batch.code.code_bytes // PAGE_BYTES)
    ctypes.memmove(int(code_page_entry(batch.code.base)), entries, len(entries))


def add_batch(batch: Batch) -> None:
    """Map optimised code, even while the program runs. Its stack maps are there before it can be entered."""
    _map(batch)
    tables.code_end = Address(batch.code.base + batch.code.code_bytes)
    tables.data_end = Address(batch.data.base + len(batch.data.memory))
    fence()  # Or a thread could enter the code before it can see the stack maps.
    for point, code in batch.ready:
        Point.at(Address(point)).ready = Address(code)


def fence() -> None:
    """Hold back this thread's later accesses until the program's threads can see its earlier ones."""
    _entry("tiers.fence", None)()


def announce(line: str) -> None:
    """Write a line to the program's standard output."""
    _entry("tiers.announce", None, ctypes.c_char_p)(line.encode(errors="replace") + b"\n")


def is_under_gdb() -> bool:
    """Say whether gdb controls this process, or the user has said that it will attach."""
    return bool(os.environ.get("MINIJVM_GDB")) or b"gdb" in own_process.name_of_tracer()


def add_image(image: Image) -> None:
    """Map further machine code or data."""
    image.load()
    _images.append(image)


def run(launch: Launch) -> int:
    """Run the loaded program, and return its exit status. The heap stays as the program left it."""
    _pass(WordList.ARGUMENTS, launch.arguments)
    if _programs[0].reads_surroundings:
        _pass(WordList.PROPERTIES, [*_system_properties(), *launch.properties])
        _pass(WordList.ENVIRONMENT, [b"=".join(pair) for pair in os.environb.items()])
    else:
        _pass(WordList.PROPERTIES, launch.properties)  # They may choose the locale.
    usual = _USUAL_STACK_BYTES if container.mappable_bytes() is None else _THRIFTY_STACK_BYTES
    process.main_stack_bytes = launch.stack_bytes or _USUAL_STACK_BYTES
    process.stack_bytes = launch.stack_bytes or usual
    process.assertions_enabled = launch.enable_assertions
    process.catches_requests = launch.catches_requests
    _entry("start.start", None)()
    await_end: Callable[[], int] = _entry("endings.await_end", ctypes.c_int64)
    requests = {ASKED: launch.examine_heap, WANTS_COMPILER: launch.wake_compiler}
    while (status := await_end()) in requests:
        requests[status]()
    if status == VM_FAILED and launch.names_crashed_function and not process.fault_address.is_null():
        print(f"  in {_function_at(int(process.fault_address))}", file=sys.stderr)
    return status


def _system_properties() -> Iterator[str]:
    """Give the standard properties that differ from one system to the next. The library has the others."""
    import pwd  # Not every system that can compile a program has this module.

    yield f"os.arch={processor.JAVA_NAME}"
    yield f"os.version={os.uname().release}"
    yield f"java.home={os.path.dirname(os.path.dirname(__file__))}"
    yield f"java.vm.version={__version__}"
    with suppress(OSError):  # The folder may have been deleted.
        yield f"user.dir={os.getcwd()}"
    try:
        user = pwd.getpwuid(os.getuid())
        yield from (f"user.name={user.pw_name}", f"user.home={user.pw_dir}")
    except KeyError:  # A container may run as a user that it does not list.
        yield from ("user.name=?", f"user.home={os.environ.get('HOME', '?')}")


def _entry(name: str, result: Any, *parameters: Any) -> Any:
    """Find a function of the runtime by name, because importing it would import the whole runtime."""
    return ctypes.CFUNCTYPE(result, *parameters)(_images[0].symbols[f"minijvm.runtime.{name}"])


def _pass(which: WordList, texts: Sequence[str | bytes]) -> None:
    array = (ctypes.c_char_p * len(texts))(*map(os.fsencode, texts))
    _lasting.append(array)
    words = process.words[which]
    words.count, words.texts = len(texts), Array[str](Address(ctypes.addressof(array)))


def symbols() -> Iterator[tuple[str, int, int]]:
    """Give the name, address and size of each function and static that is loaded."""
    return ((name, start, image.sizes[name]) for image in _images for name, start in image.symbols.items())


def _function_at(address: int) -> str:
    return next((name for name, start, size in symbols() if start <= address < start + size), "the C library")
