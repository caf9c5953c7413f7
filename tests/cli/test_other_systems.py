"""On macOS and Windows, `check` and `compile` work, and every other command says where it does."""

import json
import ntpath
import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest

import minijvm
from minijvm import platform
from minijvm.cli import commands, status_of
from minijvm.lang import compiler
from minijvm.tools.running import children

ROOT = Path(__file__).parents[2]
# No file may be read or written in the system's own encoding, which here is ASCII.
OLD_LOCALE = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0", "PYTHONWARNDEFAULTENCODING": "1"}
MAIN = """\
public class Main {
    public static void main(String[] args) { System.out.println(util.Text.GREETING + new Util()); }
}
"""
OTHERS = (
    *("run P.mj", "run -XX:+PrintFlagsFinal", "inspect P.mj --stage bytecode", "view P.mj -o p.html", "demo"),
    *(
        "demo 1",
        "bench",
        "lab list",
        "lab start 1 a",
        "lab run a",
        "lab check a",
        "lab grade 1 a --csv a.csv",
    ),
)


@pytest.fixture(params=["darwin", "win32"])
def elsewhere(request, tmp_path):
    def command(*words):
        script = Path(__file__).with_name("other_system.py")
        words = [sys.executable, "-P", "-W", "error::EncodingWarning", script, request.param, *words]
        environment = children.environment() | OLD_LOCALE
        done = subprocess.run(words, cwd=tmp_path, env=environment, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    command.separator = ";" if request.param == "win32" else ":"
    return command


def test_sources_classes_and_jars_are_compiled_and_checked(elsewhere, tmp_path):
    (tmp_path / "util").mkdir()
    (tmp_path / "Main.java").write_text(MAIN + f"// {os.urandom(8).hex()}\n", newline="\r\n")
    (tmp_path / "Util.java").write_text("class Util {}")  # A search for the class `util` finds this file.
    text = 'package util; public class Text { public static String GREETING = "grüß"; }'
    (tmp_path / "util/Text.java").write_text(text, "utf-8")
    assert elsewhere("compile", "Main.java", "-d", "out") == (0, "")
    classes = minijvm.compile(tmp_path / "Main.java")
    assert {name: (tmp_path / f"out/{name}.class").read_bytes() for name in classes} == classes
    with zipfile.ZipFile(tmp_path / "text.jar", "w") as jar:
        jar.writestr("util/Text.class", classes["util/Text"])
    (tmp_path / "out/util/Text.class").unlink()
    (tmp_path / "out/Util.class").unlink()
    status, warning = elsewhere("check", "-cp", f"out{elsewhere.separator}text.jar", "Main")
    assert status == 0 and "Util" in warning and "Text" not in warning


def test_a_mistake_is_reported_as_on_linux(elsewhere, tmp_path):
    (tmp_path / "Node.java").write_text("class Node { static int count; }")
    (tmp_path / "Bad.java").write_text("class Bad { Node é; int n = node.count; }", "utf-8")
    status, report = elsewhere("check", "Bad.java")
    assert status == 65 and report.startswith("Bad.java:1:29: error: cannot find symbol")
    assert report.endswith("\n1 error\n")


def test_help_and_the_refusal_need_nothing_of_linux(elsewhere):
    assert elsewhere("--version") == (0, f"minijvm {minijvm.__version__}\n")
    assert f"separated by '{elsewhere.separator}'" in elsewhere("run", "--help")[1]
    status, refusal = elsewhere("run", "P.mj")
    assert status == 70 and ("you are on macOS" in refusal or "you are on Windows" in refusal)


def test_every_other_command_and_function_names_the_routes(monkeypatch, capsys, tmp_path):
    names = {*commands.minijvm.commands, *(f"lab {name}" for name in commands.lab.commands)}
    assert {name for name in names if not any(each.startswith(name) for each in OTHERS)} == {
        "check",
        "compile",
    }
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(platform, "HOST", "riscv64")
    for words in OTHERS:
        assert status_of(words.split()) == 70, words
        refusal = capsys.readouterr().err
        assert all(each in refusal for each in ("Linux on riscv64", "WSL", "dev container", "notebook")), (
            words
        )
    for function in (minijvm.run, minijvm.inspect, minijvm.layout, minijvm.demo):
        with pytest.raises(minijvm.Error, match="dev container"):
            function(ROOT / "programs/Shapes.mj")


def test_the_librarys_classes_have_slashes_in_their_names_on_windows(monkeypatch, tmp_path):
    (tmp_path / "java/lang").mkdir(parents=True)
    (tmp_path / "java/lang/Object.mj").write_text("")
    monkeypatch.setattr(compiler, "os", SimpleNamespace(path=ntpath, sep="\\", walk=os.walk))
    assert list(compiler.Library(tmp_path, None).sources) == ["java/lang/Object"]


def test_the_dev_container_names_only_what_exists():
    container = json.loads((ROOT / ".devcontainer/devcontainer.json").read_text("utf-8"))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = container["updateContentCommand"][-1].strip(".[]").split(",")
    assert set(extras) <= project["optional-dependencies"].keys()
    program = commands.parse(container["postCreateCommand"][1:], "minijvm").params["program"]
    for path in (program, *container["customizations"]["codespaces"]["openFiles"]):
        assert (ROOT / path).is_file()


@pytest.mark.parametrize(
    ("pretence", "system"),
    [
        ("def musl(name): raise OSError(22, 'Invalid argument')\nos.confstr = musl", "Linux without glibc"),
        ("sys.maxsize = 2**31 - 1", "with a 32-bit Python"),
    ],
    ids=["Alpine", "32 bits"],
)
def test_a_linux_that_cannot_run_our_code_names_the_routes(pretence, system):
    code = f"import os, sys\n{pretence}\nfrom minijvm.cli import main; main()"
    words = [sys.executable, "-P", "-c", code, "lab", "list"]
    done = subprocess.run(words, env=children.environment(), capture_output=True, text=True)
    assert done.returncode == 70 and system in done.stderr and "dev container" in done.stderr
