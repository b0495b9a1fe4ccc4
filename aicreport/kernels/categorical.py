"""Multinomial and ordered responses, coded 0, 1, 2, ..."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Self

import numpy as np

from . import Array
from .jets import Jet
from .links import CAUCHIT, LOGIT, LinkFunction, as_link
from .objective import Equation, Evaluation, RowObjective
from .sums import Sums, arguments_of, level_start, row_scores

# A difference of two distribution functions below this may have lost digits, if both are near 1.
SMALL_CHANCE = 1e-5


@dataclass(eq=False)
class Multinomial(RowObjective):
    """Each equation is the log odds of a later category against the first."""

    codes: Array
    equations: Sequence[Equation] = ()
    counts: Array | None = None
    n_extra = 0

    def with_equations(self, equations: Sequence[Equation]) -> Self:
        return replace(self, equations=equations)

    @cached_property
    def _chosen(self) -> Array:
        return (np.arange(1, len(self.equations) + 1)[:, None] == self.codes).astype(float)

    def start(self) -> Array:
        first, *others = np.log(_totals(self.codes, self.counts, len(self.equations) + 1))
        pairs = zip(self.equations, others, strict=True)
        return np.concatenate([level_start(equation, own - first) for equation, own in pairs])

    def _terms(self, rows: slice, etas: list[Array]) -> Jet:
        log_total, chances = _softmax(etas)
        jet = Jet(2, [((), -log_total)])
        for at, chosen in enumerate(self._chosen[:, rows]):
            jet[()] += chosen * etas[at]
            jet[at,] = chosen - chances[at]
            jet[at, at] = chances[at] * (chances[at] - 1)
            jet.update({(other, at): chances[other] * chances[at] for other in range(at)})
        return jet

    @cached_property
    def _sums(self) -> Sums:
        return Sums(self.equations, counts=self.counts)

    def evaluate(self, parameters: Array, counts: Array | None = None) -> Evaluation:
        return self._sums(self._terms, parameters, counts)

    def mean(self, predictors: Sequence[Array], extra: Array) -> Array:
        return multinomial_chances(predictors)

    def pointwise(self, parameters: Array) -> Array:
        return self._terms(slice(None), arguments_of(self.equations, parameters))[()]

    def derivatives(self, parameters: Array) -> tuple[Array, Array]:
        jet = self._terms(slice(None), arguments_of(self.equations, parameters[None]))
        return row_scores(jet, self.equations, 0), self.evaluate(parameters[None]).information[0]


def multinomial_chances(predictors: Sequence[Array]) -> Array:
    """The chance of each category, along a last axis."""
    log_total, chances = _softmax(predictors)
    return np.stack([np.exp(-log_total), *chances], axis=-1)


def _softmax(etas: Sequence[Array]) -> tuple[Array, list[Array]]:
    top = reduce(np.maximum, etas, np.zeros(1))
    odds = [np.exp(eta - top) for eta in etas]
    total = sum(odds, np.exp(-top))
    return np.log(total) + top, [each / total for each in odds]


def _totals(codes: Array, counts: Array | None, n_categories: int) -> Array:
    return np.maximum(np.bincount(codes.astype(np.intp), counts, n_categories), 0.5)


@dataclass(eq=False)
class Ordered(RowObjective):
    """The chance of a category or less is ``distribution.inverse(threshold - eta)``.

    The extras are the first threshold, and then the logs of the gaps between thresholds.
    """

    codes: Array
    equations: Sequence[Equation] = ()
    distribution: LinkFunction = LOGIT
    counts: Array | None = None
    n_bounded = 0

    def __post_init__(self) -> None:
        self.distribution = as_link(self.distribution)

    @property
    def n_extra(self) -> int:
        return int(self.codes.max())

    def with_equations(self, equations: Sequence[Equation]) -> Self:
        return replace(self, equations=equations)

    def centres(self) -> Array:
        return self.equations[0].design.mean(0, keepdims=True)

    def start(self) -> Array:
        design, offset = self.equations[0]
        extra = marginal_thresholds(self.distribution, self.codes, self.counts, self.n_extra + 1)
        extra[0] += 0 if offset is None else offset.mean()
        return np.concatenate([np.zeros(design.shape[1]), extra])

    def restarts(self) -> Sequence[Array]:
        if self.distribution != CAUCHIT:
            return ()
        start, design = self.start(), self.equations[0].design
        scores = (self.codes - self.codes.mean()) / self.codes.std()
        start[: design.shape[1]] = level_start(Equation(design), 3 * scores)
        return [start]

    @cached_property
    def _ends(self) -> list[Equation]:
        """Each row's upper and lower threshold less its predictor, as linear in both."""
        design, offset = self.equations[0]
        cuts = np.arange(self.n_extra)[:, None]
        return [
            Equation(np.vstack([-design.T, cuts == end]).T, None if offset is None else -offset)
            for end in (self.codes, self.codes - 1)
        ]

    @cached_property
    def _sums(self) -> Sums:
        return Sums(self._ends, counts=self.counts)

    @cached_property
    def _bounded(self) -> Array:
        """Whether each row has an upper, and a lower, threshold."""
        return np.array([self.codes < self.n_extra, self.codes > 0], dtype=float)

    def _terms(self, rows: slice, ends: list[Array]) -> Jet:
        chance, upper, lower = category_chances(self.distribution, ends, self._bounded[:, rows], 2)
        rise, fall = upper[0], lower[0]
        jet = Jet(2, [((), np.log(chance)), ((0,), rise), ((1,), fall), ((0, 1), -rise * fall)])
        jet[0, 0], jet[1, 1] = upper[1] - rise * rise, lower[1] - fall * fall
        return jet

    def _linear(self, parameters: Array) -> tuple[Array, Array]:
        """The coefficients and thresholds, once for each end, and their Jacobian."""
        width = self.equations[0].design.shape[1]
        linear = np.hstack([parameters[:, :width], thresholds(parameters[:, width:])])
        chain = np.eye(linear.shape[1])
        chain[width:, width:] = np.tri(self.n_extra)
        slopes = np.ones_like(linear)
        slopes[:, width + 1 :] = np.exp(parameters[:, width + 1 :])
        return np.hstack([linear, linear]), np.vstack([chain, chain]) * slopes[:, None]

    def evaluate(self, parameters: Array, counts: Array | None = None) -> Evaluation:
        linear, jacobian = self._linear(parameters)
        loglik, score, information = self._sums(self._terms, linear, counts)
        score = (score[:, None] @ jacobian)[:, 0]
        information = jacobian.transpose(0, 2, 1) @ information @ jacobian
        gaps = np.arange(self.equations[0].design.shape[1] + 1, parameters.shape[1])
        information[:, gaps, gaps] -= score[:, gaps]
        return Evaluation(loglik, score, information)

    def mean(self, predictors: Sequence[Array], extra: Array) -> Array:
        return ordered_chances(self.distribution, predictors[0], thresholds(extra)[:, None])

    def pointwise(self, parameters: Array) -> Array:
        return self._terms(slice(None), arguments_of(self._ends, self._linear(parameters)[0]))[()]

    def derivatives(self, parameters: Array) -> tuple[Array, Array]:
        linear, jacobian = self._linear(parameters[None])
        jet = self._terms(slice(None), arguments_of(self._ends, linear))
        information = self.evaluate(parameters[None]).information[0]
        return row_scores(jet, self._ends, 0) @ jacobian[0], information


