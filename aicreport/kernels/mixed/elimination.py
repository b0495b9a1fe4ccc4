"""Block elimination of random effects, for a batch of models.

With S = LL' the effects' covariance and A = Z'WZ, this gives log |I + SA|, its derivatives by L,
and their conditional covariance C = (S⁻¹ + A)⁻¹. S is never inverted, so it may be singular.

Stacks of small matrices have the groups on their last axis, where NumPy's inner loops are long.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from .. import Array
from ..curvature import inverted
from ..sums import spans_of
from .coupling import summed_products, weighted_by
from .structure import BlockMatrix, Level, RandomStructure

WIDE_TERM = 6  # from this many effects, a BLAS call for each group beats loops along the groups


def _times(left: Array, right: Array) -> Array:
    if min(left.shape[1:3]) >= WIDE_TERM:
        return np.moveaxis(_by_group(left) @ _by_group(right), 1, -1)
    return left * right if left.shape[2] == 1 else np.einsum("bijg,bjkg->bikg", left, right)


def _by_group(stack: Array) -> Array:
    """With the groups before the matrices, as BLAS needs them."""
    return np.ascontiguousarray(np.moveaxis(stack, -1, 1))


def _times_vector(left: Array, right: Array) -> Array:
    return left[:, :, 0] * right if left.shape[2] == 1 else np.einsum("bijg,bjg->big", left, right)


def _each(outer: Array, stack: Array) -> Array:
    """``outer @ matrix`` for each matrix of a stack."""
    return (outer @ stack.reshape(*stack.shape[:2], -1)).reshape(len(outer), *stack.shape[1:])


def _conditional(root: Array, information: Array) -> tuple[Array, Array, Array]:
    """With H = I + L'AL, each group's LH⁻¹L', LH⁻¹ and log |H| (NaN unless H is definite)."""
    width = root.shape[1]
    if width == 1:
        sd = root[..., None]
        total = 1 + sd * sd * information
        half = sd / total
        return half * sd, half, np.log(total[:, 0, 0])
    if width >= WIDE_TERM:
        with suppress(np.linalg.LinAlgError):  # the steps below give NaN for that model alone
            return _by_cholesky(root[:, None], _by_group(information))
    matrix = _each(turned(root), turned(root)[:, None] @ information) + np.eye(width)[:, :, None]
    pivots = np.empty_like(matrix[:, 0])
    for pivot in range(width):  # Gauss-Jordan, in place
        pivots[:, pivot] = matrix[:, pivot, pivot]
        column = matrix[:, :, pivot].copy()
        matrix[:, :, pivot] = 0
        matrix[:, pivot, pivot] = 1
        row = matrix[:, pivot] / pivots[:, pivot, None]
        matrix -= column[:, :, None] * row[:, None]
        matrix[:, pivot] = row
    half = _each(root, matrix)
    return root[:, None] @ half, half, np.log(pivots).sum(1)


def _by_cholesky(root: Array, information: Array) -> tuple[Array, Array, Array]:
    """`_conditional`, of an information whose groups come first."""
    width, transposed = root.shape[-1], root.swapaxes(2, 3)
    lower = np.linalg.cholesky(transposed @ information @ root + np.eye(width))
    inverse = inverted(lower.reshape(-1, width, width)).reshape(lower.shape)
    half = root @ inverse.swapaxes(2, 3) @ inverse
    log_dets = 2 * np.log(np.einsum("bgii->bgi", lower)).sum(2)
    return np.moveaxis(half @ transposed, 1, -1), np.moveaxis(half, 1, -1), log_dets


class EliminatedLevel(NamedTuple):
    """One level, once those within it have been eliminated."""

    level: Level
    information: Array  # on its own effects
    coupling: Array  # with every later effect
    covariance: Array  # of its effects, given every later one
    half: Array  # that, less its last factor of the root
    gain: Array  # covariance times coupling
    counts: Array | None


