"""The double formula of a survey model, as in "~ wind ~ forest"."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple, NoReturn

from ..errors import AicReportError
from ..fitting.formulas.inputs import no_column
from ..fitting.formulas.sides import Parser, Side
from ..fitting.formulas.tokens import Translator, split, tokens_of


class SurveyFormula(NamedTuple):
    text: str
    detection: Side
    state: Side  # of occupancy or abundance


def read_survey_formula(text: str, translator: Translator, state: str) -> SurveyFormula:
    left, *parts = split(tokens_of(text), "~")
    if left or len(parts) != 2:
        raise AicReportError(
            f"a formula gives the terms of detection and then those of {state}, each after a ~, "
            "as in '~ wind ~ forest' or '~ 1 ~ 1'. Name the response with y=."
        )
    parser = Parser(translator, _refuse_dot, lambda code: False)
    barred = any(len(parser.parts(part)) > 1 for part in parts)
    sides = [] if barred else [parser.side(part) for part in parts]
    if barred or any(side.random or side.strata for side in sides):
        raise AicReportError("a survey model takes no random effect, bar or strata(). Remove it.")
    if sides[0].offsets:
        raise AicReportError("detection takes no offset. Make the effort a term, as log(effort).")
    if not all(side.terms or side.intercept for side in sides):
        raise AicReportError("each of its parts needs an intercept or a term, such as '~ 1'.")
    for code in parser.removed:
        if code.column is None and code.expression.variable:
            raise no_column(code.expression.variable, list(translator.columns.values()))
    return SurveyFormula(text, *sides)


def _refuse_dot() -> NoReturn:
    raise AicReportError("a dot is ambiguous here. Write out the terms, or 1 for a constant.")


def variables_in(sides: Iterable[Side]) -> set[str]:
    return {name for side in sides for code in side.codes() for name in code.expression.variables}
