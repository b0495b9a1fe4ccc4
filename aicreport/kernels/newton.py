"""Safeguarded Newton steps for a batch of models, each in its own subspace."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from . import Array
from .basis import Frames
from .curvature import inverse_roots
from .objective import Evaluation, Objective

# A model has converged when a step promises less log-likelihood than this. That step is taken.
CONVERGED = 1e-10
LITTLE = 1e-5  # or less than this, if the step is short too
# Or when it promises less than this, and rounding error keeps the promise from shrinking.
STALLED, STALLED_RATIO = 1e-6, 0.8
NOISE = 1e-12  # the relative error of a log-likelihood
# The first limit on a step's root mean square change in the predictors. A longer step could
# land on a plateau. The limit doubles whenever a step reaches it and succeeds.
FIRST_RADIUS = 2.0
LEAST_SHARE = 1e-12  # of a step, below which backtracking has failed
SADDLE_STEP = 0.1
# One step solves least squares, unless it cancels so much of the sum that digits are lost.
SAFE_CANCELLATION = 0.999
REFINEMENTS = 2  # after so many more, what is left is the rounding error of an exact fit


class Stop(NamedTuple):
    """A short step moves the predictors by less than ``short``, in root mean square.

    That is about the relative error left in standard errors, and its square in the estimates.
    """

    short: float
    promise: float = CONVERGED
    steps: int = 200
    stale: float = 0.0  # the length of steps over which the information hardly changes


USUAL = Stop(3e-6)
RESAMPLING = Stop(1e-4, stale=0.1)  # whose standard errors are not used
STRICT = Stop(0.0)  # where a short step may still cross the edge of the likelihood's range
FIRST_STEPS = Stop(0.0, 1e-3, 4)  # from where one more step usually converges


class Peaks(NamedTuple):
    """Where each climb ended. The information and its inverse root are in the model's frame."""

    position: Array
    loglik: Array
    information: Array
    root: Array
    converged: Array
    initial: Array  # the log-likelihood at the start
    bent: Array  # whether the way led over ground that was not concave

    def take(self, which: Array) -> Peaks:
        return Peaks(*(part[which] for part in self))

    def put(self, which: Array, other: Peaks, chosen: Array | slice) -> None:
        for part, new in zip(self[:5], other, strict=False):
            part[which] = new[chosen]


class SelfOptimising(Objective):
    """An objective that has a better way to its maximum than Newton steps on `evaluate`."""

    def optimise(
        self, frames: Frames, start: Array, counts: Array | None, guess: Array | None
    ) -> Peaks:
        """``guess`` is the full model's information, from which secant updates could begin."""
        raise NotImplementedError


def optimise(
    objective: Objective,
    frames: Frames,
    start: Array,
    counts: Array | None,
    guess: Array | None = None,
) -> Peaks:
    """The peak above each start."""
    if isinstance(objective, SelfOptimising):
        return objective.optimise(frames, start, counts, guess)
    return newton(objective, frames, start, counts, USUAL if counts is None else RESAMPLING)


def newton(
    objective: Objective, frames: Frames, start: Array, counts: Array | None, stop: Stop
) -> Peaks:
    return _NewtonSteps(frames, start, objective.quadratic, stop).run(objective, counts)


