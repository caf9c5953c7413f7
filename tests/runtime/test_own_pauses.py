"""A run goes on, and ends in each of its ways, although a collector's own thread keeps stopping the world."""

import json
import signal
import subprocess
from pathlib import Path

import pytest
from programs_support import SECONDS, run_file

from minijvm.tools.running import children

HELD, RESTLESS = (Path(__file__).with_name(name) for name in ("Held.mj", "restless.py"))


def test_a_collector_gets_harmless_names_of_threads_and_the_program_can_exit():
    result = run_file(HELD, ["names"], gc=RESTLESS, verify=False)
    names = ["main", "", "%s%n??é", "€😀?", "€" * 42, "renamed"]
    assert (result.status, result.stdout.splitlines()) == (3, [f"asked by ({name})" for name in names])


def test_max_gcs_ends_the_run_and_the_held_thread_has_stalls_outside_the_pauses():
    result = run_file(HELD, ["spin"], gc=RESTLESS, verify=False, max_gcs=200)
    assert (result.status, len(result.pauses)) == (0, 200)
    assert {stall.cause for stall in result.stalls} == {"safepoint"}
    assert sum(each.ms for each in [*result.stalls, *result.pauses]) <= result.run_ms
    for stall in result.stalls:
        assert not any(0 < stall.start_ms - pause.start_ms < pause.ms - 1e-6 for pause in result.pauses)


@pytest.mark.parametrize(("mode", "last_words"), [("spin", ""), ("sleep", ""), ("hook", "hook\n")])
def test_ctrl_c_ends_the_run_and_leaves_whole_statistics(mode, last_words, tmp_path):
    stats = tmp_path / "stats.json"
    command = [*children.python("minijvm"), "run", HELD, mode, "--gc", RESTLESS, "-Xmx32m", "--stats", stats]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=children.environment()) as child:
        try:
            assert [child.stdout.readline(), child.stdout.readline()] == ["asked by (main)\n", "ready\n"]
            child.send_signal(signal.SIGINT)
            assert (child.wait(SECONDS), child.stdout.read()) == (130, last_words)
        finally:
            child.kill()
    assert all(pause["ms"] > 0 for pause in json.loads(stats.read_bytes())["pauses"])
