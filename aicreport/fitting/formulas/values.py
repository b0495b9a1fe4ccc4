"""The values of inputs in the fitted rows, as numbers or as levels."""

from __future__ import annotations

import warnings
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from patsy.util import SortAnythingKey

from ...errors import AicReportError, AicReportWarning, listing
from ...kernels import Array
from ...tables import as_text, plain_column, warn_of_twins
from .inputs import Input, no_column
from .operators import Values, is_boxed, unboxed
from .spellings import FEW_LEVELS, refuse_measurements_as_text

TIMES = ("date", "datetime", "time", "timedelta", "period")  # as pandas infers them of objects


class Levels(NamedTuple):
    """A factor. A code of -1 is missing."""

    codes: Array
    levels: tuple[Hashable, ...]
    contrast: Any = None
    ordered: bool = False  # whether the levels have an order of their own, to be kept
    ranked: bool = False  # whether the user chose it, which sorting them does not

    @property
    def identifies_rows(self) -> bool:
        rows = len(self.codes)
        return len(self.levels) >= rows > FEW_LEVELS and len(np.unique(self.codes)) == rows


def evaluate(source: Input, rows: pd.DataFrame) -> Array | Levels:
    """Numbers have a column for each of the input's, and NaN where they are missing."""
    found = _run(source, rows) if source.transformed else source.run(rows)
    if isinstance(found, pd.Series) and found.dtype == float and len(found) == len(rows):
        return _finite(found.to_numpy()[:, None], source, rows)
    if is_boxed(found):
        levels = _levels(source, _series(found.data, source, rows), found.contrast, found.levels)
        warn_of_twins(source.name(), levels.levels)
        return levels
    if np.ndim(found) == 2 and np.shape(found)[0] == len(rows):
        return _finite(found, source, rows)
    column = _series(found, source, rows)
    if column.dtype.kind in "if":
        return _finite(column.to_numpy(dtype=float)[:, None], source, rows)
    kind = pd.api.types.infer_dtype(column) if column.dtype == object else column.dtype
    if column.dtype.kind in "mMc" or isinstance(kind, pd.PeriodDtype) or str(kind) in TIMES:
        raise AicReportError(
            f"{source.name()!r} holds {kind} values, such as {column.iloc[0]}. Make them "
            "real numbers, such as days since the start, or write C() around it for a factor."
        )
    levels = _levels(source, column)
    if column.dtype == object:
        refuse_measurements_as_text(source.name(), levels.levels, levels.codes)
    elif column.dtype == bool and source.compares_text and not np.ptp(levels.codes):
        warnings.warn(
            f"{source.name()} is {column.iloc[0]} in every row. Check the spelling of its text.",
            AicReportWarning,
            stacklevel=2,
        )
    warn_of_twins(source.name(), levels.levels)
    return levels


def _run(source: Input, rows: pd.DataFrame) -> Values:
    try:
        found = source.run(rows)
        np.shape(unboxed(found))  # a ragged tuple has none
        if is_boxed(found) and found.levels is not None:
            found.levels = list(dict.fromkeys(found.levels))
        return np.asarray(found, dtype=float) if np.ndim(found) == 2 else found
    except AicReportError as error:
        raise AicReportError(f"in {source.name()}, {error}") from error
    except Exception as error:  # a formula can run any code
        if isinstance(error, NameError) and error.name in source.code.expression.variables:
            dotted = [w for w in source.code.python.split() if w.startswith(f"{error.name}.")]
            raise no_column([*dotted, error.name][0], rows.columns) from None
        for name in source.columns:
            if rows[name].dtype == object:
                text = _levels(source, rows[name])
                refuse_measurements_as_text(name, text.levels, text.codes, needed=True)
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        raise AicReportError(
            f"{source.name()} cannot be worked out ({cause}). Check it against the columns "
            f"{listing(rows.columns, 20)}."
        ) from error


def _series(found: Values, source: Input, rows: pd.DataFrame) -> pd.Series:
    if np.ndim(found) == 2 and np.shape(found)[1] == 1:
        found = np.asarray(found)[:, 0]
    if np.ndim(found) != 1 or len(found) != len(rows):
        if name := source.expression.variable:
            raise no_column(name, rows.columns)
        raise AicReportError(
            f"{source.name()} does not give one value for each of the {len(rows)} rows. Make it a "
            "column of the data."
        )
    return plain_column(found if isinstance(found, pd.Series) else pd.Series(found))


def _finite(numbers: Array, source: Input, rows: pd.DataFrame) -> Array:
    infinite = np.isinf(numbers)
    if not infinite.any():
        return numbers
    at = int(infinite.any(axis=1).argmax())
    cells = " and ".join(f"column {name!r} is {rows[name].iloc[at]}" for name in source.columns)
    what = cells if source.code.column is not None else f"{source.name()} is infinite where {cells}"
    raise AicReportError(
        f"{what}, in row {listing([rows.index[at]])}. Correct the value, drop the row, or use a "
        "transformation that is finite there."
    )


def _levels(
    source: Input, column: pd.Series, contrast: Any = None, given: Sequence[Hashable] | None = None
) -> Levels:
    if column.dtype == bool and given is None:
        return Levels(column.to_numpy(np.intp), (False, True), contrast, True, True)
    categorical = isinstance(column.dtype, pd.CategoricalDtype)
    try:
        codes, distinct = pd.factorize(column if categorical else column.to_numpy(), categorical)
    except TypeError as error:
        raise AicReportError(f"{source.name()!r} holds lists. Give one value a row.") from error
    found = distinct.tolist()
    if given is None:
        levels = found if categorical else sorted(found, key=SortAnythingKey)
    else:  # as in R, the level "1" is the number 1
        as_held = {as_text(level): level for level in found}
        levels = list(dict.fromkeys(as_held.get(as_text(level), level) for level in given))
        if others := [level for level in found if level not in levels]:
            raise AicReportError(f"the levels of {source.name()} lack {listing(others)}. Add them.")
    places = {level: at for at, level in enumerate(levels)}
    moved = np.array([*(places[level] for level in found), -1])[codes]
    ranked = given is not None or (categorical and _is_arranged(column.dtype))
    return Levels(moved, tuple(levels), contrast, categorical or given is not None, ranked)


def _is_arranged(dtype: pd.CategoricalDtype) -> bool:
    """pandas sorts categories that it is not given, so a sorted order shows no choice."""
    return bool(dtype.ordered) or not dtype.categories.is_monotonic_increasing


def missing(values: Array | Levels) -> Array:
    return values.codes < 0 if isinstance(values, Levels) else np.isnan(values.sum(axis=1))


def restricted(values: Array | Levels, kept: Array) -> Array | Levels:
    if isinstance(values, Levels):
        return values._replace(codes=values.codes[kept])
    return values[kept]
