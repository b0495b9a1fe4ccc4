"""Rankings of one response that each settle one aspect of the model, in turn."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from enum import Enum
from itertools import pairwise
from typing import NamedTuple

from ...model.fit import Fit
from ...model.labels import Labels
from ...model.terms import Role
from ...selection.naming import is_formula
from ...selection.table import SelectionTable
from . import traits
from .correlation import wording_of


class Aspect(Enum):
    DISTRIBUTION = "distribution"
    RANDOM = "random structure"
    CORRELATION = "correlation structure"
    FIXED = "fixed effects"


def _terms(fit: Fit, *roles: Role) -> frozenset[Hashable]:
    return frozenset(t.members for role in roles for t in traits.terms_of(fit, role) if t.factors)


def _distribution(fit: Fit) -> Hashable:
    spec = fit.spec
    return spec.family, spec.link, spec.zeros, _terms(fit, Role.ZERO), _terms(fit, Role.DISPERSION)


VALUES: dict[Aspect, Callable[[Fit], Hashable]] = {
    Aspect.DISTRIBUTION: _distribution,
    Aspect.RANDOM: lambda fit: traits.random_part(fit, Labels()),
    Aspect.CORRELATION: lambda fit: wording_of(fit, Labels()),
    Aspect.FIXED: lambda fit: _terms(fit, Role.MEAN, Role.CATEGORY, Role.DETECTION),
}


BESIDE_FIXED = (Aspect.DISTRIBUTION, Aspect.RANDOM, Aspect.CORRELATION)


class Stage(NamedTuple):
    """One ranking's place among those that chose a model."""

    position: int
    aspects: tuple[Aspect, ...]  # of every stage, in order
    full: bool  # whether its fixed effects hold all those that a later stage compares


def varied_in(table: SelectionTable) -> Aspect | None:
    """The only aspect in which a ranking's regressions differ."""
    ranking = table.ranking
    fits = ranking.models.examples()
    if ranking.models.comparison.scales or not fits:
        return None
    if not all(fit.spec.form in traits.FORMS and is_formula(fit) and fit.response for fit in fits):
        return None
    if ranking.search:
        return Aspect.FIXED if ranking.models.searched else None
    varied = [aspect for aspect, value in VALUES.items() if len(set(map(value, fits))) > 1]
    return varied[0] if len(varied) == 1 else None


def stages_of(tables: Sequence[SelectionTable]) -> dict[int, Stage]:
    """By the identity of its ranking, each one that is a stage of a longer choice."""
    by_response: dict[Hashable, list[tuple[SelectionTable, Aspect]]] = {}
    for table in {id(table.ranking): table for table in tables}.values():
        if aspect := varied_in(table):
            response = table.ranking.models.examples()[0].response
            assert response
            key = response.name, response.values.tobytes()
            by_response.setdefault(key, []).append((table, aspect))
    stages = {}
    for steps in by_response.values():
        aspects = tuple(aspect for _, aspect in steps)
        if len(set(aspects)) == len(aspects) > 1 and all(map(_carries_on, pairwise(steps))):
            for position, (table, _) in enumerate(steps):
                later = [each for each, aspect in steps[position + 1 :] if aspect is Aspect.FIXED]
                full = any(_fixed(each) <= _fixed(table) for each in later)
                stages[id(table.ranking)] = Stage(position, aspects, full)
    return stages


def _carries_on(pair: tuple[tuple[SelectionTable, Aspect], ...]) -> bool:
    """Whether the later models keep a choice that the earlier ranking offered."""
    (earlier, aspect), (later, _) = pair
    offered, kept = (
        set(map(VALUES[aspect], t.ranking.models.examples())) for t in (earlier, later)
    )
    if earlier.ranking.models.searched:
        return _fixed(later) <= _fixed(earlier)
    return kept <= offered


def _fixed(table: SelectionTable) -> frozenset[Hashable]:
    fits = table.ranking.models.examples()
    return frozenset().union(*(_terms(fit, Role.MEAN, Role.CATEGORY) for fit in fits))
