"""A MixedLM's random effects and variance components, as random-effect terms."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...design.design import Design
from ...errors import loosely
from ...kernels import Array
from ...kernels.mixed.structure import is_nested
from ...kernels.mixed.terms import FIXED, RandomTerm, numbered
from ...model.response import codes_of
from ...regression.effects import NamedTerm
from .reading import frame_of


def random_terms(model: Any, groups: Array, free: Any, held: Any) -> list[NamedTerm]:
    """``free`` marks the estimated variances, and ``held`` has the values of the others."""
    held = held if hasattr(held, "cov_re") else None
    name = _group_name(model)
    named = [_correlated(model, groups, name, free, held)] if model.k_re else []
    components = [VarianceComponent(model, at, groups) for at in range(model.k_vc)]
    finest = max(components, key=lambda each: each.n_cells, default=None)
    for at, component in enumerate(components):
        estimated = free is None or free.vcomp[at]
        sd = None if estimated else 1.0 if held is None else float(held.vcomp[at]) ** 0.5
        assert finest
        # Components that cross within each group are cheaper as columns of one term per group.
        apart = component.n_cells and (not groups.any() or is_nested(finest.cells, component.cells))
        named.append(component.by_cell(name, sd) if apart else component.by_group(name, sd))
    return named


def _group_name(model: Any) -> str:
    names = model.data.exog_re_names or ()
    for name, values in zip(names, model.exog_re.T if model.k_re else (), strict=False):
        if np.all(values == 1) and loosely(name) not in (
            "groupvar",
            "group",
            "const",
            "intercept",
            "x_re1",
        ):
            return str(name)
    frame, groups = frame_of(model), np.asarray(model.groups)
    columns = () if frame is None else frame.items()
    return next(
        (str(name) for name, cells in columns if np.array_equal(cells.to_numpy(), groups)), "group"
    )


def _correlated(model: Any, groups: Array, group: str, free: Any, held: Any) -> NamedTerm:
    values = np.asarray(model.exog_re, dtype=float)
    names = [
        "Intercept" if np.all(z == 1) else n
        for n, z in zip(model.data.exog_re_names, values.T, strict=False)
    ]
    lower = np.tri(model.k_re, dtype=bool)
    estimated = lower if free is None else lower & (np.asarray(free.cov_re) != 0)
    fixed = None
    if (estimated != lower).any():  # statsmodels holds entries of the Cholesky factor
        covariance = np.eye(model.k_re) if held is None else np.asarray(held.cov_re)
        fixed = np.where(estimated, 0, _cholesky(covariance))
    term = RandomTerm(groups, values, numbered(estimated), fixed)
    return NamedTerm(term, (group,), Design(values, names))


def _cholesky(covariance: Array) -> Array:
    try:
        return np.linalg.cholesky(covariance)
    except np.linalg.LinAlgError:  # as statsmodels reads a singular one
        return np.diag(np.sqrt(np.diag(covariance)))


class VarianceComponent:
    """Independent effects with one variance, whose columns can differ from group to group."""

    def __init__(self, model: Any, at: int, groups: Array) -> None:
        from scipy.sparse import coo_array

        self.name, self.groups = str(model.exog_vc.names[at]), groups
        found = []
        for label, matrix in zip(model.group_labels, model.exog_vc.mats[at], strict=True):
            if hasattr(matrix, "toarray"):
                rows, columns, values = (
                    (entries := coo_array(matrix)).row,
                    entries.col,
                    entries.data,
                )
            else:
                rows, columns = np.nonzero(matrix := np.asarray(matrix, dtype=float))
                values = matrix[rows, columns]
            found.append((np.asarray(model.row_indices[label])[rows], columns, values))
        self.rows, self.columns, self.values = map(np.concatenate, zip(*found, strict=True))
        self.width = int(self.columns.max(initial=0)) + 1
        self.totals = np.bincount(self.rows, self.values, len(groups))[:, None]
        # Where no row has two effects, each effect's rows are a group of their own: a cell.
        self.cells, self.n_cells = groups, 0
        if np.bincount(self.rows).max(initial=0) <= 1:
            column = np.bincount(self.rows, self.columns, len(groups))
            self.cells = codes_of(groups * self.width + column)
            self.n_cells = int(self.cells.max()) + 1

    def by_cell(self, group: str, sd: float | None) -> NamedTerm:
        term = _shared(self.cells, self.totals, sd)
        if self.width == 1:
            return NamedTerm(term, (group,), self._design())
        return NamedTerm(
            term, (self.name, group) if self.groups.any() else (self.name,), self._design()
        )

    def by_group(self, group: str, sd: float | None) -> NamedTerm:
        values = np.zeros((len(self.groups), self.width))
        values[self.rows, self.columns] = self.values
        summary = values @ np.sqrt(np.arange(1, self.width + 1))  # tells its columns from others'
        return NamedTerm(
            _shared(self.groups, values, sd), (group,), Design(summary[:, None], [self.name])
        )

    def _design(self) -> Design:
        return Design(self.totals, ["Intercept" if np.all(self.totals == 1) else self.name])


def _shared(codes: Array, values: Array, sd: float | None) -> RandomTerm:
    """Effects with one SD, which is estimated unless it is given."""
    diagonal = np.eye(values.shape[1])
    if sd is None:
        return RandomTerm(codes, values, np.where(diagonal, 0, FIXED))
    return RandomTerm(codes, values, np.full(diagonal.shape, FIXED), sd * diagonal)
