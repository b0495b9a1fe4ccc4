"""One formula of a set, and what the set's models share."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .. import families
from ..errors import AicReportError
from ..kernels import Array
from ..model.origin import Offset, Origin
from ..model.response import Extra
from ..model.settings import Source
from ..model.spec import Family
from ..model.terms import Factor
from ..regression.data import CorrelatedErrors
from .correlation import CorrelationChoice
from .formulas.centring import centring_notes
from .formulas.columns import Columns
from .formulas.formula import Formula
from .formulas.sides import Side
from .formulas.tokens import Code
from .requests import FamilyChoice
from .responses import Outcomes, numeric
from .rows import PerRow

WITHOUT_INTERCEPT = (families.COX, families.ORDINAL, families.CONDITIONAL_LOGIT)


@dataclass(eq=False)
class Setting:
    """What the models of a set share. ``origin`` has the facts that are the same for all."""

    columns: Columns
    per_row: Mapping[str, PerRow]
    fit_options: Mapping[str, Any]
    origin: Origin

    responses: dict[Hashable, Outcomes] = field(default_factory=dict)  # each is made once
    correlations: dict[Hashable, CorrelatedErrors] = field(default_factory=dict)


@dataclass(frozen=True)
class Candidate:
    formula: Formula
    request: FamilyChoice
    correlation: CorrelationChoice | None = None

    @property
    def family(self) -> Family:
        """A ``Surv()`` response alone makes a Cox model."""
        request = self.request
        return families.COX if self.formula.survival and not request.chosen else request.family

    @property
    def is_passed_on(self) -> bool:
        """Whether ``model=`` fits it. It does unless the formula asks for more than it has."""
        request, formula = self.request, self.formula
        if request.build is None or formula.side.random or formula.dispersion or self.correlation:
            return False
        if formula.side.offsets and request.cls and request.cls.__name__ in ("OLS", "WLS"):
            return False
        return not formula.zero or request.is_a("GenericZeroInflated")

    def sides(self) -> list[Side]:
        own = [self.formula.side, *filter(None, [self.formula.zero, self.formula.dispersion])]
        return own + [random.effects for side in own for random in side.random]

    def evaluate(self, columns: Columns) -> None:
        """Work out every input, so that the rows which any of them loses are known."""
        formula = self.formula
        for code in (*formula.response, *filter(None, formula.survival or ())):
            columns.input(code)
        for side in self.sides():
            for code in (code for term in side.terms for code in term):
                columns.input(code, predictor=True)
            for code in side.offsets:
                columns.input(code)
            for code in (*side.strata, *(code for each in side.random for code in each.groups)):
                columns.input(code.as_factor())

    @property
    def observed(self) -> Hashable:
        """Equal for candidates whose responses are read alike."""
        formula, side = self.formula, self.formula.side
        return self.family, formula.response, formula.survival, side.strata, bool(formula.zero)

    @property
    def likelihood(self) -> Hashable:
        """Equal for candidates that differ only in their fixed terms."""
        formula, side = self.formula, self.formula.side
        parts = side.offsets, side.random, formula.zero, formula.dispersion
        return self.observed, *parts, id(self.request), self.correlation

    def origin(self, setting: Setting, outcome: str) -> Origin:
        columns, side = setting.columns, self.formula.side
        return replace(
            setting.origin,
            formula=self.formula.text,
            sources={**setting.origin.sources, **self._sources()},
            offsets=tuple(Offset(_factor(c), columns.input(c).numbers) for c in side.offsets),
            strata=tuple(map(_factor, side.strata)),
            scalings=columns.scalings(self.sides()),
            outcome=outcome,
            notes=centring_notes(self.formula, columns, self.family in WITHOUT_INTERCEPT),
        )

    def _sources(self) -> dict[Extra, Source]:
        formula, sources = self.formula, {}
        if strata := formula.side.strata:
            variables = (name for code in strata for name in sorted(code.expression.variables))
            sources[Extra.STRATA] = Source(tuple(dict.fromkeys(variables)))
        if formula.survival and formula.survival.entry:
            sources[Extra.ENTRY] = Source(tuple(formula.survival.entry.expression.variables))
        return sources

    def offset(self, columns: Columns) -> dict[str, Array]:
        offsets = [numeric(code.name, columns.of(code)) for code in self.formula.side.offsets]
        return {"offset": np.sum(offsets, axis=0)} if offsets else {}


def merged(given: Mapping[str, Any], written: Mapping[str, Any]) -> dict[str, Any]:
    if twice := given.keys() & written.keys():
        raise AicReportError(f"{min(twice)}= repeats a part of its formula. Give that part once.")
    return {**given, **written}


def _factor(code: Code) -> Factor:
    return Factor(code.name, code.expression)
