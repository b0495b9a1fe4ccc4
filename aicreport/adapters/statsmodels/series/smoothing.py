"""Exponential smoothing in its ETS form."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.tsa.exponential_smoothing.ets import ETSModel

from ....kernels import Array
from ....kernels.numerical import height, highest, unbounded, within
from ....model.fit import Fit
from ....model.protocols import Structure
from ....model.spec import Form, Likelihood
from ....quiet import quietly
from ...facts import shortfall_notes
from ..reading import opened, response_of
from .common import Forecaster, series_fit, series_spec

# statsmodels' default bounds. Those of the trend and season are shares of what the level allows.
SMOOTHING = (1e-4, 1 - 1e-4)
DAMPING = (0.8, 0.98)
LEVEL_STARTS = (0.1, 0.7)  # slow and fast smoothing often have a peak each
PATHS = 5000


def read(result: Any) -> Fit:
    inner = opened(result)
    theirs = np.array(inner.params, dtype=float)
    with quietly():
        model = _numbered(inner.model)
        space = _Space(model, theirs, inner.model.bounds or {}, set(inner.fixed_params))
        best = space.parameters(highest(space.loglik, space.starts()))
        loglik = float(model.loglike(best))
    free = [name for name, moves in zip(model.param_names, space.free, strict=True) if moves]
    states = sum(name.startswith("initial") for name in free)
    forms = {("trend", model.trend), ("season", model.seasonal, model.seasonal_periods)}
    held = zip(np.array(model.param_names)[space.held], theirs[space.held], strict=True)
    name = model.short_name
    return series_fit(
        {
            "smoothing parameters": len(free) - states,
            "initial states": states,
            "innovation variance": 1,
        },
        response_of(inner.model, model.endog),
        loglik=loglik,
        kind="exponential smoothing (ETS)",
        label=f"ETS({name[0]},{name[1:-1]},{name[-1]})",
        spec=series_spec(Form.SMOOTHING, None, Likelihood.GIVEN_STATES),
        notes=shortfall_notes(loglik - height(model.loglike, theirs)),
        predictor=Forecaster(
            lambda future: _forecast(model, best, len(future)), dates=inner.model.data.dates
        ),
        structure=Structure(
            (model.error, frozenset(held)), frozenset([*free, *(form for form in forms if form[1])])
        ),
    )


def _numbered(model: Any) -> Any:
    """A copy whose rows are numbered from 0, since statsmodels cannot extend every index."""
    states = {}
    if model.initialization_method != "estimated":
        states = {"initialization_method": "known", "initial_level": model.initial_level}
        states |= {"initial_trend": model.initial_trend} if model.trend else {}
        states |= {"initial_seasonal": model.initial_seasonal} if model.seasonal else {}
    return ETSModel(
        pd.Series(np.array(model.endog, dtype=float).ravel()),
        model.error, model.trend, model.damped_trend, model.seasonal, model.seasonal_periods,
        **states,
    )  # fmt: skip


class _Space:
    """The parameters that statsmodels would search, without bounds."""

    def __init__(
        self, model: Any, theirs: Array, bounds: Mapping[str, Any], fixed: set[str]
    ) -> None:
        self.model, self.theirs, names = model, theirs, model.param_names
        limits = np.array([bounds.get(name, _usual_bounds(name)) for name in names], dtype=float)
        self.held = np.isin(names, list(fixed)) | (limits[:, 0] == limits[:, 1])
        self.free = ~self.held
        # A change in the level can be undone by one in every season, so one season is pinned.
        seasons = np.char.startswith(names, "initial_seasonal")
        self.pinned = seasons.any() and self.free[seasons | np.equal(names, "initial_level")].all()
        if self.pinned:
            self.free[-1] = False
        self.low, self.high = limits[self.free].T
        self.trend, self.season = (
            np.equal(names, name) & (name not in bounds) & self.free
            for name in ("smoothing_trend", "smoothing_seasonal")
        )
        self.last = 1.0 if model.seasonal == "mul" else 0.0

    def _room(self, level: float) -> Array:
        return np.where(self.trend, level, np.where(self.season, 1 - level, 1.0))

    def parameters(self, point: Array) -> Array:
        parameters = self.theirs.copy()
        parameters[self.free] = within(point, self.low, self.high)
        if self.pinned:
            parameters[-1] = self.last
        return parameters * self._room(parameters[0])

    def loglik(self, point: Array) -> float:
        return self.model.loglike(self.parameters(point))

    def starts(self) -> Iterator[Array]:
        own = np.nan_to_num(self.theirs / self._room(self.theirs[0]))
        yield unbounded(own[self.free], self.low, self.high)
        for level in LEVEL_STARTS:
            start = np.array(self.model.start_params, dtype=float)
            start[0], start[self.trend | self.season] = level, 0.1
            yield unbounded(start[self.free], self.low, self.high)


def _usual_bounds(name: str) -> tuple[float, float]:
    if name.startswith("initial"):
        return -np.inf, np.inf
    return DAMPING if name == "damping_trend" else SMOOTHING


def _forecast(model: Any, parameters: Array, steps: int) -> tuple[Array, Array]:
    result = model.smooth(parameters)
    if "M" not in model.short_name:
        found = result.get_prediction(model.nobs, model.nobs + steps - 1)
        return np.asarray(found.predicted_mean), np.asarray(found.var_pred_mean)
    # There is no closed form.
    errors = np.random.default_rng(0).normal(0, np.sqrt(result.mse), (steps, PATHS))
    paths = result.simulate(steps, "end", repetitions=PATHS, random_errors=errors)
    return np.asarray(result.forecast(steps)), pd.DataFrame(paths).var(axis=1).to_numpy()
