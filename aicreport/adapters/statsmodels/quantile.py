"""Quantile regression, which maximises an asymmetric Laplace likelihood."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from statsmodels.regression.quantile_regression import QuantReg

from ... import families
from ...kernels import Array
from ...kernels.exponential import GaussianFamily
from ...kernels.glm import Glm
from ...kernels.least_squares import ALIASED, basis_of, lengths_of, null_directions
from ...kernels.links import IDENTITY
from ...kernels.objective import Outcome, Solutions
from ...model.estimates import Estimates, one_solution, root_of
from ...model.fit import lacks
from ...model.notes import NOTABLE_GAIN
from ...model.protocols import Refitter, Rows
from ...model.spec import Form, Likelihood, Link, Measure, Spec
from ...quiet import quietly
from ...refit.single import SingleRefitter
from .reader import Reader

# statsmodels' tolerances are absolute, so they hold only for losses of about this size or more.
ORDINARY_LOSS = 1e-2
FITTED_TOLERANCE = 3e-5  # of the mean loss: the last step's change in any fitted value
NO_LOSS = 1e-9  # of the response's spread: an exact fit
NEAR_ROWS = 10  # for each coefficient
MOST_STEPS = 5000
IN_NULL_SPACE = 1e-7


class QuantileReader(Reader):
    extra = "scale parameter"
    result: Any = None

    @classmethod
    def of(cls, result: Any) -> Self:
        reader = cls(result.model, {"q": float(result.q), "vcov": _covariance_kind(result)})
        reader.result = result
        return reader

    def prepare(self) -> None:
        quantile = float(self.options.get("q", 0.5))
        self.kind = f"{quantile:g}-quantile regression"
        self.spec = Spec(
            families.ASYMMETRIC_LAPLACE, Link.IDENTITY, Form.REGRESSION, Likelihood.QUANTILE,
            Measure.DENSITY, quantile=quantile,
        )  # fmt: skip
        kept = {k: v for k, v in self.options.items() if k in ("vcov", "kernel", "bandwidth")}
        self.losses = Losses(self.design.matrix, self.response.values, quantile, kept)

    @cached_property
    def objective(self) -> Glm:
        """It has the same mean and parameters, and serves only to predict."""
        ones = np.ones(len(self.response.values))
        design, y = self.design.matrix, self.response.values
        return Glm(design, y, ones, ones, 0 * ones, GaussianFamily(), IDENTITY)

    def refitter(self, start: Array | None) -> Refitter:
        width = len(self.design.names)
        return SingleRefitter(self.losses.minimised, width, width + 1)

    def maximum(self, refitter: Refitter, start: Array | None) -> Solutions:
        if start is not None and self._is_at_minimum(start):
            try:
                root = np.linalg.cholesky(self.result.normalized_cov_params)
            except np.linalg.LinAlgError:
                root = root_of(self.result.normalized_cov_params)
            return self.losses.solution(start, root)
        found = refitter.fit()
        if start is None:
            return found
        return found._replace(gain=found.loglik - self.losses.loglik(start[: len(self.columns)]))

    def _is_at_minimum(self, beta: Array) -> bool:
        steps, design = self.result.history["params"] if self.result else [], self.design.matrix
        if len(steps) < 2 or (loss := self.losses.of(beta).mean()) < ORDINARY_LOSS:
            return False
        if self.model.rank < design.shape[1] and self.model.rank != basis_of(design).shape[1]:
            return False
        settled = np.abs(design @ (steps[-1] - steps[-2])).max() < FITTED_TOLERANCE * loss
        return settled or self.losses.most_gain(beta) < NOTABLE_GAIN

    def theirs(self, estimates: Estimates) -> tuple[Array, Array]:
        return estimates.parameters[:-1], estimates.covariance[:-1, :-1]

    def rows(self) -> Rows | None:
        return self.losses

    def statistics(self) -> None:
        return None


def _covariance_kind(result: Any) -> str:
    design, quantile = result.model.exog, result.q
    if quantile == 0.5:  # where the two kinds are equal
        return "robust"
    iid = result.sparsity**2 * quantile * (1 - quantile) * np.linalg.pinv(design.T @ design)
    return "iid" if np.allclose(result.normalized_cov_params, iid, atol=0) else "robust"


class Losses(NamedTuple):
    """The parameters are the coefficients and the log of the scale."""

    design: Array
    y: Array
    quantile: float
    options: Mapping[str, Any]

    def of(self, beta: Array) -> Array:
        residuals = self.y - beta @ self.design.T
        return residuals * (self.quantile - (residuals < 0))

    def pointwise(self, parameters: Array) -> Array:
        scale = np.exp(parameters[:, -1:])
        return (
            np.log(self.quantile * (1 - self.quantile) / scale)
            - self.of(parameters[:, :-1]) / scale
        )

    def derivatives(self, parameters: Array) -> tuple[Array, Array]:
        raise lacks("smooth likelihood", "Use AICc, BIC or EIC.")

    def loglik(self, beta: Array) -> float:
        return len(self.y) * (
            np.log(self.quantile * (1 - self.quantile) / self.of(beta).mean()) - 1
        )

    def most_gain(self, beta: Array) -> float:
        """A bound on the log-likelihood still to be gained, from the dual linear programme.

        Only the rows nearest the fit may change sides, which keeps the programme small.
        """
        from scipy.optimize import linprog

        losses, residuals = self.of(beta), self.y - self.design @ beta
        near = np.argsort(np.abs(residuals))[: NEAR_ROWS * len(beta)]
        design, sides = self.design / lengths_of(self.design), self.quantile - (residuals < 0)
        sides[near] = 0
        dual = linprog(
            -residuals[near] / losses.mean(), A_eq=design[near].T, b_eq=-sides @ design,
            bounds=(self.quantile - 1, self.quantile),
        )  # fmt: skip
        return losses[near].sum() / losses.mean() + dual.fun if dual.success else math.inf

    def solution(self, beta: Array, root: Array) -> Solutions:
        loss, aliases = self.of(beta).mean(), null_directions(self.design)
        exact = loss <= NO_LOSS * np.abs(self.y - self.y.mean()).mean()
        padded = np.zeros(np.add(root.shape, 1))
        padded[:-1, :-1] = root
        padded[-1, -1] = 1 / math.sqrt(len(self.y))
        found = one_solution(
            self.loglik(beta), len(beta) - len(aliases) + 1, np.append(beta, np.log(loss)), padded,
            np.append(np.abs(aliases).max(0, initial=0) > IN_NULL_SPACE, False),
        )  # fmt: skip
        return found._replace(outcome=np.array([Outcome.EXACT_FIT])) if exact else found

    def minimised(self, columns: Array, rows: Array | None) -> Solutions:
        """By statsmodels' iterations, in a basis and units for which their tolerances hold."""
        drawn = slice(None) if rows is None else rows
        own = self._replace(design=self.design[drawn][:, columns], y=self.y[drawn])
        basis, lengths = basis_of(own.design) * math.sqrt(len(own.y)), lengths_of(own.design)
        if not basis.size:
            return own.solution(np.zeros(len(lengths)), np.zeros((len(lengths), 0)))
        size = np.abs(own.y - basis @ (own.y @ basis) / len(own.y)).mean() or 1.0
        with quietly():
            result = QuantReg(own.y / size, basis).fit(
                self.quantile, max_iter=MOST_STEPS, **self.options
            )
        back = size * np.linalg.lstsq(own.design / lengths, basis, ALIASED)[0] / lengths[:, None]
        return own.solution(back @ result.params, back @ root_of(result.normalized_cov_params))
