"""The plot of averaged predictions."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from ..averaging.predictions import AveragedPredictions
from ..errors import AicReportError, choose, import_extra, listing
from ..render.escape import plain, tidy
from ..render.words import percent
from .axes import TEXT, plain_axes, short_labels

LINES = ("-", "--", ":", "-.")


def axis_of(predictions: AveragedPredictions, along: str | None = None) -> tuple[str, pd.Series]:
    """The variable to plot along, and the line that each row belongs to."""
    settings = predictions.settings.reset_index(drop=True)
    if not len(settings.columns) or predictions.topic == "effect":
        raise AicReportError("Nothing varies between these predictions. Vary a column of newdata.")
    numeric = settings.select_dtypes(["number", "datetime"])
    widest = (numeric if len(numeric.columns) else settings).nunique().idxmax()
    name = widest if along is None else choose("variable", along, settings.columns)
    others = settings.drop(columns=name)
    lines = pd.Series("", settings.index)
    for other, values in others.items():
        prefix = "" if values.dtype.kind not in "fiub" else f"{other} = "
        lines = lines + np.where(lines == "", "", ", ") + prefix + values.astype(str)
    if lines.nunique() > 2 * len(LINES) or len(lines) == lines.nunique() > 1:
        raise AicReportError(
            f"Besides {name!r}, newdata also varies {listing(others.columns)}, which would need "
            f"{lines.nunique()} lines. Hold the other variables at a few values."
        )
    return name, lines


def plot_predictions(
    predictions: AveragedPredictions, along: str | None = None, *, ax: Any = None
) -> Any:
    """Plot averaged predictions along one variable, with their band.

    Parameters
    ----------
    predictions : result of `modavg_pred`
    along : str, optional
        A column of the new data; by default the numeric one with most values. Any other column
        that varies gives separate lines.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import aicreport as ar
    >>> fits = ar.fit_models(["y ~ 1", "y ~ x1"], ar.datasets.cement())
    >>> ar.plot_predictions(ar.modavg_pred(fits, {"x1": range(1, 22)})).get_xlabel()
    'x1'
    """
    if not isinstance(predictions, AveragedPredictions):
        raise AicReportError("plot_predictions takes the result of modavg_pred(table, newdata).")
    name, lines = axis_of(predictions, along)
    x, values, ax = predictions.settings[name], predictions.values, plain_axes(ax, 2.6)
    if isinstance(x.dtype, pd.PeriodDtype):
        x = x.dt.to_timestamp()
    continuous, places = x.dtype.kind in "fiuM" and x.nunique() > 2, x.to_numpy()
    if not continuous:
        places, levels = pd.factorize(x)
        ax.set_xticks(range(len(levels)), short_labels(list(levels)), parse_math=False)
        ax.set_xlim(-0.5, len(levels) - 0.5)
    handles = []
    for at, line in enumerate(lines.unique()):
        rows = np.flatnonzero(lines == line)
        rows, colour = (
            rows[np.argsort(places[rows], kind="stable")],
            ("black", "0.5")[at // len(LINES)],
        )
        if continuous:
            ax.fill_between(
                places[rows], values.lower[rows], values.upper[rows], color="0.4", alpha=0.2, lw=0
            )
            handles += ax.plot(
                places[rows], values.estimate[rows], LINES[at % len(LINES)], color=colour, lw=1.2
            )
        else:
            dodged = places[rows] + 0.6 * ((at + 0.5) / lines.nunique() - 0.5)
            ax.vlines(dodged, values.lower[rows], values.upper[rows], colour, lw=1)
            handles += ax.plot(dodged, values.estimate[rows], "os^D"[at % 4], color=colour, ms=4)
    if len(handles) > 1:
        for text in ax.legend(
            handles, short_labels(list(lines.unique())), frameon=False, fontsize=7.5
        ).get_texts():
            text.set_parse_math(False)
    if x.dtype.kind == "M":
        dates = import_extra("matplotlib.dates", "matplotlib", "plot")
        ax.xaxis.set_major_locator(dates.AutoDateLocator(minticks=3, maxticks=6))
        ax.xaxis.set_major_formatter(
            dates.ConciseDateFormatter(ax.xaxis.get_major_locator(), show_offset=False)
        )
    ax.set_xlabel(plain(tidy(name)), **TEXT)
    link = ", link scale" * (predictions.scale == "link")
    band = f"{percent(predictions.level)} {predictions.interval_name}{link}"
    quantity = (
        "Probability"
        if "Category" in predictions.settings
        else short_labels([predictions.response])[0]
    )
    ax.set_ylabel(f"{quantity} ({band})", **TEXT)
    return ax
