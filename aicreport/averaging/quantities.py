"""The one engine behind predictions, differences, marginal means, contrasts and slopes."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Literal, cast, get_args

import numpy as np
import pandas as pd

from .. import families
from ..errors import AicReportError, IncomparableModelsError, choose, listing
from ..families.accelerated import EXPONENTIAL, WEIBULL
from ..kernels import Array
from ..kernels.links import FUNCTIONS, IDENTITY, LOG, LOGIT, Link, LinkFunction
from ..model.fit import Fit
from ..model.notes import ModelNote, Note
from ..model.protocols import CANCELLED, NewData, Shift
from ..model.response import Extra
from ..model.spec import Zeros
from ..model.terms import Role
from ..model.transformations import Transformation, transformation_of
from ..selection.combination import Combination
from ..selection.facts import Weighting
from ..selection.table import SelectionTable
from .moments import UNBOUNDED, Averages, Intervals, average, in_set_order

FAR_TAIL = 1e-11  # of a search's weight, which cannot move the answer but is most of its models
RUNAWAY = 100.0  # an SE of a log or logit that no finite estimate has
PROBABILITY, POSITIVE = (0.0, 1.0), (0.0, math.inf)
QuantityScale = Literal["response", "link", "original"]
PARTS = {
    "mean": Role.MEAN,
    "zero": Role.ZERO,
    "dispersion": Role.DISPERSION,
    "detection": Role.DETECTION,
}


def scale_named(scale: str) -> QuantityScale:
    return cast(QuantityScale, choose("scale", scale, get_args(QuantityScale)))


def part_named(part: str) -> Role:
    return PARTS[choose("part", part, PARTS)]


def sparse_rows(values: Array, columns: Array, width: int) -> Array:
    """Weights or pools that are zero but for these values in these columns of each row."""
    from scipy.sparse import csr_array

    starts = np.arange(0, columns.size + 1, columns.shape[1])
    return csr_array((values.ravel(), columns.ravel(), starts), (len(columns), width))


def differences(first: Array, second: Array, size: int) -> Array:
    """The weights that give each first row less its second, among that many rows."""
    return sparse_rows(np.tile([1.0, -1.0], len(first)), np.column_stack([first, second]), size)


@dataclass(eq=False, kw_only=True)
class Quantities:
    """Functions of each model's parameters, at stated settings.

    Attributes
    ----------
    rows
        The settings, with a column for each variable.
    pools
        Means by rows. Each mean is formed on the link scale, and then stands in for a row.
    scale
        On the link scale, the mean is the first linear predictor: that of the counts beside a
        zero part, and the log odds of each category against the first in a multinomial model.
    part
        The mean, the zero part, the dispersion or detection.
    logged, weights
        Whether to take logarithms, and then the weight of each row in each quantity. Without
        weights, each row is a quantity.
    times, offset, exposure, typical, strict
        As in `NewData`. Unless ``strict``, what cannot be estimated is NaN.
    """

    rows: pd.DataFrame
    pools: Array | None = None
    scale: QuantityScale = "response"
    part: Role = Role.MEAN
    logged: bool = False
    weights: Array | None = None
    times: Array | None = None
    offset: Shift = None
    exposure: Shift = None
    typical: bool = True
    strict: bool = False

    def __post_init__(self) -> None:
        # Predictors record here the offsets that they used.
        self.new = NewData(
            self.rows, "link" if self.scale == "link" else "response", self.offset, self.exposure,
            self.times, typical=self.typical, part=self.part, pools=self.pools, strict=self.strict,
        )  # fmt: skip

    def limits(self, fits: Sequence[Fit]) -> tuple[float, float]:
        """The range of one row's prediction."""
        if self.scale == "link":
            return UNBOUNDED
        if self.times is not None or self.part in (Role.ZERO, Role.DETECTION):
            return PROBABILITY
        if self.part is Role.DISPERSION:
            return POSITIVE
        return min(fit.spec.bounds[0] for fit in fits), max(fit.spec.bounds[1] for fit in fits)

    def bounds(self, fits: Sequence[Fit]) -> tuple[float, float]:
        """The range that the intervals are kept within."""
        return self.limits(fits) if self.weights is None and not self.logged else UNBOUNDED


