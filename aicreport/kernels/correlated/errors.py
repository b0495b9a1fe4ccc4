"""What every correlation structure offers: a way to make its errors independent, and back."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .. import Array
from ..watching import Watchable

LARGE_BLOCK = 24  # from this many rows, a LAPACK call for each block beats NumPy's batched ones
PERFECT = 0.999  # a correlation, between the ends of a block
AT_EDGE = 1e-7  # of the width of a parameter's range


class IntervalScale(Enum):
    """Where a parameter's interval is symmetric."""

    PLAIN = auto()
    LOG = auto()
    LOGIT = auto()
    FISHER = auto()
    PROFILE = auto()  # nowhere: its limits come from the profile likelihood

    def forward(self, value: Array) -> Array:
        if self is IntervalScale.LOGIT:
            return np.arctanh(2 * value - 1)
        if self is IntervalScale.FISHER:
            return np.arctanh(value)
        return np.log(value) if self is IntervalScale.LOG else value

    def back(self, value: Array) -> Array:
        if self is IntervalScale.LOGIT:
            return (np.tanh(value) + 1) / 2
        if self is IntervalScale.FISHER:
            return np.tanh(value)
        return np.exp(value) if self is IntervalScale.LOG else value


class Fold(NamedTuple):
    """A sine that folds the real line onto a range. A maximum at either end is then a peak."""

    low: float
    high: float

    @property
    def half(self) -> float:
        return (self.high - self.low) / 2

    def value(self, point: Array) -> Array:
        return self.low + self.half * (1 + np.sin(point / self.half))

    def point(self, value: Array | Sequence[float]) -> Array:
        return self.half * np.arcsin(np.clip((np.asarray(value) - self.low) / self.half - 1, -1, 1))

    def at_edge(self, point: Array) -> Array:
        return 1 - np.abs(np.sin(point / self.half)) < 2 * AT_EDGE


SHARE = Fold(0.0, 1.0)


class Whitened(NamedTuple):
    columns: Array  # points by columns by rows
    log_sds: Array  # points by rows; those of a block add up to half its log-determinant


class ErrorStructure(Watchable):
    """A family of correlation matrices R. This base is that of independent errors.

    A *point* holds its parameters without bounds, and arrays of points have a row for each.

    Attributes
    ----------
    blocks
        Each row's block, numbered from 0. Errors in different blocks are independent.
    folds, scales
        For each parameter.
    n_pieces
        If R⁻¹ is a weighted sum of a few fixed matrices, their number; otherwise 0.
    tile
        If R is dear to factor but smooth, the sides of a box of points in which it changes little.
    """

    folds: Sequence[Fold] = ()
    scales: Sequence[IntervalScale] = ()
    n_pieces = 0
    tile: Sequence[float] = ()

    def __init__(self, blocks: Array) -> None:
        self.blocks = blocks

    @property
    def size(self) -> int:
        return len(self.folds)

    @property
    def cells(self) -> int:
        """The size of any arrays that a point needs besides its whitened columns."""
        return 0

    def grid(self) -> list[Array]:
        """For each parameter, the points from which peaks are looked for, in order."""
        return []

    def stages(self) -> list[Array]:
        """Which parameters are free in each special case to be fitted first, and then in all."""
        return [np.ones(self.size, bool)]

    def values(self, point: Array) -> Array:
        """The parameters as they are reported."""
        return np.array([fold.value(entry) for fold, entry in zip(self.folds, point, strict=True)])

    def nearly_perfect(self, points: Array) -> Array:
        """Whether, at each point, even the most distant rows of a block have all but one error."""
        return np.zeros(len(points), bool)

    def limit(self, point: float) -> float:
        """An only parameter as it is reported, at a limit of its interval."""
        return float(self.values(np.array([point]))[0])

    def variances(self, point: Array) -> Array | float:
        """The diagonal of R."""
        return 1.0

    def whiten(self, points: Array, columns: Array) -> Whitened:
        """L⁻¹ times the columns, where R = LL'. Each stays in its block. NaN if R is singular.

        ``columns`` is columns by rows, for each point or once for them all.
        """
        shape = len(points), *columns.shape[1:]
        return Whitened(np.broadcast_to(columns, shape), np.zeros(shape[::2]))

    def colour(self, point: Array, noise: Array) -> Array:
        """The inverse of `whiten`, at one point."""
        return noise

    def pieces(self, columns: Array) -> Iterator[Array]:
        """Columns whose cross-products, times `piece_weights`, add up to the whitened ones'."""
        raise NotImplementedError

    def piece_weights(self, points: Array) -> tuple[Array, Array]:
        """Points by pieces, and each point's log-determinant."""
        raise NotImplementedError


