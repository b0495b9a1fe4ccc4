"""Marginal means, slopes, contrasts and functions of the parameters."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...averaging.results.functions import AveragedFunction
from ...averaging.results.marginal import CONTRAST, Contrasts, MarginalMeans
from ...averaging.results.quantity import group_name, groups_of
from ...render.words import probability, quoted
from ..statements import Scope, Statement, Template
from .predictions import MOST_VALUES, Value, held_settings, lines_of, values_of, where
from .predictions import say as say_of_predictions

say = Template("results/marginal")
MOST_PAIRS, MOST_GROUPS = 6, 4  # in one sentence, and of such sentences


class Compared(NamedTuple):
    value: str
    lower: str
    upper: str
    pvalue: str
    where: str


def of_means(result: MarginalMeans) -> Iterator[Statement]:
    yield from values_of(result)
    yield from _settings(result)


def of_contrasts(result: Contrasts) -> Iterator[Statement]:
    axes = result.axes
    others, groups = axes.drop(columns=CONTRAST), [np.sort(g) for g in lines_of(axes, CONTRAST)]
    pairs, sign = result.pairs, " relative to " if result.ratio else " minus "
    # Words can stand alone once their factor is named, but a number needs its variable beside it.
    bare = len(result.compared) == 1 and not any(
        text[:1].isdigit() or group_name(result.labels, result.compared[0], level)
        for (text, _), level in zip(pairs, result.settings[result.compared[0]], strict=True)
    )
    quantity = result.between_levels if bare else result.quantity
    common = {"quantity": quantity, "interval": result.interval_name}

    def compared(row: int, placed: bool = False) -> Compared:
        pvalue = np.nan if result.pvalues is None else result.pvalues[row]
        pair = sign.join(pairs[row] if bare else _groups(result, row))
        words = [pair, where(result, others, row) if placed else ""]
        value, lower, upper = result.written(row)
        written = "" if np.isnan(pvalue) else probability(pvalue)
        return Compared(value, lower, upper, written, " ".join(filter(None, words)))

    if len(groups) <= MOST_GROUPS and max(map(len, groups)) <= MOST_PAIRS:
        for number, rows in enumerate(groups):
            place = where(result, others, rows[0])
            items = [compared(row) for row in rows]
            yield say("contrasts", pairs=items, at=place, again=number > 0, **common)
    else:
        values, null = result.values, result.null_value
        distance = np.abs(np.log(values.estimate) if result.ratio else values.estimate)
        yield say(
            "many_contrasts", total=len(result), null="1" if result.ratio else "zero",
            clear=int(((values.lower > null) | (values.upper < null)).sum()),
            largest=compared(int(distance.argmax()), placed=True), **common,
        )  # fmt: skip
    yield from _settings(result)


def _groups(result: Contrasts, row: int) -> list[str]:
    """A contrast's two levels, in words that need no other mention of their factors."""
    assert result.reference is not None
    labels, ends = result.labels, []
    for frame in (result.settings, result.reference):
        levels = {name: frame[name].iloc[row] for name in result.compared}
        numbers = [name for name in levels if name not in result.factors]
        ends.append(groups_of(labels, levels, numbers))
    return ends


def _settings(result: MarginalMeans) -> Iterator[Statement]:
    settings = held_settings(result)
    if result.averaged_over:
        yield say("averaged_over", Scope.SHARED, levels=result.averaged_levels, settings=settings)
    elif settings:
        yield say_of_predictions("held", Scope.SHARED, settings=settings)


def of_function(result: AveragedFunction) -> Iterator[Statement]:
    def value(row: int) -> Value:
        name = result.names[row]
        place = result.labels.given(name) or (quoted(name) if isinstance(name, str) else "")
        estimate, lower, upper = result.written(row)
        return Value(estimate, lower, upper, f"for {place}" if place and name != "value" else "")

    common = {"averaged": len(result.parent) > 1, "interval": result.interval_name}
    if len(result) <= MOST_VALUES:
        yield say("function", values=[value(row) for row in range(len(result))], **common)
    else:
        extremes = result.values.estimate.argmin(), result.values.estimate.argmax()
        ends = [value(int(row)) for row in extremes]
        yield say("function_range", total=len(result), ends=ends, **common)
