"""Which models were compared."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import filterfalse

import numpy as np

from ...errors import loosely
from ...model.fit import Fit
from ...model.notation import each_term_once, split
from ...model.spec import Form
from ...model.terms import Role
from ...render.words import quoted
from ...selection.facts import GroupingPlan, LagPlan, OrderPlan, SubsetPlan
from ...selection.naming import is_formula, is_named_by_label, is_setting, survey_notation
from ...selection.phrases import named, needed_terms, spoken_term, spoken_terms
from ..statements import Statement, Template
from .models import ComparedModels
from .stages import BESIDE_FIXED, Aspect
from .traits import distribution_of, terms_of

say = Template("methods/candidates")
MOST_LISTED = 8  # models whose names already give their terms
MOST_DEFINED = 40  # models whose names do not
SURVEYED = (Role.MEAN, Role.DETECTION)
ITALIC = {"p": "𝑝", "q": "𝑞", "P": "𝑃", "Q": "𝑄"}


def candidates(compared: ComparedModels) -> Iterator[Statement]:
    search, labels = compared.ranking.search, compared.labels
    match search.plan if search else None:
        case SubsetPlan() as plan:
            yield say(
                "subsets",
                terms=[spoken_term(labels, term) for term in plan.terms if term not in plan.fixed],
                fixed=[spoken_term(labels, term) for term in plan.fixed],
                margins=plan.has_margins,
                fewest=plan.min_terms,
                most=plan.max_terms,
                correlation=plan.max_correlation,
                ruled=plan.ruled,
                needs=needed_terms(labels, plan.needs),
                exempted=plan.exempted,
            )
        case OrderPlan() as plan:
            seasonal = plan.differencing.period > 0
            orders = [
                (ITALIC[k], *_span(v)) for k, v in plan.orders.items() if seasonal or k.islower()
            ]
            yield say(
                "orders", orders=orders, differencing=plan.differencing, regressors=plan.regressors,
                constants=sorted(set(plan.constants)), drift=any(plan.differencing[:2]),
            )  # fmt: skip
        case LagPlan() as plan:
            yield say("lags", lags=_span(plan.lags), series=[named(labels, s) for s in plan.series])
        case GroupingPlan() as plan:
            pooled = compared.fits[0].estimates  # the model with one mean for all the levels
            others = spoken_terms(labels, (c.term for c in pooled.columns)) if pooled else ()
            yield say("groupings", factor=spoken_term(labels, plan.factor), others=others)
        case _:
            yield from _listed(compared)
    if search and search.pruned:
        yield say("pruned")
    if search and search.kept:
        yield say("kept", kept=search.kept)


def _span(values: Sequence[int]) -> tuple[tuple[str, ...], bool]:
    """The values, and whether they are a run that its ends describe."""
    return tuple(map(str, values)), len(values) > 2 and values[-1] - values[0] == len(values) - 1


def _listed(compared: ComparedModels) -> Iterator[Statement]:
    fits, labels = compared.fits, compared.labels
    keys = compared.ranking.models.names(np.arange(len(fits)))
    if not any(fit.label for fit in fits):
        return
    if compared.varied in BESIDE_FIXED:
        yield _alternatives(compared, keys)
        return
    by_formula = all(is_named_by_label(key, fit.label) for key, fit in zip(keys, fits, strict=True))
    if compared.all_are(Form.CURVE) and any(map(labels.given, keys)):
        by_formula = False  # the labels are the curves' equations, which the methods must keep
    if len(fits) > (MOST_LISTED if by_formula else MOST_DEFINED):
        pieces = (piece for fit in fits if is_formula(fit) for piece in _pieces(fit, compared))
        terms = [term for piece in dict.fromkeys(pieces) for term in piece.split(" + ")]
        yield say("tabled", terms=[term for term in dict.fromkeys(terms) if term != "1"])
        return
    names = compared.names.at(np.arange(len(fits)))
    entries = []
    for key, name, fit in zip(keys, names, fits, strict=True):
        own = is_named_by_label(key, fit.label)
        defined = fit.label and not own or "~" in key and labels.given(key)
        terms_text = _definition(fit, compared) if defined else ""
        entries.append((quoted(name), terms_text, fit.spec.counts_events))
    yield say("listed", models=entries)


def _alternatives(compared: ComparedModels, keys: Sequence[str]) -> Statement:
    """Models with the same fixed effects are listed by what does differ."""
    entries = []
    for at, (key, fit) in enumerate(zip(keys, compared.fits, strict=True)):
        text = distribution_of(fit) if compared.varied is Aspect.DISTRIBUTION else ""
        name = compared.names.at(np.array([at]))[0]
        obvious = text and (
            loosely(name.replace("_", " ")) == loosely(text) or is_named_by_label(key, fit.label)
        )
        entries.append((text, "" if obvious else quoted(name)))
    if len(set(entries)) < len(entries):
        entries = [(text, compared.names.quoted(at)) for at, (text, _) in enumerate(entries)]
    plain = [compared.names.quoted(at) for at, fit in enumerate(compared.fits) if not fit.random]
    return say(
        "alternatives",
        models=entries,
        plain=plain if plain and compared.varied is Aspect.RANDOM else (),
    )


def _definition(fit: Fit, compared: ComparedModels) -> str:
    if fit.spec.surveyed:
        return survey_notation(fit, compared.labels)
    if is_formula(fit):
        return " + ".join(_pieces(fit, compared))
    if terms_of(fit, Role.SHAPE):  # which have a sentence of their own
        terms = dict.fromkeys(term for term in terms_of(fit, Role.MEAN) if term.factors)
        columns = fit.estimates.columns if fit.estimates else ()
        has_mean = any(column.term.equation.role is Role.MEAN for column in columns)
        return " + ".join(compared.labels.terms(list(terms))) or ("1" if has_mean else "")
    # A label that is no formula, such as "log-normal", has no operators to be rewritten.
    has_terms = fit.spec.form is not Form.LATENT and (fit.submodels or " + " in fit.label)
    return compared.labels.formula(fit.label) if has_terms else fit.label


def _pieces(fit: Fit, compared: ComparedModels) -> list[str]:
    """The fixed terms of its mean. The rest of a formula has sentences of its own."""
    if fit.spec.surveyed:
        return compared.labels.terms(
            list(dict.fromkeys(t for r in SURVEYED for t in terms_of(fit, r) if t.factors)),
            parts=True,
        )
    left, *_, right = split(split(fit.label, ",")[0], "~")
    kept = filterfalse(is_setting, split(each_term_once(split(right, "|")[0]), "+")[::2])
    written = [compared.labels.formula(piece) for piece in kept] or ["1"]
    if compared.ranking.models.comparison.scales:
        written[0] = f"{compared.labels.formula(left)} ~ {written[0]}"
    return written
