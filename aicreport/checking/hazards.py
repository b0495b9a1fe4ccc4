"""The test of proportional hazards (Grambsch and Therneau 1994)."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..kernels import Array
from ..kernels.least_squares import lengths_of
from ..kernels.survival import Cox
from ..kernels.survival.risk import RiskSets
from ..model.diagnostics import Diagnostic
from ..model.response import Extra
from ..model.terms import Column
from ..regression.observations import HazardObservations
from .remedies import Remedies

FLAT = 1e-9  # an eigenvalue of the scaled information that marks a redundant coefficient


class EffectOverTime(NamedTuple):
    """For the figure: a coefficient, and its scaled Schoenfeld residuals at each event time."""

    column: Column
    estimate: float
    times: Array
    values: Array


def proportional_hazards(
    observations: HazardObservations, remedies: Remedies
) -> tuple[Diagnostic, EffectOverTime]:
    """The score test that every coefficient changes with the Kaplan–Meier estimate."""
    from scipy.special import chdtrc

    cox, beta = observations.objective, observations.parameters
    assert isinstance(cox, Cox)
    trend = _kaplan_meier(observations, cox.sets.times)
    trend -= trend.mean()
    (scores, plain), (_, crossed), (_, squared) = (cox.over_time(beta, trend**k) for k in range(3))
    sizes = lengths_of(np.sqrt(np.abs(np.diag(plain)))[None])
    plain, crossed, squared = (m / np.outer(sizes, sizes) for m in (plain, crossed, squared))
    inverse = np.linalg.pinv(plain, FLAT, hermitian=True)
    score, variance = trend @ scores / sizes, squared - crossed @ inverse @ crossed

    def test(chosen: list[int]) -> tuple[float, float]:
        values, vectors = np.linalg.eigh(variance[np.ix_(chosen, chosen)])
        statistic = np.sum((score[chosen] @ vectors)[values > FLAT] ** 2 / values[values > FLAT])
        return float(statistic), float(chdtrc(max(np.sum(values > FLAT), 1), statistic))

    columns = observations.data.mean.design.columns
    spans = {c.term: [i for i, d in enumerate(columns) if d.term == c.term] for c in columns}
    term = min(spans, key=lambda term: test(spans[term])[1])
    worst = max(spans[term], key=lambda index: test([index])[0])
    events = cox.sets.failing(observations.data.response.counts[cox.sets.order])
    scaled = scores / sizes @ inverse[worst] / sizes[worst] * events.sum() / events
    diagnostic = Diagnostic(
        "proportional_hazards", "Proportional hazards", "χ²", *test(list(range(len(columns)))),
        "non-proportional hazards", remedies.hazards(term),
        "the score test of the Schoenfeld residuals against the Kaplan–Meier estimate",
        "grambsch1994", "non-proportional hazards, most of all for {}", (term.code,),
    )  # fmt: skip
    effect = beta[worst]
    return diagnostic, EffectOverTime(columns[worst], effect, cox.sets.times, effect + scaled)


def _kaplan_meier(observations: HazardObservations, times: Array) -> Array:
    """The share of all rows that have failed before each of these event times."""
    response = observations.data.response
    one_stratum, extras = np.zeros(len(response.values), np.intp), response.extras
    sets = RiskSets(
        response.values, extras[Extra.CENSORING], one_stratum, extras.get(Extra.ENTRY),
        observations.data.closed,
    )  # fmt: skip
    counts = response.counts[sets.order]
    surviving = np.append(1.0, np.cumprod(1 - sets.failing(counts) / sets.at_risk(counts)))
    return 1 - surviving[np.searchsorted(sets.times, times)]
