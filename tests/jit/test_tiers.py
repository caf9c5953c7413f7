"""Code starts in the baseline, moves up when it is hot, and is kept for later runs."""

import os
import re
import signal
import struct
import subprocess
import sys
import textwrap
from pathlib import Path
from types import SimpleNamespace

import pytest
from jit_support import definition, emit, library
from programs_support import SECONDS, command, output_of, run_source

import minijvm
from minijvm.gc.build import Build
from minijvm.jit.settings import DroppedBarrier, Settings
from minijvm.runtime.points import Counters
from minijvm.tools.building.builder import Builder
from minijvm.tools.building.cache import Cache
from minijvm.tools.building.common_library import CommonLibrary
from minijvm.tools.options.resolving import Options, resolve
from minijvm.tools.running.hot_code import Kept
from minijvm.tools.running.tiering import TieredRun

RUN_QUIETLY = [sys.executable, "-m", "minijvm", "run", "--quiet", "--gc=serial"]
BUSY = """
    public class Main {
        static class Node { Node next; int value; }
        static Node kept = new Node();
        static int step(int n) { return n * 31 + (n >>> 7); }
        static void link(Node node) { kept.next = node; }
        static long spin(int turns) {
            long sum = 0;
            for (int i = 0; i < turns; i++) { Node node = new Node(); link(node); sum += step(i); }
            return sum;
        }
        public static void main(String[] args) { System.out.println(spin(Integer.parseInt(args[0]))); }
    }"""


def compilations(*flags, turns=30_000):
    """Give the marks, the level and the name in each line of -XX:+PrintCompilation."""
    printed = output_of(BUSY, [turns], gc="serial", vm_options=["-XX:+PrintCompilation", *flags])
    return re.findall(r"(?m)^ *\d+ +\d+ (%?) +(\d) +(\S+(?: @ \d+)?) \(\d+ bytes\)$", printed)


def test_a_hot_method_and_a_hot_loop_move_up_and_main_does_not():
    lines = compilations("-Xbatch")
    assert {("", "3", "Main::main"), ("", "3", "Main::step"), ("", "4", "Main::step")} <= set(lines)
    assert [line for line in lines if line[0]] == [("%", "4", "Main::spin @ 4")]
    assert ("", "4", "Main::main") not in lines


def test_nothing_moves_up_before_its_count():
    assert {level for _, level, _ in compilations("-Xbatch", turns=1990)} == {"3"}
    assert ("", "4", "Main::step") in compilations("-Xbatch", "-XX:CompileThreshold=100", turns=100)


@pytest.mark.parametrize(
    ("flag", "level"), [("-XX:TieredStopAtLevel=1", "1"), ("-Xint", "1"), ("-XX:-TieredCompilation", "4")]
)
def test_a_flag_leaves_one_tier(flag, level):
    assert {level for _, level, name in compilations("-Xbatch", flag) if name.startswith("Main")} == {level}


def test_the_last_of_hotspots_modes_stands():
    assert {level for _, level, _ in compilations("-Xbatch", "-Xcomp", "-Xint", "-Xmixed")} == {"3", "4"}


def test_no_loop_moves_up_without_on_stack_replacement():
    assert not any(mark for mark, _, _ in compilations("-Xbatch", "-XX:-UseOnStackReplacement"))


def test_a_replaced_loop_hands_back_a_local_that_only_later_code_reads():
    source = """public class Main { public static void main(String[] a) {
        long last = -1; String text = "before";
        for (int i = 0; ; i++) { last = 3L * i; text = i % 2 == 0 ? "even" : "odd"; if (i == 30_001) break; }
        System.out.println(last + " " + text); } }"""
    printed = output_of(source, gc="serial", vm_options=["-Xbatch", "-XX:+PrintCompilation"])
    assert re.search(r"% +4 +Main::main", printed)
    assert printed.endswith("90003 odd\n")


def test_a_stack_trace_leaves_out_the_exceptions_constructors_in_either_tier():
    source = """public class Main {
        static class Own extends RuntimeException {}
        static Own make() { return new Own(); }
        public static void main(String[] args) {
            int right = 0;
            Own[] made = new Own[30];
            for (int i = 0; i < 30; i++) made[i] = make();
            for (Own each : made) if (each.getStackTrace()[0].getMethodName() == "make") right++;
            System.out.println(right);
        } }"""
    flags = ["-Xbatch", "-XX:CompileThreshold=25", "-XX:-UseOnStackReplacement"]
    assert output_of(source, gc="serial", vm_options=flags) == "30\n"


