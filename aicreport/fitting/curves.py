"""Fitting a set of nonlinear curves to the same rows."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..adapters.curves import Curve, CurveFit, CurveNote, CurveResponse
from ..errors import AicReportError, listing, naming
from ..kernels import Array
from ..kernels.curve_order import Symmetries
from ..kernels.curve_starts import StartFinder, trial_values
from ..kernels.curves import Bounds, CurveMinimum, lower_of, minimise_squares
from ..model.notes import Note
from ..model.origin import Grouped
from ..tables import as_pandas
from .samples import by_name, complete_rows, fit_groups, groupings, numbers

CurveFunction = Callable[..., Any]
SCREENED_ROWS = 100  # enough to tell a good start from a bad one


def fit_curves(
    functions: Mapping[str, CurveFunction] | Iterable[CurveFunction] | CurveFunction,
    x: Any,
    y: Any,
    *,
    p0: Mapping[str, Any] | Sequence[float] | None = None,
    bounds: Mapping[str, Any] | tuple[Any, Any] | None = None,
    sigma: Any = None,
    absolute_sigma: bool = False,
    by: Any = None,
) -> dict[str, CurveFit] | Grouped:
    """Fit curves by least squares, as ``scipy.optimize.curve_fit`` does, ready for `aictab`.

    Parameters
    ----------
    functions : dict of str to callable, or list of callable
        Each is ``f(x, first, second, ...)``. Parameters with one name are averaged together.
        A default value is a start. A constant goes after ``*``, as in ``f(x, k, *, dose=4)``.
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
        Take ``sigma`` as exact, so that no variance is estimated or counted in K. The table then
        shows χ².
    by : array, pandas.Series or data frame, optional
        Each row's group, or the names of columns of ``x``. The curves are fitted to each group.

    Returns
    -------
    dict of str to Fit
        Each also has ``params`` and ``bse``. With ``by``, there is such a dict for each group.

    Examples
    --------
    >>> import aicreport as ar
    >>> dose, rate = [1, 2, 4, 8, 16, 32], [21, 32, 51, 66, 81, 88]
    >>> curves = {"saturating": lambda x, top, half: top * x / (half + x)}
    >>> ar.fit_curves(curves, dose, rate)["saturating"].params.round(1).to_dict()
    {'top': 99.6, 'half': 3.9}
    """
    named = by_name(functions, "functions", _function_name)
    x, by = _split_groups(x, by)
    data = CurveData.of(x, y, sigma, bool(absolute_sigma))
    defaults = {}
    for name, function in named.items():
        with naming(name):
            defaults[name] = _defaults(function, _for_model(p0, name, named))
    for option, given in (("p0", p0), ("bounds", bounds)):
        if isinstance(given, Mapping) and (odd := set(given).difference(named, *defaults.values())):
            raise AicReportError(
                f"{option} names {listing(sorted(map(str, odd)))}, which is neither a model nor a "
                "parameter. Correct the name."
            )

    def fit_rows(rows: Array) -> dict[str, CurveFit]:
        response, weights, fits = data.response(rows), data.weights(rows), {}
        for name, function in named.items():
            with naming(name), np.errstate(all="ignore"):
                names = list(defaults[name])
                curve = Curve(
                    data.caller(function), names, response, weights, bool(absolute_sigma),
                    _bounds(_for_model(bounds, name, named), names),
                )  # fmt: skip
                start = _start(_for_model(p0, name, named), defaults[name])
                fits[name] = _fit(curve, start, name)
                _refuse_constants(fits[name], defaults[name])
        return fits

    groups = None if by is None else groupings(by, y)
    complete = complete_rows(np.isnan(sum(data.variables.values(), data.y)), groups)
    return fit_rows(complete) if groups is None else fit_groups(groups, complete, fit_rows)


def _function_name(function: CurveFunction) -> str:
    name = getattr(function, "__name__", "")
    return name if name.isidentifier() else "curve"


def _split_groups(x: Any, by: Any) -> tuple[Any, Any]:
    """Columns of ``x`` that ``by`` names are not predictors."""
    if by is None or not (isinstance(x, Mapping) or hasattr(x, "columns")):
        return x, by
    frame, names = as_pandas(x, "x"), [by] if isinstance(by, str) else by
    if isinstance(names, list | tuple) and all(name in frame.columns for name in names):
        return frame.drop(columns=list(names)), frame[list(names)].to_dict("series")
    return x, by


class CurveData(NamedTuple):
    """Every row that was given, complete or not."""

    y: Array
    name: str
    labels: pd.Index | None
    variables: dict[str, Array]
    sigma: Array | None
    shape: type  # of what the functions take as x: DataFrame, list for rows, or float for one

    @classmethod
    def of(cls, x: Any, y: Any, sigma: Any, absolute_sigma: bool) -> CurveData:
        values, (variables, shape) = numbers(y, "y"), _variables(x)
        if not variables:
            raise AicReportError("x has no column for the curves to depend on. Add one.")
        if any(len(column) != len(values) for column in variables.values()):
            raise AicReportError(
                f"x has {len(next(iter(variables.values())))} values and y has {len(values)}. "
                "Give one of each for every row."
            )
        if absolute_sigma and sigma is None:
            raise AicReportError("absolute_sigma=True needs the errors. Pass them as sigma=.")
        sigma = None if sigma is None else np.asarray(sigma, dtype=float)
        if sigma is not None and sigma.shape not in ((), values.shape, values.shape * 2):
            raise AicReportError("sigma must have a value for each row, or be a covariance matrix.")
        labels = y.index if isinstance(y, pd.Series) else None
        return cls(values, str(getattr(y, "name", None) or "y"), labels, variables, sigma, shape)

    def response(self, rows: Array) -> CurveResponse:
        labels = self.labels if self.labels is None or rows.all() else self.labels[rows]
        variables = {name: column[rows] for name, column in self.variables.items()}
        return CurveResponse(self.y[rows], self.name, labels, variables=variables)

    def weights(self, rows: Array) -> Array | None:
        if self.sigma is None:
            return None
        sigma = self.sigma[np.ix_(*[rows] * self.sigma.ndim)]
        if sigma.ndim == 2 and np.isfinite(sigma).all() and np.linalg.eigvalsh(sigma).min() > 0:
            return np.linalg.inv(np.linalg.cholesky(sigma))
        if sigma.ndim == 2 or not np.all(np.isfinite(sigma) & (sigma > 0)):
            raise AicReportError(
                "sigma must be positive and finite. Drop the rows where it is not."
            )
        return np.ones(rows.sum()) / sigma

    def caller(self, function: CurveFunction) -> Callable[[dict[str, Array], Array], Array]:
        if self.shape is float:
            (name,) = self.variables
            return lambda x, point: function(x[name], *point)
        if self.shape is list:
            return lambda x, point: function(np.array(list(x.values())), *point)
        return lambda x, point: np.asarray(function(pd.DataFrame(x), *point))


def _variables(x: Any) -> tuple[dict[str, Array], type]:
    if isinstance(x, Mapping) or hasattr(x, "columns"):
        return {str(k): numbers(v, str(k)) for k, v in as_pandas(x, "x").items()}, pd.DataFrame
    if np.ndim(x) == 2:
        return {f"x{number}": numbers(row, "x") for number, row in enumerate(x, 1)}, list
    return {str(getattr(x, "name", None) or "x"): numbers(x, "x")}, float


def _for_model(option: Any, name: str, models: Mapping[str, CurveFunction]) -> Any:
    """One model's entry in an option, or else the entries that all models share."""
    if not isinstance(option, Mapping):
        return option
    return option[name] if name in option else {k: v for k, v in option.items() if k not in models}


