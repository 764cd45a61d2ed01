"""What the package writes destroys nothing, and what it has loaded stays of one run."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import nir
import numpy as np
import pytest
from folders import command, run_model

import snnc
from snnc.nir import convert


@pytest.fixture
def model():
    Path("m.snn").write_text(
        "model m { duration = 1 ms }\nparam start = 1 mV\npopulation c: LIF[2] { v = start }\nrecord c.v every 0.5 ms\n"
    )
    return Path("m.snn")


def test_a_loaded_run_follows_its_files(model):
    first = run_model(model)
    second = run_model(model, "--set", "start=2 mV")
    third = run_model(model, "--set", "start=3 mV", "--replace")
    assert (first["c.v"][0, 0], third["c.v"][0, 0]) == (1, 3)
    with pytest.raises(snnc.Error, match="replaced or removed after it was loaded"):
        second["c.v"]


def test_pictures_and_exports_are_moved_aside(model):
    run = run_model(model)
    for name in ("run.png", "run.h5", "run.unknown"):
        Path(name).write_text("earlier")
    assert "moved the earlier run.png to run.earlier-1.png" in command("plot", "out")
    with pytest.warns(UserWarning, match="run.earlier-2.png"):
        run.plot("run")
    with pytest.warns(UserWarning, match="run.earlier-1.h5"):
        run.to_sonata("run.h5")
    command("plot", "out", "-o", "run.unknown", status=1)
    command("plot", "out", "--replace")
    run.to_sonata("run.h5", replace=True)
    kept = sorted(path.name for path in Path().glob("run.*") if path.read_bytes() == b"earlier")
    assert kept == ["run.earlier-1.h5", "run.earlier-1.png", "run.unknown"] and len(list(Path().glob("run.*"))) == 6


def test_an_edited_model_is_moved_aside_with_its_arrays():
    nir.write("g.nir", nir.NIRGraph.from_list(nir.Linear(np.array([[1.0, 2.0], [3.0, 4.0]]))))
    convert("g.nir", "g.snn", dt=1)
    Path("g.snn").write_text("edited")
    arrays = {path: path.read_bytes() for path in Path("g_weights").iterdir()}
    assert "g.earlier-1" in command("nir", "g.nir", "--dt", "1ms")
    assert Path("g.earlier-1/g.snn").read_text() == "edited" and arrays
    assert all(Path("g.earlier-1", path).read_bytes() == content for path, content in arrays.items())
    assert "earlier" not in command("nir", "g.nir", "--dt", "1ms", "--replace")


def test_run_with_plot_keeps_the_picture_and_passes_signals_on(model, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    run_model(model, "--plot")
    picture = Path("out/run.png").read_bytes()
    run_model(model, "--plot", "--tune", "t.tuning", "--duration", "0", "--threads", "1")
    assert sorted(os.listdir("out")) == ["c.v.npy", "run.json", "run.png"]
    words = ["run", model, "--backend", "cpu", "--plot", "--duration", "1e6s", "--checkpoint", "run.ck"]
    with subprocess.Popen([os.environ["SNNC"], *words]) as process:
        while process.poll() is None and not Path("out/earlier-1/run.json").exists():
            time.sleep(0.01)
        process.terminate()
        assert process.wait(300) == 128 + signal.SIGTERM
    assert snnc.load("out").info["status"] == "interrupted" and Path("run.ck").exists()
    assert Path("out/earlier-1/run.png").read_bytes() == picture and not Path("out/run.png").exists()
