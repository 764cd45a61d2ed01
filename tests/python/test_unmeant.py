"""What cannot be meant is refused, wherever the value comes from."""

import warnings
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import snnc

WEIGHTS, STACK = np.arange(6.0).reshape(2, 3), np.arange(48.0).reshape(2, 2, 3, 4)
DATA = {"weights": WEIGHTS, "stack": STACK, "scales": np.ones((2, 3, 4)), "lags": np.ones(6)}


@pytest.fixture(scope="module")
def start():
    model = snnc.compile(Path(__file__).with_name("unmeant.snn"))
    return lambda params=None, **data: model.simulation(threads=1, params=params or {}, data=DATA | data)


@pytest.mark.parametrize("shape", [(2, 3), (6,), (6, 1), (1, 2, 3)])
def test_data_that_is_flat_or_has_the_shape(start, shape):
    sim = start(weights=WEIGHTS.reshape(shape))
    assert_array_equal(sim["matrix.w"], WEIGHTS.ravel())
    assert_array_equal(sim["cube.x"], STACK[1])


def test_data_of_another_shape(start, tmp_path):
    np.save(tmp_path / "tall.npy", WEIGHTS.T)
    for tall in WEIGHTS.T, tmp_path / "tall.npy":
        with pytest.raises(snnc.ModelError, match=r"'w' needs the shape \[2, 3\].* is 3 long.*transposed"):
            start(weights=tall)
    with pytest.raises(snnc.ModelError, match="different shapes"):
        start(scales=np.ones((2, 4, 3)))
    with pytest.raises(snnc.ModelError, match=r"\[2, 3, 4\].*transposed"):
        start(stack=STACK.swapaxes(2, 3), scales=np.ones((2, 4, 3)))
    sim = start()
    with pytest.raises(snnc.ModelError, match="transposed"):
        sim.set_data(weights=WEIGHTS.T)
    with pytest.raises(snnc.UsageError, match="shape"):
        sim["cube.x"] = STACK[0].T
    assert_array_equal(sim["matrix.w"], WEIGHTS.ravel())


@pytest.mark.parametrize("param, words", [("growth", "'v'.*infinite.*'three'"), ("synaptic_growth", "'h'.*infinite")])
@pytest.mark.parametrize("sign", [1, -100])
def test_an_equation_that_blows_up(start, param, words, sign):
    with pytest.raises(snnc.ModelError, match=words):
        start({param: sign}).run(10)


def test_poisson_rates(start):
    for rate in "20 kHz", "-5 Hz":
        with pytest.raises(snnc.ModelError, match="Poisson rate"):
            start({"rate": rate})
    sim = start({"rate": "10 kHz", "factor": 2})
    with pytest.raises(snnc.ModelError, match="Poisson rate"):
        sim.set(rate="11 kHz")
    sim.run(2)
    assert sim.spike_counts["two"] == 20
    with pytest.raises(snnc.ModelError, match="Poisson rate.*'driven'"):
        start({"factor": 3}).run(2)


def test_a_param_of_both_connectivity_and_weights(start):
    sim = start()
    with pytest.raises(snnc.UsageError, match="'k' would change 'scaled', but not the connectivity"):
        sim.set(k=4)
    assert_array_equal(sim["scaled.w"], np.full(6, 0.5))
    sim.set(k=2, strength=3)
    assert_array_equal(sim["scaled.w"], np.full(6, 3))


def test_delays_that_rounding_changes_much(start):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        start(lags=[0, 0.3, 1.04, 2.55, 0.56, 0.1])
        assert not caught
        start(lags=[0.0015, 0.04, 0.14, 1.04, 0, 1]).set(strength=2)
    (warning,) = caught
    assert "changes 6 of the delays" in str(warning.message) and "'matrix'" in str(warning.message)
