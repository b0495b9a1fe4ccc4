"""Sorting results into analyses."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence

from ...model.labels import Labels
from ...render.panels import Panels
from ...render.result import Result
from ...render.words import quoted
from ...selection.naming import Labelled
from ..analyses import Analysis, AnalysisPart
from ..parts import parts_of, table_of
from ..topics import UNRANKED, methods_of
from .ranking import of_models, of_ranking, of_table

_WORDS = re.compile(r"[a-z ]*[aeiouy][a-z ]*", re.IGNORECASE)  # as "site" is, and "spp" is not


def analyses_of(results: Sequence[Result]) -> list[Analysis]:
    """One for each ranking, or each set of panels, with whatever was computed from it."""
    every = [(at, *part) for at, result in enumerate(results) for part in parts_of(result)]
    tables = (table_of(each) for _, _, each in every if each.topic not in UNRANKED)
    rankings = [table.ranking for table in tables if table is not None]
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
            design = () if table is None else (of_models if is_test else of_ranking)(table)
            parts[key] = AnalysisPart(heading, list(design))
            analyses.setdefault(at, Analysis([], _what_parts_are(results[at]))).parts.append(
                parts[key]
            )
        if table is not None and not is_test:
            parts[key].rest += of_table(table)
        parts[key].rest += methods_of(result)
    return [analyses[at] for at in sorted(analyses)]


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
