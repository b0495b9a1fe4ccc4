"""Orthonormal coordinates for a design, and for every subset of its columns.

The likelihood is always evaluated on one orthonormal design. A submodel is a subspace of its
coordinates, so no step depends on the units or offsets of the original columns.
"""

from __future__ import annotations

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from . import Array
from .curvature import inverted
from .least_squares import ALIASED, INVOLVED, lengths_of
from .objective import Equation, Objective
from .products import WIDE, Split
from .sums import spans_of

# Below this variance inflation, cross-products give a basis that is orthonormal to 1e-6.
MILDLY_COLLINEAR = 1e10
LITTLE_CANCELLED = 0.01  # a column with less of its length left is orthogonalised a second time


class Frames(NamedTuple):
    """Each model's own coordinates, one for each parameter; those that it lacks are 0."""

    axes: Array | None  # in the shared coordinates; None if they are those
    lift: Array  # to the original parameters
    free: Array
    aliased: Array  # the original parameters that the design does not identify

    def take(self, which: Array | slice) -> Frames:
        axes = None if self.axes is None else self.axes[which]
        return Frames(axes, self.lift[which], self.free[which], self.aliased[which])

    def inward(self, vectors: Array) -> Array:
        return vectors if self.axes is None else (vectors[:, None] @ self.axes)[:, 0]

    def outward(self, vectors: Array) -> Array:
        return vectors if self.axes is None else (self.axes @ vectors[..., None])[..., 0]

    def projected(self, points: Array) -> Array:
        """The nearest point that each model can reach."""
        return self.outward(self.inward(points))

    def restricted(self, information: Array) -> Array:
        """In each model's coordinates, with 1 on the diagonal for those that it lacks."""
        if self.axes is None:
            return information
        within = self.axes.transpose(0, 2, 1) @ information @ self.axes
        np.einsum("bii->bi", within)[...] += ~self.free
        return within


def orthogonalised(columns: Array, included: Array) -> Frames:
    """Gram-Schmidt on each subset of some unit columns, skipping those that are aliased."""
    (size, width), depth = included.shape, len(columns)
    # Each row is an axis, and then the combination of columns that gives it.
    rows = np.zeros((size, width, depth + width))
    free, aliased = included.copy(), np.zeros_like(included)
    for column in np.flatnonzero(included.any(0)):
        row, earlier = np.zeros((size, 1, depth + width)), rows[:, :column]
        row[:, 0, :depth], row[:, 0, depth + column] = columns[:, column], 1
        for _ in range(2):
            row -= row[..., :depth] @ earlier[..., :depth].transpose(0, 2, 1) @ earlier
            length = np.sqrt(np.einsum("bi,bi->b", row[:, 0, :depth], row[:, 0, :depth]))
            if length.min() > LITTLE_CANCELLED:
                break
        free[:, column] &= length > ALIASED
        rows[:, column] = row[:, 0] * (free[:, column] / np.maximum(length, ALIASED))[:, None]
        if (lost := included[:, column] & ~free[:, column]).any():
            shares = np.abs(row[lost, 0, depth:])
            aliased[lost] |= shares > INVOLVED * shares.max(1, keepdims=True)
    rows = rows.transpose(0, 2, 1)
    return Frames(rows[:, :depth], rows[:, depth:], free, aliased)


class Factored:
    """A design as ``basis @ columns * sizes``, where the basis has a root mean square of unit."""

    def __init__(self, design: Array, unit: float) -> None:
        split = Split(design.T) if design.shape[1] >= WIDE else None
        products = design.T @ design if split is None else split.cross(split)
        lengths = np.sqrt(products.diagonal())
        lengths[lengths == 0] = 1
        self.sizes = lengths / (unit * math.sqrt(len(design)))
        self.free, self.aliased = np.ones(len(lengths), bool), np.zeros(len(lengths), bool)
        lift = self._quickly(products / lengths / lengths[:, None], split)
        if lift is None or np.vdot(lift, lift) > MILDLY_COLLINEAR:
            lift = self._carefully(design / lengths)
        self.lift = lift / self.sizes[:, None]
        shares = self.lift[:, self.free].T
        self.basis = (shares @ design.T if split is None else split.combined(shares)).T

    def _quickly(self, cosines: Array, split: Split | None) -> Array | None:
        # A factor's columns are orthogonal already, so they stay sparse if they go first.
        order = np.arange(len(cosines)) if split is None else np.argsort(~split.thin, kind="stable")
        try:
            lower = np.linalg.cholesky(cosines[order][:, order])
        except np.linalg.LinAlgError:
            return None
        back = np.argsort(order)
        self.columns = lower[back].T
        return inverted(lower[None])[0].T[back]

    def _carefully(self, design: Array) -> Array:
        triangle = np.asarray(np.linalg.qr(design, mode="r"))
        if len(triangle) == len(self.free) and np.abs(triangle.diagonal()).min() > ALIASED:
            self.columns = triangle
            return inverted(triangle.T[None])[0].T
        if len(self.free) >= WIDE:
            return self._pivoted(design, triangle)
        axes, lift, free, aliased = orthogonalised(triangle, self.free[None])
        assert axes is not None
        self.free, self.aliased = free[0], aliased[0]
        self.columns = axes[0][:, self.free].T @ triangle
        return lift[0]

    def _pivoted(self, design: Array, triangle: Array) -> Array:
        """For many columns, of which some are aliased: factor the others alone."""
        from scipy.linalg import qr, solve_triangular

        turned, order = qr(triangle, mode="r", pivoting=True)
        rank = min(np.count_nonzero(np.abs(turned.diagonal()) > ALIASED), len(order) - 1)
        kept, lost = order[:rank], order[rank:]
        shares = np.zeros((len(order), len(order)))
        shares[kept, kept] = 1
        shares[np.ix_(kept, lost)] = solve_triangular(turned[:rank, :rank], turned[:rank, rank:])
        self.free[lost] = False
        self.aliased = ~self.free | (np.abs(shares[:, lost]) > INVOLVED).any(1)
        inner = Factored(design[:, self.free], 1 / math.sqrt(len(design)))
        self.columns, lift = inner.columns @ shares[self.free], np.zeros_like(shares)
        lift[np.ix_(self.free, self.free)] = inner.lift
        self.free[self.free] = inner.free
        return lift


