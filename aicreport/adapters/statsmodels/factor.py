"""Exploratory factor analysis by maximum likelihood."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...errors import UnsupportedModelError
from ...kernels import Array
from ...kernels.numerical import height, highest, unbounded, within
from ...model.fit import Fit, lacks
from ..covariances import SampleMoments, heywood_notes
from ..facts import column_names, require_fitted, shortfall_notes
from .reading import SOFTWARE

LEAST_UNIQUENESS = 1e-7  # near enough to zero for the likelihood, and far enough for rounding


def read(result: Any) -> Fit:
    require_fitted(hasattr(result, "fa_method"))
    if result.fa_method != "ml":
        raise lacks("likelihood", "Refit it with Factor(..., method='ml').")
    model, (width, size) = result.model, result.loadings_no_rot.shape
    if result.df < 0:
        raise UnsupportedModelError(
            f"{size} factors have more parameters than {width} variables have covariances. "
            "Use fewer."
        )
    moments = _moments(model)
    spread = np.sqrt(np.diag(moments.covariance))
    scale, low, high = np.outer(spread, spread), np.full(width, LEAST_UNIQUENESS), np.ones(width)
    correlation = moments.covariance / scale

    def sigma(point: Array) -> Array:
        """With the best loadings for these uniquenesses."""
        unique = within(point, low, high)
        values, vectors = np.linalg.eigh(correlation / np.sqrt(np.outer(unique, unique)))
        loadings = vectors[:, -size:] * np.sqrt(np.outer(unique, np.maximum(values[-size:] - 1, 0)))
        return (loadings @ loadings.T + np.diag(unique)) * scale

    unexplained = 1 / np.diag(np.linalg.inv(correlation))
    starts = [unbounded(each, low, high) for each in (result.uniqueness, unexplained)]
    best = highest(lambda point: moments.loglik(sigma(point)), starts)
    theirs = result.loadings_no_rot @ result.loadings_no_rot.T + np.diag(result.uniqueness)
    gain = moments.loglik(sigma(best)) - height(moments.loglik, theirs * scale)
    return moments.fit(
        sigma(best),
        {"loadings": width * size - size * (size - 1) // 2, "uniquenesses": width},
        None if model.endog is None else column_names(model.data.orig_endog),
        kind="factor",
        label=f"{size} factor" if size == 1 else f"{size} factors",
        notes=shortfall_notes(gain) + heywood_notes(within(best, low, high)),
        software=SOFTWARE,
    )


def _moments(model: Any) -> SampleMoments:
    if model.endog is not None:
        return SampleMoments.of(np.array(model.endog, dtype=float))
    if not model.nobs:
        raise lacks("sample size", "Refit it with nobs=.")
    return SampleMoments(None, np.asarray(model.corr, dtype=float), model.nobs)
