"""From a part's IR to machine code that is ready to link, a function at a time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from minijvm.jit.image import root_tags
from minijvm.jit.image.elf import OWN_SECTION, ObjectFile, Piece
from minijvm.jit.image.late_barriers import Expansion, expand
from minijvm.jit.image.stack_maps import Call, calls_in
from minijvm.jit.settings import Settings
from minijvm.runtime.program import Function, Tier


class Recipe(NamedTuple):
    """The settings that matter to LLVM. Unlike the others, they can be sent to another process."""

    vectorises: bool = True
    unrolls: bool = True
    keeps_notes: bool = False
    keeps_ir: bool = False

    @staticmethod
    def of(settings: Settings) -> "Recipe":
        return Recipe(settings.vectorises, settings.unroll_limit != 0, settings.keep_notes, settings.keep_ir)


class Compiled(NamedTuple):
    """What LLVM has made of one part."""

    object_code: bytes
    optimised_ir: str
    pieces: list[Piece]
    calls: dict[str, list[Call]]  # By function.


class Code(NamedTuple):
    """One function, with all that the linker needs for it."""

    function: Function
    calls: list[Call]
    pieces: list[Piece]  # Its own, and those that it shares with others of its part.
    object_code: bytes | str  # Of its part. A text names an entry in the cache.
    optimised_ir: str = ""  # Of its part.


def warm_up() -> None:
    """Load LLVM, and compile next to nothing. It takes a while over its first module."""
    compile_part("define void @f() { ret void }", Tier.BASELINE, Recipe(), None)


def compile_part(text: str, tier: Tier, recipe: Recipe, expansion: Expansion | None) -> Compiled:
    """Run LLVM. In the baseline it optimises only the barriers and helpers that the part has translated."""
    from minijvm.jit.image import backend  # A run that finds all its code in the cache never loads LLVM.

    # Packing gains nothing in Java, and slows a loop that adds to two fields side by side.
    tuning = backend.Tuning(recipe.vectorises, recipe.unrolls, packs=False)
    module = backend.optimise(text, layout=expansion.layout if expansion else "", tuning=tuning)
    if expansion:
        module = backend.inline_and_tidy(expand(str(module), expansion))
    if recipe.keeps_notes:
        module = backend.edited(module, root_tags.add_tags)
    optimised = str(module) if recipe.keeps_ir else ""
    file = ObjectFile(backend.emit_object(module, 0 if tier == Tier.BASELINE else 2))
    return Compiled(file.data, optimised, file.pieces(), calls_in(file))


def code_of(functions: Sequence[Function], compiled: Compiled) -> Iterator[Code]:
    """Give the code of each of a part's functions."""
    own = {name: [p] for p in compiled.pieces if OWN_SECTION in p.name for name, *_ in p.symbols}
    shared = [piece for piece in compiled.pieces if OWN_SECTION not in piece.name]
    for function in functions:
        pieces, calls = [*own.get(function.symbol, ()), *shared], compiled.calls.get(function.symbol, [])
        yield Code(function, calls, pieces, compiled.object_code, compiled.optimised_ir)
