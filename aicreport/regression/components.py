"""Intervals for a model's SDs, correlations and dispersions."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..kernels import Array
from ..kernels.differences import slopes_along
from ..kernels.mixed.gaussian import GaussianMixed
from ..model.estimates import Estimates, inverse_root
from ..model.random import SD, Component
from .observations import constants_of
from .regression import Regression

WIDEST = 20.0  # a margin beyond this, on a log scale, is that of an estimate at its edge


class Interval(NamedTuple):
    """Its limits are NaN where the estimate is at the edge of its range."""

    component: Component
    lower: float
    upper: float


@np.errstate(all="ignore")
def component_intervals(
    regression: Regression, estimates: Estimates, level: float
) -> list[Interval]:
    """Wald intervals on scales without bounds, as in glmmTMB. A linear model's is exact."""
    from scipy.special import chdtri, ndtri

    data, objective, parameters = regression.data, regression.objective, estimates.parameters
    if math.isfinite(estimates.df) and estimates.df > 0:
        (component,) = regression.dispersions(parameters)
        squares, tail = component.value**2 * regression.nobs(), (1 - level) / 2
        degrees = [estimates.df, *chdtri(estimates.df, [tail, 1 - tail])]
        value, lower, upper = (math.sqrt(squares / df) for df in degrees)
        return [Interval(component._replace(value=value), lower, upper)]
    root, z = _root(regression, estimates), ndtri((1 + level) / 2)
    intervals = _spreads(regression, parameters, root, z)
    arguments = constants_of(data, objective, parameters[None])[0]
    for at, component in enumerate(regression.dispersions(parameters)):
        slot = len(estimates.columns) + at
        known = data.scale is None and not (
            estimates.unknown is not None and estimates.unknown[slot]
        )
        margin = z * np.linalg.norm(root[slot]) if known else math.nan
        limits = np.sort(component.quantity.value(arguments[at] + np.array([-margin, margin])))
        intervals.append(Interval(component, *limits.tolist()))
    return intervals


def _root(regression: Regression, estimates: Estimates) -> Array:
    """A linear mixed model's fit keeps only a rough information on its variances."""
    if not isinstance(regression.objective, GaussianMixed):
        return estimates.root
    width = len(estimates.columns)
    information = regression.objective.evaluate(estimates.parameters[None]).information[0]
    return np.pad(inverse_root(information[width:, width:])[0], [(width, 0), (0, 0)])


def _spreads(regression: Regression, parameters: Array, root: Array, z: float) -> list[Interval]:
    if (effects := regression.effects) is None:
        return []
    components = [each for each in effects.components(parameters) if each.block]
    is_sd = np.array([each.quantity == SD for each in components])

    def unbounded(point: Array) -> Array:
        values = np.array([each.value for each in effects.components(point) if each.block])
        return np.where(is_sd, np.log(values), np.arctanh(values))

    margins = z * np.linalg.norm(slopes_along(unbounded, parameters, root.T), axis=1)
    ends = unbounded(parameters) + np.outer([-1, 1], np.where(margins < WIDEST, margins, np.nan))
    lower, upper = np.where(is_sd, np.exp(ends), np.tanh(ends)).tolist()
    return [Interval(*each) for each in zip(components, lower, upper, strict=True)]
