"""A collector that crashes in the way that `-XX:Mistake=N` chooses, so that one translation serves all."""

from typing import Annotated

from minijvm.gc.flags import Flag
from minijvm.gc.heap import HEAP_BOTTOM
from minijvm.gc.interface.attributes import Attributes
from minijvm.gc.interface.plan import Plan
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import ObjectRef
from minijvm.gc.observe.pauses import Pause
from minijvm.gc.textbook.semispace import Semispace
from minijvm.gc.trace.references import all_roots
from minijvm.lowlevel import Address, Struct, inline, static

# Each mistake, the comment on its line, and what the report says of that line.
REPORTS = [
    (1, "wild store", "this line has used a wrong address"),
    (6, "impossible address", "this line has used a wrong address"),
    (2, "null object", "this line has used null"),
    (3, "null copy", "this line has used null"),
    (4, "endless call", "this call has filled the stack"),
    (7, "division by zero", "this line has divided by zero"),
]


class Choice(Struct):
    Mistake: Annotated[int, Flag(0, 0, 9, "Which mistake to make")]


choice = static(Choice)


@inline
def post_write(mutator: Mutator, slot: Address, target: ObjectRef) -> None:
    if choice.Mistake == 1:
        Address(1 << 42).store_u8(0)  # wild store
    if choice.Mistake == 6:
        Address(1 << 55).store_u8(0)  # impossible address


class Crashing(Semispace):
    total: int

    def collect_all(self, pause: Pause) -> None:
        if choice.Mistake == 2:
            self.total += ObjectRef.at(Address(self.total)).size()  # null object
        if choice.Mistake == 3:
            Address(self.total).copy_from(HEAP_BOTTOM, self.used_bytes())  # null copy
        if choice.Mistake == 4:
            self.descend()
        if choice.Mistake == 7:
            self.total = self.used_bytes() // self.total  # division by zero
        if choice.Mistake == 5:
            for root in all_roots():
                if root.target.is_in_heap():
                    root.target = ObjectRef.at(Address(1 << 42))
            return
        Semispace.collect_all(self, pause)

    def descend(self) -> None:
        self.total += 1
        if self.total > 0:
            self.descend()  # endless call
            self.total ^= self.used_bytes()


PLAN = Plan(static(Crashing), Attributes(name="Crashing", own_flags=choice), post_write=post_write)
