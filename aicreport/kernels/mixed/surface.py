"""Log-likelihoods with an exact score, whose information comes from differences of that score."""

from __future__ import annotations

from typing import NamedTuple, Protocol

import numpy as np

from .. import Array

NUDGE = 2e-5  # of a parameter, to difference the score: it balances rounding against curvature
SHORTEST = 1e-7  # step that is worth trying on a smooth surface


class Slope(NamedTuple):
    loglik: Array
    score: Array
    memory: Array  # a row for each point, which speeds up the evaluation of points near it


class Surface(Protocol):
    """The log-likelihoods of a batch of models."""

    @property
    def cells(self) -> int:
        """The size of the arrays that one point takes."""

    @property
    def batch(self) -> int:
        """How many points to evaluate at once."""

    @property
    def shortest(self) -> float:
        """A climb has stalled if no step longer than this rises."""

    def slope(self, points: Array, models: Array, memory: Array | None, precise: bool) -> Slope:
        """``models`` says whose each point is. A ``precise`` score can be differenced."""

    def needs_information(self, points: Array) -> Array:
        """Whether, to accept each point as a maximum, its information must be found."""


def _in_batches(
    surface: Surface,
    points: Array,
    models: Array,
    memory: Array | None,
    sources: Array,
    precise: bool,
) -> Slope:
    """``sources`` is each point's row of the memory. As many rows of memory are given back."""
    parts, kept = [], sources.max() + 1
    for first in range(0, len(points), surface.batch):
        batch = slice(first, first + surface.batch)
        part = surface.slope(
            points[batch],
            models[batch],
            None if memory is None else memory[sources[batch]],
            precise,
        )
        parts.append(part if first < kept else part._replace(memory=part.memory[:0].copy()))
    return parts[0] if len(parts) == 1 else Slope(*map(np.concatenate, zip(*parts, strict=True)))


def slope_of(surface: Surface, points: Array, models: Array, memory: Array | None) -> Slope:
    return _in_batches(surface, points, models, memory, np.arange(len(points)), False)


def differenced(
    surface: Surface,
    points: Array,
    free: Array,
    models: Array,
    memory: Array | None,
    nudge: float = NUDGE,
) -> tuple[Slope, Array]:
    """The slope, and the observed information along the columns of ``free`` that are not zero."""
    size, owners, columns = len(points), *np.nonzero(free.any(1))
    every = np.concatenate([np.arange(size), owners])
    moved = np.concatenate([points, points[owners] + nudge * free[owners, :, columns]])
    slopes = _in_batches(surface, moved, models[every], memory, every, True)
    changes = np.zeros(free.shape).swapaxes(1, 2)
    changes[owners, columns] = (slopes.score[owners] - slopes.score[size:]) / (2 * nudge)
    half = changes @ free
    return Slope(*(part[:size] for part in slopes)), half + half.swapaxes(1, 2)
