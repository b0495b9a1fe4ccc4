"""The figures that a report draws for each result."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ..averaging.predictions import AveragedPredictions
from ..errors import AicReportError, import_extra
from ..render.words import percent, quoted
from . import curves, plots


class Figure(NamedTuple):
    caption: str
    plot: Callable[..., Any]
    result: Any

    def image(self, kind: str) -> bytes:
        module = import_extra("matplotlib.figure", "matplotlib", "plot")
        ax = self.plot(
            self.result, ax=lambda size: module.Figure(size, layout="constrained").subplots()
        )
        buffer = io.BytesIO()
        # Journals reject Type 3 fonts, which are matplotlib's default.
        with import_extra("matplotlib", "matplotlib", "plot").rc_context({"pdf.fonttype": 42}):
            ax.figure.savefig(buffer, format=kind, dpi=300)
        return buffer.getvalue()


def figures_of(result: Any) -> Iterator[Figure]:
    if result.topic == "selection" and len(result) > 1:
        caption = "Weights of the best-ranked models. Filled bars mark the 95% confidence set."
        yield Figure(caption, plots.plot_weights, result)
        if result.ranking.models.searched:
            caption = "Terms of the ranked models. Each model is a column as wide as its weight."
            yield Figure(caption, plots.plot_terms, result)
    elif result.topic == "importance":
        yield Figure(
            "Summed weight of the models that hold each term.", plots.plot_importance, result
        )
    elif result.topic == "coefficients":
        caption = f"{result.describe().title}, with {percent(result.level)} intervals."
        yield Figure(caption, plots.plot_coefficients, result)
    elif isinstance(result, AveragedPredictions) and len(result) > 1:
        try:
            name, _ = curves.axis_of(result)
        except AicReportError:
            return  # scattered rows have no axis to be drawn along
        caption = (
            f"{result.describe().title} by {quoted(name)}, with {percent(result.level)} intervals."
        )
        yield Figure(caption, curves.plot_predictions, result)
