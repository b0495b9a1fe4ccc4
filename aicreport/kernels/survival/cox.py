"""Cox's partial likelihood."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from .. import Array
from ..objective import Equation, Evaluation, InfluenceObjective
from ..products import Products
from .risk import RiskSets, group_means

BLOCK_CELLS = 2**16  # of models by columns by rows, which then stay in the processor's cache


class Shares(NamedTuple):
    """For each risk set, sums over its d events.

    Under Efron's method the k-th event faces the set's risk less a share f = k / d of the risk of
    those that fail, which leaves a share r of it. Under Breslow's, f is 0 and r is 1.
    """

    log: Array  # of r, summed over the sets too
    first: Array  # of 1 / r
    second: Array  # of 1 / r²
    tied: Sequence[Array] = ()  # of f / r, f / r² and f² / r², unless f is always 0

    def pull(self, mean: Array, failing: Array) -> Array:
        """The sum, over a set's events, of the mean design that each faces divided by r."""
        pull = self.second[:, None] * mean
        if self.tied:
            pull -= self.tied[1][:, None] * failing
        return pull

    def tied_pull(self, mean: Array, failing: Array) -> Array:
        """The same, with each term multiplied by f."""
        pull = self.tied[1][:, None] * mean
        pull -= self.tied[2][:, None] * failing
        return pull


