"""The closed world: which methods can run, and which classes each variable can hold.

Invariant: at run time no parameter, result, field or element holds an instance of a class that its node
lacks. The compiler drops every check and every dispatch that the nodes prove needless, so a missing edge here
is a wrong result there. The analysis is variable-type analysis (Sundaresan et al.), with the call graph
built as it goes; `method_flow` adds the edges of each method that it reaches.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import StrEnum

from minijvm.classfile.descriptors import STRING, is_reference
from minijvm.classfile.model import SYNCHRONIZED, Code
from minijvm.classfile.opcodes import RETURNS
from minijvm.jit.analysis.blocks import Block, Graph, members
from minijvm.jit.analysis.flow_graph import FlowGraph, Node
from minijvm.jit.link.classes import NULL, Class, Field, Method
from minijvm.jit.link.linker import Linker
from minijvm.jit.link.missing import without_what_is_missing
from minijvm.jit.link.starter import first_method
from minijvm.jit.link.synchronized import pairs_its_locks, with_explicit_monitor, with_lock_count_checked

CLASS = "java/lang/Class"


class Helper(StrEnum):
    """The library's methods that compiled code calls of its own accord."""

    MAIN = "minijvm/internal/Boot.main"
    INITIALISE = "minijvm/internal/Initialisation.ensure"
    NEW_INSTANCE = "minijvm/internal/Allocation.instance"
    NEW_ARRAY = "minijvm/internal/Allocation.array"
    NEW_MULTI_ARRAY = "minijvm/internal/Allocation.multiArray"
    NULL_POINTER = "minijvm/internal/Faults.nullPointer"
    INDEX = "minijvm/internal/Faults.index"
    DIVIDE_BY_ZERO = "minijvm/internal/Faults.divideByZero"
    CLASS_CAST = "minijvm/internal/Faults.classCast"
    ARRAY_STORE = "minijvm/internal/Faults.arrayStore"
    INCOMPATIBLE_CLASS = "minijvm/internal/Faults.incompatibleClass"
    ABSTRACT_METHOD = "minijvm/internal/Faults.abstractMethod"
    NO_TARGET = "minijvm/internal/Faults.noTarget"
    STACK_OVERFLOW = "minijvm/internal/Faults.stackOverflow"
    INTERN = "minijvm/internal/StringTable.intern"  # Only if the program calls `String.intern`.
    # Only in a world with threads:
    NOT_OWNER = "minijvm/internal/Faults.notOwner"
    RUN_THREAD = "java/lang/Thread.$run"
    REGISTER_FINALIZER = "minijvm/internal/Allocation.registerFinalizer"


_ON_DEMAND = (
    Helper.NEW_MULTI_ARRAY,
    Helper.INTERN,
    Helper.NOT_OWNER,
    Helper.RUN_THREAD,
    Helper.REGISTER_FINALIZER,
)


class NeedsThreads(Exception):
    """The program starts a thread or asks about a monitor, so the analysis must start over."""


class Body:
    """A method that can run."""

    def __init__(self, method: Method, code: Code, has_threads: bool) -> None:
        self.method = method
        self.pairs_its_locks = method.owner.in_library or pairs_its_locks(method.file.code or code)
        self.code, entry = code, 0
        if not self.pairs_its_locks:
            self.code, entry = with_lock_count_checked(self.code, entry)
        if has_threads and method.file.access & SYNCHRONIZED:
            self.code, entry = with_explicit_monitor(method, self.code, entry)
        self.graph = Graph(self.code, entry)
        self.parameters = [Node() for _ in method.parameters]
        self.result = Node()
        self.lets_this_out = Node()  # Not empty for a constructor that hands `this` to other code.
        self.joins: dict[Block, list[Node | str | None]] = {}  # At each block: the locals, then the stack.
        self.operands: dict[int, Class | Field | Method | None] = {}  # What each instruction names.
        self.results: dict[int, Node] = {}  # The result of each call, by its instruction.
        self.subjects: dict[int, Node] = {}  # The receiver of a call, a field's holder, or what is cast.
        self.calls: list[tuple[Block, Body]] = []
        self.direct_callees: list[Body] = []  # Those of warm calls that cannot have another target.
        ops = {instruction.op for instruction in self.code.instructions}
        self.never_returns = ops.isdisjoint(RETURNS)
        self.stores_references = "astore" in ops


