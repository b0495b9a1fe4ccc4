"""StepMix's latent class and profile models, whose own K includes empty categories."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.cluster.vq import kmeans2

from ..errors import UnsupportedModelError
from ..kernels import Array
from ..model.fit import Fit
from ..model.response import Extra, codes_of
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
    BLURRED,
    FLOOR,
    MOST_STEPS,
    SETTLED,
    Entropy,
    classes,
    collapsed,
    mixture_spec,
    require_spread,
)

SAME_SCORE = 1e-6  # relative, which allows for single precision
KINDS = {
    Measure.MASS: "latent class",
    Measure.DENSITY: "latent profile",
    Measure.UNKNOWN: "finite mixture",
}
Block = tuple[Any, Array]  # one distribution, and the columns that it describes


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
    with quietly():
        before, loglik, probabilities = _maximise(model, blocks, x, y, counts)
    outcomes = [block for block in blocks if block[0].model_str != "covariate"]
    measures = {Measure.MASS if _is_discrete(each) else Measure.DENSITY for each, _ in outcomes}
    measure = measures.pop() if len(measures) == 1 else Measure.UNKNOWN
    values = np.column_stack([_recoded(*block) for block in outcomes])
    names = column_names(given["X"]) if values.shape == x.shape else None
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
            values, names, extras={Extra.FREQUENCIES: counts} if "sample_weight" in given else {}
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


def _blocks(emission: Any, values: Array) -> Iterator[Block]:
    if not hasattr(emission, "models"):
        yield emission, values
        return
    parts = np.split(values, np.cumsum(emission.columns_per_model)[:-1], axis=1)
    yield from zip(emission.models.values(), parts, strict=True)


def _is_discrete(emission: Any) -> bool:
    return "pis" in emission.parameters


def _maximise(
    model: Any, blocks: list[Block], x: Array, y: Array | None, counts: Array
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
            if not abs(level - last) > SETTLED:
                break
        for emission, values in blocks:
            if (spreads := emission.get_parameters().get("covariances")) is not None:
                kind = getattr(emission, "covariance_type", "diag")
                require_spread(spreads, kind, np.nanvar(values, axis=0))
        return level, probabilities

    mean, logs = model._e_step(x, y, counts)
    starts = [np.exp(logs)]
    for emission, values in blocks:
        if hasattr(emission, "reg_covar"):
            least = np.nanvar(values, axis=0).min()
            if emission.reg_covar > BLURRED * least:
                starts.append(_clustered(values, model.n_components))
            emission.reg_covar = FLOOR * least
    return float(mean * counts.sum()), *max(map(ascended, starts), key=lambda each: each[0])


def _clustered(values: Array, size: int) -> Array:
    standard = np.nan_to_num((values - np.nanmean(values, 0)) / np.nanstd(values, 0))
    return np.eye(size)[kmeans2(standard, size, minit="++", rng=0)[1]]


def _require_binary(blocks: list[Block]) -> None:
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
