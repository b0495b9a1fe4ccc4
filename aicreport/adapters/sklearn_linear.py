"""scikit-learn's linear, logistic, Poisson and gamma regressions, without their penalties."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .. import families
from ..design.design import Design
from ..design.newdata import numeric_column
from ..errors import AicReportError, UnsupportedModelError
from ..families import Family
from ..kernels import Array
from ..model.fit import Fit, lacks
from ..model.notes import ModelNote, Note
from ..model.protocols import NewData
from ..model.response import Extra, Response, is_whole
from ..model.spec import Link, Measure
from ..regression.data import ModelData, Submodel
from ..regression.regression import Regression
from ..tables import as_pandas
from .facts import fit_arguments, other_data, require_fitted

NO_PENALTY = 1e-6  # people write a tiny alpha or 1/C for none
SLACK = 10  # tolerances that the gradient of a converged fit can have, in single precision
ILL_CONDITIONED = 1e5  # a design in such unequal units can stall any of its solvers
# These stop when the gradient of the mean loss is below the tolerance.
GRADIENT_SOLVERS = ("lbfgs", "newton-cg", "newton-cholesky")


def read_linear(result: Any, data: Any = None) -> Fit:
    if result.positive:
        raise lacks("count of its free parameters", "Refit it without positive=True.")
    return ScikitRegression(result, data, families.GAUSSIAN, Link.IDENTITY).read()


def read_logistic(result: Any, data: Any = None) -> Fit:
    if getattr(result, "penalty", "l2") is not None:
        _require_no_penalty(1 / result.C, "C=np.inf")
    if result.class_weight is not None:
        raise lacks("likelihood, as its classes are reweighted", "Refit it without class_weight=.")
    several = len(getattr(result, "classes_", ())) > 2
    if several and (result.solver == "liblinear" or getattr(result, "multi_class", "") == "ovr"):
        raise lacks("likelihood, as each class was fitted apart", "Refit it as a multinomial.")
    family = families.MULTINOMIAL if several else families.BINOMIAL
    return ScikitRegression(result, data, family, Link.LOGIT).read()


def read_poisson(result: Any, data: Any = None) -> Fit:
    _require_no_penalty(result.alpha, "alpha=0")
    return ScikitRegression(result, data, families.POISSON, Link.LOG).read()


def read_gamma(result: Any, data: Any = None) -> Fit:
    _require_no_penalty(result.alpha, "alpha=0")
    return ScikitRegression(result, data, families.GAMMA, Link.LOG).read()


def _require_no_penalty(strength: float, fix: str) -> None:
    if strength > NO_PENALTY:
        raise UnsupportedModelError(
            "it is penalised, as scikit-learn's fits are by default, so it does not maximise its "
            f"likelihood. Refit it with {fix}."
        )


class ArrayDesign(Design):
    """Of a bare array, whose new rows are given as to ``predict``: without the intercept."""

    def build(self, new: NewData, unused: Any = ()) -> Array:
        names = [column.name for column in self.columns if not column.is_intercept]
        if list(new.frame.columns) == list(range(len(names))):
            new = replace(new, frame=new.frame.set_axis(names, axis=1))
        return super().build(new, unused)


class ScikitRegression(Regression):
    """Weights are precisions of a continuous response, and counts of rows for a discrete one."""

    software = "scikit-learn"

    def __init__(self, result: Any, data: Any, family: Family, link: Link) -> None:
        require_fitted(hasattr(result, "coef_"))
        self.result, given = result, fit_arguments(data, ("X", "y", "sample_weight"))
        if "y" not in given:
            raise other_data(", which are the tuple (X, y)")
        x, y = self._predictors(given["X"]), self._outcomes(given["y"])
        weights = np.ravel(given.get("sample_weight", 1.0)).astype(float)
        if len(y) != len(x) or len(weights) not in (1, len(x)):
            raise other_data(", as their lengths differ")
        weights = np.broadcast_to(weights, len(x))
        x, y, self.weights = x[weights > 0], y[weights > 0], weights[weights > 0]
        named = hasattr(result, "feature_names_in_") or hasattr(given["X"], "columns")
        design = self._design(x, named)
        response = self._response(y, family, x if named else None)
        weighted = self.weights if np.any(self.weights != 1) else None
        if family.support.measure is Measure.MASS:
            _require_counts(response.values, self.weights)
            response.extras = {} if weighted is None else {Extra.FREQUENCIES: weighted}
            weighted = None
        self.data = ModelData(response, family, Submodel(design, link), precisions=weighted)

    def _predictors(self, table: Any) -> pd.DataFrame:
        if hasattr(table, "columns"):
            frame = as_pandas(table)
        else:
            frame = as_pandas(table.toarray() if hasattr(table, "toarray") else table)
            numbered = [f"x{position + 1}" for position in range(frame.shape[1])]
            names = list(getattr(self.result, "feature_names_in_", numbered))
            frame = frame.set_axis(names if len(names) == len(numbered) else numbered, axis=1)
        frame = frame.rename(columns=lambda name: name if isinstance(name, str) else f"x{name}")
        names = list(getattr(self.result, "feature_names_in_", frame.columns))
        if len(names) != self.result.n_features_in_ or not set(names) <= set(frame.columns):
            raise other_data(", as their columns differ")
        try:
            return pd.DataFrame({name: numeric_column(frame, name) for name in names}, frame.index)
        except AicReportError as error:
            raise other_data(", as they are not all numbers") from error

    @staticmethod
    def _outcomes(y: Any) -> pd.Series:
        if np.ndim(y) > 1 and np.shape(y)[1] > 1:
            raise lacks("single likelihood, as it has several responses", "Fit one at a time.")
        name = y.columns[0] if hasattr(y, "columns") else getattr(y, "name", None)
        return pd.Series(np.ravel(y), name=str(name or "y"))

    def _design(self, x: pd.DataFrame, named: bool) -> Design:
        matrix, names = x.to_numpy(), list(x.columns)
        if self.result.fit_intercept:
            matrix, names = np.column_stack([np.ones(len(x)), matrix]), ["Intercept", *names]
        if named:
            return Design(matrix, names, frame=x)
        return ArrayDesign(matrix, names, anonymous=True)

    def _response(self, y: pd.Series, family: Family, x: pd.DataFrame | None) -> Response:
        rows, name = None if x is None else x.index, str(y.name)
        if not hasattr(self.result, "classes_"):
            values = pd.to_numeric(y, errors="coerce").to_numpy(dtype=float)
            if not np.all(np.isfinite(values) & (values >= family.support.bounds[0])):
                raise other_data()
            return Response(values, name, rows)
        classes = pd.Index(self.result.classes_)
        codes = classes.get_indexer(pd.Index(y)).astype(float)
        if codes.min() < 0:
            raise other_data(", as their classes differ")
        response, labels = Response(codes, name, rows, categorical=True), list(map(str, classes))
        if family is families.MULTINOMIAL:
            return replace(response, categories=labels)
        return response if list(classes) == [0, 1] else replace(response, outcome=labels[1])

    def _start(self) -> Array:
        """scikit-learn gives every class an equation; ours are differences from the first."""
        slopes = np.atleast_2d(np.asarray(self.result.coef_, dtype=float))
        intercepts = [np.ravel(self.result.intercept_)] if self.result.fit_intercept else []
        equations = np.column_stack([*intercepts, slopes])
        return np.ravel(equations[1:] - equations[0] if len(equations) > 1 else equations)

    def _may_have_stopped(self) -> bool:
        """Whether its estimates can be short of the maximum on the data that it was fitted to."""
        result, x = self.result, self.design.matrix
        if self.data.linear:
            return getattr(result, "rank_", 0) < result.n_features_in_  # in very unequal units
        if result.solver not in GRADIENT_SOLVERS or np.max(result.n_iter_) >= result.max_iter:
            return True
        if np.linalg.cond(x) > ILL_CONDITIONED:
            return True
        eta, y = x @ self._start().reshape(-1, x.shape[1]).T, self.response.values[:, None]
        if self.response.categorical:
            chances = np.exp(eta - np.logaddexp(0, np.logaddexp.reduce(eta, 1))[:, None])
            residuals = (y == np.arange(1, eta.shape[1] + 1)) - chances
        else:
            residuals = y - np.exp(eta)
            residuals /= np.exp(eta) if self.spec.family is families.GAMMA else 1
        gradient = (x.T * self.weights) @ residuals / self.weights.sum()
        return not np.any(result.coef_) or np.abs(gradient).max() < SLACK * result.tol

    def read(self) -> Fit:
        fit = self.fit(self._start())
        if Note(ModelNote.STOPPED_SHORT) in fit.notes and not self._may_have_stopped():
            raise other_data()
        return fit


def _require_counts(values: Array, weights: Array) -> None:
    if not is_whole(values):
        raise UnsupportedModelError(
            "its response is not a count, so the fit is a quasi-likelihood. For a rate, model the "
            "counts with fit_models and offset(log(exposure))."
        )
    if not is_whole(weights):
        raise UnsupportedModelError(
            "with sampling weights it has no likelihood, only an estimating equation. Weights "
            "must be counts of identical rows."
        )
