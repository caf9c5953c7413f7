"""The `invoke` instructions of baseline code. A virtual call counts its receivers, and uses a table."""

from functools import cached_property

from minijvm.classfile.descriptors import OBJECT
from minijvm.classfile.model import FINAL, MemberRef
from minijvm.jit.analysis.profile import receiver_words
from minijvm.jit.analysis.world import Helper
from minijvm.jit.emit.baseline.counters import counter_word
from minijvm.jit.emit.baseline.open_world import ANYTHING, subject_types
from minijvm.jit.emit.calls import Calls
from minijvm.jit.emit.core.state import Ref
from minijvm.jit.emit.program.llvm_types import value_type
from minijvm.jit.image import symbols
from minijvm.jit.link.classes import Class, Method
from minijvm.runtime import tiers


class BaselineCalls(Calls):
    def call_directly(self, method: Method) -> None:
        if method.full_name == f"{OBJECT}.<init>":  # It is empty, and every `new` would call it.
            self.values.pop()
        else:
            self._call_code(self.safepoints.function_of(method), method)

    def call_on(self, receiver: Ref, op: str, reference: MemberRef, method: Method | None) -> None:
        values, runtime, owner = self.values, self.safepoints.runtime, self.world.linker.load(reference.owner)

        def complaint() -> list[Ref]:
            return [receiver, values.mirror(owner), values.string(self.why_abstract(reference))]

        if method is None:
            self.safepoints.call_helper(Helper.NO_TARGET, *complaint(), returns=False)
        elif op == "invokespecial" or method.is_private or (op == "invokevirtual" and _is_final(method)):
            if owner.is_interface:
                self.checks.check_type(receiver, owner, Helper.INCOMPATIBLE_CLASS)
            self.call_directly(method)
        elif (known := self._known_targets(owner, method)) == {method}:
            self.call_directly(method)
        else:
            targets = self.cursor.part.external(symbols.targets_of(reference))
            seen = counter_word(self.cursor, self._receiver_words[self.cursor.frame.index])
            code = runtime.call(tiers.select, targets, runtime.address_of(values.pointer(receiver)), seen)
            if None in known:
                has_none = self.cursor.out.let(f"icmp eq ptr {code}, null")
                self.checks.fail_if(has_none, Helper.NO_TARGET, complaint)
            self._call_code(code, method)

    def _known_targets(self, owner: Class, method: Method) -> set[Method | None]:
        """Give the methods that this call can run. None is among them if it may find no method."""
        types = subject_types(self.cursor)
        if types == ANYTHING:
            return {None}
        select, classes = self.world.linker.select, self.world.classes_in(types)
        return {select(cls, method) if cls.bit & owner.instances else None for cls in classes}

    @cached_property
    def _receiver_words(self) -> dict[int, int]:
        return receiver_words(self.cursor.root)

    def _call_code(self, code: str, method: Method) -> None:
        self.safepoints.note_long_step()
        result = value_type(method.result)
        name = self.safepoints.call_java(code, result, self.values.pop_many(len(method.parameters)))
        if result != "void":
            self.values.push(self.values.value_of(result, name, -1))


def _is_final(method: Method) -> bool:
    return bool((method.file.access | method.owner.file.access) & FINAL)
