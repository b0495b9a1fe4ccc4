"""How estimates were averaged."""

from __future__ import annotations

from collections.abc import Iterator

from ...averaging.results.averaged import Averaged, inflation_notes
from ...averaging.results.coefficients import AveragedCoefficients
from ...averaging.results.importance import Importance
from ...averaging.results.predictions import AveragedPredictions
from ...fitting.results import FittedModel
from ...model.pivots import DfMethod
from ...model.spec import Ratio
from ...render.words import percent
from ...selection.notes import cuts_of
from ..findings.comparisons import scale_of
from ..parts import FinalModel
from ..statements import Scope, Statement, Template, noted

say = Template("methods/averages")
DIFFERENCES = ("effect", "contrasts", "slopes")


def of_coefficients(result: AveragedCoefficients) -> Iterator[Statement]:
    block = "full" if result.full else "conditional"
    kinds = list(dict.fromkeys(filter(None, result.kinds)))
    kinds = [Ratio.PLAIN] if Ratio.PLAIN in kinds else kinds
    ratios, alone = [kind.value.lower() for kind in kinds], len(result.parent) == 1
    if not alone:
        yield say(block, retained=bool(cuts_of(result.parent)), definition=(block,), ratios=ratios)
    if scaling := result.scaling:
        yield say("partial_sd" if scaling.partial else "sd", by_response=scaling.by_response)
    yield from noted(result.meaning_notes())
    parts = dict.fromkeys(column.term.equation for column in result.columns if column.term.factors)
    if any(scale_of(part, result.fits) for part in parts):
        yield say("contrasts", Scope.SHARED, average="" if alone else block)
    yield from of_intervals(result)


def of_intervals(result: Averaged) -> Iterator[Statement]:
    yield from noted(inflation_notes(result.parent))
    if len(result.parent) > 1:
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
    averaged = len(result.parent) > 1
    yield say(
        "intervals", Scope.GENERAL, subjects=(subject,), level=level, method=method,
        averaged=averaged,
    )  # fmt: skip
    if method == "wald":
        return
    if averaged and _counts_zeros(result):
        yield say("extended", Scope.GENERAL, tail=percent((1 - result.intervals.level) / 2))
    used = result.df_methods
    kinds = [kind.value for kind in used]
    satterthwaite = DfMethod.SATTERTHWAITE in used
    yield say("degrees", Scope.GENERAL, kinds=kinds, averaged=averaged, cited=satterthwaite)


def of_spreads(model: FinalModel) -> Iterator[Statement]:
    """Only aicreport's own fits give their random effects intervals."""
    if model.fit.random and isinstance(model.fit.result, FittedModel):
        yield say("spreads", Scope.GENERAL, profiled=model.profiled)


def _counts_zeros(result: Averaged) -> bool:
    """Whether a model that lacks the term gives an estimate of exactly zero."""
    if isinstance(result, AveragedCoefficients):
        return result.full
    return result.topic in DIFFERENCES


def of_importance(result: Importance) -> Iterator[Statement]:
    yield say("importance", by_variable=result.by_variable)
