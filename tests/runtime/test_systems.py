"""A program with threads starts on every ordinary Linux, and under its usual limits.

A limit is set for one process, or read from a mock file. $MINIJVM_OLD_GLIBC names a conda environment with
glibc 2.28 and a Python for it; `.ci/run` makes one.
"""

import os
import re
import resource
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from programs_support import SECONDS

import minijvm
from minijvm.gc.flags import GB, MB
from minijvm.platform import container
from minijvm.platform.addresses import FIRST_STACK_BLOCK, PROGRAM_POSITIONS, STACK_BLOCK_BYTES

CROWD = Path(__file__).with_name("Crowd.mj")
OLD_GLIBC = os.environ.get("MINIJVM_OLD_GLIBC")
SYSTEM_PYTHON = Path("/usr/bin/python3")
PACKAGE = Path(minijvm.__file__).parent
IMPORTS = os.pathsep.join([str(PACKAGE.parent), sysconfig.get_path("platlib")])

# Compiling under an emulator takes minutes, so these runs share machine code that suits every x86-64.
ONE_CACHE_KEY = "from minijvm.tools.building import cache; cache.toolchain = lambda: ('any x86-64',)\n"
FOR_ANY_PROCESSOR = f"""{ONE_CACHE_KEY}
import llvmlite.binding as llvm
llvm.get_host_cpu_name, llvm.get_host_cpu_features = lambda: "x86-64", llvm.FeatureMap
"""
# With one processor, the compilers run in the program's own process.
WITHOUT_FORKS = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])"

needs_qemu = pytest.mark.skipif(not shutil.which("qemu-x86_64"), reason="needs qemu-user")


def start(*options, threads=20, python=(sys.executable,), prelude="", limits=None, program=CROWD):
    """Start the `minijvm` command, after the Python statements of the prelude."""

    def set_limits():
        for kind, amount in (limits or {}).items():
            resource.setrlimit(kind, (amount, amount))

    words = ["run", "--gc=serial", "--verify", "--quiet", *options, program, threads]
    return subprocess.Popen(
        [*map(str, python), "-c", f"{prelude}\nfrom minijvm.cli import main; main()", *map(str, words)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"PYTHONPATH": IMPORTS},
        preexec_fn=set_limits,
    )


def run(*options, threads=20, **how):
    """Run the program to a good end, and give the figures that it prints."""
    child = start(*options, threads=threads, **how)
    try:
        stdout, stderr = child.communicate("", SECONDS)
    finally:
        child.kill()
    assert (child.returncode, stderr) == (0, "")
    figures = {name: int(value) for name, value in map(str.split, stdout.splitlines())}
    assert figures["finished"] == threads
    assert figures["waited"] >= 30
    return figures


def with_mock_files(folder, files, **settings):
    """Write the files, and give a prelude that points each setting of `container` at one of them."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{text}\n")
    lines = [f"container.{setting} = {str(folder / name)!r}" for setting, name in settings.items()]
    return "\n".join([f"import {container.__name__} as container", *lines])


def edited(folder):
    """Give a copy of the program that no cache has."""
    path = folder / "Edited.mj"
    path.write_text(CROWD.read_text().replace("Crowd", f"Crowd{os.urandom(8).hex()}"))
    return path


@needs_qemu
@pytest.mark.long
def test_under_qemu():
    run(prelude=FOR_ANY_PROCESSOR)
    run(prelude=ONE_CACHE_KEY, python=["qemu-x86_64", "-cpu", "qemu64", sys.executable])


@needs_qemu
def test_an_emulated_processor_never_gets_the_real_ones_code_from_the_cache():
    def toolchain(*emulator):
        code = "from minijvm.tools.building import cache; print(cache.toolchain())"
        return subprocess.run([*emulator, sys.executable, "-c", code], capture_output=True, check=True).stdout

    assert toolchain() == toolchain() != toolchain("qemu-x86_64", "-cpu", "qemu64")


@pytest.mark.skipif(not OLD_GLIBC, reason="needs $MINIJVM_OLD_GLIBC")
@pytest.mark.long
def test_under_glibc_2_28():
    glibc = Path(OLD_GLIBC, "x86_64-conda-linux-gnu/sysroot/lib64")
    python = [glibc / "ld-2.28.so", "--library-path", f"{glibc}:{OLD_GLIBC}/lib", f"{OLD_GLIBC}/bin/python3"]
    sources = "".join(path.read_text("utf-8") for path in PACKAGE.glob("platform/*.py"))
    functions = re.findall(r"@c_function\ndef (\w+)", sources)
    assert "pthread_create" in functions
    prelude = f"""
