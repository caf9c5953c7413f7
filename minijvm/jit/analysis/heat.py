"""What the emitter is told about how often code runs.

The baseline is told only what a method's own bytecode shows. The optimising tier gets a `Profile` that a run
has measured; or an `Estimate`, if it must compile before the program starts.
"""

from minijvm.jit.analysis.blocks import Block
from minijvm.jit.analysis.world import Body
from minijvm.jit.link.classes import Class


class Heat:
    """Knows of nothing that is hot."""

    is_measured = False
    rare = 0.2  # A call with a lower frequency than this is rare.

    def is_hot(self, body: Body, is_in_loop: bool) -> bool:
        """Say whether code in this method's function runs so often that it is worth optimising hard."""
        return False

    def is_cold(self, body: Body, block: Block) -> bool:
        """Say whether a block runs only as the VM starts, or around an exception."""
        return block.is_cold

    def has_run(self, body: Body, block: Block) -> bool:
        """Say whether a block is known to have run."""
        return False

    def runs_once(self, body: Body) -> bool:
        """Say whether optimised code must treat this method as the baseline would, since it hardly runs."""
        return False

    def is_worth_inlining(self, body: Body) -> bool:
        """Say whether inlining into the method, or of it, may repay the time that it takes to compile."""
        return False

    def has_large_code(self, body: Body) -> bool:
        """Say whether a method has been optimised already, into so much code that a copy would not pay."""
        return False

    def frequency(self, body: Body, block: Block, of_call: float) -> float:
        """Give how often a block runs, if its method is called so often. The hottest code has about 1."""
        return of_call * body.graph.frequency[block] if body.method.owner.in_library else 1.0

    def chance(self, body: Body, block: Block, taken: Block, other: Block) -> bool | float | None:
        """Give the chance that a block's jump is taken. A bool says "nearly always" or "hardly ever"."""
        odds = body.graph.odds(block, taken), body.graph.odds(block, other)
        return None if all(odds) or not any(odds) else odds[0] > 0

    def receivers(self, body: Body, index: int) -> dict[Class, float]:
        """Give the share of each class that is known to meet a virtual call."""
        return {}
