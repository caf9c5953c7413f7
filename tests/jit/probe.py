"""A collector for tests, which counts the load barriers between two polls. `System.gc()` prints the most.

Each barrier asks for a handshake, so the next poll answers. Its slow path also spoils every register.
"""

from minijvm.gc.interface import vm
from minijvm.gc.interface.attributes import Attributes
from minijvm.gc.interface.collector import Request
from minijvm.gc.interface.plan import Plan
from minijvm.gc.mutator import Mutator
from minijvm.gc.objects import ObjectRef, load_slot
from minijvm.gc.textbook.semispace import Semispace
from minijvm.lowlevel import Address, entry, inline, primitive, safepoint, slow_path, static
from minijvm.platform import HOST

if HOST == "x86_64":
    INTEGERS = ["rax", "rbx", "rcx", "rdx", "rsi", "rdi", *(f"r{number}" for number in range(8, 16))]
    VECTORS = [f"xmm{number}" for number in range(16)]
    SPOIL = [f"notq %{name}" for name in INTEGERS] + [f"pcmpeqd %{name}, %{name}" for name in VECTORS]
else:
    INTEGERS, VECTORS = [f"x{number}" for number in range(29)], [f"v{number}" for number in range(32)]
    SPOIL = [f"mvn {name}, {name}" for name in INTEGERS] + [f"movi {name}.16b, #255" for name in VECTORS]
SPOILT = ",".join(f"~{{{name}}}" for name in INTEGERS + VECTORS)


@primitive(f'call void asm sideeffect "{"; ".join(SPOIL)}", "{SPOILT}"()')
def spoil_registers() -> None:
    pass


class Probe(Semispace):
    loads: int
    most_loads: int

    def on_handshake(self, mutator: Mutator) -> None:
        self.loads = 0

    @safepoint
    def collect_on_request(self, mutator: Mutator, request: Request) -> None:
        vm.write(1, f"{self.most_loads}\n")
        self.loads = self.most_loads = 0


probe = static(Probe)


@inline
def load(mutator: Mutator, slot: Address) -> ObjectRef:
    return load_slow(slot)


@entry
@slow_path
def load_slow(slot: Address) -> ObjectRef:
    probe.loads += 1
    probe.most_loads = max(probe.most_loads, probe.loads)
    vm.begin_handshake()
    spoil_registers()
    return load_slot(slot)


PLAN = Plan(probe, Attributes(name="Probe", starts_own_pauses=True, may_merge_loads=True), load=load)
