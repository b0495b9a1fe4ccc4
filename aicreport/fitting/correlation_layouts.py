"""A correlation structure on the fitted rows: their times, places or species, and their groups."""

from __future__ import annotations

import datetime
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..errors import AicReportError, listing
from ..kernels import Array
from ..kernels.correlated import spatial
from ..kernels.correlated.errors import ErrorStructure
from ..kernels.correlated.phylogeny import (
    DenseEvolution,
    IndependentContrasts,
    Process,
    SpectralPagel,
    Tree,
)
from ..kernels.correlated.series import BrokenArma, Markov, Timeline, UnbrokenArma
from ..kernels.mixed.structure import is_nested
from ..model.correlation import Correlation, Pattern
from ..model.response import is_whole
from ..model.terms import digest
from ..regression.data import CorrelatedErrors
from ..regression.effects import NamedTerm
from .correlation import CorrelationChoice
from .trees import ROUNDING

MOST_DENSE = 5_000  # rows in one full matrix, which takes 200 MB; or as many cells in several
MOST_SPECTRAL = 400  # species, up to which one eigendecomposition beats pruning at every λ
LONGEST_LAG = 10**6
ULTRAMETRIC = 1e-4  # of the depth: tips nearer to level than this differ by rounded lengths
DECAYS = {
    Pattern.EXPONENTIAL: spatial.exponential,
    Pattern.GAUSSIAN: spatial.gaussian,
    Pattern.SPHERICAL: spatial.spherical,
}
PROCESSES = {
    Pattern.BROWNIAN: Process.BROWNIAN,
    Pattern.PAGEL: Process.PAGEL,
    Pattern.OU: Process.STATIONARY,
    Pattern.OU_FIXED_ROOT: Process.FIXED_ROOT,
}
SECONDS = {"week": 604_800, "day": 86_400, "hour": 3_600, "minute": 60, "second": 1}


class Arrangement(NamedTuple):
    """``groups`` has a column of labels for each part of the grouping, and ``blocks`` numbers them.

    The response ``y`` lets checksums ignore the order of the rows.
    """

    rows: pd.DataFrame
    groups: dict[str, pd.Series]
    blocks: Array
    y: Array

    def checksum(self, *values: Array) -> tuple[str, ...]:
        sums = np.bincount(self.blocks, 2 + np.sin(self.y))[self.blocks]
        return tuple(digest(column, self.y) for column in (sums, *values))

    def require_distinct(self, what: str, names: tuple[str, ...], values: Array) -> None:
        keys = np.vstack([values.T, self.blocks])
        order = np.lexsort(keys)
        if not (repeated := ~np.diff(keys[:, order]).any(0)).any():
            return
        row = order[repeated.argmax()]
        cells = {name: self.rows[name].iloc[row] for name in names}
        cells |= {name: labels.iloc[row] for name, labels in self.groups.items()}
        where = " and ".join(f"{name} is {value}" for name, value in cells.items())
        raise AicReportError(
            f"several rows have the {what} where {where}, so their errors would be identical. "
            "Average those rows or, if they are independent, give the column that tells them "
            "apart in group=."
        )


def arrangement_of(
    choice: CorrelationChoice, rows: pd.DataFrame, random: Sequence[NamedTerm], y: Array
) -> Arrangement:
    groups = _innermost(random) if choice.group is None else {g: rows[g] for g in choice.group}
    blocks = np.zeros(len(rows), np.intp)
    for labels in groups.values():
        codes, levels = pd.factorize(labels, sort=True)
        blocks = np.unique(blocks * len(levels) + codes, return_inverse=True)[1]
    return Arrangement(rows, groups, blocks, y)


def _innermost(random: Sequence[NamedTerm]) -> dict[str, pd.Series]:
    """The grouping that lies within every other, if there is one."""
    for inner in random:
        nested = (is_nested(inner.term.codes, outer.term.codes) for outer in random)
        if inner.groups is not None and all(nested):
            return {str(name): labels for name, labels in inner.groups.items()}
    return {}


