"""The library's baseline code. A method is compiled for the first program that reaches it, and serves all."""

from __future__ import annotations

import pickle

from minijvm.jit.code import Code
from minijvm.tools.building.cache import Cache


class LibraryCode:
    """One entry of the cache holds it all, but only the methods that are asked for are unpacked.

    The object files have entries of their own, because only a listing or a crash report reads them.
    """

    def __init__(self, cache: Cache, key: str) -> None:
        self.cache, self.key = cache, key
        self._packed: dict[str, bytes] = cache.find(key) or {}
        self._new: dict[str, bytes] = {}
        self._shared: dict[str, Code | None] = {}  # What a part's functions have in common, by its origin.

    def find(self, symbol: str) -> Code | None:
        if symbol not in self._packed:
            return None
        function, calls, piece = pickle.loads(self._packed[symbol])
        if piece.origin not in self._shared:
            shared = pickle.loads(self._packed[piece.origin])
            is_whole = isinstance(shared.object_code, bytes) or self.cache.touch(shared.object_code)
            self._shared[piece.origin] = shared if is_whole else None
        shared = self._shared[piece.origin]
        return shared and Code(
            function, calls, [piece, *shared.pieces], shared.object_code, shared.optimised_ir
        )

    def add(self, code: Code) -> Code:
        """Keep a function's code, and give it as `find` will."""
        piece, *others = code.pieces
        self._new[code.function.symbol] = pickle.dumps((code.function, code.calls, piece))
        if piece.origin not in self._new:
            shared, name = code._replace(calls=[], pieces=others), f"object-{piece.origin}"
            self.cache.put(name, code.object_code)
            shared = shared._replace(object_code=name) if self.cache.has(name) else shared
            self._new[piece.origin], self._shared[piece.origin] = pickle.dumps(shared), shared
        return code._replace(object_code=(self._shared[piece.origin] or code).object_code)

    def save(self) -> None:
        if self._new:  # Another run may have added to the entry meanwhile.
            self.cache.put(self.key, (self.cache.find(self.key) or self._packed) | self._new)
            self._packed |= self._new
            self._new = {}
