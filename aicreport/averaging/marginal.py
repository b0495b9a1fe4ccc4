"""Marginal means, their contrasts and their slopes, for one fit or averaged over a set."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from statistics import NormalDist
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from ..errors import AicReportError, choose, listing, loosely
from ..kernels import Array
from ..model.pivots import Pivot
from ..model.protocols import Shift
from ..model.spec import Form, Link, Ratio
from ..model.terms import Role
from ..selection.candidates import Models
from ..selection.grouped import for_each_group
from ..selection.rank import as_table
from ..selection.table import SelectionTable
from .grid import Axes, Variables
from .marginal_grid import Levels, ReferenceGrid, index_of, require_in_models
from .moments import DEFAULT_INTERVAL, Intervals
from .multiplicity import Adjustment, Comparisons
from .quantities import (
    Quantities,
    QuantityScale,
    differences,
    part_named,
    require_part,
    scale_named,
)
from .ratios import ratio_in
from .request import at_one_exposure, averaged
from .results.marginal import Contrasts, MarginalMeans, Slopes, cells_of

MOST_CONTRASTS = 20_000
Settings = Mapping[str, Any] | None  # a value, or several, for each of some variables
R = TypeVar("R", bound=MarginalMeans)


@for_each_group
def marginal_means(
    models: Models,
    factor: Axes = None,
    *,
    by: Axes = None,
    at: Settings = None,
    scale: str | None = None,
    part: str = "mean",
    level: float = 0.95,
    interval: str = DEFAULT_INTERVAL,
    offset: Shift = None,
    exposure: Shift = None,
) -> MarginalMeans:
    """Estimate the mean at each level of a factor, as R's emmeans does.

    Other factors, and numbers with only two values, are averaged over with equal weights on the
    link scale. Other numbers are held at their means.

    Parameters
    ----------
    models : one fit, a SelectionTable, or whatever `aictab` takes
        The means of several models are averaged by their weights.
    factor : str, list of str, or dict of str to values, optional
        Several give each combination. A number needs its values. Without any, the overall mean.
    by : str, list of str, or dict of str to values, optional
        Repeat for each of these groups. A number takes its quartiles.
    at : dict, optional
        A value at which to hold a variable, or the levels to use.
    scale : {"response", "link", "original"}, optional
        As in `modavg_pred`. By default the response scale, which a Cox model lacks.
    part, level, interval, offset, exposure
        As in `modavg_pred`.

    Returns
    -------
    MarginalMeans
        A mean that cannot be estimated, as over an empty cell, is left out with a note.

    Examples
    --------
    >>> import aicreport as ar
    >>> fit = ar.fit_models(["bwt ~ race + smoke + lwt"], ar.datasets.birthwt())
    >>> ar.marginal_means(fit, "race").to_frame()["estimate"].round().to_dict()
    {'black': 2607.0, 'other': 2716.0, 'white': 3111.0}
    """
    table = as_table(models)
    variables = Variables(table)
    usual = "link" if any(fit.spec.counts_events for fit in variables.fits) else "response"
    question = Question.of(
        table, variables, factor, by, at, "", scale_named(scale or usual), part,
        Intervals.of(level, interval), offset, exposure,
    )  # fmt: skip
    grid = question.grid
    return question.answer(
        MarginalMeans, grid.cells, None, grid.index, grid.cells, along=list(grid.compared)
    )


@for_each_group
def contrasts(
    models: Models,
    factor: Axes,
    *,
    by: Axes = None,
    reference: Hashable = None,
    adjust: str | None = None,
    exponentiate: bool = False,
    slope: str | None = None,
    at: Settings = None,
    scale: str | None = None,
    part: str = "mean",
    level: float = 0.95,
    interval: str = DEFAULT_INTERVAL,
    offset: Shift = None,
    exposure: Shift = None,
) -> Contrasts:
    """Compare the marginal means of a factor's levels: every pair, or each against one.

    Parameters
    ----------
    models, factor, by, at, part, level, interval, offset, exposure
        As in `marginal_means`. A model without the factor counts as a difference of zero.
    reference : a level, optional
        Give each other level less this one. By default each level less every later one.
    adjust : {"tukey", "bonferroni", "holm", "sidak", "none"}, optional
        How P-values and limits allow for the comparisons within each group. By default Tukey's
        method for one model, and none for several, whose contrasts have limits but no P-values.
    exponentiate : bool, default False
        Give odds, rate or hazard ratios; on another scale than the link, ratios of the means.
    slope : str, optional
        Compare the levels' slopes along this variable, instead of their means.
    scale : {"link", "response", "original"}, optional
        By default the link scale, which beside a zero part is that of the count part. Models
        that have no link, or different ones, are compared on the response scale.

    Returns
    -------
    Contrasts

    Examples
    --------
    >>> import aicreport as ar
    >>> fit = ar.fit_models(["bwt ~ race + smoke + lwt"], ar.datasets.birthwt())
    >>> ar.contrasts(fit, "race").to_frame()["pvalue"].round(3).to_dict()
    {'black - other': 0.789, 'black - white': 0.003, 'other - white': 0.003}
    """
    table = as_table(models)
    variables = Variables(table)
    name = "" if slope is None else _slope_variable(variables, slope)
    if name and exponentiate:
        raise AicReportError("Differences of slopes have no ratio form. Leave exponentiate out.")
    question = Question.of(
        table, variables, factor, by, at, name, _scale_of_changes(variables, scale), part,
        Intervals.of(level, interval), offset, exposure,
    )  # fmt: skip
    grid = question.grid
    usual = "tukey" if len(table) == 1 else "none"
    names = [each.name.lower() for each in Adjustment]
    adjustment = Adjustment[choose("adjust", adjust or usual, names).upper()]
    first, second = _pairs(grid, reference)
    cells, weights = grid.cells, differences(first, second, len(grid.cells))
    if name:
        cells, gradients = _gradients(grid, name)
        weights = weights @ gradients
    compared, ratio = list(grid.compared), _ratio(question) if exponentiate else None
    ours, theirs = grid.cells.take(first), grid.cells.iloc[:, len(grid.by) :].take(second)
    spelt = [" ".join(map(str, row)) for row in cells_of(grid.cells, compared)]
    sign = " / " if ratio else " - "
    keys = [spelt[one] + sign + spelt[other] for one, other in zip(first, second, strict=True)]
    index = index_of([*(ours[name] for name in grid.by), pd.Series(keys, name="contrast")])
    if len(table) > 1 and adjustment is not Adjustment.NONE:
        question = _widened(question, adjustment, len(first), grid)
    result = question.answer(
        Contrasts, cells, weights, index, ours, theirs,
        logged=exponentiate and question.scale != "link", compared=compared, variable=name,
        adjustment=adjustment, ratio=ratio, means=question.means_behind(),
    )  # fmt: skip
    result = _tested(replace(result, intervals=Intervals.of(level, interval)))
    return replace(result, values=result.values.exponentiated()) if ratio else result


@for_each_group
def slopes(
    models: Models,
    variable: str,
    *,
    by: Axes = None,
    at: Settings = None,
    scale: str | None = None,
    part: str = "mean",
    level: float = 0.95,
    interval: str = DEFAULT_INTERVAL,
    offset: Shift = None,
    exposure: Shift = None,
) -> Slopes:
    """Estimate the trend along a number in each group, as R's emtrends does.

    A slope is per unit of the variable as it is in the data, even in a standardised fit. Where
    the trend is curved, it is the tangent at the variable's mean.

    Parameters
    ----------
    models, by, at, part, level, interval, offset, exposure
        As in `marginal_means`. Give the variable's own values in ``by`` for several tangents.
    variable : str
    scale : {"link", "response", "original"}, optional
        As in `contrasts`, which compares the groups' slopes with ``slope=``.

    Returns
    -------
    Slopes
        One model's also have P-values, which do not allow for the number of groups.

    Examples
    --------
    >>> import aicreport as ar
    >>> fit = ar.fit_models(["bwt ~ age * smoke"], ar.datasets.birthwt())
    >>> ar.slopes(fit, "age", by="smoke").to_frame()["estimate"].round(1).to_dict()
    {0: 27.7, 1: -18.8}
    """
    table = as_table(models)
    variables = Variables(table)
    name = _slope_variable(variables, variable)
    question = Question.of(
        table, variables, None, by, at, name, _scale_of_changes(variables, scale), part,
        Intervals.of(level, interval), offset, exposure,
    )  # fmt: skip
    grid = question.grid
    result = question.answer(
        Slopes, *_gradients(grid, name), grid.index, grid.cells, variable=name,
        means=question.means_behind(),
    )  # fmt: skip
    if len(table) > 1 or (pivot := result.values.pivot) is None:
        return result
    pvalues = Comparisons(Adjustment.NONE, 1, 1).pvalues(_statistics(pivot), pivot.df)
    return replace(result, pvalues=pvalues)


@dataclass(eq=False)
class Question:
    """What the three verbs have in common."""

    table: SelectionTable
    grid: ReferenceGrid
    scale: QuantityScale
    part: Role
    intervals: Intervals
    offset: Shift
    exposure: Shift
    at: Levels
    slope: str  # the variable whose slopes are wanted, if any

    @classmethod
    def of(
        cls,
        table: SelectionTable,
        variables: Variables,
        factor: Axes,
        by: Axes,
        at: Settings,
        slope: str,
        scale: QuantityScale,
        part: str,
        intervals: Intervals,
        offset: Shift,
        exposure: Shift,
    ) -> Question:
        if any(fit.spec.serial for fit in variables.fits):
            raise AicReportError("A time series has no marginal means. Forecast with modavg_pred.")
        if not (at is None or isinstance(at, Mapping)):
            raise AicReportError("at= must be a dict of values, such as {'age': 50}.")
        if pd.api.types.is_list_like(offset) or pd.api.types.is_list_like(exposure):
            raise AicReportError("offset= and exposure= must each be one number, such as 1.")
        role, chosen, groups = part_named(part), variables.axes(at, "at"), variables.axes(by, "by")
        require_part(variables.fits, role)
        settings = dict(chosen)
        if slope and slope not in groups:
            settings[slope] = chosen.get(slope) or _centre(variables, slope)
            groups |= {slope: settings[slope]} if len(settings[slope]) > 1 else {}
        relevant = variables.affecting(role, scale == "link")
        grid = ReferenceGrid.of(variables, factor, groups, settings, relevant)
        for name in filter(None, (*grid.compared, slope)):
            if name not in relevant:
                raise AicReportError(
                    f"{name!r} is only in another part of the models, such as the zero part or the "
                    "dispersion. Choose that with part= or, for the overall mean, pass "
                    "scale='response'."
                )
        return cls(table, grid, scale, role, intervals, offset, exposure, chosen, slope)

    def answer(
        self,
        kind: type[R],
        cells: pd.DataFrame,
        weights: Array | None,
        index: pd.Index,
        settings: pd.DataFrame,
        reference: pd.DataFrame | None = None,
        *,
        logged: bool = False,
        **fields: Any,
    ) -> R:
        """The means of these cells, or weighted sums of them, with a row of settings for each."""
        grid, variables, slope = self.grid, self.grid.variables, self.slope
        rows, pools = grid.rows(cells)
        quantities = Quantities(
            rows=rows, pools=pools, scale=self.scale, part=self.part, logged=logged,
            weights=weights, offset=self.offset, exposure=self.exposure,
        )  # fmt: skip
        quantities = at_one_exposure(variables, quantities, {*cells.columns, *self.at})
        values = averaged(self.table, variables, quantities, self.intervals, bounded=not slope)
        held = {name: value for name, value in grid.held.items() if name in grid.relevant}
        if quantities.rows is not rows:  # an exposure has set its column
            held |= {name: quantities.rows[name].iloc[0] for name in held.keys() - {slope}}
        if slope and self._is_straight(slope):
            held.pop(slope, None)
        return kind.of(
            self.table, variables, quantities, values, self.intervals, index, settings, reference,
            held=held, by=list(grid.by), averaged_over=grid.averaged, **fields,
        )  # fmt: skip

    def _is_straight(self, name: str) -> bool:
        """Whether a slope is the same at every value of its variable."""
        variables = self.grid.variables
        forms = (each for each in variables.factors if name in each.expression.variables)
        additive = all(fit.spec.form not in (Form.CURVE, Form.ADDITIVE) for fit in variables.fits)
        return additive and self.scale == "link" and all(each.variable for each in forms)

    def means_behind(self) -> partial[MarginalMeans]:
        """The means that can be drawn with the observations: for slopes, along their variable."""
        grid, slope = self.grid, self.slope
        factor, by = grid.compared, grid.by
        if slope:
            known = grid.variables.values(slope) is not None
            factor = {
                slope: grid.variables.spread(slope, True) if known else [grid.held.get(slope)]
            }
            by = {k: v for k, v in {**grid.compared, **by}.items() if k != slope}
        at = {k: v for k, v in self.at.items() if k != slope}
        return partial(
            marginal_means, self.table, factor, by=by, at=at, part=self.part.name.lower(),
            scale="original" if self.scale == "original" else None, level=self.intervals.level,
            interval=self.intervals.method, offset=self.offset, exposure=self.exposure,
        )  # fmt: skip


def _scale_of_changes(variables: Variables, scale: str | None) -> QuantityScale:
    if scale is not None:
        return scale_named(scale)
    shared = {fit.spec.coefficient_scale for fit in variables.fits}
    return "link" if len(shared) == 1 and None not in shared else "response"


def _ratio(question: Question) -> Ratio:
    if question.scale == "link":
        return ratio_in(question.table, question.part)
    specs = [fit.spec for fit in question.grid.variables.fits]
    ratios = {spec.family.ratio if spec.link is not Link.LOG_TIME else Ratio.TIME for spec in specs}
    plain = len(ratios) > 1 or question.part is not Role.MEAN
    return Ratio.PLAIN if plain else ratios.pop()


def _slope_variable(variables: Variables, typed: str) -> str:
    name = variables.named(typed, "variable")
    require_in_models(variables, name)
    cells = variables.values(name)
    forms = [each for each in variables.factors if name in each.expression.variables]
    numeric = cells is None or cells.dtype.kind in "fiu"
    if not numeric or name in variables.categorical or all(each.categorical for each in forms):
        raise AicReportError(
            f"{name!r} is not a number in these models, so it has no slope. Compare its levels "
            "with contrasts."
        )
    return name


def _centre(variables: Variables, name: str) -> list[Hashable]:
    if (cells := variables.values(name)) is None:
        raise AicReportError(f"The fitted values of {name!r} are not known. Give one in at=.")
    return [variables.typical(name, cells)]


def _gradients(grid: ReferenceGrid, name: str) -> tuple[pd.DataFrame, Array]:
    """Cells on either side of each of the grid's, and the weights that give its slope."""
    cells, gap = grid.either_side(name)
    above = np.arange(len(grid.cells))
    return cells, differences(above, above + len(above), len(cells)) / gap


