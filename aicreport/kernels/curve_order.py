"""One choice among parameter vectors that give the same curve.

The phases of a biexponential, or two peaks, can change places, and a width can change its sign.
Estimates can be compared between data sets only if the choice is always the same.
"""

from __future__ import annotations

from itertools import combinations

import numpy as np

from . import Array
from .curve_starts import typical_values
from .curves import (
    RELATIVE_STEP,
    SAME_RSS,
    Bounds,
    CurveMinimum,
    ResidualFunction,
    minimise_others,
    sizes_of,
)
from .differences import jacobian

PARALLEL = 1e-9  # one less the cosine between two vectors that differ only by rounding
FEWEST_FOR_PHASES = 4  # two components, each with a size and a shape
FEWEST_FOR_RATES = 3  # two rates, and a size that makes up for their exchange


class Symmetries:
    """``given`` are the user's starts, whose order and signs are kept, or NaN."""

    def __init__(
        self, residuals: ResidualFunction, x: Array, given: Array, bounds: Bounds | None
    ) -> None:
        self.residuals, self.x, self.given, self.bounds = residuals, x, given, bounds

    def with_positive_widths(self, minimum: CurveMinimum) -> CurveMinimum:
        for index, value in enumerate(minimum.parameters.tolist()):
            if value >= 0 or self.given[index] < 0:
                continue
            point = minimum.parameters.copy()
            point[index] *= -1
            if self._allows(point) and np.array_equal(
                self.residuals(point), self.residuals(minimum.parameters)
            ):
                minimum = minimum._replace(parameters=point)
        return minimum

    def with_phases_in_order(self, minimum: CurveMinimum) -> CurveMinimum:
        """Components come as they act along x: the fast phase first, or the leftmost peak."""
        point = minimum.parameters
        if len(point) < FEWEST_FOR_PHASES or not (sets := self._interchangeable()):
            return minimum
        effects = self._slopes(point) ** 2
        centres = self.x @ effects / effects.sum(0)
        for count in sorted({len(members) for members in sets}):
            # A row for each role, such as size or rate, and a column for each component.
            roles = np.array([members for members in sets if len(members) == count])
            order = np.argsort(np.nansum(centres[roles], axis=0))
            for members in roles[::-1]:
                if len(set(starts := self.given[members])) == count and not np.isnan(starts).any():
                    order = np.argsort(point[members])[np.argsort(np.argsort(starts))]
                    break
            minimum = self._exchanged(minimum, roles.ravel(), roles[:, order].ravel())
        return minimum

    def with_rates_in_order(
        self, minimum: CurveMinimum, y: Array
    ) -> tuple[CurveMinimum, tuple[int, int] | None]:
        """Exchanging two rates may only rescale the curve, as with absorption and elimination.

        The first is then made the larger, and the pair is returned. ``y`` is weighted as the
        residuals are.
        """
        point = minimum.parameters
        if len(point) < FEWEST_FOR_RATES or not np.isnan(self.given).any():
            return minimum, None
        curve = self.residuals(point) + y
        for first, second in combinations(np.flatnonzero(np.isnan(self.given)).tolist(), 2):
            swapped = point.copy()
            swapped[[first, second]] = point[[second, first]]
            other = self.residuals(swapped) + y
            if self._allows(swapped) and _is_parallel(curve, other):
                twin = self._exchanged(
                    minimum, np.array([first, second]), np.array([second, first])
                )
                if twin is not minimum and not np.allclose(curve, other):
                    return twin if point[first] < point[second] else minimum, (first, second)
        return minimum, None

    def _interchangeable(self) -> list[list[int]]:
        """Parameters that play one role have parallel effects where all parameters are equal."""
        size = len(self.given)
        sets = [[index] for index in range(size)]
        for value in typical_values(self.x):
            slopes = self._slopes(np.full(size, value))
            units = slopes / np.linalg.norm(slopes, axis=0)
            for first, second in np.argwhere(np.triu(1 - np.abs(units.T @ units) < PARALLEL, 1)):
                sets[second] = sets[first]
                sets[first] += [second] if second not in sets[first] else []
        return [list(members) for members in dict.fromkeys(map(tuple, sets)) if len(members) > 1]

    def _slopes(self, point: Array) -> Array:
        return jacobian(self.residuals, point, sizes_of(point), RELATIVE_STEP)

    def _allows(self, point: Array) -> bool:
        return self.bounds is None or self.bounds.contain(point)

    def _exchanged(self, minimum: CurveMinimum, targets: Array, sources: Array) -> CurveMinimum:
        """The other parameters follow, as a fraction f becomes 1 - f. Unchanged if they cannot."""
        point = minimum.parameters.copy()
        point[targets] = point[sources]
        if np.array_equal(targets, sources) or not self._allows(point):
            return minimum
        twin = minimise_others(self.residuals, point, targets.tolist(), self.bounds)
        if twin and twin.rss <= minimum.rss * (1 + SAME_RSS):
            return twin._replace(identified=minimum.identified)
        return minimum


def _is_parallel(first: Array, second: Array) -> bool:
    return bool(1 - abs(first @ second) / np.sqrt((first @ first) * (second @ second)) < PARALLEL)
