"""A search of GEE fits. QIC needs each one's robust covariance, so each is kept whole."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

import numpy as np

from ..errors import FailedFitError
from ..kernels import Array
from ..kernels.objective import Outcome
from ..model.fit import Fit
from ..progress import progress_bar
from ..selection.criteria import CRITERIA
from ..selection.facts import Search
from ..selection.models import ModelSet
from ..selection.rank import ranking_of
from ..selection.ranking import Ranking
from ..selection.table import SelectionTable
from .ranking import all_failed
from .space import Space

MOST_MODELS = 2**12


def search_by_qic(
    whole: Fit, space: Space, rows: Array, top: int | None, progress: bool
) -> SelectionTable:
    fits = dict(_fitted(whole, space, rows, progress))
    failures = Counter([Outcome.NO_CONVERGENCE] * (len(rows) - len(fits)))
    if not fits:
        raise all_failed(failures)
    ranking = ranking_of(list(fits), list(fits.values()), CRITERIA["QIC"])
    cut = top is not None and top < len(fits)
    ranking.search = Search(space.plan(), len(rows), failures, top if cut else None)
    if cut:
        _keep(ranking, np.argsort(ranking.scores["value"], kind="stable")[:top])
    return SelectionTable(ranking)


def _fitted(whole: Fit, space: Space, rows: Array, progress: bool) -> Iterator[tuple[str, Fit]]:
    assert whole.submodels
    start = whole.solution().parameters[0]
    with progress_bar(len(rows), "models", progress) as bar:
        for row, columns in zip(rows, space.included(rows), strict=True):
            bar.update()
            try:
                fit = whole.submodels.submodel(columns, start)
            except FailedFitError:
                continue
            if fit is not None:
                yield space.model_name(row), fit


def _keep(ranking: Ranking, at: Array) -> None:
    models = ranking.models
    ranking.models = ModelSet(models.names(at), models.examples(at), models.comparison)
    ranking.scores, ranking.twins = {key: v[at] for key, v in ranking.scores.items()}, []
