"""Exponential smoothing in its ETS form."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Mapping

import numpy as np
import pandas as pd

from ..kernels import Array
from ..source import Coefficients, Prediction
from .maximum import require_maximum
from .series import Series


class Smoothing(Series):
    kind = "exponential smoothing (ETS)"
    likelihood = "conditional (on the initial states)"

    def maximum(self) -> tuple[float, Mapping[str, float]]:
        model, theta = self.model, np.array(self.result.params, dtype=float)
        loglik, fixed = model.loglike(theta), set(self.result.fixed_params)
        if not self.optimiser_content():
            require_maximum(self._refitted(theta, fixed) - loglik)
        names = [name for name in model.param_names if name not in fixed]
        states = sum(name.startswith("initial") for name in names)
        seasons = [name for name in model.param_names if name.startswith("initial_seasonal")]
        pinned = bool(seasons) and not fixed & {*seasons, "initial_level"}
        return loglik, {
            "smoothing parameters": len(names) - states,
            "initial states": states - pinned,
            "innovation variance": 1,
        }

    def _refitted(self, theta: Array, fixed: set[str]) -> float:
        model = copy.deepcopy(self.model)
        values = {k: v for k, v in zip(model.param_names, theta, strict=True) if k in fixed}
        if len(values) == len(theta):
            return model.loglike(theta)
        with warnings.catch_warnings(), model.fix_params(values):
            warnings.simplefilter("ignore")
            return model.loglike(model.fit(start_params=theta, disp=False, return_params=True))

    def label(self) -> str:
        name = self.model.short_name
        return f"ETS({name[0]},{name[1:-1]},{name[-1]})"

    def coefficients(self) -> Coefficients:
        self.lacks("coefficients to average, only smoothing parameters", "Use modavg_pred.")

    def forecast(self, steps: int, future: Array | None) -> Prediction:
        mean = self.original.forecast(steps)
        if "M" not in self.model.short_name:
            variance = self.result.mse * self.result._relative_forecast_variance(steps)
        else:  # no closed form
            errors = np.random.default_rng(0).normal(0, np.sqrt(self.result.mse), (steps, 5000))
            paths = self.result.simulate(steps, "end", repetitions=5000, random_errors=errors)
            variance = pd.DataFrame(paths).var(axis=1)
        return self.dated(mean, variance)