def _centred(design: Array, centres: Array) -> Array:
    centred = design - centres
    return centred * (np.linalg.norm(centred, axis=0) > ALIASED * lengths_of(design))


class Basis:
    """Shared coordinates for the equations of an objective, followed by its extra parameters."""

    def __init__(self, objective: Objective) -> None:
        equations, unit, centres = list(objective.equations), objective.unit, objective.centres()
        if centres is not None:
            equations[0] = equations[0]._replace(design=_centred(equations[0].design, centres))
        # How far the first extra parameter moves with each coefficient of the first equation.
        self.anchor = centres[0] if centres is not None and objective.n_extra else None
        known: dict[int, Factored] = {}
        for design, _ in equations:
            if id(design) not in known:
                known[id(design)] = Factored(np.asarray(design, float), 1.0 if known else unit)
        self.parts = [known[id(design)] for design, _ in equations]
        self.unit, self._designs = unit, [design for design, _ in equations]
        self.equations = [
            Equation(part.basis, offset if offset is not None and offset.any() else None)
            for part, (_, offset) in zip(self.parts, equations, strict=True)
        ]
        self.spans = spans_of([len(part.sizes) for part in self.parts])
        self.shared = spans_of([len(part.columns) for part in self.parts])
        self.width, self.rank = self.spans[-1].stop, self.shared[-1].stop

    @cached_property
    def intercepts(self) -> Array:
        """Which of the original columns are constant."""
        return np.concatenate([np.ptp(design, axis=0) == 0 for design in self._designs])

    def coordinates(self, parameters: Array, n_extra: int) -> Array:
        pairs = zip(self.parts, self.spans, strict=True)
        coefficients = [part.columns @ (parameters[span] * part.sizes) for part, span in pairs]
        coordinates = np.concatenate([*coefficients, parameters[self.width : self.width + n_extra]])
        if self.anchor is not None:
            coordinates[self.rank] -= self.anchor @ parameters[self.spans[0]]
        return coordinates

    def lifted(self, vectors: Array, frames: Frames) -> Array:
        """Each model's columns of shared coordinates, in the original parameters."""
        rank, width = self.rank, self.width
        coefficients = vectors[:, :rank]
        if frames.axes is not None:
            coefficients = frames.axes[:, :rank, :width].transpose(0, 2, 1) @ coefficients
        lifted = np.concatenate(
            [frames.lift[:, :width, :width] @ coefficients, vectors[:, rank:]], axis=1
        )
        return self._anchored(lifted)

    def frames(self, included: Array | None, size: int, n_extra: int) -> Frames:
        width = self.width + n_extra
        lift, free = np.zeros((size, width, width)), np.ones((size, width), bool)
        lift[:, self.width :, self.width :] = np.eye(n_extra)
        aliased = np.zeros((size, width), bool)
        if included is None and self.rank == self.width:
            for part, span in zip(self.parts, self.spans, strict=True):
                lift[:, span, span] = part.lift
            return Frames(None, self._anchored(lift), free, aliased)
        axes = np.zeros((size, self.rank + n_extra, width))
        axes[:, self.rank :, self.width :] = np.eye(n_extra)
        for part, span, shared in zip(self.parts, self.spans, self.shared, strict=True):
            if included is None:
                block = np.eye(len(part.free))[part.free], part.lift, part.free, part.aliased
            else:
                subsets = orthogonalised(part.columns, included[:, span])
                block = subsets._replace(lift=subsets.lift / part.sizes[:, None])  # type: ignore[assignment]
            axes[:, shared, span], lift[:, span, span], free[:, span], aliased[:, span] = block
        return Frames(axes, self._anchored(lift), free, aliased)

    def _anchored(self, vectors: Array) -> Array:
        if self.anchor is not None:
            vectors[:, self.width] += self.anchor @ vectors[:, self.spans[0]]
        return vectors

    def movements(self, directions: Array) -> tuple[Array, Array]:
        """For each direction, a column: the most that it moves anything, and its typical move.

        Both are squared, and the second is summed over rows as if all moved like the median one.
        """
        pairs = zip(self.parts, self.shared, strict=True)
        moved = [(part.basis @ directions[shared]) ** 2 for part, shared in pairs]
        moved[0] = moved[0] / self.unit**2
        most = np.vstack([*moved, directions[self.rank :] ** 2]).max(0)
        return most, np.sum([len(moves) * np.median(moves, axis=0) for moves in moved], axis=0)
