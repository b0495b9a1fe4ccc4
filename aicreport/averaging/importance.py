"""Summed weights by term."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import AicReportError
from ..kernels import Array
from ..render.result import Result
from ..render.table import Table, field_of
from ..selection.criteria import weights_of
from ..selection.rank import as_table
from ..selection.table import SelectionTable
from .result import basis_note


@dataclass(eq=False, repr=False)
class Importance(Result):
    """`to_frame` has each term's summed ``weight``, and the ``n_models`` that hold it."""

    parent: SelectionTable
    terms: list[str]
    weight: Array
    n_models: Array
    topic = "importance"

    @property
    def balanced(self) -> bool:
        """Whether every term is in the same number of models."""
        return len(set(self.n_models.tolist())) == 1

    def describe(self) -> Table:
        fields = {
            "term": field_of("Term", self.terms, "text"),
            "weight": field_of("Summed weight", self.weight, "weight"),
            "n_models": field_of(
                "Models", self.n_models, "count", legend="number that hold the term"
            ),
        }
        notes = [basis_note(self.parent)]
        if not self.balanced:
            notes.append(
                "The set is unbalanced: the terms are in different numbers of models, so their "
                "sums are not directly comparable."
            )
        title = "Importance of terms (summed model weights)"
        return Table(title, fields, len(self.terms), list(fields), notes)


def importance(table: Any) -> Importance:
    """Sum the weights of the models that hold each term.

    Parameters
    ----------
    table : SelectionTable, or whatever `aictab` takes

    Returns
    -------
    Importance

    Examples
    --------
    >>> import aicreport as ar
    >>> fits = ar.fit_models(["y ~ x1 + x2", "y ~ x1 + x4"], ar.datasets.cement())
    >>> ar.importance(fits).to_frame()["weight"].round(2).to_dict()
    {'x1': 1.0, 'x2': 0.84, 'x4': 0.16}
    """
    table = as_table(table)
    terms, held = table.ranking.models.holdings(table.positions).terms()
    n_models = np.count_nonzero(held, axis=0)
    if not n_models.any():
        raise AicReportError(f"Model {table.best!r} and the others have no terms to weigh.")
    weights = weights_of(table.delta)
    sums = np.minimum([weights @ column for column in held.T], 1)
    order = np.argsort(-sums.round(12), kind="stable")
    names = [terms[at].term_name for at in order]
    return Importance(table, names, sums[order], n_models[order])
