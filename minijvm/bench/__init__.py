"""Times the collectors, each beside its namesake in HotSpot.

    >>> report = bench.run("pauses", gc=["serial"], only=["K=1000"], java=bench.find_java())
    >>> report.measurements[0].ours.median, report.measurements[0].ratio

`compare` takes a program of your own:

    >>> found = bench.compare("Main.mj", gc=["serial", "zgc"], heap=["64m", "256m"])
    >>> found.figures[0].seconds.median, found.figures[0].pause_percentiles_ms["p99"]

`measure` takes experiments of your own:

    >>> rows = [bench.Row(f"K={k}", bench.dirty_cards(k)) for k in (10, 10_000)]
    >>> bench.measure([bench.Experiment("mine", "Young pause", "ms", bench.young_pause_ms, rows)])
"""

from minijvm.bench.comparison.results import Comparison, Figures
from minijvm.bench.comparison.session import compare
from minijvm.bench.experiments import Experiment, Goal, HeapRule, Outcome, Row, Trial
from minijvm.bench.jdk import Jdk, find_java
from minijvm.bench.plots import write_plots
from minijvm.bench.readings import full_pause_ms, peak_megabytes, seconds, young_pause_ms
from minijvm.bench.results import Heap, Measurement, Report, Sample, Verdict
from minijvm.bench.session import measure, run
from minijvm.bench.suites import SUITES, dirty_cards
from minijvm.bench.tables import markdown

__all__ = [
    "SUITES",
    "Comparison",
    "Experiment",
    "Figures",
    "Goal",
    "Heap",
    "HeapRule",
    "Jdk",
    "Measurement",
    "Outcome",
    "Report",
    "Row",
    "Sample",
    "Trial",
    "Verdict",
    "compare",
    "dirty_cards",
    "find_java",
    "full_pause_ms",
    "markdown",
    "measure",
    "peak_megabytes",
    "run",
    "seconds",
    "write_plots",
    "young_pause_ms",
]
