"""Least squares for many subsets of one design, at a cost that does not depend on its rows.

Every subset regresses the last column of a triangular factor on some of its other columns. Each row
of ``targets`` is a linear combination of the coefficients to estimate; it rides along under the
factor, and is NaN where it is not identified.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from . import Array
from .least_squares import ALIASED, FAR_FROM_COLLINEAR, INVOLVED, lengths_of

WIDE_TERM = 8  # columns, from which one QR for a term beats a step for each of them
KEPT_LEVELS = 3  # of wide terms whose reductions serve later batches; each doubles the memory
# Subsets share too little to gain by it when they hold under this part of the columns.
SMALL_SHARE, MOST_APART = 1 / 4, 64


class SubsetFits(NamedTuple):
    """One entry or row for each subset."""

    rss: Array
    rank: Array
    estimate: Array
    variance: Array  # before multiplying by the residual variance


class SubsetSolver:
    """The columns that are still to be decided, once the others are in or out of every subset.

    ``terms`` numbers the columns that move together. ``settled`` is what the columns that are in
    add to every subset's rank, estimates and variances.
    """

    def __init__(
        self,
        factor: Array,
        terms: Array,
        targets: Array,
        sizes: Array | None = None,
        settled: tuple[int, Array | float, Array | float] = (0, 0.0, 0.0),
    ) -> None:
        self.factor, self.terms, self.targets, self.settled = factor, terms, targets, settled
        self.sizes = lengths_of(targets.T)[:, None] if sizes is None else sizes
        self.reductions: dict[bool, SubsetSolver] = {}

    def solve(self, included: Array, level: int = 0) -> SubsetFits:
        """Subsets that are sorted, so that neighbours agree on most columns, are far cheaper."""
        small = min(SMALL_SHARE * len(self.terms), MOST_APART)
        if np.count_nonzero(included[-1]) < small and included.sum(1, np.int32).max() < small:
            fits = self._apart(included)
        elif len(self.terms) and (widths := np.bincount(self.terms)).max() >= WIDE_TERM:
            return self._split(included, self.terms == widths.argmax(), level)
        else:
            fits = _together(self.factor, included, self.targets, self.sizes)
        for part, settled in zip(fits[1:], self.settled, strict=True):
            part += settled
        return fits

    def _split(self, included: Array, term: Array, level: int) -> SubsetFits:
        """The subsets with a wide term, and those without it."""
        size, has_term = len(included), included[:, term.argmax()]
        estimate, variance = np.empty((2, size, len(self.targets)))
        fits = SubsetFits(np.empty(size), np.empty(size, np.int32), estimate, variance)
        for taken in (False, True):
            if len(subsets := np.flatnonzero(has_term == taken)):
                solver = self.reductions.get(taken) or self.reduced(term, taken)
                if level < KEPT_LEVELS:
                    self.reductions[taken] = solver
                solved = solver.solve(included[:, ~term][subsets], level + 1)
                for whole, part in zip(fits, solved, strict=True):
                    whole[subsets] = part
        return fits

    def reduced(self, decided: Array, taken: bool) -> SubsetSolver:
        """For the other columns, when every subset has the ``decided`` ones, or none does."""
        rest = np.flatnonzero(~decided)
        factor, kept, aliased = _with_first(self.factor, np.flatnonzero(decided & taken), rest)
        rank, end = len(kept), len(kept) + len(rest) + 1
        roots = np.linalg.solve(factor[:rank, :rank].T, self.targets[:, kept].T).T
        carried = roots @ factor[:rank, rank:]
        variance = np.einsum("tk,tk->t", roots, roots)
        left = self.targets[:, aliased] - carried[:, len(rest) + 1 :]
        variance[(np.abs(left) > INVOLVED * self.sizes).any(1)] = np.nan
        estimate = np.where(np.isnan(variance), np.nan, carried[:, len(rest)])
        before = self.settled
        return SubsetSolver(
            factor[rank:end, rank:end],
            self.terms[rest],
            self.targets[:, rest] - carried[:, : len(rest)],
            self.sizes,
            (before[0] + rank, before[1] + estimate, before[2] + variance),
        )

    @cached_property
    def _columns(self) -> tuple[Array, Array]:
        """The factor's columns as rows, with one of zeros before the last; and their products."""
        columns = np.insert(self.factor.T, len(self.terms), 0, axis=0)
        return columns, columns @ columns.T

    def _apart(self, included: Array) -> SubsetFits:
        """Each subset on its own few columns, so that its cost does not depend on the others."""
        (size, width), n_targets = included.shape, len(self.targets)
        slots = _slots(included)
        most = len(slots)
        triangles = _triangles(*self._columns, np.vstack([slots, np.full(size, width + 1)]))
        # A target that is one coefficient rides only with the subsets that have its column.
        targets = np.pad(self.targets, ((0, 1), (0, 1)))
        counts = np.count_nonzero(targets, axis=1)
        single = np.full(width + 1, n_targets)
        target, column = np.nonzero(targets * (counts == 1)[:, None])
        single[column] = target
        general = np.setdiff1d(np.flatnonzero(counts), single)
        riders = np.vstack([single[slots], np.tile(general[:, None], size)])

        state = np.zeros((most + 1, most + 1 + len(riders), size))
        state[:, : most + 1], state[:most, most + 1 :] = triangles, targets[riders, slots[:, None]]
        variance, rank = np.zeros(riders.shape), np.zeros(size, np.int32)
        sizes = np.append(self.sizes, 1)[riders]
        for slot in range(most):
            _project(state[slot + 1 :], state[slot], slot + 1, most + 1, variance, rank, sizes)
        rss, estimate = _results(state[most], most + 1, variance)
        spread = np.zeros((2, n_targets + 1, size))
        spread[:, riders, np.arange(size)] = estimate, variance
        return SubsetFits(rss, rank, spread[0, :-1].T, spread[1, :-1].T)


