"""Checkpoints from the command line: across backends and releases, and all that is refused."""

import resource
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest
from checkpoint_file import read_tables, write_tables
from commands import ENVIRONMENT, NETWORK, PATIENCE_SECONDS, ROOT, Output, build, simulate, snnc

FIXTURES = ROOT / "tests" / "checkpoints"
SETTINGS = ("--seed", "5", "--set", "drive=500 pA")


@pytest.fixture
def saved(cpu: Path) -> Output:
    return simulate(cpu, "--duration", "7.3ms", "--checkpoint", "run.ck", *SETTINGS, folder=Path("first"))


@pytest.fixture(scope="module")
def version1() -> Path:
    return build(FIXTURES / "version1.snn")


def assert_continues(whole: Output, *parts: Output) -> None:
    assert parts[-1].info["state_hash"] == whole.info["state_hash"]
    assert parts[-1].info["populations"] == whole.info["populations"]
    for name in ("cells.spike", "cells.v", "counters.total"):
        assert np.array_equal(np.concatenate([part.load(name) for part in parts]), whole.load(name))


def test_backends_take_turns(cpu: Path, opencl: Path, saved: Output) -> None:
    """The seed and the params come from the checkpoint, and its bytes owe nothing to the way there."""
    again = ("--resume", "run.ck", "--checkpoint", "run.ck")
    second = simulate(opencl, "--duration", "12ms", *again, folder=Path("second"))
    third = simulate(cpu, "--threads", "2", "--knob", "run_length=32", *again, folder=Path("third"))
    assert_continues(simulate(cpu, "--checkpoint", "whole.ck", *SETTINGS), saved, second, third)
    assert Path("run.ck").read_bytes() == Path("whole.ck").read_bytes()
    assert (third.info["seed"], third.info["resumed_step"], third.info["steps"]) == (5, 120, 200)
    assert third.info["recordings"]["cells.v"]["times_ms"] == {"start": 12, "interval": 0.1, "count": 80}
    assert "for 80 steps" in third.stdout and "under way" not in second.stdout


def test_the_tables_are_as_documented(saved: Output) -> None:
    tables = read_tables("run.ck")
    assert tables["model name"].tobytes() == b"network"
    assert [tables[name].item() for name in ("run step", "run seed", "spikes counters")] == [73, 5, 21]
    assert tables["var counters.total"].tolist() == [[36.5] * 3]
    assert tables["param drive"].view(float)[0, 2] == 0.5 and tables["synapses links"].item() == saved.info["synapses"]
    assert tables["sums cells.g"].shape == (21, 600) and tables["sums cells.g"].any()


def test_the_earlier_part_in_the_folder_is_kept(cpu: Path, plain: Output) -> None:
    simulate(cpu, "--duration", "5ms", "--checkpoint", "out/run.ck")
    simulate(cpu, "--duration", "9ms", "--resume", "out/run.ck")  # given up: the next begins where this one did
    simulate(cpu, "--duration", "11ms", "--resume", "out/run.ck", "--checkpoint", "out/run.ck")
    last = simulate(cpu, "--resume", "out/run.ck")
    assert_continues(plain, *(Output(part) for part in sorted(Path("out").glob("part-*"))), last)
    assert Output(Path("out/earlier-1")).info["steps"] == 90


def test_version_1_still_resumes(version1: Path) -> None:
    """Bits may change between releases, so reals need only be near those of today's unbroken run."""
    whole = simulate(version1, "--seed", "7", "--set", "gain=3", folder=Path("whole"))
    rest = simulate(version1, "--resume", FIXTURES / "version1.ck")
    assert rest.info["resumed_step"] == 13 and rest.info["populations"] == whole.info["populations"]
    for name in whole.info["recordings"]:
        got, wanted = rest.load(name), whole.load(name)
        if name.endswith(".spike"):
            assert np.array_equal(got, wanted[wanted["t"] > 13]) and len(got) > 0
        elif name.endswith(".synapses"):
            assert np.array_equal(got, wanted)
        else:
            np.testing.assert_allclose(got, wanted[-17:], rtol=1e-4, atol=1e-4)


# ---- Refusals ----


def refusal(program: Path, *words: str, status: int = 1) -> str:
    message = simulate(program, *words, status=status).stderr
    assert message.count("\n") == 1 and not Path("out/run.json").exists()
    return message


