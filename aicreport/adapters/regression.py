"""What models with a design matrix share: coefficients, predictions and refitting."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..columns import Column
from ..errors import AicReportError, UnsupportedModelError
from ..fit import Fit
from ..kernels import Array
from ..kernels.least_squares import basis_of, lengths_of, null_directions
from ..source import Coefficients, NewData, Prediction
from . import read
from .base import Adapter
from .design import Design, numeric_column, tidy_formula
from .recipe import Recipe


class Regression(Adapter):
    """A model whose mean depends on a linear predictor."""

    link = "identity"
    separation = ""
    implicit_intercept = False  # thresholds or a baseline hazard take its place
    inverse_link: Any = None  # a statsmodels link, unless the link is the identity
    # Options of fit(), tried in turn until one reaches the maximum.
    attempts: Sequence[Mapping[str, Any]] = (
        {"disp": 0, "maxiter": 500},
        {"disp": 0, "method": "newton", "maxiter": 100},
        {"disp": 0, "method": "nm", "maxiter": 10000},
    )

    @cached_property
    def design(self) -> Design:
        exog = self.model.exog
        if exog is None:
            return Design(np.empty((len(self.outcome()), 0)), [])
        exog = np.asarray(exog, dtype=float).reshape(len(exog), -1)
        return Design(exog[self.keep], self.design_names(exog.shape[1]), self.model.data)

    def design_names(self, width: int) -> Sequence[str]:
        return self.model.data.xnames[:width]

    @cached_property
    def theta(self) -> Array:
        """The parameters, flat, in the order of their covariance matrix."""
        return np.asarray(self.result.params, dtype=float).ravel(order="F")

    def covariance(self) -> Array:
        try:
            return np.asarray(self.result.cov_params(), dtype=float)
        except ValueError:  # statsmodels could not invert the Hessian
            return np.full((len(self.theta),) * 2, np.nan)

    @property
    def robust(self) -> bool:
        return getattr(self.result, "cov_type", "nonrobust") != "nonrobust"

    def equations(self) -> list[tuple[str, Design, int]]:
        """Each equation's prefix for names, its design and where it starts in theta."""
        return [("", self.design, 0)]

    def slots(self) -> Array:
        """Where the coefficients are in theta."""
        spans = [at + np.arange(len(design.names)) for _, design, at in self.equations()]
        return np.concatenate(spans)

    def dropped_slots(self, included: Array) -> Array:
        """The entries of theta that a submodel of the main design lacks."""
        own = [at for _, design, at in self.equations() if design is self.design]
        return np.concatenate([at + np.flatnonzero(~included) for at in own])

    def columns(self) -> Sequence[Column]:
        return [
            column.within(prefix, prefix + column.name) if prefix else column
            for prefix, design, _ in self.equations()
            for column in design.columns
        ]

    @cached_property
    def rank(self) -> int:
        return basis_of(self.design.matrix).shape[1]

    @cached_property
    def aliases(self) -> Array:
        """Directions of the scaled design that the data say nothing about."""
        width = len(self.design.names)
        return np.empty((0, width)) if self.rank == width else null_directions(self.design.matrix)

    def unknown_directions(self) -> Array:
        return self.aliases

    def coefficients(self) -> Coefficients:
        theta, slots = self.theta.copy(), self.slots()
        if len(unknown := self.unknown_directions()):
            theta[self.dropped_slots(np.abs(unknown).max(0) < 1e-7)] = np.nan
        prints = [value for _, design, _ in self.equations() for value in design.fingerprints]
        if (shift := self.shift()).any():
            # An offset changes what the intercept measures.
            size = f"{np.abs(shift).sum():.8g}"
            prints = [value or f"offset {size}" for value in prints]
        return Coefficients(
            self.columns(), theta[slots], self.covariance()[slots][:, slots], prints
        )

    def structure(self) -> tuple[Hashable, frozenset[Hashable]]:
        parameters: set[Hashable] = {
            (prefix, value if design.anonymous and value else column.key)
            for prefix, design, _ in self.equations()
            for column, value in zip(design.columns, design.fingerprints, strict=True)
        }
        family = (self.kind, self.link, f"{np.abs(self.shift()).sum():.8g}", self.setting())
        return family, frozenset(parameters | set(self.other_parameters()))

    def setting(self) -> Hashable:
        """Anything else that is fixed and must be equal for one model to nest in another."""
        return None

    def other_parameters(self) -> Iterable[Hashable]:
        return ()

    def label(self) -> str:
        formula = tidy_formula(getattr(self.model, "formula", None))
        return formula or " + ".join(dict.fromkeys(c.term for c in self.design.columns)) or "1"

    def predictors(self) -> Mapping[str, Array]:
        return dict(zip(self.design.names, self.design.matrix.T, strict=True))

    def fitted(self) -> Array:
        start = self.equations()[0][2]
        return self.design.matrix @ self.theta[start : start + len(self.design.names)]

    def shifts(self) -> dict[str, Array]:
        found = {name: getattr(self.model, name, None) for name in ("offset", "exposure")}
        return {
            name: np.broadcast_to(values, len(self.model.endog))[self.keep]
            for name, values in found.items()
            if values is not None and np.any(values)
        }

    def shift(self) -> Array:
        return sum(self.shifts().values(), np.zeros(len(self.design.matrix)))

    # Predictions

    def new_design(self, new: NewData) -> Array:
        return self.design.build(new, new.unused)

    def inputs(self, new: NewData) -> tuple[Array, Array]:
        """The design and the offset for new data."""
        design = self.new_design(new)
        if len(self.aliases):
            used = ~np.isin(self.design.names, list(new.unused))
            matrix = self.design.matrix[:, used]
            scaled = design[:, used] / lengths_of(matrix)
            if np.any(np.abs(null_directions(matrix) @ scaled.T) > 1e-6 * lengths_of(scaled.T)):
                raise AicReportError(
                    "its predictors are collinear, and newdata breaks that pattern, so the "
                    "prediction is not identified. Drop the redundant term."
                )
        shift = np.zeros(len(design))
        for name, values in self.shifts().items():
            shift += self._new_shift(name, values, new)
        return design, shift

    def _new_shift(self, name: str, fitted: Array, new: NewData) -> Array:
        given, logged = getattr(new, name), name == "exposure"
        if given is None and name == "offset" and new.exposure is not None:
            given, logged = None if "exposure" in self.shifts() else new.exposure, True
        if given is None:
            given, logged = self._shift_column(name, fitted, new.frame)
        if isinstance(given, str):
            given = numeric_column(new.frame, given)
        values = np.asarray(given, dtype=float)
        valid = np.isfinite(values) & ((values > 0) | (not logged))
        if values.shape not in ((), (len(new.frame),)) or not valid.all():
            raise AicReportError(
                f"{name}= must be a column name, or a finite number for each row of newdata; "
                "an exposure must be positive."
            )
        return np.log(values) if logged else values

    def _shift_column(self, name: str, fitted: Array, frame: pd.DataFrame) -> tuple[str, bool]:
        """Find the column of the fitted data that the offset or exposure came from."""
        source, rows = self.design.frame, self.row_labels()
        if isinstance(source, pd.DataFrame) and source.index.is_unique:
            numbers = source.loc[rows].select_dtypes("number")
            for column in numbers.columns.intersection(frame.columns):
                values = numbers[column].to_numpy(dtype=float, na_value=np.nan)
                for logged, target in ((False, fitted), (True, np.exp(fitted))):
                    if np.allclose(values, target, rtol=1e-10, atol=0):
                        return column, logged
        if name in frame.columns:
            return name, name == "exposure"
        raise AicReportError(
            f"it was fitted with an {name}, which newdata lacks. Add its column to newdata, or "
            f"pass {name}= as a column name or as values."
        )

    def predict(self, new: NewData) -> Prediction:
        found = self.predict_from(new, self.theta[None], self.covariance()[None])
        return Prediction(found.estimate[0], found.variance[0])

    def predict_from(self, new: NewData, theta: Array, covariance: Array) -> Prediction:
        """Predictions for a stack of parameter vectors, with delta-method variances."""
        estimate, gradient = self.mean_and_gradient(new, theta)
        if new.difference:
            half = estimate.shape[1] // 2
            estimate = estimate[:, :half] - estimate[:, half:]
            gradient = gradient[:, :half] - gradient[:, half:]
        used = np.flatnonzero(gradient.any(axis=(0, 1)))  # others may have no finite variance
        gradient, covariance = gradient[..., used], covariance[:, used][:, :, used]
        return Prediction(estimate, np.einsum("brp,brp->br", gradient @ covariance, gradient))

    def mean_and_gradient(self, new: NewData, theta: Array) -> tuple[Array, Array]:
        design, shift = self.inputs(new)
        start = self.equations()[0][2]
        own = slice(start, start + design.shape[1])
        eta = theta[:, own] @ design.T + shift
        gradient = np.zeros((*eta.shape, theta.shape[1]))
        gradient[..., own] = design
        if new.scale == "link" or self.link == "identity":
            return eta, gradient
        gradient *= self.inverse_link.inverse_deriv(eta)[..., None]
        return self.inverse_link.inverse(eta), gradient

    # Refitting

    def options(self) -> dict[str, Any]:
        """The model's other arguments. Arrays have a value for each kept row."""
        shifts = self.shifts()
        return {k: np.exp(v) if k == "exposure" else v for k, v in shifts.items()}

    def endog(self) -> Array:
        """The response as the model's constructor takes it."""
        return self.outcome()

    def robust_options(self) -> dict[str, str]:
        """The robust covariance that a refit can repeat: one that needs no further arrays."""
        kind = getattr(self.result, "cov_type", "")
        return {"cov_type": kind} if kind.upper().startswith("HC") else {}

    def recipe(self) -> Recipe:
        attempts = [{**attempt, **self.robust_options()} for attempt in self.attempts]
        return Recipe(type(self.model), self.endog(), self.design.matrix, self.options(), attempts)

    def labelled_options(self) -> dict[str, Any]:
        return self.options()

    def submodel(self, included: Array, start: Array | None = None) -> Fit:
        """Refit on the same rows with only some columns, falling back on known estimates."""
        design, positions = self.design, np.flatnonzero(included).tolist()
        if not positions:
            return self.without_predictors()
        names = [design.names[at] for at in positions]
        exog = pd.DataFrame(design.matrix[:, positions], self.row_labels(), names)
        formula = design.formula_options(positions, self.submodel_formula(included))
        recipe = self.recipe() if start is None else self.recipe().with_start(start)
        fit = recipe.fit(self.labelled_endog(), exog, self.labelled_options() | formula)
        if not formula:
            return fit
        fit.result.model.formula, fit.result.model.data.frame = formula["formula"], design.frame
        return read(fit.result)

    def submodel_formula(self, included: Array) -> str:
        columns = [self.design.columns[at] for at in np.flatnonzero(included)]
        terms = list(dict.fromkeys(column.term for column in columns if column.factors))
        if not self.implicit_intercept and all(column.factors for column in columns):
            terms.insert(0, "0")
        left, tilde, _ = self.label().partition("~")
        return f"{left.strip() if tilde else self.response().name} ~ {' + '.join(terms) or '1'}"

    def loglik_without_predictors(self) -> float | None:
        """For a model that has no parameters left then, and so cannot be fitted."""
        return None

    def without_predictors(self) -> Fit:
        raise UnsupportedModelError(
            "statsmodels cannot fit a model with no columns. Its criterion is in the table."
        )

    def labelled_endog(self) -> Any:
        endog, name, rows = self.endog(), self.model.endog_names, self.row_labels()
        if endog.ndim == 2:
            return pd.DataFrame(endog, rows, name if isinstance(name, list) else None)
        return pd.Series(endog, rows, name=name)
