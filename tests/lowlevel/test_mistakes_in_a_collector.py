"""A mistake in a student's own file is reported at the student's line, which `# here` marks."""

import textwrap
import types

import pytest
from native import build, loaded, translate

from minijvm.lowlevel import ir
from minijvm.lowlevel.source import TranslationError
from minijvm.lowlevel.system import Mutex
from minijvm.lowlevel.translator import Translator
from minijvm.lowlevel.types import type_of

PRELUDE = """\
from __future__ import annotations
import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, ClassVar, Generic, NoReturn, Optional, Self, TypeVar
from minijvm.lowlevel import *
from minijvm.lowlevel.system import Mutex
T = TypeVar("T")
class Space(Struct):
    top: Address
    def take(self, size: int) -> Address:
        return self.top + size
    def objects(self) -> Iterator[Address]:
        yield self.top
class Work(Struct, Generic[T]):
    items: Annotated[Array[T], InPlace(4)]
    def push(self, item: T) -> None:
        self.items[0] = item
    def join(self, other: Work[T]) -> None: pass
    def swap(self, other: Self) -> None: pass
space = static(Space)
"""


@pytest.fixture
def load(tmp_path):
    def load(source):
        path = tmp_path / "my_gc.py"
        path.write_text(PRELUDE + textwrap.dedent(source) + "\n", encoding="utf-8")
        module = types.ModuleType(__name__)
        exec(compile(path.read_text("utf-8"), str(path), "exec", dont_inherit=True), vars(module))
        return module

    return load


def heap_with(members, base="Struct", use="heap.is_null()"):
    """A file whose struct `Heap` has these members."""
    body = textwrap.indent(members, "    ")
    return f"class Heap({base}):\n{body}\nheap = static(Heap)\ndef main() -> None:\n    {use}"


def main_with(statements, before=""):
    return f"{before}\ndef main() -> None:\n{textwrap.indent(statements, '    ')}"


