"""Which coefficients a user asked for, and which mean the same thing in every model."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence

from ..columns import Column, spelling, words_in
from ..errors import AicReportError, listing, loosely
from ..render.words import joined, quoted
from ..selection.models import Holdings


def chosen_columns(columns: Sequence[Column], parm: str | Iterable[str] | None) -> list[int]:
    """The slots of the named coefficients; a term's name stands for all of its coefficients."""
    if parm is None:
        return list(range(len(columns)))
    slots: list[int] = []
    for name in [parm] if isinstance(parm, str) else map(str, parm):
        for same in (str, spelling, lambda text: spelling(loosely(text).replace("c(", "C("))):
            wanted = same(name)
            found = [at for at, column in enumerate(columns) if same(column.name) == wanted]
            whole = [at for at, c in enumerate(columns) if same(c.term_name) == wanted]
            if len(found) == 1 or len({columns[at].term_key for at in whole}) == 1:
                slots += found if len(found) == 1 else whole
                break
        else:
            names = listing((column.name for column in columns), 20)
            raise AicReportError(
                f"No single coefficient or term is called {name!r}. Choose from {names}."
            )
    return list(dict.fromkeys(slots))


def unsafe_columns(holdings: Holdings, ambiguities: Mapping[Hashable, str]) -> dict[int, str]:
    """The reason, by slot, that a coefficient cannot be averaged."""
    terms, held = holdings.terms()
    conditional = set()
    for at, term in enumerate(terms):
        for higher, other in enumerate(terms):
            if other.part == term.part and term.factors < other.factors:
                with_interaction = held[held[:, at], higher]
                if with_interaction.any() and not with_interaction.all():
                    conditional.add(term.term_key)
    reasons = {}
    for slot, column in enumerate(holdings.columns):
        if column.key in ambiguities:
            reasons[slot] = ambiguities[column.key]
        elif column.term_key in conditional:
            reasons[slot] = "the term is part of an interaction in only some of the models"
    return reasons


def power_note(holdings: Holdings, slots: Sequence[int]) -> list[str]:
    """Warn of a variable whose square, log or spline is beside it in only some models."""
    terms, held = holdings.terms()
    averaged, names = {holdings.columns[slot].term_key for slot in slots}, []
    derived = [(at, words_in(term.term)) for at, term in enumerate(terms) if "(" in term.term]
    for at, term in enumerate(terms):
        others = [
            other
            for other, words in derived
            if term.term in words and len(terms[other].factors) == 1
        ]
        if others and term.term_key in averaged:
            beside = held[held[:, at]][:, others]
            if (beside.any(0) & ~beside.all(0)).any():
                names.append(quoted(term.term))
    if not names:
        return []
    return [
        f"Some models also hold a function of {joined(names)}, which changes what the linear "
        "coefficient means."
    ]