class World(FlowGraph):
    def __init__(self, linker: Linker, main_class: str, has_threads: bool) -> None:
        super().__init__()
        self.linker = linker
        self.has_threads = has_threads
        self.bodies: dict[Method, Body] = {}
        self.unscanned: list[Body] = []
        self.instantiated: list[Class] = []
        self.initialised: dict[Class, None] = {}
        self.enum_values: dict[Class, Body] = {}
        self.helpers: dict[Helper, Body] = {}
        self.program_specific: set[Body] = set()  # The library's methods that start this very program.
        self.missing: list[str] = []  # A message for each instruction that would end the run.
        self.everything = self.holding(NULL)
        self.thrown = Node()
        self.fields: dict[Field, Node] = {}
        self.elements: defaultdict[Class, Node] = defaultdict(lambda: self.holding(NULL))
        self.main_class = linker.load(main_class)
        self.main = first_method(linker, self.main_class)
        self.string_class, self.class_class = linker.load(STRING), linker.load(CLASS)
        self._seed_constants()
        for helper in Helper:
            if helper not in _ON_DEMAND:
                self.helper(helper)

    def _seed_constants(self) -> None:
        """Add the strings, classes and arrays that lie ready in the image, since no bytecode makes them."""
        self.instantiate(self.linker.load("[B"))
        self.instantiate(self.linker.load("[I"))
        self.instantiate(self.linker.load("[Ljava/lang/Object;"))
        for cls in (self.string_class, self.class_class):
            array = self.linker.load("[" + cls.descriptor)
            self.instantiate(array)
            self.add(self.elements[array], self.instantiate(cls))
            for field in cls.instance_fields():
                if is_reference(field.descriptor):
                    self.connect(self.any_of(field.descriptor, cls is self.class_class), self.field(field))

    def classes_in(self, types: int) -> Iterator[Class]:
        return (self.instantiated[number] for number in members(types >> 1))

    def instantiate(self, cls: Class) -> int:
        if not cls.bit:
            self.instantiated.append(cls)
            cls.bit = 1 << len(self.instantiated)
            for supertype in cls.supertypes:
                supertype.instances |= cls.bit
            self.add(self.everything, cls.bit)
        return cls.bit

    def initialise(self, cls: Class) -> None:
        if cls.needs_initialising and cls not in self.initialised:
            self.initialised[cls] = None
            for earlier in cls.initialised_first:
                self.initialise(earlier)
            if cls.initialiser:
                self.reach(cls.initialiser)

    def any_of(self, descriptor: str, may_be_null: bool = True) -> Node:
        cls = self.linker.load_type(descriptor)
        return self.filtered(self.everything, lambda: cls.instances | (NULL if may_be_null else 0))

    def field(self, field: Field) -> Node:
        if field not in self.fields:
            constant = self.string_class.bit if field.file.constant else 0
            # The collector clears a reference object's fields. For any others, `constructors` decides.
            starts_null = field.is_static or field.owner.package == "java/lang/ref"
            self.fields[field] = self.holding(constant | (NULL if starts_null else 0))
        return self.fields[field]

    def may_read_unset(self, fields: Iterable[Field]) -> None:
        for field in fields:
            self.add(self.field(field), NULL)

    def reach(self, method: Method) -> Body:
        if method not in self.bodies:
            code = method.file.code
            assert code is not None, f"{method} is abstract or native"
            if not self.linker.host_of(method.owner).in_library:
                code = without_what_is_missing(self.linker, method, code)
            self.bodies[method] = Body(method, code, self.has_threads)
            self.unscanned.append(self.bodies[method])
        return self.bodies[method]

    def method_of(self, helper: Helper) -> Method:
        owner, _, name = helper.partition(".")
        return self.linker.method(owner, name)

    def helper(self, helper: Helper) -> Body:
        if helper not in self.helpers:
            body = self.helpers[helper] = self.reach(self.method_of(helper))
            self.initialise(body.method.owner)
            for descriptor, node in zip(body.method.parameters, body.parameters, strict=True):
                if is_reference(descriptor):
                    self.connect(self.any_of(descriptor), node)
        return self.helpers[helper]

    def is_finalizable(self, cls: Class) -> bool:
        """Say whether the class has a `finalize` method. As in HotSpot, an empty one does not count."""
        key = "finalize", "()V"
        code = next(holder.methods[key] for holder in cls.superclasses() if key in holder.methods).file.code
        return code is not None and len(code.instructions) > 1

    def require_threads(self) -> None:
        if not self.has_threads:
            raise NeedsThreads
