"""Finds the students in a learning platform's export, and the answer among each one's files.

No zip is ever unpacked to the disk, so no name in it can lead anywhere. Only the answer is read, and the zips
that may hold it.
"""

from __future__ import annotations

import csv
import io
import os
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from minijvm.labs.catalogue import AnyPath
from minijvm.labs.folders import MAX_FILE_BYTES, read_submitted
from minijvm.tools.errors import Rejected, UsageError

MAX_UNPACKED_BYTES = 64 << 20  # Of the zips within one submission, taken together.
MAX_ZIP_DEPTH = 3
ROSTER = "classroom_roster.csv"

_CANVAS = re.compile(r"(?i)(?P<name>.+?)(?:_late)?_(?P<id>\d+)_(?P<upload>\d+)_(?P<file>.+)")
_MOODLE = re.compile(r"(?P<name>.+)_(?P<id>\d+)_assignsubmission_[a-z]+_?(?P<file>.*)")
_NOT_THE_STUDENTS = ("__MACOSX", "__pycache__", "venv", "site-packages")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError)
_IS_UTF8 = 0x800  # A flag of a zip's entry.
_MOST_LISTED = 8


class File(NamedTuple):
    path: PurePosixPath  # From the top of the export, or of one submission.
    read: Callable[[int], bytes]  # It takes a limit, and raises `Rejected` for a file that is larger.


class Submission(NamedTuple):
    name: str
    id: str
    files: list[File]  # If two would do equally well, the first counts.


def files_in(source: AnyPath) -> list[File]:
    """List the files in a folder, or in a zip."""
    if os.path.isdir(source):
        return list(_files_on_disk(Path(source), PurePosixPath()))
    try:
        return list(_files_in_zip(source, PurePosixPath()))
    except _DAMAGE:
        raise UsageError(f"{source}: this is neither a folder nor a zip that can be read") from None


def _files_on_disk(folder: Path, place: PurePosixPath) -> Iterator[File]:
    """Give the files under a folder. A link is never followed, since it could lead to anyone's files."""
    for home, folders, names in os.walk(folder):
        folders[:] = sorted(filter(_is_students, folders))
        for path in (Path(home, name) for name in sorted(filter(_is_students, names))):
            yield File(place / path.relative_to(folder), partial(read_submitted, path))


def _files_in_zip(source: AnyPath | IO[bytes], place: PurePosixPath) -> Iterator[File]:
    archive = zipfile.ZipFile(source)
    for entry in sorted(archive.infolist(), key=lambda entry: entry.filename):
        name = entry.filename.replace("\\", "/")
        if not entry.flag_bits & _IS_UTF8:  # Many tools write UTF-8, and do not say so.
            with suppress(UnicodeError):
                name = name.encode("cp437").decode()
        parts = [part for part in name.split("/") if part not in ("", ".")]
        if parts and not name.endswith("/") and all(map(_is_students, parts)):
            yield File(place.joinpath(*parts), partial(_unpack, archive, entry, parts[-1]))


def _is_students(name: str) -> bool:
    return not name.startswith(".") and name not in _NOT_THE_STUDENTS


def _unpack(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, name: str, most: int) -> bytes:
    if entry.file_size > most:
        raise Rejected(f"{name} is larger than {most:,} bytes.")
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # Python bounds only these.
        raise Rejected(f"{name} is packed by an unusual method; make the zip with the usual one.")
    try:
        with archive.open(entry) as file:
            return file.read(entry.file_size)
    except _DAMAGE:
        raise Rejected(f"{name} cannot be unpacked: the zip is damaged, or has a password.") from None


# One student's answer


def find_answer(files: Sequence[File], wanted: str) -> File:
    """Find the file with about the wanted name, or else the only one of its kind; or raise `Rejected`."""
    stem, suffix = os.path.splitext(wanted)
    # With a plain `\d+`, each further digit in a name that does not match would double the time.
    alike = re.compile(rf"(?i){stem}(?:[-_ ]?\(?\d++\)?)*\{suffix}(?:\{suffix}|\.txt)?")
    for found in _with_zips_opened(files):
        if named := [file for file in found if alike.fullmatch(file.path.name)]:
            return min(named, key=lambda file: (len(file.path.parts), file.path.name != wanted))
    same_kind = [file for file in found if file.path.suffix.lower() == suffix]
    if len(same_kind) == 1:
        return same_kind[0]
    names = [str(file.path) for file in same_kind or found]
    listed = ", ".join(names[:_MOST_LISTED]) + ", ..." * (len(names) > _MOST_LISTED)
    raise Rejected(f"There is no {wanted}. Found: {listed or 'no file at all'}")