class Elimination:
    """Eliminates every effect, which leaves `border`.

    ``products`` may hold further columns after the crossed effects, which have no prior: `border`
    is then their cross-product weighted by V⁻¹. ``counts`` says how often each row's outermost
    group occurs, and needs a structure with no crossed terms.
    """

    def __init__(
        self,
        structure: RandomStructure,
        products: BlockMatrix,
        roots: Sequence[Array],
        counts: Array | None = None,
    ) -> None:
        self.structure, self.roots = structure, roots
        self.steps: list[EliminatedLevel] = []
        self.log_det = np.zeros(len(roots[0]))
        self.border = products.crossed
        carried = None
        for level, block in zip(structure.levels, products.chain, strict=True):
            weights = None if counts is None else counts[:, level.rows]
            carried = self._eliminate(level, block, carried, weights)
        self.crossed = (
            EliminatedCrossed(structure, self.border, roots) if structure.crossed else None
        )
        if self.crossed:
            self.log_det, self.border = self.log_det + self.crossed.log_det, self.crossed.border

    def _eliminate(
        self, level: Level, block: Array, carried: Array | None, counts: Array | None
    ) -> Array | None:
        """``carried`` is what earlier levels take from this one and later ones."""
        width, above = level.width, level.above
        if carried is not None:
            block = block - carried[:, :width]
        information, coupling = block[:, :, :width], block[:, :, width:]
        covariance, half, log_dets = _conditional(self.roots[level.term], information)
        gain = _times(covariance, coupling)
        self.steps.append(
            EliminatedLevel(level, information, coupling, covariance, half, gain, counts)
        )
        self.log_det += (log_dets if counts is None else log_dets * counts).sum(1)
        if self.border.size:
            dense = (
                gain[:, :, above:] if counts is None else gain[:, :, above:] * counts[:, None, None]
            )
            self.border = self.border - summed_products(dense, coupling[:, :, above:])
        if not above:
            return None
        taken = _times(turned(coupling[:, :, :above]), gain)
        return level.gathered(taken if carried is None else taken + carried[:, width:, width:])

    def solve(self, vectors: Array) -> tuple[Array, Array]:
        """C and S⁻¹C, each times a vector of effects for each model. There must be no border."""
        structure = self.structure
        first = structure.n_effects - structure.n_crossed
        reduced, crossed = self._forward(vectors, first)
        solved, scaled = np.empty_like(vectors), np.empty_like(vectors)
        if self.crossed:
            solved[:, first:], scaled[:, first:] = self.crossed.solve(crossed)
        later = vectors[:, :0, None]
        for (level, information, coupling, covariance, *_), vector in zip(
            self.steps[::-1], reduced[::-1], strict=True
        ):
            if level.above:
                later = level.spread(later)
                vector = vector - _times_vector(coupling[:, :, : level.above], later)
            if structure.crossed:
                vector = (
                    vector
                    - (solved[:, None, None, first:] @ coupling[:, :, level.above :])[:, :, 0]
                )
            effects, places = _times_vector(covariance, vector), structure.effects[level.term]
            solved[:, places] = effects.reshape(len(effects), -1)
            scaled[:, places] = (vector - _times_vector(information, effects)).reshape(
                len(effects), -1
            )
            later = np.concatenate([effects, later], axis=1) if level.above else effects
        return solved, scaled

    def _forward(self, vectors: Array, first: int) -> tuple[list[Array], Array]:
        reduced, crossed, carried = [], vectors[:, first:], None
        for level, *_, gain, _ in self.steps:
            vector = self.structure.of_term(vectors, level.term)
            vector = vector if carried is None else vector - carried[:, : level.width]
            reduced.append(vector)
            if crossed.size:
                crossed = crossed - (gain[:, :, level.above :] @ vector[..., None]).sum(1)[..., 0]
            if level.above:
                taken = _times_vector(turned(gain[:, :, : level.above]), vector)
                carried = level.gathered(
                    taken if carried is None else taken + carried[:, level.width :]
                )
        return reduced, crossed

    def reverse(
        self, weight: Array | None = None, whole: bool = True
    ) -> tuple[list[Array], BlockMatrix]:
        """Half the derivatives of ``log_det + trace(weight @ border)`` by each term's root.

        If ``whole``, also its derivatives by `BlockMatrix`, which are the matching entries of C.
        """
        slopes: dict[int, Array] = {}
        dense = self.border if weight is None else weight
        if self.crossed:
            slopes, dense = self.crossed.reverse(dense)
        blocks: list[Array] = []
        later = None
        for step in reversed(self.steps):
            level, information, coupling, covariance, half, _, counts = step
            weighted = _weighted_coupling(step, later, dense)
            inner = _times(weighted, turned(coupling))
            given = _times(covariance, inner)
            slope = _times(information - inner + _times(information, given), half)
            slope = slope if counts is None else slope * counts[:, None, None]
            slopes[level.term] = slope.sum(-1)
            if whole or step is not self.steps[0]:
                variance = covariance + _times(given, covariance)
                blocks.insert(0, np.concatenate([variance, _times(-covariance, weighted)], axis=2))
            if step is not self.steps[0]:
                later = _with_later_rows(level, blocks[0], later)
        return [slopes[term] for term in range(len(slopes))], BlockMatrix(blocks, dense)


