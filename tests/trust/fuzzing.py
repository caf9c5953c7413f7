"""Each fuzzer makes one input from a seed, and raises unless it is taken or is refused with a message."""

import functools
import io
import random
import re
import shutil
import tempfile
import zipfile
from contextlib import redirect_stderr
from pathlib import Path

import llvmlite.binding as llvm
from classfile.samples import finder, jar_of, program
from jit_support import emit
from lang.support import errors_in, valid_sources
from programs_support import GENERATIONAL

import minijvm
from minijvm import labs
from minijvm.classfile.classpath import jar_main_class, read_classes
from minijvm.classfile.listing import list_method
from minijvm.classfile.model import ClassFileError
from minijvm.classfile.reader import read_class_name
from minijvm.classfile.verifier import verify_class
from minijvm.gc.build import BUILD, Build
from minijvm.gc.flags import FLAGS
from minijvm.jit.barriers import WRITE_BARRIERS, plan_with_barriers
from minijvm.jit.settings import Settings, SettingsError
from minijvm.labs.folders import lab_name_in
from minijvm.lowlevel import ir
from minijvm.lowlevel.source import TranslationError
from minijvm.lowlevel.translator import Translator
from minijvm.tools.errors import UsageError
from minijvm.tools.options import resolving as options
from minijvm.tools.options import xlog
from trust.mutators import ODD_JAVA_TEXT, ODD_TEXT, damaged, edited_java, edited_table, mutated, spliced

CHURN = Path(__file__).with_name("Churn.mj")
CHURN_PRINTS = CHURN.with_suffix(".out").read_text("utf-8")
BARRIERS = Path(minijvm.__file__).with_name("gc") / "barriers"
ANSWERS = Path(__file__).parents[1] / "labs" / "answers"

OPTIONS = """\
-Xlog:gc*=debug,gc+heap=off:file="a:b.log":uptime,tags:filecount=5,filesize=20M -Xlog:all=trace:stderr:none
-Xlog:disable -Xlog:gc+phases::t,l -Xloggc:gc.log -verbose:gc -Xmx64m -Xms1g -Xmn512k -Xss1m -Dkey=value -ea
-ea:a.b -XX:+UseG1GC -XX:-UseTLAB -XX:G1HeapRegionSize=4k -XX:GCCardSizeInBytes=128 -XX:NewRatio=3
-XX:+UseZGC"""


def fuzz_source(seed):
    """A valid program with its words, characters or bytes changed. What compiles must verify."""
    chance = random.Random(seed)
    source = chance.choice(valid_sources())
    if (kind := chance.random()) < 0.7:
        data = edited_java(chance, source).encode()
    elif kind < 0.9:
        data = "".join(mutated(chance, source, ODD_JAVA_TEXT)).encode(errors="surrogateescape")
    else:
        data = damaged(chance, source.encode())
    errors = errors_in({"T.mj": data})
    for error in errors:
        assert error.hint and 1 <= error.column <= len(error.source_line) + 1, error
    return "refused" if errors else "taken"


def fuzz_class_files(seed):
    """A damaged class file, or a damaged jar. What verifies must be refused by the JIT, or give valid IR."""
    chance = random.Random(seed)
    name, stage = chance.choice(["Main", *sorted(program())]), "refused"
    try:
        if chance.random() < 0.2:
            return _read_damaged_jar(chance, name)
        classes = program() | {name: damaged(chance, program()[name])}
        if read_class_name(classes[name], name) != name:
            return "renamed"
        find = finder(classes)
        for cls in map(find, classes):
            verify_class(cls, find)
            for method in cls.methods:
                list_method(cls, method)
        stage = "refused by the JIT"
        for module in emit(classes).modules:
            llvm.parse_assembly(module).verify()
    except ClassFileError:
        return stage
    return "compiled"


def _read_damaged_jar(chance, name):
    entries = {"META-INF/MANIFEST.MF": b"Main-Class: Main\n", f"{name}.class": program()[name]}
    data = jar_of(entries, chance.choice([zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED]))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "program.jar")
        path.write_bytes(
            damaged(chance, data) if chance.random() < 0.9 else data[: chance.randrange(len(data))]
        )
        for read in chance.sample([lambda: read_classes([path]), lambda: jar_main_class(path)], 2):
            read()
    return "jar read"


