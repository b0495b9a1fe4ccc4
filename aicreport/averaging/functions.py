"""Model averages of any function of the parameters."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from ..adapters.distributions import DistributionFit
from ..errors import AicReportError, choose, listing
from ..kernels import Array
from ..kernels.differences import jacobian
from ..model.estimates import Estimates
from ..model.fit import Fit, estimates_of
from ..model.pivots import Pivot
from ..model.protocols import NewData, Prediction
from ..model.spec import Form
from ..model.terms import Column
from ..regression.regression import Regression
from ..selection.blocks import Block
from ..selection.candidates import Models
from ..selection.combination import Combination
from ..selection.comparability import Comparison
from ..selection.grouped import for_each_group
from ..selection.models import ModelSet
from ..selection.rank import as_table
from .moments import DEFAULT_INTERVAL, UNBOUNDED, Intervals, RangeScale, average, in_set_order
from .profiles import critical_deviance, profile_limits
from .quantities import POSITIVE, PROBABILITY
from .results.functions import AveragedFunction

RANGES = {"identity": UNBOUNDED, "log": POSITIVE, "logit": PROBABILITY}
# Of a search's weight. Each model is refitted, and the rest cannot move a printed figure.
LIGHT_TAIL = 1e-7
MOST_MODELS = 5_000
Function = Callable[[Any], Any]  # of a SciPy distribution or a Series; gives numbers in any form


@for_each_group
def modavg_function(
    models: Models,
    function: Function,
    *,
    scale: str = "identity",
    level: float = 0.95,
    interval: str = DEFAULT_INTERVAL,
) -> AveragedFunction:
    """Average a function of each model's parameters, with errors by the delta method.

    Parameters
    ----------
    models : one fit, a SelectionTable, or whatever `aictab` takes
    function : callable
        Gives a number, an array, or a dict of numbers by name, and must be smooth. For fitted
        distributions it is passed the frozen SciPy distribution. Otherwise it is passed a Series
        of the parameters by name, in which a coefficient that a regression lacks is zero. A
        family's own parameters, such as a Weibull model's ``Scale``, follow the coefficients.
    scale : {"identity", "log", "logit"}, default "identity"
        On which intervals are formed: "log" keeps them positive, and "logit" between 0 and 1.
    level, interval
        As in `modavg`. A distribution's default limits come from its profile likelihood.

    Returns
    -------
    AveragedFunction

    Examples
    --------
    >>> import aicreport as ar
    >>> fits = ar.fit_distributions(ar.datasets.birthwt()["lwt"], ["gamma", "lognorm"], floc=0)
    >>> tail = ar.modavg_function(fits, lambda model: {"5th percentile": model.ppf(0.05)})
    >>> tail.to_frame()["estimate"].round().to_dict()
    {'5th percentile': 89.0}
    """
    if not callable(function):
        raise AicReportError("function must be callable, such as lambda model: model['x'] * 10.")
    table, intervals = as_table(models), Intervals.of(level, interval)
    bounds, given = RANGES[choose("scale", scale, RANGES)], table.ranking.models
    rows = table.reaching(1 - LIGHT_TAIL) if given.searched else np.isfinite(table.weight_deltas)
    positions, deltas = in_set_order(table, rows)
    if len(positions) > MOST_MODELS:
        raise AicReportError(
            f"A function is averaged over at most {MOST_MODELS:,} models. Average a sub-table, "
            "such as table.subset(cum_weight=0.95)."
        )
    examples = given.examples(table.positions)
    regressions = all(fit.submodels and fit.spec.form is not Form.CURVE for fit in examples)
    columns = [c for fit in examples for c in estimates_of(fit).columns] if regressions else []
    caller = Caller(function, bounds)
    fits = list(given.each(positions, lambda fit: _as_predicting(fit, caller, columns)))
    blocks = ModelSet(given.names(positions), fits, Comparison()).prediction_blocks(
        np.arange(len(fits)), NewData(pd.DataFrame()), Combination()
    )
    profiled = intervals.method != "wald" and all(isinstance(f, DistributionFit) for f in examples)
    if profiled:
        blocks = _with_profiles(blocks, given.examples(positions), caller, intervals.tail)
    values = average(blocks, deltas, None, table.ranking.inflation, intervals, bounds)
    assert caller.names is not None
    return AveragedFunction(
        parent=table, values=values, intervals=intervals, names=caller.names, bounds=bounds,
        profiled=profiled,
    )  # fmt: skip


@dataclass(eq=False)
class Caller:
    """The user's function, which must give the same quantities for every model."""

    function: Function
    bounds: tuple[float, float]
    names: list[Hashable] | None = None

    def __call__(self, model: object) -> Array:
        try:
            with np.errstate(all="ignore"):
                value = self.function(model)
        except (KeyError, AttributeError) as error:
            if not isinstance(model, pd.Series):
                raise
            raise AicReportError(
                f"the function asks for something that it lacks ({error}). Its parameters are "
                f"{listing(model.index, 20)}."
            ) from error
        names, numbers = _flattened(value)
        self.names = self.names or names
        if set(names) != set(self.names):
            raise AicReportError(
                f"the function gives {listing(names)} for it, but {listing(self.names)} for "
                "another model. Give the same quantities for each."
            )
        numbers = numbers if names == self.names else numbers[list(map(names.index, self.names))]
        low, high = self.bounds
        if (bad := ~((numbers > low) & (numbers < high))).any():
            raise AicReportError(
                f"the function gives {listing(numbers[bad].tolist(), 3)} at or beside its "
                f"estimates, which is not between {low:g} and {high:g}. Average only the models "
                "for which it is defined: table.subset(names=[...])."
            )
        return numbers


