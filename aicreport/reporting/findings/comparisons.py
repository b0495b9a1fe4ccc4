"""The effect of each variable, as contrasts of predictions between stated settings.

No coefficient is read here. Whether an effect is the same for every unit, or for every doubling,
is found from the predictions too, so offsets, codings and transformations cannot falsify it.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from ... import families
from ...averaging.grid import Variables
from ...averaging.moments import Averages, Intervals
from ...averaging.quantities import RUNAWAY, Quantities, estimate, transformation
from ...averaging.results.coefficients import AveragedCoefficients
from ...averaging.results.equations import zero_link
from ...averaging.results.quantity import outcome_of
from ...errors import AicReportError
from ...kernels import Array
from ...model.fit import Fit
from ...model.labels import Labels, reference_levels
from ...model.origin import Standardising
from ...model.spec import Form, Link, Ratio, Zeros
from ...model.standardised import scalings_of
from ...model.terms import Part, Role, Term
from ...selection.facts import Cut
from ...selection.table import SelectionTable

PARAMETRIC = (Form.CURVE, Form.DISTRIBUTION, Form.LATENT)  # their parameters are not effects
MOST_LEVELS = 8  # of a factor whose contrasts a sentence can hold
MOST_CELLS, MOST_CONTRASTS = 8, 12  # for one variable, within the cells of those it interacts with
MOST_DIFFERENCED = 4  # cells whose differences from the first are given too
MOST_POOLED = 500  # cells that an effect is averaged over
SUPPORTED = 0.5  # the weight of an interaction from which an effect is given within its cells
WIDE = 1000  # over such a range, one unit is too small a step to show anything
TAILS = (0.1, 0.9)  # the quantiles between which a curve is described
PROBES = 9  # points at which the shape of an effect is looked at
STRAIGHT = 0.002  # of its SE: a smaller departure from a line shows in no printed figure
TURN = 0.1  # of a curve's height: a smaller fall back is not worth a third point
Cell = Mapping[str, Hashable]


class EffectScale(NamedTuple):
    """How the predictions of one of a model's parts are compared."""

    part: Part
    ratio: Ratio | None = None  # without one, by their difference
    through_link: bool = False  # whether a difference depends on every other predictor
    multiplier: float = 1.0  # which makes a natural logarithm of a difference
    category: int | None = None  # of a row's several predictions, the one that is compared
    logged_response: bool = False


class Spacing(Enum):
    """What the values of a variable that are compared stand for."""

    LEVELS = auto()
    STEP = auto()  # any two that are so far apart
    SD = auto()
    TWO_SD = auto()
    DOUBLING = auto()  # any two of which one is twice the other
    POINTS = auto()  # only themselves


class NumberClass(NamedTuple):
    """A class of a number: the fitted values that the models do not tell apart."""

    low: float
    high: float


class ComparedValues(NamedTuple):
    """Values of a variable, each of which is set against the reference."""

    spacing: Spacing
    reference: Hashable
    values: Sequence[Hashable]


class Context(NamedTuple):
    """Where the other variables are while one of them changes."""

    cells: Sequence[Cell]  # the effect is given within each
    pooled: Sequence[str]  # factors whose levels are averaged with equal weights
    at_means: Cell  # numbers that it interacts with


@dataclass(frozen=True, eq=False)
class Effect:
    """A variable's contrasts, with all the settings that they depend on.

    ``estimates`` are differences, or logarithms of ratios: one for each value within each cell in
    turn, and then one for each of the ``differenced`` cells less the first cell.
    """

    scale: EffectScale
    variable: str
    comparisons: ComparedValues
    context: Context
    differenced: Sequence[int]
    estimates: Averages


