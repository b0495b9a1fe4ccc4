"""Plots for one journal column. They use only black and greys, so they suit any reader or press."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..averaging.coefficients import AveragedCoefficients, modavg
from ..averaging.importance import Importance, importance
from ..averaging.predictions import AveragedPredictions
from ..errors import AicReportError, choose, import_extra, listing, proportion, whole
from ..render.escape import plain, tidy
from ..render.table import write_number
from ..render.words import percent
from ..selection.criteria import weights_of
from ..selection.rank import as_table

COLUMN_WIDTH = 3.35  # inches
DARK, LIGHT = "0.25", "0.88"
TEXT: dict[str, Any] = {"fontsize": 8, "parse_math": False}
LABEL_WIDTH = 22  # characters
LINES = ("-", "--", ":", "-.")


def _labels(names: Sequence[str]) -> list[str]:
    """At most two lines. A long name loses its middle, since names often differ at the end."""
    labels = []
    for name in (plain(tidy(each)) for each in names):
        lines = textwrap.wrap(name, LABEL_WIDTH, break_on_hyphens=False) or [""]
        if len(lines) > 2:
            lines = [name[: LABEL_WIDTH - 1].rstrip() + "…", name[-LABEL_WIDTH:].lstrip()]
        labels.append("\n".join(lines))
    return labels


def _axes(ax: Any, height: float) -> Any:
    if callable(ax):  # a report's own figure, kept out of pyplot
        ax = ax((COLUMN_WIDTH, height))
    elif ax is None:
        pyplot = import_extra("matplotlib.pyplot", "matplotlib", "plot")
        ax = pyplot.subplots(figsize=(COLUMN_WIDTH, height), layout="constrained", dpi=150)[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=7.5)
    return ax


def _row_axes(ax: Any, names: Sequence[str], extra: float = 0.6) -> Any:
    """Axes with a row for each name, the first at the top."""
    labels = _labels(names)
    pitch = 0.3 if any("\n" in label for label in labels) else 0.19
    ax = _axes(ax, max(extra + pitch * len(labels), extra + 0.55))
    ax.set_yticks(range(len(labels)), labels, parse_math=False, linespacing=1.0)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    return ax


def _of(shown: int, total: int, word: str = "first") -> str:
    return f"\n({word} {shown:,} of {total:,})" if shown < total else ""


def plot_weights(table: Any, *, ax: Any = None, top: int = 15, level: float = 0.95) -> Any:
    """Plot each model's weight, with its Δ, and fill the bars of the confidence set.

    Parameters
    ----------
    table : SelectionTable, or whatever `aictab` takes
    ax : matplotlib.axes.Axes, optional
        By default, a new figure one journal column wide.
    top : int, default 15
        The most models to show.
    level : float, default 0.95
        The level of the confidence set.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import aicreport as ar
    >>> len(ar.plot_weights(ar.ictab({"a": 1.0, "b": 9.0})).patches)
    2
    """
    table = as_table(table)
    size, criterion = min(whole("top", top), len(table)), table.ranking.criterion
    rows, members = np.arange(size), len(table.reaching(proportion("level", level)))
    ax = _row_axes(ax, table.names(size), 1.05)
    for chosen, colour, label in (
        (rows[:members], DARK, f"{percent(level)} set"),
        (rows[members:], "white", "Others"),
    ):
        if len(chosen):
            ax.barh(chosen, table.weight[chosen], 0.7, color=colour, ec=DARK, lw=0.6, label=label)
    ax.set_xlim(0, None)
    weight = criterion.weight[0].upper() + criterion.weight[1:]
    ax.set_xlabel(weight + _of(size, len(table), "best"), **TEXT)
    right = ax.secondary_yaxis("right")
    deltas = [write_number(delta, 1) for delta in table.delta[:size]]
    right.set_yticks(rows, deltas, fontsize=7.5, ha="right")
    right.tick_params(length=0, pad=4 + 4.8 * max(map(len, deltas)))
    right.spines["right"].set_visible(False)
    right.set_ylabel(f"Δ{tidy(criterion.name)}", **TEXT)
    ax.legend(
        loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False, fontsize=7.5,
        handlelength=1, columnspacing=1, handletextpad=0.4, borderpad=0, borderaxespad=0.2,
    )  # fmt: skip
    return ax


def plot_terms(table: Any, *, ax: Any = None, top: int = 40) -> Any:
    """Map which models hold which terms. Each model is a column as wide as its weight.

    Parameters
    ----------
    table : SelectionTable, or whatever `aictab` takes
    ax : matplotlib.axes.Axes, optional
    top : int, default 40
        The most terms to show.

    Returns
    -------
    matplotlib.axes.Axes
        Models too narrow to draw are pooled, and shaded by the share that holds the term.

    Examples
    --------
    >>> import aicreport as ar
    >>> fits = ar.fit_models(["y ~ x1 + x2", "y ~ x1 + x4"], ar.datasets.cement())
    >>> [label.get_text() for label in ar.plot_terms(fits).get_yticklabels()]
    ['x1', 'x2', 'x4']
    """
    table = as_table(table)
    ranked = importance(table).terms
    terms, held = table.ranking.models.holdings(table.positions).terms()
    slots = {term.part + term.term: at for at, term in enumerate(terms)}
    names, weights = ranked[: whole("top", top)], weights_of(table.delta)
    before = np.cumsum(weights) - weights
    # One strip for each model, or for each run of models that together fill 1/200 of the axis.
    starts = np.flatnonzero(np.diff(np.floor(before * 200), prepend=-1) > 0)
    widths = np.maximum(np.add.reduceat(weights, starts), 1e-300)
    shares = [np.add.reduceat(weights * held[:, slots[name]], starts) / widths for name in names]
    ax = _row_axes(ax, names, 0.75)
    edges = np.append(before[starts], 1)
    ax.pcolormesh(
        edges,
        np.arange(len(names) + 1) - 0.5,
        shares,
        cmap="Greys",
        vmin=-0.12,
        vmax=1.3,
        rasterized=True,
    )
    ax.vlines(edges[1:][widths > 0.015], -0.5, len(names) - 0.5, "white", lw=0.5)
    ax.hlines(np.arange(len(names)) + 0.5, 0, 1, "white", lw=1.5)
    ax.set_xlim(0, 1)
    ax.spines["left"].set_visible(False)
    ax.set_xlabel(
        "Cumulative model weight\n(dark: holds the term)" + _of(len(names), len(ranked)), **TEXT
    )
    return ax


def plot_coefficients(
    average: Any, *, ax: Any = None, top: int = 40, intercept: bool = False
) -> Any:
    """Draw a forest plot of averaged coefficients and their intervals.

    Parameters
    ----------
    average : result of `modavg` or `modavg_shrink`, or a table to give to `modavg`
    ax : matplotlib.axes.Axes, optional
    top : int, default 40
        The most coefficients to show.
    intercept : bool, default False
        Show the intercept too.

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
    from_table = not isinstance(average, AveragedCoefficients)
    result: AveragedCoefficients = modavg(average) if from_table else average
    every = [at for at, column in enumerate(result.columns) if intercept or column.factors]
    slots = (every or list(range(len(result))))[: whole("top", top)]
    ax, values, rows = (
        _row_axes(ax, [result.labels[at] for at in slots], 0.75),
        result.values,
        range(len(slots)),
    )
    ax.axvline(result.null_value, color="0.55", lw=0.7, ls="--")
    ax.hlines(rows, values.lower[slots], values.upper[slots], "black", lw=1)
    ax.plot(values.estimate[slots], rows, "o", color="black", ms=3.5)
    if result.ratio:
        ticker = import_extra("matplotlib.ticker", "matplotlib", "plot")
        ax.set_xscale("log")
        low, high = ax.get_xlim()
        steps = ticker.LogLocator(subs=(1, 2, 5) if high / low < 300 else (1,), numticks=7)
        ax.xaxis.set_major_locator(steps if high / low > 4 else ticker.MaxNLocator(4))
        ax.xaxis.set_major_formatter(ticker.FormatStrFormatter("%g"))
        ax.xaxis.set_minor_locator(ticker.NullLocator())
    noun = result.ratio or ("Standardised coefficient" if result.standardised else "Coefficient")
    kind = f"{'full' if result.full else 'natural'} average, {percent(result.level)} CI"
    ax.set_xlabel(f"{noun}\n({kind})" + _of(len(slots), len(every)), **TEXT)
    return ax


