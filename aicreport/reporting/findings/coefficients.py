"""What the text says of a table of coefficients: effects where the models can predict them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...averaging.results.coefficients import AveragedCoefficients, CoefficientNote
from ...averaging.results.equations import in_basis, zero_link
from ...averaging.results.quantity import link_name
from ...model.spec import Link
from ...model.terms import Column, Part, Role, Term
from ...render.words import quoted, share
from ...selection.ambiguity import Reason
from ...selection.phrases import spoken_term
from ..statements import Scope, Statement, Template, noted
from .comparisons import MOST_LEVELS, PARAMETRIC, SUPPORTED, PartEffects, scale_of
from .effects import MOST_UNCERTAIN, EffectWriter

say = Template("results/coefficients")

MOST_VARIABLES = 12  # of one part, whose effects are worked out
MOST_VALUES = 8  # coefficients in one sentence
BARE = ("values", "uncertain", "many_uncertain")  # the blocks that quote coefficients
UNSCALED = (Link.IDENTITY, Link.UNKNOWN)
WEAK = 0.05  # a conditional average with less weight than this behind it is not interpreted
WEIGHTLESS = 1e-6  # and a full average with less than this is zero to any precision


class WrittenEstimate(NamedTuple):
    name: str
    measure: str
    value: str
    lower: str
    upper: str


def of_coefficients(result: AveragedCoefficients) -> Iterator[Statement]:
    slopes = [at for at, column in enumerate(result.columns) if not column.is_intercept]
    by_part: dict[Part, list[int]] = {}
    for at in slopes or range(len(result)):
        by_part.setdefault(result.columns[at].term.equation, []).append(at)
    statements = [each for part, rows in by_part.items() for each in _of_part(result, part, rows)]
    for at, statement in enumerate(statements):
        first = at == 0 and len(result.parent) > 1
        yield statement.with_values(average=result.average_name if first else "")
    # What a linear coefficient means beside a curve matters only where a coefficient is quoted.
    quoted_bare = any(each.template == say.name and each.block in BARE for each in statements)
    for note in result.omission_notes():
        if len(result.parent) == 1 and note.values[1:] == (Reason.UNIDENTIFIED.value,):
            yield say("unidentified", names=note.values[0])
        elif quoted_bare or note.code is not CoefficientNote.FUNCTIONS:
            yield from noted([note], Scope.SHARED)


def _of_part(result: AveragedCoefficients, part: Part, rows: list[int]) -> Iterator[Statement]:
    if (scale := scale_of(part, result.fits)) is None:
        yield from _bare(result, part, rows)
        return
    effects, columns = PartEffects(result, scale), result.columns
    terms = list(dict.fromkeys(columns[at].term for at in rows))
    separable = [term for term in terms if term.factors and effects.is_separable(term)]
    names = list(dict.fromkeys(name for term in separable for name in effects.names(term)))
    least = WEIGHTLESS if result.full else WEAK
    weak = [name for name in names if effects.weight(name) < least]
    wide = [name for name in names if len(effects.levels(name) or ()) > MOST_LEVELS]
    # An infinite coefficient leaves a difference through a link with no valid standard error.
    unsafe = {n for c in result.left_out for n in c.term.variables} if scale.through_link else ()
    wanted = [name for name in names if name not in (*weak, *wide, *unsafe)]
    wanted, beyond = _foremost(result, rows, wanted)
    estimated = {name: each for name in wanted if (each := effects.effects(name))}
    yield from EffectWriter(effects).statements([e for each in estimated.values() for e in each])

    settled = {*estimated, *weak, *wide, *beyond}
    crossed = [{e.variable, *e.context.cells[0]} for each in estimated.values() for e in each]
    unsaid = [term for term in terms if not _is_within(effects, term, crossed)]
    covered = [t for t in unsaid if t in separable and settled >= set(effects.names(t))]
    yield from _bare(
        result, part, [at for at in rows if columns[at].term in {*unsaid} - {*covered}]
    )
    interactions = [
        t for t in covered if effects.names(t)[1:] and not {*effects.names(t)} & {*weak}
    ]
    crossings = {frozenset(effects.names(term)): term for term in interactions}.values()
    weights = {spoken_term(result.labels, t): effects.weight(*effects.names(t)) for t in crossings}
    if minor := [(name, share(weight)) for name, weight in weights.items() if weight < SUPPORTED]:
        yield say("minor_interactions", items=minor[:MOST_VALUES], more=len(minor[MOST_VALUES:]))
    tabled = [_named(result, name, part) for name in (*wide, *beyond) if name not in weak]
    if tabled := tabled + [name for name, weight in weights.items() if weight >= SUPPORTED]:
        yield say("tabled", names=tabled)
    if weak:
        weight = share(max(map(effects.weight, weak)))
        yield say("weak", names=[_named(result, name, part) for name in weak], weight=weight)


def _named(result: AveragedCoefficients, variable: str, part: Part) -> str:
    return spoken_term(result.labels, Term(Term.named(variable).factors, part))


def _foremost(
    result: AveragedCoefficients, rows: list[int], names: list[str]
) -> tuple[list[str], list[str]]:
    """Of many variables, those whose coefficients are furthest from zero; and the others."""
    values = result.values
    with np.errstate(all="ignore"):
        centres = np.log(values.estimate) if result.ratio else values.estimate
        scores = np.nan_to_num(np.abs(centres / values.se))

    def score(name: str) -> float:
        return max(scores[at] for at in rows if name in result.columns[at].term.variables)

    kept = sorted(names, key=score, reverse=True)[:MOST_VARIABLES]
    return [name for name in names if name in kept], [name for name in names if name not in kept]


def _is_within(effects: PartEffects, term: Term, crossed: Sequence[set[str]]) -> bool:
    """Whether an effect was given within the cells of all of its variables."""
    names = set(effects.names(term))
    return bool(names) and effects.is_separable(term) and any(names <= each for each in crossed)


def _bare(result: AveragedCoefficients, part: Part, rows: list[int]) -> Iterator[Statement]:
    """Coefficients as the table has them, with no claim about the response."""
    columns, values, null = result.columns, result.values, result.null_value
    curves = [at for at in rows if in_basis(columns[at])]
    weak = [at for at in rows if at not in curves and result.weight[at] < WEAK and not result.full]
    rows = [at for at in rows if at not in (*curves, *weak)]
    # The sign of a curve's or a distribution's parameter is not a finding.
    signed = result.example.spec.form not in PARAMETRIC
    unclear = [at for at in rows if signed and values.lower[at] <= null <= values.upper[at]]
    estimates, interval = _estimates(result), result.interval_name
    if clear := [estimates[at] for at in rows if at not in unclear]:
        items, scale = clear[:MOST_VALUES], _scale_name(result, part)
        yield say(
            "values", items=items, interval=interval, more=len(clear[MOST_VALUES:]), scale=scale
        )
    if items := [estimates[at] for at in unclear]:
        block = "uncertain" if len(items) <= MOST_UNCERTAIN else "many_uncertain"
        yield say(block, items=items, null=f"{null:g}", interval=interval)
    every = result.every_column
    if margins := [at for at in rows if _has_interactions(columns[at], every)]:
        centred = result.at_means and all(columns[at] in result.conditional for at in margins)
        yield say("provided", names=[estimates[at].name for at in margins], centred=centred)
    if weak:
        names = [estimates[at].name for at in weak]
        yield say("weak", names=names, weight=share(float(result.weight[weak].max())))
    if terms := dict.fromkeys(spoken_term(result.labels, columns[at].term) for at in curves):
        yield say("curves", terms=list(terms))


def _has_interactions(column: Column, every: Sequence[Column]) -> bool:
    return not column.is_intercept and any(column.term.is_margin_of(c.term) for c in every)


def _scale_name(result: AveragedCoefficients, part: Part) -> str:
    spec = result.example.spec
    if result.ratio:
        return ""
    if part.role is Role.ZERO:
        return zero_link(spec)
    if part.role is Role.DETECTION:
        return link_name(Link.LOGIT)
    of_mean = part.role in (Role.MEAN, Role.CATEGORY)
    return link_name(spec.link) if of_mean and spec.link not in UNSCALED else ""


def _estimates(result: AveragedCoefficients) -> list[WrittenEstimate]:
    plain = "Exponentiated coefficient" if result.ratio else result.measure
    if result.example.spec.form in PARAMETRIC:
        plain = "Estimate"
    texts, estimates = result.labels.columns(result.columns, parts=True), []
    for row, (column, kind) in enumerate(zip(result.columns, result.kinds, strict=True)):
        measure = (kind.value if kind else plain).lower()
        if result.ratio and result.scaling:
            measure += " per standard deviation"
        name = _name(result, column, texts[row])
        estimates.append(WrittenEstimate(name, measure, *result.written(row)))
    return estimates


def _name(result: AveragedCoefficients, column: Column, text: str) -> str:
    return quoted(text) if any(column.suffixes) else spoken_term(result.labels, column.term)