def _weighted_coupling(step: EliminatedLevel, later: Array | None, dense: Array) -> Array:
    """A level's coupling times the covariance of all the later effects."""
    above = step.level.above
    through_dense = weighted_by(dense, step.coupling[:, :, above:])
    if later is None:
        return through_dense
    rows = step.level.spread(later)
    weighted = _times(step.coupling[:, :, :above], rows)
    if dense.size:
        weighted[:, :, above:] += through_dense
        weighted[:, :, :above] += _times(step.coupling[:, :, above:], turned(rows[:, :, above:]))
    return weighted


def _with_later_rows(level: Level, block: Array, later: Array | None) -> Array:
    """The rows of the covariance for a level and all those after it in the chain."""
    if later is None:
        return block
    mirror = turned(block[:, :, level.width : level.width + level.above])
    return np.concatenate([block, np.concatenate([mirror, level.spread(later)], axis=2)], axis=1)


def turned(stack: Array) -> Array:
    return stack.swapaxes(1, 2)


def _inverse_factors(matrices: Array) -> tuple[Array, Array]:
    """Each inverse's root R, with R'R the inverse, and log determinant; NaN if not definite."""
    from scipy.linalg.lapack import dpotrf, dtrtri

    roots = np.full_like(matrices, np.nan)
    for matrix, root in zip(matrices, roots, strict=True):
        factor, failed = dpotrf(matrix.T, overwrite_a=True)
        if not failed:
            root[:] = dtrtri(factor, overwrite_c=True)[0].T
    return roots, -2 * np.log(np.einsum("bii->bi", roots)).sum(1)


class EliminatedCrossed:
    """``matrix`` is over the crossed effects and then any border, less what the chain has taken."""

    def __init__(self, structure: RandomStructure, matrix: Array, roots: Sequence[Array]) -> None:
        size, crossed = structure.n_crossed, structure.crossed
        self.terms = crossed
        self.places = spans_of([structure.terms[term].n_effects for term in crossed])
        self.roots = [roots[term] for term in crossed]
        self.information, self.coupling = matrix[:, :size, :size], matrix[:, :size, size:]
        transposed = [turned(root) for root in self.roots]
        inner = self._scaled(transposed, turned(self._scaled(transposed, self.information)))
        np.einsum("bii->bi", inner)[...] += 1
        root, self.log_det = _inverse_factors(inner)
        self.half = np.ascontiguousarray(turned(self._scaled(self.roots, turned(root) @ root)))
        self.covariance = self._scaled(self.roots, self.half)
        # Through the root, since large variances leave the covariance too few digits for this.
        whitened = root @ self._scaled(transposed, self.coupling)
        self.solved = turned(root) @ whitened
        self.border = matrix[:, size:, size:] - turned(whitened) @ whitened

    def _scaled(self, outers: Sequence[Array], matrix: Array) -> Array:
        """L @ matrix, where L repeats each term's own small matrix for each of its groups."""
        parts = []
        for outer, rows in zip(outers, self.places, strict=True):
            part = matrix[:, rows]
            if outer.shape[1] > 1 and part.size:
                parts.append((outer @ part.reshape(*outer.shape[:2], -1)).reshape(part.shape))
            else:
                parts.append(outer[:, :1, :1] * part)
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)

    def solve(self, vectors: Array) -> tuple[Array, Array]:
        solved = self.covariance @ vectors[..., None]
        return solved[..., 0], vectors - (self.information @ solved)[..., 0]

    def reverse(self, weight: Array) -> tuple[dict[int, Array], Array]:
        """Each term's slopes, and the derivatives by the whole matrix."""
        slopes = self._traces(self.information, self.half)
        if not weight.size:
            return slopes, self.covariance
        gain = self._scaled(self.roots, self.solved)
        taken = self._traces((self.coupling - self.information @ gain) @ weight, self.solved)
        mixed = -gain @ weight
        top = np.concatenate([self.covariance - mixed @ turned(gain), mixed], axis=2)
        whole = np.concatenate([top, np.concatenate([turned(mixed), weight], axis=2)], axis=1)
        return {term: slopes[term] - taken[term] for term in slopes}, whole

    def _traces(self, left: Array, right: Array) -> dict[int, Array]:
        """For each term, the sum of its groups' diagonal blocks of ``left @ right.T``."""
        traces = {}
        for term, root, rows in zip(self.terms, self.roots, self.places, strict=True):
            shape = *root.shape[:2], -1
            traces[term] = left[:, rows].reshape(shape) @ turned(right[:, rows].reshape(shape))
        return traces
