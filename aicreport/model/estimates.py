"""aicreport's own copy of a model's estimates."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..errors import AicReportError, listing, number
from ..kernels import Array
from ..kernels.objective import Outcome, Solutions
from .names import column_named
from .pivots import DfMethod, SmallSample
from .terms import Column, Term

FLAT = 1e-10  # an eigenvalue of a correlation matrix that differences cannot tell from 0


@dataclass(eq=False)
class Estimates:
    """Parameters at the maximum, with their covariance.

    Attributes
    ----------
    columns
        The coefficients, which are the first parameters. Any others, such as dispersions and
        thresholds, follow them and are not averaged.
    parameters
    root
        The covariance is ``root @ root.T``; `from_covariance` finds it.
    unknown
        Marks the parameters that are aliased or infinite.
    df
        Of the t distribution of an estimate.
    offset
        What is added to the main linear predictor in the fitted rows.
    inflated
        Whether the covariance already allows for overdispersion, so that ĉ must not scale it.
    random
        The random-effect terms.
    excluded
        Why a coefficient cannot be averaged, by its column's key.
    small_sample
        How intervals and tests depart from ``root`` and ``df``, if they do.
    shapes
        The names of the parameters that follow the coefficients, where users know them by name.

    Examples
    --------
    >>> import aicreport as ar
    >>> slope = ar.Column("x", ar.Term.named("x"))
    >>> Estimates.from_covariance([slope], [2.0], [[0.25]]).se
    array([0.5])
    """

    columns: Sequence[Column]
    parameters: Array
    root: Array
    unknown: Array | None = None
    df: float = math.inf
    offset: Array | None = None
    inflated: bool = False
    random: Sequence[Term] = ()
    excluded: Mapping[Hashable, str] = field(default_factory=dict)
    small_sample: SmallSample | None = None
    shapes: Sequence[str] = ()

    @classmethod
    def from_covariance(
        cls, columns: Sequence[Column], parameters: object, covariance: object
    ) -> Estimates:
        return cls(columns, np.array(parameters, float), root_of(np.array(covariance, float)))

    @property
    def coefficients(self) -> Array:
        """NaN where the data do not identify one."""
        known = self.parameters
        if self.unknown is not None:
            known = np.where(self.unknown, np.nan, known)
        return known[: len(self.columns)]

    @property
    def df_method(self) -> DfMethod:
        """Of the default intervals."""
        return self.small_sample.method if self.small_sample else self.plain_df_method

    @property
    def plain_df_method(self) -> DfMethod:
        return DfMethod.RESIDUAL if math.isfinite(self.df) else DfMethod.NORMAL

    @property
    def covariance(self) -> Array:
        return self.root @ self.root.T

    @property
    def se(self) -> Array:
        return np.linalg.norm(self.root, axis=1)


NO_ESTIMATES = Estimates([], np.empty(0), np.empty((0, 0)))


def root_of(covariance: Array) -> Array:
    """A square root, in any units. A parameter with no valid variance gets a row of NaN."""
    variance = np.diag(covariance)
    valid = np.isfinite(variance) & (variance >= 0)
    size = np.sqrt(np.where(valid & (variance > 0), variance, 1.0))
    correlation = np.where(np.outer(valid, valid), covariance / np.outer(size, size), 0.0)
    values, vectors = np.linalg.eigh(np.nan_to_num(correlation))
    root = vectors * np.sqrt(np.maximum(values, 0))
    # Each variance stays as given, even if the whole matrix is slightly indefinite.
    lengths = np.linalg.norm(root, axis=1)
    wanted = np.sqrt(np.where(valid, variance, np.nan))
    return root * (wanted / np.where(lengths > 0, lengths, 1))[:, None]


def square_root(root: Array) -> Array:
    """A lower triangular root of the same covariance."""
    return np.asarray(np.linalg.qr(root.T, mode="r")).T


def one_solution(
    loglik: float, k: float, parameters: Array, root: Array, unknown: Array
) -> Solutions:
    parts = loglik, k, Outcome.CONVERGED, parameters, root, unknown, 0.0
    return Solutions(*(np.asarray(part)[None] for part in parts))


def inverse_root(information: Array) -> tuple[Array, Array]:
    """A root of the inverse, in any units, and the parameters that it says nothing about."""
    size = np.sqrt(np.abs(np.diag(information)))
    size = np.where(size > 0, size, 1.0)
    values, vectors = np.linalg.eigh(np.nan_to_num(information / np.outer(size, size)))
    flat = values < FLAT
    root = vectors / np.sqrt(np.where(flat, np.inf, values)) / size[:, None]
    return root, np.abs(vectors[:, flat]).max(1, initial=0) > FLAT**0.25


def reported(estimates: object, se: object) -> Estimates:
    """Estimates and standard errors typed in from other software."""
    if not (hasattr(estimates, "items") and hasattr(se, "items")):
        raise AicReportError("Pass estimates= and se= together, each as {coefficient: value}.")
    values, errors = ({str(k).strip(): v for k, v in d.items()} for d in (estimates, se))
    if unpaired := values.keys() ^ errors.keys():
        raise AicReportError(
            f"{listing(sorted(unpaired))} must be in both estimates= and se=. Add the "
            "missing value."
        )
    return Estimates(
        [column_named(name) for name in values],
        np.array([number(f"The estimate of {k!r}", v) for k, v in values.items()]),
        np.diag([number(f"The SE of {k!r}", errors[k], 0) for k in values]),
    )
