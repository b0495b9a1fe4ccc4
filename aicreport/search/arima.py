"""A search over ARIMA orders."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable
from functools import lru_cache
from numbers import Integral
from typing import Any

import numpy as np

from ..errors import AicReportError, whole
from ..fit import Fit
from ..kernels import Array
from ..progress import in_parallel, progress_bar
from ..selection.comparability import Comparison
from ..selection.models import ModelSet
from ..selection.table import SelectionTable
from .engine import CAUSES, Scores
from .outcome import search_criterion, tabulate, too_many

LONGEST_LAG = 400


class Orders(ModelSet):
    """Keeps only parameters, since each filtered seasonal result takes megabytes."""

    def __init__(self, names: list[str], grid: Any, orders: list[Any], params: list[Array]) -> None:
        super().__init__(names, [], Comparison())
        self.orders = np.array(orders)
        self._fit = lru_cache(16)(lambda at: grid.result(orders[at], params[at]))

    def fit(self, position: int) -> Fit:
        return self._fit(position)

    def examples(self, at: Array | None = None) -> list[Fit]:
        return [self.fit(int(self.orders.sum(1).argmax()))]

    def labels(self, at: Array) -> list[str]:
        return self.names(at)

    def r_squared(self, at: Array) -> Array:
        return np.full((len(at), 2), np.nan)

    def degrees(self, at: Array) -> Array:
        return np.full(len(at), np.inf)

    def parameters(self, at: Array) -> tuple[Array, Array]:
        lags = self.orders[at, :, None] > np.arange(self.orders.max())
        return np.zeros(len(at), int), lags.reshape(len(at), -1)

    def require_one_scale(self, at: Array, scale: str) -> None:
        """All orders model one series."""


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
        Estimate a mean or, after differencing, a drift. By default only without differencing.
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
    from ..adapters.arima_grid import ArimaGrid

    chosen = search_criterion(criterion, 1.0, penalty)
    if not (isinstance(d, Integral) and isinstance(D, Integral)):
        raise AicReportError(
            "d and D must each be one whole number, since likelihoods at different differencing "
            "are not comparable. Choose the differencing first."
        )
    choices = [_orders(name, value) for name, value in zip("pqPQ", (p, q, P, Q), strict=True)]
    if (count := math.prod(map(len, choices))) > whole("max_models", max_models):
        raise too_many(f"{count:,}", max_models, "fewer orders")
    seasonal = whole("D", D, 0, 2) or max(choices[2]) or max(choices[3])
    if seasonal and whole("s", s, 0, LONGEST_LAG) < 2:
        raise AicReportError("Seasonal orders need a period. Pass s=, such as s=12 for months.")
    if any(
        max(short) >= s and max(long) for short, long in zip(choices, choices[2:], strict=False)
    ):
        raise AicReportError(f"Lag {s} would be both seasonal and not. Keep p and q below s.")
    constant = not (d or D) if constant is None else constant
    grid = ArimaGrid(y, exog, whole("d", d, 0, 3), D, s if seasonal else 0, constant)
    orders, found = list(itertools.product(*choices)), []
    with progress_bar(count, "models", progress) as bar:
        for outcome in in_parallel(grid.estimate, ((order,) for order in orders), n_jobs):
            found.append(outcome)
            bar.update()
    names, loglik, k, nobs, causes, params = zip(*found, strict=True)
    scores = Scores(np.array(loglik), np.array(k), np.array([CAUSES.index(c) for c in causes]))

    def models_of(kept: Array) -> Orders:
        picked = [[part[at] for at in kept] for part in (names, orders, params)]
        return Orders(picked[0], grid, picked[1], picked[2])

    details = {"search": "arima", "orders": dict(zip("𝑝𝑞𝑃𝑄", choices, strict=True)), "grid": grid}
    top = None if top is None else whole("top", top)
    return tabulate(scores, max(*nobs, 1), chosen, 1.0, top, models_of, details)


def _orders(name: str, value: Any) -> list[int]:
    if isinstance(value, Iterable):
        orders = sorted({whole(name, each, 0, LONGEST_LAG) for each in value})
    else:
        orders = list(range(whole(name, value, 0, LONGEST_LAG) + 1))
    if not orders:
        raise AicReportError(f"{name} is empty. Give at least one order.")
    return orders
