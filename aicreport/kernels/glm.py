"""Linear and generalised linear models."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from . import Array
from .basis import Frames
from .curvature import reinformed
from .differences import slope_and_bend, slopes_along
from .exponential import (
    LOG_STEP,
    BinomialFamily,
    ExponentialFamily,
    GammaFamily,
    GaussianFamily,
    InverseGaussianFamily,
    NegativeBinomialFamily,
    PoissonFamily,
    TweedieFamily,
    binomial_terms,
    poisson_terms,
)
from .jets import Jet
from .least_squares import ROUNDING
from .links import CAUCHIT, IDENTITY, LOG, LOGIT, LinkFunction, Power, Quantile, as_link
from .newton import STRICT, Peaks, SelfOptimising, newton
from .objective import Equation, Evaluation, Objective, Outcome, RowObjective, Solutions
from .sums import Sums, level_start

# Other deviances than the Gaussian cancel, so means this near the response are an exact fit.
NEAR_ENOUGH = 1e-7
# Barriers of falling height. The last costs the log-likelihood about 1e-8 for each row at the edge.
BARRIERS = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8)
# Where the mean is this many times the harmonic mean, a few tiny responses can make second peaks.
SKEWED, MOST_RUGGED_ROWS = 2.0, 5000


@dataclass(eq=False)
class Glm(RowObjective):
    """The informative rows of a model. Its one extra parameter, if any, is the log dispersion."""

    design: Array
    y: Array
    weights: Array  # precisions, or binomial trials
    counts: Array  # how often each row occurs
    offset: Array | None
    family: ExponentialFamily
    link: LinkFunction
    constant: float = field(default=0.0, kw_only=True)  # the log-Jacobian of whitening the rows
    fixed_dispersion: float | None = field(default=None, kw_only=True)
    observed: bool = field(default=False, kw_only=True)  # the covariance's kind of information

    def __post_init__(self) -> None:
        self.link = as_link(self.link)

    @property
    def equations(self) -> Sequence[Equation]:
        return [Equation(self.design, self.offset)]

    @property
    def n_extra(self) -> int:
        return int(self.family.has_dispersion and self.fixed_dispersion is None)

    @property
    def linear(self) -> bool:
        return isinstance(self.family, GaussianFamily) and self.link == IDENTITY

    @cached_property
    def level(self) -> float:
        """The mean response, moved inside the range that the link takes."""
        weights = self.weights * self.counts
        mean, (low, high) = float(weights @ self.y / weights.sum()), self.family.bounds
        if isinstance(self.family, GaussianFamily):
            return mean if mean > 0 or self.link != LOG else float(np.abs(self.y).mean())
        return mean if low < mean < high else 0.5

    @cached_property
    def unit(self) -> float:  # type: ignore[override]
        if not isinstance(self.link, Power):
            return 1.0
        return (math.sqrt(self.y @ self.y / len(self.y)) or 1.0) ** self.link.power

    def with_equations(self, equations: Sequence[Equation]) -> Self:
        return replace(self, design=equations[0].design, offset=equations[0].offset)

    def profiled(self) -> Objective:
        return Deviance.of(self)

    def start(self) -> Array:
        return self._with_dispersion(Deviance(self).start())

    def restarts(self) -> Sequence[Array]:
        return [self._with_dispersion(beta) for beta in Deviance(self).restarts()]

    def _with_dispersion(self, beta: Array) -> Array:
        if not self.n_extra:
            return beta
        return np.append(beta, np.log(self.deviance(self.fitted(beta)) / self.counts.sum()))

    def mean(self, predictors: Sequence[Array], extra: Array) -> Array:
        return self.link.inverse(predictors[0])

    def predictor(self, parameters: Array) -> Array:
        eta = parameters[..., : self.design.shape[1]] @ self.design.T
        return eta if self.offset is None else eta + self.offset

    def fitted(self, parameters: Array) -> Array:
        """The means. Any log dispersion after the coefficients is ignored."""
        return self.link.inverse(self.predictor(parameters))

    def deviance(self, mu: Array) -> Array:
        return self.family.unit_deviance(self.y, mu) @ (self.weights * self.counts)

    def pearson(self, mu: Array) -> Array:
        return ((self.y - mu) ** 2 / self.variance(mu)) @ (self.weights * self.counts)

    def variance(self, mu: Array) -> Array:
        return np.maximum(self.family.variance(mu), self.family.least_variance)

    def dispersion(self, deviance: Array, counts: Array | None = None) -> Array:
        """The fixed or maximum likelihood dispersion at each deviance."""
        if not self.n_extra:
            return np.full(np.shape(deviance), self._given_dispersion)
        counts = self.counts if counts is None else counts
        return self.family.dispersion(np.asarray(deviance), self.y, self.weights, counts)

    @property
    def _given_dispersion(self) -> float:
        return (self.fixed_dispersion or 1.0) if self.family.has_dispersion else 1.0

    def loglik(
        self, deviance: Array, counts: Array | None = None, dispersion: Array | None = None
    ) -> Array:
        """The log-likelihood at each deviance, by default maximised over any dispersion."""
        dispersion = self.dispersion(deviance, counts) if dispersion is None else dispersion
        counts = self.counts if counts is None else counts
        saturated = self.family.total(np.asarray(dispersion), self.y, self.weights, counts)
        return self.constant + saturated - deviance / (2 * dispersion)

    @cached_property
    def rounding(self) -> float:
        """The deviance that rounding error leaves of an exact fit."""
        if isinstance(self.family, GaussianFamily):
            return float(ROUNDING * (self.weights * self.counts) @ self.y**2)
        spread = self.y ** (2 - self.family.power)
        return float(NEAR_ENOUGH**2 * (self.weights * self.counts) @ spread)

    def exact_fit(self, deviance: Array | float) -> Array:
        """Whether each deviance is mere rounding, which leaves the likelihood unbounded."""
        return np.less_equal(deviance, self.rounding if self.n_extra else -np.inf)

    def working(self, eta: Array) -> tuple[Array, Array]:
        """Each row's score and expected information for eta, at unit dispersion."""
        mu, slope = self.link.inverse(eta), self.link.inverse_deriv(eta)
        ratio = self.weights * slope / self.variance(mu)
        return ratio * (self.y - mu), ratio * slope

    def _dispersions(self, parameters: Array) -> Array:
        if self.n_extra:
            return np.exp(parameters[:, -1])
        return np.full(len(parameters), self._given_dispersion)

    def pointwise(self, parameters: Array) -> Array:
        precision = self.weights / self._dispersions(parameters)[:, None]
        if not self.n_extra:
            precision = precision[0]
        deviance = self.family.unit_deviance(self.y, self.fitted(parameters))
        return self.family.saturated(self.y, precision) - precision * deviance / 2

    def evaluate(self, parameters: Array, counts: Array | None = None) -> Evaluation:
        surface, dispersion = Deviance(self), self._dispersions(parameters)
        half, score, information = surface.sums(parameters[:, : self.design.shape[1]], counts)
        deviance = surface.deviance(half, counts)
        loglik = self.loglik(deviance, counts, dispersion)
        score, information = score / dispersion[:, None], information / dispersion[:, None, None]
        if not self.n_extra:
            return Evaluation(loglik, score, information)
        slope, curvature = self.in_dispersion(deviance, counts, dispersion)
        whole = np.empty((*parameters.shape, parameters.shape[1]))
        whole[:, :-1, :-1] = information
        whole[:, -1] = whole[:, :, -1] = np.column_stack([score, curvature])
        return Evaluation(loglik, np.column_stack([score, slope]), whole)

    def in_dispersion(
        self, deviance: Array, counts: Array | None, dispersion: Array
    ) -> tuple[Array, Array]:
        """The score and the information of the log dispersion."""
        if isinstance(self.family, GaussianFamily | InverseGaussianFamily):
            half = deviance / (2 * dispersion)
            return half - (self.counts if counts is None else counts).sum(-1) / 2, half
        slope, bend = slope_and_bend(
            lambda log: self.loglik(deviance, counts, np.exp(log)), np.log(dispersion), LOG_STEP
        )
        return slope, -bend

    def _normal_derivatives(self, parameters: Array) -> tuple[Array, Array]:
        residuals = self.y - self.predictor(parameters)
        precision = self.weights / math.exp(parameters[-1])
        scores = np.empty((len(residuals), len(parameters)), order="F")
        np.multiply(self.design.T, precision * residuals, out=scores.T[:-1])
        scores[:, -1] = precision * residuals**2 / 2
        information = np.empty((len(parameters), len(parameters)))
        information[:-1, :-1] = (self.design.T * (precision * self.counts)) @ self.design
        information[-1] = information[:, -1] = self.counts @ scores
        scores[:, -1] -= 0.5
        return scores, information

    def derivatives(self, parameters: Array) -> tuple[Array, Array]:
        if self.linear and self.n_extra:
            return self._normal_derivatives(parameters)
        score = self.working(self.predictor(parameters))[0] / self._dispersions(parameters[None])
        scores = self.design * score[:, None]
        if self.n_extra:
            last = np.eye(len(parameters))[-1:]
            slopes = slopes_along(self.pointwise, parameters[None], last, LOG_STEP)
            scores = np.hstack([scores, slopes[0]])
        return scores, self.evaluate(parameters[None]).information[0]


