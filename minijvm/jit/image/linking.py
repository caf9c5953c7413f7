"""Lays pieces of machine code out at a fixed address, giving an image that a later run only has to copy.

Linking ahead of time is what lets a cached run start without loading LLVM.
"""

from collections.abc import Iterable, Mapping, Sequence

from minijvm.jit.image.elf import ObjectFile, Piece
from minijvm.lowlevel.memory import STATIC_ALIGNMENT, static_sizes
from minijvm.platform import processor
from minijvm.platform.addresses import PAGE_BYTES
from minijvm.runtime.image import Image


def link(objects: Sequence[bytes], base: int, known: Mapping[str, int]) -> Image:
    """Link whole object files."""
    return link_pieces([piece for each in objects for piece in ObjectFile(each).pieces()], base, known)


def undefined_in(pieces: Iterable[Piece]) -> list[str]:
    """List the symbols that these pieces use, but do not define."""
    used: dict[str, None] = {}
    defined: set[str] = set()
    for piece in pieces:
        used.update({name: None for _, _, name, _ in piece.relocations})
        defined.update([piece.name], [name for name, is_local, _, _ in piece.symbols if not is_local])
    return [name for name in used if name not in defined]


def link_pieces(pieces: Sequence[Piece], base: int, known: Mapping[str, int]) -> Image:
    """Lay the pieces out from `base`.

    A symbol that is neither defined nor `known` is a static, which gets its memory here, one of the
    processor's own routines, or the C library's.
    """
    missing = [name for name in undefined_in(pieces) if name not in known]
    statics = static_sizes(missing)
    memory, starts = bytearray(), {}

    def place(name: str, contents: bytes, alignment: int) -> int:
        memory.extend(bytes(-len(memory) % alignment))
        start = starts[name] = base + len(memory)
        memory.extend(contents)
        return start

    unplaced, stubs = set(missing) - statics.keys(), {}
    for piece in pieces:
        if not piece.is_writable:
            place(piece.name, piece.contents, piece.alignment)
        # These follow their first caller, so that it is linked alike in an excerpt of the program.
        for name in dict.fromkeys(name for _, _, name, _ in piece.relocations if name in unplaced):
            unplaced.remove(name)
            if name in processor.ROUTINES:
                place(name, processor.ROUTINES[name], 16)
            else:
                stubs[name] = place(name, bytes(processor.STUB_BYTES), 16)
    memory.extend(bytes(-len(memory) % PAGE_BYTES))
    code_bytes = len(memory)
    for piece in pieces:
        if piece.is_writable:
            place(piece.name, piece.contents, piece.alignment)

    symbols = {name: place(name, bytes(size), STATIC_ALIGNMENT) for name, size in statics.items()}
    sizes, addresses = dict(statics), {**known, **starts}
    sections: dict[str, dict[str, int]] = {}
    for wants_local in (False, True):
        for piece in pieces:
            for name, is_local, offset, size in piece.symbols:
                if is_local == wants_local:
                    while is_local and name in symbols:  # Another file has its own.
                        name += "'"
                    symbols[name], sizes[name] = starts[piece.name] + offset, size
        addresses |= {} if wants_local else symbols
    for piece in pieces:
        start = starts[piece.name]
        for offset, kind, name, addend in piece.relocations:
            processor.relocate(memory, start - base + offset, kind, addresses[name] + addend, start + offset)
        if piece.origin:
            sections.setdefault(piece.origin, {}).update({n: start + at for n, at in piece.sections.items()})
    return Image(base, bytes(memory), code_bytes, stubs, symbols, sizes, list(sections.values()))
