"""minijvm on an emulated AArch64. `tests/aarch64/run` runs all of these, and `.ci/run` the slice.

The emulator keeps the host's order of loads and stores. `tests/trust` checks what AArch64 may reorder.
"""

import json
import mmap
import os
import re
import zlib
from pathlib import Path

import pytest
from aarch64 import emulator
from programs_support import COLLECTORS, TIERS, header_of, line_of
from tools.crashing import REPORTS

from minijvm.platform.addresses import HEAP_START
from minijvm.platform.libc import MADV_NOHUGEPAGE

pytestmark = [
    pytest.mark.long,
    pytest.mark.whole,
    pytest.mark.skipif(not emulator.FOLDER, reason="needs $MINIJVM_AARCH64: see tests/aarch64/run"),
]

TESTS = Path(__file__).parents[1]
PROGRAMS = TESTS / "programs"
CAPTURED = {"capture_output": True, "encoding": "utf-8"}
MAIN_COLLECTORS = ("serial", "g1", "shenandoah", "zgc")
CONFORMANCE = [
    f"{folder}/{path.stem}"
    for folder in ("core", "java", "threads", "found", "tiers")
    for path in sorted((PROGRAMS / folder).glob("*.out"))
]
SAMPLE = ["core/DeepRoots", "core/ArrayCopyBarriers", "threads/MovingMonitors"]
LARGE_PAGE_BYTES = 64 << 10


@pytest.fixture
def beyond_the_slice(request):
    if not request.config.getoption("--all-variants"):
        pytest.skip("tests/aarch64/run runs this")


def check_program(name, gc, tier="usual", **machine):
    path = PROGRAMS / f"{name}.mj"
    header, given = header_of(path), path.with_suffix(".in")
    flags = [f"-Xmx{header.get('heap', '32m')}", *header.get("options", "").split(), *TIERS[tier].split()]
    words = ["run", "--quiet", "--verify", f"--gc={gc}", *flags, path, "--", *header.get("args", "").split()]
    stdin = given.read_text("utf-8") if given.exists() else ""
    result = emulator.minijvm(*words, input=stdin, **CAPTURED, **machine)
    assert result.returncode == int(header.get("exit", 0)), result.stderr
    assert "optimising compiler" not in result.stderr
    assert result.stdout == path.with_suffix(".out").read_text("utf-8")


