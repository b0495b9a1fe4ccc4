"""BlockMatrix with a level's coupling to the crossed effects: models by effects by those by groups.

Where each group meets only a few of very many crossed effects, sparse products are quicker.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import Array

LARGE = 250_000  # cells of one matrix, below which making it sparse costs more than it saves
SPARSE = 0.06  # the share of entries that are not zero, above which dense products are as quick


def _is_sparse(coupling: Array) -> bool:
    first = coupling[0, 0]
    return first.size > LARGE and np.count_nonzero(first != 0) < SPARSE * first.size


def _compressed(matrix: Array) -> Any:
    """Several times as fast as SciPy's own conversion."""
    from scipy.sparse import csr_array

    (height, width), filled = matrix.shape, np.flatnonzero(matrix != 0)
    starts = np.searchsorted(filled, np.arange(height + 1) * width)
    return csr_array((matrix.ravel()[filled], filled % width, starts), matrix.shape)


def summed_products(gain: Array, coupling: Array) -> Array:
    """The sum over effects and groups of ``gain`` times the transposed ``coupling``."""
    if not _is_sparse(coupling):
        return (gain @ coupling.swapaxes(2, 3)).sum(1)
    totals = np.zeros((len(gain), *[gain.shape[2]] * 2))
    for index in np.ndindex(gain.shape[:2]):
        matrix = np.broadcast_to(coupling, gain.shape)[index]
        totals[index[0]] += (_compressed(gain[index]) @ _compressed(matrix).T).toarray()
    return totals


def weighted_by(symmetric: Array, coupling: Array) -> Array:
    """Each model's matrix times its coupling."""
    if not _is_sparse(coupling):
        return symmetric[:, None] @ coupling
    weighted = np.empty((len(symmetric), *coupling.shape[1:]))
    for index in np.ndindex(weighted.shape[:2]):
        matrix = np.broadcast_to(coupling, weighted.shape)[index]
        weighted[index] = (_compressed(matrix).T.tocsr() @ symmetric[index[0]]).T
    return weighted
