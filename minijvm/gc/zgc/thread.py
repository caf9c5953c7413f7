"""What ZGC keeps for each thread that runs Java code."""

from typing import Annotated

from minijvm.gc.concurrent.allocation import Copier
from minijvm.lowlevel import Address, Array, Embedded, InPlace, Struct

BUFFER_ENTRIES = 32


class BufferedStore(Struct):
    slot: Address
    previous: int  # The bits that the store has overwritten, with their colour.


class ZThread(Copier):
    """Besides room for the copies that its load barrier makes, it has the store barrier's buffer."""

    store_count: int
    stores: Annotated[Array[Embedded[BufferedStore]], InPlace(BUFFER_ENTRIES)]
