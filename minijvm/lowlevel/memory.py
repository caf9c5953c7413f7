"""Raw memory: addresses, and the structs and arrays that give it a shape."""

from __future__ import annotations

import ctypes
import operator
import sys
from collections.abc import Iterable, Mapping
from types import FrameType
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, cast, overload

from minijvm.lowlevel import generics
from minijvm.lowlevel.decorators import primitive
from minijvm.lowlevel.orderings import Order
from minijvm.lowlevel.scalars import i32, u8, u16, u32

T = TypeVar("T")
S = TypeVar("S", bound="Struct")


class Address:
    """A place in memory. Adding an int moves it by bytes; `int(address)` gives its bits."""

    __slots__ = ("_bits",)

    def __init__(self, bits: int) -> None:
        self._bits = operator.index(bits)

    def __repr__(self) -> str:
        return hex(self._bits)

    def __format__(self, specification: str) -> str:
        return format(self._bits, specification or "#x")

    def __hash__(self) -> int:
        return self._bits

    def __int__(self) -> int:
        return self._bits

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Address) and self._bits == other._bits

    def __lt__(self, other: Address) -> bool:
        return self._bits < other._bits

    def __le__(self, other: Address) -> bool:
        return self._bits <= other._bits

    def __add__(self, bytes: int) -> Address:
        return Address(self._bits + bytes)

    @overload
    def __sub__(self, other: int) -> Address: ...
    @overload
    def __sub__(self, other: Address) -> int: ...
    def __sub__(self, other: int | Address) -> int | Address:
        return self._bits - other._bits if isinstance(other, Address) else Address(self._bits - other)

    def is_null(self) -> bool:
        return int(self) == 0

    def align_down(self, alignment: int) -> Address:
        return Address(int(self) & -alignment)

    def align_up(self, alignment: int) -> Address:
        return (self + (alignment - 1)).align_down(alignment)

    @primitive("load i8, ptr $0")
    def load_u8(self) -> u8:
        return ctypes.c_uint8.from_address(self._bits).value

    @primitive("load i16, ptr $0, align 1")
    def load_u16(self) -> u16:
        return ctypes.c_uint16.from_address(self._bits).value

    @primitive("load i32, ptr $0, align 1")
    def load_u32(self) -> u32:
        return ctypes.c_uint32.from_address(self._bits).value

    @primitive("load i32, ptr $0, align 1")
    def load_i32(self) -> i32:
        return ctypes.c_int32.from_address(self._bits).value

    @primitive("load i64, ptr $0, align 1")
    def load_word(self) -> int:
        return ctypes.c_int64.from_address(self._bits).value

    def load_address(self) -> Address:
        return Address(self.load_word())

    @primitive("store i8 $1, ptr $0")
    def store_u8(self, value: u8) -> None:
        ctypes.c_uint8.from_address(self._bits).value = value

    @primitive("store i16 $1, ptr $0, align 1")
    def store_u16(self, value: u16) -> None:
        ctypes.c_uint16.from_address(self._bits).value = value

    @primitive("store i32 $1, ptr $0, align 1")
    def store_u32(self, value: u32) -> None:
        ctypes.c_uint32.from_address(self._bits).value = value

    @primitive("store i64 $1, ptr $0, align 1")
    def store_word(self, value: int) -> None:
        ctypes.c_int64.from_address(self._bits).value = value

    def store_address(self, value: Address) -> None:
        self.store_word(int(value))

    @primitive("load atomic i64, ptr $0 ORDER, align 8")
    def load_word_atomic(self, order: Order = Order.SEQUENTIAL) -> int:
        """Load a word that another thread may be storing. Each call reads the memory again."""
        return self.load_word()

    @primitive("store atomic i64 $1, ptr $0 ORDER, align 8")
    def store_word_atomic(self, value: int, order: Order = Order.SEQUENTIAL) -> None:
        """Store a word that another thread may be loading."""
        self.store_word(value)

    @primitive("cmpxchg ptr $0, i64 $1, i64 $2 ORDER", "extractvalue {i64, i1} $_, 0")
    def compare_and_swap_word(self, expected: int, new: int, order: Order = Order.SEQUENTIAL) -> int:
        """Store `new` if the word is `expected`, in one atomic step. Return the word that was there."""
        found = self.load_word()
        if found == expected:
            self.store_word(new)
        return found

    @primitive("cmpxchg ptr $0, i32 $1, i32 $2 ORDER", "extractvalue {i32, i1} $_, 0")
    def compare_and_swap_u32(self, expected: u32, new: u32, order: Order = Order.SEQUENTIAL) -> u32:
        found = self.load_u32()
        if found == expected:
            self.store_u32(new)
        return found

    @primitive("atomicrmw xchg ptr $0, i64 $1 ORDER")
    def exchange_word(self, new: int, order: Order = Order.SEQUENTIAL) -> int:
        """Store a word and give the one that was there, in one atomic step."""
        found = self.load_word()
        self.store_word(new)
        return found

    @primitive("atomicrmw xchg ptr $0, i32 $1 ORDER")
    def exchange_u32(self, new: u32, order: Order = Order.SEQUENTIAL) -> u32:
        found = self.load_u32()
        self.store_u32(new)
        return found

    @primitive("load atomic i32, ptr $0 unordered, align 4")
    def load_u32_unordered(self) -> u32:
        """Load as Java does: in a race this gives one of the values that were stored."""
        return self.load_u32()

    @primitive("load atomic i64, ptr $0 unordered, align 8")
    def load_word_unordered(self) -> int:
        return self.load_word()

    @primitive("store atomic i32 $1, ptr $0 unordered, align 4")
    def store_u32_unordered(self, value: u32) -> None:
        self.store_u32(value)

    @primitive("store atomic i64 $1, ptr $0 unordered, align 8")
    def store_word_unordered(self, value: int) -> None:
        self.store_word(value)

    @primitive("atomicrmw add ptr $0, i64 $1 ORDER")
    def fetch_and_add_word(self, amount: int, order: Order = Order.SEQUENTIAL) -> int:
        found = self.load_word()
        self.store_word(found + amount)
        return found

    @primitive("atomicrmw or ptr $0, i64 $1 ORDER")
    def fetch_and_or_word(self, bits: int, order: Order = Order.SEQUENTIAL) -> int:
        found = self.load_word()
        self.store_word(found | bits)
        return found

    @primitive("call void @llvm.memset.p0.i64(ptr $0, i8 $2, i64 $1, i1 false)")
    def fill(self, count: int, byte: u8) -> None:
        ctypes.memset(self._bits, byte, count)

    @primitive("call void @llvm.memmove.p0.p0.i64(ptr $0, ptr $1, i64 $2, i1 false)")
    def copy_from(self, source: Address, count: int) -> None:
        """Copy `count` bytes from `source` to this address. The two ranges may overlap."""
        ctypes.memmove(self._bits, source._bits, count)

    @primitive("call void @llvm.prefetch.p0(ptr $0, i32 0, i32 3, i32 1)")
    def prefetch(self) -> None:
        """Start to fetch this address's cache line. The address need not be valid."""

    @primitive(
        "load <64 x i8>, ptr $0, align 1",
        "icmp ne <64 x i8> $_, splat (i8 -1)",
        "bitcast <64 x i1> $_ to i64",
    )
    def which_of_64_bytes_are_not_ff(self) -> int:
        """Give a mask whose bit i is set unless byte i is 0xFF. It costs one or two vector comparisons."""
        flags = bytes(byte != 0xFF for byte in ctypes.string_at(self._bits, 64))
        return ctypes.c_int64(sum(flag << index for index, flag in enumerate(flags))).value

    @primitive(
        "load <32 x i32>, ptr $0, align 1",
        "insertelement <32 x i32> poison, i32 $1, i32 0",
        "shufflevector <32 x i32> $_, <32 x i32> poison, <32 x i32> zeroinitializer",
        "icmp uge <32 x i32> $a, $_",
        "bitcast <32 x i1> $_ to i32",
    )
    def which_of_32_u32s_reach(self, floor: u32) -> u32:
        """Give a mask whose bit i is set if u32 number i is at least `floor`, using vector comparisons."""
        return sum(((self + 4 * index).load_u32() >= floor) << index for index in range(32))

    @primitive("getelementptr i8, ptr $0, i64 0")
    def as_text(self) -> str:
        """Give the text that starts here and ends at a zero byte."""
        return ctypes.string_at(self._bits).decode()

    @staticmethod
    @primitive("getelementptr i8, ptr $0, i64 0")
    def of_text(text: str) -> Address:
        raise NotImplementedError("only translated text has an address")


