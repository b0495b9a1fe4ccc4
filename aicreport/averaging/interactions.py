"""Main effects beside interactions: where they apply, and their values with centred predictors."""

from __future__ import annotations

import math
from collections.abc import Container, Hashable, Sequence

import numpy as np

from ..kernels import Array
from ..model.response import Response
from ..model.terms import Column, Factor
from ..selection.blocks import Holdings

# By slot, what each higher coefficient adds to a main effect or an intercept at the means.
Mix = dict[int, float]


def main_effects(
    holdings: Holdings, response: Response | None, ambiguous: Container[Hashable]
) -> dict[int, Mix | None]:
    """For each coefficient that centring would change; None if the means are not known."""
    columns, means = holdings.columns, _column_means(holdings.columns, response)
    return {
        slot: _at_means(column, columns, means, ambiguous)
        for slot, column in enumerate(columns)
        if any(column.term.is_margin_of(other.term) for other in columns)
    }


def margins(columns: Sequence[Column]) -> dict[Hashable, list[Factor]]:
    """By its key, each term that is part of an interaction, with what it interacts with."""
    terms = dict.fromkeys(column.term for column in columns if column.term.factors)
    interactions = [term for term in terms if len(term.factors) > 1]
    partners = {
        term.key: {
            factor.key: factor
            for other in interactions
            if term.is_margin_of(other)
            for factor in other.factors
            if factor.key not in term.members
        }
        for term in terms
    }
    return {key: list(factors.values()) for key, factors in partners.items() if factors}


def _column_means(columns: list[Column], response: Response | None) -> dict[str, float]:
    """Of each plain predictor, level or basis column, by the key that interactions know it by."""
    if response is None:
        return {}
    values: dict[str, Array] = {}
    for column in columns:
        if len(column.term.factors) == 1 and column.values is not None:
            values |= dict.fromkeys(column.key[1], column.values)
    for factor in {factor for column in columns for factor in column.term.factors}:
        if factor.key not in values and factor.variable and not factor.categorical:
            cells = response.column(factor.variable)  # it has no main effect in any model
            if cells is not None and cells.dtype.kind in "fiu" and cells.notna().all():
                values[factor.key] = cells.to_numpy(dtype=float)
    counts = response.counts
    return {
        k: float(np.average(v, weights=counts)) for k, v in values.items() if len(v) == len(counts)
    }


def _at_means(
    main: Column, columns: list[Column], means: dict[str, float], ambiguous: Container[Hashable]
) -> Mix | None:
    mix: Mix = {}
    terms = set()
    for slot, column in enumerate(columns):
        if not main.term.is_margin_of(column.term):
            continue
        terms.add(column.term.key)
        if main.key[1] < column.key[1]:  # and not another level's share of the interaction
            partners = column.key[1] - main.key[1]
            if column.key in ambiguous or not partners <= means.keys():
                return None
            mix[slot] = math.prod(means[partner] for partner in partners)
    # An interaction that is coded differently from its margin has no column for this one.
    return mix if terms == {columns[slot].term.key for slot in mix} else None
