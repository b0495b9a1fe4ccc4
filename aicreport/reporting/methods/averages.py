"""How estimates were averaged."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ...averaging.results.averaged import Averaged, inflation_notes
from ...averaging.results.coefficients import AveragedCoefficients
from ...averaging.results.importance import Importance
from ...averaging.results.predictions import AveragedPredictions
from ...averaging.results.quantity import link_name
from ...model.spec import Link, Ratio, Zeros
from ...render.words import percent
from ...selection.notes import cuts_of
from ...selection.phrases import named
from ..statements import Scope, Statement, Template, noted

say = Template("methods/averages")


def of_coefficients(result: AveragedCoefficients) -> Iterator[Statement]:
    block = "full" if result.full else "conditional"
    kinds = list(dict.fromkeys(filter(None, result.kinds)))
    kinds = [Ratio.PLAIN] if Ratio.PLAIN in kinds else kinds
    yield say(
        block, retained=bool(cuts_of(result.parent)), definition=(block,),
        ratios=[kind.value.lower() for kind in kinds],
    )  # fmt: skip
    if scaling := result.scaling:
        yield say("partial_sd" if scaling.partial else "sd", by_response=scaling.by_response)
    yield from noted(result.meaning_notes())
    yield from _intervals(result)


def of_predictions(result: AveragedPredictions) -> Iterator[Statement]:
    fit, labels = result.fits[0], result.labels
    on_link = result.scale == "link"
    block = "forecasts" if result.forecast else result.topic
    yield say(
        block,
        retained=bool(cuts_of(result.parent)),
        scale=link_name(fit.spec.link)
        if on_link
        else ""
        if fit.spec.link is Link.IDENTITY
        else "response",
        ratio=result.ratio.value.lower() if result.ratio else "",
        of_means=fit.spec.zeros is not Zeros.ORDINARY,
        survival=result.times is not None,
        along=[named(labels, name) for name in result.along],
        by=[named(labels, name) for name in result.by],
        reference=result.compared_with,
        held=result.held_settings,
    )
    low, high = result.bounds
    if math.isfinite(low):
        yield say("bounded", scale="logit" if math.isfinite(high) else "log")
    if not result.forecast:
        yield from noted(result.meaning_notes())
        yield say("delta_method", Scope.GENERAL)
    yield from _intervals(result)


def _intervals(result: Averaged) -> Iterator[Statement]:
    yield from noted(inflation_notes(result.parent))
    yield say("unconditional", Scope.GENERAL)
    if isinstance(result, AveragedPredictions) and result.forecast:
        yield say(
            "prediction_intervals",
            Scope.GENERAL,
            level=percent(result.intervals.level),
            method=result.intervals.method,
        )
        return
    subject = "coefficients" if isinstance(result, AveragedCoefficients) else "predictions"
    level, method = percent(result.intervals.level), result.intervals.method
    yield say("intervals", Scope.GENERAL, subjects=(subject,), level=level, method=method)


def of_importance(result: Importance) -> Iterator[Statement]:
    yield say("importance", by_variable=result.by_variable)
