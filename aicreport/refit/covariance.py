"""Kinds of covariance, which a model passes on to its submodels."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol

import numpy as np

from ..kernels import Array
from ..kernels.glm import Glm
from ..kernels.maximise import maximise
from ..kernels.objective import InfluenceObjective, Objective, Solutions
from ..model.estimates import root_of, square_root

JACKKNIFE_CELLS = 2**22  # of row counts held at once


class Covariance(Protocol):
    def roots(self, objective: Objective, found: Solutions) -> Array:
        """What replaces the roots of the inverse information."""


class Dispersion(Enum):
    PEARSON = auto()
    DEVIANCE = auto()


@dataclass(frozen=True)
class Rescaled:
    """A GLM's covariance at a given dispersion, or at one estimated on the residual df."""

    dispersion: Dispersion | float

    def roots(self, objective: Objective, found: Solutions) -> Array:
        assert isinstance(objective, Glm)
        fitted: Array | float = objective.fixed_dispersion or 1.0
        if objective.n_extra:
            fitted = np.exp(found.parameters[:, -1])
        return (
            found.root * np.sqrt(self._wanted(objective, found, fitted) / fitted)[..., None, None]
        )

    def _wanted(self, glm: Glm, found: Solutions, fitted: Array | float) -> Array:
        if not isinstance(self.dispersion, Dispersion):
            return np.asarray(self.dispersion)
        nobs = glm.counts.sum()
        if glm.linear and glm.n_extra:
            total = np.asarray(fitted * nobs)
        else:
            measure = glm.pearson if self.dispersion is Dispersion.PEARSON else glm.deviance
            total = np.array([measure(glm.fitted(beta)) for beta in found.parameters])
        return total / (nobs - found.k + glm.n_extra)


@dataclass(frozen=True)
class Sandwich:
    """A robust covariance.

    ``scatter`` takes the rows' scores, in parameters for which the information is the identity.
    For least squares, each score is first divided by (1 - leverage) to the ``leverage_power``.
    """

    scatter: Callable[[Array], Array]
    leverage_power: float = 0.0

    def roots(self, objective: Objective, found: Solutions) -> Array:
        roots = np.zeros_like(found.root)
        for at in np.flatnonzero(found.ranked):
            parameters, held = found.parameters[at], _estimated(objective, found.root[at])
            if not len(held):
                continue
            square = square_root(found.root[at][held])
            scores = _scores(objective, parameters)[:, held] @ square
            if self.leverage_power and isinstance(objective, Glm):
                lengths = np.sum((objective.design[:, held] @ square) ** 2, axis=1)
                leverage = objective.weights * lengths / np.exp(parameters[-1])
                scores /= ((1 - leverage) ** self.leverage_power)[:, None]
            roots[at, held, : len(held)] = square @ root_of(np.atleast_2d(self.scatter(scores)))
        return roots


def _estimated(objective: Objective, root: Array) -> Array:
    """The parameters of a sandwich, which leaves out a GLM's dispersion."""
    width = objective.design.shape[1] if isinstance(objective, Glm) else len(root)
    return np.flatnonzero(root[:width].any(1))


def _scores(objective: Objective, parameters: Array) -> Array:
    if isinstance(objective, InfluenceObjective):
        return objective.influence_scores(parameters)
    return objective.derivatives(parameters)[0]  # type: ignore[attr-defined]


@dataclass(frozen=True)
class ClusterJackknife:
    """The scatter of the estimates that leave out one cluster at a time."""

    clusters: Array
    counts: Array
    about_mean: bool
    factor: float

    def roots(self, objective: Objective, found: Solutions) -> Array:
        roots, width = np.zeros_like(found.root), found.root.shape[1] - objective.n_extra
        for at in np.flatnonzero(found.ranked):
            held = np.asarray(found.root[at, :width].any(1))
            left_out = self._estimates(objective, found.parameters[at], held)
            shifts = left_out - (left_out.mean(0) if self.about_mean else found.parameters[at])
            root = square_root(shifts.T) * self.factor**0.5
            roots[at, :, : root.shape[1]] = root
        return roots

    def _estimates(self, objective: Objective, start: Array, held: Array) -> Array:
        labels = np.unique(self.clusters)
        batches = np.array_split(labels, len(labels) * len(self.clusters) // JACKKNIFE_CELLS + 1)
        return np.vstack(
            [
                maximise(
                    objective,
                    start,
                    np.tile(held, (len(batch), 1)),
                    self.counts * (self.clusters != batch[:, None]),
                ).parameters
                for batch in batches
            ]
        )
