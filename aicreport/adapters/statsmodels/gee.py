"""GEE. In place of a log-likelihood it has Pan's quasi-likelihood, at unit scale."""

from __future__ import annotations

import copy
import math
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from statsmodels.genmod.generalized_estimating_equations import GEE

from ... import families
from ...design.accidents import refuse_misread
from ...errors import FailedFitError
from ...kernels import Array
from ...kernels.least_squares import basis_of
from ...model.estimates import Estimates, root_of
from ...model.fit import Fit, lacks
from ...model.protocols import QuasiLikelihood
from ...model.response import Extra, Response, codes_of
from ...model.settings import Settings
from ...model.spec import Family, Form, Likelihood
from ...quiet import quietly
from ...refit.batched import Restriction
from .glm import Generalised
from .private import unwrapped
from .reader import Reader
from .reading import opened

STEP_TOLERANCE = (
    1e-4  # of a standard error. statsmodels' own test depends on the predictors' units.
)
MOST_STEPS = 500
# For these families McCullagh and Nelder's forms, which R uses, differ from minus half the deviance
# by a constant: a mean, and the quasi-likelihood of any row at that mean.
REFERENCES = {families.POISSON: (1.0, -1.0), families.BINOMIAL: (0.5, math.log(0.5))}


class EstimatingEquations(Generalised):
    @classmethod
    def read(cls, result: Any) -> Fit:
        inner = opened(result)
        if type(inner.model) is not GEE or not hasattr(inner, "cov_robust"):
            raise lacks("likelihood or QIC", "Fit an unpenalised GEE to a single response.")
        refuse_misread(inner.model)
        reader = cls(inner.model, {"cov_type": inner.cov_type, "scale": inner.model.scaletype})
        return reader.described(inner if _has_settled(inner) else reader.continued(inner))

    def prepare(self) -> None:
        super().prepare()
        self.spec = replace(self.data.spec, form=Form.GEE, likelihood=Likelihood.QUASI)
        self.kind = f"{self.family.name} GEE"

    def informative_rows(self, family: Family) -> tuple[Array, Array, Array]:
        model, ones = self.model, np.ones(len(self.model.endog))
        if np.any(model.n_trials != 1):
            raise lacks(
                "QIC, as GEE ignores the trials of two columns", "Give a row to each trial."
            )
        return (
            self.kept(model.endog),
            ones if model.weights is None else self.kept(model.weights),
            ones,
        )

    @cached_property
    def response(self) -> Response:
        weighted = not self.dispersed and np.any(self.weights != 1)
        extras = {Extra.WEIGHTS: self.weights} if weighted else {}
        extras[Extra.GROUPS] = codes_of(self.model.groups)
        return self.response_with(self.y, extras, categorical=self.family is families.BINOMIAL)

    def fitted(self, start: Array | None = None) -> Any:
        options = {"maxiter": MOST_STEPS, **self.options, "start_params": start}
        with quietly():
            result = self.model.fit(**options)
        if result is None or not _has_settled(unwrapped(result)):
            raise FailedFitError(
                "its estimating equations have no solution that could be found. Use a simpler "
                "working correlation, or fewer terms."
            )
        return result

    def continued(self, result: Any) -> Any:
        """A copy of the model, taken further."""
        if self.model.constraint is not None:
            raise FailedFitError("its estimating equations did not converge. Raise maxiter.")
        twin = GEE(self.y, self.design.matrix, **self.arguments([]))
        start = result.params if np.isfinite(result.params).all() else None
        return unwrapped(type(self)(twin, self.options).fitted(start))

    def described(self, result: Any) -> Fit:
        glm, beta = self.objective, np.array(result.params, dtype=float)
        if (constraint := self.model.constraint) is not None:
            self.restriction = Restriction(beta, constraint.lhs0)
            # statsmodels has added the constraint's own part to any offset.
            glm = glm.with_equations(
                [self.data.mean.equation._replace(offset=self._own_offset(beta))]
            )
        free = glm.design if self.restriction is None else glm.design @ self.restriction.free
        mean, level = REFERENCES.get(self.spec.family, (None, 0.0))
        constant = 0.0 if mean is None else glm.deviance(np.full(len(glm.y), mean)) / 2
        information = glm.working(glm.predictor(beta))[1]
        trace = float(np.sum((glm.design.T * information) @ glm.design * result.cov_robust))
        scale = float(result.scale) if self.dispersed else 1.0
        rank, covariance = basis_of(free).shape[1], np.array(result.cov_params())
        offset = None if self.data.mean.offset is None else glm.offset
        return Fit(
            loglik=float(constant + level * glm.weights.sum() - glm.deviance(glm.fitted(beta)) / 2),
            k=rank,
            k_parts={"coefficients": rank},
            estimates=lambda: Estimates(
                self.columns, beta, root_of(covariance), offset=offset, inflated=True
            ),
            quasi=QuasiLikelihood(scale, trace),
            **self.facts(rows=None, residuals=None, statistics=None),
        )

    def _own_offset(self, beta: Array) -> Array | None:
        if self.data.mean.offset is None:
            return None
        model, eta = self.model, np.empty(len(self.y))
        for label, (_, linear) in zip(model.group_labels, model.cached_means, strict=True):
            eta[model.group_indices[label]] = linear
        return eta - self.design.matrix @ beta

    def label(self) -> str:
        return f"{super().label()}, {type(self.model.cov_struct).__name__.lower()}"

    def named_values(self) -> dict[Extra, Array]:
        return super().named_values() | {Extra.GROUPS: self.model.groups}

    def settings(self) -> Settings:
        structure = type(self.model.cov_struct).__name__.lower()
        kind = self.options.get("cov_type", "robust")
        return replace(super().settings(), covariance=kind, working_correlation=structure)

    def setting(self) -> Hashable:
        return type(self.model.cov_struct).__qualname__

    @property
    def n_extra(self) -> int:
        return 0

    def arguments(self, held: Sequence[Array]) -> dict[str, Any]:
        model = self.model
        names = ("groups", "time", "weights", "dep_data", "update_dep")
        return {name: getattr(model, name) for name in names} | {
            **Reader.arguments(self, held),  # its offset and exposure
            "family": copy.copy(model.family),
            "cov_struct": copy.deepcopy(model.cov_struct, {id(model): None}),
        }

    def refitted(self, start: Array | None = None) -> Fit:
        result = self.fitted(None)  # another model's coefficients can be a very poor start
        fit = self.described(unwrapped(result))
        fit.result = result
        return fit

    def regrouped(self, columns: object) -> None:
        return None


def _has_settled(result: Any) -> bool:
    steps = result.fit_history["params"]
    if result.converged or len(steps) < 2 or len(steps[-1]) != len(result.params):
        return bool(result.converged)
    return bool(
        np.all(np.abs(steps[-1] - steps[-2]) < STEP_TOLERANCE * np.diag(result.cov_naive) ** 0.5)
    )
