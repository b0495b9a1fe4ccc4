"""What a model can offer beyond its log-likelihood. Adapters compute it on demand."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np

from .columns import Column, parse_column
from .errors import AicReportError, UnsupportedModelError, listing, number
from .kernels import Array
from .kernels.problem import Problem


@dataclass(eq=False)
class Coefficients:
    """A model's coefficients, without its dispersion and variance parameters."""

    columns: Sequence[Column]
    estimate: Array  # NaN where the data do not identify a coefficient
    covariance: Array
    fingerprints: Sequence[Hashable] = ()  # of the predictors' values
    excluded: Mapping[Hashable, str] = field(default_factory=dict)  # why, by column key


@dataclass(eq=False)
class NewData:
    """The rows to predict, with the design columns built so far for any model."""

    frame: Any
    scale: str = "response"
    offset: Any = None
    exposure: Any = None
    difference: bool = False  # predict the first row less the second
    unused: frozenset[str] = frozenset()  # columns of a global model that no submodel here has
    built: dict[Hashable, Array] = field(default_factory=dict)


@dataclass(eq=False)
class Prediction:
    """Predictions, along the last axis, and their variances."""

    estimate: Array
    variance: Array
    index: Any = None  # labels, when they are not those of the new data


class Source:
    """A model that offers nothing more. Adapters override what their models have."""

    link = ""
    ratio = ""  # what an exponentiated coefficient is called, if it has a meaning
    bounds = (-math.inf, math.inf)  # of the mean response
    df = math.inf  # of the t distribution of an estimate
    categories: Sequence[str] = ()
    serial = False  # the rows are a time series

    def lacks(self, what: str, fix: str = "Leave it out of the set.") -> NoReturn:
        raise UnsupportedModelError(f"this kind of model gives no {what}. {fix}")

    def coefficients(self) -> Coefficients:
        self.lacks("coefficients to average", "For a Fit, pass estimates= and se=.")

    def columns(self) -> Sequence[Column]:
        return self.coefficients().columns

    def structure(self) -> tuple[Hashable, frozenset[Hashable]] | None:
        """A model family and this model's parameters in it: a subset of them is nested."""
        return None

    def predict(self, new: NewData) -> Prediction:
        self.lacks("predictions", "Pass fitted regression or forecasting results.")

    def pointwise(self) -> Array:
        """The log-likelihood of each independent row."""
        self.lacks("log-likelihood for each independent row", "Use AICc or BIC.")

    def derivatives(self) -> tuple[Array, Array]:
        """Each row's scores, and the observed information, for every parameter."""
        self.lacks("scores for independent rows", "Use AICc or BIC.")

    def problem(self) -> Problem | None:
        """The model as arrays, when it is linear or generalised linear."""
        return None

    def recipe(self) -> Any:
        """How to fit the model again: an `adapters.recipe.Recipe`."""
        self.lacks("data to fit it to again", "Pass fitted statsmodels regression results.")

    def require_independent_rows(self) -> None:
        if self.serial:
            self.lacks("independent rows, as it is a time series model", "Use AICc or BIC weights.")

    def shifts(self) -> dict[str, Array]:
        """The offset and the logged exposure, where the model has them."""
        return {}

    def predictors(self) -> Mapping[str, Array]:
        return {}

    def fitted(self) -> Array | None:
        return None

    def r_squared(self) -> tuple[float, float]:
        return math.nan, math.nan


class ReportedEstimates(Source):
    """Estimates and standard errors typed in from other software."""

    ratio = "Ratio"  # only the user knows the link

    def __init__(self, estimates: Any, se: Any) -> None:
        if not (hasattr(estimates, "items") and hasattr(se, "items")):
            raise AicReportError("Pass estimates= and se= together, each as {coefficient: value}.")
        values, errors = ({str(k).strip(): v for k, v in d.items()} for d in (estimates, se))
        if unpaired := values.keys() ^ errors.keys():
            raise AicReportError(
                f"{listing(sorted(unpaired))} must be in both estimates= and se=. Add the "
                "missing value."
            )
        self._coefficients = Coefficients(
            [parse_column(name) for name in values],
            np.array([number(f"The estimate of {k!r}", v) for k, v in values.items()]),
            np.diag([number(f"The SE of {k!r}", errors[k], 0) ** 2 for k in values]),
        )

    def coefficients(self) -> Coefficients:
        return self._coefficients

    def structure(self) -> tuple[Hashable, frozenset[Hashable]]:
        return "reported", frozenset(column.key for column in self.columns())
