"""Emits a program's IR without running LLVM, and assembles bytecode that no Java compiler would write."""

import functools
import re
import tempfile
import textwrap
from pathlib import Path

from minijvm.classfile.builder import CodeBuilder, Label
from minijvm.classfile.descriptors import slot_count
from minijvm.classfile.model import PUBLIC, STATIC, ClassFile, Constant, MemberRef, Method
from minijvm.classfile.opcodes import JUMPS
from minijvm.classfile.reader import read_class
from minijvm.classfile.writer import write_class
from minijvm.gc.build import Build
from minijvm.gc.interface.collectors import plans_from_files
from minijvm.jit.code import Recipe, compile_part
from minijvm.jit.compiler import analyse_program, emit_parts
from minijvm.jit.emit.accounts import check_dropped_barriers, other_stores
from minijvm.jit.settings import Settings
from minijvm.lang.compiler import compile_sources
from minijvm.tools.building import cache, front_end


@functools.cache
def library():
    return front_end.library_in(cache.Cache.of_user())


def classes_of(source):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "Main.mj")
        path.write_text(textwrap.dedent(source), "utf-8")
        return compile_sources([path], library())


def emit(program, gc="serial", with_library=False, **settings):
    """Write the IR of a program, which is source text or class files. By default it is optimised ahead."""
    classes = classes_of(program) if isinstance(program, str) else program
    settings = Settings(Build(collector=gc), **{"ahead": "program", **settings})
    unit = analyse_program(classes, "Main", library().class_bytes, settings)
    unit.parts = [part for part, _ in emit_parts(unit, has_code=lambda _: not with_library)]
    unit.modules = [part.text() for part in unit.parts]
    unit.ir = "".join(unit.modules)
    unit.functions = [function for part in unit.parts for function in part.functions]
    unit.functions.append(other_stores(unit, unit.functions))
    check_dropped_barriers(unit, unit.functions)
    return unit


def with_plan(name, plan, **attributes):
    """Make a collector of a plan with other attributes, and give its name for `emit`."""
    plans_from_files[name] = plan._replace(attributes=plan.attributes._replace(**attributes))
    return name


def optimised(unit, name):
    """Give the IR of a method of Main as LLVM leaves it."""
    heading = re.compile(rf'(?m)^define.*"java:Main\.{re.escape(name)}\(')
    (index,) = (index for index, text in enumerate(unit.modules) if heading.search(text))
    return definition(_optimised(unit.modules[index], unit.parts[index]), f"Main.{name}")


@functools.lru_cache(16)
def _optimised(text, part):
    return compile_part(
        text, part.tier, Recipe.of(part.unit.settings)._replace(keeps_ir=True), part.expansion
    ).optimised_ir


def function(unit, name):
    """Give the IR of the method of Main with this name."""
    return definition(unit.ir, f"Main.{name}")


def definition(ir, method):
    """Find the function of a method, such as `java.lang.String.length`, in some IR."""
    (text,) = re.findall(rf'(?ms)^define[^\n]*@"(?:java|baseline):{re.escape(method)}\(.*?^}}', ir)
    return text


def stores_in(unit):
    """Give each store with its position."""
    return [(store, each.position(store.position)) for each in unit.functions for store in each.stores]


def stores_on(unit, line):
    return [store for store, position in stores_in(unit) if not position.in_library and position.line == line]


def assemble(name, descriptor, text, access=PUBLIC | STATIC):
    """Make a method from bytecode in text.

    Instructions end at `;` or a line's end. `name:` is a label, and `Owner name descriptor` a member.
    """
    code = CodeBuilder(slot_count(descriptor) + (not access & STATIC))
    labels = {label: Label() for label in re.findall(r"(\w+):", text)}
    for statement in filter(None, map(str.strip, re.split(r"; |\n", text))):
        op, *words = statement.split()
        if op.endswith(":"):
            code.place(labels[op[:-1]])
        elif op in JUMPS:
            code.emit(op, labels[words[0]])
        elif op == "ldc":
            code.emit(
                op, Constant("int", int(words[0])) if words[0][-1].isdigit() else Constant("string", words[0])
            )
        elif len(words) == 3:
            code.emit(op, MemberRef(*words, op == "invokeinterface"))
        else:
            operands = tuple(int(word) if word[-1].isdigit() else word for word in words)
            code.emit(op, operands if len(words) == 2 else next(iter(operands), None))
    return Method(access, name, descriptor, code.finish())


def with_methods(classes, *methods):
    """Give the classes, in which these methods take the place of Main's of the same name."""

    def find(name):
        data = classes.get(name) or library().class_bytes(name)
        return data and read_class(data, name)

    main: ClassFile = find("Main")
    main.methods = [m for m in main.methods if m.name not in {new.name for new in methods}] + list(methods)
    return classes | {"Main": write_class(main, find)}


def write_classes(classes, folder):
    for name, data in classes.items():
        Path(folder, f"{name}.class").write_bytes(data)
    return folder
