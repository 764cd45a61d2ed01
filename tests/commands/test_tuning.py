"""Threads, knobs and tuning change no bit. Which candidate wins is not tested here, as that depends on the machine."""

from pathlib import Path

import pytest
from commands import Output, simulate


def read_tuning(path: str) -> dict[str, str]:
    lines = [line for line in Path(path).read_text().splitlines() if not line.startswith("#")]
    return {key: value for key, _, value in (line.partition(" = ") for line in lines)}


@pytest.mark.parametrize(
    ("backend", "words", "knobs"),
    [
        ("cpu", "--threads 2 --knob run_length=32", {"run_length": 32}),
        ("cpu", "--threads 7 --knob run_length=100", {"run_length": 64}),
        ("cpu", "--knob run_length=1 --knob lanes=8", {"run_length": 32}),
        ("opencl", "--knob lanes=4 --knob block_size=32", {"lanes": 4, "block_size": 32}),
        (
            "opencl",
            "--schedule launched --knob lanes=4294967295 --knob block_size=64",
            {"lanes": 1024, "block_size": 64},
        ),
    ],
)
def test_knobs(request: pytest.FixtureRequest, plain: Output, backend: str, words: str, knobs: dict[str, int]) -> None:
    output = simulate(request.getfixturevalue(backend), *words.split())
    assert output.info["knobs"] == knobs
    assert output.bits() == plain.bits()


@pytest.mark.parametrize(
    ("backend", "rows"),
    [("cpu", ["threads=1", "threads=2", "threads=3", "run_length=32"]), ("opencl", ["lanes=1024", "block_size=32"])],
)
def test_tune_and_load(request: pytest.FixtureRequest, plain: Output, backend: str, rows: list[str]) -> None:
    program = request.getfixturevalue(backend)
    tuned = simulate(program, "--tune", "fast")
    assert all(row in tuned.stdout for row in rows) and tuned.stdout.count("under way") == 1
    loaded = simulate(program, "--tuning", "fast", folder=Path("loaded"))
    for output in (tuned, loaded):
        info = output.info
        expected = {"snnc_tuning": "1", "model": "network", "backend": backend, "device": info["device"]}
        expected |= {"threads": str(info["threads"])} if backend == "cpu" else {"schedule": "launched"}
        expected |= {f"knob.{name}": str(value) for name, value in info["knobs"].items()}
        assert read_tuning("fast") == expected
        assert output.bits() == plain.bits() and output.stderr == ""


def test_tuning_only(cpu: Path) -> None:
    output = simulate(cpu, "--tune", "fast", "--duration", "0", "--threads", "2", "--quiet")
    assert (output.stdout, output.folder.exists(), read_tuning("fast")["threads"]) == ("", False, "2")


def test_a_model_that_fails_is_not_tuned(cpu: Path) -> None:
    assert simulate(cpu, "--tune", "fast", "--set", "fail_at=5", status=1).stderr.count("told to fail") == 1
    assert not Path("fast").exists()


def test_a_tuning_from_elsewhere(cpu: Path, opencl: Path, plain: Output) -> None:
    Path("fast").write_text("snnc_tuning = 1\nmodel = other\nbackend = opencl\ndevice = Card\nschedule = resident\n")
    output = simulate(opencl, "--tuning", "fast")
    assert all(part in output.stderr for part in ["model 'other'", "device 'Card'", "resident schedule cannot be used"])
    assert output.info["schedule"] == "launched" and output.bits() == plain.bits()
    assert "backend 'opencl'" in simulate(cpu, "--tuning", "fast", status=2).stderr
