"""Whether residuals that are near each other, in time or in space, are alike."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..adapters.innovations import Innovations
from ..errors import AicReportError
from ..kernels import Array
from ..kernels.mixed.structure import is_nested
from ..model.diagnostics import Diagnostic
from .remedies import Remedies
from .residuals import ResidualModel
from .tails import skewed_tail, two_sided

NEIGHBOURS = 20  # of a place; the weights fall with their rank, so both short and long ranges count
FEWEST_PAIRS, FEWEST_PLACES = 4, 8
SKEW_ROWS = 500  # of the weights, which are enough to estimate the skewness of Moran's I
MOST_LAGS = 10
ALL_EXPLAINED = 1e-9  # a variance that is left only by rounding
LJUNG_BOX = "ljung1978"


class Cells(NamedTuple):
    """Residuals pooled by time or place. Their covariance is ``I - explained @ explained.T``."""

    residuals: Array
    explained: Any  # a dense or a sparse array
    discrete: bool


class Correlogram(NamedTuple):
    """For the figure: correlations at each lag, and how many pairs each rests on."""

    correlations: Array
    pairs: Array


def _cells_of(positions: Array) -> tuple[Array, Array]:
    """The distinct rows in order, and the number of each row's: -1 if it is incomplete."""
    known, codes = np.isfinite(positions).all(1), np.full(len(positions), -1)
    distinct, inverse = np.unique(positions[known], axis=0, return_inverse=True)
    codes[known] = inverse.ravel()
    return distinct, codes


def pooled(model: ResidualModel, cells: Array) -> Cells:
    """A random effect that belongs to one cell alone, such as a site's, is part of its residual.

    A row whose cell is -1 is left out.
    """
    from scipy import sparse

    size, residuals = len(model), model.quantile
    if model.derandomised is not None:
        residuals = model.derandomised / (np.sqrt(np.mean(model.derandomised**2)) or 1.0)
    pooling = sparse.csr_array((np.ones(size), (cells + 1, np.arange(size))))[1:]
    if (draw := model.draw) is not None:
        shared = sparse.csc_array((pooling * np.sqrt(draw.information)) @ draw.design)
        within = [len(np.unique(t.codes * (size + 1) + cells)) == t.shape[0] for t in draw.terms]
        kept = np.repeat(within, [place.stop - place.start for place in draw.places])
        pooling = sparse.hstack([pooling, shared * kept], format="csr")
    lengths = np.sqrt((pooling * pooling).sum(axis=1))
    residuals = model.with_effects(residuals)
    residuals = residuals - model.basis @ (model.basis.T @ residuals)
    explained = pooling @ model.basis / lengths[:, None]
    return Cells(pooling @ residuals / lengths, explained, model.derandomised is not None)


def centred(cells: Cells, groups: Array) -> Cells:
    """Less their groups' means, so that no error in a variance between groups looks like memory."""
    from scipy import sparse

    sizes, rows = np.bincount(groups), np.arange(len(groups))
    means = sparse.csr_array((sizes[groups] ** -0.5, (rows, groups)))
    residuals, explained = (part - means @ (means.T @ part) for part in cells[:2])
    return Cells(residuals, sparse.hstack([means, explained], format="csr"), cells.discrete)


def _random_groups(model: ResidualModel, cells: Array, series: Array) -> Array | None:
    """Each cell's group, in the finest random term whose groups hold whole series."""
    known, terms = cells >= 0, model.draw.terms if model.draw else ()
    numbered = np.unique(series, return_inverse=True)[1][cells[known]]
    for term in sorted(terms, key=lambda term: -term.shape[0]):
        if is_nested(numbered, term.codes[known]):
            groups = np.empty(len(series), np.intp)
            groups[cells[known]] = term.codes[known]
            return groups
    return None


def likeness(cells: Cells, weights: Any) -> tuple[float, float]:
    """The ratio e'We / e'e, and its distance from the mean in SDs, under independent errors."""
    residuals, explained = cells.residuals, cells.explained
    spread, gram = weights @ explained, explained.T @ explained
    inner, squared = explained.T @ spread, weights * weights
    df = len(residuals) - gram.trace()
    if df < 2:
        return 0.0, 0.0
    mean = -inner.trace() / df
    spread, inner = spread - mean * explained, inner - mean * gram
    trace = squared.sum() + mean**2 * len(residuals) - 2 * (spread**2).sum() + (inner**2).sum()
    variance, squares = 2 * trace / (df * (df + 2)), residuals**2
    if cells.discrete:  # large residuals are then found together, where the means are alike
        variance *= max(squares @ (squared @ squares) / squared.sum() / squares.mean() ** 2, 1.0)
    ratio = residuals @ (weights @ residuals) / squares.sum()
    return float(ratio), float((ratio - mean) / variance**0.5) if trace > ALL_EXPLAINED else 0.0


