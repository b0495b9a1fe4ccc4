"""The factor, basis and rank of a design, whatever the units of its columns."""

from __future__ import annotations

import math
from typing import TypeVar

import numpy as np

from . import Array

# A unit-length column is aliased when the others reproduce it this closely.
ALIASED = 1e-11
# Residuals of 1e-14 times the response are what rounding leaves of an exact fit.
ROUNDING = 1e-28
# Cross-products lose nothing that matters while their least eigenvalue is above this.
FAR_FROM_COLLINEAR = 1e-3
# An aliased column enters a combination of unit length when its share is above this.
INVOLVED = 1e-7
# Rows are factored in blocks that stay in the cache, each at least this many times as tall as wide.
BLOCK_CELLS, TALL = 2**15, 16

Number = TypeVar("Number", float, Array)


def gaussian_loglik(rss: Number, nobs: float | Array) -> Number:
    """The normal log-likelihood, maximised over the variance."""
    return -0.5 * nobs * (np.log(2 * math.pi * rss / nobs) + 1)


def lengths_of(matrix: Array) -> Array:
    """Column norms to divide by: 1 for a column of zeros."""
    lengths = np.sqrt(np.einsum("ij,ij->j", matrix, matrix))
    return np.where(lengths > 0, lengths, 1.0)


def _whitener(design: Array) -> Array | None:
    """What makes the columns orthonormal, if they are far from collinear."""
    products = design.T @ design
    lengths = np.sqrt(products.diagonal())
    lengths[lengths == 0] = 1
    values, vectors = np.linalg.eigh(products / lengths / lengths[:, None])
    if values.min(initial=1) > FAR_FROM_COLLINEAR:
        return vectors / np.sqrt(values) / lengths[:, None]
    return None


def basis_of(design: Array) -> Array:
    """An orthonormal basis of the columns. Its width is the rank, whatever their units."""
    if (whitener := _whitener(design)) is not None:
        return design @ whitener
    left, singular, _ = np.linalg.svd(design / lengths_of(design), full_matrices=False)
    return left[:, singular > ALIASED]


def null_directions(design: Array) -> Array:
    """Unit rows v with ``(design / lengths_of(design)) @ v = 0``."""
    if _whitener(design) is not None:
        return np.empty((0, design.shape[1]))
    _, singular, right = np.linalg.svd(np.linalg.qr(design / lengths_of(design), mode="r"))
    return right[np.count_nonzero(singular > ALIASED) :]


def factored(design: Array, y: Array) -> tuple[Array, Array]:
    """The triangular factor of [design / lengths, y], and those lengths."""
    width = design.shape[1] + 1
    step, factors = max(BLOCK_CELLS // width, TALL * width), []
    for start in range(0, len(y), step):
        rows = slice(start, start + step)
        block = np.empty((len(y[rows]), width), order="F")
        block[:, :-1], block[:, -1] = design[rows], y[rows]
        factors.append(np.asarray(np.linalg.qr(block, mode="r")))
    factor = factors[0] if len(factors) == 1 else np.linalg.qr(np.vstack(factors), mode="r")
    lengths = lengths_of(np.asarray(factor)[:, :-1])
    return factor / np.append(lengths, 1), lengths
