"""A whole formula: its response, its predictors, and those of any zero part and dispersion."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from ...errors import AicReportError
from .algebra import Terms
from .sides import BARS, SIGNS, Parser, Side
from .tokens import (
    Code,
    Token,
    Translator,
    arguments,
    depths,
    outer,
    separated,
    split,
    tokens_of,
    typed,
    without_comments,
)


class Survival(NamedTuple):
    time: Code
    status: Code | None = None
    entry: Code | None = None


@dataclass(frozen=True)
class Formula:
    """``response`` has two codes for successes and failures, and otherwise one."""

    text: str
    response: tuple[Code, ...]
    side: Side
    survival: Survival | None = None
    zero: Side | None = None
    dispersion: Side | None = None
    removed: tuple[Code, ...] = ()

    def codes(self) -> list[Code]:
        codes = [*self.response, *filter(None, self.survival or ())]
        for side in filter(None, (self.side, self.zero, self.dispersion)):
            codes += side.codes()
        return codes


class Reading(NamedTuple):
    """What a formula's meaning depends on, besides the data."""

    pairs: bool = False  # "a + b ~" is successes and failures, as in statsmodels, not a sum
    zeros: bool = False  # a bar outside brackets always starts a zero part
    precision: bool = False  # or it starts a model of the precision
    inflatable: bool = True  # "~ 1 | g" is a zero part, as for pscl's counts, and not lme4's
    zero: str | None = None  # the formula of the zero part, where it is given apart
    dispersion: str | None = None
    reserved: Collection[Hashable] = ()  # columns that "." leaves out


def read_formula(
    text: str, translator: Translator, is_logical: Callable[[Code], bool], reading: Reading
) -> Formula:
    try:
        return _read(text, translator, is_logical, reading)
    except RecursionError:
        raise AicReportError("its brackets are nested too deeply. Simplify it.") from None


def _read(
    text: str, translator: Translator, is_logical: Callable[[Code], bool], reading: Reading
) -> Formula:
    sides = split(tokens_of(text), "~")
    if len(sides) != 2 or not sides[0]:
        raise AicReportError("a formula has a response, one ~ and then terms, as in 'y ~ x'.")
    survival = _survival(sides[0], translator)
    response = (survival.time,) if survival else _response(sides[0], translator, reading.pairs)

    def others() -> Terms:
        left = (*response, *filter(None, survival or ()))
        used = {name for code in left for name in code.expression.variables}
        free = [c for c in translator.columns.values() if str(c) not in used]
        return Terms(tuple((translator.of_column(c),) for c in free if c not in reading.reserved))

    parser = Parser(translator, others, is_logical)
    right, zeros = _taken_out(sides[1], "zi") if "zi" in text else (sides[1], [])
    right, dispersions = _taken_out(right, "dispersion") if "dispersion" in text else (right, [])
    first, *rest = parser.parts(right, logical=not reading.zeros)
    is_random = not (reading.inflatable or reading.precision)
    if is_random and rest and typed(first) == "1" and typed(rest[0]) != "1":
        first, rest = tokens_of(f"({typed(right)})"), []  # lme4's y ~ 1 | group
    side = parser.side(first)

    def same_terms() -> Terms:
        if side.random:
            raise AicReportError(
                "a dot would copy the random effects too, which only the mean can have. Write "
                "out the terms of zi= or dispersion=."
            )
        return Terms(side.terms)

    def part(name: str, option: str, text: str | None, barred: list[list[Token]]) -> Side | None:
        given = barred + ([] if text is None else [split(tokens_of(text), "~")[-1]])
        if len(given) > 1:
            raise AicReportError(
                f"it has more than one {name}. Give one, in the formula or as {option}=."
            )
        own = parser.side(given[0]) if given else None
        if own and own != Side(own.terms, own.intercept):
            raise AicReportError(f"a {name} takes only terms: no offset or random effect.")
        return own

    parser.dot = same_terms
    (dispersions if reading.precision else zeros).extend(rest)
    zero = part("zero part", "zi", reading.zero, zeros)
    dispersion = part("dispersion part", "dispersion", reading.dispersion, dispersions)
    removed = tuple(parser.removed)
    return Formula(without_comments(text), response, side, survival, zero, dispersion, removed)


def _taken_out(tokens: list[Token], function: str) -> tuple[list[Token], list[list[Token]]]:
    """The rest of a formula, and the terms in each ``+ function(terms)``."""
    parts, rest = [], []
    sections, bars = separated(tokens, BARS)
    for section, bar in zip(sections, [*bars, ""], strict=True):
        kept = []
        for piece in split(section, "+"):
            given = arguments(piece, function)
            if given and len(given) == 1:
                parts.append(split(given[0], "~")[-1])
            else:
                kept.append(typed(piece))
        rest += tokens_of(f" {' + '.join(kept or ['1'])} {bar}")
    return rest if parts else tokens, parts


def spared_columns(formulas: Iterable[Formula]) -> set[str]:
    """Those whose gaps lose no row by themselves, as only a lag or is.na() reads them."""
    codes = {code for formula in formulas for code in formula.codes()}
    spared = {name for code in codes if code.sees_every_row for name in code.expression.variables}
    others = (code.expression.variables for code in codes if spared and not code.sees_every_row)
    return spared.difference(*others)


def _response(tokens: list[Token], translator: Translator, pairs: bool) -> tuple[Code, ...]:
    if given := arguments(tokens, "cbind"):
        if len(given) != 2:
            raise AicReportError("cbind() takes two counts: the successes and the failures.")
        return tuple(translator.code(each[2:] if _keyword(each) else each) for each in given)
    if pairs and outer(tokens, SIGNS) == ["+"]:
        return tuple(map(translator.code, split(tokens, "+")))
    if outer(tokens, SIGNS):  # R does arithmetic on the left
        tokens = tokens_of(f"I({typed(tokens)})")
    if tokens and tokens[0].text == "(" and all(list(depths(tokens))[1:-1]):
        return _response(tokens[1:-1], translator, pairs)
    return (translator.code(tokens),)


def _keyword(argument: list[Token]) -> str:
    return argument[0].text if len(argument) > 1 and argument[1].text == "=" else ""


def _survival(tokens: list[Token], translator: Translator) -> Survival | None:
    given = arguments(tokens, "Surv")
    if given is None:
        return None
    named = {_keyword(each): each[2:] for each in given if _keyword(each)}
    slots = ["time", "time2", "event"] if len(given) > 2 else ["time", "event"][: len(given)]
    if len(given) > 3 or not named.keys() <= set(slots):
        raise AicReportError(
            "only Surv(time, status) and Surv(start, stop, status) can be fitted. For other kinds "
            "of censoring, pass lifelines' fits to aictab."
        )
    unnamed = iter([each for each in given if not _keyword(each)])
    codes = [translator.code(named[slot] if slot in named else next(unnamed, [])) for slot in slots]
    return Survival(*codes) if len(codes) < 3 else Survival(codes[1], codes[2], codes[0])
