"""Which rows a set of models is fitted to, and the options that have a value for each row."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from ..errors import AicReportError, listing
from ..kernels import Array
from ..render.panels import MOST_PANELS
from ..tables import as_pandas, plain_column, tidy, tidy_column, warn_of_twins
from .formulas.columns import Columns
from .formulas.inputs import no_column

# Options that hold a value for each row, or the name of a column that does.
ROW_OPTIONS = (
    "weights", "freq_weights", "var_weights", "offset", "exposure", "groups", "status", "entry",
    "strata", "exog_infl", "exog_precision", "time",
)  # fmt: skip
PerRow: TypeAlias = pd.Series | pd.DataFrame | np.ndarray


def per_row(option: str, value: Any, data: pd.DataFrame) -> PerRow:
    """An option's value for each row of the data, with its text tidied as theirs is."""
    values = _aligned(option, value, data)
    if values.ndim > 1:
        return tidy(values) if isinstance(values, pd.DataFrame) else values
    if values.dtype.kind != "O":
        return values
    column = tidy_column(pd.Series(values))
    warn_of_twins(column.name or option, column.unique())
    return column if isinstance(values, pd.Series) else column.to_numpy()


def _aligned(option: str, value: Any, data: pd.DataFrame) -> PerRow:
    if isinstance(value, str):
        if value not in data.columns:
            raise AicReportError(f"{option}={value!r} is not among {listing(data.columns, 20)}.")
        return data[value]
    if hasattr(value, "columns") and not hasattr(value, "iloc") and len(value) == len(data):
        return as_pandas(value, option).set_axis(data.index)
    if np.ndim(value) == 0 or len(value) != len(data):
        raise AicReportError(f"{option}= needs a column name, or a value for each row of data.")
    if not hasattr(value, "iloc"):
        return (
            plain_column(pd.Series(value)).to_numpy() if np.ndim(value) == 1 else np.asarray(value)
        )
    value = plain_column(value) if value.ndim == 1 else as_pandas(value)
    if value.index.equals(data.index):
        return value
    if value.index.is_unique and data.index.isin(value.index).all():
        return value.loc[data.index]
    raise AicReportError(f"{option}= has other row labels than data. Pass a column name or array.")


def require_in_range(option: str, values: PerRow) -> None:
    if option == "status" and (others := set(pd.unique(np.ravel(values))) - {0, 1}):
        raise AicReportError(
            f"status= holds {listing(others, 3)}, but it takes 1 for an event and 0 for none. "
            "Recode it, or say which is the event, as in Surv(time, status == 2)."
        )
    if not option.endswith(("weights", "exposure", "offset")):
        return
    numbers = np.asarray(pd.to_numeric(np.ravel(values), errors="coerce"), dtype=float)
    lowest, wanted = (0.0, "0 or more") if option.endswith("weights") else (-np.inf, "finite")
    if option == "exposure":
        lowest, wanted = np.finfo(float).tiny, "positive"
    if (wrong := ~np.isfinite(numbers) | (numbers < lowest)).any():
        raise AicReportError(
            f"{option}= holds {listing(np.ravel(values)[wrong], 3)}, but each must be a number "
            f"that is {wanted}. Correct those values, or drop their rows."
        )


def chosen_rows(data: pd.DataFrame, subset: Any) -> Array:
    if subset is None:
        return np.ones(len(data), bool)
    positions = pd.Series(range(len(data)), data.index)
    try:
        labels = (
            subset.to_numpy()
            if hasattr(subset, "to_list") and not hasattr(subset, "isin")
            else subset
        )
        return np.isin(positions, positions.loc[labels])
    except (KeyError, IndexError, TypeError, ValueError, pd.errors.IndexingError) as error:
        raise AicReportError(
            "subset= must be row labels of data, or a mask of its rows."
        ) from error


