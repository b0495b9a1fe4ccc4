"""OLS, WLS and GLS."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from statsmodels.regression.linear_model import OLS

from ... import families
from ...kernels import Array
from ...kernels.glm import Glm
from ...kernels.least_squares import ROUNDING
from ...model.estimates import Estimates
from ...model.fit import Fit, lacks
from ...model.protocols import Observations, Refitter, Rows, Statistics
from ...model.settings import Settings
from ...model.spec import Form, Likelihood, Link, Measure, Spec
from ...model.terms import digest
from ...regression.data import ModelData
from .exponential import Exponential
from .families import ReadLink
from .reading import response_of

# Ratios of the design's singular values. statsmodels judges rank without scaling the columns.
FULL_RANK = 1e-8  # above this, its coefficients are accurate
SOUND_INVERSE = 1e-5  # and above this, so is its inverse of the cross-products
RIGHT_ANGLE = 1e-12  # the squared cosine between residuals and fit that rounding can leave


def fixed_scale(options: Mapping[str, Any]) -> float | None:
    """The variance of an error of unit weight, where the user has said that it is known."""
    if str(options.get("cov_type")).lower() not in ("fixed scale", "fixed_scale"):
        return None
    return float((options.get("cov_kwds") or {}).get("scale", 1.0))


class Linear(Exponential):
    kind = "linear regression"
    link = ReadLink.of(Link.IDENTITY)
    least_squares = True
    spec = Spec(families.GAUSSIAN, Link.IDENTITY, Form.REGRESSION, Likelihood.FULL, Measure.DENSITY)
    weights: Array | None = None
    correlated = False
    whitening = 0.0  # the log-Jacobian from the response to its whitened form

    def prepare(self) -> None:
        model = self.model
        if model.endog.ndim > 1:
            raise lacks("single likelihood, as it has several responses", "Fit one at a time.")
        if self.options and (scale := fixed_scale(self.options)) is not None:
            self.spec = replace(self.spec, fixed_dispersion=scale)
        if type(model) is OLS:
            return
        sigma, weights = getattr(model, "sigma", None), getattr(model, "weights", None)
        if sigma is not None and sigma.ndim == 2:
            self.kind, self.correlated = "generalised least-squares", True
            self.whitening = -0.5 * np.linalg.slogdet(sigma)[1]
            return
        weights = weights if sigma is None else 1 / sigma
        if weights is not None and np.any(weights != 1):
            self.kind, self.keep = "weighted least-squares", None if weights.all() else weights > 0
            self.weights = self.kept(weights)
            self.whitening = 0.5 * np.log(self.weights).sum()

    def model_data(self) -> ModelData:
        return self.described_as(
            families.GAUSSIAN, precisions=self.weights, scale=self.spec.fixed_dispersion
        )

    @cached_property
    def objective(self) -> Glm:  # type: ignore[override]
        glm = super().objective
        if not self.correlated:
            return glm
        return replace(glm, design=self.model.wexog, y=self.model.wendog, constant=self.whitening)

    def start(self, result: Any) -> Array:
        return result.params

    def fit(self, start: Array | None = None, *, strict: bool = True) -> Fit:
        """Least-squares estimates that pass a quick check are taken as they are."""
        known_errors = self.spec.fixed_dispersion is not None
        if start is None or known_errors or (rss := self._settled_rss(start)) is None:
            return super().fit(start, strict=strict)
        self.identified = True
        return SettledFit(self, start.copy(), rss)

    def _conditioning(self) -> float:
        singular = getattr(self.model, "wexog_singular_values", None)
        return 0.0 if singular is None else singular.item(-1) / (singular.item(0) or 1)

    def _settled_rss(self, beta: Array) -> float | None:
        model = self.model
        if self.restriction or len(beta) >= self.nobs() or not self._conditioning() > FULL_RANK:
            return None
        fitted = model.wexog.dot(beta)
        residuals = model.wendog - fitted
        rss, explained = float(residuals.dot(residuals)), float(fitted.dot(fitted))
        skewed = float(residuals.dot(fitted)) ** 2 > RIGHT_ANGLE * rss * explained
        return None if skewed or not rss > ROUNDING * explained else rss

    def observations(self, parameters: Array) -> Observations | None:
        return None if self.correlated else super().observations(parameters)

    def estimates_at(self, beta: Array, rss: float) -> Estimates:
        if self.options or self._conditioning() < SOUND_INVERSE:
            return self.estimates(self.refitter(beta).fit())
        nobs, width = self.nobs(), len(beta)
        root = np.zeros((width + 1, width + 1))
        root[:-1, :-1] = np.linalg.cholesky(
            self.model.normalized_cov_params * (rss / (nobs - width))
        )
        root[-1, -1] = math.sqrt(2 / nobs)
        return Estimates(self.columns, np.append(beta, math.log(rss / nobs)), root, df=nobs - width)

    def nobs(self) -> float:
        return len(self.model.endog if self.weights is None else self.weights)

    def shifts(self) -> dict[str, Array]:
        return {}  # OLS accepts an offset, but fit() ignores it

    def refitter(self, start: Array | None) -> Refitter:
        refitter = super().refitter(start)
        refitter.resamplable = not self.correlated
        return refitter

    def rows(self) -> Rows | None:
        return None if self.correlated else super().rows()

    def statistics(self) -> Statistics | None:
        return None if self.correlated else super().statistics()

    def settings(self) -> Settings:
        settings = super().settings()
        return settings if self.spec.fixed_dispersion is None else replace(settings, covariance="")

    def setting(self) -> Hashable:
        if self.correlated:
            return digest(self.model.wendog)
        return None if self.weights is None else super().setting()

    def arguments(self, held: Sequence[Array]) -> dict[str, Any]:
        if hasattr(self.model, "sigma"):
            return {"sigma": self.model.sigma}
        return {} if self.weights is None else {"weights": self.weights}


class SettledFit(Fit):
    """Sets of hundreds are usual, so whatever a ranking does not need waits until it is used."""

    spec, notes, software = Linear.spec, (), Linear.software
    residuals = None

    def __init__(self, reader: Linear, beta: Array, rss: float) -> None:
        self.nobs, self.k = (nobs := reader.nobs()), len(beta) + 1
        self.loglik = reader.whitening - 0.5 * nobs * (math.log(2 * math.pi * rss / nobs) + 1)
        self.kind, self.origin, self.result = reader.kind, reader.origin, None
        self._settled = reader, beta, rss
        self.response = reader.response = response_of(
            reader.model, reader.kept(reader.model.endog), reader.keep
        )

    @cached_property
    def label(self) -> str:  # type: ignore[override]
        return self._settled[0].label()

    def __getattr__(self, name: str) -> Any:
        if name not in ("k_parts", "_parts"):
            raise AttributeError(name)
        reader, beta, rss = self._settled
        whole = Fit(
            loglik=self.loglik,
            k=self.k,
            k_parts={"coefficients": len(beta), reader.extra: 1},
            estimates=lambda: reader.estimates_at(beta, rss),
            refitter=lambda: reader.refitter(beta),
            observations=lambda: reader.observations(np.append(beta, math.log(rss / self.nobs))),
            **reader.facts(),
        )
        vars(self).update(vars(whole) | vars(self))
        return vars(self)[name]
