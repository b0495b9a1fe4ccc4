"""Predictions from linear predictors, with their gradients."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..design.design import Design
from ..design.newdata import numeric_column
from ..errors import AicReportError
from ..kernels import Array
from ..kernels.differences import slopes_along
from ..kernels.least_squares import basis_of, lengths_of, null_directions
from ..kernels.links import IDENTITY, LinkFunction
from ..kernels.objective import Objective
from ..model.fit import lacks
from ..model.origin import Offset
from ..model.protocols import NewData, Prediction, Shift, UsedShift
from ..model.response import Response
from ..model.spec import Spec, Zeros
from ..model.terms import Role
from .data import Submodel

OFF_PATTERN = 1e-6  # a new row that far from the span of collinear columns is not identified
SAME_VALUES = 1e-10  # a log and its inverse lose only the last few digits
OfPredictors = Callable[[Sequence[Array], Array], Array]  # and of the extra parameters


@dataclass(eq=False)
class Shifts:
    """A model's offset and logged exposure, and how new data supply them."""

    fitted: Mapping[str, Array]
    response: Response
    offsets: Sequence[Offset] = ()  # those of the formula

    def total(self, new: NewData) -> Array:
        return sum((self._one(name, new) for name in self.fitted), np.zeros(len(new.frame)))

    def _one(self, name: str, new: NewData) -> Array:
        given, logged = getattr(new, name), name == "exposure"
        if given is None and "exposure" not in self.fitted and new.exposure is not None:
            given, logged = new.exposure, True
        column = ""
        if given is None:
            column, given, logged = self._default(name, new)
        if isinstance(given, str):
            column, given = given, numeric_column(new.frame, given)
        values = np.asarray(given, dtype=float)
        valid = np.isfinite(values) & ((values > 0) | (not logged))
        if values.shape not in ((), (len(new.frame),)) or not valid.all():
            raise AicReportError(
                f"{name}= must be a column name, or a finite number for each row of newdata; "
                "an exposure must be positive."
            )
        if not (self.offsets and name == "offset" and new.offset is None and not logged):
            new.shifts[name] = UsedShift(column, values, logged)
        return np.log(values) if logged else values

    def source(self, name: str) -> tuple[str, bool] | None:
        """The column of the fitted data that a shift came from, and whether it was logged."""
        return next(iter(self._sources(name, self.response.frame)), None)

    def _sources(self, name: str, frame: pd.DataFrame | None) -> list[tuple[str, bool]]:
        found = []
        for column in () if frame is None else frame.columns.unique():
            cells = self.response.column(column)
            if cells is None or cells.ndim > 1 or not pd.api.types.is_numeric_dtype(cells):
                continue
            values = cells.to_numpy(dtype=float, na_value=np.nan)
            known = ~np.isnan(values)  # the user may have dropped rows since
            for logged, target in ((False, self.fitted[name]), (True, np.exp(self.fitted[name]))):
                if known.any() and np.allclose(values[known], target[known], SAME_VALUES, 0):
                    found.append((column, logged))
        return found

    def _default(self, name: str, new: NewData) -> tuple[str, Shift, bool]:
        """The column's name, the column or its value, and whether that is to be logged."""
        if name == "offset" and self.offsets:
            return "", sum(offset.values(new.frame) for offset in self.offsets), False
        if found := self._sources(name, new.frame):
            return found[0][0], *found[0]
        if name in new.frame.columns:
            return name, name, name == "exposure"
        if new.typical:
            column, logged = self.source(name) or ("", name == "exposure")
            fitted = np.exp(self.fitted[name]) if logged else self.fitted[name]
            return column, np.average(fitted, weights=self.response.counts), logged
        raise AicReportError(
            f"it was fitted with an {name}, which newdata lacks. Add its column to newdata, or "
            f"pass {name}= as a column name or as values."
        )