def subgroups(
    data: pd.DataFrame, by: Sequence[str], wanted: Array
) -> Iterator[tuple[tuple[Hashable, ...], Array]]:
    """Each group's values and rows, in the order of the levels."""
    for name in by:
        if name not in data.columns:
            raise no_column(name, data.columns)
    positions = np.flatnonzero(wanted)
    keys = tidy(data[list(by)]).iloc[positions].reset_index(drop=True)
    groups = keys.groupby(list(by), observed=True)
    if groups.ngroups > MOST_PANELS:
        raise AicReportError(
            f"by= makes {groups.ngroups:,} groups of {listing(by)}, and the limit is "
            f"{MOST_PANELS:,}. Pool them, or use a random effect."
        )
    for name in by:
        warn_of_twins(name, keys[name].unique())
    for values, group in groups:
        rows = np.zeros(len(data), bool)
        rows[positions[group.index]] = True
        yield tuple(v.item() if isinstance(v, np.generic) else v for v in values), rows


class Sample(NamedTuple):
    """The rows that are complete for every model, with their inputs worked out."""

    columns: Columns
    kept: Array  # of the data's rows
    given: int
    incomplete: tuple[str, ...]

    @property
    def left_out(self) -> int:
        return self.given - len(self.columns.rows)

    def take(self, values: PerRow) -> PerRow:
        if len(values) == len(self.columns.rows):
            return values
        taken = values[self.kept]
        return plain_column(taken) if isinstance(taken, pd.Series) else taken


@dataclass
class Sampler:
    """``used`` are the columns that any model needs, and ``evaluate`` works out every input."""

    data: pd.DataFrame
    used: Collection[Hashable]
    options: Mapping[str, PerRow]
    evaluate: Callable[[pd.DataFrame], Columns]

    def __post_init__(self) -> None:
        self.data, names = tidy(self.data), self.data.columns
        if not names.is_unique and (
            twice := [n for n in names[names.duplicated()] if n in self.used]
        ):
            raise AicReportError(f"data has several columns called {twice[0]!r}. Keep one.")
        needed = {str(name): self.data[name] for name in names if name in self.used}
        needed |= {str(getattr(v, "name", None) or k): v for k, v in self.options.items()}
        gaps = {k: pd.isna(v.to_numpy() if hasattr(v, "iloc") else v) for k, v in needed.items()}
        self.gaps = {k: v.reshape(len(self.data), -1).any(1) for k, v in gaps.items() if v.any()}
        # A spreadsheet's empty rows are no observations.
        self.blank = self.data.isna().all(axis=1).to_numpy() if self.gaps else np.False_

    def sample(self, wanted: Array, series: Array | None = None) -> Sample:
        """``series`` has the rows that a lag counts, if they are more than those wanted."""
        series = wanted if series is None else series
        wanted = wanted & ~self.blank
        causes = [name for name, rows in self.gaps.items() if rows[wanted].any()]
        kept = wanted & ~np.any([self.gaps[name] for name in causes], axis=0)
        while kept.any():
            columns = self.evaluate(_own_copy(self.data, kept))
            if np.any(series & ~kept) and columns.serial_inputs():
                columns.run_serial_inputs(_own_copy(self.data, series), kept[series])
            # A transformation, such as the log of a negative number, can lose further rows.
            if not (lost := columns.gaps()):
                return Sample(columns, kept, int(wanted.sum()), tuple(dict.fromkeys(causes)))
            causes += lost
            kept[np.flatnonzero(kept)[np.any(list(lost.values()), axis=0)]] = False
        if not causes:
            raise AicReportError("subset= leaves no rows. Check it.")
        raise AicReportError(
            f"No row is complete for every formula: values are missing in {listing(causes)}. "
            "Drop a sparse variable."
        )


def _own_copy(data: pd.DataFrame, kept: Array) -> pd.DataFrame:
    """Without unused levels, and safe from the user's later changes."""
    rows = data.copy() if kept.all() else as_pandas(data.take(np.flatnonzero(kept)))
    for at, dtype in enumerate(rows.dtypes.to_numpy()):
        if isinstance(dtype, pd.CategoricalDtype):
            rows.isetitem(at, rows.iloc[:, at].cat.remove_unused_categories())
    return rows
