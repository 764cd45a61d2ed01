"""snnc.compile, and its agreement with the commands."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

import snnc
from snnc.program import find_program

CUBA = Path(__file__).resolve().parents[2] / "examples" / "cuba.snn"


def test_recordings_are_those_of_the_files() -> None:
    words = ["-D", "n=500", "--seed", "4", "--duration", "50ms", "--backend", "cpu", "-q"]
    subprocess.run([find_program(), "run", CUBA, *words], check=True)
    sim = snnc.compile(CUBA, defines={"n": np.int64(500)}).simulation("cpu", seed=4)
    sim.run(50)
    assert sim.populations == {"cells": 500}
    assert sim.state_hash() == json.loads(Path("out/run.json").read_text())["state_hash"]
    for name in "cells.spike", "cells.v":
        np.testing.assert_array_equal(sim.recording(name), np.load(f"out/{name}.npy"), strict=True)


def test_a_text_finds_its_files_in_the_current_folder(capsys: pytest.CaptureFixture[str]) -> None:
    Path("cell.snn").write_text("neuron Cell { var k = table[id]; on step { print(k); assert(step < 1) } }")
    np.save("table.npy", [7])
    model = snnc.compile(source='import "cell.snn"\ndata table = "table.npy"\npopulation cells: Cell[1]')
    Path("cell.snn").unlink()
    sim = model.simulation("cpu")
    sim.step()
    assert capsys.readouterr().out == "7\n"
    with pytest.raises(snnc.ModelError, match="cell.snn:1"):
        sim.step()
    with pytest.raises(snnc.UsageError, match="already failed"):
        sim.step()
    assert sim["cells.k"] == 7


def test_errors_carry_their_diagnostics() -> None:
    with pytest.raises(snnc.CompileError, match=r"\^") as caught:
        snnc.compile(source="const n = 1\npopulation cells: LIFE[n]")
    (diagnostic,) = caught.value.diagnostics
    assert (diagnostic.file, diagnostic.line, diagnostic.column, diagnostic.severity) == ("source", 2, 19, "error")
    assert "LIFE" in diagnostic.message


def test_warnings_are_passed_on() -> None:
    with pytest.warns(snnc.ModelWarning, match="source:1"):
        snnc.compile(source="population cells: LIF[1] { t_ref = 0.25 ms }")


def test_wrong_usage() -> None:
    with pytest.raises(snnc.UsageError, match="absent.snn"):
        snnc.compile("absent.snn")
    with pytest.raises(snnc.UsageError, match="typo"):
        snnc.compile(CUBA, defines={"typo": 1})
    with pytest.raises(snnc.UsageError, match="no backend 'gpu'"):
        snnc.compile(CUBA).simulation("gpu")  # type: ignore[arg-type]
