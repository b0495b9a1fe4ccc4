"""Data as people hold them, as plain pandas."""

from __future__ import annotations

import unicodedata
import warnings
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from .errors import AicReportError, AicReportWarning, loosely

NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal")  # as pandas infers them


def as_pandas(data: Any, option: str = "data") -> pd.DataFrame:
    """A data frame of NumPy dtypes and categoricals. ``data`` is never changed.

    It may be a pandas, polars or pyarrow table, or anything that ``pandas.DataFrame`` takes.
    Numbers become 64-bit, so that arithmetic cannot overflow, and missing values become NaN.
    Columns that are already plain are shared with ``data``, not copied.

    Examples
    --------
    >>> as_pandas({"dose": pd.array([1, None], "Int8"), "n": np.array([3, 4], object)}).dtypes
    dose    float64
    n         int64
    dtype: object
    """
    frame = _frame(data, option)
    odd = [at for at, dtype in enumerate(frame.dtypes.to_numpy()) if not _is_plain(dtype)]
    if odd:
        frame = frame.copy(deep=False)
    for at in odd:
        column = frame.iloc[:, at]
        if (plain := plain_column(column)) is not column:
            frame.isetitem(at, plain)
    return frame


def _frame(data: Any, option: str) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data
    if type(data).__module__.startswith("polars."):
        return _from_polars(data)
    try:
        return pd.DataFrame(data.to_pandas() if hasattr(data, "to_pandas") else data)
    except (TypeError, ValueError) as error:
        raise AicReportError(
            f"{option} must be a data frame or a dict of columns ({error})."
        ) from error


def _from_polars(data: Any) -> pd.DataFrame:
    """Column by column, since polars' own conversion needs pyarrow."""
    import polars

    data = data.to_frame() if isinstance(data, polars.Series) else data.lazy().collect()
    return pd.DataFrame(
        {
            column.name: pd.Categorical(column.to_numpy(), column.dtype.categories, ordered=True)
            if column.dtype == polars.Enum
            else column.to_list()
            if column.dtype.is_nested()
            else column.to_numpy()
            for column in data.get_columns()
        }
    )


def _is_plain(dtype: Any) -> bool:
    if not isinstance(dtype, np.dtype):
        return False
    return dtype.kind in "bmM" or (dtype.kind in "if" and dtype.itemsize == 8)


def plain_column(column: pd.Series) -> pd.Series:
    """One column as `as_pandas` gives it."""
    dtype = column.dtype
    if _is_plain(dtype):
        return column
    if isinstance(dtype, pd.CategoricalDtype):
        levels = plain_column(pd.Series(dtype.categories))
        if levels.dtype == dtype.categories.dtype:
            return column
        return column.cat.rename_categories(pd.Index(levels, dtype=levels.dtype))
    if isinstance(dtype, pd.ArrowDtype) and dtype.type is pd.CategoricalDtype.type:
        values = column.array.__arrow_array__().to_pandas().array
        return plain_column(pd.Series(values, column.index, name=column.name))
    if types.is_object_dtype(dtype):
        return _from_objects(column)
    if types.is_bool_dtype(dtype) or types.is_string_dtype(dtype):
        return _from_objects(_like(column, column.to_numpy(object, na_value=np.nan)))
    if types.is_numeric_dtype(dtype) and dtype.kind != "c":
        return _numbers(column, types.is_integer_dtype(dtype))
    return column


def _from_objects(column: pd.Series) -> pd.Series:
    kind = types.infer_dtype(column, skipna=False)
    if kind == "string":
        return column
    gaps = column.isna().to_numpy()
    if gaps.any():
        column = _like(column, np.where(gaps, np.array(np.nan, object), column.to_numpy()))
        kind = types.infer_dtype(column.to_numpy()[~gaps])
    if kind in NUMBERS:
        return _numbers(column, kind == "integer")
    return _like(column, column.to_numpy(bool)) if kind == "boolean" and not gaps.any() else column


def _numbers(column: pd.Series, whole: bool) -> pd.Series:
    if whole and not column.hasnans:
        if len(column) and max(int(column.max()), -int(column.min())) > np.iinfo(np.int64).max:
            return column  # only identifiers are so large, and floats would merge them
        return _like(column, column.to_numpy(np.int64))
    return _like(column, column.to_numpy(float, na_value=np.nan))


def _like(column: pd.Series, values: np.ndarray) -> pd.Series:
    return pd.Series(values, column.index, values.dtype, column.name)


def as_text(value: Any) -> Any:
    """A value as a level is written, so that 1, 1.0 and " 1" agree. A missing one stays so."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value.strip())
    if isinstance(value, bool | np.bool_):
        return str(value).upper()
    if pd.isna(value):
        return np.nan
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def tidy(frame: pd.DataFrame) -> pd.DataFrame:
    """A plain frame with each column as `tidy_column` gives it. ``frame`` is never changed."""
    tidied = frame
    for place, dtype in enumerate(frame.dtypes.to_numpy()):
        if dtype.kind == "O" and (column := tidy_column(raw := frame.iloc[:, place])) is not raw:
            tidied = frame.copy(deep=False) if tidied is frame else tidied
            tidied.isetitem(place, column)
    return tidied


def tidy_column(column: pd.Series) -> pd.Series:
    """Text loses the spaces around it, a blank is missing, and 1 among "1" is that text.

    Examples
    --------
    >>> tidy_column(pd.Series(["1 ", 1, " ", "2"])).tolist()
    ['1', '1', nan, '2']
    """
    if column.dtype.kind != "O":
        return column
    categorical = isinstance(column.dtype, pd.CategoricalDtype)
    try:
        codes, levels = (
            (column.cat.codes.to_numpy(), column.cat.categories)
            if categorical
            else pd.factorize(column.to_numpy(object))
        )
    except TypeError:  # it holds lists, which are refused where they are used
        return column
    tidied = _tidy_levels(levels := levels.tolist())
    if tidied == levels:
        return column
    cells = pd.Series([*tidied, np.nan], dtype=object).to_numpy()[codes]
    if not categorical:
        return plain_column(_like(column, cells))
    kept = [level for level in dict.fromkeys(tidied) if level is not np.nan]
    return pd.Series(
        pd.Categorical(cells, kept, column.cat.ordered), column.index, name=column.name
    )


def _tidy_levels(levels: list[Hashable]) -> list[Hashable]:
    levels = [as_text(level) or np.nan if isinstance(level, str) else level for level in levels]
    texts = {level for level in levels if isinstance(level, str)}
    numbers = {level for level in levels if types.is_number(level) and level is not np.nan}
    if not texts or not numbers:
        return levels
    # Numbers beside only words, such as "n/a", stay numbers, so that the words can be named.
    if texts.isdisjoint(map(as_text, numbers)) and not all(text.isdecimal() for text in texts):
        return levels
    return [as_text(level) if level in numbers else level for level in levels]


def warn_of_twins(name: Hashable, levels: Iterable[Hashable]) -> None:
    """Levels that differ only in case, spaces or a full stop may be meant, as AA and Aa are."""
    seen: dict[str, str] = {}
    for level in levels:
        if not isinstance(level, str):
            continue
        key = loosely(unicodedata.normalize("NFKC", level)).rstrip(".")
        if (twin := seen.setdefault(key, level)) != level:
            warnings.warn(
                f"Column {name!r} holds {twin!r} and {level!r}, which were kept apart. If they "
                "are one, correct them.",
                AicReportWarning,
                stacklevel=2,
            )
            return
