"""Nonlinear least squares."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from . import Array

Residuals = Callable[[Array], Array]

SETTLED = 1e-9  # a relative fall in the sum of squares that leaves the estimates exact to print
EVALUATIONS = 400  # for each parameter
INDEPENDENT = 1e-6  # a gradient nearer than this to the span of the others is lost in its error
STEP = 1e-5  # relative, for central differences: near the cube root of the rounding error
Batch = Callable[[Array], Array]  # from a row of parameters for each trial, its residuals

AFFINE = 1e-9  # of the residuals' size: what rounding leaves of a linear function's curvature
RIDGE = 1e-12  # keeps a trial whose columns are collinear from stopping the batch
MOST_TRIALS = 400
MOST_STARTS = 6


class Bounds(NamedTuple):
    low: Array
    high: Array


class Least(NamedTuple):
    rss: float
    parameters: Array
    identified: bool  # whether every parameter changes the curve in its own way


def descend(residuals: Residuals, start: Array, bounds: Bounds | None) -> Least | None:
    """The least sum of squares below a start; None if there is none, or the function fails."""
    try:
        found = _free(residuals, start) if bounds is None else _bounded(residuals, start, bounds)
    except (ArithmeticError, ValueError):
        return None
    return found if found and math.isfinite(found.rss) else None


def _free(residuals: Residuals, start: Array) -> Least | None:
    from scipy.optimize import leastsq

    size = len(start)
    if not size:
        return Least(float(np.sum(residuals(start) ** 2)), start, True)
    point, _, report, _, ending = leastsq(
        residuals, start, full_output=True, ftol=SETTLED, xtol=SETTLED, maxfev=EVALUATIONS * size
    )
    if ending == 5:  # out of evaluations
        return None
    factor = report["fjac"][:, :size].tolist()  # of the Jacobian, transposed
    identified = all(
        abs(row[at]) > INDEPENDENT * math.hypot(*row[: at + 1]) for at, row in enumerate(factor)
    )
    return Least(float(report["fvec"] @ report["fvec"]), point, identified)


def _bounded(residuals: Residuals, start: Array, bounds: Bounds) -> Least | None:
    from scipy.optimize import least_squares

    start = np.clip(start, *bounds)
    # This solver's steps and tolerances assume parameters and residuals of about 1.
    units = np.where(start == 0, 1.0, np.abs(start))
    size = float(np.linalg.norm(residuals(start))) or 1.0
    found = least_squares(
        lambda at: residuals(at * units) / size, start / units, x_scale="jac",
        bounds=(bounds.low / units, bounds.high / units), ftol=SETTLED, xtol=SETTLED, gtol=None,
        max_nfev=EVALUATIONS,
    )  # fmt: skip
    if not found.success:
        return None
    factor = np.linalg.qr(found.jac, mode="r")
    identified = np.abs(np.diag(factor)) > INDEPENDENT * np.linalg.norm(factor, axis=0)
    return Least(2 * found.cost * size**2, found.x * units, bool(identified.all()))


def jacobian(function: Residuals, point: Array, steps: Array, bounds: Bounds | None) -> Array:
    """Rows by parameters, by differences that stay within the bounds."""
    columns = []
    for at, step in enumerate(np.diag(steps)):
        ahead, behind = (
            np.clip(point + s, *bounds) if bounds else point + s for s in (step, -step)
        )
        columns.append((function(ahead) - function(behind)) / (ahead - behind)[at])
    return np.transpose(columns) if columns else np.empty((len(function(point)), 0))


def steps_for(residuals: Residuals, point: Array, bounds: Bounds | None) -> Array:
    """Steps that change the curve measurably, even where a parameter is about zero."""
    steps = STEP * np.where(point == 0, 1.0, np.abs(point))
    slopes = np.linalg.norm(jacobian(residuals, point, steps, bounds), axis=0)
    wanted = STEP * np.linalg.norm(residuals(point)) / np.where(slopes > 0, slopes, np.inf)
    return np.clip(wanted, steps / 100, steps / STEP / 100)


def trial_values(x: Array, y: Array) -> list[float]:
    """What a curve's parameters are usually near: places, widths and rates in x, and heights."""
    low, middle, high = np.sort(x)[[len(x) * share // 20 for share in (3, 10, 17)]].tolist()
    width, height = float(np.std(x)) or 1.0, float(np.abs(y).max()) or 1.0
    places = [middle, low, high, x[np.argmax(np.abs(y - y.mean()))]]
    logs = [math.log(middle), math.log10(middle)] if middle > 0 else []
    rates = [sign / size for size in (width, abs(middle) or width) for sign in (1, -1)]
    others = [width, width / 5, height, 1 / height, height / width]
    return list(dict.fromkeys([1.0, -1.0, 0.5, 3.0, *places, *rates, *logs, *others]))


def screened(
    residuals: Residuals, given: Array, values: list[float], bounds: Bounds
) -> list[Array]:
    """The most promising starts. ``given`` is NaN where the user has given none.

    Parameters on which the curve depends linearly are solved for, and the others are tried at
    each combination of the values.
    """
    options = [_inside(values, low, high) for low, high in zip(*bounds, strict=True)]
    middle = np.where(np.isnan(given), [each[min(4, len(each) - 1)] for each in options], given)
    moves = np.diag(np.minimum(np.abs(middle) + 1, bounds.high - middle) / 3)
    batch = _batched(residuals, np.vstack([middle, middle + moves.sum(0)]))
    linear = _linear(batch, middle, moves)
    others = [at for at in np.flatnonzero(np.isnan(given)) if at not in linear]
    combinations = _combinations([options[at] for at in others])
    points = np.tile(middle, (len(combinations), 1))
    points[:, others] = combinations
    if linear:
        points = np.clip(points + _shifts(batch, points, moves[linear]), *bounds)
    rss = np.sum(batch(points) ** 2, axis=1)
    # Trials that differ only in the sign of a width, say, are one start.
    levels, firsts = np.unique(np.log(rss).round(6), return_index=True)
    return list(points[firsts[levels < np.inf][:MOST_STARTS]])


def _inside(values: list[float], low: float, high: float) -> list[float]:
    inside = [value for value in values if low < value < high]
    if math.isfinite(high - low):
        return inside + [low + share * (high - low) for share in (0.5, 0.1, 0.9)]
    return inside or [low + abs(low) / 2 if math.isfinite(low) else high - abs(high) / 2]


def _combinations(options: list[list[float]]) -> Array:
    if not options:
        return np.empty((1, 0))
    if math.prod(map(len, options)) <= MOST_TRIALS:
        return np.reshape(np.meshgrid(*options), (len(options), -1)).T
    random = np.random.default_rng(0)
    return np.transpose([random.choice(each, MOST_TRIALS) for each in options])


def _batched(residuals: Residuals, probes: Array) -> Batch:
    """All trials in one call, if the function gives the same for columns of parameters."""

    def one(point: Array) -> Array:
        try:
            return residuals(point)
        except (ArithmeticError, ValueError):
            return np.array([np.nan])

    def each(points: Array) -> Array:
        return np.array(np.broadcast_arrays(*map(one, points)))

    def together(points: Array) -> Array:
        return np.atleast_2d(residuals(points.T[:, :, None]))

    with suppress(Exception):  # a function of single numbers can fail in any way
        ours, theirs = together(probes), each(probes)
        if (
            ours.shape == theirs.shape
            and np.abs(ours - theirs).max() <= AFFINE * np.abs(ours).max()
        ):
            return together
    return each


def _linear(batch: Batch, point: Array, moves: Array) -> list[int]:
    """Parameters in which the curve is jointly linear, and that have some effect."""
    linear: list[int] = []
    for at, move in enumerate(moves):
        joint = move + moves[linear].sum(0)
        level, alone, once, twice = batch(point + np.array([0 * move, move, joint, 2 * joint]))
        rounding = AFFINE * (np.abs(level).max() + np.abs(once).max())
        if np.abs(twice - 2 * once + level).max() < min(
            rounding, STEP * np.abs(alone - level).max()
        ):
            linear.append(at)
    return linear


def _shifts(batch: Batch, points: Array, moves: Array) -> Array:
    """What takes the linear parameters of each trial to their best values."""
    level = batch(points)
    slopes = np.stack([batch(points + move) - level for move in moves], axis=1)
    products, pulls = slopes @ slopes.swapaxes(1, 2), slopes @ level[:, :, None]
    sizes = np.sqrt(np.einsum("tii->ti", products))[:, :, None]
    correlations = np.nan_to_num(products / sizes / sizes.swapaxes(1, 2)) + RIDGE * np.eye(
        len(moves)
    )
    return -(np.linalg.solve(correlations, pulls / sizes) / sizes)[:, :, 0] @ moves