class Struct:
    """A pointer to memory laid out as the subclass's annotated fields, in order, as C would.

    A field of struct type is a pointer too, unless it is `Embedded`. Methods are chosen by the
    type known at translation time, and translated once for each subclass that they are called on.
    """

    address: Address

    @classmethod
    def at(cls, address: Address) -> Self:
        pointer = object.__new__(cls)
        vars(pointer)["address"] = address
        return pointer

    @classmethod
    def null(cls) -> Self:
        return cls.at(Address(0))

    def is_null(self) -> bool:
        return self.address.is_null()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Struct) and self.address == other.address

    def __hash__(self) -> int:
        return hash(self.address)

    def __repr__(self) -> str:
        return f"{type(self).__name__}.at({self.address})"

    if not TYPE_CHECKING:  # Or mypy would accept every misspelt field.

        def __init_subclass__(cls) -> None:
            """Note where the struct is declared, for its annotations and for reports of its mistakes."""
            super().__init_subclass__()
            if "__specialises__" in vars(cls):
                return
            frame = sys._getframe(1)
            while frame.f_code.co_name in ("__init_subclass__", "_generic_init_subclass"):
                frame = frame.f_back
            cls.__declared__ = (frame.f_code.co_filename, frame.f_lineno, frame.f_globals)
            if issubclass(cls, Generic):
                cls.__class_getitem__ = classmethod(generics.subscript_struct)

        def __new__(cls, *arguments: object, **keywords: object) -> Self:
            name = cls.__name__
            raise TypeError(f"a struct has no constructor: write `static({name})` or `{name}.at(address)`")

        def __getattr__(self, name: str) -> Any:
            if name == "address":  # A static that no image has bound yet.
                symbol = vars(self)["symbol"]
                home = Address(_bound[symbol]) if symbol in _bound else local(type(self)).address
                return vars(self).setdefault(name, home)
            field = _field_of(self, name)
            return field.type.read(self.address + field.offset)

        def __setattr__(self, name: str, value: Any) -> None:
            field = _field_of(self, name)
            field.type.write(self.address + field.offset, value)


