"""How well a regression fits."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .. import families
from ..kernels import Array
from ..kernels.exponential import NegativeBinomialFamily
from ..kernels.glm import Glm
from ..kernels.least_squares import basis_of
from ..kernels.links import LOG
from ..kernels.maximise import maximise
from ..kernels.objective import Equation, Objective, Solutions
from ..model.protocols import Statistics
from ..model.response import Extra, Response
from ..model.spec import Link, Measure, Spec, Zeros
from .data import ModelData
from .objectives import glm_of
from .observations import random_part


@dataclass(eq=False)
class ConditionalResiduals:
    """Of a Poisson or binomial model, about means that hold any random effects' modes."""

    data: ModelData
    objective: Objective

    def _fitted(self, parameters: Array) -> tuple[Glm, Array]:
        glm, data = self.objective, self.data
        if not isinstance(glm, Glm):
            family = data.family.glm and data.family.glm()
            assert family
            offset = random_part(self.objective, parameters) + np.zeros(len(data.y))
            glm = glm_of(
                data, family, offset if data.mean.offset is None else offset + data.mean.offset
            )
        return glm, glm.fitted(parameters)

    def pearson(self, parameters: Array) -> float:
        glm, mu = self._fitted(parameters)
        return float(glm.pearson(mu))

    def deviance(self, parameters: Array) -> float:
        glm, mu = self._fitted(parameters)
        return float(glm.deviance(mu))

    def skew(self, parameters: Array) -> float:
        glm, mu = self._fitted(parameters)
        skew = glm.family.variance_slope(mu) * (glm.y - mu) / glm.family.variance(mu)
        return float(np.average(skew, weights=glm.counts))


def statistics_of(
    objective: Objective, spec: Spec, design: Array, response: Response, nobs: float
) -> Statistics:
    if isinstance(objective, Glm):
        kind = LinearStatistics if objective.linear else GlmStatistics
        return kind(objective, spec, design, response, nobs)
    plain = spec.zeros is Zeros.ORDINARY and spec.link is Link.LOG and not spec.variant
    if plain and len(objective.equations) == 1 and spec.family is families.NEGATIVE_BINOMIAL:
        return NegativeBinomialStatistics(objective, spec, design, response, nobs)
    return LikelihoodStatistics(objective, spec, design, response, nobs)


@dataclass(eq=False)
class LikelihoodStatistics:
    """Against the model with only the offset, and an intercept where the design spans one."""

    objective: Objective
    spec: Spec
    design: Array
    response: Response
    nobs: float

    @property
    def keys(self) -> tuple[str, ...]:
        return ("r2",)

    @cached_property
    def null(self) -> tuple[Objective, Solutions]:
        constants = [
            Equation(np.ones((len(design), int(self._spans_one(design)))), offset)
            for design, offset in self.objective.equations
        ]
        objective = self.objective.with_equations(constants)
        return objective, maximise(objective)

    def _spans_one(self, design: Array) -> bool:
        with_ones = np.column_stack([design, np.ones(len(design))])
        spanned = basis_of(with_ones).shape[1] == basis_of(design).shape[1]
        return spanned and not self.spec.implicit_intercept

    def values(self, solutions: Solutions) -> Mapping[str, Array]:
        """Nagelkerke's R². A density has no greatest likelihood to scale by: Cox and Snell's."""
        null = self.null[1].loglik[0]
        explained = -np.expm1(2 * (null - solutions.loglik) / self.nobs)
        spec = self.spec
        continuous = spec.measure in (Measure.DENSITY, Measure.MIXED) or spec.link is Link.LOG_TIME
        return {"r2": explained if continuous else explained / -np.expm1(2 * null / self.nobs)}


class GlmStatistics(LikelihoodStatistics):
    @property
    def keys(self) -> tuple[str, ...]:
        return "r2", "deviance_explained"

    def unexplained(self, solutions: Solutions) -> Array:
        null, found = self.null
        assert isinstance(self.objective, Glm) and isinstance(null, Glm)
        deviances = [_deviance(self.objective, each) for each in solutions.parameters]
        return np.array(deviances) / _deviance(null, found.parameters[0])

    def values(self, solutions: Solutions) -> Mapping[str, Array]:
        return {**super().values(solutions), "deviance_explained": 1 - self.unexplained(solutions)}


class LinearStatistics(GlmStatistics):
    @property
    def keys(self) -> tuple[str, ...]:
        return "r2", "adj_r2", "deviance_explained"

    def values(self, solutions: Solutions) -> Mapping[str, Array]:
        null, extra = self.null[1], self.objective.n_extra
        # With an estimated variance, the likelihood alone gives the sum of squares.
        left = (
            np.exp(2 * (null.loglik - solutions.loglik) / self.nobs)
            if extra
            else self.unexplained(solutions)
        )
        adjusted = left * (self.nobs - null.k + extra) / (self.nobs - solutions.k + extra)
        return {"r2": 1 - left, "adj_r2": 1 - adjusted, "deviance_explained": 1 - left}


class NegativeBinomialStatistics(GlmStatistics):
    def unexplained(self, solutions: Solutions) -> Array:
        """Both deviances are at each model's own dispersion, as in R's glm.nb."""
        (design, offset), ones = self.objective.equations[0], np.ones(len(self.design))
        weights, found = self.response.extras.get(Extra.WEIGHTS, ones), []
        for parameters in solutions.parameters:
            family = NegativeBinomialFamily(self.spec.fixed_dispersion or np.exp(parameters[-1]))
            shift = 0 * ones if offset is None else offset
            glm = Glm(
                design, self.response.values, weights, self.response.counts, shift, family, LOG
            )
            null = glm.with_equations(self.null[0].equations)
            left = _deviance(glm, parameters[: design.shape[1]])
            found.append(left / _deviance(null, maximise(null).parameters[0]))
        return np.array(found)


def _deviance(glm: Glm, parameters: Array) -> float:
    return float(glm.deviance(glm.fitted(parameters)))