def _defaults(function: CurveFunction, start: Any) -> dict[str, float]:
    """Each parameter's default, which serves as its start, or NaN."""
    if not callable(function):
        raise AicReportError(f"{function!r} is not a function. Pass f(x, first, second, ...).")
    defaults: dict[str, float] = {}
    for argument in inspect.signature(function).parameters.values():
        if argument.kind is argument.VAR_POSITIONAL:
            if not np.ndim(start):
                raise AicReportError(
                    "its parameters have no names. Name them, or pass p0 as a list."
                )
            unnamed = range(len(start) + 1 - len(defaults))
            defaults |= {f"{argument.name}[{index}]": np.nan for index in unnamed}
        elif argument.kind < argument.VAR_POSITIONAL:
            is_number = isinstance(argument.default, int | float)
            defaults[argument.name] = argument.default if is_number else np.nan
    return dict(list(defaults.items())[1:])


def _refuse_constants(fit: CurveFit, defaults: Mapping[str, float]) -> None:
    """An argument with a default that the data cannot estimate was surely meant as a constant."""
    if not (names := [name for name, default in defaults.items() if not math.isnan(default)]):
        return
    lost = fit.bse.index[fit.bse.isna()]
    if constants := [name for name in names if name in lost]:
        name = constants[-1]
        raise AicReportError(
            f"its argument {name!r} has a default, which is only a starting value, and the data "
            f"cannot estimate {listing(lost)} separately. To hold it constant, put it after a *, "
            f"as in f(x, ..., *, {name}={defaults[name]:g})."
        )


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


