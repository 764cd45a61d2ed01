"""The examples of sparse coding, Spike-by-Spike and delayed STDP give what they promise."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest
from commands import ROOT, execute
from test_examples import EXAMPLES, run

DATA = Path(os.environ.get("SNNC_TEST_DATA", "absent")).absolute()


@pytest.mark.slow
def test_dictionary_learns_to_explain_a_photograph() -> None:
    execute(
        sys.executable, EXAMPLES / "dictionary/prepare.py", ".", "--photo", ROOT / "tests/systems/fixtures/photo.npy"
    )
    output = run("dictionary/dictionary", "--data", "photo=photo.npy", trials=40)
    patches, crops, rebuilt, code = (
        output.load(name)[0] for name in ("dictionary", "crops", "reconstructions", "code")
    )
    assert (patches**2).sum((0, 1, 2)) == pytest.approx(1, abs=1e-5)
    assert 0.01 < (code != 0).mean() < 0.15
    assert ((crops - rebuilt) ** 2).sum() < 0.45 * (crops**2).sum()  # the first, random patches leave most of it


@pytest.mark.skipif(not (DATA / "sbs_mnist").is_dir(), reason="SNNC_TEST_DATA has no MNIST digits and weights")
@pytest.mark.slow
def test_spike_by_spike_reads_digits() -> None:
    files = {name: DATA / f"mnist/{name}.npy" for name in ("images", "labels")}
    files |= {f"w{k + 1}": DATA / f"sbs_mnist/Weight_L{layer}_S199.npy" for k, layer in enumerate((0, 2, 4, 5))}
    output = run("spike_by_spike", *(f"--data={name}={path}" for name, path in files.items()), digits=25, batch_size=10)
    guesses = output.load("classes").reshape(-1, 10).argmax(1)[:25]
    accuracy = np.mean(guesses == np.load(files["labels"])[:25])
    assert accuracy > 0.95
    assert output.load("accuracy") == pytest.approx(accuracy, abs=1e-6)


def test_chain_passes_its_rate_on_and_learns() -> None:
    output = run("bsim_chain", "--duration", "200ms", "--set", "drive=2 nA", cells=100)
    rates = [population["spikes"] / 100 / 0.2 for population in output.info["populations"].values()]
    assert rates[0] == pytest.approx(1000 / (0.2 + 20 * np.log(40 / 25)), rel=0.05)
    assert min(rates) > 50
    first, last = output.load("first_weights"), output.load("weights")
    assert np.mean(first != last) > 0.9 and last.min() > -0.0201 and last.max() < 0.1001
