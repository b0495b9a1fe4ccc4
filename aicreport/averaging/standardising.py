"""Standardising coefficients by standard deviations, or by partial ones (Cade 2015)."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ..columns import Column
from ..errors import AicReportError, listing
from ..kernels import Array
from ..selection.models import Block
from ..selection.table import SelectionTable


def spreads_of(
    table: SelectionTable, columns: Sequence[Column], method: str, remarks: list[str]
) -> tuple[Array, bool]:
    """What each coefficient is multiplied by, before any variance inflation factor."""
    spreads: dict[Any, float] = {}
    for fit in table.ranking.models.examples(table.positions):
        predictors, response = fit.source.predictors(), fit.response
        if response is None:
            continue
        counts = response.extras.get("frequency weights")
        for column in fit.source.columns():
            if column.key not in spreads and column.name in predictors:
                spread = _sd(predictors[column.name], counts)
                if method == "partial_sd":
                    rows = len(response.values) if counts is None else counts.sum()
                    # MuMIn's constant. Cade's has n - p below, which differs between models.
                    spreads[column.key] = spread * math.sqrt((rows - 1) / rows)
                    continue
                numeric = not (fit.source.categories or fit.unit == "events")
                outcome = response.values / response.extras.get("trials", 1)
                spreads[column.key] = spread / (_sd(outcome, counts) if numeric else 1)
    if missing := [column.name for column in columns if column.key not in spreads]:
        raise AicReportError(
            f"{listing(missing)} cannot be standardised, as there is no predictor column behind "
            "it. Choose other coefficients with parm=, or leave standardise out."
        )
    if method == "partial_sd":
        remarks.append(
            "Coefficients are multiplied by their predictors’ partial standard deviations."
        )
    else:
        divided = " and divided by that of the response" * numeric
        remarks.append(
            f"Coefficients are multiplied by their predictors’ standard deviations{divided}."
        )
    return np.array([spreads[column.key] for column in columns]), method == "partial_sd"


def _sd(values: Array, counts: Array | None) -> float:
    total = len(values) if counts is None else counts.sum()
    squares = (values - np.average(values, weights=counts)) ** 2
    return math.sqrt(np.average(squares, weights=counts) * total / (total - 1))


def standardised(blocks: Iterable[Block], spreads: Array, partial: bool) -> Iterator[Block]:
    for block in blocks:
        factor = spreads / np.sqrt(block.inflation) if partial else spreads  # type: ignore[arg-type]
        yield block._replace(estimate=block.estimate * factor, variance=block.variance * factor**2)
