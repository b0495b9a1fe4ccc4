"""The distribution function of a sample whose values may be censored."""

from __future__ import annotations

import numpy as np

from . import Array

MOST_STEPS = 2000
UNSEEN_CHANGE = 1e-7  # of a probability in one step: what remains is too small to draw
NO_MASS = 1e-3  # of one value's share: a mass that is still on its way to zero


def empirical_masses(low: Array, high: Array) -> tuple[Array, Array, Array]:
    """The lower and upper end of each range that has any probability, and that probability.

    A value is above ``low`` and at most ``high``, or is exact if they are equal. This is Turnbull's
    estimate, by self-consistency. With one kind of censoring it is that of Kaplan and Meier.
    """
    if np.array_equal(low, high):
        values, counts = np.unique(low, return_counts=True)
        return values, values, counts / len(low)
    # Cell 2i + 1 is the i-th distinct bound, and cell 2i is the gap below it.
    bounds = np.unique([low, high])
    first = 2 * np.searchsorted(bounds, low) + np.where(low == high, 1, 2)
    last = 2 * np.searchsorted(bounds, high) + 1
    # Mass lies only where a range begins and the next thing to happen is that one ends.
    ends = np.unique(last)
    starts = np.unique(first)
    begins = starts[np.searchsorted(starts, ends, side="right") - 1]
    innermost = np.append(True, begins[1:] > ends[:-1])
    begins, ends = begins[innermost], ends[innermost]
    first, after = np.searchsorted(begins, first), np.searchsorted(ends, last, side="right")
    masses, size = np.full(len(ends), 1 / len(ends)), len(ends) + 1
    for _ in range(MOST_STEPS):
        totals = np.append(0, np.cumsum(masses))
        shares = 1 / (totals[after] - totals[first]) / len(low)
        factors = np.cumsum(np.bincount(first, shares, size) - np.bincount(after, shares, size))
        masses = masses * factors[:-1]
        if np.abs(np.cumsum(masses) - totals[1:]).max() < UNSEEN_CHANGE:
            break
    kept = masses > NO_MASS / len(low)
    return bounds[(begins[kept] - 1) // 2], bounds[ends[kept] // 2], masses[kept]
