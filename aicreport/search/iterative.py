"""The engines that iterate for each submodel: batched Newton steps, or statsmodels itself."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..adapters.recipe import Recipe
from ..errors import FailedFitError
from ..kernels import Array
from ..kernels.least_squares import lengths_of
from ..kernels.newton import evaluate, fit_batch, invert
from ..kernels.problem import Problem
from ..progress import in_parallel, progress_bar
from ..selection.models import Block, inflation_factors
from ..source import NewData
from .engine import CAUSES, Engine, Scores
from .space import Space

# Estimates are kept while their covariances fit in this many numbers, and recomputed otherwise.
STORED_CELLS = 2**24


class Solved(NamedTuple):
    """Submodels in the global model's parameters, which are 0 where a submodel lacks them."""

    loglik: Array
    k: Array
    cause: Array
    theta: Array
    covariance: Array
    unknown: Array  # parameters that the data do not identify


class Refitter:
    """Fits submodels with statsmodels. It holds only what can go to another process."""

    batch = 8

    def __init__(self, adapter: Any) -> None:
        self.recipe: Recipe = adapter.recipe()
        width = len(adapter.design.names)
        # The design column behind each parameter, or -1.
        self.column_of = np.full(len(adapter.theta), -1)
        for column in range(width):
            self.column_of[adapter.dropped_slots(np.arange(width) != column)] = column
        self.empty = adapter.loglik_without_predictors()

    def solve(self, included: Array) -> Solved:
        size, width = len(included), len(self.column_of)
        solved = Solved(
            np.full(size, np.nan), np.zeros(size), np.zeros(size, int), np.zeros((size, width)),
            np.zeros((size, width, width)), np.zeros((size, width), bool),
        )  # fmt: skip
        for row in range(size):
            self.refit(included[row], solved, row)
        return solved

    def refit(self, included: Array, solved: Solved, row: int) -> None:
        solved.theta[row] = solved.covariance[row] = solved.k[row] = 0
        if self.empty is not None and not included.any():
            solved.loglik[row] = self.empty
            return
        try:
            fit = self.recipe.with_columns(included)
        except FailedFitError as error:
            solved.cause[row] = CAUSES.index(error.cause)
            return
        source: Any = fit.source
        slots = np.flatnonzero(np.append(included, True)[self.column_of])
        solved.loglik[row], solved.k[row] = fit.loglik, fit.k
        solved.cause[row] = CAUSES.index("separation") if source.separation else 0
        solved.theta[row, slots] = source.theta
        solved.covariance[row][np.ix_(slots, slots)] = source.covariance()
        solved.unknown[row, slots[source.slots()]] = np.isnan(source.coefficients().estimate)


class NewtonSolver(Refitter):
    """Fits a batch of GLMs at once, and leaves any doubtful one to statsmodels."""

    def __init__(self, adapter: Any, space: Space) -> None:
        super().__init__(adapter)
        problem: Problem = adapter.full
        self.batch = 512
        # Centring mixes each column only with the intercept, so it holds for every subset.
        intercept = np.flatnonzero(space.term_of < 0)[:1]
        self.basis = np.eye(len(space.term_of))
        self.basis[intercept] -= problem.design.mean(0) * (space.term_of >= 0)
        design = problem.design @ self.basis
        lengths = lengths_of(design)
        self.basis /= lengths
        self.problem = replace(problem, design=design / lengths)
        self.null = np.zeros(len(lengths))
        mean = np.average(problem.y, weights=problem.weights * problem.counts)
        self.null[intercept] = (problem.link(mean) - problem.offset.mean()) * lengths[intercept]
        whole = np.ones((1, len(lengths)), bool)
        full = fit_batch(self.problem, whole, self.null[None], self.null)
        self.centre = full.beta[0] if full.converged[0] and not full.diverging[0] else self.null
        with np.errstate(all="ignore"):
            self.information = np.nan_to_num(evaluate(self.problem, self.centre[None], None)[2][0])

    def solve(self, included: Array) -> Solved:
        problem, shape = self.problem, (len(included), *self.information.shape)
        # Start each model at the peak of the global model's quadratic approximation.
        start = invert(np.broadcast_to(self.information, shape), included)[0] @ (
            self.information @ self.centre
        )
        found = fit_batch(problem, included, start, self.null)
        with np.errstate(all="ignore"):
            loglik = problem.loglik(found.deviance)
            dispersion = np.ones(len(included))
            if problem.family.has_dispersion:
                pearson = [problem.pearson(problem.mean(beta)) for beta in found.beta]
                dispersion = pearson / (problem.counts.sum() - found.rank)
        solved = Solved(
            loglik,
            found.rank + float(problem.family.has_dispersion),
            np.zeros(len(included), int),
            found.beta @ self.basis.T,
            self.basis @ found.inverse @ self.basis.T * dispersion[:, None, None],
            np.zeros(included.shape, bool),
        )
        collinear = (np.einsum("bii->bi", found.inverse) * np.diag(self.information) > 1e8).any(1)
        doubtful = ~found.converged | found.diverging | collinear | (found.rank < included.sum(1))
        doubtful |= ~np.isfinite(loglik) | problem.exact_fit(found.deviance / 100)
        for row in np.flatnonzero(doubtful).tolist():
            own = replace(problem, design=problem.design[:, included[row]])
            with np.errstate(all="ignore"):
                separated = found.converged[row] and own.separation(problem.mean(found.beta[row]))
            if separated:
                solved.cause[row] = CAUSES.index("separation")
            elif included[row].any():
                self.refit(included[row], solved, row)
            else:
                solved.cause[row] = CAUSES.index("no convergence")
        return solved


