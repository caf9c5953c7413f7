"""Links each method that the analysis reaches, and adds the edges along which it moves references."""

from __future__ import annotations

from typing import Any

from minijvm.classfile.descriptors import is_reference, parse_method, slot_count
from minijvm.classfile.effects import SHUFFLES, stack_effect
from minijvm.classfile.flow import error_at
from minijvm.classfile.model import ENUM, FINAL, ClassFileError, Constant, MemberRef
from minijvm.classfile.opcodes import FIELD_ACCESSES, INVOKES, LOADS, STORES
from minijvm.jit.analysis import natives
from minijvm.jit.analysis.blocks import Block
from minijvm.jit.analysis.constructors import Constructor
from minijvm.jit.analysis.elements import ARRAYCOPY, elements_of, store_elements
from minijvm.jit.analysis.flow_graph import Node
from minijvm.jit.analysis.operand_stack import pop_many, shuffle
from minijvm.jit.analysis.world import Body, Helper, NeedsThreads, World
from minijvm.jit.link.classes import NULL, Class, Method
from minijvm.jit.link.linker import ClassFiles, Linker
from minijvm.jit.link.stubs import END_RUN

# These would mix the classes of all their callers' arrays and objects, so each call gets its own edge.
_SAME_CLASS_COPIES = ("java/lang/Object.clone", "java/util/Arrays.copyOf", "java/util/Arrays.copyOfRange")

Value = Node | str | None
"""A reference's node, a primitive's descriptor, or None in a local that is not live."""


def analyse(files: ClassFiles, main_class: str) -> World:
    try:
        return _solve(World(Linker(files), main_class, has_threads=False))
    except NeedsThreads:
        return _solve(World(Linker(files), main_class, has_threads=True))


def _solve(world: World) -> World:
    while world.unscanned:
        while world.unscanned:
            _Scanner(world, world.unscanned.pop()).scan()
        world.propagate()
    return world


def _copies_argument(method: Method) -> bool:
    """Say whether the method's result is always of the class of its first argument."""
    return method.full_name in _SAME_CLASS_COPIES and "Ljava/lang/Class;" not in method.parameters


