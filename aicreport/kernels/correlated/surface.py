"""A log-likelihood that has no formula for its score."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .. import Array
from ..mixed.surface import SHORTEST, Slope

STEP = 3e-4  # of a central difference: long enough for the score to be differenced in its turn
BATCH_POINTS = 4_000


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
