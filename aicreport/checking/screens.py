"""What deserves a look but is no test: collinearity, influence, and variances at zero."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..errors import AicReportError
from ..inference.vif import vif
from ..kernels import Array
from ..model.fit import Fit
from ..model.random import CORRELATION, SD, Component
from ..model.spec import Form
from ..model.terms import Term
from .residuals import ResidualModel

HIGH_VIF = 10.0  # the customary limit, for each degree of freedom
HIGH_COOK = 1.0  # leaving the row out moves the estimates to the edge of a 50% confidence region
OWN_PARAMETER = 1e-6  # a row or group with all but this of the leverage has a coefficient to itself
SINGULAR_CORRELATION = 0.9999
BLOCK_CELLS = 2_000_000


class Collinearity(NamedTuple):
    """The term with the largest GVIF to the power 1 / df, which is the VIF of a single column."""

    term: Term
    vif: float

    @property
    def high(self) -> bool:
        return self.vif > HIGH_VIF


class Influence(NamedTuple):
    """Cook's distance of each row, or of each group of ``grouping``, by label."""

    distances: pd.Series
    grouping: str = ""

    @property
    def influential(self) -> list[Hashable]:
        return list(self.distances[self.distances > HIGH_COOK].sort_values(ascending=False).index)


def collinearity(fit: Fit) -> Collinearity | None:
    if fit.spec.form not in (Form.REGRESSION, Form.MIXED):
        return None
    try:
        inflation = vif(fit)
    except AicReportError:
        return None  # it has no terms, or one that cannot be estimated, of which its notes tell
    worst = int(inflation.adjusted.argmax())
    if len(inflation.terms) < 2:
        return None
    return Collinearity(inflation.terms[worst], float(inflation.adjusted[worst] ** 2))


def degenerate(fit: Fit) -> list[Component]:
    """Random effects' SDs of zero, and correlations of ±1."""
    if fit.random is None:
        return []
    return [
        component
        for component in fit.random.components(fit.solution().parameters[0])
        if (component.quantity == SD and component.value == 0)
        or (component.quantity == CORRELATION and abs(component.value) > SINGULAR_CORRELATION)
    ]


def influence(fit: Fit, model: ResidualModel) -> list[Influence]:
    """On the coefficients, after one step from the estimates, with the variances held."""
    assert fit.response
    basis, size = model.basis, len(model)
    if fit.spec.form is Form.DISTRIBUTION or not basis.shape[1] or not model.tied_to_rows:
        return []
    residuals = model.with_effects(model.working)
    residuals = residuals - basis @ (basis.T @ residuals)
    dispersion = residuals @ residuals / (len(residuals) - basis.shape[1])
    scale = basis.shape[1] * (dispersion if model.derandomised is None else max(dispersion, 1.0))
    left = np.where(model.leverage < 1 - OWN_PARAMETER, 1 - model.leverage, np.inf)
    distances = residuals[:size] ** 2 * model.leverage / left**2 / scale
    labels = pd.RangeIndex(size) if fit.response.rows is None else fit.response.rows
    rows, first = np.unique(model.rows, return_index=True)
    influences = [Influence(pd.Series(distances[first], labels[rows]))]
    if model.draw is not None and fit.random is not None:
        by_grouping = {block.grouping: index for index, block in enumerate(fit.random.blocks)}
        for grouping, index in by_grouping.items():
            codes, owners = model.draw.terms[index].codes, model.draw.owners(index)
            distances = _of_groups(basis, residuals, np.append(codes, owners)) / scale
            names = _group_names(fit, grouping, model.rows[np.unique(codes, return_index=True)[1]])
            influences.append(Influence(pd.Series(distances, names), ":".join(grouping)))
    return influences


def _of_groups(basis: Array, residuals: Array, codes: Array) -> Array:
    """The squared shift in the estimates, in standard errors, when each group is left out."""
    order = np.argsort(codes, kind="stable")[np.count_nonzero(codes < 0) :]
    sizes = np.bincount(codes[order])
    starts, shifts, width = sizes.cumsum() - sizes, np.empty(len(sizes)), basis.shape[1]
    for size in np.unique(sizes):
        alike = np.flatnonzero(sizes == size)
        for groups in np.array_split(alike, len(alike) * size * width // BLOCK_CELLS + 1):
            rows = order[starts[groups, None] + np.arange(size)]
            left, singular, _ = np.linalg.svd(basis[rows], full_matrices=False)
            pulls = singular * np.einsum("gr,grk->gk", residuals[rows], left)
            remaining = np.where(singular**2 < 1 - OWN_PARAMETER, 1 - singular**2, np.inf)
            shifts[groups] = np.sum((pulls / remaining) ** 2, axis=1)
    return shifts


def _group_names(fit: Fit, grouping: tuple[str, ...], rows: Array) -> list[str]:
    assert fit.response
    columns = [column for name in grouping if (column := fit.response.column(name)) is not None]
    if len(columns) < len(grouping):
        return [f"number {number + 1}" for number in range(len(rows))]
    return [":".join(map(str, key)) for key in zip(*(c.iloc[rows] for c in columns), strict=True)]
