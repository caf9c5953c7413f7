"""Class files cross both ways: javac's run here, and ours run on HotSpot, under its verifier.

These use the JDK on the PATH, and skip without one. `--all-crossings` takes every program of
tests/programs/core and tests/programs/java, in each form.
"""

import itertools
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from programs_support import SECONDS, header_of, run_as_header_says

import minijvm

pytestmark = pytest.mark.skipif(not all(map(shutil.which, ["java", "javac", "jar"])), reason="needs a JDK")

FOLDER = Path(__file__).parent / "programs"
PROGRAMS = {path.stem: path for folder in ("core", "java") for path in sorted((FOLDER / folder).glob("*.mj"))}

# Release 8 has no nests and concatenates with StringBuilder; the later ones lean on invokedynamic.
RELEASES = ["8", "newest"]
QUICK_FROM_JAVAC = [("OverloadsAndDispatch", "8", "folder"), ("RecordsAsKeys", "newest", "jar")]
QUICK_TO_HOTSPOT = ["OverloadsAndDispatch", "FinallyAndJumps", "EnumsAndSwitches", "CapturedRoots"]


def pytest_generate_tests(metafunc):
    everything = metafunc.config.getoption("all_crossings")
    if "release" in metafunc.fixturenames:
        cases = itertools.product(PROGRAMS, RELEASES, ["folder", "jar"]) if everything else QUICK_FROM_JAVAC
        metafunc.parametrize(("name", "release", "form"), list(cases))
    else:
        metafunc.parametrize("name", PROGRAMS if everything else QUICK_TO_HOTSPOT)


def jdk(*words, check=False):
    return subprocess.run(
        list(map(str, words)), capture_output=True, encoding="utf-8", timeout=SECONDS, check=check
    )


def main_class(name):
    return ".".join([*re.findall(r"(?m)^package (.*);", PROGRAMS[name].read_text("utf-8")), name])


def assert_ends_as_on_java(program, status, stdout, stderr):
    assert status == int(header_of(program).get("exit", 0)), stderr
    assert stdout == program.with_suffix(".out").read_text("utf-8")


def test_we_run_what_javac_compiles(name, release, form, tmp_path):
    source = shutil.copy(PROGRAMS[name], tmp_path / f"{name}.java")
    target = classes = tmp_path / "classes"
    options = [] if release == "newest" else ["--release", release]
    compiled = jdk("javac", *options, "-encoding", "UTF-8", "-d", classes, source)
    if compiled.returncode and options:
        pytest.skip(f"{name} needs more than Java {release}")
    assert compiled.returncode == 0, compiled.stderr
    if form == "jar":
        target = tmp_path / "program.jar"
        jdk("jar", "cfe", target, main_class(name), "-C", classes, ".", check=True)

    result = run_as_header_says(target, header_of(PROGRAMS[name]), gc="serial")
    assert_ends_as_on_java(PROGRAMS[name], result.status, result.stdout, result.stderr)


def test_hotspot_runs_what_we_compile(name, tmp_path):
    minijvm.compile(PROGRAMS[name], tmp_path)
    header = header_of(PROGRAMS[name])
    options = ["-Xverify:all", "-XX:+UseSerialGC", f"-Xmx{header.get('heap', '32m')}"]
    options += ["-Dfile.encoding=UTF-8", "-Dstdout.encoding=UTF-8", *header.get("options", "").split()]
    result = jdk("java", *options, "-cp", tmp_path, main_class(name), *header.get("args", "").split())
    assert_ends_as_on_java(PROGRAMS[name], result.returncode, result.stdout, result.stderr)
