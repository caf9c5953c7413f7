"""Loads classes, resolves references to their members, and selects methods (JVMS 5.3 and 5.4)."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from minijvm.classfile import model
from minijvm.classfile.descriptors import OBJECT, class_of, java_class_name, slot_count
from minijvm.classfile.model import (
    ABSTRACT,
    FINAL,
    NATIVE,
    PRIVATE,
    PROTECTED,
    PUBLIC,
    ClassFile,
    ClassFileError,
    Code,
    MemberRef,
)
from minijvm.classfile.reader import read_class
from minijvm.classfile.verifier import verify_class, verify_declarations
from minijvm.jit.dynamic import resolve_call_sites
from minijvm.jit.link.classes import Class, Field, Method
from minijvm.jit.link.stubs import CONFLICT, Internal, ending_the_run, throwing

MAX_INHERITANCE_DEPTH = 200
INTERNAL = "minijvm/internal/"


class Missing(ClassFileError):
    """A class or a member is neither in the program nor in the library."""


class ClassFiles:
    """The program's and the library's class files, each read once."""

    def __init__(
        self,
        program: Mapping[str, bytes],
        library: Callable[[str], bytes | None],
        read_ahead: Iterable[ClassFile] = (),
        is_well_typed: bool = False,
    ) -> None:
        """`read_ahead` are files of the library that need not be read again.

        `is_well_typed` says that our own compiler has made all of the program, so its code is not verified.
        """
        self._verify = verify_declarations if is_well_typed else verify_class
        # A program that could replace the library's classes could break the layouts that the VM relies on.
        self.program = {
            name: data for name, data in program.items() if not name.startswith(("java/", INTERNAL))
        }
        self.generated: dict[str, str] = {}  # The host of each.
        self._library = library
        self._files: dict[str, ClassFile | None] = {
            f.name: f for f in read_ahead if f.name not in self.program
        }
        self._prepared: set[str] = set()

    def find(self, name: str) -> ClassFile | None:
        if name not in self._files:
            data = self.program.get(name) or self._library(name)
            self._files[name] = read_class(data, f"{name}.class") if data else None
        return self._files[name]

    def prepare(self, file: ClassFile) -> None:
        """Verify a class of the program, and resolve any class's `invokedynamic` instructions."""
        if file.name in self._prepared or file.name in self.generated:
            return
        if file.name in self.program:
            self._verify(file, self.find)
            _replace_native_methods(file)
        self._prepared.add(file.name)
        for generated in resolve_call_sites(file, self.find, is_trusted=file.name not in self.program):
            self.add_generated(generated, file)

    def add_generated(self, generated: ClassFile, host: ClassFile) -> None:
        self._files[generated.name] = generated
        self.generated[generated.name] = host.name


