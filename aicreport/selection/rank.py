"""aictab, bictab and ictab."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..adapters import require_likelihood
from ..adapters.frames import values_from_frame
from ..errors import (
    AicReportError,
    AicReportWarning,
    UnsupportedModelError,
    folded,
    listing,
    naming,
    number,
)
from ..fit import Fit
from .candidates import gather, require_names
from .comparability import Comparison, compare, duplicates
from .criteria import AKAIKE, CRITERIA, QUASI, Criterion, inflation_of, resolve
from .estimated import estimate, row_counts
from .models import ModelSet
from .table import Ranking, SelectionTable


def aictab(
    models: Any,
    *,
    criterion: str | Callable[..., float] = "AICc",
    c_hat: float = 1.0,
    nobs: float | None = None,
    check: bool = True,
    penalty: float | None = None,
    nsim: int = 1000,
    seed: int | None = None,
) -> SelectionTable:
    """Rank fitted models by an information criterion.

    Parameters
    ----------
    models : dict, list or pandas.DataFrame
        Fitted results or `Fit` records. In a list they are named by their formulas or orders.
        A DataFrame has a row for each model: its name, log-likelihood, K and n.
    criterion : str or callable, default "AICc"
        "AIC", "AICc", "BIC", "HQIC", "GIC", "TIC", "NIC", "EIC", "QIC", "LOO", "WAIC" or "DIC";
        or a function of ``(loglik, k, nobs)`` on the deviance scale.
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

    Returns
    -------
    SelectionTable

    Raises
    ------
    UnsupportedModelError
        If a model has no likelihood, is not at its maximum, or lacks what the criterion needs.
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
    inflation = inflation_of(c_hat)
    chosen = resolve(criterion, inflation, penalty)
    nobs = None if nobs is None else number("nobs", nobs, 1)
    if isinstance(models, SelectionTable):
        models = {name: models.fit(name) for name in _rerankable(models)}
    names, fits = gather(models, nobs)
    for name, fit in zip(names, fits, strict=True):
        if fit.likelihood != "full" or c_hat != 1:
            with naming(name):
                require_rankable(fit, chosen, c_hat)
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
    model_set = ModelSet(names, fits, comparison)
    ranking = Ranking(chosen, model_set, scores, c_hat, nobs is not None, bool(check))
    if chosen.simple:
        scores["value"] = chosen(loglik, scores["K"], scores["n"], inflation)
    else:
        scores |= estimate(ranking, nsim, seed)
    _require_finite(names, scores, chosen)
    ranking.twins = duplicates(fits, loglik, comparison)
    if ranking.twins:
        warnings.warn(
            f"Models {listing(names[at] for at in ranking.twins[0])} are the same model, so its "
            "weight is counted more than once. Keep one of them.",
            AicReportWarning,
            stacklevel=2,
        )
    return SelectionTable(ranking)


def _rerankable(table: SelectionTable) -> SelectionTable:
    if table.ranking.models.searched and len(table) > 500:
        raise AicReportError(
            f"Ranking these {len(table):,} searched models again would refit each. Pass "
            "criterion= to the search instead, or take head(500) or fewer."
        )
    return table


def require_rankable(fit: Any, criterion: Criterion, c_hat: float) -> None:
    if fit.likelihood != criterion.needs:
        require_likelihood(fit)
    if c_hat != 1 and fit.family not in ("", "Poisson", "binomial"):
        raise UnsupportedModelError(
            f"c_hat applies only to Poisson and binomial models, and this is {fit.kind}. Leave "
            "c_hat out."
        )


def _require_finite(names: Sequence[str], scores: Mapping[str, Any], criterion: Criterion) -> None:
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
    models: Any, *, c_hat: float = 1.0, nobs: float | None = None, check: bool = True
) -> SelectionTable:
    """Rank fitted models by BIC, or by QBIC when ``c_hat`` is above 1.

    Parameters
    ----------
    models, c_hat, nobs, check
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
    return aictab(models, criterion="BIC", c_hat=c_hat, nobs=nobs, check=check)


def ictab(values: Any, *, criterion: str = "IC") -> SelectionTable:
    """Rank models from their criterion values alone.

    Parameters
    ----------
    values : dict, list, pandas.Series or pandas.DataFrame
        Values on the deviance scale, so that lower is better. A DataFrame has a column of
        names and a column of values.
    criterion : str, default "IC"
        What the values are called. A Series or DataFrame supplies this itself.

    Returns
    -------
    SelectionTable

    Examples
    --------
    >>> import aicreport as ar
    >>> ar.ictab({"simple": 104.2, "rich": 101.0}, criterion="WAIC").value("weight")
    '0.83'
    """
    if not isinstance(values, pd.DataFrame):
        header = getattr(values, "name", None) or "IC"
        values = pd.Series(values, dtype=object).to_frame(header)
        if not isinstance(values.index, pd.RangeIndex):
            values = values.rename(index=str).rename_axis("name").reset_index()
    header, pairs = values_from_frame(values, criterion)
    names = [name for name, _ in pairs]
    require_names(names)
    typed = str(header if criterion == "IC" else criterion).strip()
    name = next((known for known in (*CRITERIA, *QUASI) if folded(known) == folded(typed)), typed)
    if name in ("model", "delta", "weight", "cum_weight", "rel_likelihood", "support", ""):
        name = "IC"
    weight = AKAIKE if name.removeprefix("Q") in ("AIC", "AICc") else "model weight"
    scores = {"value": np.array([value for _, value in pairs])}
    model_set = ValuesOnly(names, [], Comparison())
    return SelectionTable(Ranking(Criterion(name, name, weight=weight), model_set, scores))


class ValuesOnly(ModelSet):
    def fit(self, position: int) -> Fit:
        raise UnsupportedModelError(
            "ictab has only criterion values, not fitted models. Pass the models to aictab."
        )

    def parameters(self, at: Any) -> tuple[Any, Any]:
        return np.zeros(len(at), int), np.zeros((len(at), 0), bool)


def as_table(models: Any) -> SelectionTable:
    """A verb that takes a table also takes whatever `aictab` takes."""
    return models if isinstance(models, SelectionTable) else aictab(models)
