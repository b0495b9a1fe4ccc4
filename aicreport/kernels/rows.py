"""Regressions whose rows are draws from one density."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from . import Array
from .density import Density
from .jets import Jet
from .objective import Equation, Evaluation, Objective, Outcome, RowObjective, Solutions
from .sums import Sums, arguments_of, level_start, row_scores

DISPERSION_SHIFT = 2.0  # on a log scale, from the usual start to the others


class DensityModel(Objective):
    """What plain and mixed models of a density share.

    There is an equation for each of the density's predictors, and perhaps for its dispersion.
    ``weights`` multiply each row's log-density, and ``precisions`` divide its dispersion.
    """

    density: Density
    y: Array
    equations: Sequence[Equation] = ()
    weights: Array | None = None
    precisions: Array | None = None

    @property
    def n_constants(self) -> int:
        """How many of the density's arguments have no equation, and are one number each."""
        return self.density.n_predictors + self.density.n_extra - len(self.equations)

    @property
    def n_bounded(self) -> int:
        others = self.equations[self.density.n_separable :]
        thresholds = self.n_constants * self.density.implicit_intercept
        return self.n_extra - thresholds + sum(design.shape[1] for design, _ in others)

    @property
    def inflated(self) -> bool:
        uninflated = self.density.uninflated
        return uninflated is not self.density and not uninflated.excludes_zero

    @property
    def _models_overdispersion(self) -> bool:
        """Whether the last equation is a dispersion that can vanish, leaving a simpler family."""
        return len(self.equations) > self.density.n_predictors and self.density.has_limit

    @property
    def vanishing(self) -> Sequence[int]:
        return [*super().vanishing, *[self.density.n_predictors] * self._models_overdispersion]

    def other_levels(self) -> list[list[float]]:
        """Levels of the density's arguments from which another peak may be reached."""
        levels = self.density.restarts(self.y)
        if self._models_overdispersion:
            start = np.array(self.density.start(self.y))
            shift = DISPERSION_SHIFT * np.eye(len(start))[self.density.n_predictors]
            levels = [*levels, list(start - shift), list(start + shift)]
        return levels

    @cached_property
    def unit(self) -> float:  # type: ignore[override]
        return self.density.unit(self.y) or 1.0

    @cached_property
    def constant(self) -> Array:
        return self.density.constant(self.y) * (1 if self.weights is None else self.weights)

    def centres(self) -> Array | None:
        implicit = self.density.implicit_intercept
        return self.equations[0].design.mean(0, keepdims=True) if implicit else None

    def mean(self, predictors: Sequence[Array], extra: Array) -> Array:
        return self.density.mean([*predictors, *extra.T[: self.n_constants, :, None]])

    def finished(self, solutions: Solutions, counts: Array | None) -> Solutions:
        """The density says why a model did not converge, where it can tell."""
        solutions = super().finished(solutions, counts)
        if (failed := solutions.outcome == Outcome.NO_CONVERGENCE).any():
            arguments = arguments_of(self.equations, solutions.parameters[failed])
            solutions.outcome[failed] = self.density.failures(self.y, arguments)
        return solutions

    def at_levels(self, levels: Sequence[float]) -> Array:
        """Parameters that bring each of the density's arguments near its level."""
        coefficients = [level_start(*pair) for pair in zip(self.equations, levels, strict=False)]
        constants, offset = np.array(levels[len(coefficients) :]), self.equations[0].offset
        if self.density.implicit_intercept and offset is not None:
            constants[0] += offset.mean()
        return np.concatenate([*coefficients, constants])

    def with_precisions(self, arguments: list[Array], rows: slice = slice(None)) -> list[Array]:
        if self.precisions is None:
            return arguments
        return [*arguments[:-1], arguments[-1] - np.log(self.precisions[rows])]


@dataclass(eq=False)
class RowModel(DensityModel, RowObjective):
    """Independent rows, of which ``counts`` says how often each occurs."""

    density: Density
    y: Array
    equations: Sequence[Equation] = ()
    counts: Array | None = None
    weights: Array | None = None
    precisions: Array | None = None

    def __post_init__(self) -> None:
        self.y = np.asarray(self.y, dtype=float)

    @property
    def n_extra(self) -> int:
        return self.n_constants

    def with_equations(self, equations: Sequence[Equation]) -> Self:
        return replace(self, equations=equations)

    def start(self) -> Array:
        return self.at_levels(self.density.start(self.y))

    def probe(self) -> Array:
        return self.at_levels(self.density.probe(self.y))

    def restarts(self) -> Sequence[Array]:
        return [self.at_levels(levels) for levels in self.other_levels()]

    @cached_property
    def _sums(self) -> Sums:
        return Sums(self.equations, self.n_extra, self.weights, self.counts)

    def _terms(self, rows: slice, arguments: list[Array], order: int = 2) -> Jet:
        return self.density.log(self.y[rows], self.with_precisions(arguments, rows), order)

    def evaluate(self, parameters: Array, counts: Array | None = None) -> Evaluation:
        evaluation = self._sums(self._terms, parameters, counts)
        counts = self.counts if counts is None else counts
        evaluation.loglik[:] += self.constant.sum() if counts is None else counts @ self.constant
        return evaluation

    @np.errstate(all="ignore")
    def _weighted_terms(self, parameters: Array, order: int) -> Jet:
        jet = self._terms(slice(None), arguments_of(self.equations, parameters), order)
        return jet if self.weights is None else jet * self.weights

    def pointwise(self, parameters: Array) -> Array:
        return self._weighted_terms(parameters, 0)[()] + self.constant

    @np.errstate(all="ignore")
    def derivatives(self, parameters: Array) -> tuple[Array, Array]:
        scores = row_scores(self._weighted_terms(parameters[None], 1), self.equations, self.n_extra)
        return scores, self.evaluate(parameters[None]).information[0]
