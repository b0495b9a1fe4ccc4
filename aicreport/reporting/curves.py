"""The plot of averaged predictions, effects and survival."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..averaging.grid import spans_decades
from ..averaging.results.marginal import CONTRAST, Contrasts, MarginalMeans
from ..averaging.results.predictions import AveragedPredictions
from ..averaging.results.quantity import group_name, setting
from ..errors import AicReportError, choose, import_extra, listing
from ..kernels import Array
from ..render.panels import Panels
from ..render.result import Result
from ..render.words import capital
from .axes import (
    LABEL_WIDTH,
    axis_label,
    name_axis,
    name_ticks,
    plain_axes,
    ratio_axis,
    reference_line,
    row_axes,
    set_italics,
    short_labels,
)
from .findings.predictions import curve_axis, lines_of
from .observed import MARKERS, can_show, draw_observed
from .parts import parts_of

DASHES, COLOURS = ("-", "--", ":", "-."), ("black", "0.5")
LEGEND_WIDTH, LEGEND_KEY, TICK_ROOM, NARROWEST_TICK = 48, 8, 44, 14  # in characters
MOST_LEVELS = 6  # a number given as by= is drawn as groups, if it has no more values
FEWEST_STEPS = 20  # steps between fewer times would show survival as higher than it is
MOST_CONTRASTS = 45
MOST_LINES = len(DASHES) * len(COLOURS)


class Line(NamedTuple):
    result: AveragedPredictions
    rows: Array
    label: str


def _parts(predictions: Result) -> list[tuple[str, AveragedPredictions]]:
    parts = parts_of(predictions)
    plottable = [(name, part) for name, part in parts if isinstance(part, AveragedPredictions)]
    if len(plottable) < len(parts):
        raise AicReportError(
            "plot_predictions takes the result of modavg_pred, modavg_effect, marginal_means, "
            "contrasts or slopes."
        )
    return plottable


def can_show_data(predictions: Result) -> bool:
    """Whether ``data=True`` would add the observations to the same figure."""
    try:
        name, lines = lines_along(predictions, None)
    except AicReportError:
        return False
    return bool(name) and all(can_show(line.result, name) for line in lines)


def lines_along(predictions: Result, along: str | None) -> tuple[str, list[Line]]:
    """The variable to plot along, and a line for each panel and setting of the others."""
    lines, name = [], ""
    for heading, result in _parts(predictions):
        axes = result.axes
        if isinstance(result, MarginalMeans) and not len(axes.columns):
            lines.append(Line(result, np.arange(1), heading))
            continue
        name = _axis(result, along or name or None)
        own = lines_of(axes, name)
        for rows in own:
            settings = [
                _setting(result, str(k), v.iloc[rows[0]]) for k, v in axes.items() if k != name
            ]
            lines.append(Line(result, rows, ", ".join(filter(None, [heading, *settings]))))
        scattered = len(axes) == len(own) > 1 and not isinstance(result, Contrasts)
        if len(lines) > MOST_LINES or scattered:
            others = listing(axes.columns.drop(name)) or "panel"
            raise AicReportError(
                f"Besides {name!r}, the predictions vary by {others}, which would need "
                f"{len(lines)} lines. Hold the other variables at a few values."
            )
    return name, lines


def _axis(result: AveragedPredictions, along: str | None) -> str:
    axes = result.axes
    if not len(axes.columns):
        raise AicReportError(
            "Nothing varies between these predictions. Pass along=, or vary newdata."
        )
    if along is not None:
        return choose("variable", along, axes.columns)
    if isinstance(result, Contrasts):
        return CONTRAST
    if isinstance(result, MarginalMeans) and len(result.along) > 1:
        return curve_axis(result) or axes[list(result.along)].nunique().idxmax()
    return curve_axis(result) or next(iter(result.along), None) or axes.nunique().idxmax()


def _setting(result: AveragedPredictions, name: str, value: Hashable) -> str:
    labels = result.labels
    if isinstance(value, (str, bool, np.bool_)) or labels.given_level(name, value):
        return labels.level(name, value)
    return setting(labels, name, value)


def _legend_title(result: AveragedPredictions, along: str) -> str:
    """The variables whose levels would say nothing without them."""
    labels, names = result.labels, []
    for name, cells in result.axes.drop(columns=along, errors="ignore").items():
        name, value = str(name), cells.iloc[0]
        is_level = cells.dtype.kind not in "fiu" or labels.given_level(name, value)
        if is_level and not group_name(labels, name, value):
            names.append(capital(labels.variable(name)) if labels.given(name) else name)
    return short_labels([", ".join(names)])[0]


def plot_predictions(
    predictions: AveragedPredictions | Panels,
    along: str | None = None,
    *,
    data: bool = False,
    ax: Any = None,
) -> Any:
    """Plot predictions, effects, means, contrasts or slopes, with their intervals.

    Parameters
    ----------
    predictions : result of `modavg_pred`, `modavg_effect`, `marginal_means`, `contrasts` or \