# The file, what the first line of the report says, and what its help says.
MISTAKES = {
    "a list as a field": (heap_with("free: list[int]  # here"), "the type list[int]", "InPlace(8)"),
    "an array of lists": (heap_with("free: Array[list]  # here"), "the type list", "the subset has"),
    "an array of nothing": (heap_with("free: Array  # here"), "the type Array", "`Array[int]`"),
    "an undefined type": (heap_with("top: Adress  # here"), "`Adress` is not defined", "mean `Address`"),
    "an optional field": (heap_with("next: Space | None  # here"), "Space | None", "leave out `None`"),
    "a default value": (heap_with("count: int = 0  # here"), "cannot have a default value", "all zeros"),
    "a field named address": (heap_with("address: Address  # here"), "already", "another name"),
    "a field twice": (heap_with("top: int  # here", "Space"), "`Space` has a field `top`", "another name"),
    "a field and a method": (heap_with("take: int  # here", "Space"), "a field and a method", "another name"),
    "an embedded int": (heap_with("n: Embedded[int]  # here"), "cannot be embedded", "leave out"),
    "embeds itself": (
        heap_with("next: Embedded[Heap]  # here"),
        "`Heap` embeds itself",
        "leave out `Embedded`",
    ),
    "embeds itself through another": (
        "class Block(Struct):\n    heap: Embedded[Heap]  # here\n" + heap_with("block: Embedded[Block]"),
        "`Heap` embeds itself",
        "leave out `Embedded`",
    ),
    "no Embedded": (
        heap_with("eden: Space  # here", use="heap.eden.take(8)"),
        "`eden` is a pointer that is read but never assigned",
        "`eden: Embedded[Space]`",
    ),
    "no InPlace": (
        heap_with("sizes: Array[u32]  # here", use="heap.sizes[0] = 1"),
        "always null",
        "`sizes: Annotated[Array[u32], InPlace(8)]`",
    ),
    "a negative length": (
        heap_with("a: Annotated[Array[int], InPlace(-1)]  # here"),
        "not the length",
        "InPlace(8)",
    ),
    "no length": (
        heap_with("a: Embedded[Array[int]]\nb: int  # here"),
        "`b` follows `a`",
        "give it a length",
    ),
    "a class that is no struct": (
        "class Block: pass\n" + heap_with("first: Block  # here"),
        "the type Block",
        "`class Block(Struct)`",
    ),
    "a list as the element type": (main_with("local(Work[list])  # here"), "the type list", "the subset has"),
    "a failure on only one path": (
        main_with(
            "find(1)", "def stop() -> NoReturn: pass\ndef find(n: int) -> int:  # here\n    if n: stop()"
        ),
        "can end without returning int",
        "add a `return`",
    ),
    "a field with no type": (
        heap_with("count = 0", use="heap.count = 1  # here"),
        "not a field",
        "`count: int`",
    ),
    "an undeclared field": (heap_with("pass", use="heap.count = 1  # here"), "has no `count`", "declare it"),
    "a field of the class": (main_with("x = Space.top  # here"), "has no `top`", "`static(Space)`"),
    "__init__": (
        heap_with("def __init__(self) -> None: pass  # here"),
        "`__init__` in a struct",
        "all zeros",
    ),
    "__eq__": (heap_with("def __eq__(self, other): pass  # here"), "`__eq__` in a struct", "plain name"),
    "a dataclass": (
        "@dataclass\n" + heap_with("count: int").replace("):", "):  # here", 1),
        "`__init__` in a struct",
        "all zeros",
    ),
    "no self": (
        heap_with("def grow(size: int) -> None: pass  # here"),
        "has no `self`",
        "`def grow(self, ...)`",
    ),
    "no self. in a read": (
        heap_with("def end(self) -> Address: return top  # here", "Space", "heap.end()"),
        "`top` is not defined",
        "`self.top`",
    ),
    "no self. in a write": (
        heap_with("def reset(self) -> None: top = Address(0)  # here", "Space", "heap.reset()"),
        "`top` is a local variable here",
        "`self.top`",
    ),
    "other parameters": (
        heap_with("def take(self) -> Address: return self.top  # here", "Space"),
        "`take` has other parameters than the `take` of `Space`",
        "`def take(self, size: int) -> Address`",
    ),
    "other parameters than ours": (
        heap_with("def lock(self, times: int) -> None: pass  # here", "Mutex"),
        "`lock` has other parameters than the `lock` of `Mutex`",
        "`def lock(self) -> None`",
    ),
    "another result": (
        heap_with("def take(self, size: int) -> int: return 0  # here", "Space"),
        "`take` has another result",
        "-> Address`",
    ),
    "super": (
        heap_with("def grow(self) -> None: super().take(8)  # here", "Space", "heap.grow()"),
        "calling `super`",
        "`Base.method(self, ...)`",
    ),
    "a method left out": (
        "class Base(Struct):\n    def collect(self) -> None: raise NotImplementedError\n"
        + heap_with("pass", "Base", "heap.collect()").replace("Base):", "Base):  # here"),
        "`Heap` needs a `collect` of its own",
        "add that method",
    ),
    "a generator left out": (
        "class Base(Struct):\n    def roots(self) -> Iterator[int]: raise NotImplementedError\n"
        + heap_with("pass", "Base", "for root in heap.roots(): pass").replace("Base):", "Base):  # here"),
        "`Heap` needs a `roots` of its own",
        "add that method",
    ),
    "a constant left out": (
        heap_with("NAME: ClassVar[str]", use="x = heap.NAME  # here"),
        "has no `NAME`",
        "`NAME = ...`",
    ),
    "no return": (
        main_with("find(1)", "def find(n: int) -> int:  # here\n    while n: return n"),
        "can end without returning int",
        "add a `return`",
    ),
    "a generator without for": (main_with("x = space.objects()  # here"), "is a generator", "with `for`"),
    "a generator without ()": (main_with("for x in space.objects: pass  # here"), "`for` needs", "add `()`"),
    "a wrong yield": (
        main_with("for x in sizes(): pass", "def sizes() -> Iterator[int]:\n    yield space.top  # here"),
        "expected int, but this is Address",
        "`int(...)`",
    ),
    "global": (main_with("global count  # here\ncount += 1", "count = 0"), "`global`", "`static` struct"),
    "+= on a module's variable": (main_with("count += 1  # here", "count = 0"), "is a constant", "`static`"),
    "= on a module's variable": (main_with("count = 1  # here", "count = 0"), "is a constant", "`static`"),
    "a module's list": (main_with("grey.append(1)  # here", "grey = []"), "calling `append`", "no lists"),
    "a module's local": (
        main_with("x = eden.top  # here", "eden = local(Space)"),
        "made by `local`",
        "`static",
    ),
    "None for an address": (main_with("space.top = None  # here"), "this is None", "`Address(0)`"),
    "None for a struct": (
        main_with("find()", "def find() -> Space:\n    return None  # here"),
        "expected Space, but this is None",
        "`Space.null()`",
    ),
    "an optional result": (
        main_with("find()", "def find() -> Optional[Space]: pass  # here"),
        "Space | None, as the result of `find`",
        "leave out `None`",
    ),
    "print": (main_with("print(space, file=1)  # here"), "`print` has no `file`", "standard error"),
    "len": (main_with("n = len(Array[int](space.top))  # here"), "calling `len`", "keep the count"),
    "isinstance": (main_with("x = isinstance(space, Space)  # here"), "calling `isinstance`", "in a field"),
    "Python's library": (main_with("n = random.randint(1, 6)  # here"), "calling `randint`", "in the subset"),
    "min of one": (main_with("n = min(space.top)  # here"), "two or more arguments", ""),
    "is": (main_with("x = space is space  # here"), "`is`", "use `==`"),
    "an address and an int": (main_with("x = space.top == 0  # here"), "Address with int", "is_null()"),
    "raise": (main_with("raise MemoryError  # here"), "`raise`", "no exceptions"),
    "a tuple asserted": (main_with("assert (False, 'no')  # here"), "always true", "parentheses"),
    "recursion in @inline": (
        main_with("mark(1)", "@inline\ndef mark(n: int) -> None:\n    if n: mark(n - 1)  # here"),
        "`mark` is @inline, so it cannot call itself",
        "take `@inline` off",
    ),
    "an f-string returned": (
        main_with(
            "name(1)", "def name(n: int) -> str:\n    text = f'{n}' if n else ''\n    return text  # here"
        ),
        "an f-string's text ends when its function returns",
        "use the text here",
    ),
    "a local returned": (
        main_with("make()", "def make() -> Space:\n    return local(Space)  # here"),
        "a `local` struct ends when its function returns",
        "let the caller make it",
    ),
    "a wrong element": (
        main_with("local(Work[Space]).push(space.top)  # here"),
        "expected Space, but this is Address",
        "`Space.at(...)`",
    ),
    "a list of other elements": (
        main_with("local(Work[Space]).join(local(Work[u32]))  # here"),
        "expected Work[Space], but this is Work[u32]",
        "each `Work` is for one type",
    ),
    "another Self": (
        main_with("local(Work[int]).swap(local(Work[Address]))  # here"),
        "expected Work[int], but this is Work[Address]",
        "each `Work` is for one type",
    ),
    "no element type": (heap_with("grey: Embedded[Work]  # here"), "`Work` is generic", "`Work[Address]`"),
    "no element type in a static": (
        main_with("grey.push(1)  # here", "grey = static(Work)"),
        "`Work` is generic",
        "`Work[Address]`",
    ),
}


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@pytest.mark.parametrize("mistake", MISTAKES)
def test_the_report_names_the_line_the_cause_and_a_next_step(load, tmp_path, mistake):
    source, cause, advice = MISTAKES[mistake]
    with pytest.raises(TranslationError) as raised:
        translate(load(source).main)
    place, line, _, *help = str(raised.value).splitlines()
    assert place.startswith(f"{tmp_path / 'my_gc.py'}:") and cause in place
    assert line.endswith("# here")
    assert advice in "".join(help)


