"""A writer of LLVM IR as text, shared by the translator and the JIT.

llvmlite's own IR builder has neither the `token` type nor operand bundles, which statepoints need.
"""

import re
import struct
from collections.abc import Iterable

KEPT_FUNCTIONS = "@llvm.compiler.used"

_NEEDS_NO_ESCAPE = re.compile(r"[ !#-\[\]-~]*").fullmatch


def quote(text: str) -> str:
    """Write any text as an IR string, and escape the characters that would end or break it."""
    if _NEEDS_NO_ESCAPE(text):
        return f'"{text}"'
    data = text.encode(errors="surrogatepass")
    return '"' + "".join(chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:02X}" for b in data) + '"'


def float_literal(value: float) -> str:
    """Write a number by its exact bits. LLVM writes a `float` constant as the double of equal value."""
    return f"0x{struct.unpack('<Q', struct.pack('<d', value))[0]:016X}"


class Module:
    def __init__(self) -> None:
        self.globals: dict[str, str] = {}
        self.functions: list[Function] = []
        self._metadata: list[str] = []
        self._nodes: dict[str, str] = {}
        self._texts: dict[str, str] = {}
        self._unit = self.distinct(
            f"!DICompileUnit(language: DW_LANG_C, file: {self.file('minijvm')},"
            " emissionKind: LineTablesOnly, nameTableKind: None)"
        )
        self._alias_root = self.node('!{!"minijvm"}')

    def node(self, text: str) -> str:
        if text not in self._nodes:
            self._nodes[text] = f"!{len(self._metadata)}"
            self._metadata.append(text)
        return self._nodes[text]

    def distinct(self, text: str) -> str:
        self._metadata.append(f"distinct {text}")
        return f"!{len(self._metadata) - 1}"

    def loop_hint(self, hint: str) -> str:
        """Make the metadata that gives one loop a hint. LLVM wants it to start with itself."""
        text = self.node(f"!{{!{quote(hint)}}}")
        return self.distinct(f"!{{!{len(self._metadata)}, {text}}}")

    def file(self, path: str) -> str:
        return self.node(f'!DIFile(filename: {quote(path)}, directory: "")')

    def subprogram(self, name: str, path: str, line: int) -> str:
        """Make a scope for debug locations, which stands for a function of the source."""
        return self.distinct(
            f"!DISubprogram(name: {quote(name)}, file: {self.file(path)}, line: {line},"
            f" type: {self.node('!DISubroutineType(types: !{})')},"
            f" spFlags: DISPFlagDefinition, unit: {self._unit})"
        )

    def location(self, scope: str, line: int, column: int = 0, inlined_at: str | None = None) -> str:
        outer = f", inlinedAt: {inlined_at}" if inlined_at else ""
        return self.node(f"!DILocation(line: {line}, column: {column}, scope: {scope}{outer})")

    def alias_tag(self, name: str) -> str:
        """Give the tag for a load or a store. LLVM assumes that accesses with different tags never overlap.

        An access with no tag may overlap any other.
        """
        type = self.node(f"!{{!{quote(name)}, {self._alias_root}, i64 0}}")
        return ", !tbaa " + self.node(f"!{{{type}, {type}, i64 0}}")

    def text(self, value: str) -> str:
        """Give a pointer to a C string that holds this text."""
        if value not in self._texts:
            name = self._texts[value] = f"@.text{len(self._texts)}"
            length = len(value.encode(errors="surrogatepass")) + 1
            self.globals[name] = (
                f"{name} = private unnamed_addr constant [{length} x i8] c{quote(value + chr(0))}"
            )
        return self._texts[value]

    def keep(self, functions: Iterable[str]) -> None:
        """Make LLVM keep these functions fit for any caller, and not only for those that it sees."""
        kept = dict.fromkeys(f"ptr {each}" for each in functions)
        table = f"[{len(kept)} x ptr] [{', '.join(kept)}]"
        self.globals[KEPT_FUNCTIONS] = f'{KEPT_FUNCTIONS} = appending global {table}, section "llvm.metadata"'

    def line_count(self) -> int:
        return sum(len(function.lines) for function in self.functions)

    def __str__(self) -> str:
        return self.written_with({})

    def written_with(self, declarations: "dict[Function, str]") -> str:
        """Give the module's text, with a declaration in the place of some of its functions."""
        versions = '!{i32 2, !"Debug Info Version", i32 3}', '!{i32 2, !"Dwarf Version", i32 4}'
        flags = ", ".join(map(self.node, versions))
        return "\n".join(
            [
                *self.globals.values(),
                *(declarations.get(each) or str(each) for each in self.functions),
                f"!llvm.dbg.cu = !{{{self._unit}}}",
                f"!llvm.module.flags = !{{{flags}}}",
                *(f"!{number} = {text}" for number, text in enumerate(self._metadata)),
                "",
            ]
        )


