"""The system says no, or the user does. Each ends in a clear message, and leaves nothing half done."""

import gc
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest
from programs_support import SECONDS, command

import minijvm
from minijvm.cli import status_of
from minijvm.gc.interface import vm
from minijvm.gc.spaces import c_heap
from minijvm.lowlevel import Address
from minijvm.tools.building.cache import Cache
from minijvm.tools.running import children
from trust.fuzzing import BARRIERS, CHURN, CHURN_PRINTS

SHARED_RUNTIME = ("--gc=serial", "--verify", "--quiet")
ENDLESS = """
public class Main {
    public static void main(String[] args) {
        Object[] list = null;
        for (int i = 0; i < 100_000; i++) list = new Object[] {list};
        if (args.length == 0) System.out.println("collecting");
        while (args.length == 0) System.gc();
        synchronized (args) {
            try {
                while (true) new Thread(() -> { synchronized (args) {} }).start();
            } catch (OutOfMemoryError e) {
                System.out.println(e.getMessage());
            }
        }
    }
}
"""


def limited(kind, amount, **variables):
    """Under a limit on files, CPython would leave half a .pyc for every later test to trip on."""
    return {
        "preexec_fn": lambda: resource.setrlimit(kind, (amount, amount)),
        "env": os.environ | variables | {"PYTHONDONTWRITEBYTECODE": "1"},
    }


@pytest.fixture(scope="module")
def endless(tmp_path_factory):
    path = tmp_path_factory.mktemp("endless") / "Main.mj"
    path.write_text(ENDLESS)
    return path


@pytest.fixture(scope="module")
def churn():
    """Compiled already, so that a limit strikes the run."""
    assert command("run", *SHARED_RUNTIME, CHURN).stdout == CHURN_PRINTS
    return CHURN


def test_a_heap_that_the_system_refuses(churn):
    child = command("run", *SHARED_RUNTIME, "-Xmx8g", churn, **limited(resource.RLIMIT_AS, 2 << 30))
    assert (child.returncode, child.stdout) == (70, "")
    assert "the system refused 8192 MB of address space; try a smaller -Xmx" in child.stderr


@pytest.mark.parametrize("ask", [c_heap.allocate, partial(c_heap.resize, Address(0))], ids=["new", "resized"])
def test_memory_that_the_c_library_refuses(ask, monkeypatch):
    monkeypatch.setattr(vm, "fail", lambda place, message: sys.exit(f"{place}: {message}"))
    with pytest.raises(SystemExit, match="a work list: the system has no memory left"):
        ask(1 << 62, "a work list")


def test_a_compilers_thread_that_the_system_refuses(tmp_path, monkeypatch, capsys):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    (tmp_path / "New.mj").write_text(f"class New{os.urandom(8).hex()} {{}}")
    assert status_of(["check", str(tmp_path / "New.mj")]) == 70
    assert capsys.readouterr().err.startswith("minijvm: error: the system refuses to start a thread")


def test_a_thread_that_the_system_refuses(endless):
    words = ("run", *SHARED_RUNTIME, "-Xmx32m", "-Xss256m", endless, "threads")
    child = command(*words, **limited(resource.RLIMIT_AS, 8 << 30))
    assert (child.returncode, child.stderr) == (0, "")
    assert child.stdout.startswith("unable to create native thread")


def test_a_full_disk_leaves_the_earlier_stats_and_the_programs_output(churn, tmp_path):
    (tmp_path / "stats.json").write_text("earlier")
    words = ("run", *SHARED_RUNTIME, "--stats", tmp_path / "stats.json", churn)
    child = command(*words, **limited(resource.RLIMIT_FSIZE, 20))
    assert (child.returncode, child.stdout) == (2, CHURN_PRINTS)
    assert child.stderr.endswith("stats.json': File too large\n")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("stats.json", "earlier")]


def test_a_full_disk_leaves_a_linked_file_whole(churn, tmp_path):
    (tmp_path / "stats.json").write_text("earlier")
    (tmp_path / "link.json").symlink_to("stats.json")
    words = ("run", *SHARED_RUNTIME, "--stats", tmp_path / "link.json", churn)
    assert command(*words, **limited(resource.RLIMIT_FSIZE, 20)).returncode == 2
    assert (tmp_path / "stats.json").read_text() == "earlier"


def test_a_full_disk_leaves_no_part_of_a_lab(tmp_path):
    words = ("lab", "start", "card-marking", tmp_path)
    child = command(*words, **limited(resource.RLIMIT_FSIZE, 100))
    assert (child.returncode, list(tmp_path.iterdir())) == (2, [])
    assert command(*words).returncode == 0


