"""Lab 10: find the locals that must be roots. handout.md explains the task.

This is ordinary Python, which the compiler calls once for each method of the program.
"""

from minijvm.jit.passes.bytecode import Method


def live_locals(method: Method) -> list[set[int]]:
    """Give, for each instruction, the locals that hold a live reference just before it runs."""
    live: list[set[int]] = [set() for _ in method.instructions]
    return live
