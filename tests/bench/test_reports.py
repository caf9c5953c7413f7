"""Tables and plots, of figures that are made up."""

import io
from xml.etree import ElementTree

import pytest
from rich.console import Console

from minijvm.bench import Measurement, Report, Sample, Verdict, markdown, tables, write_plots


def measured(row, gc, **fields):
    return Measurement("pause", "Pause", "ms", row, gc, **fields)


REPORT = Report(
    "Abacus",
    "HotSpot 25",
    3,
    [
        measured(
            "K=1",
            "serial",
            ours=Sample.of([0.09, 0.1, 0.11]),
            hotspot=Sample.of([1.0]),
            hotspot_flags=("-XX:+Huge",),
            ratio=0.1,
        ),
        measured("K=1", "g1", hotspot=Sample.of([10.0]), failure="minijvm: [red]<b>|"),
        measured("<big>", "serial", held_out=True, skipped="it needs 9 GB"),
    ],
    [
        Verdict("pause", "Pause: worst", "serial", 0.1, 0.8, True),
        Verdict("pause", "Pause: worst", "g1", None, 0.8, False),
    ],
)


def test_markdown_has_a_column_for_each_collector():
    assert markdown(REPORT) == (
        r"""Abacus.
Beside HotSpot 25.
Medians of 3 runs, ± half their range; a figure without ± is from one run.

### Goals

Our figure over HotSpot's, and its limit.

|  | serial | g1 |
| --- | ---: | ---: |
| Pause: worst | 0.10 ≤ 0.8 | failed |

### Pause (ms)

minijvm / HotSpot = ratio

|  | serial | g1 |
| --- | ---: | ---: |
| K=1 | 0.100 ±10% / 1.00 = 0.10 | failed / 10.0 = - |
| \<big> (held out) | skipped |  |

- \<big> was skipped: it needs 9 GB.
- K=1 under g1 failed on minijvm: \[red\]\<b>\|
- HotSpot's figure is with -XX:+Huge in K=1 (serial).
"""
    )


def test_the_terminal_has_a_line_for_each_collector():
    console = Console(file=io.StringIO(), width=80, markup=False)
    tables.show(console, REPORT)
    lines = [" ".join(line.split()) for line in console.file.getvalue().splitlines()]
    assert {
        "K=1 serial 0.100 ±10% 1.00 0.10",
        "g1 failed 10.0 -",
        "K=1 under g1 failed on minijvm: [red]<b>|",
        "Pause: worst 0.10 ≤ 0.8 failed",
    } <= set(lines)


def test_a_plot_puts_equal_ratios_equally_far_apart(tmp_path):
    (path,) = write_plots(REPORT, tmp_path / "new folder")
    svg = ElementTree.parse(path)
    small, middle, large = sorted(float(dot.get("cx")) for dot in svg.iterfind("{*}circle"))
    assert 0 < middle - small == pytest.approx(large - middle, abs=0.2)
    assert "<big> (held out)" in [text.text for text in svg.iterfind("{*}text")]


def test_an_experiment_without_figures_has_no_plot(tmp_path):
    assert write_plots(REPORT._replace(measurements=REPORT.measurements[2:]), tmp_path) == []
