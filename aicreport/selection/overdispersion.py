"""Estimating ĉ."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..adapters import as_fit
from ..errors import UnsupportedModelError, choose, naming
from ..model.fit import Fit
from ..refit.resampling import seed_of
from ..render.table import Field, Table, field_of, labelled
from .candidates import Models, sole
from .excess import dispersion_ratio, obstacle, residual_df
from .naming import Labelled, loose_name

if TYPE_CHECKING:
    from ..surveys.bootstrap import FitTest

METHODS = {"pearson": "Pearson", "deviance": "deviance", "fletcher": "Fletcher"}


class Overdispersion(float, Labelled):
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
            "model": self._model_field(),
            "method": field_of("Estimator", [METHODS[self.method].capitalize()], "text"),
            "df": field_of("df", [self.df], "count", legend="residual degrees of freedom"),
            "c_hat": field_of("ĉ", [float(self)], console="c-hat"),
        }
        return Table("Overdispersion", fields, 1, list(fields))

    def _model_field(self) -> Field:
        return labelled("Model", [self.model], [loose_name(self.model, self.model, self.labels)])


class BootstrapOverdispersion(Overdispersion):
    """A survey model's ĉ, with the ``statistic`` and ``pvalue`` of its test of fit."""

    test: FitTest
    seed: int

    @property
    def statistic(self) -> float:
        return self.test.statistic

    @property
    def pvalue(self) -> float:
        return self.test.pvalue

    @property
    def nsim(self) -> int:
        return len(self.test.simulated)

    def __str__(self) -> str:
        return (
            f"c-hat = {self:.2f} (chi-squared = {self.statistic:.2f}, P = {self.pvalue:.3f}, "
            f"{self.nsim:,} bootstrap samples)"
        )

    def describe(self) -> Table:
        fields = {
            "model": self._model_field(),
            "statistic": field_of("χ²", [self.statistic], console="chi2"),
            "pvalue": field_of("𝑃", [self.pvalue], "weight", 3),
            "c_hat": field_of("ĉ", [float(self)], console="c-hat"),
        }
        notes = [f"From {self.test.method} (seed {self.seed}).", *self.test.cautions]
        return Table("Goodness of fit and overdispersion", fields, 1, list(fields), notes)


def c_hat(
    result: Models, *, method: str = "pearson", nsim: int | None = None, seed: int | None = None
) -> Overdispersion:
    """Estimate the overdispersion of a Poisson, grouped binomial, occupancy or N-mixture model.

    For the last two it is Pearson's χ² over its mean in a parametric bootstrap. For occupancy,
    that is the χ² of detection histories (MacKenzie and Bailey 2004).

    Parameters
    ----------
    result : fitted result
        Usually the most complex model of the set.
    method : {"pearson", "deviance", "fletcher"}, default "pearson"
        Fletcher's (2012, doi:10.1093/biomet/asr083) estimator suits sparse counts.
    nsim : int, default 1000
        The number of bootstrap samples.
    seed : int, optional
        Of the bootstrap. By default a new one, which the result records.

    Returns
    -------
    Overdispersion
        A float. Pass it as ``c_hat=``, and the methods text says how it was estimated. From a
        bootstrap, it also has the test's ``statistic`` and ``pvalue``.

    Examples
    --------
    >>> import aicreport as ar
    >>> import statsmodels.formula.api as smf
    >>> counts = {"y": [1, 9, 2, 12]}
    >>> print(ar.c_hat(smf.poisson("y ~ 1", counts).fit(disp=False)))
    c-hat = 4.78 (Pearson estimator, 3 df)
    """
    fit = as_fit(sole(result))
    with naming(fit.label or type(result).__name__):
        if fit.spec.surveyed:
            choose("method", method, ("pearson", "bootstrap"))
            estimate = _bootstrapped(fit, nsim, seed_of(seed))
        elif reason := obstacle(fit):
            raise UnsupportedModelError(reason)
        elif nsim is not None or seed is not None:
            raise UnsupportedModelError("its c-hat needs no simulation. Leave out nsim and seed.")
        else:
            method = choose("method", method, METHODS)
            estimate = Overdispersion(dispersion_ratio(fit, method))
            estimate.method = method
    estimate.model, estimate.df, estimate.software = fit.label, residual_df(fit), fit.software
    return estimate


def _bootstrapped(fit: Fit, nsim: int | None, seed: int) -> Overdispersion:
    from ..surveys.bootstrap import ParametricBootstrap

    assert isinstance(fit.diagnostics, ParametricBootstrap)
    test = fit.diagnostics.test(nsim, np.random.default_rng(seed))
    estimate = BootstrapOverdispersion(test.c_hat)
    estimate.method, estimate.test, estimate.seed = "bootstrap", test, seed
    return estimate
