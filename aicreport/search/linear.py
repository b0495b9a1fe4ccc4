"""The engine for linear models, which reads the rows once."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..kernels import Array
from ..kernels.least_squares import Solutions, factored, solve_subsets
from ..progress import progress_bar
from ..selection.models import Block
from ..source import NewData
from .engine import CAUSES, Engine, Scores
from .space import Space

# Numbers in a batch's working state, which should stay near the processor's cache.
BATCH_CELLS = 2**18


class LinearEngine(Engine):
    most_models = 2**22

    def __init__(self, adapter: Any, space: Space) -> None:
        super().__init__(adapter, space)
        problem = self.problem = adapter.full
        # The columns that every model has go first, so that all share their work.
        always = space.included(space.fixed[None])[0]
        self.order = np.lexsort((space.term_of, ~always))
        self.weights = problem.weights * problem.counts
        root = np.sqrt(self.weights)
        self.factor, self.lengths = factored(
            problem.design[:, self.order] * root[:, None], (problem.y - problem.offset) * root
        )
        self.nobs = problem.counts.sum()

    def solve(self, rows: Array, targets: Array) -> Iterator[Solutions]:
        """Batch by batch, with each row of targets a combination of the design's columns."""
        scaled = targets[:, self.order] / self.lengths
        size = max(BATCH_CELLS // (len(self.factor) + len(targets)), 16)
        for start in range(0, len(rows), size):
            included = self.space.included(rows[start : start + size])[:, self.order]
            yield solve_subsets(self.factor, included, scaled)

    def score(self, rows: Array, n_jobs: int | None, progress: bool) -> Scores:
        rss, rank, done = np.empty(len(rows)), np.empty(len(rows), np.int32), 0
        with progress_bar(len(rows), "models", progress) as bar:
            for found in self.solve(rows, np.empty((0, len(self.order)))):
                batch = slice(done, done := done + len(found.rss))
                rss[batch], rank[batch] = found.rss, found.rank
                bar.update(len(found.rss))
        cause = np.where(self.problem.exact_fit(rss), CAUSES.index("an exact fit"), 0)
        cause[rank >= self.nobs] = CAUSES.index("too few rows")
        with np.errstate(divide="ignore"):
            return Scores(self.problem.loglik(rss), rank + 1, cause)

    def _blocks(self, rows: Array, targets: Array) -> Iterator[tuple[Block, Array]]:
        for found in self.solve(rows, targets):
            df = self.nobs - found.rank
            yield (
                Block(found.estimate, found.variance * (found.rss / df)[:, None], df),
                found.variance,
            )

    def coefficient_blocks(
        self, rows: Array, at: Array, slots: Array, vif: bool
    ) -> Iterator[Block]:
        if vif:
            design = self.problem.design[:, slots]
            if (self.space.term_of < 0).any():
                design = design - np.average(design, axis=0, weights=self.weights)
            spread = self.weights @ design**2
        for block, unscaled in self._blocks(rows, np.eye(len(self.order))[slots]):
            yield block._replace(inflation=np.maximum(unscaled * spread, 1)) if vif else block

    def prediction_blocks(self, rows: Array, at: Array, new: NewData) -> Iterator[Block]:
        design, shift = self.adapter.inputs(new)
        if new.difference:
            design, shift = design[:1] - design[1:], shift[:1] - shift[1:]
        for block, _ in self._blocks(rows, design):
            yield block._replace(estimate=block.estimate + shift)

    def r_squared(self, rows: Array) -> Array:
        found = list(self.solve(rows, np.empty((0, len(self.order)))))
        rss, rank = (np.concatenate([getattr(f, part) for f in found]) for part in ("rss", "rank"))
        return np.column_stack(self.adapter.explained(rss, rank))
