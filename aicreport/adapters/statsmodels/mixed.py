"""Linear mixed models."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from ... import families
from ...errors import UnsupportedModelError
from ...kernels import Array
from ...kernels.differences import slopes_along
from ...kernels.mixed.gaussian import GaussianMixed
from ...model.estimates import Estimates
from ...model.fit import Fit, estimates_of
from ...model.notes import ModelNote
from ...model.response import Response, codes_of
from ...model.spec import Likelihood, Link
from ...regression.data import ModelData
from ...regression.effects import NamedTerm, structure_of
from .. import NO_LIKELIHOOD
from .components import random_terms
from .families import ReadLink
from .private import hold_loglik
from .reader import Reader
from .results import result_at


class Mixed(Reader):
    """statsmodels' own likelihood is infinite when a variance is zero, and follows whichever of ML
    and REML the model object was last fitted with."""

    link = ReadLink.of(Link.IDENTITY)
    objective: GaussianMixed

    @classmethod
    def of(cls, result: Any) -> Self:
        penalties = getattr(result, "cov_pen", None), getattr(result.model, "fe_pen", None)
        if any(each is not None for each in penalties) or not hasattr(result, "params_object"):
            raise UnsupportedModelError(NO_LIKELIHOOD[Likelihood.PENALISED])
        options = {"free": result.freepat, "start_params": result.params_object}
        return cls(result.model, options | {"reml": result.method == "REML"})

    def prepare(self) -> None:
        if any(self.options.get(name) is not None for name in ("cov_pen", "fe_pen")):
            raise UnsupportedModelError(NO_LIKELIHOOD[Likelihood.PENALISED])
        self.free = self.options.get("free")
        if self.free is not None and not np.all(self.free.fe_params):
            raise UnsupportedModelError(
                "free= fixes one of its fixed effects, which statsmodels estimates regardless. "
                "Drop that column from the model."
            )

    @cached_property
    def groups(self) -> Array:
        return codes_of(self.model.groups)

    @cached_property
    def named(self) -> Sequence[NamedTerm]:
        return random_terms(self.model, self.groups, self.free, self.options.get("start_params"))

    def model_data(self) -> ModelData:
        restricted = bool(self.options.get("reml"))
        return self.described_as(families.GAUSSIAN, random=self.named, restricted=restricted)

    @cached_property
    def response(self) -> Response:
        clusters = (
            None if structure_of(self.named).crossed or not self.groups.any() else self.groups
        )
        return self.response_with(self.kept(self.model.endog), clusters=clusters)

    def label(self) -> str:
        plain = [each.design.names for each in self.named] == [["Intercept"]] and self.model.k_re
        return " + ".join([super().label(), *(each.code for each in self.named if not plain)])

    def by_ml(self) -> Fit:
        return type(self)(self.model, {**self.options, "reml": False}).fit()

    # Parameters

    def start(self, result: Any) -> Array:
        estimates = result.params_object
        matrices = [np.asarray(estimates.cov_re)] if self.model.k_re else []
        pairs = zip(estimates.vcomp, self.named[len(matrices) :], strict=True)
        matrices += [variance * np.eye(each.term.width) for variance, each in pairs]
        own = [each.term.parameters_for(m) for each, m in zip(self.named, matrices, strict=True)]
        return np.concatenate([np.asarray(result.fe_params), [np.log(result.scale)], *own])

    def _packed(self, parameters: Array) -> Array:
        """Rows of statsmodels' parameters, whose variances are relative to the residual one."""
        pairs = self.data.structure.split(self.objective.variances(parameters))
        sizes = [len(each.design.names) for each in self.named]
        lower = [
            term.covariance(own)[:, *np.tril_indices(n)]
            for (term, own), n in zip(pairs, sizes, strict=True)
        ]
        return np.concatenate([parameters[:, : self.objective.width], *lower], axis=1)

    def theirs(self, estimates: Estimates) -> tuple[Array, Array]:
        point, width = estimates.parameters, self.objective.width
        root = slopes_along(lambda moved: self._packed(moved[None])[0], point, estimates.root.T)
        root[:width] = estimates.root[:width]
        return self._packed(estimates.parameters[None])[0], root @ root.T

    def refitted(self, start: Array | None = None) -> Fit:
        """statsmodels' own scale and log-likelihood are wrong where a covariance is singular."""
        fit = self.fit(start)
        fit.notes = tuple(note for note in fit.notes if note.code is not ModelNote.STOPPED_SHORT)
        estimates = estimates_of(fit)
        scale = float(np.exp(estimates.parameters[self.objective.width]))
        fit.result = result_at(
            self.model, *self.theirs(estimates), **{**self.options, "scale": scale}
        )
        hold_loglik(fit.result, fit.loglik)
        return fit

    # Submodels

    def arguments(self, held: Sequence[Array]) -> dict[str, Any]:
        model = self.model
        return {
            "groups": np.asarray(model.groups),
            "exog_re": model.exog_re,
            "exog_vc": model.exog_vc,
        }

    def rebuilt(self, exog: Any, arguments: Mapping[str, Any]) -> Self | None:
        reader = super().rebuilt(exog, arguments)
        if reader is None:
            return None
        data, own = reader.model.data, self.model.data
        data.exog_re_names, data.exog_re_names_full = own.exog_re_names, own.exog_re_names_full
        data.param_names = [*exog.columns, *own.param_names[self.model.k_fe :]]
        if self.free is not None:
            reader.free = free = copy.copy(self.free)
            free.k_fe, free.fe_params = exog.shape[1], np.ones(exog.shape[1])
            free.k_tot = free.k_fe + free.k_re2 + free.k_vc
            reader.options = {**reader.options, "free": free}
        return reader
