"""The magics, as a student meets them: in a real kernel."""

import html
import json
import re
from pathlib import Path
from typing import NamedTuple

import nbclient
import nbformat
import pytest
from jupyter_client.manager import start_new_kernel
from programs_support import SECONDS

from minijvm.tools.running import children

ROOT = Path(__file__).parents[2]
ANSWER = (ROOT / "tests/labs/answers/card-marking.py").read_text()
# One program, so that it is compiled once.
PROGRAM = """\
public class Cell {
    static Object[] kept = new Object[1];
    public static void main(String[] args) throws Exception {
        System.out.println("<b>" + args[0] + Helper.MARK + System.in.read());
        kept[0] = args;
        if (args[0].equals("throw")) throw new IllegalStateException();
        while (args[0].equals("flood")) System.out.println("0123456789");
        while (args[0].equals("loop")) Thread.sleep(10);
        System.gc();
    }
}"""


class Shown(NamedTuple):
    stdout: str
    stderr: str
    html: str
    markdown: str
    error: str  # Its name, and its traceback.
    new_cells: list[str]


class Kernel:
    def __init__(self, folder):
        self.folder = folder
        self.manager, self.client = start_new_kernel(SECONDS, cwd=folder, env=environment(folder))

    def __call__(self, code, interrupt_at=None):
        parts = dict.fromkeys(("stdout", "stderr", "text/html", "text/markdown", "error"), "")

        def note(message):
            nonlocal interrupt_at
            kind, content = message["msg_type"], message["content"]
            if kind == "stream":
                parts[content["name"]] += content["text"]
            elif kind == "error":
                parts["error"] = "\n".join([content["ename"], *content["traceback"]])
            elif kind in ("display_data", "execute_result"):
                for form in parts.keys() & content["data"].keys():
                    parts[form] += content["data"][form]
            if interrupt_at and interrupt_at in parts["stdout"] + parts["stderr"]:
                interrupt_at = self.manager.interrupt_kernel()

        reply = self.client.execute_interactive(code, output_hook=note, timeout=SECONDS, stop_on_error=False)
        return Shown(*parts.values(), [each["text"] for each in reply["content"].get("payload", [])])


def environment(folder):
    return children.environment() | {"IPYTHONDIR": str(folder / ".ipython")}


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    kernel = Kernel(tmp_path_factory.mktemp("notebook"))
    (kernel.folder / "Helper.java").write_text('class Helper { static String MARK = " é "; }', "utf-8")
    assert kernel("%load_ext minijvm").error == ""
    yield kernel
    kernel.client.stop_channels()
    kernel.manager.shutdown_kernel(now=True)


def test_a_cell_runs_with_its_neighbours_and_never_waits_for_input(kernel):
    shown = kernel(f"%%minijvm --gc serial --verify 'a b' --stats s.json  # It's a comment\n{PROGRAM}")
    assert (shown.stdout, shown.error) == ("<b>a b é -1\n", "")
    assert "Exit status 0" in shown.html and "<td>System.gc()</td>" in shown.html
    assert json.loads((kernel.folder / "s.json").read_text())["gc"] == "serial"
    kernel("name = 'g1'")
    shown = kernel(f"%%minijvm run --gc {{name}} --verify throw < Helper.java\n{PROGRAM}")
    assert (shown.stdout, shown.error) == (f"<b>throw é {ord('c')}\n", "")
    assert "at Cell.main(Cell1.java:7)" in shown.stderr
    assert "Exit status 1" in shown.html and " · g1" in shown.html


def test_a_compile_error_has_the_cells_line_and_no_traceback(kernel):
    shown = kernel('\n%%minijvm --gc serial --verify\nvoid main() {\n    int n = "one";\n}')
    assert re.search(r"(?m)^Cell\.java:4:13: error: ", shown.stderr)
    assert shown.error == "Rejected\nminijvm: exit status 65"
    shown = kernel("%%minijvm check\nclass A { B b; }")
    assert shown.error.startswith("Rejected\nCell.java:2:11: error: cannot find symbol")


@pytest.mark.parametrize("mode", ["loop", "flood"])
def test_output_comes_while_the_program_runs_and_an_interrupt_ends_it(kernel, mode):
    shown = kernel(
        f"%%minijvm --gc serial --verify {mode}\n{PROGRAM}", "<b>loop" if mode == "loop" else "256 KB"
    )
    if mode == "loop":  # A flood may reach the pipe's limit first.
        assert shown.error == "KeyboardInterrupt\nminijvm: interrupted"
    assert 0 < len(shown.stdout.encode()) <= 256 << 10
    assert kernel("import psutil; print(psutil.Process().children())").stdout == "[]\n"