class _Scanner:
    def __init__(self, world: World, body: Body) -> None:
        self.world = world
        self.linker = world.linker
        self.body = body
        self.cls = body.method.owner
        self.locals: list[Value] = []
        self.stack: list[Value] = []
        self.block = body.graph.blocks[0]
        self.index = 0

    def scan(self) -> None:
        body, method = self.body, self.body.method
        for descriptor, node in zip(method.parameters, body.parameters, strict=True):
            self.locals += [node if is_reference(descriptor) else descriptor, None][: slot_count(descriptor)]
        self.locals += [None] * (body.code.max_locals - len(self.locals))
        self._flow_to(self.block, [])
        for self.block in body.graph.blocks:
            entry = body.joins[self.block]
            self.locals, self.stack = entry[: body.code.max_locals], entry[body.code.max_locals :]
            try:
                self._scan_block(self.block)
            except ClassFileError as error:
                raise self._error(self.index, error) from None
        if method.name == "<init>":
            Constructor(self.world, body).scan()

    def _error(self, index: int, problem: object) -> ClassFileError:
        method = self.body.method
        assert method.file.code is not None
        return error_at(
            self.cls.file, method.file, min(index, len(method.file.code.instructions) - 1), problem
        )

    def _scan_block(self, block: Block) -> None:
        for handler in block.handlers:
            self.index = handler.target
            caught = self.linker.resolve_class(self.cls, handler.catches or "java/lang/Throwable")
            node = self.world.filtered(self.world.thrown, lambda caught=caught: caught.instances)  # type: ignore[misc]
            self._flow_to(self.body.graph.at[handler.target], [node])
        if block.handlers:
            return
        self._flow_to_landing()
        for self.index in range(block.start, block.end):
            op, operand, _, _ = self.body.code.instructions[self.index]
            self._scan_instruction(op, operand)
        for successor in block.successors:
            self._flow_to(successor, self.stack)

    def _flow_to_landing(self) -> None:
        if self.block.landing:
            self._flow_to(self.block.landing, [self.world.thrown])

    def _flow_to(self, target: Block, stack: list[Value]) -> None:
        values = [
            value if (target.live >> slot) & 1 else None for slot, value in enumerate(self.locals)
        ] + stack
        joins = self.body.joins
        if target not in joins:
            sources = target.predecessors
            if len(sources) == 1 and not (target.is_header or target.handlers or sources[0].handlers):
                joins[target] = values
                return
            joins[target] = [Node() if isinstance(value, Node) else value for value in values]
        for value, joined in zip(values, joins[target], strict=True):
            if isinstance(value, Node) and isinstance(joined, Node):
                self.world.connect(value, joined)

    def _pop_node(self) -> Node:
        node = self.stack.pop()
        assert isinstance(node, Node)
        return node

    def _unless_null(self, node: Node) -> Node:
        return self.world.filtered(node, lambda: ~NULL)

    def _scan_instruction(self, op: str, operand: Any) -> None:
        world, stack = self.world, self.stack
        if op in LOADS:
            stack.append(self.locals[operand])
        elif op in STORES:
            self.locals[operand] = stack.pop()
            if op == "astore":
                self._flow_to_landing()
        elif op in SHUFFLES:
            shuffle(stack, op, lambda value: value in ("J", "D"))
        elif op in INVOKES:
            self._invoke(op, operand)
        elif op in FIELD_ACCESSES:
            self._access(op, operand)
        elif op == "aaload":
            stack.pop()
            stack.append(elements_of(world, self._pop_node()))
        elif op == "aastore":
            value = self._pop_node()
            stack.pop()
            store_elements(world, self.body, self._pop_node(), value)
        elif op == "checkcast":
            cls = self._resolve_class(operand)
            subject = self.body.subjects[self.index] = self._pop_node()
            stack.append(world.filtered(subject, lambda: cls.instances | NULL))
        elif op == "areturn":
            world.connect(self._pop_node(), self.body.result)
        elif op == "athrow":
            world.connect(self._pop_node(), world.thrown)
        else:
            operands, result = stack_effect(op, operand)
            pop_many(stack, len(operands))
            if op == "instanceof":
                self._resolve_class(operand)
            elif op == "monitorexit" and world.has_threads:
                world.helper(Helper.NOT_OWNER)
            if result != "V":
                stack.append(result if len(result) == 1 else world.holding(self._type_made_by(op, operand)))

    def _resolve_class(self, name: str) -> Class:
        cls = self.body.operands[self.index] = self.linker.resolve_class(self.cls, name)
        return cls

    def _type_made_by(self, op: str, operand: Any) -> int:
        world = self.world
        if op == "aconst_null":
            return NULL
        if op == "ldc":
            return self._constant_type(operand)
        cls = self._resolve_class(operand[0] if op == "multianewarray" else operand)
        if op == "new":
            if cls.is_abstract:
                raise ClassFileError(f"{cls} is abstract")
            world.initialise(cls)
            if world.is_finalizable(cls):
                world.helper(Helper.REGISTER_FINALIZER)
                world.may_read_unset(cls.instance_fields())  # It runs even if the constructor throws.
        elif op == "multianewarray":
            world.helper(Helper.NEW_MULTI_ARRAY)
        self._reach_enum_constants(cls)
        outer = cls
        for _ in range(operand[1] - 1 if op == "multianewarray" else 0):
            assert outer.component is not None
            world.add(world.elements[outer], world.instantiate(outer.component))
            outer = outer.component
        return world.instantiate(cls)

    def _constant_type(self, constant: Constant) -> int:
        if constant.kind == "string":
            return self.world.string_class.bit
        cls = self._resolve_class(constant.value)
        if cls.component:  # The library can make an array of any class that it is handed.
            self.world.instantiate(cls)
        self._reach_enum_constants(cls)
        return self.world.class_class.bit

    def _reach_enum_constants(self, cls: Class) -> None:
        """Let `enumValues` find the constants, if this class is an enum or an array of one."""
        while cls.component:
            cls = cls.component
        if cls.primitive or not cls.file.access & ENUM:
            return
        self.world.initialise(cls)
        values = cls.methods.get(("values", f"()[{cls.descriptor}"))
        if values and values.is_static and not any(field.access & ENUM for field in cls.file.fields):
            self.world.enum_values[cls] = self.world.reach(values)  # No instance will lead to it.

    def _access(self, op: str, reference: MemberRef) -> None:
        is_static = op.endswith("static")
        field = self.body.operands[self.index] = self.linker.resolve_field(self.cls, reference, is_static)
        node = self.world.field(field)
        if is_static:
            self.world.initialise(field.owner)
        if op.startswith("put"):
            if field.file.access & FINAL and field.owner is not self.cls:
                raise ClassFileError(f"{field} is final")
            if isinstance(value := self.stack.pop(), Node):
                # The library tests for null before it makes a string, which the analysis cannot follow.
                is_never_null = field.owner is self.world.string_class and not is_static
                self.world.connect(self._unless_null(value) if is_never_null else value, node)
        if not is_static:
            self.body.subjects[self.index] = self._pop_node()
        if op.startswith("get"):
            self.stack.append(node if is_reference(field.descriptor) else field.descriptor)

    def _invoke(self, op: str, reference: MemberRef) -> None:
        world, body, block, index = self.world, self.body, self.block, self.index
        resolved = body.operands[index] = self.linker.resolve_method(self.cls, reference, op)
        arguments = pop_many(self.stack, len(resolved.parameters))
        result = body.results[index] = Node()
        if (returned := parse_method(reference.descriptor)[1]) != "V":
            self.stack.append(result if is_reference(returned) else returned)
        if reference is END_RUN:
            world.missing.append(body.code.instructions[index - 1].operand.value)
        if resolved.is_native:
            references = [argument for argument in arguments if isinstance(argument, Node)]
            natives.add_edges(world, natives.Call(body, resolved, references, result))
            return
        callees: dict[Method, Body] = {}

        def call(target: Method) -> Body:
            if target not in callees:
                callee = callees[target] = world.reach(target)
                body.calls.append((block, callee))
                is_final = resolved.is_private or (resolved.file.access | resolved.owner.file.access) & FINAL
                if (is_final or op in ("invokestatic", "invokespecial")) and not block.is_cold:
                    body.direct_callees.append(callee)
                if not _copies_argument(target):
                    world.connect(callee.result, result)
                first = 0 if target.is_static else 1  # A receiver goes only to the target that it selects.
                for argument, parameter in zip(arguments[first:], callee.parameters[first:], strict=True):
                    if isinstance(argument, Node):
                        world.connect(argument, parameter)
            return callees[target]

        if op == "invokestatic":
            world.initialise(resolved.owner)
            call(resolved)
            nodes = [argument for argument in arguments if isinstance(argument, Node)]
            if resolved.full_name == ARRAYCOPY:
                store_elements(world, self.body, nodes[1], elements_of(world, nodes[0]))
            elif _copies_argument(resolved):
                world.connect(self._unless_null(nodes[0]), result)
            return
        special = None
        if op == "invokespecial":
            special = body.operands[index] = self.linker.select_special(self.cls, reference, resolved)
        owner = self.linker.load(reference.owner)

        def on_receivers(types: int) -> None:
            for cls in world.classes_in(types & owner.instances):
                if target := special if op == "invokespecial" else self.linker.select(cls, resolved):
                    world.add(call(target).parameters[0], cls.bit)
                    if target.full_name in _SAME_CLASS_COPIES:
                        world.add(result, cls.bit)

        assert isinstance(arguments[0], Node)
        body.subjects[index] = arguments[0]
        world.watch(arguments[0], on_receivers)
