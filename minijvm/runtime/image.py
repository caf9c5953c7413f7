"""Machine code and data, linked for a fixed address, and how it gets into this process."""

import ctypes
from collections.abc import Callable
from typing import Any, NamedTuple

from minijvm import platform
from minijvm.lowlevel import Address
from minijvm.lowlevel.decorators import c_address
from minijvm.lowlevel.system import PROT_READ, Mapping, map_at, mprotect, munmap
from minijvm.lowlevel.types import call_native
from minijvm.platform import processor
from minijvm.platform.libc import PROT_EXEC


class Image(NamedTuple):
    base: int
    memory: bytes
    code_bytes: int  # Code and constants come first; what follows is writable.
    imports: dict[str, int]  # C functions, and where the jump to each belongs.
    symbols: dict[str, int]
    sizes: dict[str, int]
    sections: list[dict[str, int]]  # For each object file, where they start.

    def load(self) -> None:
        if platform.TARGET != platform.HOST:
            raise OSError(f"code for {platform.TARGET} cannot run here; unset ${platform.TARGET_VARIABLE}")
        base, size = Address(self.base), len(self.memory)
        outcome = map_at(base, size)
        if outcome == Mapping.TAKEN:
            raise OSError(f"machine code must go at {base}, but this process has something else there")
        if outcome == Mapping.REFUSED:
            raise OSError(f"the system refused {size:,} bytes at {base} for machine code; see `ulimit -v`")
        ctypes.memmove(self.base, self.memory, size)
        for name, stub in self.imports.items():
            jump = processor.jump_to(c_address(name))
            ctypes.memmove(stub, jump, len(jump))
        processor.flush_instructions(self.base, self.base + self.code_bytes)
        # An image may be all data, and QEMU refuses to protect 0 bytes.
        if self.code_bytes and mprotect(base, self.code_bytes, PROT_READ | PROT_EXEC) != 0:
            raise OSError("the system does not let this process run the machine code that it makes")

    def unload(self) -> None:
        munmap(Address(self.base), len(self.memory))

    def call(self, function: Callable[..., Any], *arguments: object) -> Any:
        """Call the machine code of an `@entry` function."""
        return call_native(
            function, self.symbols[f"{function.__module__}.{function.__qualname__}"], arguments
        )
