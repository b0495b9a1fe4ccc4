"""All-subsets search."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from ..adapters import read, read_without_maximum
from ..errors import AicReportError, FailedFitError, UnsupportedModelError, naming, whole
from ..kernels import Array
from ..model.fit import Fit
from ..model.labels import Labels, LabelsLike
from ..model.protocols import Refitter
from ..model.spec import Likelihood
from ..refit.batched import BatchRefitter
from ..selection.adjustments import by_ml
from ..selection.candidates import Models, sole
from ..selection.columns import checked_extras
from ..selection.criteria import Criterion, Formula, inflation_of, resolve
from ..selection.facts import Search
from ..selection.grouped import for_each_group
from ..selection.rank import require_rankable
from ..selection.ranking import Extras
from ..selection.table import SelectionTable
from . import quasi
from .engine import Candidates, Engine
from .linear import LinearEngine
from .pruning import Pruning, StoppedPruningError, rounding_slack
from .ranking import search_criterion, tabulate, too_many
from .rules import Needs, Rules
from .small import SmallModelEngine, has_small_models
from .space import Limits, Space
from .subsets import Subsets

WORTH_PRUNING = 2**14
MOST_SLACK = 0.1  # in the criterion; with more, pruning would keep too many near misses
NARROWING = "max_terms, fixed or a limit on correlation in subset"


@for_each_group
def dredge(
    global_fit: Models,
    *,
    criterion: str | Formula | None = None,
    c_hat: float = 1.0,
    fixed: str | Iterable[str] | None = None,
    needs: Needs | None = None,
    min_terms: int | None = None,
    max_terms: int | None = None,
    subset: Rules = None,
    top: int | None = None,
    n_jobs: int | None = None,
    max_models: int | None = None,
    penalty: float | None = None,
    progress: bool = True,
    labels: LabelsLike | None = None,
    extra: Extras | None = None,
) -> SelectionTable:
    """Rank every subset of a global model's terms.

    The intercept is always kept, a factor's or spline's columns move together, and an
    interaction appears only with its margins. Offsets and random effects are in every model, and
    a zero part that was given as a formula is searched too. Submodels that fail are counted in the
    notes.

    Parameters
    ----------
    global_fit : fitted result
        A regression of any supported kind, from a formula or arrays.
    criterion, c_hat, penalty
        As in `aictab`, for criteria that need only the log-likelihood, K and n. The default is
        AICc or, for a GEE fit, QIC.
    fixed : str or list of str, optional
        Terms that every model has.
    needs : dict, optional
        For a term, the term or terms without which it may not appear, as ``{"I(x^2)": "x"}``.
    min_terms, max_terms : int, optional
        The fewest and the most terms in a model, counting fixed ones but not the intercept.
    subset : callable, float, or a list of these, optional
        A function that takes the set of a model's term names and says whether to keep it; or the
        largest absolute correlation allowed between terms that appear together.
    top : int, optional
        Keep only the best models. For linear models, this makes 40 terms or more feasible.
    n_jobs : int, optional
        Processes, as in joblib. Linear models do not need them.
    max_models : int, optional
        Refuse a larger search. By default 2**22 for linear models, 2**18 for other
        likelihoods, and 2**14 for models that are refitted one at a time.
    progress : bool, default True
        Show a progress bar during a long run.
    labels, extra
        As in `aictab`.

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
    >>> fits = ar.fit_models(["y ~ x1 + I(x1^2) + x2"], ar.datasets.cement())
    >>> len(ar.dredge(fits, needs={"I(x1^2)": "x1"}))
    6
    """
    top = None if top is None else whole("top", top)
    limit = None if max_models is None else whole("max_models", max_models)
    shown = Labels.of(labels), checked_extras(extra)
    with naming("global"):
        model = _read_global(sole(global_fit))
    is_quasi = model.spec.likelihood is Likelihood.QUASI
    default, choose = ("QIC", resolve) if is_quasi else ("AICc", search_criterion)
    chosen = choose(default if criterion is None else criterion, inflation_of(c_hat), penalty)
    with naming("global"):
        require_rankable(model.spec, model.kind, chosen, c_hat)
        refitter = _searchable(model)
        space = Space(model, Limits(fixed, needs, min_terms, max_terms, subset))
    if refitter is None:
        rows = _every_candidate(space, limit or quasi.MOST_MODELS, NARROWING)
        table = quasi.search_by_qic(model, space, rows, top, progress)
    else:
        engine = _engine(model, refitter, space)
        rows, search = _candidates(engine, chosen, top, limit or refitter.most_models, progress)
        scores = engine.score(rows, n_jobs, progress)

        def models_of(kept: Array) -> Subsets:
            return Subsets(engine, Candidates(rows.take(kept, axis=0), kept), scores.outcome[kept])

        table = tabulate(scores, model.nobs, chosen, c_hat, top, models_of, search)
    table.ranking.labels, table.ranking.extra = shown
    return table


def _read_global(result: Models) -> Fit:
    try:
        return by_ml("global", read(result))
    except FailedFitError:
        # Submodels of a separated or saturated model may be sound.
        if (model := read_without_maximum(result)) is None:
            raise
        return model


def _searchable(model: Fit) -> Refitter | None:
    """None for a GEE, whose submodels are each fitted by their own library."""
    if model.spec.likelihood is Likelihood.RESTRICTED:
        raise UnsupportedModelError("REML cannot compare fixed effects. Refit it by ML.")
    if model.structure and model.structure.constrained is not None:
        raise UnsupportedModelError(
            "its constraints do not carry over to submodels. Fit it freely."
        )
    if model.spec.likelihood is Likelihood.QUASI and model.submodels:
        return None
    if model.refitter is None or not model.refitter.searchable:
        raise UnsupportedModelError(
            "it has no design matrix to search. Pass a fitted regression, or fit each candidate "
            "yourself and use aictab; for time series, use dredge_arima or dredge_var."
        )
    return model.refitter


def _engine(model: Fit, refitter: Refitter, space: Space) -> Engine:
    if isinstance(refitter, BatchRefitter) and refitter.least_squares:
        return LinearEngine(model, refitter, space)
    if isinstance(refitter, BatchRefitter) and has_small_models(space):
        return SmallModelEngine(model, refitter, space)
    return Engine(model, refitter, space)


def _candidates(
    engine: Engine, criterion: Criterion, top: int | None, limit: int, progress: bool
) -> tuple[Array, Search]:
    space, nobs = engine.space, engine.whole.nobs
    if not isinstance(engine, LinearEngine):
        return _every_candidate(space, limit, NARROWING), Search(space.plan())
    if top is not None and _can_prune(engine, criterion, top, limit):
        pruning = Pruning(engine, lambda loglik, k: criterion(loglik, k, nobs), top)
        # Where every model could be fitted instead, pruning gets only as much work as that takes.
        can_list = space.count is not None and space.count <= limit
        try:
            rows = pruning.run(min(space.count or limit, limit), progress)
        except StoppedPruningError:
            if not can_list:
                raise
        else:
            count = None if space.predicates else space.count
            return _not_empty(rows), Search(space.plan(), count, pruned=True)
    needs = " (which needs a built-in criterion, spare rows and no nearly collinear terms)"
    ways = f"{'top' if top is None else 'top' + needs}, {NARROWING}"
    return _every_candidate(space, limit, ways), Search(space.plan())


def _can_prune(engine: LinearEngine, criterion: Criterion, top: int, limit: int) -> bool:
    """Pruning needs a penalty that is defined for every model, and sound cross-products."""
    count, free = engine.space.count, int(np.count_nonzero(~engine.always))
    # Its first pass alone costs as much as fitting this many models.
    worth = max(WORTH_PRUNING, 16 * top, free**3 // 16)
    if count is not None and count <= min(worth, limit):
        return False
    if criterion.penalty is None or top > limit:
        return False
    defined = np.isfinite(criterion.penalty(len(engine.order) + 1.0, engine.nobs))
    return bool(defined) and rounding_slack(engine) < MOST_SLACK


def _every_candidate(space: Space, limit: int, ways: str) -> Array:
    # Where the count is unknown, listing stops as soon as it passes the limit.
    rows = space.candidates(limit) if (space.count or space.fewest) <= limit else None
    if rows is None:
        count = f"over {max(limit, space.fewest):,}" if space.count is None else f"{space.count:,}"
        raise too_many(count, limit, ways)
    return _not_empty(rows[space.accepted(rows)] if space.predicates else rows)


def _not_empty(rows: Array) -> Array:
    if not len(rows):
        raise AicReportError("The search admits no model. Relax subset, needs or min_terms.")
    return rows
