"""The public Python API. `minijvm` exports these functions, and the types in their results."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from operator import methodcaller
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from minijvm.tools import files
from minijvm.tools.building.builder import Builder
from minijvm.tools.demo.model import Scene
from minijvm.tools.errors import PREFIX, Error, Rejected, UsageError
from minijvm.tools.inspection.model import Inspection, Layout, Listing, Safepoint
from minijvm.tools.messages import warn
from minijvm.tools.options.resolving import Options, as_words
from minijvm.tools.reports.results import Result, Rows, from_json
from minijvm.tools.running import children

if TYPE_CHECKING:
    from minijvm.tools.inspection.inspector import Inspector

AnyPath = str | os.PathLike[str]


def run(
    program: AnyPath,
    args: Sequence[object] = (),
    *,
    gc: AnyPath | None = None,
    vm_options: Sequence[str] = (),
    class_path: Sequence[AnyPath] = (),
    main: str | None = None,
    encoding: str | None = None,
    verify: bool = False,
    stress: int | None = None,
    deterministic: bool = False,
    max_gcs: int | None = None,
    drop_barrier: Sequence[str] = (),
    barrier: AnyPath | None = None,
    count_barriers: bool = False,
    profile_allocations: bool = False,
    explain_heap: bool = False,
    stdin: str = "",
    timeout: float | None = None,
    page: AnyPath | None = None,
) -> Result:
    """Run a program in a process of its own, so that nothing it does can harm this one.

    However the program ends, that is a result. If it cannot start, this raises `UsageError` or `Rejected`.
    After `timeout` seconds it is killed, and this raises `subprocess.TimeoutExpired`.
    A program that prints more than 64 MB ends as on a closed pipe. With `page`, this is `view`.
    """
    options = Options(
        gc=_path(gc),
        vm_options=as_list(vm_options),
        class_path=paths_of(class_path),
        main=main,
        encoding=encoding,
        verify=verify,
        stress=stress,
        deterministic=deterministic,
        max_gcs=max_gcs,
        drop_barrier=as_list(drop_barrier),
        barrier=_path(barrier),
        count_barriers=count_barriers,
        profile_allocations=profile_allocations,
        explain_heap=explain_heap,
        quiet=True,
    )
    return run_with(os.fspath(program), as_list(args), options, _path(page), stdin.encode(), timeout)


def run_with(
    program: str,
    args: Sequence[str],
    options: Options,
    page: str | None = None,
    stdin: bytes = b"",
    timeout: float | None = None,
    echo: children.Echo | None = None,
) -> Result:
    """Do what `run` does, with options that are already gathered."""
    if options.stats is not None:
        files.check_writable(options.stats)
    with tempfile.TemporaryDirectory(prefix="minijvm-") as folder:
        stats = Path(folder, "stats.json")
        command = ["run"] if page is None else ["view", f"--output={page}"]
        words = [*command, *as_words(options._replace(stats=str(stats))), "--", program, *args]
        child = children.run_minijvm(words, stdin, timeout, echo)
        if not stats.exists():
            raise error_of(child)
        found = stats.read_bytes()
    if options.stats is not None:
        files.write(options.stats, found)
    ending = {
        "status": child.returncode,
        "stdout": child.stdout.decode(errors="replace"),
        "stderr": child.stderr.decode(errors="replace"),
        "page": page and os.path.abspath(page),
    }
    return from_json(Result, {"barriers": [], "fault": None, "allocations": []} | json.loads(found) | ending)


def view(program: AnyPath, output: AnyPath, args: Sequence[object] = (), **options: Any) -> Result:
    """Run a program with the options of `run`, and write the heap viewer's page to `output`."""
    return run(program, args, page=output, **options)


def check(
    program: AnyPath,
    *,
    class_path: Sequence[AnyPath] = (),
    main: str | None = None,
    encoding: str | None = None,
) -> None:
    """Raise `Rejected`, which lists its `diagnostics`, unless the program is one that we accept.

    Whatever `missing` would list draws a warning on standard error.
    """
    for message in missing(program, class_path=class_path, main=main, encoding=encoding):
        warn(message)


def missing(
    program: AnyPath,
    *,
    class_path: Sequence[AnyPath] = (),
    main: str | None = None,
    encoding: str | None = None,
) -> list[str]:
    """Check a program, and give a message for each missing class or member that its class files can reach.

    Such a program may well run: it ends only if it executes one of those instructions.
    """
    return _builder(program, class_path, main, encoding).check(main)


def compile(
    program: AnyPath,
    directory: AnyPath | None = None,
    *,
    class_path: Sequence[AnyPath] = (),
    main: str | None = None,
    encoding: str | None = None,
) -> dict[str, bytes]:
    """Give the class files of a program's sources, by names like `app/Main`.

    With a `directory`, write them there too.
    """
    builder = _builder(program, class_path, main, encoding)
    if not builder.files.sources:
        raise UsageError(f"{program}: there is no .mj or .java file to compile")
    if directory is not None:
        for name, data in builder.own_classes.items():
            files.write(Path(directory, f"{name}.class"), data)
    return builder.own_classes