def _flattened(value: object) -> tuple[list[Hashable], Array]:
    if isinstance(value, pd.Series):
        value = value.to_dict()
    named = value if isinstance(value, Mapping) else {None: value}
    names: list[Hashable] = []
    numbers: list[float] = []
    for key, entry in named.items():
        array = np.asarray(entry)
        if array.dtype.kind not in "fiu" or not array.size:
            raise AicReportError(
                f"the function gives {entry!r}. It must give a number, an array or a dict of them."
            )
        if array.ndim == 0:
            names.append("value" if key is None else key)
        else:
            names += [i if key is None else f"{key}[{i}]" for i in range(array.size)]
        numbers += array.ravel().tolist()
    if not names:
        raise AicReportError("the function gives no values. It must give at least one number.")
    return names, np.array(numbers, float)


@dataclass(eq=False)
class FunctionPredictor:
    """Gives the function's values as a model's predictions.

    ``scales`` are the standard errors of the parameters that it may depend on, which come first.
    """

    caller: Caller
    model: Callable[[Array], object]
    scales: Array

    def predict(self, new: NewData, parameters: Array) -> Prediction:
        point, free = parameters[0, : len(self.scales)], self.scales > 0

        def value(moved: Array) -> Array:
            whole = point.copy()
            whole[free] = moved
            return self.caller(self.model(whole))

        estimate = value(point[free])
        gradient = np.zeros((len(estimate), parameters.shape[1]))
        gradient[:, np.flatnonzero(free)] = jacobian(value, point[free], self.scales[free])
        return Prediction(estimate[None], gradient[None])


def _as_predicting(fit: Fit, caller: Caller, columns: Sequence[Column]) -> Fit:
    """``columns`` are all the models' coefficients, where one that is absent is zero."""
    if isinstance(fit, DistributionFit):
        estimates = _with_covariance(fit)
        predictor = FunctionPredictor(caller, partial(_frozen, fit), estimates.se)
    else:
        estimates = estimates_of(fit)
        slots = {column.key: slot for slot, column in enumerate(estimates.columns)}
        places = {c.name: slots.get(c.key, -1) for c in (*estimates.columns, *columns)}
        order, width = list(places.values()), len(estimates.columns)
        size = len(estimates.parameters) if _shapes(fit, estimates.parameters) else width
        errors = estimates.se[:size]
        # What the data do not identify is NaN, and so is any function of it.
        unknown = np.where(np.isnan(estimates.parameters[:size] + errors), np.nan, 0.0)

        def by_name(point: Array) -> pd.Series:
            point = point + unknown
            shapes = _shapes(fit, point) if size > width else {}
            values = np.append(point[:width], 0.0)[order]
            return pd.Series([*values, *shapes.values()], [*places, *shapes], float)

        predictor = FunctionPredictor(caller, by_name, np.nan_to_num(errors + unknown))
    return Fit(
        loglik=fit.loglik, k=fit.k, nobs=fit.nobs, spec=fit.spec, estimates=estimates,
        predictor=predictor,
    )  # fmt: skip


def _shapes(fit: Fit, parameters: Array) -> dict[str, float]:
    """The parameters that are not coefficients, of a model that is not least squares."""
    estimates, regression = estimates_of(fit), fit.submodels
    if isinstance(regression, Regression) and not fit.spec.linear:
        return {part.name: part.value for part in regression.dispersions(parameters)}
    return dict(zip(estimates.shapes, parameters[len(estimates.columns) :], strict=False))


def _frozen(fit: DistributionFit, estimates: Array) -> Any:
    """The distribution, with other values of the parameters that were estimated."""
    return fit.with_values(fit.likelihood.whole(estimates))


def _with_profiles(
    blocks: Iterable[Block], fits: Sequence[Fit], caller: Caller, tail: float
) -> Iterator[Block]:
    """Each model's pivot is the normal one that has the limits of its profile likelihood."""
    scale, done = RangeScale(*caller.bounds), 0

    def pivots(first: int, rows: Array) -> Pivot:
        limits = np.stack([_limits(fits[first + row], caller, tail) for row in rows], axis=1)
        low, high = scale.forward(limits, limits)[0]
        centre = scale.back((low + high) / 2)
        slope = scale.forward(centre, np.ones(1))[1]
        se = (low - high) / (2 * NormalDist().inv_cdf(tail) * slope)
        return Pivot(centre, se, np.full(se.shape, np.inf))

    for block in blocks:
        yield block._replace(corrected=partial(pivots, done))
        done += len(block.estimate)


def _limits(fit: Fit, caller: Caller, tail: float) -> Array:
    assert isinstance(fit, DistributionFit)
    critical, likelihood = critical_deviance(fit.nobs, fit.k, tail), fit.likelihood
    estimates, root = estimates_of(fit).parameters, fit.covariance_root * critical**0.5

    def function(step: Array) -> Array:
        try:
            return caller(_frozen(fit, estimates + root @ step))
        except AicReportError:  # as the mean of a distribution with too heavy a tail is
            return np.full(1, np.nan)

    def deviance(step: Array) -> float:
        loglik = likelihood.logs(likelihood.whole(estimates + root @ step)).sum()
        return 2 * (fit.loglik - loglik) / critical

    size = root.shape[1]
    return profile_limits(function, deviance, jacobian(function, np.zeros(size), np.ones(size)))


def _with_covariance(fit: DistributionFit) -> Estimates:
    if np.isnan(fit.covariance_root).any():
        raise AicReportError(
            "its parameters have no standard errors, since its maximum is at the edge of their "
            "range or of its support. Fix its location (such as floc=0), or leave it out."
        )
    return replace(estimates_of(fit), root=fit.covariance_root)
