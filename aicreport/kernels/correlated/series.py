"""Errors that are correlated in time, within each of some series."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from .. import Array
from .errors import PERFECT, DenseErrors, ErrorStructure, Fold, IntervalScale, Whitened

FEW_GAPS = 16  # distinct ones; with more, whitening the rows at each point is quicker
TILE = 0.5
FISHER_Z = Fold(-14.0, 14.0)  # correlations up to 1 - 1e-12, as times in seconds can need
FORGOTTEN = 40.0  # after so many ranges, a correlation is lost in rounding
LONGEST_RANGE = 1e6  # times the longest gap
# Correlations across a typical gap, from which peaks are looked for.
STARTS = np.tanh(np.array([0.1, 0.3, 0.55, 0.85, 1.2, 1.7, 2.4, 3.2]))
AR_PARTIAL, MA_PARTIAL = Fold(-7.0, 7.0), Fold(-1.0, 1.0)  # the first is on Fisher's scale
UNIT_ROOT = 6.0  # on that scale
PARTIAL_STARTS = np.array([-0.9, -0.5, 0.0, 0.5, 0.9])
SCREENED_LAGS = 2  # later coefficients start from zero, or from the peak of a lower order


class Timeline:
    """Rows in order of series and time.

    Attributes
    ----------
    order, positions
        The rows in that order, and each one's place in its series.
    later, earlier, gaps
        Each row that follows another, that other, and the time between them.
    span
        Of the longest series.
    """

    def __init__(self, times: Array, blocks: Array) -> None:
        self.times, self.blocks, self.order = times, blocks, np.lexsort((times, blocks))
        sizes = np.bincount(blocks)
        self.positions = np.arange(len(times)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        follows = np.flatnonzero(self.positions)
        self.later, self.earlier = self.order[follows], self.order[follows - 1]
        self.gaps = times[self.later] - times[self.earlier]
        self.span = float(np.bincount(blocks[self.later], self.gaps).max())


class Markov(ErrorStructure):
    """The correlation is ρ to the power of the time apart. In continuous time, ρ is positive.

    The parameter is Fisher's z of ρ or, in continuous time, the log of the range -1 / log ρ.
    """

    def __init__(self, timeline: Timeline, continuous: bool) -> None:
        super().__init__(timeline.blocks)
        self.timeline, self.continuous = timeline, continuous
        self.gaps, kinds, self.n_each = np.unique(
            timeline.gaps, return_inverse=True, return_counts=True
        )
        # The first row of a series has a kind of its own, and is its own predecessor.
        self.kinds = np.full(len(self.blocks), len(self.gaps))
        self.previous = np.arange(len(self.blocks))
        self.kinds[timeline.later], self.previous[timeline.later] = kinds, timeline.earlier
        self.n_pieces = 1 + 3 * len(self.gaps) if len(self.gaps) <= FEW_GAPS else 0
        self.tile = [] if self.n_pieces else [TILE]
        ranges = math.log(self.gaps[0] / FORGOTTEN), math.log(self.gaps[-1] * LONGEST_RANGE)
        self.folds = [Fold(*ranges) if continuous else FISHER_Z]
        self.scales = [IntervalScale.LOGIT if continuous else IntervalScale.FISHER]

    def grid(self) -> list[Array]:
        typical, shortest = float(np.median(self.timeline.gaps)), self.gaps[0]
        ranges = -typical / np.log(STARTS)
        # A correlation may show only across the shortest gaps.
        steps = math.ceil(math.log(typical / shortest))
        ranges = np.append(ranges[0] * np.exp(-np.arange(steps, 0, -1)), ranges)
        if self.continuous:
            return [self.folds[0].point(np.log(ranges))]
        positive = np.arctanh(np.exp(-1 / ranges))
        # Across even gaps the sign of ρ makes no difference.
        negative = -positive[-2::-1] if np.any(self.gaps % 2) else []
        return [FISHER_Z.point([*negative, 0.0, *positive])]

    def values(self, point: Array) -> Array:
        free = super().values(point)
        return np.exp(-np.exp(-free)) if self.continuous else np.tanh(free)

    def _steps(self, points: Array) -> tuple[Array, Array]:
        """For each point and kind of gap: the correlation across it, and the variance left."""
        free = self.folds[0].value(points)
        if self.continuous:
            logs, signs = -np.exp(-free) * self.gaps, np.ones(1)
        else:
            logs = np.log1p(-2 / (np.exp(2 * np.abs(free)) + 1)) * self.gaps
            signs = np.where((free < 0) & (self.gaps % 2 == 1), -1.0, 1.0)
        return signs * np.exp(logs), -np.expm1(2 * logs)

    def nearly_perfect(self, points: Array) -> Array:
        correlations = np.abs(self._steps(points)[0][:, 0])
        return correlations ** (self.timeline.span / self.gaps[0]) > PERFECT

    def _by_row(self, points: Array) -> tuple[Array, Array]:
        correlations, variances = self._steps(points)
        first = np.zeros((len(points), 1))
        return (
            np.hstack([correlations, first]).take(self.kinds, axis=1),
            np.sqrt(np.hstack([variances, first + 1])).take(self.kinds, axis=1),
        )

    def whiten(self, points: Array, columns: Array) -> Whitened:
        correlations, sds = self._by_row(points)
        white = columns - correlations[:, None] * columns.take(self.previous, axis=2)
        white /= sds[:, None]
        return Whitened(white, np.log(sds))

    def colour(self, point: Array, noise: Array) -> Array:
        (correlations,), (sds,) = self._by_row(point[None])
        order = self.timeline.order
        band = np.array([np.ones(len(order)), -np.roll(correlations[order], -1)])
        errors = np.empty_like(noise)
        errors[:, order] = _band_solved(band, (noise * sds)[:, order])
        return errors

    def pieces(self, columns: Array) -> Iterator[Array]:
        """Differences are a piece of their own, so that nothing cancels as ρ nears 1."""
        before = columns.take(self.previous, axis=1)
        yield columns * (self.kinds == len(self.gaps))
        for piece in (columns - before, columns, before):
            yield from (piece * (self.kinds == kind) for kind in range(len(self.gaps)))

    def piece_weights(self, points: Array) -> tuple[Array, Array]:
        correlations, variances = self._steps(points)
        inverse = 1 / (1 + correlations)
        weights = np.ones((len(points), 1)), correlations / variances, inverse, inverse - 1
        return np.hstack(weights), np.log(variances) @ self.n_each


class ArmaProcess(ErrorStructure):
    """The parameters are the partial autocorrelations of each polynomial, AR first."""

    def set_orders(self, p: int, q: int) -> None:
        self.p, self.q = p, q
        self.folds = [AR_PARTIAL] * p + [MA_PARTIAL] * q
        self.scales = [
            IntervalScale.FISHER if order == 1 else IntervalScale.PLAIN
            for order in (p, q)
            for _ in range(order)
        ]

    def grid(self) -> list[Array]:
        ar, ma = AR_PARTIAL.point(np.arctanh(PARTIAL_STARTS)), MA_PARTIAL.point(PARTIAL_STARTS)
        return [
            starts if lag < SCREENED_LAGS else np.zeros(1)
            for starts, order in ((ar, self.p), (ma, self.q))
            for lag in range(order)
        ]

    def stages(self) -> list[Array]:
        return [
            np.append(np.arange(self.p) < p, np.arange(self.q) < q)
            for p in range(self.p + 1)
            for q in range(self.q + 1)
            if p or q
        ]

    def nearly_perfect(self, points: Array) -> Array:
        return np.any(np.abs(AR_PARTIAL.value(points[:, : self.p])) > UNIT_ROOT, axis=1)

    def _polynomials(self, points: Array) -> tuple[Array, Array, Array]:
        """The AR and MA coefficients, and the AR part's own autocorrelations to lag p."""
        ar, correlations = _durbin_levinson(np.tanh(AR_PARTIAL.value(points[:, : self.p])))
        return ar, -_durbin_levinson(-MA_PARTIAL.value(points[:, self.p :]))[0], correlations

    def values(self, point: Array) -> Array:
        return np.hstack(self._polynomials(point[None])[:2])[0]

    def autocorrelations(self, points: Array, last: int) -> tuple[Array, Array]:
        """Points by lags from 0 to at least ``last``, and the AR coefficients."""
        (ar, ma, first), p, q = self._polynomials(points), self.p, self.q
        pure = np.pad(first, [(0, 0), (0, max(last + q - p, 0))])
        for lag in range(p + 1, pure.shape[1]) if p else ():
            pure[:, lag] = (ar[:, ::-1] * pure[:, lag - p : lag]).sum(1)
        ma, lags = np.column_stack([np.ones(len(points)), ma]), np.arange(last + 1)
        covariances = np.zeros((len(points), last + 1))
        for shift in range(-q, q + 1):
            overlap = (ma[:, abs(shift) :] * ma[:, : q + 1 - abs(shift)]).sum(1, keepdims=True)
            covariances += overlap * pure[:, np.abs(lags + shift)]
        return covariances / covariances[:, :1], ar


