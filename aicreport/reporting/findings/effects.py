"""What a coefficient says in the data's terms: what differs, between what, and by how much."""

from __future__ import annotations

import ast
import math
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from ... import families
from ...averaging.results.coding import scalings_of
from ...averaging.results.coefficients import AveragedCoefficients
from ...averaging.results.equations import ratio_kind
from ...averaging.results.quantity import (
    event_of,
    group_name,
    outcome_of,
    quantile_of,
    response_code,
    setting,
    unlogged,
    with_unit,
)
from ...kernels import Array
from ...model.expressions import function_of
from ...model.labels import reference_levels, treated_level
from ...model.origin import Standardising
from ...model.spec import Form, Link, Ratio, Zeros
from ...model.terms import Column, Factor, Role
from ...render.cells import write_number
from ...render.words import is_plural, measured, quoted, ratio, short
from ...selection.phrases import named, spoken, spoken_term

WIDE = 1000  # over such a range, one unit is too small a step to show anything
DOUBLINGS = {"log": math.log(2), "log2": 1.0, "log10": math.log10(2)}
FOLD = 2  # a greater ratio is given as a multiple, not a percentage
LARGEST_LOG = 700  # whose exponential is finite
ODDS = {families.ORDINAL: "ordinal", families.BINOMIAL: "odds", families.CONDITIONAL_LOGIT: "odds"}
PARAMETRIC = (Form.CURVE, Form.DISTRIBUTION, Form.LATENT)  # their parameters are not effects


class Subject(NamedTuple):
    """What differs. ``kind`` names a wording, which the rest fill."""

    kind: str
    name: str = ""
    unit: str = ""
    plural: bool = False


class Step(NamedTuple):
    """What is compared."""

    kind: str  # "level", "unit", "doubling", "sd" or "two_sd"
    against: str  # the reference level, or the variable
    amount: str = ""  # of a step in the variable's units, unless it is a bare 1
    size: float = 1.0  # in the units of the coefficient


class Change(NamedTuple):
    higher: bool
    size: str
    form: str  # "percent", "times" or "amount"
    level: str  # of a factor, if it is one


