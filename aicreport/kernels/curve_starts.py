"""Starting values for a curve that is known only by its values."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from . import Array
from .curves import (
    RELATIVE_STEP,
    Bounds,
    CurveMinimum,
    ResidualFunction,
    lower_of,
    minimise_others,
    minimise_squares,
)

AFFINE = 1e-9  # of the residuals' size: what rounding leaves of a linear function's curvature
RIDGE = 1e-12  # keeps a trial whose columns are collinear from stopping the batch
MOST_TRIALS = 400
MOST_STARTS = 6
PEAK_STARTS = 3  # for each peak, in each round
PEAK_ROUNDS = 3
PROBE_WIDTH = 0.04  # of the middle 70% of x: narrow, and yet it covers some rows
LOCAL_WIDTHS, LOCAL_SHARE = 4, 0.9  # moving a peak has this share of its effect so near to it
WINDOW_SDS = 2.8  # the width of the moving sum that best detects a normal peak
# How a width w at a place enters a function: as an SD, a rate, a variance, a precision, or as
# the SD of log x.
WIDTH_FORMS: tuple[Callable[[Array, Array], Array], ...] = (
    lambda w, place: w,
    lambda w, place: 1 / w,
    lambda w, place: w**2,
    lambda w, place: w**-2,
    lambda w, place: w / np.abs(place),
)


class PeakParameters(NamedTuple):
    """The parameters that say where a peak or a step lies, and how wide it is."""

    place: int
    width: int  # the same as ``place``, if the width is not to be found
    form: int  # of WIDTH_FORMS

    def moved(self, point: Array, places: Array, widths: Array) -> Array:
        """A copy of the parameters for each place and width."""
        points = np.tile(point, (len(places), 1))
        points[:, self.width] = WIDTH_FORMS[self.form](widths, places)
        points[:, self.place] = places
        return points


def trial_values(x: Array, y: Array) -> list[float]:
    """What a curve's parameters are usually near: places, widths and rates in x, and heights."""
    low, middle, high = _landmarks(x)
    width, height = float(np.std(x)) or 1.0, float(np.abs(y).max()) or 1.0
    places = [middle, low, high, x[np.argmax(np.abs(y - y.mean()))]]
    logs = [math.log(middle), math.log10(middle)] if middle > 0 else []
    rates = [sign / size for size in (width, abs(middle) or width) for sign in (1, -1)]
    others = [width, width / 5, height, 1 / height, height / width]
    return list(dict.fromkeys([1.0, -1.0, 0.5, 3.0, *places, *rates, *logs, *others]))


