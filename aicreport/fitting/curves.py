"""Fitting a set of nonlinear curves to the same rows."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..adapters.curves import Curve, CurveFit, Observed
from ..errors import AicReportError, AicReportWarning, listing, naming
from ..kernels import Array
from ..kernels.curves import Bounds, Least, descend, screened, trial_values
from ..tables import as_pandas
from .samples import by_name, numbers

Function = Callable[..., Any]
SCREENED_ROWS = 100  # enough to tell a good start from a bad one
SAME_LEAST = 1e-7  # relative; two descents to one minimum end this close


def fit_curves(
    functions: Mapping[str, Function] | Iterable[Function] | Function,
    x: Any,
    y: Any,
    *,
    p0: Mapping[str, Any] | Sequence[float] | None = None,
    bounds: Mapping[str, Any] | tuple[Any, Any] | None = None,
    sigma: Any = None,
    absolute_sigma: bool = False,
) -> dict[str, CurveFit]:
    """Fit curves by least squares, as ``scipy.optimize.curve_fit`` does, ready for `aictab`.

    Parameters
    ----------
    functions : dict of str to callable, or list of callable
        Each is ``f(x, first, second, ...)``. Parameters with one name are averaged together.
    x : array, pandas.Series or data frame
        Several predictors are a data frame, or an array with a row for each.
    y : array
        Rows with a missing value are left out, with a warning.
    p0 : dict or list, optional
        Starting values: by parameter name, in order, or either of those by model name. Any that
        are not given are found from the scales of ``x`` and ``y``.
    bounds : dict or pair, optional
        ``(low, high)`` by parameter name, one pair as in SciPy, or either by model name.
    sigma : array, optional
        The errors' standard deviations, or their covariance matrix, up to a factor.
    absolute_sigma : bool, default False
        Take ``sigma`` as exact, so that no variance is estimated or counted in K.

    Returns
    -------
    dict of str to Fit
        Each also has ``params`` and ``bse``.

    Examples
    --------
    >>> import aicreport as ar
    >>> dose, rate = [1, 2, 4, 8, 16, 32], [21, 32, 51, 66, 81, 88]
    >>> curves = {"saturating": lambda x, top, half: top * x / (half + x)}
    >>> ar.fit_curves(curves, dose, rate)["saturating"].params.round(1).to_dict()
    {'top': 99.6, 'half': 3.9}
    """
    named = by_name(functions, "functions", _function_name)
    data = _Data.of(x, y, sigma, absolute_sigma)
    parameters = {}
    for name, function in named.items():
        with naming(name):
            parameters[name] = _parameters(function, _own(p0, name, named))
    for option, given in (("p0", p0), ("bounds", bounds)):
        if isinstance(given, Mapping) and (
            odd := set(given).difference(named, *parameters.values())
        ):
            raise AicReportError(
                f"{option} names {listing(sorted(map(str, odd)))}, which is neither a model nor a "
                "parameter. Correct the name."
            )
    fits = {}
    for name, function in named.items():
        with naming(name), np.errstate(all="ignore"):
            names = list(parameters[name])
            curve = Curve(
                data.caller(function), names, data.response, data.weights,
                bool(absolute_sigma), _bounds(_own(bounds, name, named), names),
            )  # fmt: skip
            try:
                least = _least(curve, _start(_own(p0, name, named), parameters[name]))
            except (TypeError, NameError, LookupError, AttributeError) as error:
                raise AicReportError(
                    f"its function failed ({error!r}). It must take x as an array, with NumPy's "
                    "functions in place of math's, and return a value for each row."
                ) from error
            fits[name] = curve.fitted(least, label=name, software="scipy")
    return fits


def _function_name(function: Function) -> str:
    name = getattr(function, "__name__", "")
    return name if name.isidentifier() else "curve"


class _Data(NamedTuple):
    response: Observed
    weights: Array | None
    shape: type  # of what the functions take as x: DataFrame, list for rows, or float for one

    @classmethod
    def of(cls, x: Any, y: Any, sigma: Any, absolute_sigma: bool) -> _Data:
        values, (variables, shape) = numbers(y, "y"), _variables(x)
        if any(len(column) != len(values) for column in variables.values()):
            raise AicReportError(
                f"x has {len(next(iter(variables.values())))} values and y has {len(values)}. "
                "Give one of each for every row."
            )
        if absolute_sigma and sigma is None:
            raise AicReportError("absolute_sigma=True needs the errors. Pass them as sigma=.")
        rows = y.index if isinstance(y, pd.Series) else None
        spread = None if sigma is None else np.asarray(sigma, dtype=float)
        if spread is not None and spread.shape not in ((), values.shape, values.shape * 2):
            raise AicReportError("sigma must have a value for each row, or be a covariance matrix.")
        if (lost := np.isnan(sum(variables.values(), values))).any():
            warnings.warn(
                f"Left out {lost.sum()} of {len(lost)} rows that have missing values.",
                AicReportWarning,
                stacklevel=3,
            )
            variables = {name: column[~lost] for name, column in variables.items()}
            values, rows = values[~lost], None if rows is None else rows[~lost]
            spread = spread if spread is None else spread[np.ix_(*[~lost] * spread.ndim)]
        response = Observed(values, str(getattr(y, "name", None) or "y"), rows, variables=variables)
        return cls(response, _weights(spread, len(values)), shape)

    def caller(self, function: Function) -> Callable[[dict[str, Array], Array], Array]:
        if self.shape is float:
            (name,) = self.response.variables
            return lambda x, point: function(x[name], *point)
        if self.shape is list:
            return lambda x, point: function(np.array(list(x.values())), *point)
        return lambda x, point: np.asarray(function(pd.DataFrame(x), *point))


def _variables(x: Any) -> tuple[dict[str, Array], type]:
    if isinstance(x, Mapping) or hasattr(x, "columns"):
        return {str(k): numbers(v, str(k)) for k, v in as_pandas(x, "x").items()}, pd.DataFrame
    if np.ndim(x) == 2:
        return {f"x{at + 1}": numbers(row, "x") for at, row in enumerate(x)}, list
    return {str(getattr(x, "name", None) or "x"): numbers(x, "x")}, float


def _weights(sigma: Array | None, size: int) -> Array | None:
    if sigma is None:
        return None
    if sigma.ndim == 2 and np.isfinite(sigma).all() and np.linalg.eigvalsh(sigma).min() > 0:
        return np.linalg.inv(np.linalg.cholesky(sigma))
    if sigma.ndim == 2 or not np.all(np.isfinite(sigma) & (sigma > 0)):
        raise AicReportError("sigma must be positive and finite. Drop the rows where it is not.")
    return np.ones(size) / sigma


def _own(option: Any, name: str, models: Mapping[str, Function]) -> Any:
    """One model's entry in an option, or else the entries that all models share."""
    if not isinstance(option, Mapping):
        return option
    return option[name] if name in option else {k: v for k, v in option.items() if k not in models}


