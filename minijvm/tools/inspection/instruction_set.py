"""`instructions` knows those of the processor that this process compiles for."""

from importlib import import_module
from typing import TYPE_CHECKING

from minijvm.platform import TARGET

__all__ = ["instructions"]

if TYPE_CHECKING:
    from minijvm.platform.x86_64 import instructions
else:
    instructions = import_module(f"minijvm.platform.{TARGET}.instructions")