class UnbrokenArma(ArmaProcess):
    """Without gaps, the AR filter leaves a banded covariance, so the cost is linear in rows."""

    def __init__(self, timeline: Timeline, p: int, q: int) -> None:
        super().__init__(timeline.blocks)
        self.set_orders(p, q)
        self.order, self.positions = timeline.order, timeline.positions
        self.n_bands = min(max(p, q + 1), len(self.order))
        lags = np.arange(self.n_bands)[:, None]
        # For each entry of the band, how many of its two rows are filtered; 3 across two series.
        filtered = (self.positions >= p).astype(int) + (self.positions + lags >= p)
        within = self.positions + lags < np.bincount(self.blocks)[self.blocks[self.order]]
        self.entries = (np.where(within, filtered, 3) * self.n_bands + lags).T.copy()

    def _factors(self, points: Array) -> Iterator[tuple[Array, Array]]:
        """For each point, its AR filter and the banded root of what that leaves."""
        from scipy.linalg.lapack import dpbtrf

        correlations, ar = self.autocorrelations(points, self.n_bands + self.p)
        filters = np.column_stack([np.ones(len(points)), -ar])
        lags, steps = np.arange(self.n_bands)[:, None], np.arange(self.p + 1)
        once = np.einsum("bhi,bi->bh", correlations[:, np.abs(lags - steps)], filters)
        around = correlations[:, np.abs(lags[..., None] - steps + steps[:, None])]
        twice = np.einsum("bhij,bi,bj->bh", around, filters, filters)
        tables = np.hstack([correlations[:, : self.n_bands], once, twice, 0 * once])
        for coefficients, table in zip(filters, tables, strict=True):
            root, failed = dpbtrf(table[self.entries].T, lower=1, overwrite_ab=1)
            yield coefficients, root * np.nan if failed else root

    def whiten(self, points: Array, columns: Array) -> Whitened:
        shape = len(points), *columns.shape[1:]
        ordered = np.broadcast_to(columns.take(self.order, axis=2), shape)
        white, log_sds, full = np.empty(shape), np.empty(shape[::2]), self.positions >= self.p
        for index, (coefficients, root) in enumerate(self._factors(points)):
            filtered = ordered[index].copy()
            for lag in range(1, self.p + 1):
                filtered[:, lag:] += coefficients[lag] * full[lag:] * ordered[index, :, :-lag]
            white[index], log_sds[index] = _band_solved(root, filtered), np.log(root[0])
        back = np.argsort(self.order)
        return Whitened(white.take(back, axis=2), log_sds.take(back, axis=1))

    def colour(self, point: Array, noise: Array) -> Array:
        ((coefficients, root),) = self._factors(point[None])
        ordered, full = noise[:, self.order], self.positions >= self.p
        filtered = ordered * root[0]
        for lag in range(1, len(root)):
            filtered[:, lag:] += (ordered * root[lag])[:, :-lag]
        band = np.array([value * np.roll(full, -lag) for lag, value in enumerate(coefficients)])
        band[0], errors = 1, np.empty_like(noise)
        errors[:, self.order] = _band_solved(band, filtered)
        return errors