def test_a_listing_on_a_full_disk_is_no_success():
    with open("/dev/full", "w") as full:
        child = command("lab", "list", capture_output=False, stdout=full, stderr=subprocess.PIPE)
    assert child.returncode == 70
    assert child.stderr.endswith("No space left on device\n")


def test_a_damaged_cache_on_a_full_disk(churn, tmp_path):
    """The program is compiled again, and nothing of it can be saved."""
    entries = tmp_path / "cache/minijvm-entries"
    entries.parent.mkdir(0o700)
    shutil.copytree(Cache.of_user().folder, entries, copy_function=_copy_all_but_programs)
    before = set(entries.rglob("*"))
    full = limited(resource.RLIMIT_FSIZE, 20, MINIJVM_CACHE=str(entries.parent))
    child = command("run", *SHARED_RUNTIME, churn, **full)
    assert (child.returncode, child.stdout, child.stderr) == (0, CHURN_PRINTS, "")
    assert set(entries.rglob("*")) <= before


def _copy_all_but_programs(source, target):
    with suppress(FileNotFoundError):  # Other tests are using that cache.
        if os.path.basename(source).startswith(("program-", "classes-")):
            Path(target).write_text("damaged")
        else:
            shutil.copy(source, target)


def test_a_log_on_a_full_disk_does_not_stop_the_program(churn, tmp_path):
    words = ("run", *SHARED_RUNTIME, f"-Xlog:gc*:file={tmp_path}/gc.log", churn)
    child = command(*words, **limited(resource.RLIMIT_FSIZE, 20))
    assert (child.returncode, child.stdout) == (0, CHURN_PRINTS)


def test_ctrl_c_in_a_pause_leaves_whole_records(endless, tmp_path):
    words = ["run", *SHARED_RUNTIME, "-Xmx32m", "-Xlog:gc", f"--stats={tmp_path}/stats.json", endless]
    with subprocess.Popen(
        [sys.executable, "-m", "minijvm", *words], stdout=subprocess.PIPE, text=True
    ) as child:
        next(line for line in child.stdout if "Pause Full" in line)  # From here on it does little but pause.
        child.send_signal(signal.SIGINT)
        assert child.wait(SECONDS) == 130
    pauses = json.loads((tmp_path / "stats.json").read_text())["pauses"]
    assert pauses[-1]["kind"] == "full"
    assert all(pause["ms"] > 0 and pause["used_after"] > 0 for pause in pauses)


@pytest.mark.long
def test_many_runs_leave_nothing_in_the_calling_process(churn):
    def held():
        gc.collect()
        return os.listdir("/proc/self/fd"), threading.active_count(), len(gc.get_objects())

    def run():
        assert minijvm.run(churn, gc="serial", verify=True).stdout == CHURN_PRINTS

    run()
    files, threads, objects = held()
    for _ in range(5):
        run()
    assert held()[:2] == (files, threads)
    assert held()[2] < objects + 5


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_endless_output_does_not_fill_the_calling_process(endless, monkeypatch, stream):
    monkeypatch.setattr(children, "MAX_OUTPUT_BYTES", 10_000)
    options = ["-Xmx32m", f"-Xlog:gc*:{stream}"]
    result = minijvm.run(endless, gc="serial", verify=True, vm_options=options, timeout=SECONDS)
    assert (result.status, len(getattr(result, stream))) == (141, 10_000)


def test_a_vm_that_the_system_kills_is_an_error_in_the_calling_process(churn, tmp_path):
    (tmp_path / "killed.py").write_text("import os\nos.kill(os.getpid(), 9)")
    with pytest.raises(minijvm.Error, match="the VM was killed"):
        minijvm.run(churn, gc="serial", verify=True, barrier=tmp_path / "killed.py")


def test_a_program_and_a_barrier_as_windows_saves_them(tmp_path):
    folder = tmp_path / "Übung 1 (neu)"
    folder.mkdir()
    for name, original in (("mein Programm.mj", CHURN), ("Schranke für 100%.py", BARRIERS / "card_mark.py")):
        text = original.read_text("utf-8").replace("    ", "\t").rstrip()
        (folder / name).write_text(text, "utf-8-sig", newline="\r\n")
    child = command(
        "run", *SHARED_RUNTIME, "-Xmn64k", "--barrier", "Schranke für 100%.py", "mein Programm.mj", cwd=folder
    )
    assert (child.returncode, child.stdout, child.stderr) == (0, CHURN_PRINTS, "")
