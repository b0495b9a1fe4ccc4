"""statsmodels' families and links as ours."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from statsmodels.genmod import families as theirs
from statsmodels.genmod.families import links as their_links

from ... import families
from ...errors import UnsupportedModelError
from ...kernels import Array, links
from ...model.response import is_whole
from ...model.spec import Family, Link

LINK_CLASSES = {
    Link.IDENTITY: their_links.Identity,
    Link.LOG: their_links.Log,
    Link.LOGIT: their_links.Logit,
    Link.PROBIT: their_links.Probit,
    Link.CLOGLOG: their_links.CLogLog,
    Link.LOGLOG: their_links.LogLog,
    Link.CAUCHIT: their_links.Cauchy,
    Link.INVERSE: their_links.InversePower,
    Link.INVERSE_SQUARE: their_links.InverseSquared,
    Link.SQUARE_ROOT: their_links.Sqrt,
}
# SciPy's distributions whose cumulative functions are the inverses of links.
LATENT_DISTRIBUTIONS = {
    Link.PROBIT: "norm",
    Link.LOGIT: "logistic",
    Link.CAUCHIT: "cauchy",
    Link.CLOGLOG: "gumbel_l",
    Link.LOGLOG: "gumbel_r",
}
FAMILY_CLASSES = {
    families.GAUSSIAN: theirs.Gaussian,
    families.POISSON: theirs.Poisson,
    families.BINOMIAL: theirs.Binomial,
    families.GAMMA: theirs.Gamma,
    families.INVERSE_GAUSSIAN: theirs.InverseGaussian,
}
_TWEEDIE_LIMITS = {0: theirs.Gaussian, 2: theirs.Gamma, 3: theirs.InverseGaussian}


class ReadLink(NamedTuple):
    kind: Link
    function: links.LinkFunction
    name: str

    @classmethod
    def of(cls, kind: Link) -> ReadLink:
        return cls(kind, links.FUNCTIONS[kind], kind.value)

    @property
    def variant(self) -> tuple[object, ...]:
        return (("link", self.name),) if self.kind is Link.OTHER else ()


def link_of(link: Any) -> ReadLink:
    """A link that we have no kernel for is used as it is."""
    cls = type(link)
    if cls.__module__ == their_links.__name__:
        if isinstance(link, their_links.Power):
            function = links.Power(link.power)
            kinds = (ReadLink.of(k) for k, known in links.FUNCTIONS.items() if known == function)
            return next(kinds, ReadLink(Link.OTHER, function, f"power {link.power:g}"))
        if cls is their_links.CDFLink:
            return link_of_distribution(link.dbn)
        # The lower-case names are subclasses that change nothing.
        for kind, known in LINK_CLASSES.items():
            if known is (cls.__base__ if cls.__name__.islower() else cls):
                return ReadLink.of(kind)
    return ReadLink(Link.OTHER, link, cls.__name__.lower())


def link_of_distribution(distribution: Any) -> ReadLink:
    """The link whose inverse is a SciPy distribution's CDF."""
    name = getattr(distribution, "name", None) or type(distribution).__name__
    for kind, known in LATENT_DISTRIBUTIONS.items():
        if known == name:
            return ReadLink.of(kind)
    return ReadLink(Link.OTHER, their_links.CDFLink(distribution), name)


def family_of(family: Any) -> tuple[Family, dict[str, float]]:
    """With any of its parameters that statsmodels holds fixed."""
    cls = type(family)
    if cls is theirs.NegativeBinomial:
        return families.NEGATIVE_BINOMIAL, {"alpha": float(family.alpha)}
    if cls is theirs.Tweedie:
        power = family.var_power
        if not family.eql and 1 < power < 2:
            return families.TWEEDIE, {"power": float(power)}
        if family.eql or power not in _TWEEDIE_LIMITS:
            raise UnsupportedModelError(
                f"a Tweedie fit with var_power={power:g} and eql={family.eql} is a "
                "quasi-likelihood. Use a power between 1 and 2 with eql=False, or a Poisson "
                "family with c_hat= for QAICc."
            )
        cls = _TWEEDIE_LIMITS[power]
    if cls not in FAMILY_CLASSES.values():
        raise UnsupportedModelError(
            f"its family, {cls.__name__}, is not one of statsmodels' own. Describe it as "
            "Fit(loglik=, k=, nobs=)."
        )
    return next(ours for ours, known in FAMILY_CLASSES.items() if known is cls), {}


def require_counts(values: Array) -> None:
    if not is_whole(values) or np.any(values < 0):
        raise UnsupportedModelError(
            "its response is not a count, so the fit is a quasi-likelihood. Model the counts "
            "with exposure=, or use a Gamma or Tweedie family."
        )


def require_in_range(family: Family, values: Array) -> None:
    """statsmodels fits a gamma model to zeros, at which the density has no logarithm."""
    positive = family in (families.GAMMA, families.INVERSE_GAUSSIAN)
    least = values.min(initial=np.inf)
    if (positive and least <= 0) or (family is families.TWEEDIE and least < 0):
        raise UnsupportedModelError(
            f"its response holds {least:g}, which the {family.name} distribution cannot give. "
            "Use a Tweedie family for amounts with zeros, or a Gaussian one."
        )


def binomial_trials(y: Array, trials: Array, weights: Array, counts: Array) -> tuple[Array, Array]:
    """Each row's trials and frequency, however statsmodels was told of them."""
    if (trials * weights == 1).all() and ((y == 0) | (y == 1)).all():
        return np.ones(len(y)), counts
    if np.any(trials != 1) and is_whole(weights):
        candidates = [(trials, counts * weights)]
    else:
        candidates = [(trials * weights, counts), (trials * weights * counts, np.ones(len(y)))]
    for total, frequency in candidates:
        if is_whole(total) and is_whole(y * total) and 0 <= y.min() <= y.max() <= 1:
            return np.round(total), frequency
    raise UnsupportedModelError(
        "its response and weights are not whole numbers of successes and trials, so the fit is a "
        "quasi-likelihood. Give two columns (successes, failures), or use BetaModel for "
        "continuous proportions."
    )
