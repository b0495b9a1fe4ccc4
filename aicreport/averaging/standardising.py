"""Standardising coefficients by standard deviations, or by partial ones (Cade 2015)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..errors import AicReportError, listing
from ..kernels import Array
from ..model.spec import Link
from ..model.terms import Column
from ..selection.blocks import Block
from ..selection.table import SelectionTable


class CoefficientScaling(NamedTuple):
    factors: Array  # what each coefficient is multiplied by, before any variance inflation factor
    partial: bool
    by_response: bool  # whether they include division by the response's SD

    def applied(self, block: Block) -> Block:
        factors = self.factors
        if self.partial and block.vif is not None:
            factors = factors / np.sqrt(block.vif[:, : len(factors)])
        return block.scaled(factors)


def scaling_of(table: SelectionTable, columns: Sequence[Column], method: str) -> CoefficientScaling:
    fits = [fit for fit in table.ranking.models.examples(table.positions) if fit.response]
    values = [column.values for column in columns if column.values is not None]
    if len(values) < len(columns) or not fits or not (response := fits[0].response):
        missing = [column.name for column in columns if column.values is None or not fits]
        raise AicReportError(
            f"{listing(missing)} cannot be standardised, as there is no predictor column behind "
            "it. Choose other coefficients with parm=, or leave standardise out."
        )
    # The columns' rows are in the order of the set's first model.
    first = next(fit.response for fit in table.ranking.models.examples() if fit.response)
    spreads = np.array([_sd(each, first.counts) for each in values])
    if method == "partial_sd":
        # MuMIn's constant. Cade's has n - p below, which differs between models.
        return CoefficientScaling(spreads * math.sqrt(1 - 1 / first.counts.sum()), True, False)
    by_response = fits[0].spec.link is Link.IDENTITY
    outcome = response.values / response.trials
    return CoefficientScaling(
        spreads / (_sd(outcome, response.counts) if by_response else 1), False, by_response
    )


def _sd(values: Array, counts: Array) -> float:
    counts = counts if len(counts) == len(values) else np.ones(len(values))
    squares = (values - np.average(values, weights=counts)) ** 2
    return math.sqrt(counts @ squares / (counts.sum() - 1))
