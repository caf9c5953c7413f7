"""Each fuzzer makes one input from a seed, and raises unless it is taken or is refused with a message."""

import ast
import io
import random
import re
import tempfile
from contextlib import redirect_stderr
from pathlib import Path

import llvmlite.binding as llvm

import minijvm
from minijvm.gc.build import BUILD, Build
from minijvm.gc.flags import FLAGS, SWITCHES
from minijvm.gc.sizing import COLLECTORS
from minijvm.jit.barriers import REPLACEABLE, plan_with_barriers
from minijvm.jit.settings import Settings, SettingsError
from minijvm.lowlevel import ir
from minijvm.lowlevel.source import TranslationError
from minijvm.lowlevel.translator import Translator
from minijvm.tools import options, xlog
from minijvm.tools.errors import UsageError

CHURN = Path(__file__).with_name("Churn.mj")
CHURN_PRINTS = CHURN.with_suffix(".out").read_text("utf-8")
BARRIERS = Path(minijvm.__file__).with_name("gc") / "barriers"

OPTIONS = """\
-Xlog:gc*=debug,gc+heap=off:file="a:b.log":uptime,tags:filecount=5,filesize=20M -Xlog:all=trace:stderr:none
-Xlog:disable -Xlog:gc+phases::t,l -Xloggc:gc.log -verbose:gc -Xmx64m -Xms1g -Xmn512k -Xss1m -Dkey=value -ea
-ea:a.b -XX:+UseG1GC -XX:-UseTLAB -XX:G1HeapRegionSize=4k -XX:GCCardSizeInBytes=128 -XX:NewRatio=3
-XX:+UseZGC"""
ODD_TEXT = [*'":=,+*-%# \n\\0\u0663\u00b2\u212a\u0130\udc80', "", "9" * 5000, "%s", "{0}"]
# X stands for some expression of the file.
ODD_EXPRESSIONS = """\
None; True; -1; 1.5; 1e999; 1 << 70; 1 // 0; 'a'; b'a'; 1j; ...; (); (1, 2); [X]; {}; é; int; print
Address; Mutator; BUILD; step; post_write; Address(0); mutator.top; mutator.dirty_cards; f'{X}'
f'{X!r:{X}}'; f'{X:>8}'; -X; ~X; not X; X + X; X - 1; X * 2.0; X / X; X % 0; X ** 2; X >> -1; X @ X
X < X < X; X == None; X is X; X in (1, X); X and X; X or 1; X if X else X; 1 if X else X; X(); X(X)
X(a=X); X(*X); X[X]; X[0]; X[:]; X.address; X.value; X.__class__; X.is_null(); int(X); bool(X); float(X)
abs(X); min(X); max(X, X); range(X); range(0, X, 0); Address(X); step(X); (y := X); lambda: X; (yield X)"""
ODD_STATEMENTS = """\
return; return X; break; continue; raise X; del slot; global y; assert X; assert X, X; import os; X; y = X
y: int = X; y: X = X; y: int; y += X; slot = X; slot += X; y, z = X; y = z = X; (X).value = X
(X).value += X; (X)[0] = X; if X: return; while X: pass; while True: pass; for y in X: pass
for y, z in X: pass; with X: pass; def y(): pass"""


def mutated(chance, pieces, odd):
    """Replace, insert or delete up to three pieces."""
    pieces = list(pieces)
    for _ in range(chance.choice([1, 1, 2, 3])):
        at = chance.randrange(len(pieces))
        pieces[at : at + chance.choice([0, 1, 1])] = [chance.choice(chance.choice([odd, pieces]))]
    return pieces


def spliced(chance, source):
    """One expression or statement within a function becomes an odd one, made of the file's own parts."""
    tree = ast.parse(source)
    functions = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
    nodes = [node for function in functions for node in ast.walk(function) if node not in functions]
    expressions = [ast.unparse(node) for node in nodes if isinstance(node, ast.expr)]
    victim = chance.choice([node for node in nodes if isinstance(node, ast.expr | ast.stmt)])
    is_statement = isinstance(victim, ast.stmt)
    form = chance.choice(re.split("; |\n", ODD_STATEMENTS if is_statement else ODD_EXPRESSIONS))
    parts = chance.choice([expressions, ["slot", "mutator", "1"], [ast.unparse(victim)] * (not is_statement)])
    text = re.sub("X", lambda _: f"({chance.choice(parts or expressions)})", form)
    lines = source.split("\n")
    before, after = (
        lines[victim.lineno - 1][: victim.col_offset],
        lines[victim.end_lineno - 1][victim.end_col_offset :],
    )
    lines[victim.lineno - 1 : victim.end_lineno] = [before + (text if is_statement else f"({text})") + after]
    return "\n".join(lines)


def fuzz_options(seed):
    """-Xlog and the other options in HotSpot's spelling."""
    chance = random.Random(seed)
    words = chance.sample(OPTIONS.split(), chance.randint(1, 4))
    words[0] = "".join(mutated(chance, re.findall(r"[A-Za-z]+|.", words[0]), ODD_TEXT))
    try:
        with redirect_stderr(io.StringIO()):
            found = options.resolve(options.Options(chance.choice([None, *COLLECTORS]), words))
            xlog.parse(found.vm.logs)
    except UsageError:
        return "refused"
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
            for barrier in filter(None, (getattr(plan, name) for name in REPLACEABLE)):
                translator.function(barrier)
            llvm.parse_assembly(str(module)).verify()
        except (SettingsError, TranslationError) as error:
            assert ".py" in str(error), f"this names no place: {error}"
            return "refused"
        except Exception as error:
            error.add_note(source)
            raise
    return "taken"


def fuzz_flags(seed, collectors=COLLECTORS):
    """Runs a program with flags at the ends of their ranges. It may run out of memory, but nothing worse."""
    chance = random.Random(seed)
    gc = chance.choice(collectors)
    heap, region = chance.choice([("16k", "1k"), ("64k", "1k"), ("1m", "1k"), ("4m", "1m"), ("32m", "1m")])
    # These need a compilation of their own, or end the run.
    fixed = (
        "GCCardSize",
        "UseCondCardMark",
        "ReduceInitial",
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
        words.append(f"-XX:{'-+'[value > 0]}{name}" if name in SWITCHES else f"-XX:{name}={value}")
    try:
        result = minijvm.run(CHURN, gc=gc, vm_options=words, verify=True, timeout=120)
    except UsageError:
        return "refused"
    if result.status == 1 and "OutOfMemoryError" in result.stderr and heap != "32m":
        return "out of memory"
    assert (result.status, result.stdout) == (0, CHURN_PRINTS), (gc, words, result.stderr[-2000:])
    return "ran"


FUZZERS = {"options": fuzz_options, "barrier-file": fuzz_barrier_file, "flags": fuzz_flags}