def estimate(
    table: SelectionTable,
    quantities: Quantities,
    intervals: Intervals,
    containing: Collection[str] = (),
) -> Averages:
    """Work out each quantity in each model, with its error, and average over the models.

    With ``containing``, only over the models with a term that has all of those variables.
    A row that gives several predictions, as for categories, gives as many adjacent quantities.
    """
    models = table.ranking.models
    fits = models.examples(table.positions)
    _require_predictable(fits, quantities)
    quantities.new.median, quantities.new.tail = has_median_time(fits), intervals.tail
    rows = _containing(table, containing, quantities.part) if containing else that_matter(table)
    positions, deltas = in_set_order(table, rows)
    groups = _by_transformation(table, positions, quantities)
    blocks = chain.from_iterable(
        models.prediction_blocks(positions[members], quantities.new, _steps(quantities, undone))
        for undone, members in groups.items()
    )
    deltas = np.concatenate([deltas[members] for members in groups.values()])
    values = average(
        blocks, deltas, None, table.ranking.inflation, intervals, quantities.bounds(fits)
    )
    if natural := _natural_scale(fits, quantities, list(groups)):
        function, scale = natural
        ends = estimate(table, replace(quantities, scale=scale), intervals, containing)
        lower, upper = np.sort(
            _back(function, [ends.lower, ends.upper], quantities.bounds(fits)), 0
        )
        values = values._replace(lower=lower, upper=upper)
    lost = across_strata(fits, quantities) | _infinite(table, quantities, values.se)
    return _without(values, lost | ~np.isfinite(values.se))


