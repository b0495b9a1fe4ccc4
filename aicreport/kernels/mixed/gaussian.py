"""Linear mixed models, by ML or REML, from cross-products."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from .. import Array
from ..basis import Frames
from ..least_squares import ALIASED, lengths_of
from ..newton import Peaks
from ..objective import Equation, Evaluation, Outcome, Solutions
from .ascent import Ascent, Optimum, padding_of
from .elimination import Elimination
from .moments import by_moments, rough_information
from .objective import CLEAR, MixedObjective, axes_of
from .structure import BlockMatrix, RandomStructure, applied
from .surface import SHORTEST, Slope, differenced

COSTLY_CELLS = (
    1_000_000  # from here, a rough information is quicker to begin with than an exact one
)
# Cross-products lose a residual sum of squares below this share of the least-squares one.
LOST = 1e-13
NEGLIGIBLE = 1e-10  # a climb that fails with only this share left was heading for an exact fit
EXACT = 1e-26  # of the response's sum of squares: least-squares residuals below it are rounding
BATCH_CELLS = 200_000


class Data(NamedTuple):
    """The response is held as its least-squares residuals, so that no large sums cancel."""

    origin: Array  # the least-squares coefficients
    columns: Array  # the design and the residuals, by rows
    products: BlockMatrix  # with those columns after the crossed effects


@dataclass(eq=False)
class GaussianMixed(MixedObjective):
    """After the coefficients come the log of a row's residual variance at the mean weight, and
    the parameters of the effects' covariances relative to it.

    ``restriction`` is None for ML. For REML it is `design_log_det` of the design in its own units.
    """

    structure: RandomStructure
    y: Array
    weights: Array
    equations: Sequence[Equation] = ()
    restriction: float | None = None

    @property
    def n_extra(self) -> int:
        return 1 + self.structure.size

    @cached_property
    def unit(self) -> float:  # type: ignore[override]
        return float(self.target.std()) or 1.0

    def with_equations(self, equations: Sequence[Equation]) -> Self:
        return replace(self, equations=equations)

    def mean(self, predictors: Sequence[Array], extra: Array) -> Array:
        return predictors[0]

    def start(self) -> Array:
        variances = by_moments(self.structure, self.data.columns[-1], self.relative_weights)
        return self.cleared(np.concatenate([np.zeros(self.width + 1), variances]))

    @cached_property
    def relative_weights(self) -> Array:
        return self.weights / self.weights.mean()

    @cached_property
    def target(self) -> Array:
        offset = self.equations[0].offset
        return self.y if offset is None else self.y - offset

    @cached_property
    def data(self) -> Data:
        design, structure = self.equations[0].design, self.structure
        origin = np.linalg.lstsq(design, self.target, rcond=None)[0]
        columns = np.vstack([design.T, self.target - design @ origin])
        if columns[-1] @ columns[-1] <= EXACT * (self.target @ self.target):
            columns[-1] = 0
        weighted = columns * self.relative_weights
        chain, crossed = structure.products(self.relative_weights[None])
        sums = applied(structure.summing, weighted)
        blocks = [
            np.concatenate(
                [block, structure.of_term(sums, level.term).swapaxes(0, 1)[None]], axis=2
            )
            for level, block in zip(structure.levels, chain, strict=True)
        ]
        dense = weighted @ columns.T
        if structure.crossed:
            side = sums[:, -structure.n_crossed :]
            dense = np.block([[crossed[0], side.T], [side, dense]])
        return Data(origin, columns, BlockMatrix(blocks, dense[None]))

    def evaluate(self, parameters: Array, counts: Array | None = None) -> Evaluation:
        size, count = parameters.shape
        every = np.broadcast_to(np.eye(count), (size, count, count))
        whole = Whole(self, every[:, : self.width, : self.width], counts)
        slope, information = differenced(whole, parameters, every, np.arange(size), None)
        return Evaluation(slope.loglik, slope.score, information)

    def optimise(
        self, frames: Frames, start: Array, counts: Array | None, guess: Array | None
    ) -> Peaks:
        """Only the variance parameters are searched for; the rest follow from them exactly.

        The information on the coefficients is X'V⁻¹X. That on the rest is only approximate.
        """
        width, every = self.width, np.arange(len(start))
        n_coefficients = frames.free.shape[1] - self.n_extra
        profile = Profile(self, axes_of(frames)[:, :width, :n_coefficients], counts)
        initial = np.full(len(start), np.inf)
        if guess is None and start[:, : width + 1].any():  # a fit's own estimates
            initial = profile.solve(
                self.variances(start), every, start[:, : width + 1], False
            ).loglik
        guess = None if guess is None else guess[width + 1 :, width + 1 :]
        points = self.variances(start)
        if guess is None and profile.cells > COSTLY_CELLS:
            guess = rough_information(self.structure, points[0])
        optimum = profile.ascend(points, every, guess)

        solved = profile.solve(optimum.parameters, every, scored=False)
        variance, residuals = solved.residual_variance, self.data.columns[-1]
        parameters = np.column_stack([solved.coefficients, np.log(variance), optimum.parameters])
        information = np.zeros((len(start), width + self.n_extra, width + self.n_extra))
        information[:, :width, :width] = (
            solved.products[:, :width, :width] / variance[:, None, None]
        )
        information[:, width, width] = profile.rows / 2
        information[:, width + 1 :, width + 1 :] = optimum.information
        resolved = (variance * profile.rows > LOST * (residuals @ residuals)) & residuals.any()
        information[~resolved] = 0
        whole = Optimum(
            parameters, solved.loglik, frames.restricted(information), optimum.converged & resolved
        )
        return self.peaks(frames, whole, initial)

    def finished(self, solutions: Solutions, counts: Array | None) -> Solutions:
        solutions, residuals = super().finished(solutions, counts), self.data.columns[-1]
        left = np.exp(solutions.parameters[:, self.width]) > NEGLIGIBLE * np.mean(residuals**2)
        exact = ~solutions.ranked & ~(left & residuals.any())
        return solutions._replace(
            outcome=np.where(exact, Outcome.EXACT_FIT.value, solutions.outcome)
        )

    def scales(self, parameters: Array) -> Array:
        return np.exp(parameters[:, self.width] / 2)

    def conditional_covariances(self, parameters: Array) -> list[Array]:
        variance = np.exp(parameters[self.width])
        return [variance * relative for relative in super().conditional_covariances(parameters)]

    def at_modes(self, parameters: Array) -> tuple[Array, Elimination]:
        structure, weights = self.structure, self.relative_weights[None]
        residuals = self.target - self.equations[0].design @ parameters[: self.width]
        roots = structure.roots(parameters[None, self.width + 1 :])
        elimination = Elimination(structure, structure.products(weights), roots)
        return elimination.solve(applied(structure.summing, weights * residuals))[0][0], elimination


def design_log_det(design: Array) -> float:
    """log |X'X|, without the columns that earlier ones reproduce."""
    lengths = lengths_of(design)
    pivots = np.abs(np.diag(np.linalg.qr(design / lengths, mode="r")))
    if len(pivots) and pivots.min() < ALIASED:
        return design_log_det(np.delete(design, np.argmax(pivots < ALIASED), axis=1))
    return float(2 * np.log(pivots * lengths[: len(pivots)]).sum())


