"""From the scores of a search to its table."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from ..errors import AicReportError, UnsupportedModelError
from ..kernels import Array
from ..kernels.objective import Outcome
from ..render.words import joined
from ..selection.criteria import Criterion, Formula, inflation_of, resolve
from ..selection.facts import FAILURE_CAUSES, Search
from ..selection.models import ModelSet
from ..selection.ranking import Ranking
from ..selection.table import SelectionTable
from .engine import Scores


def search_criterion(criterion: str | Formula, c_hat: float, penalty: float | None) -> Criterion:
    chosen = resolve(criterion, c_hat, penalty)
    if not chosen.simple:
        raise UnsupportedModelError(
            f"A search cannot use {chosen.name}, which needs more of each model than its "
            "likelihood. Search by AICc, then rank table.head(50) with aictab."
        )
    return chosen


def too_many(count: str, limit: int, ways: str) -> AicReportError:
    return AicReportError(
        f"The search has {count} models, more than the limit of {limit:,}. Narrow it with "
        f"{ways}, or raise max_models."
    )


def all_failed(failures: Mapping[Outcome, int]) -> AicReportError:
    causes = joined(f"{count:,} for {FAILURE_CAUSES[why]}" for why, count in failures.items())
    return AicReportError(
        f"Every model of the search failed ({causes}). Simplify the global model."
    )


def tabulate(
    scores: Scores,
    nobs: float,
    criterion: Criterion,
    c_hat: float,
    top: int | None,
    models_of: Callable[[Array], ModelSet],
    search: Search,
) -> SelectionTable:
    """Leave out the failures, keep the top, and say so. ``models_of`` takes what is kept."""
    inflation = inflation_of(c_hat)
    k = scores.k + (inflation > 1)
    with np.errstate(all="ignore"):
        values = criterion(scores.loglik, k, nobs, inflation)
    undefined = (scores.outcome < Outcome.SEPARATION) & ~np.isfinite(values)
    outcome = np.where(undefined, Outcome.TOO_FEW_ROWS, scores.outcome)
    tally = np.bincount(outcome, minlength=len(Outcome))
    failures = {why: int(tally[why]) for why in FAILURE_CAUSES if tally[why]}
    kept = np.flatnonzero(outcome < Outcome.SEPARATION)
    if not len(kept):
        raise all_failed(failures)
    total = search.candidates if search.pruned else len(values)
    search = replace(search, candidates=total, failures=failures)
    if top is not None and (top < len(kept) or search.pruned and total != len(kept)):
        kept = np.sort(kept[np.argsort(values[kept], kind="stable")[:top]])
        search = replace(search, kept=len(kept))
    if k.dtype.kind == "f" and not np.any(k[kept] % 1):
        k = np.nan_to_num(k).astype(int)
    columns = {"value": values[kept], "K": k[kept], "loglik": scores.loglik[kept]}
    columns["n"] = np.broadcast_to(nobs, len(kept))
    return SelectionTable(Ranking(criterion, models_of(kept), columns, c_hat, search=search))
