"""A small, real JVM for seeing how write barriers and generational collectors work.

    >>> result = minijvm.run("Cards.mj", gc="serial", vm_options=["-Xmx16m"])
    >>> result.stdout, result.pauses[0].scanned_cards

docs/api.md describes these names.
"""

__version__ = "0.3.0"

TYPE_CHECKING = False  # Every run imports this module, so it imports nothing, not even `typing`.

if TYPE_CHECKING:
    from minijvm.notebook.html import as_html
    from minijvm.tools.api import check, compile, demo, inspect, layout, listing, missing, roots, run, view
    from minijvm.tools.demo.model import Scene
    from minijvm.tools.errors import Error, Rejected, UsageError
    from minijvm.tools.inspection.model import Inspection, Layout, Listing, Safepoint
    from minijvm.tools.reports.results import (
        AllocationSite,
        BarrierCount,
        ClassCount,
        Fault,
        HeapExplanation,
        Link,
        Pause,
        Phase,
        Result,
        Retainer,
        Stall,
    )

__all__ = [
    "AllocationSite",
    "BarrierCount",
    "ClassCount",
    "Error",
    "Fault",
    "HeapExplanation",
    "Inspection",
    "Layout",
    "Link",
    "Listing",
    "Pause",
    "Phase",
    "Rejected",
    "Result",
    "Retainer",
    "Safepoint",
    "Scene",
    "Stall",
    "UsageError",
    "as_html",
    "check",
    "compile",
    "demo",
    "inspect",
    "layout",
    "listing",
    "missing",
    "roots",
    "run",
    "view",
]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'minijvm' has no attribute '{name}'")
    if name == "as_html":
        from minijvm.notebook.html import as_html

        return as_html
    from minijvm.tools import api
    from minijvm.tools.reports import results

    return getattr(results if hasattr(results, name) else api, name)


def load_ipython_extension(shell: object) -> None:
    """Add the magics `%%minijvm` and `%minijvm`. IPython calls this for `%load_ext minijvm`."""
    from minijvm.notebook import magics

    magics.register(shell)


def __dir__() -> list[str]:
    return __all__