import os
from minijvm.lowlevel.decorators import c_address
assert os.confstr("CS_GNU_LIBC_VERSION") == "glibc 2.28"
list(map(c_address, {functions}))
"""
    run(python=python, prelude=prelude)


def test_with_a_c_heap_that_grows_towards_the_runtime_while_llvm_compiles(tmp_path):
    check = f"import sys; assert sys.version_info[:2] == {sys.version_info[:2]} and id(None) < 1 << 31"
    if not SYSTEM_PYTHON.exists() or subprocess.call([SYSTEM_PYTHON, "-c", check]) != 0:
        pytest.skip("needs this version of Python at a fixed address, as Debian builds it")
    prelude = f"""{FOR_ANY_PROCESSOR}
{WITHOUT_FORKS}
import ctypes
sbrk = ctypes.CDLL(None).sbrk
sbrk.restype = ctypes.c_long
assert sbrk(ctypes.c_long({PROGRAM_POSITIONS - 4 * MB} - sbrk(ctypes.c_long(0)))) > 0
"""
    run(python=[SYSTEM_PYTHON], prelude=prelude, program=edited(tmp_path))


def test_with_an_unlimited_stack_which_puts_libraries_among_our_stacks():
    if resource.getrlimit(resource.RLIMIT_STACK)[1] != resource.RLIM_INFINITY:
        pytest.skip("the stack has a hard limit")
    run("-Xss64k", "-XX:TLABSize=64", threads=2800, limits={resource.RLIMIT_STACK: resource.RLIM_INFINITY})


@pytest.mark.skipif(not Path("/sys/kernel/mm/transparent_hugepage").exists(), reason="needs huge pages")
def test_no_stack_gets_huge_pages_even_if_the_kernel_always_gives_them():
    with start() as child:
        child.stdout.readline()
        mappings = Path(f"/proc/{child.pid}/smaps").read_text()
    blocks = range(FIRST_STACK_BLOCK, FIRST_STACK_BLOCK + 21 * STACK_BLOCK_BYTES)
    stacks = [
        flags.split()
        for first, end, flags in re.findall(r"(?ms)^(\w+)-(\w+) .*?^VmFlags:(.*?)$", mappings)
        if int(first, 16) in blocks and int(end, 16) - int(first, 16) >= 2 * MB
    ]
    assert ["nh" in flags for flags in stacks] == [True] * 21


@pytest.mark.parametrize("kind", [resource.RLIMIT_AS, resource.RLIMIT_DATA], ids=["ulimit -v", "ulimit -d"])
def test_the_default_heap_leaves_room_for_threads_under_a_limit(kind):
    assert 64 < run(threads=200, limits={kind: 3 * GB // 2})["megabytes"] < 256


def test_the_compilers_and_the_run_fit_into_one_gigabyte(tmp_path):
    run(prelude=WITHOUT_FORKS, program=edited(tmp_path), limits={resource.RLIMIT_AS: GB})


def test_the_verifier_maps_little_more_than_the_heap():
    """`ulimit -d` charges for the same mappings as strict overcommit does."""
    assert run("-Xmx4g", limits={resource.RLIMIT_DATA: 5 * GB})["megabytes"] > 3000


def test_the_default_heap_fits_what_strict_overcommit_has_left(tmp_path):
    files = {"mode": 2, "meminfo": f"CommitLimit:  {12 << 20} kB\nCommitted_AS: {10 << 20} kB"}
    prelude = with_mock_files(tmp_path, files, OVERCOMMIT_MODE="mode", MEMORY_FIGURES="meminfo")
    assert 128 < run(prelude=prelude)["megabytes"] <= 256


@pytest.mark.parametrize(
    "files",
    [
        {"own": "0::/", "cpu.max": "50000 100000"},
        {"own": "3:cpu,cpuacct:/", "cpu/cpu.cfs_quota_us": 100000, "cpu/cpu.cfs_period_us": 100000},
    ],
    ids=["version 2", "version 1"],
)
def test_under_a_quota_of_one_processor(tmp_path, files):
    assert run(prelude=with_mock_files(tmp_path, files, OWN_GROUPS="own", GROUPS="."))["processors"] == 1
