"""Any collector runs whole programs through the plan: ours, a copy of ours, and those of the tutorial."""

import ast
import re
import shutil
from pathlib import Path

import pytest
from programs_support import CONCURRENT, TEXTBOOK, line_of, run_file, run_source

import minijvm
from minijvm.gc.interface.collectors import COLLECTORS
from minijvm.tools.options.resolving import Options, resolve

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
EVERY_ACCESS = HERE / "EveryAccess.mj"
EXPECTED = EVERY_ACCESS.with_suffix(".out").read_text("utf-8")
OLD_TO_YOUNG = ROOT / "programs/OldToYoung.mj"
TUTORIAL = ROOT / "docs/tutorial"


def copy_of(collector, folder, right="", wrong=""):
    """Copies a textbook collector to a user's folder, with one piece of text changed."""
    source = (ROOT / "minijvm/gc" / f"{COLLECTORS[collector].module.replace('.', '/')}.py").read_text("utf-8")
    assert right in source
    path = folder / "my collector.py"
    path.write_text(source.replace(right, wrong) if right else source, "utf-8")
    return path


@pytest.mark.parametrize("collector", TEXTBOOK)
def test_a_copy_of_a_textbook_collector_runs_every_kind_of_access(collector, tmp_path):
    result = run_file(
        EVERY_ACCESS,
        gc=str(copy_of(collector, tmp_path)),
        heap="32m",
        vm_options=["-Xms2m", "-Xlog:gc:stderr"],
    )
    assert (result.status, result.stdout) == (0, EXPECTED), result.stderr
    assert len(result.pauses) == result.stderr.count(" Pause ") > 1


@pytest.mark.parametrize("collector", ["serial", "g1"])
def test_nothing_bypasses_a_plan_that_scrambles_its_slots(collector):
    result = run_file(EVERY_ACCESS, gc=str(HERE / f"scrambled/{collector}.py"), heap="8m")
    assert (result.status, result.stdout) == (0, EXPECTED), result.stderr
    assert len(result.pauses) > 2


@pytest.mark.long
def test_a_mark_compact_collector_needs_only_what_the_docs_describe():
    result = run_file(EVERY_ACCESS, gc=str(HERE / "mark_compact.py"), heap="8m")
    assert (result.status, result.stdout) == (0, EXPECTED), result.stderr
    assert any(pause.copied_bytes for pause in result.pauses)


def test_the_four_can_use_whole_addresses():
    source = "public class Main { Object a, b; public static void main(String[] s) { %s } }"
    sizes = (
        'System.out.print(minijvm.WhiteBox.sizeOf(new Main()) + " " + minijvm.WhiteBox.sizeOf(new Main[9]));'
    )
    assert run_source(source % sizes, gc="serial").stdout == "16 48"
    assert run_source(source % sizes, gc="serial", vm_options=["-XX:-UseCompressedOops"]).stdout == "24 88"


def test_epsilon_never_collects():
    result = run_file(OLD_TO_YOUNG, heap="16m", vm_options=["-XX:+UseEpsilonGC"])
    assert (result.gc, result.status, result.pauses) == ("epsilon", 3, [])
    assert result.stdout == "Terminating due to java.lang.OutOfMemoryError: Java heap space\n"


SHARED = """
public class Main {
    static int[] first = new int[4], second = first;
    public static void main(String[] args) { System.gc(); System.out.println(first == second); }
}
"""


@pytest.mark.parametrize(
    ("right", "wrong", "kind"),
    [
        ("return original.forwardee()", "return original", "lost"),
        ("store_slot(slot, self.evacuate(load_slot(slot)))", "self.evacuate(load_slot(slot))", "lost"),
        ("        original.forward_to(copy)\n", "", "copied_twice"),
        ("copy_from(original.address, size)", "copy_from(original.address, min(size, 24))", "changed_object"),
    ],
)
def test_the_verifier_says_what_is_broken_in_a_copying_collector(tmp_path, right, wrong, kind):
    path = copy_of("semispace", tmp_path, right, wrong)
    result = run_source(SHARED, gc=str(path))
    assert (result.status, result.fault.kind) == (70, kind), result.stderr
    assert "This run used the collector in" in " ".join(result.stderr.split())


