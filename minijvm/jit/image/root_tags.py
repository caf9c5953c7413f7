"""Makes LLVM's stack maps say which root is which, for `inspect --stage roots`.

A stack map lists slots, and no names. LLVM may also drop, merge and reorder the roots that it was given. But
it keeps the names of values in the IR. So the emitter puts numbers into those names, and after optimisation
they are moved to two places that the stack map repeats: the statepoint's id, and each root's base pointer.
Both are constants there, so no instruction changes.
"""

import re
from collections import defaultdict

from minijvm.jit.image.stack_maps import NOTE_SHIFT

_STATEPOINT = re.compile(r"(?m)^  (%safepoint(\d+)_\S*)( = .*?statepoint\.p0\(i64 )(\d+)(.*)$")
_RELOCATE = re.compile(r"(%(?:root(\d+)_)?\S* = .*?relocate\.p1\(token (%safepoint\S+), )i32 \d+, i32 (\d+)")
_UNKNOWN = 0  # The tag of a root that has lost its name.


def safepoint_name(note: int) -> str:
    """Give the start of a name for the statepoint that the note of this number describes."""
    return f"safepoint{note}_"


def root_name(index: int) -> str:
    """Give the start of a name for a root's value after its statepoint."""
    return f"root{index}_"


def indexes_of(tags: list[int]) -> list[int]:
    """Turn the tags in a stack map back into the indexes that `root_name` was given."""
    return [tag - 1 for tag in tags if tag != _UNKNOWN]


def add_tags(module: str) -> str:
    """Tag each statepoint and each root in a module of optimised IR."""
    return "\ndefine ".join(map(_tag_function, module.split("\ndefine ")))


def _tag_function(function: str) -> str:
    """Put the tags 0, 1, 2 and so on before each statepoint's references, and make them the bases."""

    def tag_of(relocate: re.Match[str]) -> int:
        return int(relocate[2]) + 1 if relocate[2] else _UNKNOWN

    tag_counts: defaultdict[str, int] = defaultdict(int)
    for relocate in _RELOCATE.finditer(function):
        tag_counts[relocate[3]] = max(tag_counts[relocate[3]], tag_of(relocate) + 1)

    def tagged_relocate(found: re.Match[str]) -> str:
        return f"{found[1]}i32 {tag_of(found)}, i32 {int(found[4]) + tag_counts[found[3]]}"

    def tagged_statepoint(found: re.Match[str]) -> str:
        token, note, call, identifier, rest = found.groups()
        tags = "".join(
            f"ptr addrspace(1) inttoptr (i64 {tag} to ptr addrspace(1)), " for tag in range(tag_counts[token])
        )
        rest = rest.replace('"gc-live"(', f'"gc-live"({tags}')
        return f"  {token}{call}{int(identifier) | ((int(note) + 1) << NOTE_SHIFT)}{rest}"

    return _STATEPOINT.sub(tagged_statepoint, _RELOCATE.sub(tagged_relocate, function))
