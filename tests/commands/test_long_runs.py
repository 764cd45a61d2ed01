"""What a run of weeks may meet: kills, signals, step 2^32, too little memory, and code that never ends."""

import os
import random
import re
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from checkpoint_file import read_tables, write_tables
from commands import ENVIRONMENT, NETWORK, PATIENCE_SECONDS, Output, build, simulate

KILLS = int(os.environ.get("SNNC_KILLS", "12"))


def start(cpu: Path, *words: str) -> subprocess.Popen[bytes]:
    resumes = ["--resume", "run.ck"] if Path("run.ck").exists() else []
    command = [str(cpu), "--threads", "1", "--duration", "1e6s", "--checkpoint", "run.ck", *resumes, *words]
    command = ["env", "--default-signal=HUP", *command]  # the tests may run under nohup
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=ENVIRONMENT)


def saved_step() -> int:
    return int(read_tables("run.ck")["run step"].item()) if Path("run.ck").exists() else 0


def await_file(process: subprocess.Popen[bytes], path: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not Path(path).exists():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.001)


def test_kills_lose_no_checkpoint_and_spoil_no_recording(cpu: Path) -> None:
    """Each run goes on from the last, and saves so often that many kills fall within a save. Some fall in its start."""
    chance, ends, voltages = random.Random(1), [0], []
    for number in range(KILLS):
        with start(cpu, "--checkpoint-every", "1ms", "-o", f"out{number}") as process:
            try:
                await_file(process, f"out{number}/run.json" if number % 4 else ".")
                time.sleep(0.1 * chance.random() ** 2)
            finally:
                process.kill()
        assert process.returncode == -signal.SIGKILL and saved_step() >= ends[-1]
        ends.append(saved_step())
        recordings = {path.stem: np.load(path) for path in Path(f"out{number}").glob("*.npy")}
        if ends[-1] > ends[-2]:
            totals = recordings["counters.total"]
            assert np.array_equal(totals, np.outer(ends[-2] + np.arange(len(totals)), [1, 1, 1]))
            voltages.append(recordings["cells.v"][: ends[-1] - ends[-2]])
    duration = f"--duration={ends[-1] + 10}e-1ms"
    last = simulate(cpu, duration, *(["--resume", "run.ck"] if ends[-1] else []), folder=Path("last"))
    whole = simulate(cpu, duration)
    assert last.info["state_hash"] == whole.info["state_hash"]
    assert np.array_equal(np.concatenate([*voltages, last.load("cells.v")]), whole.load("cells.v"))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_saves_the_step_that_was_reached(cpu: Path, number: int) -> None:
    with start(cpu) as process:
        try:
            await_file(process, "out/cells.v.npy")
            process.send_signal(number)
            assert process.wait(PATIENCE_SECONDS) == 128 + number
        finally:
            process.kill()
    assert saved_step() == Output(Path("out")).info["steps"] == len(np.load("out/cells.v.npy"))
    duration = f"--duration={saved_step() + 50}e-1ms"
    assert simulate(cpu, duration, "--resume", "run.ck").bits()[0] == simulate(cpu, duration).bits()[0]


@pytest.mark.parametrize("backend", ["cpu", "opencl"])
def test_step_2_to_the_32(backend: str) -> None:
    """A checkpoint holds what is in flight by its distance from now, so moving its steps moves the whole run."""
    program, shift = build(NETWORK.with_name("late.snn"), backend), 2**32 - 33
    simulate(program, "--duration=2ms", "--checkpoint", "run.ck", folder=Path("first"))
    early = simulate(program, "--duration=7ms", "--resume", "run.ck", folder=Path("early"))
    tables = read_tables("run.ck")
    for name in ("run step", "last clock.spike", "solved stored"):
        tables[name] += shift
    write_tables("late.ck", tables)
    late = simulate(program, f"--duration={(56 + shift) / 8}ms", "--resume", "late.ck")
    steps = np.arange(16, 56) + shift
    assert late.info["steps"] == 2**32 + 23
    assert late.load("clock.spike")["t"].tolist() == [(step + shift) / 8 for step in range(21, 57, 7)]
    assert late.load("clock.stepped")[1:, 0].tolist() == steps[:-1].tolist()
    assert late.load("clock.updated")[1:, 0].tolist() == (steps[steps % 5 == 0] // 3 * 3)[1:].tolist()
    assert late.load("sink.static")[:, 0].tolist() == (np.arange(16, 56) % 7 == 3).tolist()
    for name in ("clock.age", "sink.stored", "sink.graded"):
        assert np.array_equal(late.load(name), early.load(name)) and late.load(name).any()
    noise = np.concatenate([Output(Path("first")).load("clock.noise"), late.load("clock.noise")[1:]])
    assert len(np.unique(noise)) == len(noise)  # step 2^32 + k does not draw as step k did


def peak_kilobytes(cpu: Path, duration: str) -> int:
    """The peak that `wait4` gives would be that of this process, from before the exec."""
    peak = 0
    with subprocess.Popen([cpu, "--threads", "1", "--duration", duration], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            peak = int(found[1]) if found else peak
            time.sleep(0.005)
    assert process.returncode == 0
    return peak


def test_memory_does_not_grow_with_what_is_recorded(cpu: Path) -> None:
    growth = -peak_kilobytes(cpu, "3s") + peak_kilobytes(cpu, "30s")
    assert 1024 * growth < Path("out/cells.v.npy").stat().st_size / 10


HUGE = """
param static = 0
param plastic = 0
param turns: int = 1
neuron Busy { var k: int = 0; on step { while k != turns { k += 1 } } }
neuron Cell { var v = 0; spike when v > 1 }
synapse Counting { var count = 0; on pre { count += 1 } }
population busy: Busy[100000]
population cells: Cell[3000000]
projection fixed: cells -> cells.v { connect probability(static); w = 1 }
projection learning: cells -> cells via Counting { connect probability(plastic) }
"""


@pytest.mark.parametrize("backend", ["cpu", pytest.param("opencl", marks=pytest.mark.slow)])
def test_what_cannot_fit_or_end_is_refused(backend: str) -> None:
    """Merely counting these synapses would take hours, and so would the loop if each neuron ran to its limit."""
    Path("huge.snn").write_text(HUGE)
    program = build(Path("huge.snn"), backend)
    for name, least_bytes in [("static", 8), ("plastic", 20)]:
        message = simulate(program, "--set", f"{name}=0.5", status=1).stderr
        sizes = re.search(r"needs at least ([\d.]+) GB, and the .* has ([\d.]+) GB", message)
        assert sizes and 1 <= float(sizes[1]) * 1e9 / (least_bytes * 4.5e12) < 4 and 0 < float(sizes[2]) < 1e4
    assert "huge.snn:5: this 'while' loop has not ended" in simulate(program, "--set", "turns=-1", status=1).stderr
