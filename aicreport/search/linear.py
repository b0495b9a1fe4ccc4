"""The engine for linear models, which reads the rows once."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..kernels import Array
from ..kernels.least_squares import factored
from ..kernels.linear_subsets import SubsetFits, SubsetSolver
from ..kernels.objective import Outcome, Solutions
from ..model.fit import Fit
from ..model.protocols import NewData
from ..model.terms import Role
from ..progress import progress_bar
from ..refit.batched import BatchRefitter
from ..selection.blocks import Block
from ..selection.combination import Combination
from .engine import Candidates, Engine, Scores
from .space import Space

# Numbers in a batch's working state, which should stay near the processor's cache.
BATCH_CELLS = 2**18


class LinearEngine(Engine):
    """Robust covariances need the rows, so those come from the refitter."""

    def __init__(self, whole: Fit, refitter: BatchRefitter, space: Space) -> None:
        super().__init__(whole, refitter, space)
        assert refitter.least_squares
        glm = self.glm = refitter.least_squares
        self.classical = refitter.classical
        # The columns that every model has go first, so that all share their work.
        self.always = space.included(space.fixed[None])[0]
        self.order = np.lexsort((space.term_of, ~self.always))
        self.weights = glm.weights * glm.counts
        design, y = glm.design, glm.y - glm.offset
        if np.any(np.diff(self.order) < 0):
            design = design[:, self.order]
        if np.any(self.weights != 1):
            root = np.sqrt(self.weights)
            design, y = design * root[:, None], y * root
        self.factor, self.lengths = factored(design, y)
        self.nobs = glm.counts.sum()

    def solve(self, rows: Array, targets: Array) -> Iterator[SubsetFits]:
        """Batch by batch, with each row of targets a combination of the design's columns."""
        scaled, terms = targets[:, self.order] / self.lengths, self.space.term_of[self.order]
        solver = SubsetSolver(self.factor, terms, scaled).reduced(self.always[self.order], True)
        size = max(BATCH_CELLS // (len(self.space.terms) + 2 + len(targets)), 16)
        for start in range(0, len(rows), size):
            yield solver.solve(rows[start : start + size].T[solver.terms].T)

    def score(self, rows: Array, n_jobs: int | None, progress: bool) -> Scores:
        rss, rank, done = np.empty(len(rows)), np.empty(len(rows), np.int32), 0
        with progress_bar(len(rows), "models", progress) as bar:
            for found in self.solve(rows, np.empty((0, len(self.order)))):
                batch = slice(done, done := done + len(found.rss))
                rss[batch], rank[batch] = found.rss, found.rank
                bar.update(len(found.rss))
        outcome = np.where(self.glm.exact_fit(rss), np.int8(Outcome.EXACT_FIT), np.int8(0))
        outcome[rank >= self.nobs] = Outcome.TOO_FEW_ROWS
        with np.errstate(divide="ignore"):
            return Scores(self.glm.loglik(rss), rank + 1, outcome)

    def statistic(self, chosen: Candidates, key: str) -> Array:
        known, empty = self.whole.statistics, np.empty((len(chosen.at), 0))
        if known is None or key not in known.keys:
            return super().statistic(chosen, key)
        # Those of least squares need only the log-likelihood and K.
        scores = self.score(chosen.rows, None, False)
        return known.values(Solutions(*scores, empty, empty, empty, empty))[key]

    def _blocks(self, rows: Array, targets: Array) -> Iterator[tuple[Block, Array]]:
        for found in self.solve(rows, targets):
            df = self.nobs - found.rank
            variance = found.variance * (found.rss / df)[:, None]
            yield Block(found.estimate, variance, df), found.variance

    def coefficient_blocks(
        self, chosen: Candidates, slots: Array, vif: bool, mix: Array | None
    ) -> Iterator[Block]:
        if not self.classical or (vif and mix is not None):
            yield from super().coefficient_blocks(chosen, slots, vif, mix)
            return
        targets = np.eye(len(self.order))[slots]
        spread = self._spread(slots) if vif else None
        for block, unscaled in self._blocks(chosen.rows, targets if mix is None else mix @ targets):
            yield block if spread is None else block._replace(vif=np.maximum(unscaled * spread, 1))

    def _spread(self, slots: Array) -> Array:
        design = self.glm.design[:, slots]
        if any(column.is_intercept for column in self.estimates.columns):
            design = design - np.average(design, axis=0, weights=self.weights)
        return self.weights @ design**2

    def prediction_blocks(
        self, chosen: Candidates, new: NewData, contrast: Combination
    ) -> Iterator[Block]:
        if not (self.classical and contrast.linear and new.part is Role.MEAN):
            yield from super().prediction_blocks(chosen, new, contrast)
            return
        origin = np.zeros((1, len(self.estimates.parameters)))
        shift, design, *_ = contrast.of(self.predictor.predict(new, origin))
        assert design is not None
        for block, _ in self._blocks(chosen.rows, design[0, :, : len(self.order)]):
            yield block._replace(estimate=block.estimate + shift)
