"""Fits with something other than an ordinary likelihood: quantiles, smooths and GEE."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from ..columns import parse_column
from ..errors import AicReportError, FailedFitError, listing
from ..kernels import Array, families
from ..kernels.least_squares import basis_of
from ..kernels.problem import Problem
from ..source import Coefficients, NewData, Source
from .base import codes_of
from .design import Design, numeric_column
from .exponential import EXACT_FIT
from .glm import Glm
from .maximum import require_maximum
from .recipe import Recipe
from .regression import Regression


class Quantile(Regression):
    """Quantile regression, which maximises an asymmetric Laplace likelihood."""

    family = "asymmetric Laplace"

    def prepare(self) -> None:
        self.quantile = float(self.result.q)
        self.kind = f"{self.quantile:g}-quantile regression"
        self.likelihood = f"asymmetric Laplace at quantile {self.quantile:g}"
        self.attempts = ({"q": self.quantile, "max_iter": 5000},)

    def losses(self, theta: Array) -> Array:
        residuals = self.outcome() - self.design.matrix @ theta
        return residuals * (self.quantile - (residuals < 0))

    def pointwise(self) -> Array:
        losses = self.losses(self.theta)
        return (
            math.log(self.quantile * (1 - self.quantile) / losses.mean()) - losses / losses.mean()
        )

    def loglik(self, theta: Array) -> float:
        self.lacks("scale among its parameters, which EIC needs", "Use AICc or BIC.")

    def maximum(self) -> tuple[float, Mapping[str, float]]:
        total = self.losses(self.theta).sum()
        if total <= 1e-9 * np.abs(self.outcome() - self.outcome().mean()).sum():
            raise FailedFitError(EXACT_FIT, "an exact fit")
        if not self._has_settled(total / len(self.outcome())):
            shortfall = len(self.outcome()) * math.log(total / self._least_loss())
            require_maximum(
                shortfall, fix="Refit with a larger max_iter, or rescale its variables."
            )
        return self.pointwise().sum(), {"coefficients": self.rank, "scale parameter": 1}

    def _has_settled(self, mean_loss: float) -> bool:
        """statsmodels' tolerances are absolute, so they hold only in ordinary units."""
        steps = self.result.history["params"]
        if len(steps) < 2 or mean_loss < 1e-2:
            return False
        return np.abs(self.design.matrix @ (steps[-1] - steps[-2])).max() < 3e-5 * mean_loss

    def _least_loss(self) -> float:
        """By linear programming, since statsmodels' iterations can stop early without saying."""
        from scipy.optimize import linprog

        residuals = self.outcome() - self.design.matrix @ self.theta
        size, basis = np.abs(residuals).mean(), basis_of(self.design.matrix)
        bounds = self.quantile - 1, self.quantile
        dual = linprog(-residuals / size, A_eq=basis.T, b_eq=np.zeros(self.rank), bounds=bounds)
        return -dual.fun * size


class NoRefit(Glm):
    """A relative of the GLM that is not estimated by maximising its `Problem`."""

    def problem(self) -> Any:
        return None

    def derivatives(self) -> tuple[Array, Array]:
        return Source.derivatives(self)

    def recipe(self) -> Recipe:
        self.lacks(
            "maximum likelihood refit", "Fit each candidate yourself and pass them to aictab."
        )

    def covariance(self) -> Array:
        return Regression.covariance(self)

    def r_squared(self) -> tuple[float, float]:
        return math.nan, math.nan


