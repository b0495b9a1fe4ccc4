"""Effects in words: what differs, between which settings, and by how much."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...averaging.quantities import transformation
from ...averaging.results.averaged import ratio_decimals
from ...averaging.results.coefficients import coefficient_decimals
from ...averaging.results.quantity import (
    event_of,
    group_of,
    groups_of,
    quantile_of,
    response_code,
    response_of,
    shifts_of,
)
from ...families.base import ResponseKind
from ...kernels import Array
from ...model.fit import Fit
from ...model.spec import Form, Link, Ratio, Zeros
from ...model.terms import Role
from ...render.cells import decimals, write_cells
from ...render.words import exact, is_plural, joined, measured, quoted, short
from ...selection.phrases import named, spoken
from ..statements import Scope, Statement, Template
from .comparisons import Cell, Effect, NumberClass, PartEffects, Spacing

say = Template("results/effects")
FOLD = 2  # a greater ratio is given as a multiple, not a percentage
LARGEST_LOG = 700  # whose exponential is finite
MOST_UNCERTAIN = 4  # that are given with their intervals


class Affected(NamedTuple):
    """What differs. ``kind`` names a wording, which the rest fill."""

    kind: str
    name: str = ""
    unit: str = ""
    plural: bool = False
    other: str = ""  # the category that it is set against, or the one whose chance is given
    beside_zeros: bool = False  # a chance that leaves out the structural zeros


class WrittenSettings(NamedTuple):
    """What is compared, and where."""

    spacing: str
    variable: str
    against: str = ""  # the reference level or point
    amount: str = ""  # of a step in the variable's units, unless it is a bare 1
    pooled: tuple[str, ...] = ()
    means: tuple[tuple[str, str], ...] = ()
    offset: bool = False  # one that is held, as its column is not known


class WrittenContrast(NamedTuple):
    level: str  # or point, that is set against the reference
    cell: str  # with its preposition
    clear: bool  # whether its interval excludes no difference
    higher: bool
    size: str
    form: str  # "percent", "times" or "amount"
    measure: str
    value: str
    lower: str
    upper: str


class EffectWriter:
    """Words the effects of one part of the models."""

    def __init__(self, part: PartEffects) -> None:
        self.part, self.scale, self.result = part, part.scale, part.result
        self.labels, self.fit = part.result.labels, part.result.example
        self.shifted = self.fit.estimates is not None and self.fit.estimates.offset is not None

    def statements(self, effects: Sequence[Effect]) -> Iterator[Statement]:
        """A sentence for each clear effect, and then one for those whose direction is uncertain."""
        # The last sentence's outcome; and its subject, for which "it" can stand.
        interval, previous, subject = self.result.interval_name, None, None
        uncertain: dict[Affected, list[tuple[WrittenSettings, WrittenContrast]]] = {}
        for effect in effects:
            outcome, basis = self._outcome(effect.variable), self._basis(effect)
            contrasts, differences = self._contrasts(effect)
            shared: dict[str, object] = {"outcome": outcome, "basis": basis, "interval": interval}
            if len(effect.context.cells) > 1:
                yield from self._within_cells(contrasts, shared)
                if differences:
                    first = self._cell(effect.context.cells[0])
                    yield say("interaction", first=first, contrasts=differences, **shared)
                previous = subject = None
                continue
            if clear := [contrast for contrast in contrasts if contrast.clear]:
                yield say("difference", contrasts=clear, again=outcome == subject, **shared)
                previous = subject = outcome
            items = [(basis, contrast) for contrast in contrasts if not contrast.clear]
            if len(items) > 1:  # which share their reference, and so have a sentence of their own
                yield say("uncertain", items=items, again=outcome == previous, **shared)
                previous, subject = outcome, None
            elif items:
                uncertain.setdefault(outcome, []).extend(items)
        for outcome, items in uncertain.items():
            shared = {"outcome": outcome, "again": outcome == previous}
            if len(items) <= MOST_UNCERTAIN:
                yield say("uncertain", items=items, interval=interval, **shared)
            else:
                yield say("many_uncertain", items=items, null=int(bool(self.scale.ratio)), **shared)
            previous = outcome
        if self.scale.through_link and effects:
            yield from self._held(effects)

    def _within_cells(
        self, contrasts: Sequence[WrittenContrast], shared: dict[str, object]
    ) -> Iterator[Statement]:
        """A sentence for each value that is compared with the reference."""
        for level in dict.fromkeys(contrast.level for contrast in contrasts):
            of_level = [contrast for contrast in contrasts if contrast.level == level]
            yield say("within", level=level, contrasts=of_level, **shared)

    def _held(self, effects: Sequence[Effect]) -> Iterator[Statement]:
        """Through a link, the size of a difference depends on where every predictor is."""
        held = dict(self.part.typical)
        if self.scale.part.role is not Role.MEAN:
            used = {name for term in self.part.holders for name in term.variables}
            held = {name: value for name, value in held.items() if name in used}
        if len(effects) == 1:
            context = effects[0].context
            for name in (effects[0].variable, *context.cells[0], *context.pooled):
                held.pop(name, None)
        groups = [
            self._level(name, value) for name, value in held.items() if self.part.levels(name)
        ]
        means = [self._mean(name) for name in held if not self.part.levels(name)]
        origin = self.fit.origin
        offset = (
            self.shifted and not (origin and origin.offsets) and self.scale.part.role is Role.MEAN
        )
        mixed = self.fit.spec.form is Form.MIXED and self.scale.part.role is Role.MEAN
        if groups or means or offset or mixed:
            yield say("held", Scope.SHARED, groups=groups, means=means, offset=offset, mixed=mixed)

    def _outcome(self, variable: str) -> Affected:
        fit, labels, (part, ratio, *_) = self.fit, self.labels, self.scale
        if part.role is Role.ZERO:
            kind = "structural zero" if _has_other_zeros(fit) else "zero"
            return Affected("odds" if ratio else "risk", f"a {kind}", plural=bool(ratio))
        if part.role is Role.DETECTION:
            return Affected("odds", "detection", plural=True)
        if part.role is Role.DISPERSION:
            return Affected("dispersion", part.subject)
        assert fit.response
        if fit.spec.categorical:
            levels = [quoted(labels.level(fit.response.name, c)) for c in fit.response.categories]
            if part.role is Role.CATEGORY:
                level = levels[fit.response.categories.index(part.subject)]
                return Affected("category", level, plural=True, other=levels[0])
            kind = "ordinal" if ratio else "highest"
            return Affected(kind, response_of(fit, labels), plural=bool(ratio), other=levels[-1])
        if ratio is Ratio.TIME:
            # A predictor of the shape too stretches the early and the late times unequally.
            columns = self.result.every_column
            shaped = any(c.term.equation != part and variable in c.term.variables for c in columns)
            return Affected("time_scale" if shaped else "time")
        if fit.spec.link is Link.LOG_HAZARD:
            return Affected("hazard")
        if ratio is Ratio.ODDS or fit.spec.family.support.observed is ResponseKind.SUCCESSES:
            kind = {Ratio.ODDS: "odds", Ratio.HAZARD: "hazard"}.get(ratio or Ratio.RISK, "risk")
            inflated = bool(ratio) and fit.spec.zeros is not Zeros.ORDINARY
            return Affected(kind, event_of(fit, labels), "", kind == "odds", beside_zeros=inflated)
        return self._mean_outcome(variable)

    def _mean_outcome(self, variable: str) -> Affected:
        fit, labels, spec = self.fit, self.labels, self.fit.spec
        code = transformation(fit).original if self.scale.logged_response else response_code(fit)
        text, unit = labels.quantity(code)
        name = text if unit else response_of(fit, labels) if spec.surveyed else spoken(labels, code)
        if spec.quantile is not None:
            return Affected("response", f"the {quantile_of(spec.quantile, name)}", unit)
        if spec.zeros is not Zeros.ORDINARY and self.scale.through_link:
            return Affected("overall", name, unit)
        if spec.zeros is Zeros.INFLATED:
            return Affected("count_part" if _has_other_zeros(fit) else "positive", name)
        if spec.zeros is not Zeros.ORDINARY:
            return Affected("untruncated", name)
        if self._is_rate(variable):
            return Affected("rate", name)
        return Affected("response", name, unit, is_plural(name))

    def _is_rate(self, variable: str) -> bool:
        """Whether there is an exposure, which stays the same while the variable changes."""
        return self.scale.ratio is Ratio.RATE and self.shifted and not self._in_offset(variable)

    def _in_offset(self, variable: str) -> bool:
        return any(variable in s.variables for fit in self.result.fits for s in shifts_of(fit))

    def _basis(self, effect: Effect) -> WrittenSettings:
        name, (spacing, reference, values) = effect.variable, effect.comparisons
        unit, against, amount = self.labels.quantity(name)[1], "", ""
        if spacing in (Spacing.LEVELS, Spacing.POINTS):
            against = self._level(name, reference)
        elif spacing is not Spacing.DOUBLING:
            step = float(values[0] - reference)  # type: ignore[operator]
            bare = spacing is Spacing.STEP and not unit and math.isclose(step, 1)
            amount = "" if bare else measured(short(float(f"{step:.8g}")), unit)
        unknown = self.shifted and not shifts_of(self.fit) and self.scale.part.role is Role.MEAN
        return WrittenSettings(
            spacing.name.lower(),
            self._variable(name),
            against,
            amount,
            tuple(map(self._variable, effect.context.pooled)),
            tuple(map(self._mean, effect.context.at_means)),
            unknown and not self._is_rate(name) and not self.scale.through_link,
        )

    def _variable(self, name: str) -> str:
        """It loses its unit, which would run into the brackets of the estimate."""
        text, unit = self.labels.quantity(name)
        return text if unit else named(self.labels, name)

    def _mean(self, name: str) -> tuple[str, str]:
        unit = self.labels.quantity(name)[1]
        return self._variable(name), measured(short(self.part.mean(name)), unit)

    def _level(self, name: str, value: Hashable) -> str:
        if isinstance(value, NumberClass):
            text, unit = self.labels.quantity(name)
            ends = " to ".join(dict.fromkeys(map(short, value)))
            return f"{text} = {measured(ends, unit)}"
        if levels := self.part.levels(name):
            return group_of(self.labels, name, value, _is_indicator(levels))
        text, unit = self.labels.quantity(name)
        return f"{text} = {measured(exact(value), unit)}"  # type: ignore[arg-type]

    def _cell(self, cell: Cell) -> str:
        (name, value), *_ = cell.items()
        if not self.part.levels(name):
            if value == self.part.mean(name):
                return "at the mean {} of {}".format(*self._mean(name))
            return f"at {self._level(name, value)}"
        if any(isinstance(level, NumberClass) for level in cell.values()):
            return f"for {joined(self._level(*pair) for pair in cell.items())}"
        indicators = [name for name in cell if _is_indicator(self.part.levels(name) or ())]
        return f"for {groups_of(self.labels, cell, indicators)}"

    def _contrasts(self, effect: Effect) -> tuple[list[WrittenContrast], list[WrittenContrast]]:
        """Those that can be estimated, and the differences between cells."""
        spacing, _, values = effect.comparisons
        stated = spacing in (Spacing.LEVELS, Spacing.POINTS)
        levels = [self._level(effect.variable, value) if stated else "" for value in values]
        cells = [self._cell(cell) if cell else "" for cell in effect.context.cells]
        places = [(level, cell) for cell in cells for level in levels]
        count = len(places)
        places += [(levels[0], cells[at]) for at in effect.differenced]
        known = np.flatnonzero(np.isfinite(effect.estimates.estimate))
        digits = coefficient_decimals(effect.estimates.se[known])
        written = {at: self._written(effect, at, *places[at], digits) for at in known.tolist()}
        return (
            [contrast for at, contrast in written.items() if at < count],
            [contrast for at, contrast in written.items() if at >= count],
        )

    def _written(
        self, effect: Effect, at: int, level: str, cell: str, digits: int
    ) -> WrittenContrast:
        values = effect.estimates
        numbers = np.array([part[at] for part in (values.estimate, values.lower, values.upper)])
        place = level, cell, bool(numbers[1] > 0 or numbers[2] < 0), bool(numbers[0] > 0)
        if not self.scale.ratio:
            value, lower, upper = self._numbers(numbers, digits)
            return WrittenContrast(
                *place, value.lstrip("−"), "amount", "difference", value, lower, upper
            )
        ratios = np.exp(np.minimum(numbers, LARGEST_LOG))
        value, lower, upper = self._numbers(ratios, _ratio_digits(ratios))
        size, form = (value, "times") if ratios[0] >= FOLD else (_percentage(ratios[0]), "percent")
        return WrittenContrast(
            *place, size, form, self._measure(effect.variable), value, lower, upper
        )

    def _numbers(self, numbers: Array, digits: int) -> list[str]:
        """With any decimals that the user gave the table."""
        asked = self.result.options.get("digits")
        chosen = asked if isinstance(asked, int) else asked.get("estimate") if asked else None
        return write_cells(numbers, "estimate", digits if chosen is None else chosen)

    def _measure(self, variable: str) -> str:
        ratio = self.scale.ratio
        assert ratio
        if self.scale.logged_response and self.fit.spec.quantile is None:
            return "ratio of geometric means"
        is_total = ratio is Ratio.RATE and (self._in_offset(variable) or self.fit.spec.surveyed)
        return (Ratio.PLAIN if is_total else ratio).value.lower()


def _has_other_zeros(fit: Fit) -> bool:
    """Whether zeros also come from the main part, so that the zero part's are only some."""
    return fit.spec.zeros is Zeros.INFLATED and 0 not in fit.spec.family.support.excluded


def _is_indicator(levels: Sequence[Hashable]) -> bool:
    return set(levels) == {0, 1}


def _ratio_digits(ratios: Array) -> int:
    """Enough that an interval which excludes 1 does not seem to reach it."""
    _, lower, upper = ratios
    digits, gap = ratio_decimals(ratios[1:2], ratios[2:]), max(lower - 1, 1 - upper)
    return max(digits, min(decimals(2 * gap, 1), digits + 1)) if gap > 0 else digits


def _percentage(ratio: float) -> str:
    change = 100 * (ratio - 1)
    if change <= -99.5:
        return "more than 99"
    return f"{abs(change):.0f}" if abs(change) >= 1 else f"{abs(change):.1g}"
