"""Formulas that mean another model once their inputs are centred."""

from __future__ import annotations

import numpy as np

from ...kernels import Array
from ...kernels.least_squares import lengths_of
from ...model.notes import Note, Wording
from .columns import Columns
from .formula import Formula
from .sides import Side

# Of a column's length. A column in the span of others leaves only rounding, even for raw cubes.
OUTSIDE_SPAN = 1e-5


class CentringNote(Wording):
    LOWER_TERM = (
        "was fitted to centred inputs, which makes another model than the original units give "
        "wherever the intercept, or a lower term of a power or interaction, is left out"
    )
    RANDOM_SLOPE = (
        "was fitted to centred inputs, which makes another model than the original units give, "
        "as a random slope is not correlated with the intercept or a lower term of its group"
    )


def centring_notes(
    formula: Formula, columns: Columns, implicit_intercept: bool
) -> tuple[Note, ...]:
    if not columns.standardising:
        return ()
    fixed = [(formula.side, implicit_intercept)]
    fixed += [(side, False) for side in (formula.zero, formula.dispersion) if side]
    slopes = [(random.effects, False) for random in formula.side.random]
    return tuple(
        Note(code)
        for code, sides in ((CentringNote.LOWER_TERM, fixed), (CentringNote.RANDOM_SLOPE, slopes))
        if any(_is_changed(side, columns, implicit) for side, implicit in sides)
    )


def _is_changed(side: Side, columns: Columns, implicit_intercept: bool) -> bool:
    """Whether the standardised columns reach outside the span of the raw ones."""
    strata = tuple((code,) for code in side.absorbed)
    whole = Side(side.terms + strata, side.intercept or implicit_intercept)
    if whole.intercept and all(len(t) == 1 and t[0].column is not None for t in whole.terms):
        return False
    raw, centred = (_unit(columns.design(whole, raw=raw).matrix) for raw in (True, False))
    residuals = centred - raw @ np.linalg.lstsq(raw, centred, rcond=None)[0]
    return bool(np.any(np.linalg.norm(residuals, axis=0) > OUTSIDE_SPAN))


def _unit(matrix: Array) -> Array:
    return matrix / lengths_of(matrix)
