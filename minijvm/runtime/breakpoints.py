"""`WhiteBox.breakpoint()`: the program stands still while the host looks at its heap."""

from minijvm.gc.build import BUILD
from minijvm.gc.interface.collectors import CHOSEN
from minijvm.lowlevel import Struct, entry, i32, local, safepoint, static
from minijvm.platform.frames import current_frame
from minijvm.platform.libc import read, write
from minijvm.runtime.stacks import program_position
from minijvm.runtime.threads import Thread


class Watcher(Struct):
    """The ends of two pipes to the host. With no host watching they are 0, and a breakpoint does nothing."""

    stopped: i32
    resumed: i32
    position: int  # Of the call at which the program stands.


watcher = static(Watcher)


@entry
@safepoint
def breakpoint(thread: Thread) -> None:
    thread.last_frame = current_frame()
    if BUILD.record:
        CHOSEN.collector.record_heap(thread.mutator, program_position(0, current_frame()))
    if watcher.stopped:
        watcher.position = program_position(0, current_frame())
        byte = local(Watcher).address
        write(watcher.stopped, byte, 1)
        read(watcher.resumed, byte, 1)