`slopes`, or panels of them
    along : str, optional
        A column of the new data; by default that of the grid, or the number with most values.
        Any other column that varies gives separate lines.
    data : bool, default False
        Show the observations too, scaled to the predictions' exposure; for survival, each
        group's Kaplan-Meier curve; for a forecast, the series so far. They are not adjusted for
        the other predictors. Contrasts and slopes are then drawn as the means and the lines
        that they describe.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import aicreport as ar
    >>> fits = ar.fit_models(["y ~ 1", "y ~ x1"], ar.datasets.cement())
    >>> ar.plot_predictions(ar.modavg_pred(fits, along="x1"), data=True).get_xlabel()
    'x1'
    """
    if data:
        _parts(predictions)
        predictions = (
            predictions.map(_observable)
            if isinstance(predictions, Panels)
            else _observable(predictions)
        )
    name, lines = lines_along(predictions, along)
    texts, first = short_labels([line.label for line in lines]), lines[0].result
    across = max(LEGEND_WIDTH // (max(map(len, texts)) + LEGEND_KEY), 1)
    legend_height = 0.15 * math.ceil(len(lines) / across)
    if not name or isinstance(first, Contrasts) and name == CONTRAST:
        ax, handles = _forest(ax, lines, legend_height, data)
    else:
        ax = plain_axes(ax, 2.55 + legend_height)
        handles = _draw(ax, lines, name, data)
    if len(lines) > 1:
        _legend(ax, handles, texts, across, _legend_title(first, name))
    return ax


def _observable(result: Result) -> AveragedPredictions:
    assert isinstance(result, AveragedPredictions)
    return result.observable()


def _dodge(number: int, count: int) -> float:
    return 0.6 * ((number + 0.5) / count - 0.5)


def _forest(
    ax: Any, lines: list[Line], legend_height: float, data: bool
) -> tuple[Any, list[tuple[Any, ...]]]:
    """Contrasts have long names, so each has a row. So has a lone slope or mean."""
    if data:
        raise AicReportError("data=True needs a variable to draw along. Name a factor.")
    keys = [_row_names(line.result).iloc[np.sort(line.rows)] for line in lines]
    names = list(dict.fromkeys(key for own in keys for key in own))
    if len(names) > MOST_CONTRASTS:
        raise AicReportError(
            f"{len(names):,} contrasts are too many to draw. Pass reference= to contrasts, or plot "
            "the marginal means."
        )
    extra = 0.6 + (legend_height + 0.2 + 0.07 * len(names) * len(lines)) * (len(lines) > 1)
    ax, handles = row_axes(ax, names, extra), []
    for number, (line, own) in enumerate(zip(lines, keys, strict=True)):
        estimate, _, lower, upper = (part[own.index] for part in line.result.values[:4])
        places = np.array(list(map(names.index, own))) + _dodge(number, len(lines))
        colour, marker = COLOURS[number // len(MARKERS)], MARKERS[number % len(MARKERS)]
        ax.hlines(places, lower, upper, colour, lw=1)
        handles.append(tuple(ax.plot(estimate, places, marker, color=colour, ms=4)))
    name_axis(ax.xaxis, _quantity_label(lines))
    if not lines[0].result.are_levels:
        reference_line(ax.axvline, lines[0].result.null_value)
    if lines[0].result.ratio:
        ax.set_xscale("log")
        ratio_axis(ax.xaxis)
    return ax, handles


def _row_names(result: AveragedPredictions) -> pd.Series:
    return result.axes[CONTRAST] if isinstance(result, Contrasts) else pd.Series(["Overall"])


def _draw(ax: Any, lines: list[Line], name: str, data: bool) -> list[tuple[Any, ...]]:
    """Curves or points along one variable, and their keys for the legend."""
    first = lines[0].result
    xs = [_values(line.result.axes[name]).iloc[line.rows] for line in lines]
    most_levels = MOST_LEVELS if name in first.by else 2
    ordered = xs[0].dtype.kind in "fiuM" and name not in first.factors
    continuous = ordered and (xs[0].nunique() > most_levels or first.forecast)
    levels = [] if continuous else list(first.axes[name].unique())
    handles = []
    for at, (line, x) in enumerate(zip(lines, xs, strict=True)):
        colour, dodge = COLOURS[at // len(DASHES)], _dodge(at, len(lines))
        if continuous:
            timed = line.result.times is not None and name == line.result.inner_axis
            steps = timed and len(x) >= FEWEST_STEPS
            drawn = _curve(ax, x.to_numpy(), line, DASHES[at % len(DASHES)], colour, steps)
        else:
            levels += [level for level in x.unique() if level not in levels]
            places = np.array([levels.index(level) for level in x]) + dodge
            drawn = _points(ax, places, line, MARKERS[at % len(MARKERS)], colour)
        if data:
            marks = draw_observed(ax, line.result, line.rows, name, at, levels, dodge)
            drawn += marks if continuous else []
        handles.append(tuple(drawn))
    if levels:
        width = int(np.clip(TICK_ROOM // len(levels), NARROWEST_TICK, LABEL_WIDTH))
        ticks = short_labels([first.labels.level(name, level) for level in levels], width)
        name_ticks(ax.xaxis, ticks)
        ax.set_xlim(-0.5, len(levels) - 0.5)
    elif xs[0].dtype.kind == "M":
        _date_axis(ax)
    elif spans_decades(values := xs[0].to_numpy(float)):
        _log_axis(ax, values)
    _label(ax, lines, name)
    return handles


def _log_axis(ax: Any, values: Array) -> None:
    """A control at zero stands a little to the left of the lowest dose."""
    if values.min() > 0:
        ax.set_xscale("log")
    else:
        lowest = 10 ** math.floor(math.log10(values[values > 0].min()))
        ax.set_xscale("symlog", linthresh=lowest)
        ax.set_xlim(-lowest / 3, 2 * values.max())


def _values(x: pd.Series) -> pd.Series:
    return x.dt.to_timestamp() if isinstance(x.dtype, pd.PeriodDtype) else x


def _curve(ax: Any, x: Array, line: Line, dashes: str, colour: str, steps: bool) -> list[Any]:
    if len(x) == 1:  # a forecast of one step
        return _points(ax, x, line, MARKERS[0], colour)
    estimate, _, lower, upper = (part[line.rows] for part in line.result.values[:4])
    ax.fill_between(x, lower, upper, color="0.4", alpha=0.2, lw=0, step="post" if steps else None)
    style = "steps-post" if steps else "default"
    return ax.plot(x, estimate, dashes, color=colour, lw=1.2, drawstyle=style)


def _points(ax: Any, places: Array, line: Line, marker: str, colour: str) -> list[Any]:
    estimate, _, lower, upper = (part[line.rows] for part in line.result.values[:4])
    ax.vlines(places, lower, upper, colour, lw=1)
    return ax.plot(places, estimate, marker, color=colour, ms=4)


def _legend(ax: Any, handles: list[Any], labels: list[str], across: int, title: str) -> None:
    """Above the axes, where it cannot hide a curve."""
    side_by_side = import_extra("matplotlib.legend_handler", "matplotlib", "plot").HandlerTuple(
        None
    )
    legend = ax.legend(
        handles, labels, loc="lower left", bbox_to_anchor=(0, 1), frameon=False,
        ncols=across, fontsize=7.5, borderpad=0, columnspacing=1,
        handler_map={tuple: side_by_side}, handlelength=1.2 + len(handles[0]), handletextpad=0.4,
        title=title, title_fontsize=7.5, alignment="left",
    )  # fmt: skip
    set_italics([*legend.get_texts(), legend.get_title()])


def _date_axis(ax: Any) -> None:
    dates = import_extra("matplotlib.dates", "matplotlib", "plot")
    locator = dates.AutoDateLocator(minticks=3, maxticks=6)
    ax.xaxis.set_major_locator(locator)
    ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, show_offset=False))


def _quantity_label(lines: list[Line]) -> str:
    interval = lines[0].result.interval_name
    quantity, *others = {r.ratio.value if r.ratio else r.quantity for r, _, _ in lines}
    quantity = "Estimate" if others else quantity  # panels may be of different responses
    label = axis_label(f"{quantity} ({interval})", quantity[0] != "“")
    return f"{axis_label(quantity, quantity[0] != '“')}\n({interval})" if "\n" in label else label


def _label(ax: Any, lines: list[Line], name: str) -> None:
    result = lines[0].result
    name_axis(ax.xaxis, axis_label(result.labels.variable(name), bool(result.labels.given(name))))
    name_axis(ax.yaxis, _quantity_label(lines))
    if not result.are_levels:
        reference_line(ax.axhline, result.null_value)
    if result.ratio:
        ax.set_yscale("log")
        ratio_axis(ax.yaxis)
    elif result.times is not None:
        ax.set_ylim(0, 1.02)
