"""The compiler's imports run one way, and its two tables of native methods agree with the library."""

import ast
import re
from pathlib import Path

import pytest
from jit_support import library

from minijvm import jit
from minijvm.classfile.descriptors import is_reference, parse_method
from minijvm.classfile.model import NATIVE
from minijvm.classfile.reader import read_class
from minijvm.jit.analysis.natives import FLOWS, VM, Native
from minijvm.jit.emit.natives.table import CODE
from minijvm.runtime.bindings import native_method

JIT = Path(jit.__file__).parent
FOLDERS = ["settings", "elision", "dynamic", "link", "analysis", "passes", "image", "emit"]


def imports_within(folder, member):
    """Give the modules and folders directly in `folder` that one of its members imports."""
    package = ".".join(("minijvm", "jit", *folder.relative_to(JIT).parts))
    files = (folder / member).rglob("*.py") if (folder / member).is_dir() else [folder / f"{member}.py"]
    names = [
        f"{node.module}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name
        for file in files
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    ]
    return {
        name.removeprefix(f"{package}.").split(".")[0] for name in names if name.startswith(f"{package}.")
    }


def backward_imports(folder, order):
    return [
        f"{member} imports {imported}"
        for index, member in enumerate(order)
        for imported in imports_within(folder, member)
        if imported not in order[: index + 1]
    ]


def test_each_folder_imports_only_those_before_it():
    assert backward_imports(JIT, FOLDERS) == []
    assert "emit imports link" in backward_imports(JIT, ["emit", "link"])


@pytest.mark.parametrize(
    "name", ["passes", "emit", "emit/program", "emit/core", "emit/heap", "emit/natives", "emit/baseline"]
)
def test_a_folder_of_the_emitter_lists_its_parts_in_the_order_in_which_they_use_each_other(name):
    folder = JIT / name
    listed = re.findall(r"(?m)^(\w+)  +\S", (folder / "__init__.py").read_text("utf-8"))
    assert set(listed) == {path.stem for path in folder.glob("[a-z]*")}
    assert backward_imports(folder, listed) == []


def declared_natives():
    return [method for method in read_class(library().class_bytes(VM), VM).methods if method.access & NATIVE]


def test_each_native_method_has_code_and_no_code_is_left_over():
    names = {method.name for method in declared_natives()}
    assert [name for name in names if name not in CODE and not native_method(name)] == []
    assert CODE.keys() <= names


def test_the_analysis_knows_each_native_method_that_the_emitter_writes_for_objects():
    def touches_objects(method):
        parameters, result = parse_method(method.descriptor)
        return any(map(is_reference, (*parameters, result)))

    for_objects = {method.name for method in declared_natives() if touches_objects(method)}
    assert for_objects & CODE.keys() <= FLOWS.keys()
    assert FLOWS.keys() == set(Native) <= CODE.keys()
