"""Lab 11: a dataflow pass that removes redundant barriers. handout.md explains the task.

This is ordinary Python, which the compiler calls once for each method of the program.
"""

from minijvm.jit.passes.flow import Allocate, Assign, Copy, Method, Safepoint, Store


def redundant_barriers(method: Method) -> set[Store]:
    """Give the stores whose card mark can be left out."""
    redundant: set[Store] = set()
    for block in method.blocks:
        for statement in block.statements:
            if isinstance(statement, Store):
                pass  # Add it to `redundant` if its mark can go.
            elif isinstance(statement, Allocate | Assign | Copy | Safepoint):
                pass
    return redundant
