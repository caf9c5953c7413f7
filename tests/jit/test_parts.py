"""A program is compiled in parts, by several processes, and linked into one image."""

import os
import subprocess
import sys
import textwrap

import pytest
from jit_support import classes_of, emit, library

import minijvm
from minijvm.gc.build import Build
from minijvm.jit.analysis.heat import Heat
from minijvm.jit.code import Recipe, compile_part
from minijvm.jit.compiler import analyse_program
from minijvm.jit.emit.core.cursor import Root
from minijvm.jit.emit.function import emit_function
from minijvm.jit.emit.program import parts
from minijvm.jit.emit.program.llvm_types import JAVA_CONVENTION
from minijvm.jit.image import backend, linking
from minijvm.jit.image.elf import OWN_SECTION
from minijvm.jit.settings import Settings
from minijvm.lowlevel import Struct, static
from minijvm.lowlevel.translator import ATTRIBUTES
from minijvm.platform import TARGET
from minijvm.runtime.program import Tier
from minijvm.tools.inspection.instruction_set import instructions

USUALLY_SAVED = {"x86_64": ("rbx", "r12", "r13", "r14", "r15"), "aarch64": [f"x{n}" for n in range(19, 29)]}
BASE = 0x4000_0000


def compiled(text):
    return backend.emit_object(backend.optimise(text))


class Counter(Struct):
    value: int


counter = static(Counter)


def test_a_static_that_nobody_defines_is_shared_and_a_local_symbol_is_not():
    shared = vars(counter)["symbol"]

    def part(name):
        return compiled(f"""
            @"{shared}" = external dso_local global i64
            define internal void @own() noinline {{ store volatile i64 1, ptr @"{shared}" \n ret void }}
            define dso_local void @{name}() {{ call void @own() \n ret void }}""")

    image = linking.link([part("first"), part("second")], BASE, {})
    assert set(image.symbols) == {shared, "first", "second", "own", "own'"}
    assert image.symbols[shared] >= BASE + image.code_bytes and not image.imports


def test_a_java_method_saves_no_register_that_a_throw_would_have_to_restore():
    """LLVM calls this convention unstable, so a new release might."""
    clobbers = ",".join(f"~{{{name}}}" for name in USUALLY_SAVED[TARGET])
    code = compiled(f"""define dso_local {JAVA_CONVENTION} void @method() {ATTRIBUTES} {{
        call void asm sideeffect "", "{clobbers}"() \n ret void }}""")
    image = linking.link([code], BASE, {})
    listing = instructions.decode(image.memory[: image.sizes["method"]], BASE)
    assert [each.text for each in listing] == ["ret"]


def test_each_function_is_defined_once(monkeypatch):
    monkeypatch.setattr(parts, "FULL_LINES", 300)
    monkeypatch.setattr(parts, "GROWTH_LINES", 0)
    unit = emit(
        "public class Main { public static void main(String[] a) { System.out.println(a); } }",
        with_library=True,
    )
    definitions = [line for line in unit.ir.splitlines() if line.startswith("define dso_local preserve")]
    assert len(unit.modules) > 4
    assert len(definitions) == len({line.partition("(ptr")[0] for line in definitions}) > 100


def program(statement, fields="unused", element="String"):
    return f"""import java.util.*;
    public class Main {{ static Object {fields}; public static void main(String[] a) {{
        List<{element}> list = new ArrayList<>();
        for (String each : a) list.add(each);
        {statement}
        System.out.println(list);
    }} }}"""


def test_an_edit_that_changes_what_the_library_is_handed_changes_the_library(tmp_path):
    path = tmp_path / "Main.mj"
    for added, printed in [('"text"', "[text]"), ("null", "[null]"), ("list", "[(this Collection)]")]:
        path.write_text(program(f"list.add({added});", element="Object"))
        assert minijvm.run(path).stdout == printed + "\n"


needs_two_processors = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="nothing is forked")


def printed_by(script):
    """Run a script in a process of its own, since one with threads forks nothing."""
    start = "import gc, os, signal\nfrom minijvm.jit.forks import Forks\nme = os.getpid()\n"
    child = subprocess.run(
        [sys.executable, "-c", start + textwrap.dedent(script)], capture_output=True, text=True, timeout=60
    )
    assert child.stderr == ""
    return child.stdout


@needs_two_processors
def test_a_job_that_a_copy_cannot_finish_is_done_here():
    script = """
        with Forks() as forks:
            squares = [forks.start(lambda n=n: n * n) for n in range(8)]
            killed = forks.start(lambda: os.getpid() == me or os.kill(os.getpid(), signal.SIGKILL))
            elsewhere = forks.start(lambda: os.getpid() != me)
            print(sum(job.result() for job in squares), killed.result(), elsewhere.result())
            forks.start(signal.pause)
            try:
                forks.start(lambda: 1 // 0).result()
            except ZeroDivisionError:
                print("raised here")
    """
    assert printed_by(script) == "140 True True\nraised here\n"


@needs_two_processors
def test_an_answer_that_the_disk_has_no_room_for_is_worked_out_again():
    script = """
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        with Forks() as forks:
            print(forks.start(lambda: (os.getpid() == me, list(range(50_000)))).result()[0])
    """
    assert printed_by(script) == "True\n"


@needs_two_processors
def test_a_copy_runs_neither_the_callers_signal_handlers_nor_its_finalizers():
    script = """
        class Garbage:
            def __del__(self):
                os.write(1, b"finalized ")
        gc.disable()
        cycle = Garbage()
        cycle.me = cycle
        del cycle
        signal.signal(signal.SIGTERM, lambda *_: os.write(1, b"handled "))
        with Forks() as forks:
            forks.start(lambda: (signal.raise_signal(signal.SIGTERM), gc.collect())).result()
        signal.raise_signal(signal.SIGTERM)
        gc.collect()
    """
    assert printed_by(script) == "handled finalized "


@needs_two_processors
def test_a_caller_that_reaps_its_own_children_loses_no_work():
    script = """
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        with Forks() as forks:
            forks.start(signal.pause)
            print(forks.start(os.getpid).result() != me)
    """
    assert printed_by(script) == "True\n"


@needs_two_processors
def test_a_copy_ends_with_the_process_that_started_it():
    """Otherwise it would hold the pipes open, and this would wait for it."""
    script = """
        ready, tell = os.pipe()
        Forks().start(lambda: (os.write(tell, b"."), signal.pause()))
        print(os.read(ready, 1).decode(), flush=True)
        os.kill(me, signal.SIGTERM)
    """
    assert printed_by(script) == ".\n"


def test_the_helpers_of_a_baseline_part_name_nothing_of_its_methods():
    """Another program may link the helpers without those methods."""
    classes = classes_of("""
        public class Main {
            Object field;
            public static void main(String[] args) { new Main().field = "only this is ever stored"; }
        }""")
    settings = Settings(Build(collector="g1", region_shift=20, count_barriers=True))
    unit = analyse_program(classes, "Main", library().class_bytes, settings)
    part = parts.Part(unit, Tier.BASELINE)
    emit_function(part, Root(unit.world.bodies[unit.world.main]), Heat())
    pieces = compile_part(part.text(), part.tier, Recipe(), None).pieces
    named = linking.undefined_in(each for each in pieces if OWN_SECTION not in each.name)
    assert named and not [name for name in named if ":" in name]
