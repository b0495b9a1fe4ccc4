"""A search over ARIMA orders."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np

from ..errors import AicReportError, whole
from ..kernels import Array
from ..progress import in_parallel, progress_bar
from ..selection.facts import OrderPlan, Search
from ..selection.table import SelectionTable
from .engine import Scores
from .orders import OrderSet
from .ranking import search_criterion, tabulate, too_many

LONGEST_LAG = 400
BATCH = 36  # models


def dredge_arima(
    y: Any,
    *,
    p: int | Iterable[int] = 2,
    d: int = 0,
    q: int | Iterable[int] = 2,
    P: int | Iterable[int] = 0,
    D: int = 0,
    Q: int | Iterable[int] = 0,
    s: int = 0,
    exog: Any = None,
    constant: bool | None = None,
    criterion: Any = "AICc",
    top: int | None = None,
    n_jobs: int | None = None,
    max_models: int = 1024,
    penalty: float | None = None,
    progress: bool = True,
) -> SelectionTable:
    """Rank a grid of ARIMA(p, d, q)(P, D, Q)[s] models at one differencing.

    Every model has the exact likelihood of the same observations, whatever their units.

    Parameters
    ----------
    y : array or pandas.Series
    p, q, P, Q : int or list of int
        The orders to try. A number stands for every order from 0 up to it.
    d, D : int, default 0
        The one ordinary and one seasonal differencing.
    s : int
        The seasonal period, such as 12 for months.
    exog : array or pandas.DataFrame, optional
        Regressors that every model has.
    constant : bool, optional
        Estimate a mean or, after differencing, a drift. By default, undifferenced models have a
        mean, and once-differenced ones are tried with and without drift.
    criterion, top, n_jobs, max_models, penalty, progress
        As in `dredge`.

    Returns
    -------
    SelectionTable

    Examples
    --------
    >>> import aicreport as ar
    >>> from statsmodels.datasets import nile
    >>> ar.dredge_arima(nile.load().data["volume"], p=1, d=1, q=1).best
    'ARIMA(1,1,1)'
    """
    from ..adapters.statsmodels.series.grid import ArimaGrid, ArimaModel
    from ..kernels.arma import Orders

    chosen = search_criterion(criterion, 1.0, penalty)
    if not (isinstance(d, Integral) and isinstance(D, Integral)):
        raise AicReportError(
            "d and D must each be one whole number, since likelihoods at different differencing "
            "are not comparable. Choose the differencing first."
        )
    choices = [orders_in(name, value) for name, value in zip("pqPQ", (p, q, P, Q), strict=True)]
    seasonal = whole("D", D, 0, 2) or max(choices[2]) or max(choices[3])
    if seasonal and whole("s", s, 0, LONGEST_LAG) < 2:
        raise AicReportError("Seasonal orders need a period. Pass s=, such as s=12 for months.")
    if any(
        max(short) >= s and max(long) for short, long in zip(choices, choices[2:], strict=False)
    ):
        raise AicReportError(f"Lag {s} would be both seasonal and not. Keep p and q below s.")
    grid = ArimaGrid(y, exog, whole("d", d, 0, 3), D, s if seasonal else 0)
    constants = grid.constants(constant)
    if (count := math.prod(map(len, [*choices, constants]))) > whole("max_models", max_models):
        raise too_many(f"{count:,}", max_models, "fewer orders")
    candidates = [
        ArimaModel(Orders(*orders), held)
        for *orders, held in itertools.product(*choices, constants)
    ]
    # Models of like orders share their steps; each has a band as wide as the largest's.
    kinds = itertools.groupby(sorted(candidates, key=_kind), _kind)
    alike = [list(group) for _, group in kinds]
    batches = [
        group[first : first + BATCH] for group in alike for first in range(0, len(group), BATCH)
    ]
    estimates = {}
    with progress_bar(count, "models", progress) as bar:
        fitted = in_parallel(grid.estimates, ((batch,) for batch in batches), n_jobs)
        for batch, results in zip(batches, fitted, strict=True):
            estimates.update(zip(batch, results, strict=True))
            bar.update(len(batch))
    grid.above_nested(estimates)
    outcome, loglik, k, parameters = zip(*(estimates[each] for each in candidates), strict=True)

    def models_of(kept: Array) -> OrderSet:
        own = [(candidates[at], parameters[at]) for at in kept]
        orders = np.array([[*each.orders, each.constant] for each, _ in own])
        notes = [grid.notes(each, estimates[each]) for each, _ in own]
        return OrderSet([grid.name(each) for each, _ in own], orders, grid.fit, own, notes)

    letters = dict(zip("pqPQ", choices, strict=True))
    plan = OrderPlan(letters, grid.differencing, constants, bool(grid.regressors))
    scores = Scores(np.array(loglik), np.array(k), np.array(outcome))
    top = None if top is None else whole("top", top)
    return tabulate(scores, grid.nobs, chosen, 1.0, top, models_of, Search(plan))


def _kind(candidate: tuple[tuple[int, ...], bool]) -> tuple[int, ...]:
    orders, constant = candidate
    return constant, any(orders[2:])


def orders_in(name: str, value: Any) -> list[int]:
    if isinstance(value, Iterable):
        orders = sorted({whole(name, each, 0, LONGEST_LAG) for each in value})
    else:
        orders = list(range(whole(name, value, 0, LONGEST_LAG) + 1))
    if not orders:
        raise AicReportError(f"{name} is empty. Give at least one order.")
    return orders
