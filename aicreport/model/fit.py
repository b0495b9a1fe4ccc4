"""The one record that every adapter yields."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeAlias, TypeVar

import numpy as np

from .. import families
from ..errors import AicReportError, FailedFitError, UnsupportedModelError, number
from ..kernels import Array
from ..kernels.least_squares import gaussian_loglik
from ..kernels.objective import Outcome, Solutions
from .diagnostics import Diagnostics
from .estimates import NO_ESTIMATES, Estimates, one_solution, reported
from .notes import Note
from .origin import Origin
from .pickling import Picklable
from .protocols import (
    Observations,
    Predictor,
    QuasiLikelihood,
    Refitter,
    Residuals,
    Rows,
    Statistics,
    Structure,
)
from .random import RandomEffects
from .response import Response
from .settings import Settings
from .spec import Form, Likelihood, Measure, Spec
from .terms import Column

if TYPE_CHECKING:
    from .draws import LeaveOneOut, Posterior

T = TypeVar("T")
# A part of a fit, or a function that makes it when it is first needed.
Lazy: TypeAlias = Callable[[], T | None] | T | None
UNKNOWN = Spec()
NO_MAXIMUM = {
    Outcome.SEPARATION: "its predictors separate the outcomes perfectly, so its likelihood has no "
    "maximum (separation). Remove or pool the predictor that does so.",
    Outcome.NO_CONVERGENCE: "no maximum of its likelihood could be found. Simplify it, or use a "
    "link that keeps its means within the range of the response, such as log or logit.",
    Outcome.TOO_FEW_ROWS: "it has as many coefficients as rows, so it fits the response exactly. "
    "Use fewer terms.",
    Outcome.EXACT_FIT: "it fits the response exactly, so its likelihood has no maximum. Remove the "
    "predictor that restates the response, or use fewer terms.",
    Outcome.UNBOUNDED: "its likelihood keeps rising as abundance grows and detection falls, so "
    "abundance is infinite and no upper bound would settle it. Use more visits, another family "
    "or fewer terms, or model the counts with fit_models.",
    Outcome.NO_SPREAD: "it fits exactly some rows that have a dispersion of their own, so that "
    "dispersion falls to zero and its likelihood has no maximum. Pool the rare levels in "
    "dispersion=, or use fewer terms.",
    Outcome.DISCRETE: "its likelihood keeps rising as the Tweedie power falls to 1, as it does "
    "for whole or rounded numbers. For counts, use family='poisson' or 'negative_binomial'.",
}


class Submodels(Protocol):
    """A search's models in their own library's terms. ``columns`` marks one's coefficients."""

    def submodel(self, columns: Array, start: Array) -> Fit | None:
        """The model with its own result, for ``table[name]``; ``start`` is its maximum."""

    def formula(self, columns: Array) -> str: ...

    def regrouped(self, columns: Sequence[Column]) -> Fit | None:
        """The model with other columns in its main equation, for `mult_comp`."""


class _Part(Generic[T]):
    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, fit: Fit, owner: type) -> T | None:
        if fit is None:
            return self
        given: Any = fit._parts[self.name]
        vars(fit)[self.name] = found = given() if callable(given) else given
        return found


