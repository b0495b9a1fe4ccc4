"""The findings of panels: what several parts have in common is said in one sentence."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from ...render.words import joined
from ..statements import Scope, Statement
from . import effects, ranking

SHORT = 2  # parts with no more statements than this share a paragraph
FEWEST_SUMMED = 3  # with fewer parts, each keeps its own sentences
MOST_PARTS = 30
MOST_PLACES = 3  # that "respectively" can keep apart
LEADS = ("clear", "ahead", "contested")
ABOUT_RANKS = (*LEADS, "rivals", "passengers", "next", "challenger", "far", "confidence_set")


class PanelStatement(NamedTuple):
    part: str
    statement: Statement


def arranged(parts: Sequence[tuple[str, list[Statement]]]) -> list[list[Statement]]:
    """Paragraphs, from each part's heading and statements."""
    shared = [
        each
        for each in parts[0][1]
        if len(parts) > 1 and each.scope is Scope.SHARED and all(each in own for _, own in parts)
    ]
    said = [PanelStatement(part, each) for part, own in parts for each in own if each not in shared]
    if len(parts) >= FEWEST_SUMMED:
        leaders = list(_leaders(said, len(parts)))
        rest = [each for each in said if not (leaders and each.statement.block in ABOUT_RANKS)]
        merged = _merged([piece for each in rest for piece in _pieces(each)])
        if leaders or len(merged) < len(rest):
            return [_with_one_average([*leaders, *merged], said) + shared]
    own = [
        [
            each._replace(part="" if at else part)
            for at, each in enumerate(every)
            if each not in shared
        ]
        for part, every in parts
    ]
    own[1:] = [[_with_average(each, "") for each in statements] for statements in own[1:]]
    if max(map(len, own)) <= SHORT:
        return [[each for statements in own for each in statements] + shared]
    return [*own, shared]


def _leaders(said: Sequence[PanelStatement], n_parts: int) -> Iterator[Statement]:
    """Nothing, unless every part has a plain ranking by one criterion."""

    def among(*blocks: str) -> list[PanelStatement]:
        return [each for each in said if each.statement.block in blocks]

    leads = among(*LEADS)
    if len(leads) < n_parts or len({lead.value("name") for _, lead in leads}) > 1:
        return
    first, leaders = leads[0].statement, dict[str, list[tuple[str, str]]]()
    for part, lead in leads:
        leaders.setdefault(lead.value("best").name, []).append((part, lead.value("best").weight))
    clear, name = [part for part, _ in among("clear")], first.value("name")
    yield ranking.say(
        "leaders", leaders=list(leaders.items()), weight_name=first.value("weight_name"),
        clear=clear, everywhere=len(clear) == n_parts,
    )  # fmt: skip
    if rivals := [(part, each.value("rows")[0]) for part, each in among("rivals")]:
        yield ranking.say("rivals_in", parts=rivals, name=name)
    if extended := among("passengers"):
        several = any(each.value("count") > 1 for _, each in extended)
        yield ranking.say(
            "passengers_in", parts=[p for p, _ in extended], name=name, several=several
        )


def _pieces(said: PanelStatement) -> Iterator[PanelStatement]:
    """A statement for each estimate, so that it can join its like from other parts."""
    each = _with_average(said.statement, "")
    if _is_effect(each, "difference"):
        pieces = [each.with_values(contrasts=(c,), again=False) for c in each.value("contrasts")]
    elif _is_effect(each, "uncertain"):
        pieces = [each.with_values(items=(item,), again=False) for item in each.value("items")]
    elif each.block == "uncertain":
        pieces = [each.with_values(items=(item,)) for item in each.value("items")]
    else:
        pieces = [each]
    return (PanelStatement(said.part, piece) for piece in pieces)


def _is_effect(statement: Statement, block: str) -> bool:
    return (statement.template, statement.block) == (effects.say.name, block)


def _form(each: Statement) -> Hashable:
    """Equal for statements that differ only in their numbers."""
    if _is_effect(each, "difference"):
        (contrast,) = each.value("contrasts")
        return each.with_values(contrasts=(contrast.level, contrast.measure))
    if _is_effect(each, "uncertain"):
        ((basis, contrast),) = each.value("items")
        return each.with_values(items=(basis, contrast.level, contrast.measure))
    if each.block == "uncertain":
        (estimate,) = each.value("items")
        return each.with_values(items=(estimate.name, estimate.measure))
    if _has_places(each):
        return each.with_values(values=tuple(value.where for value in each.value("values")))
    return each


def _has_places(each: Statement) -> bool:
    return "values" in dict(each.values) and len(each.value("values")) <= MOST_PLACES


def _merged(said: Sequence[PanelStatement]) -> list[Statement]:
    alike: dict[Hashable, list[PanelStatement]] = {}
    for each in said:
        alike.setdefault(_form(each.statement), []).append(each)
    groups = sorted(alike.values(), key=lambda own: _effects_first(own[0].statement))
    merged = list(map(_as_one, groups))
    # A run of sentences about the same panels names them once.
    repeats = [False, *(before.part == each.part for before, each in pairwise(merged))]
    pairs = zip(merged, repeats, strict=False)
    return [each._replace(part="") if repeat else each for each, repeat in pairs]


def _effects_first(statement: Statement) -> tuple[bool, bool]:
    return not _is_effect(statement, "difference"), not _is_effect(statement, "uncertain")


def _as_one(alike: Sequence[PanelStatement]) -> Statement:
    first = alike[0].statement
    if _is_effect(first, "difference"):
        contrasts = tuple((part, each.value("contrasts")[0]) for part, each in alike)
        level = contrasts[0][1].level
        return first._replace(block="differences").with_values(contrasts=contrasts, level=level)
    if _is_effect(first, "uncertain"):
        contrasts = tuple((part, each.value("items")[0][1]) for part, each in alike)
        return first._replace(block="uncertain_in").with_values(
            contrasts=contrasts, level=contrasts[0][1].level, basis=first.value("items")[0][0]
        )
    if first.block == "uncertain":
        items = tuple((part, each.value("items")[0]) for part, each in alike)
        return first._replace(block="uncertain_in").with_values(items=items, name=items[0][1].name)
    if _has_places(first):
        values = [(part, each.value("values")) for part, each in alike]
        return first._replace(block="values_in").with_values(
            places=tuple(value.where for value in first.value("values")),
            parts=tuple((part, tuple(v._replace(where="") for v in own)) for part, own in values),
        )
    return first._replace(part=joined((part for part, _ in alike), most=MOST_PARTS))


def _with_one_average(
    statements: list[Statement], said: Sequence[PanelStatement]
) -> list[Statement]:
    """The first statement names the kind of average."""
    average = next(filter(None, (dict(each.values).get("average") for _, each in said)), "")
    return [_with_average(statements[0], average), *statements[1:]]


def _with_average(statement: Statement, average: Hashable) -> Statement:
    named = "average" in dict(statement.values)
    return statement.with_values(average=average) if named else statement
