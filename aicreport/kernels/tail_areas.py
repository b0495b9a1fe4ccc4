"""Quantiles of mixtures of t distributions, which are model-averaged tail-area limits."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from . import Array

NORMAL_DF = 1e12  # SciPy's t functions want a finite df
# Of the mixture's SD. Newton's error is about the square of its last step, so 1e-6 is left.
LAST_STEP = 1e-3
MANY_DF = 8  # from here, Hill's expansion gives areas to 3e-9
MOST_STEPS = 100  # bisection alone would need about 60
INSIDE, FAR = 1e-16, 8.0  # an area and a normal score at which rounding takes over


class Mixtures(NamedTuple):
    """Components, one mixture after another. Each mixture's weights sum to 1."""

    weight: Array
    centre: Array
    scale: Array
    df: Array
    sizes: Array  # how many components each mixture has, which is at least one

    def take(self, chosen: Array) -> Mixtures:
        components = np.repeat(chosen, self.sizes)
        weight, centre, scale, df = (part[components] for part in self[:-1])
        return Mixtures(weight, centre, scale, df, self.sizes[chosen])

    @property
    def starts(self) -> Array:
        return np.cumsum(self.sizes) - self.sizes

    def mean(self, values: Array) -> Array:
        return np.add.reduceat(self.weight * values, self.starts, axis=-1)

    def area_and_density(self, values: Array) -> tuple[Array, Array]:
        from scipy.special import ndtr, stdtr

        score = (np.repeat(values, self.sizes, axis=-1) - self.centre) / self.scale
        df = self.df
        if df.min() >= NORMAL_DF:
            area, log_density = ndtr(score), score * score / -2
        else:
            logged = np.log1p(score * score / df)
            # The constant is the start of a series in 1/df, which is close enough to steer by.
            log_density = logged * (df + 1) / -2 - 0.25 / df
            many = df.min() >= MANY_DF
            area = ndtr(np.copysign(_normal_score(logged, df), score)) if many else stdtr(df, score)
        density = self.mean(np.exp(log_density) / self.scale) / math.sqrt(2 * math.pi)
        return self.mean(area), density


def _normal_score(logged: Array, df: Array) -> Array:
    """Of t, from log(1 + t²/df), by Hill's (1970) expansion. It is several times as quick."""
    square, divisor = logged * (df - 0.5), 48 * (df - 0.5) ** 2
    higher = (((0.4 * square + 3.3) * square + 24) * square + 85.5) / (
        0.8 * square * square + (100 + divisor)
    )
    return ((square + 3 - higher) / divisor + 1) * np.sqrt(square)


def t_quantile(df: Array, area: float) -> Array:
    from scipy.special import stdtrit

    df = np.minimum(df, NORMAL_DF)
    alike = df.size > 1 and df.min() == df.max()  # as is usual, and each quantile is slow
    return np.full(df.shape, stdtrit(df.min(), area)) if alike else stdtrit(df, area)


def mixture_limits(mixtures: Mixtures, tail: float) -> Array:
    """The values with this area below and above them: two rows, with a column for each mixture.

    Newton's steps are on the area's normal score, which is nearly linear in the value.
    """
    from scipy.special import ndtri

    mixtures = mixtures._replace(df=np.minimum(mixtures.df, NORMAL_DF))
    _, centre, scale, df, sizes = mixtures
    starts, sides = mixtures.starts, np.array([[-1.0], [1.0]])
    middle = mixtures.mean(centre)
    spread = np.sqrt(mixtures.mean(scale**2 + (centre - np.repeat(middle, sizes)) ** 2))
    limits = middle - sides * spread * t_quantile(1 / mixtures.mean(1 / df), tail)
    active = np.flatnonzero(sizes > 1)  # the start is exact for the others
    if not len(active):
        return limits
    # The answer lies among the components' own limits.
    reach = -t_quantile(np.minimum.reduceat(df, starts), tail) * np.maximum.reduceat(scale, starts)
    low = np.tile(np.minimum.reduceat(centre, starts) - reach, (2, 1))[:, active]
    high = np.tile(np.maximum.reduceat(centre, starts) + reach, (2, 1))[:, active]
    mixtures = mixtures if len(active) == len(sizes) else mixtures.take(sizes > 1)
    wanted = -sides * ndtri(tail)
    for _ in range(MOST_STEPS):
        values = limits[:, active]
        area, density = mixtures.area_and_density(values)
        score = ndtri(np.clip(area, INSIDE, 1 - INSIDE))
        low, high = np.where(score < wanted, values, low), np.where(score > wanted, values, high)
        step = (wanted - score) * np.exp(score * score / -2) / (density * math.sqrt(2 * math.pi))
        short = (np.abs(step) < LAST_STEP * spread[active]) & (np.abs(wanted - score) < LAST_STEP)
        sound = short | ((low < values + step) & (values + step < high) & (abs(score) < FAR))
        limits[:, active] = np.where(sound, values + step, (low + high) / 2)
        if not (unsettled := ~short.all(0)).any():
            break
        if not unsettled.all():
            mixtures, active = mixtures.take(unsettled), active[unsettled]
            low, high = low[:, unsettled], high[:, unsettled]
    return limits
