"""DIC, WAIC and PSIS-LOO, from draws of the pointwise log-likelihood."""

from __future__ import annotations

import warnings

import numpy as np

from ..errors import UnsupportedModelError, import_extra
from ..kernels import Array
from ..model.draws import LeaveOneOut, Posterior
from ..quiet import own_filters
from .facts import Doubt, Scoring
from .ranking import Ranking

# The limits of Vehtari, Gelman and Gabry (2017), above which each estimate is unreliable.
MOST_VARIANCE, MOST_PARETO_K = 0.4, 0.7


def score_posteriors(ranking: Ranking) -> tuple[dict[str, Array], Scoring]:
    name, models = ranking.criterion.name, ranking.models
    fits = models.examples()
    for at, fit in enumerate(fits):
        if fit.draws is None or (name != "LOO" and isinstance(fit.draws, LeaveOneOut)):
            raise UnsupportedModelError(
                f"Model {models.name(at)!r}: {name} needs posterior draws of the pointwise "
                "log-likelihood. Pass an ArviZ object or an array, or use another criterion."
            )
    sources = [fit.draws for fit in fits if fit.draws]
    whole = [source for source in sources if isinstance(source, Posterior)]
    if name == "DIC":
        return _dic(ranking, whole)
    found = list(map(_waic, whole) if name == "WAIC" else map(psis_loo, sources))
    comparison = models.comparison
    rows = [comparison.on_one_scale(at, elpd) for at, (elpd, _) in enumerate(found)]
    elpd = np.array([each.sum() for each in rows])
    best = int(elpd.argmax())

    def difference_error(at: int) -> float:
        paired = len(rows[at]) == len(rows[best]) and not {at, best} & comparison.unpaired
        return _error(rows[at] - rows[best]) if paired else np.nan

    scores = {
        "value": -2 * elpd,
        "K": ranking.scores["loglik"] - elpd,
        "se": np.array([_error(each) for each in rows]),
        "delta_se": np.array([difference_error(at) for at in range(len(rows))]),
    }
    worst = np.array([diagnostic.max() for _, diagnostic in found])
    limit = MOST_VARIANCE
    if name != "WAIC":
        scores["pareto_k"] = worst
        limit = min(1 - 1 / np.log10(min(source.n_draws for source in sources)), MOST_PARETO_K)
    doubtful = np.flatnonzero(worst > limit).tolist()
    return scores, Scoring(bayesian=True, doubt=Doubt(doubtful, limit) if doubtful else None)


def _error(rows: Array) -> float:
    """The standard error of a sum of pointwise values, on the deviance scale."""
    return 2 * float(np.sqrt(len(rows) * np.var(rows, ddof=1)))


def _waic(source: Posterior) -> tuple[Array, Array]:
    # Not ArviZ's: its version 1 has no WAIC, and version 0 divides by S where loo uses S - 1.
    return source.log_predictive - source.variance, source.variance


def psis_loo(source: Posterior | LeaveOneOut) -> tuple[Array, Array]:
    if isinstance(source, LeaveOneOut):
        return source.elpd, source.pareto_k
    arviz = import_extra("arviz", "arviz", "bayes")
    with own_filters():
        warnings.simplefilter("ignore")  # the table carries the diagnostics
        data, efficiency = source.for_arviz(arviz)
        found = arviz.loo(data, pointwise=True, reff=efficiency)
    pointwise = found.elpd_i if hasattr(found, "elpd_i") else found.loo_i  # renamed in ArviZ 1
    return np.ravel(pointwise), np.ravel(found.pareto_k)


def _dic(ranking: Ranking, sources: list[Posterior]) -> tuple[dict[str, Array], Scoring]:
    totals = [source.draws.sum(-1).ravel() for source in sources]
    mean = np.array([total.mean() for total in totals])
    at_mean = all(source.at_mean is not None for source in sources)
    if at_mean:
        effective = 2 * (np.array([source.at_mean for source in sources]) - mean)
    else:
        effective = np.array([2 * total.var(ddof=1) for total in totals])
    jacobian = ranking.scores["loglik"] - [fit.loglik for fit in ranking.models.examples()]
    scores = {"value": effective - 2 * (mean + jacobian), "K": effective, "loglik": mean + jacobian}
    return scores, Scoring(bayesian=True, at_mean=at_mean)
