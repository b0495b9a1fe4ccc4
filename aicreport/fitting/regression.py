"""A regression that came from a formula, and its submodels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..design.design import Design
from ..kernels import Array
from ..kernels.objective import with_the_rest
from ..model.fit import Fit
from ..model.origin import Origin
from ..model.terms import Column
from ..regression.data import ModelData
from ..regression.regression import Regression
from .results import FittedModel


class FormulaRegression(Regression):
    software = "aicreport"
    origin: Origin

    def __init__(self, data: ModelData, origin: Origin, options: Mapping[str, Any]) -> None:
        self.data, self.origin, self.options = data, origin, options
        self.least_squares = data.linear and data.exponential is not None

    def label(self) -> str:
        return " ".join(self.origin.formula.split())

    def by_ml(self) -> Fit:
        return self._refitted(replace(self.data, restricted=False), self.origin, None)

    def submodel(self, columns: Array, start: Array) -> Fit:
        data, held = self.data, iter(self.held_by_submodel(columns))
        parts: dict[str, Any] = {
            name: replace(part, design=part.design.narrowed(next(held)))
            for name, part in (
                ("mean", data.mean),
                ("zero", data.zero),
                ("dispersion", data.dispersion),
                ("detection", data.detection),
            )
            if part is not None
        }
        origin = replace(self.origin, formula=self.formula(columns))
        kept = with_the_rest(columns, len(start))
        return self._refitted(replace(data, **parts, restricted=False), origin, start[kept])

    def regrouped(self, columns: Sequence[Column]) -> Fit:
        matrix = np.reshape([column.values for column in columns], (-1, len(self.data.y))).T
        mean = replace(self.data.mean, design=Design(matrix, [column.name for column in columns]))
        return self._refitted(replace(self.data, mean=mean, restricted=False), self.origin, None)

    def _refitted(self, data: ModelData, origin: Origin, start: Array | None) -> Fit:
        result = FittedModel(FormulaRegression(data, origin, self.options), start)
        fit = result.as_fit()
        fit.result = result
        return fit