def _parameters(function: Function, start: Any) -> dict[str, float]:
    """Each parameter's default, which serves as its start, or NaN."""
    if not callable(function):
        raise AicReportError(f"{function!r} is not a function. Pass f(x, first, second, ...).")
    found: dict[str, float] = {}
    for each in inspect.signature(function).parameters.values():
        if each.kind is each.VAR_POSITIONAL:
            if not np.ndim(start):
                raise AicReportError(
                    "its parameters have no names. Name them, or pass p0 as a list."
                )
            found |= {f"{each.name}[{at}]": np.nan for at in range(len(start) + 1 - len(found))}
        elif each.kind < each.VAR_POSITIONAL:
            found[each.name] = each.default if isinstance(each.default, int | float) else np.nan
    return dict(list(found.items())[1:])


def _start(given: Any, defaults: Mapping[str, float]) -> Array:
    if given is None or isinstance(given, Mapping):
        given = [(given or {}).get(name, default) for name, default in defaults.items()]
    if np.size(given) != len(defaults):
        raise AicReportError(
            f"p0 has {np.size(given)} values for the parameters {listing(defaults)}. Give p0 as a "
            "dict, by model or by parameter."
        )
    return numbers(np.ravel(given), "p0")


def _bounds(given: Any, names: Sequence[str]) -> Bounds | None:
    if given is None:
        return None
    try:
        if isinstance(given, Mapping):
            given = np.array([given.get(name, (None, None)) for name in names], dtype=float).T
        sides = (given.lb, given.ub) if hasattr(given, "lb") else given
        low, high = (np.broadcast_to(np.array(side, dtype=float), len(names)) for side in sides)
    except (TypeError, ValueError) as error:
        raise AicReportError(
            f"bounds do not match the parameters {listing(names)}. Give (low, high) by name."
        ) from error
    low, high = np.where(np.isnan(low), -np.inf, low), np.where(np.isnan(high), np.inf, high)
    if not np.all(low < high):
        raise AicReportError(
            "each lower bound must be below its upper one. To fix a parameter, write its value "
            "into the function."
        )
    return Bounds(low, high) if np.isfinite([low, high]).any() else None


def _least(curve: Curve, given: Array) -> Least | None:
    """From the user's start if that leads somewhere, and otherwise from the best of ours."""
    if len(curve.response.values) <= len(given):
        raise AicReportError(
            f"it has {len(given)} parameters for {len(curve.response.values)} rows. Use a simpler "
            "curve."
        )
    unknown = np.isnan(given)
    best = None if unknown.any() else descend(curve.residuals, given, curve.bounds)
    if best and best.identified:
        return best
    for start in _starts(curve, given if unknown.any() else np.nan * given):
        found = descend(curve.residuals, start, curve.bounds)
        if found and (best is None or found.rss < best.rss * (1 - SAME_LEAST)):
            best = found
    return best


def _starts(curve: Curve, given: Array) -> list[Array]:
    y, variables = curve.response.values, curve.response.variables
    x = next(iter(variables.values()))
    bounds = curve.bounds or Bounds(np.full(len(given), -np.inf), np.full(len(given), np.inf))
    rows = np.arange(0, len(y), max(len(y) // SCREENED_ROWS, 1))
    sample = replace(
        curve,
        response=Observed(y[rows], "", variables={k: v[rows] for k, v in variables.items()}),
        weights=curve.weights[rows] if curve.weights is not None and curve.resamplable else None,
    )
    values = trial_values(x[rows], y[rows])
    starts = screened(sample.residuals, given, values, bounds)
    # A function may hold arrays of its own, as long as the data.
    starts = starts or screened(curve.residuals, given, values, bounds)
    return starts + [np.nan_to_num(given, nan=1.0)]