def _field_of(struct: Struct, name: str) -> Any:
    """Find the field that CPython is about to read or write."""
    from minijvm.lowlevel.types import layout_of

    field = layout_of(cast(Any, type(struct))).fields.get(name)
    if field is None:
        raise AttributeError(f"{type(struct).__name__} has no field {name}")
    if "address" not in vars(struct) and _is_loading(vars(struct)["symbol"]):
        raise TypeError(
            f"`{name}` is a field of a static, whose memory exists only while the program runs:"
            " use it in a function, not at the top of the module"
        )
    return field


def _is_loading(symbol: str) -> bool:
    """Say whether the module that made this static is still being imported."""
    frame: FrameType | None = sys._getframe()
    while frame:
        if frame.f_code.co_name == "<module>" and symbol in frame.f_globals.get("__statics__", ()):
            return bool(frame.f_globals["__name__"] != "__main__")
        frame = frame.f_back
    return False


class Array(Generic[T]):
    """A pointer to consecutive elements, with no length and no bounds check: `Array[u32](address)`."""

    def __init__(self, address: Address) -> None:
        self.address = address

    if not TYPE_CHECKING:
        __class_getitem__ = classmethod(generics.subscript)

    @property
    def element_bytes(self) -> int:
        """Give the size of one element. In translated code it is a constant."""
        return cast(int, self._element().size)

    def _element(self) -> Any:
        from minijvm.lowlevel.types import type_of

        return type_of(vars(self)["__orig_class__"].__args__[0])

    def __getitem__(self, index: int) -> T:
        element = self._element()
        return cast(T, element.read(self.address + index * element.size))

    def __setitem__(self, index: int, value: T) -> None:
        element = self._element()
        element.write(self.address + index * element.size, value)


class Atomic(Struct):
    """An integer that several threads use at once. Each method takes an `Order`, by default the strongest."""

    word: int

    def load(self, order: Order = Order.SEQUENTIAL) -> int:
        return self.address.load_word_atomic(order)

    def store(self, value: int, order: Order = Order.SEQUENTIAL) -> None:
        self.address.store_word_atomic(value, order)

    def fetch_and_add(self, amount: int, order: Order = Order.SEQUENTIAL) -> int:
        return self.address.fetch_and_add_word(amount, order)

    def compare_and_set(self, expected: int, new: int, order: Order = Order.SEQUENTIAL) -> bool:
        return self.address.compare_and_swap_word(expected, new, order) == expected


def size_of(struct: type[Struct]) -> int:
    """Give the number of bytes that the struct's fields take, with their padding."""
    from minijvm.lowlevel.types import layout_of

    return layout_of(cast(Any, struct)).size


_host_memory: list[object] = []
STATIC_ALIGNMENT = 64  # A cache line, so that no two statics share one.
_statics: dict[str, Struct] = {}
_bound: dict[str, int] = {}


def local(struct: type[S]) -> S:
    """Make a zeroed struct that lasts until the calling function returns."""
    memory = ctypes.create_string_buffer(size_of(struct))
    _host_memory.append(memory)
    pointer = struct.at(Address(ctypes.addressof(memory)))
    vars(pointer)["is_local"] = True
    return pointer


def static(struct: type[S]) -> S:
    """Make a zeroed struct that lasts for the whole run. Assign it to a name at the top of a module."""
    if not (isinstance(struct, type) and issubclass(struct, Struct)):
        name = generics.name_of(struct)
        raise TypeError(f"`static` needs a subclass of Struct: declare one with a field of type `{name}`")
    caller = sys._getframe(1)
    symbol = f"{caller.f_globals['__name__']}.{struct.__name__}.{caller.f_lineno}"
    taken = caller.f_globals.setdefault("__statics__", set())
    while symbol in taken:  # One line may make several, as in `a, b = static(Space), static(Space)`.
        symbol += "'"
    taken.add(symbol)
    pointer = object.__new__(struct)
    vars(pointer)["symbol"] = symbol
    _statics[symbol] = pointer
    return pointer


def static_sizes(symbols: Iterable[str]) -> dict[str, int]:
    """Give the bytes of each static among these symbols."""
    return {symbol: size_of(type(_statics[symbol])) for symbol in symbols if symbol in _statics}


def bind_statics(symbols: Mapping[str, int]) -> None:
    """Point every static at its place in a loaded image, so that CPython sees what machine code sees."""
    _bound.clear()
    _bound.update(symbols)
    for pointer in _statics.values():
        vars(pointer).pop("address", None)
