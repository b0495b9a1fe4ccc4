"""Long or wide survey data as one row for each visit, and what was seen on each."""

from __future__ import annotations

import warnings
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..errors import AicReportError, AicReportWarning, folded, listing
from ..fitting.formulas.inputs import no_column
from ..kernels import Array
from ..model.response import are_whole
from ..tables import as_pandas, tidy, warn_of_twins

Visiting = str | Mapping[str, Sequence[Hashable]] | None
# Text is read by its meaning, since no order of the alphabet puts "detected" after "missed".
WORDS = {
    **dict.fromkeys(("yes", "y", "true", "t", "present", "presence", "detected", "seen"), 1.0),
    **dict.fromkeys(("heard", "found", "observed", "positive", "detection"), 1.0),
    **dict.fromkeys(("no", "n", "false", "f", "absent", "absence", "none", "negative"), 0.0),
    **dict.fromkeys(("undetected", "notdetected", "unseen", "notseen", "notheard"), 0.0),
    **dict.fromkeys(("notfound", "notobserved", "nondetection"), 0.0),
}
NOT_VISITED = ("", "-", ".", "na", "n/a", "nan")


class PlannedVisits(NamedTuple):
    """Every planned visit, whether or not it was made.

    Attributes
    ----------
    frame
        The variables of each visit and of its site.
    y, name
        What was seen, or NaN on a missed visit, and what the data call that.
    sites, labels
        The position of each visit's site among the labels, or -1 if it has none.
    occasions, numbered
        As in `Visits`.
    """

    frame: pd.DataFrame
    y: Array
    name: str
    sites: Array
    labels: pd.Index
    occasions: Array
    numbered: bool


def layout_of(
    data: pd.DataFrame, y: Hashable | Sequence[Hashable], site: Hashable, visits: Visiting
) -> PlannedVisits:
    names = list(y) if pd.api.types.is_list_like(y) else [y]  # type: ignore[arg-type]
    if len(names) > 1:
        return _from_wide(data, names, site, visits)
    if site is None or not names or not (visits is None or isinstance(visits, str)):
        raise AicReportError(
            "With a row for each visit, give y= and site= as column names, and visits= as at "
            "most one. With a row for each site, give y= as a list of two or more columns."
        )
    return _from_long(data, names[0], site, visits)


def _from_long(data: pd.DataFrame, y: Hashable, site: Hashable, visit: str | None) -> PlannedVisits:
    sites, labels = _numbered(_column(data, site))
    if visit is None:
        occasions = pd.Series(sites).groupby(sites).cumcount().to_numpy()
    else:
        occasions = _numbered(_column(data, visit))[0]
    values = _numbers(_column(data, y))
    made = np.flatnonzero(~np.isnan(values) & (sites >= 0))
    if visit is not None and len(made):
        wrong = pd.DataFrame({0: sites[made], 1: occasions[made]}).duplicated().to_numpy()
        if (wrong := wrong | (occasions[made] < 0)).any():
            raise AicReportError(
                f"{visit!r} is missing or repeats within site "
                f"{listing(labels[sites[made[wrong]]].unique(), 3)}. Give each visit one row."
            )
    return PlannedVisits(data, values, str(y), sites, labels, occasions, visit is not None)


