"""Names the steps of a barrier, for `inspect` to label and `--count-barriers` to count."""

from minijvm.lowlevel import inline


@inline
def step(name: str) -> None:
    """The lines from here to the next `step` are one step. This costs nothing unless steps are counted."""