class Additive(NoRefit):
    """GLMGam, with its smooths counted by effective degrees of freedom."""

    def prepare(self) -> None:
        super().prepare()
        self.kind = "generalised additive"

    @cached_property
    def design(self) -> Design:
        return Design(np.asarray(self.model.exog, dtype=float)[self.keep], self.model.data.xnames)

    def maximum(self) -> tuple[float, Mapping[str, float]]:
        if not self.optimiser_content():
            raise FailedFitError("its penalised iterations did not converge. Raise maxiter.")
        family, effective = self.full.family, float(np.sum(self.result.edf))
        parts = {
            "effective degrees of freedom": effective,
            "dispersion parameter": int(family.has_dispersion),
        }
        return float(self.full.loglik(self.full.deviance(self.mu))), parts

    def label(self) -> str:
        linear = self.design.names[: self.model.k_exog_linear]
        smooths = [f"s({name})" for name in self.model.smoother.variable_names]
        return " + ".join([*(name for name in linear if name != "Intercept"), *smooths])

    def structure(self) -> Any:
        return None

    def columns(self) -> Any:
        smooths = [parse_column(f"s({name})") for name in self.model.smoother.variable_names]
        return [*self.design.columns[: self.model.k_exog_linear], *smooths]

    def coefficients(self) -> Coefficients:
        columns, width = self.columns(), self.model.k_exog_linear
        padding = (0, len(columns) - width)
        return Coefficients(
            columns,
            np.pad(self.theta[:width], padding, constant_values=np.nan),
            np.pad(self.covariance()[:width, :width], padding),
            excluded={
                column.key: "a smooth has no single coefficient" for column in columns[width:]
            },
        )

    @cached_property
    def aliases(self) -> Array:
        return np.empty((0, len(self.theta)))

    def new_design(self, new: NewData) -> Array:
        model, width = self.model, self.model.k_exog_linear
        linear = Design(self.design.matrix[:, :width], self.design.names[:width], model.data)
        linear.spec = getattr(
            model, "model_spec_linear", getattr(model, "design_info_linear", None)
        )
        linear.anonymous = False
        names = model.smoother.variable_names
        values = np.column_stack([numeric_column(new.frame, name) for name in names])
        try:
            smooth = model.smoother.transform(values)
        except NotImplementedError as error:
            raise AicReportError(
                f"newdata lies outside the knots of its smooths in {listing(names)}. Keep it "
                "within the range of the fitted data."
            ) from error
        return np.column_stack([linear.build(new), smooth])


class EstimatingEquations(NoRefit):
    """GEE. In place of a log-likelihood it has Pan's quasi-likelihood, at unit scale."""

    likelihood = "quasi"

    def prepare(self) -> None:
        model = self.model
        if type(model).__name__ != "GEE" or not hasattr(self.result, "cov_robust"):
            self.lacks("likelihood or QIC", "Fit an unpenalised GEE to a single response.")
        if np.any(model.n_trials != 1):
            self.lacks("QIC, as GEE ignores the trials of two columns", "Give a row to each trial.")
        self.restricted = False
        self.distribution = self.read_family(model.family)
        self.describe(self.distribution, model.family.link)
        self.kind = f"{self.family} GEE"
        self.scale = float(self.result.scale) if self.distribution.has_dispersion else 1.0

    @cached_property
    def full(self) -> Problem:
        y, ones = np.asarray(self.model.endog, dtype=float), np.ones(len(self.model.endog))
        weights = (
            ones if self.model.weights is None else np.asarray(self.model.weights, dtype=float)
        )
        return Problem(
            self.design.matrix, y, weights, ones, self.shift(), self.distribution,
            self.inverse_link, self.link,
        )  # fmt: skip

    def outcome(self) -> Array:
        return self.model.endog

    def extras(self) -> Mapping[str, Array]:
        weights = {} if np.all(self.full.weights == 1) else {"weights": self.full.weights}
        return {"groups": codes_of(self.model.groups)} | weights

    def maximum(self) -> tuple[float, Mapping[str, float]]:
        if not self.result.converged:
            raise FailedFitError("its estimating equations did not converge. Raise maxiter.")
        problem, y = self.full, self.full.y
        # The constants of McCullagh and Nelder's forms, which R uses; they cancel in every delta.
        constant: Any = 0.0
        if isinstance(problem.family, families.Poisson | families.Binomial):
            reference = np.full(len(y), 1.0 if self.family == "Poisson" else 0.5)
            at_reference = -1.0 if self.family == "Poisson" else math.log(0.5)
            constant = problem.deviance(reference) / 2 + at_reference * problem.weights.sum()
        return float(constant - problem.deviance(self.mu) / 2), {"coefficients": self.rank}

    def trace(self) -> float:
        """tr(ΩV) at unit scale: the information under independence, times the robust covariance."""
        design = self.design.matrix
        _, information = self.full.working(design @ self.theta + self.full.offset)
        return float(np.sum((design.T * information) @ design * self.result.cov_robust))

    def label(self) -> str:
        return f"{super().label()}, {type(self.model.cov_struct).__name__.lower()}"

    def setting(self) -> Any:
        return type(self.model.cov_struct)

    def require_independent_rows(self) -> None:
        self.lacks("likelihood for independent rows", "Rank GEE fits with criterion='QIC'.")
