"""The right of a formula: its terms, offsets, strata and random effects."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, cast

from ...errors import AicReportError
from .algebra import Terms
from .tokens import Code, Kind, Token, Translator, arguments, depths, outer, separated, split, typed

# From the loosest to the tightest.
OPERATORS: Sequence[dict[str, Callable[[Terms, Terms], Terms]]] = (
    {"+": Terms.plus, "-": Terms.minus},
    {"*": Terms.crossed, "/": Terms.holding},
    {"%in%": Terms.within},
    {":": Terms.interacted},
)
POWERS, BARS = ("^", "**"), ("|", "||")
SIGNS = frozenset({*(sign for level in OPERATORS for sign in level), *POWERS, *BARS})
NO_TERM = "a term is missing beside a sign. For no predictors, write ~ 1."


@dataclass(frozen=True)
class Side:
    """The predictors of one equation."""

    terms: tuple[tuple[Code, ...], ...] = ()
    intercept: bool = True
    offsets: tuple[Code, ...] = ()
    strata: tuple[Code, ...] = ()
    random: tuple[Random, ...] = ()
    absorbed: tuple[Code, ...] = ()  # strata that are in interactions, and have no main effect

    def codes(self) -> list[Code]:
        codes = [*chain(*self.terms), *self.offsets, *self.strata]
        for random in self.random:
            codes += (*random.effects.codes(), *random.groups)
        return codes


class Random(NamedTuple):
    """``(effects | groups)``, with one group for each combination of the groups' values."""

    effects: Side
    groups: tuple[Code, ...]


@dataclass(frozen=True)
class _Special:
    """What stands among the terms but is none: ``part`` is the field of `Side` that takes it."""

    part: str
    value: Code | Random
    text: str
    factor: Code | None = None  # what it is in an interaction, if it can be in one