class Fit(Picklable):
    """A model's maximised log-likelihood, parameter count and sample size.

    Build one for a model from other software; `as_fit` builds them from fitted results.

    Parameters
    ----------
    loglik : float
        The maximised log-likelihood, with all its constants.
    k : float
        Every estimated parameter, the residual variance or dispersion included.
    nobs : float
        The number of observations.
    estimates, se : mapping of str to float, optional
        Coefficients and their standard errors by name, for `modavg` and `modavg_shrink`. An
        adapter gives `Estimates` instead.
    k_parts : mapping of str to float, optional
        What `k` is made of, such as ``{"coefficients": 3, "residual variance": 1}``.
    kind : str, optional
        What the methods text calls the model, such as ``"occupancy"``.
    label : str, optional
        The model's name when it is passed in a list.
    spec, response, notes, software, origin, result, predictor, refitter : optional
        What an adapter knows, as the manual's architecture page describes.
    submodels, rows, residuals, statistics, structure, quasi, draws, by_ml, random, settings, \
observations, diagnostics : optional
        What particular criteria, tests and columns need. These, ``estimates``, ``predictor`` and
        ``refitter`` may each be a function of no arguments, which is called on first use.

    Examples
    --------
    >>> import aicreport as ar
    >>> ar.Fit(loglik=-28.16, k=4, nobs=13)
    Fit(loglik=-28.16, k=4, nobs=13)
    """

    estimates = _Part[Estimates]()
    predictor = _Part[Predictor]()
    refitter = _Part[Refitter]()
    submodels = _Part[Submodels]()
    rows = _Part[Rows]()
    residuals = _Part[Residuals]()
    statistics = _Part[Statistics]()
    structure = _Part[Structure]()  # without one, the model is nested in no other
    quasi = _Part[QuasiLikelihood]()
    draws = _Part["Posterior | LeaveOneOut"]()
    by_ml = _Part["Fit"]()  # a REML fit's counterpart
    random = _Part[RandomEffects]()
    settings = _Part[Settings]()
    observations = _Part[Observations]()
    diagnostics = _Part[Diagnostics]()

    def __init__(
        self,
        *,
        loglik: float,
        k: float,
        nobs: float,
        estimates: Mapping[str, float] | Lazy[Estimates] = None,
        se: Mapping[str, float] | None = None,
        k_parts: Mapping[str, float] | None = None,
        kind: str = "",
        label: str = "",
        spec: Spec = UNKNOWN,
        response: Response | None = None,
        notes: tuple[Note, ...] = (),
        software: str = "",
        origin: Origin | None = None,
        result: Any = None,
        predictor: Lazy[Predictor] = None,
        refitter: Lazy[Refitter] = None,
        submodels: Lazy[Submodels] = None,
        rows: Lazy[Rows] = None,
        residuals: Lazy[Residuals] = None,
        statistics: Lazy[Statistics] = None,
        structure: Lazy[Structure] = None,
        quasi: Lazy[QuasiLikelihood] = None,
        draws: Lazy[Posterior | LeaveOneOut] = None,
        by_ml: Lazy[Fit] = None,
        random: Lazy[RandomEffects] = None,
        settings: Lazy[Settings] = None,
        observations: Lazy[Observations] = None,
        diagnostics: Lazy[Diagnostics] = None,
    ) -> None:
        if isinstance(loglik, float) and not math.isfinite(loglik):
            raise FailedFitError(
                f"the log-likelihood is {loglik}, so the model cannot be ranked. Refit it "
                "from other starting values, simplify it, or leave it out."
            )
        self.loglik = number("loglik", loglik)
        self.k = _plain(number("k", k, 0))
        self.nobs = _plain(number("nobs", nobs, 1))
        self.k_parts: Mapping[str, float] = k_parts or {}
        self.kind, self.label, self.spec, self.response = kind, label, spec, response
        self.notes, self.software = notes, software
        self.origin, self.result = origin, result
        if se is not None or (not callable(estimates) and hasattr(estimates, "items")):
            estimates, structure = reported(estimates, se), structure or Structure()
        if spec is UNKNOWN and isinstance(estimates, Estimates) and math.isinf(estimates.df):
            # With nothing known of the model, t is the cautious choice.
            estimates = replace(estimates, df=max(self.nobs - len(estimates.columns), 1))
        self._parts = {
            "estimates": estimates, "predictor": predictor, "refitter": refitter, "rows": rows,
            "residuals": residuals, "statistics": statistics, "structure": structure,
            "quasi": quasi, "draws": draws, "by_ml": by_ml, "submodels": submodels,
            "random": random, "settings": settings, "observations": observations,
            "diagnostics": diagnostics,
        }  # fmt: skip

    @property
    def n_series(self) -> int:
        """Of a vector autoregression; otherwise 1."""
        return (
            self.response.values.shape[1] if self.response and self.spec.form is Form.VECTOR else 1
        )

    def solution(self) -> Solutions:
        """This fit, as a batch of one."""
        own = self.estimates or NO_ESTIMATES
        unknown = np.zeros(len(own.parameters), bool) if own.unknown is None else own.unknown
        return one_solution(self.loglik, self.k, own.parameters, own.root, unknown)

    def __repr__(self) -> str:
        return f"Fit(loglik={self.loglik:.6g}, k={self.k:.6g}, nobs={self.nobs})"

    @classmethod
    def from_rss(cls, rss: float, *, n_coef: int, nobs: int, **details: Any) -> Fit:
        """Describe a least-squares fit by its residual sum of squares.

        Parameters
        ----------
        rss : float
            The residual sum of squares.
        n_coef : int
            The number of fitted coefficients. K is one more, for the residual variance.
        nobs : int
            The number of observations.
        **details
            Any other argument of `Fit`.

        Returns
        -------
        Fit

        Examples
        --------
        >>> import aicreport as ar
        >>> ar.Fit.from_rss(57.9045, n_coef=3, nobs=13)
        Fit(loglik=-28.1562, k=4, nobs=13)
        """
        if number("rss", rss) <= 0:
            raise AicReportError(
                f"rss is {rss}, but only a positive sum of squares has a finite log-likelihood."
            )
        loglik = float(gaussian_loglik(np.float64(rss), number("nobs", nobs, 1)))
        parts = {"coefficients": _plain(number("n_coef", n_coef, 0)), "residual variance": 1}
        spec = Spec(families.GAUSSIAN, measure=Measure.DENSITY)
        known: dict[str, Any] = {"kind": "least-squares", "spec": spec}
        return cls(loglik=loglik, k=n_coef + 1, nobs=nobs, k_parts=parts, **known | details)


class Fitted(Picklable):
    """A result of aicreport's own, which keeps the `Fit` that it was made from."""

    def as_fit(self, *, strict: bool = True) -> Fit:
        """Unless ``strict``, a model without a maximum is given too, for its submodels."""
        raise NotImplementedError


def _plain(value: float) -> float:
    return int(value) if value.is_integer() else value


def require_ranked(outcome: int) -> None:
    """Refuse a fit that has no maximum."""
    if outcome in NO_MAXIMUM:
        raise FailedFitError(NO_MAXIMUM[Outcome(outcome)])


def estimates_of(fit: Fit) -> Estimates:
    if fit.spec.likelihood is Likelihood.PENALISED:
        raise lacks("standard errors, as it is penalised", "Average unpenalised fits.")
    return required(fit.estimates, "coefficients to average", "For a Fit, pass estimates= and se=.")


def lacks(what: str, fix: str = "Leave it out of the set.") -> UnsupportedModelError:
    return UnsupportedModelError(f"this kind of model gives no {what}. {fix}")


def required(part: T | None, what: str, fix: str) -> T:
    """A part of a fit, or a refusal that says what is missing."""
    if part is None:
        raise lacks(what, fix)
    return part