class Deviance(Objective):
    """A GLM's coefficients alone, since its deviance is least whatever the dispersion."""

    n_extra = 0

    def __init__(self, glm: Glm) -> None:
        self.glm, self.quadratic = glm, glm.linear
        self._sums = Sums(glm.equations, 0, glm.weights, glm.counts)
        family, link = glm.family, glm.link
        self.exact_terms: Callable[[Array, Array, int], Jet] | None = None
        if isinstance(family, BinomialFamily) and isinstance(link, Quantile):
            self.exact_terms = partial(binomial_terms, link)
        elif isinstance(family, PoissonFamily) and link == LOG:
            self.exact_terms = poisson_terms
        self.separable = not (glm.linear or _is_positive_power(glm))
        if (
            isinstance(family, GammaFamily | InverseGaussianFamily)
            and len(glm.y) <= MOST_RUGGED_ROWS
        ):
            self.rugged = glm.y.mean() * (1 / glm.y).mean() > SKEWED
        self.canonical = glm.linear or (self.exact_terms is not None and link in (LOG, LOGIT))

    @staticmethod
    def of(glm: Glm) -> Deviance:
        if isinstance(glm.family, BinomialFamily):
            bounded = not isinstance(glm.link, Quantile)
        else:
            bounded = glm.link != LOG and isinstance(
                glm.family, PoissonFamily | NegativeBinomialFamily | TweedieFamily
            )
        return BoundedDeviance(glm) if bounded else Deviance(glm)

    @property
    def equations(self) -> Sequence[Equation]:
        return self.glm.equations

    def with_equations(self, equations: Sequence[Equation]) -> Self:
        return type(self)(self.glm.with_equations(equations))

    def mean(self, predictors: Sequence[Array], extra: Array) -> Array:
        return self.glm.mean(predictors, extra)

    def start(self) -> Array:
        return level_start(self.equations[0], float(self.glm.link(np.array(self.glm.level))))

    def in_single_precision(self) -> Objective | None:
        """NumPy's exp and log are then faster, which saves a search a tenth to a fifth."""
        glm = self.glm
        if self.quadratic or not self.canonical:
            return None
        design, y, weights = (x.astype(np.float32) for x in (glm.design, glm.y, glm.weights))
        offset = None if glm.offset is None else glm.offset.astype(np.float32)
        return Deviance(replace(glm, design=design, y=y, weights=weights, offset=offset))

    def restarts(self) -> Sequence[Array]:
        glm = self.glm
        if self.canonical or (self.exact_terms is not None and glm.link != CAUCHIT):
            return ()
        if glm.link == LOG and not isinstance(glm.family, GaussianFamily | InverseGaussianFamily):
            return ()
        natural = glm.family.power > 1 and glm.link == Power(1 - glm.family.power)
        if natural and glm.offset is None:  # concave, and an offset could spoil the neutral start
            return ()
        targets = (glm.link(glm.level + share * (glm.y - glm.level)) for share in (0.5, 0.99))
        return [level_start(self.equations[0], t) for t in targets if np.isfinite(t).all()]

    def _terms(self, rows: slice, arguments: list[Array], expected: bool) -> Jet:
        """Minus half the unit deviance, unweighted."""
        glm, y, eta = self.glm, self.glm.y[rows], arguments[0]
        if glm.linear:
            residual = np.subtract(y, eta, out=eta)
            return Jet.of(0, [-0.5 * residual * residual, residual, np.full(1, -1.0)], 2)
        if self.exact_terms is not None and not expected:
            return self.exact_terms(y, eta, 2)
        mu, slope, bend = glm.link.means(eta, 2)[:3]
        (low, high), variance = glm.family.bounds, glm.variance(mu)
        half = np.where((mu >= low) & (mu <= high), glm.family.unit_deviance(y, mu) / -2, -np.inf)
        ratio, residual = slope / variance, y - mu
        second = -ratio * slope
        if not expected:
            second += residual * (bend / variance - ratio * ratio * glm.family.variance_slope(mu))
        return Jet.of(0, [half, ratio * residual, second], 2)

    def sums(self, beta: Array, counts: Array | None, expected: bool = False) -> Evaluation:
        return self._sums(partial(self._terms, expected=expected), beta, counts)

    def deviance(self, half: Array, counts: Array | None) -> Array:
        """From the sum of the terms, which for proportions are not measured from the best fit."""
        glm = self.glm
        proportions = self.exact_terms is not None and isinstance(glm.family, BinomialFamily)
        if not proportions or self._sums.weights is None:
            return -2 * half
        best = glm.family.unit_deviance(glm.y, np.full(1, 0.5)) - 2 * math.log(2)
        return (glm.counts if counts is None else counts) @ (glm.weights * best) - 2 * half

    @cached_property
    def scale(self) -> float:
        """A dispersion that brings the information near the number of rows."""
        glm = self.glm
        if self.quadratic:
            return glm.unit**2 * float(glm.weights.mean())
        return float(glm.dispersion(np.ones(1))[0])

    def evaluate(self, parameters: Array, counts: Array | None = None) -> Evaluation:
        half, score, information = self.sums(parameters, counts)
        if self.quadratic or not self.glm.n_extra:
            return Evaluation(half / self.scale, score / self.scale, information / self.scale)
        # As a normal likelihood is profiled, so that gains are in units of log-likelihood.
        nobs, deviance = self._nobs(counts), np.maximum(-2 * half, self.glm.rounding / 2)
        precision = (nobs / deviance)[:, None]
        score = score * precision * (deviance > self.glm.rounding)[:, None]
        return Evaluation(-nobs / 2 * np.log(deviance), score, information * precision[..., None])

    def _nobs(self, counts: Array | None) -> Array:
        return (self.glm.counts if counts is None else counts).sum(-1)

    def _recovered(self, height: Array, counts: Array | None) -> tuple[Array, Array | float]:
        """The deviance at a height of this surface, and the dispersion in its information."""
        if self.quadratic or not self.glm.n_extra:
            return self.deviance(height * self.scale, counts), self.scale
        deviance = np.exp(-2 * height / self._nobs(counts))
        return deviance, deviance / self._nobs(counts)

    def finished(self, solutions: Solutions, counts: Array | None) -> Solutions:
        glm = self.glm
        deviance, used = self._recovered(solutions.loglik, counts)
        dispersion = glm.dispersion(deviance, counts)
        loglik = glm.loglik(deviance, counts, dispersion)
        root, gain = solutions.root * np.sqrt(dispersion / used)[:, None, None], solutions.gain
        if not self.canonical and not glm.observed:
            information = self.sums(solutions.parameters, counts, expected=True).information
            root = reinformed(root, information / dispersion[:, None, None])
        if self.quadratic:
            gain = gain * self.scale / dispersion
        solutions = solutions._replace(loglik=loglik, root=root, gain=gain)
        return (
            self._with_dispersion(solutions, deviance, counts, dispersion)
            if glm.n_extra
            else solutions
        )

    def _with_dispersion(
        self, solutions: Solutions, deviance: Array, counts: Array | None, dispersion: Array
    ) -> Solutions:
        size, depth, width = solutions.root.shape
        root = np.zeros((size, depth + 1, width + 1))
        root[:, :-1, :-1] = solutions.root
        root[:, -1, -1] = self.glm.in_dispersion(deviance, counts, dispersion)[1] ** -0.5
        gain, half = solutions.gain, self._nobs(counts) / 2
        return Solutions(
            solutions.loglik,
            solutions.k + 1,
            np.where(self.glm.exact_fit(deviance), Outcome.EXACT_FIT.value, solutions.outcome),
            np.concatenate([solutions.parameters, np.log(dispersion)[:, None]], axis=1),
            root,
            np.concatenate([solutions.unknown, np.zeros((size, 1), bool)], axis=1),
            half * np.log1p(gain / half) if self.quadratic else gain,
        )