def succeed(*words, **options):
    result = emulator.minijvm(*words, input="", **CAPTURED, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


# The slice


@pytest.mark.parametrize("gc", ["serial", "zgc"])
def test_roots_exceptions_and_threads(gc):
    check_program("core/DeepRoots", gc)
    check_program("jit/FramesAndRoots", gc, "ahead")
    check_program("threads/MovingMonitors", gc)


def test_the_emulated_vm_compiles_a_hot_loop_itself():
    flags = ["--quiet", "--verify", "--gc=serial", "-Xmx32m", "-Xbatch", "-XX:+PrintCompilation"]
    output = succeed("run", *flags, emulator.ROOT / "programs/Shapes.mj")
    assert re.search(r"% +4 +Shapes::fill", output) and output.endswith("\n200\n")


def check_with_large_pages(name, gc, log):
    """QEMU does not refuse an address that is not aligned, as Linux would. So we read its log of calls."""
    asked = emulator.python("import mmap; print(mmap.PAGESIZE)", page_bytes=LARGE_PAGE_BYTES, **CAPTURED)
    if asked.stdout == f"{mmap.PAGESIZE}\n":
        pytest.skip("QEMU 9 and later cannot pretend to have larger pages")
    tracing = {"QEMU_STRACE": "1", "QEMU_LOG_FILENAME": str(log)}
    check_program(name, gc, page_bytes=LARGE_PAGE_BYTES, qemu=tracing)
    calls = re.findall(r"\b(mmap|munmap|mprotect|madvise)\((0x[0-9a-f]+),", log.read_text("latin-1"))
    assert {call for call, _ in calls} == {"mmap", "munmap", "mprotect", "madvise"}
    assert [each for each in calls if int(each[1], 16) % LARGE_PAGE_BYTES] == []
    advice = re.findall(rf"\bmadvise\(0x0*{HEAP_START:x},\d+,(\w+)", log.read_text("latin-1"))
    assert advice[0] in ("MADV_NOHUGEPAGE", str(MADV_NOHUGEPAGE))  # A huge page would have 512 MB.


def test_pages_of_64_kb(tmp_path):
    check_with_large_pages("core/DeepRoots", "shenandoah", tmp_path / "calls")


# The rest


@pytest.mark.parametrize("gc", MAIN_COLLECTORS)
@pytest.mark.parametrize("name", CONFORMANCE)
def test_conformance(name, gc, beyond_the_slice):
    """Each program starts in the baseline under two collectors, and is optimised ahead under the others."""
    is_ahead = (zlib.crc32(name.encode()) + MAIN_COLLECTORS.index(gc)) % 2 and not name.startswith("tiers")
    check_program(name, gc, "ahead" if is_ahead else "usual")


@pytest.mark.parametrize("gc", [gc for gc in COLLECTORS if gc not in MAIN_COLLECTORS])
def test_a_sample_under_each_other_collector(gc, beyond_the_slice):
    for name in SAMPLE:
        check_program(name, gc)


@pytest.mark.parametrize("gc", [*MAIN_COLLECTORS, "parallel", "g1-jep522", "v8", "immix"])
def test_a_sample_with_pages_of_64_kb(gc, tmp_path, beyond_the_slice):
    for name in SAMPLE:
        check_with_large_pages(name, gc, tmp_path / "calls")


def test_a_processor_without_the_atomic_instructions(beyond_the_slice):
    check_program("threads/MovingMonitors", "serial", has_atomics=False)


def test_with_39_bits_of_address_one_thread_too_many_is_refused(tmp_path, beyond_the_slice):
    source = tmp_path / "Main.mj"
    source.write_text("""
        void main() {
            int count = 0;
            try {
                for (; count < 300; count++) {
                    Thread thread = new Thread(() -> java.util.concurrent.locks.LockSupport.park());
                    thread.setDaemon(true);
                    thread.start();
                }
            } catch (OutOfMemoryError e) {
                System.gc();
            }
            System.out.println(count);
        }""")
    count = succeed("run", "--gc=serial", "--verify", "-Xmx32m", source, qemu={"QEMU_RESERVED_VA": "512G"})
    assert 200 < int(count) < 224


def test_code_is_replaced_all_the_time(beyond_the_slice):
    check_program("jit/ReplacedLoops", "serial", "changing")


def test_from_an_empty_cache_with_no_help_from_the_host(tmp_path, monkeypatch, beyond_the_slice):
    source = tmp_path / "Main.mj"
    source.write_text("""
        public class Main {
            public static void main(String[] args) {
                double third = 1.0 / (args.length + 3);
                System.out.println(System.getProperty("os.arch") + " " + (third * 3 - 1));
                System.out.println(Long.MIN_VALUE / (args.length - 1));
                System.out.println(1 / args.length);
            }
        }""")
    monkeypatch.setenv("MINIJVM_CACHE", str(tmp_path / "cache"))
    result = emulator.python(
        emulator.MAIN, "run", "--gc=serial", "-XX:-TieredCompilation", source, **CAPTURED
    )
    # A fused multiply and add would not round the product to 1.
    assert (result.returncode, result.stdout) == (1, f"aarch64 0.0\n{-(2**63)}\n")
    assert "java.lang.ArithmeticException: / by zero" in result.stderr


# If x86-64 cannot have an address, QEMU tells the program that it has touched null.
@pytest.mark.parametrize(
    ("mistake", "comment", "cause"), [r for r in REPORTS if r[1] != "impossible address"]
)
def test_a_crash_names_its_line(mistake, comment, cause, beyond_the_slice):
    collector, program = TESTS / "tools/crashing.py", TESTS / "tools/Walk.mj"
    words = ["run", "--gc", collector, "-Xmx32m", f"-XX:Mistake={mistake}", program, 0]
    result = emulator.minijvm(*words, input="", **CAPTURED)
    line = line_of(collector.read_text(), f"# {comment}")
    assert result.returncode == 70 and f"{collector}:{line}: error: {cause}" in result.stderr


def test_inspect_the_viewer_and_a_demo(tmp_path, beyond_the_slice):
    program = emulator.ROOT / "programs/OldToYoung.mj"
    assert "strb" in succeed("inspect", "--gc=serial", program)
    succeed("view", "--gc=serial", "-o", tmp_path / "heap.html", program)
    assert os.path.getsize(tmp_path / "heap.html") > 10_000
    assert json.loads(succeed("demo", "1", "--json"))


@pytest.mark.parametrize("lab", ["card-marking", "root-maps"])
def test_a_lab_is_graded(lab, tmp_path, beyond_the_slice):
    # The grader's limits on time are meant for a real processor.
    grader = f"from minijvm.labs import sandbox; sandbox._BUILDING_SECONDS *= 20\n{emulator.MAIN}"
    assert emulator.python(emulator.MAIN, "lab", "start", lab, tmp_path, **CAPTURED).returncode == 0
    (tmp_path / "answer.py").write_bytes((TESTS / f"labs/answers/{lab}.py").read_bytes())
    result = emulator.python(grader, "lab", "check", tmp_path, "--seconds", 60, **CAPTURED)
    assert result.returncode == 0, result.stdout + result.stderr
