"""Directions in which a likelihood is flat at its peak: aliased, separated or at a boundary."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from . import Array
from .basis import Basis, Frames
from .newton import Peaks
from .objective import Outcome

# A predictor that is running off to infinity has a variance near the reciprocal of the
# log-likelihood still to be gained, which is far above this. A finite one is far below.
RUNAWAY_VARIANCE = 1e6
LOST = 1e-12  # information below this share of the greatest is rounding error
ROW_WEIGHTS = (1e-3, 1e5)  # the range of the information in an ordinary row
UNINFORMED = 1e-9  # the share of information, at a neutral start, of an aliased direction
INVOLVED = 1e-5  # the cosine with a flat direction from which a parameter is unknown
CERTAIN = 1e-4  # a log-likelihood this near 0 predicts every row with certainty


class Limit(NamedTuple):
    outcome: Outcome
    n_aliased: int
    unknown: Array
    root: Array


def flat_directions(
    basis: Basis, frames: Frames, peaks: Peaks, separable: bool
) -> dict[int, Array]:
    """Orthonormal columns in its own frame, for each converged model that has any."""
    variance = (peaks.root * peaks.root).sum((1, 2))
    greatest = np.einsum("bii->b", peaks.information)
    # No row moves further than the square root of their number, in a direction of unit length.
    reach = len(basis.equations[0].design)
    suspect = variance * np.maximum(reach / RUNAWAY_VARIANCE, greatest * LOST) > 1
    directions = {}
    for model in np.flatnonzero(suspect & peaks.converged).tolist():
        free = frames.free[model]
        values, eigenvectors = np.linalg.eigh(peaks.information[model][np.ix_(free, free)])
        vectors = np.eye(len(free))[:, free] @ eigenvectors
        flat = values <= LOST * values.max(initial=0)
        if separable and (weak := ~flat & (values * RUNAWAY_VARIANCE < reach)).any():
            shared = (
                vectors[:, weak] if frames.axes is None else frames.axes[model] @ vectors[:, weak]
            )
            flat[weak] = _runaway(values[weak], *basis.movements(shared))
        if flat.any():
            directions[model] = vectors[:, flat]
    return directions


def _runaway(information: Array, most: Array, typical: Array) -> Array:
    """An outlying row has a huge variance too, but then typical rows explain the information."""
    explained = (information > ROW_WEIGHTS[0] * typical) & (information < ROW_WEIGHTS[1] * typical)
    return (most > RUNAWAY_VARIANCE * information) & ~explained


def limit_of(
    flat: Array, neutral: Array, lift: Array, root: Array, loglik: float, n_bounded: int
) -> Limit:
    """Tell aliased directions, which are flat in the ``neutral`` information too, from the rest."""
    _, sizes, turn = np.linalg.svd(neutral @ flat, full_matrices=False)
    aliased = sizes < UNINFORMED * max(np.abs(neutral).max(), 1)
    idle, runaway = flat @ turn[aliased].T, flat @ turn[~aliased].T
    unknown = np.linalg.norm(lift @ flat, axis=1) > INVOLVED * np.linalg.norm(lift, axis=1)
    bounded = np.linalg.svd(runaway[len(runaway) - n_bounded :], compute_uv=False)
    if aliased.all():
        outcome = Outcome.CONVERGED
    elif abs(loglik) < CERTAIN:
        outcome = Outcome.SEPARATION
    elif np.count_nonzero(bounded > INVOLVED**0.5) == runaway.shape[1]:
        outcome = Outcome.BOUNDARY
    else:
        outcome = Outcome.PARTIAL_SEPARATION
    return Limit(outcome, int(aliased.sum()), unknown, _without(root, idle))


def _without(root: Array, idle: Array) -> Array:
    """A root with no variance in the idle directions, and a column of zeros for each."""
    if not idle.size:
        return root
    left, sizes, _ = np.linalg.svd(root - idle @ (idle.T @ root))
    sizes[np.count_nonzero(root.any(0)) - idle.shape[1] :] = 0
    return left * sizes
