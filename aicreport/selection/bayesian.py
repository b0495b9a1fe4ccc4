"""DIC, WAIC and PSIS-LOO, from draws of the pointwise log-likelihood."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import UnsupportedModelError, import_extra
from ..kernels import Array
from ..render.words import named, sentence

if TYPE_CHECKING:
    from .table import Ranking


def score_posteriors(ranking: Ranking) -> dict[str, Array]:
    name, models = ranking.criterion.name, ranking.models
    fits = models.examples()
    for at, fit in enumerate(fits):
        if fit.likelihood != "posterior":
            raise UnsupportedModelError(
                f"Model {models.name(at)!r}: {name} needs posterior draws of the pointwise "
                "log-likelihood. Pass an ArviZ object or an array, or rank this fit by AICc."
            )
    sources: list[Any] = [fit.source for fit in fits]
    ranking.details["bayesian"] = True
    if name == "DIC":
        return _dic(ranking, sources)
    found = [(_waic if name == "WAIC" else _loo)(source) for source in sources]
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
    if name == "WAIC":
        doubtful, problem = worst > 0.4, "a posterior variance of the log-likelihood above 0.4"
    else:
        scores["pareto_k"] = worst
        limit = min(1 - 1 / np.log10(min(source.n_draws for source in sources)), 0.7)
        doubtful, problem = worst > limit, f"a Pareto 𝑘 above {limit:.2f}"
    if doubtful.any():
        subject = named(models.names(np.flatnonzero(doubtful)))
        note = f"{name} may be unreliable for {subject}, as some observations have {problem}."
        ranking.notes.append(sentence(note))
        ranking.details["warning"] = note
    return scores


def _error(rows: Array) -> float:
    """The standard error of a sum of pointwise values, on the deviance scale."""
    return 2 * float(np.sqrt(len(rows) * np.var(rows, ddof=1)))


def _waic(source: Any) -> tuple[Array, Array]:
    # Not ArviZ's: its version 1 has no WAIC, and version 0 divides by S where loo uses S - 1.
    return source.log_predictive - source.variance, source.variance


def _loo(source: Any) -> tuple[Array, Array]:
    arviz = import_extra("arviz", "arviz", "bayes")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the table carries the diagnostics
        data, efficiency = source.for_arviz(arviz)
        found = arviz.loo(data, pointwise=True, reff=efficiency)
    pointwise = found.elpd_i if hasattr(found, "elpd_i") else found.loo_i  # renamed in ArviZ 1
    return np.ravel(pointwise), np.ravel(found.pareto_k)


def _dic(ranking: Ranking, sources: list[Any]) -> dict[str, Array]:
    totals = [source.draws.sum(-1).ravel() for source in sources]
    mean = np.array([total.mean() for total in totals])
    if all(source.at_mean is not None for source in sources):
        form = "mean deviance less the deviance at the posterior mean (pD)"
        effective = 2 * (np.array([source.at_mean for source in sources]) - mean)
    else:
        form = "half the posterior variance of the deviance (pV)"
        effective = np.array([2 * total.var(ddof=1) for total in totals])
    ranking.details["form"] = form
    ranking.notes.append(
        f"𝐾 is {'the ' * form.startswith('mean')}{form}; LL is the posterior mean."
    )
    jacobian = ranking.scores["loglik"] - [fit.loglik for fit in ranking.models.examples()]
    return {"value": effective - 2 * (mean + jacobian), "K": effective, "loglik": mean + jacobian}
