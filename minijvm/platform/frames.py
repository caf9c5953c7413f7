"""The frames of machine code. On both processors, the frame pointers link them into a list."""

from minijvm.lowlevel import Address, Struct, inline, primitive
from minijvm.platform import processor

FRAME_RECORD_BYTES = 16


class Frame(Struct):
    """What a frame pointer points at."""

    caller: "Frame"
    return_address: Address

    @inline
    def stack_pointer_of_caller(self, frame_bytes: int) -> Address:
        """Give the stack pointer that the caller had at the call. Its stack map gives its `frame_bytes`."""
        return processor.stack_pointer_at_call(self.address, self.caller.address, frame_bytes)

    @inline
    def return_to_caller(self, frame_bytes: int) -> None:
        """Abandon every frame up to this one, and return. The caller must expect no saved register."""
        processor.return_from(self.address, self.stack_pointer_of_caller(frame_bytes))


@primitive("call ptr @llvm.frameaddress.p0(i32 0)")
def current_frame() -> Frame:
    raise NotImplementedError("only machine code has frames")


@primitive("call ptr @llvm.stacksave.p0()")
def stack_pointer() -> Address:
    raise NotImplementedError("only machine code has a stack")
