"""The log-gamma function and its derivatives, together and without cancellation."""

from __future__ import annotations

import math

import numpy as np

from . import Array

HALF_LOG_TWO_PI = math.log(2 * math.pi) / 2
# Stirling's series in 1/x, 1/x³, ... From SHIFT on, the first term left out is below 2e-14.
SERIES = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360)
SHIFT = 8
DERIVED = [
    [term * math.prod(range(-2 * at - order, -2 * at)) for at, term in enumerate(SERIES)]
    for order in range(4)
]


def _series(x: Array, order: int) -> list[Array]:
    inverse = 1 / x
    square, power, found = inverse * inverse, inverse, []
    for terms in DERIVED[: order + 1]:
        total = terms[-1] * square
        for term in terms[-2:0:-1]:
            total += term
            total *= square
        total += terms[0]
        total *= power
        found.append(total)
        power = power * inverse
    return found


def _leading(x: Array, order: int) -> list[Array]:
    """Stirling's approximation to log Γ(x), and its derivatives."""
    log, inverse = np.log(x), 1 / x
    found = [(x - 0.5) * log - x + HALF_LOG_TWO_PI]
    if order >= 1:
        found.append(log - 0.5 * inverse)
    if order >= 2:
        found.append(inverse * (1 + 0.5 * inverse))
    if order >= 3:
        found.append(-inverse * inverse * (1 + inverse))
    return found


def log_gamma(x: Array, order: int) -> list[Array]:
    """log Γ(x) and its first ``order`` derivatives, several times as fast as SciPy's."""
    far = x + SHIFT
    found = _series(far, order)
    for total, leading in zip(found, _leading(far, order), strict=True):
        total += leading
    # The factors x, x + 1, ... pair off from both ends as u + constant.
    u, rise = x * (x + (SHIFT - 1)), 2 * x + (SHIFT - 1)
    factors = [u + at * (SHIFT - 1 - at) for at in range(SHIFT // 2)]
    found[0] -= np.log(math.prod(factors))
    if order >= 1:
        inverses = [1 / factor for factor in factors]
        first = sum(inverses)
        found[1] -= rise * first
    if order >= 2:
        second = sum(each * each for each in inverses)
        found[2] += rise * rise * second - 2 * first
    if order >= 3:
        found[3] += rise * (6 * second - 2 * rise * rise * sum(each**3 for each in inverses))
    return found


def stirling_error(x: Array, order: int) -> list[Array]:
    """What Stirling's approximation leaves of log Γ(x), and its derivatives.

    Differences of these stay accurate where differences of log Γ are all rounding error.
    """
    x = np.asarray(x, dtype=float)
    small = x < SHIFT
    if not small.any():
        return _series(x, order)
    near = [a - b for a, b in zip(log_gamma(x, order), _leading(x, order), strict=True)]
    if small.all():
        return near
    return [np.where(small, a, b) for a, b in zip(near, _series(x, order), strict=True)]


def log_rising(y: Array, size: Array, order: int) -> list[Array]:
    """log(Γ(y + size) / Γ(size) / size^y), and its derivatives in -log(size)."""
    total, log = y + size, np.log1p(y / size)
    pairs = zip(stirling_error(total, order), stirling_error(size, order), strict=True)
    errors = [a - b for a, b in pairs]
    found, share = [(total - 0.5) * log - y + errors[0]], y / total
    if order > 0:
        found.append(y - size * (log + errors[1]) - share / 2)
    if order > 1:
        found.append(size * (log - share + errors[1] + size * errors[2]) - share * (1 - share) / 2)
    if order > 2:
        own = share * (1 + share) - log - errors[1] - size * (3 * errors[2] + size * errors[3])
        found.append(size * own - share * (1 - share) * (1 - 2 * share) / 2)
    return found


def rising_table(steps: Array, order: int) -> Array:
    """Σ log(1 + step) over the first k steps, for each k from 0; and derivatives in their log."""
    share = steps / (1 + steps)
    terms = np.zeros((order + 1, *steps.shape[:-1], steps.shape[-1] + 1))
    terms[..., 1:] = [np.log1p(steps), share, share * (1 - share)][: order + 1]
    return terms.cumsum(-1)
