"""How predictions, marginal means, contrasts, slopes and other quantities were worked out."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ...averaging.results.functions import AveragedFunction
from ...averaging.results.marginal import Contrasts, MarginalMeans, Slopes
from ...averaging.results.predictions import AveragedPredictions
from ...averaging.results.quantity import link_name
from ...model.spec import Link
from ...model.terms import Role
from ...selection.notes import cuts_of
from ...selection.phrases import named
from ..statements import Scope, Statement, Template, noted
from .averages import of_intervals

say = Template("methods/quantities")


def of_predictions(result: AveragedPredictions) -> Iterator[Statement]:
    labels = result.labels
    yield say(
        "forecasts" if result.forecast else result.topic,
        averaged=result.averaged,
        retained=bool(cuts_of(result.parent)),
        scale=_scale(result),
        ratio=result.ratio.value.lower() if result.ratio else "",
        of_means=result.scale != "link",
        survival=result.times is not None,
        part="" if result.part is Role.MEAN else result.predicted,
        along=[named(labels, name) for name in result.along],
        by=[named(labels, name) for name in result.by],
        reference=result.compared_with,
        held=result.held_settings,
    )
    yield from _bounded(result.bounds)
    if not result.forecast:
        yield from noted(result.meaning_notes())
        yield say("delta_method", Scope.GENERAL)
    yield from of_intervals(result)


def of_marginal(result: MarginalMeans) -> Iterator[Statement]:
    labels = result.labels
    factors = result.compared if isinstance(result, Contrasts) else result.along
    variable = result.variable if isinstance(result, Slopes) else ""
    yield say(
        result.topic,
        factors=[named(labels, name) for name in factors],
        by=[named(labels, name) for name in result.by],
        variable=named(labels, variable) if variable else "",
        scale=_scale(result),
        ratio=result.ratio.value.lower() if result.ratio else "",
        part="" if result.part is Role.MEAN else result.predicted,
        reference=result.common_reference if isinstance(result, Contrasts) else "",
    )
    if result.averaged:
        yield say(
            "each_model", quantities=result.topic.replace("_", " "),
            retained=bool(cuts_of(result.parent)), changes=not result.are_levels,
        )  # fmt: skip
    if result.averaged_over or result.held_settings:
        linked = result.fits[0].spec.link not in (Link.IDENTITY, Link.UNKNOWN)
        yield say(
            "reference_grid", levels=result.averaged_levels, held=result.held_settings,
            linked=linked and result.scale != "link" and bool(result.averaged_over),
        )  # fmt: skip
    yield from noted(result.meaning_notes())
    if isinstance(result, Contrasts):
        yield from noted(result.multiplicity_notes())
    if result.scale != "link" and _scale(result):
        yield say("delta_method", Scope.GENERAL)
    yield from of_intervals(result)


def of_function(result: AveragedFunction) -> Iterator[Statement]:
    yield say("function", averaged=len(result.parent) > 1, retained=bool(cuts_of(result.parent)))
    yield from _bounded(result.bounds)
    yield from of_intervals(result)


def _scale(result: AveragedPredictions) -> str:
    """Its name, where the model has more than one."""
    link = result.fits[0].spec.link
    if result.part is not Role.MEAN:
        return ""  # the part's own name says it
    if result.scale == "original":
        return "original"
    if all(fit.spec.link in (Link.IDENTITY, Link.UNKNOWN) for fit in result.fits):
        return ""
    return link_name(link) if result.scale == "link" else "response"


def _bounded(bounds: tuple[float, float]) -> Iterator[Statement]:
    low, high = bounds
    if math.isfinite(low):
        yield say("bounded", scale="logit" if math.isfinite(high) else "log")
