#!/usr/bin/env python3
"""Compares the activity of runs of the microcircuit, population by population.

Each folder holds one run's cortex.*.spike.npy. For the cells' rates, the coefficients of variation of their
intervals, and pairwise correlations, it prints each run's mean and the Kolmogorov-Smirnov distances between runs.
Two simulators agree if they are no further apart than two seeds of one.
"""

import argparse
import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import microcircuit as circuit
from tables import format_table

Values = NDArray[np.float64]

BIN_MS = 2.0
CORRELATED_CELLS = 200
FEWEST_SPIKES_FOR_CV = 3
ROUNDING_MS = 1e-6  # a time on a bin's edge may be stored a little above it


@dataclass(frozen=True)
class Spikes:
    """The spikes of `size` cells over `duration` ms. Times count from the window's start, and lie in (0, duration]."""

    times: Values
    cells: NDArray[np.int64]
    size: int
    duration: float


def read_spikes(path: Path, size: int, start: float, end: float) -> Spikes:
    events = np.load(path)
    # A population of this model is never silent for long, so an early last spike means a shorter run.
    if len(events) == 0 or events["t"].max() < end - 0.05 * (end - start):
        raise ValueError(f"{path} ends before {end:g} ms")
    events = events[(events["t"] > start + ROUNDING_MS) & (events["t"] <= end + ROUNDING_MS)]
    return Spikes(events["t"] - start, events["id"].astype(np.int64), size, end - start)


def rates(spikes: Spikes) -> Values:
    """In Hz, of every cell, silent ones included."""
    return np.bincount(spikes.cells, minlength=spikes.size).astype(np.float64) * (1e3 / spikes.duration)


def interval_cvs(spikes: Spikes) -> Values:
    """The standard deviation of a cell's intervals over their mean, for the cells that spiked often enough."""
    order = np.lexsort((spikes.times, spikes.cells))
    ends = np.cumsum(np.bincount(spikes.cells, minlength=spikes.size))
    trains = np.split(spikes.times[order], ends[:-1])
    intervals = (np.diff(train) for train in trains if len(train) >= FEWEST_SPIKES_FOR_CV)
    return np.array([each.std() / each.mean() for each in intervals])


def correlations(spikes: Spikes) -> Values:
    """Pearson's coefficient of the binned counts of each pair among the first cells that spiked."""
    chosen = np.unique(spikes.cells)[:CORRELATED_CELLS]
    bin_count = int((spikes.duration + ROUNDING_MS) // BIN_MS)
    bins = ((spikes.times - ROUNDING_MS) // BIN_MS).astype(np.int64)
    is_counted = np.isin(spikes.cells, chosen) & (bins < bin_count)
    counts = np.zeros((len(chosen), bin_count))
    np.add.at(counts, (np.searchsorted(chosen, spikes.cells[is_counted]), bins[is_counted]), 1)
    counts = counts[(counts != counts[:, :1]).any(axis=1)]  # a constant has no correlation
    if len(counts) < 2:
        return np.empty(0)
    return np.corrcoef(counts)[np.triu_indices(len(counts), k=1)]


def kolmogorov_smirnov(first: Values, second: Values) -> float:
    """The largest gap between the two empirical distribution functions; NaN if a sample is empty."""
    if len(first) == 0 or len(second) == 0:
        return np.nan
    points = np.concatenate([first, second])
    below = [np.searchsorted(np.sort(sample), points, side="right") / len(sample) for sample in (first, second)]
    return float(np.abs(below[0] - below[1]).max())


def mean(values: Values) -> float:
    return float(values.mean()) if len(values) else np.nan


def spread(values: list[float], digits: int) -> str:
    text = f"{np.mean(values):.{digits}f}"
    return text if len(values) == 1 else f"{text} ({min(values):.{digits}f} to {max(values):.{digits}f})"


def compare(reference: Values, seeds: list[Values], digits: int) -> list[str]:
    return [
        spread([mean(reference)], digits),
        spread([mean(each) for each in seeds], digits),
        spread([kolmogorov_smirnov(reference, each) for each in seeds], 3),
        spread([kolmogorov_smirnov(*pair) for pair in itertools.combinations(seeds, 2)], 3),
    ]


def report(folders: list[Path], start: float, end: float) -> str:
    """The first folder is the reference."""
    runs = {}
    for layer, size in circuit.NEURONS.items():
        name = f"{circuit.population_name(layer)}.spike.npy"
        runs[layer] = [read_spikes(folder / name, size, start, end) for folder in folders]
    tables = []
    for title, statistic, digits in (
        ("rate, Hz", rates, 3),
        ("interval CV", interval_cvs, 3),
        ("correlation", correlations, 4),
    ):
        rows = [[title, "reference", "seeds", "KS, reference to seed", "KS, seed to seed"]]
        for layer, spikes in runs.items():
            reference, *seeds = map(statistic, spikes)
            rows.append([layer, *compare(reference, seeds, digits)])
        tables.append(format_table(rows, numeric=range(1, 5)))
    return "\n\n".join(tables)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("reference", type=Path, help="a run of the other simulator")
    parser.add_argument("seeds", nargs="+", type=Path, help="two or more runs of snnc with different seeds")
    parser.add_argument("--start", type=float, default=500, metavar="MS", help="skips the transient (default: 500)")
    parser.add_argument("--end", type=float, default=5500, metavar="MS", help="default: 5500")
    options = parser.parse_args()
    if len(options.seeds) < 2:
        parser.error("the distance between seeds needs at least two of them")
    if not 0 <= options.start < options.end < np.inf:
        parser.error("--start must be at least 0, and before --end")
    try:
        print(report([options.reference, *options.seeds], options.start, options.end))
    except (OSError, ValueError) as error:
        parser.exit(1, f"error: {error}\n")


if __name__ == "__main__":
    main()
