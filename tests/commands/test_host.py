"""How many threads the host allows. The files are as the kernel's manuals of control groups 1 and 2 describe them."""

import os
from pathlib import Path

import pytest
from commands import ENVIRONMENT, build_mock, simulate

PROCESSORS = len(os.sched_getaffinity(0))
VERSION_1 = {"cpu/job/cpu.cfs_period_us": "100000", "cpu/job/cpu.cfs_quota_us": "100000"}


@pytest.mark.skipif(PROCESSORS == 1, reason="needs two processors")
@pytest.mark.parametrize(
    ("groups", "files", "settings", "threads"),
    [
        ("0::/", {"cpu.max": "max 100000"}, {"OMP_PROC_BIND": "true"}, PROCESSORS),
        ("0::/", {}, {"OMP_PLACES": "threads"}, PROCESSORS),
        ("0::/", {"cpu.max": "50000 100000"}, {}, 1),
        ("0::/", {"cpu.max": "150000 100000"}, {}, 2),
        ("0::/", {"cpu.max": "50000 100000"}, {"OMP_NUM_THREADS": "5"}, 5),
        ("0::/job/step", {"job/cpu.max": "20000 20000", "job/step/cpu.max": "max 100000"}, {}, 1),
        ("3:cpuset:/\n2:cpu,cpuacct:/job/step\n0::/", VERSION_1, {}, 1),
        ("3:cpuset:/job\n2:cpu,cpuacct:/", VERSION_1 | {"cpu/cpu.cfs_quota_us": "-1"}, {}, PROCESSORS),
    ],
)
def test_threads_at_hand(
    cpu: Path,
    monkeypatch: pytest.MonkeyPatch,
    groups: str,
    files: dict[str, str],
    settings: dict[str, str],
    threads: int,
) -> None:
    texts = {"proc/self/cgroup": groups} | {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in texts.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text + "\n")
    monkeypatch.delitem(ENVIRONMENT, "OMP_NUM_THREADS")
    for name, value in (settings | {"LD_PRELOAD": build_mock("mock_cgroups")}).items():
        monkeypatch.setitem(ENVIRONMENT, name, value)
    Path("many").write_text("snnc_tuning = 1\nmodel = network\nbackend = cpu\ndevice = any\nthreads = 1024\n")
    assert simulate(cpu, "--tuning", "many", "--duration", "1ms").info["threads"] == threads
