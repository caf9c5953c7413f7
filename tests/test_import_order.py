"""Imports run one way, as docs/architecture.md says: between the packages, and inside each."""

import ast
import graphlib
import re
from pathlib import Path

from minijvm.gc.interface.collectors import COLLECTORS

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "minijvm"


def allowed_imports():
    table = (
        (ROOT / "docs/architecture.md").read_text("utf-8").partition("| Package |")[2].partition("\n\n")[0]
    )
    allowed = {}
    for row in table.splitlines()[2:]:
        packages, _, imports = row.strip("|").split("|")
        own, named = (set(re.findall(r"`(\w+)`", cell)) for cell in (packages, imports))
        below = allowed.keys() - named if "all above" in imports else named
        allowed |= dict.fromkeys(own, own | below)
    return allowed


def packages_imported_by(source):
    """Wherever the import stands: in a function too."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                if found := re.match(r"minijvm\.([a-z]\w*)", prefix + alias.name):
                    yield found[1]


def test_each_form_of_import_is_seen():
    source = (
        "import os, minijvm.gc.cards\nfrom minijvm import jit\ndef f():\n from minijvm.lang.cache import x"
    )
    assert list(packages_imported_by(source)) == ["gc", "jit", "lang"]


def test_every_package_keeps_to_the_table():
    allowed = allowed_imports()
    assert allowed.keys() == {path.name for path in PACKAGE.glob("[a-z]*") if path.is_dir()}
    strays = [
        f"{file.relative_to(ROOT)} imports {imported}"
        for package in allowed
        for file in (PACKAGE / package).rglob("*.py")
        for imported in packages_imported_by(file.read_bytes())
        if imported not in allowed[package]
    ]
    assert strays == []


def name_of(file):
    return ".".join(file.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__")


# A lab's files are its users' code, and choose their collector.
MODULES = {name_of(file): file for file in PACKAGE.rglob("*.py") if "course" not in file.parts}


def imports_of(module):
    """The modules that it imports when it runs, in a function too."""
    pending = [ast.parse(MODULES[module].read_bytes())]
    for node in pending:
        if isinstance(node, ast.ImportFrom) and node.module and node.module.startswith("minijvm."):
            source = node.module.removeprefix("minijvm.")
            yield from (
                f"{source}.{n.name}" if f"{source}.{n.name}" in MODULES else source for n in node.names
            )
        elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
            pending += ast.iter_child_nodes(node)


GRAPH = {module: set(imports_of(module)) - {module} for module in MODULES}


def test_no_imports_of_the_vm_or_the_tools_form_a_cycle():
    graph = {name: GRAPH[name] for name in GRAPH if not name.startswith(("lang", "lowlevel"))}
    assert "gc.cards" in graph["gc.barriers.card_mark"]
    assert set(graphlib.TopologicalSorter(graph).static_order()) >= graph.keys()


def test_only_a_collector_imports_its_own_folder():
    def folder(module):
        return module.split(".")[:2]

    collectors = [folder(f"gc.{entry.module}") for entry in COLLECTORS.values()]
    strays = [
        f"{module} imports {imported}"
        for module, imports in GRAPH.items()
        for imported in imports
        if folder(imported) in collectors and folder(imported) != folder(module)
        if not module.startswith(f"tools.demo.collectors.{folder(imported)[1]}")  # It shows that collector.
        if (module, imported) != ("gc.go.heap", "gc.textbook.mark_sweep")  # One is built on the other.
        if (folder(module), folder(imported)) != (["gc", "v8"], ["gc", "serial"])  # It has Serial's heap.
    ]
    assert strays == []


def test_the_folders_of_the_tools_import_only_those_before_them():
    order = ["options", "building", "running", "api"]

    def rank(module):
        first, second, *_ = *module.split("."), ""
        return order.index(second) if first == "tools" and second in order else None

    strays = [
        f"{module} imports {imported}"
        for module, imports in GRAPH.items()
        for imported in imports
        if None not in (rank(module), rank(imported)) and rank(imported) > rank(module)
    ]
    assert strays == []


def test_nothing_tests_the_name_of_a_collector():
    name = rf"""["'](?:{"|".join(COLLECTORS)})["']"""
    test = re.compile(
        rf"(?:[=!]=|\bin [(\[{{]|\bcase|startswith\(|startsWith\() ?{name}|{name} ?(?:[=!]=| in \w)"
    )
    assert test.search('if gc.startswith("g1"):') and test.search("gc === 'serial'")
    strays = [
        f"{file.relative_to(ROOT)}: {line.strip()}"
        for file in [*MODULES.values(), *PACKAGE.rglob("*.js")]
        for line in file.read_text("utf-8").splitlines()
        if test.search(line)
    ]
    assert strays == []
