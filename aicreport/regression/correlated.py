"""A generalised least-squares model's rows, and the intervals of its correlation."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..kernels import Array
from ..kernels.correlated.errors import IntervalScale
from ..kernels.correlated.gls import Gls
from ..kernels.correlated.uncertainty import Uncertainty
from ..kernels.differences import slopes_along
from ..kernels.objective import Objective
from ..model.protocols import ResidualKind
from ..model.random import WIDEST, Component, Interval
from .data import ModelData
from .observations import drawn_effects, random_part


@dataclass(eq=False)
class GlsObservations:
    data: ModelData
    objective: Gls
    parameters: Array

    @cached_property
    def point(self) -> Array:
        """Of the correlation."""
        return self.objective.points(self.parameters)[self.objective.of_errors]

    @cached_property
    def sds(self) -> Array:
        gls = self.objective
        relative = gls.relative_sds(gls.points(self.parameters[None]))[0]
        return relative * np.exp(gls.log_variances(self.parameters) / 2)

    def means(self, conditional: bool = True) -> Array:
        design, offset = self.objective.equations[0]
        fixed = design @ self.parameters[: design.shape[1]] + (0 if offset is None else offset)
        return fixed + (random_part(self.objective, self.parameters) if conditional else 0)

    def whiten(self, columns: Array) -> Array:
        """Rows by columns, times the inverse root of the errors' covariance given any effects."""
        scaled = (columns.T / self.sds)[None]
        return self.objective.errors.whiten(self.point[None], scaled).columns[0].T.copy()

    def residuals(self, kind: ResidualKind, generator: np.random.Generator) -> Array:
        errors = self.data.y - self.means()
        if kind is ResidualKind.RESPONSE:
            return errors
        if kind is ResidualKind.PEARSON:
            return errors / self.sds / np.sqrt(self.objective.errors.variances(self.point))
        return self.whiten(errors[:, None])[:, 0]

    def simulate(self, nsim: int, generator: np.random.Generator, conditional: bool) -> Array:
        gls = self.objective
        noise = generator.standard_normal((nsim, len(self.sds)))
        drawn = self.means(conditional) + self.sds * gls.errors.colour(self.point, noise)
        return (
            drawn if conditional else drawn + drawn_effects(gls, self.parameters, nsim, generator)
        )


def correlation_components(data: ModelData, gls: Gls, parameters: Array) -> list[Component]:
    named = data.spec.correlation.parameters if data.spec.correlation else []
    values = gls.errors.values(gls.points(parameters)[gls.of_errors])
    return [Component(name, value) for name, value in zip(named, values.tolist(), strict=True)]


def correlation_intervals(
    data: ModelData, gls: Objective, parameters: Array, root: Array, z: float
) -> list[Interval]:
    """Wald intervals on nlme's scales. That of λ or α is from its profile, which can be skewed."""
    if not isinstance(gls, Gls) or not gls.errors.size:
        return []
    errors, components = gls.errors, correlation_components(data, gls, parameters)
    if IntervalScale.PROFILE in errors.scales:
        limits = Uncertainty(gls, parameters).profile_limits(z**2 / 2)
        return [Interval(components[0], *(errors.limit(limit) for limit in limits))]

    def symmetric(vector: Array) -> Array:
        values = errors.values(gls.points(vector)[gls.of_errors])
        return np.array([s.forward(v) for s, v in zip(errors.scales, values, strict=True)])

    margins = z * np.linalg.norm(slopes_along(symmetric, parameters, root.T), axis=-1)
    point, intervals = gls.points(parameters)[gls.of_errors], []
    for index, (component, centre) in enumerate(
        zip(components, symmetric(parameters), strict=True)
    ):
        inside = margins[index] < WIDEST and not errors.folds[index].at_edge(point[index])
        ends = centre + np.array([-1, 1]) * (margins[index] if inside else math.nan)
        intervals.append(Interval(component, *errors.scales[index].back(ends).tolist()))
    return intervals
