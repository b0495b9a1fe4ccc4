"""The reference grid behind marginal means: equal weights over factors, numbers at their means."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..errors import AicReportError, listing
from ..kernels import Array
from ..kernels.differences import STEP
from .grid import FEW_VALUES, MOST_ROWS, Axes, Variables, crossed, picked
from .quantities import sparse_rows

Levels = Mapping[str, list[Hashable]]


class NestedFactor(NamedTuple):
    """Each level of the inner factor occurs with only one of the outer."""

    inner: str
    outer: str
    parents: pd.Series  # the outer level, by the inner

    def shares(self, rows: pd.DataFrame) -> Array:
        """Nothing for a pair that cannot occur; otherwise equal parts of its outer level."""
        inner = rows[self.inner].to_numpy()
        parents = self.parents.reindex(inner).to_numpy()
        siblings = self.parents.loc[self.parents.index.isin(inner)].value_counts()
        possible = parents == rows[self.outer].to_numpy()
        return np.where(possible, 1 / siblings.reindex(parents).to_numpy(float), 0.0)


@dataclass(eq=False)
class ReferenceGrid:
    """
    Attributes
    ----------
    cells
        A row for each marginal mean. The compared variables run fastest, the first of them first.
    compared, by
        The columns of the cells.
    averaged
        The levels of each factor that the means are averaged over.
    held
        The value of every other variable.
    relevant
        The variables on which the means can depend.
    nestings
        Among the factors that are not held.
    """

    variables: Variables
    cells: pd.DataFrame
    compared: Levels
    by: Levels
    averaged: Levels
    held: Mapping[str, Hashable]
    relevant: Sequence[str]
    nestings: Sequence[NestedFactor]

    @classmethod
    def of(
        cls,
        variables: Variables,
        factor: Axes,
        groups: Levels,
        chosen: Levels,
        relevant: Sequence[str],
    ) -> ReferenceGrid:
        """``relevant`` has the variables on which the means can depend."""
        compared: Levels = variables.axes(factor, "factor")
        for name in (*compared, *groups, *chosen):
            require_in_models(variables, name)
        if shared := compared.keys() & groups.keys():
            raise AicReportError(f"{listing(shared)} is in by= too. Keep it in one place.")
        for name in (
            ()
            if isinstance(factor, Mapping)
            else compared.keys() - chosen.keys() - variables.categorical
        ):
            _require_few_values(variables, name)
        compared, groups = (
            {name: list(dict.fromkeys(chosen.get(name, values))) for name, values in axes.items()}
            for axes in (compared, groups)
        )
        axes = dict(reversed({**compared, **groups}.items()))
        others = {
            name: chosen.get(name) or _usual(variables, name)
            for name in variables.names
            if name not in axes
        }
        averaged = {k: v for k, v in others.items() if len(v) > 1 and k in relevant}
        held = {k: v[0] for k, v in others.items() if v and k not in averaged}
        rows, columns = crossed(axes)
        cells = pd.DataFrame(
            {name: columns[name] for name in (*groups, *compared)}, range(len(rows))
        )
        nestings = _nestings(variables, [*averaged, *groups, *compared])
        return cls(variables, cells, compared, groups, averaged, held, relevant, nestings)

    @property
    def n_compared(self) -> int:
        """The means that are compared within each group."""
        return math.prod(map(len, self.compared.values()))

    @property
    def index(self) -> pd.Index:
        return index_of([values for _, values in self.cells.items()])

    def rows(self, cells: pd.DataFrame) -> tuple[pd.DataFrame, Array]:
        """The rows to predict for these cells, and their pools."""
        balanced, shares = _balanced(self.averaged, self._interacting(), MOST_ROWS // len(cells))
        outer, inner = np.divmod(np.arange(len(cells) * len(shares)), len(shares))
        columns: dict[Any, Any] = dict(self.held)
        columns |= {name: values.array.take(outer) for name, values in cells.items()}
        for name, codes in balanced.items():
            columns[name] = picked(self.averaged[name], codes[inner])
        rows, shares = pd.DataFrame(columns, pd.RangeIndex(len(outer))), shares[inner]
        if self.nestings:
            nested = shares * np.prod([nesting.shares(rows) for nesting in self.nestings], axis=0)
            totals = np.bincount(outer, nested)[outer]
            # A cell that cannot occur keeps its rows, which the models then cannot estimate.
            shares = np.divide(nested, totals, out=shares, where=totals > 0)
        return rows, sparse_rows(shares, np.arange(len(outer)).reshape(len(cells), -1), len(outer))

    def either_side(self, name: str) -> tuple[pd.DataFrame, float]:
        """The cells a little above a variable's value and then a little below, and the gap."""
        values = self.variables.values(name)
        cells = self.cells if name in self.cells else self.cells.assign(**{name: self.held[name]})
        centres = cells[name].to_numpy(float)
        size = 1.0 if values is None else float(values.astype(float).std())
        if values is not None and values.min() > 0 and centres.min() > 0:
            size = min(size, centres.min())  # which keeps a logarithm's step small too
        sides = [cells.assign(**{name: centres + sign * STEP * size}) for sign in (1, -1)]
        return pd.concat(sides), 2 * STEP * size

    def _interacting(self) -> list[set[str]]:
        """The averaged factors, in sets such that no term has factors of two."""
        if self.nestings and self.averaged:  # whose weights would unbalance the other sets
            return [set(self.averaged)]
        sets = [{name} for name in self.averaged]
        for names in {column.term.variables for column in self.variables.columns}:
            if len(joined := [each for each in sets if each & names]) > 1:
                sets = [each for each in sets if each not in joined] + [set().union(*joined)]
        return sets


