"""All-subsets search."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..adapters import adapter_for, read
from ..averaging.result import MODEL_BASED
from ..errors import AicReportError, FailedFitError, UnsupportedModelError, naming, whole
from ..fit import Fit
from ..kernels import Array
from ..selection.criteria import Criterion, inflation_of
from ..selection.rank import require_rankable
from ..selection.table import SelectionTable
from .engine import Engine
from .iterative import IterativeEngine
from .linear import LinearEngine
from .outcome import search_criterion, tabulate, too_many
from .pruning import Search, rounding_slack
from .space import Space
from .subsets import Subsets

MOST_TERMS = 200
WORTH_PRUNING = 2**14


def dredge(
    global_fit: Any,
    *,
    criterion: Any = "AICc",
    c_hat: float = 1.0,
    fixed: str | Iterable[str] | None = None,
    max_terms: int | None = None,
    subset: Any = None,
    top: int | None = None,
    n_jobs: int | None = None,
    max_models: int | None = None,
    penalty: float | None = None,
    progress: bool = True,
) -> SelectionTable:
    """Rank every subset of a global model's terms.

    The intercept is always kept, a factor's or spline's columns move together, and an
    interaction appears only with its margins. Submodels that fail are counted in the notes.

    Parameters
    ----------
    global_fit : fitted result
        A regression of any supported kind, from a formula or arrays.
    criterion, c_hat, penalty
        As in `aictab`, for criteria that need only the log-likelihood, K and n.
    fixed : str or list of str, optional
        Terms that every model has.
    max_terms : int, optional
        The most terms in a model, counting fixed ones but not the intercept.
    subset : callable, float, or a list of these, optional
        A function that takes the set of a model's term names and says whether to keep it; or the
        largest absolute correlation allowed between terms that appear together.
    top : int, optional
        Keep only the best models. For linear models, this makes 40 terms or more feasible.
    n_jobs : int, optional
        Processes, as in joblib. Linear models do not need them.
    max_models : int, optional
        Refuse a larger search. By default 2**22 for linear models, 2**18 for GLMs, else 2**14.
    progress : bool, default True
        Show a progress bar during a long run.

    Returns
    -------
    SelectionTable
        Models are named by their terms, and ``table[name]`` refits one. Show a column for each
        term with ``columns=["+terms"]``.

    Examples
    --------
    >>> import aicreport as ar
    >>> import statsmodels.formula.api as smf
    >>> table = ar.dredge(smf.ols("y ~ x1 + x2 + x3 + x4", ar.datasets.cement()).fit())
    >>> len(table), table.best
    (16, 'x1 + x2')
    """
    inflation = inflation_of(c_hat)
    chosen = search_criterion(criterion, inflation, penalty)
    top = None if top is None else whole("top", top)
    with naming("global"):
        adapter, example = _read_global(global_fit, chosen, c_hat)
    space = Space(
        adapter.design.columns, adapter.design.matrix, adapter.label(), fixed, max_terms, subset
    )
    engine = _engine(adapter, space)
    limit = engine.most_models if max_models is None else whole("max_models", max_models)
    details: dict[str, Any] = {"search": "subsets", "space": space, "global": adapter.label()}
    nobs = adapter.nobs(adapter.response())

    if top is not None and _can_prune(engine, chosen, top, limit):
        search = Search(engine, lambda loglik, k: chosen(loglik, k, nobs), top)  # type: ignore[arg-type]
        rows = search.run(limit, progress)
        details |= {"pruned": True, "candidates": None if space.predicates else space.count}
    else:
        rows = _every_candidate(engine, limit, top)
    if not len(rows):
        raise AicReportError("subset= admits no model. Check the term names that it tests for.")
    if adapter.robust and (_is_batched(adapter) or not adapter.robust_options()):
        details["averaging_notes"] = [MODEL_BASED]

    def models_of(kept: Array) -> Subsets:
        return Subsets(engine, rows.take(kept, axis=0), kept, example)

    return tabulate(
        engine.score(rows, n_jobs, progress), nobs, chosen, c_hat, top, models_of, details
    )


def _read_global(result: Any, criterion: Criterion, c_hat: float) -> tuple[Any, Fit | None]:
    try:
        example = read(result)
        adapter: Any = example.source
    except FailedFitError:
        # Submodels of a separated or saturated model may be sound.
        make = adapter_for(getattr(result, "model", None))
        if make is None:
            raise
        adapter, example = make(result), None
    if not hasattr(adapter, "submodel"):
        raise UnsupportedModelError(
            "it has no design matrix to search. Pass a fitted statsmodels regression; for time "
            "series, use dredge_arima or regress on lagged columns."
        )
    require_rankable(adapter, criterion, c_hat)
    if adapter.likelihood == "restricted":
        raise UnsupportedModelError(
            "REML cannot compare fixed effects. Refit with .fit(reml=False)."
        )
    if getattr(adapter, "restricted", False):
        raise UnsupportedModelError(
            "its constraints do not carry over to submodels. Fit it freely."
        )
    if (
        size := len({column.factors for column in adapter.design.columns if column.factors})
    ) > MOST_TERMS:
        raise AicReportError(f"it has {size:,} terms, and the limit is {MOST_TERMS}. Use fewer.")
    return adapter, example


def _is_batched(adapter: Any) -> bool:
    return adapter.problem() is not None and adapter.batchable


def _engine(adapter: Any, space: Space) -> Engine:
    if _is_batched(adapter) and adapter.problem().linear:
        return LinearEngine(adapter, space)
    with naming("global"):
        return IterativeEngine(adapter, space, _is_batched(adapter))


def _can_prune(engine: Engine, criterion: Criterion, top: int, limit: int) -> bool:
    """Pruning needs a penalty that is defined for every model, and sound cross-products."""
    count = engine.space.count
    if count is not None and count <= min(max(WORTH_PRUNING, 16 * top), limit):
        return False
    if not isinstance(engine, LinearEngine) or criterion.penalty is None or top > limit:
        return False
    defined = np.isfinite(criterion.penalty(len(engine.order) + 1.0, engine.nobs))
    return bool(defined) and rounding_slack(engine) < 0.1


def _every_candidate(engine: Engine, limit: int, top: int | None) -> Array:
    space = engine.space
    # Where the count is unknown, listing stops as soon as it passes the limit.
    rows = space.candidates(limit) if (space.count or space.fewest) <= limit else None
    if rows is None:
        ways = "max_terms, fixed or a limit on correlation in subset"
        if isinstance(engine, LinearEngine):
            sound = " (which needs a built-in criterion, spare rows and no nearly collinear terms)"
            ways = f"top{sound * (top is not None)}, {ways}"
        raise too_many(
            f"over {max(limit, space.fewest):,}" if space.count is None else f"{space.count:,}",
            limit,
            ways,
        )
    return rows[space.accepted(rows)] if space.predicates else rows