def read_answer(file: File) -> bytes:
    return file.read(MAX_FILE_BYTES)


def _with_zips_opened(files: Sequence[File]) -> Iterator[Sequence[File]]:
    """Give the files as they are, then with each zip replaced by its contents, and so on."""
    room = MAX_UNPACKED_BYTES
    yield files
    for _ in range(MAX_ZIP_DEPTH):
        zips = [file for file in files if file.path.suffix.lower() == ".zip"]
        files = [file for file in files if file.path.suffix.lower() != ".zip"]
        for file in zips:
            data = file.read(room)
            room -= len(data)
            try:
                files += _files_in_zip(io.BytesIO(data), file.path)
            except _DAMAGE:
                raise Rejected(f"{file.path} is damaged, or is no zip.") from None
        yield files


# The students


def submissions_in(source: AnyPath, wanted: str) -> list[Submission]:
    """Sort the files of an export by student, in the order of their names."""
    files, top = _files_of_export(source), Path(source).resolve().name.removesuffix(".zip")
    while (inner := _wrapper_of(files, is_zip=not os.path.isdir(source))) is not None:
        files, top = [file._replace(path=file.path.relative_to(inner)) for file in files], inner
    roster, students = _roster_in(files), defaultdict(list)
    for file in sorted(files, key=_upload_number, reverse=True):
        first, *rest = file.path.parts
        if found := _MOODLE.fullmatch(first) or (not rest and _CANVAS.fullmatch(first)):
            own_name = re.sub(r"-\d+(?=\.\w+$)", "", found["file"])  # Canvas numbers each new upload.
            student, rest = (found["name"], found["id"]), [own_name, *rest]
        elif rest or first.lower().endswith((".zip", os.path.splitext(wanted)[1])):
            student = _student_of(first if rest else os.path.splitext(first)[0], top, roster)
            rest = rest or [first]
        else:
            continue
        students[student].append(file._replace(path=PurePosixPath(*rest)))
    if not students:
        raise UsageError(
            f"{source} holds no submission; each must be a folder, a zip or a file like {wanted}"
        )
    return [
        Submission(*student, [file for file in own if file.path.name != _EMPTY])
        for student, own in sorted(students.items(), key=lambda each: each[0])
    ]


_EMPTY = ".empty"  # This file stands for a student's folder, so that an empty one gets a row too.


def _files_of_export(source: AnyPath) -> list[File]:
    if not os.path.isdir(source):
        return files_in(source)
    files = []
    for path in sorted(Path(source).iterdir()):
        if path.name.startswith((".", "__")):
            continue
        if path.is_dir():  # The instructor may have made it a link.
            place = PurePosixPath(path.name)
            files += [File(place / _EMPTY, bytes), *_files_on_disk(path, place)]
        else:
            files.append(File(PurePosixPath(path.name), partial(read_submitted, path)))
    return files


def _wrapper_of(files: Sequence[File], is_zip: bool) -> str | None:
    """Give the one folder that holds the whole export, unless it may be a lone student's."""
    tops = {file.path.parts[0] for file in files}
    if len(tops) != 1 or any(len(file.path.parts) == 1 for file in files):
        return None
    (top,), below = tops, {file.path.parts[1] for file in files}
    has_students = any(_MOODLE.fullmatch(name) or _CANVAS.fullmatch(name) for name in below)
    has_folders = len({file.path.parts[1] for file in files if len(file.path.parts) > 2}) > 1
    is_wrapper = has_students or top.lower().endswith("submissions") or (is_zip and has_folders)
    return top if is_wrapper and not _MOODLE.fullmatch(top) else None


def _upload_number(file: File) -> int:
    found = _CANVAS.fullmatch(file.path.parts[0])
    return int(found["upload"][:20]) if found and len(file.path.parts) == 1 else 0


def _student_of(folder: str, top: str, roster: dict[str, str]) -> tuple[str, str]:
    """Give the name and the ID. GitHub Classroom clones into `LAB-submissions/LAB-USER`."""
    prefix = top.removesuffix("submissions")
    is_repository = top.endswith("-submissions") and folder.startswith(prefix)
    user = folder.removeprefix(prefix) if is_repository else folder
    return roster.get(user.lower()) or user, user if is_repository or user.lower() in roster else ""


def _roster_in(files: Sequence[File]) -> dict[str, str]:
    """Read GitHub Classroom's roster, if the instructor has put it into the export."""
    for file in files:
        if str(file.path) == ROSTER:
            text = file.read(MAX_UNPACKED_BYTES).decode("utf-8-sig", "replace")
            rows = csv.DictReader(io.StringIO(text, newline=""), restval="")
            return {row.get("github_username", "").lower(): row.get("identifier", "") for row in rows}
    return {}
