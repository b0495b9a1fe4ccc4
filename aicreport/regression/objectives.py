"""The one place that chooses a kernel for a model."""

from __future__ import annotations

import numpy as np

from .. import families
from ..kernels import Array
from ..kernels.categorical import Multinomial, Ordered
from ..kernels.correlated.gls import Gls, MixedGls
from ..kernels.exponential import ExponentialFamily
from ..kernels.glm import Glm
from ..kernels.mixed.gaussian import GaussianMixed, design_log_det
from ..kernels.mixed.laplace import LaplaceMixed
from ..kernels.objective import Objective
from ..kernels.rows import RowModel
from ..kernels.surveys import Histories, NMixture, Occupancy
from ..kernels.survival import Cox
from ..model.response import Extra
from .data import ModelData


def objective_for(model: ModelData) -> Objective:
    """The likelihood. Any family with a density can take the last of each kind of kernel."""
    response, extras = model.response, model.response.extras
    equations = [submodel.equation for submodel in model.submodels]
    if (visits := response.visits) is not None:
        histories = Histories(visits.response.values[None], visits.sites)
        if model.family is families.BINOMIAL:
            return Occupancy(histories, equations)
        return NMixture(histories, equations, model.family is families.NEGATIVE_BINOMIAL)
    counts = extras.get(Extra.FREQUENCIES)
    restriction = design_log_det(model.mean.design.matrix) if model.restricted else None
    if model.by_gls:
        given = model.errors, model.y, model.prior_weights, equations, restriction
        return MixedGls(*given, structure=model.structure) if model.mean.random else Gls(*given)
    if model.mean.random:
        if model.linear and model.dispersion is None:
            weights = model.prior_weights
            return GaussianMixed(model.structure, model.y, weights, equations, restriction)
        multipliers = model.weights if counts is None else counts
        return LaplaceMixed(
            model.structure, model.density, model.y, equations, multipliers, model.precisions
        )
    if model.exponential is not None:
        return glm_of(model, model.exponential, model.mean.offset)
    if model.family is families.COX:
        return Cox(
            response.values, extras[Extra.CENSORING], equations, efron=model.efron,
            closed=model.closed, strata=extras.get(Extra.STRATA), entry=extras.get(Extra.ENTRY),
            counts=counts,
        )  # fmt: skip
    if model.family is families.ORDINAL:
        return Ordered(response.values.astype(int), equations, model.mean.function, counts)
    if model.family is families.MULTINOMIAL:
        return Multinomial(response.values.astype(int), equations, counts)
    return RowModel(model.density, model.y, equations, counts, model.weights, model.precisions)


def glm_of(model: ModelData, family: ExponentialFamily, offset: Array | None) -> Glm:
    response = model.response
    y = response.values / response.trials
    return Glm(
        model.mean.design.matrix, y, model.prior_weights, response.counts,
        np.zeros(len(y)) if offset is None else offset, family, model.mean.function,
        fixed_dispersion=model.scale, observed=model.observed_information,
    )  # fmt: skip
