"""Finds a JDK, and makes class files for it."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from minijvm.bench.namesakes import Namesake
from minijvm.tools.errors import Error, UsageError

_HIDDEN_OPTIONS = ("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS")
_SECONDS_TO_ANSWER = 60


class Jdk(NamedTuple):
    java: Path
    javac: Path | None  # A bare runtime has none.
    release: int  # 25
    description: str
    has_shenandoah: bool = True

    def has(self, collector: Namesake) -> bool:
        is_built_in = self.has_shenandoah or not collector.is_shenandoah
        return is_built_in and collector.since <= self.release <= (collector.until or self.release)


def newest_with(collector: Namesake, jdks: Sequence[Jdk]) -> Jdk | None:
    """Choose the newest JDK that has a collector. Of equally new ones, take the first."""
    return max((jdk for jdk in jdks if jdk.has(collector)), key=lambda jdk: jdk.release, default=None)


def find_java(given: str | os.PathLike[str] | None = None) -> Jdk | None:
    """Find a HotSpot to compare with.

    `given` is a `java` command or a JDK's folder. Without it, look in JAVA_HOME and then on the PATH.
    """
    if given is not None:
        return _examine(os.fspath(given))
    for place in filter(None, (os.environ.get("JAVA_HOME"), "java")):
        with suppress(UsageError):
            return _examine(place)
    return None


def environment() -> dict[str, str]:
    """Give our environment, less the variables that would give HotSpot flags behind the report's back."""
    return {name: value for name, value in os.environ.items() if name not in _HIDDEN_OPTIONS}


def compile_classes(jdk: Jdk | None, sources: Sequence[Path], folder: Path) -> None:
    """Compile sources that share a folder, with the neighbours that they need.

    This uses javac if there is one, so that HotSpot has the bytecode it was tuned for.
    """
    folder.mkdir()
    if jdk is None or jdk.javac is None:
        from minijvm.tools import api

        for source in sources:
            api.compile(source, folder)
    else:
        beside = [each for suffix in ("java", "mj") for each in sources[0].parent.glob(f"*.{suffix}")]
        for source in filter(Path.is_file, [*beside, *sources]):
            shutil.copyfile(source, folder / f"{source.stem}.java")
        copies = [folder / f"{source.stem}.java" for source in sources]
        command: list[str | Path] = [jdk.javac, "-encoding", "UTF-8", "-cp", folder, "-d", folder, *copies]
        javac = subprocess.run(command, capture_output=True, text=True, errors="replace", env=environment())
        for copy in folder.glob("*.java"):  # A run from class files must find nothing else.
            copy.unlink()
        if javac.returncode:
            raise Error(f"{jdk.javac} failed:\n{javac.stderr.strip()}")


def _examine(place: str) -> Jdk:
    java = shutil.which(os.path.join(place, "bin", "java")) or shutil.which(place)
    if java is None:
        raise UsageError(f"--java {place}: that is neither a java command nor a folder with bin/java")
    answer = _ask(place, java, "-XshowSettings:properties")
    properties = dict(re.findall(r"(?m)^ +java\.([\w.]+) = (.*)$", answer.stderr))
    name, release = properties.get("vm.name", ""), properties.get("specification.version", "")
    if not re.search("OpenJDK|HotSpot", name) or not release.isdecimal() or int(release) < 17:
        raise UsageError(f"--java {place}: that is not HotSpot 17 or later")
    javac = Path(properties.get("home", ""), "bin", "javac")
    description = f"{name} {properties.get('vm.version', release)}"
    has_shenandoah = _ask(place, java, "-XX:+UseShenandoahGC").returncode == 0
    return Jdk(
        Path(java).absolute(), javac if javac.is_file() else None, int(release), description, has_shenandoah
    )


def _ask(place: str, java: str, option: str) -> subprocess.CompletedProcess[str]:
    """Run `java -version` with one more option."""
    try:
        return subprocess.run(
            [java, option, "-version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            env=environment(),
            timeout=_SECONDS_TO_ANSWER,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise UsageError(f"--java {place}: it does not run: {error}") from None
