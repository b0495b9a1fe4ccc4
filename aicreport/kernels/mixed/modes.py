"""The random effects that maximise the joint density, by Newton steps for a batch of models."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .. import Array
from ..density import Density
from ..jets import Jet
from .elimination import Elimination
from .structure import RandomStructure, applied

MOST_STEPS = 120
LONGEST = 3.0  # step in an effect; a longer one can overflow an exponential
SAFE = 0.25  # a Newton step this short needs no check that the density rose
SHORTEST = 1e-3  # a step is not halved beyond this, where the rise may be lost in rounding


class Modes(NamedTuple):
    """``scaled`` is ``effects`` times their inverse covariance, which exists even if that does not.

    ``step`` and ``scaled_step`` are the next Newton step, which is too short to be worth taking.
    """

    effects: Array
    scaled: Array
    step: Array
    scaled_step: Array
    jet: Jet  # of the third order, times the weights
    elimination: Elimination
    converged: Array
    memory: Array  # each row's information and then its working score


class ModeSearch:
    """``arguments`` are the density's without the effects; ``roots`` are the terms' own."""

    def __init__(
        self,
        structure: RandomStructure,
        density: Density,
        y: Array,
        weights: Array | None,
        arguments: Sequence[Array],
        roots: Sequence[Array],
        unit: float,
    ) -> None:
        self.structure, self.density, self.y, self.weights = structure, density, y, weights
        self.arguments, self.roots, self.unit = arguments, roots, unit

    def run(
        self,
        memory: Array | None,
        tolerance: float,
        counts: Array | None = None,
        near: bool = False,
    ) -> Modes:
        """``near`` says that the memory is from so near a point that no step should be needed."""
        structure = self.structure
        effects, scaled = self._first(memory)
        eta, jet = self._at(effects, near)
        if (
            memory is not None
            and not np.isfinite(height := self._height(jet, effects, scaled)).all()
        ):
            effects[~np.isfinite(height)] = scaled[~np.isfinite(height)] = 0
            eta, jet = self._at(effects, False)
        for turn in range(MOST_STEPS):
            information, elimination, concave = self._eliminated(jet, counts)
            step, scaled_step = elimination.solve(applied(structure.summing, jet[0,]) - scaled)
            length = np.abs(step).max(1) / self.unit
            longest = np.fmax.reduce(length)  # a model that has failed holds up no other
            if not longest > tolerance or turn == MOST_STEPS - 1:
                break
            if longest > SAFE or not concave.all():
                jet = jet if jet.order < 3 else self._at(effects, False)[1]
                effects, scaled, eta, jet = self._rise(jet, effects, scaled, step, scaled_step)
            else:
                effects, scaled = effects + step, scaled + scaled_step
                eta, jet = self._at(effects, longest**2 < tolerance)
        if jet.order < 3:
            jet = self._at(effects, True)[1]
        memory = np.concatenate([information, jet[0,] + information * eta], axis=1)
        converged = concave & (length <= tolerance)
        return Modes(effects, scaled, step, scaled_step, jet, elimination, converged, memory)

    def _first(self, memory: Array | None) -> Sequence[Array]:
        """The modes of the quadratic approximation that was made at another point."""
        structure, fixed = self.structure, self.arguments[0]
        if memory is None:
            return [np.zeros((len(fixed), structure.n_effects)) for _ in range(2)]
        information, working = memory[:, : structure.n_rows], memory[:, structure.n_rows :]
        elimination = Elimination(structure, structure.products(information), self.roots)
        return elimination.solve(applied(structure.summing, working - information * fixed))

    def _at(self, effects: Array, whole: bool) -> tuple[Array, Jet]:
        eta = applied(self.structure.design, effects)
        eta += self.arguments[0]
        arguments = [eta, *self.arguments[1:]]
        jet = (
            self.density.log(self.y, arguments, 3)
            if whole
            else self.density.along(self.y, arguments)
        )
        return eta, jet if self.weights is None else jet * self.weights

    def _height(self, jet: Jet, effects: Array, scaled: Array) -> Array:
        return jet[()].sum(1) - (effects * scaled).sum(1) / 2

    def _eliminated(self, jet: Jet, counts: Array | None) -> tuple[Array, Elimination, Array]:
        """Where the joint density is not concave, rows that curve upwards count as flat."""
        structure = self.structure
        information = np.negative(jet[0, 0], out=np.empty(self.arguments[0].shape))
        elimination = Elimination(structure, structure.products(information), self.roots, counts)
        concave = ~np.isnan(elimination.log_det)
        if not concave.all():
            information[~concave] = np.maximum(information[~concave], 0)
            elimination = Elimination(
                structure, structure.products(information), self.roots, counts
            )
        return information, elimination, concave

    def _rise(
        self, jet: Jet, effects: Array, scaled: Array, step: Array, scaled_step: Array
    ) -> tuple[Array, Array, Array, Jet]:
        """Take as much of each step as makes the joint density rise."""
        before, length = (
            self._height(jet, effects, scaled),
            np.abs(step).max(1, keepdims=True) / self.unit,
        )
        share = np.minimum(LONGEST / length, 1)
        while True:
            moved = effects + share * step, scaled + share * scaled_step
            eta, jet = self._at(moved[0], False)
            fell = ~(self._height(jet, *moved) >= before) & (share * length > SHORTEST)[:, 0]
            if not fell.any():
                return *moved, eta, jet
            share[fell] /= 2
