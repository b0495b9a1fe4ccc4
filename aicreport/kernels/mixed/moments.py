"""Rough estimates of the variance parameters, and of the information on them, to start from."""

from __future__ import annotations

import numpy as np

from .. import Array
from .structure import RandomStructure

LEAST_NOISE = 1e-12  # as a share of the sum of squares, so that ratios to it stay finite


def by_moments(structure: RandomStructure, residuals: Array, weights: Array) -> Array:
    """Relative SDs from a sequential analysis of variance, with the largest groups first."""
    terms, rows = structure.terms, len(residuals)
    spare = rows - structure.n_effects
    if spare < rows / 4 or not residuals.any():
        return structure.independent(1.0)
    left, between = residuals.copy(), [np.zeros(term.width) for term in terms]
    for index in sorted(range(len(terms)), key=lambda index: terms[index].n_groups):
        codes = terms[index].codes
        for effect, values in enumerate(terms[index].columns.T):
            sums, sizes = (
                np.bincount(codes, weights * values * factor) for factor in (left, values)
            )
            means = sums / np.where(sizes > 0, sizes, 1)
            between[index][effect] = means @ sums
            left -= values * means[codes]
    noise = max(weights @ left**2, LEAST_NOISE * (weights @ residuals**2)) / spare
    ratios = [
        np.maximum(squares / noise - term.n_groups, 0) / rows
        for term, squares in zip(terms, between, strict=True)
    ]
    return np.concatenate(
        [term.parameters(np.diag(ratio**0.5)) for term, ratio in zip(terms, ratios, strict=True)]
    )


def rough_information(structure: RandomStructure, parameters: Array) -> Array:
    """That of a linear model's variance parameters if each effect were alone, in equal groups."""
    groups = np.repeat(
        [term.n_groups for term in structure.terms], [t.size for t in structure.terms]
    )
    return np.diag(groups * np.where(structure.diagonal, 2 * np.tanh(parameters) ** 2, 0.5))
