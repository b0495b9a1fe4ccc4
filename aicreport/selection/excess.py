"""How much more a Poisson or binomial response varies than its model allows."""

from __future__ import annotations

from typing import NamedTuple

from .. import families
from ..model.fit import Fit
from ..model.response import Extra

# Counts are plainly overdispersed when ĉ is large enough to matter, and is not chance.
PLAIN_C_HAT, PLAIN_P = 1.5, 0.001


def obstacle(fit: Fit) -> str:
    """Why ĉ cannot be estimated, if it cannot."""
    if fit.residuals is None or fit.response is None:
        return (
            "c-hat is estimated only for fitted Poisson and binomial regressions. Other "
            "families have their own dispersion parameter, so rank them without c_hat."
        )
    if fit.spec.family is families.BINOMIAL and Extra.TRIALS not in fit.response.extras:
        return (
            "ungrouped binary data say nothing about overdispersion. Group the rows into "
            "successes and failures, or leave c_hat at 1."
        )
    return "it has no residual degrees of freedom. Use fewer terms." if fit.nobs <= fit.k else ""


def dispersion_ratio(fit: Fit, method: str) -> float:
    assert fit.residuals
    residuals, parameters = fit.residuals, fit.solution().parameters[0]
    total = residuals.deviance if method == "deviance" else residuals.pearson
    correction = 1 + residuals.skew(parameters) if method == "fletcher" else 1
    return total(parameters) / (fit.nobs - fit.k) / correction


class Excess(NamedTuple):
    """Overdispersion that a ranking does not allow for: Pearson's ĉ, and its residual df."""

    c_hat: float
    df: float


def plain_excess(best: Fit, largest: Fit) -> Excess | None:
    """What neither the best model nor the largest explains."""
    if obstacle(best):
        return None
    fits = [fit for fit in (best, largest) if not obstacle(fit)]
    least = min(Excess(dispersion_ratio(fit, "pearson"), fit.nobs - fit.k) for fit in fits)
    if not least.c_hat > PLAIN_C_HAT:
        return None
    from scipy.special import chdtrc

    return least if chdtrc(least.df, least.c_hat * least.df) < PLAIN_P else None
