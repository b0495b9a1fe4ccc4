"""Errors whose correlation falls with distance."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from .. import Array
from .errors import SHARE, DenseErrors, Fold, IntervalScale

SHORTEST_RANGE, LONGEST_RANGE = 1 / 30, 1e5  # times the least and the greatest distance
UNBOUNDED_RANGE = 20.0  # times the greatest distance: the data cannot tell it from a longer one
TILE = (1.0, 0.2)
NUGGET_STARTS = (0.01, 0.15, 0.45, 0.8, 0.96)
NEGLIGIBLE = -200.0  # a smaller log correlation leads to subnormal numbers, which are slow

Decay = Callable[[Array, float], Array]  # of distances, and the reciprocal of the range


def exponential(distances: Array, rate: float) -> Array:
    logs = distances * -rate
    if logs.min() < NEGLIGIBLE:
        np.maximum(logs, NEGLIGIBLE, out=logs)
    return np.exp(logs, out=logs)


def gaussian(distances: Array, rate: float) -> Array:
    return exponential(distances * distances, rate * rate)


def spherical(distances: Array, rate: float) -> Array:
    scaled = np.minimum(distances * rate, 1)
    return (1 - scaled) ** 2 * (1 + scaled / 2)


# Ranges to start from, for each factor of e. A spherical likelihood has many close peaks.
STARTS_PER_E: dict[Decay, float] = {exponential: 2.5, gaussian: 4.0, spherical: 12.0}


class Spatial(DenseErrors):
    """The parameters are the log of the range, and any nugget's share of the variance."""

    def __init__(self, coordinates: Array, blocks: Array, decay: Decay, nugget: bool) -> None:
        order = np.argsort(blocks, kind="stable")
        super().__init__(blocks, order, partial(_distances, coordinates))
        self.decay, self.nugget = decay, nugget
        least, _, greatest = self.extent
        ranges = Fold(math.log(least * SHORTEST_RANGE), math.log(greatest * LONGEST_RANGE))
        self.folds = [ranges, SHARE][: 1 + nugget]
        self.scales = [IntervalScale.LOG, IntervalScale.LOGIT][: 1 + nugget]
        self.tile = () if decay is spherical else TILE[: 1 + nugget]

    def grid(self) -> list[Array]:
        least, usual, greatest = self.extent
        low, high = math.log(max(least / 2, usual / 8)), math.log(2 * greatest)
        density = STARTS_PER_E[self.decay]
        short = np.arange(math.log(least / 4), low, 1.0)
        ranges = np.append(short, np.linspace(low, high, math.ceil((high - low) * density)))
        return [self.folds[0].point(ranges), SHARE.point(NUGGET_STARTS)][: self.size]

    def values(self, point: Array) -> Array:
        free = super().values(point)
        return np.append(np.exp(free[0]), free[1:])

    def nearly_perfect(self, points: Array) -> Array:
        return self.folds[0].value(points[:, 0]) > math.log(UNBOUNDED_RANGE * self.extent[2])

    def correlations(self, point: Array, distances: Array) -> Array:
        matrices = self.decay(distances, math.exp(-self.folds[0].value(point[0])))
        if self.nugget:
            matrices *= 1 - SHARE.value(point[1])
            np.einsum("gii->gi", matrices)[...] = 1
        return matrices


def _distances(coordinates: Array, rows: Array) -> Array:
    squares = np.zeros((*rows.shape, rows.shape[1]))
    for values in coordinates.T:
        apart = values[rows][:, :, None] - values[rows][:, None]
        squares += np.square(apart, out=apart)
    return np.sqrt(squares, out=squares)