def index_of(columns: Sequence[pd.Series]) -> pd.Index:
    if len(columns) > 1:
        codes, levels = zip(*(pd.factorize(each.to_numpy()) for each in columns), strict=True)
        names = [each.name for each in columns]
        return pd.MultiIndex(levels, codes, names=names, verify_integrity=False)
    return pd.Index(columns[0] if columns else ["overall"])


def require_in_models(variables: Variables, name: str) -> None:
    if name not in variables.names:
        raise AicReportError(
            f"No model has {name!r} as a predictor. Choose from {listing(variables.names, 20)}."
        )


def _require_few_values(variables: Variables, name: str) -> None:
    cells = variables.values(name)
    if cells is not None and variables.levels(name, cells) is None and cells.nunique() > FEW_VALUES:
        raise AicReportError(
            f"{name!r} is a number, not a factor. Give its values, as in {{{name!r}: [1, 2]}}, or "
            "use slopes."
        )


def _usual(variables: Variables, name: str) -> list[Hashable]:
    """Every level of a factor, and both values of an indicator, as in emmeans; else the mean."""
    if (cells := variables.values(name)) is None:
        return []
    if (levels := variables.levels(name, cells)) is not None:
        return levels
    distinct = pd.unique(cells.to_numpy())
    if len(distinct) == 2 or name in variables.stratifying:
        return sorted(cells.unique().tolist())
    return [variables.typical(name, cells)]


def _nestings(variables: Variables, names: Sequence[str]) -> list[NestedFactor]:
    """Each factor's innermost enclosing one. A model with both has aliased coefficients."""
    unknown = (fit.estimates.unknown for fit in variables.fits if fit.estimates)
    if not any(marks is not None and marks.any() for marks in unknown):
        return []
    known = {name: variables.values(name) for name in names if name in variables.categorical}
    columns = {name: cells.to_numpy() for name, cells in known.items() if cells is not None}
    nestings: dict[str, NestedFactor] = {}
    for inner, outer in permutations(columns, 2):
        if len(columns[inner]) != len(columns[outer]):
            continue
        pairs = pd.DataFrame({0: columns[inner], 1: columns[outer]}).drop_duplicates()
        parents = pairs.set_index(0)[1]
        widest = nestings[inner].parents.nunique() if inner in nestings else 0
        if parents.index.is_unique and widest < parents.nunique() < len(parents):
            nestings[inner] = NestedFactor(inner, outer, parents)
    return list(nestings.values())


def _balanced(
    levels: Levels, sets: Iterable[set[str]], most_rows: int
) -> tuple[dict[str, Array], Array]:
    """Rows of level numbers, with shares that weigh every combination within each set equally.

    A linear predictor is a sum of terms, so the sets need not be crossed with each other. Each
    divides the unit interval among its combinations, and a row is a piece that none divides.
    """
    shapes: list[tuple[Sequence[str], list[int]]] = [
        (names, [len(levels[name]) for name in names]) for names in map(sorted, sets)
    ]
    sizes = [math.prod(shape) for _, shape in shapes]
    if sum(sizes) > most_rows:
        raise AicReportError(
            f"The means would be over more than {MOST_ROWS:,} combinations of levels. Choose fewer "
            "levels with at=."
        )
    cuts = np.unique(np.concatenate([np.arange(size + 1) / size for size in (1, *sizes)]))
    middles = (cuts[1:] + cuts[:-1]) / 2
    codes: dict[str, Array] = {}
    for (names, shape), size in zip(shapes, sizes, strict=True):
        codes.update(zip(names, np.unravel_index((middles * size).astype(int), shape), strict=True))
    return codes, np.diff(cuts)
