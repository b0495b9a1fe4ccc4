"""A nonlinear curve with normal errors, whichever library holds its function."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .. import families
from ..design.newdata import numeric_column
from ..errors import AicReportError, FailedFitError
from ..kernels import Array
from ..kernels.curves import Bounds, CurveMinimum, jacobian_within, minimise_squares, steps_for
from ..kernels.least_squares import ALIASED, gaussian_loglik, lengths_of
from ..kernels.numerical import row_derivatives
from ..kernels.objective import Outcome, Solutions
from ..model.estimates import Estimates
from ..model.expressions import plain
from ..model.fit import Fit, lacks, require_ranked
from ..model.notes import Note, Wording
from ..model.pickling import Picklable
from ..model.protocols import NewData, Prediction, Refitter
from ..model.response import Extra, Response
from ..model.settings import Settings, source_of
from ..model.spec import Form, Likelihood, Link, Measure, Spec
from ..model.terms import Column, Factor, Term
from ..refit.single import failures

CURVE = Spec(families.GAUSSIAN, Link.IDENTITY, Form.CURVE, Likelihood.FULL, Measure.DENSITY)
KNOWN_ERRORS = replace(CURVE, fixed_dispersion=1.0)
KIND = "nonlinear least-squares"
AT_BOUND = 0.1  # of a difference step: the bounded solver stays just inside
LOST_DIRECTION = 1e-9  # a singular value below the error of central differences
INVOLVED = 1e-3  # a parameter's share in such a direction


class CurveNote(Wording):
    AT_BOUND = "has {} at a bound, which still counts in 𝐾"
    UNIDENTIFIED = (
        "has parameters that these data cannot tell apart or that run to infinity; all still "
        "count in 𝐾"
    )
    EXCHANGEABLE = (
        "fits equally well with {0} and {1} exchanged; {0} was taken to be the larger, and "
        "starting values would choose otherwise"
    )


class ChiSquare(NamedTuple):
    """Of a curve with known errors. ``ceiling`` is the log-likelihood of a perfect fit."""

    ceiling: float
    df: int

    @property
    def keys(self) -> tuple[str, ...]:
        return ("chi2", "reduced_chi2")

    def values(self, solutions: Solutions) -> dict[str, Array]:
        chi2 = 2 * (self.ceiling - solutions.loglik)
        return {"chi2": chi2, "reduced_chi2": chi2 / self.df}


def parameter_columns(names: Sequence[str], variables: Sequence[str] = ()) -> list[Column]:
    """Each parameter is a term of all the curve's variables."""
    expressions = [plain(name)._replace(variables=frozenset(variables)) for name in names]
    return [
        Column(name, Term((Factor(name, expression),)))
        for name, expression in zip(names, expressions, strict=True)
    ]


def variables_in(new: NewData, names: Sequence[str]) -> dict[str, Array]:
    """By name; a bare array is read by position, and a lone column may have any name."""
    if new.times is not None:
        raise lacks("survival curve", "Leave times out.")
    frame = new.frame
    bare = list(frame.columns) == list(range(len(names))) or frame.shape[1] == len(names) == 1
    keys = frame.columns if bare else names
    return {name: numeric_column(frame, key) for name, key in zip(names, keys, strict=True)}


@dataclass(eq=False)
class CurveResponse(Response):
    """A response with the variables that go with it."""

    variables: dict[str, Array] = field(default_factory=dict)

    def column(self, name: str) -> pd.Series | None:
        return pd.Series(self.variables[name], self.rows) if name in self.variables else None


