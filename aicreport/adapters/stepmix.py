"""StepMix's latent class and profile models, whose own K includes empty categories."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from scipy.cluster.vq import kmeans2

from ..errors import FailedFitError, UnsupportedModelError
from ..kernels import Array
from ..model.fit import Fit
from ..model.response import Extra, codes_of, is_whole
from ..model.spec import Measure
from ..quiet import quietly
from .facts import (
    column_names,
    counted,
    fit_arguments,
    joint_response,
    other_data,
    require_fitted,
    shortfall_notes,
)
from .mixtures import (
    EM_TOLERANCE,
    FLOOR,
    MOST_STEPS,
    Entropy,
    classes,
    collapsed,
    mixture_spec,
    require_spread,
)

SAME_SCORE = 1e-6  # relative, which allows for single precision
RARE = 10  # a count that some row of a tally is below, and few survey weights are
MISWEIGHTED = ("gaussian_tied", "covariate")
KINDS = {
    Measure.MASS: "latent class",
    Measure.DENSITY: "latent profile",
    Measure.UNKNOWN: "finite mixture",
}
Items = tuple[Any, Array]  # one distribution, and the columns that it describes


def read(result: Any, data: Any = None) -> Fit:
    require_fitted(hasattr(result, "weights_"))
    given = fit_arguments(data, ("X", "Y", "sample_weight"))
    if "Y" in given and result.n_steps > 1:
        raise UnsupportedModelError(
            "a stepwise fit does not maximise the joint likelihood. Pass X alone, to compare "
            "measurement models, or refit with n_steps=1."
        )
    model, (x, y, counts) = copy.deepcopy(result), _arrays(result, given)
    blocks = [*_blocks(model._mm, x), *(() if y is None else _blocks(model._sm, y))]
    _require_binary(blocks)
    if np.any(counts != 1):
        _require_counts(blocks, counts)
    with quietly():
        before, loglik, probabilities = _maximise(model, blocks, x, y, counts)
    outcomes = [block for block in blocks if block[0].model_str != "covariate"]
    measures = {Measure.MASS if _is_discrete(each) else Measure.DENSITY for each, _ in outcomes}
    measure = measures.pop() if len(measures) == 1 else Measure.UNKNOWN
    values = np.column_stack([_recoded(*block) for block in outcomes])
    names = column_names(given["X"]) if values.shape == x.shape else None
    answered = ~np.isnan(np.column_stack([items for _, items in outcomes])).all(1) & (counts > 0)
    values, counts, probabilities = values[answered], counts[answered], probabilities[answered]
    return counted(
        {
            "class proportions": (result.n_components - 1) * (len(outcomes) == len(blocks)),
            "parameters within classes": sum(_n_parameters(*block) for block in blocks),
        },
        loglik=loglik,
        nobs=counts.sum(),
        kind=KINDS[measure],
        label=classes(result.n_components, "class", "classes"),
        spec=mixture_spec(measure),
        response=joint_response(
            values, names, extras={Extra.FREQUENCIES: counts} if np.any(counts != 1) else {}
        ),
        notes=shortfall_notes(loglik - before),
        software="stepmix",
        statistics=Entropy.of(probabilities, counts),
    )


def _arrays(result: Any, given: dict[str, Any]) -> tuple[Array, Array | None, Array]:
    """Checked against the scores that StepMix recorded at the end of each of its runs."""
    try:
        x, y = (
            np.array(given[key], float).reshape(len(given[key]), -1) if key in given else None
            for key in "XY"
        )
        assert x is not None
        counts = np.array(given.get("sample_weight", np.ones(len(x))), dtype=float)
        with quietly():
            score = copy.deepcopy(result).score(x, y, counts)
    except (TypeError, ValueError, IndexError, AttributeError) as error:
        raise other_data() from error
    if not np.isclose(result.lower_bound_buffer_, score, SAME_SCORE, 0).any():
        raise other_data(" (with Y, they are the tuple (X, Y))")
    return x, y, counts


def _blocks(emission: Any, values: Array) -> Iterator[Items]:
    if not hasattr(emission, "models"):
        yield emission, values
        return
    parts = np.split(values, np.cumsum(emission.columns_per_model)[:-1], axis=1)
    yield from zip(emission.models.values(), parts, strict=True)


def _is_discrete(emission: Any) -> bool:
    return "pis" in emission.parameters


def _maximise(
    model: Any, blocks: list[Items], x: Array, y: Array | None, counts: Array
) -> tuple[float, float, Array]:
    """Carry on its EM. Return the log-likelihood before and after, and the class probabilities."""

    def ascended(probabilities: Array) -> tuple[float, Array]:
        level = -np.inf
        for _ in range(MOST_STEPS):
            try:
                model._m_step(x, probabilities, y, counts)
            except ValueError as error:
                raise collapsed() from error
            mean, logs = model._e_step(x, y, counts)
            last, level, probabilities = level, float(mean * counts.sum()), np.exp(logs)
            if not abs(level - last) > EM_TOLERANCE:
                break
        for emission, values in blocks:
            if (spreads := emission.get_parameters().get("covariances")) is not None:
                kind = getattr(emission, "covariance_type", "diag")
                require_spread(spreads, kind, np.nanvar(values, axis=0))
        return level, probabilities

    mean, logs = model._e_step(x, y, counts)
    for emission, values in blocks:
        if hasattr(emission, "reg_covar"):
            emission.reg_covar = FLOOR * np.nanvar(values, axis=0).min()
    peaks = [ascended(np.exp(logs))]
    # StepMix starts every class at the mean of the data, where EM can stay.
    profiles = [values for emission, values in blocks if "means" in emission.get_parameters()]
    for start in _clusterings(np.hstack(profiles), model.n_components) if profiles else ():
        with suppress(FailedFitError):
            peaks.append(ascended(start))
    return float(mean * counts.sum()), *max(peaks, key=lambda peak: peak[0])


def _clusterings(values: Array, size: int) -> Iterator[Array]:
    """Memberships by k-means: of the standardised items, and of the least normal one alone."""
    standard = np.nan_to_num((values - np.nanmean(values, 0)) / np.nanstd(values, 0))
    # Skewness squared less kurtosis is greatest for two separate groups.
    bimodal = np.argmax(np.mean(standard**3, 0) ** 2 - np.mean(standard**4, 0))
    for items in (standard, standard[:, [bimodal]])[: min(2, standard.shape[1])]:
        labels = kmeans2(items, size, minit="++", rng=0)[1]
        if len(np.unique(labels)) == size > 1:
            yield np.eye(size)[labels]


def _require_counts(blocks: list[Items], weights: Array) -> None:
    """A tally has some rare rows, unless it is of so few categories that most patterns occur."""
    rows = np.nan_to_num(np.hstack([values for _, values in blocks]), nan=np.inf)
    patterns = math.prod(len(np.unique(item)) for item in rows.T)
    is_table = len(np.unique(rows, axis=0)) == len(rows) >= patterns / 2
    is_table &= all(_is_discrete(emission) for emission, _ in blocks)
    if not is_whole(weights) or not (is_table or weights[weights > 0].min() < RARE):
        raise UnsupportedModelError(
            "with sampling weights it has no likelihood, only an estimating equation. Refit it "
            "without them or, if they are counts of identical rows, with each row repeated."
        )
    if any(emission.model_str in MISWEIGHTED for emission, _ in blocks):
        raise UnsupportedModelError(
            "StepMix does not apply weights to all of a tied or covariate model's estimates. Refit "
            "it with each row repeated."
        )


def _require_binary(blocks: list[Items]) -> None:
    for emission, values in blocks:
        if emission.model_str.startswith("binary") and np.any(values * (1 - values) < 0):
            raise UnsupportedModelError(
                "its binary items are not all 0 or 1. Recode them, or use "
                "measurement='categorical'."
            )


def _n_parameters(emission: Any, values: Array) -> int:
    if not getattr(emission, "integer_codes", False):
        return int(emission.n_parameters)
    return emission.n_components * sum(len(np.unique(v[~np.isnan(v)])) - 1 for v in values.T)


def _recoded(emission: Any, values: Array) -> Array:
    """Categories numbered from 0, so that their codes do not matter."""
    return np.column_stack([codes_of(v) for v in values.T]) if _is_discrete(emission) else values
