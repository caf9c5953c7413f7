"""Runs minijvm on AArch64, under `qemu-aarch64`. As a script, this is the `minijvm` command of that machine.

$MINIJVM_AARCH64 names the folder that `set-up` has filled. Python and LLVM are many times slower there. So
the host first compiles each program for AArch64, into the cache. The emulated VM then runs it, and itself
compiles what gets hot.
"""

import os
import subprocess
import sys
from pathlib import Path

FOLDER = os.environ.get("MINIJVM_AARCH64")
ROOT = Path(__file__).parents[2]
SECONDS = 3000  # Only so that a hang cannot stop the suite.

# The two Pythons differ in their paths and builds, which would give them different entries in the cache.
SHARE_THE_CACHE = """
from minijvm.platform import HOST, TARGET, processor
from minijvm.tools.building import cache
model = processor.own_model() if HOST == TARGET else processor.USUAL_MODEL
cache.toolchain = lambda: ("emulated AArch64", cache.PAGE_BYTES, model)
"""
MAIN = "from minijvm.cli import main; main()"


def python(code, *words, page_bytes=4096, has_atomics=True, qemu=(), **options):
    """Run Python statements on the emulated machine. Takes the options of `subprocess.run`."""
    variables = {"PYTHONPATH": str(ROOT), **dict(qemu)}
    if page_bytes != 4096:
        variables["QEMU_PAGESIZE"] = str(page_bytes)
    if not has_atomics:
        variables["QEMU_CPU"] = "cortex-a72"  # A Raspberry Pi 4's.
    command = [f"{FOLDER}/bin/python", "-P", "-c", code, *map(str, words)]
    return subprocess.run(command, env=os.environ | variables, timeout=SECONDS, **options)


def compile_on_host(*words, page_bytes=4096, has_atomics=True):
    """Do the compiling for a `minijvm` command. The command ends when it finds that the code cannot run."""
    code = f"import mmap; mmap.PAGESIZE = {page_bytes}\n"
    if not has_atomics:
        code += "from minijvm.platform import processor; processor.USUAL_MODEL = 'generic', ''\n"
    code += SHARE_THE_CACHE + MAIN
    variables = {"PYTHONPATH": str(ROOT), "MINIJVM_TARGET": "aarch64"}
    command = [sys.executable, "-P", "-c", code, *map(str, words)]
    subprocess.run(command, env=os.environ | variables, input=b"", capture_output=True, timeout=SECONDS)


def minijvm(*words, page_bytes=4096, has_atomics=True, **options):
    """Run a `minijvm` command on the emulated machine."""
    compile_on_host(*words, page_bytes=page_bytes, has_atomics=has_atomics)
    return python(SHARE_THE_CACHE + MAIN, *words, page_bytes=page_bytes, has_atomics=has_atomics, **options)


if __name__ == "__main__":
    sys.exit(minijvm(*sys.argv[1:], page_bytes=int(os.environ.get("QEMU_PAGESIZE", 4096))).returncode)