class Linker:
    def __init__(self, files: ClassFiles) -> None:
        self.files = files
        self.classes: dict[str, Class] = {}
        self._loading: list[str] = []
        self._resolved: dict[tuple[Class | None, MemberRef, str], Method] = {}
        self.selected: dict[tuple[Class, Method], Method | None] = {}

    def load(self, name: str) -> Class:
        if name not in self.classes:
            self.classes[name] = self._array(name) if name[0] == "[" else self._define(name)
        return self.classes[name]

    def load_type(self, descriptor: str) -> Class:
        if descriptor[0] in "L[":
            return self.load(class_of(descriptor))
        key = f";{descriptor}"  # No class has such a name.
        if key not in self.classes:
            self.classes[key] = Class(ClassFile(PUBLIC | FINAL | ABSTRACT, key, None), None, [], True)
            self.classes[key].primitive = descriptor
        return self.classes[key]

    def _define(self, name: str) -> Class:
        file = self.files.find(name)
        if file is None:
            where = "minijvm's library" if name.startswith(("java/", "javax/")) else "the program"
            raise Missing(f"class {java_class_name(name)} is not in {where}")
        if name in self._loading:
            raise ClassFileError(f"class {java_class_name(name)} inherits from itself")
        if len(self._loading) > MAX_INHERITANCE_DEPTH:
            raise ClassFileError(
                f"{java_class_name(self._loading[0])} has over {MAX_INHERITANCE_DEPTH} ancestors"
            )
        self._loading.append(name)
        try:
            superclass = self.load(file.superclass) if file.superclass else None
            interfaces = [self.load(interface) for interface in file.interfaces]
        finally:
            self._loading.pop()
        self.files.prepare(file)
        cls = Class(file, superclass, interfaces, in_library=name not in self.files.program)
        cls.is_generated = name in self.files.generated
        for parent in [superclass, *interfaces] if superclass else interfaces:
            self.check_class_access(cls, parent)
        return cls

    def _array(self, name: str) -> Class:
        component = self.load_type(name[1:])
        interfaces = [self.load("java/lang/Cloneable"), self.load("java/io/Serializable")]
        file = ClassFile((component.file.access & PUBLIC) | FINAL, name, OBJECT)
        cls = Class(file, self.load(OBJECT), interfaces, component.in_library)
        cls.component = component
        for supertype in list(component.supertypes)[1:]:
            cls.supertypes[self.load("[" + supertype.descriptor)] = None
        return cls

    def host_of(self, cls: Class) -> Class:
        """Give the class whose code a generated class stands for. Any other class is its own host."""
        return self.classes[self.files.generated[cls.name]] if cls.is_generated else cls

    def method(self, owner: str, name: str) -> Method:
        """Find a method of the library that the VM itself calls."""
        return next(method for method in self.load(owner).methods.values() if method.name == name)

    def resolve_class(self, user: Class, name: str) -> Class:
        cls = self.load(name)
        self.check_class_access(user, cls)
        return cls

    def resolve_field(self, user: Class, reference: MemberRef, is_static: bool) -> Field:
        owner = self.resolve_class(user, reference.owner)
        field = _find_field(owner, (reference.name, reference.descriptor))
        if field is None:
            raise Missing(f"{_missing(owner)} has no field {reference.name} of that type")
        self._check_member(user, field, is_static)
        return field

    def resolve_method(self, user: Class, reference: MemberRef, op: str) -> Method:
        if isinstance(reference, Internal):
            user = self.load(reference.owner)
        key = None if user.in_library else user, reference, op  # The library may access anything.
        if key not in self._resolved:
            self._resolved[key] = self._resolve_method(user, reference, op)
        return self._resolved[key]

    def _resolve_method(self, user: Class, reference: MemberRef, op: str) -> Method:
        owner, key = self.resolve_class(user, reference.owner), (reference.name, reference.descriptor)
        is_direct = op in ("invokestatic", "invokespecial")
        if owner.is_interface != reference.on_interface and not (is_direct and user.in_library):
            raise ClassFileError(f"{owner} is {'an' if owner.is_interface else 'not an'} interface")
        method = self.find_method(owner, key)
        if method is None:
            raise Missing(f"{_missing(owner)} has no method {reference.name}{reference.descriptor}")
        if not (owner.component and method.name == "clone" and op == "invokevirtual"):
            self._check_member(user, method, op == "invokestatic")
        return method

    def find_method(self, owner: Class, key: tuple[str, str]) -> Method | None:
        """Look a name and a descriptor up in a class, and then in what it inherits."""
        if key[0] == "<init>":
            return owner.methods.get(key)
        for cls in owner.superclasses():
            if key in cls.methods:
                return cls.methods[key]
        return min(_most_specific(owner, key), key=lambda found: found.is_abstract, default=None)

    def select_special(self, user: Class, reference: MemberRef, resolved: Method) -> Method | None:
        start = self.load(reference.owner)
        if resolved.name == "<init>" or resolved.is_private:
            return resolved
        if not start.is_interface and start is not user and user.superclass:
            start = user.superclass
        return self.select(start, resolved)

    def select(self, receiver: Class, resolved: Method) -> Method | None:
        """Give the method that a virtual call runs, or None if that is abstract."""
        if (receiver, resolved) not in self.selected:
            found = _select(receiver, resolved)
            self.selected[receiver, resolved] = None if found is None or found.is_abstract else found
        return self.selected[receiver, resolved]

    def check_class_access(self, user: Class, cls: Class) -> None:
        if user.in_library:
            return
        while cls.component:
            cls = cls.component
        is_open = cls.file.access & PUBLIC and not cls.name.startswith(INTERNAL)
        if not (is_open or cls.package == user.package):
            raise ClassFileError(f"{user} cannot access class {cls}")

    def _check_member(self, user: Class, member: Field | Method, is_static: bool) -> None:
        if member.is_static != is_static:
            raise ClassFileError(f"{member} is {'not ' * is_static}static")
        if user.in_library:
            return
        access, owner = member.file.access, member.owner
        if owner.in_library and not owner.is_generated and member.name.startswith("$"):
            allowed = False  # The library's own back doors.
        elif access & PRIVATE:
            allowed = self._nest_of(user) == self._nest_of(owner)
        else:
            inherits = access & PROTECTED and owner in user.supertypes
            allowed = bool(access & PUBLIC or inherits or owner.package == user.package)
        if not allowed:
            raise ClassFileError(f"{user} cannot access {member}")

    def _nest_of(self, cls: Class) -> str:
        host = self.files.find(cls.file.nest_host) if cls.file.nest_host else None
        return host.name if host and cls.name in host.nest_members else cls.name


