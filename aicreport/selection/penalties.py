"""Criteria whose penalty is estimated from each model: TIC, NIC, EIC, QIC and exact LOO."""

from __future__ import annotations

import numpy as np

from ..errors import IncomparableModelsError, UnsupportedModelError
from ..kernels import Array
from ..model.fit import Fit, lacks, required
from ..model.protocols import Rows
from ..model.spec import Likelihood
from ..progress import progress_bar
from ..refit.leave_one_out import leverages, linear_model
from ..refit.resampling import resampler, resamples, seed_of
from .bayesian import score_posteriors
from .facts import Resampled, Scoring
from .ranking import Ranking

# Eigenvalues of an information matrix with a unit diagonal.
INDEFINITE = -1e-6  # below what numerical derivatives can give at a maximum
ALIASED = 1e-12
NOTHING_LEFT = 1e-12  # of the sum of squares, once a row is left out
MOST_FAILED = 0.1  # of resamples; with more, those that remain are a biased sample


def estimate(ranking: Ranking, nsim: int, seed: int | None) -> tuple[dict[str, Array], Scoring]:
    """Each criterion here is -2 log L plus twice an effective number of parameters."""
    name, models = ranking.criterion.name, ranking.models
    every, loglik, scoring = np.arange(len(models.examples())), ranking.scores["loglik"], Scoring()
    if name in ("WAIC", "DIC") or any(fit.draws for fit in models.examples()):
        return score_posteriors(ranking)
    if name == "QIC":
        scale, traces = quasi_likelihoods(ranking)
        loglik, effective, scoring = loglik / scale, traces / scale, Scoring(quasi_scale=scale)
    elif name == "EIC":
        chosen = seed_of(seed)
        found = np.array(list(models.each(every, lambda fit: optimism(fit, nsim, chosen))))
        effective, scoring = found[:, 0], Scoring(Resampled(nsim, chosen, int(found[:, 1].sum())))
    else:
        penalty = leave_one_out_optimism if name == "LOO" else sandwich_trace
        effective = np.array(list(models.each(every, penalty)))
    return {"loglik": loglik, "effective_k": effective, "value": 2 * (effective - loglik)}, scoring


def row_counts(fit: Fit, size: int) -> Array:
    return fit.response.counts if fit.response else np.ones(size)


def rows_of(fit: Fit) -> Rows:
    if fit.spec.serial:
        raise lacks("independent rows, as it is a time series model", "Use AICc or BIC.")
    return required(fit.rows, "log-likelihood for independent rows", "Use AICc or BIC.")


def pointwise(fit: Fit) -> Array:
    return rows_of(fit).pointwise(fit.solution().parameters)[0]


def whitened_scores(fit: Fit) -> Array:
    """Each row's scores, in parameters for which the observed information is the identity."""
    scores, information = rows_of(fit).derivatives(fit.solution().parameters[0])
    if not (np.isfinite(scores).all() and np.isfinite(information).all()):
        raise lacks("finite derivatives at its estimates", "Use AICc or EIC.")
    size = np.sqrt(np.abs(np.diag(information)))
    size[size == 0] = 1
    counts = row_counts(fit, len(scores))
    scores = scores - counts @ scores / counts.sum()  # a penalty shifts their mean from 0
    values, vectors = np.linalg.eigh(information / np.outer(size, size))
    if values.min(initial=0) < INDEFINITE:
        raise lacks("positive definite Hessian, as it lies on a boundary", "Use AICc or EIC.")
    kept = values > ALIASED
    return scores @ (vectors[:, kept] / np.sqrt(values[kept]) / size[:, None])


def sandwich_trace(fit: Fit) -> float:
    """tr(J⁻¹K): J is the information of what was maximised, and K the scatter of the scores."""
    scores = whitened_scores(fit)
    return float(row_counts(fit, len(scores)) @ np.einsum("ij,ij->i", scores, scores))


def leave_one_out_optimism(fit: Fit) -> float:
    """The log-likelihood less that of each row under the estimates from all other rows."""
    rows_of(fit)
    glm = required(
        linear_model(fit.refitter),
        "exact leave-one-out likelihood, which needs a linear model",
        "Use TIC or EIC, or pass posterior draws.",
    )
    (residuals, spare), counts = leverages(glm), glm.counts
    squares = glm.weights * residuals**2
    rest = counts @ squares - squares / spare
    if rest.min() <= NOTHING_LEFT * (counts @ squares):
        raise UnsupportedModelError(
            "leaving out one row leaves the variance unestimable. Use AICc."
        )
    variance = rest / (counts.sum() - 1)
    held_out = (np.log(glm.weights / (2 * np.pi * variance)) - squares / spare**2 / variance) / 2
    return fit.loglik - counts @ held_out


def optimism(fit: Fit, nsim: int, seed: int) -> tuple[float, int]:
    """EIC's estimate of it, and how many refits failed. Every model sees the same resamples."""
    original, refitter, found = pointwise(fit), resampler(fit), []
    frequencies, known = row_counts(fit, len(original)), ~fit.solution().unknown[0]
    with progress_bar(nsim, "resamples", True) as bar, np.errstate(all="ignore"):
        for counts in resamples(frequencies, None, nsim, seed, refitter.batch):
            refits = refitter.fit(counts=counts)
            on_original = rows_of(fit).pointwise(refits.parameters) @ frequencies
            # The term that is added and subtracted has mean zero, and most of the variance.
            gaps = refits.loglik - counts @ original + fit.loglik - on_original
            found.append(gaps[refits.ranked & ~refits.unknown[:, known].any(1) & np.isfinite(gaps)])
            bar.update(len(counts))
    values = np.concatenate(found)
    if (failed := nsim - len(values)) > MOST_FAILED * nsim:
        raise UnsupportedModelError(
            f"it could not be refitted to {failed} of {nsim} resamples, as happens with rare "
            "factor levels or separation. Pool those levels, or use TIC or AICc."
        )
    return float(values.mean()), failed


def _variance_function(fit: Fit) -> object:
    return fit.spec.family, fit.spec.fixed_dispersion, fit.spec.variant


def quasi_likelihoods(ranking: Ranking) -> tuple[float, Array]:
    """The scale, which is that of the largest model, and Pan's trace for each at unit scale."""
    fits, models = ranking.models.examples(), ranking.models
    for at, fit in enumerate(fits):
        if fit.spec.likelihood is not Likelihood.QUASI:
            raise UnsupportedModelError(
                f"Model {models.name(at)!r}: QIC is only for GEE fits. Rank this one by AICc."
            )
        if _variance_function(fit) != _variance_function(fits[0]):
            raise IncomparableModelsError(
                f"Models {models.name(0)!r} and {models.name(at)!r} have different variance "
                "functions, whose quasi-likelihoods are not comparable. Use one family."
            )
    parts = [fit.quasi for fit in fits if fit.quasi]
    largest = max(range(len(fits)), key=lambda at: (fits[at].k, fits[at].loglik))
    return parts[largest].scale, np.array([part.trace for part in parts])
