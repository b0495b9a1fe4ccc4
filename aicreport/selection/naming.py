"""Models as a reader sees them, and the results that inherit a table's labels."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from ..kernels import Array
from ..model.expressions import first_place
from ..model.fit import Fit, estimates_of
from ..model.labels import Labels
from ..model.notation import each_term_once, split
from ..model.spec import Form
from ..model.terms import Role, Term
from ..render.result import Result
from ..render.words import joined, quoted
from .models import ModelSet
from .ranking import Ranked

NULL = "Null"


class Labelled(Result):
    """A result with labels: those of its ranking or its parent table, then those of `style`."""

    parent: Ranked  # where there is one

    @property
    def labels(self) -> Labels:
        source = getattr(self, "ranking", None) or getattr(self, "parent", None)
        return (Labels() if source is None else source.labels) | self.options.get("labels")

    def called(self, names: Sequence[str]) -> list[str]:
        """The labels of some of the parent table's models."""
        table = self.parent
        if len(names) > 2:
            known = dict(zip(table.names(), table.positions.tolist(), strict=True))
        else:  # without listing every name of a large search
            known = {name: table.ranking.models.find(name)[0] for name in names}
        return ModelNames.of(table, self.labels).at(np.array([known[name] for name in names], int))

    def heading(self, name: Hashable, by: tuple[str, ...]) -> str:
        labels = self.labels
        values = name if isinstance(name, tuple) else (name,)
        if len(values) != len(by):
            return " / ".join(map(labels.variable, values))
        # A bare number or truth value says nothing without its variable.
        return " / ".join(
            labels.level(variable, value)
            if isinstance(value, str) or labels.given_level(variable, value)
            else f"{labels.variable(variable)} = {labels.level(variable, value)}"
            for variable, value in zip(by, values, strict=True)
        )


class _Formula(NamedTuple):
    left: str
    pieces: list[str]
    tail: str = ""  # what tells it from a model with the same formula
    survey: Fit | None = None  # where it is the double formula of this model

    @classmethod
    def of(cls, name: str, fit: Fit) -> _Formula:
        formula = split(fit.label, ",")[0]
        *left, right = split(formula, "~")
        survey = fit if fit.spec.surveyed else None
        pieces = split(each_term_once(right), "+")[::2]
        return cls("".join(left[:1]), pieces, name.removeprefix(formula), survey)

    @property
    def setting(self) -> list[str]:
        """Its offsets, strata and random effects."""
        return [piece for piece in self.pieces if is_setting(piece)]


def is_setting(piece: str) -> bool:
    """Whether a piece of a formula is an offset, a stratum or a random effect."""
    call = piece.startswith(("offset(", "strata(")) or piece[:1] == "(" and "|" in piece
    return call and len(split(piece, "|", "-", ":", "*")) == 1


def is_formula(fit: Fit) -> bool:
    """Whether its label is a regression's formula, and not a structural model's equations."""
    return "~" in fit.label and fit.spec.form is not Form.LATENT


def survey_notation(fit: Fit, labels: Labels, subset: Sequence[Term] | None = None) -> str:
    """A survey model, or that of a subset of its terms, as the field writes it: ψ(Forest) p(·)."""
    every = (column.term for column in estimates_of(fit).columns if not column.is_intercept)
    terms = list(dict.fromkeys(every)) if subset is None else subset
    detection, state = split(split(fit.label, ",")[0], "~")[2::2]

    def written(role: Role, typed: str) -> str:
        held = [term for term in terms if term.equation.role is role]
        held.sort(key=lambda term: (len(term.factors), first_place(term.code, typed)))
        return " + ".join(labels.terms(held)) or "·"

    symbol = "ψ" if fit.spec.form is Form.OCCUPANCY else "λ"
    return f"{symbol}({written(Role.MEAN, state)}) p({written(Role.DETECTION, detection)})"


def is_named_by_label(name: str, label: str) -> bool:
    """As the models of a list are, with a kind or a number where their labels are alike."""
    return name == label or name.startswith((f"{label}, ", f"{label} ("))


class ModelNames:
    """A name that the user chose stays as it is, and one that is a formula is made readable.

    With labels, a response, offset, stratum or random effect that every formula has is left out.
    """

    def __init__(self, models: ModelSet, labels: Labels) -> None:
        self.models, self.labels = models, labels

    @classmethod
    def of(cls, table: Ranked, labels: Labels | None = None) -> ModelNames:
        return cls(table.ranking.models, table.labels if labels is None else labels)

    @cached_property
    def _formulas(self) -> dict[str, _Formula]:
        """By name, for the models that are named by their formulas."""
        fits = self.models.examples()
        names = [fits[0].label] if self.models.searched else self.models.names(np.arange(len(fits)))
        return {
            name: _Formula.of(name, fit)
            for name, fit in zip(names, fits, strict=False)
            if is_named_by_label(name, fit.label) and (is_formula(fit) or fit.submodels is not None)
        }

    @cached_property
    def shared(self) -> _Formula:
        """What the names leave out."""
        formulas = list(self._formulas.values())
        if not self.labels or len(formulas) < max(len(self.models.examples()), 1):
            return _Formula("", [])
        first, lefts = formulas[0], {formula.left for formula in formulas}
        common = [piece for piece in first.setting if all(piece in f.pieces for f in formulas)]
        return _Formula(first.left if len(lefts) == 1 else "", common)

    @property
    def only_terms(self) -> bool:
        """Whether the names say no more than which terms each model has."""
        if self.models.searched:
            return True
        fits, formulas = self.models.examples(), self._formulas.values()
        kinds = {(formula.left, formula.tail, *formula.setting) for formula in formulas}
        return len(formulas) == len(fits) and len(kinds) == len({fit.spec for fit in fits}) == 1

    def at(self, positions: Array) -> list[str]:
        names = self.models.names(positions)
        terms = self.models.named_terms(positions)
        example = None if terms is None else next(iter(self.models.examples()), None)

        def written(labels: Labels) -> list[str]:
            piece, term = cache(labels.formula), cache(labels.term_in_part)
            found = []
            for row, name in enumerate(names):
                if terms is not None and labels and example and example.spec.surveyed:
                    text = survey_notation(example, labels, terms[row])
                elif terms is not None:
                    text = " + ".join(map(term, terms[row])) or (NULL if labels else name)
                elif (formula := self._formulas.get(name)) and formula.survey:
                    text = (
                        survey_notation(formula.survey, labels) + formula.tail if labels else name
                    )
                elif formula:
                    kept = [piece(p) for p in formula.pieces if p not in self.shared.pieces]
                    text = " + ".join(kept) or "1"
                    if formula.left != self.shared.left:
                        text = f"{piece(formula.left)} ~ {text}"
                    text = (NULL if text == "1" else text) + formula.tail
                else:
                    text = name
                found.append(labels.given(name, exactly=True) or text)
            return found

        return self.labels.distinct(written, names)

    def quoted(self, position: int) -> str:
        return quoted(self.at(np.array([position]))[0])

    def subject(self, positions: Array, most: int = 6) -> str:
        """As in: models “a” and “b”."""
        shown = [*map(quoted, self.at(positions[:most])), *[""] * (len(positions) - most)]
        return f"{'models' if len(positions) > 1 else 'model'} {joined(shown, most=most)}"


def loose_name(name: str, label: str, labels: Labels) -> str:
    """The name of a model that is in no table. ``label`` is its fit's."""
    return labels.formula(name) if name == label and "~" in name else labels.variable(name)
