"""Models that are in a set twice."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ..adapters.distributions import DistributionFit
from ..kernels import Array
from ..model.fit import Fit
from .comparability import Comparison

SAME_LOGLIK = 1e-9  # relative; two optimisers at one maximum agree at least this well
SAME_FITTED = 1e-4  # of their range; estimates are known to about the root of that
SAME_LEVEL = 1e-7  # of their size, for fitted values that hardly vary
# Distributions are fitted by a simplex, which stops once no table would show the difference.
SAME_SIMPLEX_LOGLIK = 5e-4
SAME_LOG_DENSITY = 0.01  # the root mean square difference between two such fits of one family
RECENT_LEADERS = 20  # a symmetric design can tie thousands of models


def duplicates(fits: Sequence[Fit], loglik: Array, comparison: Comparison) -> list[list[int]]:
    """Groups of models that are the same model, by position."""
    order = np.argsort(loglik, kind="stable")
    slack = SAME_SIMPLEX_LOGLIK if all(isinstance(f, DistributionFit) for f in fits) else 0.0
    close = np.diff(loglik[order]) <= slack + SAME_LOGLIK * (1 + np.abs(loglik[order][1:]))
    groups: dict[int, list[int]] = defaultdict(list)
    leaders: list[int] = []
    for place in np.flatnonzero(close).tolist():
        if not place or not close[place - 1]:
            leaders = [int(order[place])]
        at, recent = int(order[place + 1]), leaders[-RECENT_LEADERS:]
        twin = next((i for i in recent if _same_model(fits, i, at, comparison)), None)
        if twin is None:
            leaders.append(at)
        else:
            groups[twin].append(at)
    return [sorted([leader, *twins]) for leader, twins in groups.items()]


def _same_model(fits: Sequence[Fit], first: int, second: int, comparison: Comparison) -> bool:
    a, b = fits[first], fits[second]
    if a is b or (a.result is not None and a.result is b.result):
        return True
    if a.k != b.k or not (a.response and b.response and a.estimates and b.estimates):
        return False
    # Different random effects or correlations give one likelihood when they are zero.
    if {*a.estimates.random} != {*b.estimates.random} or a.spec.correlation != b.spec.correlation:
        return False
    if {first, second} & (comparison.unpaired | comparison.scales.keys()):
        return True
    if isinstance(a, DistributionFit) and isinstance(b, DistributionFit):
        ours, theirs = (np.sort(fit.likelihood.logs(fit.values)) for fit in (a, b))
        return bool(np.sqrt(np.mean((ours - theirs) ** 2)) < SAME_LOG_DENSITY)
    # A symmetric design gives different models the same likelihood.
    ours, theirs = (_fitted(fits[at], comparison.orders.get(at)) for at in (first, second))
    tolerance = SAME_FITTED * (np.ptp(ours) if ours.size else 0) + SAME_LEVEL * np.abs(ours).max(
        initial=0
    )
    return ours.shape == theirs.shape and np.allclose(ours, theirs, 0, tolerance)


def _fitted(fit: Fit, order: Array | None) -> Array:
    """The sum of the linear predictors or, without any, the parameters."""
    assert fit.estimates
    columns, parameters = fit.estimates.columns, fit.estimates.parameters
    values = [column.values for column in columns if column.values is not None]
    if not values or len(values) < len(columns):
        return parameters
    total = parameters[: len(values)] @ np.array(values)
    return total if order is None else total[order]
