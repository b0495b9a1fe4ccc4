"""What `fit_curves` and `fit_distributions` share in reading their arguments."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..errors import AicReportError, AicReportWarning, listing
from ..kernels import Array
from ..model.origin import Grouped, Subgroup
from ..tables import as_pandas


def by_name(given: Any, option: str, name_of: Callable[[Any], str]) -> dict[str, Any]:
    """Candidates from a dict, a list or just one. Repeated names are numbered."""
    if isinstance(given, Mapping):
        named = {str(name): candidate for name, candidate in given.items()}
    else:
        named = {}
        several = isinstance(given, Iterable) and not isinstance(given, str)
        for candidate in given if several else [given]:
            name = name_of(candidate)
            named[f"{name} ({len(named) + 1})" if name in named else name] = candidate
    if not named:
        raise AicReportError(f"{option} is empty. Give at least one.")
    return named


def numbers(values: Any, name: str) -> Array:
    """A copy of one column, with NaN for what is missing."""
    if np.ndim(values) != 1 and (np.ndim(values) != 2 or np.shape(values)[1] != 1):
        raise AicReportError(f"{name} must be one column of numbers.")
    try:
        column = np.array(values, dtype=float).ravel()
    except (TypeError, ValueError):
        cells = pd.Series(np.ravel(values), dtype=object)
        column = pd.to_numeric(cells, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
        odd = cells[np.isnan(column) & cells.notna() & (cells.astype(str).str.strip() != "")]
        if len(odd):
            raise AicReportError(
                f"{name} holds {listing(odd, 3)}, which is not a number. Correct the value."
            ) from None
    if np.isinf(column).any():
        raise AicReportError(f"{name} holds an infinite value. Correct it, or drop its row.")
    return column


def groupings(by: Any, response: Any) -> pd.DataFrame:
    """The columns of ``by=``, in the order of the response's rows."""
    from .rows import per_row  # which imports SciPy

    labelled = isinstance(response, pd.Series)
    rows = pd.DataFrame(index=response.index if labelled else range(len(response)))
    if isinstance(by, Mapping) or hasattr(by, "columns"):
        by = as_pandas(by, "by").set_axis(rows.index) if isinstance(by, Mapping) else by
    elif np.ndim(by) != 1 or len(by) != len(rows):
        raise AicReportError("by= needs a value for each row, as in by=data['subject'].")
    if not labelled and isinstance(by, pd.Series | pd.DataFrame):
        by = by.reset_index(drop=True)
    values = per_row("by", by, rows)
    if not isinstance(values, pd.DataFrame):
        values = pd.DataFrame({getattr(by, "name", None) or "group": values})
    return values.rename(columns=str).reset_index(drop=True)


def complete_rows(missing: Array, groups: pd.DataFrame | None) -> Array:
    """Warns of the others, to the caller of the function that calls this."""
    if groups is not None:
        missing = missing | groups.isna().any(axis=1).to_numpy()
    if missing.any():
        message = f"Left out {missing.sum()} of {len(missing)} rows that have missing values."
        warnings.warn(message, AicReportWarning, stacklevel=3)
    return ~missing


def fit_groups(
    groups: pd.DataFrame, wanted: Array, fit: Callable[[Array], dict[str, Any]]
) -> Grouped:
    """``fit`` takes a mask of rows."""
    from .rows import subgroups  # which imports SciPy

    by = tuple(groups.columns)
    fits: dict[Hashable, dict[str, Any]] = {}
    for values, rows in subgroups(groups, by, wanted):
        group = Subgroup(by, values)
        with group.named_in_errors():
            fits[group.key] = fit(rows)
    if not fits:
        raise AicReportError(f"No complete row has a value of {listing(by)}. Check by=.")
    return Grouped(fits, by)
