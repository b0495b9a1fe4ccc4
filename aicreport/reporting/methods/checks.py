"""How a model was checked."""

from __future__ import annotations

from collections.abc import Iterator

from ...checking.result import LEVEL, Checks
from ...model.spec import Measure
from ...render.words import joined, percent
from ...selection.phrases import named
from ..statements import Scope, Statement, Template

say = Template("methods/checks")


def of_checks(result: Checks) -> Iterator[Statement]:
    tests, residuals = result.tests, result.plotted.quantile is not None
    yield say(
        "checked", model=result.model, role=result.chosen_as,
        quantile=any(test.key == "uniformity" for test in tests),
        mixed=result.fit.random is not None and residuals, seed=result.seed,
        discrete=result.fit.spec.measure is not Measure.DENSITY, random=result.random,
    )  # fmt: skip
    described = [(test.problem, test.method, test.citation) for test in tests]
    yield say("tests", glossary=described, known=())
    if result.series_groups:
        yield say("within", groups=joined(named(result.labels, g) for g in result.series_groups))
    if len(tests) > 1:
        yield say("holm", Scope.GENERAL, level=percent(LEVEL))
    if result.collinearity or result.influence:
        yield say(
            "screens", vif=result.collinearity is not None, cook=bool(result.influence),
            groups=len(result.influence) > 1,
        )  # fmt: skip
