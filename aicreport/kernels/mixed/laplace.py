"""Generalised linear mixed models, by the Laplace approximation."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .. import Array
from ..basis import Frames
from ..density import Density
from ..newton import Peaks
from ..objective import Equation, Evaluation, Outcome, Solutions
from ..rows import DensityModel, RowModel
from ..sums import arguments_of
from .ascent import Ascent
from .elimination import Elimination
from .modes import Modes, ModeSearch
from .objective import MixedObjective, axes_of
from .structure import RandomStructure, applied
from .surface import SHORTEST, Slope, differenced, slope_of

MEMORY_CELLS = 2_000_000  # models times rows, whose modes are remembered between steps
FIRST_SD = 0.5  # on a log or logit scale
ROUGH = 1e-3  # a difference in log-likelihood that is not rounding
BATCH_CELLS = 24_000  # arrays of this size stay in the processor's cache
# How far the modes may be from their place. What is left is corrected to first order, but a
# score that is to be differenced needs more.
LOOSE, TIGHT = 1e-5, 1e-8
SPIKE = 1e-3  # if steps this short fail, the climb is on a spike and not near a peak
LEAST_INFORMATION = 0.01  # of a row, below which tempering bends it smoothly towards zero


@dataclass(eq=False)
class LaplaceMixed(DensityModel, MixedObjective):
    """The random effects are in the first equation. After the coefficients come the density's
    extra parameters, and then those of the effects' covariances."""

    structure: RandomStructure
    density: Density
    y: Array
    equations: Sequence[Equation] = ()
    weights: Array | None = None
    precisions: Array | None = None

    @property
    def n_extra(self) -> int:
        return self.n_constants + self.structure.size

    def with_equations(self, equations: Sequence[Equation]) -> Self:
        return replace(self, equations=equations)

    def _at(self, levels: Sequence[float]) -> Array:
        return np.concatenate([self.at_levels(levels), self.structure.independent(FIRST_SD)])

    def start(self) -> Array:
        return self._at(self.density.start(self.y))

    def restarts(self) -> Sequence[Array]:
        return [self._at(levels) for levels in self.other_levels()]

    def without_effects(self) -> RowModel:
        return RowModel(self.density, self.y, self.equations, None, self.weights, self.precisions)

    def arguments(self, parameters: Array) -> list[Array]:
        """The density's, without the random effects."""
        fixed = parameters[:, : self.width + self.n_constants]
        return self.with_precisions(arguments_of(self.equations, fixed))

    def search(self, parameters: Array) -> ModeSearch:
        roots = [self.unit * root for root in self.structure.roots(self.variances(parameters))]
        arguments = self.arguments(parameters)
        return ModeSearch(
            self.structure, self.density, self.y, self.weights, arguments, roots, self.unit
        )

    @np.errstate(all="ignore")
    def at_modes(self, parameters: Array) -> tuple[Array, Elimination]:
        modes = self.search(parameters[None]).run(None, TIGHT)
        return modes.effects[0], modes.elimination

    def evaluate(self, parameters: Array, counts: Array | None = None) -> Evaluation:
        size, count = parameters.shape
        every = np.broadcast_to(np.eye(count), (size, count, count))
        slope, information = differenced(
            Approximation(self, counts), parameters, every, np.arange(size), None
        )
        return Evaluation(slope.loglik, slope.score, information)

    def optimise(
        self, frames: Frames, start: Array, counts: Array | None, guess: Array | None
    ) -> Peaks:
        most = max(MEMORY_CELLS // len(self.y), 1)
        parts = [
            self._optimise(
                frames.take(models),
                start[models],
                None if counts is None else counts[models],
                guess,
            )
            for models in (slice(first, first + most) for first in range(0, len(start), most))
        ]
        return Peaks(*map(np.concatenate, zip(*parts, strict=True)))

    def _optimise(
        self, frames: Frames, start: Array, counts: Array | None, guess: Array | None
    ) -> Peaks:
        axes, every = axes_of(frames), np.arange(len(start))
        surface = Approximation(self, counts)
        optimum = Ascent(surface, start, axes, every, guess, rugged=bool(self.vanishing)).run()
        if self.inflated and len(spiked := every[~optimum.converged]):
            surface = Approximation(self, counts, tempered=True)
            neutral = frames.projected(np.tile(self.start(), (len(start), 1)))
            tempered = Ascent(surface, neutral[spiked], axes[spiked], spiked, None).run()
            for part, other in zip(optimum, tempered, strict=True):
                part[spiked] = other
        return self.peaks(frames, optimum, np.full(len(start), np.inf))

    def finished(self, solutions: Solutions, counts: Array | None) -> Solutions:
        """A zero-inflated model is rough if its plain approximation is not what was maximised."""
        solutions = super().finished(solutions, counts)
        if not self.inflated:
            return solutions
        every = np.arange(len(solutions.loglik))
        plain = slope_of(Approximation(self, counts), solutions.parameters, every, None).loglik
        rough = solutions.ranked & (np.abs(plain - solutions.loglik) > ROUGH)
        return solutions._replace(outcome=np.where(rough, Outcome.ROUGH.value, solutions.outcome))


class Approximation:
    """``counts`` says, for each model, how often each row's outermost group occurs.

    A zero that may be an extra one can have negative information. Where that cancels the prior's,
    the approximation rises without limit. A ``tempered`` one counts no row's as negative.
    """

    def __init__(self, model: LaplaceMixed, counts: Array | None, tempered: bool = False) -> None:
        self.model, self.counts, self.tempered = model, counts, tempered
        self.structure = structure = model.structure
        cells = structure.n_rows + structure.n_products // 2
        self.batch = max(BATCH_CELLS // cells, 1)
        self.shortest = SPIKE if model.inflated and not tempered else SHORTEST
        self.cells = 3 * cells  # a point takes several evaluations of the density

    def needs_information(self, points: Array) -> Array:
        return np.ones(len(points), bool)

    def slope(self, points: Array, models: Array, memory: Array | None, precise: bool) -> Slope:
        structure, search = self.structure, self.model.search(points)
        counts = None if self.counts is None else self.counts[models]
        near = precise and memory is not None
        modes = search.run(memory, TIGHT if precise else LOOSE, counts, near)
        determinant, share = self._determinant(modes, counts)
        slopes, covariance = determinant.reverse()
        leverage = structure.row_variances(covariance) * (share / 2)
        # The modes maximise the joint density, so their movement matters only to the determinant.
        pulls = applied(structure.summing, leverage * modes.jet[0, 0, 0])
        adjoint, scaled_adjoint = modes.elimination.solve(pulls)
        moved = applied(structure.design, adjoint + modes.step)
        scores = [
            self._score(modes, argument, leverage, moved, counts)
            for argument in range(len(search.arguments))
        ]
        by_root = self._by_root(modes, scaled_adjoint, slopes, counts)
        scores.append(structure.score(self.model.variances(points), by_root) * self.model.unit)
        loglik = self._joint(modes, pulls, counts) - determinant.log_det / 2
        return Slope(
            np.where(modes.converged, loglik, -np.inf), np.concatenate(scores, axis=1), modes.memory
        )

    def _determinant(self, modes: Modes, counts: Array | None) -> tuple[Elimination, Array | float]:
        """Also the derivative of the information that it counts, by each row's own."""
        if not self.tempered:
            return modes.elimination, 1.0
        information = -modes.jet[0, 0]
        share = np.exp(np.minimum(information / LEAST_INFORMATION - 1, 0))
        products = self.structure.products(share * np.maximum(information, LEAST_INFORMATION))
        return Elimination(self.structure, products, modes.elimination.roots, counts), share

    def _joint(self, modes: Modes, pulls: Array, counts: Array | None) -> Array:
        """The log joint density, with what the modes' last step would do to the determinant."""
        by_row, by_effect = modes.jet[()], pulls * modes.step - modes.effects * modes.scaled / 2
        if counts is None:
            return by_row.sum(1) + self.model.constant.sum() + by_effect.sum(1)
        by_effect *= self.structure.by_effect(counts)
        return ((by_row + self.model.constant) * counts).sum(1) + by_effect.sum(1)

    def _score(
        self, modes: Modes, argument: int, leverage: Array, moved: Array, counts: Array | None
    ) -> Array:
        """Of the parameters behind one argument of the density."""
        jet, equations = modes.jet, self.model.equations
        by_row = jet[0, argument] * moved
        by_row += jet[argument,]
        by_row += leverage * jet[0, 0, argument]
        if counts is not None:
            by_row *= counts
        return (
            by_row @ equations[argument].design
            if argument < len(equations)
            else by_row.sum(1)[:, None]
        )

    def _by_root(
        self, modes: Modes, scaled_adjoint: Array, slopes: list[Array], counts: Array | None
    ) -> list[Array]:
        """Derivatives by each term's root; ``slopes`` are half the log determinant's."""
        structure, scaled = self.structure, modes.scaled + modes.scaled_step
        counted = scaled if counts is None else scaled * structure.by_effect(counts)
        other, by_term = scaled + 2 * scaled_adjoint, []
        for term, slope in enumerate(slopes):
            both = structure.of_term(counted, term) @ structure.of_term(other, term).swapaxes(1, 2)
            by_term.append((both + both.swapaxes(1, 2)) @ modes.elimination.roots[term] / 2 - slope)
        return by_term