def _infinite(table: SelectionTable, quantities: Quantities, se: Array) -> Array:
    """Which logs or logits rest on a coefficient that separation has sent to infinity."""
    if quantities.strict or not (quantities.scale == "link" or quantities.logged):
        return np.zeros(1, bool)
    runaway = se > RUNAWAY
    if runaway.any() and quantities.weights is not None:
        sizes = np.asarray(abs(quantities.weights).sum(1))
        runaway = se > RUNAWAY * np.repeat(sizes, len(se) // len(sizes))
    separated = runaway.any() and Note(ModelNote.PARTIAL_SEPARATION) in table.model_notes()
    return runaway & separated


def has_median_time(fits: Sequence[Fit]) -> bool:
    """Whether survival times are medians.

    The exponential of a Weibull model's predictor is the 63rd percentile. It is given, as in R,
    unless it would be averaged with another family's median.
    """
    timed = (fit.spec.family for fit in fits if fit.spec.link is Link.LOG_TIME)
    return any(family not in (WEIBULL, EXPONENTIAL) for family in timed)


def _natural_scale(
    fits: Sequence[Fit], quantities: Quantities, undone: Sequence[Transformation | None]
) -> tuple[LinkFunction, QuantityScale] | None:
    """A scale that the models share, where limits are formed on it and then carried back.

    Averaging does that itself for a log or a logit link.
    """
    if quantities.weights is not None or quantities.logged or len(undone) > 1:
        return None
    if undone[0] is not None:
        return undone[0].function, "response"
    spec, marginal = fits[0].spec, quantities.pools is not None and quantities.scale == "response"
    plain = spec.zeros is Zeros.ORDINARY and not spec.categorical and quantities.part is Role.MEAN
    shared = all(fit.spec.coefficient_scale == spec.coefficient_scale for fit in fits)
    if marginal and plain and shared and not quantities.new.median and spec.link in FUNCTIONS:
        formed = {PROBABILITY: LOGIT, POSITIVE: LOG}.get(quantities.bounds(fits), IDENTITY)
        return None if FUNCTIONS[spec.link] == formed else (FUNCTIONS[spec.link], "link")
    return None


def _back(function: LinkFunction, limits: Sequence[Array], bounds: tuple[float, float]) -> Array:
    """A limit beyond the range of the function is the end of the response's range."""
    with np.errstate(all="ignore"):
        ends = (-np.inf, np.inf) if bounds == UNBOUNDED else np.sort(function(np.array(bounds)))
        return function.inverse(np.clip(limits, *ends))


def _steps(quantities: Quantities, transformation: Transformation | None) -> Combination:
    return Combination(
        quantities.pools,
        transformation.function if transformation else IDENTITY,
        quantities.logged,
        quantities.weights,
        straight=quantities.scale == "link",
    )


def _without(values: Averages, lost: Array) -> Averages:
    if not lost.any():
        return values
    estimate, se, lower, upper = np.where(lost, np.nan, values[:4])
    return values._replace(estimate=estimate, se=se, lower=lower, upper=upper)


def _require_predictable(fits: Sequence[Fit], quantities: Quantities) -> None:
    if len({fit.spec.serial for fit in fits}) > 1:
        raise AicReportError("Forecasts and regression predictions cannot be averaged together.")
    if quantities.part is not Role.MEAN and quantities.times is not None:
        raise AicReportError("times= gives probabilities of survival. Leave part out.")
    require_part(fits, quantities.part)


def require_part(fits: Sequence[Fit], part: Role) -> None:
    if part is Role.MEAN:
        return
    columns = (column for fit in fits if fit.estimates for column in fit.estimates.columns)
    roles = (part, Role.HURDLE) if part is Role.ZERO else (part,)
    if not any(column.term.equation.role in roles for column in columns):
        name = part.name.lower()
        raise AicReportError(f"No model has a formula for a {name} part. Leave part out.")
    if part is Role.DISPERSION and len({fit.spec.family for fit in fits}) > 1:
        raise IncomparableModelsError(
            "Each family has its own dispersion parameter, so these cannot be averaged. Average "
            "the models of one family: table.subset(names=[...])."
        )


def that_matter(table: SelectionTable) -> Array | slice:
    if table.ranking.weighting is not Weighting.CRITERION:
        return np.flatnonzero(np.isfinite(table.weight_deltas))
    return table.reaching(1 - FAR_TAIL) if table.ranking.models.searched else slice(None)


def _containing(table: SelectionTable, variables: Collection[str], part: Role) -> Array:
    """The rows of the table whose models have these variables in one term."""
    columns, held = table.ranking.models.holdings(table.positions)
    wanted = [
        column.term.variables >= set(variables)
        and (part is Role.MEAN or column.term.equation.role is part)
        for column in columns
    ]
    deltas = np.where(held[:, wanted].any(1), table.weight_deltas, np.inf)
    if not np.isfinite(deltas).any():
        raise AicReportError(f"No model with any weight has a term in {listing(variables)}.")
    return np.flatnonzero(deltas - deltas.min() < -2 * math.log(FAR_TAIL / len(deltas)))


def transformation(fit: Fit) -> Transformation:
    """Of a response whose prediction is a median, which a transformation preserves."""
    name, spec = fit.response.name if fit.response else "", fit.spec
    symmetric = spec.family is families.GAUSSIAN and spec.link in (Link.IDENTITY, Link.UNKNOWN)
    return transformation_of(name) if symmetric or spec.quantile else Transformation(name)


def _by_transformation(
    table: SelectionTable, positions: Array, quantities: Quantities
) -> dict[Transformation | None, Array | slice]:
    """Which of the models at these positions need each transformation undone."""
    if quantities.scale != "original":
        return {None: slice(None)}
    if quantities.part is not Role.MEAN:
        raise AicReportError("scale='original' is for the response. Leave scale or part out.")
    each = [transformation(fit) for fit in table.ranking.models.examples(positions)]
    if len(originals := dict.fromkeys(undone.original for undone in each)) > 1:
        raise IncomparableModelsError(
            f"The responses {listing(originals)} cannot be put on one scale. Write each "
            "transformation in a Gaussian model's formula, as in log(y) ~ x."
        )
    if all(undone.function is IDENTITY for undone in each):
        raise AicReportError(
            f"The response {listing(originals)} has no transformation that can be undone: a log, "
            "root, power or logit in a Gaussian model's formula. Use scale='response'."
        )
    if len(set(each)) == 1:
        return {each[0]: slice(None)}
    return {undone: np.flatnonzero([undone == other for other in each]) for undone in each}


def strata_of(fits: Sequence[Fit]) -> list[str]:
    """The variables whose every combination has its own baseline, which is not estimated."""
    names: list[str] = []
    for fit in fits:
        if fit.spec.counts_events and fit.settings:
            sources = fit.settings.sources
            names += [
                n for e in (Extra.STRATA, Extra.SETS) if e in sources for n in sources[e].columns
            ]
    return list(dict.fromkeys(names))


def across_strata(fits: Sequence[Fit], quantities: Quantities) -> Array:
    """Which quantities depend on how the baselines of strata differ."""
    weights, rows = quantities.weights, quantities.rows
    strata = [name for name in strata_of(fits) if name in rows]
    if weights is None or not strata or quantities.times is not None:
        return np.zeros(1, bool)
    members = pd.get_dummies(rows.groupby(strata, observed=True).ngroup()).to_numpy(float)
    members = quantities.new.pooled(members)
    return (np.abs(weights @ members) > CANCELLED * (abs(weights) @ members)).any(1)
