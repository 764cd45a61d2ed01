"""Coupling through inputs that is too strong for the step. At 0.1 ms, a cell of 1 nF may have less than 5 uS in all."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import snnc

MODEL = """
model coupled { batch = 2 }
param gap = 0 uS
param graded = 0 uS
param own = 0 uS
param explicit = 0 uS
param grown = 0 uS
synapse Own {
    var g: uS
    param is_on: bool
    on step {
        let opening = 1 / (1 + exp(-pre.v / (5 mV)))
        if is_on { target += g * opening * (-80 mV - post.v) }
    }
}
population hub: LIF[4] { v = [-55, -65, -65, -65] * mV; C = if instance == 1 then 1 nF else 2 nF }
population small: LIF[3] { C = [1, 1, 0.5] * nF }
population stepped: LIF[2] { method = euler }
projection gaps: hub -> hub.I via GapJunction { connect list([1, 1, 0], [2, 3, 1]); g = gap }
projection gate: small[0..1] -> hub[1..2].I via Graded { g = graded; E = 0 mV; v_thresh = -50 mV; v_slope = 5 mV }
projection mine: hub -> small[1..3].I via Own { g = own; is_on = pre.id < 2 }
projection asked: stepped -> stepped.I via GapJunction { connect list([0], [1]); g = explicit }
projection growing: small -> small.I via GapJunction { connect list([0], [1]); g = grown }
update grow on growing { row { if pre.id == 0 { add(1) } } }
"""


@pytest.fixture(scope="module")
def model():
    return snnc.compile(source=MODEL)


@pytest.mark.parametrize(
    "params, words",
    [
        ({"gap": 2}, r"'gaps' couples neuron 1 of 'hub'.* is 0\.6,.* less than 0\.0833 ms"),
        ({"gap": 1, "graded": 2}, r"'gate' couples neuron 1 of 'hub'.* is 0\.5,"),
        ({"gap": 2, "own": 5}, r"'mine' couples neuron 2 of 'small'.* is 2,.* less than 0\.025 ms"),
    ],
)
def test_too_strong_a_coupling_is_refused(model, params, words):
    with pytest.raises(snnc.ModelError, match=words):
        model.simulation(threads=1, params=params)


def test_a_change_is_checked_too(model):
    sim = model.simulation(threads=1, params={"gap": 1.6, "own": 1.2, "explicit": 9, "grown": 1})
    with pytest.raises(snnc.ModelError, match="'gaps' couples"):
        sim.set(gap=1.7)
    sim.step(2)
    # The current of 1.6 uS * 10 mV acts in the second step.
    assert_allclose(sim["hub.v"][1, 1], -65 + 16 * np.exp(-0.1 / 20) * 20 * -np.expm1(-0.1 / 20), rtol=1e-5)
    sim.update("grow")
    with pytest.raises(snnc.ModelError, match=r"couples neuron 1 of 'small'.* is 0\.54,"):
        sim.update("grow")
