"""`--method`: which methods a name stands for."""

from __future__ import annotations

import re

from minijvm.classfile.descriptors import java_class_name
from minijvm.tools.errors import UsageError, did_you_mean
from minijvm.tools.reports.places import short_name


class Selection:
    """The methods that `Class.name`, a class or a method's name stands for.

    A class may have its package and its outer classes.
    """

    def __init__(self, wanted: str | None, with_library: bool) -> None:
        self.wanted = wanted or None
        self.with_library = with_library
        self._seen: set[str] = set()
        self._has_matched = False

    def includes(self, class_name: str, method: str, in_library: bool) -> bool:
        is_included = self.would_include(class_name, method, in_library)
        self._has_matched |= is_included
        return is_included

    def would_include(self, class_name: str, method: str, in_library: bool) -> bool:
        """Say whether a method is selected, without counting it as found."""
        if self.wanted is None:
            return self.with_library or not in_library
        self._seen.add(f"{short_name(class_name)}.{method}".rstrip("."))
        cls, wanted = (f".{name}".replace("$", ".") for name in (java_class_name(class_name), self.wanted))
        is_named = cls.endswith(wanted) or f"{cls}.{method}".replace("$", ".").endswith(wanted)
        # A bare `add` or `Node` means the program's own, where the library may have many.
        return is_named and (not in_library or self.with_library or "." in self.wanted)

    def likely_classes(self) -> list[str]:
        """List the internal names that the wanted class may have, so that the library's can be looked up."""
        wanted = self.wanted or ""
        stems = (wanted.replace(".", "/"), wanted.rpartition(".")[0].replace(".", "/"))
        packages = ("", "java/lang/", "java/util/")
        return [package + stem for package in packages for stem in stems if re.fullmatch(r"\w[\w/$]*", stem)]

    def check_matched(self) -> None:
        if self.wanted is not None and not self._has_matched:
            advice = did_you_mean(self.wanted, self._seen, "; write it as Class.name")
            raise UsageError(f"--method {self.wanted}: the program has no such method{advice}")
