"""The maxima of several linear models, from one factor of all their columns."""

from __future__ import annotations

import numpy as np

from . import Array
from .curvature import inverted
from .glm import Deviance, Glm
from .least_squares import factored
from .objective import Outcome, Solutions

# Variances that collinearity inflates beyond this are left to the maximiser and its better basis.
MOST_INFLATED = 1e6


def linear_maxima(glm: Glm, masks: Array) -> Solutions:
    """One model for each mask of the columns. A nearly collinear one is marked as not converged."""
    root_weights = np.sqrt(glm.weights * glm.counts)
    y = glm.y if glm.offset is None else glm.y - glm.offset
    factor, lengths = factored(glm.design * root_weights[:, None], y * root_weights)
    # The factor has the cross-products of the rows. A column that is left out gets a unit pivot.
    size, width = masks.shape
    design, response = factor[:, :-1], factor[:, -1]
    pairs = masks[:, :, None] & masks[:, None]
    floor = np.eye(width) * np.where(masks, np.finfo(float).eps * width**2, 1)[:, None]
    root = inverted(np.linalg.cholesky(design.T @ design * pairs + floor)).swapaxes(1, 2) * pairs
    beta, residuals = np.zeros((size, width)), response
    for _ in range(2):  # the second step removes what cross-products lose to rounding
        beta = beta + (root @ (root.swapaxes(1, 2) @ (residuals @ design)[..., None]))[..., 0]
        residuals = response - beta @ design.T
    sound = (root * root).sum((1, 2)) < MOST_INFLATED
    surface = Deviance(glm)
    solutions = Solutions(
        loglik=(residuals * residuals).sum(1) / (-2 * surface.scale),
        k=masks.sum(1, dtype=float),
        outcome=np.where(sound, Outcome.CONVERGED.value, Outcome.NO_CONVERGENCE.value),
        parameters=beta / lengths,
        root=root * (surface.scale**0.5 / lengths[:, None]),
        unknown=np.zeros(masks.shape, bool),
        gain=np.zeros(size),
    )
    return surface.finished(solutions, None)
