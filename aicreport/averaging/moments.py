"""Model averages and their intervals, on blocks of models."""

from __future__ import annotations

import math
from collections.abc import Iterable
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..errors import AicReportError, choose, proportion
from ..kernels import Array
from ..selection.blocks import Block
from ..selection.table import SelectionTable

INTERVALS = ("wald", "mata")
UNBOUNDED = (-math.inf, math.inf)
MOST_TAIL_AREAS = 5_000_000
NEGLIGIBLE = 1e-12  # a relative weight that cannot move a tail area
NORMAL_DF = 1e12  # SciPy's t functions want a finite df
TINY, EPSILON = np.finfo(float).tiny, np.finfo(float).eps
ROOT_MARGIN, ROOT_ZERO = 1e-6, 1e-9  # of the bracket: to widen it by, and to call a root zero


class Intervals(NamedTuple):
    level: float
    method: str

    @classmethod
    def of(cls, level: float, method: str) -> Intervals:
        return cls(proportion("level", level), choose("interval", method, INTERVALS))


class Averages(NamedTuple):
    estimate: Array
    se: Array
    lower: Array
    upper: Array
    index: pd.Index | None = None  # type: ignore[assignment]

    def take(self, which: Array) -> Averages:
        return Averages(self.estimate[which], self.se[which], self.lower[which], self.upper[which])

    def exponentiated(self) -> Averages:
        """The SE stays on the log scale."""
        with np.errstate(over="ignore"):
            estimate, lower, upper = np.exp([self.estimate, self.lower, self.upper])
        return self._replace(estimate=estimate, lower=lower, upper=upper)


def in_set_order(table: SelectionTable, rows: Array | slice = slice(None)) -> tuple[Array, Array]:
    """Positions and deltas in the order of the set, in which a search's models are cheapest."""
    positions = table.positions[rows]
    order = np.argsort(positions)
    return positions[order], table.weight_deltas[rows][order]


def average(
    blocks: Iterable[Block],
    delta: Array,
    held: Array | None,
    c_hat: float,
    intervals: Intervals,
    bounds: tuple[float, float] = UNBOUNDED,
) -> Averages:
    """Average each quantity over the models, or only over those that ``held`` marks for it.

    The unconditional variance is the revised one of Burnham and Anderson (2004): the weighted
    mean of each model's variance plus its squared distance from the average.
    """
    # Weights are taken relative to the best model of each quantity, so they cannot all underflow.
    best = delta.min() if held is None else np.array([delta[column].min() for column in held.T])
    moments, tails, done, index = Moments(*np.zeros((3, 1))), [], 0, None
    with np.errstate(all="ignore"):
        for block in blocks:
            rows, index = slice(done, done := done + len(block.estimate)), block.labels
            weights = np.exp(np.minimum(best - delta[rows, None], 0) / 2)
            if held is not None:
                weights = weights * held[rows]
            weights, variance = (
                np.broadcast_to(weights, block.estimate.shape),
                block.variance_under(c_hat),
            )
            moments = moments.merged(weights, block.estimate, variance)
            if intervals.method == "mata":
                matter = weights.max(1) > NEGLIGIBLE
                tails.append(
                    [part[matter] for part in (block.estimate, variance, weights, block.df)]
                )
                _require_few(sum(part[0].size for part in tails))
        scale, se = RangeScale(*bounds), np.sqrt(moments.spread / moments.total)
        areas = (1 - intervals.level) / 2, (1 + intervals.level) / 2
        if tails:
            estimate, variance, weights, df = map(np.concatenate, zip(*tails, strict=True))
            centres, errors = scale.forward(estimate, np.sqrt(variance))
            limits = [_tail_quantile(centres, errors, weights, df, area) for area in areas]
        else:
            centre, error = scale.forward(moments.mean, se)
            limits = [centre + NormalDist().inv_cdf(area) * error for area in areas]
        return Averages(moments.mean, se, scale.back(limits[0]), scale.back(limits[1]), index)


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


def _require_few(estimates: int) -> None:
    if estimates > MOST_TAIL_AREAS:
        raise AicReportError(
            f"Tail-area intervals are limited to {MOST_TAIL_AREAS:,} model estimates. "
            "Average a sub-table, such as table.subset(cum_weight=0.99), or fewer rows."
        )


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


def _tail_quantile(centres: Array, errors: Array, weights: Array, df: Array, area: float) -> Array:
    """The value with this model-averaged area below it (Turek and Fletcher 2012)."""
    from scipy.optimize.elementwise import find_root
    from scipy.special import ndtr, stdtr, stdtrit

    weights, df = weights / weights.sum(0), df[:, None]
    normal = np.isinf(df).all()
    df = np.minimum(df, NORMAL_DF)

    def excess(value: Array, column: Array) -> Array:
        gap = value - centres[:, column]
        # A model that lacks a coefficient puts all of its area at zero.
        score = np.where(errors[:, column] > 0, gap / errors[:, column], np.sign(gap) * 1e30)
        areas = ndtr(score) if normal else stdtr(df, score)
        return np.einsum("mq,mq->q", weights[:, column], areas) - area

    own = np.where(weights > 0, centres + stdtrit(df, area) * errors, np.nan)
    low, high = np.fmin.reduce(own), np.fmax.reduce(own)  # the answer lies among the models' own
    margin = ROOT_MARGIN * (high - low) + ROOT_ZERO * np.abs(high)
    columns = np.arange(centres.shape[1])
    root = find_root(
        excess,
        (low - margin, high + margin),
        args=(columns,),
        tolerances={"xrtol": NEGLIGIBLE},
        maxiter=80,
    ).x
    root = np.where(np.abs(root) < ROOT_ZERO * (high - low), 0.0, root)
    return np.where(low == high, low, root)
