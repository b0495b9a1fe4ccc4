"""The one place that chooses what a regression's intervals and tests rest on."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..kernels import Array
from ..kernels.correlated.gls import Gls
from ..kernels.mixed.gaussian import GaussianMixed
from ..kernels.objective import Objective
from ..model.pivots import DfMethod, SmallSample
from ..model.response import codes_of
from ..refit.degrees import BetweenWithin, ClusterDf, ResidualDf
from ..refit.satterthwaite import Satterthwaite
from .data import ModelData
from .objectives import objective_for


def small_sample_for(
    data: ModelData, objective: Callable[[], Objective], clusters: Array | None, robust: bool
) -> SmallSample | None:
    """None where the usual covariance serves: with exact t, or with no dispersion to estimate."""
    if clusters is not None:
        groupings = np.reshape(clusters, (len(clusters), -1)).T
        return ClusterDf(min(int(codes_of(grouping).max()) + 1 for grouping in groupings))
    if data.linear and data.dispersion and not (data.zero or robust):
        return _satterthwaite(objective_for(replace(data, restricted=True)))
    if data.by_gls or (data.linear and data.mean.random and not (data.zero or data.dispersion)):
        return _satterthwaite(objective())
    counts = data.response.counts
    # Weights that multiply log-likelihoods count rows, unless they are too small to.
    rows = float(counts.sum())
    rows = rows if data.weights is None else max(rows, float(counts @ data.weights))
    if data.mean.random:
        dispersed, ordinal = bool(data.family.parameters), data.spec.implicit_intercept
        return BetweenWithin(data.mean.design.matrix, data.structure, rows, dispersed, ordinal)
    estimated = data.family.parameters and data.spec.fixed_dispersion is None
    if not estimated or (data.linear and data.exponential is not None):
        return None
    # A GLM's covariance has Pearson's dispersion, which is on the residual df already.
    method = DfMethod.CORRECTED if data.exponential is None and not robust else DfMethod.RESIDUAL
    return ResidualDf(method, rows, rows + objective().n_extra)


def _satterthwaite(objective: Objective) -> Satterthwaite:
    assert isinstance(objective, GaussianMixed | Gls)
    return Satterthwaite(objective)
