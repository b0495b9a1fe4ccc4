"""Errors that evolve along a tree: Brownian motion, Pagel's λ and Ornstein-Uhlenbeck.

Depths are relative to the mean depth of the tips, so a typical tip has a variance of 1.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .. import Array
from .errors import SHARE, DenseErrors, ErrorStructure, Fold, IntervalScale, Whitened
from .spatial import exponential

LAMBDA_STARTS = (0.005, 0.05, 0.15, 0.3, 0.45, 0.6, 0.72, 0.82, 0.9, 0.95, 0.98, 0.995, 0.9995)
LAMBDA_TILE, PULL_TILE = 0.15, 1.0
WEAKEST_PULL = 1e-7  # α times the depth of the tree, at which the process is Brownian
FORGOTTEN = 30.0  # α times the least distance, at which all the tips are independent
SHORTEST_BRANCH = 1e-12  # a tip's variance given its parent, so that it can be divided by
LEAST_LOADING = 1e-150  # keeps two loadings that have underflowed from making 0 / 0


class Process(Enum):
    BROWNIAN = auto()
    PAGEL = auto()
    STATIONARY = auto()  # Ornstein-Uhlenbeck, with a root drawn from its equilibrium
    FIXED_ROOT = auto()  # Ornstein-Uhlenbeck, from a root at the mean


class Tree(NamedTuple):
    """Tips in the order that a drawing has them, in which their depths say all there is to say."""

    depths: Array  # of each tip, from the root
    splits: Array  # the depth of the last common ancestor of each tip and the next

    def pruned(self, tips: Array) -> Tree:
        """Only these tips, which are in order. Their last common ancestor becomes the root."""
        splits = np.minimum.reduceat(self.splits[: tips[-1]], tips[:-1])
        return Tree(self.depths[tips] - splits.min(), splits - splits.min())

    @property
    def branches(self) -> Array:
        """The length of each tip's own branch."""
        return self.depths - np.maximum(np.append(0, self.splits), np.append(self.splits, 0))

    def covariance(self) -> Array:
        """Of Brownian motion: the depth of each pair's last common ancestor."""
        later = np.tri(len(self.depths), k=-1, dtype=bool).T
        shared = np.minimum.accumulate(np.where(later, np.append(0, self.splits), np.inf), axis=1)
        shared = np.where(later, shared, shared.T)
        np.fill_diagonal(shared, self.depths)
        return shared


class Evolution(ErrorStructure):
    """The parameter is λ, or the log of α. ``depths`` and ``closest`` are in the tree's units."""

    def set_process(self, process: Process, depths: Array, closest: float) -> None:
        self.process, self.height = process, float(depths.mean())
        self.depths, self.closest = depths / self.height, closest / self.height
        if process is not Process.BROWNIAN:
            self.scales = [IntervalScale.PROFILE]
            strongest = FORGOTTEN / max(self.closest, SHORTEST_BRANCH)
            pulls = Fold(math.log(WEAKEST_PULL), math.log(strongest))
            self.folds = [SHARE if process is Process.PAGEL else pulls]
            self.tile = [LAMBDA_TILE if process is Process.PAGEL else PULL_TILE]

    def grid(self) -> list[Array]:
        if self.process is Process.PAGEL:
            return [SHARE.point(LAMBDA_STARTS)]
        return [fold.point(np.arange(-4.0, fold.high - 1, 0.6)) for fold in self.folds]

    def values(self, point: Array) -> Array:
        free = super().values(point)
        return free if self.process is Process.PAGEL else np.exp(free) / self.height

    def limit(self, point: float) -> float:
        if self.process is not Process.PAGEL and self.folds[0].at_edge(np.array(point)):
            return math.inf if point > 0 else 0.0
        return super().limit(point)

    def pulls(self, points: Array) -> Array:
        return np.exp(self.folds[0].value(points))

    def variances(self, point: Array) -> Array | float:
        if self.process is Process.FIXED_ROOT:
            pull = self.pulls(point)
            return np.expm1(-2 * pull * self.depths) / np.expm1(-2 * pull)
        return 1.0 if self.process is Process.STATIONARY else self.depths


class Merges(NamedTuple):
    """Pairs of clades that are joined at once. A clade is held in the row of its first tip."""

    rows: Array  # 2 by pairs
    depths: Array  # of where they join
    ends: Array  # 2 by pairs: the depth of each clade's own root
    tips: Array  # 2 by pairs: whether it is a single tip


