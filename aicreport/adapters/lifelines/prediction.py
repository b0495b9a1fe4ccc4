"""Survival curves of parametric models, and the median times of AFT models."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...design.newdata import as_fitted, numeric_column
from ...design.rowwise import is_ufunc
from ...errors import AicReportError, listing
from ...kernels import Array
from ...kernels.differences import jacobian
from ...model.estimates import Estimates
from ...model.fit import lacks
from ...model.protocols import NewData, Prediction
from ...model.terms import Factor
from ...quiet import quietly
from ...regression.survival import require_response_scale
from .reading import (
    GAMMA_REGRESSION,
    cumulative_hazard,
    designs_of,
    in_strata,
    main_parameter,
    strata_names,
    typical_values,
)

Quantity = Callable[[Array], Array]  # of lifelines' parameters


def _gamma_median(shapes: Mapping[str, Array]) -> Array:
    from scipy.special import gammaincinv

    skew = shapes["lambda_"]
    return np.exp(shapes["sigma_"]) * np.log(skew**2 * gammaincinv(skew**-2, 0.5)) / skew


# Of AFT models: the median of the error in log time, from each equation's linear predictor.
ERROR_MEDIANS: dict[str, Callable[[Mapping[str, Array]], Array | float]] = {
    "WeibullAFTFitter": lambda shapes: math.log(math.log(2)) / np.exp(shapes["rho_"]),
    "LogNormalAFTFitter": lambda shapes: 0.0,
    "LogLogisticAFTFitter": lambda shapes: 0.0,
    GAMMA_REGRESSION: _gamma_median,
}


@dataclass(eq=False)
class SurvivalPredictor:
    """``order`` has the position of each of our parameters among lifelines'."""

    fitter: Any
    estimates: Estimates
    order: Sequence[int]

    def predict(self, new: NewData, parameters: Array) -> Prediction:
        quantity = self._time(new) if new.times is None else self._survival(new, new.times)
        back, se = np.argsort(self.order), self.estimates.se

        def ours(point: Array) -> Array:
            return quantity(point[back])

        with quietly():
            values = [ours(point) for point in parameters]
            slopes = [jacobian(ours, point, np.where(se > 0, se, 1)) for point in parameters]
        return Prediction(np.array(values), np.array(slopes))

    def _survival(self, new: NewData, times: Array) -> Quantity:
        require_response_scale(new)
        size, designs, order = len(new.frame), None, np.arange(len(new.frame))
        if hasattr(self.fitter, "regressors"):
            designs, order = self._designs(new.frame)
            designs = designs.iloc[np.repeat(np.arange(size), len(times))]
        hazard = cumulative_hazard(
            self.fitter, np.tile(np.where(times > 0, times, 1), size), designs
        )

        def survival(point: Array) -> Array:
            curves = np.exp(-hazard(point)).reshape(size, -1)[np.argsort(order)]
            return np.where(times > 0, curves, 1).ravel()

        return survival

    def _time(self, new: NewData) -> Quantity:
        if type(self.fitter).__name__ not in ERROR_MEDIANS:
            raise lacks("prediction but its survival curve", "Pass times=.")
        designs = self._designs(new.frame)[0]
        matrix, equations = designs.to_numpy(), designs.columns.get_level_values(0)
        slots = {name: np.asarray(equations == name) for name in equations}
        main, error = main_parameter(self.fitter), ERROR_MEDIANS[type(self.fitter).__name__]

        def time(point: Array) -> Array:
            linear = {name: matrix[:, slot] @ point[slot] for name, slot in slots.items()}
            return linear[main] if new.scale == "link" else np.exp(linear[main] + error(linear))

        return time

    def _designs(self, rows: pd.DataFrame) -> tuple[pd.DataFrame, Array]:
        """In the order of any strata, with the position that each row had."""
        frame, order = in_strata(self.fitter, self._variables(rows))
        try:
            with quietly():
                designs = designs_of(self.fitter, frame)
        except Exception as error:  # a formula can run any code
            raise _unbuilt(str(error).partition("\n")[0]) from error
        if len(designs) != len(frame) or not np.isfinite(designs.to_numpy()).all():
            raise _unbuilt("some values are not finite")
        return designs, order

    def _variables(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The columns that its equations need, typed and spelt as in the fitted data."""
        typical, mappings = typical_values(self.fitter), self.fitter.regressors.mappings.values()
        listed = {name for names in mappings if isinstance(names, list) for name in names}
        factors = [
            factor
            for column in self.estimates.columns
            for factor in column.term.factors
            if column.term.code not in listed
        ]
        _require_row_by_row(factors)
        used = frozenset().union(*(factor.expression.variables for factor in factors))
        columns = {
            name: numeric_column(rows, name, typical)
            if name in listed and name not in used
            else as_fitted(rows, name, typical, factors)
            for name in typical
            if name in listed | used or name in strata_names(self.fitter)
        }
        frame = pd.DataFrame(columns, pd.RangeIndex(len(rows)))
        if strata := strata_names(self.fitter):
            known = pd.MultiIndex.from_frame(typical[strata])
            if not pd.MultiIndex.from_frame(frame[strata]).isin(known).all():
                raise AicReportError(
                    f"newdata has a stratum of {listing(strata)} that the fitted data lack. Use "
                    "one that they have."
                )
        return frame


def _require_row_by_row(factors: Sequence[Factor]) -> None:
    """A method such as x.mean() would be worked out again from the new rows."""
    for factor in factors:
        calls = (n.func for n in ast.walk(factor.expression.tree) if isinstance(n, ast.Call))
        if any(isinstance(call, ast.Attribute) and not is_ufunc(call) for call in calls):
            raise AicReportError(
                f"{factor.name!r} may depend on the other rows, so it would mean something else "
                "in newdata. Use center() or scale(), or make it a column of the data."
            )


def _unbuilt(cause: str) -> AicReportError:
    return AicReportError(
        f"its terms cannot be built from newdata ({cause}). Keep newdata within the levels and "
        "range of the fitted data."
    )
