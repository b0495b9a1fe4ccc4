"""The parametric-bootstrap test of a survey model's fit, which also estimates ĉ."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..errors import whole
from ..kernels import Array
from ..kernels.maximise import Maximiser
from ..kernels.sums import arguments_of
from ..kernels.surveys import Histories, Occupancy, RepeatedSurveys
from ..model.diagnostics import Diagnostic
from ..model.response import Visits
from ..progress import progress_bar
from ..refit.resampling import MOST_RESAMPLES

USUAL_SAMPLES = 1000
FEWEST_SAMPLES = 10
BATCH_CELLS = (
    2**18
)  # of simulated visits or animals, or of histories by sites, that are held at once
UNSTABLE = 2.0  # a coefficient of variation; that of χ² on one degree of freedom is 1.4
LARGE_C_HAT = 4.0  # the usual limit of what is put down to overdispersion
ROW_ORDER = "Each site’s visits were taken in the order of their rows."
SPARSE = "A few samples dominate the mean of χ², as expected counts are tiny, so ĉ is unreliable."
TOO_LARGE = "So large a ĉ suggests that the model is wrong, and not only overdispersed."


class FitTest(NamedTuple):
    """The χ² of the data, and of each sample that was simulated from the fit and refitted."""

    statistic: float
    simulated: Array
    of_histories: bool  # whether it is MacKenzie and Bailey's, and not that of counts
    by_row_order: bool  # whether the histories rest on the order of the data's rows

    @property
    def pvalue(self) -> float:
        return (1 + int(np.sum(self.simulated >= self.statistic))) / (1 + len(self.simulated))

    @property
    def c_hat(self) -> float:
        return self.statistic / float(self.simulated.mean())

    @property
    def method(self) -> str:
        subject = "the frequencies of detection histories" if self.of_histories else "the counts"
        samples = f"{len(self.simulated):,} samples"
        return f"a parametric bootstrap of Pearson’s χ² for {subject}, with {samples}"

    @property
    def cautions(self) -> list[str]:
        applies = {
            ROW_ORDER: self.by_row_order,
            SPARSE: self.simulated.std() > UNSTABLE * self.simulated.mean(),
            TOO_LARGE: self.c_hat > LARGE_C_HAT,
        }
        return [caution for caution in applies if applies[caution]]

    @property
    def citation(self) -> str:
        return "mackenzie2004" if self.of_histories else ""


@dataclass(eq=False)
class ParametricBootstrap:
    objective: RepeatedSurveys
    parameters: Array
    visits: Visits

    def run(self, nsim: int | None, generator: np.random.Generator) -> list[Diagnostic]:
        test = self.test(nsim, generator)
        remedy = (
            "Look for a missing covariate of either part. If the misfit remains, pass "
            "c_hat=c_hat(fit) to aictab or dredge."
        )
        detail = f"χ² = {test.statistic:,.2f}, ĉ = {test.c_hat:.2f}"
        return [
            Diagnostic(
                "goodness_of_fit", "Goodness of fit", "χ²", test.statistic, test.pvalue,
                "lack of fit", remedy, test.method, test.citation, detail=detail,
            )
        ]  # fmt: skip

    @np.errstate(all="ignore")
    def test(self, nsim: int | None, generator: np.random.Generator) -> FitTest:
        nsim = whole(
            "nsim", USUAL_SAMPLES if nsim is None else nsim, FEWEST_SAMPLES, MOST_RESAMPLES
        )
        objective, observed = self.objective, self.objective.histories
        batch, simulated = max(BATCH_CELLS // int(np.maximum(observed.y, 1).sum()), 1), []
        with progress_bar(nsim, "samples", True) as bar:
            for done in range(0, nsim, batch):
                y = objective.simulate(self.parameters, min(batch, nsim - done), generator)
                simulated.append(self._chi_squared(y, self._refitted(y)))
                bar.update(len(y))
        statistic = float(self._chi_squared(observed.y, self.parameters[None])[0])
        of_histories = isinstance(objective, Occupancy)
        unordered = of_histories and not self.visits.numbered
        return FitTest(statistic, np.concatenate(simulated), of_histories, unordered)

    def _refitted(self, y: Array) -> Array:
        """Estimates at a limit are kept, since their fitted values are finite."""
        observed = self.objective.histories
        histories = Histories(np.vstack([observed.y, y]), observed.sites)
        redrawn = replace(self.objective, histories=histories, redrawn=True)
        samples = np.arange(1.0, len(y) + 1)[:, None]
        return Maximiser(redrawn, self.parameters).fit(None, samples).parameters

    def _chi_squared(self, y: Array, parameters: Array) -> Array:
        if not isinstance(self.objective, Occupancy):
            expected = self.objective.expected(parameters)
            return np.where(y == expected, 0, (y - expected) ** 2 / expected).sum(1)
        states, logits = arguments_of(self.objective.equations, parameters)
        total = np.zeros(len(y))
        for sites, visits in self._cohorts:
            total += _of_histories(y[:, visits], states[:, sites], logits[:, visits])
        return total

    @cached_property
    def _cohorts(self) -> list[tuple[Array, Array]]:
        """Sites that missed the same visits, each with the positions of its own in order."""
        visits = self.visits
        order = np.lexsort((visits.occasions, visits.sites))
        cohorts: dict[bytes, list[Array]] = {}
        for rows in np.split(order, np.cumsum(visits.per_site)[:-1]):
            cohorts.setdefault(visits.occasions[rows].tobytes(), []).append(rows)
        return [(visits.sites[rows[:, 0]], rows) for rows in map(np.array, cohorts.values())]


def _of_histories(y: Array, states: Array, logits: Array) -> Array:
    """Σ (O - E)² / E over every possible history, which is Σ O² / E less the number of sites.

    ``y`` and ``logits`` are samples by sites by visits.
    """
    size, n_sites, n_visits = y.shape
    if 2**n_visits <= n_sites:
        every = np.arange(2**n_visits)[:, None] >> np.arange(n_visits) & 1
        histories = np.broadcast_to(every.astype(float), (size, *every.shape))
    else:  # each site's own, so that one which O sites share is met O times
        histories = y
    never = -np.logaddexp(0, -states) - np.logaddexp(0, logits).sum(2)
    empty = np.exp(-np.logaddexp(0, states)).sum(1, keepdims=True)
    total, step = np.zeros(size), max(BATCH_CELLS // (size * n_sites), 1)
    signs, logits = (2 * y - 1).swapaxes(1, 2), logits.swapaxes(1, 2)
    for first in range(0, histories.shape[1], step):
        some = histories[:, first : first + step]
        detections = some.sum(2)
        observed = np.count_nonzero((2 * some - 1) @ signs == n_visits, axis=2)
        expected = np.exp(some @ logits + never[:, None]).sum(2) + empty * (detections == 0)
        squares = observed if histories is y else observed**2
        total += np.where(observed > 0, squares / expected, 0).sum(1)
    return total - n_sites
