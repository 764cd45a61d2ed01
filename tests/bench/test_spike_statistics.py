"""The statistics of spike trains, against what mathematics says of known processes."""

import math

import numpy as np
import pytest

from spike_statistics import Spikes, correlations, interval_cvs, kolmogorov_smirnov, rates, read_spikes


def spikes_of(trains, duration):
    times = np.concatenate([np.asarray(train, dtype=float) for train in trains])
    cells = np.repeat(np.arange(len(trains)), [len(train) for train in trains])
    order = np.random.default_rng(0).permutation(len(times))  # no statistic may rely on the order
    return Spikes(times[order], cells[order], len(trains), duration)


def test_rates_include_silent_cells():
    assert rates(spikes_of([[1, 2, 3], [], [400], []], 500)).tolist() == [6, 0, 2, 0]


def test_cv_of_known_intervals():
    # Intervals of 1 and 3 have a mean of 2 and a deviation of 1. A single interval has no spread to measure.
    assert interval_cvs(spikes_of([[5, 10, 15, 20], [1, 2], [], [1, 2, 5]], 20)).tolist() == [0, 0.5]


@pytest.mark.parametrize("shape", [1, 4])
def test_cv_of_a_gamma_process(shape):
    trains = np.random.default_rng(1).gamma(shape, 10, (20, 5000)).cumsum(axis=1)
    assert interval_cvs(spikes_of(trains, trains.max())).mean() == pytest.approx(shape**-0.5, abs=0.01)


def test_correlation_of_equal_and_opposite_trains():
    # Bins are (0, 2], (2, 4] and so on. The silent cell and the one that spikes in every bin have no correlation.
    trains = [[0.1, 4.1], [2.0, 6.0], [], [3, 7], [1, 3, 5, 7]]
    assert correlations(spikes_of(trains, 8)) == pytest.approx([1, -1, -1])


@pytest.mark.parametrize("kept", [0.1, 0.5])
def test_thinned_copies_of_a_poisson_train_correlate_by_the_fraction_kept(kept):
    random = np.random.default_rng(2)
    mother = random.uniform(0, 100_000, 20_000)
    trains = [mother[random.random(len(mother)) < kept] for _ in range(10)]
    assert correlations(spikes_of(trains, 100_000)).mean() == pytest.approx(kept, abs=0.01)


def test_correlations_use_200_cells():
    assert len(correlations(spikes_of([[1]] * 300, 10))) == 200 * 199 // 2


@pytest.mark.parametrize(
    ("first", "second", "distance"),
    [([3, 1, 2], [1, 2, 3], 0), ([1, 2], [3, 4, 5], 1), ([0, 0, 0, 1], [0, 1], 0.25), ([1, 2, 3, 4], [3], 0.5)],
)
def test_distance_of_small_samples(first, second, distance):
    assert kolmogorov_smirnov(np.array(first), np.array(second)) == distance
    assert kolmogorov_smirnov(np.array(second), np.array(first)) == distance


def test_distance_of_shifted_normals():
    # The gap is widest midway between the means: Phi(1/2) - Phi(-1/2).
    first, second = np.random.default_rng(3).normal([[0], [1]], 1, (2, 100_000))
    assert kolmogorov_smirnov(first, second) == pytest.approx(math.erf(0.5 / math.sqrt(2)), abs=0.01)


def test_a_silent_population_has_no_distance():
    silent = spikes_of([[], []], 10)
    assert math.isnan(kolmogorov_smirnov(interval_cvs(silent), correlations(silent)))


def test_the_window_excludes_its_start_and_includes_its_end(tmp_path):
    events = [(step * 0.1, step, 0) for step in (3, 4, 7, 8)]  # 3 * 0.1 and 7 * 0.1 are both a little too large
    np.save(tmp_path / "a.npy", np.array(events, dtype=[("t", "f8"), ("id", "u4"), ("instance", "u4")]))
    assert read_spikes(tmp_path / "a.npy", 10, 0.3, 0.7).cells.tolist() == [4, 7]
    with pytest.raises(ValueError, match="ends before 2 ms"):
        read_spikes(tmp_path / "a.npy", 10, 0.3, 2)