def test_the_verifier_finds_a_weak_reference_that_is_cleared_too_early(tmp_path):
    source = """
    public class Main {
        static Object kept = new Object(), weak = new java.lang.ref.WeakReference<>(kept);
        public static void main(String[] args) { System.gc(); System.out.println(kept == weak); }
    }
    """
    path = copy_of("semispace", tmp_path, " and not target.is_forwarded()", " and target.is_in_heap()")
    result = run_source(source, gc=str(path))
    assert (result.status, result.fault.kind) == (70, "wrong_target"), result.stderr
    assert "`is_white`" in result.stderr


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("self.references.process(self)", "pass", "`references.process` was not called"),
        ("-> Address:\n", "-> Address:\n        size += 1 << 40\n", "an empty heap has no room"),
    ],
)
def test_a_collector_that_leaves_something_out_is_told_what(tmp_path, right, wrong, cause):
    source = SHARED.replace("System.gc();", "weak = new java.lang.ref.WeakReference<>(first); System.gc();")
    source = source.replace("static int[]", "static Object weak; static int[]")
    result = run_source(source, gc=str(copy_of("semispace", tmp_path, right, wrong)), verify=False)
    assert result.status == 70 and cause in " ".join(result.stderr.split())


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("def is_white", "def is_unreached", "`is_white` of its own"),
        ("def areas", "def area", "mean `areas`"),
    ],
)
def test_a_misnamed_method_is_refused(tmp_path, right, wrong, cause):
    with pytest.raises(minijvm.Rejected, match=cause):
        run_source(SHARED, gc=str(copy_of("semispace", tmp_path, right, wrong)))


WALK = """
public class Main {
    static Object[] list;
    static Object garbage;
    public static void main(String[] args) {
        for (int i = 0; i < 100; i++) list = new Object[] {list};
        minijvm.WhiteBox.youngGC();
        int length = 0;
        for (Object[] at = list; at != null; length++)
            at = (Object[]) at[0]; // The load.
        System.out.println(length);
    }
}
"""


def test_a_dropped_load_barrier_is_reported_at_its_load():
    line = line_of(WALK, "// The load.")
    result = run_source(WALK, gc="baker", drop_barrier=[f"load@{line}"])
    assert (result.status, result.fault.kind, result.fault.line) == (70, "stale_load", line)
    assert "--drop-barrier left it out" in " ".join(result.stderr.split())


def test_a_barrier_file_replaces_a_load_barrier(tmp_path):
    barrier = tmp_path / "barrier.py"
    barrier.write_text(
        "from minijvm.gc.mutator import Mutator\n"
        "from minijvm.gc.objects import ObjectRef, load_slot\n"
        "from minijvm.lowlevel import Address\n\n\n"
        "def load(mutator: Mutator, slot: Address) -> ObjectRef:\n"
        "    return load_slot(slot)\n"
    )
    assert run_source(WALK, gc="baker").stdout == "100\n"
    assert run_source(WALK, gc="baker", barrier=barrier).fault.kind == "stale_load"


def test_counting_frees_a_list_but_only_the_backup_trace_frees_a_ring():
    source = """
    public class Main {
        static Object[] head;
        static long freedBy(Runnable pause, boolean isRing) {
            Object[] last = head = new Object[100];
            for (int i = 0; i < 1000; i++) { Object[] next = new Object[100]; next[0] = head; head = next; }
            if (isRing) last[0] = head;
            last = null;
            minijvm.WhiteBox.youngGC();
            long before = Runtime.getRuntime().freeMemory();
            head = null;
            pause.run();
            return (Runtime.getRuntime().freeMemory() - before) / 400_000;
        }
        public static void main(String[] args) {
            System.out.println(freedBy(minijvm.WhiteBox::youngGC, false) + " " + freedBy(System::gc, true));
            System.out.println(freedBy(minijvm.WhiteBox::youngGC, true));
        }
    }
    """
    assert run_source(source, gc="ref-count").stdout == "1 1\n0\n"


@pytest.mark.parametrize(("collector", "fits"), [("mark-sweep", "false"), ("immix", "true")])
def test_scattered_survivors_fragment_a_heap_unless_they_are_copied(collector, fits):
    source = """
    public class Main {
        static Object[] kept = new Object[7000];
        public static void main(String[] args) {
            for (int i = 0; i < kept.length; i++) kept[i] = new byte[1000];
            for (int i = 0; i < kept.length; i++) if (i % 30 != 0) kept[i] = null;
            for (int i = 0; i < 2; i++) System.gc();
            try { kept[1] = new byte[3 << 20]; } catch (OutOfMemoryError e) { }
            System.out.print(kept[1] != null);
        }
    }
    """
    assert run_source(source, gc=collector, heap="8m").stdout == fits


@pytest.mark.parametrize(
    "collector", ["mark-sweep", "immix", "baker", "go", str(TUTORIAL / "generational.py")]
)
def test_a_heap_runs_out_only_when_it_is_full_and_the_program_survives_that(collector):
    result = run_file(HERE / "FullHeap.mj", gc=collector, heap="2m")
    assert result.status == 0, result.stderr
    assert result.stdout.splitlines() == [
        "large array: fits",
        "soft kept: true",
        "dense cells: true",
        "soft cleared: true",
        "scattered cells: true",
    ]


# The tutorial and the page of names


def test_the_tutorial_lists_its_files():
    listings = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/own-collector.md").read_text("utf-8"))
    files = [TUTORIAL / f"{name}.py" for name in ("never_free", "copying", "generational")]
    assert listings == [file.read_text("utf-8") for file in files]


