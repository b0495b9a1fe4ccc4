"""Which coefficients the models have, and their estimates a block of models at a time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..kernels import Array
from ..kernels.tail_areas import t_quantile
from ..model.pivots import Pivot, root_along
from ..model.protocols import Prediction
from ..model.terms import Column, Term


class Holdings(NamedTuple):
    """Which coefficients each model has."""

    columns: list[Column]
    held: Array  # models by columns

    def spans(self) -> list[list[int]]:
        """The positions of each term's columns."""
        spans = defaultdict(list)
        for at, column in enumerate(self.columns):
            spans[column.term.key].append(at)
        return list(spans.values())

    def terms(self) -> tuple[list[Term], Array]:
        """Each term but the intercept, and the models that hold it."""
        spans = [span for span in self.spans() if not self.columns[span[0]].is_intercept]
        held = np.zeros((len(self.held), len(spans)), bool, order="F")
        for term, span in enumerate(spans):
            held[:, term] = self.held[:, span].any(1)
        return [self.columns[span[0]].term for span in spans], held


class Block(NamedTuple):
    """Estimates from consecutive models: a row for each model, a column for each quantity."""

    estimate: Array
    variance: Array
    df: Array
    inflated: Array | bool = False  # which models' variances already allow for overdispersion
    vif: Array | None = None  # variance inflation factors, when asked for
    labels: pd.Index | None = None  # of the quantities, when the models supply them
    # The pivots of some of its rows, where they are not the above. They can be costly.
    corrected: Callable[[Array], Pivot] | None = None

    def variance_under(self, c_hat: float) -> Array:
        if c_hat == 1:
            return self.variance
        return self.variance * np.where(self.inflated, 1.0, c_hat)[..., None]

    def pivot(self, rows: Array, c_hat: float = 1.0) -> Pivot:
        if self.corrected:
            pivot = self.corrected(rows)
        else:
            se = np.sqrt(self.variance[rows])
            pivot = Pivot(self.estimate[rows], se, np.broadcast_to(self.df[rows, None], se.shape))
        if c_hat == 1:
            return pivot
        inflated = np.broadcast_to(self.inflated, len(self.df))[rows, None]
        return pivot._replace(se=pivot.se * np.where(inflated, 1.0, c_hat**0.5))

    def with_quantiles(self, quantiles: Sequence[tuple[float, float] | None], tail: float) -> Block:
        """Each model's pivot is moved and stretched to have these limits, in standard errors."""
        usual = -t_quantile(self.df, tail)
        low, high = np.array([q or (-t, t) for q, t in zip(quantiles, usual, strict=True)]).T
        shift, stretch = (high + low) / 2, (high - low) / 2 / usual

        def corrected(rows: Array) -> Pivot:
            centre, se, df = self.pivot(rows)
            return Pivot(centre + shift[rows, None] * se, stretch[rows, None] * se, df)

        return self._replace(corrected=corrected)

    def scaled(self, factors: Array) -> Block:
        """``factors`` are for each quantity, or for each model and quantity."""
        every = np.broadcast_to(factors, self.estimate.shape)

        def corrected(rows: Array) -> Pivot:
            centre, se, df = self.pivot(rows)
            return Pivot(centre * every[rows], se * every[rows], df)

        estimate, variance = self.estimate * factors, self.variance * factors**2
        return self._replace(estimate=estimate, variance=variance, corrected=corrected)


def delta_variance(prediction: Prediction, root: Array) -> Array:
    """The variances of predictions, from a stack of the covariances' roots."""
    if prediction.gradient is None:
        return np.broadcast_to(prediction.variance, prediction.estimate.shape)
    spread = root_along(prediction.gradient, root)
    return np.einsum("brp,brp->br", spread, spread) + prediction.variance


def combinations(coefficients: Array, root: Array, mix: Array | None) -> tuple[Array, Array]:
    """Estimates and variances of each row of ``mix``; of the coefficients, without one."""
    if mix is not None:
        missing = np.isnan(coefficients) | np.isnan(root).any(2)
        coefficients = np.where(missing @ (mix.T != 0), np.nan, np.nan_to_num(coefficients) @ mix.T)
        root = mix @ np.nan_to_num(root)
    return coefficients, np.einsum("bqp,bqp->bq", root, root)


def inflation_factors(root: Array, slopes: Array) -> Array:
    """Variance inflation factors from a stack of roots; 1 for all but the slopes that vary."""
    spread = np.linalg.norm(root, axis=2)
    slopes = slopes.astype(bool) & (spread > 0)
    unit = np.nan_to_num(root) / np.where(slopes, spread, np.inf)[..., None]
    correlation = unit @ unit.transpose(0, 2, 1) + np.eye(slopes.shape[1]) * ~slopes[:, None]
    return np.einsum("bii->bi", np.linalg.pinv(correlation, hermitian=True))
