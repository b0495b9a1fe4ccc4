"""Survival curves."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..design.newdata import complete_column
from ..errors import AicReportError, listing, loosely
from ..families.accelerated import LogTime
from ..kernels import Array
from ..kernels.density import Density
from ..kernels.objective import Equation, Objective
from ..kernels.survival import Cox
from ..model.protocols import NewData, Prediction
from ..model.response import Extra, Response
from ..model.terms import Role
from .prediction import RegressionPredictor


def require_response_scale(new: NewData) -> None:
    if new.scale == "link":
        raise AicReportError("times= gives probabilities of survival. Leave scale out.")


@dataclass(eq=False)
class LogTimePredictor:
    linear: RegressionPredictor
    density: Density

    def predict(self, new: NewData, parameters: Array) -> Prediction:
        density, times = self.density, new.times
        assert isinstance(density, LogTime)
        if times is None and not (new.median and new.scale != "link" and new.part is Role.MEAN):
            return self.linear.predict(new, parameters)
        require_response_scale(new)

        def median(predictors: Sequence[Array], extra: Array) -> Array:
            log_scale = [*predictors, *extra.T[..., None]][1] if density.scaled else 0.0
            return np.exp(predictors[0] + np.exp(log_scale) * density.errors(np.array(0.5)))

        if times is None:
            return self.linear.through(median, new, parameters)

        def survival(predictors: Sequence[Array], extra: Array) -> Array:
            arguments = [*predictors, *extra.T[..., None]]
            return density.survival(times, [argument[..., None] for argument in arguments])

        return self.linear.through(survival, new, parameters)


@dataclass(eq=False)
class CoxPredictor:
    """``strata`` names the variables that make the strata, where they are known."""

    linear: RegressionPredictor
    cox: Objective
    response: Response
    strata: Sequence[str] = ()

    def predict(self, new: NewData, parameters: Array) -> Prediction:
        if new.times is None:
            return self.linear.predict(new, parameters)
        require_response_scale(new)
        assert isinstance(self.cox, Cox)
        times = new.times
        if times.max() > (last := self.response.values.max()):
            raise AicReportError(
                f"its follow-up ends at {last:g}, so it says nothing of survival to "
                f"{times.max():g}. Use earlier times."
            )
        new = replace(new, pools=None)  # each row has the curve of its own stratum
        (matrix,), aliasing = self.linear.designs(new, self.linear.submodels)
        equation, size = Equation(matrix, self.linear.shift(new)), len(matrix) * len(times)
        curves = self.cox.survival(parameters, equation, times, self._strata_of(new.frame))
        estimate, variance = (part.reshape(-1, size) for part in (curves.estimate, curves.variance))
        gradient = curves.gradient.reshape(*estimate.shape, parameters.shape[1])
        return Prediction(estimate, gradient, variance, aliasing=aliasing)

    def _strata_of(self, frame: pd.DataFrame) -> Array | None:
        codes = self.response.extras.get(Extra.STRATA)
        if codes is None or not np.ptp(codes):
            return None
        names = list(self.strata) or self._source(codes, frame)
        fitted = pd.DataFrame({name: self.response.column(name) for name in names})
        known = dict(zip(_spelt(fitted), codes.tolist(), strict=True))
        wanted = pd.DataFrame({name: complete_column(frame, name, fitted) for name in names})
        if unknown := [key for key in _spelt(wanted) if key not in known]:
            raise AicReportError(
                f"{listing(unknown[0])} is not one of its strata of {listing(names)}. Give a "
                "value that the fitted data have."
            )
        return np.array([known[key] for key in _spelt(wanted)])

    def _source(self, codes: Array, frame: pd.DataFrame) -> list[str]:
        """The column of the fitted data, and of the new, that divides the rows as the strata do."""
        for name in frame.columns:
            cells = self.response.column(name)
            as_many = cells is not None and cells.nunique() == len(np.unique(codes))
            if cells is not None and as_many and (cells.groupby(codes).nunique() == 1).all():
                return [name]
        raise AicReportError(
            "each of its strata has its own survival curve, and newdata does not say which. Add "
            "the column of the strata to newdata, or name it in by=."
        )


def _spelt(frame: pd.DataFrame) -> list[tuple[object, ...]]:
    rows = frame.itertuples(index=False)
    return [tuple(loosely(cell) if isinstance(cell, str) else cell for cell in row) for row in rows]
