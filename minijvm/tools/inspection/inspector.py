"""Builds a program as `run` would, and lists its stores or its whole methods."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator

from minijvm.jit.excerpts import Excerpt
from minijvm.jit.settings import Ahead
from minijvm.platform import HOST, TARGET
from minijvm.tools.building.builder import Builder
from minijvm.tools.building.complaints import as_our_errors, settings_errors
from minijvm.tools.errors import UsageError
from minijvm.tools.inspection.machine_code import MachineCode
from minijvm.tools.inspection.model import Inspection, Layout, Listing, Safepoint
from minijvm.tools.inspection.selection import Selection
from minijvm.tools.inspection.stores import Stores
from minijvm.tools.options.resolving import Options, resolve
from minijvm.tools.running.hot_code import kept_key

STAGES = ("bytecode", "ir", "asm", "roots", "layout")
PLAIN = ("-XX:-UseSuperWord", "-XX:-Inline", "-XX:LoopUnrollLimit=0")  # What `--plain` stands for.
HUGE_BYTES = 100_000  # Of class files. That is about 3,000 lines.
_FLAGS = {"program": "-XX:-TieredCompilation", "all": "-Xcomp"}


class Inspector:
    def __init__(
        self,
        program: str,
        options: Options,
        method: str | None,
        with_library: bool,
        plain: bool = False,
        last_run: bool = False,
    ) -> None:
        if plain:  # The user's own flags come last, so they win.
            options = options._replace(vm_options=[*PLAIN, *options.vm_options])
        self.options, self.last_run = options, last_run
        configuration = resolve(options)
        self.settings, self.runs_with = configuration.settings, ""
        self.builder = Builder.of(program, options)
        self.selection = Selection(method, with_library)
        if configuration.tiering.optimises and not last_run:  # With no profile, hot code is a guess.
            ahead: Ahead = "all" if self._lists_library() or self.settings.ahead == "all" else "program"
            self.runs_with = _FLAGS[ahead] if ahead != self.settings.ahead else ""
            self.settings = self.settings._replace(ahead=ahead)

    def _lists_library(self) -> bool:
        names = self.selection.likely_classes() if "." in (self.selection.wanted or "") else []
        return self.selection.with_library or any(map(self.builder.library.class_bytes, names))

    def stores(self) -> Inspection:
        is_whole = self.last_run or self._lists_library()
        lines = None if is_whole else self._selected_lines()
        code = self._machine_code() if is_whole else self._excerpt(lines)
        found = Stores(code, self.settings.build).inspect(self.selection)
        if code.program.is_excerpt and lines:  # It knows nothing of the library's other stores.
            found = found._replace(has_run_addresses=False, hidden_library_stores=0, hidden_library_loads=0)
        elif code.program.is_excerpt and any(each.in_library for each in found.stores + found.loads):
            code = self._machine_code()  # Any function may lead to those.
            found = Stores(code, self.settings.build).inspect(self.selection)
        if not (found.stores or found.loads) and self.selection.wanted:  # The method may exist all the same.
            self._functions(code)
            self._bytecode()
        return found._replace(runs_with=self.runs_with)

    def listings(self, stage: str) -> list[Listing]:
        if stage not in STAGES:
            raise UsageError(f"there is no stage '{stage}'; choose from {', '.join(STAGES)}")
        if self.last_run and stage != "asm":
            raise UsageError(f"--last-run: a run keeps only its machine code; leave out --stage {stage}")
        if stage == "bytecode":
            return self._bytecode()
        collector = self.settings.build.collector
        if stage == "layout":
            from minijvm.tools.inspection.layouts import lines_of

            return [Listing(collector, each.name, list(lines_of(each))) for each in self.layouts()]
        if stage == "roots":
            from minijvm.tools.inspection import roots

            return [
                listing._replace(lines=list(roots.lines_of(found))) for listing, found in self._root_maps()
            ]
        code = self._machine_code(keep_ir=stage == "ir")
        list_function = _ir if stage == "ir" else _assembly
        return [
            self._heading(code, each)._replace(lines=list(list_function(code, each)))
            for each in self._compiled_functions(code)
        ]

    def _heading(self, code: MachineCode, symbol: str) -> Listing:
        tier = code.details.functions[symbol].tier
        return Listing(
            self.settings.build.collector, code.name_of(symbol), [], None, tier.value, TARGET, TARGET == HOST
        )

    def safepoints(self) -> list[Safepoint]:
        return [each for _, found in self._root_maps() for each in found]

    def layouts(self) -> list[Layout]:
        from minijvm.tools.inspection.layouts import Layouts

        with as_our_errors(), settings_errors():
            return Layouts(self.builder, self.settings, self.options.main).of(self.selection)

    def _root_maps(self) -> list[tuple[Listing, list[Safepoint]]]:
        """Give the heading and the safepoints of each selected function."""
        from minijvm.tools.inspection.roots import RootMaps

        code = self._machine_code()
        functions = self._compiled_functions(code)
        twin = self.builder.build(self.settings._replace(keep_notes=True), self.options.main)
        maps = RootMaps(code, MachineCode(self.builder, self.settings, *twin), self.settings.build.collector)
        return [(self._heading(code, each), maps.safepoints_in(each)) for each in functions]

    def _selected_lines(self) -> frozenset[tuple[str, int]] | None:
        """Give the lines of the selected methods, if the program is too large to compile for them."""
        classes = self.builder.own_classes if self.selection.wanted else {}
        if sum(map(len, classes.values())) < HUGE_BYTES:
            return None
        with as_our_errors():
            lines = frozenset(
                (cls.name, each.line)
                for cls in filter(None, map(self.builder.class_file, classes))
                for method in cls.methods
                if self.selection.would_include(cls.name, method.name, False) and method.code
                for each in method.code.instructions
            )
        if not lines:
            self._bytecode()  # It complains, unless the method has no code or is a class path's.
        return lines or None

    def _excerpt(self, lines: frozenset[tuple[str, int]] | None) -> MachineCode:
        built = self.builder.build_excerpt(self.settings, self.options.main, Excerpt(lines))
        return MachineCode(self.builder, self.settings, *built)

    def _machine_code(self, keep_ir: bool = False) -> MachineCode:
        runtime, program = self.builder.build(self.settings._replace(keep_ir=keep_ir), self.options.main)
        kept = self.builder.cache.find(kept_key(program)) if self.last_run else None
        if kept and kept.batch:
            program.batches.append(kept.batch)
        return MachineCode(self.builder, self.settings, runtime, program)

    def _compiled_functions(self, code: MachineCode) -> list[str]:
        """List the functions that hold a selected method, and complain if that was never compiled."""
        functions = self._functions(code)
        if not functions and self._bytecode():
            raise UsageError(f"--method {self.selection.wanted}: no machine code was made of it")
        return functions

    def _functions(self, code: MachineCode) -> list[str]:
        """List the functions that hold a selected method, inlined or not."""
        chosen = []
        for symbol in self._candidates(code):
            class_name, method, _ = code.details.functions[symbol].method
            methods = {(class_name, method, class_name not in self.builder.classes)}
            for position in {each.position for each in code.function(symbol)}:
                methods |= {
                    (at.class_name, at.method, at.in_library) for at in code.places.call_chain(position)
                }
            if any(self.selection.includes(*each) for each in methods):
                chosen.append(symbol)
        return chosen

    def _candidates(self, code: MachineCode) -> list[str]:
        """List the functions into which the JIT wrote a selected method.

        It is slow to read the others' machine code.
        """
        would_include, outermost = functools.cache(self.selection.would_include), set()
        for number, at in enumerate(code.details.positions):
            if at.class_name and would_include(at.class_name, at.method, at.in_library):
                *_, last = code.places.call_chain(number)
                outermost.add((last.class_name, last.method, last.descriptor))
        return [
            symbol for symbol in code.java_functions() if code.details.functions[symbol].method in outermost
        ]

    def _bytecode(self) -> list[Listing]:
        from minijvm.tools.inspection.bytecode import list_classes

        names = list(self.builder.classes if self.selection.wanted else self.builder.own_classes)
        with as_our_errors():
            listings = list_classes(self.builder, [*names, *self.selection.likely_classes()], self.selection)
        self.selection.check_matched()
        return listings


def _assembly(code: MachineCode, symbol: str) -> Iterator[str]:
    for decoded in code.function(symbol):
        each = decoded.instruction
        yield from (f"{label}:" for label in each.labels)
        label = f"{each.part}: {each.step}" if each.step else each.part
        yield f"{each.address:x}  {each.bytes:<22}  {each.text:<44}  {label:<19} {each.source}".rstrip()


def _ir(code: MachineCode, symbol: str) -> Iterator[str]:
    """Give a function's optimised IR, without the references to debug information."""
    from minijvm.lowlevel.ir import quote

    name = f"(?:{re.escape(quote(symbol))}|{re.escape(symbol)})"
    found = re.search(rf"(?ms)^define [^\n]*@{name}\(.*?^}}", code.details.ir)
    yield from re.sub(r",? !dbg !\d+", "", found[0] if found else "").splitlines()