class _NewtonSteps:
    def __init__(self, frames: Frames, start: Array, quadratic: bool, stop: Stop) -> None:
        size, width = frames.free.shape
        self.frames, self.quadratic, self.stop = frames, quadratic, stop
        self.peaks = Peaks(
            start.copy(), np.full(size, -np.inf), np.zeros((size, width, width)),
            np.zeros((size, width, width)), np.zeros(size, bool), np.zeros(size),
            np.zeros(size, bool),
        )  # fmt: skip
        self.turn = 0
        self.step, self.share = np.zeros_like(start), np.zeros(size)
        self.promise, self.radius = np.full(size, np.inf), np.full(size, FIRST_RADIUS)

    def run(self, objective: Objective, counts: Array | None) -> Peaks:
        peaks, active = self.peaks, np.arange(len(self.share))
        trial = peaks.position
        while len(active) and self.turn < self.stop.steps:
            rows = counts if counts is None or len(active) == len(counts) else counts[active]
            evaluation = self._evaluate(objective, active, trial, rows)
            if not self.turn:
                peaks.initial[:] = evaluation.loglik
            finite = np.isfinite(
                evaluation.loglik + evaluation.information.sum((1, 2)) + evaluation.score.sum(1)
            )
            better = finite & (
                evaluation.loglik >= peaks.loglik[active] - NOISE * np.abs(evaluation.loglik)
            )
            if better.all():
                self._advance(
                    active if len(active) < len(self.share) else slice(None), trial, evaluation
                )
                active = active[~peaks.converged[active]]
            else:
                kept = Evaluation(*(part[better] for part in evaluation))
                self._advance(active[better], trial[better], kept)
                self._retreat(active[~better])
                active = active[~peaks.converged[active] & (self.share[active] > LEAST_SHARE)]
            self.turn += 1
            trial = peaks.position[active] + self.share[active, None] * self.step[active]
        return peaks

    def _evaluate(
        self, objective: Objective, models: Array, trial: Array, counts: Array | None
    ) -> Evaluation:
        """Every other short step reuses the information, where the score alone is cheaper."""
        reusable = self.frames.axes is None and self.turn % 2 and self.stop.stale
        short = reusable and np.abs(self.step[models]).max() < self.stop.stale
        if short and (parts := objective.loglik_and_score(trial, counts)):
            return Evaluation(*parts, self.peaks.information[models])
        return objective.evaluate(trial, counts)

    def _advance(self, models: Array | slice, position: Array, evaluation: Evaluation) -> None:
        peaks, frames = self.peaks, self.frames.take(models)
        information = frames.restricted(evaluation.information)
        root, upward = inverse_roots(information)
        whitened = frames.inward(evaluation.score)[:, None] @ root
        promise = (whitened * whitened).sum((1, 2)) / 2
        step = (whitened @ root.transpose(0, 2, 1))[:, 0]
        if self.quadratic:
            stalled = np.zeros(len(step), bool)
            done = (promise <= -SAFE_CANCELLATION * evaluation.loglik) | (self.turn >= REFINEMENTS)
        else:
            ratio = promise / self.promise[models]
            stalled = (promise < STALLED) & (ratio > STALLED_RATIO) & (ratio < 1 / STALLED_RATIO)
            short = (promise < LITTLE) & ((step * step).sum(1) < self.stop.short**2)
            done = (promise < self.stop.promise) | short
        if upward is not None:
            bent = upward.any(1)
            peaks.bent[models] |= bent
            along = np.einsum("bi,bi->b", upward, step)
            step += upward * (np.copysign(SADDLE_STEP, along) * (abs(along) < SADDLE_STEP))[:, None]
            done, stalled = done & ~bent, stalled & ~bent
        step = frames.outward(step)
        whole = True if self.quadratic else ~self._shorten(models, step)
        peaks.position[models] = position + step * (done & whole)[:, None]
        peaks.loglik[models] = evaluation.loglik + done * promise
        peaks.information[models], peaks.root[models] = information, root
        peaks.converged[models], self.promise[models] = done | stalled, promise
        self.step[models], self.share[models] = step, 1

    def _shorten(self, models: Array | slice, step: Array) -> Array:
        """Shorten the steps that are too long, in place, and say which they were."""
        length = np.sqrt((step * step).sum(1))
        radius = self.radius[models]
        long = length > radius
        if long.any():
            step[long] *= (radius / length)[long, None]
            self.radius[models] = radius * (1 + long)
        return long

    def _retreat(self, models: Array) -> None:
        share = self.share[models]
        self.share[models] = share * np.where(share > 0.2, 0.5, 0.2)
        taken = share * np.linalg.norm(self.step[models], axis=1)
        self.radius[models] = np.clip(taken, FIRST_RADIUS, self.radius[models])
        self.peaks.converged[models] = (self.promise[models] < STALLED) & (share < STALLED)
