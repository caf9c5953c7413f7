"""`--stage layout`: where the parts of an object lie, and which code a virtual call on it runs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

from minijvm.classfile.descriptors import is_reference, java_name, parse_method
from minijvm.gc import objects
from minijvm.gc.build import BUILD
from minijvm.jit import compiler
from minijvm.jit.emit.program.unit import Unit
from minijvm.jit.image.data import reference_map
from minijvm.jit.link.classes import Class, Method, bytes_of
from minijvm.jit.link.linker import ClassFiles, Linker, Missing
from minijvm.jit.settings import Settings
from minijvm.tools.building.builder import Builder
from minijvm.tools.inspection.model import Dispatch, Layout, Piece
from minijvm.tools.inspection.selection import Selection
from minijvm.tools.reports.places import short_name

_MARK = (
    f"hash {32 - objects.HASH_SHIFT} bits, lock {objects.HASH_SHIFT - objects.LOCK_SHIFT},"
    f" age {objects.LOCK_SHIFT - objects.AGE_SHIFT}, collector {objects.AGE_SHIFT}"
)
_WAYS = {"direct": "directly", "test": "after a test of the class", "table": "through a table"}


class Layouts:
    """Links a program as a run would, and describes its classes. That needs no machine code."""

    def __init__(self, builder: Builder, settings: Settings, main: str | None) -> None:
        self.builder, self.collector = builder, settings.build.collector
        self.unit: Unit | None = None  # Classes with no main method have a layout too.
        self._ways: defaultdict[tuple[Class, Method], set[str]] = defaultdict(set)
        library = builder.library.class_bytes
        if not builder.can_start(main):
            BUILD.become(settings.build)
            self.linker = Linker(ClassFiles(builder.classes, library))
            return
        settings = settings._replace(keep_notes=True)
        self.unit = compiler.analyse_program(builder.classes, builder.main_class(main), library, settings)
        self.linker = self.unit.world.linker
        for _ in compiler.emit_parts(self.unit):  # Only the emitter knows how each call finds its target.
            pass
        for cls, target, way in self.unit.dispatches:
            self._ways[cls, target].add(way)

    def of(self, selection: Selection) -> list[Layout]:
        """Describe the selected classes, and then the arrays that their methods make."""
        for name in [*self.builder.own_classes, *selection.likely_classes()]:
            with suppress(Missing):
                self.linker.load(name)
        arrays = [cls for cls in self.linker.classes.values() if cls.component]
        if named := [cls for cls in arrays if selection.wanted in (cls.java_name, _simple(cls.java_name))]:
            return list(map(self._layout, named))
        classes = [cls for cls in self.linker.classes.values() if not (cls.primitive or cls.component)]
        chosen = [cls for cls in classes if _is_selected(cls, selection, cls.in_library)]
        if selection.wanted and not chosen:  # A bare `String` may mean the library's, if it is not ours.
            chosen = [cls for cls in classes if _is_selected(cls, selection, in_library=False)]
        selection.check_matched()
        chosen.sort(key=lambda cls: (cls.in_library, [each.name for each in cls.superclasses()][::-1]))
        chosen = [cls for cls in chosen if selection.wanted or not (cls.is_interface or cls.is_generated)]
        return [self._layout(cls) for cls in (*chosen, *self._arrays_made_by(chosen))]

    def _arrays_made_by(self, classes: Iterable[Class]) -> list[Class]:
        methods = (method.file for cls in classes if not cls.in_library for method in cls.methods.values())
        names: set[str] = set()
        for op, operand, _, _ in (each for m in methods if m.code for each in m.code.instructions):
            if op == "newarray":
                names.add(operand)
            elif op == "multianewarray":
                names.update(operand[0][depth:] for depth in range(operand[1]))
        arrays = []
        for name in sorted(names):
            with suppress(Missing):
                arrays.append(self.linker.load(name))
        return arrays

    def _layout(self, cls: Class) -> Layout:
        data = self.unit.table if self.unit and cls in self.unit.table.number else None
        return Layout(
            gc=self.collector,
            name=cls.java_name,
            superclass=cls.superclass.java_name if cls.superclass and not cls.is_interface else None,
            size=0 if cls.is_interface else cls.base_bytes,
            slot_bytes=int(objects.SLOT_BYTES),
            pieces=[] if cls.is_interface else _pieces(cls),
            reference_map=reference_map(cls),
            descriptor=data.info(cls) if data else None,
            number=data.number[cls] if data else None,
            dispatch=self._dispatch(cls),
        )

    def _dispatch(self, cls: Class) -> list[Dispatch]:
        """List the virtual methods in the order of a vtable: the oldest superclass's first."""
        owners = [*reversed(list(cls.superclasses())), *(s for s in cls.supertypes if s.is_interface)]
        rows: dict[object, Dispatch] = {}
        for method in (method for owner in owners for method in owner.methods.values()):
            is_back_door = method.owner.in_library and method.name.startswith("$")
            if method.is_static or method.is_private or method.name == "<init>" or is_back_door:
                continue
            target = self.linker.select(cls, method)
            ways = [way for way in _WAYS if target and way in self._ways[cls, target]]
            row = Dispatch(
                _signature(method),
                target.owner.java_name if target else None,
                ways,
                (target or method).owner.in_library,
            )
            rows.setdefault(target or (method.name, method.descriptor), row)
        return list(rows.values())


