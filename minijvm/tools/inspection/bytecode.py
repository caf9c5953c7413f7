"""`--stage bytecode`: lists methods, whether or not they pass verification."""

from __future__ import annotations

import functools
from collections.abc import Iterable

from minijvm.classfile import explanation
from minijvm.classfile.listing import list_method
from minijvm.classfile.model import ClassFile, ClassFileError, ClassFinder, Method
from minijvm.classfile.verifier import verify_code, verify_declarations, verify_pool
from minijvm.tools.building.builder import Builder
from minijvm.tools.inspection.model import Listing
from minijvm.tools.inspection.selection import Selection


def list_classes(builder: Builder, names: Iterable[str], selection: Selection) -> list[Listing]:
    """List the selected methods of these classes. A fault outside any method's code is listed on its own."""
    if builder.files.sources:
        builder.verify()
    find, listings = functools.cache(builder.class_file), []
    for cls in filter(None, map(find, dict.fromkeys(names))):
        in_library = cls.name not in builder.classes
        methods = [each for each in cls.methods if selection.includes(cls.name, each.name, in_library)]
        is_foreign = not (in_library or (builder.files.sources and cls.name in builder.own_classes))
        own = [_listing(cls, method, find if is_foreign else None) for method in methods]
        if is_foreign and (methods or not selection.wanted):
            try:
                verify_declarations(cls, find)
                verify_pool(cls)
            except ClassFileError as error:
                if not any(each.error and str(error).endswith(each.error) for each in own):
                    listings.append(Listing(None, cls.describe(), [f"error: {error}"], str(error)))
        listings += own
    return listings


def _listing(cls: ClassFile, method: Method, find: ClassFinder | None) -> Listing:
    """List one method. With a way to find classes, verify it too."""
    name = f"{cls.describe()}.{method.name}"
    try:
        if find:
            verify_code(cls, method, find)
        return Listing(None, name, list_method(cls, method))
    except ClassFileError as error:
        return Listing(None, name, explanation.list_faulty_method(cls, method, error), str(error))
