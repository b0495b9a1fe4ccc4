"""The selection table."""

from __future__ import annotations

from ..errors import whole
from ..render.escape import plain
from ..render.quarto import Inline
from ..render.table import Table, select
from .display import describe
from .naming import Labelled
from .ranking import Ranked


class SelectionTable(Labelled, Ranked):
    """Models ranked by an information criterion, best first.

    ``len(table)`` counts the models, iterating gives their names, and ``table[name]`` is a
    model's fitted result. `to_frame` has these columns:

    - ``K``: the number of estimated parameters;
    - the criterion, under its own name;
    - ``delta``: its difference from the best model's;
    - ``weight``: ``rel_likelihood``, normalised to sum to 1;
    - ``cum_weight``: the weight of this model and all better ones;
    - ``loglik``: the maximised log-likelihood, with any log-Jacobian;
    - ``rel_likelihood``: exp(-delta / 2).

    ``columns=`` can add ``formula``, ``n``, ``minus2loglik``, ``evidence_ratio``, ``per_n``,
    ``uninformative``, ``terms`` and any other criterion; and, for models that have them, ``r2``,
    ``adj_r2``, ``deviance_explained``, ``r2_marginal``, ``r2_conditional`` and ``entropy``.

    Examples
    --------
    >>> import aicreport as ar
    >>> table = ar.aictab(ar.fit_models(["y ~ x1", "y ~ x1 + x2"], ar.datasets.cement()))
    >>> table.best, table.value("AICc")
    ('y ~ x1 + x2', '69.31')
    """

    topic = "selection"

    def value(self, column: str, model: str | None = None, *, digits: int | None = None) -> str:
        """One cell as the table prints it, for use in a sentence; the best model's by default."""
        table, row = self.describe(), 0 if model is None else self.row_of(model)
        each = table.fields[select(table, [column])[-1]]
        decimals = None if digits is None else whole("digits", digits, 0, 15)
        return Inline(plain(each.cells(row + 1, decimals, row)[0]))

    def describe(self) -> Table:
        return describe(self)

    def frame_columns(self, table: Table) -> list[str]:
        usual = ["K", self.ranking.criterion.name, "delta", "weight", "cum_weight", "loglik"]
        added = [key for key in table.shown if key not in table.groups and key != "quasi_loglik"]
        return [key for key in (*usual, "rel_likelihood", *added) if key in table.fields]
