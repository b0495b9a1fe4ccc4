"""Variance components and correlations, as rows of a table of coefficients."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...kernels import Array
from ...model.labels import Labels
from ...model.random import Component
from ...regression.regression import Regression
from ...selection.table import SelectionTable


def variance_rows(
    table: SelectionTable, size: int, labels: Labels
) -> Iterator[tuple[str, str, Array]]:
    """Each component's key, its label, and its value in each of the first models."""
    models = table.ranking.models
    examples = models.examples(table.positions[:size])
    if not any(fit.random or fit.spec.correlation for fit in examples):
        return
    rows: dict[str, tuple[Component, Array]] = {}
    for at, position in enumerate(table.positions[:size].tolist()):
        fit = models.fit(position)
        random = fit.random or (examples[0].random if models.searched else None)
        components = random.components(fit.solution().parameters[0]) if random else ()
        if not random and isinstance(fit.submodels, Regression):
            components = fit.submodels.dispersions(fit.solution().parameters[0])
        for each in components:
            rows.setdefault(_key(each), (each, np.full(size, np.nan)))[1][at] = each.value
    for key, (each, values) in sorted(rows.items(), key=lambda row: row[1][0].block is None):
        yield key, each.label(labels), values


def _key(component: Component) -> str:
    if component.block is None:
        return component.quantity.name
    effects = ", ".join(column.name for column in component.effects)
    return f"{component.quantity.name}({effects} | {component.block.group})"
