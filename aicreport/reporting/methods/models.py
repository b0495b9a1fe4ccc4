"""The models, in enough detail for a reader to fit them again."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from ... import families
from ...averaging.results.quantity import arguments_of, is_binary, outcome_of, response_of
from ...families.base import ResponseKind
from ...model.fit import Fit
from ...model.labels import Labels
from ...model.origin import Standardising
from ...model.response import Extra
from ...model.spec import Form, Zeros
from ...model.standardised import scalings_of
from ...render.words import quoted
from ...selection.naming import ModelNames
from ...selection.phrases import named, spoken
from ...selection.table import SelectionTable
from ..statements import Scope, Statement, Template
from . import traits
from .correlation import of_correlations, wording_of
from .stages import BESIDE_FIXED, Aspect
from .surveys import survey_design

T = TypeVar("T", bound=Hashable)
say = Template("methods/models")
MOST_NAMED = 12
# By block of the template: the trait that it states.
TRAITS: dict[str, Callable[[Fit, Labels], Hashable]] = {
    "outcome": outcome_of,
    "link": traits.link_and_offset,
    "random": traits.random_part,
    "zero_part": traits.zero_part,
    "hurdle": traits.hurdle,
    "shape_part": traits.shape_part,
    "dispersion_part": traits.dispersion_part,
    "working_correlation": traits.working_correlation,
    "extras": traits.extras,
    "fixed_parameters": traits.fixed_parameters,
}


class ModelSubset(NamedTuple):
    """The models that a statement is about."""

    size: int
    named: str = ""  # unless they are the whole set
    again: bool = False  # the previous statement was about them too


class ComparedModels:
    """A ranking's fits, and what to call them."""

    def __init__(self, table: SelectionTable, varied: Aspect | None = None) -> None:
        self.varied = varied  # the only aspect in which they differ
        self.ranking, self.labels, self.names = table.ranking, table.labels, ModelNames.of(table)
        self.fits: Sequence[Fit] = table.ranking.models.examples()
        search = table.ranking.search
        # It is 0 if the candidates were too many to count.
        self.size = (search.candidates or 0) if search else len(table.ranking.scores["value"])

    def sorted_by(
        self, trait: Callable[[Fit, Labels], T | None]
    ) -> Iterator[tuple[ModelSubset, T]]:
        """Each value that the trait takes, and the models that have it."""
        holders: dict[T, list[int]] = {}
        for at, fit in enumerate(self.fits):
            if value := trait(fit, self.labels):
                holders.setdefault(value, []).append(at)
        for value, positions in holders.items():
            if len(positions) == len(self.fits):
                yield ModelSubset(self.size), value
            else:
                yield (
                    ModelSubset(
                        len(positions), self.names.subject(np.array(positions), MOST_NAMED)
                    ),
                    value,
                )

    def all_are(self, form: Form) -> bool:
        return {fit.spec.form for fit in self.fits} == {form}

    @property
    def kind(self) -> str:
        """That of every model, if they have one."""
        kinds = set(map(traits.kind_of, self.fits))
        return kinds.pop() if len(kinds) == 1 else ""

    @property
    def names_give_kinds(self) -> bool:
        names = self.ranking.models.names(np.arange(len(self.fits)))
        return all(
            name.endswith(f", {fit.kind}") for name, fit in zip(names, self.fits, strict=True)
        )

    @property
    def response(self) -> str:
        base = self.ranking.models.comparison.base
        known = [fit for fit in self.fits if fit.response and fit.response.name]
        if not known or known[0].spec.form in (Form.LATENT, Form.VECTOR) or known[0].spec.surveyed:
            return ""
        return spoken(self.labels, base) if base else response_of(known[0], self.labels)


def structure(compared: ComparedModels) -> Iterator[Statement]:
    listed = compared.varied in BESIDE_FIXED or compared.ranking.search
    if not compared.kind and not listed and not compared.names_give_kinds:
        kinds = compared.sorted_by(lambda fit, _: traits.kind_of(fit))
        yield from (say("kind", subset=subset, kind=kind) for subset, kind in kinds)
    if compared.fits[0].spec.surveyed:
        yield from survey_design(compared.fits[0], compared.ranking, compared.size, compared.labels)
    else:
        yield from _response(compared.fits[0], compared.labels)
    previous = None
    for block, trait in TRAITS.items():
        for subset, value in compared.sorted_by(trait):
            searched = compared.ranking.models.searched
            yield say(
                block,
                subset=subset._replace(again=subset == previous),
                trait=value,
                searched=searched,
            )
            previous = None if subset == previous else subset
    yield from of_correlations(compared.sorted_by(wording_of))
    if any(fit.spec.zeros is Zeros.HURDLE for fit in compared.fits):
        yield say("truncated", Scope.GENERAL)
    for wording in filter(None, dict.fromkeys(fit.spec.family.wording for fit in compared.fits)):
        yield say("family", Scope.GENERAL, wording=wording)
    yield from _standardising(compared)


def _response(fit: Fit, labels: Labels) -> Iterator[Statement]:
    response, family = fit.response, fit.spec.family
    if response is None:
        return
    if fit.spec.form is Form.LATENT and response.name:
        yield say("indicators", names=[named(labels, name) for name in response.name.split(", ")])
    if family.support.observed is ResponseKind.SUCCESSES and not is_binary(fit):
        trials = traits.source(fit, Extra.TRIALS, labels)
        failures = "".join(spoken(labels, code) for code in arguments_of(fit, "cbind")[1:])
        yield say("trials", trials=trials, failures=failures)
    elif fit.spec.categorical and response.categories:
        levels = [quoted(labels.level(response.name, level)) for level in response.categories]
        yield say("ordered" if family is families.ORDINAL else "categories", levels=levels)


def _standardising(compared: ComparedModels) -> Iterator[Statement]:
    if found := list(scalings_of(compared.fits).values()):
        inputs = [(spoken(compared.labels, s.input.name), s) for _, s in found]
        yield say(
            "standardised",
            scaled=[name for name, scaling in inputs if not scaling.binary],
            centred=[name for name, scaling in inputs if scaling.binary],
            twice=found[0][0] is Standardising.TWO_SD,
        )
