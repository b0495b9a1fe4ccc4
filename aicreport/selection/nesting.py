"""Which models only add parameters to a better-ranked one (Richards 2008; Arnold 2010)."""

from __future__ import annotations

import numpy as np

from ..kernels import Array


def extends_better(families: Array, parameters: Array) -> Array:
    """Mark each row, best first, whose parameters strictly include an earlier row's."""
    marked = np.zeros(len(families), bool)
    for family in np.unique(families):
        rows = np.flatnonzero(families == family)
        held = parameters[rows]
        held = held[:, held.any(0) & ~held.all(0)]
        dense = 2 ** held.shape[1] <= min(len(rows) ** 2 // 64, 2**26)
        marked[rows] = _over_all_subsets(held) if dense else _pairwise(held)
    return marked


def _pairwise(held: Array) -> Array:
    packed = np.packbits(held, axis=1)
    marked = np.zeros(len(held), bool)
    for row, simple in enumerate(packed):
        if not marked[row]:  # whatever extends a marked row also extends the row that marked it
            later = packed[row + 1 :]
            marked[row + 1 :] |= ~(simple & ~later).any(1) & (later != simple).any(1)
    return marked


def _over_all_subsets(held: Array) -> Array:
    """The same for a large search: spread the best rank from each subset to its supersets."""
    size, width = held.shape
    codes = np.zeros(size, np.int64)
    for bit in range(width):
        codes |= held[:, bit].astype(np.int64) << bit
    best = np.full(2**width, size, np.int32)
    np.minimum.at(best, codes, np.arange(size, dtype=np.int32))
    for bit in range(width):
        halves = best.reshape(-1, 2, 2**bit)
        np.minimum(halves[:, 0], halves[:, 1], out=halves[:, 1])
    marked, ranks = np.zeros(size, bool), np.arange(size)
    for bit in range(width):
        marked |= held[:, bit] & (best[codes & ~(1 << bit)] < ranks)
    return marked
