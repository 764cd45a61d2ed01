"""What rounding has left out of a slow var belongs to its old value."""

import snnc

SOURCE = """
neuron Slow { var x = 1; x' = 2e-8 / dt }
population cell: Slow[1]
"""


def test_a_write_clears_what_rounding_left_over():
    sim = snnc.compile(source=SOURCE).simulation(threads=1)
    sim.step(2)
    sim["cell.x"] = 1.0
    sim.step(2)
    assert sim["cell.x"][0] == 1  # 4e-8 is below half of float's spacing, and 8e-8 would be above
    sim.step(2)
    assert sim["cell.x"][0] == 1 + 2**-23