class Solved(NamedTuple):
    """Likelihoods at given variance parameters."""

    loglik: Array
    variance_score: Array
    coefficients: Array
    residual_variance: Array
    products: Array  # of the design and the least-squares residuals, weighted by V⁻¹


class Profile:
    """Likelihoods of the variance parameters, for models whose coefficients lie along ``free``."""

    shortest = SHORTEST

    def __init__(self, model: GaussianMixed, free: Array, counts: Array | None) -> None:
        self.model, self.counts, structure = model, counts, model.structure
        self.cells = structure.n_products + (structure.n_effects + model.width) * (model.width + 1)
        self.batch = max(BATCH_CELLS // self.cells, 1)
        columns, weights = model.data.columns, model.relative_weights
        occurrences = np.ones((1, len(weights))) if counts is None else counts
        self.rows = np.broadcast_to(occurrences.sum(1), len(free))
        self.constant = np.broadcast_to(occurrences @ np.log(weights) / 2, len(free))
        if counts is not None:
            self.dense = np.array([columns * (weights * row) @ columns.T for row in counts])
            free = informed(free, self.dense[:, :-1, :-1])
        self.free, self.padding = free, padding_of(free)
        if model.restriction is not None:
            self.rows = self.rows - free.any(1).sum(1)
            log_det = np.linalg.slogdet(self._within(columns[:-1] @ columns[:-1].T, slice(None)))[1]
            self.constant = self.constant + (log_det - model.restriction) / 2

    def ascend(self, start: Array, models: Array, guess: Array | None = None) -> Optimum:
        size, count = start.shape
        if not count:  # every variance is given
            return Optimum(
                start, self.solve(start, models).loglik, np.empty((size, 0, 0)), np.ones(size, bool)
            )
        return Ascent(self, start, np.tile(np.eye(count), (size, 1, 1)), models, guess).run()

    def needs_information(self, points: Array) -> Array:
        diagonals = self.model.variances(points)[:, self.model.structure.diagonal]
        return np.any(np.abs(diagonals) < CLEAR, axis=1)

    def slope(self, points: Array, models: Array, memory: Array | None, precise: bool) -> Slope:
        solved = self.solve(points, models)
        return Slope(solved.loglik, solved.variance_score, points[:, :0])

    def _within(self, products: Array, models: Array | slice) -> Array:
        free = self.free[models]
        return free.swapaxes(1, 2) @ products @ free + self.padding[models]

    def solve(
        self, points: Array, models: Array, given: Array | None = None, scored: bool = True
    ) -> Solved:
        """``given`` fixes the coefficients and log residual variance, which are otherwise best."""
        model, structure, rows = self.model, self.model.structure, self.rows[models]
        origin, _, products = model.data
        counts = None
        if self.counts is not None:
            counts, products = self.counts[models], products._replace(crossed=self.dense[models])
        roots = structure.roots(points)
        elimination = Elimination(structure, products, roots, counts)
        border, free = elimination.border, self.free[models]
        inner = self._within(border[:, :-1, :-1], models)
        if given is None:
            aim = border[:, :-1, :-1] @ origin + border[:, :-1, -1]
            coefficients = (free @ _solved(inner, free.swapaxes(1, 2) @ aim[..., None]))[..., 0]
        else:
            coefficients = given[:, :-1]
        contrast = np.ones(border.shape[:2])
        contrast[:, :-1] = origin - coefficients
        rss = (contrast[:, None] @ border @ contrast[..., None])[:, 0, 0]
        variance = rss / rows if given is None else np.exp(given[:, -1])
        deviance = elimination.log_det + rows * np.log(2 * math.pi * variance) + rss / variance
        weight = contrast[:, :, None] * (contrast / variance[:, None])[:, None]
        if model.restriction is not None:
            deviance += np.linalg.slogdet(inner)[1]
            weight[:, :-1, :-1] += free @ _solved(inner, free.swapaxes(1, 2))
        score = points
        if scored:
            score = -structure.score(points, elimination.reverse(weight, whole=False)[0])
        return Solved(self.constant[models] - deviance / 2, score, coefficients, variance, border)


class Whole(Profile):
    """The same likelihoods, as functions of all their parameters."""

    def slope(self, points: Array, models: Array, memory: Array | None, precise: bool) -> Slope:
        width = self.model.width
        solved = self.solve(points[:, width + 1 :], models, points[:, : width + 1])
        contrast = np.column_stack(
            [self.model.data.origin - solved.coefficients, np.ones(len(points))]
        )
        pulls = (solved.products @ contrast[..., None])[..., 0] / solved.residual_variance[:, None]
        by_variance = ((pulls * contrast).sum(1) - self.rows[models]) / 2
        score = np.column_stack([pulls[:, :-1], by_variance, solved.variance_score])
        return Slope(solved.loglik, score, points[:, :0])


def informed(free: Array, products: Array) -> Array:
    """The same directions, less any that a resample has no rows for."""
    values, vectors = np.linalg.eigh(free.swapaxes(1, 2) @ products @ free)
    return free @ (vectors * (values > ALIASED * values[:, -1:])[:, None])


def _solved(matrices: Array, right: Array) -> Array:
    try:
        return np.linalg.solve(matrices, right)
    except np.linalg.LinAlgError:  # variances so large that the fixed effects are lost beside them
        return np.linalg.pinv(np.nan_to_num(matrices), hermitian=True) @ right
