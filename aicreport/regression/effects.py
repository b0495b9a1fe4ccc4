"""Random-effect terms with their names, and the spread that each parameter vector gives them."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from ..design.design import Design, right_side
from ..errors import AicReportError, listing
from ..kernels import Array
from ..kernels.mixed.objective import MixedObjective
from ..kernels.mixed.structure import RandomStructure
from ..kernels.mixed.terms import FIXED, SINGULAR, RandomTerm
from ..model.random import CORRELATION, SD, Component, Covariation, RandomBlock
from ..model.terms import Column, Part, Role, Term, digest

MOST_CROSSED = 4_000  # effects outside the largest nested set of terms
MOST_CELLS = 40_000_000  # of any one array
MOST_WHITENED = 5_000_000  # cells of effects that are whitened at every step of a fit
MOST_PARAMETERS = 300  # of the covariances


@dataclass(eq=False)
class NamedTerm:
    """``design`` has a column for each effect, or just one if they share a variance.

    ``groups`` has each row's labels, with a column for each part of the grouping, and ``inputs``
    works those out for new rows. Only a formula gives them.
    """

    term: RandomTerm
    grouping: tuple[str, ...]
    design: Design
    groups: pd.DataFrame | None = None
    inputs: Sequence[Callable[[pd.DataFrame], Sequence[Hashable]]] = ()

    @property
    def estimated(self) -> list[tuple[int, int]]:
        """The entries of the covariance matrix that have a parameter of their own."""
        width = len(self.design.names)
        return [(a, b) for a, b in np.argwhere(self.term.pattern[:width, :width] != FIXED).tolist()]

    @cached_property
    def block(self) -> RandomBlock:
        correlated = any(a != b for a, b in self.estimated)
        return RandomBlock(self.grouping, self.term.n_groups, self.design.columns, correlated)

    @cached_property
    def code(self) -> str:
        """As a formula has it."""
        side = right_side(self.design, np.ones(len(self.design.names), bool))
        bar = "|" if self.block.correlated or len(self.design.names) == 1 else "||"
        return f"({side} {bar} {self.block.group})"

    def digests(self, y: Array) -> tuple[Hashable, list[Hashable]]:
        """Of the grouping and of each effect. Names and the order of the rows do not matter."""
        codes = self.term.codes
        sums = np.bincount(codes, 2 + np.sin(y))
        grouping = self.term.n_groups, digest(sums * np.sqrt(np.bincount(codes)))
        return grouping, [digest(values, y) for values in self.design.matrix.T]

    def covariations(self, y: Array) -> list[Covariation]:
        grouping, effects = self.digests(y)
        return [
            Covariation(grouping, frozenset({effects[a], effects[b]})) for a, b in self.estimated
        ]

    def terms(self, y: Array) -> list[Term]:
        grouping, effects = self.digests(y)
        part, group = Part(Role.RANDOM), self.block.group
        return [
            replace(column.term, equation=part, group=group, digest=(grouping, effect))
            for column, effect in zip(self.design.columns, effects, strict=True)
        ]


def structure_of(named: Sequence[NamedTerm], within: Array | None = None) -> RandomStructure:
    """Refuses one that is too large, before any large array is made.

    ``within`` is each row's block of correlated errors, where a model has any.
    """
    structure = RandomStructure([each.term for each in named], within)
    crossed = [named[at].block.group for at in structure.crossed]
    if within is not None and structure.n_crossed * structure.n_rows > MOST_WHITENED:
        raise AicReportError(
            f"the {structure.n_crossed:,} effects of {listing(crossed)} cut across the groups of "
            f"its correlation, so each needs a column of {structure.n_rows:,} rows; the limit is "
            f"{MOST_WHITENED:,} numbers. Give the correlation a group= that lies within them."
        )
    if structure.n_crossed > MOST_CROSSED:
        raise AicReportError(
            f"its groupings are crossed, and {listing(crossed)} would need {structure.n_crossed:,} "
            f"effects beside those of the largest; the limit is {MOST_CROSSED:,}. Pool groups, or "
            "drop a term. If one grouping lies within another, write (1 | outer/inner)."
        )
    width = sum(term.width for term in structure.terms)
    cells = max(structure.n_products, structure.n_rows * width**2)
    if cells > MOST_CELLS or structure.size > MOST_PARAMETERS:
        raise AicReportError(
            f"its random effects need {structure.size:,} variance parameters and arrays of "
            f"{cells:,} numbers; the limits are {MOST_PARAMETERS} and {MOST_CELLS:,}. Drop a "
            "crossed term or a slope. For a factor with many levels, write (1 | group/factor), "
            "not (factor | group)."
        )
    return structure


@dataclass(eq=False)
class Effects:
    """A model's `RandomEffects`. ``dispersions`` gives the components that follow their own."""

    named: Sequence[NamedTerm]
    objective: MixedObjective
    laplace: bool
    dispersions: Callable[[Array], Sequence[Component]]

    @property
    def blocks(self) -> Sequence[RandomBlock]:
        return [each.block for each in self.named]

    def covariances(self, parameters: Array) -> list[Array]:
        """Each term's covariance matrix, for each row of parameters."""
        objective = self.objective
        scale = objective.scales(parameters)[:, None, None] ** 2
        pairs = objective.structure.split(objective.variances(parameters))
        return [scale * term.covariance(own) for term, own in pairs]

    def reported(self, parameters: Array) -> list[Array]:
        """The covariance matrices at one vector, with variances that are all but zero made so."""
        least, found = (SINGULAR * self.objective.scales(parameters[None])[0]) ** 2, []
        for named, (matrix,) in zip(self.named, self.covariances(parameters[None]), strict=True):
            varies = np.diag(matrix) * np.mean(named.term.values**2, axis=0) >= least
            found.append(np.where(np.outer(varies, varies), matrix, 0.0))
        return found

    def components(self, parameters: Array) -> Sequence[Component]:
        pairs = zip(self.named, self.reported(parameters), strict=True)
        spreads = [component for pair in pairs for component in _spreads(*pair)]
        return [*spreads, *self.dispersions(parameters)]


def _spreads(named: NamedTerm, covariance: Array) -> Iterator[Component]:
    block, sds = named.block, np.sqrt(np.diag(covariance))
    effects: list[tuple[int, Column]] = list(enumerate(block.effects))
    for at, effect in effects:
        yield Component(SD, float(sds[at]), block, (effect,))
    for (a, first), (b, second) in combinations(effects, 2):
        if (b, a) in named.estimated:
            value = (
                np.clip(covariance[a, b] / (sds[a] * sds[b]), -1, 1)
                if sds[a] and sds[b]
                else math.nan
            )
            yield Component(CORRELATION, float(value), block, (first, second))
