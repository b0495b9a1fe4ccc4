"""Whether the residuals' mean or spread changes with the fitted values or with a predictor."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..adapters.curves import CurveResponse
from ..averaging.multiplicity import sidak
from ..kernels import Array
from ..kernels.least_squares import basis_of
from ..model.diagnostics import Diagnostic
from ..model.fit import Fit
from ..model.terms import Column, Term
from .remedies import Remedies
from .residuals import ResidualModel, Variance

KNOTS = (0.05, 0.35, 0.65, 0.95)  # quantiles; with these a spline is stable in small samples
NEW_DIRECTION = 1e-7  # of a column's squared length: less is already in the model
FEWEST_IN_LEVEL = 5  # rows from which a level's spread can be judged; rarer levels are pooled
MOST_LEVELS = 100
DISTINCT = 10  # decimals, in SDs, to which two fitted values are the same


class Covariate(NamedTuple):
    """What residuals are set against. The fitted values have no name."""

    name: str  # as the formula has it
    values: Array  # for a factor, the number of each row's level
    levels: tuple[str, ...] | None = None


class ResidualPattern(NamedTuple):
    covariate: Covariate
    in_spread: bool
    statistic: float
    pvalue: float


def fitted_covariate(model: ResidualModel) -> list[Covariate]:
    """Empty if the model gives every row the same value."""
    fitted = model.fitted
    if not np.ptp(fitted) > 10.0**-DISTINCT * np.abs(fitted).max():
        return []
    return [Covariate("", np.round((fitted - fitted.mean()) / fitted.std(), DISTINCT))]


def predictors_of(fit: Fit, rows: Array) -> list[Covariate]:
    """Each variable once: as the model has it, or as the data do if it has it in several ways."""
    assert fit.response
    if isinstance(fit.response, CurveResponse):
        inputs = fit.response.variables.items()
        return [Covariate(name, x) for name, x in inputs if np.shape(x) == rows.shape]
    terms: dict[Term, list[Column]] = defaultdict(list)
    for column in fit.estimates.columns if fit.estimates else ():
        if column.values is not None and not column.is_intercept:
            terms[column.term].append(column)
    factors = list({factor.key: factor for term in terms for factor in term.factors}.values())
    alone = {
        t.factors[0].key: c[0].values for t, c in terms.items() if len(c) == len(t.factors) == 1
    }
    covariates: dict[str, Covariate] = {}
    for factor in factors:
        variables, values = factor.expression.variables, alone.get(factor.key)
        columns = {name: fit.response.column(name) for name in sorted(variables)}
        known = {name: c for name, c in columns.items() if c is not None and c.notna().all()}
        shared = any(known.keys() & f.expression.variables for f in factors if f is not factor)
        if values is not None and not (known and (factor.categorical or shared)):
            covariates[factor.name] = Covariate(factor.name, values[rows])
            continue
        for name, column in known.items():
            covariates.setdefault(name, _covariate(name, column.iloc[rows], factor.categorical))
    return [covariate for covariate in covariates.values() if np.ptp(covariate.values) > 0]


def _covariate(name: str, values: pd.Series, categorical: bool) -> Covariate:
    if pd.api.types.is_numeric_dtype(values) and (
        not categorical or values.nunique() > MOST_LEVELS
    ):
        return Covariate(name, values.to_numpy(float))
    codes, levels = pd.factorize(values, sort=True)
    return Covariate(name, codes, tuple(map(str, levels)))


def spline_basis(values: Array) -> Array:
    """A natural cubic spline, without its constant."""
    x = (values - values.mean()) / values.std()
    knots = np.unique(np.quantile(x, KNOTS))
    if len(knots) < len(KNOTS):  # the values are heavily tied
        knots = np.unique(x)
        knots = knots if len(knots) <= len(KNOTS) else np.quantile(knots, KNOTS)
    cubes = np.maximum(x[:, None] - knots, 0) ** 3
    ramps = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    return np.column_stack([x, ramps[:, :-1] - ramps[:, -1:]])


def _f_test(explained: float, df: int, variance: float, df_resid: float) -> tuple[float, float]:
    from scipy.special import fdtrc

    statistic = explained / df / variance
    return float(statistic), float(fdtrc(df, df_resid, statistic))


def mean_pattern(model: ResidualModel, covariate: Covariate) -> ResidualPattern | None:
    """The score test for adding a spline."""
    if covariate.levels is not None:
        return None
    added = basis_of(model.influence_of(spline_basis(covariate.values)))
    added -= model.basis @ (model.basis.T @ added)
    lengths, directions = np.linalg.eigh(added.T @ added)
    new = lengths > NEW_DIRECTION
    added, df = added @ (directions[:, new] / np.sqrt(lengths[new])), int(new.sum())
    if not 0 < df < model.df:
        return None
    residuals = model.with_effects(model.working)
    scores = residuals @ added
    explained = scores @ scores
    left = residuals @ residuals - np.sum((residuals @ model.basis) ** 2) - explained
    variance = left / (len(residuals) - model.basis.shape[1] - df)
    if model.variance is Variance.ONE:
        variance = 1.0
    elif model.variance is Variance.AT_LEAST_ONE:
        variance = max(variance, 1.0)
    elif model.variance is Variance.UNEQUAL:
        sandwich = (added.T * residuals**2) @ added
        variance = max(variance, explained / (scores @ np.linalg.pinv(sandwich) @ scores))
    return ResidualPattern(covariate, False, *_f_test(explained, df, variance, model.df - df))


def spread_pattern(model: ResidualModel, covariate: Covariate) -> ResidualPattern | None:
    """Regresses the residuals' sizes on the levels, or on a parabola in the ranks."""
    kept, residuals = model.studentised
    sizes = np.abs(residuals)
    _, codes, counts = np.unique(covariate.values[kept], return_inverse=True, return_counts=True)
    if len(counts) < 2:
        return None
    sizes -= sizes.mean()
    if covariate.levels is None and len(counts) > len(KNOTS):
        ranks = ((counts.cumsum() - counts / 2) / len(codes))[codes]
        basis = basis_of(np.vander(ranks, 3))
        explained, df = np.sum((sizes @ basis) ** 2), basis.shape[1] - 1
    else:
        codes = np.where(counts[codes] < FEWEST_IN_LEVEL, np.argmax(counts), codes)
        counts = np.bincount(codes)
        explained = np.sum(np.bincount(codes, sizes)[counts > 0] ** 2 / counts[counts > 0])
        df = np.count_nonzero(counts) - 1
    df_resid = min(len(sizes) - 1, model.df) - df
    if not df or df_resid < 1:
        return None
    variance = (sizes @ sizes - explained) / df_resid
    return ResidualPattern(covariate, True, *_f_test(explained, df, variance, df_resid))


