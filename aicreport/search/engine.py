"""Fitting a search's submodels through the global model's refitter."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ..kernels import Array
from ..kernels.objective import Solutions
from ..model.fit import Fit, estimates_of, required
from ..model.pivots import Pivot
from ..model.protocols import NewData, Predictor, Refitter
from ..progress import in_parallel, progress_bar
from ..selection.blocks import Block, combinations, delta_variance, inflation_factors
from ..selection.combination import Combination
from .space import Space

# Estimates are kept while their covariances fit in this many numbers, and recomputed otherwise.
STORED_CELLS = 2**24
BLOCK_CELLS = 2**20  # of the covariances or gradients that are worked on at once


class Scores(NamedTuple):
    """One entry for each candidate."""

    loglik: Array
    k: Array
    outcome: Array


class Candidates(NamedTuple):
    """``rows`` of a `Space`, and where they were among those that were scored."""

    rows: Array
    at: Array

    def take(self, which: Array) -> Candidates:
        return Candidates(self.rows.take(which, axis=0), self.at[which])


class Engine:
    def __init__(self, whole: Fit, refitter: Refitter, space: Space) -> None:
        self.whole, self.refitter, self.space = whole, refitter, space
        self.estimates = estimates_of(whole)
        self.stored: Solutions | None = None
        self.n_jobs: int | None = None

    def _solve(self, rows: Array) -> Iterator[Solutions]:
        size = self.refitter.batch
        tasks = ((self.space.included(rows[at : at + size]),) for at in range(0, len(rows), size))
        return in_parallel(self.refitter.fit, tasks, self.n_jobs)

    def score(self, rows: Array, n_jobs: int | None, progress: bool) -> Scores:
        keep = len(rows) * len(self.estimates.parameters) ** 2 <= STORED_CELLS
        self.n_jobs, batches = n_jobs, []
        with progress_bar(len(rows), "models", progress) as bar:
            for found in self._solve(rows):
                batches.append(found if keep else found[:3])
                bar.update(len(found.k))
        parts = [np.concatenate(part) for part in zip(*batches, strict=True)]
        self.stored = Solutions(*parts) if keep else None
        return Scores(*parts[:3])

    def solutions(self, chosen: Candidates, cells: int = 0) -> Iterator[Solutions]:
        """A block at a time. ``cells`` is how many quantities each model is to give."""
        size = self.block_size(max(cells, len(self.estimates.parameters)))
        sources: Iterable[tuple[Solutions, Array]]
        if self.stored is None:
            sources = ((found, np.arange(len(found.k))) for found in self._solve(chosen.rows))
        else:
            sources = [(self.stored, chosen.at)]
        for found, positions in sources:
            for start in range(0, len(positions), size):
                yield found.take(positions[start : start + size])

    def block_size(self, cells: int) -> int:
        """How many models to work on at once, if each has this many numbers for a parameter."""
        return max(BLOCK_CELLS // max(len(self.estimates.parameters) * cells, 1), 1)

    def degrees(self, k: Array) -> Array:
        """Each parameter that a submodel lacks is one more residual degree of freedom."""
        return self.estimates.df + self.whole.k - k

    def statistic(self, chosen: Candidates, key: str) -> Array:
        known = self.whole.statistics
        if known is None or key not in known.keys:
            return np.full(len(chosen.at), np.nan)
        return np.concatenate([known.values(found)[key] for found in self.solutions(chosen)])

    def coefficient_blocks(
        self, chosen: Candidates, slots: Array, vif: bool, mix: Array | None
    ) -> Iterator[Block]:
        slopes = np.array([not column.is_intercept for column in self.estimates.columns], bool)
        gradient = np.eye(len(self.estimates.parameters))[slots]
        gradient = (gradient if mix is None else mix @ gradient)[None]
        for found in self.solutions(chosen):
            coefficients = np.where(found.unknown, np.nan, found.parameters)[:, slots]
            factors = (
                inflation_factors(found.root[:, : len(slopes)], slopes)[:, slots] if vif else None
            )
            block = Block(
                *combinations(coefficients, found.root[:, slots], mix),
                self.degrees(found.k),
                self.estimates.inflated,
                factors,
            )
            yield self._corrected(block, found, gradient)

    def _corrected(self, block: Block, solutions: Solutions, gradient: Array | None) -> Block:
        small_sample = self.estimates.small_sample
        if small_sample is None or gradient is None:
            return block

        def pivots(rows: Array) -> Pivot:
            slopes = gradient if len(gradient) == 1 else gradient[rows]
            return small_sample.correction(solutions.take(rows), slopes).pivot(block.estimate[rows])

        return block._replace(corrected=pivots)

    @property
    def predictor(self) -> Predictor:
        return required(self.whole.predictor, "predictions", "Average its coefficients instead.")

    def prediction_blocks(
        self, chosen: Candidates, new: NewData, contrast: Combination
    ) -> Iterator[Block]:
        cells = len(new.frame) * (1 if new.times is None else len(new.times))
        for found in self.solutions(chosen, cells):
            predicted = contrast.of(self.predictor.predict(new, found.parameters))
            variance = delta_variance(predicted, found.root)
            block = Block(
                predicted.estimate, variance, self.degrees(found.k), self.estimates.inflated
            )
            yield self._corrected(block, found, predicted.gradient)