def test_the_librarys_baseline_code_is_the_same_in_any_program():
    uses = """import java.util.*; public class Main {{ {} public static void main(String[] a) {{
        Map<Object, Object> map = new HashMap<>(); {} System.out.println(map); }} }}"""
    programs = [
        uses.format("", 'map.put("a", 1); new StringTokenizer("a").nextToken();'),
        uses.format(
            "record Key(int n) {} enum E { A } static class Own extends ArrayList<Key> { int size; }",
            "map.put(new Key(1), new Own()); map.put(E.A, new boolean[1].clone());"
            ' map.put(null, "".intern()); new StringTokenizer(a.length > 0 ? "a" : null).nextToken();',
        ),
    ]

    def shared(program):
        unit = emit(program, with_library=True, ahead="nothing")
        functions = re.findall(
            r'(?ms)^define[^\n]*?@"(baseline:(?:java|minijvm)\.[^"]*)"[^\n]*(.*?)^}', unit.ir
        )
        return {name: re.sub(r"!\d+", "", text) for name, text in functions if "Boot.main" not in name}

    first, second = map(shared, programs)
    both = first.keys() & second.keys()
    assert len(both) > 200
    assert [name for name in both if first[name] != second[name]] == []


def test_a_long_method_takes_code_in_proportion_to_its_length():
    def size(count):
        body = "".join(f"Object o{n} = new Object(); o{n}.hashCode();" for n in range(count))
        uses = "".join(f"o{n}.hashCode();" for n in range(count))
        unit = emit(
            f"public class Main {{ public static void main(String[] a) {{ {body}{uses} }} }}", ahead="nothing"
        )
        return len(definition(unit.ir, "Main.main"))

    assert size(200) < 2.2 * size(100)


def test_the_programs_own_baseline_code_keeps_only_the_checks_that_can_fail():
    source = """public class Main {
        interface Shape { int area(); }
        static class Square implements Shape { int side; public int area() { return side; } }
        static class Tile extends Square { public int area() { return 1; } }
        static int sure(Object one) { return ((Square) one).side; }
        static int unsure(Object one) { return ((Square) one).side; }
        static int single(Square one) { return one.area(); }
        static int several(Shape one) { return one.area(); }
        static int deep(int n) { return n == 0 ? 0 : deep(n - 1); }
        public static void main(String[] a) {
            sure(new Square()); unsure(a.length > 0 ? "" : null); deep(1);
            single(new Square()); several(a.length > 0 ? new Square() : new Tile());
        } }"""
    unit = emit(source, ahead="nothing")

    def slow_paths(name):
        return set(re.findall(r"(?:Faults\.|tiers\.(?=select))(\w+)", definition(unit.ir, f"Main.{name}")))

    assert slow_paths("sure") == slow_paths("single") == set()
    assert slow_paths("unsure") == {"classCast", "nullPointer"}
    assert slow_paths("several") == {"select"}
    assert slow_paths("deep") == {"stackOverflow"}


def test_a_run_counts_on_from_an_earlier_one_but_starts_in_its_own_code():
    def counters(*points):
        memory = bytearray(struct.pack(f"{8 * len(points) + 1}q", *(n for each in points for n in each), 77))
        return Counters(memoryview(memory), range(4096, 4096 + 64 * len(points), 64))

    # code, ready, count, counted, size, work, method, can_recurse
    earlier = counters((900, 900, 4500, 4000, 20, 0, 4096, 0), (0, 0, 25_000, 20_000, 30, 600_000, 4096, 0))
    now = counters((100, 0, 0, 0, 20, 0, 4096, 0), (0, 0, 0, 0, 30, 0, 4096, 0))
    now.resume(earlier.memory.tobytes())
    assert [now.get(4096, field) for field in ("code", "ready", "count", "counted")] == [100, 0, 4500, 4500]
    assert now.work_to_cure(1) == {4160: 600_000}


@pytest.mark.parametrize(
    ("status", "is_writable", "waits"),
    [(0, True, True), (255, True, True), (130, True, False), (141, True, False), (0, False, False)],
)
def test_a_second_run_waits_for_the_compiler_unless_it_was_stopped_or_can_keep_nothing(
    status, is_writable, waits, tmp_path, monkeypatch
):
    monkeypatch.setattr(os, "access", lambda *_: is_writable)  # Root may write anywhere.
    waited, tiered = [], TieredRun.__new__(TieredRun)
    tiered.kept = Kept(counters=b"left")
    tiered._thread = SimpleNamespace(finish=lambda: waited.append(True), stop=Kept)
    tiered.run = SimpleNamespace(
        builder=SimpleNamespace(cache=Cache(str(tmp_path))),
        program=SimpleNamespace(identity=""),
        counters=SimpleNamespace(work_to_cure=lambda _: {}),
        uses_cache=True,
    )
    tiered.end(status)
    assert bool(waited) == waits


