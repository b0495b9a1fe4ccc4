"""Wald tests that some combinations of a model's parameters are all zero."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..kernels import Array
from ..kernels.least_squares import basis_of, lengths_of
from ..model.fit import Fit, estimates_of
from ..model.pivots import Correction, DfMethod, root_along

# Of a column's length. Less is what rounding leaves of one that others reproduce.
INDEPENDENT = 1e-8
SINGULAR = 1e-6  # of a covariance's root: its square is within the rounding of the covariance


class Statistic(NamedTuple):
    """χ² on ``df``; or F, where there is a ``df_resid``. NaN where there is nothing to test."""

    value: float
    df: float
    df_resid: float = math.nan

    @property
    def pvalue(self) -> float:
        from scipy.special import chdtrc, fdtrc

        if math.isnan(self.df_resid):
            return float(chdtrc(self.df, self.value))
        if math.isinf(self.df_resid):
            return float(chdtrc(self.df, self.value * self.df))
        return float(fdtrc(self.df, self.df_resid, self.value))


@np.errstate(all="ignore")
def wald_test(
    fit: Fit, hypothesis: Array, *, corrected: bool, null: Array | float = 0.0
) -> Statistic:
    """``hypothesis`` has a row for each combination. If ``corrected``, the statistic is F."""
    estimates, df = estimates_of(fit), len(hypothesis)
    small_sample = estimates.small_sample if corrected else None

    def along(rows: Array) -> Correction:
        if small_sample:
            return small_sample.correction(fit.solution(), rows[None])
        return Correction(0.0, root_along(rows, estimates.root)[None], np.array(estimates.df))

    correction = along(hypothesis)
    pivot, root = correction.pivot(hypothesis @ estimates.parameters - null), correction.root[0]
    if not df or not np.isfinite(unit := root / pivot.se.T).all():
        return Statistic(math.nan, df)
    scores, _, rank, _ = np.linalg.lstsq(unit, pivot.statistic[0], rcond=SINGULAR)
    if rank < df:  # as a covariance from few clusters is
        return Statistic(math.nan, df)
    if not corrected:
        return Statistic(float(scores @ scores), df)
    df_resid = float(pivot.df.min())
    if df > 1 and estimates.df_method is DfMethod.SATTERTHWAITE:
        independent = np.linalg.svd(root, full_matrices=False)[0].T @ hypothesis
        df_resid = _pooled(along(independent).df[0])
    return Statistic(float(scores @ scores) / df, df, df_resid)


def _pooled(df: Array) -> float:
    """The denominator df at which F has the mean of independent squared t statistics."""
    if df.min() <= 2:  # that mean is infinite
        return min(float(df.mean()), 2.0)
    excess = np.mean(2 / (df - 2))
    return float(2 + 2 / excess) if excess else math.inf


def added_directions(columns: Array, others: Array) -> Array:
    """What each column adds to the others and to those before it, if anything, as rows.

    Each is scaled so that its product with its own column is 1.
    """
    basis, directions = basis_of(others), []
    for column, length in zip(columns.T, lengths_of(columns), strict=True):
        for _ in range(2):  # the second pass removes the rounding of the first
            column = column - basis @ (basis.T @ column)
        if (size := np.linalg.norm(column)) > INDEPENDENT * length:
            basis = np.column_stack([basis, column / size])
            directions.append(column / size**2)
    return np.reshape(directions, (-1, len(columns)))


def design_of(fit: Fit, slots: Sequence[int]) -> Array | None:
    """These coefficients' columns, which are of one equation, if their values are known."""
    values = [estimates_of(fit).columns[slot].values for slot in slots]
    known = [column for column in values if column is not None]
    return np.column_stack(known) if known and len(known) == len(values) else None
