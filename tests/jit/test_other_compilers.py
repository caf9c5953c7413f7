"""Bytecode that is legal, but that javac would never write; and classes that cannot be linked."""

import pytest
from jit_support import assemble, classes_of, emit, with_methods, write_classes
from programs_support import run_file

from minijvm.classfile.model import ClassFileError

HOST = """
public class Main {
    static Object sink;
    private static class Hidden { private static int secret; }
    static int irreducible(int n, Object held) { return 0; }
    static int shuffles() { return 0; }
    static int unconstructed() { return 0; }
    static int onTheStack(int n) { return 0; }
    static int wrongInterface() { return 0; }
    static int notOwner() { return 0; }
    byte small;
    static int tooWide() { return 0; }
    static int testedAtTheBottom() { return 0; }

    public static void main(String[] args) {
        for (int n = 4; n < 6; n++) {
            System.out.print(irreducible(n, new int[n]) + " " + shuffles() + " ");
            System.out.println(unconstructed() + " " + onTheStack(n));
        }
        try { wrongInterface(); }
        catch (IncompatibleClassChangeError e) { System.out.println(e.getMessage()); }
        try { notOwner(); }
        catch (IllegalMonitorStateException e) { System.out.println(Thread.holdsLock(e)); }
        System.out.println(testedAtTheBottom());
        for (int n = 0; n < 1; n++) System.out.println(tooWide());
    }
}
"""
ALLOCATE = "ldc 100; newarray [B; putstatic Main sink Ljava/lang/Object;"
METHODS = {
    "irreducible(ILjava/lang/Object;)I": f"""
        ldc 0; istore 2; iload 0; ldc 1; iand; ifne second
        first:; iinc 2 1; {ALLOCATE}
        second:; iinc 2 10; iinc 0 -1; iload 0; ifgt first
        aload 1; checkcast [I; arraylength; iload 2; iadd; ireturn""",
    "shuffles()I": """
        ldc 7; i2l; ldc 2; dup_x2; pop; dup2_x1; pop2; ldc 30; swap; isub; i2l; lmul; l2i; ireturn""",
    "unconstructed()I": """
        new java/lang/Object; dup; dup; if_acmpne no; astore 0; aload 0; ifnull none
        aload 0; invokespecial java/lang/Object <init> ()V; ldc 1; ireturn
        no:; pop; none:; ldc 0; ireturn""",
    "onTheStack(I)I": f"""
        iload 0; newarray [I; ldc 0
        loop:; iload 0; iadd; {ALLOCATE}
        iinc 0 -1; iload 0; ifgt loop
        swap; arraylength; imul; ireturn""",
    "wrongInterface()I": "ldc text; invokeinterface java/lang/Runnable run ()V; ldc 0; ireturn",
    "notOwner()I": "ldc text; monitorexit; ldc 0; ireturn",
    "tooWide()I": """
        new Main; dup; invokespecial Main <init> ()V
        dup; ldc 300; putfield Main small B; getfield Main small B; ireturn""",
    # Eclipse's loops fall into their header, here straight from a store.
    "testedAtTheBottom()I": """
        ldc 0; newarray [I; astore 0; goto test
        body:; aload 0; arraylength; ldc 1; iadd; newarray [I; astore 0
        test:; aload 0; arraylength; ldc 5; if_icmplt body
        aload 0; arraylength; ireturn""",
}


def with_bodies(bodies):
    """Give the classes of `HOST`, with this bytecode in the place of these methods' bodies."""
    methods = [assemble(*key.replace("(", " (").split(), text) for key, text in bodies.items()]
    return with_methods(classes_of(HOST), *methods)


def test_unusual_bytecode_runs_while_objects_move(tmp_path):
    result = run_file(write_classes(with_bodies(METHODS), tmp_path), gc="serial", stress=1)
    assert result.stdout.splitlines() == [
        "48 196 1 40",
        "59 196 1 75",
        "Class java.lang.String does not implement the requested interface java.lang.Runnable",
        "false",
        "5",
        "44",
    ]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("invokestatic java/lang/String length ()I", "java.lang.String.length()I is not static"),
        ("ldc text; getfield java/lang/String hash I", "Main cannot access java.lang.String.hash"),
        (
            "invokestatic minijvm/internal/VM processorCount ()I",
            "Main cannot access class minijvm.internal.VM",
        ),
        (
            "ldc text; invokevirtual java/lang/String $isWide ()Z",
            "Main cannot access java.lang.String.$isWide",
        ),
        ("new java/lang/Number; pop; ldc 0", "java.lang.Number is abstract"),
    ],
)
def test_a_link_error_names_its_caller_and_cause(code, message):
    with pytest.raises(ClassFileError) as error:
        emit(with_bodies({"shuffles()I": f"{code}; ireturn"}))
    assert str(error.value).startswith("Main.shuffles()I: at offset ")
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("invokestatic java/lang/Math missing ()I", "minijvm's java.lang.Math has no method missing()I"),
        ("invokestatic Absent method ()I", "class Absent is not in the program"),
        ("getstatic Main absent I", "Main has no field absent"),
        ("ldc 1; newarray [Ljava/io/File;; arraylength", "class java.io.File is not in minijvm's library"),
        ("ldc text; invokestatic Main takes (LAbsent;)I", "it needs class Absent, which is missing"),
    ],
)
def test_what_is_missing_is_listed_with_its_caller(code, message):
    unit = emit(with_bodies({"shuffles()I": f"{code}; ireturn", "takes(LAbsent;)I": "ldc 0; ireturn"}))
    (listed,) = unit.world.missing
    assert listed.startswith("Main.shuffles()I: at offset ")
    assert message in listed


