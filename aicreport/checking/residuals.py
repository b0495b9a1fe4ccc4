"""Any model's residuals, as those of a linear regression whose errors are independent."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .. import families
from ..adapters.curves import Curve
from ..adapters.distributions import DistributionFit
from ..errors import AicReportError, UnsupportedModelError
from ..families.base import Measure, ResponseKind
from ..families.poisson import Poisson
from ..kernels import Array
from ..kernels.density import Density, first_column
from ..kernels.differences import STEP
from ..kernels.least_squares import basis_of
from ..kernels.mixed.objective import MixedObjective
from ..model.fit import Fit, lacks
from ..model.protocols import ResidualKind
from ..model.response import Response, is_whole
from ..model.terms import Role
from ..regression.correlated import GlsObservations
from ..regression.observations import (
    LEAST_TAIL,
    DensityObservations,
    HazardObservations,
    normal_scores,
)
from ..selection.excess import as_frequencies
from .effects import EffectDraw, loadings_of, whitened_design

MOST_ROWS = 5_000_000  # once frequencies are written out
TINY = 1e-200  # stands for a variance or a slope of zero, which could not be divided by
OWN_FIT = 0.9  # a row with more leverage says nothing of the errors' distribution
NO_STEP = 1e-9  # a distribution function that jumps by less is taken as continuous there


class Variance(Enum):
    """What is known of the variance of the working residuals."""

    ESTIMATED = auto()
    AT_LEAST_ONE = auto()  # more is overdispersion, which must not be taken for a pattern
    ONE = auto()  # of two outcomes, whose mean settles their variance and their zeros
    UNEQUAL = auto()  # as that of martingale residuals is


class RowDistributions(NamedTuple):
    """Each row's fitted distribution, given the draw of any random effects."""

    density: Density
    y: Array
    arguments: list[Array]
    designs: list[Array]  # of each argument; a column of ones for a constant
    mean: Array
    variance: Array


@dataclass(eq=False)
class ResidualModel:
    """If the model is true, ``working`` is nearly noise less its regression on slope × design.

    Attributes
    ----------
    rows
        The fitted row of each residual. Rows repeat as often as their frequencies.
    quantile
        Randomised quantile residuals.
    working
        Residuals of unit variance that are linear in the response, where there are such.
    slope
        How much a working residual falls as the linear predictor rises.
    design
        The change in the linear predictor that has the same effect as each coefficient.
    fitted
        The linear predictor, without random effects.
    derandomised
        Of a discrete response: the mean of each quantile residual over its randomisation.
    whiten, tied_to_rows
        What made correlated errors independent. Over a tree, it leaves no residual a row's own.
    """

    rows: Array
    quantile: Array
    working: Array
    slope: Array
    design: Array
    fitted: Array
    derandomised: Array | None = None
    distributions: RowDistributions | None = None
    draw: EffectDraw | None = None
    variance: Variance = Variance.ESTIMATED
    whiten: Callable[[Array], Array] | None = None
    tied_to_rows: bool = True

    def __len__(self) -> int:
        return len(self.rows)

    def with_effects(self, residuals: Array) -> Array:
        """The drawn effects are further residuals, which follow those of the rows."""
        return residuals if self.draw is None else np.append(residuals, self.draw.effects)

    def influence_of(self, columns: Array) -> Array:
        """How columns of the linear predictor would show in `with_effects`."""
        columns = columns if self.whiten is None else self.whiten(columns)
        if self.draw is None:
            return self.slope[:, None] * columns
        absorbed = self.draw.absorbed(columns)
        return np.vstack([self.slope[:, None] * (columns - self.draw.design @ absorbed), absorbed])

    @cached_property
    def basis(self) -> Array:
        """Orthonormal directions that the coefficients have taken out of the residuals."""
        return basis_of(self.influence_of(self.design))

    @cached_property
    def leverage(self) -> Array:
        return np.einsum("np,np->n", self.basis, self.basis)[: len(self)]

    @cached_property
    def studentised(self) -> tuple[Array, Array]:
        """The rows that the fit leaves free, and their quantile residuals with equal variances.

        Fitting shrinks only the part of a residual that is not its randomisation.
        """
        kept, share = self.leverage < OWN_FIT, 1.0
        if self.derandomised is not None:
            share = min(np.sum(self.derandomised**2) / np.sum(self.quantile**2), 1.0)
        residuals = self.quantile[kept] / np.sqrt(1 - share * self.leverage[kept])
        if self.variance is Variance.ESTIMATED:  # maximum likelihood has enlarged them already
            residuals *= np.sqrt(1 - share * self.leverage.mean())
        return kept, residuals

    @property
    def df(self) -> int:
        return len(self) - self.basis.shape[1]


