"""run.py meets every fixture, with the same bits on each backend. $SNNC is the compiler.

$SNNC_BACKENDS may name other backends to compare with the CPU than OpenCL.
"""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).resolve().parent
SNNC = os.environ.get("SNNC", HERE.parents[1] / "build" / "snnc")
FIXTURES = HERE / "fixtures"
INPUTS = ("photo", "image", "shared", "local", "transfer_v", "_u", "l1_w", "l2_w", "eps_t", "eps_xy", "tie_p")
STDP_INPUTS = ("_src", "_dst", "_delay", "_w0", "_pre", "_post")
EXPECTED = sorted(path.stem for path in FIXTURES.glob("*.npy") if not path.stem.endswith(INPUTS + STDP_INPUTS))


def run(folder: Path, *options: str) -> Path:
    subprocess.run([sys.executable, HERE / "run.py", "--snnc", SNNC, *options, FIXTURES, folder], check=True)
    return folder


def tolerance(name: str) -> float:
    if name.endswith(("_spikes", "_last")):
        return 0
    if name in ("lca_adaptive_energy", "lca_adaptive_dt"):
        return 5e-4
    return {"lca": 5e-5, "transfer": 1e-6, "sbs": 2e-5, "stdp": 2e-5}[name.partition("_")[0]]


def assert_met(folder: Path, name: str) -> None:
    got, wanted = (np.load(place / f"{name}.npy") for place in (folder, FIXTURES))
    assert got.shape == wanted.shape and got.dtype == wanted.dtype
    assert abs(got - wanted).max() <= tolerance(name) * abs(wanted).max()


@pytest.fixture(scope="module")
def on_cpu(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return run(tmp_path_factory.mktemp("cpu"))


@pytest.mark.parametrize("name", EXPECTED)
def test_fixture_is_met(on_cpu: Path, name: str) -> None:
    assert_met(on_cpu, name)


@pytest.mark.slow
@pytest.mark.parametrize("backend", os.environ.get("SNNC_BACKENDS", "opencl").split())
def test_backend_gives_the_bits_of_the_cpu(on_cpu: Path, tmp_path: Path, backend: str) -> None:
    run(tmp_path, "--backend", backend)
    assert sorted(path.stem for path in tmp_path.iterdir()) == EXPECTED
    assert [path.name for path in tmp_path.iterdir() if path.read_bytes() != (on_cpu / path.name).read_bytes()] == []


@pytest.mark.parametrize("case", ["lca_soft", "lca_unshared"])
def test_dense_form_meets_the_same_fixtures(tmp_path: Path, case: str) -> None:
    run(tmp_path, "--dense", "--case", case)
    for array in ("v", "a", "recon", "energy"):
        assert_met(tmp_path, f"{case}_{array}")
