"""Intervals for a model's SDs, correlations and dispersions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..kernels import Array
from ..kernels.correlated.gls import Gls
from ..kernels.correlated.uncertainty import Uncertainty
from ..kernels.differences import slopes_along
from ..kernels.mixed.gaussian import GaussianMixed
from ..model.estimates import Estimates, inverse_root
from ..model.random import SD, WIDEST, Component, Interval
from ..refit.profiles import RestrictedProfile, Sought
from .correlated import correlation_intervals
from .effects import Effects
from .observations import constants_of
from .regression import Regression

# Rows and cross-products, times parameters, times SDs and correlations. Profiles of this size take
# a few seconds.
MOST_PROFILED_CELLS = 1_000_000


def components_of(regression: Regression, estimates: Estimates) -> Sequence[Component]:
    """A linear model's residual SD is on its residual degrees of freedom."""
    if regression.effects:
        return regression.effects.components(estimates.parameters)
    components = regression.dispersions(estimates.parameters)
    if not _is_exact(regression, estimates):
        return components
    return [
        components[0]._replace(
            value=components[0].value * math.sqrt(regression.nobs() / estimates.df)
        )
    ]


def _is_exact(regression: Regression, estimates: Estimates) -> bool:
    return regression.spec.linear and 0 < estimates.df < math.inf


def is_profiled(regression: Regression) -> bool:
    """Whether the default intervals of its random effects' spreads are from profiles."""
    if regression.effects is None:
        return False
    structure, objective = regression.data.structure, regression.effects.objective
    size = (objective.width + objective.n_extra) * structure.size
    return (structure.n_rows + structure.n_products) * size <= MOST_PROFILED_CELLS


@np.errstate(all="ignore")
def component_intervals(
    regression: Regression, estimates: Estimates, level: float, profiled: bool
) -> list[Interval]:
    """Unless ``profiled`` or exact, Wald intervals on scales without bounds, as in glmmTMB."""
    from scipy.special import chdtri, ndtri

    data, objective, parameters = regression.data, regression.objective, estimates.parameters
    if _is_exact(regression, estimates):
        (component,), tail = components_of(regression, estimates), (1 - level) / 2
        limits = component.value * np.sqrt(estimates.df / chdtri(estimates.df, [tail, 1 - tail]))
        return [Interval(component, *limits.tolist())]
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
    if profiled and regression.effects:
        profile = RestrictedProfile(regression.effects.objective, parameters)
        count = sum(interval.component.block is not None for interval in intervals)
        intervals[:count] = _profiled(profile, regression.effects, parameters, intervals[:count], z)
        if isinstance(objective, GaussianMixed | Gls) and data.dispersion is None:
            intervals[count] = _profiled_residual(profile, intervals[count], z)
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


def _profiled(
    profile: RestrictedProfile, effects: Effects, parameters: Array, wald: list[Interval], z: float
) -> list[Interval]:
    """Wald's limit stands in for one that is not found. Every interval holds its estimate.

    An SD is profiled as half the log of 1 + (SD / noise)², where the noise is that in one group's
    effect: on that scale the likelihood is nearly quadratic, and is smooth at zero.
    """
    shared, components = replace(effects, objective=profile.objective), [w.component for w in wald]
    entries = [_entry(effects, component) for component in components]
    is_sd = np.array([row == column for _, row, column in entries])
    terms = [effects.named[term].term for term, _, _ in entries]
    n_groups = np.array([term.n_groups for term in terms])
    information = [
        profile.row_information @ term.values[:, row] ** 2 / term.n_groups
        for term, (_, row, _) in zip(terms, entries, strict=True)
    ]
    noise = effects.objective.scales(parameters[None])[0] / np.sqrt(information)

    def scaled(points: Array) -> Array:
        matrices = shared.covariances(points)
        first, second, both = np.transpose(
            [matrices[term][:, [a, b, a], [a, b, b]] for term, a, b in entries], (2, 1, 0)
        )
        correlations = np.nan_to_num(both / np.sqrt(first * second))
        return np.where(is_sd, np.log1p(first / noise**2) / 2, correlations)

    limits = np.where(is_sd[:, None], [0.0, np.inf], [-1.0, 1.0])

    def find(chosen: Array) -> None:
        quantities = np.flatnonzero(chosen).repeat(2)
        if len(quantities):
            spread = 1 / np.sqrt(n_groups * (1 + is_sd))[quantities]
            sides = np.resize([-1.0, 1.0], len(quantities))
            sought = Sought(quantities, sides, limits[chosen].ravel(), spread)
            limits[chosen] = profile.limits(scaled, sought, z).reshape(-1, 2)

    find(is_sd)
    # An effect that may not vary at all may have any correlation.
    varies = {
        entry[:2]
        for entry, sd, low in zip(entries, is_sd, limits[:, 0], strict=True)
        if sd and low > 0
    }
    find(~is_sd & [{(term, a), (term, b)} <= varies for term, a, b in entries])
    sds = noise[:, None] * np.sqrt(np.expm1(2 * np.maximum(limits, 0)))
    limits = np.where(is_sd[:, None], sds, np.clip(limits, -1, 1))
    lower, upper = np.where(np.isnan(limits), [interval[1:] for interval in wald], limits).T
    values = np.array([component.value for component in components])
    lower, upper = np.where(values < lower, values, lower), np.where(values > upper, values, upper)
    return list(map(Interval, components, lower.tolist(), upper.tolist()))


def _profiled_residual(profile: RestrictedProfile, wald: Interval, z: float) -> Interval:
    objective, value = profile.objective, wald.component.value
    fitted, sides = objective.scales(profile.start[None]), np.array([-1.0, 1.0])
    spread = np.full(2, (2 * objective.structure.n_rows) ** -0.5)
    sought = Sought(np.zeros(2, int), sides, sides * np.inf, spread)
    logs = profile.limits(
        lambda points: np.log(objective.scales(points) / fitted)[:, None], sought, z
    )
    lower, upper = np.where(np.isnan(logs), wald[1:], value * np.exp(logs)).tolist()
    return Interval(wald.component, min(lower, value), max(upper, value))


def _entry(effects: Effects, component: Component) -> tuple[int, int, int]:
    """Its term, and its row and column in that term's covariance matrix."""
    term = next(index for index, block in enumerate(effects.blocks) if block is component.block)
    places = [list(effects.blocks[term].effects).index(effect) for effect in component.effects]
    return term, places[0], places[-1]
