"""From a model's data to a `Fit` with every part, whichever library it is from."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .. import families
from ..design.design import Design, right_side
from ..families.base import ResponseKind
from ..families.counts import COUNTS
from ..kernels import Array
from ..kernels.least_squares import basis_of
from ..kernels.links import Link
from ..kernels.mixed.objective import MixedObjective
from ..kernels.objective import Objective, Outcome, Solutions
from ..model.estimates import Estimates
from ..model.fit import Fit, require_ranked
from ..model.notes import NOTABLE_GAIN, ModelNote, Note
from ..model.origin import Origin
from ..model.pivots import SmallSample
from ..model.protocols import (
    Observations,
    Predictor,
    Refitter,
    Residuals,
    Rows,
    Statistics,
    Structure,
)
from ..model.random import Component
from ..model.response import Extra, Response
from ..model.settings import Settings, Source
from ..model.spec import Likelihood, Measure, Spec, Zeros
from ..model.terms import SHARED, Column, Part, Role, Term, digest
from ..refit.batched import BatchRefitter, Restriction
from ..refit.covariance import Covariance, Dispersion, Rescaled
from ..refit.robust import Kept, robust_covariance
from .data import ModelData
from .effects import Effects
from .goodness import ConditionalResiduals, statistics_of
from .mixed_r2 import mixed_statistics
from .objectives import objective_for
from .observations import DensityObservations, HazardObservations, family_parameters
from .prediction import RegressionPredictor, Shifts
from .small_samples import small_sample_for
from .survival import CoxPredictor, LogTimePredictor

KINDS = {
    (families.BINOMIAL, Link.LOGIT): "logistic regression",
    (families.GAUSSIAN, Link.IDENTITY): "linear regression",
    (families.POISSON, Link.LOG): "Poisson regression",
    (families.MULTINOMIAL, Link.LOGIT): "multinomial logit",
    (families.COX, Link.LOG_HAZARD): "Cox proportional hazards",
}
DISPERSIONS = {"x2": Dispersion.PEARSON, "dev": Dispersion.DEVIANCE}


class Regression:
    """A subclass gives `data`, and overrides whatever else its library does in its own way.

    ``options`` are those of the covariance, in statsmodels' words: ``cov_type``, ``cov_kwds``
    and ``scale``. Their values for each row include any rows that ``keep`` leaves out.
    """

    data: ModelData
    options: Mapping[str, Any] = {}
    keep: Kept = None
    software = ""
    restriction: Restriction | None = None
    origin: Origin | None = None
    least_squares = False  # whether robust covariances can correct for leverage
    given = 0  # parameters that were estimated beforehand
    known: Solutions | None = None  # the maximum, if it was found among other models'
    identified = False  # whether every coefficient is known to be estimable
    notes: tuple[Note, ...] = ()

    # What the model is

    @cached_property
    def spec(self) -> Spec:
        return self.data.spec

    @cached_property
    def response(self) -> Response:
        return self.data.response

    @cached_property
    def design(self) -> Design:
        """Of the mean."""
        return self.data.mean.design

    @cached_property
    def objective(self) -> Objective:
        return objective_for(self.data)

    @cached_property
    def kind(self) -> str:
        """What the methods text and the names of models call it."""
        data, spec = self.data, self.spec
        zeros = "zero-truncated" if spec.zeros is Zeros.TRUNCATED else spec.zeros.value
        name = f"{zeros} {spec.family.name}".strip()
        if data.mean.random:
            return "linear mixed" if data.linear else f"{name} mixed"
        if zeros:
            return name
        if spec.link is Link.LOG_TIME:
            return f"{name} AFT survival"
        if spec.family is families.ORDINAL:
            return f"ordinal (cumulative {self.link_name}) regression"
        if data.precisions is not None and spec.linear:
            return "weighted least-squares"
        usual = spec.link is Link.LOG and data.exponential is None
        plain = f"{name} regression" if usual else f"{self.link_name}-link {name} regression"
        return KINDS.get((spec.family, spec.link), plain)

    @property
    def link_name(self) -> str:
        return self.spec.link.value

    @cached_property
    def columns(self) -> list[Column]:
        columns = []
        for submodel in self.data.submodels:
            part, design = submodel.part, submodel.design
            own = design.columns if part == Part() else [c.within(part) for c in design.columns]
            strata = part.role is Role.DISPERSION and self.stratified
            searched = part.role in SHARED or (design.spec is not None and not strata)
            columns += own if searched else [replace(column, searched=False) for column in own]
        return columns

    @property
    def stratified(self) -> bool:
        """The strata of a parametric survival model are its dispersion, which submodels keep."""
        return bool(self.origin and self.origin.strata)

    def label(self) -> str:
        return " + ".join(dict.fromkeys(_term_name(c) for c in self.design.columns)) or "1"

    def nobs(self) -> float:
        response = self.response
        if self.spec.family is families.COX:
            return float(response.counts @ response.extras[Extra.CENSORING])
        return response.counts.sum()

    @property
    def n_extra(self) -> int:
        return self.objective.n_extra

    @property
    def extra(self) -> str:
        """What the parameters after the coefficients are, apart from random effects'."""
        family = self.spec.family
        if family is families.ORDINAL:
            return "thresholds"
        if family is families.GAUSSIAN:
            return "residual variance"
        timed = family.support.observed is ResponseKind.TIME
        return "scale parameter" if timed else "dispersion parameter"

    def k_parts(self, found: Solutions) -> Mapping[str, float]:
        data, extra = self.data, self.n_extra + self.given
        coefficients = "fixed effects" if data.mean.random else "coefficients"
        parts = {coefficients: float(found.k[0]) - extra}
        if data.dispersion is not None:
            parts["coefficients of the dispersion"] = basis_of(data.dispersion.design.matrix).shape[
                1
            ]
            parts[coefficients] -= parts["coefficients of the dispersion"]
        if data.mean.random:
            parts["variance components"] = data.structure.size
        # A dispersion is followed by any other parameters of the family, such as a power.
        others = {p.name: 1 for p in data.family.parameters[1:] if not data.given}
        left = extra - parts.get("variance components", 0) - len(others)
        return parts | {self.extra: left} | others

    # Random effects

    @cached_property
    def effects(self) -> Effects | None:
        data = self.data
        if not data.mean.random:
            return None
        assert isinstance(self.objective, MixedObjective)
        return Effects(data.mean.random, self.objective, not data.linear, self.dispersions)

    @cached_property
    def random(self) -> Sequence[Term]:
        return [term for each in self.data.mean.random for term in each.terms(self.response.values)]

    def dispersions(self, parameters: Array) -> Sequence[Component]:
        """The family's parameters that are one number each."""
        values = family_parameters(self.data, self.objective, parameters[None])
        return [Component(parameter, float(value[0])) for parameter, value in values.items()]

    def by_ml(self) -> Fit:
        """A REML fit's counterpart."""
        raise NotImplementedError

    # The maximum

    @cached_property
    def covariance(self) -> Covariance | None:
        """Where it is not the inverse information."""
        if self.options and (
            robust := robust_covariance(
                self.options, self.response.counts, self.keep, self.least_squares
            )
        ):
            return robust
        family, scale = self.data.exponential, self.options.get("scale")
        if family is None:
            return None
        if isinstance(scale, str):
            return Rescaled(DISPERSIONS[scale.lower()])
        if family.has_dispersion:
            return None if self.data.scale else Rescaled(Dispersion.PEARSON)
        return None if scale is None else Rescaled(float(scale))

    @property
    def inflated(self) -> bool:
        """Whether the covariance allows for overdispersion."""
        return "cov_type" in self.options or self.options.get("scale") not in (None, 1)

    def refitter(self, start: Array | None) -> Refitter:
        refitter = BatchRefitter(
            self.objective, start, self.covariance, self.restriction, self.given, self.known
        )
        if self.data.mean.random:
            refitter.searchable = not self.data.restricted
            refitter.resamplable = self.response.clusters is not None
        return refitter

    def maximum(self, refitter: Refitter, start: Array | None) -> Solutions:
        return refitter.fit()

    def fit(self, start: Array | None = None, *, strict: bool = True) -> Fit:
        """Find the maximum. A start is a fit's own estimates, and gets a note if it was short.

        Unless ``strict``, a model without a maximum is returned too, for its submodels.
        """
        refitter = self.refitter(start)
        found = self.maximum(refitter, start)
        self.outcome = Outcome(found.outcome[0])
        if strict:
            require_ranked(self.outcome)
        self.identified = not found.unknown.any()
        notes = self.notes + (self.origin.notes if self.origin else ())
        if self.options.get("scale") not in (None, 1) and self.spec.measure is Measure.MASS:
            notes += (Note(ModelNote.SCALE_IGNORED),)
        if code := self.spec.outcome_note(self.outcome):
            notes += (Note(code),)
        if start is not None and found.gain[0] > NOTABLE_GAIN:
            notes += (Note(ModelNote.STOPPED_SHORT),)
        return Fit(
            loglik=float(found.loglik[0]) if self.outcome < Outcome.SEPARATION else 0.0,
            k=float(found.k[0]),
            k_parts={name: _count(n) for name, n in self.k_parts(found).items() if n},
            notes=notes,
            estimates=lambda: self.estimates(found),
            observations=lambda: self.observations(found.parameters[0]),
            refitter=refitter,
            **self.facts(),
        )

    def facts(self, **changes: Any) -> dict[str, Any]:
        """The arguments of `Fit` that do not depend on the estimates."""
        return {
            "nobs": self.nobs(),
            "kind": self.kind,
            "label": self.label(),
            "spec": self.spec,
            "response": self.response,
            "software": self.software,
            "origin": self.origin,
            "predictor": self.predictor,
            "submodels": self,
            "rows": self.rows,
            "residuals": self.residuals,
            "statistics": self.statistics,
            "structure": self.structure,
            "settings": self.settings,
            "random": lambda: self.effects,
            "by_ml": self.by_ml if self.spec.likelihood is Likelihood.RESTRICTED else None,
            **changes,
        }

    # The parts of a Fit

    def estimates(self, found: Solutions) -> Estimates:
        exact = self.spec.linear and self.data.dispersion is None
        df = self.nobs() - found.k[0] + 1 if exact else math.inf
        return Estimates(
            self.columns, found.parameters[0], found.root[0], found.unknown[0], df,
            self.data.mean.offset, self.inflated, self.random, small_sample=self.small_sample,
        )  # fmt: skip

    @cached_property
    def small_sample(self) -> SmallSample | None:
        clusters = self.named_values().get(Extra.CLUSTERS) if self.options else None
        return small_sample_for(self.data, lambda: self.objective, clusters, self.inflated)

    def predictor(self) -> Predictor:
        linear = self.linear_predictor()
        if self.spec.family is families.COX:
            strata = self.sources().get(Extra.STRATA, Source()).columns
            return CoxPredictor(linear, self.objective, self.response, strata)
        return (
            LogTimePredictor(linear, self.data.density)
            if self.spec.link is Link.LOG_TIME
            else linear
        )

    def linear_predictor(self) -> RegressionPredictor:
        data, offsets = self.data, self.origin.offsets if self.origin else ()
        shifts = Shifts(data.mean.shifts, self.response, offsets)
        may_alias = self.restriction is None and not self.identified
        return RegressionPredictor(
            lambda: self.objective, data.submodels, shifts, self.spec, may_alias
        )

    def observations(self, parameters: Array) -> Observations | None:
        if self.spec.family is families.COX:
            return HazardObservations(self.data, self.objective, parameters)
        if self.data.family.density is None:
            return None
        return DensityObservations(self.data, self.objective, parameters)

    def rows(self) -> Rows | None:
        objective: Any = self.objective
        if not hasattr(objective, "pointwise") or self.response.clusters is not None:
            return None
        return (
            objective if self.restriction is None else RestrictedRows(objective, self.restriction)
        )

    def residuals(self) -> Residuals | None:
        if not self.spec.takes_c_hat or self.data.family.glm is None:
            return None
        return ConditionalResiduals(self.data, self.objective)

    def statistics(self) -> Statistics | None:
        if self.effects:
            return self.variance_shares()
        return statistics_of(
            self.objective, self.spec, self.design.matrix, self.response, self.nobs()
        )

    def variance_shares(self) -> Statistics | None:
        """The R² of mixed models, which a plain model has when it is ranked among them."""
        return mixed_statistics(self.data, self.objective, self.effects)

    def structure(self) -> Structure | None:
        reduced = self.restriction and self.restriction.reduced(self.objective).equations[0]
        simple = len(self.data.submodels) == 1 and not self.random
        sole = (reduced or self.data.mean.equation) if simple else None
        return Structure(self.setting(), frozenset(self.other_parameters()), reduced, sole)

    def setting(self) -> Hashable:
        """What is fixed, beyond the spec and offset, and must be equal in nested models."""
        weights = self.data.prior_weights
        return digest(weights, self.response.values) if np.any(weights != 1) else None

    def other_parameters(self) -> Sequence[Hashable]:
        values = self.response.values
        return [key for each in self.data.mean.random for key in each.covariations(values)]

    def named_values(self) -> dict[Extra, Array]:
        """The weights, strata, clusters and so on that the methods text names."""
        values = dict(self.response.extras)
        if self.data.precisions is not None:
            values[Extra.WEIGHTS] = self.data.precisions
        if (clusters := (self.options.get("cov_kwds") or {}).get("groups")) is not None:
            clusters = np.asarray(clusters) if hasattr(clusters, "shape") else np.array(clusters).T
            values[Extra.CLUSTERS] = clusters if self.keep is None else clusters[self.keep]
        return values

    def sources(self) -> Mapping[Extra, Source]:
        return {extra: self.data.sources.get(extra, Source()) for extra in self.named_values()}

    def settings(self) -> Settings:
        scaled = "scaled" if self.inflated and self.spec.takes_c_hat else ""
        power = self.data.given.get("power") if self.spec.family is families.TWEEDIE else None
        return Settings(
            self.sources(),
            self.options.get("cov_type", scaled),
            dispersion_link=self.data.dispersion.link.value if self.data.dispersion else "",
            fixed={"the variance power": power} if isinstance(power, float) else {},
        )

    # Submodels

    def submodel(self, columns: Array, start: Array) -> Fit | None:
        return None

    def regrouped(self, columns: Sequence[Column]) -> Fit | None:
        return None

    def held_by_submodel(self, columns: Array) -> list[Array]:
        widths = [len(submodel.design.names) for submodel in self.data.submodels]
        return np.split(columns, np.cumsum(widths)[:-1])

    def formula(self, columns: Array) -> str:
        """A zero part follows a bar, and the dispersion's terms stand in ``dispersion()``."""
        main, *others = self.held_by_submodel(columns)
        left, tilde, _ = self.label().partition("~")
        terms = [right_side(self.design, main, self.spec.implicit_intercept)]
        terms += self.origin.unsearched if self.origin else ()
        terms += [each.code for each in self.data.mean.random]
        zero = ""
        for submodel, held in zip(self.data.submodels[1:], others, strict=True):
            side = right_side(submodel.design, held)
            if submodel.part.role is Role.ZERO and self.spec.family.support is not COUNTS:
                terms.append(f"zi({side})")  # only for counts is a bar always the zero part
            elif submodel.part.role is Role.ZERO:
                zero = f" | {side}"
            elif submodel.part.role is Role.DISPERSION and side != "1" and not self.stratified:
                terms.append(f"dispersion({side})")
        return f"{left.strip() if tilde else self.response.name} ~ {' + '.join(terms)}{zero}"


def _term_name(column: Column) -> str:
    return column.term.code or column.name


def _count(value: float) -> float:
    return int(value) if value == int(value) else value


class RestrictedRows(NamedTuple):
    """Derivatives in only the directions that constraints leave free."""

    rows: Rows
    restriction: Restriction

    def pointwise(self, parameters: Array) -> Array:
        return self.rows.pointwise(parameters)

    def derivatives(self, parameters: Array) -> tuple[Array, Array]:
        scores, information = self.rows.derivatives(parameters)
        directions = self.restriction.directions(len(parameters))
        return scores @ directions, directions.T @ information @ directions