def _with_first(factor: Array, first: Array, rest: Array) -> tuple[Array, Array, Array]:
    """A square factor, of the independent columns of ``first``, ``rest``, y and the aliased."""

    def refactored(*columns: Array) -> Array:
        order = np.concatenate(columns)
        in_place = np.array_equal(order, np.arange(factor.shape[1]))
        triangle = factor if in_place else np.asarray(np.linalg.qr(factor[:, order], mode="r"))
        if missing := len(order) - len(triangle):  # where there are more columns than rows
            return np.pad(triangle, ((0, missing), (0, 0)))
        return triangle

    y, width = np.array([factor.shape[1] - 1]), len(first)
    triangle = refactored(first, rest, y)
    if np.abs(triangle.diagonal()[:width]).min(initial=1) > ALIASED:
        return triangle, first, first[:0]
    from scipy.linalg import qr

    turned, order = qr(triangle[:width, :width], mode="r", pivoting=True)
    kept, aliased = np.split(first[order], [np.count_nonzero(np.abs(turned.diagonal()) > ALIASED)])
    return refactored(kept, rest, y, aliased), kept, aliased


def _slots(included: Array) -> Array:
    """Each subset's columns, as a column that is filled up with the number of columns."""
    size, width = included.shape
    subset, column = np.divmod(np.flatnonzero(included), width)
    place = np.arange(len(subset)) - np.searchsorted(subset, subset)
    slots = np.full((place.max(initial=-1) + 1, size), width)
    slots[place, subset] = column
    return slots


