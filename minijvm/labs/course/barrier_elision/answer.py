"""Lab 7: remove the barriers that are provably needless. handout.md explains the task.

This is ordinary Python, which the compiler calls once for each store that it compiles.
"""

from minijvm.jit.elision import Known


def why_no_pre_write(holder: Known, target: Known) -> str | None:
    """For `holder.field = target`: why the SATB barrier can be left out, or None if it must stay."""
    return None


def why_no_post_write(holder: Known, target: Known) -> str | None:
    """For `holder.field = target`: why the card barrier can be left out, or None if it must stay."""
    return None
