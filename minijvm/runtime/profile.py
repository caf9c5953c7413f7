"""`--profile-allocations`: what compiled code calls after each allocation."""

from minijvm.gc.build import BUILD
from minijvm.gc.interface.collectors import CHOSEN
from minijvm.gc.objects import ObjectRef
from minijvm.gc.observe.profile import survivors
from minijvm.gc.observe.profile.sites import count_new
from minijvm.lowlevel import entry
from minijvm.platform.frames import current_frame
from minijvm.runtime.stacks import program_position


@entry
def count_allocation(new: ObjectRef, position: int, is_for_program: bool) -> None:
    """Count a new object for the program's line that led to this position, or else for the position."""
    if BUILD.profile_allocations:
        own = program_position(position, current_frame().caller) if is_for_program else 0
        count_new(new, own if own else position)
        survivors.note_birth(CHOSEN.collector, new)