def inspect(
    program: AnyPath,
    *,
    gc: AnyPath | None = None,
    vm_options: Sequence[str] = (),
    class_path: Sequence[AnyPath] = (),
    main: str | None = None,
    encoding: str | None = None,
    verify: bool = False,
    drop_barrier: Sequence[str] = (),
    barrier: AnyPath | None = None,
    method: str | None = None,
    library: bool = False,
    plain: bool = False,
    last_run: bool = False,
    target: str | None = None,
) -> Inspection:
    """List the stores and loads of references, with their instructions in one tier or both.

    Loads are listed only under a collector that has a load barrier. `target` may name the other processor.
    """
    options = Options(
        _path(gc),
        as_list(vm_options),
        paths_of(class_path),
        main,
        verify,
        drop_barrier=as_list(drop_barrier),
        barrier=_path(barrier),
        quiet=True,
        encoding=encoding,
    )
    request = os.fspath(program), options, method, library, plain, last_run
    found: Inspection = _ask_inspector(request, target, None, methodcaller("stores"))
    return found


def listing(
    program: AnyPath,
    stage: Literal["bytecode", "ir", "asm", "roots", "layout"],
    *,
    gc: AnyPath | None = None,
    vm_options: Sequence[str] = (),
    class_path: Sequence[AnyPath] = (),
    main: str | None = None,
    encoding: str | None = None,
    method: str | None = None,
    library: bool = False,
    plain: bool = False,
    last_run: bool = False,
    barrier: AnyPath | None = None,
    target: str | None = None,
) -> list[Listing]:
    """List whole methods at one stage of their compilation, or classes at the stage `layout`."""
    return _rows(
        program,
        stage,
        methodcaller("listings", stage),
        gc=gc,
        vm_options=vm_options,
        class_path=class_path,
        main=main,
        encoding=encoding,
        method=method,
        library=library,
        plain=plain,
        last_run=last_run,
        barrier=barrier,
        target=target,
    )


def roots(program: AnyPath, **options: Any) -> list[Safepoint]:
    """List the safepoints, each with the variables in its stack map. It takes the keywords of `listing`."""
    return _rows(program, "roots", methodcaller("safepoints"), **options)


def layout(program: AnyPath, **options: Any) -> list[Layout]:
    """Describe how the objects of each class lie in memory. It takes the keywords of `listing`."""
    return _rows(program, "layout", methodcaller("layouts"), **options)


def _rows(
    program: AnyPath,
    stage: str,
    find: Callable[[Inspector], Any],
    /,
    *,
    gc: AnyPath | None = None,
    vm_options: Sequence[str] = (),
    class_path: Sequence[AnyPath] = (),
    main: str | None = None,
    encoding: str | None = None,
    method: str | None = None,
    library: bool = False,
    plain: bool = False,
    last_run: bool = False,
    barrier: AnyPath | None = None,
    target: str | None = None,
) -> list[Any]:
    options = Options(
        _path(gc),
        as_list(vm_options),
        paths_of(class_path),
        main,
        barrier=_path(barrier),
        quiet=True,
        encoding=encoding,
    )
    request = os.fspath(program), options, method, library, plain, last_run
    return Rows(_ask_inspector(request, target, stage, find))


def _ask_inspector(
    request: tuple[Any, ...], target: str | None, stage: str | None, find: Callable[[Inspector], Any]
) -> Any:
    from minijvm.tools.inspection.targets import Request, for_each

    (found,) = for_each([Request(*request)], [] if target is None else [target], stage, find)
    return found


def demo(name: str | int, *, gc: str | None = None, output: AnyPath | None = None) -> list[Scene]:
    """Give the heap at each step of a demo. With `output`, also write the heap viewer's page there."""
    options = [f"--{option}={value}" for option, value in {"gc": gc, "output": output}.items() if value]
    child = children.run_minijvm(["demo", "--json", "--quiet", *options, "--", str(name)])
    if child.returncode:
        raise error_of(child)
    return from_json(list[Scene], json.loads(child.stdout)["scenes"])


def error_of(child: subprocess.CompletedProcess[bytes]) -> Error:
    """Give the exception that says why a command has failed."""
    if child.returncode == -signal.SIGKILL:
        return Error("the VM was killed, as the system does when memory runs out; try a smaller -Xmx")
    kind = next((kind for kind in (UsageError, Rejected) if kind.status == child.returncode), Error)
    report = child.stderr.decode(errors="replace").strip().removeprefix(PREFIX)
    return kind(report or f"the VM ended with status {child.returncode}")


def _builder(
    program: AnyPath, class_path: Sequence[AnyPath], main: str | None, encoding: str | None
) -> Builder:
    options = Options(class_path=paths_of(class_path), main=main, encoding=encoding, quiet=True)
    return Builder.of(os.fspath(program), options)


def as_list(given: Sequence[object]) -> list[str]:
    """Give a list of words. A lone string is split at its spaces, and not into its letters."""
    return given.split() if isinstance(given, str) else [str(word) for word in given]


def _path(given: AnyPath | None) -> str | None:
    return None if given is None else os.fspath(given)


def paths_of(given: Sequence[AnyPath]) -> list[str]:
    return [os.fspath(given)] if isinstance(given, str | os.PathLike) else [os.fspath(path) for path in given]
