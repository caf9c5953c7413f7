"""Heap dumps hold what the program holds, and are written as HotSpot writes its own."""

import contextlib
import html
import os
import re
import resource
import shutil
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest
from programs_support import command, line_of, run_file

from minijvm.classfile.descriptors import java_class_name

from .hprof_reader import Dump

HERE = Path(__file__).parent
DUMPED, SHAPES = HERE / "Dumped.mj", HERE / "Shapes.mj"
ON_ERROR = "-XX:+HeapDumpOnOutOfMemoryError"
JHAT = shutil.which("jhat", path=os.environ.get("MINIJVM_JDK8", "") + "/bin") or shutil.which("jhat")


def dump_on_error(path, gc="serial"):
    return run_file(DUMPED, gc=gc, vm_options=[ON_ERROR, f"-XX:HeapDumpPath={path}"], explain_heap=True)


def place_of(method, marker):
    return f"Dumped.{method}(Dumped.mj:{line_of(DUMPED.read_text('utf-8'), marker)})"


@pytest.mark.parametrize(
    "gc", ["serial", *(pytest.param(gc, marks=pytest.mark.long) for gc in ("zgc", "shenandoah"))]
)
def test_values_threads_and_roots(tmp_path, gc):
    result = dump_on_error(path := tmp_path / "é dump.hprof", gc)
    assert re.sub(r"\d+\.\d{3} secs", "T secs", result.stdout).splitlines() == [
        "before",
        "java.lang.OutOfMemoryError: Java heap space",
        f"Dumping heap to {path} ...",
        f"Heap dump file created [{path.stat().st_size} bytes in T secs]",
        *["caught 777"] * 2,
    ]
    assert path.stat().st_mode & 0o777 == 0o600
    dump = Dump(path)
    statics = dump.statics_of("Dumped")
    assert (statics["UNUSED"], statics["counter"], dump.text_of(statics["LITERAL"])) == (42, -5, "a literal")
    fields = dump.fields_of(statics["sample"])
    numbers = {"big": 0x0102030405060708, "yes": True, "small": -2, "letter": ord("λ"), "half": -300}
    assert fields.items() >= (numbers | {"number": 123456789, "single": 1.5, "precise": -2.25}).items()
    assert (dump.text_of(fields["latin"]), dump.text_of(fields["wide"])) == ("grüßgrüß", "λ-λ-")
    assert (dump.arrays[fields["halves"]], dump.arrays[fields["doubles"]]) == ([1, -2], [0.5])
    assert dump.arrays[fields["row"]] == [statics["sample"], 0, dump.instances[statics["sample"]][0]]
    assert dump.fields_of(fields["weak"])["referent"] == fields["row"]
    assert dump.class_names[dump.instances[fields["type"]][0]] == "java/lang/Class"

    threads = {dump.text_of(dump.fields_of(root[1])["name"]): root for root in dump.roots if root[0] == 8}
    assert dump.traces[threads["main"][3]] == [place_of("main", "This fails.")]
    assert place_of("waitForEver", "The sleeper stands here.") in dump.traces[threads["sleeper"][3]]
    assert (7, statics["sample"]) in dump.roots
    assert [root[2:] for root in dump.roots if len(dump.arrays.get(root[1], ())) == 777] == [
        (threads["main"][2], 0)
    ]
    assert {root[1] for root in dump.roots} <= {*dump.instances, *dump.arrays, *dump.classes}
    assert dump.counts.total() - dump.counts["java/lang/Class"] == sum(c.objects for c in result.heap.classes)


def test_the_program_asks_for_dumps(tmp_path):
    paths = [tmp_path / name for name in ("a.hprof", "a.hprof", "a.bin", "missing/a.hprof", "λ.hprof")]
    assert run_file(DUMPED, paths, gc="serial").stdout.splitlines()[1:] == [
        "java.io.IOException: File exists",
        "java.lang.IllegalArgumentException: heapdump file must have .hprof extension",
        "java.io.IOException: No such file or directory",
    ]
    assert [Dump(path).counts["Dumped$Sample"] for path in sorted(tmp_path.iterdir())] == [1, 1]


def run_in(folder, *options, **how):
    return command("run", SHAPES, "caught", "--gc=serial", "--verify", "-Xmx32m", *options, cwd=folder, **how)