@pytest.mark.parametrize("is_writable", [True, False])
def test_the_common_library_is_compiled_only_if_it_can_be_kept(is_writable, busy, monkeypatch):
    monkeypatch.setenv("MINIJVM_CACHE", str(busy.with_name("cache")))
    monkeypatch.setattr(os, "access", lambda *_: is_writable)
    started, job = [], SimpleNamespace(wait=lambda: None, is_running=lambda: True, result=lambda: None)
    forks = SimpleNamespace(start=lambda work: started.append(work.__name__) or job)
    Builder.of(str(busy), Options(quiet=True))._start_runtime(Settings(Build(collector="serial")), forks)()
    assert started[1:] == ["compile_basics", "compile_in_spare_time"] * is_writable


@pytest.mark.long
def test_the_common_library_is_compiled_for_each_sample(monkeypatch):
    """A run does this in a copy of itself, where a fault in a sample would go unseen."""
    kept, units = [], []
    wanted = "baseline:java.util.HashMap.size("
    code = SimpleNamespace(
        find=lambda symbol: not symbol.startswith(wanted), add=kept.append, save=lambda: None
    )
    monkeypatch.setattr(os, "nice", lambda _: None)
    settings = Settings(Build(collector="serial"))
    CommonLibrary(library(), settings, lambda unit: units.append(unit) or code).compile_in_spare_time()
    assert [unit.world.has_threads for unit in units] == [False, False, True]
    assert len(kept) == 3 and all(each.function.symbol.startswith(wanted) for each in kept)


@pytest.fixture
def busy(tmp_path):
    """Give a program that the cache has never seen."""
    name = f"Busy{os.urandom(6).hex()}"
    (path := tmp_path / f"{name}.mj").write_text(textwrap.dedent(BUSY).replace("Main", name))
    return path


def tiers_of_link(path):
    found = minijvm.inspect(path, gc="serial", method="link", last_run=True)
    return {copy.tier for store in found.stores for copy in store.copies}


def test_hot_code_is_kept_even_if_the_run_ends_first_and_an_edit_keeps_it(busy):
    assert tiers_of_link(busy) == {"baseline"}
    outputs = {minijvm.run(busy, [3_000_000], gc="serial").stdout for _ in range(3)}
    assert len(outputs) == 1 and tiers_of_link(busy) == {"baseline", "optimised"}
    # The edited program runs nothing hot, so only the earlier profile can have led to optimised code.
    busy.write_text(
        "\n"
        + busy.read_text().replace(
            "(String[] args) {", "(String[] args) throws Exception { System.in.read();"
        )
    )
    words = [sys.executable, "-m", "minijvm", "run", "--gc=serial", busy, "1"]
    for seconds in (1, 4, 16, 64):
        with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
            with pytest.raises(subprocess.TimeoutExpired):
                child.wait(seconds)
            assert child.communicate(b"x")[0] == b"0\n"
        if "optimised" in tiers_of_link(busy):
            return
        busy.write_text("\n" + busy.read_text())  # The machine is busy, so edit it again and wait longer.
    pytest.fail("the edit has lost the hot code")


def run_after(preparation, *words):
    """Run a command in a process that has first run this Python, and give what it has printed."""
    script = f"{textwrap.dedent(preparation)}\nimport runpy; runpy.run_module('minijvm', run_name='__main__')"
    words = [sys.executable, "-c", script, *map(str, words)]
    return subprocess.run(words, capture_output=True, text=True, timeout=SECONDS, check=True).stdout


def test_a_program_with_no_room_for_its_hot_code_stops_compiling(busy):
    preparation = """
        from minijvm.jit import batches, optimiser
        batches.LATER_POSITIONS, start = 1, optimiser.Optimiser.start
        optimiser.Optimiser.start = lambda *given: print("compiling", flush=True) or start(*given)"""
    runs = [run_after(preparation, "run", "--gc=serial", busy, 3_000_000) for _ in range(3)]
    assert "compiling" in runs[0] + runs[1] and "compiling" not in runs[2]