def test_a_missing_method_is_not_even_listed_where_it_cannot_be_reached():
    unit = emit(with_bodies({"neverCalled()I": "invokestatic java/lang/Math missing ()I; ireturn"}))
    assert "neverCalled" not in unit.ir
    assert unit.world.missing == []


def test_what_is_missing_ends_the_run_only_when_it_is_executed(tmp_path):
    source = """
    public class Main {
        static class Base {}
        static class Logger extends Base { static void log(Runnable r) {} }
        static class Trouble extends RuntimeException {}
        static void work(boolean logs) {
            try { if (logs) Logger.log(Logger::new); }
            catch (Trouble e) { System.out.println("trouble"); }
            catch (Throwable e) { System.out.println("caught"); }
            System.out.println("worked");
        }
        public static void main(String[] args) { work(false); work(args.length > 0); }
    }
    """
    classes = {name: data for name, data in classes_of(source).items() if name in ("Main", "Main$Logger")}
    folder = write_classes(classes, tmp_path)
    assert run_file(folder).stdout == "worked\nworked\n"
    result = run_file(folder, ["log"])
    assert (result.status, result.stdout) == (65, "worked\n")
    assert result.stderr.startswith("minijvm: error: Main.work(Z)V: at offset ")
    assert result.stderr.endswith("line 7): class Main$Base is not in the program\n")


NARROW_AND_UNPAIRED = """
public class Main {
    static byte toByte(int n) { return 0; }
    static char toChar(int n) { return 0; }
    static boolean toBoolean(int n) { return false; }
    static int inBooleans(int n) { return 0; }
    static void unlock(Object o) {}
    static void lock(Object o) {}
    static void swapped(Object a, Object b) {}

    public static void main(String[] args) {
        System.out.println(toByte(300) + " " + (int) toChar(-1) + " " + toBoolean(2) + " " + inBooleans(-1));
        try { unlock(args); } catch (IllegalMonitorStateException e) { System.out.println(e.getMessage()); }
        try { lock(args); } catch (IllegalMonitorStateException e) { System.out.println("left locked"); }
        try { unlock(args); } catch (IllegalMonitorStateException e) { System.out.println("released"); }
        swapped(args, "");
    }
}
"""


def test_results_are_narrowed_and_locks_must_pair_even_with_one_thread(tmp_path):
    methods = [
        assemble("toByte", "(I)B", "iload 0; ireturn"),
        assemble("toChar", "(I)C", "iload 0; ireturn"),
        assemble("toBoolean", "(I)Z", "iload 0; ireturn"),
        assemble(
            "inBooleans", "(I)I", "ldc 1; newarray [Z; dup; ldc 0; iload 0; bastore; ldc 0; baload; ireturn"
        ),
        assemble("unlock", "(Ljava/lang/Object;)V", "aload 0; monitorexit; return"),
        assemble("lock", "(Ljava/lang/Object;)V", "aload 0; monitorenter; return"),
        assemble(
            "swapped",
            "(Ljava/lang/Object;Ljava/lang/Object;)V",
            """aload 0; monitorenter; aload 1; monitorenter
            aload 0; monitorexit; aload 1; monitorexit; return""",
        ),
    ]
    result = run_file(write_classes(with_methods(classes_of(NARROW_AND_UNPAIRED), *methods), tmp_path))
    assert (result.status, result.stderr) == (0, "")
    assert result.stdout == "44 65535 false 1\ncurrent thread is not owner\nleft locked\nreleased\n"


def test_javac_s_locking_costs_a_program_without_threads_nothing():
    source = """
    public class Main {
        static int n;
        public static void main(String[] args) {
            for (String each : args) synchronized (args) {
                try { synchronized (each) { if (n++ > 1) return; if (n < 0) continue; n /= n; } }
                catch (ArithmeticException e) { break; }
                finally { n--; }
            }
        }
    }
    """
    assert not emit(source).world.has_threads


@pytest.mark.parametrize("tier", ["-XX:TieredStopAtLevel=1", "-XX:-TieredCompilation"])
def test_default_methods_that_conflict_since_a_later_compilation_throw_as_on_hotspot(tmp_path, tier):
    classes = classes_of("""
        interface A { default int m(long n) { return 1; } }
        interface B {}
        class C implements A, B {}
        class D extends C implements Both {}
        interface Both extends A, B { default int m(long n) { return 3; } }
        public class Main {
            public static void main(String[] args) {
                for (A each : new A[] {new C(), new D()}) {
                    try { System.out.println(each.m(1)); } catch (Error e) { System.out.println(e); }
                }
                try { new C().m(2); } catch (Error e) { System.out.println(e); }
            }
        }""")
    classes |= classes_of("interface B { default int m(long n) { return 2; } }")
    conflict = "java.lang.IncompatibleClassChangeError: Conflicting default methods: A.m B.m\n"
    assert run_file(write_classes(classes, tmp_path), vm_options=[tier]).stdout == f"{conflict}3\n{conflict}"
