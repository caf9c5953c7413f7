"""What the command line means, and how a wrong one is refused. Nothing is compiled here."""

import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minijvm.cli import commands, status_of
from minijvm.cli.words import plain_run
from minijvm.gc.observe.log import Decorator, Level, Tags
from minijvm.tools.errors import UsageError
from minijvm.tools.options import xlog
from minijvm.tools.options.resolving import Options, resolve
from minijvm.tools.options.vm_options import ALL_FLAGS
from minijvm.tools.running import launcher


@pytest.fixture
def launched(monkeypatch):
    def parse(*words):
        calls = []
        monkeypatch.setattr(launcher, "launch", lambda *call: calls.append(call) or 0)
        assert status_of(["run", *words]) == 0
        assert commands.invoke(["run", *words]) == 0
        without_click, through_click = calls
        assert without_click == through_click
        return without_click

    return parse


def test_options_stand_before_or_after_the_program(launched):
    program, args, options = launched("-Xmx64m", "P.mj", "a", "--gc", "serial", "-ea", "b", "--stress=3")
    assert (program, args) == ("P.mj", ("a", "b"))
    assert (options.gc, options.vm_options, options.stress) == ("serial", ("-Xmx64m", "-ea"), 3)


def test_negative_numbers_and_all_after_two_dashes_are_arguments(launched):
    _, args, options = launched("P.mj", "-1", "-.5", "-1e9", "-", "", "--", "--verify", "-Xmx1g", "--", "-h")
    assert args == ("-1", "-.5", "-1e9", "-", "", "--verify", "-Xmx1g", "--", "-h")
    assert (options.verify, options.vm_options) == (False, ())


def test_javas_spellings(launched):
    assert launched("-cp", "a:b.jar:", "Main")[2].class_path == ("a:b.jar:",)
    assert launched("-classpath", "-Dir", "Main")[2].class_path == ("-Dir",)
    assert launched("-jar", "app.jar")[0] == "app.jar"


def configured(*words, **options):
    return resolve(Options(vm_options=words, **options))


def test_sizes_and_switches():
    found = configured(
        "-Xmx1g", "-Xmx64M", "-Xms32768k", "-Xmn8m", "-XX:+UseSerialGC", "-XX:+UseCondCardMark"
    )
    sizes = [found.flags[name] >> 20 for name in ("MaxHeapSize", "InitialHeapSize", "NewSize", "MaxNewSize")]
    assert sizes == [64, 32, 8, 8]
    assert (found.settings.build.collector, found.settings.build.conditional_card_mark) == ("serial", True)


def test_properties_assertions_and_stack():
    vm = configured("-Da=1", "-Da=b=c", "-Dempty", "-ea", "-Xss512k").vm
    assert (vm.properties, vm.enable_assertions, vm.stack_bytes) == (
        {"a": "b=c", "empty": ""},
        True,
        512 << 10,
    )


def test_use_g1_suits_either_g1():
    assert configured("-XX:+UseG1GC", gc="g1-jep522").settings.build.collector == "g1-jep522"


def test_dropping_a_barrier_implies_verification():
    found = configured(drop_barrier=["post@12", "pre"]).settings
    assert found.build.verify
    assert found.dropped == (("post", 12), ("pre", None))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-XX:+UseCondCardMak", "no such flag; did you mean UseCondCardMark?"),
        ("-XX:+useserialgc", "did you mean UseSerialGC?"),
        ("-XX:UseTLAB=1", "UseTLAB is a switch: write -XX:+UseTLAB"),
        ("-XX:+NewRatio", "NewRatio takes a number"),
        ("-XX:MaxTenuringThreshold=99", "must be from 0 to 16"),
        ("-XX:+UseParNewGC", "a HotSpot collector that minijvm does not have"),
        ("-XX:+UseSerialGC --gc g1", "-XX:+UseSerialGC and --gc g1 choose different collectors"),
        ("-Xmx1.5g", "-Xmx1.5g: expected a whole number"),
        ("-Xmx99t", "MaxHeapSize is 101376g"),
        ("-XMx64m", "did you mean -Xmx64m?"),
        ("-Xss1k", "a stack must have from 64k to 1g"),
        ("-Xlog:gc+haep", "invalid tag 'haep' in log selection; did you mean heap?"),
        ("-Xlog:gc=degub", "did you mean debug?"),
        ("-Xlog:gc::uptme", "did you mean uptime?"),
        ("-Xlog:gc:stdout::filecount=2", "invalid option 'filecount=2' for stdout"),
        ("--gc seral", "did you mean serial?"),
        ("--verfy", "did you mean --verify?"),
        ("-n", "to pass it to the program, put -- before it"),
        ("--stress 0", "--stress"),
        ("--stats", "--stats needs a value"),
        ("--stats /no/such/folder/s.json", "there is no folder /no/such/folder"),
        ("--stats Main.java", "'Main.java': that is a program's name"),
        ("-Xlog:gc:Main.mj", "'Main.mj': that is a program's name"),
        ("--stats=", "the file's name is empty"),
        ("\u2013gc serial", "typographic dash"),
        ("\u2212Xmx64m", "typographic dash"),
        ("-xmx64m", "did you mean -Xmx64m?"),
        ("-xx:+UseG1GC", "did you mean -XX:+UseG1GC?"),
        ("-Xmx 64m", "no space: as in -Xmx64m"),
        ("--drop-barrier post@x", "write post, pre, store or load, and add @LINE"),
        ("--drop-barrier pre --gc serial", "serial has no pre-write barrier"),
        ("--barrier none.py", "--barrier none.py: no such file"),
        ("", "Missing.mj: no such file or folder"),
    ],
)
def test_refusals(words, message, capsys):
    assert status_of(["run", "Missing.mj", *words.split()]) == 2
    out, err = capsys.readouterr()
    assert out == ""
    assert err.startswith("minijvm: error: ")
    assert message in err


