"""The one record that every adapter yields."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .errors import AicReportError, FailedFitError, number
from .kernels import Array
from .kernels.families import gaussian_loglik
from .source import ReportedEstimates, Source


@dataclass(eq=False)
class Response:
    """The observations that a likelihood describes."""

    values: Array
    name: str
    rows: Any = None  # pandas labels, when the data had any
    frame: Any = None  # the data before incomplete rows were dropped
    categorical: bool = False  # the values are labels, so recoding changes nothing
    extras: Mapping[str, Array] = field(default_factory=dict)  # trials, censoring, strata...
    dropped: Sequence[int] = ()  # the positions of incomplete rows


@dataclass(eq=False, kw_only=True)
class Fit:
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
        Coefficients and their standard errors by name, for `modavg` and `modavg_shrink`.
    k_parts : mapping of str to float, optional
        What `k` is made of, such as ``{"coefficients": 3, "residual variance": 1}``.
    kind : str, optional
        What the methods text calls the model, such as ``"occupancy"``.
    label : str, optional
        The model's name when it is passed in a list.

    Examples
    --------
    >>> import aicreport as ar
    >>> ar.Fit(loglik=-28.16, k=4, nobs=13)
    Fit(loglik=-28.16, k=4, nobs=13)
    """

    loglik: float
    k: float
    nobs: float
    estimates: Mapping[str, float] | None = None
    se: Mapping[str, float] | None = None
    k_parts: Mapping[str, float] = field(default_factory=dict)
    kind: str = ""
    label: str = ""
    # The rest is filled in by adapters. An empty string means "not known".
    likelihood: str = ""  # "full", "restricted", "partial"...: only like compares with like
    measure: str = ""  # "density", "mass" or "mixed"
    family: str = ""
    unit: str = "observations"  # what nobs counts
    differencing: str = ""
    response: Response | None = None
    notes: tuple[str, ...] = ()
    software: str = ""
    result: Any = None
    source: Source = field(default_factory=Source)

    def __post_init__(self) -> None:
        if isinstance(self.loglik, float) and not math.isfinite(self.loglik):
            raise FailedFitError(
                f"the log-likelihood is {self.loglik}, so the model cannot be ranked. Refit it "
                "from other starting values, simplify it, or leave it out."
            )
        self.loglik = number("loglik", self.loglik)
        self.k = _plain(number("k", self.k, 0))
        self.nobs = _plain(number("nobs", self.nobs, 1))
        if self.estimates is not None or self.se is not None:
            self.source = ReportedEstimates(self.estimates, self.se)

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
        known: dict[str, Any] = {
            "kind": "least-squares",
            "measure": "density",
            "family": "Gaussian",
        }
        return cls(loglik=loglik, k=n_coef + 1, nobs=nobs, k_parts=parts, **known | details)


def _plain(value: float) -> float:
    return int(value) if value.is_integer() else value
