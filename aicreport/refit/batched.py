"""Refitting through an objective, many models at a time."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..kernels import Array
from ..kernels.glm import Glm
from ..kernels.maximise import Maximiser
from ..kernels.objective import Equation, Objective, Solutions, with_the_rest
from ..kernels.submodels import with_columns
from ..model.protocols import Refitter
from .covariance import Covariance, Dispersion, Rescaled


class Restriction(NamedTuple):
    """The first equation's coefficients are ``origin + free @ z``, for any z."""

    origin: Array
    free: Array

    def reduced(self, objective: Objective) -> Objective:
        (design, offset), *others = objective.equations
        shift = design @ self.origin + (0 if offset is None else offset)
        return objective.with_equations([Equation(design @ self.free, shift), *others])

    def directions(self, n_parameters: int) -> Array:
        """``free``, extended to all the parameters."""
        from scipy.linalg import block_diag

        return block_diag(self.free, np.eye(n_parameters - len(self.origin)))

    def lifted(self, found: Solutions) -> Solutions:
        size = found.parameters.shape[1] - self.free.shape[1] + len(self.origin)
        directions = self.directions(size)
        origin = np.pad(self.origin, (0, size - len(self.origin)))
        return found._replace(
            parameters=origin + found.parameters @ directions.T,
            root=directions @ found.root,
            unknown=found.unknown @ (directions.T != 0),
        )


@dataclass(eq=False)
class BatchRefitter(Refitter):
    """It holds only arrays, so it can go to another process."""

    objective: Objective
    start: Array | None
    covariance: Covariance | None = None
    restriction: Restriction | None = None
    given: int = 0  # parameters that were estimated beforehand, and count in K
    known: Solutions | None = None  # the full model's maximum, if it was found among others

    def __post_init__(self) -> None:
        self.searchable = self.restriction is None
        self.most_models = 2**22 if self.least_squares else 2**18
        if self.restriction is not None:
            self.objective, self.start = self.restriction.reduced(self.objective), None

    @property
    def least_squares(self) -> Glm | None:
        """The model, if its subsets can be solved from one factor of the design."""
        glm = self.objective
        return glm if isinstance(glm, Glm) and glm.linear and glm.n_extra else None

    @property
    def classical(self) -> bool:
        """Whether the covariance is the textbook one."""
        return self.covariance == Rescaled(Dispersion.PEARSON)

    @cached_property
    def maximiser(self) -> Maximiser:
        return Maximiser(self.objective, self.start)

    @property
    def solution(self) -> Solutions:
        """Of the full model, with the inverse information."""
        return self.maximiser.solution if self.known is None else self.known

    @property
    def batch(self) -> int:  # type: ignore[override]
        return self.maximiser.batch

    def fit(self, columns: Array | None = None, counts: Array | None = None) -> Solutions:
        if columns is None and counts is None:
            found = self.solution
        else:
            found = self.maximiser.fit(None if columns is None else self._padded(columns), counts)
        return self.finished(found, counts is None)

    def narrowed(self, columns: Array) -> BatchRefitter:
        """For the submodels of the model that has only these columns."""
        objective = with_columns(self.objective, self._padded(columns))
        return replace(self, objective=objective, start=None, known=None)

    def finished(self, found: Solutions, with_covariance: bool = True) -> Solutions:
        if with_covariance and self.covariance is not None:
            with np.errstate(all="ignore"):
                found = found._replace(root=self.covariance.roots(self.objective, found))
        if self.given:
            found = found._replace(k=found.k + self.given)
        return found if self.restriction is None else self.restriction.lifted(found)

    def means(self, parameters: Array, rows: Array) -> Array | None:
        if self.restriction is not None:
            origin, free = self.restriction
            width = len(origin)
            reduced = (parameters[:, :width] - origin) @ np.linalg.pinv(free).T
            parameters = np.hstack([reduced, parameters[:, width:]])
        equations = self.objective.equations
        *blocks, extra = np.split(parameters, np.cumsum([e.design.shape[1] for e in equations]), 1)
        etas = [
            np.einsum("mp,mp->m", block, design[rows]) + (0 if offset is None else offset[rows])
            for block, (design, offset) in zip(blocks, equations, strict=True)
        ]
        return self.objective.mean([eta[:, None] for eta in etas], extra)[:, 0]

    def _padded(self, columns: Array) -> Array:
        """Equations without coefficients to average, such as a precision's, stay whole."""
        width = sum(equation.design.shape[1] for equation in self.objective.equations)
        return with_the_rest(columns, width)
