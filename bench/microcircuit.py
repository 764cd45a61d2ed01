"""The numbers of examples/microcircuit.snn, for the peers and the statistics. Units: ms, mV, pA, pF, Hz."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

DT = 0.1
LAYERS = ["L23E", "L23I", "L4E", "L4I", "L5E", "L5I", "L6E", "L6I"]
NEURONS = dict(zip(LAYERS, [20683, 5834, 21915, 5479, 4850, 1065, 14395, 2948]))
BACKGROUND_INPUTS = dict(zip(LAYERS, [1600, 1500, 2100, 1900, 2000, 1900, 2900, 2100]))
BACKGROUND_RATE = 8.0

# The chance that a pair has at least one synapse, as [target][source].
CHANCE = [
    [0.1009, 0.1689, 0.0437, 0.0818, 0.0323, 0.0, 0.0076, 0.0],
    [0.1346, 0.1371, 0.0316, 0.0515, 0.0755, 0.0, 0.0042, 0.0],
    [0.0077, 0.0059, 0.0497, 0.1350, 0.0067, 0.0003, 0.0453, 0.0],
    [0.0691, 0.0029, 0.0794, 0.1597, 0.0033, 0.0, 0.1057, 0.0],
    [0.1004, 0.0622, 0.0505, 0.0057, 0.0831, 0.3726, 0.0204, 0.0],
    [0.0548, 0.0269, 0.0257, 0.0022, 0.0600, 0.3158, 0.0086, 0.0],
    [0.0156, 0.0066, 0.0211, 0.0166, 0.0572, 0.0197, 0.0396, 0.2252],
    [0.0364, 0.0010, 0.0034, 0.0005, 0.0277, 0.0080, 0.0658, 0.1443],
]

PSC = 87.8
INHIBITION = 4.0
CAPACITANCE = 250.0
TAU_MEMBRANE, TAU_SYNAPSE, REFRACTORY = 10.0, 0.5, 2.0
V_REST, V_THRESHOLD = -65.0, -50.0
V_START_MEAN, V_START_SD = -58.0, 5.0


@dataclass(frozen=True)
class Projection:
    """Weights and delays are normal. A weight of the wrong sign, or a delay under DT / 2, is drawn again."""

    source: str
    target: str
    synapses: int
    weight_mean: float
    weight_sd: float
    delay_mean: float
    delay_sd: float


def population_name(layer: str) -> str:
    return f"cortex.{layer}"


def projections() -> Iterator[Projection]:
    for target, row in zip(LAYERS, CHANCE):
        for source, chance in zip(LAYERS, row):
            if chance == 0:
                continue
            synapses = round(math.log1p(-chance) / math.log1p(-1 / (NEURONS[source] * NEURONS[target])))
            if source.endswith("I"):
                yield Projection(source, target, synapses, -INHIBITION * PSC, 0.1 * INHIBITION * PSC, 0.75, 0.375)
            else:
                strength = 2 if (source, target) == ("L4E", "L23E") else 1
                yield Projection(source, target, synapses, strength * PSC, 0.1 * PSC, 1.5, 0.75)
