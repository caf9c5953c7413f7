"""The `invoke` instructions: which targets a call can have, and how the right one is chosen at run time."""

from collections import defaultdict

from minijvm.classfile.descriptors import OBJECT, parse_method
from minijvm.classfile.model import MemberRef
from minijvm.jit.analysis.inlining_plan import is_worth_a_test
from minijvm.jit.analysis.world import Body, Helper
from minijvm.jit.emit.core.checks import Checks
from minijvm.jit.emit.core.cursor import Cursor
from minijvm.jit.emit.core.initialisation import Initialisation
from minijvm.jit.emit.core.paths import Paths
from minijvm.jit.emit.core.safepoints import Safepoints
from minijvm.jit.emit.core.state import Ref
from minijvm.jit.emit.core.type_tests import TypeTests
from minijvm.jit.emit.core.values import Values
from minijvm.jit.emit.heap.allocation import Allocation
from minijvm.jit.emit.inlining import TRIVIAL_SIZE, Inlining
from minijvm.jit.emit.natives.table import Natives
from minijvm.jit.emit.program.llvm_types import value_type
from minijvm.jit.link.classes import Method

MAX_TESTS = 3

Target = tuple[Body, int]
"""A method that a call can run, and the types of the receivers for which it does."""


class Calls:
    def __init__(
        self,
        cursor: Cursor,
        values: Values,
        paths: Paths,
        safepoints: Safepoints,
        tests: TypeTests,
        checks: Checks,
        initialisation: Initialisation,
        allocation: Allocation,
        natives: Natives,
        inlining: Inlining,
    ) -> None:
        self.cursor, self.world = cursor, cursor.world
        self.values = values
        self.paths = paths
        self.safepoints = safepoints
        self.tests = tests
        self.checks = checks
        self.initialisation = initialisation
        self.allocation = allocation
        self.natives = natives
        self.inlining = inlining

    def invoke(self, op: str, reference: MemberRef) -> None:
        """Write a call of any kind. Its arguments are on the stack, and its result is left there."""
        frame = self.cursor.frame
        method = frame.body.operands[frame.index]
        assert method is None or isinstance(method, Method)
        if method and method.is_native:
            self.natives.call(method)
        elif method and method.is_static:
            self.initialisation.ensure(method.owner)
            self.call_directly(method)
        else:
            receiver = self.values.peek_ref(len(parse_method(reference.descriptor)[0]))
            self._prepare(receiver, reference)
            self.call_on(receiver, op, reference, method)

    def call_directly(self, method: Method) -> None:
        self._call(self.world.bodies[method])

    def call_on(self, receiver: Ref, op: str, reference: MemberRef, method: Method | None) -> None:
        """Call the method that the receiver's class selects. The receiver is not null."""
        owner = self.world.linker.load(reference.owner)
        if owner.is_interface:
            self.checks.check_type(receiver, owner, Helper.INCOMPATIBLE_CLASS)
        self.values.narrow(receiver, owner.instances)
        targets = self._targets(op, reference, method, receiver)
        self._dispatch(receiver, targets, self._shares(targets) if len(targets) > 1 else {})

    def _prepare(self, receiver: Ref, reference: MemberRef) -> None:
        """Check the receiver of a call. For a constructor, first give it memory."""
        if reference.name == "<init>":
            self.allocation.before_constructor(receiver)
            if reference.owner == OBJECT:  # An object whose constructor fails sooner is never finalised.
                self.allocation.register_finalizer(receiver)
        self.checks.check_not_null(receiver)

    def _targets(self, op: str, reference: MemberRef, method: Method | None, receiver: Ref) -> list[Target]:
        """List the methods that the call can run, and throw for a receiver whose class has none."""
        values = self.values
        targets: defaultdict[Method | None, int] = defaultdict(int)
        if op == "invokespecial" or method is None:
            targets[method] = values.types(receiver)
        else:
            for cls in self.world.classes_in(values.types(receiver)):
                targets[self.world.linker.select(cls, method)] |= cls.bit
        if abstract := targets.pop(None, 0):
            message = self.why_abstract(reference)
            is_abstract = self.tests.is_among(receiver, abstract)
            self.checks.fail_if(is_abstract, Helper.ABSTRACT_METHOD, lambda: [values.string(message)])
            values.narrow(receiver, ~abstract)
        return [(self.world.bodies[target], types) for target, types in targets.items() if target]

    def why_abstract(self, reference: MemberRef) -> str:
        owner = self.world.linker.load(reference.owner)
        return f"No implementation of {reference.name}{reference.descriptor} of {owner}"

    def _dispatch(
        self, receiver: Ref, targets: list[Target], shares: dict[Target, float], tests_left: int = MAX_TESTS
    ) -> None:
        """Call the receiver's target. Tests pick off a few, to inline them. A table finds any other."""
        if len(targets) == 1:
            self._note(targets, "direct" if tests_left == MAX_TESTS else "test")
            self._call(targets[0][0], shares.get(targets[0], 1.0))
            return
        tested = self._worth_testing(targets, shares, tests_left)
        if tested is None:
            self._note(targets, "table")
            for target in targets:
                self.inlining.note_call(target[0], shares.get(target, 0.0) * self.cursor.frequency)
            table = {
                cls: self.safepoints.function_of(body.method)
                for body, types in targets
                for cls in self.world.classes_in(types)
            }
            self._call_function(
                self.tests.look_up(receiver, "ptr", table, "null"), [body for body, _ in targets]
            )
            return

        left = sum(shares.get(target, 0.0) for target in targets)

        def among(types: int, targets: list[Target]) -> None:
            self.values.narrow(receiver, types)
            self._dispatch(receiver, targets, shares, tests_left - 1)

        self.paths.either(
            self.tests.is_among(receiver, tested[1]),
            lambda: among(tested[1], [tested]),
            lambda: among(~tested[1], [target for target in targets if target != tested]),
            shares[tested] / left if left else None,
        )

    def _note(self, targets: list[Target], how: str) -> None:
        """Note how a call finds these targets, if `inspect` has asked for that."""
        unit = self.cursor.unit
        for body, types in targets if unit.settings.keep_notes else ():
            unit.dispatches.update((cls, body.method, how) for cls in self.world.classes_in(types))

    def _shares(self, targets: list[Target]) -> dict[Target, float]:
        """Give each target's share of this call's runs, as far as the profile tells."""
        frame = self.cursor.frame
        seen = self.cursor.heat.receivers(frame.body, frame.index)
        # A shared method has met the receivers of all its callers, and only some of them can get here.
        possible = sum(types for _, types in targets)
        total = sum(share for cls, share in seen.items() if cls.bit & possible)
        if not total:  # In the library such a call has never run here, so it should inline no target.
            has_never_run = self.cursor.heat.is_measured and self.cursor.is_in_library
            return dict.fromkeys(targets, 0.0) if has_never_run else {}
        return {t: sum(n for cls, n in seen.items() if cls.bit & t[1]) / total for t in targets}

    def _worth_testing(
        self, targets: list[Target], shares: dict[Target, float], tests_left: int
    ) -> Target | None:
        """Choose the target to test for next, if any. The program's own methods come before the library's."""
        candidates = []
        if self.cursor.is_hot and tests_left > 0 and self.cursor.unit.settings.inlines:
            are_few = len(targets) <= tests_left + 1
            if shares:
                seen = sum(share > 0 for share in shares.values())
                common = [target for target in targets if is_worth_a_test(target[0], shares[target], seen)]
                common = [
                    t for t in common if self.inlining.is_worthwhile(t[0], shares[t] * self.cursor.frequency)
                ]
                return max(targets if len(targets) == 2 else common, key=shares.__getitem__, default=None)
            candidates = [target for target in targets if are_few or _is_own_leaf(target[0])]
        if not candidates and not self.cursor.is_in_library:
            candidates = [target for target in targets if self.inlining.is_shown_in_place(target[0].method)]
        return min(candidates, key=lambda target: target[0].method.owner.in_library, default=None)

    def _call(self, callee: Body, share: float = 1.0) -> None:
        """Call or inline a method, which is the target of this share of the call's runs."""
        frequency = share * self.cursor.frequency
        if self.inlining.is_worthwhile(callee, frequency):
            self.inlining.inline(callee, frequency)
        else:
            self.inlining.note_call(callee, frequency)
            self._call_function(self.safepoints.function_of(callee.method), [callee])

    def _call_function(self, function: str, callees: list[Body]) -> None:
        """Call a function, which at run time is that of one of the callees."""
        can_recurse = any(
            self.cursor.unit.calls.can_recurse(self.cursor.frame.body, each) for each in callees
        )
        if can_recurse:
            self.checks.check_stack()
        self.safepoints.note_long_step(can_recurse and self.cursor.unit.plans_polls)
        method, types = callees[0].method, 0
        for callee in callees:
            types |= callee.result.types
        returns = not all(callee.never_returns for callee in callees)
        result = value_type(method.result)
        name = self.safepoints.call_java(
            function, result, self.values.pop_many(len(method.parameters)), returns
        )
        if result != "void":
            self.values.push(self.values.value_of(result, name, types))


def _is_own_leaf(body: Body) -> bool:
    """Say whether this is a tiny method of the program that calls nothing.

    The leaves of a tree have such methods, and they are half of its nodes.
    """
    return not body.method.owner.in_library and not body.calls and body.graph.warm_size <= TRIVIAL_SIZE
