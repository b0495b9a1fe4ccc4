"""Arranging the methods of several results, so that what they share is said once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field

from ..render.words import joined
from .statements import Scope, Statement, Template

say = Template("common")
# Values that one sentence can give for each part in turn.
VARYING = frozenset(
    {"response", "n", "total", "kept", "censored", "c_hat", "df", "held", "seed", "reference"}
)
TEMPLATE_ORDER = {
    "methods/models": 0, "methods/fitting": 1, "methods/ranking": 2, "methods/averages": 3,
    "methods/quantities": 3,
}  # fmt: skip
ABOUT_AVERAGES = (
    "unconditional",
    "intervals",
    "extended",
    "degrees",
    "spreads",
    "prediction_intervals",
)
ABOUT_ESTIMATES = ("methods/averages", "methods/quantities")
FEWEST_SENTENCES = 8  # in each half of a paragraph that is divided
MOST_PARTS = 30


@dataclass
class AnalysisPart:
    """What was done with one ranking, or in one test."""

    heading: str = ""
    design: list[Statement] = field(default_factory=list)
    rest: list[Statement] = field(default_factory=list)

    @property
    def statements(self) -> list[Statement]:
        return list(dict.fromkeys([*self.design, *self.rest]))


@dataclass
class Analysis:
    """One paragraph: a ranking, or the same thing done for each of several parts."""

    parts: list[AnalysisPart]
    by: tuple[str, ...] = ()  # what the parts are

    def statements(self) -> list[Statement]:
        if len(self.parts) == 1 and not self.parts[0].heading:
            return self.parts[0].statements
        names = [part.heading or f"set {at}" for at, part in enumerate(self.parts, 1)]
        opening = say("each", by=self.by, parts=names, named=bool(self.parts[0].heading))
        found: dict[Hashable, dict[str, Statement]] = {}
        order: list[Hashable] = []
        for name, part in zip(names, self.parts, strict=True):
            at, seen = 0, Counter[Hashable]()
            for statement in part.statements:
                seen[_form(statement)] += 1
                key = _form(statement), seen[_form(statement)]
                if key not in found:
                    while at < len(order) and _is_variant(found[order[at]], statement, name):
                        at += 1
                    order.insert(at, key)
                found.setdefault(key, {})[name] = statement
                at = order.index(key) + 1
        return [opening, *(_merged(found[key], len(names)) for key in order)]


def _is_variant(by_part: dict[str, Statement], statement: Statement, name: str) -> bool:
    """Whether earlier parts said the same thing in another way."""
    return name not in by_part and next(iter(by_part.values())).block == statement.block


def _form(statement: Statement) -> Hashable:
    """Equal for statements that differ only in values that can be listed."""
    fixed = tuple((k, bool(v) if k in VARYING else v) for k, v in statement.values)
    return statement._replace(values=fixed)


def _merged(by_part: dict[str, Statement], n_parts: int) -> Statement:
    first = next(iter(by_part.values()))
    listed = {}
    for key in VARYING & dict(first.values).keys():
        holders: dict[Hashable, list[str]] = {}
        for name, statement in by_part.items():
            holders.setdefault(dict(statement.values)[key], []).append(name)
        if len(holders) > 1:
            entries = (
                str(value)
                if [str(value).strip("“”")] == names
                else f"{value} ({joined(names, most=MOST_PARTS)})"
                for value, names in holders.items()
            )
            listed[key] = joined(entries, most=MOST_PARTS)
    if len(by_part) < n_parts and first.scope is not Scope.GENERAL:
        first = first._replace(part=joined(by_part, most=MOST_PARTS), scope=Scope.OWN)
    return first.with_values(**listed)


def joined_by_design(analyses: Iterable[Analysis]) -> list[Analysis]:
    """Lone rankings of one design become the parts of one analysis."""
    found: dict[Hashable, Analysis] = {}
    for analysis in analyses:
        first, *others = analysis.parts
        alone = not others and not first.heading and first.design
        key: Hashable = tuple(map(_form, first.design)) if alone else id(analysis)
        if key not in found:
            found[key] = analysis
        elif twin := next((part for part in found[key].parts if part.design == first.design), None):
            twin.rest += first.rest  # such as the same fits, passed to two verbs
        else:
            found[key].parts.append(first)
    return list(found.values())


def paragraphs(analyses: Sequence[Analysis], ending: Statement) -> list[list[Statement]]:
    """A paragraph for each analysis and, if there are several, one for what they share."""
    own = [_with_one_interval(analysis.statements()) for analysis in analyses]
    counts = Counter(statement for statements in own for statement in statements)
    forms = Counter((statement.template, statement.block) for statement in counts)

    def is_shared(statement: Statement) -> bool:
        if statement.scope is Scope.GENERAL and forms[statement.template, statement.block] == 1:
            return counts[statement] > 1
        return statement.scope is not Scope.OWN and counts[statement] == len(own) > 1

    shared = sorted(filter(is_shared, counts), key=_place)
    closing = [*shared, ending]
    own = _defined_once(
        [[each for each in statements if not is_shared(each)] for statements in own]
    )
    if len(own) == 1:
        return _divided(own[0] + closing)
    return [*(paragraph for statements in own for paragraph in _divided(statements)), closing]


def _divided(statements: list[Statement]) -> list[list[Statement]]:
    """A long paragraph breaks where the models end and the estimates from them begin."""
    starts = (at for at, each in enumerate(statements) if each.template in ABOUT_ESTIMATES)
    start = next(starts, 0)
    if min(start, len(statements) - start) < FEWEST_SENTENCES:
        return [statements]
    return [statements[:start], statements[start:]]


def _place(statement: Statement) -> tuple[int, bool]:
    return TEMPLATE_ORDER.get(
        statement.template, len(TEMPLATE_ORDER)
    ), statement.block in ABOUT_AVERAGES


def _with_one_interval(statements: list[Statement]) -> list[Statement]:
    """What is said of all averages comes after the last, and one kind of interval is said once."""
    last = [each for each in statements if each.block in ABOUT_AVERAGES]
    intervals = [each for each in last if each.block == "intervals"]
    plain = {each.with_values(subjects=()) for each in intervals}
    if len(plain) == 1:
        last = [*(each for each in last if each not in intervals), *plain]
    last.sort(key=lambda each: ABOUT_AVERAGES.index(each.block))
    return [each for each in statements if each.block not in ABOUT_AVERAGES] + last


def _defined_once(paragraphs: list[list[Statement]]) -> list[list[Statement]]:
    """A statement loses its ``definition``, and entries of its ``glossary``, that came before."""
    defined: set[Hashable] = set()
    for statements in paragraphs:
        for at, statement in enumerate(statements):
            definition = dict(statement.values).get("definition")
            if definition and definition in defined:
                statements[at] = statement.with_values(definition=())
            defined.add(definition)
            if "glossary" in dict(statement.values):
                entries = statement.value("glossary")
                statements[at] = statement.with_values(
                    glossary=tuple(entry for entry in entries if entry not in defined),
                    known=tuple(entry for entry in entries if entry in defined),
                )
                defined.update(entries)
    return paragraphs