def test_a_listing_names_the_cell_and_not_its_temporary_folder(kernel):
    shown = kernel(f"%%minijvm inspect --gc serial --verify --method main\n{PROGRAM}")
    assert '<span class="bold">Cell1.java:6</span>' in shown.html and "/cell/" not in shown.html


def test_the_usual_mistakes_get_one_message(kernel):
    for code, advice in {
        "%%minijvm insepct\nclass A {}": "did you mean inspect?",
        "%%minijvm --verfy\nclass A {}": "did you mean --verify?",
        "%%minijvm 'open\nclass A {}": "no closing quotation",
        "%%minijvm < none.txt\nclass A {}": "none.txt: cannot be read",
        "%%minijvm <none.txt\nclass A {}": "none.txt: cannot be read",
        "%%minijvm > out.txt\nclass A {}": "!minijvm ... > FILE",
        "%%minijvm run Main.java\nclass A {}": "For a file, write: %minijvm run Main.java",
        "%%minijvm demo 1\nclass A {}": "%minijvm demo 1",
        "%%minijvm lab check nowhere\npass": "%minijvm lab start NAME nowhere",
        "%minijvm lab start card-marking": "Missing argument 'DIR'",
        "import minijvm; minijvm.check('None.java')": "None.java: no such file",
    }.items():
        name, report = kernel(code).error.split("\n", 1)
        assert name == "UsageError" and report.startswith("minijvm: error: ") and advice in report, code
    assert "--drop-barrier" in kernel("%minijvm run --help").stdout


def test_a_lab_starts_with_its_handout_and_a_cell_and_keeps_the_answer(kernel):
    shown = kernel("%minijvm lab start card-marking 'my lab'")
    assert shown.markdown.startswith("# Lab 1") and len(shown.new_cells) == 1
    assert shown.new_cells[0].startswith('%%minijvm lab check \'my lab\'\n"""Lab 1')
    (kernel.folder / "my lab/answer.py").write_text("\nmine = '<i>'\n")
    shown = kernel("%minijvm lab start 1 'my lab'")
    assert (shown.error, shown.new_cells) == ("", []) and html.escape("'my lab'\nmine = '<i>'") in shown.html


@pytest.mark.parametrize("mark", ["", "env -u JPY_PARENT_PID"], ids=["Jupyter", "another host"])
def test_a_demo_in_the_shell_waits_for_no_key(kernel, mark):
    shown = kernel(f"import sys\n!{mark} {{sys.executable}} -m minijvm demo old-to-young")
    assert "Step 3 of 3" in shown.stdout and "Press any key" not in shown.stdout


@pytest.mark.long
def test_the_tour_with_its_lab_done(tmp_path):
    tour = nbformat.read(ROOT / "notebooks/tour.ipynb", as_version=4)
    cells = [cell for cell in tour.cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in cells)
    line, _, starter = cells[-1].source.partition("\n")
    assert f"{starter}\n" == (ROOT / "minijvm/labs/course/card_marking/answer.py").read_text()
    cells[-1].source = f"{line}\n{ANSWER}"
    client = nbclient.NotebookClient(tour, timeout=SECONDS, resources={"metadata": {"path": tmp_path}})
    client.execute(env=environment(tmp_path))

    def shown(part):
        (cell,) = (cell for cell in cells if part in cell.source)
        return "".join(each.get("text") or each.data.get("text/html", "") for each in cell.outputs)

    assert "kept the last 2" in shown("void main() {") and "<svg" in shown("void main() {")
    assert "OldToYoung.java:8: error: the collector was not told" in shown("--drop-barrier")
    assert shown("%minijvm demo").count("<svg") == 3 and "DIRTY" in shown("%minijvm demo")
    assert re.search("(?s)<th>.*--gc serial.*<th>.*--gc g1.*card_table", shown("%minijvm inspect"))
    assert (
        '<iframe sandbox="allow-scripts"' in shown("%minijvm view")
        and "wrote" not in shown("%minijvm view")[:200]
    )
    assert "<td>Pause Young</td>" in shown("result.pauses")
    assert "Passed: 11 of 11 points." in shown("lab check")
    assert (tmp_path / "lab1/answer.py").read_text().rstrip() == f"\n{ANSWER}".rstrip()
