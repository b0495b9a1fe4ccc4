"""Which averaged coefficients to report, and in what form."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ...averaging.results.coefficients import AveragedCoefficients
from ...averaging.results.equations import in_basis
from ...averaging.results.quantity import group_name, link_name
from ...model.labels import Labels, treated_level
from ...model.notation import TIMES
from ...model.spec import Link
from ...model.terms import Column, Factor, Part
from ...render.words import quoted, share
from ...selection.phrases import spoken_term
from ..statements import Scope, Statement, Template, noted
from .effects import PARAMETRIC, Effects, Step

say = Template("results/coefficients")

MOST_TERMS = 8  # that get a sentence each
MOST_VALUES = 4  # uncertain estimates that are given with their intervals
MOST_LEVELS = 6
UNSCALED = (Link.IDENTITY, Link.UNKNOWN)
WEAK = 0.05  # a conditional average with less weight than this behind it is not interpreted


class WrittenEstimate(NamedTuple):
    name: str
    measure: str
    value: str
    lower: str
    upper: str


def of_coefficients(result: AveragedCoefficients) -> Iterator[Statement]:
    columns, values, null = result.columns, result.values, result.null_value
    slopes = np.array([not column.is_intercept for column in columns])
    curves = np.array([in_basis(column) for column in columns])
    said = (slopes | ~slopes.any()) & ~curves
    weak = said & (result.weight < WEAK) & (not result.full)
    # The sign of a curve's or a distribution's parameter is not a finding.
    unclear = (
        (values.lower <= null)
        & (null <= values.upper)
        & (result.example.spec.form not in PARAMETRIC)
    )
    estimates = _estimates(result)
    found = list(_findings(result, estimates, np.flatnonzero(said & ~weak & ~unclear).tolist()))
    if items := [estimates[at] for at in np.flatnonzero(said & ~weak & unclear)]:
        block = "uncertain" if len(items) <= MOST_VALUES else "many_uncertain"
        found.append(say(block, items=items, null=f"{null:g}", interval=result.interval_name))
    for at, statement in enumerate(found):
        yield statement.with_values(
            average="" if at or len(result.parent) == 1 else result.average_name
        )
    if weak.any():
        names = [estimates[at].name for at in np.flatnonzero(weak)]
        yield say("weak", names=names, weight=share(float(result.weight[weak].max())))
    if curves.any():
        terms = (
            spoken_term(result.labels, columns[at].term) for at in np.flatnonzero(curves).tolist()
        )
        yield say("curves", terms=list(dict.fromkeys(terms)))
    yield from noted(result.omission_notes(), Scope.SHARED)


def _estimates(result: AveragedCoefficients) -> list[WrittenEstimate]:
    labels, found = result.labels, []
    plain = "Exponentiated coefficient" if result.ratio else result.measure
    if result.example.spec.form in PARAMETRIC:
        plain = "Estimate"
    texts = labels.columns(result.columns, parts=True)
    for row, (column, kind) in enumerate(zip(result.columns, result.kinds, strict=True)):
        name = _name(column, texts[row], labels)
        found.append(
            WrittenEstimate(name, (kind.value if kind else plain).lower(), *result.written(row))
        )
    return found


def _name(column: Column, text: str, labels: Labels) -> str:
    """Words where the user gave them, and otherwise the table's text in quotation marks."""
    factors = column.term.factors
    pairs = zip(factors, column.suffixes or [""] * len(factors), strict=True)
    words = [_word(factor, suffix, labels) for factor, suffix in pairs]
    if words and all(words) and column.term.equation == Part():
        return TIMES.join(words)
    return quoted(text) if any(column.suffixes) else spoken_term(labels, column.term)


def _word(factor: Factor, suffix: str | None, labels: Labels) -> str:
    """A variable loses its unit, which would run into the brackets of the estimate."""
    if not factor.variable:
        return ""
    if level := treated_level(suffix):
        return group_name(labels, factor.variable, level) or ""
    return (
        labels.quantity(factor.variable)[0] if not suffix and labels.given(factor.variable) else ""
    )


def _per(estimate: WrittenEstimate, step: Step) -> WrittenEstimate:
    """The table's estimate is for one unit, which need not be the step of the sentence."""
    per = "" if step.size == 1 else " per log unit" if step.kind == "doubling" else " per unit"
    return estimate._replace(measure=estimate.measure + per)


def _findings(
    result: AveragedCoefficients, estimates: Sequence[WrittenEstimate], rows: list[int]
) -> Iterator[Statement]:
    """A sentence for each term that can be put in the data's terms, then one for the others."""
    effects, interval = Effects(result), result.interval_name
    sentences, others, previous = 0, [], None
    for _, run in groupby(rows, lambda at: result.columns[at].term.key):
        own = list(run)
        column, several = result.columns[own[0]], len(own) > 1
        subject = (
            effects.subject(column) if sentences < MOST_TERMS and len(own) <= MOST_LEVELS else None
        )
        if not subject or not (step := effects.step(column, several)):
            others += own
            continue
        changes = [
            (effects.change(at, several, step.size), _per(estimates[at], step)) for at in own
        ]
        yield say(
            "difference", subject=subject, again=subject == previous, step=step, interval=interval,
            changes=changes, given=effects.given(column),
        )  # fmt: skip
        sentences, previous = sentences + 1, subject
    if items := [estimates[at] for at in others[:MOST_TERMS]]:
        link = result.example.spec.link
        scale = "" if result.ratio or link in UNSCALED else link_name(link)
        more = len(others) - len(items)
        yield say("values", items=items, interval=interval, more=more, scale=scale)
    for given in ("means", "zero"):
        if main := [at for at in others[:MOST_TERMS] if effects.given(result.columns[at]) == given]:
            yield say("provided", names=[estimates[at].name for at in main], given=given)