def _triangles(columns: Array, products: Array, slots: Array) -> Array:
    """Each subset's own factor, with the axes columns, rows and subsets.

    It is Cholesky's where cross-products lose nothing, and otherwise that of a QR.
    """
    left = products[slots[:, None], slots]
    least = FAR_FROM_COLLINEAR * np.einsum("iib->ib", left)
    triangles, doubtful = np.zeros_like(left), np.zeros(slots.shape[1], bool)
    for slot, floor in enumerate(least):
        pivot = left[slot, slot]
        doubtful |= pivot < floor
        row = left[slot, slot:] / np.sqrt(np.where(pivot > floor, pivot, np.inf))
        triangles[slot:, slot] = row
        left[slot:, slot:] -= row[:, None] * row
    if doubtful.any():
        stacked = columns[slots[:, doubtful].T].transpose(0, 2, 1)
        triangles[..., doubtful] = np.asarray(np.linalg.qr(stacked, mode="r")).T
    return triangles


def _together(factor: Array, included: Array, targets: Array, sizes: Array) -> SubsetFits:
    """Neighbouring subsets share the work for as long as their columns agree."""
    depth, n_targets = len(factor), len(targets)
    # Axes: columns still to be decided (then y), rows, groups of subsets that agree so far.
    state = np.vstack([factor, np.column_stack([targets, np.zeros(n_targets)])]).T[:, :, None]
    variance, rank = np.zeros((n_targets, 1)), np.zeros(1, np.int32)
    # A group starts at each subset that differs from the one before it in a column so far.
    by_column = np.ascontiguousarray(included.T)
    starts = np.ones((len(by_column) + 1, len(included)), bool)
    starts[0, 1:] = False
    np.not_equal(by_column[:, 1:], by_column[:, :-1], out=starts[1:, 1:])
    position = np.zeros(1, np.intp)  # of each group, in the state
    for column, wanted in enumerate(by_column):
        starts[column + 1] |= starts[column]
        first = starts[column + 1].nonzero()[0]
        takes = wanted.take(first)
        # Groups that take the column go first, so that they are updated as one slice.
        takers, others = takes.nonzero()[0], (~takes).nonzero()[0]
        order, taking = np.concatenate([takers, others]), slice(len(takers))
        parent = position.take(starts[column].take(first).cumsum().take(order) - 1)
        position = np.empty_like(order)
        position[order] = np.arange(len(order))

        pivot = state[0].take(parent[taking], axis=1)
        state = state[1:].take(parent, axis=2)
        variance, rank = variance.take(parent, axis=1), rank.take(parent)
        top = min(column + 1, depth)
        _project(state[..., taking], pivot, top, depth, variance[:, taking], rank[taking], sizes)
    rss, estimate = _results(state[0], depth, variance)
    group = position.take(starts[-1].cumsum() - 1)
    estimate, variance = estimate.take(group, axis=1).T, variance.take(group, axis=1).T
    return SubsetFits(rss.take(group), rank.take(group), estimate, variance)


def _project(
    later: Array, pivot: Array, top: int, depth: int, variance: Array, rank: Array, sizes: Array
) -> None:
    """Take a column out of the later ones, and add it to the variances and ranks, in place.

    This is a step of modified Gram-Schmidt, which does not square the condition number. The pivot
    is 0 from row ``top`` to row ``depth``, where the targets begin.
    """
    squared = np.einsum("rg,rg->g", pivot[:top], pivot[:top])
    usable = squared > ALIASED**2
    inverse = usable / np.maximum(squared, ALIASED**2)
    shares = (np.einsum("crg,rg->cg", later[:, :top], pivot[:top]) * inverse)[:, None]
    later[:, :top] -= shares * pivot[:top]
    rank += usable
    if len(variance):
        later[:, depth:] -= shares * pivot[depth:]
        variance += pivot[depth:] ** 2 * inverse
        if not usable.all():
            variance[~usable & (np.abs(pivot[depth:]) > INVOLVED * sizes)] = np.nan


def _results(y: Array, depth: int, variance: Array) -> tuple[Array, Array]:
    """The residual sums of squares and the estimates, from what is left of y."""
    rss = np.einsum("rg,rg->g", y[:depth], y[:depth])
    estimate = -y[depth:]
    estimate[np.isnan(variance)] = np.nan
    return rss, estimate
