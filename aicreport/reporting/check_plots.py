"""One figure of a model's checks, as wide as a page."""

from __future__ import annotations

import math
import string
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..checking.check import check
from ..checking.dependence import Correlogram
from ..checking.hazards import EffectOverTime
from ..checking.patterns import Covariate
from ..checking.result import Checks
from ..checking.screens import HIGH_COOK, Influence
from ..errors import AicReportError, import_extra, whole
from ..kernels import Array
from ..model.labels import Labels
from ..render.escape import plain, tidy
from ..render.panels import Panels
from ..render.words import short
from ..selection.candidates import Models
from .axes import (
    COLUMN_WIDTH,
    DARK,
    TEXT,
    axis_label,
    name_axis,
    name_ticks,
    plain_axes,
    reference_line,
    short_labels,
)

PANEL_SIZE, FULL_WIDTH = (2.3, 2.05), 6.9  # inches
COLUMNS = {1: 1, 2: 2, 4: 2, 7: 4, 8: 4}  # by the number of panels, where three would leave gaps
USUAL_PREDICTORS = 4
MOST_POINTS = 3_000  # more would only make the file large, so an even sample is drawn
MOST_BOXES, MOST_BINS, FEWEST_IN_BIN = 12, 10, 25
FEW_VALUES = 5  # a number with no more is drawn as a factor is
LABEL_ROOM = 18  # characters that fit side by side under a panel
LONGEST_LEVEL = 12  # characters, of a name that is set aslant
QUARTILES = (0.25, 0.5, 0.75)
NORMAL_QUARTILE, NORMAL_95 = 0.6745, 1.96
POINTS, BAND, ACCENT = "0.6", "0.88", "#0072B2"
RESIDUAL = "Quantile residual"


class Panel(NamedTuple):
    draw: Callable[[Any], None]
    caption: str


def plot_checks(models: Checks | Models, *, top: int = USUAL_PREDICTORS, figure: Any = None) -> Any:
    """Draw a model's residuals, in a panel for each thing that `check` looks at.

    Parameters
    ----------
    models : Checks, or whatever `check` takes
        Pass the result of `check` for the panels of ``time=`` and ``coords=``, or for labels.
    top : int, default 4
        The most predictors to show. Those with the strongest patterns come first.
    figure : matplotlib.figure.Figure, optional
        An empty one to draw in. By default, a new one as wide as a page.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import aicreport as ar
    >>> fit = ar.fit_models(["y ~ x1 + x2"], ar.datasets.cement())
    >>> len(ar.plot_checks(fit).axes)
    5
    """
    checks = models if _are_checks(models) else check(models)
    if isinstance(checks, Panels):
        raise AicReportError(f"Plot one panel at a time, as in checks[{next(iter(checks))!r}].")
    if not checks.plottable:
        raise AicReportError(f"Model {checks.model} has no residuals to plot. Report its table.")
    panels = list(_panels(checks, whole("top", top, 0, 20)))
    columns = COLUMNS.get(len(panels), 3)
    rows = math.ceil(len(panels) / columns)
    size = float(np.clip(PANEL_SIZE[0] * columns, COLUMN_WIDTH, FULL_WIDTH)), PANEL_SIZE[1] * rows
    if figure is None:
        pyplot = import_extra("matplotlib.pyplot", "matplotlib", "plot")
        figure = pyplot.figure(figsize=size, layout="constrained", dpi=150)
    elif callable(figure):  # a report's own figure, kept out of pyplot
        figure = figure(size)
    for index, panel in enumerate(panels):
        ax = plain_axes(figure.add_subplot(rows, columns, index + 1), PANEL_SIZE[1])
        ax.locator_params(nbins=5)
        panel.draw(ax)
        if panels[1:]:
            ax.set_title(f"({_letter(index)})", loc="left", fontweight="bold", pad=3, **TEXT)
    return figure


def _are_checks(models: Models) -> bool:
    return isinstance(models.styled_parts()[0] if isinstance(models, Panels) else models, Checks)


def _letter(index: int) -> str:
    return string.ascii_lowercase[index]


def caption(checks: Checks) -> str:
    """For the figure with its default panels."""
    letters: dict[str, list[str]] = {}
    for index, panel in enumerate(_panels(checks, USUAL_PREDICTORS)):
        letters.setdefault(panel.caption, []).append(_letter(index))
    parts = [f"({', '.join(marks)}) {text}" for text, marks in letters.items()]
    return " ".join([f"{checks.title}.", *(parts if parts[1:] else letters)])


