"""The findings of tests of a model's terms, or of a sequence of nested models."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ...inference.results.nested import NestedSequence
from ...inference.results.term_tests import TermTests
from ...inference.wald import Statistic
from ...render.cells import write_number
from ...render.words import equals, figure, probability, quoted
from ...selection.phrases import spoken_term
from ..statements import Statement, Template, noted

say = Template("results/term_tests")


def of_term_tests(result: TermTests) -> Iterator[Statement]:
    """Interactions come first, as they qualify their main effects."""
    tested = [
        (term, _written(statistic))
        for term, statistic in zip(result.terms, result.statistics, strict=True)
        if not math.isnan(statistic.value)
    ]
    tested.sort(key=lambda pair: -len(pair[0].factors))
    if tested:
        items = [(spoken_term(result.labels, term), written) for term, written in tested]
        yield say("terms", items=items)
    yield from noted(result.omission_notes())


def of_sequence(result: NestedSequence) -> Iterator[Statement]:
    first, *names = map(quoted, result.called(result.names))
    written = [_written(Statistic(test.statistic, test.df)) for test in result.tests]
    yield say("sequence", first=first, items=list(zip(names, written, strict=True)))
    yield from noted(result.remarks())


def _written(statistic: Statistic) -> str:
    value, df, df_resid = statistic
    if math.isinf(df_resid):
        value, df_resid = value * df, math.nan
    name = f"χ²({figure(df)})"
    if not math.isnan(df_resid):
        name = f"𝐹({figure(df)}, {f'{df_resid:,.1f}'.removesuffix('.0')})"
    return f"{name} = {write_number(value, 2)}, 𝑃 {equals(probability(statistic.pvalue))}"
