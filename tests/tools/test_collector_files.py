"""`--gc FILE.py`: any such file works with every tool, and each mistake in it is reported at its line."""

import re
import shutil
from pathlib import Path

import pytest
from programs_support import command, line_of, run_file
from tools.crashing import REPORTS

import minijvm
from minijvm.gc.interface.collectors import COLLECTORS
from minijvm.tools.options.resolving import Options, resolve

HERE = Path(__file__).parent
WALK, CRASHING = HERE / "Walk.mj", HERE / "crashing.py"
NEVER_FREE = HERE.parents[1] / "docs/tutorial/never_free.py"


def crash(mistake):
    result = run_file(WALK, [0], gc=CRASHING, verify=False, vm_options=[f"-XX:Mistake={mistake}"])
    assert result.status == 70 and "Traceback" not in result.stderr
    return result.stderr


@pytest.mark.parametrize(("mistake", "comment", "cause"), REPORTS)
def test_a_crash_names_its_line(mistake, comment, cause):
    line = line_of(CRASHING.read_text(), f"# {comment}")
    assert re.search(
        rf"(?m)^{re.escape(str(CRASHING))}:{line}: error: {cause}.*\n    .*# {comment}$", crash(mistake)
    )


def test_a_crash_in_the_program_is_blamed_on_the_heap():
    report = crash(5)
    assert re.search(r"\.mj:\d+: error: the crash came here, outside your Python", report)
    assert "--verify" in report


def test_a_windows_file_with_spaces_works_from_another_folder_and_after_an_edit(tmp_path, monkeypatch):
    path = tmp_path / "my collectors" / "never free.py"
    path.parent.mkdir()

    def save(step):
        barrier = (
            "from minijvm.gc.objects import ObjectRef\nfrom minijvm.gc.steps import step\n"
            "def post_write(mutator: Mutator, slot: Address, target: ObjectRef) -> None:\n"
            f"    step('{step}')\n    PLAN.collector.space.new_top = slot\n"
            "PLAN = PLAN._replace(post_write=post_write)\n"
        )
        path.write_text(NEVER_FREE.read_text() + barrier, "utf-8-sig", newline="\r\n")

    def steps():
        found = minijvm.inspect(WALK, gc=relative, vm_options=["-Xmx32m"])
        listed = [each for it in found.stores for copy in it.copies for each in copy.instructions]
        return {(each.step, each.source.partition(":")[0]) for each in listed if each.step}

    monkeypatch.chdir(tmp_path)
    relative = path.relative_to(tmp_path)
    save("first")
    assert steps() == {("first", path.name)}
    save("later")
    assert steps() == {("later", path.name)}
    result = run_file(WALK, [0], gc=relative, verify=False)
    assert (result.status, result.stdout, result.gc) == (0, "5\n", str(relative))


SAME = "def same(bits: int) -> int:\n    return bits\n"


@pytest.mark.parametrize(
    ("code", "attribute", "message"),
    [
        (
            "def f(values, given):\n    return values['Nursery']  # here",
            "choose_sizes=f",
            "KeyError: 'Nursery'",
        ),
        ("def f(values, given):  # here\n    pass", "choose_sizes=f", "`choose_sizes` must return `{}`"),
        ("def f(values):  # here\n    pass", "choose_sizes=f", "TypeError: f() takes 1 positional"),
        (
            "def f(v, given):  # here\n    v['NewSize'] /= 2\n    return {}",
            "choose_sizes=f",
            "must be an int",
        ),
        (
            f"{SAME}def f(bits: int) -> int:\n    return 8 // bits  # here",
            "slots=SlotFormat(8, same, f)",
            "ZeroDivisionError",
        ),
        (
            f"{SAME}def f(bits: int) -> int:  # here\n    return bits << 3",
            "slots=SlotFormat(8, same, f)",
            "but that decodes to",
        ),
    ],
)
def test_python_that_runs_before_the_program_is_blamed_at_its_line(tmp_path, code, attribute, message):
    path = shutil.copy(NEVER_FREE, tmp_path / "mine.py")
    with path.open("a") as file:
        file.write(f"from minijvm.gc.interface.attributes import SlotFormat\n{code}\n")
        file.write(f"PLAN = PLAN._replace(attributes=PLAN.attributes._replace({attribute}))\n")
    with pytest.raises(minijvm.Rejected) as refusal:
        resolve(Options(str(path)))
    assert str(refusal.value).startswith(f"{path}:{line_of(path.read_text(), '# here')}: error: ")
    assert message in str(refusal.value)


def test_help_and_flags_know_every_collector():
    usage = "".join(command("run", "--help").stdout.split())
    assert all(name in usage for name in COLLECTORS)
    assert re.search(r"Mistake += 0 ", command("run", "--gc", CRASHING, "-XX:+PrintFlagsFinal").stdout)
