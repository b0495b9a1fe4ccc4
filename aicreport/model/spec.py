"""What kind of model a fit is. Logic compares these facts; their values are only for messages."""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from .. import families
from ..families.base import Family, Measure, Ratio, ResponseKind
from ..kernels.links import Link
from ..kernels.objective import Outcome
from .correlation import Correlation
from .notes import ModelNote


class Form(Enum):
    UNKNOWN = ""
    REGRESSION = "regression"
    MIXED = "mixed"
    ADDITIVE = "additive"
    GEE = "GEE"
    CURVE = "curve"
    DISTRIBUTION = "distribution"
    LATENT = "latent-variable"
    ARIMA = "ARIMA"
    COMPONENTS = "unobserved components"
    LAGGED = "lagged"
    ERROR_CORRECTION = "error correction"
    VECTOR = "vector autoregressive"
    SWITCHING = "Markov switching"
    SMOOTHING = "exponential smoothing"
    VOLATILITY = "volatility"
    OCCUPANCY = "occupancy"
    N_MIXTURE = "N-mixture"


SERIAL = frozenset(
    {
        Form.ARIMA, Form.COMPONENTS, Form.LAGGED, Form.ERROR_CORRECTION, Form.VECTOR,
        Form.SWITCHING, Form.SMOOTHING, Form.VOLATILITY,
    }
)  # fmt: skip
# What the main equation of a model of repeated surveys describes.
STATES = {Form.OCCUPANCY: "occupancy", Form.N_MIXTURE: "abundance"}


class Likelihood(Enum):
    """Only like compares with like."""

    UNKNOWN = ""
    FULL = "full"
    RESTRICTED = "restricted"
    PARTIAL = "partial"
    CONDITIONAL = "conditional"
    GIVEN_STATES = "conditional (on the initial states)"
    QUANTILE = "asymmetric Laplace"
    RESIDUAL = "of bare residuals, whose weights are not known"
    COVARIANCE = "of a covariance structure, whose means are not counted"
    QUASI = "quasi"
    PENALISED = "penalised"
    POSTERIOR = "posterior"


class Zeros(Enum):
    ORDINARY = ""
    INFLATED = "zero-inflated"
    HURDLE = "hurdle"
    TRUNCATED = "truncated"


class Ties(Enum):
    NONE = ""  # no event times tie, so the method does not matter
    EFRON = "Efron"
    BRESLOW = "Breslow"


class Differencing(NamedTuple):
    d: int = 0
    seasonal_d: int = 0
    period: int = 0

    def __str__(self) -> str:
        seasonal = f", D = {self.seasonal_d} at lag {self.period}" if self.seasonal_d else ""
        return f"d = {self.d}{seasonal}"


