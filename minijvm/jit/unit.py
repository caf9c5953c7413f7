"""What all the functions of one program share while they are compiled."""

from __future__ import annotations

import functools
from collections.abc import Callable

from minijvm.classfile.descriptors import is_reference
from minijvm.classfile.model import ClassFile
from minijvm.classfile.model import Method as MethodFile
from minijvm.gc.plan import Plan
from minijvm.gc.steps import step
from minijvm.jit.classes import Class, Field, Method
from minijvm.jit.data import Data
from minijvm.jit.early import initialised_early, may_leak_while_initialising
from minijvm.jit.heat import Heat
from minijvm.jit.null_messages import null_messages
from minijvm.jit.settings import Settings
from minijvm.jit.world import Body, World
from minijvm.lowlevel import ir
from minijvm.lowlevel.translator import Translator
from minijvm.runtime import counters
from minijvm.runtime.program import Position, Store

REFERENCE = "ptr addrspace(1)"
STATIC_ROOTS = "@static_roots"

_STORED = {"Z": "i8", "B": "i8", "C": "i16", "S": "i16", "I": "i32", "J": "i64", "F": "float", "D": "double"}


def stored_type(descriptor: str) -> str:
    """The LLVM type of a field or an element."""
    return _STORED.get(descriptor, "i32")


def value_type(descriptor: str) -> str:
    """The LLVM type of a local variable, an argument or a result."""
    if descriptor in ("J", "F", "D"):
        return _STORED[descriptor]
    return "void" if descriptor == "V" else REFERENCE if is_reference(descriptor) else "i32"


def constant_pointer(address: int, type: str = REFERENCE) -> str:
    return f"inttoptr (i64 {address} to {type})"


def symbol_of(method: Method) -> str:
    """The prefix keeps every name clear of LLVM's and the C library's."""
    return f"java:{method}"


class Unit:
    def __init__(self, world: World, settings: Settings, plan: Plan) -> None:
        self.world = world
        self.settings = settings
        self.plan = plan
        self.heat = Heat(world)
        self.early = initialised_early(world, self.heat)
        self.may_leak = functools.cache(lambda cls: may_leak_while_initialising(world, cls))
        self.data = Data(world)
        self.module = ir.Module()
        replacements = dict(settings.in_program.functions)
        if settings.build.count_barriers:
            replacements[step] = counters.note_step
        self.translator = Translator(self.module, is_runtime=False, replacements=replacements)
        self.positions = {Position("", "", "", None, 0, -1, True, 0): 0}
        self.stores: list[Store] = []
        self.wanted: dict[Body, None] = {}  # Each gets a function of its own.
        self.static_roots: dict[Field, int] = {}
        self._tables: dict[str, str] = {}
        self.null_message = functools.cache(self._null_message_finder)

    def position(
        self, cls: ClassFile, method: MethodFile, line: int, instruction: int, inlined_into: int
    ) -> int:
        in_library = cls.name not in self.world.linker.files.program
        key = Position(
            cls.name,
            method.name,
            method.descriptor,
            cls.source_file,
            line,
            instruction,
            in_library,
            inlined_into,
        )
        return self.positions.setdefault(key, len(self.positions))

    def _null_message_finder(self, method: Method) -> Callable[[int], str | None]:
        if method.owner.in_library:  # Our variables' names would tell the user nothing.
            return lambda _: None
        return null_messages(method.owner.file, method.file, self.world.linker.files.find)

    def static(self, field: Field) -> str:
        """A pointer to the field. A reference there is a root, so it has all 64 bits."""
        if is_reference(field.descriptor):
            index = self.static_roots.setdefault(field, len(self.static_roots))
            return f"getelementptr inbounds (i64, ptr {STATIC_ROOTS}, i64 {index})"
        name = "@" + ir.quote(f"static:{field}:{field.descriptor}")
        type, value = stored_type(field.descriptor), field.file.constant.value if field.file.constant else 0
        initial = ir.float_literal(value) if type in ("float", "double") else _wrapped(value, int(type[1:]))
        self.module.globals[name] = f"{name} = dso_local global {type} {initial}"
        return name

    def define_static_roots(self) -> None:
        values = [
            f"{REFERENCE} "
            + (
                constant_pointer(self.data.literal(field.file.constant.value))
                if field.file.constant
                else "null"
            )
            for field in self.static_roots
        ]
        self.module.globals[STATIC_ROOTS] = (
            f"{STATIC_ROOTS} = dso_local global [{len(values)} x {REFERENCE}] [{', '.join(values)}]"
        )

    def table(self, type: str, entries: dict[Class, str], default: str) -> tuple[str, Class]:
        """A constant table that a class's number indexes, and the class of its first entry."""
        numbers = [self.data.number[cls] for cls in entries]
        classes = self.data.classes[min(numbers) : max(numbers) + 1]
        items = ", ".join(f"{type} {entries.get(cls, default)}" for cls in classes)
        contents = f"[{len(classes)} x {type}] [{items}]"
        name = self._tables.setdefault(contents, f"@.table{len(self._tables)}")
        self.module.globals[name] = f"{name} = private unnamed_addr constant {contents}"
        return name, classes[0]


def _wrapped(value: int, bits: int) -> int:
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)