def thresholds(extra: Array) -> Array:
    """From the extra parameters of an ordered model."""
    return np.concatenate([extra[..., :1], np.exp(extra[..., 1:])], axis=-1).cumsum(-1)


def marginal_thresholds(link: LinkFunction, codes: Array, counts: Array | None, size: int) -> Array:
    """The extra parameters that reproduce the shares of ``size`` categories."""
    shares = _totals(codes, counts, size).cumsum()
    cuts = link(shares[:-1] / shares[-1])
    return np.concatenate([cuts[:1], np.log(np.diff(cuts))])


def ordered_chances(link: LinkFunction, eta: Array, cuts: Array) -> Array:
    """The chance of each category, along a last axis, which ``cuts`` has too."""
    return np.diff(link.inverse(cuts - eta[..., None]), axis=-1, prepend=0, append=1)


def category_chances(
    link: LinkFunction, ends: Sequence[Array], bounded: Array, order: int
) -> tuple[Array, list[Array], list[Array]]:
    """The chance between each row's two ends, and its derivatives by each end, divided by it.

    ``bounded`` says whether each row has an upper, and a lower, end.
    """
    capped, floored = bounded
    upper, lower = (link.means(end, order) for end in ends)
    chance = upper[0] * capped + (1 - capped) - lower[0] * floored
    if (small := chance < SMALL_CHANCE).any():
        cells = np.nonzero(small & (lower[0] * floored > 0.5))
        top, bottom = (np.exp(link.log_complements(end[cells], 0)[0]) for end in ends)
        chance[cells] = bottom - top * capped[cells[-1]]
    above, below = capped / chance, -floored / chance
    return chance, [slope * above for slope in upper[1:]], [slope * below for slope in lower[1:]]
