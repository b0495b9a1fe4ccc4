"""Model averages and their intervals, on blocks of models."""

from __future__ import annotations

import math
from collections.abc import Iterable
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..errors import choose, proportion
from ..kernels import Array
from ..kernels.tail_areas import Mixtures, mixture_limits
from ..model.pivots import INTERVALS, Pivot
from ..selection.blocks import Block
from ..selection.table import SelectionTable

DEFAULT_INTERVAL = INTERVALS[0]
UNBOUNDED = (-math.inf, math.inf)
NEGLIGIBLE = 1e-8  # a share of the weight that cannot move a tail area
# Beyond this many models, the light ones are sampled for the tail areas. The sample grows with the
# search, and stays a small part of its cost.
EXACT_MODELS, SAMPLED_SHARE = 1024, 1 / 32
REMOTE = 600.0  # a delta beyond which weights are too near underflow to be shared
FIXED = 1e-7  # an SE below this share of the other models' is the rounding of an exact zero
TINY, EPSILON = np.finfo(float).tiny, np.finfo(float).eps


class Intervals(NamedTuple):
    level: float
    method: str

    @classmethod
    def of(cls, level: float, method: str) -> Intervals:
        return cls(proportion("level", level), choose("interval", method, INTERVALS))

    @property
    def tail(self) -> float:
        """The area beyond each limit."""
        return (1 - self.level) / 2


class Averages(NamedTuple):
    estimate: Array
    se: Array
    lower: Array
    upper: Array
    index: pd.Index | None = None  # type: ignore[assignment]
    pivot: Pivot | None = None  # what the intervals rest on, where there is only one model

    def take(self, which: Array) -> Averages:
        parts = self.estimate[which], self.se[which], self.lower[which], self.upper[which]
        return Averages(*parts, pivot=self.pivot and self.pivot.take(which))

    def exponentiated(self) -> Averages:
        """The SE and the pivot stay on the log scale."""
        with np.errstate(over="ignore"):
            estimate, lower, upper = np.exp([self.estimate, self.lower, self.upper])
        return self._replace(estimate=estimate, lower=lower, upper=upper)


class RangeScale(NamedTuple):
    """The logit, log or identity scale, on which an interval cannot leave the response's range."""

    low: float
    high: float

    def forward(self, value: Array, se: Array) -> tuple[Array, Array]:
        if self.low == -math.inf:
            return value, se
        if self.high == math.inf:
            value = np.maximum(value, TINY)
            return np.log(value), se / value
        value = np.clip(value, TINY, 1 - EPSILON)
        return np.log(value) - np.log1p(-value), se / (value * (1 - value))

    def back(self, value: Array) -> Array:
        if self.low == -math.inf:
            return value
        return np.exp(value) if self.high == math.inf else 1 / (1 + np.exp(-value))


def in_set_order(table: SelectionTable, rows: Array | slice = slice(None)) -> tuple[Array, Array]:
    """Positions and deltas in the order of the set, in which a search's models are cheapest."""
    positions = table.positions[rows]
    places = np.full(positions.max(initial=-1) + 1, -1)  # no two are alike, so this sorts them
    places[positions] = np.arange(len(positions))
    order = places[places >= 0]
    return positions[order], table.weight_deltas[rows][order]


def average(
    blocks: Iterable[Block],
    delta: Array,
    held: Array | None,
    c_hat: float,
    intervals: Intervals,
    bounds: tuple[float, float] = UNBOUNDED,
    *,
    full: bool = False,
) -> Averages:
    """Average each quantity over the models that ``held`` marks for it; if ``full``, over all.

    The unconditional variance is the revised one of Burnham and Anderson (2004): the weighted
    mean of each model's variance plus its squared distance from the average.
    """
    scale = RangeScale(*bounds)
    by_tails, conditional = intervals.method == "mata", held is not None and not full
    # Weights are taken relative to the best model of each quantity, so they cannot all underflow.
    best = np.array([delta.min()])
    if held is not None and (conditional or by_tails):
        best = np.array([delta[column].min() for column in held.T])
    reference = best if conditional else delta.min()
    moments, pivots, drawn, done, index = Moments(*np.zeros((3, 1))), [], [], 0, None
    with np.errstate(all="ignore"):
        sample = ModelSample.of(delta, held, best) if by_tails else None
        for block in blocks:
            rows, index = slice(done, done := done + len(block.estimate)), block.labels
            weights = np.exp(np.minimum(reference - delta[rows, None], 0) / 2)
            if held is not None and conditional:
                weights = weights * held[rows]
            variance = block.variance_under(c_hat)
            moments = moments.merged(weights, block.estimate, variance)
            if sample and len(chosen := sample.among(rows)):
                pivots.append(block.pivot(chosen, c_hat))
                drawn.append((block.estimate[chosen], variance[chosen]))
        mean, se = moments.mean, np.sqrt(moments.spread / moments.total)
        if sample and len(delta) == 1:
            (pivot,) = pivots
            limits = np.vstack(Pivot(*scale.forward(*pivot[:2]), pivot.df).limits(intervals.level))
        elif sample:
            pivot = Pivot(*map(np.concatenate, zip(*pivots, strict=True)))
            if sample.thinned:
                estimates, variances = map(np.concatenate, zip(*drawn, strict=True))
                sample = sample.calibrated(estimates, variances, mean, se, full)
            limits = _tail_limits(pivot, sample, scale, intervals.tail, full)
        else:
            pivot = Pivot(mean[None], se[None], np.full((1, len(mean)), np.inf))
            centre, error = scale.forward(mean, se)
            z = NormalDist().inv_cdf(1 - intervals.tail)
            limits = centre + np.outer([-z, z], error)
        lower, upper = np.where(np.isnan(mean + se), np.nan, scale.back(limits))
        only = pivot.take(0) if len(delta) == 1 else None
        return Averages(mean, se, lower, upper, index, only)