def residual_model(fit: Fit, generator: np.random.Generator) -> ResidualModel:
    observations, response = fit.observations, fit.response
    if isinstance(fit, DistributionFit):
        return _of_distribution(fit, generator)
    if observations is None and fit.estimates and isinstance(fit.predictor, Curve):
        return _of_curve(fit.predictor)
    if observations is None or response is None:
        raise lacks("residuals to check", "Check the same model as fitted by fit_models.")
    if isinstance(observations, DensityObservations):
        data = observations.data
        data = replace(data, response=as_frequencies(data.response, data.family))
        return _of_density(replace(observations, data=data), _rows_of(data.response), generator)
    rows = _rows_of(response)
    if isinstance(observations, GlsObservations):
        return _of_correlated(observations, generator)
    quantile = observations.residuals(ResidualKind.QUANTILE, generator)[rows]
    model = _plain(quantile, _mean_design(fit)[rows], observations.means(False)[rows], rows)
    if not isinstance(observations, HazardObservations):
        return model
    martingale = observations.residuals(ResidualKind.RESPONSE, generator)[rows]
    martingale /= np.sqrt(np.mean(martingale**2))
    design = np.column_stack([np.ones(len(rows)), model.design])
    return replace(
        model, working=martingale, derandomised=martingale, design=design, variance=Variance.UNEQUAL
    )


def _rows_of(response: Response) -> Array:
    counts = response.counts
    if not is_whole(counts):
        return np.arange(len(counts))  # such weights say how much a row matters, not how often
    if counts.sum() > MOST_ROWS:
        raise AicReportError(
            f"its frequencies add up to {counts.sum():,.0f} rows, and the limit is {MOST_ROWS:,}. "
            "Check a model of a sample of them."
        )
    return np.repeat(np.arange(len(counts)), np.rint(counts).astype(int))


def _mean_design(fit: Fit) -> Array:
    assert fit.response
    columns = fit.estimates.columns if fit.estimates else ()
    values = [c.values for c in columns if c.term.equation.role is Role.MEAN]
    return np.reshape([v for v in values if v is not None], (-1, len(fit.response.values))).T


def _plain(
    quantile: Array, design: Array, fitted: Array, rows: Array | None = None
) -> ResidualModel:
    rows = np.arange(len(quantile)) if rows is None else rows
    return ResidualModel(rows, quantile, quantile, np.ones(len(rows)), design, fitted)


def _of_curve(curve: Curve) -> ResidualModel:
    errors, y = -curve.residuals(curve.best), curve.response.values
    slopes = curve.slopes()
    errors = errors if curve.known_errors else errors / np.sqrt(np.mean(errors**2))
    fitted = np.broadcast_to(curve.function(curve.response.variables, curve.best), len(y))
    weights = curve.weights if curve.weights is not None and curve.weights.ndim == 1 else 1 + 0 * y
    return replace(_plain(errors, slopes / weights[:, None], fitted), slope=weights)


def _of_correlated(observations: GlsObservations, generator: np.random.Generator) -> ResidualModel:
    data, objective, whiten = observations.data, observations.objective, observations.whiten
    fitted, size, draw = observations.means(False), len(data.y), None
    errors = whiten((data.y - fitted)[:, None])[:, 0]
    if isinstance(objective, MixedObjective):
        terms = loadings_of(objective, observations.parameters, np.arange(size))
        blocks = np.arange(size) if data.errors is None else data.errors.blocks
        draw = EffectDraw(terms, np.ones(size), [whitened_design(t, blocks, whiten) for t in terms])
        draw.draw(np.zeros(size), errors, generator)
        errors = errors - draw.design @ draw.effects
    tree = data.spec.correlation is not None and data.spec.correlation.phylogenetic
    model = _plain(errors, data.mean.design.matrix, fitted)
    return replace(model, draw=draw, whiten=whiten, tied_to_rows=not tree)


def _of_distribution(fit: DistributionFit, generator: np.random.Generator) -> ResidualModel:
    assert fit.response
    values, distribution = fit.response.values, fit.distribution
    below = at_most = distribution.cdf(values)
    if fit.spec.measure is Measure.MASS:
        below = distribution.cdf(values - 1)
    else:
        # An estimated end of the support lies on the most extreme value, which is no outlier.
        on_end = np.isclose(values[:, None], distribution.support(), 0, NO_STEP * values.std())
        edge = 0.5 / len(values)
        below = at_most = np.where(on_end.any(1), np.clip(at_most, edge, 1 - edge), at_most)
        # A censored value's residual is drawn from the range that it is known to lie in.
        ranges = fit.likelihood.ranges
        below = np.where(ranges.exact, below, distribution.cdf(ranges.low))
        at_most = np.where(ranges.exact, at_most, distribution.cdf(ranges.high))
    ones = np.ones((len(values), 1))
    model = _plain(normal_scores(below, at_most, generator), ones, ones[:, 0])
    if fit.spec.family is not families.POISSON or fit.params["loc"] or not fit.k:
        return model
    mean = np.full(len(values), distribution.mean())
    rows = RowDistributions(Poisson(), values, [np.log(mean)], [ones], mean, mean)
    return replace(model, slope=np.sqrt(mean), distributions=rows, variance=Variance.AT_LEAST_ONE)


