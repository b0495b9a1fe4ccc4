"""The fitted distribution of each row: its mean, its residuals, and draws from it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..families.accelerated import LogTime
from ..families.base import Parameter
from ..kernels import Array
from ..kernels.density import first_column
from ..kernels.mixed.gaussian import GaussianMixed
from ..kernels.mixed.objective import MixedObjective
from ..kernels.mixed.structure import applied
from ..kernels.objective import Objective
from ..kernels.sums import arguments_of
from ..kernels.survival import Cox
from ..model.protocols import ResidualKind
from ..model.response import Extra
from .data import ModelData

LEAST_TAIL = 1e-15  # a distribution function tells no smaller tail from zero


def constants_of(data: ModelData, objective: Objective, parameters: Array) -> Array:
    """The density's arguments that have no equation, for each row of parameters."""
    width = sum(design.shape[1] for design, _ in objective.equations)
    end = parameters.shape[1] - (data.structure.size if data.mean.random else 0)
    constants = parameters[:, width:end]
    if isinstance(objective, GaussianMixed):  # whose variance is that of a row of the mean weight
        return constants + math.log(objective.weights.mean())
    if data.scale is not None:
        return np.full((len(parameters), 1), math.log(data.scale))
    return constants


def family_parameters(
    data: ModelData, objective: Objective, parameters: Array
) -> dict[Parameter, Array]:
    """Those that are one number each, as they are reported, for each row of parameters."""
    named = data.family.parameters[data.dispersion is not None :]
    pairs = zip(named, constants_of(data, objective, parameters).T, strict=False)
    return {parameter: parameter.value(argument) for parameter, argument in pairs}


def random_part(objective: Objective, parameters: Array) -> Array | float:
    """What any conditional modes add to each row's linear predictor."""
    if not isinstance(objective, MixedObjective):
        return 0.0
    return applied(objective.structure.design, objective.modes(parameters)[None])[0]


def drawn_effects(
    objective: Objective, parameters: Array, nsim: int, generator: np.random.Generator
) -> Array | float:
    """What any new random effects add to each row's linear predictor: simulations by rows."""
    if not isinstance(objective, MixedObjective):
        return 0.0
    scale, added = (
        objective.scales(parameters[None])[0],
        np.zeros((nsim, objective.structure.n_rows)),
    )
    for term, variances in objective.structure.split(objective.variances(parameters[None])):
        effects = generator.standard_normal((nsim, term.n_groups, term.width))
        effects = effects @ (scale * term.root(variances)[0].T)
        added += np.einsum("snw,nw->sn", effects[:, term.codes], term.columns)
    return added


def normal_scores(below: Array, at_most: Array, generator: np.random.Generator) -> Array:
    """Randomised quantile residuals, from the ends of each row's step in its distribution."""
    from scipy.special import ndtri

    uniform = below + generator.random(len(below)) * (at_most - below)
    return ndtri(np.clip(uniform, LEAST_TAIL, 1 - LEAST_TAIL))


def hazard_residuals(
    hazard: Array, event: Array, kind: ResidualKind, generator: np.random.Generator
) -> Array:
    """From each row's cumulative hazard. On the response scale they are martingale residuals."""
    if kind is ResidualKind.QUANTILE:
        failed = -np.expm1(-hazard)
        return normal_scores(failed, np.where(event > 0, failed, 1.0), generator)
    spread = 1.0 if kind is ResidualKind.RESPONSE else np.sqrt(np.where(hazard > 0, hazard, 1))
    return (event - hazard) / spread


@dataclass(eq=False)
class DensityObservations:
    data: ModelData
    objective: Objective
    parameters: Array

    @cached_property
    def random_part(self) -> Array | float:
        return random_part(self.objective, self.parameters)

    def arguments(self, added: Array | float) -> list[Array]:
        """The density's, with something ``added`` to the first."""
        data, parameters = self.data, self.parameters[None]
        equations = [submodel.equation for submodel in data.submodels]
        first, *others = (eta[0] for eta in arguments_of(equations, parameters)[: len(equations)])
        others += list(constants_of(data, self.objective, parameters).T)
        if data.precisions is not None:
            others[-1] = others[-1] - np.log(data.precisions)
        return [first + added, *others]

    def means(self, conditional: bool = True) -> Array:
        return self.data.density.mean(self.arguments(self.random_part if conditional else 0.0))

    def residuals(self, kind: ResidualKind, generator: np.random.Generator) -> Array:
        data, density, arguments = self.data, self.data.density, self.arguments(self.random_part)
        if isinstance(density, LogTime):
            hazard = density.cumulative_hazard(data.y, arguments)
            return hazard_residuals(hazard, data.y[:, 1], kind, generator)
        if kind is ResidualKind.QUANTILE:
            return normal_scores(*density.cdf(data.y, arguments), generator)
        if data.spec.categorical:
            mean = density.mean(arguments)
            observed, variance = data.y[:, None] == np.arange(mean.shape[1]), mean * (1 - mean)
        elif kind is ResidualKind.RESPONSE:
            return data.response.values / data.response.trials - density.mean(arguments)
        else:
            observed, (mean, variance) = first_column(data.y), density.moments(data.y, arguments)
            variance = variance if data.weights is None else variance / data.weights
        return (observed - mean) / (1 if kind is ResidualKind.RESPONSE else np.sqrt(variance))

    def simulate(self, nsim: int, generator: np.random.Generator, conditional: bool) -> Array:
        added = np.zeros((nsim, len(self.data.y)))
        if conditional:
            added += self.random_part
        else:
            added += drawn_effects(self.objective, self.parameters, nsim, generator)
        first, *others = self.arguments(added)
        if self.data.spec.categorical:  # whose chances are stacked, and so must have one shape
            others = [other + 0 * first if other.size > 1 else other for other in others]
        return self.data.density.draw(self.data.y, [first, *others], generator).astype(float)


@dataclass(eq=False)
class HazardObservations:
    """Of a Cox model. A simulated row that outlives its stratum's last event is infinite."""

    data: ModelData
    objective: Objective
    parameters: Array

    def means(self, conditional: bool = True) -> Array:
        """The log hazard, relative to predictors of zero."""
        return arguments_of([self.data.mean.equation], self.parameters[None])[0][0]

    def residuals(self, kind: ResidualKind, generator: np.random.Generator) -> Array:
        assert isinstance(self.objective, Cox)
        event = self.data.response.extras[Extra.CENSORING]
        return hazard_residuals(self.objective.expected(self.parameters), event, kind, generator)

    def simulate(self, nsim: int, generator: np.random.Generator, conditional: bool) -> Array:
        cox, entry = self.objective, self.data.response.extras.get(Extra.ENTRY)
        assert isinstance(cox, Cox)
        risks, baseline = cox.baseline(self.parameters)
        times = generator.exponential(size=(nsim, len(risks))) / risks
        for stratum in range(cox.strata.max() + 1):
            rows, sets = cox.strata == stratum, cox.sets.strata == stratum
            moments, hazard = cox.sets.times[sets], baseline[sets]
            passed = 0 if entry is None else np.searchsorted(moments, entry[rows], "right")
            reached = np.searchsorted(hazard, times[:, rows] + np.append(0, hazard)[passed])
            times[:, rows] = np.append(moments, np.inf)[reached]
        return times
