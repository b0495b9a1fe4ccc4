"""The forest plot of averaged coefficients."""

from __future__ import annotations

from typing import Any, NamedTuple, cast

import numpy as np

from ..averaging.coefficients import modavg
from ..averaging.results.coefficients import AveragedCoefficients
from ..averaging.results.equations import in_basis
from ..errors import whole
from ..kernels import Array
from ..render.panels import Panels
from ..render.words import short
from ..selection.candidates import Models
from .axes import TEXT, cut_note, ratio_axis, reference_line, row_axes
from .parts import parts_of

# A coefficient that another outreaches this many times is lost at the null line.
UNEVEN = 20


class _Row(NamedTuple):
    label: str
    values: tuple[float, float, float] | None = None  # None for a heading


def plot_coefficients(
    average: AveragedCoefficients | Panels | Models,
    *,
    ax: Any = None,
    top: int = 40,
    intercept: bool = False,
) -> Any:
    """Draw a forest plot of averaged coefficients and their intervals.

    Where the predictors' units would leave some too small to see, each slope is drawn for the
    power of ten that is nearest to its predictor's SD, and its label says so.

    Parameters
    ----------
    average : result of `modavg` or `modavg_shrink`, panels of them, or a table for `modavg`
    ax : matplotlib.axes.Axes, optional
    top : int, default 40
        The most coefficients to show.
    intercept : bool, default False
        Show the intercept too. Among ratios, the coefficients of a spline are always left out.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import aicreport as ar
    >>> fits = ar.fit_models(["y ~ x1 + x2", "y ~ x1 + x4"], ar.datasets.cement())
    >>> len(ar.plot_coefficients(ar.modavg(fits)).get_yticks())
    3
    """
    sample = average.styled_parts()[0] if isinstance(average, Panels) else average
    made = average if isinstance(sample, AveragedCoefficients) else modavg(average)
    parts = cast("list[tuple[str, AveragedCoefficients]]", parts_of(made))
    every = [row for heading, part in parts for row in _rows(heading, part, intercept)]
    drawn = [at for at, row in enumerate(every) if row.values]
    places = drawn[: whole("top", top)]
    rows, first = every[: places[-1] + 1], parts[0][1]
    ax = row_axes(ax, [row.label for row in rows], 0.75)
    for label, row in zip(ax.get_yticklabels(), rows, strict=True):
        label.set_fontweight("normal" if row.values else "bold")
    estimate, lower, upper = zip(*(row.values for row in rows if row.values), strict=True)
    reference_line(ax.axvline, first.null_value)
    ax.hlines(places, lower, upper, "black", lw=1)
    ax.plot(estimate, places, "o", color="black", ms=3.5)
    if first.ratio:
        ax.set_xscale("log")
        ratio_axis(ax.xaxis)
    kinds = {kind.value for _, part in parts for kind in part.kinds if kind}
    noun = first.measure if not kinds else kinds.pop() if len(kinds) == 1 else "Ratio"
    detail = ", ".join(filter(None, [first.average_name, first.interval_name]))
    ax.set_xlabel(f"{noun}\n({detail})" + cut_note(len(places), len(drawn)), **TEXT)
    return ax


def _rows(heading: str, result: AveragedCoefficients, intercept: bool) -> list[_Row]:
    columns, values = result.columns, result.values
    hidden = [
        c.is_intercept and not intercept or result.are_ratios and in_basis(c) for c in columns
    ]
    rows, pending, headings = [_Row(heading)] if heading else [], "", result.headings()
    limits = np.array([values.estimate, values.lower, values.upper])
    steps = _steps(result, np.log(limits) if result.ratio else limits, ~np.array(hidden))
    limits = limits**steps if result.ratio else limits * steps
    for at, label in enumerate(result.labels.columns(columns)):
        pending = headings.get(at, pending)
        if not hidden[at] or all(hidden):
            rows += [_Row(pending)] if pending else []
            per = "" if steps[at] == 1 else f", per {short(steps[at])}"
            rows.append(_Row(label + per, (limits[0, at], limits[1, at], limits[2, at])))
            pending = ""
    return rows


def _steps(result: AveragedCoefficients, limits: Array, shown: Array) -> Array:
    """The change in each predictor that its coefficient is drawn for."""
    steps, reach = np.ones(len(shown)), np.abs(limits).max(0)[shown]
    reach = reach[np.isfinite(reach)]
    if result.scaling or not len(reach) or reach.max() < UNEVEN * reach.min():
        return steps
    for at, column in enumerate(result.columns):
        values = column.values
        if values is not None and not in_basis(column) and len(np.unique(values)) > 2:
            steps[at] = 10 ** np.round(np.log10(values.std()))
    return steps
