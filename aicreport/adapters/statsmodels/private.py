"""Every use of statsmodels' private attributes. Each has a test."""

from __future__ import annotations

import copy
import warnings
from typing import Any

import numpy as np

from ...kernels import Array
from ...quiet import own_filters


def unwrapped(result: Any) -> Any:
    """The result inside statsmodels' wrapper, whose attributes are plain arrays."""
    return getattr(result, "_results", result)


def lagged_regression(model: Any) -> tuple[Array, Array]:
    """The design and response of an AutoReg, ARDL or UECM, without the rows held back."""
    return np.array(model._x, dtype=float), np.array(model._y, dtype=float).ravel()


def future_deterministics(model: Any, steps: int) -> Array:
    """The constant, trend and seasonal columns of an AutoReg or ARDL, after its last row."""
    process = copy.copy(model._deterministics)  # it caches what it is asked for
    with own_filters():
        warnings.simplefilter("ignore")  # about an index that it has to number
        return np.asarray(process.out_of_sample(steps), dtype=float).reshape(steps, -1)


def mark_fitted(model: Any, free: Any) -> None:
    """Give a MixedLM the state that its fit sets, and that its likelihood and score read."""
    model._cov_sing, model._freepat = 0, free


def hold_loglik(result: Any, value: float) -> None:
    """Set the llf of a result that we made. MixedLM's own is wrong at a singular maximum."""
    vars(unwrapped(result)).setdefault("_cache", {})["llf"] = value
