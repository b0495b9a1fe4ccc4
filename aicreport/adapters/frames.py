"""Models from other software, as rows of a DataFrame."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from ..errors import AicReportError, folded, listing, naming
from ..model.fit import Fit

HEADERS = {
    "name": "name names model models modname modnames modelname",
    "log-likelihood": "loglik loglikelihood ll logl llf lnl lnlik loglike",
    "K": "k npar npars nparam nparams nparameters df params parameters np numpar",
    "n": "n nobs samplesize observations nobservations",
}
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def is_blank(cell: Any) -> bool:
    return not cell.strip() if isinstance(cell, str) else bool(pd.isna(cell))


def cell_number(cell: Any, column: Any) -> float:
    """Read a typed number, refusing what could be read two ways."""
    text = str(cell).strip().replace("−", "-").replace("–", "-")
    if _NUMBER.fullmatch(text) and math.isfinite(float(text)):
        return float(text)
    found = "is empty" if is_blank(cell) else f"is {str(cell)!r}, which is not a finite number"
    raise AicReportError(
        f"its {str(column)!r} {found}. Give a plain number, with a point for decimals and no "
        "thousands separator."
    )


def find_column(frame: pd.DataFrame, meaning: str, spellings: Sequence[str]) -> Any:
    # "-logLik" and "-2LL" fold to look like the log-likelihood, but are not it.
    found = [
        column
        for column in frame.columns
        if folded(column) in spellings and not str(column).strip().startswith(("-", "−", "–"))
    ]
    if len(found) > 1:
        raise AicReportError(f"The columns {listing(found)} could each be the {meaning}. Keep one.")
    return found[0] if found else None


def name_column(frame: pd.DataFrame) -> Any:
    """The column of names: one that is headed so, or else a first column of text."""
    column = find_column(frame, "name", HEADERS["name"].split())
    if column is None and frame.shape[1] > 1:
        cells = [str(cell).strip() for cell in frame.iloc[:, 0] if not is_blank(cell)]
        if cells and not any(_NUMBER.match(cell.replace("−", "-")) for cell in cells):
            return frame.columns[0]
    return column


def named_rows(frame: pd.DataFrame) -> Iterator[tuple[str, dict[Any, Any]]]:
    """Each row that is not empty, with its model's name."""
    column = name_column(frame)
    numbered = column is None and pd.api.types.is_integer_dtype(frame.index)
    for position, (label, row) in enumerate(
        zip(frame.index, frame.to_dict("records"), strict=True)
    ):
        if all(map(is_blank, row.values())):
            continue
        name = label if column is None else row[column]
        if is_blank(name):
            raise AicReportError(f"The model in row {position + 1} has no name. Give it one.")
        if isinstance(name, float) and name.is_integer():
            name = int(name)  # an empty row turns a column of numbers into floats
        yield f"Model {label + 1}" if numbered else str(name).strip(), row


def holds_fits(frame: pd.DataFrame) -> bool:
    """Whether it has the columns that `aictab` needs."""
    headers = set(map(folded, frame.columns))
    return all(headers.intersection(HEADERS[name].split()) for name in ("log-likelihood", "K", "n"))


def fits_from_frame(frame: pd.DataFrame, nobs: float | None) -> list[tuple[str, Fit]]:
    columns = {
        meaning: find_column(frame, meaning, HEADERS[meaning].split())
        for meaning in ("log-likelihood", "K", "n")
    }
    for meaning, column in columns.items():
        if column is None and (meaning != "n" or nobs is None):
            raise AicReportError(
                f"The DataFrame has no column for the {meaning}; it has {listing(frame.columns)}. "
                f"Call one {listing(HEADERS[meaning].split()[:3])}, in any letter case"
                + (", or pass nobs=." if meaning == "n" else ".")
            )
    fits = []
    for name, row in named_rows(frame):
        with naming(name):
            loglik, k, n = (
                nobs if column is None else cell_number(row[column], column)
                for column in columns.values()
            )
            fits.append((name, Fit(loglik=loglik, k=k, nobs=n)))  # type: ignore[arg-type]
    return fits


def values_from_frame(frame: pd.DataFrame, criterion: str) -> tuple[Any, list[tuple[str, float]]]:
    """The header of the column of criterion values, and each model's name and value."""
    others = [column for column in frame.columns if column != name_column(frame)]
    column = others[0] if len(others) == 1 else find_column(frame, "criterion", [folded(criterion)])
    if column is None:
        raise AicReportError(
            f"The criterion could be any of the columns {listing(others)}. Name one with "
            "criterion=."
        )
    values = []
    for name, row in named_rows(frame):
        with naming(name):
            values.append((name, cell_number(row[column], column)))
    return column, values