class Effects:
    """Each method gives None for a coefficient that cannot be put so simply."""

    def __init__(self, result: AveragedCoefficients) -> None:
        self.result, self.labels, self.fit = result, result.labels, result.example
        self.every = result.every_column
        self.references = reference_levels(self.every)
        fits = result.fits
        self.scalings = scalings_of(fits)
        agreed = (
            len({fit.spec.ratio for fit in fits}) == 1 and self.fit.spec.link is not Link.UNKNOWN
        )
        logged = unlogged(self.fit) != response_code(self.fit)
        own = Ratio.PLAIN if logged else self.fit.spec.ratio
        self.ratio = result.ratio or (own if agreed else None)

    def subject(self, column: Column) -> Subject | None:
        fit, part = self.fit, column.term.equation
        kind = ratio_kind(column, self.ratio, fit.spec)
        if (
            self.result.scaling
            or fit.spec.serial
            or fit.spec.form in PARAMETRIC
            or not fit.response
            or len({outcome_of(each, self.labels) for each in self.result.fits}) > 1
        ):
            return None
        if part.role is Role.ZERO and kind:
            return Subject("zero", plural=True)
        if part.role is Role.CATEGORY and kind:
            pair = part.subject, fit.response.categories[0]
            level, first = (quoted(self.labels.level(fit.response.name, each)) for each in pair)
            return Subject("category", level, first, plural=True)
        return self._mean(kind) if part.role is Role.MEAN else None

    def _mean(self, kind: Ratio | None) -> Subject | None:
        fit, labels, spec = self.fit, self.labels, self.fit.spec
        if kind is Ratio.ODDS and spec.family in ODDS:
            return Subject(ODDS[spec.family], event_of(fit, labels), plural=True)
        if kind in (Ratio.RISK, Ratio.HAZARD, Ratio.TIME):
            return Subject(kind.name.lower(), event_of(fit, labels))
        code = unlogged(fit) if kind else response_code(fit)
        link = Link.LOG if kind and code == response_code(fit) else Link.IDENTITY
        if spec.link is not link or not code:
            return None
        text, unit = labels.quantity(code)
        name = text if unit else spoken(labels, code)
        if spec.quantile is not None:
            return Subject("response", f"the {quantile_of(spec.quantile, name)}", unit)
        if spec.zeros is not Zeros.ORDINARY:
            return Subject("untruncated" if spec.zeros is Zeros.TRUNCATED else "count_part", name)
        if kind is Ratio.RATE and fit.estimates and fit.estimates.offset is not None:
            return Subject("rate", name)
        return Subject("response", name, unit, is_plural(name))

    def step(self, column: Column, several: bool) -> Step | None:
        """With ``several`` levels, it is the reference that names the variable."""
        if len(column.term.factors) != 1 or self._has_functions(column):
            return None
        (factor,) = column.term.factors
        if (name := factor.variable) and (levels := self._levels(column)):
            return Step("level", self._level(name, levels[0], several))
        if factor.categorical or any(column.suffixes):
            return None
        if self._is_standardised(factor):
            twice = self.scalings[factor.key][0] is Standardising.TWO_SD
            text = (
                self._variable(name) if name else spoken_term(self.labels, column.term, parts=False)
            )
            return Step("two_sd" if twice else "sd", text)
        match factor.expression.tree:
            case ast.Name(name):
                size, unit = _natural_step(column.values), self.labels.quantity(name)[1]
                amount = measured(short(size), unit) if unit or size != 1 else ""
                return Step("unit", self._variable(name), amount, size)
            case ast.Call(args=[ast.Name(name)], keywords=[]) as call if (
                function_of(call) in DOUBLINGS
            ):
                return Step("doubling", self._variable(name), size=DOUBLINGS[function_of(call)])
        return None

    def _variable(self, name: str) -> str:
        text, unit = self.labels.quantity(name)
        return text if unit else named(self.labels, name)

    def _is_standardised(self, factor: Factor) -> bool:
        return factor.key in self.scalings

    def _has_functions(self, column: Column) -> bool:
        """Beside its own square, a slope is not the effect of its variable."""
        term = column.term
        alone = (c.term for c in self.every if len(c.term.factors) == 1 and c.term.key != term.key)
        return any(t.equation == term.equation and t.variables & term.variables for t in alone)

    def _levels(self, column: Column) -> list[Hashable]:
        """The reference and the level set against it, for a factor or a number with two values."""
        (factor,), response = column.term.factors, self.fit.response
        if factor.categorical:
            level = treated_level(column.suffixes[0])
            return [self.references[factor], level] if level and factor in self.references else []
        cells = response.column(factor.variable) if response and factor.variable else None
        values = column.values if cells is None else cells.dropna().to_numpy(float)
        pair = [] if values is None else np.unique(values).tolist()
        one_apart = len(pair) == 2 and (pair[1] - pair[0] == 1 or self._is_standardised(factor))
        return pair if one_apart else []

    def _level(self, name: str, level: Hashable, with_variable: bool) -> str:
        if with_variable and not group_name(self.labels, name, level):
            return setting(self.labels, name, level)
        return with_unit(self.labels, name, self.labels.level(name, level))

    def given(self, column: Column) -> str:
        """At what values of the terms that it interacts with a main effect holds."""
        if not any(column.term.is_margin_of(other.term) for other in self.every):
            return ""
        if self.result.at_means and column in self.result.conditional:
            return "means"
        return "means" if self._partners_centred(column) else "zero"

    def _partners_centred(self, column: Column) -> bool:
        terms = (c.term for c in self.every if column.term.is_margin_of(c.term))
        partners = {factor for term in terms for factor in term.factors} - {*column.term.factors}
        return all(map(self._is_standardised, partners))

    def change(self, row: int, several: bool, size: float) -> Change:
        result, column = self.result, self.result.columns[row]
        value, written = float(result.values.estimate[row]), result.written(row)[0]
        name, levels = column.term.factors[0].variable or "", self._levels(column)
        level = self._level(name, levels[1], not several) if levels else ""
        if not ratio_kind(column, self.ratio, self.fit.spec):
            amount = written if size == 1 else _multiple(value, size, written)
            return Change(value > 0, amount.lstrip("−"), "amount", level)
        with np.errstate(divide="ignore"):
            times = math.exp(min(size * (np.log(value) if result.ratio else value), LARGEST_LOG))
        if times >= FOLD:
            return Change(
                True, written if result.ratio and size == 1 else ratio(times), "times", level
            )
        return Change(times > 1, _percentage(100 * (times - 1)), "percent", level)


def _multiple(value: float, size: float, written: str) -> str:
    """To as many figures as the coefficient is written with."""
    digits = len(written.partition(".")[2]) - int(math.log10(size))
    return write_number(value * size, max(digits, 0), True)


def _natural_step(values: Array | None) -> float:
    """A power of ten that is neither beyond the predictor's range nor lost in it."""
    span = 1.0 if values is None else float(np.ptp(values)) or 1.0
    if 1 <= span < WIDE:
        return 1.0
    return 10.0 ** (math.floor(math.log10(span)) - (span >= WIDE))


def _percentage(change: float) -> str:
    if change <= -99.5:
        return "more than 99"
    return f"{abs(change):.0f}" if abs(change) >= 1 else f"{abs(change):.1g}"