def fuzz_lab_folder(seed, share_graded=0.02):
    """One of our labs, or a right answer to it, with one file damaged. Grading takes seconds, so few are."""
    chance = random.Random(seed)
    ours = chance.choice(_our_labs())
    with tempfile.TemporaryDirectory() as folder:
        own, work = Path(folder, "labs", ours.name), Path(folder, "work")
        shutil.copytree(ours.folder, own)
        labs.start(ours, work)
        shutil.copy(next(ANSWERS.glob(f"{ours.name}.*")), work / ours.answer_file)
        is_graded = chance.random() < share_graded
        path = chance.choice(
            [own / "lab.toml"] * 2 + [work / (ours.answer_file if is_graded else "lab.json")]
        )
        if chance.random() < 0.2:
            path.write_bytes(damaged(chance, path.read_bytes()))
        else:
            edit = spliced if path.suffix == ".py" else edited_table
            path.write_text(edit(chance, path.read_text("utf-8")), "utf-8")
        try:
            lab = labs.find_lab(lab_name_in(work), own)
            labs.start(lab, Path(folder, "again"))
            if not is_graded:
                return "taken"
            grade = labs.Grader(ours if path.parent == work else lab).check(work)
            outcome, told = "graded", labs.as_text(grade)
        except minijvm.Error as error:
            outcome, told = "refused", str(error)
    assert "Traceback" not in told and "internal error" not in told, told
    return outcome


_our_labs = functools.cache(labs.all_labs)


def fuzz_options(seed):
    """-Xlog and the other options in HotSpot's spelling."""
    chance = random.Random(seed)
    words = chance.sample(OPTIONS.split(), chance.randint(1, 4))
    words[0] = "".join(mutated(chance, re.findall(r"[A-Za-z]+|.", words[0]), ODD_TEXT))
    try:
        with redirect_stderr(io.StringIO()):
            found = options.resolve(options.Options(chance.choice([None, *GENERATIONAL]), words))
            xlog.parse(found.vm.logs)
    except UsageError:
        return "refused"
    if found.settings.build.collector in GENERATIONAL:  # A word may have chosen one that has no such sizes.
        assert 0 < found.flags["NewSize"] <= found.flags["MaxNewSize"] < found.flags["MaxHeapSize"], words
    return "taken"


def fuzz_barrier_file(seed):
    """One of our own barriers, a little damaged. What the translator takes, LLVM must take too."""
    chance = random.Random(seed)
    name, gc = chance.choice(
        [("card_mark", "serial"), ("card_queue", "g1"), ("satb", "g1"), ("two_tables", "g1-jep522")]
    )
    source = spliced(chance, (BARRIERS / f"{name}.py").read_text("utf-8"))
    BUILD.become(Build(collector=gc))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "barrier.py")
        path.write_text(source, "utf-8")
        module = ir.Module()
        try:
            plan = plan_with_barriers(Settings(BUILD, barrier_file=str(path)))
            translator = Translator(module, is_runtime=False)
            for barrier in filter(None, (getattr(plan, name) for name in WRITE_BARRIERS)):
                translator.function(barrier)
            llvm.parse_assembly(str(module)).verify()
        except (SettingsError, TranslationError) as error:
            assert ".py" in str(error), f"this names no place: {error}"
            return "refused"
        except Exception as error:
            error.add_note(source)
            raise
    return "taken"


def fuzz_flags(seed, collectors=GENERATIONAL):
    """Runs a program with flags at the ends of their ranges. It may run out of memory, but nothing worse."""
    chance = random.Random(seed)
    gc = chance.choice(collectors)
    heap, region = chance.choice([("16k", "1k"), ("64k", "1k"), ("1m", "1k"), ("4m", "1m"), ("32m", "1m")])
    # These need a compilation of their own, or end the run.
    fixed = (
        "GCCardSize",
        "UseCondCardMark",
        "ReduceInitial",
        "UseStringDeduplication",
        "ExitOnOutOfMemory",
        "Verify",
        "MaxCollections",
        "MaxHeap",
        "G1HeapRegion",
    )
    words = [f"-Xmx{heap}", f"-XX:G1HeapRegionSize={region}", "-Xlog:all=trace:stderr"][
        : chance.choice([2, 2, 3])
    ]
    for name in chance.sample([name for name in FLAGS if not name.startswith(fixed)], chance.randint(1, 8)):
        flag = FLAGS[name]
        values = [flag.low, flag.low + 1, flag.high, min(flag.high, flag.low + (1 << chance.randrange(20)))]
        value = chance.choice([0, 50, flag.high] if name == "StressInterval" else values)
        words.append(f"-XX:{'-+'[value > 0]}{name}" if FLAGS[name].is_switch else f"-XX:{name}={value}")
    try:
        result = minijvm.run(CHURN, gc=gc, vm_options=words, verify=True)
    except UsageError:
        return "refused"
    if result.status == 1 and "OutOfMemoryError" in result.stderr and heap != "32m":
        return "out of memory"
    assert (result.status, result.stdout) == (0, CHURN_PRINTS), (gc, words, result.stderr[-2000:])
    return "ran"


FUZZERS = {
    "source": fuzz_source,
    "class-files": fuzz_class_files,
    "options": fuzz_options,
    "flags": fuzz_flags,
    "barrier-file": fuzz_barrier_file,
    "lab-folder": fuzz_lab_folder,
}
