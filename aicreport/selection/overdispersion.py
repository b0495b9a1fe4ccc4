"""Estimating ĉ."""

from __future__ import annotations

from ..adapters import as_fit
from ..errors import UnsupportedModelError, choose, naming
from ..render.table import Table, field_of, labelled
from .candidates import Models, sole
from .excess import dispersion_ratio, obstacle
from .naming import Labelled, loose_name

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
            "model": labelled(
                "Model", [self.model], [loose_name(self.model, self.model, self.labels)]
            ),
            "method": field_of("Estimator", [METHODS[self.method].capitalize()], "text"),
            "df": field_of("df", [self.df], "count", legend="residual degrees of freedom"),
            "c_hat": field_of("ĉ", [float(self)], console="c-hat"),
        }
        return Table("Overdispersion", fields, 1, list(fields))


def c_hat(result: Models, *, method: str = "pearson") -> Overdispersion:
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
    method, fit = choose("method", method, METHODS), as_fit(sole(result))
    with naming(fit.label or type(result).__name__):
        if reason := obstacle(fit):
            raise UnsupportedModelError(reason)
    estimate = Overdispersion(dispersion_ratio(fit, method))
    estimate.method, estimate.model, estimate.df = method, fit.label, fit.nobs - fit.k
    estimate.software = fit.software
    return estimate