def _replace_native_methods(file: ClassFile) -> None:
    """Give each of a program's native methods code that ends the run. We can load no C library for it."""
    for method in file.methods:
        if method.access & NATIVE:
            method.access &= ~NATIVE
            message = f"not supported: the native method {file.describe(method)}"
            method.code = Code(1 + slot_count(method.descriptor), ending_the_run(message))


def _missing(owner: Class) -> str:
    return f"minijvm's {owner}" if owner.in_library else str(owner)


def _find_field(cls: Class, key: tuple[str, str]) -> Field | None:
    for holder in cls.superclasses():
        if key in holder.fields:
            return holder.fields[key]
        for parent in (parent for direct in holder.interfaces for parent in direct.supertypes):
            if key in parent.fields:
                return parent.fields[key]
    return None


def _most_specific(cls: Class, key: tuple[str, str]) -> list[Method]:
    declared = [
        parent.methods[key] for parent in cls.supertypes if parent.is_interface and key in parent.methods
    ]
    declared = [method for method in declared if not method.is_static and not method.is_private]
    return [
        method
        for method in declared
        if not any(other is not method and method.owner in other.owner.supertypes for other in declared)
    ]


def _select(receiver: Class, resolved: Method) -> Method | None:
    if resolved.is_private:
        return resolved
    key = resolved.name, resolved.descriptor
    chain = [cls.methods[key] for cls in receiver.superclasses() if key in cls.methods]
    chain = [method for method in chain if not method.is_static and not method.is_private]
    overridden = [resolved]
    for method in reversed(chain):  # Overriding is transitive, which is how it can cross packages.
        is_below = resolved.owner.is_interface or resolved.owner in method.owner.supertypes
        if is_below and any(_can_override(method, earlier) for earlier in overridden):
            overridden.append(method)
    if len(overridden) > 1:
        return overridden[-1]
    defaults = [method for method in _most_specific(receiver, key) if not method.is_abstract]
    if len(defaults) > 1 and key not in receiver.conflicts:
        names = " ".join(each.full_name for each in defaults)
        code = Code(1 + slot_count(key[1]), throwing(CONFLICT, f"Conflicting default methods: {names}"))
        receiver.conflicts[key] = Method(receiver, model.Method(PUBLIC, *key, code))
    return receiver.conflicts.get(key) or next(iter(defaults), None)


def _can_override(method: Method, earlier: Method) -> bool:
    return bool(earlier.file.access & (PUBLIC | PROTECTED)) or method.owner.package == earlier.owner.package
