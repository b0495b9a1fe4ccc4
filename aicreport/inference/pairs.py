"""Two models to test against each other."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import AicReportError, AicReportWarning
from ..kernels import Array
from ..model.fit import Fit
from ..model.labels import Labels, LabelsLike
from ..quiet import own_filters
from ..selection.candidates import Models
from ..selection.comparability import Comparison
from ..selection.criteria import CRITERIA
from ..selection.models import ModelSet
from ..selection.rank import aictab
from ..selection.ranking import Ranking
from ..selection.table import SelectionTable


@dataclass(eq=False)
class Pair:
    names: list[str]
    fits: list[Fit]
    loglik: Array  # with any log-Jacobian
    table: SelectionTable

    @property
    def comparison(self) -> Comparison:
        return self.table.ranking.models.comparison

    def reversed(self) -> Pair:
        return Pair(self.names[::-1], self.fits[::-1], self.loglik[::-1], self.table)


def table_of_one(name: str, fit: Fit, labels: LabelsLike | Labels | None) -> SelectionTable:
    """Holds a model and its labels for a result that does not rank it."""
    scores, models = {"value": np.zeros(1)}, ModelSet([name], [fit], Comparison())
    return SelectionTable(Ranking(CRITERIA["AIC"], models, scores, labels=Labels.of(labels)))


def read_models(
    models: Sequence[Models], labels: LabelsLike | None, c_hat: float | None = 1.0
) -> SelectionTable:
    """Several results, or one dict, list or table of them, checked as `aictab` checks them.

    A ``c_hat`` of None stands for the table's own, if a table is given.
    """
    given = models[0].ranking if models and isinstance(models[0], SelectionTable) else None
    if given and (given.nobs_given or (given.inflation > 1 and c_hat == 1)):
        raise AicReportError("This test takes no account of c_hat or nobs. Pass the fitted models.")
    if c_hat is None:
        c_hat = given.c_hat if given else 1.0
    with own_filters():
        warnings.simplefilter("ignore", AicReportWarning)
        both = models[0] if len(models) == 1 else list(models)
        table = aictab(both, criterion="AIC", c_hat=c_hat, labels=labels)
    if not isinstance(table, SelectionTable):
        raise AicReportError("A test compares the models of one set. Pass one group's at a time.")
    return table


def read_pair(models: Sequence[Models], labels: LabelsLike | None) -> Pair:
    return pair_in(read_models(models, labels))


def pair_in(table: SelectionTable) -> Pair:
    if len(table) != 2:
        raise AicReportError(f"A test compares two models, not {len(table)}. Pass exactly two.")
    held = table.ranking.models
    return Pair(held.names(np.arange(2)), held.examples(), table.ranking.scores["loglik"], table)