class Moments(NamedTuple):
    """Sums over the models so far."""

    total: Array
    mean: Array
    spread: Array

    def merged(self, weights: Array, estimate: Array, variance: Array) -> Moments:
        weight = weights.sum(0)
        total = self.total + weight
        centre = np.einsum("mq,mq->q", weights, estimate) / np.where(weight > 0, weight, 1)
        share, gap = weight / np.where(total > 0, total, 1), centre - self.mean
        within = np.einsum("mq,mq->q", weights, variance + (estimate - centre) ** 2)
        spread = self.spread + within + self.total * share * gap**2
        return Moments(total, self.mean + share * gap, spread)


class ModelSample(NamedTuple):
    """The models whose tail areas are worked out."""

    rows: Array
    weights: Array  # for each quantity, or one column for all; 0 in a model that lacks it
    present: Array  # each quantity's share of all the weight that is in models that have it
    thinned: bool  # whether some models stand for others

    @classmethod
    def of(cls, delta: Array, held: Array | None, best: Array) -> ModelSample:
        """Every model that matters; or, of very many, the heavy and a systematic sample."""
        held = np.ones((len(delta), 1), bool) if held is None else held
        least = delta.min()
        usual, importance, present = np.exp((least - delta) / 2), np.zeros(len(delta)), []
        whole = usual.sum()
        for column, nearest in zip(held.T, best, strict=True):
            near = nearest - least < REMOTE
            weights = column * (usual if near else np.exp(np.minimum(nearest - delta, 0) / 2))
            total = weights.sum()
            present.append(total / whole if near else 0.0)
            if total > 0:
                importance += weights / total
        rows = np.flatnonzero((importance > NEGLIGIBLE) | (delta == least))
        chance, size = np.ones(len(rows)), max(EXACT_MODELS, SAMPLED_SHARE * len(delta))
        if thinned := len(rows) > size:
            chance = np.minimum(importance[rows] * size / len(best), 1)
            drawn = np.diff(np.floor(np.cumsum(chance) + 0.5), prepend=0) > 0
            rows, chance = rows[drawn], chance[drawn]
        weights = np.exp(np.minimum(best - delta[rows, None], 0) / 2) * held[rows] / chance[:, None]
        return cls(rows, weights, np.array(present), thinned)

    def calibrated(
        self, estimate: Array, variance: Array, mean: Array, se: Array, full: bool
    ) -> ModelSample:
        """Reweighted to have the mean and spread of all the models, which cuts its error."""
        if full:  # those of the conditional average follow
            mean = mean / self.present
            se = np.sqrt(se**2 / self.present - mean**2 * (1 - self.present))
        weights, gap = self.weights / self.weights.sum(0), (estimate - mean) / se
        controls = np.nan_to_num([gap, gap**2 + variance / se**2 - 1], posinf=0, neginf=0)
        excess = (weights * controls).sum(1)
        controls = controls - excess[:, None]
        products = np.einsum("imq,jmq->qij", controls * np.nan_to_num(weights), controls)
        slopes = np.linalg.solve(products + NEGLIGIBLE * np.eye(2), excess.T[..., None])[..., 0]
        factors = 1 - np.einsum("imq,qi->mq", controls, slopes)
        return self._replace(weights=weights * np.maximum(factors, 0))

    def among(self, block: slice) -> Array:
        first, end = np.searchsorted(self.rows, [block.start, block.stop])
        return self.rows[first:end] - block.start


def _tail_limits(
    pivot: Pivot, sample: ModelSample, scale: RangeScale, tail: float, full: bool
) -> Array:
    """Tail-area limits (Turek and Fletcher 2012), over the models that estimate each quantity.

    The others fix it, usually at zero. Where they hold more than a tail's share of the weight,
    the interval is extended to their value.
    """
    centre, se = scale.forward(pivot.centre, pivot.se)
    weights = np.nan_to_num(sample.weights / sample.weights.sum(0)) * np.ones(centre.shape)
    se = np.where(weights > 0, np.abs(se), 0)
    estimated = se > FIXED * se.max(0)
    fixing = np.where(estimated, 0, weights)
    fixed_share = fixing.sum(0)
    fixed = np.einsum("mq,mq->q", fixing, np.where(fixing > 0, centre, 0)) / fixed_share
    limits = np.tile(fixed, (2, 1))

    weights = weights - fixing
    cells = (weights > NEGLIGIBLE * weights.sum(0)).T
    sizes = cells.sum(1)
    if sizes.any():
        parts = [part.T[cells] for part in (weights / weights.sum(0), centre, se, pivot.df)]
        limits[:, sizes > 0] = mixture_limits(Mixtures._make([*parts, sizes[sizes > 0]]), tail)
    reached = np.where(fixed_share > tail, fixed, np.nan)
    if full:
        reached = np.where(sample.present < 1 - tail, 0.0, reached)
    return np.array([np.fmin(limits[0], reached), np.fmax(limits[1], reached)])