@dataclass(frozen=True)
class Spec:
    """A model's family, link and kind of likelihood. What is not known is not checked.

    Attributes
    ----------
    family
        A record of ``aicreport.families``, such as ``POISSON``.
    link, form, likelihood, measure, zeros, ties
        Members of the enums of those names, in ``aicreport.model.spec``.
    differencing
        Of a time series.
    quantile
        Of a quantile regression.
    fixed_dispersion
        A scale or negative binomial alpha that was given, not estimated.
    variant
        Whatever else must be equal for two models to be of one kind, such as a Tweedie power.
    correlation
        Of a Gaussian model's errors.
    """

    family: Family = families.UNKNOWN
    link: Link = Link.UNKNOWN
    form: Form = Form.UNKNOWN
    likelihood: Likelihood = Likelihood.UNKNOWN
    measure: Measure = Measure.UNKNOWN
    zeros: Zeros = Zeros.ORDINARY
    ties: Ties = Ties.NONE
    differencing: Differencing | None = None
    quantile: float | None = None
    fixed_dispersion: float | None = None
    variant: tuple[object, ...] = ()
    correlation: Correlation | None = None

    @property
    def serial(self) -> bool:
        """Whether the rows are a time series."""
        return self.form in SERIAL

    @property
    def surveyed(self) -> bool:
        """Whether the rows are sites that were each visited several times."""
        return self.form in STATES

    @property
    def state(self) -> str:
        """What repeated surveys estimate, "occupancy" or "abundance"; otherwise empty."""
        return STATES.get(self.form, "")

    @property
    def counts_events(self) -> bool:
        """Whether n is the number of events."""
        return self.likelihood in (Likelihood.PARTIAL, Likelihood.CONDITIONAL)

    @property
    def implicit_intercept(self) -> bool:
        """Whether thresholds, a baseline hazard or conditioning take the place of one."""
        return self.counts_events or self.family is families.ORDINAL

    @property
    def linear(self) -> bool:
        """Whether it is a linear regression with an estimated variance."""
        own = self.form, self.family, self.link, self.fixed_dispersion
        linear = own == (Form.REGRESSION, families.GAUSSIAN, Link.IDENTITY, None)
        return linear and self.least_squares

    @property
    def least_squares(self) -> bool:
        """Whether its likelihood depends only on a sum of squares, with one estimated variance."""
        plain = self.form in (Form.REGRESSION, Form.CURVE, Form.LAGGED, Form.UNKNOWN)
        plain &= self.correlation is None and self.likelihood is not Likelihood.RESTRICTED
        return plain and self.family is families.GAUSSIAN and self.fixed_dispersion is None

    @property
    def takes_c_hat(self) -> bool:
        """Whether its observations have no dispersion of their own, as far as is known."""
        return self.surveyed or (self.family.takes_c_hat and self.zeros is Zeros.ORDINARY)

    @property
    def categorical(self) -> bool:
        """Whether it predicts a probability for each of several categories."""
        return self.family.support.observed in (ResponseKind.CATEGORY, ResponseKind.RANK)

    def outcome_note(self, outcome: Outcome) -> ModelNote | None:
        """The note on a model of this kind whose fit ended so."""
        if self.surveyed and outcome in (Outcome.BOUNDARY, Outcome.PARTIAL_SEPARATION):
            return ModelNote.SURVEY_BOUNDARY
        if outcome is Outcome.SINGULAR:
            return ModelNote.SINGULAR
        if outcome is Outcome.ROUGH:
            return ModelNote.ROUGH
        if outcome is Outcome.BOUNDARY:
            return ModelNote.PERFECT_CORRELATION if self.correlation else ModelNote.BOUNDARY
        return ModelNote.PARTIAL_SEPARATION if outcome is Outcome.PARTIAL_SEPARATION else None

    @property
    def bounds(self) -> tuple[float, float]:
        """Of the mean response."""
        return (0.0, math.inf) if self.link is Link.LOG_TIME else self.family.support.bounds

    @property
    def coefficient_scale(self) -> tuple[object, ...] | None:
        """Equal for models whose coefficients measure the same thing; None if it is not known."""
        if self.link is Link.UNKNOWN:
            return None
        own_scale = self.family in (
            families.MULTINOMIAL,
            families.ORDINAL,
            families.CONDITIONAL_LOGIT,
        )
        return (
            self.link,
            self.zeros,
            self.family if own_scale else None,
            self.form if self.serial else None,
            self.variant if own_scale or self.link is Link.OTHER else None,
        )

    @property
    def ratio(self) -> Ratio | None:
        """What an exponentiated coefficient of the mean is, if it is anything."""
        if self.link is Link.LOG:
            return self.family.ratio
        if self.link is Link.CLOGLOG and self.family.support.observed is ResponseKind.SUCCESSES:
            return Ratio.HAZARD
        if self.link is Link.UNKNOWN and not self.serial:  # only the user knows
            return Ratio.PLAIN
        named = {Link.LOGIT: Ratio.ODDS, Link.LOG_HAZARD: Ratio.HAZARD, Link.LOG_TIME: Ratio.TIME}
        return named.get(self.link)
