"""The observations behind a curve of predictions."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..averaging.quantities import transformation
from ..averaging.results.predictions import AveragedPredictions
from ..errors import AicReportError
from ..kernels import Array
from ..model.response import Extra, Response
from ..model.spec import Form, Link
from ..model.terms import Role

MARKERS = "o^sD"  # of each group's estimates, and of its observations
JITTER = 0.03  # either side of a category, in units of the distance between categories
BESIDE = 0.08  # observations stand this far from their estimate, so that neither hides the other
HISTORY, SHORTEST_HISTORY = 5, 50  # a forecast shows this multiple of its steps, or this many
RASTER = 5_000  # more points than this would make a vector file slow


def can_show(result: AveragedPredictions, along: str) -> bool:
    """Whether the observations are known, and are on the scale of the predictions."""
    fit = result.fits[0]
    if fit.response is None or fit.spec.surveyed or result.part is not Role.MEAN:
        return False
    if not result.are_levels or result.scale == "link":
        return False
    if result.forecast:
        return along == result.axes.columns[0] and fit.spec.form is not Form.VOLATILITY
    timed = result.times is not None
    if timed and along != result.inner_axis or not timed and Extra.CENSORING in fit.response.extras:
        return False
    if result.categories and along != result.inner_axis and along not in _discrete(result):
        return False
    names = result.axes.columns.drop(result.inner_axis if timed or result.categories else [])
    return all(_column(result, fit.response, name) is not None for name in names)


def _discrete(result: AveragedPredictions) -> list[str]:
    axes = result.axes
    return [n for n in axes if axes[n].dtype.kind not in "fiuM" or n in result.factors]


def draw_observed(
    ax: Any,
    result: AveragedPredictions,
    rows: Array,
    along: str,
    number: int,
    levels: Sequence[Hashable],
    dodge: float,
) -> list[Any]:
    """Draw those of one line's group, and give their marker for the legend.

    ``levels`` are the categories of the axis, if it has any.
    """
    response = result.fits[0].response
    if response is None or not can_show(result, along):
        raise AicReportError(
            "data=True needs predictions of the response itself, or survival over time, along "
            "variables whose observed values are known. Leave it out for effects, censored times, "
            "other parts and the link scale."
        )
    if result.forecast:
        ax.plot(*_history(result, response, rows[0]), color="0.45", lw=0.6)
        return []
    own = _members(result, response, rows[0], along)
    if result.times is not None:
        times, alive = kaplan_meier(response, own)
        shown = times <= result.axes[along].max()
        ax.plot(times[shown], alive[shown], drawstyle="steps-post", color="0.45", lw=0.5)
        return []
    if result.categories:
        x, y = _shares(result, response, rows, along)
    else:
        x, y = _cells(result, response, along)[own], _on_scale(result, response)[own]
    if levels:
        jitter = np.random.default_rng(0).uniform(-JITTER, JITTER, len(x))
        spread = BESIDE if result.categories else BESIDE + jitter
        x = x.map({level: at for at, level in enumerate(levels)}).astype(float) + dodge + spread
    style = {
        "ls": "",
        "color": "0.45",
        "alpha": 0.6,
        "ms": 4 if result.categories else 2.6,
        "zorder": 1,
    }
    face = {"mfc": "none", "mew": 0.5} if number else {"mew": 0}
    marker = MARKERS[number % len(MARKERS)]
    return ax.plot(x.to_numpy(), y, marker=marker, rasterized=len(y) > RASTER, **style, **face)


def _history(result: AveragedPredictions, response: Response, row: int) -> tuple[Array, Array]:
    """The end of the series, at its dates or at steps up to 0."""
    axes, values = result.axes, response.values
    if values.ndim > 1:  # whose columns are in the order of the forecasts' series
        values = values[:, list(axes.iloc[:, 1].unique()).index(axes.iloc[row, 1])]
    steps = axes.iloc[:, 0]
    values = values[-max(HISTORY * steps.nunique(), SHORTEST_HISTORY) :]
    if not isinstance(dates := result.index, (pd.DatetimeIndex, pd.PeriodIndex)):
        return np.arange(1 - len(values), 1), values
    make = pd.period_range if isinstance(dates, pd.PeriodIndex) else pd.date_range
    past = make(end=dates[0], periods=len(values) + 1, freq=dates.freq)[:-1]
    return (past.to_timestamp() if isinstance(past, pd.PeriodIndex) else past).to_numpy(), values


def _shares(
    result: AveragedPredictions, response: Response, rows: Array, along: str
) -> tuple[pd.Series, Array]:
    """For each row, the share of its group's observations that are in its category."""
    shares = []
    for row in rows:
        counts = response.counts * _members(result, response, row, result.inner_axis)
        chosen = response.values == list(response.categories).index(result.categories[row])
        shares.append(counts @ chosen / counts.sum() if counts.any() else np.nan)
    return result.axes[along].iloc[rows], np.array(shares)


def _cells(result: AveragedPredictions, response: Response, name: str) -> pd.Series:
    cells = _column(result, response, name)
    assert cells is not None
    return cells


def _column(result: AveragedPredictions, response: Response, name: str) -> pd.Series | None:
    cells = response.column(name)
    if cells is not None:
        return cells
    columns = (c for fit in result.fits if fit.estimates for c in fit.estimates.columns)
    values = next((c.values for c in columns if c.name == name and c.values is not None), None)
    return None if values is None else pd.Series(values)


def _members(result: AveragedPredictions, response: Response, row: int, along: str) -> Array:
    """An observation goes with the line of its own level, or of the nearest number."""
    own = np.ones(len(response.values), bool)
    inner = [result.inner_axis] if result.categories else []
    for name, values in result.axes.drop(columns=[along, *inner]).items():
        cells, value = _cells(result, response, str(name)), values.iloc[row]
        if values.dtype.kind in "fiu" and name not in result.factors:
            choices = np.unique(values)
            distances = np.abs(cells.to_numpy(float)[:, None] - choices)
            own &= choices[distances.argmin(1)] == value
        else:
            own &= (cells == value).to_numpy(bool)
    return own


def _on_scale(result: AveragedPredictions, response: Response) -> Array:
    """Proportions of the trials, and counts at the exposure of the predictions."""
    values = _at_exposure(result, response)
    undone = transformation(result.fits[0]).function
    return undone.inverse(values) if result.scale == "original" else values


def _at_exposure(result: AveragedPredictions, response: Response) -> Array:
    values, fit = response.values / response.trials, result.fits[0]
    if not result.exposures or not fit.estimates or fit.estimates.offset is None:
        return values
    used = sum(
        np.mean(np.log(s.values) if s.logged else s.values) for s in result.exposures.values()
    )
    if fit.spec.link is Link.LOG:
        return values * np.exp(used - fit.estimates.offset)
    return values + used - fit.estimates.offset if fit.spec.link is Link.IDENTITY else values


def kaplan_meier(response: Response, own: Array) -> tuple[Array, Array]:
    from statsmodels.duration.survfunc import SurvfuncRight

    events = response.extras.get(Extra.CENSORING, np.ones(len(own)))
    entry = response.extras.get(Extra.ENTRY)
    found = SurvfuncRight(
        response.values[own], events[own], None if entry is None else entry[own],
        freq_weights=response.counts[own],
    )  # fmt: skip
    return np.append(0, found.surv_times), np.append(1, found.surv_prob)