class Parser:
    """Reads the right of a formula.

    ``dot`` is what ``.`` stands for. ``is_logical`` tells whether code gives True or False, since a
    bar between two such is Python's "or".
    """

    def __init__(
        self, translator: Translator, dot: Callable[[], Terms], is_logical: Callable[[Code], bool]
    ) -> None:
        self.translator, self.dot, self.is_logical = translator, dot, is_logical
        self.removed: list[Code] = []  # a misspelt one would silently stay in

    def parts(self, tokens: list[Token], logical: bool = True) -> list[list[Token]]:
        """Cut at each bar that is outside brackets and is not an "or"."""
        first, *others = split(tokens, *BARS)
        parts = [first]
        for part in others:
            if logical and self._is_or(parts[-1], part):
                parts[-1] = [*parts[-1], Token(Kind.SIGN, "|", True), *part]
            else:
                parts.append(part)
        return parts

    def side(self, tokens: list[Token]) -> Side:
        terms = self._terms(tokens)
        if all(isinstance(item, Code) for product in terms.products for item in product):
            return Side(
                cast("tuple[tuple[Code, ...], ...]", terms.products), terms.intercept is not False
            )
        fields: dict[str, list] = {"terms": []}
        for product in terms.products:
            specials = [item for item in product if isinstance(item, _Special)]
            for special in specials:
                fields.setdefault(special.part, []).append(special.value)
            if len(specials) < len(product):
                fields["terms"].append(_factors(product) if specials else product)
                if specials:
                    fields.setdefault("absorbed", []).extend(_factors(specials))
            elif len(product) > 1:
                _factors(product)  # crossed strata are only more strata
        parts = {name: tuple(dict.fromkeys(values)) for name, values in fields.items()}
        return Side(intercept=terms.intercept is not False, **parts)

    def _is_or(self, left: list[Token], right: list[Token]) -> bool:
        pair = split(left, *SIGNS)[-1], split(right, *SIGNS)[0]
        if not all(pair) or any(each[0].text in ("(", ".") for each in pair):
            return False
        first, second = map(self.translator.code, pair)
        return first != second and self.is_logical(first) and self.is_logical(second)

    def _terms(self, tokens: list[Token], level: int = 0) -> Terms:
        if len(tokens) == 1:
            return self._word(tokens[0])
        if level == len(OPERATORS):
            return self._power(tokens)
        operators = OPERATORS[level]
        (first, *rest), signs = separated(tokens, operators)
        if not signs:
            return self._terms(tokens, level + 1)
        found = self._terms(first, level + 1) if first or level else Terms()
        added, negative = [], False
        for at, (sign, piece) in enumerate(zip(signs, rest, strict=True)):
            negative ^= sign == "-"
            if not piece and not level and at + 1 < len(rest):  # as in "x + -1"
                continue
            terms = self._terms(piece, level + 1)
            if not level and not negative:
                added.append(terms)  # all at once, or long sums would be slow
                continue
            if negative:
                self.removed += [c for p in terms.products for c in p if isinstance(c, Code)]
            found = operators["-" if negative else sign](found.plus(*added), terms)
            added, negative = [], False
        return found.plus(*added)

    def _power(self, tokens: list[Token]) -> Terms:
        base, *powers = split(tokens, *POWERS)
        found = self._operand(base)
        for power in powers:
            if not typed(power).isdecimal() or not int(typed(power)):
                raise AicReportError(
                    f"outside I(), a power crosses terms and must be 1, 2, 3 and so on. For "
                    f"arithmetic, write I({typed(tokens)})."
                )
            found = found.to_power(int(typed(power)))
        return found

    def _word(self, token: Token) -> Terms:
        if token.text == ".":
            return self.dot()
        if token.text in SIGNS:
            raise AicReportError(NO_TERM)
        if token.kind is not Kind.NUMBER:
            return Terms(((self.translator.code((token,)),),))
        if token.text not in ("0", "1"):
            raise AicReportError(f"{token.text} is not a term. Put arithmetic inside I().")
        return Terms((), token.text == "1")

    def _operand(self, tokens: list[Token]) -> Terms:
        if not tokens:
            raise AicReportError(NO_TERM)
        if len(tokens) == 1:
            return self._word(tokens[0])
        first = tokens[0]
        if first.text == "(" and all(list(depths(tokens))[1:-1]):
            return self._bracketed(tokens[1:-1])
        for function, part in (("offset", "offsets"), ("strata", "strata")):
            if given := arguments(tokens, function):
                if len(given) > 1 and part == "offsets":
                    raise AicReportError(f"{typed(tokens)} takes one value. Add them up inside it.")
                codes, text = [self.translator.code(each) for each in given], typed(tokens)
                factor = _stratum(text, codes) if part == "strata" else None
                return Terms(tuple((_Special(part, code, text, factor),) for code in codes))
        return Terms(((self.translator.code(tokens),),))

    def _bracketed(self, tokens: list[Token]) -> Terms:
        independent = bool(outer(tokens, ("||",)))
        parts = self.parts(tokens, logical=not independent)
        if len(parts) == 1:
            return self._terms(tokens)
        text = f"({typed(tokens)})"
        effects, groups = self.side(parts[0]), self.side(parts[1])
        plain = all(side == Side(side.terms, side.intercept) for side in (effects, groups))
        if len(parts) > 2 or not plain or not groups.terms or effects == Side(intercept=False):
            raise AicReportError(
                f"{text} is not a random effect. Write one as (1 | group) or (1 + x | group)."
            )
        sides = [effects]
        if independent:
            sides = [Side()] * effects.intercept + [Side((term,), False) for term in effects.terms]
        nested = bool(outer(parts[1], ("/",)))  # lme4 calls b within a "b:a"
        found = [Random(side, g[::-1] if nested else g) for g in groups.terms for side in sides]
        return Terms(tuple((_Special("random", random, text),) for random in found))


def _stratum(name: str, codes: Sequence[Code]) -> Code:
    joined = ", ".join(code.python for code in codes)
    return Code(name, f"interaction({joined})" if codes[1:] else joined).as_factor()


def _factors(product: Sequence[Hashable]) -> tuple[Hashable, ...]:
    """The members of an interaction, in which strata are factors."""
    for item in product:
        if isinstance(item, _Special) and item.factor is None:
            raise AicReportError(f"{item.text} cannot be in an interaction. Add it with +.")
    return tuple(item.factor if isinstance(item, _Special) else item for item in product)
