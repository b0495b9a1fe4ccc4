"""The estimated correlation of the best model's errors."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from ...fitting.results import FittedModel
from ...model.correlation import ALPHA, LAMBDA, NUGGET, RANGE, RHO
from ...model.random import Interval
from ...render.cells import decimals, write_number
from ...render.words import percent, quoted
from ...selection.naming import ModelNames
from ...selection.phrases import named
from ...selection.table import SelectionTable
from ..statements import Statement, Template

say = Template("results/correlation")
LEVEL = 0.95
ROLES = {RHO: "rho", RANGE: "range", NUGGET: "nugget", LAMBDA: "lambda", ALPHA: "alpha"}
MOST_DECIMALS = 8


class WrittenParameter(NamedTuple):
    """It has no limits at the edge of its range. One with no ``role`` goes by its name."""

    role: str
    name: str
    value: str
    lower: str
    upper: str


def of_correlation(table: SelectionTable) -> Iterator[Statement]:
    models, best = table.ranking.models, table.positions[:1]
    correlation = models.examples(best)[0].spec.correlation
    if correlation is None or not correlation.parameters:
        return
    if not isinstance(fitted := models.fit(int(best[0])).result, FittedModel):
        return
    intervals = fitted.intervals(LEVEL)[-len(correlation.parameters) :]
    yield say(
        "estimates",
        best=quoted(ModelNames.of(table).at(best)[0]) if len(table) > 1 else "",
        parameters=list(map(_written, intervals)),
        interval=f"{percent(LEVEL)} CI",
        lag=correlation.lag,
        column=named(table.labels, correlation.columns[0]) if correlation.columns else "",
    )


def _written(interval: Interval) -> WrittenParameter:
    (quantity, value, *_), width = interval.component, interval.upper - interval.lower
    # A size needs figures of its own, and a correlation enough to tell its limits apart.
    if quantity in (RANGE, ALPHA):
        size = max(interval.lower, value / 10) if math.isfinite(interval.lower) else value
    else:
        size = min(width, 0.1) if math.isfinite(width) else 0.1
    digits, can_be_zero = min(decimals([size], 2), MOST_DECIMALS), quantity in (LAMBDA, NUGGET)
    numbers = (write_number(number, digits, not can_be_zero) for number in (value, *interval[1:]))
    return WrittenParameter(ROLES.get(quantity, ""), quantity.name, *numbers)
