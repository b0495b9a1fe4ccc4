"""The exact likelihood of a regression with seasonal ARMA errors.

Applying the autoregressive filter leaves a banded covariance. The slopes and the
variance are solved for at each step, so only the ARMA coefficients are searched, in any units.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize
from scipy.signal import lfilter

from . import Array
from .least_squares import gaussian_loglik, lengths_of
from .numerical import OUTSIDE, SAME_PEAK, quietly

LEVEL = 2e-3  # at this slope the log-likelihood is within about 1e-6 of its peak
STEP = 1e-7  # of a difference: near the square root of the rounding error
PERSISTENT = 0.8  # a start near the ridge on which AR and MA roots cancel


class Orders(NamedTuple):
    p: int
    q: int
    seasonal_p: int = 0
    seasonal_q: int = 0


class Peak(NamedTuple):
    loglik: float
    slopes: Array
    arma: Array  # in the order of `Orders`
    variance: float


class Arma:
    """A point holds the MA coefficients, and the AR ones as atanh of partial autocorrelations."""

    def __init__(self, y: Array, design: Array, orders: Orders, period: int) -> None:
        self.orders, self.period = orders, period
        # Only the residuals matter, and at unit length they leave the least rounding error.
        self.lengths = lengths_of(design)
        self.plain = np.linalg.lstsq(design / self.lengths, y, rcond=None)[0] / self.lengths
        residuals = y - design @ self.plain
        self.unit = float(np.linalg.norm(residuals))
        self.data = np.asfortranarray(
            np.column_stack([design / self.lengths, residuals / self.unit])
        )
        ends = np.cumsum(orders).tolist()
        self.blocks = [slice(end - size, end) for end, size in zip(ends, orders, strict=True)]
        self.p = orders.p + period * orders.seasonal_p
        self.q = orders.q + period * orders.seasonal_q
        self.width = max(self.p, self.q) + 1
        lags = np.arange(self.p + 1)
        self._equations = (lags[:, None] * len(lags) + np.abs(lags[:, None] - lags)).ravel()
        self._unfiltered = np.arange(self.width)[:, None] + lags[:-1] < self.p

    def peak(self, starts: Iterable[Array] = ()) -> Peak | None:
        """The highest peak above the given ARMA coefficients and a few starts of our own."""
        best = None
        with quietly():
            for point in (*map(self._point, starts), *self._starts()):
                found = self._climb(point) if np.isfinite(point).all() else None
                if found and (best is None or found.loglik > best.loglik + SAME_PEAK):
                    best = found
        return best

    def _starts(self) -> Iterator[Array]:
        yield np.zeros(sum(self.orders))
        for sign in (1, -1) if self.orders.p and self.orders.q else ():
            point = np.zeros(sum(self.orders))
            point[0], point[self.orders.p] = math.atanh(sign * PERSISTENT), -sign * PERSISTENT
            yield point

    def _point(self, arma: Array) -> Array:
        point = np.array(arma, dtype=float)
        for block in self.blocks[::2]:
            point[block] = np.arctanh(_partials(point[block]))
        return point

    def _climb(self, point: Array) -> Peak | None:
        if len(point):
            # Each coefficient's variance is about 1/n.
            options = {"gtol": LEVEL, "hess_inv0": np.eye(len(point)) / len(self.data)}
            point = minimize(self._with_slope, point, jac=True, method="BFGS", options=options).x
        arma = self._coefficients(point)
        for block in self.blocks[1::2]:
            arma[block] = _invertible(arma[block])
        if (found := self._whitened(arma)) is None:
            return None
        residuals, log_root, slopes = found
        rss, size = float(residuals @ residuals) * self.unit**2, len(residuals)
        loglik = float(gaussian_loglik(rss, size)) - log_root
        peak = Peak(loglik, self.plain + slopes * self.unit / self.lengths, arma, rss / size)
        return peak if math.isfinite(loglik) else None

    def _coefficients(self, point: Array) -> Array:
        arma = point.copy()
        for block in self.blocks[::2]:
            arma[block] = _from_partials(point[block].tolist())
        return arma

    def _with_slope(self, point: Array) -> tuple[float, Array]:
        """SciPy's own differences take as long again as the likelihood."""
        depth = self._depth(point)
        ahead = [self._depth(each) for each in point + STEP * np.eye(len(point))]
        return depth, (np.array(ahead) - depth) / STEP

    def _depth(self, point: Array) -> float:
        """Minus the log-likelihood, but for a constant."""
        found = self._whitened(self._coefficients(point))
        if found is None:
            return OUTSIDE
        return len(self.data) / 2 * np.log(found[0] @ found[0]) + found[1]

    def _whitened(self, arma: Array) -> tuple[Array, float, Array] | None:
        """Independent residuals, half the log-determinant of the covariance, and the slopes."""
        ar, ma, seasonal_ar, seasonal_ma = (arma[block] for block in self.blocks)
        ar, ma = self._polynomial(-ar, -seasonal_ar), self._polynomial(ma, seasonal_ma)
        root, failed = lapack.dpbtrf(self._band(ar, ma), lower=1, overwrite_ab=1)
        if failed or not math.isfinite(log_root := float(np.log(root[0]).sum())):
            return None
        filtered = self.data.copy(order="F")
        for column in filtered.T if 0 < self.p < len(filtered) else ():
            column[self.p :] = np.convolve(column, ar, "valid")
        white = lapack.dtbtrs(root, filtered, uplo="L", overwrite_b=1)[0]
        design, y = white[:, :-1], white[:, -1]
        slopes = lapack.dgels(design, y)[1][: design.shape[1]] if design.size else np.empty(0)
        return y - design @ slopes, log_root, slopes

    def _polynomial(self, short: Array, seasonal: Array) -> Array:
        own = np.concatenate([[1.0], short])
        if not len(seasonal):
            return own
        spread = np.zeros(self.period * len(seasonal) + 1)
        spread[0], spread[self.period :: self.period] = 1, seasonal
        return np.convolve(own, spread)

    def _band(self, ar: Array, ma: Array) -> Array:
        """The covariance of the first p values and of the filtered rest, by diagonals."""
        p, q = self.p, self.q
        band = np.zeros((self.width, len(self.data)), order="F")
        band[: q + 1] = np.correlate(ma, ma, "full")[q:, None]
        if p:
            crossed, own = np.zeros((2, self.width))
            crossed[: q + 1] = np.correlate(ma, lfilter([1.0], ar, ma), "full")[q:]
            system = np.bincount(self._equations, np.concatenate([ar] * (p + 1)), (p + 1) ** 2)
            own[: p + 1] = lapack.dgesv(system.reshape(p + 1, -1), crossed[: p + 1])[2]
            first = np.where(self._unfiltered, own[:, None], crossed[:, None])
            band[:, :p] = first[:, : len(self.data)]
        return band


def _from_partials(free: list[float]) -> list[float]:
    """The Durbin-Levinson recursion."""
    ar: list[float] = []
    for partial in map(math.tanh, free):
        ar = [a - partial * b for a, b in zip(ar, reversed(ar), strict=True)] + [partial]
    return ar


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
