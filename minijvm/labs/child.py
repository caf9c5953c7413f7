"""The sandbox's child. It builds the programs with the answer in place, then forks once for each case."""

from __future__ import annotations

import json
import os
import pickle
import re
import resource
import signal
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import NoReturn

from minijvm.labs import printed, stand_ins
from minijvm.labs.kit import REJECTED
from minijvm.labs.model import Attempt, Case, Lab, Outcome
from minijvm.labs.sandbox import WALL_PER_CPU_SECOND, Job, read_text
from minijvm.labs.trials import Trials
from minijvm.platform.confinement import confine
from minijvm.runtime.process import VM_FAILED
from minijvm.tools.building.cache import Cache
from minijvm.tools.errors import PREFIX, Error, Rejected
from minijvm.tools.options.resolving import Options
from minijvm.tools.reports.own_stores import stray_store

_LIMITS = {resource.RLIMIT_DATA: 2 << 30, resource.RLIMIT_FSIZE: 32 << 20, resource.RLIMIT_CORE: 0}
_STDOUT, _STDERR, _STATS, _COUNTS = map(Path, ("stdout.txt", "stderr.txt", "stats.json", "counts.json"))
_PRINTED, _STRAY_STORE = Path("printed.txt"), Path("stray-store.txt")
_SYSTEM = ("/usr", "/lib", "/lib64", "/etc/ld.so.cache", "/proc", "/sys")
_LAST_LINES = 14
_SECONDS_TO_REPORT = 60


def main() -> None:
    job: Job = pickle.load(sys.stdin.buffer)
    for limit, most in _LIMITS.items():
        hard = resource.getrlimit(limit)[1]
        resource.setrlimit(limit, (most if hard == resource.RLIM_INFINITY else min(most, hard),) * 2)
    from_python = printed.FromPython()
    try:
        with redirect_stdout(from_python):
            trials, problems = _load(job)
        found = Attempt(_try_cases(job.lab, trials, job.seconds), "", problems)
    except Error as error:
        found = Attempt({}, str(error))
    with open(int(sys.argv[1]), "w") as results:
        json.dump(found._replace(printed=printed.shortened(from_python.text)), results)


def _load(job: Job) -> tuple[Trials, dict[str, str]]:
    """Load the answer. Unless it is trusted, this process first gives up all that it does not need."""
    path = Path(job.lab.answer_file)  # Messages then name it as the student knows it.
    path.write_bytes(job.answer or b"")
    trials = Trials(job.lab, Options(stats=str(_STATS), quiet=True))
    if not job.is_trusted:
        library = trials.leave_shared_cache(Path.cwd())
        programs = {case.program.parent for case in job.lab.graded}
        python = [sys.prefix, sys.base_prefix, sys.pycache_prefix, *sys.path]
        others = map(Path, filter(None, [*_SYSTEM, *python, *os.getenv("LD_LIBRARY_PATH", "").split(":")]))
        shared = Cache.of_user().folder  # It may hold what was made of the secrets.
        secrets = [*job.secrets, *([Path(shared)] if shared else [])]
        confine([*others, *library, job.lab.folder, *programs], secrets, Path.cwd())
        if job.answer is not None:
            return trials, _build_what_can_run(job.lab, trials, path)
    trials.load(None if job.answer is None else path)
    return trials, {}


def _build_what_can_run(lab: Lab, trials: Trials, path: Path) -> dict[str, str]:
    """Build the cases, and give the reason for each of the answer's functions that had to be left out."""
    problems: dict[str, str] = {}
    while True:
        trials.load(path, problems)
        try:
            for case in lab.graded:
                trials.build(case)
            return problems
        except Rejected as error:
            blamed = stand_ins.functions_to_blame(str(error), path, lab.functions) - problems.keys()
            if not blamed:
                raise
            problems |= dict.fromkeys(sorted(blamed), str(error))


def _try_cases(lab: Lab, trials: Trials, seconds: float) -> dict[str, Outcome]:
    outcomes = {}
    for case in lab.graded:
        trials.build(case)
        for file in (_STATS, _COUNTS, _PRINTED, _STRAY_STORE):
            file.unlink(missing_ok=True)
        sys.stdout.flush()
        if (runner := os.fork()) == 0:
            _run(trials, case, seconds)
        status = os.waitstatus_to_exitcode(os.waitpid(runner, 0)[1])
        symptom, story = _diagnose(status, seconds)
        counts = {} if symptom else json.loads(_COUNTS.read_bytes())
        story = story.replace(f"{case.program.parent}{os.sep}", "")
        barriers, needed = trials.barriers(case), stand_ins.called_in(read_text(_STDERR))
        outcome = Outcome(symptom, story, read_text(_STDOUT), counts, barriers, needed)
        outcomes[case.name] = outcome._replace(printed=printed.shortened(read_text(_PRINTED)))
        if symptom == "timeout":  # So would the others, probably, and the student is waiting.
            break
    return outcomes


def _run(trials: Trials, case: Case, seconds: float) -> NoReturn:
    status = VM_FAILED
    try:
        for number, path in ((1, _STDOUT), (2, _STDERR)):
            os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), number)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_PROF, seconds)
        signal.setitimer(signal.ITIMER_REAL, seconds * WALL_PER_CPU_SECOND)
        ended_with = trials.run(case, once_ended=_stop_timers, once_loaded=lambda: printed.keep_in(_PRINTED))
        _STRAY_STORE.write_text(stray_store(trials.configuration(case).settings) or "", "utf-8")
        _COUNTS.write_text(json.dumps(trials.counts(case)))
        status = ended_with
    except Error as error:
        print(error, file=sys.stderr, flush=True)
    finally:
        os._exit(status)  # A heap that is too damaged to describe is a crash like any other.


def _stop_timers() -> None:
    """Stop charging the answer for time. The report on a crash can take longer than a whole run may."""
    signal.setitimer(signal.ITIMER_PROF, 0)
    signal.setitimer(signal.ITIMER_REAL, _SECONDS_TO_REPORT)


def _diagnose(status: int, seconds: float) -> tuple[str, str]:
    """Work out from a run's status and files what went wrong, and give the symptom and its story."""
    if status in (-signal.SIGPROF, -signal.SIGALRM):
        return "timeout", f"The run had not ended after {seconds:g} seconds, so it was stopped."
    if status == 0 and _COUNTS.exists():
        return "", read_text(_STRAY_STORE)  # It may explain a wrong output.
    if _STATS.exists() and (fault := json.loads(_STATS.read_bytes()).get("fault")):
        return fault["kind"], fault["report"]
    lines = read_text(_STDERR).replace(PREFIX, "").splitlines()[-_LAST_LINES:]
    if status == REJECTED:
        return "probe", "".join(lines[-1:])
    if status == VM_FAILED or status <= 0:
        return "crash", _story_of_crash(lines)
    story = [f"The program ended with status {status}:", *lines, read_text(_STRAY_STORE)]
    return "exception", "\n".join(story).rstrip()


def _story_of_crash(lines: list[str]) -> str:
    """Put the report that names the answer's line first, and the VM's own words after it."""
    for index, line in enumerate(lines):
        if re.match(r"\S.*\.py:\d+: error: ", line):
            return "\n".join([*lines[index:], *(f"The VM's words: {each}" for each in lines[:index][-1:])])
    detail = lines or ["The heap or the VM's own data is too damaged to say more."]
    return "\n".join(["The VM crashed:", *detail])


if __name__ == "__main__":
    main()
    os._exit(0)  # Without waiting for any thread of the answer's.
