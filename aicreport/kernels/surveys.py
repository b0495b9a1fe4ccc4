"""The likelihood of sites that were each visited several times, with imperfect detection.

With logits ζ of detection, a site's log-likelihood is Σ yζ plus a function of its state's
predictors and of s = Σ log(1 + exp ζ), where exp(-s) is the chance that every visit misses an
animal. Only that function differs between occupancy and abundance.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from . import Array
from .jets import Jet
from .links import LARGEST_EXPONENT, LOGIT, softplus
from .objective import Equation, Evaluation, Outcome, RowObjective, Solutions
from .products import Products
from .sums import BLOCK_CELLS, arguments_of, level_start, spans_of
from .survey_counts import Overlaps

START_RANGE = (0.02, 0.9)  # of a chance at the start, which keeps it off a plateau
OTHER_DETECTIONS = (0.25, 2.0)  # multiples of the starting odds of detection, for other starts
START_ALPHA, START_INFLATION = 0.5, 0.2
# An animal is seen on a visit with less than this chance only if abundance is running off.
LEAST_DETECTION = 1e-6


@dataclass(eq=False)
class Histories:
    """What was seen: ``y`` is data sets by visits, and ``sites`` gives each visit's site."""

    y: Array
    sites: Array

    @cached_property
    def per_site(self) -> Array:
        return np.bincount(self.sites)

    @cached_property
    def _membership(self) -> Any:
        return site_sums(self.sites, np.ones((len(self.sites), 1)))

    def summed(self, values: Array) -> Array:
        """Over each site's visits, which are the last axis."""
        return np.ascontiguousarray((self._membership @ values.T).T)

    @cached_property
    def unseen(self) -> Array:
        return self.summed(self.y) == 0

    @cached_property
    def overlaps(self) -> Overlaps:
        return Overlaps(self.y, self.sites)


def site_sums(sites: Array, design: Array) -> Any:
    """A sparse matrix that sums over each site's visits, weighted by each column in turn."""
    from scipy.sparse import csc_array

    (n_visits, width), n_sites = design.shape, sites.max() + 1
    rows = sites[:, None] + n_sites * np.arange(width)
    cells = design.ravel(), rows.ravel(), width * np.arange(n_visits + 1)
    return csc_array(cells, (width * n_sites, n_visits)).tocsr()


class _Terms(NamedTuple):
    """Of some models: the logit and chance of detection on each visit, and each site's jet."""

    logits: Array
    chances: Array
    jet: Jet


