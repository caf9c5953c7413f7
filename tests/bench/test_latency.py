"""The services, the heaps that they get, and the JDKs that they are compared with."""

import shutil
from pathlib import Path

import pytest

import minijvm
from minijvm import UsageError, bench
from minijvm.bench import Heap, Jdk, Measurement, Outcome, Report, Sample, latency, readings, session, suites
from minijvm.bench.experiments import Failure
from minijvm.bench.namesakes import BY_NAME, CONCURRENT, PAUSING
from minijvm.bench.runner import Job, Runner
from minijvm.gc.flags import MB

JDK17, JDK21, JDK25 = (Jdk(Path(f"java{n}"), Path("javac"), n, f"HotSpot {n}") for n in (17, 21, 25))
LATENCY = ["latency"]


class PretendRunner:
    """Our live set is 60 MB and HotSpot's 75, and either is a third more with wide slots."""

    timed = None  # The jobs that were timed.

    def __init__(self, scratch):
        pass

    def version(self):
        return ""

    def compile_classes(self, jobs):
        pass

    def warm_up(self, job):
        pass

    def live_mb(self, job):
        return (60 if job.is_ours else 75) * (4 if "-XX:-UseCompressedOops" in job.trial.flags else 3) // 3

    def run(self, job):
        if job.trial.expected is None:
            return Outcome(1.0, 1, f"live: {self.live_mb(job) * MB} bytes\n", "")
        self.timed.append(job)
        ns = 1_000_000 if job.is_ours else 4_000_000
        times = f"worst: {3 * ns} ns\np99.9: {ns} ns\np99: 5 ns\nserving: {ns} ns\n"
        stats = {"pauses": [{"ms": 0.25}, {"ms": 0.5}], "stalls": []} if job.is_ours else {}
        return Outcome(1.0, MB, times, "", stats)


@pytest.fixture
def timed(monkeypatch):
    monkeypatch.setattr(session, "Runner", PretendRunner)
    monkeypatch.setattr(session, "resolve", lambda options: None)
    monkeypatch.setattr(PretendRunner, "timed", [])
    return PretendRunner.timed


def test_both_vms_get_the_same_multiple_of_the_larger_live_set(timed):
    report = bench.run("latency", gc=["shenandoah", "zgc"], only="Catalogue", runs=1, java=JDK25)
    assert [(job.gc, *job.trial.flags) for job in timed] == [
        (gc, f"-Xms{mb}m", f"-Xmx{mb}m")
        for narrow, wide in ((152, 200), (300, 400))
        for gc, mb in (("shenandoah", narrow), ("Shenandoah", narrow), ("zgc", wide), ("ZGC", wide))
    ]
    assert report.heaps[1] == Heap("Catalogue/2x", "zgc", 80 * MB, 100 * MB, 200 * MB)
    assert "| Catalogue/2x | 152 (60 / 75) | 200 (80 / 100) |" in bench.markdown(report)


def test_our_live_set_counts_if_it_is_the_larger(timed, monkeypatch):
    monkeypatch.setattr(PretendRunner, "live_mb", lambda self, job: 90 if job.is_ours else 75)
    bench.run("latency", gc="g1", only="Catalogue/2x", runs=1, java=JDK25)
    assert [job.trial.flags[-1] for job in timed] == ["-Xmx180m"] * 2


def test_without_a_live_set_nothing_is_timed(timed, monkeypatch):
    monkeypatch.setattr(PretendRunner, "live_mb", lambda self, job: -1)
    report = bench.run("latency", gc="zgc", only="Catalogue/2x", runs=1, java=JDK25)
    assert timed == []
    assert all("the live set could not be measured" in each.failure for each in report.measurements)


def test_every_table_comes_from_the_same_runs(timed):
    report = bench.run("latency", runs=1, java=[JDK21, JDK25])
    assert len(timed) == 4 * 2 * 4 * 2  # Services, heaps, collectors and VMs.
    found = {each.experiment: (each.ours.median, each.ratio) for each in report.measurements}
    assert found["worst-request"] == (3, 0.25)
    assert (found["p99.9"], found["service-pause"], found["service-stalls"]) == (
        (1, 0.25),
        (0.5, None),
        (0, None),
    )
    met = {each.experiment: each.met for each in report.verdicts if "mean" in each.goal}
    assert met == {"worst-request": True, "p99.9": True, "service-time": False, "service-memory": True}


def test_each_collector_gets_the_newest_jdk_that_has_its_namesake(timed):
    report = bench.run("latency", only="Catalogue/2x", runs=1, java=[JDK17, JDK21, JDK25])
    assert [job.java for job in timed if job.java] == [JDK25, JDK25, JDK21, JDK25]
    assert report.hotspot.endswith("zgc; and HotSpot 21 for zgc-single")
    assert report.left_out == []


