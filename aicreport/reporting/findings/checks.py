"""What the checks of a model found."""

from __future__ import annotations

from collections.abc import Iterator

from ...checking.result import LEVEL, Checks
from ...model.diagnostics import Diagnostic
from ...render.cells import write_number
from ...render.words import probability
from ..statements import Statement, Template

say = Template("results/checks")


def _statistic(test: Diagnostic) -> str:
    return (
        test.detail
        or f"{test.symbol} = {write_number(test.statistic, 2 + (abs(test.statistic) < 1))}"
    )


def of_checks(result: Checks) -> Iterator[Statement]:
    rows = list(zip(result.tests, result.adjusted, strict=True))
    common = {"model": result.model, "role": result.chosen_as, "adjusted": len(rows) > 1}
    failures = [
        (result.finding(test), _statistic(test), probability(p)) for test, p in rows if p < LEVEL
    ]
    if failures:
        yield say("failed", failures=failures, **common)
    # A test that fails alone, but not among the others, is no absence of evidence.
    doubtful = [
        (result.finding(test), probability(test.pvalue), probability(p))
        for test, p in rows
        if test.pvalue < LEVEL <= p
    ]
    if calm := [test for test in result.tests if test.pvalue >= LEVEL]:
        problems, least = [t.problem for t in calm], probability(min(t.pvalue for t in calm))
        yield say("no_evidence", problems=problems, p=least, first=not failures, **common)
    if doubtful:
        yield say("doubtful", findings=doubtful, first=not failures and not calm, **common)
    for caution, _ in result.cautions():
        yield say("caution", text=caution)
