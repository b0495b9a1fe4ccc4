"""Estimating ĉ."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..adapters import as_fit
from ..errors import UnsupportedModelError, choose, naming
from ..render.result import Result
from ..render.table import Table, field_of

METHODS = {"pearson": "Pearson", "deviance": "deviance", "fletcher": "Fletcher"}


class Overdispersion(float, Result):
    """ĉ as a number that remembers its ``method``, ``model`` and residual ``df``."""

    topic = "overdispersion"
    method: str
    model: str
    df: float
    software: str

    def __str__(self) -> str:
        return f"c-hat = {self:.2f} ({METHODS[self.method]} estimator, {self.df:g} df)"

    def describe(self) -> Table:
        fields = {
            "model": field_of("Model", [self.model], "text"),
            "method": field_of("Estimator", [METHODS[self.method].capitalize()], "text"),
            "df": field_of("df", [self.df], "count", legend="residual degrees of freedom"),
            "c_hat": field_of("ĉ", [float(self)], console="c-hat"),
        }
        return Table("Overdispersion", fields, 1, list(fields))


def c_hat(result: Any, *, method: str = "pearson") -> Overdispersion:
    """Estimate the overdispersion of a Poisson or grouped binomial model.

    Parameters
    ----------
    result : fitted result
        Usually the most complex model of the set.
    method : {"pearson", "deviance", "fletcher"}, default "pearson"
        Fletcher's (2012, doi:10.1093/biomet/asr083) estimator suits sparse counts.

    Returns
    -------
    Overdispersion
        A float. Pass it as ``c_hat=``, and the methods text says how it was estimated.

    Examples
    --------
    >>> import aicreport as ar
    >>> import statsmodels.formula.api as smf
    >>> counts = {"y": [1, 9, 2, 12]}
    >>> print(ar.c_hat(smf.poisson("y ~ 1", counts).fit(disp=False)))
    c-hat = 4.78 (Pearson estimator, 3 df)
    """
    method, fit = choose("method", method, METHODS), as_fit(result)
    source: Any = fit.source
    with naming(fit.label or type(result).__name__):
        problem = source.problem()
        if problem is None or fit.family not in ("Poisson", "binomial"):
            raise UnsupportedModelError(
                "c-hat is estimated only for fitted Poisson and binomial regressions. Other "
                "families have their own dispersion parameter, so rank them without c_hat."
            )
        if fit.family == "binomial" and np.all(problem.weights == 1):
            raise UnsupportedModelError(
                "ungrouped binary data say nothing about overdispersion. Group the rows into "
                "successes and failures, or leave c_hat at 1."
            )
        if fit.nobs <= fit.k:
            raise UnsupportedModelError("it has no residual degrees of freedom. Use fewer terms.")
    mu, family = source.mu, problem.family
    value = (problem.deviance(mu) if method == "deviance" else problem.pearson(mu)) / (
        fit.nobs - fit.k
    )
    if method == "fletcher":
        skew = family.variance_slope(mu) * (problem.y - mu) / family.variance(mu)
        value /= 1 + np.average(skew, weights=problem.counts)
    estimate = Overdispersion(value)
    estimate.method, estimate.model, estimate.df = method, fit.label, fit.nobs - fit.k
    estimate.software = fit.software
    return estimate
