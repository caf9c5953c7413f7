"""What users do with the VM: build and run a program, inspect its barriers, watch its heap."""

import gc


def collect_cycles_seldom() -> None:
    """Tune Python's own collector, in a process of ours. Compiling makes many objects, and frees few."""
    gc.set_threshold(1_500_000)
