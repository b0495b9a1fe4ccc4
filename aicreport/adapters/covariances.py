"""Models of the covariance of multivariate normal rows, whose means are left free."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .. import families
from ..errors import FailedFitError
from ..kernels import Array
from ..kernels.least_squares import basis_of
from ..model.fit import Fit
from ..model.notes import Note, Wording
from ..model.spec import Form, Likelihood, Measure, Spec
from .facts import counted, joint_response

SPEC = Spec(
    families.GAUSSIAN, form=Form.LATENT, likelihood=Likelihood.COVARIANCE, measure=Measure.DENSITY
)
NO_VARIANCE = 1e-4  # of a variable's own variance


class LatentNote(Wording):
    HEYWOOD = "has a variance estimated at zero (a Heywood case), which still counts in 𝐾"


class SampleMoments:
    """The count, mean and covariance of the rows, for each pattern of missing values."""

    def __init__(self, rows: Array | None, covariance: Array, nobs: int) -> None:
        self.rows, self.covariance, self.nobs = rows, covariance, nobs
        width = len(covariance)
        self.patterns = [(np.arange(width), nobs, np.zeros(width), covariance)]
        if rows is not None and np.isnan(rows).any():
            self.rows = rows = rows[~np.isnan(rows).all(1)]
            seen, which = np.unique(~np.isnan(rows), axis=0, return_inverse=True)
            groups = [rows[which.ravel() == at][:, own] for at, own in enumerate(seen)]
            self.nobs, self.patterns = (
                len(rows),
                [
                    (np.flatnonzero(own), len(each), each.mean(0), _scatter(each))
                    for own, each in zip(seen, groups, strict=True)
                ],
            )
        elif basis_of(covariance).shape[1] < width:
            raise FailedFitError(
                "one of its variables is a combination of the others, so its likelihood is "
                "unbounded. Drop that variable."
            )

    @classmethod
    def of(cls, rows: Array) -> SampleMoments:
        return cls(rows, _scatter(rows), len(rows))

    def loglik(self, sigma: Array) -> float:
        return self.evaluate(sigma)[0]

    def evaluate(self, sigma: Array) -> tuple[float, Array]:
        """The log-likelihood, and its derivative by each entry of sigma.

        Both are at the best means, which with missing values are a weighted average.
        """
        halves = [np.linalg.inv(np.linalg.cholesky(sigma[s][:, s])) for s, *_ in self.patterns]
        precision, pull = np.zeros_like(sigma), np.zeros(len(sigma))
        for (seen, count, mean, _), half in zip(self.patterns, halves, strict=True):
            precision[seen[:, None], seen] += count * half.T @ half
            pull[seen] += count * half.T @ half @ mean
        centre = np.linalg.solve(precision, pull) if pull.any() else pull
        total, slope = 0.0, np.zeros_like(sigma)
        for (seen, count, mean, scatter), half in zip(self.patterns, halves, strict=True):
            white = half @ (scatter + np.outer(mean - centre[seen], mean - centre[seen])) @ half.T
            logs = np.log(np.diag(half) ** 2 / (2 * math.pi))
            total += count * (logs.sum() - np.trace(white)) / 2
            slope[seen[:, None], seen] += count * half.T @ (white - np.eye(len(seen))) @ half / 2
        return total, slope

    def fit(
        self, sigma: Array, parts: Mapping[str, float], names: Sequence[object] | None, **facts: Any
    ) -> Fit:
        # Without rows, the same data are known by the same matrix.
        values = (
            self.rows if self.rows is not None else np.sort(self.covariance, axis=None)[:, None]
        )
        response = joint_response(values, names if self.rows is not None else ["covariances"])
        return counted(
            parts, loglik=self.loglik(sigma), nobs=self.nobs, spec=SPEC, response=response, **facts
        )


def heywood_notes(shares: Array) -> tuple[Note, ...]:
    return (Note(LatentNote.HEYWOOD),) if shares.min(initial=1) < NO_VARIANCE else ()


def _scatter(rows: Array) -> Array:
    centred = rows - rows.mean(0)
    return centred.T @ centred / len(rows)
