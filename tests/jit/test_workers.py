"""The queue of jobs for other processes. Each test runs in a new Python, since a fork needs a lone thread."""

import subprocess
import sys
import textwrap

import pytest

from minijvm.platform import container

pytestmark = pytest.mark.skipif(container.processor_count() < 2, reason="one processor gets no workers")

START = """
import functools, os, random, signal, threading
from minijvm.jit.forks import Forks
from minijvm.jit.workers import Workers
me, prepared = os.getpid(), []
def where(text):
    return text.upper(), os.getpid() != me, list(prepared)
def die_elsewhere():
    if os.getpid() != me:
        os.kill(os.getpid(), signal.SIGKILL)
    return "here"
def has_children():
    try:
        return bool(os.waitpid(-1, os.WNOHANG))
    except ChildProcessError:
        return False
"""


def check(code):
    result = subprocess.run(
        [sys.executable, "-c", START + textwrap.dedent(code)], capture_output=True, timeout=120
    )
    assert (result.returncode, result.stderr) == (0, b"")


def test_each_job_gets_its_own_answer_from_a_prepared_worker():
    """There are more tickets than a pipe holds."""
    check("""
        dice = random.Random(1)
        texts = [f"{n}" + "ab" * dice.choice([0, 1, 50, 3000]) for n in range(5000)]
        with Forks() as forks, Workers(forks, lambda: prepared.append(1)) as workers:
            results = [workers.start(functools.partial(where, text)) for text in texts]
            assert [each() for each in results] == [(text.upper(), True, [1]) for text in texts]
            assert workers.start(functools.partial(where, "late"))() == ("LATE", False, [])
        assert not has_children()
    """)


def test_the_jobs_of_dead_workers_are_done_here():
    check("""
        with Forks() as forks, Workers(forks, int) as workers:
            results = [workers.start(die_elsewhere) for _ in range(5000)]
            assert {each() for each in results} == {"here"}
    """)


def test_another_fork_that_holds_the_pipe_open_holds_up_nobody():
    check("""
        ended, held = os.pipe()
        with Forks() as forks, Workers(forks, int) as workers:
            if os.fork() == 0:
                os.close(held)
                os._exit(len(os.read(ended, 1)))
            signal.alarm(60)
            assert workers.start(functools.partial(where, "a"))() == ("A", True, [])
    """)


def test_a_job_that_finds_the_disk_full_does_not_get_the_answer_to_the_next():
    check("""
        from resource import RLIMIT_FSIZE, getrlimit, setrlimit
        usual = getrlimit(RLIMIT_FSIZE)
        with Forks() as forks, Workers(forks, int) as workers:
            setrlimit(RLIMIT_FSIZE, (0, usual[1]))
            first = workers.start(functools.partial(len, "a" * 1_000_000))
            setrlimit(RLIMIT_FSIZE, usual)
            second = workers.start(functools.partial(len, "b"))
            assert (first(), second()) == (1_000_000, 1)
    """)


def test_a_job_raises_here():
    check("""
        with Forks() as forks, Workers(forks, int) as workers:
            failing, other = (workers.start(functools.partial(int, text)) for text in ("x", "7"))
            assert other() == 7
            try:
                failing()
            except ValueError:
                raise SystemExit(0)
        raise SystemExit(1)
    """)


def test_a_process_with_threads_does_its_own_jobs():
    check("""
        threading.Thread(target=signal.pause, daemon=True).start()
        with Forks() as forks, Workers(forks, int) as workers:
            assert workers.start(functools.partial(where, "a"))() == ("A", False, [])
    """)


def test_no_worker_outlives_a_build_that_stops():
    """The pipe ends only when every worker has gone."""
    check("""
        ended, held = os.pipe()
        with Forks() as forks, Workers(forks, int) as workers:
            for _ in range(8):
                workers.start(signal.pause)
        os.close(held)
        assert os.read(ended, 1) == b"" and not has_children()
    """)
