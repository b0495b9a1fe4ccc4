"""The exact best linear models of a search too large to list, by branch and bound.

A node has decided its first terms and holds all the rest, so its residual sum of squares is a
floor for every model below it. Terms are decided strongest first, where that floor rises fastest.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..errors import AicReportError
from ..kernels import Array
from ..progress import progress_bar
from .linear import LinearEngine
from .space import in_listing_order

# A batch is split above this many numbers, which bounds the memory of the depth-first search.
BATCH_CELLS = 2**19
COLLINEAR = 1e-9  # the part of a unit column that the earlier ones leave
ROUNDING = 1e-15  # a few units in the last place, which the squared condition number magnifies
LEAST_SLACK = 1e-7  # so that models that tie are all kept
CELLS_PER_MODEL = 512  # of max_models: the work that a pruned search may do


class StoppedPruningError(AicReportError):
    """The search has used up the work that it may do."""


class Nodes(NamedTuple):
    """The last axis of each array runs over the nodes."""

    state: Array  # the inverse cross-products of the undecided columns
    beta: Array
    rss: Array
    width: Array  # the number of columns decided in
    rows: Array

    def take(self, which: Array) -> Nodes:
        return Nodes(*(part.take(which, axis=-1) for part in self))


def rounding_slack(engine: LinearEngine) -> float:
    """How far rounding could move a criterion that is worked out from cross-products."""
    factor, width = engine.factor, len(engine.order)
    if len(factor) <= width:
        return np.inf
    shared = np.count_nonzero(engine.space.included(engine.space.fixed[None]))
    free = factor[shared:width, shared:width]
    diagonal = np.abs(np.diag(factor))
    if not free.size or diagonal[:-1].min() < COLLINEAR or engine.glm.exact_fit(diagonal[-1] ** 2):
        return np.inf
    condition = np.linalg.cond(free / np.linalg.norm(free, axis=0))
    return float(LEAST_SLACK + engine.nobs * condition**2 * ROUNDING)


class Pruning:
    def __init__(
        self, engine: LinearEngine, criterion: Callable[[Array, Array], Array], top: int
    ) -> None:
        space, factor, width = engine.space, engine.factor, len(engine.order)
        self.space, self.top, self.slack = space, top, rounding_slack(engine)
        self.nobs = engine.nobs
        rss = factor[-1, -1] ** 2
        # The criterion is n log(rss) plus a cost that depends only on the number of columns.
        loglik = engine.glm.loglik(np.ones(1))
        self.cost = criterion(loglik, np.arange(width + 1) + 1.0)
        shared = np.count_nonzero(space.included(space.fixed[None]))
        root = np.linalg.inv(factor[shared:width, shared:width])
        state, beta = root @ root.T, root @ factor[shared:width, -1]
        term_of = space.term_of[engine.order[shared:]]
        strength = np.zeros(len(space.terms))
        np.maximum.at(strength, term_of, beta**2 / np.diag(state))
        self.terms = [
            term for term in np.argsort(-strength, kind="stable") if not space.fixed[term]
        ]
        self.widths = [np.count_nonzero(term_of == term) for term in self.terms]
        order = np.concatenate([np.flatnonzero(term_of == term) for term in self.terms])
        self.root = Nodes(
            state[np.ix_(order, order)][..., None], beta[order, None], np.array([rss]),
            np.array([shared]), space.fixed[:, None].copy(),
        )  # fmt: skip
        self.values, self.rows = np.empty(0), np.empty((0, len(space.terms)), bool)
        self.threshold = np.inf

    def value(self, rss: Array, width: Array) -> Array:
        return self.nobs * np.log(rss) + self.cost[width]

    def children(self, nodes: Nodes, depth: int, beam: int | None) -> Nodes:
        """Decide one more term, and keep the children that could still reach the threshold."""
        term, span = self.terms[depth], self.widths[depth]
        decided = self.space.fixed.copy()
        decided[self.terms[:depth]] = True
        options = self.space.options(nodes.rows.T, nodes.rows.sum(0), decided, term)
        without, taking = map(np.flatnonzero, options)
        parent = np.concatenate([without, taking])
        state, beta, rss, width, rows = nodes
        # Only vectors are updated until it is known which children survive.
        beta, rss, width = beta.take(parent, axis=1), rss[parent], width[parent]
        diagonal = np.einsum("iib->ib", state).take(parent, axis=1)
        pivots = state[:span].take(parent, axis=2)
        pivots[..., len(without) :] = 0
        dropped = slice(len(without))
        for at in range(span):
            pivot = pivots[at, :, dropped]
            scale = np.sqrt(pivot[at])
            pivot /= scale
            effect = beta[at, dropped] / scale
            rss[dropped] += effect**2
            beta[:, dropped] -= pivot * effect
            diagonal[:, dropped] -= pivot**2
            pivots[at + 1 :, :, dropped] -= pivot[at + 1 : span, None] * pivot
        width[len(without) :] += span
        rows = rows.take(parent, axis=1)
        rows[term, len(without) :] = True

        rises = np.sort((beta[span:] ** 2 / diagonal[span:]).T, axis=1).T
        if beam is None:
            kept = np.flatnonzero(self.best_case(rss, width, rises, rows, depth) <= self.threshold)
        else:
            guesses = self.best_case(rss, width, rises.cumsum(0), rows, depth)
            kept = np.argsort(guesses)[:beam]
        state = state[span:, span:].take(parent[kept], axis=2)
        for pivot in pivots[:, span:].take(kept, axis=2):
            state -= pivot[:, None] * pivot
        return Nodes(
            state, beta[span:].take(kept, axis=1), rss[kept], width[kept], rows.take(kept, axis=1)
        )

    def best_case(self, rss: Array, width: Array, rises: Array, rows: Array, depth: int) -> Array:
        """The least criterion if dropping m more columns raises the rss by ``rises[m - 1]``.

        Dropping any m columns costs at least the m-th smallest cost of dropping one alone.
        """
        remaining = np.arange(len(rises), -1, -1)[:, None]
        values = self.value(np.vstack([rss, rss + rises]), width + remaining)
        if self.space.max_terms < len(self.space.terms):
            excess = rows.sum(0) + len(self.terms) - depth - 1 - self.space.max_terms
            values[remaining[::-1] < excess] = np.inf
        return values.min(0)

    def collect(self, leaves: Nodes) -> None:
        values, rows = self.value(leaves.rss, leaves.width), leaves.rows.T
        if self.space.predicates:
            admitted = self.space.accepted(rows)
            values, rows = values[admitted], rows[admitted]
        values, rows = np.append(self.values, values), np.vstack([self.rows, rows])
        if len(values) >= self.top:
            last = np.partition(values, self.top - 1)[self.top - 1]
            self.threshold = min(self.threshold, last + self.slack)
        kept = np.argsort(values)[
            : min(np.count_nonzero(values <= self.threshold), 2 * self.top + 10_000)
        ]
        self.values, self.rows = values[kept], rows[kept]

    def run(self, most_models: int, progress: bool) -> Array:
        """Candidates that include the best, in the order in which a full search lists them."""
        # A narrow greedy pass finds good models, whose criteria let the exact pass prune early.
        nodes, beam = self.root, min(self.top + 20, 4 * BATCH_CELLS // self.root.state.size + 1)
        for depth in range(len(self.terms)):
            nodes = self.children(nodes, depth, beam)
        self.collect(nodes)
        self.values, self.rows = self.values[:0], self.rows[:0]

        stack, visited, budget = [(0, self.root)], 0, CELLS_PER_MODEL * most_models
        with progress_bar(None, "steps", progress) as bar:
            while stack:
                depth, nodes = stack.pop()
                size, cells = (
                    len(nodes.rss),
                    nodes.state.size + 8 * nodes.beta.size + nodes.rows.size,
                )
                if depth == len(self.terms):
                    self.collect(nodes)
                elif size > 1 and cells > BATCH_CELLS:
                    halves = np.array_split(np.argsort(self.value(nodes.rss, nodes.width)), 2)
                    stack += [(depth, nodes.take(half)) for half in reversed(halves)]
                elif size:
                    stack.append((depth + 1, self.children(nodes, depth, None)))
                    bar.update(size)
                    visited, budget = visited + size, budget - cells
                    if budget < 0:
                        raise _stopped_pruning(visited)
        return in_listing_order(self.rows)


def _stopped_pruning(visited: int) -> StoppedPruningError:
    return StoppedPruningError(
        f"The search stopped after {visited:,} steps, because too many models are nearly as good "
        "as the best for it to prune. Lower top, narrow it with max_terms, fixed or subset, use "
        "BIC, or raise max_models."
    )