def autocorrelation(
    model: ResidualModel, times: Array, groups: Array, remedy: str
) -> tuple[Diagnostic, Correlogram]:
    """Between successive times in each group, whatever the gap."""
    from scipy import sparse

    keys, codes = _cells_of(np.column_stack([groups, times]))
    series, size = keys[:, 0], len(keys)
    linked = (series[1:] == series[:-1]).astype(float)
    if linked.sum() < FEWEST_PAIRS:
        raise AicReportError(
            f"the test of autocorrelation needs {FEWEST_PAIRS} pairs of successive times within "
            f"groups, and there are {linked.sum():.0f}. Leave out time=, or name a wider group=."
        )
    cells = pooled(model, codes)
    weights = sparse.csr_array(sparse.diags([linked / 2, linked / 2], [1, -1]))
    ratio, z = likeness(cells, weights)
    if (holders := _random_groups(model, codes, series)) is not None:
        z = likeness(centred(cells, holders), weights)[1]
    correlation = float(np.clip(ratio * size / linked.sum(), -1, 1))
    test = Diagnostic(
        "autocorrelation", "Autocorrelation", "𝑟", correlation, two_sided(z, 0.0),
        "temporal autocorrelation", remedy, "the correlation of successive residuals",
        finding=f"{'negative ' if z < 0 else ''}temporal autocorrelation",
    )  # fmt: skip
    return test, correlogram(cells.residuals, series)


def correlogram(residuals: Array, series: Array, lags: int = MOST_LAGS) -> Correlogram:
    steps = range(1, min(lags + 1, len(residuals)))
    products = [(residuals[k:] * residuals[:-k])[series[k:] == series[:-k]] for k in steps]
    products = [values for values in products if len(values) >= FEWEST_PAIRS]
    means = np.array([values.mean() for values in products])
    return Correlogram(means / np.mean(residuals**2), np.array(list(map(len, products))))


def spatial(model: ResidualModel, coordinates: Array, remedy: str) -> Diagnostic:
    """Moran's I among near neighbours. Only a positive correlation counts."""
    from scipy import sparse
    from scipy.spatial import KDTree

    places, codes = _cells_of(coordinates)
    size = len(places)
    if size < FEWEST_PLACES:
        raise AicReportError(
            f"the spatial test needs {FEWEST_PLACES} different places, and there are {size}. "
            "Leave out coords=."
        )
    count = min(NEIGHBOURS, size // 3)
    nearest = KDTree(places).query(places, count + 1)[1][:, 1:]
    shares = np.arange(1, count + 1) ** -0.5
    entries = np.tile(shares / shares.sum() / 2, size), nearest.ravel(), np.arange(size + 1) * count
    weights = sparse.csr_array(entries, shape=(size, size))
    weights = weights + weights.T
    ratio, z = likeness(pooled(model, codes), weights)
    some = weights[:: max(size // SKEW_ROWS, 1)]
    cubes = ((some @ weights) * some).sum() * size / some.shape[0]
    skew = 8 * cubes / (2 * (weights * weights).sum()) ** 1.5
    return Diagnostic(
        "spatial", "Spatial correlation", "𝐼", ratio, skewed_tail(z, skew), "spatial correlation",
        remedy, f"Moran’s 𝐼 among each place’s {count} nearest neighbours", "moran1950",
    )  # fmt: skip


def ljung_box(innovations: Innovations, remedies: Remedies) -> tuple[Diagnostic, Correlogram]:
    """For several series, that of Hosking, which takes in their cross-correlations."""
    from scipy.special import chdtrc

    values, fitted, period = innovations
    size, width = values.shape
    usual = min(max(MOST_LAGS, 2 * period), size // 5)
    lags = min(max(usual, fitted // width**2 + 3), size - 1)
    df = width**2 * lags - fitted
    if df < 1:
        raise AicReportError("the series is too short to test so many lags. Use a lower order.")
    white = np.linalg.qr(values - values.mean(0))[0]
    steps = np.arange(1, lags + 1)
    products = np.array([white[lag:].T @ white[:-lag] for lag in steps])
    statistic = (
        size * (size + 2 * (width == 1)) * np.sum(products**2, (1, 2)) @ (1 / (size - steps))
    )
    test = Diagnostic(
        "autocorrelation", "Autocorrelation", "𝑄", float(statistic), float(chdtrc(df, statistic)),
        "autocorrelation", remedies.series,
        f"the {'multivariate ' if width > 1 else ''}Ljung–Box test on {lags} lags", LJUNG_BOX,
    )  # fmt: skip
    return test, Correlogram(np.einsum("kii->k", products) / width, np.full(lags, size * width))
