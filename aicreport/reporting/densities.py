"""Fitted distributions over their data."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..adapters.distributions import DistributionFit, SampleLikelihood
from ..errors import AicReportError, UnsupportedModelError, whole
from ..kernels import Array
from ..kernels.empirical import empirical_masses
from ..model.origin import Grouped
from ..render.panels import Panels
from ..selection.candidates import Models
from ..selection.rank import as_table
from .axes import name_axis, plain_axes, set_italics, short_labels

# Told apart by their dashes and greys, and for counts by their markers.
LINES = (
    ("-", "0", "o"),
    ("--", "0.15", "s"),
    ("-.", "0.3", "^"),
    (":", "0.15", "D"),
    ("-", "0.55", "v"),
)
MOST_BARS = 60
CURVE_POINTS = 400
MOST_QUANTILES = 200  # more markers only hide each other
TAIL_QUANTILES = 30  # the most extreme values, which are all drawn
HEADROOM = 1.6  # times the tallest bar: a density may be infinite at an end


def plot_densities(table: Models, *, top: int = 4, ax: Any = None) -> Any:
    """Draw the best-ranked distributions over a histogram of the data.

    Censored data have no histogram, so distribution functions are drawn over their empirical one.

    Parameters
    ----------
    table : SelectionTable, or whatever `aictab` takes
        Of fits from `fit_distributions` or ``scipy.stats.fit``.
    top : int, default 4
        How many to draw, up to 5.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import aicreport as ar
    >>> fits = ar.fit_distributions(ar.datasets.birthwt()["lwt"], ["gamma", "lognorm"], floc=0)
    >>> len(ar.plot_densities(fits).lines)
    2
    """
    drawn, variable = _best_ranked(table, top)
    sample, ax = drawn[0].fit.likelihood, plain_axes(ax, 2.4)
    edges = _edges(sample.x, sample.discrete)
    if sample.censored:
        low, high, masses = empirical_masses(*sample.ranges)
        ends = sample.ranges.high[np.isfinite(sample.ranges.high)]
        points = np.linspace(edges[0], max(edges[-1], ends.max()), CURVE_POINTS)
        # The estimate does not say how it rises within a range, so that is drawn as a slope.
        steps = np.column_stack([low, high]).ravel()
        levels = np.column_stack([np.cumsum(masses) - masses, np.cumsum(masses)]).ravel()
        shown = np.isfinite(steps)
        ax.fill_between(steps[shown], levels[shown], color="0.85", lw=0)
        for model in drawn:
            ax.plot(points, model.fit.distribution.cdf(points), lw=1.1, **model.line)
        ax.set_ylim(bottom=0)
        return _labelled(ax, variable, "Cumulative probability")
    heights = np.histogram(sample.x, edges, density=True)[0]
    ax.bar(
        edges[:-1], heights, np.diff(edges), align="edge", color="0.85", edgecolor="white", lw=0.5
    )
    for model in drawn:
        if sample.discrete:
            masses = np.diff(model.fit.distribution.cdf(edges)) / np.diff(edges)
            middles = (edges[1:] + edges[:-1]) / 2
            ax.plot(middles, masses, marker=model.marker, ms=2.5, lw=1.1, **model.line)
        else:
            points = np.linspace(edges[0], edges[-1], CURVE_POINTS)
            ax.plot(points, model.fit.distribution.pdf(points), lw=1.1, **model.line)
    ax.set_ylim(0, min(ax.get_ylim()[1], HEADROOM * heights.max()))
    return _labelled(ax, variable, "Probability" if sample.discrete else "Density")


def plot_qq(table: Models, *, top: int = 4, ax: Any = None) -> Any:
    """Draw the data's quantiles against those of the best-ranked distributions.

    The i-th of n values is set against the fitted quantile at (i - 1/2)/n. With censoring, the
    probabilities are the middles of the steps of the Kaplan-Meier or Turnbull estimate.

    Parameters
    ----------
    table, top, ax
        As in `plot_densities`.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import aicreport as ar
    >>> fits = ar.fit_distributions(ar.datasets.birthwt()["lwt"], ["gamma", "lognorm"], floc=0)
    >>> ar.plot_qq(fits).get_ylabel()
    'Observed lwt'
    """
    drawn, variable = _best_ranked(table, top)
    observed, probabilities = _plotting_positions(drawn[0].fit.likelihood)
    ax = plain_axes(ax, 2.9)
    for model in drawn:
        style = model.line | {"ls": "", "marker": model.marker, "mfc": "none", "mew": 0.6, "ms": 3}
        ax.plot(model.fit.distribution.ppf(probabilities), observed, **style)
    ax.axline((observed[0], observed[0]), slope=1, color="0.55", lw=0.7, zorder=1)
    return _labelled(ax, "Fitted quantile", f"Observed {variable}")


def _plotting_positions(sample: SampleLikelihood) -> tuple[Array, Array]:
    """Observed quantiles, and their probabilities."""
    if sample.censored:
        low, high, masses = empirical_masses(*sample.ranges)
        # The estimate is known at the top of a range, and is half-way up its step at a point.
        probabilities = np.cumsum(masses) - np.where(low == high, masses / 2, 0)
        shown = np.isfinite(high) & (probabilities < 1 - 0.25 / len(sample.x))
        observed, probabilities = high[shown], probabilities[shown]
    else:
        observed = np.sort(sample.x)
        probabilities = (np.arange(len(observed)) + 0.5) / len(observed)
    ranks = np.arange(len(observed))
    in_tail = np.minimum(ranks, ranks[::-1]) < TAIL_QUANTILES
    kept = in_tail | (ranks % (len(ranks) // MOST_QUANTILES + 1) == 0)
    return observed[kept], probabilities[kept]


class DrawnDistribution(NamedTuple):
    fit: DistributionFit
    line: dict[str, Any]  # matplotlib's keywords
    marker: str


def _best_ranked(table: Models, top: int) -> tuple[list[DrawnDistribution], str]:
    """Those to draw, and the label of their variable."""
    if isinstance(table, Grouped | Panels):
        raise AicReportError(
            f"Distributions are drawn for one group at a time, as in fits[{next(iter(table))!r}]."
        )
    ranked = as_table(table)
    names = ranked.names(whole("top", top, 1, len(LINES)))
    fits = [fit for fit in map(ranked.fit, names) if isinstance(fit, DistributionFit)]
    if len(fits) < len(names):
        raise UnsupportedModelError(
            "Only distributions can be drawn like this. Pass fits from fit_distributions."
        )
    if ranked.ranking.models.comparison.scales:
        raise UnsupportedModelError("The fits are on different scales. Draw one scale at a time.")
    labels = short_labels([ranked.labels.variable(name) for name in names])
    drawn = [
        DrawnDistribution(
            fit, {"ls": dashes, "color": grey, "label": f"{label} ({weight:.2f})"}, mark
        )
        for fit, label, weight, (dashes, grey, mark) in zip(
            fits, labels, ranked.weight, LINES, strict=False
        )
    ]
    return drawn, ranked.labels.variable(fits[0].likelihood.response.name)


def _labelled(ax: Any, across: str, up: str) -> Any:
    name_axis(ax.xaxis, across)
    name_axis(ax.yaxis, up)
    legend = ax.legend(frameon=False, fontsize=7.5, title="Model (weight)", title_fontsize=7.5)
    set_italics(legend.get_texts())
    return ax


def _edges(x: Array, discrete: bool) -> Array:
    if not discrete:
        return np.histogram_bin_edges(x, min(round(2 * len(x) ** (1 / 3)) + 3, MOST_BARS))
    width = np.ptp(x) // MOST_BARS + 1
    return np.arange(x.min() - 0.5, x.max() + width, width)
