"""Which inputs were standardised, which every table of coefficients must say."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .fit import Fit
from .notes import Note, Wording
from .origin import Scaling, Standardising


class StandardisedNote(Wording):
    PER_SD = "Coefficients of continuous predictors are per {}."
    CENTRED = "Binary predictors are centred, so their coefficients compare their two values."


def scalings_of(fits: Sequence[Fit]) -> dict[str, tuple[Standardising, Scaling]]:
    """By its key, each input that any of the models standardised."""
    return {
        scaling.input.key: (fit.origin.standardising, scaling)
        for fit in fits
        if fit.origin and fit.origin.standardising
        for scaling in fit.origin.scalings
    }


def standardising_notes(fits: Sequence[Fit]) -> Iterator[Note]:
    scalings = scalings_of(fits).values()
    if scaled := [kind for kind, scaling in scalings if not scaling.binary]:
        twice = scaled[0] is Standardising.TWO_SD
        unit = "two standard deviations" if twice else "standard deviation"
        yield Note(StandardisedNote.PER_SD, (unit,))
    if len(scaled) < len(scalings):
        yield Note(StandardisedNote.CENTRED)
