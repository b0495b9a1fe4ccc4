"""Tests, resampling and diagnostics."""

from __future__ import annotations

from collections.abc import Iterator

from ...inference.results.bootstrap import SelectionFrequencies
from ...inference.results.focused import FocusedTable
from ...inference.results.nested import NestedTest
from ...inference.results.vif import VarianceInflation
from ...inference.results.vuong import Vuong
from ...render.words import quoted
from ...selection.evidence import Evidence
from ..statements import Scope, Statement, Template, noted

say = Template("methods/tests")


def of_evidence(result: Evidence) -> Iterator[Statement]:
    yield say("evidence", Scope.GENERAL)


def of_bootstrap(result: SelectionFrequencies) -> Iterator[Statement]:
    yield say("bootstrap", nsim=result.nsim, seed=result.seed, units=result.units)
    yield from noted(result.failure_notes())


def of_focused(result: FocusedTable) -> Iterator[Statement]:
    wide = quoted(result.called([result.wide])[0])
    yield say("focused", size=len(result), focus=result.focus_name, wide=wide)


def of_nested(result: NestedTest) -> Iterator[Statement]:
    yield say(
        result.topic, names=list(map(quoted, result.called(result.names))),
        criterion=result.criterion, boundary=result.pvalue_boundary is not None,
        robust=result.robust_df is not None,
    )  # fmt: skip


def of_vuong(result: Vuong) -> Iterator[Statement]:
    yield say("vuong", names=list(map(quoted, result.called(result.names))))


def of_vif(result: VarianceInflation) -> Iterator[Statement]:
    yield say("vif", Scope.GENERAL)