def _panels(checks: Checks, top: int) -> Iterator[Panel]:
    plotted, labels = checks.plotted, checks.labels
    if plotted.effect is not None:
        yield Panel(
            partial(_effect, plotted.effect, labels),
            "Scaled Schoenfeld residuals of the coefficient that changes most, with their means "
            "and 95% intervals; the dashed line is its estimate.",
        )
    if (residuals := plotted.quantile) is not None:
        if plotted.effect is None:
            yield Panel(
                partial(_quantiles, residuals),
                "Quantile residuals against the normal distribution, with a pointwise 95% band.",
            )
        if plotted.frequencies is not None:
            yield Panel(
                partial(_frequencies, *plotted.frequencies),
                "Observed (bars) and expected (line) frequencies, on a square-root scale.",
            )
        fitted = [covariate for covariate in plotted.covariates if not covariate.name]
        for covariate in plotted.covariates[: len(fitted) + top]:
            yield Panel(
                partial(_against, covariate, residuals, labels),
                "Residuals and their quartiles, which should follow the dashed lines.",
            )
        if plotted.coordinates is not None:
            names = [labels.variable(name) for name in plotted.coordinate_names]
            yield Panel(
                partial(_map, plotted.coordinates, names, residuals),
                "Mean residuals by place: filled if positive, and larger if further from zero.",
            )
    if plotted.correlogram is not None:
        yield Panel(
            partial(_correlogram, plotted.correlogram),
            "Autocorrelation of the residuals, with a 95% band for independent ones.",
        )
    if checks.influence:
        largest = max(checks.influence, key=lambda influence: influence.distances.max())
        unit = "group" if largest.grouping else "row"
        yield Panel(partial(_influence, largest, labels), f"Cook’s distance of each {unit}.")


def _name(ax: Any, x: str, y: str, is_words: bool = False) -> None:
    name_axis(ax.xaxis, axis_label(x, is_words))
    name_axis(ax.yaxis, axis_label(y, False))


def _sample(size: int) -> Array:
    return np.unique(np.linspace(0, size - 1, min(size, MOST_POINTS)).round().astype(int))


def _scatter(ax: Any, x: Array, y: Array, colour: str = POINTS) -> None:
    shown = _sample(len(x))
    ax.scatter(x[shown], y[shown], s=np.clip(900 / len(x), 2, 9), color=colour, lw=0)


def _quantiles(residuals: Array, ax: Any) -> None:
    from scipy.special import betaincinv, ndtri

    size = len(residuals)
    ranks = _sample(size) + 1
    expected = ndtri((ranks - 0.375) / (size + 0.25))
    band = (ndtri(betaincinv(ranks, size + 1 - ranks, level)) for level in (0.025, 0.975))
    ax.fill_between(expected, *band, color=BAND, lw=0)
    ax.plot(expected[[0, -1]], expected[[0, -1]], color="0.55", lw=0.7, ls="--")
    _scatter(ax, expected, np.sort(residuals)[ranks - 1], DARK)
    _name(ax, "Normal quantile", RESIDUAL)


def _frequencies(observed: Array, expected: Array, ax: Any) -> None:
    counts = np.arange(len(observed))
    ax.bar(counts, observed, 0.8, color=POINTS, lw=0)
    ax.plot(counts, expected, "o-", color=ACCENT, lw=0.9, ms=2)
    ax.set_yscale("function", functions=(lambda y: np.sqrt(np.maximum(y, 0)), np.square))
    ax.set_ylim(0, 1.1 * max(observed.max(), expected.max()))
    ax.locator_params(axis="x", integer=True)
    ax.locator_params(axis="y", nbins=5)
    _name(ax, f"Count ({counts[-1]}+ pooled)", "Frequency")


