"""From each row's derivatives in its linear predictors to those of a batch of whole models."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np

from . import Array
from .jets import Jet
from .least_squares import lengths_of
from .objective import Equation, Evaluation
from .products import MANY_MODELS, WIDE, Products

# Blocks of this many rows, and of this many cells, stay in the processor's cache.
BLOCK_ROWS = 2048
BLOCK_CELLS = 2**15
ORTHOGONAL = 1e-4  # the cosine between a fit and its residuals that is near enough for a start

Terms = Callable[[slice, list[Array]], Jet]


def spans_of(widths: Sequence[int]) -> list[slice]:
    """Where consecutive pieces of these widths lie."""
    return [slice(*ends) for ends in pairwise(accumulate(widths, initial=0))]


def arguments_of(
    equations: Sequence[Equation], parameters: Array, rows: slice = slice(None)
) -> list[Array]:
    """Each linear predictor, models by rows, and then each extra parameter, models by 1."""
    arguments, position = [], 0
    for design, offset in equations:
        eta = parameters[:, position : position + design.shape[1]] @ design[rows].T
        if offset is not None:
            eta += offset[rows]
        arguments.append(eta)
        position += design.shape[1]
    return arguments + [
        parameters[:, extra, None] for extra in range(position, parameters.shape[1])
    ]


def level_start(equation: Equation, level: float | Array) -> Array:
    """Coefficients that bring a linear predictor near a level, or near one for each row."""
    design, offset = equation
    if offset is not None:
        level = level - (offset if np.ndim(level) else offset.mean())
    target = np.broadcast_to(level, len(design))
    # In the maximiser's orthogonal basis, each column's own regression is the answer.
    guess = target @ design / lengths_of(design) ** 2
    fitted = design @ guess
    if abs(fitted @ (target - fitted)) <= ORTHOGONAL * (fitted @ fitted):
        return guess
    return np.linalg.lstsq(design, target, rcond=None)[0]


class Sums:
    """Sums over rows, each with a weight. ``counts`` holds for models that bring none."""

    def __init__(
        self,
        equations: Sequence[Equation],
        n_extra: int = 0,
        weights: Array | None = None,
        counts: Array | None = None,
    ) -> None:
        self.equations, self.n_extra = equations, n_extra
        self.weights, self.counts = _unless_ones(weights), _unless_ones(counts)
        self.n_rows = len(equations[0].design)
        self._kept: list[_Block] = []
        self._wide = equations[0].design.shape[1] >= WIDE

    def _blocks(self, size: int) -> Iterator[_Block]:
        if self.n_rows <= BLOCK_ROWS or self._wide:  # one block, whose products are then reused
            self._kept = self._kept or [_Block(self, slice(0, self.n_rows))]
            yield from self._kept
            return
        length = BLOCK_ROWS if size >= MANY_MODELS else BLOCK_CELLS // 2
        for start in range(0, self.n_rows, length):
            yield _Block(self, slice(start, min(start + length, self.n_rows)))

    def __call__(self, terms: Terms, parameters: Array, counts: Array | None = None) -> Evaluation:
        """Of ``terms(rows, arguments)``, for each row of the parameters and of the counts."""
        size, width = parameters.shape
        total = Evaluation(np.zeros(size), np.zeros((size, width)), np.zeros((size, width, width)))
        if counts is None and self.counts is not None:
            counts = np.broadcast_to(self.counts, (size, self.n_rows))
        if self.equations[0].design.dtype == np.float32:
            parameters = parameters.astype(np.float32)
            counts = None if counts is None else counts.astype(np.float32)
        # Resamples start from one point, whose terms then serve them all.
        alike = size > 1 and counts is not None and np.all(parameters == parameters[0])
        for block in self._blocks(size):
            rows, step = block.rows, max(BLOCK_CELLS // len(block.weights), 1)
            if alike:
                jet = terms(rows, arguments_of(self.equations, parameters[:1], rows))
            for models in (slice(first, first + step) for first in range(0, size, step)):
                if not alike:
                    jet = terms(rows, arguments_of(self.equations, parameters[models], rows))
                counted = jet if counts is None else _counted(jet, counts[models, rows])
                block.add(counted, total, models)
        return total


def _unless_ones(values: Array | None) -> Array | None:
    return None if values is None or (values == 1).all() else values


def _counted(jet: Jet, counts: Array) -> Jet:
    """A row that was not drawn adds nothing, even where its likelihood is 0."""
    return (jet if np.isfinite(jet[()].sum()) else jet.only(counts > 0)) * counts


class _Block:
    """Some rows of the designs, with a column of ones for each extra parameter."""

    def __init__(self, sums: Sums, rows: slice) -> None:
        designs = [design for design, _ in sums.equations]
        ones = np.ones((1, rows.stop - rows.start), np.result_type(designs[0], np.float32))
        self.rows, self.weights = rows, ones[0] if sums.weights is None else sums.weights[rows]
        self.designs = self.weighted = [x[rows].T for x in designs] + [ones] * sums.n_extra
        if sums.weights is not None:
            self.weighted = [design * self.weights for design in self.designs]
        self.names = [id(design) for design in designs] + [0] * sums.n_extra
        self.spans = spans_of([len(design) for design in self.designs])
        self.products: dict[tuple[int, int], Products] = {}

    def add(self, jet: Jet, total: Evaluation, models: slice) -> None:
        shape = (len(total.loglik[models]), len(self.weights))
        for key, term in jet.items():
            term = term if term.shape == shape else np.broadcast_to(term, shape).copy()
            if not key:
                total.loglik[models] += term @ self.weights
            elif len(key) == 1:
                total.score[models, self.spans[key[0]]] += term @ self.weighted[key[0]].T
            else:
                left, right = key
                cells = self._products(left, right)(term, len(total.loglik))
                total.information[models, self.spans[left], self.spans[right]] -= cells
                if left != right:
                    mirrored = cells.transpose(0, 2, 1)
                    total.information[models, self.spans[right], self.spans[left]] -= mirrored

    def _products(self, left: int, right: int) -> Products:
        names = self.names[left], self.names[right]
        if names not in self.products:
            pair = self.weighted[left], self.designs[right]
            self.products[names] = Products(*pair, names[0] == names[1])
        return self.products[names]


def row_scores(jet: Jet, equations: Sequence[Equation], n_extra: int) -> Array:
    """Rows by parameters, from the jet of one model."""
    designs = [design for design, _ in equations]
    designs += [np.ones((len(designs[0]), 1))] * n_extra
    return np.hstack(
        [design * np.reshape(jet[position,], (-1, 1)) for position, design in enumerate(designs)]
    )