def correlated_errors(choice: CorrelationChoice, layout: Arrangement) -> CorrelatedErrors:
    group = tuple(layout.groups)
    if np.bincount(layout.blocks).max() < 2:
        raise AicReportError(
            f"no group of {listing(group)} has two rows, so no errors can be correlated. Check "
            "group=."
            if group
            else "a correlation needs more than one row."
        )
    build = _phylogenetic if choice.phylogeny else _spatial if choice.pattern in DECAYS else _serial
    correlation, structure = build(choice, layout)
    n_groups = int(layout.blocks.max()) + 1
    described = replace(correlation, columns=choice.columns, group=group, n_groups=n_groups)
    return CorrelatedErrors(described, structure)


def _require_room(blocks: Array, fix: str) -> None:
    sizes = np.bincount(blocks).astype(float)
    if sizes @ sizes > MOST_DENSE**2:
        raise AicReportError(
            f"its correlation needs full matrices of {sizes @ sizes:,.0f} numbers, and the limit "
            f"is {MOST_DENSE**2:,}, as for one group of {MOST_DENSE:,} rows. {fix}"
        )


# Time


def _serial(choice: CorrelationChoice, layout: Arrangement) -> tuple[Correlation, ErrorStructure]:
    if choice.columns:
        times, unit = _times(layout.rows[choice.columns[0]])
    else:
        times, unit = pd.Series(layout.blocks).groupby(layout.blocks).cumcount().to_numpy(float), ""
    discrete = is_whole(times)
    times = (np.rint(times) if discrete else times) - np.floor(times.min())
    layout.require_distinct("time", choice.columns, times)
    timeline, step = Timeline(times, layout.blocks), 1
    if choice.pattern is None and not discrete:
        return Correlation(Pattern.CONTINUOUS_AR1, layout.checksum(times), unit=unit), Markov(
            timeline, True
        )
    if not discrete:
        raise AicReportError(
            f"cor_arma needs whole numbers or dates in {choice.columns[0]!r}. Number the "
            "occasions, or use cor_ar1, which takes any times."
        )
    if choice.order != (1, 0):
        step = int(np.gcd.reduce(timeline.gaps.astype(np.int64)))
        timeline = Timeline(times / step, layout.blocks)
    correlation = Correlation(
        Pattern.ARMA, layout.checksum(times), choice.order, step=step, unit=unit
    )
    return correlation, _arma(timeline, *choice.order)


def _arma(timeline: Timeline, p: int, q: int) -> ErrorStructure:
    if (p, q) == (1, 0):
        return Markov(timeline, continuous=False)
    longest = timeline.span
    if longest < p + q:
        raise AicReportError(
            f"no series spans more than {longest:.0f} lags, which cannot identify {p + q} ARMA "
            "coefficients. Lower p or q."
        )
    if np.all(np.rint(timeline.gaps) == 1):
        return UnbrokenArma(timeline, p, q)
    fix = "An ARMA series needs them only if it has gaps; cor_ar1 never does."
    _require_room(timeline.blocks, fix)
    if longest > LONGEST_LAG:
        raise AicReportError(
            f"a series spans {longest:,.0f} lags, and the limit is {LONGEST_LAG:,}. Use a coarser "
            "unit of time, or cor_ar1."
        )
    return BrokenArma(timeline, p, q)


