"""Degrees of freedom that are counted: residual, of clusters, and between and within groups."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..kernels import Array
from ..kernels.basis import Factored, orthogonalised
from ..kernels.mixed.structure import RandomStructure, is_nested
from ..kernels.objective import Solutions
from ..model.pivots import Correction, DfMethod, root_along

# A predictor with less than this share of its variation within groups is one of the groups: with
# ten rows in each, and equal variances, that is where most of the information on it lies between.
WITHIN_SHARE = 0.1
# Of a quantity's least-squares variance. Less is what chance correlations with such a one give.
BETWEEN_SHARE = 1e-3
SAME_EFFECT = 1e-8  # the columns of random effects have a root mean square of 1


@dataclass(frozen=True)
class ResidualDf:
    """Of a model with a dispersion. ``spare`` is its rows, plus the parameters that cost none."""

    method: DfMethod
    rows: float
    spare: float

    def correction(self, solutions: Solutions, gradient: Array) -> Correction:
        df = np.maximum(self.spare - solutions.k, 1)[:, None]
        root = root_along(gradient, solutions.root)
        if self.method is DfMethod.CORRECTED:
            root = root * np.sqrt(self.rows / df)[..., None]
        return Correction(0.0, root, df)


@dataclass(frozen=True)
class ClusterDf:
    n_clusters: int
    method = DfMethod.CLUSTERS

    def correction(self, solutions: Solutions, gradient: Array) -> Correction:
        df = np.full((1, 1), max(self.n_clusters - 1.0, 1))
        return Correction(0.0, root_along(gradient, solutions.root), df)


class Stratum(NamedTuple):
    """One random effect."""

    codes: Array
    values: Array
    n_groups: int  # of those in which it is not always zero
    within: Array  # the cross-products of the orthonormal design, less what the effect can fit


@dataclass(eq=False)
class BetweenWithin:
    """A quantity that involves the groups' own predictors has the groups' degrees of freedom.

    Those are G - q for G groups and q such predictors, and its variance is multiplied by
    G / (G - q), since maximum likelihood divides by G. Predictors are found as directions of the
    design, so their coding does not matter. Any other quantity has the rows' that are left.
    """

    design: Array
    structure: RandomStructure
    rows: float
    dispersed: bool  # whether the variance within groups is estimated too
    thresholds: bool = False  # whether they, and not a column of the design, are its intercept
    method = DfMethod.BETWEEN_WITHIN

    @cached_property
    def _factored(self) -> Factored:
        design = np.c_[self.design, -np.ones((len(self.design), int(self.thresholds)))]
        return Factored(design, len(design) ** -0.5)

    @cached_property
    def _strata(self) -> list[Stratum]:
        """With the fewest groups first."""
        basis, strata = self._factored.basis, []
        for term in sorted(self.structure.terms, key=lambda term: term.n_groups):
            for values in term.columns.T:
                squares = np.bincount(term.codes, values**2)
                sums = np.array([np.bincount(term.codes, values * column) for column in basis.T])
                sums = sums.reshape(-1, len(squares))[:, squares > 0] / squares[squares > 0] ** 0.5
                within = np.eye(len(sums)) - sums @ sums.T
                strata.append(Stratum(term.codes, values, sums.shape[1], within))
        return strata

    @cached_property
    def _parents(self) -> list[int | None]:
        """For each stratum, the one of the same effect whose groups most closely hold its own."""
        return [
            max(
                (
                    at
                    for at, outer in enumerate(self._strata)
                    if outer.n_groups < inner.n_groups
                    and np.allclose(outer.values, inner.values, atol=SAME_EFFECT)
                    and is_nested(inner.codes, outer.codes)
                ),
                default=None,
            )
            for inner in self._strata
        ]

    def _between(self, held: Array, gradient: Array) -> Iterator[tuple[Array, Array]]:
        """For each stratum: each model's count of its predictors, and what involves them."""
        factored = self._factored
        axes, lift, free, _ = orthogonalised(factored.columns, held)
        assert axes is not None
        along = gradient @ (lift / factored.sizes[:, None])
        least = BETWEEN_SHARE * (along**2).sum(2)
        for stratum in self._strata:
            within = axes.swapaxes(1, 2) @ stratum.within @ axes
            shares, directions = np.linalg.eigh(within + np.eye(free.shape[1]) * ~free[:, None])
            between = shares < WITHIN_SHARE
            yield between.sum(1), ((along @ directions) ** 2 * between[:, None]).sum(2) > least

    def correction(self, solutions: Solutions, gradient: Array) -> Correction:
        width = self.design.shape[1] + self.thresholds  # the first of them moves them all
        held = np.asarray(solutions.root[:, :width].any(2))
        counts, involved = zip(*self._between(held, gradient[..., :width]), strict=True)
        levels = []
        for at, (stratum, parent) in enumerate(zip(self._strata, self._parents, strict=True)):
            units, used = stratum.n_groups, counts[at]
            if parent is not None:
                units, used = units - self._strata[parent].n_groups, used - counts[parent]
            levels.append((units, np.maximum(units - used, 1)[:, None]))
        groups_df = sum(df for _, df in levels)
        left = self.rows - groups_df - held.sum(1, keepdims=True)
        # With an effect for every row, or many crossed ones, the finest groups are all there is.
        df = np.where(left >= 1, left, levels[-1][1]) * np.ones(involved[0].shape)
        used_within = np.maximum(held.sum(1) - np.max(counts, axis=0), 0)[:, None]
        factor = 1 + self.dispersed * used_within / df
        bound = np.full(df.shape, np.inf)
        for (units, own_df), marked in zip(levels, involved, strict=True):
            fewer = marked & (own_df < bound)
            bound = np.where(fewer, own_df, bound)
            df, factor = np.where(fewer, own_df, df), np.where(fewer, units / own_df, factor)
        return Correction(0.0, root_along(gradient, solutions.root) * factor[..., None] ** 0.5, df)
