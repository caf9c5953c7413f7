"""A small program that uses most of what a class file can hold."""

import functools
import io
import zipfile

from jit_support import classes_of, library

from minijvm.classfile.reader import read_class

SOURCE = """
public class Main {
    sealed interface Shape permits Box { long area(); }
    record Box(long width, String name) implements Shape { public long area() { return width * width; } }
    interface Step { int apply(int x); }

    static final double HALF = 0.5;
    static Object[][] grid = new Object[2][3];
    volatile Main next;

    synchronized int pick(int key) throws Exception {
        switch (key) { case 1: case 2: case 3: key += 1000; }
        switch (key) { case -70000: return 1; case 9: throw new Exception("\\0\\u00e9\\ud83d\\ude00"); }
        return next == null ? key : next.pick(key - 1);
    }

    public static void main(String[] args) throws Exception {
        Shape shape = new Box(1L << 40, "box");
        Step step = x -> x + args.length;
        try {
            for (int i = 0; i < 3; i++) grid[1][i] = i % 2 == 0 ? shape : new float[] {i * 1.5f};
        } catch (RuntimeException e) {
            grid[0][0] = e;
        } finally {
            synchronized (shape) { new Main().pick(step.apply((int) (shape.area() * HALF))); }
        }
        if (grid[1][0] instanceof Box box) grid[0][1] = box.name() + args.length;
    }
}
"""


@functools.cache
def program():
    return classes_of(SOURCE)


@functools.cache
def _library_class(name):
    data = library().class_bytes(name)
    return data and read_class(data, name)


def finder(classes):
    return functools.cache(
        lambda name: read_class(classes[name], name) if name in classes else _library_class(name)
    )


def jar_of(entries, compression=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as jar:
        for name, content in entries.items():
            jar.writestr(zipfile.ZipInfo(name), content, compression)
    return data.getvalue()
