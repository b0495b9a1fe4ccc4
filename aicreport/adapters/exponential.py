"""What linear and generalised linear models share."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from statsmodels.genmod.families import links

from ..errors import FailedFitError
from ..fit import Response
from ..kernels import Array, families
from ..kernels.least_squares import ALIASED, basis_of, lengths_of, null_directions
from ..kernels.newton import fit_batch
from ..kernels.problem import Problem
from .maximum import require_maximum
from .regression import Regression

EXACT_FIT = (
    "it fits the response exactly, so its likelihood has no maximum. Remove the predictor that "
    "restates the response, or use fewer terms."
)
SEPARATED = (
    "its predictors separate the outcomes perfectly, so its likelihood has no maximum "
    "(separation). Remove or pool the predictor that does so."
)
PARTLY_SEPARATED = (
    "has a group of rows with only one outcome (partial separation), so some of its "
    "coefficients are infinite; its log-likelihood is the limit"
)
RATIOS = {
    ("binomial", "logit"): "Odds ratio",
    ("binomial", "log"): "Risk ratio",
    ("binomial", "cloglog"): "Hazard ratio",
    ("Poisson", "log"): "Rate ratio",
    ("negative binomial", "log"): "Rate ratio",
}


def link_name(link: Any) -> str:
    if isinstance(link, links.Power):
        names = {1: "identity", -1: "inverse", 0.5: "square-root", -2: "inverse-square"}
        return names.get(link.power, f"power {link.power:g}")
    return type(link).__name__.lower()


class Exponential(Regression):
    """A model that `Problem` describes."""

    attempts: Sequence[Mapping[str, Any]] = (
        {"maxiter": 200},
        {"method": "newton", "maxiter": 200, "disp": 0},
    )
    unscaled: Array | None = None  # the covariance, where the result's own is not used
    batchable = True  # a search may fit it by batched Newton steps
    plateaus = False  # in its likelihood, on which such steps can settle

    def prepare(self) -> None:
        result = self.result
        if type(result).__name__.startswith(("Regularized", "L1")):
            self.likelihood = "penalised"
        self.restricted = hasattr(result, "constraints") or hasattr(result, "regularized")

    @cached_property
    def free(self) -> Array:
        """The directions in which a restricted fit's coefficients were free to move."""
        from scipy.linalg import null_space

        if hasattr(self.result, "constraints"):
            return null_space(np.atleast_2d(self.result.constraints.coefs))
        return np.eye(len(self.theta))[:, self.theta != 0]

    @cached_property
    def full(self) -> Problem:
        """The problem with every column, ignoring any restriction."""
        raise NotImplementedError

    def problem(self) -> Problem:
        if not self.restricted:
            return self.full
        offset = self.full.offset + self.full.design @ self.theta
        return replace(self.full, design=self.full.design @ self.free, offset=offset)

    @property
    def beta(self) -> Array:
        """The estimates, as coefficients of `problem`."""
        return np.zeros(self.free.shape[1]) if self.restricted else self.theta

    @cached_property
    def mu(self) -> Array:
        return self.full.mean(self.theta)

    def maximum(self) -> tuple[float, Mapping[str, float]]:
        problem, family = Exponential.problem(self), self.full.family
        self.rank = basis_of(problem.design).shape[1]
        if self.rank < len(self.theta) and self.likelihood == "full" and not self.restricted:
            self._refit_aliased(problem)
        deviance = problem.deviance(self.mu)
        low, high = family.bounds
        if not np.isfinite(deviance) or np.any(self.mu < low) or np.any(self.mu > high):
            raise FailedFitError(
                "its fitted means fall outside the range of the response, so the log-likelihood "
                "is not finite. Use a link that keeps them inside, such as log or logit."
            )
        if problem.exact_fit(deviance):
            raise FailedFitError(EXACT_FIT, "an exact fit")
        if self.likelihood == "full":
            self._require_maximum(problem, float(problem.dispersion(deviance)))
        if problem.linear:
            self.df = problem.counts.sum() - self.rank
        spread = "residual variance" if family.name == "Gaussian" else "dispersion parameter"
        parts = {"coefficients": self.rank, spread: int(family.has_dispersion)}
        return float(problem.loglik(deviance)), parts

    def _refit_aliased(self, problem: Problem) -> None:
        """With aliased columns, statsmodels' estimates can be huge and their fit imprecise."""
        basis, lengths = basis_of(problem.design), lengths_of(problem.design)
        start = ((problem.design @ self.theta) @ basis)[None]
        found = fit_batch(
            replace(problem, design=basis), np.ones(start.shape, bool), start, start[0]
        )
        if found.converged[0]:
            back = (
                np.linalg.lstsq(problem.design / lengths, basis, rcond=ALIASED)[0]
                / lengths[:, None]
            )
            self.theta, self.unscaled = back @ found.beta[0], back @ found.inverse[0] @ back.T

    def covariance(self) -> Array:
        self.require_standard_errors()
        if self.robust:
            return super().covariance()
        unscaled = (
            super().covariance() / self.result.scale if self.unscaled is None else self.unscaled
        )
        if not self.full.family.has_dispersion:
            return unscaled
        # Pearson's dispersion, as in R, without zero-weight rows.
        return unscaled * self.full.pearson(self.mu) / (self.full.counts.sum() - self.rank)

    def _require_maximum(self, problem: Problem, dispersion: float) -> None:
        self.separation = problem.separation(self.mu)
        if self.separation == "complete":
            raise FailedFitError(SEPARATED, "separation")
        if self.separation:
            self.notes += (PARTLY_SEPARATED,)
        score, information = problem.working(problem.design @ self.beta + problem.offset)
        root = np.sqrt(problem.counts * information)
        residuals = np.divide(problem.counts * score, root, out=0 * root, where=root > 0)
        explained = residuals @ basis_of(problem.design * root[:, None])
        require_maximum(explained @ explained / (2 * dispersion))

    def nobs(self, response: Response) -> float:
        return self.full.counts.sum()

    def outcome(self) -> Array:
        problem = self.full
        return np.round(problem.y * problem.weights) if self.family == "binomial" else problem.y

    def is_categorical(self) -> bool:
        return self.family == "binomial"

    def extras(self) -> Mapping[str, Array]:
        extras = {"frequency weights": self.full.counts}
        if not self.full.family.has_dispersion:
            # For counts, statsmodels and R multiply each row's log-likelihood by its weight.
            extras["trials" if self.family == "binomial" else "weights"] = self.full.weights
        return {name: values for name, values in extras.items() if np.any(values != 1)}

    @cached_property
    def aliases(self) -> Array:
        return np.empty((0, len(self.theta))) if self.restricted else super().aliases

    def unknown_directions(self) -> Array:
        if self.separation and not self.restricted:
            return null_directions(self.design.matrix[~self.full.at_edge(self.mu)])
        return self.aliases

    def require_standard_errors(self) -> None:
        if self.likelihood == "penalised":
            self.lacks("standard errors, as it is penalised", "Average unpenalised fits.")

    def r_squared(self) -> tuple[float, float]:
        if not self.full.linear:
            return math.nan, math.nan
        return self.explained(self.full.deviance(self.mu), self.rank)

    def explained(self, rss: Any, rank: Any) -> tuple[Any, Any]:
        """R² and adjusted R² of this linear model, or of submodels of it."""
        problem, centred = self.full, self.model.k_constant
        y, weights, nobs = (
            problem.y - problem.offset,
            problem.weights * problem.counts,
            problem.counts.sum(),
        )
        left = rss / (weights @ (y - centred * np.average(y, weights=weights)) ** 2)
        return 1 - left, 1 - left * (nobs - centred) / (nobs - rank)

    def setting(self) -> Hashable:
        return repr(vars(self.full.family)), self.weights_signature()

    def weights_signature(self) -> str:
        """Tells apart weights that differ, or that go with different rows."""
        weights = self.full.weights
        return "" if np.all(weights == 1) else f"{weights @ (2 + np.sin(self.outcome())):.8g}"

    def structure(self) -> Any:
        return None if self.restricted or self.likelihood == "penalised" else super().structure()

    def pointwise(self) -> Array:
        self.require_independent_rows()
        return self.full.pointwise(self.mu, self.full.dispersion(self.full.deviance(self.mu)))

    def derivatives(self) -> tuple[Array, Array]:
        self.require_independent_rows()
        scores, information = self.problem().derivatives(self.beta)
        if self.likelihood == "penalised":
            width = len(self.theta)
            score, spread = (
                self.full.counts @ scores[:, :width],
                np.diag(information)[:width] ** 0.5,
            )
            information[:width, :width] += np.diag(self._ridge(score, spread))
            # The dispersion is fitted after the coefficients, and does not move them.
            information[width:, :width] = information[:width, width:] = 0
        return scores, information

    def _ridge(self, score: Array, spread: Array) -> Array:
        """The curvature of the penalty, which statsmodels does not store.

        At a ridge estimate each score is the penalty times its coefficient, or 0 if unpenalised.
        """
        standard, size = score / spread, self.theta / spread
        for penalised in (np.ones(len(score), bool), np.abs(score) > 1e-3 * np.abs(score).max()):
            level = (
                standard[penalised]
                @ size[penalised]
                / max(size[penalised] @ size[penalised], 1e-300)
            )
            fits = np.allclose(standard, level * size * penalised, rtol=0.05, atol=0.005)
            # One coefficient cannot show that it is ridge, but only ridge has no such flag.
            telling = np.count_nonzero(penalised) > 1 or not hasattr(self.result, "converged")
            if fits and telling and level > 0:
                return level * penalised
        self.lacks(
            "smooth, known penalty for NIC",
            "Fit it with L1_wt=0 and one alpha, which may be 0 for some coefficients.",
        )

    def describe(self, family: families.Family, link: Any) -> None:
        self.family, self.bounds = family.name, family.bounds
        self.link, self.inverse_link = link_name(link), link
        self.measure = "density" if family.has_dispersion else "mass"
        self.ratio = RATIOS.get((self.family, self.link), "Ratio" if self.link == "log" else "")
        if (self.family, self.link) == ("binomial", "logit"):
            self.kind = "logistic regression"
        elif (self.family, self.link) == ("Gaussian", "identity"):
            self.kind = "linear regression"
        elif (self.family, self.link) == ("Poisson", "log"):
            self.kind = "Poisson regression"
        else:
            self.kind = f"{self.link}-link {self.family} regression"
