"""Columns of new data, which must be there and be complete."""

from __future__ import annotations

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from ..errors import AicReportError, listing, loosely
from ..kernels import Array
from ..model.terms import Factor
from ..tables import as_text, plain_column

EXACT_WHOLE = 2**53  # floats hold every whole number below this


def complete_column(
    frame: pd.DataFrame, name: Hashable, fitted: pd.DataFrame | None = None
) -> pd.Series:
    """A column of new data, which must be there and have no gaps."""
    if name not in frame.columns:
        # "X" stands for "x" only where the fitted data show that it is not another variable.
        close = [other for other in frame.columns if loosely(other) == loosely(name)]
        numbered = len(close) == 1 and str(close[0]) == name
        if not numbered and (len(close) != 1 or fitted is None or close[0] in fitted):
            fix = f"Rename {close[0]!r} if that is meant." if close else "Add it."
            raise AicReportError(f"newdata has no column {name!r}. {fix}")
        name = close[0]
    values = frame[name]
    if values.ndim > 1:
        raise AicReportError(f"newdata has several columns called {name!r}. Keep one.")
    gaps = pd.isna(values.to_numpy())
    if gaps.any():
        raise AicReportError(
            f"column {name!r} of newdata has a missing value in row "
            f"{listing(values.index[gaps])}. Fill it in or drop the row."
        )
    return values


def numeric_column(
    frame: pd.DataFrame, name: Hashable, fitted: pd.DataFrame | None = None
) -> Array:
    values = complete_column(frame, name, fitted)
    try:
        numbers = values.to_numpy(dtype=float)
    except (TypeError, ValueError):
        numbers = pd.to_numeric(values, errors="coerce").to_numpy(dtype=float)
    if not np.isfinite(numbers).all():
        raise AicReportError(
            f"column {name!r} of newdata holds {listing(values[~np.isfinite(numbers)], 3)}, "
            "where the model needs a finite number. Correct the value."
        )
    return numbers


def as_fitted(
    frame: pd.DataFrame, name: Hashable, fitted: pd.DataFrame, factors: Iterable[Factor]
) -> Array | pd.Series:
    """A column of new data, of the type that it had in the fitted data and spelt as there."""
    values, original = complete_column(frame, name, fitted), plain_column(fitted[name])
    levels = [level for f in factors if f.variable == str(name) for level in f.levels]
    if not levels and original.dtype.kind in "if":
        numbers = numeric_column(frame, name, fitted)
        whole = original.dtype.kind == "i" and np.all(np.abs(numbers) < EXACT_WHOLE)
        return numbers.astype(int) if whole and not np.any(numbers % 1) else numbers
    if not levels and original.dtype.kind in "mM":
        return values.reset_index(drop=True)
    known = list(dict.fromkeys(levels or original.dropna().unique()))
    if original.dtype == bool or pd.api.types.infer_dtype(known) == "boolean":
        known, original = [False, True], pd.Series(dtype=bool)
    # Text that only a function reads, as in I(site == "a"), may hold anything.
    spelt = _spellings(values, known, strict=bool(levels) or original.dtype != object)
    cells = [spelt.get(level, level) for level in values] if spelt else np.asarray(values)
    return pd.Series(cells, dtype=original.dtype)


def _spellings(values: pd.Series, known: list[Hashable], strict: bool) -> dict[Hashable, Hashable]:
    spelt = {}
    for level in set(values.unique()) - set(known):
        text = as_text(level)
        matches = [other for other in known if as_text(other) == text] or [
            other for other in known if loosely(other) == loosely(level)
        ]
        if len(matches) == 1:
            spelt[level] = matches[0]
        elif not text:
            raise AicReportError(
                f"column {values.name!r} of newdata has a blank value. Fill it in or drop the row."
            )
        elif strict:
            raise AicReportError(
                f"column {values.name!r} of newdata has the level {str(level)!r}, which the fitted "
                f"data lack. Use one of {listing(known)}."
            )
    return spelt
