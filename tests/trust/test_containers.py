"""The heap and the workers follow a container's limits, as each kind of system states them."""

import os

import pytest

from minijvm.gc.flags import GB, MB
from minijvm.gc.interface import sizing
from minijvm.platform import container
from minijvm.tools.errors import UsageError
from minijvm.tools.options.resolving import Options, resolve
from minijvm.tools.running import launcher

V1 = "memory.limit_in_bytes"
SYSTEMS = {
    "version 2, in Docker": ("0::/", {"memory.max": 512 * MB}),
    "version 2, set on a slice": ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": 512 * MB}),
    "version 1, in Docker": ("5:cpu,cpuacct:/docker/1\n4:memory:/docker/1", {f"memory/{V1}": 512 * MB}),
    "version 1, on the host": (
        "4:memory:/job:7\n0::/",
        {f"memory/{V1}": (1 << 63) - 4096, f"memory/job:7/{V1}": 512 * MB},
    ),
}


@pytest.fixture
def system(tmp_path, monkeypatch):
    monkeypatch.setattr(container, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(container, "GROUPS", tmp_path)
    monkeypatch.setattr(sizing, "machine_memory", lambda: 8 * GB)

    def set_up(own_groups, limits):
        for name, text in (limits | {"own": own_groups}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    return set_up


def warnings_for(heap, capsys):
    with pytest.raises(UsageError, match="no such file"):
        launcher.launch("Missing.mj", [], Options(vm_options=[heap]))
    return capsys.readouterr().err


@pytest.mark.parametrize("name", SYSTEMS)
def test_the_default_heap_is_a_quarter_of_the_limit_and_a_heap_past_it_is_told(system, name, capsys):
    system(*SYSTEMS[name])
    assert resolve(Options()).flags["MaxHeapSize"] == 128 * MB
    assert warnings_for("-Xmx512m", capsys) == ""
    assert "may grow to 1024 MB, but this container allows 512 MB" in warnings_for("-Xmx1g", capsys)


def test_without_a_limit_the_machine_counts(system, capsys):
    assert sizing.physical_memory() == 8 * GB
    system("0::/", {"memory.max": "max"})
    assert resolve(Options()).flags["MaxHeapSize"] == 2 * GB
    assert warnings_for("-Xmx16g", capsys) == ""


@pytest.mark.parametrize(
    ("own_groups", "files", "processors"),
    [
        ("0::/", {"cpu.max": "max 100000"}, 32),
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "9900000 100000"}, 32),
        ("0::/a/b", {"a/b/cpu.max": "600000 100000", "a/cpu.max": "20000 10000"}, 2),
        ("2:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, 32),
        ("2:cpu,cpuacct:/docker/1", {"cpu/cpu.cfs_quota_us": 400000, "cpu/cpu.cfs_period_us": 100000}, 4),
    ],
)
def test_the_workers_follow_the_quota_of_processor_time(system, monkeypatch, own_groups, files, processors):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(32))
    system(own_groups, files)
    assert container.processor_count() == processors
    assert resolve(Options()).flags["ParallelGCThreads"] == min(processors, 8)
