"""Nakagawa's R², with Johnson's extension to random slopes."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .. import families
from ..kernels import Array
from ..kernels.maximise import maximise
from ..kernels.mixed.laplace import LaplaceMixed
from ..kernels.objective import Equation, Objective, Solutions
from ..model.spec import Link
from .data import ModelData
from .effects import Effects
from .observations import family_parameters

# The variance of the distribution whose cumulative function is the inverse of each link.
LATENT_VARIANCES = {
    Link.LOGIT: math.pi**2 / 3,
    Link.PROBIT: 1.0,
    Link.CLOGLOG: math.pi**2 / 6,
    Link.LOGLOG: math.pi**2 / 6,
}
# The links under which each family's noise has a known variance on the scale of the link.
LINKS = {
    families.GAUSSIAN: {Link.IDENTITY},
    families.BETA: {Link.LOGIT},
    **dict.fromkeys((families.BINOMIAL, families.ORDINAL), set(LATENT_VARIANCES)),
    **dict.fromkeys(
        (families.GAMMA, families.POISSON, families.NEGATIVE_BINOMIAL, families.NBINOM1), {Link.LOG}
    ),
}


def mixed_statistics(
    data: ModelData, objective: Objective, effects: Effects | None
) -> MixedStatistics | None:
    known = data.mean.link in LINKS.get(data.family, ())
    plain = data.dispersion is None and data.truncation is None
    return MixedStatistics(data, objective, effects) if known and plain else None


@dataclass(eq=False)
class MixedStatistics:
    """Shares of the variance of the linear predictor and the noise, on the scale of the link."""

    data: ModelData
    objective: Objective
    effects: Effects | None

    keys = ("r2_marginal", "r2_conditional")

    def values(self, solutions: Solutions) -> Mapping[str, Array]:
        design, parameters = self.objective.equations[0].design, solutions.parameters
        # The triangular factor keeps the digits that a covariance matrix of raw columns loses.
        root = np.asarray(np.linalg.qr(design - design.mean(0), mode="r"))
        fixed = ((parameters[:, : design.shape[1]] @ root.T) ** 2).sum(1) / (len(design) - 1)
        by_group, by_row = _random_variances(self.effects, parameters)
        explained = fixed + by_group
        dispersions = family_parameters(self.data, self.objective, parameters).values()
        total = explained + by_row + self._noise(next(iter(dispersions), np.ones(1)))
        return dict(zip(self.keys, (fixed / total, explained / total), strict=True))

    def _noise(self, dispersion: Array) -> Array | float:
        from scipy.special import polygamma

        match self.data.family:
            case families.GAUSSIAN:
                return dispersion**2
            case families.BINOMIAL | families.ORDINAL:
                return LATENT_VARIANCES[self.data.mean.link] / np.mean(self.data.response.trials)
            case families.BETA:
                mean = self.data.response.values.mean()
                return polygamma(1, mean * dispersion) + polygamma(1, (1 - mean) * dispersion)
            case families.GAMMA:
                relative_variance = dispersion**2
            case families.NEGATIVE_BINOMIAL:
                relative_variance = 1 / self._mean_count + 1 / dispersion
            case families.NBINOM1:
                relative_variance = (1 + dispersion) / self._mean_count
            case _:
                relative_variance = dispersion / self._mean_count
        return polygamma(1, 1 / relative_variance)

    @cached_property
    def _mean_count(self) -> float:
        """From the model with only an intercept and the same random effects."""
        if self.effects is None:
            return float(np.average(self.data.y, weights=self.data.response.counts))
        own = self.effects.objective
        assert isinstance(own, LaplaceMixed)
        null = replace(
            own, equations=[Equation(np.ones((len(own.y), 1)))], density=own.density.uninflated
        )
        parameters = maximise(null).parameters
        spread = _random_variances(replace(self.effects, objective=null), parameters).sum(0)
        return float(np.exp(parameters[0, 0] + spread[0] / 2))


def _random_variances(effects: Effects | None, parameters: Array) -> Array:
    """The mean variance that the effects of groups add to a row, and that its own effect adds.

    An effect for each observation is residual variance (Nakagawa et al. 2017).
    """
    variances = np.zeros((2, len(parameters)))
    if effects is not None:
        for named, matrices in zip(effects.named, effects.covariances(parameters), strict=True):
            z, of_one_row = named.term.values, named.term.n_groups == len(named.term.codes)
            variances[int(of_one_row)] += (matrices * (z.T @ z)).sum((1, 2)) / len(z)
    return variances
