"""Whether a set of likelihoods can be ranked together, and what makes them so."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..columns import words_in
from ..errors import IncomparableModelsError
from ..fit import Fit, Response
from ..kernels import Array
from .jacobian import Transform, find_transform
from .rows import Named, is_shuffle, pair_rows, response_of, same_values

MEASURES = {
    "density": "a probability density (a continuous response)",
    "mass": "a probability mass (a discrete response)",
    "mixed": "a mass at zero and a density above it",
}


@dataclass(eq=False)
class Comparison:
    """How each model's response, by position, relates to the first model's."""

    orders: dict[int, Array] = field(default_factory=dict)  # of its rows, where that differs
    unpaired: set[int] = field(default_factory=set)  # whose rows cannot be matched one by one
    scales: dict[int, int] = field(default_factory=dict)  # a number for each other coding or scale
    transforms: dict[int, Transform] = field(default_factory=dict)
    base: str = ""  # the response that the transforms are of

    def on_one_scale(self, at: int, pointwise: Array) -> Array:
        """A model's log-likelihood of each of the first model's rows, with any log-Jacobian."""
        return pointwise + self.transforms[at].log_slope if at in self.transforms else pointwise

    def log_jacobian(self, at: int, counts: Array) -> Array | float:
        """For the rows of the first model, each counted that often."""
        return counts @ self.transforms[at].log_slope if at in self.transforms else 0.0


def compare(names: Sequence[str], fits: Sequence[Fit], check: bool, same_n: bool) -> Comparison:
    models = list(zip(names, fits, strict=True))
    if check:
        _require_same_kind(models)
    comparison = _compare_responses(models, check)
    if check and same_n:
        _require_equal(
            models,
            "nobs",
            "have different sample sizes ({} and {}), so they describe different data. Fit them "
            "to the same rows, as fit_models does.",
        )
    return comparison


def _refusal(first: Named, second: Named, reason: str) -> IncomparableModelsError:
    return IncomparableModelsError(f"Models {first[0]!r} and {second[0]!r} {reason}")


def _require_equal(models: Sequence[Named], attribute: str, reason: str) -> None:
    known = [model for model in models if getattr(model[1], attribute)]
    for model in known[1:]:
        values = [getattr(fit, attribute) for _, fit in (known[0], model)]
        if values[0] != values[1]:
            raise _refusal(known[0], model, reason.format(*(MEASURES.get(v, v) for v in values)))


def _require_same_kind(models: Sequence[Named]) -> None:
    restricted = [model for model in models if model[1].likelihood == "restricted"]
    for model in models if restricted else ():
        if model[1].likelihood != "restricted" or not _same_design(restricted[0][1], model[1]):
            raise _refusal(
                restricted[0],
                model,
                "cannot be compared by REML, which needs every model fitted by REML with the "
                "same fixed effects. Refit with .fit(reml=False).",
            )
    # Ridge fits rank beside unpenalised ones wherever a criterion admits them.
    _require_equal(
        [model for model in models if model[1].likelihood != "penalised"],
        "likelihood",
        "have different kinds of likelihood: {} and {}. Rank each kind in a table of its own.",
    )
    _require_equal(
        models,
        "measure",
        "are not comparable: one likelihood is {} and the other is {}. Use distributions of "
        "one kind.",
    )
    _require_equal(
        models,
        "differencing",
        "use different differencing ({} against {}), so they describe different data. Choose "
        "the differencing first, and then compare models at that one.",
    )


def _same_design(a: Fit, b: Fit) -> bool:
    def moments(fit: Fit) -> Array:
        columns = fit.source.predictors().values()
        return np.array(sorted((column @ column, np.abs(column).sum()) for column in columns))

    ours, theirs = moments(a), moments(b)
    if ours.shape != theirs.shape or not np.allclose(ours, theirs, rtol=1e-9, atol=0):
        return False
    # Balanced dummies, or standardised variables, have equal moments but different values.
    return np.allclose(_against_response(a), _against_response(b), rtol=1e-7, atol=0)


def _against_response(fit: Fit) -> list[float]:
    ranks = np.unique(response_of(fit).values, return_inverse=True)[1] if fit.response else 0
    return sorted(
        np.sum((column + np.sin(ranks)) ** 2) for column in fit.source.predictors().values()
    )


def _compare_responses(models: Sequence[Named], check: bool) -> Comparison:
    comparison = Comparison()
    known = [at for at, (_, fit) in enumerate(models) if fit.response]
    if not known:
        return comparison
    first = models[known[0]]
    # Each distinct form of the response, with the models that use it.
    variants = [(response_of(first[1]).values, [known[0]])]
    for at in known[1:]:
        try:
            values = _paired_values(first, models[at], at, comparison)
        except IncomparableModelsError:
            if check:
                raise
            comparison.unpaired.add(at)
            if response_of(models[at][1]).name != response_of(first[1]).name:
                comparison.scales[at] = -at
            continue
        if values is variants[0][0]:
            variants[0][1].append(at)
            continue
        scale = next((i for i, (v, _) in enumerate(variants) if same_values(v, values)), None)
        if scale is None:
            scale = len(variants)
            variants.append((values, []))
        variants[scale][1].append(at)
        if scale:
            comparison.scales[at] = scale
    if len(variants) > 1:
        with suppress(*() if check else [IncomparableModelsError]):
            _reconcile(models, variants, comparison)
    return comparison


def _paired_values(first: Named, second: Named, at: int, comparison: Comparison) -> Array:
    """The second model's response, in the order of the first model's rows."""
    a, b = response_of(first[1]), response_of(second[1])
    order = pair_rows(first, second)
    values = b.values if order is None else b.values[order]
    if not (a.extras or b.extras or order is not None) and same_values(a.values, values):
        return a.values
    extras = {name: v if order is None else v[order] for name, v in b.extras.items()}
    # Counts are the same data whether or not a model knows their upper limit.
    ignored = set() if a.categorical and b.categorical else {"trials"}
    different = [
        name
        for name in sorted((a.extras.keys() | extras.keys()) - ignored)
        if name not in a.extras
        or name not in extras
        or not same_values(a.extras[name], extras[name])
    ]
    if (different or not same_values(a.values, values)) and is_shuffle(first[1], second[1]):
        comparison.unpaired.add(at)
        return a.values
    if different:
        raise _refusal(
            first,
            second,
            f"differ in their {' and '.join(different)}, so they describe different data. Give "
            "every model the same ones.",
        )
    if order is not None:
        comparison.orders[at] = order
    return values


def _reconcile(
    models: Sequence[Named], variants: list[tuple[Array, list[int]]], comparison: Comparison
) -> None:
    """Accept recodings and verified transformations of one response; refuse anything else."""
    leaders = [models[users[0]] for _, users in variants]
    responses = [response_of(fit) for _, fit in leaders]
    failed = 1
    if all(response.categorical for response in responses):
        recoded = [_is_recoding(responses[0], values) for values, _ in variants]
        if all(recoded):
            return
        failed = recoded.index(False)
    elif all(fit.measure == "density" and _has_jacobian(fit) for _, fit in leaders):
        bases = [(r.name, values) for r, (values, _) in zip(responses, variants, strict=True)]
        bases = sorted(bases + _raw_columns(responses[0]), key=lambda b: ("(" in b[0], len(b[0])))
        for attempt, (name, base) in enumerate(bases):
            others = [at for at, (v, _) in enumerate(variants) if not same_values(base, v)]
            found = {at: find_transform(base, variants[at][0]) for at in others}
            if all(found.values()):
                comparison.base = name
                for at, transform in found.items():
                    comparison.transforms |= dict.fromkeys(variants[at][1], transform)  # type: ignore[arg-type]
                return
            if not attempt:
                failed = max(next(at for at in others if not found[at]), 1)
    elif leaders[0][1].likelihood == "restricted":
        reason = "have different responses, which REML cannot compare. Refit with reml=False."
        raise _refusal(leaders[0], leaders[1], reason)
    raise _refusal(
        leaders[0],
        leaders[failed],
        f"were fitted to different response values ({responses[0].name!r} and "
        f"{responses[failed].name!r}). Only a log, square root, Box-Cox power or rescaling of a "
        "continuous response (positive, for the first three) can be corrected for. Fit one "
        "response on the same rows, as fit_models does.",
    )


def _has_jacobian(fit: Fit) -> bool:
    return (
        fit.likelihood not in ("restricted", "quasi") and "censoring" not in response_of(fit).extras
    )


def _is_recoding(response: Response, values: Array) -> bool:
    if "trials" in response.extras:
        flipped = response.extras["trials"] - values
        return same_values(response.values, values) or same_values(response.values, flipped)
    pairs = np.unique(np.column_stack([response.values, values]), axis=0)
    return len(pairs) == len(np.unique(response.values)) == len(np.unique(values))


def _raw_columns(response: Response) -> list[tuple[str, Array]]:
    """The column that a formula such as np.log(y) transforms."""
    frame = response.frame
    if not isinstance(frame, pd.DataFrame) or not frame.index.is_unique:
        return []
    numbers = frame.loc[:, frame.columns.isin(words_in(response.name))].select_dtypes("number")
    return [(str(k), v.loc[response.rows].to_numpy(dtype=float)) for k, v in numbers.items()]


def duplicates(fits: Sequence[Fit], loglik: Array, comparison: Comparison) -> list[list[int]]:
    """Groups of models that are the same model, by position."""
    order = np.argsort(loglik, kind="stable")
    close = np.diff(loglik[order]) <= 1e-9 * (1 + np.abs(loglik[order][1:]))
    groups: dict[int, list[int]] = defaultdict(list)
    leaders: list[int] = []
    for place in np.flatnonzero(close).tolist():
        if not place or not close[place - 1]:
            leaders = [int(order[place])]
        at = int(order[place + 1])
        twin = next((i for i in leaders[-20:] if _same_model(fits, i, at, comparison)), None)
        if twin is None:
            leaders.append(at)
        else:
            groups[twin].append(at)
    return [sorted([leader, *twins]) for leader, twins in groups.items()]


def _same_model(fits: Sequence[Fit], first: int, second: int, comparison: Comparison) -> bool:
    a, b = fits[first], fits[second]
    if a is b or (a.result is not None and a.result is b.result):
        return True
    if a.k != b.k or (ours := a.source.fitted()) is None or (theirs := b.source.fitted()) is None:
        return False
    if {first, second} & (comparison.unpaired | comparison.scales.keys()):
        return True
    ours, theirs = (
        values[comparison.orders[at]] if at in comparison.orders else values
        for at, values in ((first, ours), (second, theirs))
    )
    # A symmetric design gives different models the same likelihood.
    tolerance = 1e-4 * np.nanmax(np.abs(ours)) + 1e-12
    return ours.shape == theirs.shape and np.allclose(ours, theirs, 0, tolerance, equal_nan=True)