@pytest.mark.parametrize("word", ["-XX:+UseNUMA", "-XX:MaxMetaspaceSize=1g", "-Xshare:off"])
def test_hotspots_other_options_are_named_as_such(word, capsys):
    configured(word)
    assert "a HotSpot" in capsys.readouterr().err


def test_an_old_logging_flag_leads_to_its_tag(capsys):
    configured("-XX:+PrintTenuringDistribution")
    assert "Use -Xlog:gc+age=trace" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("-Xmx64m Main.java 7", 2, "as in: minijvm run -Xmx64m Main.java 7"),
        ("Main.mj", 2, "as in: minijvm run Main.mj"),
        ("compile A.java B.java", 2, "B.java: compile takes one PROGRAM only"),
        ("help inspect", 0, "Usage: minijvm inspect"),
        ("lab", 0, "Usage: minijvm lab"),
        ("-version", 0, "minijvm "),
    ],
)
def test_habits_from_java(words, status, message, capsys):
    assert status_of(words.split()) == status
    assert message in "".join(capsys.readouterr())


def test_print_flags_final(capsys):
    assert status_of(["run", "-XX:+PrintFlagsFinal", "-Xmx64m", "--gc", "serial"]) == 0
    rows = {line.split()[1]: line.split() for line in capsys.readouterr().out.splitlines()[1:]}
    assert rows.keys() == ALL_FLAGS.keys()
    assert " ".join(rows["MaxHeapSize"]) == "size_t MaxHeapSize = 67108864 {product} {command line}"
    assert (rows["UseSerialGC"][3], rows["NewRatio"][-1], rows["NewSize"][-1]) == (
        "true",
        "{default}",
        "{ergonomic}",
    )


def test_a_fault_of_ours_is_no_traceback(monkeypatch, capsys):
    monkeypatch.delenv("MINIJVM_TRACEBACK", raising=False)
    monkeypatch.setattr(launcher, "launch", lambda *call: 1 // 0)
    assert status_of(["run", "P.mj"]) == 70
    assert capsys.readouterr().err.startswith("minijvm: internal error: ZeroDivisionError")


def levels(*words):
    (output,) = xlog.parse(configured(*words).vm.logs)
    return {tags: level for tags, level in output.levels.items() if level}


def test_a_selector_matches_its_tag_set_exactly_unless_it_has_a_star():
    assert levels("-Xlog:gc") == levels("-verbose:gc") == levels("-XX:+PrintGC") == {Tags.GC: Level.INFO}
    assert levels("-verbosegc") == {Tags.GC: Level.INFO}
    assert plain_run(["run", "-verbosegc", "A.mj"])[2].vm_options == ("-verbosegc",)
    assert levels("-Xlog:heap+GC=debug") == {Tags.GC_HEAP: Level.DEBUG}
    assert levels("-Xlog:gc+heap*") == {Tags.GC_HEAP: Level.INFO, Tags.GC_HEAP_EXIT: Level.INFO}
    assert levels("-Xlog") == dict.fromkeys(Tags, Level.INFO)
    assert levels("-XX:+PrintGCDetails").keys() == set(Tags) - {Tags.SAFEPOINT, Tags.STRINGDEDUP}


def test_the_last_matching_selector_wins():
    assert levels("-Xlog:gc+heap*=trace,gc+heap=off") == {Tags.GC_HEAP_EXIT: Level.TRACE}
    assert levels("-Xlog:gc=trace", "-Xlog:gc=debug") == {Tags.GC: Level.DEBUG}
    assert levels("-Xlog:gc*", "-Xlog:disable", "-Xlog:gc+age") == {Tags.GC_AGE: Level.INFO}


def test_outputs_decorators_and_options():
    first, second = xlog.parse(
        ['-Xlog:gc:file="a:b.log":tg,time:filecount=2,filesize=1M', "-Xlog:gc:stderr:none"]
    )
    assert (first.name, first.decorators) == ("file=a:b.log", {Decorator.TAGS, Decorator.TIME})
    assert (first.file_count, first.file_bytes) == (2, 1 << 20)
    assert (second.name, second.decorators) == ("stderr", set())


def test_hotspots_other_tags_only_warn(capsys):
    assert levels("-Xlog:gc,metaspace") == {Tags.GC: Level.INFO}
    assert "nothing is logged under metaspace" in capsys.readouterr().err


def test_an_earlier_log_file_is_kept(tmp_path):
    path = tmp_path / "gc.log"
    path.write_text("earlier")
    assert xlog._archive(os.fspath(path), 5) == 0
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("gc.log.0", "earlier")]


PIECES = [
    *'+-=:,*"0189kmg \n²',
    "gc",
    "heap",
    "all",
    "file=",
    "trace",
    "filesize=",
    "NewSize",
    "UseTLAB",
    "9" * 30,
]


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(
    st.sampled_from(["-X", "-XX:", "-Xlog:", "-Xmx", "-Xmn", "-Xss", "-D", "-XX:G1HeapRegionSize="]),
    st.lists(st.sampled_from(PIECES), max_size=8),
)
def test_any_option_is_taken_or_refused(prefix, pieces):
    try:
        found = configured(prefix + "".join(pieces))
        xlog.parse(found.vm.logs)
    except UsageError as error:
        assert str(error)
    else:
        assert found.flags["MaxNewSize"] < found.flags["MaxHeapSize"]