@dataclass(eq=False)
class RegressionPredictor:
    objective: Callable[[], Objective]  # which only a model without a link needs
    submodels: Sequence[Submodel]
    shifts: Shifts
    spec: Spec
    may_alias: bool = True  # constraints and penalties can settle collinear columns

    @property
    def link(self) -> LinkFunction | None:
        """Where the mean is its inverse at the first predictor."""
        plain = self.spec.zeros is Zeros.ORDINARY and not self.spec.categorical
        return self.submodels[0].function if plain else None

    def predict(self, new: NewData, parameters: Array) -> Prediction:
        if new.times is not None:
            raise lacks("survival curve", "Leave times out, or pass survival models.")
        if new.scale == "link" and any(
            s.part.role is not Role.DISPERSION for s in self.submodels[1:]
        ):
            raise lacks("single linear predictor", "Use scale='response'.")
        if new.scale != "link" and self.spec.counts_events:
            raise lacks(
                "mean response, as it has no intercept",
                "Use scale='link', which is relative to predictors of zero, or times= for a Cox "
                "model's survival.",
            )
        if new.scale == "link" or self.link is not None:
            return self._through_link(*self.linear(new), parameters, new.scale == "link")
        return self.through(self.objective().mean, new, parameters)

    def _through_link(
        self, matrix: Array, shift: Array, parameters: Array, linear: bool
    ) -> Prediction:
        width = matrix.shape[1]
        eta = parameters[:, :width] @ matrix.T + shift
        gradient = np.zeros((*eta.shape, parameters.shape[1]))
        gradient[..., :width] = matrix
        if linear or self.link is None or self.link is IDENTITY:
            return Prediction(eta, gradient)
        gradient *= self.link.inverse_deriv(eta)[..., None]
        return Prediction(self.link.inverse(eta), gradient)

    def through(self, function: OfPredictors, new: NewData, parameters: Array) -> Prediction:
        """The chain rule, with a difference for each predictor and each extra parameter."""
        matrices, shift = self.matrices(new), self.shifts.total(new)
        *blocks, extra = np.split(parameters, np.cumsum([m.shape[1] for m in matrices]), axis=1)
        etas = [block @ matrix.T for block, matrix in zip(blocks, matrices, strict=True)]
        etas[0] = etas[0] + shift

        def mean(step: Array) -> Array:
            moved = [eta + each for eta, each in zip(etas, step, strict=False)]
            found = function(moved, extra + step[len(etas) :])
            return found.reshape(*etas[0].shape, -1)

        size = len(etas) + extra.shape[1]
        by_argument = slopes_along(mean, np.zeros(size), np.eye(size))
        slopes = [by_argument[..., at, None] for at in range(size)]
        for at, matrix in enumerate(matrices):
            slopes[at] = slopes[at] * matrix[:, None]
        estimate = mean(np.zeros(size)).reshape(len(parameters), -1)
        return Prediction(estimate, np.concatenate(slopes, -1).reshape(*estimate.shape, -1))

    def linear(self, new: NewData) -> tuple[Array, Array]:
        """The main equation's design and offset."""
        return self.matrices(new, 1)[0], self.shifts.total(new)

    def matrices(self, new: NewData, count: int | None = None) -> list[Array]:
        """The designs of the first submodels, scaled as their equations are."""
        matrices = []
        for submodel in self.submodels[:count]:
            prefix, design = submodel.part.prefix, submodel.design
            unused = {name for name in design.names if prefix + name in new.unused}
            matrices.append(design.build(new, unused) * submodel.factor)
            if len(matrices) == 1 and self.may_alias and self._is_aliased:
                self._require_identified(matrices[0], unused)
        return matrices

    @property
    def _main(self) -> Design:
        return self.submodels[0].design

    @cached_property
    def _is_aliased(self) -> bool:
        matrix = self._main.matrix
        return basis_of(matrix).shape[1] < matrix.shape[1]

    def _require_identified(self, matrix: Array, unused: set[str]) -> None:
        used = ~np.isin(self._main.names, list(unused))
        fitted = self._main.matrix[:, used]
        scaled = matrix[:, used] / lengths_of(fitted)
        if np.any(np.abs(null_directions(fitted) @ scaled.T) > OFF_PATTERN * lengths_of(scaled.T)):
            raise AicReportError(
                "its predictors are collinear, and newdata breaks that pattern, so the "
                "prediction is not identified. Drop the redundant term."
            )