def scale_of(part: Part, fits: Sequence[Fit]) -> EffectScale | None:
    """None where the models cannot predict that part, or do not predict one thing."""
    fit, spec = fits[0], fits[0].spec
    if spec.serial or spec.form in PARAMETRIC or not all(f.predictor and f.response for f in fits):
        return None
    if part.role is Role.ZERO:
        if {zero_link(each.spec) for each in fits} == {"logit"}:
            return EffectScale(part, Ratio.ODDS)
        return EffectScale(part, through_link=True)
    if part.role is Role.DETECTION:
        return EffectScale(part, Ratio.ODDS)
    if part.role is Role.DISPERSION:
        links = {each.settings.dispersion_link if each.settings else "log" for each in fits}
        if links == {"log"}:
            return EffectScale(part, Ratio.PLAIN)
        return EffectScale(part, through_link=True)
    if len(set(map(_predicted, fits))) > 1 or spec.link is Link.UNKNOWN:
        return None
    assert fit.response
    if part.role is Role.CATEGORY:
        return EffectScale(
            part, Ratio.ODDS, category=fit.response.categories.index(part.subject) - 1
        )
    return _scale_of_mean(part, fits) if part.role is Role.MEAN else None


def _predicted(fit: Fit) -> Hashable:
    assert fit.response
    return fit.response.name, outcome_of(fit, Labels()), fit.spec.quantile, fit.spec.link


def _scale_of_mean(part: Part, fits: Sequence[Fit]) -> EffectScale:
    fit, spec = fits[0], fits[0].spec
    # A proportion that is no chance of an event has no odds that a reader could picture.
    if spec.ratio and spec.family is not families.BETA:
        agreed = all(each.spec.ratio is spec.ratio for each in fits)
        return EffectScale(part, spec.ratio if agreed else Ratio.PLAIN)
    if spec.link is not Link.IDENTITY or spec.zeros is not Zeros.ORDINARY:
        return EffectScale(part, through_link=True, category=-1 if spec.categorical else None)
    with np.errstate(all="ignore"):
        doublings = np.diff(transformation(fit).function(np.array([1.0, 2.0, 4.0])))
    if doublings[0] and np.isclose(*doublings):
        return EffectScale(
            part, Ratio.PLAIN, multiplier=math.log(2) / doublings[0], logged_response=True
        )
    return EffectScale(part)


