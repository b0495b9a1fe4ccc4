"""Errors whose correlation falls with distance."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from .. import Array
from .errors import SHARE, DenseErrors, Fold, IntervalScale

SHORTEST_RANGE, LONGEST_RANGE = 1 / 30, 1e5  # times the least and the greatest distance
NUGGET_STARTS = (0.01, 0.15, 0.45, 0.8, 0.96)
# Ranges to start from, for each factor of e. A spherical likelihood has many close peaks.
SMOOTH, RUGGED = 2.5, 12.0
NEGLIGIBLE = -200.0  # a smaller log correlation leads to subnormal numbers, which are slow

Decay = Callable[[Array], Array]  # of distances over the range, which it may overwrite


def exponential(scaled: Array) -> Array:
    np.negative(scaled, out=scaled)
    return np.exp(np.maximum(scaled, NEGLIGIBLE, out=scaled), out=scaled)


def gaussian(scaled: Array) -> Array:
    return exponential(np.square(scaled, out=scaled))


def spherical(scaled: Array) -> Array:
    np.minimum(scaled, 1, out=scaled)
    return (1 - scaled) ** 2 * (1 + scaled / 2)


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

    def grid(self) -> list[Array]:
        least, usual, greatest = self.extent
        low, high = math.log(usual / 2), math.log(2 * greatest)
        density = RUGGED if self.decay is spherical else SMOOTH
        short = np.arange(math.log(least / 4), low, 1.0)
        ranges = np.append(short, np.linspace(low, high, math.ceil((high - low) * density)))
        return [self.folds[0].point(ranges), SHARE.point(NUGGET_STARTS)][: self.size]

    def values(self, point: Array) -> Array:
        free = super().values(point)
        return np.append(np.exp(free[0]), free[1:])

    def correlations(self, point: Array, distances: Array) -> Array:
        reach, *nugget = self.values(point)
        matrices = self.decay(distances * (1 / reach))
        if nugget:
            matrices *= 1 - nugget[0]
            np.einsum("gii->gi", matrices)[...] = 1
        return matrices


def _distances(coordinates: Array, rows: Array) -> Array:
    squares = np.zeros((*rows.shape, rows.shape[1]))
    for values in coordinates.T:
        apart = values[rows][:, :, None] - values[rows][:, None]
        squares += np.square(apart, out=apart)
    return np.sqrt(squares, out=squares)
