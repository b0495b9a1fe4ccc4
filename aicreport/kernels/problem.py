"""A linear or generalised linear model as plain arrays."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from . import Array
from .families import Family
from .least_squares import basis_of

# A row is fitted at the edge of its range when it expects fewer events than this.
EDGE = 1e-4


@dataclass(eq=False)
class Problem:
    """The informative rows of a model."""

    design: Array
    y: Array
    weights: Array  # precisions, or binomial trials
    counts: Array  # how often each row occurs
    offset: Array
    family: Family
    link: Any  # a statsmodels link
    link_name: str
    constant: float = 0.0  # the log-Jacobian of whitening correlated rows

    @property
    def linear(self) -> bool:
        return self.family.name == "Gaussian" and self.link_name == "identity"

    def mean(self, beta: Array) -> Array:
        return self.link.inverse(beta @ self.design.T + self.offset)

    def deviance(self, mu: Array) -> Array:
        return self.family.unit_deviance(self.y, mu) @ (self.weights * self.counts)

    def pearson(self, mu: Array) -> Array:
        return ((self.y - mu) ** 2 / self.variance(mu)) @ (self.weights * self.counts)

    def dispersion(self, deviance: Array, counts: Array | None = None) -> Array:
        if not self.family.has_dispersion:
            return np.ones_like(deviance)
        counts = self.counts if counts is None else counts
        return self.family.dispersion(deviance, self.y, self.weights, counts)

    def loglik(self, deviance: Array, counts: Array | None = None) -> Array:
        """The log-likelihood at each deviance, maximised over any dispersion."""
        counts = self.counts if counts is None else counts
        return self.constant + self.family.maximum(deviance, self.y, self.weights, counts)

    def pointwise(self, mu: Array, dispersion: Any) -> Array:
        precision = self.weights / np.asarray(dispersion)[..., None]
        deviance = self.family.unit_deviance(self.y, mu)
        return self.family.saturated(self.y, precision) - precision * deviance / 2

    def exact_fit(self, deviance: Any) -> Any:
        """Whether each deviance is mere rounding, which leaves the likelihood unbounded."""
        if not self.family.has_dispersion:
            return np.zeros(np.shape(deviance), bool)
        if self.family.name == "Gaussian":
            return is_rounding(deviance, (self.weights * self.counts) @ self.y**2)
        return deviance <= self.deviance(np.maximum(self.y, 1e-300) * (1 + 1e-7))

    def variance(self, mu: Array) -> Array:
        return np.maximum(self.family.variance(mu), self.family.least_variance)

    def working(self, eta: Array) -> tuple[Array, Array]:
        """Each row's score and expected information for eta, at unit dispersion."""
        mu, slope = self.link.inverse(eta), self.link.inverse_deriv(eta)
        ratio = self.weights * slope / self.variance(mu)
        return ratio * (self.y - mu), ratio * slope

    def derivatives(self, beta: Array) -> tuple[Array, Array]:
        """Row scores and observed information for the coefficients and any log dispersion."""
        eta = self.design @ beta + self.offset
        mu, slope = self.link.inverse(eta), self.link.inverse_deriv(eta)
        dispersion = self.dispersion(self.deviance(mu))
        score, expected = self.working(eta)
        variance = self.variance(mu)
        bend = self.link.inverse_deriv2(eta) - slope**2 * self.family.variance_slope(mu) / variance
        observed = expected - self.weights * (self.y - mu) * bend / variance
        scores = self.design * (score / dispersion)[:, None]
        information = (self.design.T * (self.counts * observed / dispersion)) @ self.design
        if not self.family.has_dispersion:
            return scores, information
        step = 1e-3
        below, at, above = self.pointwise(mu, dispersion * np.exp([-step, 0, step]))
        cross = self.counts @ scores
        curvature = self.counts @ (2 * at - below - above) / step**2
        return (
            np.column_stack([scores, (above - below) / (2 * step)]),
            np.block([[information, cross[:, None]], [cross, curvature]]),
        )

    def at_edge(self, mu: Array) -> Array:
        """The rows that are fitted as certain: all failures, all successes or a zero count."""
        return np.isin(self.y, self.family.bounds) & (self.weights * np.abs(self.y - mu) < EDGE)

    def separation(self, mu: Array) -> str:
        """Say "complete" or "partial" when only rows at the edge inform some coefficient."""
        if self.family.has_dispersion or not (edge := self.at_edge(mu)).any():
            return ""
        if edge.all():
            return "complete"
        inner, whole = (basis_of(rows).shape[1] for rows in (self.design[~edge], self.design))
        return "partial" if inner < whole else ""


def is_rounding(rss: Any, total: Any) -> Any:
    """Whether residuals are no larger than rounding error in a response of that sum of squares."""
    return rss <= total * 1e-28
