"""One model: its effects, the spread of its random effects, and how much it explains."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...averaging.results.quantity import link_name
from ...fitting.results import FittedModel
from ...model.random import CORRELATION, SD, Component
from ...model.spec import Link
from ...model.standardised import scalings_of
from ...model.terms import Column
from ...regression.components import Interval
from ...render.cells import decimals, write_number
from ...render.words import percent, quoted
from ...selection.phrases import spoken, spoken_term
from ..methods.ranking import fit_measures
from ..parts import FinalModel
from ..statements import Statement, Template
from .coefficients import of_coefficients
from .correlation import of_correlation
from .ranking import goodness

say = Template("results/final")
FIGURES = 3  # of an SD or a dispersion
VANISHED = 1e-6  # what a search for a variance of zero leaves of its SD
RUN_OFF = 15.0  # the logarithm of a dispersion with no interval, which a note says is at its edge


class Spread(NamedTuple):
    quantity: str
    effects: tuple[str, ...]  # an intercept is an empty text
    group: str
    value: str
    lower: str = ""
    upper: str = ""


def of_final_model(model: FinalModel, *, with_effects: bool) -> Iterator[Statement]:
    if with_effects and (coefficients := model.coefficients) is not None:
        yield from of_coefficients(coefficients)
    fit, interval = model.fit, f"{percent(model.level)} CI"
    spreads = [_spread(each, model) for each in _intervals(model)]
    spreads = [spread for spread in spreads if spread.value]
    if random := [spread for spread in spreads if spread.group]:
        scale = "" if fit.spec.link in (Link.IDENTITY, Link.UNKNOWN) else link_name(fit.spec.link)
        yield say("random", items=random, interval=interval, scale=scale)
    if others := [spread for spread in spreads if not spread.group]:
        yield say("parameters", items=others, interval=interval)
    yield from of_correlation(model.parent)
    yield from goodness(model.parent, fit_measures(model.parent))


def _intervals(model: FinalModel) -> Sequence[Interval]:
    fit, kind = model.fit, "mata" if model.profiled else "wald"
    if isinstance(fit.result, FittedModel):
        intervals, correlation = (
            fit.result.intervals(model.level, interval=kind),
            fit.spec.correlation,
        )
        # Those of correlated errors come last, and have a sentence of their own.
        return intervals[: len(intervals) - len(correlation.parameters if correlation else ())]
    components = fit.random.components(fit.solution().parameters[0]) if fit.random else ()
    return [Interval(component, math.nan, math.nan) for component in components]


def _spread(interval: Interval, model: FinalModel) -> Spread:
    labels = model.labels
    component, limits = interval.component, (interval.lower, interval.upper)
    bounded = bool(np.isfinite(limits).all())
    digits = _digits(component, bounded)
    at_edge = component.block is None and not math.exp(-RUN_OFF) < component.value < math.exp(
        RUN_OFF
    )
    effects = ("" if c.is_intercept else _effect(c, model) for c in component.effects)
    grouping = component.block.grouping if component.block else ()
    return Spread(
        component.quantity.name,
        tuple(effects),
        " × ".join(spoken(labels, name) for name in grouping),
        "" if at_edge and not bounded else write_number(component.value, digits),
        *(write_number(limit, digits, True) if bounded else "" for limit in limits),
    )


def _effect(column: Column, model: FinalModel) -> str:
    labels, term = model.labels, column.term
    name = quoted(labels.column(column)) if any(column.suffixes) else spoken_term(labels, term)
    scaled = {key for key, (_, each) in scalings_of([model.fit]).items() if not each.binary}
    return f"standardised {name}" if scaled & term.members else name


def _digits(component: Component, bounded: bool) -> int:
    """An SD at the edge of its range is zero, whatever rounding has left of it."""
    if component.quantity == CORRELATION:
        return 2
    vanished = component.quantity == SD and not bounded and component.value < VANISHED
    return 0 if vanished else decimals(component.value, FIGURES)