def flip_a_bit(data: bytes) -> bytes:
    return data[:5000] + bytes([data[5000] ^ 4]) + data[5001:]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (flip_a_bit, "damaged: its checksum is wrong"),
        (lambda data: data[:8] + b"\7" + data[9:], "damaged: its checksum is wrong"),
        (lambda data: data[:4096], "damaged: its end is missing"),
        (lambda data: data[:11], "damaged: its end is missing"),
        (lambda data: data.replace(b"\r\n", b"\n"), "not a checkpoint"),
        (lambda data: b"", "empty"),
    ],
)
def test_damage(cpu: Path, saved: Output, spoil: Callable[[bytes], bytes], message: str) -> None:
    Path("run.ck").write_bytes(spoil(Path("run.ck").read_bytes()))
    assert message in refusal(cpu, "--resume", "run.ck").removeprefix("sim: error: cannot resume from run.ck: it is ")


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["--seed", "6"], 1, "its run has the seed 5, not 6"),
        (["--set", "drive=1 nA"], 1, "began with param 'drive' set to 0.5 nA"),
        (["--set", "period=3"], 1, "began with param 'period' at its default"),
        (["--data", "table=other.csv"], 1, "other values in data 'table.offset'"),
        (["--duration", "7.2ms"], 2, "is at 7.3 ms, past the duration of 7.2 ms"),
        (["--resume", "absent.ck"], 1, "absent.ck: No such file"),
        (["--resume", "first"], 1, "first: Is a directory"),
        (["--checkpoint", "absent/run.ck"], 1, "cannot write the checkpoint absent/run.ck: No such file"),
        (["--checkpoint", "other.csv"], 2, "other.csv is not a checkpoint, so it will not be replaced"),
        (["--checkpoint", "first"], 2, "first is not a checkpoint"),
        (["--checkpoint-every", "1ms"], 2, "needs --checkpoint FILE"),
        (["--checkpoint", "run.ck", "--checkpoint-every", "1us"], 2, "at least one step"),
        (["--checkpoint", "run.ck", "--checkpoint-every", "10"], 2, "needs a unit of time"),
    ],
)
def test_other_settings(cpu: Path, saved: Output, words: list[str], status: int, message: str) -> None:
    Path("other.csv").write_text("offset\n7\n8\n9\n")
    assert message in refusal(cpu, "--resume", "run.ck", *words, status=status)
    assert Path("other.csv").read_text() == "offset\n7\n8\n9\n"


def test_the_same_settings_may_be_given_again(cpu: Path, saved: Output) -> None:
    shutil.copy(NETWORK.with_name("table.csv"), "moved.csv")
    simulate(cpu, "--resume", "run.ck", *SETTINGS, "--set", "period=10", "--data", "table=moved.csv")


def test_a_newer_version_and_a_missing_table(cpu: Path, saved: Output) -> None:
    tables = read_tables("run.ck")
    write_tables("newer.ck", tables, version=2)
    assert "format version 2" in refusal(cpu, "--resume", "newer.ck")
    write_tables("short.ck", tables | {"var cells.v": tables["var cells.v"][:, 1:]})
    assert "table 'var cells.v' does not fit" in refusal(cpu, "--resume", "short.ck")
    del tables["var cells.g"]
    write_tables("lacking.ck", tables)
    assert "no table 'var cells.g'" in refusal(cpu, "--resume", "lacking.ck")


def test_another_model(version1: Path, saved: Output) -> None:
    assert "another model, 'network', not of 'version1'" in refusal(version1, "--resume", "run.ck")


def fingerprint(text: str, *defines: str) -> str:
    Path("model.snn").write_text(text)
    snnc("model.snn", "-o", "gen", "--backend", "cpu", *defines)
    return Path("gen/model.c").read_text().partition(".fingerprint = ")[2].partition(",")[0]


def test_what_makes_a_model_another() -> None:
    text = NETWORK.read_text()
    same = fingerprint(text)
    for old, new in [
        ("duration = 20 ms", "duration = 1 s"),
        ("record cells.spike", "record cells.g every 1 ms"),
        ("    v' = (g - (v", "\t# voltage \" ;\r\n\tv'=(g-(v"),
        ('"table.csv"', '"moved/table.csv"'),
    ]:
        assert old in text and fingerprint(text.replace(old, new)) == same
    others = [("(10 ms)", "(11 ms)"), ("dt = 0.1", "dt = 0.05"), ("(0.05)", "(0.06)"), ("2 ms) }", "3 ms) }")]
    assert len({same, *(fingerprint(text.replace(*change)) for change in others)}) == 1 + len(others)
    assert fingerprint(text, "-D", "n=700") == fingerprint(text.replace("n = 600", "n = 700")) != same


# ---- Failures ----


def test_a_failed_write_keeps_the_checkpoint_before(cpu: Path, saved: Output) -> None:
    before = Path("run.ck").read_bytes()
    result = subprocess.run(
        [cpu, "--resume", "run.ck", "--checkpoint", "run.ck", "--checkpoint-every", "1ms"],
        capture_output=True,
        text=True,
        env=ENVIRONMENT,
        timeout=PATIENCE_SECONDS,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) - 1, len(before) - 1)),
    )
    assert (result.returncode, result.stderr) == (1, "sim: error: cannot write the checkpoint run.ck: File too large\n")
    assert Path("run.ck").read_bytes() == before and not Path("run.ck.partial").exists()
    assert (Output(Path("out")).info["status"], len(np.load("out/cells.v.npy"))) == ("failed", 7)


def test_a_failed_step_keeps_the_checkpoint_before(cpu: Path) -> None:
    simulate(cpu, "--set", "fail_at=137", "--checkpoint", "run.ck", "--checkpoint-every", "5ms", status=1)
    assert read_tables("run.ck")["run step"].item() == 100


def test_a_link_to_a_checkpoint_stays(cpu: Path, saved: Output) -> None:
    Path("link.ck").symlink_to("run.ck")
    simulate(cpu, "--resume", "link.ck", "--checkpoint", "link.ck")
    assert Path("link.ck").is_symlink() and read_tables("run.ck")["run step"].item() == 200