def plot_importance(weights: Any, *, ax: Any = None, top: int = 40) -> Any:
    """Plot each term's summed weight.

    Parameters
    ----------
    weights : result of `importance`, or a table to give to it
    ax : matplotlib.axes.Axes, optional
    top : int, default 40
        The most terms to show.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import aicreport as ar
    >>> fits = ar.fit_models(["y ~ x1 + x2", "y ~ x1 + x4"], ar.datasets.cement())
    >>> len(ar.plot_importance(fits).patches)
    3
    """
    result = weights if isinstance(weights, Importance) else importance(weights)
    names = result.terms[: whole("top", top)]
    ax = _row_axes(ax, names)
    ax.barh(range(len(names)), result.weight[: len(names)], 0.7, color=DARK)
    ax.set_xlim(0, 1)
    unbalanced = "" if result.balanced else "\n(unbalanced set)"
    ax.set_xlabel("Summed weight" + unbalanced + _of(len(names), len(result.terms)), **TEXT)
    return ax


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
    if lines.nunique() > 2 * len(LINES):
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
    x, values, ax = predictions.settings[name], predictions.values, _axes(ax, 2.6)
    if isinstance(x.dtype, pd.PeriodDtype):
        x = x.dt.to_timestamp()
    continuous, places = x.dtype.kind in "fiuM" and x.nunique() > 2, x.to_numpy()
    if not continuous:
        places, levels = pd.factorize(x)
        ax.set_xticks(range(len(levels)), _labels(list(levels)), parse_math=False)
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
            handles, _labels(list(lines.unique())), frameon=False, fontsize=7.5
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
        "Probability" if "Category" in predictions.settings else _labels([predictions.response])[0]
    )
    ax.set_ylabel(f"{quantity} ({band})", **TEXT)
    return ax