def _fit(curve: Curve, given: Array, name: str) -> CurveFit:
    """``given`` is NaN where the user has given no start."""
    if len(curve.response.values) <= len(given):
        raise AicReportError(
            f"it has {len(given)} parameters for {len(curve.response.values)} rows. Use a simpler "
            "curve."
        )
    try:
        minimum = _minimum(curve, given)
    except (TypeError, NameError, LookupError, AttributeError) as error:
        raise AicReportError(
            f"its function failed ({error!r}). It must take x as an array, with NumPy's "
            "functions in place of math's, and return a value for each row."
        ) from error
    notes: tuple[Note, ...] = ()
    # A function may refuse parameters that its author never expected. They then stay as they are.
    with suppress(ArithmeticError, ValueError):
        if minimum and minimum.identified:
            symmetries = Symmetries(curve.residuals, _first_variable(curve), given, curve.bounds)
            minimum = symmetries.with_phases_in_order(symmetries.with_positive_widths(minimum))
            minimum, pair = symmetries.with_rates_in_order(
                minimum, curve.weighted(curve.response.values)
            )
            if pair:
                notes = (Note(CurveNote.EXCHANGEABLE, tuple(curve.names[i] for i in pair)),)
    return curve.fitted(minimum, notes, label=name, software="scipy")


def _first_variable(curve: Curve) -> Array:
    return next(iter(curve.response.variables.values()))


def _minimum(curve: Curve, given: Array) -> CurveMinimum | None:
    """From the user's start if that leads somewhere, and otherwise from the best of ours."""
    best = None
    if not np.isnan(given).any():
        best = minimise_squares(curve.residuals, given, curve.bounds)
        if best and best.identified:
            return best
        given = np.nan * given
    bounds = curve.bounds or Bounds.unlimited(len(given))
    # A function may hold arrays of its own, as long as the data, and so fail on a sample.
    for screened in (_thinned(curve), curve):
        finder = StartFinder(screened.residuals, _first_variable(screened), given, bounds)
        values = trial_values(finder.x, screened.response.values)
        if starts := finder.starts(values):
            break
    for start in [*starts, np.nan_to_num(given, nan=1.0)]:
        best = lower_of(best, minimise_squares(curve.residuals, start, curve.bounds))
    if finder.peaks and (background := finder.background(values)) is not None:
        whole = finder.on_rows(curve.residuals, _first_variable(curve))
        best = lower_of(best, whole.with_peaks_placed(background))
    return best


def _thinned(curve: Curve) -> Curve:
    """The curve of evenly spaced rows."""
    y, variables = curve.response.values, curve.response.variables
    if len(y) < 2 * SCREENED_ROWS:
        return curve
    rows = np.arange(0, len(y), len(y) // SCREENED_ROWS)
    return replace(
        curve,
        response=CurveResponse(y[rows], "", variables={k: v[rows] for k, v in variables.items()}),
        weights=curve.weights[rows] if curve.weights is not None and curve.resamplable else None,
    )