class _Rows:
    """A regression's density, as a function of what is added to its linear predictor."""

    def __init__(self, observations: DensityObservations, rows: Array) -> None:
        data = observations.data
        self.density, self.y = data.density, data.y[rows]
        self.fixed = [a[rows] if a.size > 1 else a for a in observations.arguments(0.0)]
        self.fixed[0] = np.broadcast_to(self.fixed[0], len(rows))
        self.trials = np.broadcast_to(data.response.trials, len(data.y))[rows]
        self.numeric = data.family.support.observed in (ResponseKind.NUMBER, ResponseKind.SUCCESSES)

    def arguments(self, added: Array | float) -> list[Array]:
        return [self.fixed[0] + added, *self.fixed[1:]]

    def along(self, added: Array) -> tuple[Array, Array, Array]:
        """Each row's log-likelihood, score and observed information."""
        batch = [argument[None] for argument in self.arguments(added)]
        jet = self.density.along(self.y, batch)
        value, score, bend = (np.ravel(jet[key]) + 0 * added for key in ((), (0,), (0, 0)))
        return np.nan_to_num(value, nan=-np.inf), score, -bend

    def mean_slope(self, arguments: Sequence[Array], index: int = 0) -> Array:
        """The derivative of the mean response by one argument."""
        step = STEP * (1.0 if index else self.density.unit(self.y))
        up, down = (
            self.density.mean([a + move * (i == index) for i, a in enumerate(arguments)])
            for move in (step, -step)
        )
        return self.trials * (up - down) / (2 * step)

    def moments(self, arguments: Sequence[Array]) -> tuple[Array, Array]:
        mean, variance = self.density.moments(self.y, arguments)
        return mean, np.maximum(variance, TINY)


def _of_density(
    observations: DensityObservations, rows: Array, generator: np.random.Generator
) -> ResidualModel:
    data, density = observations.data, _Rows(observations, rows)
    if data.family.support.whole and not is_whole(data.y):
        raise UnsupportedModelError(
            f"its response is not whole numbers, so it has no {data.family.name} distribution to "
            "check. Model the counts, with an offset or as cbind(successes, failures)."
        )
    draw = _draw(observations, density, rows, generator)
    arguments = density.arguments(0.0 if draw is None else draw.design @ draw.effects)
    design = data.mean.design.matrix[rows]
    if data.spec.implicit_intercept:
        design = np.column_stack([np.ones(len(rows)), design])
    if data.family.support.observed is ResponseKind.TIME:
        assert isinstance(density.density, families.accelerated.LogTime)
        below = -np.expm1(-density.density.cumulative_hazard(density.y, arguments))
        at_most = np.where(density.y[:, 1] > 0, below, 1.0)
    else:
        below, at_most = density.density.cdf(density.y, arguments)
    quantile = normal_scores(below, at_most, generator)
    model = replace(_plain(quantile, design, density.fixed[0], rows), draw=draw)
    if data.spec.measure is not Measure.DENSITY:
        model.derandomised = _derandomised(below, at_most, quantile)
    if not density.numeric:
        return model if draw is None else replace(model, slope=np.sqrt(draw.information))
    mean, variance = density.moments(arguments)
    slope, sd = density.mean_slope(arguments), np.sqrt(variance)
    if data.zero is not None:
        ratio = density.mean_slope(arguments, 1) / np.where(slope == 0, np.inf, slope)
        design = np.hstack([design, ratio[:, None] * data.zero.design.matrix[rows]])
    designs = [submodel.design.matrix[rows] for submodel in data.submodels]
    if data.scale is None:
        designs += [np.ones((len(rows), 1))] * (len(arguments) - len(designs))
    model.distributions = RowDistributions(
        density.density, density.y, arguments, designs, mean, variance
    )
    if data.spec.measure is not Measure.DENSITY:
        binary = (
            data.family.support.observed is ResponseKind.SUCCESSES and density.trials.max() == 1
        )
        model.variance = Variance.ONE if binary else Variance.AT_LEAST_ONE
    working = (first_column(density.y) - mean) / sd
    return replace(model, working=working, slope=slope / sd, design=design)


def _draw(
    observations: DensityObservations, density: _Rows, rows: Array, generator: np.random.Generator
) -> EffectDraw | None:
    objective = observations.objective
    if not isinstance(objective, MixedObjective):
        return None
    modes = np.asarray(observations.random_part)[rows]
    _, scores, information = density.along(modes)
    if density.numeric:
        arguments = density.arguments(modes)
        information = density.mean_slope(arguments) ** 2 / density.moments(arguments)[1]
    else:  # a row's own information depends on its response, which a weight must not
        information = np.full(len(rows), information.mean())
    draw = EffectDraw(loadings_of(objective, observations.parameters, rows), information)
    draw.draw(modes, scores, generator)
    if not observations.data.linear:
        draw.refine(lambda added: density.along(added)[0], generator)
    return draw


def _derandomised(below: Array, at_most: Array, quantile: Array) -> Array:
    from scipy.special import ndtri

    ends = ndtri(np.clip([below, at_most], LEAST_TAIL, 1 - LEAST_TAIL))
    heights, step = np.exp(-(ends**2) / 2) / np.sqrt(2 * np.pi), at_most - below
    return np.where(step > NO_STEP, (heights[0] - heights[1]) / step, quantile)