@pytest.mark.parametrize(
    ("java", "alone", "advice"),
    [
        (JDK25, ["zgc-single"], "JDK 21 to 23"),
        (JDK21, ["shenandoah-generational", "zgc"], "JDK 23 or later"),
        (JDK25._replace(has_shenandoah=False), CONCURRENT[:3], "JDK 25 or later, built with Shenandoah"),
    ],
)
def test_a_collector_with_no_namesake_runs_alone_and_says_so(timed, java, alone, advice):
    report = bench.run("latency", only="Catalogue/2x", runs=1, java=java)
    assert [each.gc for each in report.measurements[:4] if not each.hotspot] == list(alone)
    assert [note.split()[0] for note in report.left_out] == list(alone)
    assert f"ran alone: its namesake needs {advice}." in bench.markdown(report)


def test_an_experiment_says_which_collectors_it_is_not_for(timed):
    report = bench.run("barriers", gc="zgc", runs=1)
    assert [each.experiment for each in report.measurements] == ["stores", "loads"]
    assert report.left_out == [
        "false-sharing: not for zgc, because it takes a collector that searches its card table in a pause."
    ]
    with pytest.raises(UsageError, match="dirty-cards: not for zgc, because it takes"):
        bench.run("pauses", gc="zgc")


def test_each_suite_has_its_usual_collectors():
    for name in suites.SUITES:
        planned = {each.ours.gc for each in session.plan(suites.select([name], []), None, [])}
        assert planned == set(CONCURRENT if name in ("latency", "growth") else PAUSING)


def test_workloads_can_be_narrowed_and_have_a_goal_for_each_collector(timed):
    report = bench.run("workloads", gc=["zgc", "g1"], only=["NBody", "Lisp"], runs=1, java=JDK25)
    assert len(timed) == 8
    assert [(each.gc, each.limit) for each in report.verdicts[:2]] == [("zgc", 0.7), ("g1", 0.6)]


def test_rows_are_chosen_by_their_groups():
    rows = suites.select(LATENCY, ["die-old"])[0].rows
    assert [row.name for row in rows] == [
        "SessionCache/2x",
        "SessionCache/4x",
        "SlidingWindow/2x",
        "SlidingWindow/4x",
    ]


def test_hotspots_options_come_from_the_table_of_collectors():
    assert BY_NAME["G1"].options == ["-XX:+UseG1GC"]


def test_pauses_and_stalls_are_read_from_the_statistics():
    outcome = Outcome(1.0, 1, "", "", {"pauses": [{"ms": 1}, {"ms": 4}], "stalls": [{"ms": 2}, {"ms": 5}]})
    reads = (readings.longest_pause_ms, readings.mean_pause_ms, readings.stalled_ms)
    assert [read(outcome) for read in reads] == [4, 2.5, 7]
    with pytest.raises(Failure, match="no record of its stalls"):
        readings.stalled_ms(outcome._replace(stats={}))


def test_a_figure_of_zero_is_left_out_of_a_plot(tmp_path):
    samples = [Sample.of(figures) for figures in ([0.0], [0.0, 1.0, 2.0])]
    measured = [Measurement("stalls", "Stalls", "ms", "row", "zgc", ours=sample) for sample in samples]
    assert bench.write_plots(Report("Abacus", None, 1, measured[:1], []), tmp_path) == []
    (path,) = bench.write_plots(Report("Abacus", None, 1, measured, []), tmp_path)
    assert path.read_text("utf-8").count("<circle") == 1


def test_the_histogram_gives_quantiles_to_within_a_bucket(tmp_path):
    shutil.copy(latency.SERVICES / "Histogram.mj", tmp_path)
    (tmp_path / "Main.mj").write_text("""
        void main() {
            Histogram odd = new Histogram(), all = new Histogram();
            for (long i = 1; i <= 10_000; i++) (i % 2 == 1 ? odd : all).add(i * i);
            all.addAll(odd);
            for (int share : new int[] {1, 500, 990, 999, 1000}) System.out.println(all.quantile(share));
        }""")
    least, *middle, worst = map(int, minijvm.run(tmp_path / "Main.mj", gc="serial").stdout.split())
    assert (least, worst) == (100, 10_000**2)
    assert all(rank**2 <= ns < rank**2 * 1.008 for ns, rank in zip(middle, (5000, 9900, 9990), strict=True))


def test_the_live_set_program_keeps_its_nodes(tmp_path):
    outcome = Runner(tmp_path).run(Job(latency.live_set(8), "serial"))
    full = [pause for pause in outcome.stats["pauses"] if pause["kind"] == "full"]
    assert len(full) == 3
    assert full[-1]["used_after"] == pytest.approx(8 * MB, rel=0.05)


def test_every_service_compiles():
    assert {row.trial.source.stem for row in latency.latency()[0].rows} <= set(
        minijvm.compile(latency.SERVICES)
    )


@pytest.mark.long
@pytest.mark.parametrize("row", suites.select(LATENCY, ["2x"])[0].rows, ids=lambda row: row.name)
def test_a_service_prints_real_javas_checksums_and_its_times(row, tmp_path):
    outcome = Runner(tmp_path).run(Job(row.trial._replace(flags=("-Xmx400m",)), "serial"))
    times = [readings.printed_ms(label)(outcome) for label in ("median", "p99", "p99.9", "worst", "serving")]
    assert times == sorted(times)
