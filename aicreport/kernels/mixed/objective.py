"""What the linear and the Laplace likelihoods share: their variance parameters."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from .. import Array
from ..basis import Frames
from ..curvature import inverse_roots
from ..newton import Peaks, SelfOptimising
from ..objective import Equation, Objective, Outcome, Solutions
from .ascent import Optimum
from .elimination import Elimination
from .structure import RandomStructure

# Zero is a stationary point of every variance, so the first start is at least this far from it.
CLEAR = 0.3
# The least information on a variance parameter. A singular fit can have none in some direction,
# but every such parameter counts in K, so the maximiser must not take it for an aliased one.
LEAST_INFORMATION = 1e-4


class MixedObjective(SelfOptimising):
    """The last parameters are those of the random effects' covariances."""

    structure: RandomStructure
    equations: Sequence[Equation] = ()
    screens_starts = False  # whether `optimise` itself tries other variances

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

    def without_effects(self) -> Objective:
        """The likelihood at zero variances. Only one that has `restarts` needs it."""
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

    def peaks(self, frames: Frames, optimum: Optimum, initial: Array) -> Peaks:
        information, size = optimum.information, len(initial)
        self.variances(np.einsum("bii->bi", information))[:] += LEAST_INFORMATION
        root = inverse_roots(information)[0]
        fields = optimum.parameters, optimum.loglik, information, root, optimum.converged
        return Peaks(*fields, initial, np.zeros(size, bool))


def axes_of(frames: Frames) -> Array:
    """Each model's directions, as orthonormal columns or columns of zeros."""
    size, width = frames.free.shape
    return np.tile(np.eye(width), (size, 1, 1)) if frames.axes is None else frames.axes
