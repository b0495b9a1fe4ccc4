"""An N-mixture's sum over every possible abundance, as an exact finite sum.

The product of N(N - 1)...(N - y + 1) over a site's counts y is a polynomial in N. Write it as
Σ b_k N(N - 1)...(N - k + 1), where k is the number of different animals that were seen, from the
largest count to the total. The expectation of each such term is a derivative of the generating
function of N, which is known. So abundance needs no upper bound.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from . import Array
from .special import rising_table

GROWTH = 1.6  # sites are summed together if their numbers of terms are within this ratio


class _Group(NamedTuple):
    """Sites with similar numbers of terms, in columns."""

    largest: Array  # count, which is the first k
    log_ways: Array  # log(b_k / Π y!), and -inf past a site's last term


class Overlaps:
    """The ways in which each site's counts can be of the same animals.

    ``y`` is data sets by visits, and ``sites`` gives each visit's site.
    """

    def __init__(self, y: Array, sites: Array) -> None:
        from scipy.special import gammaln

        order, per_site = np.argsort(sites, kind="stable"), np.bincount(sites)
        shape = len(y), len(per_site)
        counts, lengths = y[:, order].astype(np.intp).ravel(), np.tile(per_site, len(y))
        firsts = np.cumsum(lengths) - lengths
        largest, totals = (f.reduceat(counts, firsts) for f in (np.maximum, np.add))
        constants = np.add.reduceat(gammaln(np.arange(counts.max() + 1) + 1)[counts], firsts)
        factors, steps = _other_factors(counts, largest, lengths), totals - largest
        starts = np.cumsum(steps) - steps
        classes = np.ceil(np.log1p(steps) / np.log(GROWTH)).astype(np.intp)
        self.groups: dict[int, _Group] = {}
        columns = np.empty(len(steps), np.intp)
        for number in np.flatnonzero(np.bincount(classes)).tolist():
            cells = np.flatnonzero(classes == number)
            cells = cells[np.argsort(-steps[cells], kind="stable")]
            columns[cells] = np.arange(len(cells))
            logs = _log_coefficients(largest[cells], steps[cells], starts[cells], factors)
            self.groups[number] = _Group(largest[cells], logs - constants[cells])
        self.classes, self.columns = classes.reshape(shape), columns.reshape(shape)
        self.n_terms = max(len(g.log_ways) + g.largest.max() for g in self.groups.values())

    def moments(self, samples: Array, tilt: Array, alpha: Array | None = None) -> Array:
        """log Σ b_k exp(k tilt) / Π y!, and its first two derivatives: each is models by sites.

        With ``alpha``, terms are also multiplied by (1 + alpha)...(1 + (k - 1) alpha). Then two
        derivatives in log(alpha) follow, and the mixed one.
        """
        classes, columns = self.classes[samples].ravel(), self.columns[samples].ravel()
        rising = None if alpha is None else _log_rising(alpha, self.n_terms)
        results = np.empty((3 if alpha is None else 6, tilt.size))
        for number, group in self.groups.items():
            cells = np.flatnonzero(classes == number)
            chosen, tilts = columns[cells], tilt.take(cells)
            largest, beyond = group.largest[chosen], np.arange(len(group.log_ways))
            terms = group.log_ways.take(chosen, axis=1)
            terms += beyond[:, None] * tilts
            if rising is not None:
                places = beyond[:, None] + (largest + cells // tilt.shape[1] * self.n_terms)
                logs, slopes, curvatures = rising.take(places, axis=1)
                terms += logs
            peak = terms.max(0)
            terms -= peak
            weights = np.exp(terms, out=terms)
            total, first, second = np.array([beyond**0, beyond, beyond**2], float) @ weights
            mean = first / total
            results[0, cells] = peak + np.log(total) + largest * tilts
            results[1, cells], results[2, cells] = largest + mean, second / total - mean * mean
            if rising is not None:
                weights /= total
                results[3, cells] = slope = np.einsum("kc,kc->c", weights, slopes)
                slopes -= slope
                results[4, cells] = np.einsum("kc,kc->c", weights, curvatures + slopes * slopes)
                results[5, cells] = beyond.astype(float) @ (weights * slopes)
        return results.reshape(-1, *tilt.shape)


def _other_factors(counts: Array, largest: Array, lengths: Array) -> Array:
    """The i of each factor N - i, site after site, without those of one largest count."""
    sites = np.repeat(np.arange(len(lengths)), lengths)
    tops = np.flatnonzero(counts == largest[sites])
    others = counts.copy()
    others[tops[np.diff(sites[tops], prepend=-1) > 0]] = 0
    return np.arange(others.sum()) - np.repeat(np.cumsum(others) - others, others)


def _log_coefficients(largest: Array, steps: Array, starts: Array, factors: Array) -> Array:
    """Each log b_k, for sites in falling order of their number of ``steps``.

    Multiplying by N - i turns b_k into (k - i) b_k + b_(k-1), and the last b is always 1. The
    ratios b_(k-1) / b_k are followed, since they cannot overflow.
    """
    beyond = np.arange(steps[0] + 1)[:, None]
    ratios, k = np.zeros((len(beyond), len(steps))), (beyond + largest).astype(float)
    for step in range(steps[0]):
        active = np.count_nonzero(steps > step)
        known = ratios[: step + 1, :active]
        multiples = known + k[: step + 1, :active] - factors[starts[:active] + step]
        known[1:] *= multiples[:-1] / multiples[1:]
        ratios[step + 1, :active] = multiples[-1]
    logs = np.zeros_like(ratios)
    logs[:-1] = np.log(np.where(beyond[1:] <= steps, ratios[1:], 1))[::-1].cumsum(0)[::-1]
    return np.where(beyond <= steps, logs, -np.inf)


def _log_rising(alpha: Array, n_terms: int) -> Array:
    """Σ log(1 + i alpha) over i < k, and two derivatives in log(alpha), for each model and k."""
    return rising_table(np.arange(n_terms - 1) * alpha, 2).reshape(3, -1)