@pytest.mark.parametrize(
    ("step", "heap", "kinds"), [("never_free", "64m", set()), ("copying", "16m", {"full"})]
)
def test_the_first_steps_of_the_tutorial_run(step, heap, kinds):
    result = run_file(OLD_TO_YOUNG, gc=str(TUTORIAL / f"{step}.py"), heap=heap)
    assert (result.status, {pause.kind for pause in result.pauses}) == (0, kinds)


def test_the_tutorial_s_generational_collector_needs_its_barrier():
    gc = str(TUTORIAL / "generational.py")
    result = run_file(EVERY_ACCESS, gc=gc, heap="8m")
    assert (result.stdout, {pause.kind for pause in result.pauses}) == (EXPECTED, {"young", "full"})
    fault = run_file(OLD_TO_YOUNG, gc=gc, drop_barrier=["post@18"]).fault
    assert (fault.kind, fault.line) == ("lost", 18)


def test_examples_import_only_documented_names_and_those_exist():
    page = (ROOT / "docs/names.md").read_text("utf-8").partition("\n## Collector")[0]
    rows = re.findall(r"(?m)^\| `([\w.]+)` \| (.*) \|$", page)
    documented = {
        (f"minijvm.{module}", name) for module, names in rows for name in re.findall(r"`(\w+)`", names)
    }
    folders = (
        TUTORIAL,
        ROOT / "minijvm/gc/textbook",
        ROOT / "minijvm/labs/course",
        ROOT / "tests/labs/answers",
    )
    imported = {
        (node.module, alias.name)
        for folder in folders
        for file in folder.rglob("*.py")
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("minijvm.")
        for alias in node.names
    }
    assert {each for each in imported - documented if each[0] != "minijvm.lowlevel"} == set()


# Mistakes in a collector's file


@pytest.mark.parametrize(
    ("right", "wrong", "marker", "message"),
    [
        ("PLAN = Plan(", "MINE = Plan(", None, "the file must end with `PLAN = Plan("),
        ("static(Semispace)", "Semispace", "PLAN =", "must be `static(YourCollector)`"),
        ("def used_bytes", "def bytes_used", "class Semispace", "Semispace has no method `used_bytes`"),
        ("    scan: Address", "    references: int", "class Semispace", "has a member `references` already"),
        ('spaces=("to-space", "from-space")', 'spaces="heap"', "PLAN =", "`spaces` must be a tuple"),
        ("import all_roots", "import roots", "import roots", "ImportError: cannot import name 'roots'"),
        ("has_walkable_areas", "is_walkable", "is_walkable", "unexpected keyword argument 'is_walkable'"),
    ],
)
def test_a_mistake_is_reported_at_its_line(tmp_path, right, wrong, marker, message):
    path = copy_of("semispace", tmp_path, right, wrong)
    source = path.read_text("utf-8")
    line = line_of(source, marker) if marker else source.count("\n")
    with pytest.raises(
        minijvm.Rejected, match=re.escape(f"{path}:{line}: error: ") + ".*" + re.escape(message)
    ):
        resolve(Options(gc=str(path)))


def test_an_edit_of_an_imported_module_makes_a_new_build(tmp_path):
    shutil.copytree(TUTORIAL, tmp_path, dirs_exist_ok=True)
    options = Options(gc=str(tmp_path / "generational.py"))
    before = resolve(options).settings.build
    assert resolve(options).settings.build == before
    (tmp_path / "copying.py").write_text((TUTORIAL / "copying.py").read_text("utf-8") + "# An edit.\n")
    assert resolve(options).settings.build != before


def test_a_collector_may_change_one_flag_and_leave_the_sizes_to_the_vm(tmp_path):
    plan = """
from minijvm.gc.interface.sizing import size_plain_heap

def choose_sizes(values, given):
    values["NewSize"] = 1 << 20
    return size_plain_heap(values, given)

PLAN = PLAN._replace(attributes=Attributes(name="Mine", choose_sizes=choose_sizes))
"""
    path = copy_of("semispace", tmp_path)
    path.write_text(path.read_text("utf-8") + plan, "utf-8")
    flags = resolve(Options(gc=str(path))).flags
    assert (flags["NewSize"], flags["TLABSize"]) == (1 << 20, 32 << 10)


@pytest.mark.parametrize("collector", CONCURRENT)
def test_a_user_s_file_may_build_on_shenandoah_or_zgc(collector, tmp_path):
    path = tmp_path / "mine.py"
    path.write_text(f"from minijvm.gc.{COLLECTORS[collector].module} import PLAN\n", "utf-8")
    given = ["-XX:ZFragmentationLimit=7.5"] if collector.startswith("zgc") else []
    assert resolve(Options(str(path), given)).flags == resolve(Options(collector, given)).flags


def test_a_collector_s_own_flags_are_its_alone():
    assert resolve(Options("immix", ["-XX:ImmixSparsePercent=0"])).flags["ImmixSparsePercent"] == 0
    with pytest.raises(minijvm.UsageError, match="no such flag"):
        resolve(Options("semispace", ["-XX:ImmixSparsePercent=0"]))
