"""What linear and generalised linear models share: constraints, penalties and a dispersion."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from ...kernels import Array
from ...kernels.glm import Glm
from ...kernels.least_squares import basis_of
from ...model.estimates import Estimates
from ...model.fit import Fit, lacks
from ...model.spec import Likelihood
from ...refit.batched import Restriction
from .reader import Reader

NEED_A_MAXIMUM = ("predictor", "submodels", "residuals", "statistics", "structure")
UNPENALISED = 1e-3  # of the largest score: what an optimiser leaves of a score of zero
RIDGE_RELATIVE, RIDGE_ABSOLUTE = 0.05, 0.005  # coordinate descent stops this far from the solution


class Exponential(Reader):
    objective: Glm

    @classmethod
    def of(cls, result: Any) -> Self:
        # A constrained result keeps its options only in the fit of the free coefficients.
        reader = cls(result.model, cls.options_of(getattr(result, "results_constrained", result)))
        if hasattr(result, "constraints") or hasattr(result, "regularized"):
            reader.restriction = _restriction(result)
        return reader

    @classmethod
    def read_penalised(cls, result: Any) -> Fit:
        return read_penalised(cls(result.model, {}), result)

    def theirs(self, estimates: Estimates) -> tuple[Array, Array]:
        """statsmodels holds no dispersion among its parameters, nor in their covariance."""
        glm, width = self.objective, len(estimates.columns)
        dispersion = np.exp(estimates.parameters[-1]) if glm.n_extra else glm.fixed_dispersion or 1
        own = replace(
            estimates, parameters=estimates.parameters[:width], root=estimates.root[:width]
        )
        parameters, covariance = super().theirs(own)
        return parameters, covariance / dispersion


def _restriction(result: Any) -> Restriction:
    """From constraints, or from the coefficients that a lasso set to zero before refitting."""
    from scipy.linalg import null_space

    origin = np.asarray(result.params, dtype=float)
    if hasattr(result, "constraints"):
        return Restriction(origin, null_space(np.atleast_2d(result.constraints.coefs)))
    return Restriction(origin, np.eye(len(origin))[:, origin != 0])


def read_penalised(reader: Exponential, result: Any) -> Fit:
    glm, beta = reader.objective, np.array(result.params, dtype=float)
    loglik, parameters = at_coefficients(glm, beta)
    parts = {"coefficients": basis_of(glm.design).shape[1], reader.extra: glm.n_extra}
    # One coefficient cannot show that it is ridge, but only ridge results have no such flag.
    rows = RidgeRows(glm, not hasattr(result, "converged")) if reader.rows() else None
    spec = replace(reader.spec, likelihood=Likelihood.PENALISED)
    return Fit(
        loglik=loglik,
        k=sum(parts.values()),
        k_parts={part: count for part, count in parts.items() if count},
        estimates=Estimates(reader.columns, parameters, np.full((len(parameters), 1), np.nan)),
        **reader.facts(spec=spec, rows=rows, **dict.fromkeys(NEED_A_MAXIMUM)),
    )


def at_coefficients(glm: Glm, beta: Array) -> tuple[float, Array]:
    """The log-likelihood and all the parameters, with any dispersion at its maximum."""
    deviance = glm.deviance(glm.fitted(beta))
    extra = [np.log(glm.dispersion(deviance))] if glm.n_extra else []
    return float(glm.loglik(deviance)), np.append(beta, extra)


class RidgeRows(NamedTuple):
    """The information includes the curvature of the penalty, which statsmodels does not store."""

    glm: Glm
    surely_ridge: bool

    def pointwise(self, parameters: Array) -> Array:
        return self.glm.pointwise(parameters)

    def derivatives(self, parameters: Array) -> tuple[Array, Array]:
        scores, information = self.glm.derivatives(parameters)
        width = self.glm.design.shape[1]
        spread = np.diag(information)[:width] ** 0.5
        penalty = self._penalty(self.glm.counts @ scores[:, :width], parameters[:width], spread)
        information[:width, :width] += np.diag(penalty)
        # The dispersion is fitted after the coefficients, and does not move them.
        information[width:, :width] = information[:width, width:] = 0
        return scores, information

    def _penalty(self, score: Array, beta: Array, spread: Array) -> Array:
        """At a ridge estimate each score is the penalty times its coefficient, or else 0."""
        standard, size = score / spread, beta / spread
        for held in (np.ones(len(score), bool), np.abs(score) > UNPENALISED * np.abs(score).max()):
            level = np.linalg.lstsq(size[held, None], standard[held])[0][0]
            fits = np.allclose(standard, level * size * held, RIDGE_RELATIVE, RIDGE_ABSOLUTE)
            if fits and level > 0 and (self.surely_ridge or np.count_nonzero(held) > 1):
                return level * held
        raise lacks(
            "smooth, known penalty for NIC",
            "Fit it with L1_wt=0 and one alpha, which may be 0 for some coefficients.",
        )
