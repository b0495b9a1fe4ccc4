"""The selection table."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import AicReportError, listing, naming, number, whole
from ..fit import Fit
from ..kernels import Array
from ..render.escape import plain
from ..render.quarto import Inline
from ..render.result import Result
from ..render.table import Table, select
from .criteria import Criterion, inflation_of, weights_of
from .display import describe
from .models import ModelSet
from .nesting import extends_better


@dataclass(eq=False)
class Ranking:
    """How a set of models was scored. Sub-tables share it."""

    criterion: Criterion
    models: ModelSet
    # By position in the set: "value", and usually "K", "loglik" and "n".
    scores: Mapping[str, Array]
    c_hat: float = 1.0  # as the user gave it
    nobs_given: bool = False
    checked: bool = True
    twins: list[list[int]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # from the criterion or the search
    details: dict[str, Any] = field(default_factory=dict)  # the same, for the methods text

    @property
    def inflation(self) -> float:
        return inflation_of(self.c_hat)


@dataclass(frozen=True)
class Rule:
    """Why a table has only some of the ranked models."""

    kind: str
    value: Any
    kept: int
    out_of: int
    renormalised: bool


class MissingModelError(AicReportError, KeyError):
    """A name is not in a table."""

    __str__ = AicReportError.__str__


class SelectionTable(Result):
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
    ``r2``, ``adj_r2``, ``uninformative`` and ``terms``.

    Examples
    --------
    >>> import aicreport as ar
    >>> table = ar.aictab(ar.fit_models(["y ~ x1", "y ~ x1 + x2"], ar.datasets.cement()))
    >>> table.best, table.value("AICc")
    ('y ~ x1 + x2', '69.31')
    """

    topic = "selection"

    def __init__(self, ranking: Ranking) -> None:
        self.ranking = ranking
        self.positions = np.argsort(ranking.scores["value"], kind="stable")
        values = self.score("value")
        self.delta, self.weight = values - values[0], weights_of(values)
        self.rules: tuple[Rule, ...] = ()

    def score(self, name: str, n: int | None = None) -> Array:
        return self.ranking.scores[name][self.positions[:n]]

    def names(self, n: int | None = None) -> list[str]:
        return self.ranking.models.names(self.positions[:n])

    def __len__(self) -> int:
        return len(self.positions)

    def __iter__(self) -> Iterator[str]:
        return iter(self.names())

    def __contains__(self, name: Any) -> bool:
        return bool(np.isin(self.ranking.models.find(str(name)), self.positions).any())

    @property
    def best(self) -> str:
        """The name of the best model."""
        return Inline(self.names(1)[0])

    def row_of(self, name: Any) -> int:
        rows = np.flatnonzero(np.isin(self.positions, self.ranking.models.find(str(name))))
        if len(rows) != 1:
            raise MissingModelError(
                f"The table has no single model called {name!r}. Its first models are "
                f"{listing(self.names(8))}."
            )
        return int(rows[0])

    def fit(self, name: Any) -> Fit:
        """A model's `Fit`, by name. A searched model is refitted."""
        with naming(str(name)):
            return self.ranking.models.fit(int(self.positions[self.row_of(name)]))

    def __getitem__(self, name: Any) -> Any:
        fit = self.fit(name)
        return fit if fit.result is None else fit.result

    def value(self, column: str, model: str | None = None, *, digits: int | None = None) -> str:
        """One cell as the table prints it, for use in a sentence; the best model's by default."""
        table, row = self.describe(), 0 if model is None else self.row_of(model)
        each = table.fields[select(table, [column])[-1]]
        decimals = None if digits is None else whole("digits", digits, 0, 15)
        return Inline(plain(each.cells(row + 1, decimals, row)[0]))

    @cached_property
    def extends_better(self) -> Array:
        """Whether each model only adds parameters to a better-ranked one in this table."""
        return self.extending(len(self))

    def extending(self, n: int) -> Array:
        return extends_better(*self.ranking.models.parameters(self.positions[:n]))

    def head(self, n: int = 5) -> SelectionTable:
        """The first n models, with their weights unchanged."""
        return self.keeping(np.arange(min(whole("n", n), len(self))), "head", n, False)

    def subset(
        self,
        *,
        delta: float | None = None,
        cum_weight: float | None = None,
        names: Iterable[str] | None = None,
        nesting: bool = False,
    ) -> SelectionTable:
        """Keep some models, renormalise their weights, and record the rule for the methods text.

        Several rules apply in the order below.

        Parameters
        ----------
        names : list of str, optional
            Keep these models.
        delta : float, optional
            Keep the models within this distance of the best.
        nesting : bool, default False
            Drop each model that only adds parameters to a better-ranked one (Richards 2008).
        cum_weight : float, optional
            Keep the fewest top models whose weights reach this sum.

        Returns
        -------
        SelectionTable

        Examples
        --------
        >>> import aicreport as ar
        >>> table = ar.ictab({"a": 10.0, "b": 11.0, "c": 19.0}).subset(delta=6)
        >>> table.to_frame()["weight"].round(3).to_dict()
        {'a': 0.622, 'b': 0.378}
        """
        table = self
        if names is not None:
            rows = [self.row_of(name) for name in ([names] if isinstance(names, str) else names)]
            if not rows:
                raise AicReportError("names= is empty. Name at least one model.")
            table = table.keeping(np.unique(rows), "names", None)
        if delta is not None:
            table = table.keeping(table.delta <= number("delta", delta, 0), "delta", delta)
        if nesting:
            table = table.keeping(~table.extends_better, "nesting", None)
        if cum_weight is not None:
            rows_kept = table.reaching(number("cum_weight", cum_weight, 0, 1))
            table = table.keeping(rows_kept, "cum_weight", cum_weight)
        return table

    def reaching(self, level: float) -> Array:
        """The rows of the fewest top models that hold this share of the table's weight."""
        short = np.cumsum(self.weight) < (level - 1e-12) * self.weight.sum()
        return np.arange(len(self) if level == 1 else min(short.sum() + 1, len(self)))

    def keeping(
        self, rows: Array, kind: str, value: Any, renormalise: bool = True
    ) -> SelectionTable:
        table = copy.copy(self)
        vars(table).pop("extends_better", None)
        table.positions, table.delta = self.positions[rows], self.delta[rows]
        table.weight = weights_of(table.delta) if renormalise else self.weight[rows]
        table.delta = table.delta - table.delta[0]
        table.rules = (*self.rules, Rule(kind, value, len(table), len(self), renormalise))
        return table

    def describe(self) -> Table:
        return describe(self)

    def frame_columns(self, table: Table) -> list[str]:
        usual = ["K", self.ranking.criterion.name, "delta", "weight", "cum_weight", "loglik"]
        added = [key for key in table.shown if key not in table.groups and key != "quasi_loglik"]
        return [key for key in (*usual, "rel_likelihood", *added) if key in table.fields]
