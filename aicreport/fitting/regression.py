"""A regression that came from a formula, and its submodels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ..design.design import Design
from ..kernels import Array
from ..kernels.correlated.gls import Gls
from ..kernels.least_squares import basis_of
from ..kernels.objective import Solutions, with_the_rest
from ..model.estimates import Estimates
from ..model.fit import Fit
from ..model.origin import Origin
from ..model.protocols import Observations, Refitter, Statistics
from ..model.random import Component
from ..model.terms import Column
from ..progress import progress_bar
from ..regression.correlated import GlsObservations, correlation_components
from ..regression.data import ModelData
from ..regression.regression import Regression
from .results import LONG_FIT, FittedModel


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
        result = FittedModel(regression_of(data, origin, self.options), start)
        fit = result.as_fit()
        fit.result = result
        return fit


class GlsRegression(FormulaRegression):
    """One whose errors are correlated, or whose likelihood is REML's beyond a plain mixed model."""

    objective: Gls

    @cached_property
    def kind(self) -> str:
        if self.data.mean.random:
            return "linear mixed"
        correlation = self.spec.correlation
        phylogenetic = "phylogenetic " if correlation and correlation.phylogenetic else ""
        return f"{phylogenetic}generalised least-squares"

    def k_parts(self, solutions: Solutions) -> Mapping[str, float]:
        parts, size = dict(super().k_parts(solutions)), self.data.errors.size
        parts[self.extra] -= size
        return parts | {"correlation parameters": size}

    def refitter(self, start: Array | None) -> Refitter:
        refitter, data = super().refitter(start), self.data
        refitter.searchable = not data.restricted
        if data.correlation:
            refitter.resamplable = self.response.clusters is not None
        return refitter

    def maximum(self, refitter: Refitter, start: Array | None) -> Solutions:
        if self.objective.errors.cells + self.objective.columns.size < LONG_FIT:
            return refitter.fit()
        with (
            progress_bar(None, "evaluations", True) as bar,
            self.objective.errors.watched(bar.update),
        ):
            return refitter.fit()

    def estimates(self, solutions: Solutions) -> Estimates:
        """Without random effects, tests are on the residual degrees of freedom, as in gls."""
        estimates = super().estimates(solutions)
        if self.data.mean.random:
            return estimates
        return replace(estimates, df=self.nobs() - basis_of(self.design.matrix).shape[1])

    def dispersions(self, parameters: Array) -> Sequence[Component]:
        correlations = correlation_components(self.data, self.objective, parameters)
        return [*super().dispersions(parameters), *correlations]

    def observations(self, parameters: Array) -> Observations:
        return GlsObservations(self.data, self.objective, parameters)

    def statistics(self) -> Statistics | None:
        """R² from a likelihood ratio needs maximum likelihood."""
        return None if self.data.restricted and not self.effects else super().statistics()


def regression_of(data: ModelData, origin: Origin, options: Mapping[str, Any]) -> FormulaRegression:
    return (GlsRegression if data.by_gls else FormulaRegression)(data, origin, options)
