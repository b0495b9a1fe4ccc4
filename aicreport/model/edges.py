"""Which of a model's parameters ended at the edge of its range."""

from __future__ import annotations

import numpy as np

from ..render.words import joined
from .fit import Fit
from .notes import ModelNote, Note, Wording
from .spec import Spec, Zeros
from .terms import Role

NEVER = -10.0  # log odds below this, in a part that has run off, are those of a chance of zero


class Edge(Wording):
    """Each is a clause."""

    NO_INFLATION = "zero inflation was estimated as zero"
    ZERO_PART = "the zero part gave some observations a probability of 0 or 1"
    DISPERSION = "the dispersion parameter ({}) was estimated as {}"
    DISPERSION_PART = "the dispersion was estimated as zero or infinite for some observations"
    MEAN = "some fitted means were at the limit of the response’s range"
    UNTRACED = "{} was estimated at the edge of its range"


def is_boundary(note: Note) -> bool:
    return note.code is ModelNote.BOUNDARY


def edges_of(fit: Fit) -> str:
    """What is at its edge, in a fit that ended at a boundary."""
    estimates = fit.estimates
    if estimates is None or estimates.unknown is None:
        return possible_edges(fit.spec)
    columns, parameters, unknown = estimates.columns, estimates.parameters, estimates.unknown
    roles = {c.term.equation.role for c, lost in zip(columns, unknown, strict=False) if lost}
    edges = []
    if Role.ZERO in roles:
        log_odds = sum(
            value * (1 if column.values is None else column.values)
            for column, value in zip(columns, parameters, strict=False)
            if column.term.equation.role is Role.ZERO
        )
        vanished = fit.spec.zeros is Zeros.INFLATED and np.max(log_odds) < NEVER
        edges.append(Note(Edge.NO_INFLATION if vanished else Edge.ZERO_PART))
    if Role.DISPERSION in roles:
        edges.append(Note(Edge.DISPERSION_PART))
    elif (dispersion := fit.spec.family.dispersion) and unknown[len(columns) :][:1].any():
        end = "infinite" if dispersion.value(parameters[len(columns)]) > 1 else "zero"
        edges.append(Note(Edge.DISPERSION, (dispersion.name, end)))
    return joined(map(str, edges)) or possible_edges(fit.spec)


def possible_edges(spec: Spec) -> str:
    """What may be at its edge, where only the kind of model is known."""
    parts = ["the zero inflation"] * (spec.zeros is Zeros.INFLATED)
    parts += ["the zero part"] * (spec.zeros is Zeros.HURDLE)
    parts += ["the dispersion"] * bool(spec.family.limits or spec.family.truncates)
    return str(Note(Edge.UNTRACED, (joined(parts, "or"),)) if parts else Note(Edge.MEAN))
