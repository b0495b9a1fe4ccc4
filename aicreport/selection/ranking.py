"""A set of models in order of a criterion, apart from how that is shown."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..errors import AicReportError, listing, naming, number, whole
from ..kernels import Array
from ..model.fit import Fit
from ..model.labels import Labels
from ..model.notes import Note
from ..model.pickling import Picklable
from ..render.quarto import Inline
from .criteria import Criterion, inflation_of, weights_of
from .excess import Excess, plain_excess
from .facts import Cut, Rule, Scoring, Search, Weighting
from .models import ModelSet
from .nesting import extends_better

Extras = Mapping[str, Callable[[Any], object]]
ROUNDING = 1e-12  # in a sum of weights


@dataclass(eq=False)
class Ranking(Picklable):
    """How a set of models was scored. Sub-tables share it."""

    criterion: Criterion
    models: ModelSet
    # By position in the set: "value", and usually "K", "loglik" and "n".
    scores: dict[str, Array]
    c_hat: float = 1.0  # as the user gave it
    nobs_given: bool = False
    checked: bool = True
    twins: list[list[int]] = field(default_factory=list)
    search: Search | None = None
    scoring: Scoring = Scoring()
    weighting: Weighting = Weighting.CRITERION  # any other's weights are scores["weight"]
    labels: Labels = field(default_factory=Labels)
    extra: Extras = field(default_factory=dict)

    @property
    def inflation(self) -> float:
        return inflation_of(self.c_hat)

    @cached_property
    def excess(self) -> Excess | None:
        """Plain overdispersion, where no ĉ allows for it. Such a ranking has no clear winner."""
        fits = self.models.examples()
        if self.inflation > 1 or not any(fit.residuals for fit in fits):
            return None
        best = fits[0 if self.models.searched else int(self.scores["value"].argmin())]
        return plain_excess(best, max(fits, key=lambda fit: fit.k))


class MissingModelError(AicReportError, KeyError):
    """A name is not in a table."""

    __str__ = AicReportError.__str__


class Ranked:
    """Some or all of a ranking's models, best first."""

    def __init__(self, ranking: Ranking) -> None:
        self.ranking = ranking
        self.positions = np.argsort(ranking.scores["value"], kind="stable")
        values = self.score("value")
        self.delta = values - values[0]
        self.weight = weights_of(self.weight_deltas)
        self.rules: tuple[Rule, ...] = ()

    @property
    def weight_deltas(self) -> Array:
        """Minus twice the log of each relative weight: delta, for a criterion's own weights."""
        if self.ranking.weighting is Weighting.CRITERION:
            return self.delta
        if not self.score("weight").any():
            raise AicReportError(
                f"Model {self.best!r} and the others here have no {self.ranking.weighting.value} "
                "weight. Pass them to aictab again, to weigh them among themselves."
            )
        with np.errstate(divide="ignore"):
            return -2 * np.log(self.score("weight"))

    def model_notes(self) -> dict[Note, Array]:
        """The positions of the table's models that each note is on, best first."""
        return self.ranking.models.notes(self.positions)

    def score(self, name: str, n: int | None = None) -> Array:
        return self.ranking.scores[name][self.positions[:n]]

    def names(self, n: int | None = None) -> list[str]:
        return self.ranking.models.names(self.positions[:n])

    def __len__(self) -> int:
        return len(self.positions)

    def __iter__(self) -> Iterator[str]:
        return iter(self.names())

    def __contains__(self, name: object) -> bool:
        return bool(np.isin(self.ranking.models.find(str(name)), self.positions).any())

    @property
    def best(self) -> str:
        """The name of the best model."""
        return Inline(self.names(1)[0])

    def row_of(self, name: object) -> int:
        rows = np.flatnonzero(np.isin(self.positions, self.ranking.models.find(str(name))))
        if len(rows) != 1:
            raise MissingModelError(
                f"The table has no single model called {name!r}. Its first models are "
                f"{listing(self.names(8))}."
            )
        return int(rows[0])

    def fit(self, name: object) -> Fit:
        """A model's `Fit`, by name. A searched model is refitted."""
        with naming(str(name)):
            return self.ranking.models.fit(int(self.positions[self.row_of(name)]))

    def __getitem__(self, name: object) -> Any:
        fit = self.fit(name)
        return fit if fit.result is None else fit.result

    @cached_property
    def extends_better(self) -> Array:
        """Whether each model only adds parameters to a better-ranked one in this table."""
        return self.extending(len(self))

    def extending(self, n: int) -> Array:
        return extends_better(*self.ranking.models.parameters(self.positions[:n]))

    def head(self, n: int = 5) -> Self:
        """The first n models, with their weights unchanged."""
        return self.keeping(np.arange(min(whole("n", n), len(self))), Cut.HEAD, n, False)

    def subset(
        self,
        *,
        delta: float | None = None,
        cum_weight: float | None = None,
        names: Iterable[str] | None = None,
        nesting: bool = False,
    ) -> Self:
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
            table = table.keeping(np.unique(rows), Cut.NAMES)
        if delta is not None:
            table = table.keeping(table.delta <= number("delta", delta, 0), Cut.DELTA, delta)
        if nesting:
            table = table.keeping(~table.extends_better, Cut.NESTING)
        if cum_weight is not None:
            rows_kept = table.reaching(number("cum_weight", cum_weight, 0, 1))
            table = table.keeping(rows_kept, Cut.CUM_WEIGHT, cum_weight)
        return table

    def reaching(self, level: float) -> Array:
        """The rows of the fewest top models that hold this share of the table's weight."""
        ranked = self.ranking.weighting is Weighting.CRITERION
        rows = np.arange(len(self)) if ranked else np.argsort(-self.weight, kind="stable")
        short = np.cumsum(self.weight[rows]) < (level - ROUNDING) * self.weight.sum()
        return np.sort(rows[: len(self) if level == 1 else short.sum() + 1])

    def keeping(self, rows: Array, kind: Cut, value: float = 0, renormalise: bool = True) -> Self:
        table = copy.copy(self)
        vars(table).pop("extends_better", None)
        table.positions, table.delta = self.positions[rows], self.delta[rows]
        table.delta = table.delta - table.delta[0]
        table.weight = table.relative_weights() if renormalise else self.weight[rows]
        table.rules = (*self.rules, Rule(kind, value, len(table), len(self), renormalise))
        return table

    def relative_weights(self) -> Array:
        """The weights of this table's models, renormalised to sum to 1."""
        return weights_of(self.weight_deltas)

    @property
    def labels(self) -> Labels:
        return self.ranking.labels
