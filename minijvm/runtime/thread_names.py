"""A copy of each Java thread's name, outside the heap, so that a collector can put it in a log line."""

from typing import Annotated

from minijvm.gc.objects import ObjectRef
from minijvm.lowlevel import Address, Array, InPlace, Struct, static, u8
from minijvm.lowlevel.system import Mutex
from minijvm.platform.libc import strlen

NAME_BYTES = 128  # With the zero at the end. A longer name is cut, so that the rest of a log line still fits.

_lock = static(Mutex)  # Any thread may rename any other.


class ThreadName(Struct):
    """A name in UTF-8. Each character that could break a line of a log has become a question mark."""

    current: Annotated[Array[u8], InPlace(NAME_BYTES)]
    last_read: Annotated[Array[u8], InPlace(NAME_BYTES)]

    def set_text(self, text: str) -> None:
        self.current.address.copy_from(Address.of_text(text), strlen(text) + 1)

    def set(self, bytes: ObjectRef, is_wide: bool) -> None:
        """Take the name from the array of a Java string. A wide one has two bytes for each character."""
        _lock.lock()
        at, end = self.current.address, self.current.address + NAME_BYTES - 1
        index, count = 0, bytes.length // 2 if is_wide else bytes.length
        while index < count and at + 4 <= end:
            code = _character(bytes, is_wide, index)
            index += 1
            following = _character(bytes, is_wide, index) if index < count else 0
            if 0xD800 <= code < 0xDC00 and 0xDC00 <= following < 0xE000:  # Two halves of one character.
                code = 0x10000 + ((code - 0xD800) << 10) + (following - 0xDC00)
                index += 1
            at = _put_utf8(at, code if _is_harmless(code) else 0x3F)
        at.store_u8(0)
        _lock.unlock()

    def read(self) -> str:
        """Give the name. The text stays as it is until the next call, even if the thread is renamed."""
        _lock.lock()
        self.last_read.address.copy_from(self.current.address, NAME_BYTES)
        _lock.unlock()
        return self.last_read.address.as_text()


def _character(bytes: ObjectRef, is_wide: bool, index: int) -> int:
    return (bytes.elements() + 2 * index).load_u16() if is_wide else (bytes.elements() + index).load_u8()


def _is_harmless(code: int) -> bool:
    is_control = code < 0x20 or 0x7F <= code < 0xA0
    is_line_break = 0x2028 <= code <= 0x2029
    is_half = 0xD800 <= code < 0xE000
    return not (is_control or is_line_break or is_half)


def _put_utf8(at: Address, code: int) -> Address:
    """Write one character, and give the address after it."""
    if code < 0x80:
        at.store_u8(code)
        return at + 1
    length = 2 if code < 0x800 else 3 if code < 0x10000 else 4
    leading_ones = (0xFF00 >> length) & 0xFF  # The first byte starts with a 1 for each byte.
    at.store_u8(leading_ones | (code >> (6 * (length - 1))))
    for index in range(1, length):
        (at + index).store_u8(0x80 | ((code >> (6 * (length - 1 - index))) & 0x3F))
    return at + length
