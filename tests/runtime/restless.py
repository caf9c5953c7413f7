"""A collector for tests, whose own thread stops the world again and again. `System.gc()` starts it."""

from minijvm.gc.interface import vm
from minijvm.gc.interface.attributes import Attributes
from minijvm.gc.interface.collector import Request
from minijvm.gc.interface.plan import Plan
from minijvm.gc.mutator import Mutator
from minijvm.gc.textbook.semispace import Semispace
from minijvm.lowlevel import Address, address_of, safepoint, static
from minijvm.lowlevel.system import start_thread


class Restless(Semispace):
    has_thread: bool

    @safepoint
    def collect_on_request(self, mutator: Mutator, request: Request) -> None:
        vm.write(1, f"asked by ({vm.thread_name(mutator)})\n")
        if not self.has_thread:
            self.has_thread = True
            start_thread(address_of(collect_for_ever), Address(0))


restless = static(Restless)


@safepoint
def collect_for_ever(unused: Address) -> None:
    while True:
        restless.stop(Mutator.null())
        restless.collect_full("Timer")
        restless.resume()


PLAN = Plan(restless, Attributes(name="Restless", starts_own_pauses=True))
