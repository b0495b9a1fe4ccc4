"""The structure of any correlated errors, in enough detail to fit the models again."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from ...model.correlation import SPATIAL, TEMPORAL, Pattern
from ...model.fit import Fit
from ...model.labels import Labels
from ...render.words import figure, joined
from ...selection.phrases import named
from ..statements import Scope, Statement, Template

say = Template("methods/correlation")


class ErrorWording(NamedTuple):
    """One structure. ``domain`` is the block of the template that states it."""

    domain: str
    pattern: str
    name: str
    columns: str
    group: str
    n_groups: str
    lag: str
    nugget: bool


def wording_of(fit: Fit, labels: Labels) -> ErrorWording | None:
    if (correlation := fit.spec.correlation) is None:
        return None
    pattern, grouped = correlation.pattern, correlation.n_groups > 1
    return ErrorWording(
        "time" if pattern in TEMPORAL else "space" if pattern in SPATIAL else "tree",
        pattern.name,
        correlation.name.removesuffix(" spatial"),
        joined(named(labels, name) for name in correlation.columns),
        joined(named(labels, name) for name in correlation.group if grouped),
        figure(correlation.n_groups),
        correlation.lag,
        correlation.nugget,
    )


def of_correlations(structures: Iterable[tuple[Hashable, ErrorWording]]) -> Iterator[Statement]:
    """Each structure comes with the models that have it. A source is cited once for each kind."""
    seen: dict[str, set[str]] = {}
    for subset, wording in structures:
        patterns = seen.setdefault(wording.domain, set())
        yield say(wording.domain, subset=subset, errors=wording, first=not patterns)
        patterns.add(wording.pattern)
    if seen.keys() - {"tree"}:
        yield say("wald", Scope.GENERAL)
    if seen.get("tree", set()) - {Pattern.BROWNIAN.name}:
        yield say("profile", Scope.GENERAL)