class IterativeEngine(Engine):
    def __init__(self, adapter: Any, space: Space, batched: bool) -> None:
        super().__init__(adapter, space)
        self.solver = NewtonSolver(adapter, space) if batched else Refitter(adapter)
        self.most_models = 2**18 if batched else 2**14
        self.stored: Solved | None = None

    def _solve(self, rows: Array, n_jobs: int | None) -> Iterator[Solved]:
        size = self.solver.batch
        tasks = ((self.space.included(rows[at : at + size]),) for at in range(0, len(rows), size))
        return in_parallel(self.solver.solve, tasks, n_jobs)

    def score(self, rows: Array, n_jobs: int | None, progress: bool) -> Scores:
        keep = len(rows) * len(self.solver.column_of) ** 2 <= STORED_CELLS
        self.n_jobs, batches = n_jobs, []
        with progress_bar(len(rows), "models", progress) as bar:
            for solved in self._solve(rows, n_jobs):
                batches.append(solved if keep else solved[:3])
                bar.update(len(solved.k))
        parts = [np.concatenate(part) for part in zip(*batches, strict=True)]
        self.stored = Solved(*parts) if keep else None
        return Scores(*parts[:3])

    def start(self, rows: Array, at: Array) -> Array | None:
        if not isinstance(self.solver, NewtonSolver):
            return None
        return next(self._estimates(rows, at, 1)).theta[self.space.included(rows)]

    def _estimates(self, rows: Array, at: Array, size: int) -> Iterator[Solved]:
        sources: Iterable[tuple[Solved, Array]]
        if self.stored is None:
            sources = (
                (solved, np.arange(len(solved.k))) for solved in self._solve(rows, self.n_jobs)
            )
        else:
            sources = [(self.stored, at)]
        for solved, positions in sources:
            for start in range(0, len(positions), size):
                yield Solved(*(part[positions[start : start + size]] for part in solved))

    def coefficient_blocks(
        self, rows: Array, at: Array, slots: Array, vif: bool
    ) -> Iterator[Block]:
        every = self.adapter.slots()
        slopes = np.array([bool(column.factors) for column in self.adapter.columns()])
        for solved in self._estimates(rows, at, 4096):
            estimate = np.where(solved.unknown, np.nan, solved.theta)[:, every[slots]]
            variance = np.einsum("bii->bi", solved.covariance)[:, every]
            block = Block(estimate, variance[:, slots], np.full(len(estimate), np.inf))
            if vif:
                covariance = solved.covariance[:, every][:, :, every]
                block = block._replace(
                    inflation=inflation_factors(covariance, slopes & (variance > 0))[:, slots]
                )
            yield block

    def prediction_blocks(self, rows: Array, at: Array, new: NewData) -> Iterator[Block]:
        size = max(2**20 // (len(new.frame) * len(self.solver.column_of)), 1)
        for solved in self._estimates(rows, at, size):
            found = self.adapter.predict_from(new, solved.theta, solved.covariance)
            yield Block(found.estimate, found.variance, np.full(len(solved.k), np.inf))
