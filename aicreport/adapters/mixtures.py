"""What finite mixtures share."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from .. import families
from ..errors import FailedFitError
from ..kernels import Array
from ..kernels.objective import Solutions
from ..model.spec import Form, Likelihood, Measure, Spec

# EM gains a fixed share of what is left at each step, and that share can be a thousandth.
EM_TOLERANCE = 1e-6
MOST_STEPS = 5000
FLOOR = 1e-10  # of the data's variance: added to each component's, so that none is singular
BLURRED = 1e-3  # of the data's variance: a library's own floor this high can merge components
COLLAPSED = 100 * FLOOR


def mixture_spec(measure: Measure) -> Spec:
    return Spec(families.OTHER, form=Form.LATENT, likelihood=Likelihood.FULL, measure=measure)


def classes(count: int, singular: str, plural: str) -> str:
    return f"{count} {singular if count == 1 else plural}"


def require_spread(covariances: Array, kind: str, variances: Array) -> None:
    """``covariances`` are laid out as scikit-learn has them for that ``kind``."""
    if kind in ("full", "tied"):
        least = np.linalg.eigvalsh(covariances / np.sqrt(np.outer(variances, variances))).min()
    else:
        least = np.min(covariances / (variances if kind == "diag" else variances.mean()))
    if not least > COLLAPSED:
        raise collapsed()


def collapsed() -> FailedFitError:
    return FailedFitError(
        "one of its components has collapsed onto a few rows or tied values, so its likelihood is "
        "unbounded. Use fewer components, or equal (tied) variances."
    )


class Entropy(NamedTuple):
    """How certain the classification is: 1 less its entropy as a share of the most possible."""

    value: float

    @classmethod
    def of(cls, probabilities: Array, counts: Array | None = None) -> Entropy:
        size = probabilities.shape[1]
        mean = np.average(entr(probabilities).sum(1), weights=counts)
        return cls(1 - mean / math.log(size) if size > 1 else math.nan)

    @property
    def keys(self) -> tuple[str, ...]:
        return ("entropy",)

    def values(self, solutions: Solutions) -> Mapping[str, Array]:
        return {"entropy": np.full(len(solutions.loglik), self.value)}