def patterns_of(
    model: ResidualModel, in_mean: Sequence[Covariate], in_spread: Sequence[Covariate]
) -> list[ResidualPattern]:
    trends = [mean_pattern(model, covariate) for covariate in in_mean]
    spreads = [spread_pattern(model, covariate) for covariate in in_spread]
    return list(filter(None, trends + spreads))


def _finding(pattern: ResidualPattern) -> tuple[str, tuple[str, ...]]:
    name = pattern.covariate.name
    what = (
        "a residual spread that changes with" if pattern.in_spread else "a residual trend against"
    )
    return (f"{what} {{}}", (name,)) if name else (f"{what} the fitted values", ())


def _remedy(pattern: ResidualPattern, remedies: Remedies) -> str:
    return (remedies.spread if pattern.in_spread else remedies.trend)(pattern.covariate.name)


def strongest(patterns: Sequence[ResidualPattern], remedies: Remedies, level: float) -> Diagnostic:
    """The least P-value, with Šidák's adjustment.

    A missing curve also shows in the spread and against the fitted values, so the finding is
    about a predictor's trend whenever one is beyond doubt.
    """
    least = min(patterns, key=lambda pattern: pattern.pvalue)
    plain = [pattern for pattern in patterns if pattern.pvalue * len(patterns) ** 2 < level**2]
    named = min(plain or [least], key=lambda p: (p.in_spread, not p.covariate.name, p.pvalue))
    finding, variables = _finding(named)
    aspects = " and spread" if any(pattern.in_spread for pattern in patterns) else ""
    return Diagnostic(
        "pattern", "Pattern", "𝐹", named.statistic, float(sidak(least.pvalue, len(patterns))),
        "patterns in the residuals", _remedy(named, remedies),
        f"regressing their mean{aspects} on the fitted values and each predictor, with "
        "Šidák’s adjustment",
        finding=finding, variables=variables,
    )  # fmt: skip


def constant_spread(pattern: ResidualPattern, remedies: Remedies) -> Diagnostic:
    """The test of dispersion, for a family that estimates its overall variance freely."""
    return Diagnostic(
        "dispersion", "Dispersion", "𝐹", pattern.statistic, pattern.pvalue, "unequal dispersion",
        _remedy(pattern, remedies), "regressing the size of the residuals on the fitted values",
        finding=_finding(pattern)[0],
    )  # fmt: skip
