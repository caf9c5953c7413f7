"""The values in the locals and on the stack, and what is known of the objects among them."""

from collections.abc import Iterable
from typing import NoReturn

from minijvm.jit.analysis.operand_stack import pop_many
from minijvm.jit.emit.core.cursor import Cursor
from minijvm.jit.emit.core.escapes import Escapes
from minijvm.jit.emit.core.state import Facts, Number, Ref, State, Unreachable, Value
from minijvm.jit.emit.program.llvm_types import NULL_POINTER, REFERENCE
from minijvm.jit.link.classes import NULL, Class


class Values:
    def __init__(self, cursor: Cursor, escapes: Escapes) -> None:
        self.cursor, self.world = cursor, cursor.world
        self.escapes = escapes
        self.state = State([], [], {})  # Of the path that is being written.

    # The operand stack

    def push(self, value: Value) -> None:
        self.state.stack.append(value)

    def push_object(self, pointer: str, types: int) -> None:
        """Push a reference of which only its types are known."""
        self.state.stack.append(self.new_ref(Facts(pointer, types)))

    def pop(self) -> Value:
        return self.state.stack.pop()

    def pop_number(self) -> Number:
        value = self.state.stack.pop()
        assert isinstance(value, Number)
        return value

    def pop_ref(self) -> Ref:
        value = self.state.stack.pop()
        assert isinstance(value, Ref)
        return value

    def peek_ref(self, depth: int = 0) -> Ref:
        """Give the reference that lies under `depth` other values, and leave it on the stack."""
        value = self.state.stack[-1 - depth]
        assert isinstance(value, Ref)
        return value

    def pop_many(self, count: int) -> list[Value]:
        """Pop values, and give them in the order in which they were pushed."""
        return pop_many(self.state.stack, count)

    # New values

    def new_ref(self, facts: Facts) -> Ref:
        if not facts.types:  # The analysis found that nothing can get here.
            self.stop()
        ref = Ref()
        self.state.objects[ref] = facts._replace(pointer=NULL_POINTER) if facts.types == NULL else facts
        return ref

    def value_of(self, type: str, name: str, types: int) -> Value:
        """Make a value from an LLVM type and a register. `types` counts only for a reference."""
        return self.new_ref(Facts(name, types)) if type == REFERENCE else Number(type, name)

    def null(self) -> Ref:
        return self.new_ref(Facts(NULL_POINTER, NULL))

    def mirror(self, cls: Class) -> Ref:
        """Give the `Class` object of a class."""
        return self.new_ref(Facts(self.cursor.mirror(cls), self.world.class_class.bit, mirror_of=cls))

    def string(self, text: str | None) -> Ref:
        """Give a constant string, or null for None."""
        if text is None:
            return self.null()
        return self.new_ref(Facts(self.cursor.literal(text), self.world.string_class.bit))

    # What is known of a reference

    def types(self, ref: Ref) -> int:
        return self.state.objects[ref].types

    def exact_class(self, ref: Ref) -> Class | None:
        """Give the class of the object, if it can have only one. The reference may still be null."""
        types = self.state.objects[ref].types & ~NULL
        return next(self.world.classes_in(types)) if types.bit_count() == 1 else None

    def array_classes(self, ref: Ref) -> list[Class]:
        """List the array classes that the reference may be an instance of."""
        return [cls for cls in self.world.classes_in(self.types(ref)) if cls.component]

    def narrow(self, ref: Ref, types: int) -> None:
        """Note that on this path the reference is of one of these types. If it cannot be, end the path."""
        facts = self.state.objects.get(ref)
        if facts and facts.types & ~types:
            if not facts.types & types:
                self.stop()
            self.state.objects[ref] = facts._replace(types=facts.types & types)

    def pointer(self, ref: Ref, state: State | None = None) -> str:
        """Give the object's address. If it has no memory, it escapes here, with all that it holds."""
        objects = (state or self.state).objects
        pointer = objects[ref].pointer
        if pointer is not None:
            return pointer
        for escaping in _with_contents([ref], objects):
            if objects[escaping].pointer is None:
                self.escapes.demote(objects[escaping])
        return "poison"  # This attempt will be thrown away.

    def operand(self, value: Value, state: State | None = None) -> tuple[str, str]:
        """Give the value's LLVM type, and its register or constant."""
        return (REFERENCE, self.pointer(value, state)) if isinstance(value, Ref) else (value.type, value.ir)

    # Liveness

    def references_in_use(self, live: int | None = None) -> list[Ref]:
        """Forget the locals that are dead, and list the references that are left.

        `live` is the set of live locals. By default it is the set before the present instruction.
        """
        state, frame = self.state, self.cursor.frame
        if live is None:
            live = frame.body.graph.live[frame.index]
        state.locals = [value if (live >> slot) & 1 else None for slot, value in enumerate(state.locals)]
        in_use = (*frame.outer_references, *state.locals, *state.stack)
        return [value for value in in_use if isinstance(value, Ref)]

    def forget_dead_objects(self, live: int | None = None) -> None:
        """Drop the facts about each object that nothing will use again, so that it is no root."""
        objects = self.state.objects
        in_use = _with_contents(self.references_in_use(live), objects)
        self.state.objects = {ref: objects[ref] for ref in in_use}

    def stop(self) -> NoReturn:
        """End a path that can never run."""
        self.cursor.out.end("unreachable")
        raise Unreachable


def _with_contents(refs: Iterable[Ref], objects: dict[Ref, Facts]) -> list[Ref]:
    """List these references, and all that the never-allocated objects among them lead to."""
    found = list(dict.fromkeys(refs))
    for ref in found:
        if fields := objects[ref].fields:
            for value in fields.values():
                if isinstance(value, Ref) and value not in found:
                    found.append(value)
    return found