class PartEffects:
    """The effects of the variables in one part of some averaged models."""

    def __init__(self, result: AveragedCoefficients, scale: EffectScale) -> None:
        self.result, self.scale, self.table = result, scale, result.parent
        self.variables = Variables(self.table)
        holdings = self.table.ranking.models.holdings(self.table.positions)
        terms, held = holdings.terms()
        self.holders = {
            term: held[:, at] for at, term in enumerate(terms) if term.equation == scale.part
        }
        self.references = {
            factor.variable: level for factor, level in reference_levels(holdings.columns).items()
        }
        self.described: set[frozenset[str]] = set()  # interactions whose differences were given
        self._levels: dict[str, list[Hashable] | None] = {}

    def values(self, name: str) -> pd.Series | None:
        """None for a date, and for a name that is no column, such as that of a coding."""
        cells = self.variables.values(name)
        return None if cells is None or cells.dtype.kind in "mM" else cells

    def _known(self, name: str) -> pd.Series:
        cells = self.values(name)
        assert cells is not None
        return cells

    def names(self, term: Term) -> tuple[str, ...]:
        """The variables of a term, in its order."""
        names = (name for factor in term.factors for name in sorted(factor.expression.variables))
        return tuple(name for name in dict.fromkeys(names) if self.values(name) is not None)

    def is_separable(self, term: Term) -> bool:
        """Whether each of its factors is of one variable, as a body mass index is not."""
        return all(len(self.names(Term((factor,)))) == 1 for factor in term.factors)

    def levels(self, name: str) -> list[Hashable] | None:
        """Those of a factor or an indicator, the reference first; or the classes of a number."""
        if name not in self._levels:
            self._levels[name] = self._find_levels(name)
        return self._levels[name]

    def _find_levels(self, name: str) -> list[Hashable] | None:
        cells = self._known(name)
        if (levels := self.variables.levels(name, cells)) is not None:
            return sorted(levels, key=lambda level: str(level) != self.references.get(name))
        distinct = np.unique(cells.to_numpy())
        return distinct.tolist() if len(distinct) == 2 else self._classes(name, distinct)

    def _classes(self, name: str, distinct: Array) -> list[Hashable] | None:
        """The runs of a number over which no column changes, as those of ``cut`` do not."""
        starts: set[float] = set()
        for fit in self.variables.fits:
            assert fit.response
            cells = fit.response.column(name)
            offsets = fit.origin.offsets if fit.origin else ()
            if cells is None or any(name in each.factor.expression.variables for each in offsets):
                return None
            order = np.argsort(numbers := cells.to_numpy(float))
            for column in fit.estimates.columns if fit.estimates else ():
                if column.term in self.holders and self.names(column.term) == (name,):
                    if column.values is None or len(column.values) != len(order):
                        return None
                    starts.update(numbers[order][1:][np.diff(column.values[order]) != 0].tolist())
        main = {f.key for term in self.holders if self.names(term) == (name,) for f in term.factors}
        crossed = {f.key for t in self.holders for f in t.factors if name in f.expression.variables}
        if crossed - main or not 0 < len(starts) < min(MOST_LEVELS, len(distinct) - 1):
            return None
        runs = np.split(distinct, np.searchsorted(distinct, sorted(starts)))
        return [NumberClass(float(run[0]), float(run[-1])) for run in runs if len(run)]

    def holding(self, *names: str) -> Array:
        """Which models have a term with all these variables."""
        held = [rows for term, rows in self.holders.items() if term.variables >= set(names)]
        return np.any(held, axis=0)

    def weight(self, *names: str) -> float:
        return min(float(self.table.relative_weights() @ self.holding(*names)), 1.0)

    def mean(self, name: str) -> float:
        return float(self.variables.typical(name, self._known(name)))  # type: ignore[arg-type]

    @cached_property
    def typical(self) -> Cell:
        """Where the variables are held: numbers at their means, and factors at their references."""
        known = (name for name in self.variables.names if self.values(name) is not None)
        return {name: self._typical(name) for name in known}

    def _typical(self, name: str) -> Hashable:
        if levels := self.levels(name):
            return levels[0]
        return self.variables.typical(name, self._known(name))

    def effects(self, name: str) -> list[Effect]:
        """One for each interaction that the variable is in. None, if it cannot be predicted."""
        table = self.table
        if not self.result.full and not (holding := self.holding(name)).all():
            table = table.keeping(np.flatnonzero(holding), Cut.NAMES)
        try:
            effects = [self._effect(table, name, context) for context in self._contexts(name)]
        except AicReportError:
            return []
        return [effect for effect in effects if np.isfinite(effect.estimates.estimate).any()]

    def _contexts(self, name: str) -> Iterator[Context]:
        groups = dict.fromkeys(self.names(term) for term in self.holders if name in term.variables)
        partners = list(dict.fromkeys(n for group in groups for n in group if n != name))
        least = SUPPORTED * self.weight(name)
        supported = [g for g in groups if len(g) > 1 and self.weight(*g) >= least]
        largest = [g for g in supported if not any({*g} < {*other} for other in supported)]
        grids = [self._cells(name, [n for n in group if n != name]) for group in largest]
        distinct = {frozenset(cells[0]): cells for cells in grids if cells}
        for cells in list(distinct.values()) or [[{}]]:
            others = [other for other in partners if other not in cells[0]]
            yield Context(
                cells,
                [other for other in others if self.levels(other)],
                {other: self.mean(other) for other in others if not self.levels(other)},
            )

    def _cells(self, name: str, partners: Sequence[str]) -> list[Cell]:
        """The crossed levels of factors or, between two numbers, three values of the second."""
        factors = {other: levels for other in partners if (levels := self.levels(other))}
        if factors:
            size, values = math.prod(map(len, factors.values())), len(self.levels(name) or ())
            # Of two factors, the one with fewer levels is described within those of the other.
            longer = size < values <= MOST_CELLS and values * (size - 1) <= MOST_CONTRASTS
            if longer or size > MOST_CELLS or size * max(values - 1, 1) > MOST_CONTRASTS:
                return []
            return [dict(zip(factors, cell, strict=True)) for cell in product(*factors.values())]
        if self.levels(name) or partners[1:] or frozenset([name, *partners]) in self.described:
            return []
        (other,) = partners
        low, high = _tails(self._numbers(other))
        return [{other: value} for value in dict.fromkeys([low, self.mean(other), high])]

    def _numbers(self, name: str) -> Array:
        return self._known(name).to_numpy(float)

    def _effect(self, table: SelectionTable, name: str, context: Context) -> Effect:
        if levels := self.levels(name):
            comparisons = ComparedValues(Spacing.LEVELS, levels[0], levels[1:])
        else:
            comparisons = self._along(table, name, context)
        partners, size = list(context.cells[0]), len(context.cells)
        crossed, differenced = frozenset([name, *partners]), []
        simple = len(partners) == len(comparisons.values) == 1 and size <= MOST_DIFFERENCED
        if simple and crossed not in self.described:
            differenced = list(range(1, size)) if self.levels(partners[0]) else [size - 1]
        across = np.vstack([np.eye(size), np.eye(size)[differenced] - np.eye(size)[0]])
        estimates = self._contrasts(
            table, name, comparisons, context, across, self.result.intervals
        )
        if differenced and np.isfinite(estimates.estimate[size:]).any():
            self.described.add(crossed)
        return Effect(self.scale, name, comparisons, context, differenced, estimates)

    def _contrasts(
        self,
        table: SelectionTable,
        name: str,
        comparisons: ComparedValues,
        context: Context,
        across: Array,
        intervals: Intervals,
    ) -> Averages:
        """``across`` weighs the cells. Within each, every value is set against the reference."""
        scale, levels = self.scale, [self.levels(other) or [] for other in context.pooled]
        if math.prod(map(len, levels)) > MOST_POOLED:
            raise AicReportError(f"{name!r} interacts with too many levels to average over.")
        pools = [dict(zip(context.pooled, cell, strict=True)) for cell in product(*levels)]
        values = [comparisons.reference, *comparisons.values]
        rows = [
            {**self.typical, **cell, **pool, name: value}
            for cell, value, pool in product(context.cells, values, pools)
        ]
        frame = pd.DataFrame([{key: _member(value) for key, value in row.items()} for row in rows])
        within = np.eye(len(values))[1:] - np.eye(len(values))[0]
        weights = np.kron(across, np.kron(within, np.full(len(pools), 1 / len(pools))))
        role = scale.part.role
        quantities = Quantities(
            rows=frame,
            weights=weights * scale.multiplier,
            scale="response" if scale.through_link else "link",
            part=Role.MEAN if role is Role.CATEGORY else role,
        )
        estimates = estimate(table, quantities, intervals)
        if scale.category is not None:
            each_row = np.arange(len(estimates.estimate)).reshape(len(weights), -1)
            estimates = estimates.take(each_row[:, scale.category])
        # A contrast with no error is one that the models hold at zero, or one of offsets alone.
        lost = ~(estimates.se > 0) | (estimates.se > (RUNAWAY if scale.ratio else np.inf))
        return estimates._replace(estimate=np.where(lost, np.nan, estimates.estimate))

    def _along(self, table: SelectionTable, name: str, context: Context) -> ComparedValues:
        """A step, a doubling or some points, whichever the shape of the predictions allows."""
        numbers = self._numbers(name)
        least, (low, high) = float(numbers.min()), _tails(numbers)
        spread = np.quantile(numbers, np.linspace(0, 1, PROBES))
        points = np.unique([*spread, *np.linspace(low, high, PROBES)])
        probe = ComparedValues(Spacing.POINTS, least, points[1:].tolist())
        wald = self.result.intervals._replace(method="wald")
        rises = self._contrasts(table, name, probe, context, np.eye(len(context.cells)), wald)
        heights, errors = (x.reshape(len(context.cells), -1) for x in (rises.estimate, rises.se))
        known = np.isfinite(heights).any(1)
        heights, errors = np.nan_to_num(heights[known]), np.nan_to_num(errors[known])

        def is_straight(axis: Array) -> bool:
            # A curve whose estimate happens to be flat still has a curve's errors.
            shares, both = (axis[1:] - axis[0]) / np.ptp(axis), np.stack([heights, errors])
            return bool(np.all(np.abs(both - both[..., -1:] * shares) <= STRAIGHT * errors[:, -1:]))

        # Through a link, a stretch of a curve that only looks straight has no one slope.
        if not self.scale.through_link:
            if is_straight(points):
                spacing, step = self._step(name)
                return ComparedValues(spacing, least, [least + step])
            if least > 0 and is_straight(np.log(points)):
                return ComparedValues(Spacing.DOUBLING, least, [2 * least])
        inside = (low <= points) & (points <= high)
        for curve in np.pad(heights, [(0, 0), (1, 0)])[:, inside]:
            if (at := _turning_point(curve)) is not None:
                turn = _rounded(points[inside][at], high - low, numbers)
                if low < turn < high:
                    return ComparedValues(Spacing.POINTS, turn, [low, high])
        return ComparedValues(Spacing.POINTS, low, [high])

    def _step(self, name: str) -> tuple[Spacing, float]:
        """The table's unit, or else a power of ten that is neither lost in nor beyond the range."""
        for kind, scaling in scalings_of(self.variables.fits).values():
            if scaling.input.variable == name:
                return Spacing.TWO_SD if kind is Standardising.TWO_SD else Spacing.SD, scaling.scale
        cells = self._known(name)
        if self.result.scaling:
            counts = cells.index.to_numpy(float)
            squares = counts @ (cells.to_numpy(float) - self.mean(name)) ** 2
            return Spacing.SD, math.sqrt(squares / (counts.sum() - 1))
        span = float(np.ptp(self._numbers(name)))
        power = 0 if 1 <= span < WIDE else math.floor(math.log10(span)) - (span >= WIDE)
        return Spacing.STEP, 10.0**power