class IndependentContrasts(Evolution):
    """Felsenstein's pruning, whose cost is linear in tips. ``rows`` is each tip's row of data.

    A clade is summed up by one value with unit noise, and its loading on the state at the clade's
    root. Joining two is a rotation that leaves one such value, and one independent contrast.
    """

    def __init__(self, tree: Tree, rows: Array, process: Process) -> None:
        super().__init__(np.zeros(len(rows), np.intp))
        depths, branches = np.empty(len(rows)), tree.branches
        depths[rows] = tree.depths
        self.set_process(process, depths, branches[branches > 0].min())
        self.tree, self.rows = Tree(tree.depths / self.height, tree.splits / self.height), rows

    @cached_property
    def merges(self) -> Sequence[Merges]:
        rows, (ends, splits) = self.rows, self.tree
        # Ties are broken so that a polytomy is joined in pairs, and not one by one.
        place = np.arange(1, len(rows))
        ranks = np.argsort(np.lexsort((-(place & -place), splits)))
        ends, tips, merges = ends.copy(), np.ones(len(rows), bool), []
        while len(ranks):
            padded = np.concatenate([[-1], ranks, [-1]])
            deepest = (ranks > padded[:-2]) & (ranks > padded[2:])
            left = np.flatnonzero(deepest)
            pairs, kept = np.array([left, left + 1]), np.append(True, ~deepest)
            merges.append(Merges(rows[pairs], splits[left], ends[pairs], tips[pairs]))
            ends[left], tips[left] = splits[left], False
            rows, ends, tips = rows[kept], ends[kept], tips[kept]
            ranks, splits = ranks[~deepest], splits[~deepest]
        return merges

    def _branches(self, points: Array, merges: Merges) -> tuple[Array | float, Array]:
        """The share of the state that each branch keeps, and the variance that it adds."""
        lengths = (merges.ends - merges.depths)[..., None]
        if self.process is Process.BROWNIAN:
            return 1.0, lengths
        if self.process is Process.PAGEL:
            share = SHARE.value(points[:, 0])
            return 1.0, share * lengths + (1 - share) * (merges.ends * merges.tips)[..., None]
        pull = self.pulls(points[:, 0])
        total = 1.0 if self.process is Process.STATIONARY else -np.expm1(-2 * pull)
        return np.exp(-pull * lengths), -np.expm1(-2 * pull * lengths) / total

    def _rotations(self, points: Array) -> Iterator[tuple[Array, Array, Array]]:
        """For each step: its rows, the SDs to divide them by, and a cosine and sine to turn by."""
        loadings = np.ones((len(self.rows), len(points)))
        for merges in self.merges:
            kept, added = self._branches(points, merges)
            below, noise = loadings[merges.rows], ~merges.tips[..., None]
            sds = np.sqrt(np.maximum(noise + below * below * added, SHORTEST_BRANCH))
            above = np.maximum(below * kept / sds, LEAST_LOADING)
            loadings[merges.rows[0]] = joint = np.hypot(*above)
            yield merges.rows, sds, above / joint
        if self.process is Process.STATIONARY:  # the root's own variance, which turns nothing
            root = self.rows[None, :1]
            yield root, np.hypot(1, loadings[root]), np.empty(0)

    def whiten(self, points: Array, columns: Array) -> Whitened:
        white = np.array(np.broadcast_to(columns, (len(points), *columns.shape[1:])).T, order="C")
        log_sds = np.zeros((len(self.rows), len(points)))
        for rows, sds, turn in self._rotations(points):
            log_sds[rows] += np.log(sds)
            white[rows] = _turned(white[rows] / sds[:, :, None], turn)
        return Whitened(np.ascontiguousarray(white.T), log_sds.T)

    def colour(self, point: Array, noise: Array) -> Array:
        errors = noise.T[..., None].copy()
        for rows, sds, turn in reversed(list(self._rotations(point[None]))):
            errors[rows] = _turned(errors[rows], turn) * sds[:, :, None]
        return errors[..., 0].T


def _turned(pairs: Array, turn: Array) -> Array:
    """A reflection, so it is its own inverse."""
    if not turn.size:
        return pairs
    (cosine, sine), (first, second) = turn[:, :, None], pairs
    return np.array([cosine * first + sine * second, sine * first - cosine * second])


class SpectralPagel(Evolution):
    """With a unit diagonal, every λ has the same eigenvectors, and so is a vector of weights."""

    def __init__(self, covariance: Array) -> None:
        super().__init__(np.zeros(len(covariance), np.intp))
        self.set_process(Process.PAGEL, covariance.diagonal(), 0.0)
        self.sds = np.sqrt(self.depths)
        scaled = covariance / self.height / self.sds / self.sds[:, None]
        self.eigenvalues, self.vectors = np.linalg.eigh(scaled)

    def _spreads(self, points: Array) -> Array:
        return np.sqrt(
            np.maximum(1 + SHARE.value(points) * (self.eigenvalues - 1), SHORTEST_BRANCH)
        )

    def whiten(self, points: Array, columns: Array) -> Whitened:
        spreads = self._spreads(points)
        turned = (columns / self.sds).reshape(-1, len(self.sds)) @ self.vectors
        white = turned.reshape(columns.shape) * (1 / spreads[:, None])
        return Whitened(white, np.log(spreads * self.sds))

    def colour(self, point: Array, noise: Array) -> Array:
        return noise * self._spreads(point) @ self.vectors.T * self.sds


class DenseEvolution(Evolution, DenseErrors):
    """From a Brownian covariance matrix, which need not be that of any tree."""

    def __init__(self, covariance: Array, process: Process) -> None:
        size, depths = len(covariance), covariance.diagonal().copy()
        apart = ((depths + depths[:, None] - 2 * covariance) / depths.mean())[None]
        DenseErrors.__init__(self, np.zeros(size, np.intp), np.arange(size), lambda _: apart)
        self.set_process(process, depths, self.extent[0] * depths.mean())

    def correlations(self, point: Array, distances: Array) -> Array:
        if self.process is Process.STATIONARY:
            return exponential(distances, self.pulls(point)[0])
        shared = (self.depths + self.depths[:, None] - distances) / 2
        if self.process is Process.FIXED_ROOT:
            pull = self.pulls(point)
            shared *= -2 * pull
            np.expm1(shared, out=shared)
            shared *= exponential(distances, pull[0])
            shared /= np.expm1(-2 * pull)
        elif self.process is Process.PAGEL:
            shared *= SHARE.value(point)
            np.fill_diagonal(shared[0], self.depths)
        return shared
