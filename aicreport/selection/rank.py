"""aictab and bictab."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..adapters import require_likelihood
from ..errors import (
    AicReportError,
    AicReportWarning,
    UnsupportedModelError,
    choose,
    listing,
    naming,
    number,
)
from ..kernels import Array
from ..model.fit import Fit
from ..model.labels import Labels, LabelsLike
from ..model.spec import Likelihood, Spec
from .adjustments import adjusted
from .candidates import Models, gather
from .columns import checked_extras
from .comparability import compare
from .criteria import Criterion, Formula, for_series, inflation_of, resolve
from .duplicates import duplicates
from .facts import Search, Weighting
from .grouped import for_each_group
from .models import ModelSet
from .penalties import estimate, row_counts
from .ranking import Extras, Ranking
from .table import SelectionTable
from .weights import optimal_weights

MOST_RERANKED = 500


@for_each_group
def aictab(
    models: Models,
    *,
    criterion: str | Formula | None = None,
    c_hat: float = 1.0,
    nobs: float | None = None,
    check: bool = True,
    penalty: float | None = None,
    nsim: int = 1000,
    seed: int | None = None,
    weights: str | None = None,
    labels: LabelsLike | None = None,
    extra: Extras | None = None,
) -> SelectionTable:
    """Rank fitted models by an information criterion.

    Parameters
    ----------
    models : dict, list or pandas.DataFrame
        Fitted results or `Fit` records. In a list they are named by their formulas or orders.
        A DataFrame has a row for each model: its name, log-likelihood, K and n.
        The fits of ``fit_models(by=)`` give panels, with a table for each group.
    criterion : str or callable, default "AICc"
        "AIC", "AICc", "BIC", "SABIC", "CAIC", "HQIC", "GIC", "TIC", "NIC", "EIC", "QIC", "LOO",
        "WAIC" or "DIC"; or a function of ``(loglik, k, nobs)`` on the deviance scale. With
        stacking weights, the default is "LOO".
    c_hat : float, default 1
        Overdispersion of Poisson or binomial models. Above 1 it gives QAIC, QAICc or QBIC.
    nobs : float, optional
        A sample size to use instead of the models' own.
    check : bool, default True
        Refuse models whose likelihoods are not comparable. If False, the table says so.
    penalty : float, optional
        GIC's cost for each parameter.
    nsim, seed : int
        The number of EIC's resamples, and their seed.
    weights : {"jackknife", "stacking"}, optional
        In place of the criterion's own weights, those that minimise the leave-one-out squared
        error or, for posterior draws, maximise the leave-one-out log density.
    labels : dict, optional
        What variables, levels and groups are called, in everything made from the table.
    extra : dict of str to callable, optional
        More columns. Each function takes a model's fitted result.

    Returns
    -------
    SelectionTable

    Raises
    ------
    UnsupportedModelError
        If a model has no likelihood or no maximum, or lacks what the criterion needs.
    IncomparableModelsError
        If the models describe different data.

    References
    ----------
    Burnham and Anderson (2002), doi:10.1007/b97636.

    Examples
    --------
    >>> import aicreport as ar
    >>> fits = ar.fit_models({"a": "y ~ x1 + x2", "b": "y ~ x1 + x4"}, ar.datasets.cement())
    >>> ar.aictab(fits)
    Model selection based on AICc:
    <BLANKLINE>
    Model  K   AICc  Delta_AICc  AICcWt  Cum.Wt      LL
    a      4  69.31        0.00    0.84    0.84  -28.16
    b      4  72.63        3.32    0.16    1.00  -29.82
    <BLANKLINE>
    n = 13.
    """
    weighting = Weighting(choose("weights", weights or "criterion", [w.value for w in Weighting]))
    default = "LOO" if weighting is Weighting.STACKING else "AICc"
    chosen = resolve(default if criterion is None else criterion, inflation_of(c_hat), penalty)
    nobs = None if nobs is None else number("nobs", nobs, 1)
    earlier = models.ranking if isinstance(models, SelectionTable) else None
    names, fits = _refitted(models) if earlier else gather(models, nobs)
    ranking = ranking_of(names, fits, chosen, c_hat, nobs, bool(check), nsim, seed)
    ranking.labels, ranking.extra = Labels.of(labels), checked_extras(extra)
    if earlier:
        ranking.labels, ranking.search = earlier.labels | labels, _whole_search(models)
        ranking.extra = {**earlier.extra, **ranking.extra}
    if weighting is not Weighting.CRITERION:
        ranking.weighting = weighting
        ranking.scores["weight"] = optimal_weights(ranking)
    if ranking.twins:
        warnings.warn(
            f"Models {listing(names[at] for at in ranking.twins[0])} are the same model, so its "
            "weight is counted more than once. Keep one of them.",
            AicReportWarning,
            stacklevel=3,
        )
    return SelectionTable(ranking)


def ranking_of(
    names: list[str],
    fits: list[Fit],
    criterion: Criterion,
    c_hat: float = 1.0,
    nobs: float | None = None,
    check: bool = True,
    nsim: int = 1000,
    seed: int | None = None,
) -> Ranking:
    for name, fit in zip(names, fits, strict=True):
        if fit.spec.likelihood is not Likelihood.FULL or c_hat != 1:
            with naming(name):
                require_rankable(fit.spec, fit.kind, criterion, c_hat)
    fits, inflation = adjusted(names, fits), inflation_of(c_hat)
    comparison = compare(names, fits, check, same_n=nobs is None)
    loglik = np.array([fit.loglik for fit in fits])
    for at, transform in comparison.transforms.items():
        first = next(fit for fit in fits if fit.response)  # whose rows the transforms follow
        loglik[at] += comparison.log_jacobian(at, row_counts(first, len(transform.log_slope)))
    scores = {
        "loglik": loglik,
        "K": np.array([fit.k for fit in fits]) + (inflation > 1),
        "n": np.array([nobs or fit.nobs for fit in fits]),
    }
    models, criterion = ModelSet(names, fits, comparison), for_series(criterion, fits[0].n_series)
    ranking = Ranking(criterion, models, scores, c_hat, nobs is not None, check)
    if criterion.simple:
        scores["value"] = criterion(loglik, scores["K"], scores["n"], inflation)
    else:
        estimated, ranking.scoring = estimate(ranking, nsim, seed)
        scores |= estimated
    _require_finite(names, scores, criterion)
    ranking.twins = duplicates(fits, loglik, comparison)
    return ranking


def _refitted(table: SelectionTable) -> tuple[list[str], list[Fit]]:
    models = table.ranking.models
    if models.searched and len(table) > MOST_RERANKED:
        raise AicReportError(
            f"Ranking these {len(table):,} searched models again would refit each. Pass "
            f"criterion= to the search instead, or take head({MOST_RERANKED}) or fewer."
        )
    return table.names(), list(models.each(table.positions, lambda fit: fit))


def _whole_search(table: SelectionTable) -> Search | None:
    """The search behind a table that is ranked again, so that its failures are still told."""
    search = table.ranking.search
    return replace(search, kept=len(table)) if search and table.rules else search


def require_rankable(spec: Spec, kind: str, criterion: Criterion, c_hat: float) -> None:
    if spec.likelihood is not criterion.needs:
        require_likelihood(spec.likelihood)
    if c_hat != 1 and not spec.takes_c_hat:
        raise UnsupportedModelError(
            f"c_hat applies only to Poisson and binomial models, and this is {kind}. Leave "
            "c_hat out."
        )


def _require_finite(
    names: Sequence[str], scores: Mapping[str, Array], criterion: Criterion
) -> None:
    for at in np.flatnonzero(~np.isfinite(scores["value"])).tolist():
        k, n = scores["K"][at], scores["n"][at]
        advice = "Check the criterion's formula against this model."
        if criterion.name.endswith("AICc"):
            advice = "It needs n - K - 1 > 0: leave the model out, or use more data."
        raise UnsupportedModelError(
            f"Model {names[at]!r}: {criterion.name} is not defined with K = {k:g} and n = {n:g}. "
            + advice
        )


def bictab(
    models: Models,
    *,
    c_hat: float = 1.0,
    nobs: float | None = None,
    check: bool = True,
    labels: LabelsLike | None = None,
    extra: Extras | None = None,
) -> SelectionTable:
    """Rank fitted models by BIC, or by QBIC when ``c_hat`` is above 1.

    Parameters
    ----------
    models, c_hat, nobs, check, labels, extra
        As in `aictab`.

    Returns
    -------
    SelectionTable

    Examples
    --------
    >>> import aicreport as ar
    >>> ar.bictab(ar.fit_models(["y ~ x1 + x2"], ar.datasets.cement())).value("BIC")
    '66.57'
    """
    return aictab(
        models, criterion="BIC", c_hat=c_hat, nobs=nobs, check=check, labels=labels, extra=extra
    )


def as_table(models: Models) -> SelectionTable:
    """A verb that takes a table also takes whatever `aictab` takes."""
    if isinstance(models, SelectionTable):
        return models
    try:
        return aictab(models)
    except UnsupportedModelError:
        # A lone GEE has no likelihood, and needs none, since its weight is 1 by any criterion.
        fits = gather(models)[1]
        if len(fits) > 1 or fits[0].quasi is None:
            raise
    return aictab(models, criterion="QIC")
