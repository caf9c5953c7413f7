import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from lang.support import LIBRARY, LIBRARY_ROOT, library_class

from minijvm.classfile.reader import read_class
from minijvm.classfile.verifier import verify_class
from minijvm.lang.compiler import Library
from minijvm.lang.diagnostics import CompileError

NAME = "java/lang/Boolean"


@pytest.mark.long
def test_every_class_compiles_and_verifies():
    for name in LIBRARY.sources:
        for each in [name, *library_class(name).nest_members]:
            verify_class(library_class(each), library_class)


@pytest.mark.parametrize(
    "name", ["java/lang/Missing", "java/lang/String$Missing", "", "../lang/compiler", "[I"]
)
def test_an_unknown_class_is_none(name):
    assert LIBRARY.class_bytes(name) is None


def test_a_warm_cache_needs_no_compiler(tmp_path):
    Library(LIBRARY_ROOT, tmp_path).class_bytes(NAME)
    script = f"""
import pathlib, sys
from minijvm.lang.compiler import Library
assert Library(pathlib.Path(sys.argv[1]), pathlib.Path(sys.argv[2])).class_bytes({NAME!r})
print(sorted(set(sys.modules) & {{"lark", "minijvm.lang.syntax"}}))"""
    command = [sys.executable, "-c", script, LIBRARY_ROOT, tmp_path]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "[]\n"


@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], lambda data: data[:-9] + b"x" * 9])
def test_a_damaged_cache_is_rebuilt(damage, tmp_path):
    Library(LIBRARY_ROOT, tmp_path).class_bytes(NAME)
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert files
    for path in files:
        path.write_bytes(damage(path.read_bytes()))
    assert Library(LIBRARY_ROOT, tmp_path).class_bytes(NAME) == LIBRARY.class_bytes(NAME)


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path):
    (tmp_path / "file").touch()
    assert Library(LIBRARY_ROOT, tmp_path / "file" / "cache").class_bytes(NAME) == LIBRARY.class_bytes(NAME)


def test_threads_can_share_a_library(tmp_path):
    root = shutil.copytree(LIBRARY_ROOT, tmp_path / "library")
    (root / "Outer.mj").write_text("class Outer { Object f() { return new Object() {}; } }")
    library = Library(root, tmp_path / "cache")
    with ThreadPoolExecutor(4) as pool:
        (data,) = set(pool.map(library.class_bytes, ["Outer"] * 4))
    assert read_class(data, "Outer").nest_members == ["Outer$1"]


def test_editing_one_file_renews_the_classes_that_depend_on_it(tmp_path):
    root = shutil.copytree(LIBRARY_ROOT, tmp_path / "library")
    (root / "User.mj").write_text("class User { static final int COPY = Origin.VALUE; }")
    for value in (1, 2):
        (root / "Origin.mj").write_text(f"class Origin {{ static final int VALUE = {value}; }}")
        data = Library(root, tmp_path / "cache").class_bytes("User")
        assert read_class(data, "User").fields[0].constant.value == value


def test_an_edit_that_the_version_does_not_know_of_leaves_nothing_behind_once_it_is_undone(tmp_path):
    root = shutil.copytree(LIBRARY_ROOT, tmp_path / "library")

    def library_with(value, version):
        (root / "Origin.mj").write_text(f"class Origin {{ static final int VALUE = {value}; }}")
        return Library(root, tmp_path / "cache", version)

    original = library_with(1, "first").fingerprint
    for value, version in [(2, "first"), (1, "second")]:
        library = library_with(value, version)
        assert read_class(library.class_bytes("Origin"), "Origin").fields[0].constant.value == value
        assert (library.fingerprint == original) == (value == 1)


def test_a_fault_in_the_library_is_reported_each_time(tmp_path):
    root = shutil.copytree(LIBRARY_ROOT, tmp_path / "library")
    (root / "Broken.mj").write_text("class Broken { Missing field; }")
    library = Library(root, tmp_path / "cache")
    for _ in range(2):
        with pytest.raises(CompileError, match=r"Broken\.mj:1:16: error: cannot find symbol: class Missing"):
            library.class_bytes("Broken")
