"""Intervals for a model's SDs, correlations and dispersions."""

from __future__ import annotations

import math

import numpy as np

from ..kernels import Array
from ..kernels.correlated.gls import Gls
from ..kernels.correlated.uncertainty import Uncertainty
from ..kernels.differences import slopes_along
from ..kernels.mixed.gaussian import GaussianMixed
from ..model.estimates import Estimates, inverse_root
from ..model.random import SD, WIDEST, Interval
from .correlated import correlation_intervals
from .observations import constants_of
from .regression import Regression


@np.errstate(all="ignore")
def component_intervals(
    regression: Regression, estimates: Estimates, level: float
) -> list[Interval]:
    """Wald intervals on scales without bounds, as in glmmTMB. A linear model's is exact."""
    from scipy.special import chdtri, ndtri

    data, objective, parameters = regression.data, regression.objective, estimates.parameters
    if regression.spec.linear and 0 < estimates.df < math.inf:
        (component,) = regression.dispersions(parameters)
        squares, tail = component.value**2 * regression.nobs(), (1 - level) / 2
        degrees = [estimates.df, *chdtri(estimates.df, [tail, 1 - tail])]
        value, lower, upper = (math.sqrt(squares / df) for df in degrees)
        return [Interval(component._replace(value=value), lower, upper)]
    root, z = _root(regression, estimates), ndtri((1 + level) / 2)
    intervals = _spreads(regression, parameters, root, z)
    arguments = constants_of(data, objective, parameters[None])[0]
    correlations = correlation_intervals(data, objective, parameters, root, z)
    dispersions = regression.dispersions(parameters)
    for at, component in enumerate(dispersions[: len(dispersions) - len(correlations)]):
        slot = len(estimates.columns) + at
        known = data.scale is None and not (
            estimates.unknown is not None and estimates.unknown[slot]
        )
        margin = z * np.linalg.norm(root[slot]) if known else math.nan
        limits = np.sort(component.quantity.value(arguments[at] + np.array([-margin, margin])))
        intervals.append(Interval(component, *limits.tolist()))
    return intervals + correlations


def _root(regression: Regression, estimates: Estimates) -> Array:
    """A linear mixed model's fit keeps only a rough information on its variances."""
    if isinstance(regression.objective, Gls):
        return Uncertainty(regression.objective, estimates.parameters).root()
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
