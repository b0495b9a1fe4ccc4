"""How much more a Poisson or binomial response varies than its model allows."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .. import families
from ..families.base import Family
from ..model.fit import Fit
from ..model.response import Extra, Response, is_whole

# Counts are plainly overdispersed when ĉ is large enough to matter, and is not chance.
PLAIN_C_HAT, PLAIN_P = 1.5, 0.001


def obstacle(fit: Fit) -> str:
    """Why ĉ cannot be estimated, if it cannot."""
    if fit.residuals is None or fit.response is None:
        return (
            "c-hat is estimated only for fitted Poisson and binomial regressions. Other "
            "families have their own dispersion parameter, so rank them without c_hat."
        )
    if fit.spec.family is families.BINOMIAL and _is_binary(fit.response):
        return (
            "ungrouped binary data say nothing about overdispersion. Group the rows into "
            "successes and failures, or leave c_hat at 1."
        )
    return (
        "it has no residual degrees of freedom. Use fewer terms." if residual_df(fit) <= 0 else ""
    )


def _is_binary(response: Response) -> bool:
    """A row that is all successes or all failures is one outcome, weighted by its frequency."""
    return bool(np.all((response.values == 0) | (response.values == response.trials)))


def as_frequencies(response: Response, family: Family | None) -> Response:
    """The same data, with any whole weights that count binary or Poisson rows as frequencies."""
    extras, values = dict(response.extras), response.values
    if family is families.BINOMIAL and _is_binary(response):
        times = extras.pop(Extra.TRIALS, 1.0) * extras.pop(Extra.WEIGHTS, np.ones(len(values)))
        values = (values > 0).astype(float)
    elif family is families.POISSON and Extra.WEIGHTS in extras:
        times = extras.pop(Extra.WEIGHTS)
    else:
        return response
    if not is_whole(times):
        return response
    extras[Extra.FREQUENCIES] = times * response.counts
    return replace(response, values=values, extras=extras)


def residual_df(fit: Fit) -> float:
    if fit.response is None or fit.spec.family is not families.POISSON:
        return fit.nobs - fit.k
    uncounted = as_frequencies(fit.response, fit.spec.family).counts - fit.response.counts
    return fit.nobs + float(uncounted.sum()) - fit.k


def dispersion_ratio(fit: Fit, method: str) -> float:
    assert fit.residuals
    residuals, parameters = fit.residuals, fit.solution().parameters[0]
    total = residuals.deviance if method == "deviance" else residuals.pearson
    correction = 1 + residuals.skew(parameters) if method == "fletcher" else 1
    return total(parameters) / residual_df(fit) / correction


class Excess(NamedTuple):
    """Overdispersion that a ranking does not allow for: Pearson's ĉ, and its residual df."""

    c_hat: float
    df: float


def plain_excess(best: Fit, largest: Fit) -> Excess | None:
    """What neither the best model nor the largest explains."""
    if obstacle(best):
        return None
    fits = [fit for fit in (best, largest) if not obstacle(fit)]
    least = min(Excess(dispersion_ratio(fit, "pearson"), residual_df(fit)) for fit in fits)
    if not least.c_hat > PLAIN_C_HAT:
        return None
    from scipy.special import chdtrc

    return least if chdtrc(least.df, least.c_hat * least.df) < PLAIN_P else None
