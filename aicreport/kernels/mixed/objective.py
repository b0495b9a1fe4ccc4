"""What the linear and the Laplace likelihoods share: how they are climbed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from .. import Array
from ..basis import Frames
from ..curvature import inverse_roots
from ..newton import Peaks, SelfOptimising
from ..objective import Equation, Outcome, Solutions
from .ascent import Optimum
from .elimination import Elimination
from .starts import are_confounded, has_few_groups, other_starts
from .structure import RandomStructure

# Zero is a stationary point of every variance, so a fresh climb starts at least this far from it.
CLEAR = 0.3
HIGHER = 1e-6  # a second peak replaces the first only if it is this much higher
VAGUE = 1.0  # with a standard error above this, a parameter can have a second peak
# The least information on a variance parameter. A singular fit can have none in some direction,
# but every such parameter counts in K, so the maximiser must not take it for an aliased one.
LEAST_INFORMATION = 1e-4

Climb = Callable[[Array, Array], Optimum]  # from some starts, of these models


class MixedObjective(SelfOptimising):
    """The last parameters are those of the random effects' covariances."""

    structure: RandomStructure
    equations: Sequence[Equation] = ()

    @cached_property
    def width(self) -> int:
        return sum(equation.design.shape[1] for equation in self.equations)

    def variances(self, parameters: Array) -> Array:
        return parameters[..., parameters.shape[-1] - self.structure.size :]

    def scales(self, parameters: Array) -> Array:
        """For each row of parameters, what the terms' roots are relative to."""
        return np.full(len(parameters), self.unit)

    def modes(self, parameters: Array) -> Array:
        """The effects' conditional modes, at one vector of parameters."""
        return self.at_modes(parameters)[0]

    def conditional_covariances(self, parameters: Array) -> list[Array]:
        """For each term, each group's covariance matrix of its effects, given the data."""
        return self.structure.covariances_by_group(self.at_modes(parameters)[1].reverse()[1])

    def at_modes(self, parameters: Array) -> tuple[Array, Elimination]:
        """The modes, and the factored information on the effects there."""
        raise NotImplementedError

    def finished(self, solutions: Solutions, counts: Array | None) -> Solutions:
        singular = self.structure.singular(self.variances(solutions.parameters))
        singular &= (solutions.outcome == Outcome.CONVERGED) | (
            solutions.outcome == Outcome.BOUNDARY
        )
        return solutions._replace(
            outcome=np.where(singular, Outcome.SINGULAR.value, solutions.outcome)
        )

    def cleared(self, start: Array) -> Array:
        """A start with each SD clear of zero."""
        start = start.copy()
        variances = self.variances(start)
        variances[self.structure.diagonal & (np.abs(variances) < CLEAR)] = CLEAR
        return start

    def highest(self, first: Optimum, neutral: Array, climb: Climb) -> Optimum:
        """Climb again from other variances wherever there may be a higher peak.

        Any other parameters start again from those of ``neutral``.
        """
        structure = self.structure
        doubtful = ~first.converged | are_confounded(structure)
        if len(doubtful) == 1 or has_few_groups(structure):
            doubtful |= structure.singular(self.variances(first.parameters))
            doubtful |= (self.variances(spreads(first)) > VAGUE).any(1)
        if not doubtful.any():
            return first
        others = other_starts(structure)
        starts = np.tile(neutral, (len(others), 1))
        self.variances(starts)[:] = others
        return challenged(first, doubtful, starts, climb)

    def peaks(self, frames: Frames, optimum: Optimum, initial: Array) -> Peaks:
        information, size = optimum.information, len(initial)
        self.variances(np.einsum("bii->bi", information))[:] += LEAST_INFORMATION
        root = inverse_roots(information)[0]
        found = optimum.parameters, optimum.loglik, information, root, optimum.converged
        return Peaks(*found, initial, np.zeros(size, bool))


def spreads(optimum: Optimum) -> Array:
    """The parameters' standard errors, in each model's own directions."""
    return np.sqrt(np.einsum("bii->bi", np.linalg.inv(optimum.information)))


def challenged(first: Optimum, doubtful: Array, starts: Array, climb: Climb) -> Optimum:
    """Climb each doubtful model from each of the starts, and keep its highest peak."""
    models = np.flatnonzero(doubtful)
    if not len(models) or not len(starts):
        return first
    again = climb(np.tile(starts, (len(models), 1)), models.repeat(len(starts)))
    heights = np.where(again.converged, again.loglik, -np.inf).reshape(len(models), -1)
    best = heights.argmax(1) + len(starts) * np.arange(len(models))
    higher = heights.max(1) > np.where(first.converged, first.loglik + HIGHER, -np.inf)[models]
    for part, other in zip(first, again, strict=True):
        part[models[higher]] = other[best[higher]]
    return first


def axes_of(frames: Frames) -> Array:
    """Each model's directions, as orthonormal columns or columns of zeros."""
    size, width = frames.free.shape
    return np.tile(np.eye(width), (size, 1, 1)) if frames.axes is None else frames.axes