class Phi:
    """A phi whose incoming values are added as their blocks are written."""

    def __init__(self, name: str, type: str) -> None:
        self.name = name
        self.type = type
        self.incoming: list[tuple[str, str]] = []  # (value, label)

    def __str__(self) -> str:
        return f"  {self.name} = phi {self.type} " + ", ".join(
            f"[{v}, %{label}]" for v, label in self.incoming
        )


class Function:
    """One function's body, written a block at a time. Nothing is written while no block is open."""

    def __init__(self, module: Module, header: str, scope: str) -> None:
        self.module = module
        self.scope = scope
        self.block: str | None = "entry"
        self._header = f"{header} !dbg {scope} {{\nentry:"
        self._allocas: list[str] = []
        self.lines: list[str | Phi] = []
        self._last_closed: str | None = None
        self._count = 0
        self.location = ""
        self._suffix = ""
        module.functions.append(self)

    def locate(self, location: str) -> None:
        """Give this debug location to the instructions that follow."""
        self.location, self._suffix = location, f", !dbg {location}"

    def name(self, hint: str = "v") -> str:
        self._count += 1
        return f"{hint}{self._count}"

    def do(self, instruction: str) -> None:
        if self.block is not None:
            self.lines.append(f"  {instruction}{self._suffix}")

    def let(self, instruction: str) -> str:
        name = "%" + self.name()
        self.do(f"{name} = {instruction}")
        return name

    def alloca(self, type: str) -> str:
        name = "%" + self.name("local")
        self._allocas.append(f"  {name} = alloca {type}, align 8")
        return name

    def phi(self, type: str, *incoming: tuple[str, str]) -> Phi:
        phi = Phi("%" + self.name(), type)
        phi.incoming += incoming
        self.lines.append(phi)
        return phi

    def start(self, label: str) -> None:
        assert self.block is None, "the block before has no terminator"
        self.lines.append(f"{label}:")
        self.block = label

    def resume(self, closed: str, label: str) -> None:
        """Start `label`, which only the jump from `closed` leads to; if that came last, just undo it."""
        if closed == self._last_closed:
            self.lines.pop()
            self.block, self._last_closed = closed, None
        else:
            self.start(label)

    def end(self, terminator: str) -> str:
        """Close the block, and return its label."""
        self.do(terminator)
        closed, self.block = self.block, None
        self._last_closed = closed or self._last_closed
        return closed or ""

    def jump(self, label: str) -> str:
        return self.end(f"br label %{label}")

    def branch(self, condition: str, yes: str, no: str, likely: float | None = None) -> str:
        """End the block with a choice. `likely` is the chance of `yes`, if that is known."""
        weights = ""
        if likely is not None:
            odds = ", ".join(f"i32 {max(round(1_000_000 * each), 1)}" for each in (likely, 1 - likely))
            weights = ", !prof " + self.module.node(f'!{{!"branch_weights", {odds}}}')
        return self.end(f"br i1 {condition}, label %{yes}, label %{no}{weights}")

    def __str__(self) -> str:
        return "\n".join([self._header, *self._allocas, *map(str, self.lines), "}"])
