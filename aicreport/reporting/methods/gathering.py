"""Sorting results into analyses."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Sequence

from ...checking.result import Checks
from ...model.fit import Fit
from ...model.labels import Labels
from ...render.panels import Panels
from ...render.result import Result
from ...render.words import quoted
from ...selection.naming import Labelled
from ...selection.overdispersion import Overdispersion
from ...selection.ranking import Ranking
from ...selection.table import SelectionTable
from ..analyses import Analysis, AnalysisPart
from ..parts import FinalModel, are_one_model, final_model, parts_of, table_of
from ..statements import Statement
from ..topics import UNRANKED, methods_of
from .averages import of_coefficients, of_spreads
from .ranking import fit_measures, of_criterion, of_measures, of_models, of_ranking, of_table
from .stages import Stage, stages_of

_WORDS = re.compile(r"[a-z ]*[aeiouy][a-z ]*", re.IGNORECASE)  # as "site" is, and "spp" is not


def analyses_of(results: Sequence[Result]) -> list[Analysis]:
    """One for each ranking, or each set of panels, with whatever was computed from it."""
    every = [(at, *part) for at, result in enumerate(results) for part in parts_of(result)]
    ranked = [(heading, table_of(each)) for _, heading, each in every if each.topic not in UNRANKED]
    rankings = [table.ranking for _, table in ranked if table is not None]
    stages = stages_of([table for heading, table in ranked if table is not None and not heading])
    every = [entry for entry in every if not _is_applied(entry[2], rankings)]
    parts: dict[Hashable, AnalysisPart] = {}
    analyses: dict[int, Analysis] = {}
    # Panels come first, so that a result from one of their parts joins them.
    for at, heading, result in sorted(every, key=lambda entry: not entry[1]):
        given = results[at]
        table, is_test = table_of(result), result.topic in UNRANKED
        if isinstance(result, Checks) and (checked := _holding(result.fit, heading, ranked)):
            table, is_test = checked, False  # the check belongs with the ranking of its model
        elif is_test and rankings:  # such tests share a paragraph, and leave the models to those
            table, at = None, at + len(results)  # and so they follow those
        key = heading if table is None else id(table.ranking)
        if key not in parts:
            parts[key] = AnalysisPart(heading, _design(table, is_test, stages))
            analyses.setdefault(at, Analysis([], _what_parts_are(given))).parts.append(parts[key])
        if table is not None and result.topic not in UNRANKED:
            parts[key].rest += of_table(table)
        parts[key].rest += methods_of(result)
        if (model := final_model(result)) is not None:
            parts[key].rest += _of_final_model(model, shows_criterion=model is not result)
    return [analyses[at] for at in sorted(analyses)]


def _holding(
    fit: Fit, heading: str, ranked: Sequence[tuple[str, SelectionTable | None]]
) -> SelectionTable | None:
    """The first table under that heading that has the model, or was searched from it."""
    tables = (table for name, table in ranked if table is not None and name == heading)
    return next(
        (t for t in tables if any(are_one_model(fit, f) for f in t.ranking.models.examples())), None
    )


def _is_applied(result: Result, rankings: Sequence[Ranking]) -> bool:
    """Whether it is an estimate of ĉ that a ranking uses, and so describes."""
    return isinstance(result, Overdispersion) and any(
        isinstance(used := ranking.c_hat, Overdispersion)
        and (used, used.model, used.method) == (result, result.model, result.method)
        for ranking in rankings
    )


def _design(
    table: SelectionTable | None, is_test: bool, stages: dict[int, Stage]
) -> list[Statement]:
    if table is None:
        return []
    return list(of_models(table) if is_test else of_ranking(table, stages.get(id(table.ranking))))


def _of_final_model(model: FinalModel, *, shows_criterion: bool) -> Iterator[Statement]:
    if shows_criterion:
        yield from of_criterion(model.parent)
    if (coefficients := model.coefficients) is not None:
        yield from of_coefficients(coefficients)
    yield from of_spreads(model)
    yield from of_measures(model.parent, fit_measures(model.parent))


def _what_parts_are(result: Result) -> tuple[str, ...]:
    if not isinstance(result, Panels):
        return ()
    first = result.styled_parts()[0]
    labels = first.labels if isinstance(first, Labelled) else Labels()
    return tuple(
        labels.variable(name)
        if labels.given(name) or _WORDS.fullmatch(name)
        else f"value of {quoted(name)}"
        for name in result.by
    )
