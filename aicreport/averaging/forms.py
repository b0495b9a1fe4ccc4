"""One variable in several forms: itself, its square or log, a spline or a factor."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import permutations

import numpy as np

from ..kernels import Array
from ..kernels.least_squares import basis_of
from ..model.expressions import code_of, parse
from ..model.fit import Fit
from ..model.terms import Role, Term, digest
from ..selection.blocks import Holdings
from .results.quantity import shifts_of


def _related(holdings: Holdings) -> Iterator[tuple[list[int], list[int]]]:
    """The columns of each ordered pair of terms of which one has all the other's variables."""
    forms: dict[object, list[list[int]]] = {}
    for span in holdings.spans():
        term = holdings.columns[span[0]].term
        for variable in term.variables:
            forms.setdefault((term.equation, variable), []).append(span)
    for spans in forms.values():
        for pair in permutations(spans, 2):
            ours, theirs = (holdings.columns[span[0]].term.variables for span in pair)
            if ours <= theirs or theirs <= ours:
                yield pair


def in_other_forms(holdings: Holdings) -> list[int]:
    """Columns that a model lacks only in name, since another of its terms spans them."""
    pairs, held = list(_related(holdings)), holdings.held
    slots = {slot for own, _ in pairs for slot in own}
    if _rank(holdings, list(slots)) in (None, len(slots)):  # as in a search
        return []
    return [
        slot
        for own, other in pairs
        if _replaces(held[:, other], held[:, own]) and _overlap(holdings, own, other)
        for slot in own
    ]


def in_some_offsets(holdings: Holdings, fits: Sequence[Fit], full: bool) -> list[int]:
    """Columns of a variable whose offset differs between the models that are averaged for them.

    Beside an offset, a coefficient is only what the variable adds to it. ``fits`` has one for
    each model, or only a search's global model.
    """
    offsets = [fit.estimates.offset if fit.estimates else None for fit in fits]
    if len({None if offset is None else digest(offset) for offset in offsets}) < 2:
        return []
    shifts = [[parse(shift.code) for shift in shifts_of(fit)] for fit in fits]
    slots = []
    for slot, column in enumerate(holdings.columns):
        forms = {
            frozenset(code_of(each.tree) for each in own if each.variables & column.term.variables)
            for own, held in zip(shifts, holdings.held[:, slot], strict=True)
            if held or full
        }
        if len(forms) > 1 and column.term.equation.role is Role.MEAN:
            slots.append(slot)
    return slots


def _replaces(other: Array, own: Array) -> bool:
    """Terms that one model holds together overlap only by accident, as where cells are empty."""
    return bool(other.any() and not np.any(other.any(1) & own.any(1)))


def _overlap(holdings: Holdings, first: list[int], second: list[int]) -> bool:
    """Whether two terms can make the same predictor, other than a constant."""
    both, *each = (_rank(holdings, slots) or 0 for slots in (first + second, first, second))
    return both < sum(each)


def _rank(holdings: Holdings, slots: list[int]) -> int | None:
    """Beyond a constant; None unless the columns have values in the same rows."""
    values = [v for slot in slots if (v := holdings.columns[slot].values) is not None]
    if len(values) < len(slots) or len({len(each) for each in values}) != 1:
        return None
    return basis_of(np.column_stack([*values, np.ones(len(values[0]))])).shape[1] - 1


def beside_functions(holdings: Holdings, slots: Sequence[int]) -> list[Term]:
    """The plain variables that have their square, log or spline beside them in only some models."""
    found = []
    for own, other in _related(holdings):
        term, form = (holdings.columns[span[0]].term for span in (own, other))
        if len(term.factors) > 1 or len(form.factors) > 1:
            continue
        beside = holdings.held[holdings.held[:, own[0]]][:, other[0]]
        if (
            own[0] in slots
            and term.factors[0].variable in term.variables
            and beside.any()
            and not beside.all()
        ):
            found.append(term)
    return list(dict.fromkeys(found))
