"""Gathers, for each store of a reference and each load that has a barrier, the instructions that do it."""

from __future__ import annotations

import functools
from collections import Counter, defaultdict
from collections.abc import Iterator

from minijvm.classfile.listing import format_instruction
from minijvm.gc.build import Build
from minijvm.gc.interface import access
from minijvm.jit.forks import Forks
from minijvm.platform import HOST, TARGET
from minijvm.platform.assembly import Flow
from minijvm.runtime import program
from minijvm.tools.barrier_kinds import KINDS, barriers_of
from minijvm.tools.inspection.instruction_set import instructions
from minijvm.tools.inspection.machine_code import Decoded, MachineCode
from minijvm.tools.inspection.model import Copy, Inspection, Instruction, Store
from minijvm.tools.inspection.selection import Selection
from minijvm.tools.inspection.steps import steps_around
from minijvm.tools.reports.places import Places, Site, method_name

_MANY_SITES = 100
_GONE = "LLVM left no instruction of the {} here: it merged, moved or removed it"

Sites = list[tuple[Site, list[program.Store]]]
"""Stores and loads as the user knows them, each with its compiled copies."""


def sites_in(details: program.Details, places: Places) -> Sites:
    sites = defaultdict(list)
    for store in details.stores:
        sites[places.site(store.position), store.kind == "load"].append(store)
    return [(site, copies) for (site, _), copies in sorted(sites.items(), key=lambda item: item[0])]


