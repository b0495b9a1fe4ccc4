"""What an adapter may offer beyond a log-likelihood and estimates."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Literal, NamedTuple, Protocol

import numpy as np
import pandas as pd

from ..kernels import Array
from ..kernels.objective import Equation, Solutions
from .terms import Role

OFF_PATTERN = 1e-6  # a new row that far from the span of collinear columns is not identified
CANCELLED = 1e-12  # of the rows' size: what rounding leaves of a difference of equal rows

Scale = Literal["response", "link"]
Shift = str | float | Array | None  # a column of the new data, or values


class ResidualKind(Enum):
    RESPONSE = "response"
    PEARSON = "pearson"
    QUANTILE = "quantile"
    NORMALISED = "normalised"


class UsedShift(NamedTuple):
    """The offset or exposure at which predictions were made."""

    column: str  # of the data, where it is known
    values: Array  # as the user would give them
    logged: bool  # whether their logarithm is added


@dataclass(eq=False)
class NewData:
    """The rows to predict, in ``frame``, and the ``scale`` to predict them on."""

    frame: pd.DataFrame
    scale: Scale = "response"
    offset: Shift = None
    exposure: Shift = None
    times: Array | None = None  # predict survival to each of these: rows by times, flattened
    unused: frozenset[str] = frozenset()  # columns of a global model that no submodel here has
    typical: bool = False  # an offset or exposure that is not given takes its mean
    shifts: dict[str, UsedShift] = field(default_factory=dict)  # filled in by the predictors
    built: dict[Hashable, Array] = field(default_factory=dict)  # design columns, for any model
    part: Role = Role.MEAN  # or the zero part, the dispersion or detection
    pools: Array | None = None  # means by rows: each row's weight in each marginal mean
    median: bool = False  # give a survival model's median time, whatever its family
    strict: bool = True  # refuse a row that is not identified; otherwise give `Aliasing`
    tail: float = 0.025  # the area beyond each limit of the intervals

    def pooled(self, values: Array) -> Array:
        """A design or an offset, averaged over the rows of each marginal mean."""
        return values if self.pools is None else self.pools @ values


class Aliasing(NamedTuple):
    """What a collinear design says nothing about. Its columns are scaled to unit length."""

    rows: Array  # the new rows of the design
    directions: Array  # unit rows, each of which is orthogonal to every fitted row
    within: Array  # the same for differences of fitted rows within strata, if there are any

    def unidentified(self, weights: Array | None = None) -> Array:
        """Which rows, or which weighted sums of them, lie outside the span of the fitted ones."""
        rows = self.rows if weights is None else weights @ self.rows
        directions = self.directions if weights is None else self.within
        sizes = np.linalg.norm(self.rows, axis=1)
        rounding = CANCELLED * (sizes if weights is None else np.abs(weights) @ sizes)
        distance = np.linalg.norm(rows @ directions.T, axis=1)
        return distance > OFF_PATTERN * np.linalg.norm(rows, axis=1) + rounding


class Prediction(NamedTuple):
    """Predictions from each of several parameter vectors.

    Attributes
    ----------
    estimate
        Parameter vectors by predictions.
    gradient
        The same, by parameters, for the delta method.
    variance
        Any further variance, such as that of a forecast's future errors.
    index
        Labels, when they are not those of the new data.
    pooled
        Whether the rows are the means of ``NewData.pools``. If not, predictions are pooled later.
    aliasing
        Where the design is collinear.
    quantiles
        The limits for ``NewData.tail`` in standard errors, if a forecast's errors are not normal.
    """

    estimate: Array
    gradient: Array | None = None
    variance: Array | float = 0.0
    index: pd.Index | None = None  # type: ignore[assignment]
    pooled: bool = False
    aliasing: Aliasing | None = None
    quantiles: tuple[float, float] | None = None


class Predictor(Protocol):
    """Gives `modavg_pred` and `modavg_effect` a model's predictions."""

    def predict(self, new: NewData, parameters: Array) -> Prediction:
        """Predict the new rows from each row of parameters, laid out as in `Estimates`."""


class Refitter(Protocol):
    """Gives `dredge`, `boot_wt` and EIC a model's submodels and resamples.

    A subclass needs only `fit`.
    """

    batch: int = 8  # models to fit in one call
    most_models: int = 2**14  # the default limit of a search
    searchable: bool = True  # whether it takes columns
    resamplable: bool = True  # whether it takes counts

    def fit(self, columns: Array | None = None, counts: Array | None = None) -> Solutions:
        """Fit a model for each row of ``columns`` or of ``counts``.

        ``columns`` marks the coefficients that each model has, among those of `Estimates`.
        ``counts`` says how often each row of the data was drawn. If both are given, they have
        as many rows. Covariances are of the model's own kind, and are needed only without counts.
        """

    def means(self, parameters: Array, rows: Array) -> Array | None:
        """For jackknife weights: the mean response of each row, from a parameter vector each."""
        return None


class Rows(Protocol):
    """A likelihood of independent rows, for TIC, EIC and Vuong's tests."""

    def pointwise(self, parameters: Array) -> Array:
        """Each row's log-likelihood, for each row of parameters."""

    def derivatives(self, parameters: Array) -> tuple[Array, Array]:
        """At one parameter vector: each row's scores, and the observed information."""


class Statistics(Protocol):
    """Optional columns of a selection table, such as ``r2``."""

    @property
    def keys(self) -> tuple[str, ...]: ...

    def values(self, solutions: Solutions) -> Mapping[str, Array]:
        """By key, for the model or for each of its submodels."""


class Residuals(Protocol):
    """Sums over the rows of a Poisson or binomial model, for estimating ĉ."""

    def pearson(self, parameters: Array) -> float: ...

    def deviance(self, parameters: Array) -> float: ...

    def skew(self, parameters: Array) -> float:
        """The mean of V'(mu) (y - mu) / V(mu), which Fletcher's estimator corrects for."""


class Observations(Protocol):
    """The fitted rows' distributions, at the estimates. Arrays have an entry for each row."""

    def means(self, conditional: bool = True) -> Array:
        """``conditional`` is given the random effects' modes, and otherwise with them at zero."""

    def residuals(self, kind: ResidualKind, generator: np.random.Generator) -> Array:
        """Given the modes."""

    def simulate(self, nsim: int, generator: np.random.Generator, conditional: bool) -> Array:
        """Simulations by rows. Unless ``conditional``, each has new random effects."""


class Structure(NamedTuple):
    """A model is nested in another with the same `Spec` and setting, and all its parameters."""

    setting: Hashable = None  # what is fixed: weights, offsets, constraints
    others: frozenset[Hashable] = frozenset()  # the parameters that are not coefficients
    constrained: Equation | None = None  # the main equation, in only its free directions
    sole: Equation | None = None  # a regression's only equation, which is quicker to read here


class QuasiLikelihood(NamedTuple):
    """What QIC needs of a GEE fit."""

    scale: float
    trace: float  # tr(ΩV) at unit scale
