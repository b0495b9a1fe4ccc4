"""How a model's terms, or a sequence of nested models, were tested."""

from __future__ import annotations

from collections.abc import Iterator

from ...inference.results.nested import NestedSequence
from ...inference.results.term_tests import TermTests
from ...model.pivots import DfMethod
from ...render.cells import write_number
from ...render.words import quoted
from ..statements import Statement, Template

say = Template("methods/term_tests")


def of_term_tests(result: TermTests) -> Iterator[Statement]:
    method = result.df_method
    yield say(
        "terms",
        kind=result.kind.value,
        interactions=any(len(term.factors) > 1 for term in result.terms),
        robust=result.robust,
        c_hat=write_number(result.c_hat, 2) if result.c_hat > 1 else "",
        satterthwaite=method is DfMethod.SATTERTHWAITE,
        between_within=method is DfMethod.BETWEEN_WITHIN,
        clusters=method is DfMethod.CLUSTERS,
    )


def of_sequence(result: NestedSequence) -> Iterator[Statement]:
    yield say(
        "sequence",
        names=list(map(quoted, result.called(result.names))),
        boundary=any(test.pvalue_boundary is not None for test in result.tests),
    )