class BrokenArma(ArmaProcess, DenseErrors):
    """With gaps, each series needs its whole matrix."""

    def __init__(self, timeline: Timeline, p: int, q: int) -> None:
        DenseErrors.__init__(self, timeline.blocks, timeline.order, partial(_lags, timeline.times))
        self.set_orders(p, q)

    def correlations(self, point: Array, distances: Array) -> Array:
        from scipy.signal import lfilter

        known = self.p + self.q  # beyond which the AR part alone carries the correlations on
        (first,), (ar,) = self.autocorrelations(point[None], known)
        polynomial, last = np.append(1, -ar), int(distances[:, 0, -1].max())
        impulses = np.pad(np.convolve(first, polynomial)[: known + 1], (0, max(last - known, 0)))
        return lfilter([1.0], polynomial, impulses)[distances]


def _lags(times: Array, rows: Array) -> Array:
    steps = np.rint(times[rows] - times[rows[:, :1]]).astype(np.intp)
    return np.abs(steps[:, :, None] - steps[:, None])


def _durbin_levinson(partials: Array) -> tuple[Array, Array]:
    """From each row of partial autocorrelations, the coefficients and the autocorrelations."""
    size, order = partials.shape
    ar, correlations, left = np.zeros((size, order)), np.ones((size, order + 1)), np.ones(size)
    for lag, newest in enumerate(partials.T):
        predicted = (ar[:, :lag] * correlations[:, lag:0:-1]).sum(1)
        correlations[:, lag + 1] = predicted + newest * left
        ar[:, :lag] -= newest[:, None] * ar[:, :lag][:, ::-1]
        ar[:, lag], left = newest, left * (1 - newest**2)
    return ar, correlations


def _band_solved(band: Array, columns: Array) -> Array:
    """The inverse of a lower banded matrix, in LAPACK's layout, times each row of ``columns``."""
    from scipy.linalg.lapack import dtbtrs

    return dtbtrs(band, columns.T, uplo="L")[0].T