def test_an_error_inside_our_code_names_the_line_that_led_there_and_notes_ours(load):
    source = main_with("Mutex.lock(space)")
    with pytest.raises(TranslationError) as raised:
        translate(load(source).main)
    place, line, *_, note, our_line = str(raised.value).splitlines()
    assert "my_gc.py:24:5: error: expected Mutex, but this is Space" in place
    assert line.strip() == "Mutex.lock(space)"
    assert note.startswith("  note: the error came to light at minijvm/platform/pthreads.py:")
    assert our_line.strip() == "pthread_mutex_lock(self)"


def test_an_error_that_no_line_of_the_student_leads_to_names_the_struct(load):
    with pytest.raises(TranslationError, match=r"my_gc.py:9:1: error: expected Mutex.*\n    class Space"):
        Translator(ir.Module()).function(Mutex.lock, (type_of(load("").Space),))


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("Space()", r"write `static\(Space\)`"),
        ("static(int)", "a field of type `int`"),
        ("Work[int, 8]", r"one type for each variable of `Work\[T\]`"),
        ("space.top = Address(8)", "use it in a function, not at the top of the module"),
    ],
)
def test_a_struct_used_in_the_wrong_way_is_refused_as_the_file_loads(load, line, advice):
    with pytest.raises(TypeError, match=advice):
        load(line)


def test_what_only_looks_like_a_mistake_is_accepted(load):
    module = load("""
        class Chunk(Struct):
            next: Chunk
        class Heap(Space):
            current: Space
            def take(self, bytes: int, aligned: bool = True) -> Address:
                top = self.top
                return top
        def name(n: int) -> str:
            text = "none"
            if n:
                text = f"{n}"
                return "some"
            return text
        def stop() -> NoReturn:
            while True: pass
        def checked(n: int) -> int:
            if n > 0:
                size = n
            else:
                stop()
            if size < 8:
                return size
            stop()
        def depth(n: int) -> int:
            return deeper(n) if n else 0
        @inline
        def deeper(n: int) -> int:
            return depth(n - 1)
        def main() -> None:
            heap = local(Heap)
            heap.current = space
            heap.current.top = Chunk.at(heap.take(deeper(3))).next.address
            name(checked(1))
    """)
    build(module.main)


def test_a_failed_assertion_reports_its_file_its_line_and_its_message(load, tmp_path, capfd):
    module = load("""
        from minijvm.platform.libc import strlen, write
        @c_function
        def pthread_exit(result: Address) -> None: ...
        def report(place: str, message: str) -> None:
            text = f"{message} ({place})"
            write(2, Address.of_text(text), strlen(text))
            pthread_exit(Address(0))
        def check(top: Address) -> None:
            assert top.is_null(), f"the top is {top}"
        @entry
        def main() -> None:
            thread = local(Atomic)
            attributes = local(Attributes)
            pthread_attr_init(attributes)
            pthread_create(thread.address, attributes, address_of(check), Address(16))
            pthread_join(thread.word, Address(0))
        from minijvm.platform.pthreads import Attributes, pthread_attr_init, pthread_create, pthread_join
    """)
    with loaded(build(module.main, on_failed_assertion=module.report)) as image:
        image.call(module.main)
    assert capfd.readouterr().err == f"the top is 0x10 (assertion at {tmp_path / 'my_gc.py'}:31, in check)"
