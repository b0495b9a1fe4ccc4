"""Functions that learn from the fitted rows, and then treat new rows in the same way."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from patsy.builtins import C, Treatment

from ...errors import AicReportError, listing
from ...kernels import Array
from ...model.origin import Standardising
from ...tables import as_text
from .bases import Transform, bs, center, cut, ns, poly, scale
from .functions import factor
from .operators import Values, among, as_character, is_boxed, unboxed


class Learnt:
    """One call in a formula. ``learn`` takes the finite fitted values, and gives the transform."""

    def __init__(self, learn: Callable[..., Transform]) -> None:
        self.learn = learn
        self.transform: Transform | None = None

    def __call__(self, x: Values, *args: Any, **options: Any) -> Values:
        values = np.atleast_1d(np.asarray(x, dtype=float))
        finite = np.isfinite(values).reshape(len(values), -1).all(axis=1)
        usable = values if finite.all() else values[finite]
        self.transform = self.transform or self.learn(usable, *args, **options)
        found = self.transform(usable)
        if isinstance(self.transform, Constant):
            return found
        if not finite.all():
            found = _with_gaps(found, values, finite)
        keeps_index = isinstance(x, pd.Series) and np.ndim(found) == 1
        return pd.Series(found, x.index) if keeps_index else found


def _with_gaps(found: Values, values: Array, finite: Array) -> Values:
    """NaN and infinity pass through, to be dropped or refused like any other."""
    if isinstance(found, pd.Categorical):
        return found.take(np.where(finite, finite.cumsum() - 1, -1), allow_fill=True)
    whole_column = np.empty((len(values), *found.shape[1:]))
    whole_column.T[:] = values.reshape(len(values), -1).sum(axis=1)
    whole_column[finite] = found
    return whole_column


class Standardised:
    """Gelman's (2008) rule: an input with two values is only centred, and they end up 1 apart."""

    def __init__(self, by: Standardising) -> None:
        self.sds = 2 if by is Standardising.TWO_SD else 1
        self.learnt: tuple[float, float, bool] | None = None  # centre, scale, and whether binary

    def __call__(self, x: Values) -> Values:
        if is_boxed(x) or np.ndim(x) != 1 or getattr(x, "dtype", np.dtype(float)).kind not in "iuf":
            return x
        if self.learnt is None:
            values = np.asarray(x, dtype=float)
            values = values[np.isfinite(values)]
            low, high = values.min(), values.max()
            binary = bool(np.all((values == low) | (values == high)))
            spread = high - low if binary else self.sds * values.std(ddof=1)
            self.learnt = float(values.mean()), float(spread or 1), binary
        return (x - self.learnt[0]) / self.learnt[1]


def _levels_of(x: Values) -> list[Hashable]:
    given = x.levels if is_boxed(x) else None
    return list(pd.Categorical(unboxed(x)).categories if given is None else given)


class Relevelled:
    """R counts a numbered reference from 1, and matches text to a level that is a number."""

    contrast = None

    def __call__(self, x: Values, ref: object) -> Values:
        if self.contrast is None:
            self.levels = _levels_of(x)
            names = [f"{each:g}" if isinstance(each, float) else str(each) for each in self.levels]
            if isinstance(ref, int) and 0 < ref <= len(names):
                ref = names[ref - 1]
            ref = as_text(ref) if isinstance(ref, str) else ref
            if ref not in names:
                raise AicReportError(f"there is no level {ref!r}. Choose from {listing(names)}.")
            self.contrast = Treatment(self.levels[names.index(ref)])
        return C(x, self.contrast, self.levels)


class FactorWithLabels:
    """R's factor(). Labels without levels go to those of the fitted rows, in order."""

    names: dict[str, Hashable] | None = None

    def __call__(
        self, x: Values, levels: Values = None, labels: Values = None, ordered: bool = False
    ) -> Values:
        if labels is None:
            return factor(x, levels)
        if self.names is None:
            levels = as_character(_levels_of(x) if levels is None else levels)
            if len(levels) != len(labels):
                raise AicReportError(
                    f"{len(labels)} labels do not match the levels {listing(levels)}. Match them."
                )
            self.names = dict(zip(levels, labels, strict=True))
        return factor(as_character(x).map(self.names), list(dict.fromkeys(labels)))


class Dummies:
    """lme4's dummy(): a column of 0 and 1 for each named level, or for all but the first."""

    kept: list[str] | None = None

    def __call__(self, x: Values, levelsToKeep: Values = None) -> Values:
        if self.kept is None:
            levels = list(as_character(_levels_of(x)))
            named = levels[1:] if levelsToKeep is None else np.atleast_1d(levelsToKeep)
            self.kept = list(as_character(named))
            if others := [level for level in self.kept if level not in levels]:
                raise AicReportError(
                    f"there is no level {others[0]!r}. Choose from {listing(levels)}."
                )
        columns = np.transpose([among(x, level) for level in self.kept]) * 1.0
        return columns[:, 0] if len(self.kept) == 1 else columns


class Numbered:
    """R's as.numeric, which numbers a factor's levels from 1."""

    def __init__(self, whole: bool = False) -> None:
        self.whole = whole
        self.levels: list[Hashable] | None = None

    def __call__(self, x: Values) -> Values:
        if self.levels is None:
            is_factor = is_boxed(x) or isinstance(getattr(x, "dtype", None), pd.CategoricalDtype)
            self.levels = _levels_of(x) if is_factor else []
        if self.levels:
            codes = pd.Index(self.levels).get_indexer(np.asarray(unboxed(x)))
            return np.where(codes < 0, np.nan, codes + 1.0)
        numbers = pd.to_numeric(x) * 1.0
        return np.trunc(numbers) if self.whole else numbers


@dataclass
class Constant:
    """A summary of the fitted rows, such as their mean."""

    value: Values

    def __call__(self, new: Array) -> Values:
        return self.value


def _summary(function: Callable[..., Values], **fixed: Any) -> Callable[..., Transform]:
    def learn(x: Array, *args: Values, na_rm: bool = True, **options: Values) -> Transform:
        return Constant(function(x, *args, **fixed, **options))

    return learn


_OF_NUMBERS: dict[str, Callable[..., Transform]] = {
    **{learn.__name__: learn for learn in (scale, center, poly, bs, ns, cut)},
    "standardize": scale,
    "mean": _summary(np.mean),
    "median": _summary(np.median),
    "min": _summary(lambda x: x.min()),
    "max": _summary(lambda x: x.max()),
    "sd": _summary(np.std, ddof=1),
    "quantile": _summary(lambda x, probs: np.quantile(x, probs)),
}
# Each makes the function of one call.
LEARNERS: dict[str, Callable[[], Callable[..., Values]]] = {
    **{name: partial(Learnt, learn) for name, learn in _OF_NUMBERS.items()},
    "relevel": Relevelled,
    "factor": FactorWithLabels,
    "ordered": FactorWithLabels,
    "dummy": Dummies,
    "as_numeric": Numbered,
    "as_double": Numbered,
    "as_integer": partial(Numbered, whole=True),
}
