"""A student's folder. Grading reads the answer from it, the lab's name if none is given, and nothing else."""

from __future__ import annotations

import json
import os
import stat
from pathlib import Path

from minijvm.labs.catalogue import FORMAT, AnyPath
from minijvm.labs.model import Lab
from minijvm.tools import files
from minijvm.tools.errors import Rejected, UsageError

RECORD = "lab.json"
MAX_FILE_BYTES = 100_000


def start(lab: Lab, directory: AnyPath) -> list[Path]:
    """Write the handout, the starter and the programs. If one of them is there already, write nothing."""
    programs = dict.fromkeys(case.program for case in lab.cases if not case.is_hidden)
    sources = (lab.folder / "handout.md", lab.folder / lab.answer_file, *programs)
    contents = {Path(directory, source.name): source.read_bytes() for source in sources}
    contents[Path(directory, RECORD)] = json.dumps({"format": FORMAT, "lab": lab.name}).encode() + b"\n"
    if taken := [path.name for path in contents if os.path.lexists(path)]:
        raise UsageError(f"{directory} already holds {', '.join(taken)}; nothing was written")
    try:
        for path, data in contents.items():
            files.write(path, data)
    except BaseException:  # Or the next attempt would be refused.
        for path in filter(os.path.lexists, contents):
            path.unlink()
        raise
    return list(contents)


def lab_name_in(directory: AnyPath) -> str:
    path = Path(directory, RECORD)
    try:
        record = json.loads(read_submitted(path))
        version, name = record["format"], str(record["lab"])
    except (Rejected, ValueError, LookupError, TypeError, RecursionError):
        raise UsageError(
            f"{directory} has no {RECORD} from `minijvm lab start`; name the lab with --lab"
        ) from None
    if version != FORMAT:
        raise UsageError(
            f"{path}: the folder has format {version!r:.20}, and this minijvm reads format {FORMAT};"
            " start the lab again in a new folder, and copy your answer there"
        )
    return name


def read_submitted(path: Path, most: int = MAX_FILE_BYTES) -> bytes:
    """Read a student's file, which must be a plain one.

    A link could lead to the instructor's files, and a pipe would never end.
    """
    try:
        if not stat.S_ISREG(path.lstat().st_mode):
            raise Rejected(f"{path.name} must be a plain file, not a link or a folder.")
        with path.open("rb") as file:
            data = file.read(most + 1)
    except OSError as error:
        raise Rejected(f"{path.name} cannot be read: {error.strerror}.") from None
    if len(data) > most:
        raise Rejected(f"{path.name} is larger than {most:,} bytes.")
    return data
