"""The exact likelihood of a regression with seasonal ARMA errors, for a batch of orders.

Applying the autoregressive filter leaves a banded covariance. The slopes and the
variance are solved for at each step, so only the ARMA coefficients are searched, in any units.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from . import Array
from .least_squares import gaussian_loglik, lengths_of
from .numerical import SAME_PEAK

LEAST_GAIN = 3e-7  # a step that promises less log-likelihood than this ends the search
FORWARD_STEP = 1e-7  # of a difference: near the square root of the rounding error
LONGEST_STEP = 0.5  # in a coefficient; a longer one can leap over a peak
MOST_STEPS = 300
PERSISTENT = 0.8  # a start near the ridge on which AR and MA roots cancel
BAND_CELLS = 2**18  # factored at once


class Orders(NamedTuple):
    p: int
    q: int
    seasonal_p: int = 0
    seasonal_q: int = 0

    @property
    def blocks(self) -> list[slice]:
        ends = np.cumsum(self).tolist()
        return [slice(end - size, end) for end, size in zip(ends, self, strict=True)]

    def within(self, larger: Orders) -> Array:
        """Which of a larger model's coefficients these are."""
        return np.concatenate([np.arange(b) < a for a, b in zip(self, larger, strict=True)])


class ArmaPeak(NamedTuple):
    loglik: float
    slopes: Array
    arma: Array  # in the order of `Orders`
    variance: float