@pytest.mark.long
def test_the_viewers_recorder_knows_the_lines_of_code_from_an_earlier_run(busy):
    preparation = """
        from minijvm.runtime import host
        from minijvm.tools.viewer import reading
        add_batch = host.add_batch
        def checked(batch):
            print("known:", batch.position_end <= len(reading._tables[-1]), flush=True)
            add_batch(batch)
        host.add_batch = checked"""
    words = "view", "--gc=serial", "-o", busy.with_suffix(".html"), busy, 1_000_000
    printed = run_after(preparation, *words) + run_after(preparation, *words)
    assert set(re.findall(r"known: (\w+)", printed)) == {"True"}


def test_the_optimising_tier_does_not_run_a_barrier_file_that_was_edited_during_the_run(busy):
    (barrier := busy.with_name("barrier.py")).write_text("")
    options = Options(gc="serial", barrier=str(barrier))
    builder = Builder.of(str(busy), options)
    builder._read.state(str(barrier))  # As a build notes it, which would take seconds.
    barrier.write_text("def post_write(")
    program = SimpleNamespace(identity="", origin=lambda: (builder.classes, busy.stem))
    assert builder.unit_of(program, resolve(options).settings) is None


def test_a_deterministic_run_collects_alike_with_a_cold_cache_and_a_warm_one(busy):
    def pauses():
        result = minijvm.run(busy, [2_000_000], gc="serial", deterministic=True, vm_options=["-Xmn1m"])
        return [(pause.used_before, pause.used_after) for pause in result.pauses]

    cold = pauses()
    for _ in range(2):
        minijvm.run(busy, [3_000_000], gc="serial")
    assert len(cold) > 10 and pauses() == cold


def test_inspect_says_which_tier_it_shows(busy):
    shown = command("inspect", busy, "--gc=serial").stdout
    assert "This is optimised code, as `run -XX:-TieredCompilation` executes it." in shown
    shown = command("inspect", busy, "--gc=serial", "-Xint").stdout
    assert "This is baseline code." in shown and " post_write " in shown
    assert "every time: " in shown and "fast path" not in shown and "slow path: " not in shown
    assert {each.tier for each in minijvm.listing(busy, "roots", gc="serial", vm_options=["-Xint"])} == {
        "baseline"
    }


STEP = "kept = new int[x & 7]; x = String.valueOf(x).hashCode();"
# Each of its methods is large, and hot at once, so the compiler has work for as long as the program runs.
RESTLESS = (
    "public class Main { static Object lock = new Object(), kept; static int turn;"
    + "".join(f"static int m{n}(int x) {{ {STEP * 6} return x; }}" for n in range(40))
    + """public static void main(String[] args) throws Exception {
        Thread other = new Thread(() -> { while (true) synchronized (lock) { turn++; } });
        other.setDaemon(true);
        other.start();
        int x = 0, caught = 0;
        for (int i = 0; i < 60 || args[0].equals("forever"); i++) {
            synchronized (lock) {"""
    + "".join(f"x = m{n}(x);" for n in range(40))
    + """}
            try { x += 1 / (i % 2); } catch (ArithmeticException e) { caught++; System.gc(); }
            if (i == 50) System.out.println(x + " " + caught);
        }
        if (args[0].equals("exit")) System.exit(3);
        throw new IllegalStateException("the end");
    } }"""
)


@pytest.mark.parametrize(("ending", "status"), [("exit", 3), ("throw", 1)])
def test_pauses_exceptions_locks_and_the_end_come_during_compilations(ending, status):
    expected = run_source(RESTLESS, [ending], gc="serial", vm_options=["-Xint"])
    result = run_source(RESTLESS, [ending], gc="serial", vm_options=["-XX:CompileThreshold=1"])
    assert (result.status, result.stdout, result.stderr) == (status, expected.stdout, expected.stderr)


@pytest.mark.parametrize("flag", ["-Xbatch", "-Xmixed"])
def test_ctrl_c_ends_a_run_that_is_compiling_and_leaves_no_process(tmp_path, flag):
    (path := tmp_path / "Main.mj").write_text(RESTLESS.replace("i == 50", "i == 18"))
    words = [*RUN_QUIETLY, flag, "-XX:CompileThreshold=20"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*words, path, "forever"], start_new_session=True, **pipes) as child:
        child.stdout.readline()
        assert Path(f"/proc/{child.pid}/task/{child.pid}/children").read_text() == ""
        child.send_signal(signal.SIGINT)
        assert (child.wait(SECONDS), child.stderr.read()) == (130, b"")
    with pytest.raises(ProcessLookupError):
        os.killpg(child.pid, 0)


