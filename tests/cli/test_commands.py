"""The commands from end to end, as users call them."""

import json
import os
import re
import signal
import subprocess
import sys
import zipfile

import pytest
from programs_support import command

import minijvm

ECHO = """\
package app;

public class Echo {
    static class Helper { static String join(String[] words) { return String.join("|", words); } }

    static Object sink;

    public static void main(String[] args) {
        System.out.println(Helper.join(args) + " " + System.getProperty("key"));
        switch (args.length == 0 ? "" : args[0]) {
            case "exit" -> System.exit(Integer.parseInt(args[1]));
            case "throw" -> throw new IllegalStateException("thrown");
            case "assert" -> { assert false : "asserted"; }
            case "forever" -> { while (true) sink = new byte[1000]; }
        }
    }
}
"""
OPTIONS = ("--gc", "serial", "-Xmx32m", "--verify", "--quiet")


@pytest.fixture(scope="module")
def echo(tmp_path_factory):
    """Saved as people save files: with a BOM and CRLF, in a folder with a space and an accent."""
    path = tmp_path_factory.mktemp("my café") / "Echo.java"
    path.write_bytes(b"\xef\xbb\xbf" + ECHO.replace("\n", "\r\n").encode())
    return path


def run(*words, **options):
    return command("run", *OPTIONS, *words, **options)


def test_arguments_and_properties(echo):
    result = run(echo, "-1", "-Dkey=a=b", "é ü", "--", "--gc", "")
    assert (result.returncode, result.stdout, result.stderr) == (0, "-1|é ü|--gc| a=b\n", "")


def test_exit_statuses(echo):
    assert run(echo, "exit", 7).returncode == 7
    assert run(echo, "assert").returncode == 0
    assert "AssertionError: asserted" in run(echo, "assert", "-ea").stderr
    thrown = run(echo, "throw")
    assert thrown.returncode == 1
    assert thrown.stderr.startswith(
        'Exception in thread "main" java.lang.IllegalStateException: thrown\n\tat app.Echo'
    )


def test_the_api_tells_a_programs_status_from_our_own(echo):
    options = {"gc": "serial", "vm_options": ["-Xmx32m"], "verify": True}
    assert minijvm.run(echo, ["exit", 2], **options).status == 2
    with pytest.raises(minijvm.UsageError, match=r"^-Xmxbig: expected a whole number"):
        minijvm.run(echo, vm_options=["-Xmxbig"])
    with pytest.raises(subprocess.TimeoutExpired):
        minijvm.run(echo, ["forever"], timeout=0.3, **options)


def test_stats_and_a_log_file(echo, tmp_path):
    result = run(
        echo, "forever", "--max-gcs", 3, "--stats", "s.json", "-Xlog:gc:file=gc.log:none", cwd=tmp_path
    )
    assert (result.returncode, result.stdout) == (0, "forever null\n")
    stats = json.loads((tmp_path / "s.json").read_text())
    assert (stats["gc"], [(pause["id"], pause["kind"]) for pause in stats["pauses"]]) == (
        "serial",
        [(0, "young"), (1, "young"), (2, "young")],
    )
    assert stats["pauses"][0].keys() >= {
        "ms",
        "scanned_cards",
        "found_roots",
        "copied_bytes",
        "promoted_bytes",
    }
    logged = re.findall(r"Pause Young .* ([\d.]+)ms", (tmp_path / "gc.log").read_text())
    assert logged == [f"{pause['ms']:.3f}" for pause in stats["pauses"]]


def test_ctrl_c_ends_a_run_and_keeps_its_stats(echo, tmp_path):
    words = [
        sys.executable,
        "-m",
        "minijvm",
        "run",
        *OPTIONS,
        echo,
        "forever",
        "--stats",
        tmp_path / "s.json",
    ]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as running:
        running.stdout.readline()
        running.send_signal(signal.SIGINT)
        assert (running.communicate()[1], running.returncode) == (b"", 130)
    assert json.loads((tmp_path / "s.json").read_text())["gc"] == "serial"


def test_a_cached_run_imports_no_compiler(echo):
    run(echo)
    imported = re.findall(r"\| +(\S+)\n", run(echo, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr)
    assert "minijvm.runtime.host" in imported
    heavy = (
        r"(lark|llvmlite|rich|click|capstone|dataclasses|minijvm\.(classfile|jit\.compiler|lang\.compiler))\b"
    )
    assert [name for name in imported if re.match(heavy, name)] == []
    ours = imported[imported.index("site") :]  # An installation's own hooks may import anything.
    assert {"pathlib", "hashlib", "pickle", "json", "signal"}.isdisjoint(ours)
    only_for_options = r"minijvm\.(gc\.observe|tools\.(heap|reports|files|barrier_kinds))\b"
    assert [name for name in imported if re.match(only_for_options, name)] == []


def test_class_files_a_folder_and_a_jar(echo, tmp_path):
    out = tmp_path / "out"
    assert command("compile", echo, "-d", out).returncode == 0
    classes = sorted(out.rglob("*.class"))
    assert [str(path.relative_to(out)) for path in classes] == ["app/Echo$Helper.class", "app/Echo.class"]
    with zipfile.ZipFile(tmp_path / "echo.jar", "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF", "Main-Class: app.Echo\r\n")
        for path in classes:
            jar.write(path, path.relative_to(out))
    assert command("check", out).returncode == 0
    assert run("-jar", tmp_path / "echo.jar", "a").stdout == "a null\n"
    assert run("-cp", out, "app.Echo", "b").stdout == "b null\n"
    (out / "app/Unrelated.class").write_bytes(b"not a class")
    assert run("Echo.class", "c", cwd=out / "app").stdout == "c null\n"
    refused = run(out)
    assert (refused.returncode, "Unrelated.class: not a class file" in refused.stderr) == (65, True)


def test_an_edit_is_noticed_and_errors_have_their_place(tmp_path):
    path = tmp_path / "P.mj"
    path.write_text("class P {\n  int n = 1;\n}")
    assert (command("check", path).returncode, minijvm.check(path)) == (0, None)
    path.write_text("class P {\n  int n = x;\n}")
    for result in (command("check", path), run(path)):
        assert (result.returncode, result.stdout) == (65, "")
        assert result.stderr.startswith(f"{path}:2:11: error: ")
    with pytest.raises(minijvm.Rejected) as raised:
        minijvm.check(path)
    assert [(each.line, each.column) for each in raised.value.diagnostics] == [(2, 11)]


def test_a_closed_pipe_is_no_traceback():
    reading, writing = os.pipe()
    os.close(reading)
    result = command(
        "run", "-XX:+PrintFlagsFinal", stdout=writing, stderr=subprocess.PIPE, capture_output=False
    )
    os.close(writing)
    assert (result.returncode, result.stderr) == (141, "")