def _pairs(grid: ReferenceGrid, reference: Hashable) -> tuple[Array, Array]:
    """The positions among the cells of each contrast's first and second mean."""
    size = grid.n_compared
    if size < 2:
        raise AicReportError("A contrast needs a factor with at least two levels. Name one.")
    groups = len(grid.cells) // size
    if groups * (size * (size - 1) // 2 if reference is None else size - 1) > MOST_CONTRASTS:
        raise AicReportError(
            f"There would be over {MOST_CONTRASTS:,} contrasts. Pass reference=, or choose fewer "
            "levels with at=."
        )
    if reference is None:
        first, second = np.triu_indices(size, 1)
    else:
        position = _position(grid.cells[list(grid.compared)].iloc[:size], reference)
        first, second = np.delete(np.arange(size), position), np.full(size - 1, position)
    starts = size * np.arange(groups)[:, None]
    return (starts + first).ravel(), (starts + second).ravel()


def _position(levels: pd.DataFrame, reference: object) -> int:
    if isinstance(reference, Mapping):
        reference = [reference.get(name) for name in levels]
    wanted = tuple(reference) if isinstance(reference, (list, tuple)) else (reference,)
    rows = cells_of(levels, levels.columns)
    if wanted in rows:
        return rows.index(wanted)
    spelt = list(map(loosely, wanted))
    near = [position for position, row in enumerate(rows) if list(map(loosely, row)) == spelt]
    if len(near) != 1:
        choices = (row[0] if len(row) == 1 else row for row in rows)
        raise AicReportError(
            f"reference={reference!r} is not a level of {listing(levels.columns)}. Choose from "
            f"{listing(choices, 20)}."
        )
    return near[0]


def _widened(
    question: Question, adjustment: Adjustment, count: int, grid: ReferenceGrid
) -> Question:
    """With the level at which each averaged interval is formed, if all are to hold at once."""
    means = grid.n_compared
    family = Comparisons(adjustment, means, count * means // len(grid.cells))
    multiple = family.critical(question.intervals.level, np.array([np.inf]))[0]
    level = 2 * NormalDist().cdf(multiple) - 1
    return replace(question, intervals=question.intervals._replace(level=level))


def _statistics(pivot: Pivot) -> Array:
    """A difference that the model fixes at zero has no test."""
    return pivot.centre / np.where(pivot.se > 0, pivot.se, np.nan)


def _tested(result: Contrasts) -> Contrasts:
    """With one model's P-values and simultaneous limits, for each group's family."""
    assert result.reference is not None
    values, pivot = result.values, None if result.averaged else result.values.pivot
    groups = [result.settings[name].tolist() for name in result.by]
    keys = list(zip(*groups, result.categories or [""] * len(result), strict=True))
    first, second = (
        cells_of(frame, result.compared) for frame in (result.settings, result.reference)
    )
    families: dict[Hashable, list[int]] = {}
    for row, key in enumerate(keys):
        families.setdefault(key, []).append(row)
    result = replace(result, largest_family=max(map(len, families.values())))
    if pivot is None:
        return result
    pvalues, multiples, statistics = *np.empty((2, len(result))), _statistics(pivot)
    for rows in families.values():
        means = len({ends[row] for row in rows for ends in (first, second)})
        family = Comparisons(result.adjustment, means, len(rows))
        pvalues[rows] = family.pvalues(statistics[rows], pivot.df[rows])
        multiples[rows] = family.critical(result.intervals.level, pivot.df[rows])
    reach = multiples * pivot.se
    limited = values._replace(lower=pivot.centre - reach, upper=pivot.centre + reach)
    return replace(result, values=limited, pvalues=pvalues)
