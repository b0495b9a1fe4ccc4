"""How a model's variables were coded, which a reader of its coefficients must know."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ...model.fit import Fit
from ...model.labels import Labels
from ...model.notes import Note, Wording
from ...model.standardised import standardising_notes
from ...model.terms import Column, Role
from ...render.words import joined, quoted
from ...selection.notes import note
from .quantity import outcome_of

# statsmodels' names for lags: "ar.S.L12", "volume.L1" and "L1.volume".
_LAGS = (
    r"(?P<name>.+?)(?P<season>\.S)?\.L(?P<lag>\d+)",
    r"L(?P<lag>\d+)(?P<season>)\.(?P<name>.+)",
)
_PROCESSES = {"ar": "AR", "ma": "MA"}


class CodingNote(Wording):
    CATEGORY = "Each outcome is compared with {}."
    OUTCOME = "The modelled outcome is {}."
    OUTCOMES = "The models differ in the outcome that they model: {}."
    REFERENCE = "The reference level is {}."
    REFERENCES = "The reference levels are {}."


def coding_notes(
    fits: Sequence[Fit], every: Sequence[Column], shown: Sequence[Column], labels: Labels
) -> Iterator[Note]:
    """What is needed to read any table of coefficients."""
    fit = fits[0]
    if outcomes := list(dict.fromkeys(filter(None, (outcome_of(each, labels) for each in fits)))):
        yield note(CodingNote.OUTCOMES if outcomes[1:] else CodingNote.OUTCOME, joined(outcomes))
    if fit.response and any(column.term.equation.role is Role.CATEGORY for column in shown):
        first = labels.level(fit.response.name, fit.response.categories[0])
        yield note(CodingNote.CATEGORY, quoted(first))
    factors = {factor for column in shown for factor in column.term.factors}
    if levels := labels.references([c for c in every if factors & {*c.term.factors}]):
        code = CodingNote.REFERENCES if levels[1:] else CodingNote.REFERENCE
        yield note(code, joined(map(quoted, levels), most=len(levels)))
    yield from standardising_notes(fits)


def lag_labels(columns: Sequence[Column], labels: Labels) -> Labels:
    """For the coefficients of a time-series model, as in "AR at lag 1"."""
    found = {}
    for code in (column.term.code for column in columns):
        if match := next(filter(None, (re.fullmatch(each, code) for each in _LAGS)), None):
            name = _PROCESSES.get(match["name"]) or labels.variable(match["name"])
            found[code] = f"{'seasonal ' if match['season'] else ''}{name} at lag {match['lag']}"
    return Labels.of(found)
