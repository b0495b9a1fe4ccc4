"""Quasi-Newton steps, for a batch of likelihoods that have an exact score but no cheap Hessian."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .. import Array
from .surface import NUDGE, Surface, differenced, slope_of

MOST_STEPS = 400
# A climb has settled when a short step promises this little; taking it leaves far less. Long
# steps are along a plateau, which is followed until it is plain that it has no end.
SHORT, NEGLIGIBLE_GAIN, EXHAUSTED = 0.01, 1e-7, 1e-10
# A rise this small can be lost in rounding; the second, if no step along the way shows it either.
ROUNDING, STALLED = 1e-5, 1e-3
UNBOUNDED = 1e4  # a variance
FLAT = 1e-9  # the least information that a direction is given
CONVEX = 1e-4  # upward curvature beyond this is not an error of the differences
OVERHEAD_CELLS = 12_000  # arrays smaller than this cost little more than the calls that make them
RUGGED_BATCH = 4  # a rugged surface is small if this many models of it would be


class Optimum(NamedTuple):
    parameters: Array
    loglik: Array
    information: Array  # along the model's own directions
    converged: Array


class Ascent:
    """BFGS within a trust radius. The information is found afresh where that pays, or is needed.

    Each model moves along its columns of ``free``, which are orthonormal or zero. ``owners`` says
    which of the surface's models each is, and ``guess`` is an information matrix to begin with.
    On a small ``rugged`` surface every step is Newton's, so that the peak that a model reaches does
    not depend on its batch.
    """

    def __init__(
        self,
        surface: Surface,
        start: Array,
        free: Array,
        owners: Array,
        guess: Array | None,
        *,
        rugged: bool = False,
    ) -> None:
        size, _, width = free.shape
        self.owners, self.rugged = owners, rugged
        self.surface, self.free, self.points = surface, free, start.copy()
        self.padding = padding_of(free)
        self.information, self.inverse = np.empty((2, size, width, width))
        self.radius, self.converged = np.ones(size), np.zeros(size, bool)
        self.at_edge = np.zeros(
            size, bool
        )  # of the likelihood's range, where it has no information
        self.age = np.zeros(size, int)  # steps since the information was found
        self.uphill, self.convexity = np.zeros((size, width)), np.zeros(size)
        # The information is found again once the steps without it have cost a little more than it.
        work = size * surface.cells
        self.patience = 2 + (OVERHEAD_CELLS + (width + 1) * work) // (OVERHEAD_CELLS + work)
        every = np.arange(size)
        if self._is_cheap(every):
            slope, information = differenced(surface, start, free, owners, None)
        elif guess is None:
            memory = slope_of(surface, start, owners, None).memory
            slope, information = differenced(surface, start, free, owners, memory)
        else:
            slope, information = slope_of(surface, start, owners, None), _within(guess, free)
            self.age += 1
        self.loglik, self.memory = slope.loglik, slope.memory
        self.score = _along(slope.score, free)
        self._adopt(every, information)

    def run(self) -> Optimum:
        active = np.flatnonzero(np.isfinite(self.loglik))
        for _ in range(MOST_STEPS):
            active = self._advance(active)
            if not len(active):
                break
        self._sharpen()
        return Optimum(self.points, self.loglik, self.information, self.converged & ~self.at_edge)

    def _sharpen(self) -> None:
        """Central differences where a plateau runs across the axes, as under separation.

        The errors of forward ones would leak its huge variance into the other parameters.
        """
        unbounded = np.einsum("bii->bi", self.inverse) > UNBOUNDED
        models = np.flatnonzero(self.converged & (unbounded.sum(1) > 1))
        if len(models):
            given = self.points[models], self.free[models], self.owners[models], self.memory[models]
            ahead, behind = (differenced(self.surface, *given, way * NUDGE)[1] for way in (1, -1))
            self._adopt(models, (ahead + behind) / 2)

    def _is_cheap(self, models: Array) -> bool:
        points = self.points.shape[1] * (RUGGED_BATCH if self.rugged else len(models))
        return points * self.surface.cells < OVERHEAD_CELLS

    def _advance(self, active: Array) -> Array:
        """Take a step for each active model, and give those that have further to go."""
        step, gain = self._newton(active)
        short = np.abs(step).max(1) < np.minimum(self.radius[active], SHORT)
        age, settled = self.age[active], gain < np.where(short, NEGLIGIBLE_GAIN, EXHAUSTED)
        if age.any():
            unproven = settled & (age > 0)
            unproven[unproven] = self.surface.needs_information(self.points[active[unproven]])
            # Those that wait for the rest are then differenced together.
            stale = (age >= self.patience) & ~settled | (unproven & settled.all())
            if stale.any():
                self._refresh(active[stale])
                return active
            waiting, done = active[unproven], settled & ~unproven
        else:
            waiting, done = active[:0], settled
        if done.any():
            self.converged[active[done]] = True
            self._take(active[done & short], step[done & short], gain[done & short])
        moving = active[~settled]
        if len(moving):
            moving = self._try(moving, step[~settled], gain[~settled])
        return np.concatenate([moving, waiting])

    def _newton(self, models: Array) -> tuple[Array, Array]:
        """Steps, and the rises that they promise. A saddle is left along its upward curve."""
        score = self.score[models]
        step = (self.inverse[models] @ score[..., None])[..., 0]
        gain = (step * score).sum(1) / 2
        if self.convexity.any():
            push = np.minimum(self.radius[models], 1) / 2 * (self.convexity[models] > 0)
            step += push[:, None] * self.uphill[models]
            gain += self.convexity[models] * push**2 / 2
        return step, gain

    def _take(self, models: Array, step: Array, gain: Array) -> None:
        """Steps that are too short to need checking."""
        self.points[models] += (self.free[models] @ step[..., None])[..., 0]
        self.loglik[models] += gain

    def _try(self, models: Array, step: Array, gain: Array) -> Array:
        """Keep the steps that rise, and give the models that have not stalled."""
        free, length = self.free[models], np.abs(step).max(1)
        allowed = np.minimum(length, self.radius[models])
        step = step * (allowed / length)[:, None]
        trial = self.points[models] + (free @ step[..., None])[..., 0]
        memory, information = self.memory[models], None
        if self._is_cheap(models):
            slope, information = differenced(self.surface, trial, free, self.owners[models], memory)
        else:
            slope = slope_of(self.surface, trial, self.owners[models], memory)
        score = _along(slope.score, free)
        rose = (slope.loglik > self.loglik[models]) & np.isfinite(score).all(1)
        moved = models[rose]
        self.radius[models] = np.where(
            rose, np.maximum(self.radius[models], 2 * allowed), allowed / 4
        )
        change = self.score[moved] - score[rose]
        self.points[moved], self.score[moved] = trial[rose], score[rose]
        self.loglik[moved], self.memory[moved] = slope.loglik[rose], slope.memory[rose]
        if information is None:
            self._update(moved, step[rose], change)
        else:
            self.age[moved] = 0
            self._adopt(moved, information[rose])
        return (
            models
            if rose.all()
            else np.concatenate([moved, self._retreat(models[~rose], gain[~rose])])
        )

    def _retreat(self, models: Array, gain: Array) -> Array:
        fresh = self.age[models] == 0
        self.age[models[~fresh]] = self.patience
        stalled = fresh & ~(self.radius[models] >= self.surface.shortest)
        level = (
            fresh & (self.convexity[models] == 0) & (gain < np.where(stalled, STALLED, ROUNDING))
        )
        self.converged[models] = level
        return models[~level & ~stalled]

    def _update(self, models: Array, step: Array, change: Array) -> None:
        """BFGS, where the score fell along the step."""
        bend = (step * change).sum(1)
        self.age[models] += np.where(bend > 0, 1, self.patience)
        self.convexity[models] = 0
        scaled = (step / np.where(bend > 0, bend, np.inf)[:, None])[:, :, None]
        kept = np.eye(step.shape[1]) - scaled * change[:, None]
        self.inverse[models] = (
            kept @ self.inverse[models] @ kept.swapaxes(1, 2) + scaled * step[:, None]
        )

    def _refresh(self, models: Array) -> None:
        free = self.free[models]
        slope, information = differenced(
            self.surface, self.points[models], free, self.owners[models], self.memory[models]
        )
        self.loglik[models], self.memory[models] = slope.loglik, slope.memory
        self.score[models], self.age[models] = _along(slope.score, free), 0
        self._adopt(models, information)

    def _adopt(self, models: Array, information: Array) -> None:
        """Make an information matrix positive definite, and damp it where it promises too much."""
        self.at_edge[models] = ~np.isfinite(information).all((1, 2))
        known = np.where(np.isfinite(information), information, 0)
        values, vectors = np.linalg.eigh(known + self.padding[models])
        slopes = _along(self.score[models], vectors)
        sizes = np.maximum(np.abs(values), FLAT)
        damped = np.maximum(sizes, np.abs(slopes) / self.radius[models, None])
        self.information[models] = vectors * sizes[:, None] @ vectors.swapaxes(1, 2)
        self.inverse[models] = vectors / damped[:, None] @ vectors.swapaxes(1, 2)
        self.convexity[models] = np.where(values[:, 0] < -CONVEX, -values[:, 0], 0)
        self.uphill[models] = vectors[:, :, 0] * np.copysign(1, slopes[:, :1])


def padding_of(free: Array) -> Array:
    """Diagonal matrices with 1 for each column of zeros, which keep others invertible."""
    return np.eye(free.shape[2]) * (free == 0).all(1, keepdims=True)


def _along(vectors: Array, directions: Array) -> Array:
    return (vectors[:, None] @ directions)[:, 0]


def _within(matrices: Array, directions: Array) -> Array:
    return directions.swapaxes(1, 2) @ matrices @ directions
