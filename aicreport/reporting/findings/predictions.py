"""Averaged predictions and effects: a few values, or the course of a curve."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...averaging.results.predictions import AveragedPredictions
from ...averaging.results.quantity import group_name, groups_of, response_of, setting
from ...kernels import Array
from ...render.words import is_plural, joined, measured, short
from ...selection.phrases import named
from ..statements import Scope, Statement, Template

say = Template("results/predictions")
MOST_VALUES, MOST_CROSSED, FEWEST_CROSSED = 8, 12, 6
MOST_CURVES = 4


class Subject(NamedTuple):
    quantity: str
    named: bool  # it starts with the response's name, and so takes no article
    plural: bool
    kind: str  # the result's topic, or "forecast"
    reference: str  # of an effect
    interval: str
    again: bool = False


class Value(NamedTuple):
    value: str
    lower: str
    upper: str
    where: str = ""


def of_predictions(result: AveragedPredictions) -> Iterator[Statement]:
    yield from values_of(result)
    if settings := held_settings(result):
        yield say("held", Scope.SHARED, settings=settings)


def held_settings(result: AveragedPredictions) -> list[str]:
    labels, held = result.labels, result.held_predictors
    groups = {name: level for name, level in held.items() if group_name(labels, name, level)}
    values = [setting(labels, name, value) for name, value in held.items() if name not in groups]
    return [groups_of(labels, groups), *values] if groups else values


def values_of(result: AveragedPredictions) -> Iterator[Statement]:
    axes, along, subject = result.axes, curve_axis(result), _subject(result)
    curves, rows = lines_of(axes, along) if along else [], result.informative.tolist()
    if (
        len(axes.columns) == 2
        and FEWEST_CROSSED <= len(rows) <= MOST_CROSSED
        and along not in result.along
    ):
        yield from _crossed(result, subject, rows)
    elif len(rows) <= MOST_VALUES and (len(axes.columns) or len(result) == 1):
        yield say("values", what=subject, values=[_value(result, axes, row) for row in rows], at="")
    elif along and len(curves) <= MOST_CURVES:
        is_time = result.times is not None and along == result.inner_axis
        yield from (_survival if is_time else _curves)(result, subject, along, curves)
    else:
        extremes = result.values.estimate.argmin(), result.values.estimate.argmax()
        yield say("range", what=subject, ends=[_value(result, axes, int(row)) for row in extremes])


def _subject(result: AveragedPredictions) -> Subject:
    quantity = result.quantity
    if result.categories and result.scale != "link" and result.topic != "slopes":
        # Each value names its category.
        quantity = "probability" if result.reference is None else "difference in probability"
    leads = quantity.startswith(response_of(result.fits[0], result.labels))
    kind = "forecast" if result.forecast else result.topic.removeprefix("marginal_")
    return Subject(
        quantity, leads, leads and is_plural(quantity) and not result.forecast, kind,
        "" if result.reference is None else result.compared_with, result.interval_name,
    )  # fmt: skip


def _crossed(result: AveragedPredictions, subject: Subject, rows: list[int]) -> Iterator[Statement]:
    """A sentence for each value of the variable that has fewer."""
    axes = result.axes
    name = axes.nunique().idxmin()
    for at, (_, own) in enumerate(axes.iloc[rows].groupby(name, sort=False, observed=True)):
        values = [_value(result, axes.drop(columns=name), row) for row in own.index]
        place = where(result, axes[[name]], own.index[0])
        yield say("values", what=subject._replace(again=at > 0), values=values, at=place)


def _survival(
    result: AveragedPredictions, subject: Subject, along: str, curves: list[Array]
) -> Iterator[Statement]:
    """Every such curve starts at 1, so its middle and its end say more than its two ends."""
    axes = result.axes
    for place in (len(curves[0]) // 2, -1):
        values = [_value(result, axes.drop(columns=along), rows[place]) for rows in curves]
        at = where(result, axes[[along]], curves[0][place])
        yield say("values", what=subject._replace(again=place == -1), values=values, at=at)


def _curves(
    result: AveragedPredictions, subject: Subject, along: str, curves: list[Array]
) -> Iterator[Statement]:
    """Curves over one range share a sentence."""
    axes, (name, unit) = result.axes, result.labels.quantity(along)
    others, x = axes.drop(columns=along), axes[along]
    name = name if unit else "" if result.forecast else named(result.labels, along)

    def point(row: int, place: str) -> Value:
        value, lower, upper = result.written(row)
        return Value(value, lower, upper, place)

    def course(rows: Array) -> tuple[Value, Value, list[tuple[bool, Value]]]:
        turns = [
            (high, point(row, f"at {measured(short(x[row]), unit)}"))
            for high, row in _turns(result, rows)
        ]
        return point(rows[0], ""), point(rows[-1], where(result, others, rows[0])), turns

    for (low, high), run in groupby(curves, lambda rows: (short(x[rows[0]]), short(x[rows[-1]]))):
        courses = list(map(course, run))
        yield say(
            "curves", what=subject, along=name, low=low, high=measured(high, unit), curves=courses,
            steps=result.forecast and along == "Step",
        )  # fmt: skip


def curve_axis(result: AveragedPredictions) -> str | None:
    """The number or date with most values, if it has enough to make a curve."""
    axes = result.axes
    ordered = [
        name
        for name in axes
        if axes[name].dtype.kind in "fiuM" or isinstance(axes[name].dtype, pd.PeriodDtype)
        if name not in result.factors
    ]
    preferred = [name for name in ordered if name in result.along] or ordered
    if result.times is not None and axes[result.inner_axis].nunique() > 2 and not result.along:
        return result.inner_axis
    widest = max(preferred, key=lambda name: axes[name].nunique(), default=None)
    return widest if widest is not None and axes[widest].nunique() > 2 else None


def lines_of(axes: pd.DataFrame, along: str) -> list[Array]:
    """The rows of each combination of the other variables, in order along this one."""
    others = [name for name in axes if name != along]
    groups = (
        axes.groupby(others, sort=False, observed=True).indices.values()
        if others
        else [np.arange(len(axes))]
    )
    values = axes[along].to_numpy()
    ordered = (rows[np.argsort(values[rows], kind="stable")] for rows in groups)
    return sorted(ordered, key=min)


def _turns(result: AveragedPredictions, rows: Array) -> list[tuple[bool, int]]:
    """A peak or trough between the ends, if it shows at the precision of the text."""
    values = result.values.estimate[rows].round(result.digits)
    peak, trough = int(values.argmax()), int(values.argmin())
    found = [(True, peak)] if values[peak] > values[[0, -1]].max() else []
    found += [(False, trough)] if values[trough] < values[[0, -1]].min() else []
    return [(high, int(rows[at])) for high, at in found]


def _value(result: AveragedPredictions, axes: pd.DataFrame, row: int) -> Value:
    value, lower, upper = result.written(row)
    return Value(value, lower, upper, where(result, axes, row))


def where(result: AveragedPredictions, axes: pd.DataFrame, row: int) -> str:
    """As in: for upland ponds at Depth = 2 m."""
    labels, series, points = result.labels, [], []
    groups: dict[str, Hashable] = {}
    for name, cells in axes.items():
        name, value = str(name), cells.iloc[row]
        if result.forecast and name in ("Step", "Date"):
            points.append(f"step {value}" if name == "Step" else short(value))
        elif result.forecast:
            series.append(named(labels, value))
        elif cells.dtype.kind not in "fiu":
            groups[name] = str(value)
        elif name in result.factors or labels.given_level(name, value):
            groups[name] = value
        elif result.times is not None and name == result.inner_axis and labels.quantity(name)[1]:
            points.append(f"{short(value)} {labels.quantity(name)[1]}")
        else:
            points.append(setting(labels, name, value))
    subject = joined(series) or groups_of(labels, groups)
    parts = [f"for {subject}" if subject else "", f"at {joined(points)}" if points else ""]
    return " ".join(filter(None, parts))
