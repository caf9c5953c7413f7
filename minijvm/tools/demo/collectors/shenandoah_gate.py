"""Holds a thread between its copy and its compare-and-swap, as a debugger's breakpoint would.

A real race is over in nanoseconds, and seldom happens. The gate decides only who comes first: both threads
run Shenandoah's own code. It holds any thread but the main one, and then unparks the main thread. That lets
it go on with `LockSupport.unpark`.
"""

from minijvm.gc.objects import ObjectRef
from minijvm.gc.shenandoah.evacuation import Evacuation
from minijvm.jit.settings import Replacements, unreplaced
from minijvm.lowlevel import Address, Struct, noinline, static
from minijvm.platform.frames import Frame
from minijvm.runtime import safepoints
from minijvm.runtime.program import Details
from minijvm.runtime.threads import Thread, current_thread, main_thread, world
from minijvm.tools.building import cache


class Gate(Struct):
    permit_offset: int  # Of the field in a `java.lang.Thread` that `LockSupport` uses.
    copy: ObjectRef  # That of the thread which is held.

    def prepare(self, details: Details) -> None:
        """The host calls this before the run."""
        fields = (field for each in details.fields.values() for field in each.items())
        self.permit_offset = next(offset for offset, name in fields if name.endswith("Thread.$permit"))

    def permit_of(self, thread: Thread) -> Address:
        return thread.java_thread.target.address + self.permit_offset

    @noinline
    def hold(self, thread: Thread, copy: ObjectRef) -> None:
        """Wait for a permit. The viewer may stop the world for a picture meanwhile, but no pause may run."""
        world.lock.lock()
        self.copy, thread.last_frame = copy, Frame.null()  # A barrier's frames have no stack maps.
        safepoints.block(thread)
        self.permit_of(main_thread).store_u8(1)
        safepoints.unpark(main_thread)
        while not self.permit_of(thread).load_u8():
            thread.unparked.wait(world.lock)
        thread.is_blocked, self.copy = False, ObjectRef.null()
        world.running += 1
        world.lock.unlock()


gate = static(Gate)
publish_at_once = unreplaced(Evacuation.publish)


def publish(self: Evacuation, original: ObjectRef, header: int, copy: ObjectRef) -> ObjectRef:
    if current_thread() != main_thread:
        gate.hold(current_thread(), copy)
    return publish_at_once(self, original, header, copy)


def replacements() -> Replacements:
    return Replacements({Evacuation.publish: publish}, cache.version_of("tools/demo"))
