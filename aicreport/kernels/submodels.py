"""An objective on only some of its columns."""

from __future__ import annotations

from . import Array
from .objective import Objective
from .sums import spans_of


def with_columns(objective: Objective, held: Array) -> Objective:
    """The objective of the submodel that has the ``held`` coefficients."""
    equations = objective.equations
    spans, designs, narrowed = spans_of([design.shape[1] for design, _ in equations]), {}, []
    for equation, span in zip(equations, spans, strict=True):
        key = id(equation.design), held[span].tobytes()  # shared designs stay shared
        if key not in designs:
            designs[key] = equation.design[:, held[span]]
        narrowed.append(equation._replace(design=designs[key]))
    return objective.with_equations(narrowed)