def _is_selected(cls: Class, selection: Selection, in_library: bool) -> bool:
    names = ["", *(method.name for method in cls.methods.values() if not cls.in_library or in_library)]
    return any(selection.includes(cls.name, name, in_library) for name in names)


def _pieces(cls: Class) -> list[Piece]:
    """List the header and the fields or elements in the order of their offsets, with the gaps between."""
    pieces = [
        Piece(0, objects.CLASS_OFFSET, "header", "mark", "", False),
        Piece(
            objects.CLASS_OFFSET, objects.HEADER_BYTES - objects.CLASS_OFFSET, "header", "class", "", False
        ),
    ]
    if cls.component:
        length_bytes = objects.ARRAY_HEADER_BYTES - objects.LENGTH_OFFSET
        pieces.append(Piece(objects.LENGTH_OFFSET, length_bytes, "header", "length", "int", False))
    for field in cls.instance_fields():
        name = field.name if field.owner is cls else f"{short_name(field.owner.name)}.{field.name}"
        pieces.append(_value(field.offset, "field", name, field.descriptor))
    pieces.sort()
    ends = [piece.offset + piece.size for piece in pieces]
    starts = [*(piece.offset for piece in pieces[1:]), cls.base_bytes]
    gaps = [(end, start - end) for end, start in zip(ends, starts, strict=True) if end < start]
    pieces += [Piece(offset, size, "padding", "", "", False) for offset, size in gaps]
    if cls.component:
        pieces.append(_value(cls.base_bytes, "elements", "", cls.element_descriptor))
    return sorted(pieces)


def _value(offset: int, kind: str, name: str, descriptor: str) -> Piece:
    return Piece(offset, bytes_of(descriptor), kind, name, java_name(descriptor), is_reference(descriptor))


def _signature(method: Method) -> str:
    parameters, result = parse_method(method.descriptor)
    simple = [_simple(java_name(each)) for each in (result, *parameters)]
    return f"{simple[0]} {method.name}({', '.join(simple[1:])})"


def _simple(name: str) -> str:
    return short_name(name.replace(".", "/"))


def lines_of(layout: Layout) -> Iterator[str]:
    """Give the listing of one class."""
    if not layout.pieces:
        yield "an interface, which has no instances of its own"
    else:
        yield from _memory(layout)
    shown = [
        row for row in layout.dispatch if row.found_by or not row.in_library or row.target == layout.name
    ]
    if shown or not layout.name.endswith("[]"):
        index = "" if layout.number is None else f", for class number {layout.number}"
        yield f"dispatch table{index}:"
        width = max((len(row.method) for row in shown), default=0)
        targets = [_simple(row.target) if row.target else "abstract" for row in shown]
        for row, target in zip(shown, targets, strict=True):
            ways = "called " + " or ".join(map(_WAYS.__getitem__, row.found_by))
            ways = ways if row.found_by else "never called on this class" if row.target else ""
            yield f"  {row.method:<{width}}  {target:<{max(map(len, targets))}}  {ways}".rstrip()
        if hidden := len(layout.dispatch) - len(shown):
            yield f"  {'and ' * bool(shown)}{hidden} of the library's, which no call reaches"


def _memory(layout: Layout) -> Iterator[str]:
    last = layout.pieces[-1]
    if last.kind == "elements":
        yield f"{layout.size} + {last.size} * length bytes, rounded up to {objects.OBJECT_ALIGNMENT}"
    else:
        sizes = {
            title: sum(piece.size for piece in layout.pieces if piece.kind == kind)
            for title, kind in (("header", "header"), ("fields", "field"), ("padding", "padding"))
        }
        parent = f"; extends {layout.superclass}" * (layout.superclass not in (None, "java.lang.Object"))
        yield f"{layout.size} bytes: {', '.join(f'{title} {size}' for title, size in sizes.items())}{parent}"
    yield "offset  bytes"
    texts = [_text_of(piece, layout) for piece in layout.pieces]
    width = max(
        (len(t) for t, piece in zip(texts, layout.pieces, strict=True) if piece.is_reference), default=0
    )
    for piece, text in zip(layout.pieces, texts, strict=True):
        text = f"{text:<{width}}  (reference)" if piece.is_reference else text
        yield f"{piece.offset:>6}  {piece.size:>5}  {text}"
    if last.kind == "elements":
        yield f"reference map: none, because {'every' if last.is_reference else 'no'} element is a reference"
    else:
        bits = f"{layout.reference_map:0{layout.size // layout.slot_bytes}b}"
        yield f"reference map: 0b{bits}, in which bit i stands for offset {layout.slot_bytes} * i"


def _text_of(piece: Piece, layout: Layout) -> str:
    if piece.kind == "header":
        descriptor = "the address of its descriptor" + (
            f", {layout.descriptor:#x}" if layout.descriptor else ""
        )
        return {"mark": f"mark: {_MARK}", "class": f"class: {descriptor}"}.get(piece.name, piece.name)
    if piece.kind == "padding":
        return "(padding)"
    return f"{_simple(piece.type)} {piece.name}" if piece.name else f"each element: {_simple(piece.type)}"
