"""What the collector keeps for each thread that runs Java code."""

from minijvm.lowlevel import Address, Struct


class Mutator(Struct):
    # The thread-local allocation buffer, already zeroed. Compiled code allocates by advancing `top`
    # up to `end`, and calls the collector's `allocate` when the object does not fit.
    top: Address
    end: Address
