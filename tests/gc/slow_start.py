"""ZGC, with a first pause that is due long before the main thread is ready. A short timer could do that."""

from minijvm.gc.concurrent.triggers import Trigger
from minijvm.gc.zgc import single
from minijvm.lowlevel import Address, address_of, safepoint, static
from minijvm.platform.libc import usleep


class SlowStart(single.SingleZgc):
    def initialise(self) -> None:
        single.SingleZgc.initialise(self)
        self.ask_for_cycle(Trigger.TIMER)
        usleep(200_000)

    def thread_start(self) -> Address:
        return address_of(serve)


collector = static(SlowStart)


@safepoint
def serve(_: Address) -> None:
    collector.serve()


PLAN = single.PLAN._replace(collector=collector)