def efron_shares(events: Array, failing: Array, squares: bool) -> Shares:
    """``failing`` is the share of each set's risk that fails. The sums of squares are optional."""
    # Each first event faces the whole set, so only the others need terms of their own.
    several = np.flatnonzero(events > 1)
    exact = events.take(several)
    whole = np.ceil(exact)
    extra = whole.astype(np.intp) - 1
    sets, run = np.repeat(several, extra), np.repeat(np.arange(len(several)), extra)
    share = (np.arange(1, len(run) + 1) - (np.cumsum(extra) - extra)[run]) / whole[run]
    rest, weight = 1 - share * failing.take(sets), (exact / whole)[run]
    ratio = share / rest

    def total(terms: Array) -> Array:
        return np.bincount(sets, terms * weight, events.size).reshape(events.shape)

    log = np.bincount(sets // events.shape[1], np.log(rest) * weight, len(events))
    tied = [total(ratio)]
    first = events + failing * tied[0]  # since 1 / r = 1 + failing * f / r
    if not squares:
        return Shares(log, first, first, tied)
    square = total(ratio * ratio)
    tied += [tied[0] + failing * square, square]
    return Shares(log, first, first + failing * tied[1], tied)


class Curves(NamedTuple):
    """Models by rows by times."""

    estimate: Array
    gradient: Array  # with a last axis of coefficients
    variance: Array  # what the baseline hazard adds to that of the coefficients


class Risks(NamedTuple):
    """Of a batch of models."""

    eta: Array  # less `top`, which keeps the risks finite
    top: Array
    rows: Array  # each row's risk, times its count
    total: Array  # of each risk set
    events: Array  # in each risk set
    shares: Shares


class Cox(InfluenceObjective):
    """A row is at risk after its entry, as in R, or from it on if ``closed``, as in statsmodels."""

    n_extra = 0
    equations: Sequence[Equation] = ()

    def __init__(
        self,
        time: Array,
        event: Array,
        equations: Sequence[Equation],
        *,
        efron: bool,
        strata: Array | None = None,
        entry: Array | None = None,
        counts: Array | None = None,
        closed: bool = False,
    ) -> None:
        self.equations, self.efron, self.counts = equations, efron, counts
        self.labels, self.strata = np.zeros(1), np.zeros(len(time), np.intp)
        if strata is not None:
            self.labels, self.strata = np.unique(strata, return_inverse=True)
        self.sets = RiskSets(np.asarray(time), np.asarray(event), self.strata, entry, closed)

    def with_equations(self, equations: Sequence[Equation]) -> Self:
        other = copy.copy(self)
        other.equations = equations
        for cached in ("_columns", "_products"):
            vars(other).pop(cached, None)
        return other

    def centres(self) -> Array:
        design = self.equations[0].design
        if len(self.labels) == 1:
            return design.mean(0, keepdims=True)
        return group_means(design, self.strata)

    def start(self) -> Array:
        return np.zeros(self.equations[0].design.shape[1])

    def mean(self, predictors: Sequence[Array], extra: Array) -> Array:
        """The relative hazard."""
        return np.exp(predictors[0])

    @cached_property
    def _columns(self) -> Array:
        return np.ascontiguousarray((self.equations[0].design - self.centres())[self.sets.order].T)

    @cached_property
    def _products(self) -> Products:
        return Products(self._columns, self._columns, True)

    def _sorted(self, counts: Array | None) -> Array:
        counts = self.counts if counts is None else counts
        if counts is None:
            return np.ones((1, len(self.strata)))
        return np.atleast_2d(counts).take(self.sets.order, axis=1)

    def _risks(self, parameters: Array, counts: Array, squares: bool = True) -> Risks:
        sets, offset, eta = self.sets, self.equations[0].offset, parameters @ self._columns
        if offset is not None:
            eta += offset[sets.order]
        top = eta.max(1, keepdims=True)
        eta -= top
        rows, events = np.exp(eta) * counts, sets.failing(counts)
        total = sets.at_risk(rows) + (events == 0)
        shares = Shares(np.zeros(1), events, events)
        if self.efron and events.max(initial=0) > 1:
            shares = efron_shares(
                np.broadcast_to(events, total.shape), sets.failing(rows) / total, squares
            )
        return Risks(eta, top, rows, total, events, shares)

    def _means(self, risks: Risks) -> tuple[Array, Array]:
        """The design's mean over each set, and the part of it from the rows that fail there."""
        weighted, inverse = risks.rows[:, None] * self._columns, 1 / risks.total[:, None]
        mean = self.sets.at_risk(weighted)
        mean *= inverse
        return mean, self.sets.failing(weighted) * inverse if risks.shares.tied else mean

    def _hazards(self, first: Array, tied: Array | None) -> Array:
        """Each row's sum over its risk sets, less its part in the one where it fails."""
        return self.sets.exposure(first) - (0 if tied is None else self.sets.own(tied))

    def _blocks(self, parameters: Array, counts: Array | None) -> Iterator[tuple[Array, Array]]:
        counts = self._sorted(counts)
        step = max(BLOCK_CELLS // max(self._columns.size, len(self.strata)), 1)
        for own in (slice(at, at + step) for at in range(0, len(parameters), step)):
            yield parameters[own], counts[own] if len(counts) > 1 else counts

    def _slope(self, risks: Risks, counts: Array) -> tuple[Array, Array, Array]:
        """Also each row's expected number of events."""
        eta, _, rows, total, events, shares = risks
        observed, tied = counts * self.sets.event, shares.tied
        expected = rows * self._hazards(shares.first / total, tied[0] / total if tied else None)
        loglik = (observed * eta).sum(1) - (events * np.log(total)).sum(1) - shares.log
        return loglik, (observed - expected) @ self._columns.T, expected

    def loglik_and_score(
        self, parameters: Array, counts: Array | None = None
    ) -> tuple[Array, Array]:
        """The log-likelihood and the score, at less than half the cost of `evaluate`."""
        blocks = self._blocks(parameters, counts)
        found = [self._slope(self._risks(*each, squares=False), each[1]) for each in blocks]
        return np.concatenate([each[0] for each in found]), np.vstack([each[1] for each in found])

    def evaluate(self, parameters: Array, counts: Array | None = None) -> Evaluation:
        found = [
            self._evaluate(*each, len(parameters)) for each in self._blocks(parameters, counts)
        ]
        return Evaluation(*(np.concatenate(part) for part in zip(*found, strict=True)))

    def _evaluate(self, parameters: Array, counts: Array, n_models: int) -> Evaluation:
        risks = self._risks(parameters, counts)
        loglik, score, expected = self._slope(risks, counts)
        shares, (mean, failing) = risks.shares, self._means(risks)
        information = self._products(expected, n_models)
        information -= shares.pull(mean, failing) @ mean.transpose(0, 2, 1)
        if shares.tied:
            information += shares.tied_pull(mean, failing) @ failing.transpose(0, 2, 1)
        return Evaluation(loglik, score, information)

    def expected(self, parameters: Array) -> Array:
        """Each row's cumulative hazard, at one vector of parameters."""
        counts = self._sorted(None)
        expected = self._slope(self._risks(parameters[None], counts), counts)[2] / counts
        return expected[0, np.argsort(self.sets.order)]

    def over_time(self, parameters: Array, weights: Array) -> tuple[Array, Array]:
        """Each risk set's score, and the information when the sets have these weights."""
        counts = self._sorted(None)
        risks = self._risks(parameters[None], counts)
        (_, _, rows, total, _, shares), (mean, failing) = risks, self._means(risks)
        tied = shares.tied[0] * weights / total if shares.tied else None
        expected = rows * self._hazards(shares.first * weights / total, tied)
        scores = self.sets.failing(counts * self._columns) - shares.first * mean[0]
        information = self._products(expected, 1)
        information -= (weights * shares.pull(mean, failing)) @ mean.transpose(0, 2, 1)
        if shares.tied:
            scores += shares.tied[0] * failing[0]
            information += (weights * shares.tied_pull(mean, failing)) @ failing.transpose(0, 2, 1)
        return scores.T, information[0]

    def baseline(self, parameters: Array) -> tuple[Array, Array]:
        """Each row's risk, and the cumulative hazard of a risk of 1 at each risk set."""
        risks = self._risks(parameters[None], self._sorted(None))
        hazard = self.sets.accumulated(risks.shares.first / risks.total)[0, :-1]
        return np.exp(risks.eta[0, np.argsort(self.sets.order)]), hazard

    def influence_scores(self, parameters: Array) -> Array:
        sets, risks = self.sets, self._risks(parameters[None], self._sorted(None))
        (eta, _, _, total, events, shares), (mean, failing) = risks, self._means(risks)
        tied, centre = shares.tied, shares.first * mean
        hazard = self._hazards(shares.first / total, tied[0] / total if tied else None)
        pull = shares.pull(mean, failing) / total
        pull = self._hazards(pull, shares.tied_pull(mean, failing) / total if tied else None)
        if tied:
            centre = centre - tied[0] * failing
        own = self._columns * sets.event - sets.own(centre / np.where(events > 0, events, 1))
        residuals = own - np.exp(eta) * (self._columns * hazard - pull)
        return residuals[0].T[np.argsort(sets.order)]

    def survival(
        self,
        parameters: Array,
        new: Equation,
        times: Array,
        strata: Array | None = None,
    ) -> Curves:
        """The chance that each new row outlives each time. ``strata`` must be among the fit's."""
        codes = np.zeros(len(new.design), np.intp)
        if strata is not None:
            codes = np.searchsorted(self.labels, strata)
        centres = self.centres()
        if len(centres) > 1:
            centres = centres[np.unique(self.strata, return_index=True)[1]]
        design, latest = new.design - centres[codes], self._latest(codes, np.asarray(times))
        offset = 0.0 if new.offset is None else new.offset
        curves = [self._curves(beta, design, offset, latest) for beta in parameters]
        return Curves(*(np.array(part) for part in zip(*curves, strict=True)))

    def _latest(self, codes: Array, times: Array) -> Array:
        """The last risk set of each row's stratum by each time, or -1."""
        latest = np.empty((len(codes), len(times)), np.intp)
        for code in np.unique(codes):
            own = np.flatnonzero(self.sets.strata == code)
            passed = np.searchsorted(self.sets.times[own], times, "right")
            latest[codes == code] = np.append(-1, own)[passed]
        return latest

    def _curves(self, beta: Array, design: Array, offset: Array | float, latest: Array) -> Curves:
        risks = self._risks(beta[None], self._sorted(None))
        (_, top, _, total, _, shares), (mean, failing) = risks, self._means(risks)
        hazard, spread, pull = (
            self.sets.accumulated(each / total)[0].T[latest]
            for each in (shares.first, shares.second / total, shares.pull(mean, failing))
        )
        risk = np.exp(design @ beta + offset - top[0])[:, None]
        estimate = np.exp(-risk * hazard)
        gradient = (estimate * risk)[..., None] * (pull - hazard[..., None] * design[:, None])
        return Curves(estimate, gradient, (estimate * risk) ** 2 * spread)
