"""Generalised least squares, by ML or REML, with or without random effects.

The covariance is σ²(DRD + ZΛΛ'Z'), where R is a correlation structure and D holds the rows'
relative SDs. All that a likelihood needs of it is the cross-products that it weights, and those
serve every subset of the design's columns. Only D, R and Λ are searched for.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np

from .. import Array
from ..basis import Frames
from ..curvature import inverse_roots
from ..mixed.ascent import Ascent, Optimum, padding_of
from ..mixed.elimination import Elimination
from ..mixed.gaussian import EXACT, informed
from ..mixed.moments import by_moments
from ..mixed.objective import LEAST_INFORMATION, MixedObjective, axes_of
from ..mixed.structure import BlockMatrix, RandomStructure, applied
from ..mixed.surface import differenced
from ..newton import Peaks, SelfOptimising
from ..objective import Equation, Evaluation, Outcome, Solutions
from ..starts import has_few_groups, other_starts
from .errors import ErrorStructure
from .interpolation import Tiles
from .surface import Differenced

BATCH_CELLS = 300_000
MOST_UNREPORTED = 50_000_000  # cells of full matrices to factor between reports of progress
SOLVED_CELLS = 1_000_000  # of the cross-products that are held at once
UNNOTICED = 2e-7  # of a deviance, in the last term of a polynomial, whose error is less again
WIDEST_TILED = 100  # columns, whose cross-products are kept at every node of a tile
SD_STARTS = (0.1, 0.35, 1.0, 3.0, 10.0)  # of random effects, relative to the residual SD
MOST_HILLS = 4  # to climb, for each model
# A hill is left if its top on the grid is below the best by this much, and so much for each row.
HOPELESS, HOPELESS_PER_ROW = 3.0, 0.01
TILT = 1e-8  # of the grid, at each point: above rounding error, so that a plateau has only one top


class Weighted(NamedTuple):
    """For each point: the cross-products of the design and residuals, weighted by σ²V⁻¹."""

    products: Array
    log_det: Array  # of V / σ²

    def take(self, which: Array) -> Weighted:
        return Weighted(self.products[which], self.log_det[which])


@dataclass(eq=False)
class Gls(SelfOptimising):
    """A second equation is of the log variance. Without one, that is the first extra parameter.
    Those of the correlation follow.

    A *point* is all the parameters but the coefficients of the mean and a constant log variance.
    ``restriction`` is None for ML. For REML it is `design_log_det` of the design in its own units.
    """

    errors: ErrorStructure
    y: Array
    weights: Array
    equations: Sequence[Equation] = ()
    restriction: float | None = None

    separable = False
    screens_starts = True

    @property
    def n_variances(self) -> int:
        """Of any random effects."""
        return 0

    @property
    def n_extra(self) -> int:
        return (not self.dispersed) + self.errors.size + self.n_variances

    @property
    def dispersed(self) -> bool:
        return len(self.equations) > 1

    @cached_property
    def n_coefficients(self) -> int:
        return self.equations[0].design.shape[1]

    @cached_property
    def variance_design(self) -> Array:
        return self.equations[1].design if self.dispersed else np.empty((len(self.y), 0))

    @cached_property
    def of_errors(self) -> slice:
        """Where the correlation's parameters are in a point."""
        return slice(start := self.variance_design.shape[1], start + self.errors.size)

    @cached_property
    def unit(self) -> float:  # type: ignore[override]
        return float(self.target.std()) or 1.0

    @cached_property
    def target(self) -> Array:
        offset = self.equations[0].offset
        return self.y if offset is None else self.y - offset

    def with_equations(self, equations: Sequence[Equation]) -> Self:
        return replace(self, equations=equations)

    def mean(self, predictors: Sequence[Array], extra: Array) -> Array:
        return predictors[0]

    def points(self, parameters: Array) -> Array:
        return parameters[..., self.n_coefficients + (not self.dispersed) :]

    def log_variances(self, parameters: Array) -> Array:
        """Of a typical row: one with the mean weight, and the mean of any log variances."""
        rest = parameters[..., self.n_coefficients :]
        if self.dispersed:
            typical = rest[..., : self.of_errors.start] @ self.variance_design.mean(0)
        else:
            typical = rest[..., 0]
        return typical - math.log(self.weights.mean())

    def relative_sds(self, points: Array) -> Array:
        """The diagonal of D, for each point or once for them all."""
        sds = np.sqrt(self.weights.mean() / self.weights)[None]
        if not self.dispersed:
            return sds
        logs = points[:, : self.of_errors.start] @ self.variance_design.T
        return sds * np.exp((logs - logs.mean(1, keepdims=True)) / 2)

    def start(self) -> Array:
        parameters = np.zeros(self.n_coefficients + self.of_errors.start + self.n_extra)
        self.points(parameters)[self.of_errors] = [axis[0] for axis in self.errors.grid()]
        return parameters

    # Cross-products

    @cached_property
    def least_squares(self) -> tuple[Array, Array]:
        """The coefficients, and residuals that stand for the response so that little cancels."""
        design = self.equations[0].design
        coefficients = np.linalg.lstsq(design, self.target, rcond=None)[0]
        residuals = self.target - design @ coefficients
        return coefficients, residuals * (
            residuals @ residuals > EXACT * (self.target @ self.target)
        )

    @cached_property
    def columns(self) -> Array:
        """All that is whitened, as rows."""
        return np.vstack([self.equations[0].design.T, self.least_squares[1]])

    def _summed(self, white: Array, counts: Array | None) -> list[Array]:
        """The blocks of cross-products, for each stack of whitened columns."""
        counted = white if counts is None else white * counts[:, None]
        return [counted @ white.swapaxes(1, 2)]

    @cached_property
    def _pieces(self) -> list[Array] | None:
        if self.dispersed or not self.errors.n_pieces:
            return None
        pieces = self.errors.pieces(self.columns / self.relative_sds(np.empty((1, 0))))
        sums = [self._summed(piece[None], None) for piece in pieces]
        return [np.concatenate(blocks) for blocks in zip(*sums, strict=True)]

    @cached_property
    def _log_det_of_weights(self) -> float:
        return float(np.log(self.weights.mean() / self.weights).sum())

    def _blocks(self, points: Array, counts: Array | None) -> tuple[list[Array], Array]:
        """Weighted by (DRD)⁻¹, with its log-determinant."""
        correlation = points[:, self.of_errors]
        if counts is None and self._pieces is not None:
            weights, log_det = self.errors.piece_weights(correlation)
            blocks = [
                (weights @ sums.reshape(len(sums), -1)).reshape(-1, *sums.shape[1:])
                for sums in self._pieces
            ]
            return blocks, log_det + self._log_det_of_weights
        sds = self.relative_sds(points)
        white, log_sds = self.errors.whiten(correlation, self.columns / sds[:, None])
        log_sds = log_sds + np.log(sds)
        return self._summed(white, counts), 2 * (
            log_sds if counts is None else log_sds * counts
        ).sum(1)

    def _weighted(self, points: Array, counts: Array | None) -> Weighted:
        (products,), log_det = self._blocks(points, counts)
        return Weighted(products, log_det)

    def cells(self, resampled: bool) -> int:
        """The size of the arrays that one point takes."""
        if resampled or self._pieces is None:
            return self.columns.size
        return sum(pieces[0].size for pieces in self._pieces)

    def weighted(self, points: Array, counts: Array | None = None, rows: Any = None) -> Weighted:
        """``rows`` says which row of any ``counts`` each point has."""
        if counts is None and (self.errors.cells or self._tiles):  # models often share points
            points, places = np.unique(points, axis=0, return_inverse=True)
            if self._tiles is None:
                return self._in_batches(points, None, None).take(places.ravel())
            flat, width = self._tiles(points)[places.ravel()], len(self.columns)
            return Weighted(flat[:, 1:].reshape(-1, width, width), flat[:, 0])
        return self._in_batches(points, counts, rows)

    @cached_property
    def _tiles(self) -> Tiles | None:
        plain = not (self.dispersed or self.n_variances)
        if not (plain and self.errors.tile and len(self.columns) <= WIDEST_TILED):
            return None
        return Tiles(self._flattened, self._tolerances, np.array(self.errors.tile))

    def _flattened(self, points: Array) -> Array:
        products, log_det = self._in_batches(points, None, None)
        return np.column_stack([log_det, products.reshape(len(points), -1)])

    def _tolerances(self, flat: Array) -> Array:
        lengths = np.sqrt(flat[1 :: len(self.columns) + 1])
        return UNNOTICED * np.append(1, np.outer(lengths, lengths) / len(self.y))

    def _in_batches(self, points: Array, counts: Array | None, rows: Any) -> Weighted:
        batch, parts = max(BATCH_CELLS // self.cells(counts is not None), 1), []
        batch = min(batch, max(MOST_UNREPORTED // max(self.errors.cells, 1), 1))
        for first in range(0, len(points), batch):
            some = slice(first, first + batch)
            parts.append(
                self._weighted(points[some], None if counts is None else counts[rows[some]])
            )
            if self.errors.report:
                self.errors.report(len(parts[-1].log_det))
        if len(parts) == 1:
            return parts[0]
        return Weighted(*map(np.concatenate, zip(*parts, strict=True)))

    # The maximum

    def grid(self) -> list[Array]:
        """Axes along which to look for peaks. Each has a row of some parameters for each step."""
        return [axis[:, None] for axis in self.errors.grid()]

    def second_starts(self, optimum: Optimum) -> tuple[Array, Array]:
        """Where else some models should be climbed from, and which they are."""
        return optimum.parameters[:0], np.empty(0, np.intp)

    def optimise(
        self, frames: Frames, start: Array, counts: Array | None, guess: Array | None
    ) -> Peaks:
        """Every model has the same starts, so a search and a single fit reach the same peak."""
        axes, size, width = axes_of(frames), len(start), self.n_coefficients
        first = width + (not self.dispersed)
        profile = ProfileLikelihood(self, _used(axes[:, :width]), counts)
        free = _used(axes[:, first:])
        optimum = highest_peaks(profile, free)
        weighted = profile.weighted(optimum.parameters, np.arange(size))
        coefficients, variance = profile.estimates(weighted)
        constant = [] if self.dispersed else [np.log(variance * self.weights.mean())]
        parameters = np.column_stack([coefficients, *constant, optimum.parameters])
        if self.dispersed:
            variance = np.exp(self.log_variances(parameters))

        information = np.zeros((size, *[parameters.shape[1]] * 2))
        information[:, :width, :width] = weighted.products[:, :-1, :-1] / variance[:, None, None]
        np.einsum("bii->bi", information)[:, width:first] = profile.rows[:, None] / 2
        information[:, first:, first:] = free @ optimum.information @ free.swapaxes(1, 2)
        # A correlation or variance counts in K even where the likelihood is flat in it.
        np.einsum("bii->bi", information)[:, first + self.of_errors.start :] += LEAST_INFORMATION
        converged = optimum.converged & np.isfinite(information).all((1, 2))
        information = frames.restricted(np.where(converged[:, None, None], information, 0))
        return Peaks(
            parameters, optimum.loglik, information, inverse_roots(information)[0], converged,
            np.full(size, np.inf), np.zeros(size, bool),
        )  # fmt: skip

    def _outcomes(self, solutions: Solutions) -> Array:
        outcome, errors = solutions.outcome.copy(), self.errors
        if not self.least_squares[1].any():
            outcome[~solutions.ranked] = Outcome.EXACT_FIT
        points = self.points(solutions.parameters)[:, self.of_errors]
        perfect = errors.nearly_perfect(points)
        outcome[perfect & solutions.ranked] = Outcome.BOUNDARY
        if perfect.any() and self.restriction is None and not self.n_variances:
            # Such a likelihood rises to the very end only if the whitened residuals vanish.
            endless = errors.folds[0].at_edge(points[:, 0]) | ~solutions.ranked
            outcome[perfect & endless] = Outcome.EXACT_FIT
        return outcome

    def finished(self, solutions: Solutions, counts: Array | None) -> Solutions:
        solutions = super().finished(solutions._replace(outcome=self._outcomes(solutions)), counts)
        if self.restriction is not None or self.n_variances:
            return solutions
        # As in least squares, standard errors use the variance on n - p degrees of freedom.
        rows, of_mean = len(self.y), slice(self.n_coefficients)
        root = solutions.root.copy()
        spare = rows - np.count_nonzero(root[:, of_mean].any(1), axis=1)
        root[:, of_mean] *= np.sqrt(rows / np.maximum(spare, 1))[:, None, None]
        return solutions._replace(root=root)

    def evaluate(self, parameters: Array, counts: Array | None = None) -> Evaluation:
        """The information between the coefficients and the rest is taken as its expectation, 0."""
        size, width = len(parameters), self.n_coefficients
        every = np.arange(size)
        profile = ProfileLikelihood(self, np.tile(np.eye(width), (size, 1, 1)), counts)
        contrasts = np.column_stack([self.least_squares[0] - parameters[:, :width], np.ones(size)])
        slope, rest = profile.curvature(parameters, contrasts)
        products = profile.weighted(self.points(parameters), every).products
        products = products / np.exp(self.log_variances(parameters))[:, None, None]
        information = np.zeros((size, *[parameters.shape[1]] * 2))
        information[:, :width, :width], information[:, width:, width:] = products[:, :-1, :-1], rest
        score = np.hstack([(products[:, :-1] @ contrasts[..., None])[..., 0], slope.score])
        return Evaluation(slope.loglik, score, information)


@dataclass(eq=False)
class MixedGls(Gls, MixedObjective):
    """The parameters of the effects' covariances are last, and are relative to a typical row's.

    Each group in the structure's chain must hold whole blocks of the errors, so that whitening
    leaves its effects' columns within it. Any other effects are whitened as full columns.
    """

    structure: RandomStructure = field(kw_only=True)

    @property
    def n_variances(self) -> int:
        return self.structure.size

    def start(self) -> Array:
        return self.cleared(super().start())

    def scales(self, parameters: Array) -> Array:
        return np.exp(self.log_variances(parameters) / 2)

    @cached_property
    def columns(self) -> Array:
        structure = self.structure
        chain = [structure.terms[level.term].columns.T for level in structure.levels]
        first = structure.n_effects - structure.n_crossed
        crossed = [structure.summing.tocsr()[first:].toarray()] if structure.crossed else []
        return np.vstack([*chain, *crossed, self.equations[0].design.T, self.least_squares[1]])

    @cached_property
    def _groupings(self) -> list[Any]:
        """For each level, the sparse matrix that sums rows into its groups."""
        from scipy.sparse import csr_array

        rows = np.arange(len(self.y))
        codes = [self.structure.codes[level.term] for level in self.structure.levels]
        return [csr_array((np.ones(len(rows)), (groups, rows))) for groups in codes]

    def _summed(self, white: Array, counts: Array | None) -> list[Array]:
        blocks = []
        for level, grouping in zip(self.structure.levels, self._groupings, strict=True):
            products = white[:, : level.width, None] * white[:, None]
            sums = applied(grouping, products.reshape(-1, white.shape[2]))
            blocks.append(sums.reshape(*products.shape[:3], -1))
            white = white[:, level.width :]
        return [*blocks, *super()._summed(white, counts)]

    def _weighted(self, points: Array, counts: Array | None) -> Weighted:
        (*chain, dense), log_det = self._blocks(points, counts)
        roots = self.structure.roots(self.variances(points))
        elimination = Elimination(self.structure, BlockMatrix(chain, dense), roots, counts)
        return Weighted(elimination.border, log_det + elimination.log_det)

    def grid(self) -> list[Array]:
        return [*super().grid(), np.array([self.structure.independent(sd) for sd in SD_STARTS])]

    def second_starts(self, optimum: Optimum) -> tuple[Array, Array]:
        """The grid gives every effect one SD, so it can miss a peak of several variances."""
        structure = self.structure
        doubtful = ~optimum.converged | structure.singular(self.variances(optimum.parameters))
        models = np.flatnonzero((doubtful | has_few_groups(structure)) & (structure.size > 1))
        if not len(models):
            return super().second_starts(optimum)
        moments = by_moments(structure, self.least_squares[1], self.weights / self.weights.mean())
        others = np.vstack([self.cleared(moments), other_starts(structure)])
        owners = models.repeat(len(others))
        starts = optimum.parameters[owners]
        self.variances(starts)[:] = np.tile(others, (len(models), 1))
        return starts, owners

    def conditional_covariances(self, parameters: Array) -> list[Array]:
        variance = np.exp(self.log_variances(parameters))
        return [variance * relative for relative in super().conditional_covariances(parameters)]

    def at_modes(self, parameters: Array) -> tuple[Array, Elimination]:
        structure, width = self.structure, self.n_coefficients + 1
        (*chain, dense), _ = self._blocks(self.points(parameters[None]), None)
        contrast = np.append(self.least_squares[0] - parameters[: width - 1], 1)
        sums = [(contrast @ block[0, :, -width:]).ravel() for block in chain]
        sums.append(dense[0, :-width, -width:] @ contrast)
        among = BlockMatrix([block[:, :, :-width] for block in chain], dense[:, :-width, :-width])
        elimination = Elimination(
            structure, among, structure.roots(self.variances(parameters[None]))
        )
        return elimination.solve(np.concatenate(sums)[None])[0][0], elimination


class ProfileLikelihood:
    """Likelihoods of points, for models whose coefficients lie along the columns of ``free``.

    Those columns are orthonormal or zero.
    """

    def __init__(self, gls: Gls, free: Array, counts: Array | None) -> None:
        self.gls, self.counts = gls, counts
        design, (size, width, depth) = gls.equations[0].design, free.shape
        if counts is not None:
            free = informed(free, np.array([design.T * row @ design for row in counts]))
        # The last column gives each model's own least-squares residuals.
        origin = gls.least_squares[0]
        self.nearest = (free @ (origin @ free)[..., None])[..., 0]
        self.turn = np.zeros((size, width + 1, depth + 1))
        self.turn[:, :-1, :-1], self.turn[:, :-1, -1] = free, origin - self.nearest
        self.turn[:, -1, -1] = 1
        self.padding = padding_of(self.turn)
        self.rows = np.full(size, float(len(design))) if counts is None else counts.sum(1)
        self.constant = np.zeros(size)
        if gls.restriction is not None:
            self.rows = self.rows - free.any(1).sum(1)
            plain = free.swapaxes(1, 2) @ (design.T @ design) @ free + self.padding[:, :-1, :-1]
            self.constant = np.linalg.slogdet(plain)[1] - gls.restriction
        self.cells = gls.cells(counts is not None) + gls.errors.cells + self.turn[0].size
        self.batch = max(SOLVED_CELLS // self.turn[0].size, 1)  # of points

    def weighted(self, points: Array, models: Array) -> Weighted:
        return self.gls.weighted(points, self.counts, models)

    def _within(self, products: Array, models: Array | slice) -> Array:
        turn = self.turn[models]
        return turn.swapaxes(1, 2) @ products @ turn + self.padding[models]

    def solved(
        self,
        weighted: Weighted,
        models: Array,
        log_variance: Array | None = None,
        contrasts: Array | None = None,
    ) -> tuple[Array, Array]:
        """Log-likelihoods and log variances. Those and the coefficients are best unless given."""
        pivots, rows = _pivots(self._within(weighted.products, models)), self.rows[models]
        squares = pivots[:, -1] ** 2
        if contrasts is not None:
            squares = np.einsum("bi,bij,bj->b", contrasts, weighted.products, contrasts)
        if log_variance is None:
            log_variance = np.log(squares / rows)
        deviance = weighted.log_det + rows * (math.log(2 * math.pi) + log_variance)
        deviance += squares * np.exp(-log_variance) - self.constant[models]
        if self.gls.restriction is not None:
            deviance += 2 * np.log(pivots[:, :-1]).sum(1)
        return np.where(np.isfinite(deviance), -deviance / 2, -np.inf), log_variance

    def loglik(self, points: Array, models: Array) -> Array:
        if len(points) > self.batch:
            halves = zip(np.array_split(points, 2), np.array_split(models, 2), strict=True)
            return np.concatenate([self.loglik(*half) for half in halves])
        return self.solved(self.weighted(points, models), models, self.given_variances(points))[0]

    def given_variances(self, points: Array) -> Array | None:
        """The log variances that a dispersion formula sets; a constant one is profiled out."""
        gls = self.gls
        if not gls.dispersed:
            return None
        return gls.log_variances(np.pad(points, [(0, 0), (gls.n_coefficients, 0)]))

    def unprofiled(self, rest: Array, models: Array, contrasts: Array | None = None) -> Array:
        """Log-likelihoods at all the parameters but the coefficients, the variance among them."""
        gls = self.gls
        whole = np.pad(rest, [(0, 0), (gls.n_coefficients, 0)])
        fixed = None if contrasts is None else contrasts[models]
        weighted = self.weighted(gls.points(whole), models)
        return self.solved(weighted, models, gls.log_variances(whole), fixed)[0]

    def estimates(self, weighted: Weighted) -> tuple[Array, Array]:
        """Each model's coefficients and best variance, from one point each."""
        within = self._within(weighted.products, slice(None))
        sound = np.isfinite(_pivots(within[:, :-1, :-1]).sum(1))
        inner = np.where(sound[:, None, None], within[:, :-1, :-1], np.eye(within.shape[1] - 1))
        steps = np.linalg.solve(inner, within[:, :-1, -1:])
        squares = within[:, -1, -1] - (within[:, -1:, :-1] @ steps)[:, 0, 0]
        return self.nearest + (self.turn[:, :-1, :-1] @ steps)[..., 0], squares / self.rows

    def curvature(self, parameters: Array, contrasts: Array | None = None) -> tuple[Any, Array]:
        """The slope and information in all but the coefficients, which ``contrasts`` may fix."""
        loglik = partial(self.unprofiled, contrasts=contrasts)
        rest = parameters[:, self.gls.n_coefficients :]
        every = np.tile(np.eye(rest.shape[1]), (len(rest), 1, 1))
        surface = Differenced(loglik, self.cells, rest.shape[1])
        return differenced(surface, rest, every, np.arange(len(rest)), None)


def _used(axes: Array) -> Array:
    """Without the columns that are zero for every model."""
    return axes[:, :, axes.any((0, 1))]


def _pivots(matrices: Array) -> Array:
    """The diagonals of Cholesky factors; NaN for a matrix that has none."""
    try:
        return np.einsum("bii->bi", np.linalg.cholesky(matrices))
    except np.linalg.LinAlgError:
        if len(matrices) == 1:
            return np.full(matrices.shape[:2], np.nan)
        return np.concatenate([_pivots(half) for half in np.array_split(matrices, 2)])


# The highest peak: a grid shows the hills, and the best are climbed.


def climbed(profile: ProfileLikelihood, starts: Array, free: Array, models: Array) -> Optimum:
    """From each start, for one of the models, along the columns of its own ``free``."""
    if not free.any():
        loglik, size = profile.loglik(starts, models), len(starts)
        identity = np.tile(np.eye(free.shape[2]), (size, 1, 1))
        return Optimum(starts, loglik, identity, np.isfinite(loglik))
    surface = Differenced(profile.loglik, profile.cells, starts.shape[1], profile.gls.dispersed)
    return Ascent(surface, starts, free, models, None).run()


def highest_peaks(profile: ProfileLikelihood, free: Array) -> Optimum:
    """Each special case is fitted first, so that no model ends below one that is nested in it."""
    gls, every = profile.gls, np.arange(len(free))
    earlier: list[tuple[Array, Optimum]] = []
    for stage in gls.errors.stages():
        held = np.ones(free.shape[1], bool)
        held[gls.of_errors] = stage
        starts, models = _hills(profile, stage, free)
        for inner, peaks in earlier:
            if np.all(inner <= stage) and inner.sum() + 1 == stage.sum():
                starts, models = np.vstack([starts, peaks.parameters]), np.append(models, every)
        optimum = _best(climbed(profile, starts, free[models] * held[:, None], models), models)
        starts, models = gls.second_starts(optimum)
        if len(models):
            again = climbed(profile, starts, free[models] * held[:, None], models)
            both = Optimum(*map(np.concatenate, zip(optimum, again, strict=True)))
            optimum = _best(both, np.append(every, models))
        earlier.append((stage, optimum))
    return optimum


def _best(peaks: Optimum, models: Array) -> Optimum:
    """For each model in turn, its highest peak; one that was reached, if there is any."""
    order = np.lexsort((-peaks.loglik, ~peaks.converged, models))
    chosen = order[np.append(True, np.diff(models[order]) > 0)]
    return Optimum(*(part[chosen] for part in peaks))


def _hills(profile: ProfileLikelihood, stage: Array, free: Array) -> tuple[Array, Array]:
    """The grid's best local maxima for each model, and whose each is."""
    gls, size = profile.gls, len(free)
    axes = gls.grid()
    for parameter in np.flatnonzero(~stage):
        axes[parameter] = np.zeros((1, 1))
    shape = [len(axis) for axis in axes]
    count, n_dispersion = math.prod(shape), gls.of_errors.start
    steps = np.indices(shape).reshape(len(axes), count)
    parts = [axis[step] for axis, step in zip(axes, steps, strict=True)]
    points = np.hstack([np.zeros((count, n_dispersion)), *parts])
    heights, log_variances = _on_grid(profile, points, size)

    tops = np.where(
        _local_maxima(heights.reshape(size, *shape)).reshape(size, -1), heights, -np.inf
    )
    tops[np.arange(size), heights.argmax(1)] = np.inf
    best = np.argsort(-tops, axis=1, kind="stable")[:, :MOST_HILLS]
    floor = heights.max(1) - HOPELESS - HOPELESS_PER_ROW * profile.rows
    models, ranks = np.nonzero(np.take_along_axis(tops, best, 1) > floor[:, None])
    chosen = best[models, ranks]
    starts = points[chosen]
    if n_dispersion:  # as near to a constant variance as its design allows
        constant = np.linalg.lstsq(gls.variance_design, np.ones(len(gls.y)), rcond=None)[0]
        levels = np.nan_to_num(log_variances[models, chosen], neginf=0) + np.log(gls.weights.mean())
        starts[:, :n_dispersion] = levels[:, None] * constant
        starts = (free[models] @ (starts[:, None] @ free[models]).swapaxes(1, 2))[..., 0]
    return starts, models


def _on_grid(profile: ProfileLikelihood, points: Array, size: int) -> Array:
    """The log-likelihood and log variance of each model at each point."""
    shared = profile.gls.weighted(points) if profile.counts is None else None
    models, places = np.indices((size, len(points))).reshape(2, -1)
    parts = []
    for some in np.array_split(np.arange(len(models)), math.ceil(len(models) / profile.batch)):
        if shared is None:
            weighted = profile.weighted(points[places[some]], models[some])
        else:
            weighted = shared.take(places[some])
        parts.append(profile.solved(weighted, models[some]))
    return np.hstack(parts).reshape(2, size, -1)


def _local_maxima(heights: Array) -> Array:
    """Among the neighbours, diagonal ones too, along every axis but the first."""
    tilted = heights + TILT * np.arange(heights[0].size).reshape(heights.shape[1:])
    around = tilted.copy()
    for axis in range(1, heights.ndim):
        line = around.swapaxes(0, axis)
        line[1:] = np.maximum(line[1:], line[:-1])
        line[:-1] = np.maximum(line[1:], line[:-1])
    return tilted >= around