def _member(value: Hashable) -> Hashable:
    return value.low if isinstance(value, NumberClass) else value


def _tails(numbers: Array) -> tuple[float, float]:
    """A low and a high value that are round, and well within the data."""
    low, high = np.quantile(numbers, TAILS, method="nearest").tolist()
    if low == high:
        low, high = float(numbers.min()), float(numbers.max())
    if not low < high:
        raise AicReportError("A constant has no effect.")
    return _rounded(low, high - low, numbers), _rounded(high, high - low, numbers)


def _rounded(value: float, span: float, numbers: Array) -> float:
    """To a power of ten that is small beside the span and, for a positive number, beside itself."""
    size = min(span, value) if numbers.min() > 0 else span
    digits = -math.floor(math.log10(size / 4))
    unit, nearest = 10.0**-digits, round(float(value), digits)
    inward = int(nearest < numbers.min()) - int(nearest > numbers.max())
    return round(nearest + inward * unit, digits) + 0.0


def _turning_point(curve: Array) -> int | None:
    """The position of a peak or a trough from which the curve plainly falls back on both sides."""
    ends, least = curve[[0, -1]], TURN * np.ptp(curve)
    peak, trough = curve.max() - ends.max(), ends.min() - curve.min()
    if max(peak, trough) <= least:
        return None
    return int(curve.argmax() if peak > trough else curve.argmin())