class DenseErrors(ErrorStructure):
    """Correlations that are a function of distance, with a full matrix for each block.

    ``order`` lists the rows block by block. ``distances`` takes some blocks' rows to a matrix each.
    """

    def __init__(self, blocks: Array, order: Array, distances: Callable[[Array], Array]) -> None:
        super().__init__(blocks)
        sizes = np.bincount(blocks)
        starts = np.cumsum(sizes) - sizes
        self.members = [
            order[starts[sizes == size, None] + np.arange(size)] for size in np.unique(sizes)
        ]
        self.distances = [distances(rows) for rows in self.members]

    @property
    def cells(self) -> int:
        return sum(matrices.size for matrices in self.distances)

    def correlations(self, point: Array, distances: Array) -> Array:
        """A new array, which may be overwritten."""
        raise NotImplementedError

    @cached_property
    def extent(self) -> tuple[float, float, float]:
        """The least distance between two rows, the typical least for a row, and the greatest."""
        nearest = np.concatenate(
            [np.min(d, axis=2, where=d > 0, initial=np.inf).ravel() for d in self.distances]
        )
        nearest = nearest[np.isfinite(nearest)]
        farthest = max(matrices.max() for matrices in self.distances)
        return float(nearest.min()), float(np.median(nearest)), float(farthest)

    def _roots(self, point: Array) -> Iterator[tuple[Array, Array]]:
        """Rows and Cholesky factors, in lower triangles, for the blocks of each size."""
        from scipy.linalg.lapack import dpotrf

        for rows, distances in zip(self.members, self.distances, strict=True):
            matrices = np.ascontiguousarray(self.correlations(point, distances))
            if rows.shape[1] < LARGE_BLOCK:
                yield rows, np.linalg.cholesky(matrices)
                continue
            for matrix in matrices:  # a symmetric matrix's transpose is factored in place
                if dpotrf(matrix.T, lower=1, clean=0, overwrite_a=1)[1]:
                    raise np.linalg.LinAlgError
            yield rows, matrices.swapaxes(1, 2)

    def whiten(self, points: Array, columns: Array) -> Whitened:
        shape = len(points), *columns.shape[1:]
        columns, white, log_sds = (
            np.broadcast_to(columns, shape),
            np.empty(shape),
            np.empty(shape[::2]),
        )
        sharing: dict[bytes, list[int]] = {}
        for index, point in enumerate(points):
            sharing.setdefault(point.tobytes(), []).append(index)
        for same in sharing.values():
            stacked = columns[same].reshape(-1, shape[2])
            diagonal = np.empty(shape[2])
            try:
                for rows, roots in self._roots(points[same[0]]):
                    stacked[:, rows] = _solved(roots, stacked[:, rows])
                    diagonal[rows] = np.einsum("gii->gi", roots)
            except np.linalg.LinAlgError:
                stacked[:] = diagonal[:] = np.nan
            white[same], log_sds[same] = stacked.reshape(-1, *shape[1:]), np.log(diagonal)
        return Whitened(white, log_sds)

    def colour(self, point: Array, noise: Array) -> Array:
        errors = np.empty_like(noise)
        for rows, roots in self._roots(point):
            errors[:, rows] = (np.tril(roots) @ noise[:, rows].transpose(1, 2, 0)).transpose(
                2, 0, 1
            )
        return errors


def _solved(roots: Array, columns: Array) -> Array:
    """Forward substitution. ``columns`` is columns by blocks by rows, and is overwritten."""
    from scipy.linalg.blas import dtrsm

    if roots.shape[1] >= LARGE_BLOCK:
        for block, root in enumerate(roots):
            columns[:, block] = dtrsm(1.0, root, columns[:, block].T, lower=1).T
        return columns
    for row in range(roots.shape[1]):
        columns[..., row] -= np.einsum("cgi,gi->cg", columns[..., :row], roots[:, row, :row])
        columns[..., row] /= roots[:, row, row]
    return columns