def _is_positive_power(glm: Glm) -> bool:
    """Whether a positive response has a power link, on whose scale estimates can be huge."""
    return isinstance(glm.family, GammaFamily | InverseGaussianFamily) and isinstance(
        glm.link, Power
    )


class BoundedDeviance(Deviance, SelfOptimising):
    """For a link that can take a mean to the edge of its range, where the maximum may then be.

    Moving each response at the edge a little inward adds a logarithmic barrier there.
    """

    def __init__(self, glm: Glm, barrier: float = BARRIERS[-1]) -> None:
        self.exact = glm
        inward = glm.y + barrier * (glm.level - glm.y)
        super().__init__(replace(glm, y=np.where(np.isin(glm.y, glm.family.bounds), inward, glm.y)))

    def optimise(
        self, frames: Frames, start: Array, counts: Array | None, guess: Array | None
    ) -> Peaks:
        initial = self.evaluate(start, counts).loglik
        previous = None
        for barrier in BARRIERS:
            surface = BoundedDeviance(self.exact, barrier)
            peaks = newton(surface, frames, start, counts, STRICT)
            start = peaks.position
            if previous is not None:  # the path of the maxima is nearly linear in the barrier
                ahead = start + (start - previous) * BARRIERS[1] / BARRIERS[0]
                inside = np.isfinite(surface.evaluate(ahead, counts).loglik)
                start = np.where(inside[:, None], ahead, start)
            previous = peaks.position
        return peaks._replace(initial=initial)

    def finished(self, solutions: Solutions, counts: Array | None) -> Solutions:
        exact = Deviance(self.exact)
        height = exact.evaluate(solutions.parameters, counts).loglik
        return exact.finished(solutions._replace(loglik=height), counts)
