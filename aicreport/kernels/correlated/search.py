"""The highest peak of a profile likelihood: a grid shows the hills, and the best are climbed."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from .. import Array
from ..mixed.ascent import Ascent, Optimum
from ..mixed.surface import SHORTEST, Slope

if TYPE_CHECKING:
    from .gls import ProfileLikelihood

STEP = 3e-4  # of a central difference: long enough for the score to be differenced in its turn
BATCH_POINTS = 4_000
MOST_HILLS = 4  # to climb, for each model
# A hill is left if its top on the grid is below the best by this much, and so much for each row.
HOPELESS, HOPELESS_PER_ROW = 3.0, 0.01
TILT = 1e-8  # of the grid, at each point: above rounding error, so that a plateau has only one top


@dataclass(eq=False)
class Differenced:
    """A `Surface` whose score comes from differences, all evaluated in one batch."""

    loglik: Callable[[Array, Array], Array]  # of some points, and whose each is
    cells_of_one: int
    n_parameters: int
    exact: bool = False  # whether the information at a maximum is wanted

    shortest = SHORTEST

    @property
    def cells(self) -> int:
        return self.cells_of_one * (2 * self.n_parameters + 1)

    @property
    def batch(self) -> int:
        return max(BATCH_POINTS // (2 * self.n_parameters + 1), 1)

    def slope(self, points: Array, models: Array, memory: Array | None, precise: bool) -> Slope:
        size, width = points.shape
        moves = STEP * np.vstack([np.zeros(width), np.eye(width), -np.eye(width)])
        around = (points[:, None] + moves).reshape(-1, width)
        heights = self.loglik(around, models.repeat(len(moves))).reshape(size, -1)
        score = (heights[:, 1 : width + 1] - heights[:, width + 1 :]) / (2 * STEP)
        return Slope(heights[:, 0], score, points[:, :0])

    def needs_information(self, points: Array) -> Array:
        return np.full(len(points), self.exact)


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
