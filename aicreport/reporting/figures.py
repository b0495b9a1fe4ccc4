"""The figures that a report draws for each result."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from ..averaging.results.coefficients import AveragedCoefficients
from ..averaging.results.marginal import Contrasts
from ..averaging.results.predictions import AveragedPredictions
from ..checking.result import Checks
from ..errors import AicReportError, import_extra
from ..model.spec import Form
from ..render.result import Result
from ..selection.phrases import named
from ..selection.table import SelectionTable
from . import check_plots, curves, densities, forest, plots
from .axes import COLUMN_WIDTH
from .findings.comparisons import PARAMETRIC
from .parts import parts_of

PAGE_WIDTH = 5.9  # inches of text, in the narrowest format


class Figure(NamedTuple):
    caption: str
    plot: Callable[..., Any]
    result: Result
    panelled: bool = False  # it takes a whole figure, and not one Axes

    def image(self, kind: str) -> bytes:
        module = import_extra("matplotlib.figure", "matplotlib", "plot")
        blank = partial(module.Figure, layout="constrained")
        if self.panelled:
            return _image(self.plot(self.result, figure=blank), kind)
        return _image(self.plot(self.result, ax=lambda size: blank(size).subplots()).figure, kind)

    @property
    def width(self) -> float:
        """In inches."""
        return PAGE_WIDTH if self.panelled else COLUMN_WIDTH


class GivenFigure(NamedTuple):
    """A user's matplotlib figure."""

    caption: str
    figure: Any

    def image(self, kind: str) -> bytes:
        return _image(self.figure, kind, bbox_inches="tight")

    @property
    def width(self) -> float:
        return min(round(float(self.figure.get_figwidth()), 2), PAGE_WIDTH)


def _image(figure: Any, kind: str, **options: str) -> bytes:
    buffer = io.BytesIO()
    # Journals reject Type 3 fonts, which are matplotlib's default.
    with import_extra("matplotlib", "matplotlib", "plot").rc_context({"pdf.fonttype": 42}):
        figure.savefig(buffer, format=kind, dpi=300, **options)
    return buffer.getvalue()


def figures_of(result: Result) -> Iterator[Figure]:
    first = parts_of(result)[0][1]
    if isinstance(result, SelectionTable):
        yield from _of_selection(result)
    elif isinstance(first, Checks):
        for heading, part in parts_of(result):
            if isinstance(part, Checks) and part.plottable:
                caption = ": ".join(filter(None, [heading, check_plots.caption(part)]))
                yield Figure(caption, check_plots.plot_checks, part, panelled=True)
    elif isinstance(first, AveragedCoefficients) and first.example.spec.form not in PARAMETRIC:
        caption = f"{result.describe().title}, with {first.interval_name}s."
        yield Figure(caption, forest.plot_coefficients, result)
    elif isinstance(first, Contrasts):
        if len(first) > 1 and len(set(first.pairs)) <= curves.MOST_CONTRASTS:
            caption = f"{result.describe().title}, with {first.interval_name}s."
            yield Figure(caption, curves.plot_predictions, result)
    elif isinstance(first, AveragedPredictions) and len(first) > 1:
        yield from _of_predictions(result, first)


def _of_selection(table: SelectionTable) -> Iterator[Figure]:
    models = table.ranking.models
    if len(table) > 1 and models.searched:
        caption = "Terms of the ranked models. Each model is a column as wide as its weight."
        yield Figure(caption, plots.plot_terms, table)
    if {fit.spec.form for fit in models.examples()} == {Form.DISTRIBUTION}:
        caption = "The data, and the best-ranked fitted distributions."
        yield Figure(caption, densities.plot_densities, table)
        caption = "Quantiles of the data against those of the best-ranked distributions."
        yield Figure(caption, densities.plot_qq, table)


def _of_predictions(result: Result, first: AveragedPredictions) -> Iterator[Figure]:
    try:
        name, _ = curves.lines_along(result, None)
    except AicReportError:
        return  # scattered rows have no axis to be drawn along
    axis = name.lower() if first.forecast else named(first.labels, name)
    link = "by" if name in first.factors else "against"
    caption = f"{result.describe().title} {link} {axis}, with {first.interval_name}s."
    remarks = map(str, first.own_notes() if first is result else ())
    if observed := curves.can_show_data(result):
        caption += " The observations are shown too."
    plot = partial(curves.plot_predictions, data=observed)
    yield Figure(" ".join([caption, *remarks]), plot, result)
