"""The times, groups and coordinates of the fitted rows, as the user gave them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..errors import AicReportError, listing, loosely
from ..kernels import Array
from ..model.fit import Fit
from ..model.response import Response
from ..tables import as_pandas

Columns = str | Sequence[str] | ArrayLike
MOST_DIMENSIONS = 3  # a list of so few arrays is of columns, such as (x, y)


class Positions(NamedTuple):
    """``names`` are the columns of the data, if they are known. What is missing is NaN."""

    names: list[str]
    values: Array


def _frame_of(option: str, given: Columns, response: Response) -> tuple[list[str], pd.DataFrame]:
    size, names = len(response.values), [given] if isinstance(given, str) else given
    if isinstance(names, list | tuple) and 0 < len(names) < size:
        if all(isinstance(name, str) for name in names):
            columns = [_column(option, str(name), response) for name in names]
            return [name for name, _ in columns], as_pandas(dict(columns), option)
        if all(isinstance(column, pd.Series) for column in names):
            given = pd.concat(names, axis=1)
        elif all(np.ndim(column) == 1 for column in names) and len(names) <= MOST_DIMENSIONS:
            given = np.transpose(names)
    if not np.ndim(given):
        raise AicReportError(f"{option}= takes a column's name or its values, not {given!r}.")
    frame = as_pandas(given.to_frame() if isinstance(given, pd.Series) else given, option)
    labelled = isinstance(given, pd.Series | pd.DataFrame) and response.rows is not None
    if labelled and response.rows.isin(frame.index).all():  # type: ignore[union-attr]
        if (aligned := response.in_fitted_rows(frame)) is not None:
            frame = aligned
    elif len(frame) != size and response.frame is not None and len(frame) == len(response.frame):
        aligned = response.in_fitted_rows(frame.set_axis(response.frame.index))
        frame = frame if aligned is None else aligned
    if len(frame) != size:
        raise AicReportError(
            f"{option}= has {len(frame):,} values, and the model has {size:,} rows. Give one for "
            "each fitted row, a Series with the data's index, or the name of a column."
        )
    return [name for name in frame.columns if isinstance(name, str)], frame


def _column(option: str, name: str, response: Response) -> tuple[str, pd.Series]:
    known = [] if response.frame is None else list(response.frame.columns)
    near = [column for column in known if loosely(column) == loosely(name)]
    name = near[0] if name not in known and len(near) == 1 else name
    if (values := response.column(name)) is None:
        choices = f"Choose from {listing(known, 20)}, or pass" if known else "Pass"
        raise AicReportError(
            f"its data have no column {name!r} for {option}=. {choices} the values themselves."
        )
    return name, values.reset_index(drop=True)


def _numbers(option: str, values: pd.Series) -> Array:
    if isinstance(values.dtype, pd.CategoricalDtype):
        if values.cat.ordered:
            return np.where(values.isna(), np.nan, values.cat.codes)
        values = values.astype(object).infer_objects()
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.to_timestamp()
    if values.dtype.kind not in "mM":
        try:
            return pd.to_numeric(values).to_numpy(float, na_value=np.nan)
        except (ValueError, TypeError):
            values = _dates(option, values)
    return (values - values.min()).dt.total_seconds().to_numpy(float)


def _dates(option: str, values: pd.Series) -> pd.Series:
    try:
        return pd.to_datetime(values, format="ISO8601")
    except (ValueError, TypeError):
        raise AicReportError(
            f"{option}= has text, such as {values.dropna().iloc[0]!r}, which has no order. Give "
            "numbers, dates or an ordered categorical."
        ) from None


def coordinates_of(option: str, given: Columns, response: Response) -> Positions:
    names, frame = _frame_of(option, given, response)
    return Positions(names, np.column_stack([_numbers(option, c) for _, c in frame.items()]))


def times_of(given: Columns | None, response: Response) -> Positions:
    """By default the rows are in order."""
    if given is None:
        return Positions([], np.arange(len(response.values), dtype=float))
    names, values = coordinates_of("time", given, response)
    if values.shape[1] > 1:
        raise AicReportError("time= takes one column. Name the separate series with group=.")
    return Positions(names, values[:, 0])


def groups_of(given: Columns, response: Response) -> Positions:
    names, frame = _frame_of("group", given, response)
    frame = frame.astype(object).map(lambda v: v.strip() or None if isinstance(v, str) else v)
    codes = frame.groupby(list(frame.columns), sort=False).ngroup()
    return Positions(names, codes.to_numpy(float))


def usual_groups(fit: Fit, times: Array) -> Positions:
    """Those of correlated errors, or else the finest random ones that have several times each."""
    assert fit.response
    if (correlation := fit.spec.correlation) and correlation.group:
        return groups_of(list(correlation.group), fit.response)
    for block in sorted(fit.random.blocks if fit.random else (), key=lambda b: -b.n_groups):
        if all(fit.response.column(name) is not None for name in block.grouping):
            groups = groups_of(list(block.grouping), fit.response)
            if len(np.unique(groups.values + 1j * times)) >= 2 * block.n_groups:
                return groups
    return Positions([], np.zeros(len(times)))
