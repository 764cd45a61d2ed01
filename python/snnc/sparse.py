"""Converts between the values of synapses and scipy's sparse matrices, whose rows are sources."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import UsageError
from .extras import require


def to_matrix(synapses: NDArray[Any], values: NDArray[Any], shape: tuple[int, int]) -> Any:
    """The values of repeated synapses add up."""
    return require("scipy.sparse", "sparse").csr_array((values, (synapses["pre"], synapses["post"])), shape=shape)


def from_matrix(name: str, matrix: Any, synapses: NDArray[Any], shape: tuple[int, int]) -> NDArray[Any]:
    """Repeated synapses share their entry evenly."""
    if matrix.shape != shape:
        raise UsageError(f"'{name}' needs a matrix of the shape {shape}, not {matrix.shape}")
    entries = matrix.tocoo(copy=True)
    entries.sum_duplicates()
    entries.eliminate_zeros()
    keys = synapses["pre"].astype(np.int64) * shape[1] + synapses["post"]
    pairs, owners, repeats = np.unique(keys, return_inverse=True, return_counts=True)
    wanted = entries.row.astype(np.int64) * shape[1] + entries.col
    is_absent = ~np.isin(wanted, pairs)
    if is_absent.any():
        pre, post = entries.row[is_absent][0], entries.col[is_absent][0]
        raise UsageError(f"the matrix has an entry from {pre} to {post}, where '{name}' has no synapse")
    totals = np.zeros(len(pairs), entries.dtype)
    totals[np.searchsorted(pairs, wanted)] = entries.data
    return np.asarray((totals if len(pairs) == len(keys) else totals / repeats)[owners])
