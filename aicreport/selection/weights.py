"""Model weights that are chosen to predict well, rather than taken from a criterion."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..errors import AicReportError, IncomparableModelsError, naming
from ..kernels import Array
from ..model.fit import lacks, required
from ..refit.leave_one_out import held_out_means
from .bayesian import psis_loo
from .facts import Weighting
from .rows import response_of

if TYPE_CHECKING:
    from .ranking import Ranking

MOST_MODELS = 5_000
NO_WEIGHT = 1e-9  # what an optimiser leaves of a weight of zero


def optimal_weights(ranking: Ranking) -> Array:
    size, models = len(ranking.scores["value"]), ranking.models
    if size > MOST_MODELS:
        raise AicReportError(
            f"{ranking.weighting.value} weights take at most {MOST_MODELS:,} models, and there "
            f"are {size:,}. Pass table.head(n) or a sub-table."
        )
    if unpaired := models.comparison.unpaired:
        raise IncomparableModelsError(
            f"Model {models.name(min(unpaired))!r}: its rows cannot be paired with the others', "
            "so their predictions cannot be combined. Fit the models to the same rows in one order."
        )
    weigh = jackknife if ranking.weighting is Weighting.JACKKNIFE else stacking
    weights = weigh(ranking, size)
    weights = np.where(weights < NO_WEIGHT, 0.0, weights)
    return weights / weights.sum()


def jackknife(ranking: Ranking, size: int) -> Array:
    """Hansen and Racine's (2012): the least leave-one-out squared error of the average."""
    models = ranking.models
    if scales := models.comparison.scales:
        raise IncomparableModelsError(
            f"Model {models.name(min(scales))!r}: its response is on another scale or coded "
            "differently, so its errors cannot be combined with the others'. Use one response."
        )
    fits, errors = models.examples(), []
    groups = [f.response.clusters for f in fits if f.response and f.response.clusters is not None]
    for at in range(size):
        fit, (refitter, columns) = fits[0 if models.searched else at], models.replica(at)
        response = response_of(fit)
        with naming(models.name(at)):
            if fit.spec.counts_events:
                raise lacks("mean response, as it has no intercept", "Use AICc weights.")
            # A plain model beside mixed ones must also do without the row's group.
            clusters = groups[0] if groups and response.clusters is None else response.clusters
            means = held_out_means(refitter, columns, response.counts, clusters)
        trials = response.trials
        error = (response.values / trials - means) * np.sqrt(trials * response.counts)
        errors.append(error[models.comparison.orders.get(at, slice(None))])
    return least_on_simplex(np.column_stack(errors))


def least_on_simplex(errors: Array) -> Array:
    """The weights, summing to 1, for which ``errors @ weights`` is shortest.

    The non-negative solution of errors @ u = 0 with sum(u) = 1, in least squares, is a multiple of
    them: for any total of u, its direction minimises the same length.
    """
    from scipy.optimize import nnls

    factor = np.linalg.qr(errors / np.linalg.norm(errors, axis=0).min(), mode="r")
    system = np.vstack([factor, np.ones(errors.shape[1])])
    found = nnls(system, np.eye(len(system))[-1], maxiter=100 * errors.shape[1])[0]
    return found / found.sum()


def stacking(ranking: Ranking, size: int) -> Array:
    """Yao and others' (2018): the greatest leave-one-out log density of the mixture."""
    models, rows = ranking.models, []
    for at in range(size):
        with naming(models.name(at)):
            draws = required(
                models.fit(at).draws, "posterior draws to stack", "Use weights='jackknife'."
            )
        rows.append(models.comparison.on_one_scale(at, psis_loo(draws)[0]))
    return best_mixture(np.column_stack(rows))


def best_mixture(log_densities: Array) -> Array:
    """Without the constraint that they sum to 1, mean(log(Pw)) - sum(w) peaks at the weights."""
    from scipy.optimize import minimize

    densities = np.exp(log_densities - log_densities.max(1, keepdims=True))
    size = densities.shape[1]

    def loss(weights: Array) -> tuple[float, Array]:
        mixture = densities @ weights + np.finfo(float).tiny
        return weights.sum() - np.log(mixture).mean(), 1 - (densities.T / mixture).mean(1)

    options = {"ftol": np.finfo(float).eps, "gtol": NO_WEIGHT}
    bounds = [(NO_WEIGHT / 10, 1)] * size
    return minimize(loss, np.full(size, 1 / size), jac=True, bounds=bounds, options=options).x
