"""Results kept on disk between runs. Whatever cannot be read or written there is simply computed again."""

from __future__ import annotations

import os
import pickle
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import TypeVar, cast

T = TypeVar("T")


def digest(parts: Iterable[bytes]) -> str:
    return blake2b(b"\0".join(parts), digest_size=12).hexdigest()


def cached(folder: Path | None, key: str, compute: Callable[[], T]) -> T:
    if folder is None:
        return compute()
    path = folder / key.replace("/", ".")
    with suppress(OSError):
        data = path.read_bytes()
        if data[4:] and data[:4] == _checksum(data[4:]):
            return cast(T, pickle.loads(data[4:]))
    value = compute()
    data = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    temporary = path.with_name(f"{path.name}.{os.urandom(8).hex()}")
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            temporary.write_bytes(_checksum(data) + data)
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)
    return value


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4)