def _from_wide(
    data: pd.DataFrame, y: list[Hashable], site: Hashable, visits: Visiting
) -> PlannedVisits:
    if not isinstance(visits, Mapping | None):
        raise AicReportError(
            "With a row for each site, visits= gives each variable's columns, as in "
            "visits={'wind': ['wind1', 'wind2']}."
        )
    if len(set(y)) < len(y):
        raise AicReportError("y= names a column twice. Give one column for each visit.")
    data = data[~data.isna().all(axis=1)]
    if site is None:
        sites = np.arange(len(data))
        labels = data.index.to_flat_index() if data.index.is_unique else pd.RangeIndex(len(data))
    else:
        sites, labels = _numbered(_column(data, site))
        if (twice := np.bincount(sites + 1)[1:] > 1).any():
            raise AicReportError(
                f"Site {listing(labels[twice], 3)} has several rows, but y= has a column for each "
                "visit. Give each site one row; for stacked seasons, leave site= out."
            )
    rows, occasions = np.divmod(np.arange(len(data) * len(y)), len(y))
    varying = {}
    if "visit" not in data.columns:
        varying["visit"] = pd.Categorical.from_codes(occasions, list(map(str, y)))
    for name, columns in (visits or {}).items():
        if not pd.api.types.is_list_like(columns) or len(columns) != len(y):
            raise AicReportError(f"visits= must give {name!r} {len(y)} columns, as y= has.")
        stacked = pd.concat([_column(data, column) for column in columns], ignore_index=True)
        varying[name] = stacked.array.take(occasions * len(data) + rows)
    constant = data.drop(columns=list(varying), errors="ignore").take(rows).reset_index(drop=True)
    frame = tidy(as_pandas(pd.concat([constant, pd.DataFrame(varying)], axis=1)))
    frame.index = pd.MultiIndex(
        [labels, y], [sites[rows], occasions], names=[site or "site", "visit"]
    )
    values = np.column_stack([_numbers(_column(data, name)) for name in y]).ravel()
    return PlannedVisits(frame, values, f"{y[0]} to {y[-1]}", sites[rows], labels, occasions, True)


def _column(data: pd.DataFrame, name: Hashable) -> pd.Series:
    if not isinstance(name, Hashable):
        raise AicReportError(f"y=, site= and visits= take column names, not {type(name).__name__}.")
    if name not in data.columns:
        raise no_column(str(name), data.columns)
    if data[name].ndim > 1:
        raise AicReportError(f"data has several columns called {name!r}. Keep one.")
    return data[name]


def _numbered(column: pd.Series) -> tuple[Array, pd.Index]:
    """Each row's place among the sorted labels, or -1 if it has none."""
    codes, labels = pd.factorize(column, sort=True)
    warn_of_twins(column.name, labels)
    return codes, pd.Index(np.asarray(labels), name=column.name)


def _numbers(column: pd.Series) -> Array:
    """Detections or counts, from numbers, True and False, or words."""
    if column.dtype.kind in "bif":
        values = column.to_numpy(float)
    else:
        codes, cells = pd.factorize(column)
        values = np.array([*(_meaning(cell, column.name) for cell in cells), np.nan])[codes]
    made = values[~np.isnan(values)]
    with np.errstate(invalid="ignore"):
        wrong = (made < 0) | ~are_whole(made)
    if wrong.any():
        raise AicReportError(
            f"{column.name!r} holds {listing((f'{v:g}' for v in np.unique(made[wrong])), 3)}, but "
            "a visit gives a whole number from 0 up. Make a missed visit NaN."
        )
    return np.round(values)


def _meaning(cell: object, name: Hashable) -> float:
    if str(cell).strip().casefold() in NOT_VISITED:
        return np.nan
    try:
        return WORDS[folded(cell)] if folded(cell) in WORDS else float(str(cell))
    except ValueError:
        raise AicReportError(
            f"{name!r} holds {str(cell)!r}, whose meaning is not known. Recode it as a number, "
            "with 0 for nothing seen and NaN for a missed visit."
        ) from None


def as_detections(layout: PlannedVisits) -> PlannedVisits:
    """Any count above 0 is a detection, as in unmarked."""
    if not np.any(layout.y > 1):
        return layout
    if not np.any(layout.y == 0):
        raise AicReportError(
            f"{layout.name!r} holds numbers above 1 and no zeros. Code a visit as 1 if the "
            "species was detected, and 0 if not."
        )
    warnings.warn(
        f"{layout.name!r} holds counts up to {np.nanmax(layout.y):g}. Each above 0 was taken as "
        "a detection.",
        AicReportWarning,
        stacklevel=4,
    )
    return layout._replace(y=np.minimum(layout.y, 1))
