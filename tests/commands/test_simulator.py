"""The simulator's command over the real runtime, with network.snn."""

import re
import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from commands import ENVIRONMENT, NETWORK, PATIENCE_SECONDS, Output, execute, simulate


def assert_counters_ran(output: Output, steps: int, period: int = 10, drive: float = 1) -> None:
    """A sample is of the start of its step, and a spike is at the end."""
    assert output.info["steps"] == steps
    assert np.array_equal(output.load("counters.total"), np.outer(np.arange(steps) * drive, [1, 1, 1]))
    spikes, times = output.load("counters.spike"), np.arange(period, steps + 1, period) * 0.1
    assert np.allclose(spikes["t"], np.repeat(times, 3)) and list(spikes["id"]) == [0, 1, 2] * len(times)


def test_a_plain_run(plain: Output) -> None:
    assert_counters_ran(plain, 200)
    info = plain.info
    assert (info["model"], info["backend"], info["seed"], info["dt_ms"]) == ("network", "cpu", 1, 0.1)
    assert (info["status"], info["schedule"], info["schedule_reason"]) == ("finished", None, None)
    assert list(info["knobs"]) == ["run_length"] and re.fullmatch("[0-9a-f]{16}", info["state_hash"])
    assert info["populations"]["cells"]["spikes"] == len(plain.load("cells.spike")) >= 600
    assert {name: len(plain.load(name)) for name in info["recordings"]} == {
        name: recording["rows"] for name, recording in info["recordings"].items()
    }
    assert re.search(r"\ncounters +3 +60 +1000\.000\n", plain.stdout) and plain.stderr == ""


def test_settings(cpu: Path) -> None:
    np.savetxt("other.csv", [7, 8, 9], header="offset")
    output = simulate(cpu, "--duration=5ms", "--set=period=4", "--set", "drive=500 pA", "--data=table=other.csv", "-q")
    assert_counters_ran(output, 50, period=4, drive=0.5)
    assert output.load("counters.offset").tolist() == [[7, 8, 9]]
    assert output.stdout == "under way\n"


def test_seed(cpu: Path, plain: Output) -> None:
    assert simulate(cpu, "--seed", "1").bits() == plain.bits()
    other = simulate(cpu, "--seed", "2")
    assert other.info["seed"] == 2 and other.info["state_hash"] != plain.info["state_hash"]


def test_no_steps(cpu: Path) -> None:
    assert_counters_ran(simulate(cpu, "--duration", "0"), 0)


def test_help_and_version(cpu: Path) -> None:
    assert "'network', by default for 20 ms" in execute(cpu, "--help").stdout
    assert execute(cpu, "--version").stdout.startswith("network for cpu, made by snnc ")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--set", "gain=2"], "it has drive, period, fail_at"),
        (["--set", "n=2"], "'n'"),
        (["--set", "drive=2"], "needs a unit such as nA"),
        (["--set", "drive=2 mV"], "needs a unit such as nA"),
        (["--set", "period=2.5"], "is an int"),
        (["--data", "chair=a.csv"], "it has table"),
        (["--threads", "1025"], "from 1 to 1024"),
        (["--device", "1"], "only device 0"),
        (["--schedule", "launched"], "CPU"),
        (["--schedule", "fast"], "resident and launched"),
        (["--knob", "gears=2"], "no knob 'gears'"),
    ],
)
def test_wrong_usage_keeps_earlier_results(cpu: Path, plain: Output, words: list[str], message: str) -> None:
    simulate(cpu)
    output = simulate(cpu, *words, status=2)
    assert output.stderr.startswith("sim: error: ") and message in output.stderr and output.stderr.count("\n") == 1
    assert output.bits() == plain.bits()


@pytest.mark.parametrize(
    ("text", "message"), [(None, "No such file"), ("other\n1\n", "offset"), ("offset\n1\n2\n", "network.snn:")]
)
def test_faulty_data(cpu: Path, text: str | None, message: str) -> None:
    if text is not None:
        Path("other.csv").write_text(text)
    assert message in simulate(cpu, "--data", "table=other.csv", status=1).stderr


@pytest.mark.parametrize("backend", ["cpu", "opencl"])
def test_a_failed_step_names_its_line_and_keeps_the_steps_before(request: pytest.FixtureRequest, backend: str) -> None:
    output = simulate(request.getfixturevalue(backend), "--set", "fail_at=37", status=1)
    line = NETWORK.read_text().partition("assert")[0].count("\n") + 1
    assert f"network.snn:{line}:" in output.stderr and output.stderr.count("told to fail") == 1
    assert (output.info["status"], output.info["state_hash"]) == ("failed", None)
    assert_counters_ran(output, 37)


def test_resident_is_refused_on_opencl(opencl: Path) -> None:
    assert re.search(
        "resident schedule cannot be used: .*CUDA", simulate(opencl, "--schedule=resident", status=2).stderr
    )
    output = simulate(opencl)
    assert output.info["schedule"] == "launched" and "CUDA" in output.info["schedule_reason"]
    assert re.search(r"\nschedule +launched: .*CUDA", output.stdout)


def test_an_absent_device(opencl: Path) -> None:
    assert "device 999" in simulate(opencl, "--device", "999", status=2).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_run_equals_a_shorter_one(cpu: Path, number: signal.Signals) -> None:
    voltages, deadline = Path("stopped/cells.v.npy"), time.monotonic() + PATIENCE_SECONDS
    with subprocess.Popen(
        [cpu, "-o", "stopped", "--duration", "1000s"],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env=ENVIRONMENT,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits SIG_IGN
    ) as process:
        try:
            while not voltages.exists() or voltages.stat().st_size < 4e6:  # several batches of the writer
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.01)
            process.send_signal(number)
            assert b"interrupted at" in process.communicate(timeout=PATIENCE_SECONDS)[1]
        finally:
            process.kill()
    stopped = Output(Path("stopped"))
    assert (process.returncode, stopped.info["status"]) == (128 + number, "interrupted")
    steps = stopped.info["steps"]
    assert_counters_ran(stopped, steps)
    assert stopped.bits() == simulate(cpu, "--duration", f"{steps}e-1ms").bits()


def test_a_failed_write_is_reported_once_and_leaves_whole_rows(cpu: Path, plain: Output) -> None:
    result = subprocess.run(
        [cpu, "--duration", "1000s"],
        capture_output=True,
        text=True,
        env=ENVIRONMENT,
        timeout=PATIENCE_SECONDS,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5_000_000, 5_000_000)),
    )
    assert (result.returncode, result.stderr) == (1, "sim: error: cannot write out/cells.v.npy: File too large\n")
    output = Output(Path("out"))
    voltages = output.load("cells.v")
    assert len(voltages) == output.info["recordings"]["cells.v"]["rows"]
    assert np.array_equal(voltages[:200], plain.load("cells.v"))
    assert_counters_ran(output, output.info["steps"])