@dataclass(eq=False)
class Curve(Picklable, Refitter):
    """``function`` takes the variables, by name, and a vector of parameters.

    ``weights`` are 1/sigma, or a triangular matrix that makes the errors independent.
    """

    function: Callable[[dict[str, Array], Array], Array]
    names: Sequence[str]
    response: CurveResponse
    weights: Array | None = None
    known_errors: bool = False
    bounds: Bounds | None = None
    best: Array = field(default_factory=lambda: np.empty(0))

    searchable = False

    @property
    def resamplable(self) -> bool:  # type: ignore[override]
        return self.weights is None or self.weights.ndim == 1

    def residuals(self, parameters: Array) -> Array:
        return self.weighted(
            self.function(self.response.variables, parameters) - self.response.values
        )

    def weighted(self, errors: Array) -> Array:
        if self.weights is None:
            return errors
        return errors * self.weights if self.weights.ndim == 1 else self.weights @ errors

    def loglik(self, rss: float, counts: Array | None = None) -> float:
        size = len(self.response.values) if counts is None else counts.sum()
        logs: Array | float = 0.0
        if self.weights is not None:
            by_row = np.log(self.weights if self.weights.ndim == 1 else np.diag(self.weights))
            logs = by_row.sum() if counts is None else by_row @ counts
        if self.known_errors:
            return float(logs - (rss + size * math.log(2 * math.pi)) / 2)
        return float(logs + gaussian_loglik(rss, size))

    def fitted(
        self, minimum: CurveMinimum | None, notes: tuple[Note, ...] = (), **facts: Any
    ) -> CurveFit:
        if minimum is None:
            raise FailedFitError(
                "the curve did not converge. Give starting values near the answer (p0=), keep its "
                "parameters in a valid range (bounds=), or use a simpler curve."
            )
        self.best, y = minimum.parameters, self.response.values
        if not self.known_errors:
            sized = self.weighted(y)
            if minimum.rss <= ALIASED**2 * (sized @ sized):
                require_ranked(Outcome.EXACT_FIT)
        parts = {"coefficients": len(self.names)} | (
            {} if self.known_errors else {"residual variance": 1}
        )
        return CurveFit(
            loglik=self.loglik(minimum.rss),
            k=sum(parts.values()),
            k_parts=parts,
            nobs=len(y),
            kind=KIND,
            spec=KNOWN_ERRORS if self.known_errors else CURVE,
            response=self.response,
            notes=notes + self._notes(minimum),
            estimates=lambda: self._estimates(minimum),
            predictor=self,
            refitter=self,
            rows=self if self.resamplable else None,
            settings=self._settings,
            statistics=self._chi_square,
            **facts,
        )

    def _chi_square(self) -> ChiSquare | None:
        df = len(self.response.values) - len(self.names)
        return ChiSquare(self.loglik(0.0), df) if self.known_errors else None

    def _settings(self) -> Settings:
        if self.weights is None:
            return Settings()
        return Settings({Extra.WEIGHTS: source_of(self.response, Extra.WEIGHTS, self.weights**2)})

    def _notes(self, minimum: CurveMinimum) -> tuple[Note, ...]:
        if self.bounds is not None:
            gap = np.abs(np.array(self.bounds) - self.best).min(0)
            if (held := np.flatnonzero(gap <= AT_BOUND * self._steps)).size:
                return (Note(CurveNote.AT_BOUND, (self.names[held[0]],)),)
        return () if minimum.identified else (Note(CurveNote.UNIDENTIFIED),)

    @cached_property
    def _steps(self) -> Array:
        return steps_for(self.residuals, self.best, self.bounds)

    def slopes(self) -> Array:
        """Of the weighted residuals by each parameter, at the estimates."""
        with np.errstate(all="ignore"):
            slopes = jacobian_within(self.residuals, self.best, self._steps, self.bounds)
        return np.nan_to_num(slopes)

    def _estimates(self, minimum: CurveMinimum) -> Estimates:
        """As R's nls gives them. Any log variance follows the curve's own parameters."""
        size, width = len(self.response.values), len(self.names)
        slopes = self.slopes()
        lengths = lengths_of(slopes)
        _, singular, right = np.linalg.svd(slopes / lengths, full_matrices=False)
        kept = singular > LOST_DIRECTION
        root = right.T / np.where(kept, singular, np.inf) / lengths[:, None]
        unknown = np.abs(right[~kept]).sum(0) > INVOLVED
        columns = parameter_columns(self.names, list(self.response.variables))
        if self.known_errors:
            return Estimates(columns, self.best, root, unknown)
        root = np.pad(root * math.sqrt(minimum.rss / (size - width)), (0, 1))
        root[-1, -1] = math.sqrt(2 / size)
        parameters = np.append(self.best, math.log(minimum.rss / size))
        return Estimates(columns, parameters, root, np.append(unknown, False), size - width)

    # Predictor

    def predict(self, new: NewData, parameters: Array) -> Prediction:
        frame, variables = new.frame, variables_in(new, list(self.response.variables))

        def curve(point: Array) -> Array:
            return np.broadcast_to(self.function(variables, point), len(frame))

        points, others = parameters[:, : len(self.names)], parameters.shape[1] - len(self.names)
        try:
            with np.errstate(all="ignore"):
                slopes = [
                    jacobian_within(curve, point, self._steps, self.bounds) for point in points
                ]
                estimate = np.array([curve(point) for point in points])
        except (ArithmeticError, ValueError) as error:
            raise AicReportError(
                f"its function cannot be evaluated on newdata ({error}). Make it a function of "
                "its arguments alone."
            ) from error
        return Prediction(estimate, np.pad(slopes, ((0, 0), (0, 0), (0, others))))

    # Rows

    def pointwise(self, parameters: Array) -> Array:
        errors = np.array([self.residuals(point) for point in parameters[:, : len(self.names)]])
        log_variance = 0.0 if self.known_errors else parameters[:, -1:]
        logs = 0.0 if self.weights is None else np.log(self.weights)
        return logs - (errors**2 / np.exp(log_variance) + log_variance + math.log(2 * math.pi)) / 2

    def derivatives(self, parameters: Array) -> tuple[Array, Array]:
        return row_derivatives(lambda point: self.pointwise(point[None])[0], parameters)

    # Refitter

    def fit(self, columns: Array | None = None, counts: Array | None = None) -> Solutions:
        counts = np.ones((1, len(self.response.values))) if counts is None else counts
        width = len(self.names) + (not self.known_errors)
        solutions = failures(len(counts), width)
        for index, drawn in enumerate(counts):
            minimum = self._refitted(np.sqrt(drawn))
            if minimum and np.count_nonzero(drawn) >= width:
                solutions.loglik[index], solutions.k[index] = self.loglik(minimum.rss, drawn), width
                solutions.outcome[index] = Outcome.CONVERGED
                solutions.parameters[index] = [
                    *minimum.parameters,
                    np.log(minimum.rss / drawn.sum()),
                ][:width]
        return solutions

    def _refitted(self, weights: Array) -> CurveMinimum | None:
        with np.errstate(all="ignore"):
            return minimise_squares(
                lambda point: weights * self.residuals(point), self.best, self.bounds
            )

    def means(self, parameters: Array, rows: Array) -> Array:
        size = len(self.response.values)
        curves = (
            self.function(self.response.variables, point[: len(self.names)]) for point in parameters
        )
        return np.array(
            [np.broadcast_to(c, size)[row] for c, row in zip(curves, rows, strict=True)]
        )


class CurveFit(Fit):
    """A `Fit` with its curve's estimates at hand."""

    @property
    def params(self) -> pd.Series:
        assert self.estimates
        names = [column.name for column in self.estimates.columns]
        return pd.Series(self.estimates.parameters[: len(names)], names)

    @property
    def bse(self) -> pd.Series:
        assert self.estimates
        se = np.where(self.estimates.unknown, np.nan, self.estimates.se)  # type: ignore[arg-type]
        return pd.Series(se[: len(self.params)], self.params.index)