class Stores:
    def __init__(self, code: MachineCode, build: Build) -> None:
        self.code = code
        self.places = code.places
        self.build = build
        self.slow_paths: dict[str, list[Instruction]] = {}
        self._stores_in = functools.cache(self._find_stores)  # Only what is listed is disassembled.
        self._bodies: dict[tuple[str, str, bool], list[Decoded]] = {}
        self._steps_around = functools.cache(steps_around)

    def inspect(self, selection: Selection) -> Inspection:
        """List the stores and loads of the selected methods."""
        listed, hidden = [], []
        for site, copies in sites_in(self.code.details, self.places):
            lines = (site.store, *(self.places.in_program(copy.position) for copy in copies))
            if any(selection.includes(at.class_name, at.method, at.in_library) for at in lines):
                listed.append((site, copies))
            else:
                hidden += [copies[0].kind] * site.in_library
        stores = [
            store._replace(reached_from=self._reached_from(copies)) if site.in_library else store
            for (site, copies), store in zip(listed, self._stores(listed), strict=True)
        ]
        return self._inspection(stores, hidden)

    def at(self, sites: Sites) -> Inspection:
        """List these stores and loads, without the callers of the library's."""
        return self._inspection(self._stores(sites), [])

    def _stores(self, sites: Sites) -> list[Store]:
        """Describe these sites. If they are many, a copy of this process takes half of the machine code."""

        def describe(numbers: list[int]) -> tuple[dict[int, Store], dict[str, list[Instruction]]]:
            return {number: self._store(*sites[number]) for number in numbers}, self.slow_paths

        symbols = self.code.image.symbols
        in_order = sorted(
            range(len(sites)), key=lambda number: symbols.get(sites[number][1][0].function or "", 0)
        )
        half = len(sites) // 2 if len(sites) > _MANY_SITES else 0
        with Forks() as forks:
            job = forks.start(lambda: describe(in_order[:half])) if half else None
            found, _ = describe(in_order[half:])
            others, slow_paths = job.result() if job else ({}, {})
        self.slow_paths |= slow_paths
        return [store for _, store in sorted((found | others).items())]

    def _inspection(self, listed: list[Store], hidden_kinds: list[program.StoreKind]) -> Inspection:
        return Inspection(
            gc=self.build.collector,
            stores=[each for each in listed if each.kind != "load"],
            slow_paths=self.slow_paths,
            hidden_library_stores=len(hidden_kinds) - hidden_kinds.count("load"),
            loads=[each for each in listed if each.kind == "load"],
            hidden_library_loads=hidden_kinds.count("load"),
            barriers=barriers_of(self.build.collector),
            target=TARGET,
            runs_here=TARGET == HOST,
        )

    def _store(self, site: Site, copies: list[program.Store]) -> Store:
        code = self.places.code(site.store)
        return Store(
            site.file,
            site.line,
            site.method,
            self.places.text(self.places.in_program(copies[0].position)),
            format_instruction(code.instructions[site.store.instruction], code) if code else "generated code",
            copies[0].kind,
            site.in_library,
            site.through,
            [],
            [self._copy(copy) for copy in dict.fromkeys(copies)],
        )

    def _copy(self, store: program.Store) -> Copy:
        at_position = self._stores_in(store.function)[store.position] if store.function else []
        own = [each for each in at_position if (each.instruction.part == "load") == (store.kind == "load")]
        return Copy(
            self.code.name_of(store.function) if store.function else None,
            [
                f"{method_name(call)} ({self.places.file(call)}:{call.line})"
                for call in list(self.places.call_chain(store.position))[1:]
            ],
            store.no_pre_write,
            store.no_post_write,
            [each.instruction for each in own],
            _duplicates(store, own),
            list(self._notes(store, own)) if store.function else [],
            store.no_load,
            store.no_store,
            self.code.details.functions[store.function].tier.value if store.function else None,
        )

    def _find_stores(self, symbol: str) -> defaultdict[int, list[Decoded]]:
        """Give a function's instructions that belong to a store, a load or their barriers, by position."""
        found = defaultdict(list)
        if symbol in self.code.image.symbols:
            labels: list[str] = []  # A jump may lead to other work, such as a spill, that runs on into these.
            function = self._without_padding(symbol)
            for decoded, is_slow in zip(function, self._are_slow(function), strict=True):
                each = decoded.instruction
                labels = [*labels, *each.labels]
                if each.part:
                    if is_slow or labels:
                        decoded = decoded._replace(instruction=each._replace(labels=labels, is_slow=is_slow))
                    found[decoded.position].append(decoded)
                if each.part or each.calls or decoded.is_jump:
                    labels = []
        return found

    def _without_padding(self, symbol: str) -> list[Decoded]:
        return [each for each in self.code.function(symbol) if each.flow is not Flow.PADDING]

    def _notes(self, store: program.Store, own: list[Decoded]) -> Iterator[str]:
        """Say which parts of a store or a load have no instructions, and why."""
        barriers = [name for name, kind in KINDS.items() if getattr(store, kind.absence) is None]
        if not own:
            if store.kind != "load":
                yield "LLVM left no instruction of it: it never runs, or has no effect"
            elif barriers:
                yield _GONE.format("load")
            return
        whole = own + list(self._in_slow_paths(own, set()))
        parts = {name: [each for each in whole if each.instruction.part == name] for name in KINDS}
        if not parts["store"] and store.kind not in ("bulk", "load"):
            yield _GONE.format("store")
        for name in barriers:
            if parts[name]:
                yield from self._missing_steps(parts[name])
            elif store.kind == "bulk" and parts["store"] and "store" in barriers:
                yield f"the {KINDS[name].title} runs inside the copy, for each slot"
            elif name != "store":
                yield _GONE.format(KINDS[name].title)

    def _missing_steps(self, barrier: list[Decoded]) -> Iterator[str]:
        frames = sorted({frame for python in {each.python for each in barrier} for frame in python})
        written = [step for frame in frames for step in self._steps_around(frame.file, frame.line)]
        found = {each.instruction.step for each in barrier}
        for name in dict.fromkeys(step.name for step in written if step.exists_in(self.build)):
            if name not in found:
                yield f'LLVM left no instruction of "{name}" here: it knew the answer, or moved it'

    def _in_slow_paths(self, callers: list[Decoded], seen: set[str]) -> Iterator[Decoded]:
        """Give the instructions of the barrier's own functions that these call.

        The runtime's entry points are only named.
        """
        for caller in callers:
            symbol = self.code.symbol_at.get(caller.target or 0, "")
            is_new = symbol and symbol not in seen and self._is_barriers(caller)
            if is_new and self.code.can_follow(symbol, caller.instruction.address):
                seen.add(symbol)
                body = self._slow_path(symbol, caller)
                self.slow_paths[self.code.name_of(symbol)] = [each.instruction for each in body]
                yield from body
                yield from self._in_slow_paths(body, seen)

    def _slow_path(self, symbol: str, caller: Decoded) -> list[Decoded]:
        """Give a function's instructions as a part of the barrier that calls it."""
        part = caller.instruction.part
        key = symbol, part, self.code.is_barrier(caller.position, part)
        if key not in self._bodies:
            self._bodies[key] = [
                each._replace(
                    instruction=each.instruction._replace(part=part, is_slow=True), position=caller.position
                )
                for each in self._without_padding(symbol)
            ]
        return self._bodies[key]

    def _are_slow(self, function: list[Decoded]) -> Iterator[bool]:
        """Say of each instruction whether it lies on a slow path.

        A block is slow if a barrier calls out from it, or if it lies aside, just before such a block.
        So is one that only slow blocks lead to.
        """
        targets = {each.target for each in function if each.is_jump}
        blocks: list[list[Decoded]] = [[]]
        for each in function:
            if each.instruction.address in targets or (blocks[-1] and blocks[-1][-1].is_jump):
                blocks.append([])
            blocks[-1].append(each)
        barriers = [{(each.position, each.instruction.part) for each in block} for block in blocks]
        slow = [
            {
                (each.position, each.instruction.part)
                for each in block
                if each.instruction.calls and self._calls_out(each)
            }
            for block in blocks
        ]
        for index in range(1, len(blocks) - 1):
            if blocks[index - 1][-1].flow in (Flow.JUMP, Flow.RETURN) and len(barriers[index]) == 1:
                slow[index] |= barriers[index] & slow[index + 1]
        ways_in = _ways_in(blocks)
        for index in [*range(len(blocks)), *reversed(range(len(blocks)))]:
            if ways_in[index]:
                slow[index] |= set.intersection(*(slow[earlier] for earlier in ways_in[index]))
        for block, slow_ones in zip(blocks, slow, strict=True):
            yield from ((each.position, each.instruction.part) in slow_ones for each in block)

    def _calls_out(self, decoded: Decoded) -> bool:
        """Say whether a call is that of a barrier's slow path."""
        part, calls = decoded.instruction.part, decoded.instruction.calls
        if part in ("load", "store") and all(frame.file == access.__file__ for frame in decoded.python):
            return False  # It calls the plan's function itself, as it does every time.
        is_call = calls not in self.code.image.imports  # `memset` is just how LLVM writes a loop.
        return is_call and self._is_barriers(decoded)

    def _is_barriers(self, decoded: Decoded) -> bool:
        """Say whether an instruction is a barrier's. A plain swap runs the load barrier's steps first."""
        part, step = decoded.instruction.part, decoded.instruction.step
        return bool(part and step) or self.code.is_barrier(decoded.position, part)

    @functools.cached_property
    def _callers(self) -> defaultdict[str, set[tuple[str, int]]]:
        """Find each function's direct calls, and give the function and the position that each stands in."""
        callers = defaultdict(set)
        for symbol in self.code.java_functions():
            for decoded in self._without_padding(symbol):
                if decoded.target in self.code.symbol_at and decoded.position:
                    callers[self.code.symbol_at[decoded.target]].add((symbol, decoded.position))
        return callers

    def _reached_from(self, copies: list[program.Store]) -> list[str]:
        """List the program's lines whose direct calls lead to these copies in the library."""
        functions = {copy.function for copy in copies if copy.function}
        lines, pending = set(), list(functions)
        for function in pending:
            for caller, position in self._callers[function]:
                if not (line := self.places.in_program(position)).in_library:
                    lines.add((self.places.file(line), line.line))
                elif caller not in functions:
                    functions.add(caller)
                    pending.append(caller)
        return [f"{file}:{line}" for file, line in sorted(lines)]


def _ways_in(blocks: list[list[Decoded]]) -> list[list[int]]:
    """Give, for each block, the numbers of those that jump to it or run on into it."""
    numbers = {block[0].instruction.address: number for number, block in enumerate(blocks) if block}
    ways: list[list[int]] = [[] for _ in blocks]
    for number, block in enumerate(blocks):
        if block and block[-1].is_jump and block[-1].target in numbers:
            ways[numbers[block[-1].target]].append(number)
        if block and number + 1 < len(blocks) and block[-1].runs_on:
            ways[number + 1].append(number)
    return ways


def _duplicates(store: program.Store, own: list[Decoded]) -> int:
    """Count how often LLVM has repeated a store or a load, as it does when it unrolls a loop."""
    if store.kind == "bulk":
        return 1
    if store.kind != "load" and store.no_store is not None:
        stored = (each.instruction.text for each in own if each.instruction.part == "store")
        return max(1, sum(map(instructions.is_store, stored)))
    # A plan's own function may touch any memory. Each of its copies has one of its rarest instruction.
    touching = (
        each
        for each in own
        if instructions.touches_memory(each.instruction.text) and each.python and each.python[0].line
    )
    return min(Counter(each.python for each in touching if not each.instruction.is_slow).values(), default=1)