def _times(column: pd.Series) -> tuple[Array, str]:
    """As numbers; dates in the longest unit of which they are whole steps, with its name."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(column.dtype.categories.dtype)
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if column.dtype.kind not in "mM":
        first = column.iloc[0]
        if not isinstance(first, datetime.date) and not (
            isinstance(first, str) and "-" in first.strip()[1:]
        ):
            return _numbers(column, "numbers or dates"), ""
        column = _dates(column)
    if column.dtype.kind == "M":
        on_the_day = (column == column.dt.normalize()).all()
        column = column.dt.tz_localize(None) if on_the_day else column  # past any change of clock
        if on_the_day and (column.dt.day.nunique() == 1 or column.dt.is_month_end.all()):
            months = (12 * column.dt.year + column.dt.month).to_numpy(float)
            return (months // 12, "year") if column.dt.month.nunique() == 1 else (months, "month")
    seconds = (column - column.min()).dt.total_seconds().to_numpy()
    unit = next((name for name, size in SECONDS.items() if not np.any(seconds % size)), "second")
    return seconds / SECONDS[unit], unit


def _dates(column: pd.Series) -> pd.Series:
    text = column.astype(str).str.strip()
    dates = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
    if dates.isna().any():
        raise AicReportError(
            f"{column.name!r} holds {listing(text[dates.isna()].unique(), 3)}, but dates in text "
            "must read as 2024-03-31 does. Convert them with pd.to_datetime."
        )
    return dates


def _numbers(column: pd.Series, wanted: str) -> Array:
    numbers = np.asarray(pd.to_numeric(np.asarray(column), errors="coerce"), dtype=float)
    if (wrong := ~np.isfinite(numbers)).any():
        raise AicReportError(
            f"{column.name!r} holds {listing(column[wrong].unique(), 3)}, but its correlation "
            f"needs {wanted} there. Convert the column."
        )
    return numbers


# Space


def _spatial(choice: CorrelationChoice, layout: Arrangement) -> tuple[Correlation, ErrorStructure]:
    assert choice.pattern
    places = np.column_stack([_numbers(layout.rows[name], "numbers") for name in choice.columns])
    layout.require_distinct("place", choice.columns, places)
    _require_room(layout.blocks, "Give group= for regions that are far apart, or thin the places.")
    checksum = layout.checksum(*(places - places.min(0)).T)
    structure = spatial.Spatial(places, layout.blocks, DECAYS[choice.pattern], choice.nugget)
    return Correlation(choice.pattern, frozenset(checksum), nugget=choice.nugget), structure


# Trees


def _phylogenetic(
    choice: CorrelationChoice, layout: Arrangement
) -> tuple[Correlation, ErrorStructure]:
    assert choice.phylogeny and choice.pattern
    labels = layout.rows[choice.columns[0]] if choice.columns else layout.rows.index
    species = np.array([str(label) for label in labels], object)
    try:
        tips = choice.phylogeny.tips_of(list(species))
    except AicReportError as error:
        if not choice.columns:
            error.args = (f"{error} Without species=, the row labels are taken for the names.",)
        raise
    if (repeated := pd.Series(tips).duplicated().to_numpy()).any():
        raise AicReportError(
            f"there are several rows for {listing(dict.fromkeys(species[repeated]))}, so their "
            "errors would be identical. Average each species' rows."
        )
    relations, process = choice.phylogeny.relations, PROCESSES[choice.pattern]
    if isinstance(relations, Tree):
        rows = np.argsort(tips)
        tree = relations.pruned(tips[rows])
        _require_apart(tree, species[rows])
        depths, shape = tree.depths, digest(tree.splits, layout.y[rows[1:]])
        if process is Process.PAGEL and len(rows) <= MOST_SPECTRAL:
            place = np.argsort(rows)
            structure: ErrorStructure = SpectralPagel(tree.covariance()[np.ix_(place, place)])
        else:
            structure = IndependentContrasts(tree, rows, process)
    else:
        _require_room(layout.blocks, "Give the tree as Newick text, which has no such limit.")
        covariance = relations[np.ix_(tips, tips)]
        _require_definite(covariance)
        depths, shape = covariance.diagonal().copy(), digest(covariance.sum(1), layout.y)
        is_pagel = process is Process.PAGEL
        structure = SpectralPagel(covariance) if is_pagel else DenseEvolution(covariance, process)
    level = bool(np.ptp(depths) <= ULTRAMETRIC * depths.max())
    return Correlation(choice.pattern, shape, ultrametric=level), structure


def _require_apart(tree: Tree, species: Array) -> None:
    """Two tips that branch from one point with no length would have identical errors."""
    least = ROUNDING**2 * tree.depths.max()
    for tip in np.flatnonzero(tree.branches <= least):
        depth = tree.depths[tip]
        shared = np.minimum.accumulate(tree.splits[tip:])
        twins = tip + 1 + np.flatnonzero(depth + tree.depths[tip + 1 :] - 2 * shared <= least)
        if len(twins) or depth <= least:
            other = repr(species[twins[0]]) if len(twins) else "the root"
            raise AicReportError(
                f"the tree puts no distance between {species[tip]!r} and {other}. Give its branch "
                "a length, or drop that row."
            )


def _require_definite(covariance: Array) -> None:
    try:
        np.linalg.cholesky(covariance)
    except np.linalg.LinAlgError:
        raise AicReportError(
            "its matrix of covariances is not positive definite, as when two species have no "
            "distance between them. Correct the matrix, or drop one of those."
        ) from None
