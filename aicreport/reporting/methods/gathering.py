"""Sorting results into analyses."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Sequence

from ...model.labels import Labels
from ...render.panels import Panels
from ...render.result import Result
from ...render.words import quoted
from ...selection.naming import Labelled
from ...selection.table import SelectionTable
from ..analyses import Analysis, AnalysisPart
from ..parts import FinalModel, final_model, parts_of, table_of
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
    applied = {id(ranking.c_hat) for ranking in rankings}  # their rankings describe these
    every = [entry for entry in every if id(entry[2]) not in applied]
    parts: dict[Hashable, AnalysisPart] = {}
    analyses: dict[int, Analysis] = {}
    # Panels come first, so that a result from one of their parts joins them.
    for at, heading, result in sorted(every, key=lambda entry: not entry[1]):
        table, is_test = table_of(result), result.topic in UNRANKED
        if is_test and rankings:  # such tests share a paragraph, and leave the models to those
            table = None
        key = heading if table is None else id(table.ranking)
        if key not in parts:
            parts[key] = AnalysisPart(heading, _design(table, is_test, stages))
            analyses.setdefault(at, Analysis([], _what_parts_are(results[at]))).parts.append(
                parts[key]
            )
        if table is not None and not is_test:
            parts[key].rest += of_table(table)
        parts[key].rest += methods_of(result)
        if (model := final_model(result)) is not None:
            parts[key].rest += _of_final_model(model, shows_criterion=model is not result)
    return [analyses[at] for at in sorted(analyses)]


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