@pytest.mark.parametrize("ending", ["System.exit(3)", "System.out.println(i)"])
def test_a_replaced_loop_can_be_ended_from_inside_and_by_ctrl_c(tmp_path, ending):
    (path := tmp_path / "Main.mj").write_text(
        f"public class Main {{ public static void main(String[] a) {{"
        f" for (long i = 0; ; i++) if (i == 50_000) {ending}; }} }}"
    )
    words = [*RUN_QUIETLY, "-Xbatch", "-XX:+PrintCompilation", path]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as child:
        lines = list(iter(lambda: child.stdout.readline().strip().removeprefix("50000"), ""))
        if "exit" not in ending:
            child.send_signal(signal.SIGINT)
        assert child.wait(SECONDS) == (3 if "exit" in ending else 130)
    assert "%" in lines[-1]


def test_one_processor_is_enough(busy):
    def on_one_processor():
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    result = command(
        "run", "--gc=serial", "-Xbatch", "-XX:+PrintCompilation", busy, 30_000, preexec_fn=on_one_processor
    )
    assert result.returncode == 0 and " % " in result.stdout


def test_code_from_an_earlier_run_does_not_take_a_class_for_initialised(tmp_path):
    (path := tmp_path / "Main.mj").write_text("""
        public class Main {
            static class Table { static final int[] SQUARES = make(); }
            static int[] make() { System.out.println("made"); return new int[] {0, 1, 4, 9}; }
            static long sum(int turns, int from) {
                long sum = 0;
                for (int i = 0; i < turns; i++) if (i >= from) sum += Table.SQUARES[i & 3];
                return sum;
            }
            public static void main(String[] args) {
                int from = Integer.parseInt(args[0]);
                long sum = 0;
                for (int i = 0; i < 1_000_000; i++) sum += sum(8, from);
                System.out.println(sum);
                System.out.println(sum(1_000_000, from));
            }
        }""")
    for _ in range(3):
        assert minijvm.run(path, [0], gc="serial").stdout == "made\n28000000\n3500000\n"
    listings = minijvm.listing(path, "asm", gc="serial", method="Main", last_run=True)
    optimised = [line for each in listings if each.tier == "optimised" for line in each.lines]
    assert any("Table.SQUARES" in line for line in optimised)
    assert not any("Initialisation" in line for line in optimised)
    assert minijvm.run(path, [500_000], gc="serial").stdout == "0\nmade\n1750000\n"


def test_a_root_that_only_dead_code_uses_does_not_stop_llvm():
    source = """
        public class Main {
            static Object[] pool = new Object[64];
            static Object kept;
            int n;
            Main(int n, Object unused) { this.n = n; }
            static Object first(Object one, Object other) { return one; }
            public static void main(String[] args) {
                pool[(new Main(1, pool[2]).n % -1) & 63] = first(kept, new Main(args.length, kept));
                System.out.println(pool[0]);
            }
        }"""
    assert output_of(source, gc="serial", verify=False) == "null\n"


@pytest.mark.parametrize(("use", "allocates"), [("", False), ("last = e;", True)])
def test_a_hot_handler_that_ignores_its_exception_gets_none(use, allocates):
    source = f"""
        public class Main {{
            static Exception last;
            static int at(int[] values, int index) {{
                try {{ return values[index]; }} catch (IndexOutOfBoundsException e) {{ {use} return 1; }}
            }}
            public static void main(String[] args) {{
                int sum = 0;
                int[] none = {{}};
                for (int i = 0; i < 1_000_000; i++) sum += at(none, i);
                System.out.println(sum);
            }}
        }}"""
    result = run_source(source, gc="serial", vm_options=["-Xbatch"])
    assert (result.stdout, len(result.pauses) > 3) == ("1000000\n", allocates)


def test_a_barrier_dropped_on_one_line_leaves_the_library_s_baseline_as_it_is():
    """The two programs share the library's code in the cache."""
    source = """
        public class Main {
            static Object[] all = new Object[1];
            public static void main(String[] args) { all[0] = new StringBuilder("a").append(args.length); }
        }"""

    def barriers_defined(*dropped):
        unit = emit(source, "g1", with_library=True, ahead="nothing", dropped=dropped)
        return [line for line in unit.ir.splitlines() if line.startswith("define") and "post_write" in line]

    assert barriers_defined(DroppedBarrier("post", 4)) == barriers_defined() == []