def _bins(values: Array) -> Sequence[Array]:
    """The rows of neighbouring values, in nearly equal numbers. Tied values stay together."""
    count = int(np.clip(len(values) // FEWEST_IN_BIN, 1, MOST_BINS))
    distinct, codes, sizes = np.unique(values, return_inverse=True, return_counts=True)
    if len(distinct) > count:
        codes = ((sizes.cumsum() - sizes / 2) * count // len(values))[codes]
    return [np.flatnonzero(codes == code) for code in np.unique(codes)]


def _against(covariate: Covariate, residuals: Array, labels: Labels, ax: Any) -> None:
    name, values, levels = covariate
    if name and levels is None and len(distinct := np.unique(values)) <= FEW_VALUES:
        values, levels = np.searchsorted(distinct, values), tuple(map(short, distinct.tolist()))
    for level in (-NORMAL_QUARTILE, 0, NORMAL_QUARTILE):
        reference_line(ax.axhline, level)
    _name(ax, labels.code(name) if name else "Linear predictor", RESIDUAL, bool(labels.given(name)))
    if levels is not None and len(levels) <= MOST_BOXES:
        texts = [tidy(labels.level(name, level)) for level in levels]
        line = {"color": ACCENT, "lw": 0.9}
        ax.boxplot(
            [residuals[values == code] for code in range(len(levels))], widths=0.5, showcaps=False,
            boxprops=line, medianprops=line | {"lw": 1.4}, whiskerprops=line | {"color": POINTS},
            flierprops={"marker": ".", "ms": 3, "mfc": POINTS, "mew": 0},
        )  # fmt: skip
        _name_levels(ax, texts)
        return
    _scatter(ax, values, residuals)
    if levels is not None:
        ax.set_xticks([])
    elif len(bins := _bins(values)) > 1:
        centres = [np.median(values[rows]) for rows in bins]
        quartiles = np.transpose([np.quantile(residuals[rows], QUARTILES) for rows in bins])
        for line, width in zip(quartiles, (0.8, 1.4, 0.8), strict=True):
            ax.plot(centres, line, color=ACCENT, lw=width)


def _name_levels(ax: Any, names: list[str]) -> None:
    """Side by side if each word has room, and otherwise aslant."""
    width = LABEL_ROOM // len(names)
    if all(len(word) <= width for name in names for word in name.split()):
        name_ticks(ax.xaxis, short_labels(names, width), 1)
    else:
        cut = [
            name if len(name) <= LONGEST_LEVEL else name[: LONGEST_LEVEL - 1] + "…"
            for name in names
        ]
        name_ticks(ax.xaxis, cut, 1, rotation=45, ha="right", rotation_mode="anchor")


def _effect(effect: EffectOverTime, labels: Labels, ax: Any) -> None:
    _scatter(ax, effect.times, effect.values)
    reference_line(ax.axhline, effect.estimate)
    bins = _bins(effect.times)
    errors = [NORMAL_95 * effect.values[rows].std() / len(rows) ** 0.5 for rows in bins]
    centres, means = (
        [part[rows].mean() for rows in bins] for part in (effect.times, effect.values)
    )
    ax.errorbar(centres, means, errors, color=ACCENT, lw=1.1, elinewidth=0.7)
    _name(ax, "Time", f"Coefficient of {labels.columns([effect.column])[0]}")


def _map(coordinates: Array, names: list[str], residuals: Array, ax: Any) -> None:
    known = np.isfinite(coordinates).all(1)
    places, codes = np.unique(coordinates[known], axis=0, return_inverse=True)
    means = np.bincount(codes.ravel(), residuals[known]) / np.bincount(codes.ravel())
    shown = _sample(len(places))
    places, means = places[shown], means[shown]
    x, y = places[:, 0], places[:, 1] if places.shape[1] > 1 else means
    areas = np.abs(means) / np.abs(means).mean() * np.clip(1500 / len(means), 1.5, 14)
    ax.scatter(x, y, areas, np.where(means > 0, ACCENT, "white"), edgecolors=DARK, lw=0.3)
    first, second, *_ = [*names, "Coordinate 2"] if names else ["Coordinate 1", "Coordinate 2"]
    _name(ax, first, second if places.shape[1] > 1 else RESIDUAL)


def _correlogram(correlogram: Correlogram, ax: Any) -> None:
    correlations, pairs = correlogram
    lags, limit = np.arange(1, len(pairs) + 1), NORMAL_95 / np.sqrt(pairs)
    ax.bar(lags, 2 * limit, 1.0, -limit, color=BAND, lw=0)
    ax.axhline(0, color="0.55", lw=0.7)
    ax.vlines(lags, 0, correlations, color=DARK, lw=0.9)
    ax.plot(lags, correlations, "o", color=DARK, ms=2.5)
    ax.use_sticky_edges = False
    ax.locator_params(axis="x", integer=True)
    _name(ax, "Lag", "Autocorrelation")


def _influence(influence: Influence, labels: Labels, ax: Any) -> None:
    distances = influence.distances.to_numpy()
    shown, largest = np.argsort(distances)[-MOST_POINTS:], int(distances.argmax())
    ax.vlines(shown + 1, 0, distances[shown], color=DARK, lw=np.clip(60 / len(shown), 0.4, 2))
    side = "left" if largest < len(distances) / 2 else "right"
    label = f" {plain(tidy(influence.distances.index[largest]))} "
    ax.text(largest + 1, distances[largest], label, ha=side, va="center", **TEXT | {"fontsize": 7})
    if distances[largest] > HIGH_COOK:
        reference_line(ax.axhline, HIGH_COOK)
    ax.set_ylim(0, None)
    ax.set_xticks([])
    group = influence.grouping
    _name(ax, labels.group(group) if group else "Row", "Cook’s distance", bool(labels.given(group)))
