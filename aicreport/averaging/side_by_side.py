"""The top models' coefficients, side by side."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..errors import whole
from ..kernels import Array
from ..render.result import Result
from ..render.table import Field, Table, decimals_for, field_of, write_cells
from ..render.words import joined, quoted
from ..selection.display import notes
from ..selection.rank import as_table
from ..selection.table import SelectionTable

MOST_MODELS = 12
LONGEST_HEADER = 24


@dataclass(eq=False, repr=False)
class SideBySide(Result):
    """`to_frame` has a column for each model: estimates and SEs, then its ranking."""

    parent: SelectionTable
    coefficients: list[str]
    estimate: Array  # models by coefficients; NaN where a model lacks one
    se: Array
    remarks: list[str]
    topic = "side_by_side"

    def _values(self) -> Array:
        table, size = self.parent, len(self.estimate)
        paired = np.stack([self.estimate, self.se], axis=2).reshape(size, -1)
        summary = [
            table.score("K", size),
            table.score("value", size),
            table.delta[:size],
            table.weight[:size],
        ]
        return np.column_stack([paired, *summary])

    def _write(self, values: Array, digits: int | None) -> list[str]:
        kinds = ["estimate"] * 2 * len(self.coefficients) + ["count", "number", "number", "weight"]
        usual = decimals_for(self.se)
        cells = []
        for row, (value, kind) in enumerate(zip(values, kinds, strict=False)):
            decimals = digits if digits is not None else usual if kind == "estimate" else 2
            (cell,) = write_cells([value], kind, decimals, digits is not None)
            cells.append(f"({cell})" if cell and kind == "estimate" and row % 2 else cell)
        return cells

    def describe(self) -> Table:
        name, models = self.parent.ranking.criterion.name, self.parent.names(len(self.estimate))
        labels = [text for coefficient in self.coefficients for text in (coefficient, "")]
        labels += ["𝐾", name, f"Δ{name}", "Weight"]
        fields = {"": field_of("Coefficient", labels, "text")}
        long = max(map(len, models)) > LONGEST_HEADER
        for rank, (model, values) in enumerate(zip(models, self._values(), strict=True), 1):
            header = f"Model {rank}" if long else model
            fields[model] = Field(header, lambda n, v=values: v[:n], write=self._write)  # type: ignore[misc]
        remarks = ["Standard errors are in parentheses, and are conditional on each model."]
        if long:
            remarks.append(
                f"In order, the models are {joined(map(quoted, models), most=MOST_MODELS)}."
            )
        title = f"Coefficients of the best-ranked model{'s' * (len(models) > 1)}"
        remarks += self.remarks + notes(self.parent)
        return Table(title, fields, len(labels), list(fields), remarks, rule_before=len(labels) - 4)

    def to_frame(self, *, columns: list[str] | None = None) -> pd.DataFrame:
        """Get the unrounded numbers."""
        rows = [text for name in self.coefficients for text in (name, f"{name} SE")]
        return (
            super()
            .to_frame(columns=columns)
            .set_axis([*rows, "K", self.parent.ranking.criterion.name, "delta", "weight"])
        )


def coef_table(table: Any, *, top: int = 4) -> SideBySide:
    """Set the best models' coefficients side by side, above their K, criterion, Δ and weight.

    Parameters
    ----------
    table : SelectionTable, or whatever `aictab` takes
    top : int, default 4
        How many models to show, up to 12.

    Returns
    -------
    SideBySide

    Examples
    --------
    >>> import aicreport as ar
    >>> fits = ar.fit_models({"a": "y ~ x1 + x2", "b": "y ~ x1 + x4"}, ar.datasets.cement())
    >>> ar.coef_table(fits).to_frame().loc["x1"].round(2).to_dict()
    {'a': 1.47, 'b': 1.44}
    """
    table = as_table(table)
    models, at = table.ranking.models, table.positions[: whole("top", top, 1, MOST_MODELS)]
    columns, held = models.holdings(at)
    blocks = list(models.coefficient_blocks(at, columns, False))
    estimate = np.where(held, np.vstack([block.estimate for block in blocks]), np.nan)
    variance = np.vstack([block.variance for block in blocks]) * table.ranking.inflation
    remarks = [
        f"Some coefficients are not comparable across columns, because {reason}."
        for reason in dict.fromkeys(models.ambiguities(at).values())
    ]
    if (held & np.isnan(estimate)).any():
        remarks.append("A coefficient that a model holds but cannot estimate is also left blank.")
    if table.ranking.inflation > 1:
        remarks.append("Variances are multiplied by ĉ.")
    remarks += table.ranking.details.get("averaging_notes", [])
    se = np.sqrt(np.where(np.isnan(estimate) | (variance < 0), np.nan, variance))
    return SideBySide(table, [column.name for column in columns], estimate, se, remarks)