class Arma:
    """A point holds the MA coefficients, and the AR ones as atanh of partial autocorrelations.

    A model of lower orders is a point whose last entries in each block are zero.
    """

    def __init__(self, y: Array, design: Array, orders: Orders, period: int) -> None:
        self.orders, self.period, self.blocks, self.size = orders, period, orders.blocks, len(y)
        # Only the residuals matter, and orthonormal columns leave the least rounding error.
        lengths = lengths_of(design)
        left, singular, right = np.linalg.svd(design / lengths, full_matrices=False)
        kept = singular > singular.max(initial=0) * len(y) * np.finfo(float).eps
        basis, self.lift = left[:, kept], right[kept].T / singular[kept] / lengths[:, None]
        self.plain = y @ basis
        residuals = y - basis @ self.plain
        self.unit = float(np.linalg.norm(residuals))
        self.p = p = orders.p + period * orders.seasonal_p
        self.q = orders.q + period * orders.seasonal_q
        self.width = max(p, self.q) + 1
        # Columns by lags by rows. The first p rows are not filtered.
        columns = np.vstack([basis.T, residuals / self.unit])
        self.lagged = np.stack([np.roll(columns, lag, 1) for lag in range(p + 1)], axis=1)
        self.lagged[:, 1:, :p] = 0
        lags, diagonals = np.arange(p + 1), np.arange(self.width)
        self._yule_walker = np.abs(lags[:, None] - lags)[..., None] == lags
        self._unfiltered = lags[:-1, None] + diagonals < p
        self._inside = np.arange(len(y))[:, None] + diagonals < len(y)
        self._ahead = diagonals[:, None] + np.arange(self.q + 1)
        self._behind = np.subtract.outer(*[np.arange(self.q + 1)] * 2)

    def peak(self, starts: Iterable[Array] = ()) -> ArmaPeak | None:
        """The highest peak above the given ARMA coefficients and a few starts of our own."""
        return self.peaks([(self.orders, [*starts, *usual_starts(self.orders)])])[0]

    @np.errstate(all="ignore")
    def peaks(self, models: Sequence[tuple[Orders, Sequence[Array]]]) -> list[ArmaPeak | None]:
        """For models within these orders, each with its starts: the highest peak of each."""
        owners = np.repeat(np.arange(len(models)), [len(starts) for _, starts in models])
        free = np.array([orders.within(self.orders) for orders, _ in models])[owners]
        points = np.zeros(free.shape)
        points[free] = np.concatenate([start for _, starts in models for start in starts])
        for block in self.blocks[::2]:
            for point in points:
                point[block] = np.arctanh(_partials(point[block]))
        usable = np.isfinite(points).all(1)
        arma = self._coefficients(self._descend(points[usable], free[usable]))
        for coefficients, own in zip(arma, free[usable], strict=True):
            for block in self.blocks[1::2]:
                coefficients[block][own[block]] = _invertible(coefficients[block][own[block]])
        rss, log_root, slopes = self._regression(arma)
        rss *= self.unit**2
        best: list[ArmaPeak | None] = [None] * len(models)
        logliks = gaussian_loglik(rss, self.size) - log_root
        for row, (owner, own) in enumerate(zip(owners[usable].tolist(), free[usable], strict=True)):
            rival = best[owner]
            if logliks[row] > (-math.inf if rival is None else rival.loglik + SAME_PEAK):
                lifted = self.lift @ (self.plain + slopes[row] * self.unit)
                best[owner] = ArmaPeak(
                    float(logliks[row]), lifted, arma[row, own], rss[row] / self.size
                )
        return best

    def _descend(self, points: Array, free: Array) -> Array:
        """BFGS from each point, along its free coordinates."""
        identity = np.eye(points.shape[1])
        inverse = identity * free[:, None] / self.size  # each coefficient's variance is about 1/n
        depth, slope = self._with_slope(points, free)
        share, active = np.ones(len(points)), np.flatnonzero(np.isfinite(depth + slope.sum(1)))
        for _ in range(MOST_STEPS):
            step = -(inverse[active] @ slope[active, :, None])[..., 0]
            going = -share[active] * (step * slope[active]).sum(1) > LEAST_GAIN
            if not going.any():
                break
            active, step = active[going], step[going]
            share[active] = np.minimum(share[active], LONGEST_STEP / np.abs(step).max(1))
            step *= share[active, None]
            trial_depth, trial_slope = self._with_slope(points[active] + step, free[active])
            fell = (trial_depth < depth[active]) & np.isfinite(trial_slope).all(1)
            share[active] = np.where(fell, 1.0, share[active] / 3)
            moved, step, change = active[fell], step[fell], (trial_slope - slope[active])[fell]
            points[moved] += step
            depth[moved], slope[moved] = trial_depth[fell], trial_slope[fell]
            bend = (step * change).sum(1)[:, None, None]
            scaled = step[:, :, None] / np.where(bend > 0, bend, np.inf)
            kept = identity - scaled * change[:, None]
            updated = kept @ inverse[moved] @ kept.swapaxes(1, 2) + scaled * step[:, None]
            inverse[moved] = updated * np.where(bend > 0, 1, 3)  # it steepens, so stride further
        return points

    def _with_slope(self, points: Array, free: Array) -> tuple[Array, Array]:
        """Minus the log-likelihood, but for a constant, and its forward differences."""
        rows, columns = np.nonzero(free)
        nudged = points[rows]
        nudged[np.arange(len(rows)), columns] += FORWARD_STEP
        rss, log_root, _ = self._regression(self._coefficients(np.vstack([points, nudged])))
        depth, slope = self.size / 2 * np.log(rss) + log_root, np.zeros(free.shape)
        slope[rows, columns] = (depth[len(points) :] - depth[rows]) / FORWARD_STEP
        return depth[: len(points)], slope

    def _coefficients(self, points: Array) -> Array:
        """By the Durbin-Levinson recursion."""
        arma = points.copy()
        for ar in (arma[:, block] for block in self.blocks[::2]):
            np.tanh(ar, out=ar)
            for last in range(1, ar.shape[1]):
                ar[:, :last] -= ar[:, last, None] * ar[:, last - 1 :: -1]
        return arma

    def _regression(self, arma: Array) -> tuple[Array, Array, Array]:
        """The whitened sum of squares, half the covariance's log-determinant, and the slopes."""
        most = max(BAND_CELLS // (self.size * self.width), 1)
        parts = [self._whitened(arma[first : first + most]) for first in range(0, len(arma), most)]
        products, log_root = (np.concatenate(part) for part in zip(*parts, strict=True))
        slopes = _solved(products[:, :-1, :-1], products[:, :-1, -1])
        return products[:, -1, -1] - (slopes * products[:, :-1, -1]).sum(1), log_root, slopes

    def _whitened(self, arma: Array) -> tuple[Array, Array]:
        """Cross-products and log-determinants. The bands are factored as one, end to end."""
        ar, ma, seasonal_ar, seasonal_ma = (arma[:, block] for block in self.blocks)
        ar, ma = self._polynomial(-ar, -seasonal_ar), self._polynomial(ma, seasonal_ma)
        band = self._band(ar, ma)
        failed = np.asarray(~np.isfinite(band[:, 0]).all(1))
        while True:
            band[failed] = np.eye(1, self.width)
            root, row = lapack.dpbtrf(band.reshape(-1, self.width).T, lower=1)
            if not row:
                break
            failed[(row - 1) // self.size] = True  # roots so near 1 are lost to rounding
        filtered = (ar @ self.lagged).reshape(len(self.lagged), -1).T
        white = lapack.dtbtrs(root, filtered, uplo="L", overwrite_b=1)[0].T
        white = white.reshape(-1, len(arma), self.size).swapaxes(0, 1)
        log_root = np.log(root[0]).reshape(len(arma), -1).sum(1)
        return white @ white.swapaxes(1, 2), np.where(failed, np.nan, log_root)

    def _polynomial(self, short: Array, seasonal: Array) -> Array:
        width = short.shape[1] + 1
        product = np.zeros((len(short), width + self.period * seasonal.shape[1]))
        product[:, 0], product[:, 1:width] = 1, short
        for lag, coefficient in enumerate(seasonal.T, 1):
            start = self.period * lag
            product[:, start] += coefficient
            product[:, start + 1 : start + width] += coefficient[:, None] * short
        return product

    def _band(self, ar: Array, ma: Array) -> Array:
        """The covariance of the first p values and of the filtered rest: rows by diagonals."""
        p, room = self.p, np.zeros((len(ar), 2 * self.width))
        shifted = np.hstack([ma, room])[:, self._ahead]
        band = (shifted @ ma[..., None]).swapaxes(1, 2) * self._inside
        if p:
            weights = _solved(np.hstack([ar, room])[:, self._behind], ma)
            crossed = (shifted @ weights[..., None])[..., 0]
            system = np.einsum("bj,ijk->bik", ar, self._yule_walker)
            own = np.hstack([_solved(system, crossed[:, : p + 1]), room])[:, : self.width]
            first = np.where(self._unfiltered, own[:, None], crossed[:, None])
            band[:, :p] = first[:, : self.size] * self._inside[:p]
        return band


def usual_starts(orders: Orders) -> Iterator[Array]:
    yield np.zeros(sum(orders))
    for sign in (1, -1) if orders.p and orders.q else ():
        start = np.zeros(sum(orders))
        start[0], start[orders.p] = sign * PERSISTENT, -sign * PERSISTENT
        yield start


def least_root(arma: Array, orders: Orders) -> float:
    """The smallest modulus among the roots of a model's polynomials; 1 is the edge."""
    signed = zip((-1, 1, -1, 1), orders.blocks, strict=True)
    inverses = np.concatenate([np.roots([1, *(sign * arma[block])]) for sign, block in signed])
    return float(1 / np.abs(inverses).max()) if inverses.any() else math.inf


def _solved(matrices: Array, vectors: Array) -> Array:
    try:
        return np.linalg.solve(matrices, vectors[..., None])[..., 0]
    except np.linalg.LinAlgError:  # a root of exactly 1
        return (np.linalg.pinv(np.nan_to_num(matrices)) @ vectors[..., None])[..., 0]


def _partials(ar: Array) -> Array:
    ar = ar.copy()
    for last in range(len(ar) - 1, 0, -1):
        ar[:last] = (ar[:last] + ar[last] * ar[:last][::-1]) / (1 - ar[last] ** 2)
    return ar


def _invertible(ma: Array) -> Array:
    """The invertible moving average that has the same autocorrelations."""
    roots = np.roots(np.concatenate([[1.0], ma])) if len(ma) else ma
    outside = np.abs(roots) > 1
    return np.poly(np.where(outside, 1 / roots.conj(), roots))[1:].real if outside.any() else ma