@dataclass(eq=False)
class RepeatedSurveys(RowObjective):
    """The rows are sites. The last equation is of detection, and has a row for each visit.

    If ``redrawn``, the histories hold several data sets, and what is passed as a model's
    ``counts`` is the position of its data set.
    """

    histories: Histories
    equations: Sequence[Equation] = ()
    redrawn: bool = field(default=False, kw_only=True)

    def site_terms(self, arguments: list[Array], samples: Array) -> Jet:
        """The function of the state's predictors, of s, and of any extra parameter."""
        raise NotImplementedError

    def levels(self, detection: float) -> list[float]:
        """A level for each argument that suits this chance of detection."""
        raise NotImplementedError

    def usual_detection(self) -> float:
        """A rough estimate of the chance of detection."""
        raise NotImplementedError

    def draw_states(self, arguments: Sequence[Array], nsim: int, rng: np.random.Generator) -> Array:
        """How many there are to detect: simulations by sites."""
        raise NotImplementedError

    @property
    def n_extra(self) -> int:
        return 0

    @property
    def n_bounded(self) -> int:
        return self._spans[-1].stop

    def with_equations(self, equations: Sequence[Equation]) -> Self:
        return replace(self, equations=equations)

    def start(self) -> Array:
        return self._start_at(1.0)

    def restarts(self) -> Sequence[Array]:
        return [] if self.redrawn else [self._start_at(odds) for odds in OTHER_DETECTIONS]

    def _start_at(self, multiple: float) -> Array:
        odds = multiple * math.exp(_start_logit(self.usual_detection()))
        levels = self.levels(odds / (1 + odds))
        coefficients = [level_start(*pair) for pair in zip(self.equations, levels, strict=False)]
        return np.concatenate([*coefficients, levels[len(coefficients) :]])

    @cached_property
    def _spans(self) -> list[slice]:
        return spans_of([design.shape[1] for design, _ in self.equations] + [1] * self.n_extra)

    @cached_property
    def _detection_sums(self) -> Any:
        return site_sums(self.histories.sites, self.equations[-1].design)

    @cached_property
    def _detection_products(self) -> Products:
        columns = np.ascontiguousarray(self.equations[-1].design.T)
        return Products(columns, columns, True)

    def _terms(self, parameters: Array, samples: Array) -> _Terms:
        arguments, last = arguments_of(self.equations, parameters), len(self.equations) - 1
        logits = arguments[last] = np.minimum(arguments[last], LARGEST_EXPONENT)
        odds = np.exp(logits)
        # log1p keeps its digits where detection is nearly 0 and abundance is huge.
        arguments[last] = self.histories.summed(np.log1p(odds))
        return _Terms(logits, odds / (1 + odds), self.site_terms(arguments, samples))

    def _slopes(self, chances: Array) -> list[Array]:
        """Of each argument: (models by) its parameters by sites."""
        n_sites = len(self.histories.per_site)
        sums = (self._detection_sums @ chances.T).T
        of_s = np.ascontiguousarray(sums).reshape(len(chances), -1, n_sites)
        states = [design.T for design, _ in self.equations[:-1]]
        return [*states, of_s, *[np.ones((1, n_sites))] * self.n_extra]

    def evaluate(self, parameters: Array, counts: Array | None = None) -> Evaluation:
        size, width = parameters.shape
        total = Evaluation(np.zeros(size), np.zeros((size, width)), np.zeros((size, width, width)))
        samples = np.zeros(size, np.intp)
        if self.redrawn and counts is not None:
            samples, counts = counts[:, 0].astype(np.intp), None
        step = max(BLOCK_CELLS // len(self.histories.sites), 1)
        for models in (slice(first, first + step) for first in range(0, size, step)):
            block = Evaluation(*(part[models] for part in total))
            weights = None if counts is None else counts[models]
            self._add(block, parameters[models], samples[models], weights)
        return total

    def _add(
        self, total: Evaluation, parameters: Array, samples: Array, counts: Array | None
    ) -> None:
        logits, chances, jet = self._terms(parameters, samples)
        sites, spans, last = self.histories.sites, self._spans, len(self.equations) - 1
        y, slopes = self.histories.y[samples], self._slopes(chances)
        if counts is not None:
            jet, y = jet * counts, y * counts[:, sites]
        total.loglik[:] = jet[()].sum(1) + np.einsum("mv,mv->m", y, logits)
        total.score[:, spans[last]] = y @ self.equations[-1].design
        for key, term in jet.items():
            if len(key) == 1:
                total.score[:, spans[key[0]]] += (slopes[key[0]] @ term[..., None])[..., 0]
            elif len(key) == 2:
                left, right = key
                cells = (slopes[left] * term[:, None]) @ slopes[right].swapaxes(-1, -2)
                total.information[:, spans[left], spans[right]] = -cells
                total.information[:, spans[right], spans[left]] = -cells.swapaxes(1, 2)
        curvature = jet[last,].take(sites, axis=1) * (chances - chances * chances)
        cells = self._detection_products(curvature, len(parameters))
        total.information[:, spans[last], spans[last]] -= cells

    @np.errstate(all="ignore")
    def pointwise(self, parameters: Array) -> Array:
        logits, _, jet = self._terms(parameters, np.zeros(len(parameters), np.intp))
        return jet[()] + self.histories.summed(self.histories.y[0] * logits)

    @np.errstate(all="ignore")
    def derivatives(self, parameters: Array) -> tuple[Array, Array]:
        _, chances, jet = self._terms(parameters[None], np.zeros(1, np.intp))
        slopes = self._slopes(chances)
        scores = [(slope * jet[index,][:, None])[0] for index, slope in enumerate(slopes)]
        last = len(self.equations) - 1
        scores[last] = scores[last] + self._slopes(self.histories.y[:1])[last][0]
        return np.vstack(scores).T, self.evaluate(parameters[None]).information[0]

    def expected(self, parameters: Array) -> Array:
        """The mean response on each visit, for each row of parameters."""
        predictors = arguments_of(self.equations, parameters)[: len(self.equations)]
        state = self.mean(predictors, parameters[:, :0])
        return state.take(self.histories.sites, axis=1) * LOGIT.inverse(predictors[-1])

    def simulate(self, parameters: Array, nsim: int, rng: np.random.Generator) -> Array:
        """Simulations by visits, each with new states."""
        arguments = [argument[0] for argument in arguments_of(self.equations, parameters[None])]
        present = self.draw_states(arguments, nsim, rng).take(self.histories.sites, axis=1)
        chances = LOGIT.inverse(arguments[len(self.equations) - 1])
        return rng.binomial(present, chances).astype(float)


def _start_logit(chance: float) -> float:
    return float(LOGIT(np.clip(chance, *START_RANGE)))


def _with_absence(present: Jet, odds: Jet, unseen: Array) -> Jet:
    """A site where nothing was seen may be empty. ``odds`` are the log odds that it is."""
    against = odds - present
    either = against.through([unseen * term for term in softplus(against[()], 2)])
    return present + either - odds.through(softplus(odds[()], 2))


@dataclass(eq=False)
class Occupancy(RepeatedSurveys):
    """The first equation is the logit of the chance that a site is occupied."""

    # Of 2,054 simulated models, none of the 605 that were this precise had a higher peak.
    sure_variance = 0.2
    zero_equation = 0

    @property
    def inflated(self) -> bool:
        return True

    def site_terms(self, arguments: list[Array], samples: Array) -> Jet:
        (eta, s), unseen = arguments, self.histories.unseen[samples]
        total, chance, spread = softplus(eta, 2)
        # The chance that a site is empty, given its history, is the first derivative of this.
        either, empty, doubt = (unseen * term for term in softplus(s - eta, 2))
        occupied = 1 - empty
        first = [((), eta - total - s + either), ((0,), occupied - chance), ((1,), -occupied)]
        return Jet(2, [*first, ((0, 0), doubt - spread), ((0, 1), -doubt), ((1, 1), doubt)])

    def mean(self, predictors: Sequence[Array], extra: Array) -> Array:
        return LOGIT.inverse(predictors[0])

    def usual_detection(self) -> float:
        """The share of a site's other visits that have a detection, where one visit has."""
        histories = self.histories
        totals = histories.summed(histories.y[0])
        return totals @ (totals - 1) / max(totals @ (histories.per_site - 1), 1)

    def levels(self, detection: float) -> list[float]:
        noticed = np.mean(1 - (1 - detection) ** self.histories.per_site)
        occupancy = (1 - self.histories.unseen[0].mean()) / noticed
        return [_start_logit(occupancy), float(LOGIT(np.array(detection)))]

    def draw_states(self, arguments: Sequence[Array], nsim: int, rng: np.random.Generator) -> Array:
        return (rng.random((nsim, len(arguments[0]))) < LOGIT.inverse(arguments[0])).astype(int)


@dataclass(eq=False)
class NMixture(RepeatedSurveys):
    """The first equation is of log abundance, and any second of the logit of an empty site.

    Abundance is Poisson or, if ``dispersed``, negative binomial with log(alpha) as the extra.
    """

    dispersed: bool = False
    # Of 1,219 simulated models, none of the 314 that were this precise had a higher peak.
    sure_variance = 0.1

    @property
    def n_extra(self) -> int:
        return int(self.dispersed)

    @property
    def inflated(self) -> bool:
        return len(self.equations) > 2

    def site_terms(self, arguments: list[Array], samples: Array) -> Jet:
        last = len(self.equations) - 1
        terms = self._negative_binomial if self.dispersed else self._poisson
        present = terms(samples, arguments[0], *arguments[last:])
        if not self.inflated:
            return present
        odds = Jet.argument(1, arguments[1], 2)
        return _with_absence(present.moved([0, 2, 3]), odds, self.histories.unseen[samples])

    def _poisson(self, samples: Array, eta: Array, s: Array) -> Jet:
        value, mean, variance = self.histories.overlaps.moments(samples, eta - s)
        seen, missed = _seen_and_missed(eta, s)
        first = [((), value - seen), ((0,), mean - seen), ((1,), -mean - missed)]
        mixed = -variance - missed
        return Jet(2, [*first, ((0, 0), variance - seen), ((0, 1), mixed), ((1, 1), -mixed)])

    def _negative_binomial(self, samples: Array, eta: Array, s: Array, log_alpha: Array) -> Jet:
        seen, missed = _seen_and_missed(eta, s)
        expected = Jet.of(0, [seen] * 3, 2) + Jet.of(1, [np.zeros(1), missed, -missed], 2)
        expected[0, 1] = missed
        spread = Jet.argument(2, log_alpha, 2)
        thinning = (expected * spread.exp()).log1p()
        tilt = Jet.argument(0, eta, 2) - Jet.argument(1, s, 2) - thinning
        *of_tilt, slope, curvature, covariance = self.histories.overlaps.moments(
            samples, tilt[()], np.exp(log_alpha)
        )
        jet = tilt.through(of_tilt) + Jet.of(2, [np.zeros(1), slope, curvature], 2)
        # The sum depends on alpha both directly and through the tilt.
        crossed = [((a, 2), covariance * tilt[a,] * (1 + (a == 2))) for a in range(3)]
        return jet + Jet(2, crossed) - thinning * (spread * -1.0).exp()

    def mean(self, predictors: Sequence[Array], extra: Array) -> Array:
        return np.exp(predictors[0]) * (LOGIT.inverse(-predictors[1]) if self.inflated else 1)

    def usual_detection(self) -> float:
        """A count's variance about its site's mean is 1 - p times that mean."""
        histories, y = self.histories, self.histories.y[0]
        means = histories.summed(y) / histories.per_site
        squares = np.sum((y - means[histories.sites]) ** 2)
        return 1 - squares / (means @ (histories.per_site - 1) or 1)

    def levels(self, detection: float) -> list[float]:
        present = 1 - START_INFLATION * self.inflated
        abundance = self.histories.y[0].mean() / detection / present
        zero = [_start_logit(START_INFLATION)] * self.inflated
        extra = [math.log(START_ALPHA)] * self.dispersed
        return [math.log(abundance), *zero, float(LOGIT(np.array(detection))), *extra]

    def draw_states(self, arguments: Sequence[Array], nsim: int, rng: np.random.Generator) -> Array:
        mean = np.tile(np.exp(arguments[0]), (nsim, 1))
        if self.dispersed:
            alpha = np.exp(arguments[-1])
            mean *= rng.gamma(1 / alpha, alpha, mean.shape)
        if self.inflated:
            mean *= rng.random(mean.shape) >= LOGIT.inverse(arguments[1])
        return rng.poisson(mean)

    def finished(self, found: Solutions, counts: Array | None) -> Solutions:
        """A model whose abundance is infinite, if only at some sites, has no maximum."""
        if self.redrawn:
            return found
        design, outcome = self.equations[-1].design, found.outcome.copy()
        span, seen = self._spans[len(self.equations) - 1], self.histories.y[0] > 0
        for model in np.flatnonzero(outcome != Outcome.CONVERGED):
            drawn = seen if counts is None else seen & (counts[model, self.histories.sites] > 0)
            chances = LOGIT.inverse(design @ found.parameters[model, span])
            if np.any(chances[drawn] < LEAST_DETECTION):
                outcome[model] = Outcome.UNBOUNDED
        return found._replace(outcome=outcome)


def _seen_and_missed(eta: Array, s: Array) -> tuple[Array, Array]:
    """How many animals are expected to be seen at least once, and never."""
    return -np.exp(eta) * np.expm1(-s), np.exp(eta - s)
