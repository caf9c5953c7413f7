"""Loops, in SSA form. A header is written before the edges back to it, so its phis are filled in later."""

from minijvm.classfile.model import FINAL
from minijvm.jit.analysis.blocks import Block
from minijvm.jit.analysis.flow_graph import Node
from minijvm.jit.emit.core.cursor import Cursor
from minijvm.jit.emit.core.escapes import Escapes
from minijvm.jit.emit.core.kept_locals import KeptLocals
from minijvm.jit.emit.core.paths import Paths
from minijvm.jit.emit.core.state import Loop, Ref, Value
from minijvm.jit.emit.core.values import Values
from minijvm.jit.emit.program.llvm_types import REFERENCE
from minijvm.jit.link.classes import NULL, Field
from minijvm.lowlevel import ir


class Loops:
    def __init__(
        self, cursor: Cursor, escapes: Escapes, values: Values, kept: KeptLocals, paths: Paths
    ) -> None:
        self.cursor, self.out = cursor, cursor.out
        self.escapes = escapes
        self.values = values
        self.kept = kept
        self.paths = paths

    def continue_at(self, target: Block) -> None:
        """End this path with a jump to a block: back to a loop's header, or on to a block not yet written."""
        frame = self.cursor.frame
        if target in frame.loops:
            self.close(frame.loops[target])
        elif target in frame.exits:
            self.kept.leave_for(target)
        else:
            self.paths.go_to(frame.joins.setdefault(target, self.paths.new_join()), target.live)

    def open(self, header: Block) -> None:
        """Start a loop, with a phi for all that it may change. A safepoint in it may change any pointer."""
        frame = self.cursor.frame
        loop = frame.loops[header] = self._start()
        if not self.may_unroll(header):
            loop.hints = f", !llvm.loop {self.out.module.loop_hint('llvm.loop.unroll.disable')}"
        state = self.values.state
        values, local_count = [*state.locals, *state.stack], len(state.locals)
        steady = list(frame.outer_references)  # These stand for the same object in each turn.
        for slot, value in enumerate(values):
            if value is None:
                continue
            if slot < local_count and not (header.assigned_in_loop >> slot) & 1:
                steady += [value] if isinstance(value, Ref) else []
            elif isinstance(value, Ref) and state.objects[value].fields is not None:
                values[slot] = self._varying_object(loop, slot, value)
            else:
                node = frame.body.joins[header][slot]
                values[slot], phi = self._varying(loop, value, node.types if isinstance(node, Node) else 0)
                loop.slots.append((slot, phi))
        state.locals, state.stack = values[:local_count], [value for value in values[local_count:] if value]
        self._keep_all_steady(loop, steady)

    def may_unroll(self, header: Block) -> bool:
        """Say whether `-XX:LoopUnrollLimit` allows several copies of this loop's body."""
        limit = self.cursor.unit.settings.unroll_limit
        return limit is None or sum(block.end - block.start for block in header.loop_body) <= limit

    def open_within_instruction(self) -> Loop:
        """Start a loop that changes no local and nothing on the stack, but that may hold a safepoint."""
        self.values.forget_dead_objects()
        loop = self._start()
        self._keep_all_steady(loop, self.values.references_in_use())
        return loop

    def _start(self) -> Loop:
        before, label = self.values.state, self.out.name("loop")
        self.values.state = before.copy()
        loop = Loop(label, before.kept, before, self.out.jump(label))
        self.out.start(label)
        return loop

    def _keep_all_steady(self, loop: Loop, steady: list[Ref]) -> None:
        done: set[Ref] = set()
        for ref in steady:
            if ref not in done:
                done.add(ref)
                steady += self._keep_steady(loop, ref)

    def _varying(self, loop: Loop, value: Value, types: int) -> tuple[Value, ir.Phi]:
        """Make a phi that starts out with this value."""
        type, name = self.values.operand(value, loop.before)
        phi = self.out.phi(type, (name, loop.entry))
        return self.values.value_of(type, phi.name, types), phi

    def _varying_field(self, loop: Loop, field: Field, content: Value) -> tuple[Value, ir.Phi]:
        return self._varying(loop, content, self.cursor.world.field(field).types | NULL)

    def _varying_object(self, loop: Loop, slot: int, first: Ref) -> Ref:
        """Make phis for the fields of a never-allocated object that the loop replaces: `sum = sum.plus(x)`.

        The hope is that each turn brings another object that is never allocated.
        """
        objects = self.values.state.objects
        facts = objects[first] = objects[first]._replace(is_shared=True)
        varying = {field: self._varying_field(loop, field, v) for field, v in (facts.fields or {}).items()}
        loop.objects.append((slot, facts, {field: phi for field, (_, phi) in varying.items()}))
        fields = {field: value for field, (value, _) in varying.items()}
        return self.values.new_ref(facts._replace(fields=fields))

    def _keep_steady(self, loop: Loop, ref: Ref) -> list[Ref]:
        """Make the phis for an object that is the same in each turn: for its pointer, or else its fields.

        Give the references in its final fields, which are the same in each turn too.
        """
        objects = self.values.state.objects
        facts = objects[ref]
        if facts.fields is None:
            if facts.pointer and facts.can_move:
                phi = self.out.phi(REFERENCE, (facts.pointer, loop.entry))
                loop.pointers.append((ref, phi))
                objects[ref] = facts._replace(pointer=phi.name, is_fresh=False)
            return []
        fields, held = dict(facts.fields), []
        for field, content in facts.fields.items():
            expected: ir.Phi | Value = content
            if not field.file.access & FINAL:
                fields[field], expected = self._varying_field(loop, field, content)
            elif isinstance(content, Ref):
                held.append(content)
            loop.fields.append((ref, field, expected))
        if not facts.is_shared:
            loop.unshared.append(ref)
        objects[ref] = facts._replace(fields=fields)
        return held

    def close(self, loop: Loop) -> None:
        """End this path with a jump back to the loop's header, and hand each phi its next value."""
        state = self.values.state
        self.kept.release(state.kept & ~loop.kept)
        values = [*state.locals, *state.stack]
        incoming = [(phi, values[slot]) for slot, phi in loop.slots]
        incoming += [(phi, ref) for ref, phi in loop.pointers]
        for slot, first, phis in loop.objects:
            following = values[slot]
            assert isinstance(following, Ref)
            facts = state.objects[following]
            if facts.fields is not None and facts.types == first.types and following not in loop.unshared:
                incoming += [(phi, facts.fields[field]) for field, phi in phis.items()]
                self.escapes.note_read(facts)
            else:
                self.escapes.demote(first)
        for ref, field, expected in loop.fields:
            content = (state.objects[ref].fields or {})[field]
            if isinstance(expected, ir.Phi):
                incoming.append((expected, content))
            elif content != expected:
                self.escapes.demote(state.objects[ref])
        for ref in loop.unshared:  # The next turn would not know that it has a copy.
            if state.objects[ref].is_shared:
                self.escapes.demote(state.objects[ref])
        names = [self.values.operand(value)[1] for _, value in incoming if value]
        assert len(names) == len(incoming), "a local that the next turn needs was forgotten"
        label = self.out.end(f"br label %{loop.label}{loop.hints}")
        for (phi, _), name in zip(incoming, names, strict=True):
            phi.incoming.append((name, label))