def _landmarks(x: Array) -> list[float]:
    """The 15th, 50th and 85th percentiles."""
    return list(np.sort(x)[[len(x) * share // 20 for share in (3, 10, 17)]].tolist())


def typical_values(x: Array) -> tuple[float, float]:
    """A place and a rate. Nearly every parameter has some effect when all have one of these."""
    middle = _landmarks(x)[1]
    size = float(np.abs(x).max()) or 1.0
    return middle or size / 3, 1 / size


class StartFinder:
    """Tries many parameter vectors at once. ``given`` is NaN where the user has given no start.

    Parameters on which the curve depends linearly are solved for in every trial.
    """

    def __init__(self, residuals: ResidualFunction, x: Array, given: Array, bounds: Bounds) -> None:
        self.residuals, self.x, self.given, self.bounds = residuals, x, given, bounds
        self.bases = [self._filled(value) for value in typical_values(x)]
        self.broadcasts = self._can_broadcast()
        self.linear: list[int] = []
        self.moves = np.zeros((len(given), len(given)))  # a row for each parameter
        for base in self.bases:
            self._find_linear(base)
        self.peaks = self._find_peaks()
        if self.peaks:  # the height of one may have had no effect so far
            self._find_linear(self._with_narrow_peaks(self.bases[1]))

    @property
    def nonlinear(self) -> list[int]:
        """The parameters whose starts must be searched for."""
        return [i for i, start in enumerate(self.given) if np.isnan(start) and i not in self.linear]

    def on_rows(self, residuals: ResidualFunction, x: Array) -> StartFinder:
        """The same curve, for other rows."""
        finder = copy.copy(self)
        finder.residuals, finder.x = residuals, x
        finder.broadcasts = finder._can_broadcast()
        return finder

    def starts(self, values: list[float], base: Array | None = None) -> list[Array]:
        """The most promising combinations of the values, for what is NaN in ``base``."""
        base = self.given if base is None else base
        tried = [index for index in self.nonlinear if np.isnan(base[index])]
        options = [_inside(values, self.bounds.low[i], self.bounds.high[i]) for i in tried]
        combinations = _combinations(options)
        points = np.tile(np.where(np.isnan(base), self.bases[0], base), (len(combinations), 1))
        points[:, tried] = combinations
        return self._best(points, MOST_STARTS)

    def _best(self, points: Array, most: int) -> list[Array]:
        points = np.clip(points, *self.bounds)
        if self.linear:
            points = np.clip(points + self._shifts(points), *self.bounds)
        rss = np.sum(self.evaluate(points) ** 2, axis=1)
        # Trials that differ only in the sign of a width, say, are one start.
        levels, firsts = np.unique(np.log(rss).round(6), return_index=True)
        return list(points[firsts[levels < np.inf][:most]])

    def _filled(self, value: float) -> Array:
        """The values differ a little, since some curves are undefined where two are equal."""
        inside = [
            _inside([value * (1 + index / 100)], low, high)[0]
            for index, (low, high) in enumerate(zip(*self.bounds, strict=True))
        ]
        return np.where(np.isnan(self.given), inside, self.given)

    # Evaluation

    def evaluate(self, points: Array) -> Array:
        """A row of residuals for each row of parameters."""
        return self._together(points) if self.broadcasts else self._singly(points)

    def _together(self, points: Array) -> Array:
        return np.atleast_2d(self.residuals(points.T[:, :, None]))

    def _singly(self, points: Array) -> Array:
        rows = np.full((len(points), len(self.x)), np.nan)
        for row, point in zip(rows, points, strict=True):
            with suppress(ArithmeticError, ValueError):
                row[:] = self.residuals(point)
        return rows

    def _can_broadcast(self) -> bool:
        """Whether the function gives the same for columns of parameters as for each alone."""
        probes = np.array(self.bases)
        with suppress(Exception):  # a function of single numbers can fail in any way
            together, singly = self._together(probes), self._singly(probes)
            finite = np.isfinite(singly)
            gap = np.abs(together[finite] - singly[finite]).max()
            return bool(gap <= AFFINE * np.abs(singly[finite]).max())
        return False

    # Linear parameters

    def _find_linear(self, base: Array) -> None:
        """Add those that have some effect here, and in which the curve is jointly linear."""
        moves = np.diag(np.minimum(np.abs(base) + 1, self.bounds.high - base) / 3)
        for index, move in enumerate(moves):
            if index in self.linear:
                continue
            joint = move + moves[self.linear].sum(0)
            level, alone, once, twice = self.evaluate(
                base + np.array([0 * move, move, joint, 2 * joint])
            )
            rounding = AFFINE * (np.abs(level).max() + np.abs(once).max())
            effect = np.abs(alone - level).max()
            bend = np.abs(twice - 2 * once + level).max()
            if effect > rounding and bend < min(rounding, RELATIVE_STEP * effect):
                self.linear.append(index)
                self.moves[index] = move

    def _shifts(self, points: Array) -> Array:
        """What takes the linear parameters of each trial to their best values."""
        level, moves = self.evaluate(points), self.moves[self.linear]
        slopes = np.stack([self.evaluate(points + move) - level for move in moves], axis=1)
        products, pulls = slopes @ slopes.swapaxes(1, 2), slopes @ level[:, :, None]
        sizes = np.sqrt(np.einsum("tii->ti", products))[:, :, None]
        sizes[sizes == 0] = np.inf  # a parameter that has no effect in a trial stays as it is
        correlations = np.nan_to_num(products / sizes / sizes.swapaxes(1, 2))
        correlations += RIDGE * np.eye(len(moves))
        return -(np.linalg.solve(correlations, pulls / sizes) / sizes)[:, :, 0] @ moves

    # Peaks

    def _find_peaks(self) -> list[PeakParameters]:
        """A parameter is a place if moving it changes the curve only where x is near to it."""
        low, middle, high = _landmarks(self.x)
        distinct, nonlinear = np.unique(self.x), self.nonlinear
        if not nonlinear or low == high or len(distinct) <= 2 * LOCAL_WIDTHS:
            return []
        width = max(PROBE_WIDTH * (high - low), np.median(np.diff(distinct)) / 2)
        # A true place passes at both; a slope or a half-way dose passes at one at most.
        places = np.array([low, low + width, high, high + width]) + width / 2
        options = [
            PeakParameters(place, other, form)
            for place in nonlinear
            for other in nonlinear
            for form in range(1 if other == place else len(WIDTH_FORMS))
        ]
        base, widths = self.bases[1].copy(), np.full(len(places), width)
        base[self.linear] += self.moves.diagonal()[self.linear]
        trials = np.vstack([peak.moved(base, places, widths) for peak in options])
        curves = self.evaluate(trials).reshape(len(options), 2, 2, -1)
        effects = (curves[:, :, 1] - curves[:, :, 0]) ** 2
        distances = np.abs(self.x - (places[::2, None] + width / 2)) / width
        shares = np.sum(effects * (distances < LOCAL_WIDTHS), 2) / effects.sum(2)
        # The right form of a width spreads the effect over about that distance.
        reach = np.sqrt(np.sum(effects * np.minimum(distances, LOCAL_WIDTHS) ** 2, 2))
        misfit = np.abs(np.log(reach / np.sqrt(effects.sum(2)))).sum(1)
        local = np.flatnonzero((shares > LOCAL_SHARE).all(1))
        peaks: list[PeakParameters] = []
        for peak in (options[index] for index in local[np.argsort(misfit[local], kind="stable")]):
            if not {peak.place, peak.width} & {index for other in peaks for index in other[:2]}:
                peaks.append(peak)
        return peaks

    def _with_narrow_peaks(self, point: Array) -> Array:
        low, _, high = _landmarks(self.x)
        width = np.array([PROBE_WIDTH * (high - low)])
        for peak, place in zip(self.peaks, np.linspace(low, high, len(self.peaks)), strict=True):
            (point,) = np.clip(peak.moved(point, place[None], width), *self.bounds)
        return point

    def background(self, values: list[float]) -> Array | None:
        """The rest of the curve at its best, with each peak narrow and out of the way."""
        held, best = [index for peak in self.peaks for index in peak[:2]], None
        starts = self.starts(values, self._with_narrow_peaks(self.given))[:PEAK_STARTS]
        for start in starts:
            best = lower_of(
                best, minimise_others(self.residuals, start, held, _finite(self.bounds))
            )
        return best.parameters if best else next(iter(starts), None)

    def with_peaks_placed(self, point: Array) -> CurveMinimum | None:
        """Move each peak in turn to where the residuals have a bump, for as long as that helps."""
        best, peaks = None, self.peaks
        for _ in range(PEAK_ROUNDS):
            before = best
            for number, peak in enumerate(peaks):
                # Peaks that have not been placed yet must not wander off.
                waiting = [] if before else [i for p in peaks[number + 1 :] for i in p[:2]]
                places, widths = np.transpose(list(_bumps(self.x, self.residuals(point))))
                placed = best
                for start in self._best(peak.moved(point, places, widths), PEAK_STARTS):
                    minimum = minimise_others(self.residuals, start, waiting, _finite(self.bounds))
                    placed = lower_of(placed, minimum)
                best, point = placed, placed.parameters if placed else point
            if best is before or len(peaks) == 1:
                break
        return best and minimise_squares(self.residuals, best.parameters, _finite(self.bounds))


def _bumps(x: Array, residuals: Array) -> Iterator[tuple[float, float]]:
    """The place and width of the highest and the lowest run of residuals, of each length."""
    order = np.argsort(x, kind="stable")
    x, totals = x[order], np.append(0, np.cumsum(residuals[order]))
    gap = np.median(np.diff(np.unique(x)))
    for length in 2 ** np.arange(int(math.log2(len(x)))):
        sums = totals[length:] - totals[:-length]
        for first in (sums.argmax(), sums.argmin()):
            left, right = x[first], x[first + length - 1]
            yield (left + right) / 2, (right - left + gap) / WINDOW_SDS


def _finite(bounds: Bounds) -> Bounds | None:
    return bounds if np.isfinite(bounds).any() else None


def _inside(values: list[float], low: float, high: float) -> list[float]:
    inside = [value for value in values if low < value < high]
    if math.isfinite(high - low):
        return inside + [low + share * (high - low) for share in (0.5, 0.1, 0.9)]
    return inside or [low + (abs(low) or 1) / 2 if low > -math.inf else high - (abs(high) or 1) / 2]


def _combinations(options: list[list[float]]) -> Array:
    if not options:
        return np.empty((1, 0))
    if math.prod(map(len, options)) <= MOST_TRIALS:
        return np.reshape(np.meshgrid(*options), (len(options), -1)).T
    random = np.random.default_rng(0)
    return np.transpose([random.choice(values, MOST_TRIALS) for values in options])