@pytest.mark.parametrize(
    ("given", "name"),
    [(None, r"java_pid\d+\.hprof"), ("dumps", r"dumps/java_pid\d+\.hprof"), ("a%p", r"a\d+")],
)
def test_the_name_of_the_file(tmp_path, given, name):
    (tmp_path / "dumps").mkdir()
    done = run_in(tmp_path, ON_ERROR, *[f"-XX:HeapDumpPath={given}"] * bool(given))
    dump = Dump(tmp_path / re.search(f"Dumping heap to ({name}) ...\n", done.stdout)[1])
    assert [dump.text_of(dump.fields_of(root[1])["name"]) for root in dump.roots if root[0] == 8] == ["main"]


def test_a_dump_that_fails_leaves_the_program_running(tmp_path):
    def ending(path, **how):
        return run_in(tmp_path, ON_ERROR, f"-XX:HeapDumpPath={path}", **how).stdout.splitlines()[2:]

    (tmp_path / "mine").write_text("precious")
    (tmp_path / "link").symlink_to("elsewhere")
    assert ending("mine") == ["Unable to create mine: File exists", "caught"]
    assert ending("link") == ["Unable to create link: File exists", "caught"]
    assert ending("no/dump") == ["Unable to create no/dump: No such file or directory", "caught"]
    assert re.fullmatch(
        r"Unable to create no/java_pid\d+\.hprof: No such file or directory", ending("no/")[0]
    )
    assert ((tmp_path / "mine").read_text(), (tmp_path / "elsewhere").exists()) == ("precious", False)
    whole = int(re.search(r"(\d+) bytes", ending("whole")[0])[1])
    for room in (100, whole - 100):  # The first ends among the classes, and the second among the objects.
        limited = ending(
            room, preexec_fn=lambda room=room: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        )
        assert limited == ["Dump file is incomplete: File too large", "caught"]


def test_the_log_of_safepoints_names_the_dump(tmp_path):
    assert run_in(tmp_path, ON_ERROR, "-Xlog:safepoint").stdout.count('Safepoint "HeapDumper"') == 1


def test_the_flag_takes_a_text():
    shown = command("run", "-XX:HeapDumpPath=a b", "-XX:+PrintFlagsFinal").stdout
    assert re.search(r"ccstr HeapDumpPath += a b +\{product\} \{command line\}", shown)
    assert "write -XX:HeapDumpPath=TEXT" in command("run", SHAPES, "-XX:+HeapDumpPath").stderr


@contextlib.contextmanager
def jhat_serving(path):
    """Start jhat, and give a function that reads one of its pages."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    words = [JHAT, "-port", str(port), str(path)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            said = "".join(iter(lambda: server.stdout.readline().replace("Server is ready.\n", ""), ""))
            assert "Started HTTP server" in said and "WARNING" not in said, said
            for _ in range(600):  # It says that it is ready before it listens.
                with (
                    contextlib.suppress(ConnectionRefusedError),
                    socket.create_connection(("127.0.0.1", port)),
                ):
                    break
                time.sleep(0.1)
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            yield (
                lambda page: (
                    opener.open(f"http://127.0.0.1:{port}/{page}", timeout=60).read().decode("latin-1")
                )
            )
        finally:
            server.kill()


@pytest.mark.long
@pytest.mark.skipif(JHAT is None, reason="needs JDK 8's jhat")
@pytest.mark.parametrize("gc", ["g1", "zgc"])
def test_jhat_counts_what_we_count(tmp_path, gc):
    result = dump_on_error(tmp_path / "dump.hprof", gc)
    with jhat_serving(tmp_path / "dump.hprof") as page:
        rows = re.findall(r">class ([^<]*)</a>\s*</td>\s*<td>\s*(\d+)", page("histo/"))
        roots = page("showRoots/")
        traces = [page(link) for link in re.findall(r'href="[^"]*?(rootStack/\w+)"', roots)]
    counts = {java_class_name(html.unescape(name).replace(".", "/")): int(n) for name, n in rows if n != "0"}
    del counts["java.lang.Class"]  # These lie outside our heap.
    assert counts == {each.class_name: each.objects for each in result.heap.classes}
    assert "Static reference from Dumped.sample" in roots
    assert any("Dumped.mj" in trace for trace in traces)
