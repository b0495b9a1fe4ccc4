"""What averaged coefficients, predictions and effects have in common."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..errors import choose, proportion
from ..kernels import Array
from ..render.result import Result
from ..render.table import Field, Table, decimals_for, field_of, write_number
from ..render.words import counted, percent
from ..selection.display import rule_clause
from ..selection.table import SelectionTable
from .formulas import INTERVALS, Averages

MODEL_BASED = "SEs are model-based, although the model that was passed in has robust ones."


def interval_options(level: float, interval: str) -> dict[str, Any]:
    return {
        "level": proportion("level", level),
        "interval": choose("interval", interval, INTERVALS),
    }


def in_set_order(table: SelectionTable, rows: Any = slice(None)) -> tuple[Array, Array]:
    """Positions and deltas in the order of the set, in which a search's models are cheapest."""
    positions = table.positions[rows]
    order = np.argsort(positions)
    return positions[order], table.delta[rows][order]


def basis_note(table: SelectionTable) -> str:
    """Which models, and which weights, a result rests on."""
    ranking = table.ranking
    cuts = [rule_clause(rule, ranking) for rule in table.rules if rule.kind != "ordinal"]
    if "kept" in ranking.details:
        cuts.insert(0, "kept from the search")
    models = f"{counted(len(table), 'model')} {' and '.join(cuts)}".rstrip()
    note = (
        f"Based on the {ranking.criterion.name} weights of {models}{', renormalised' * bool(cuts)}."
    )
    return note if ranking.checked else f"{note} Comparability was not checked (check=False)."


@dataclass(eq=False, repr=False, kw_only=True)
class Averaged(Result):
    """Estimates with unconditional standard errors and intervals."""

    parent: SelectionTable
    labels: list[str]
    values: Averages
    level: float
    interval: str
    remarks: list[str] = field(default_factory=list)
    headers: tuple[str, str] = ("Estimate", "SE")

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def digits(self) -> int:
        return decimals_for(self.values.se)

    def written(self, row: int, named: bool = True) -> str:
        """One estimate and its interval, as a sentence gives them."""
        values = self.values
        digits = decimals_for([(values.upper[row] - values.lower[row]) / 4])
        estimate, lower, upper = (
            write_number(part[row], digits, True)
            for part in (values.estimate, values.lower, values.upper)
        )
        kind = f"{percent(self.level)} {self.interval_name} " * named
        return f"{estimate} ({kind}{lower} to {upper})"

    @property
    def interval_name(self) -> str:
        return "CI"

    def estimate_fields(self) -> dict[str, Field]:
        values, digits, level = self.values, self.digits, percent(self.level)
        return {
            "estimate": field_of(self.headers[0], values.estimate, "estimate", digits),
            "se": field_of(
                self.headers[1],
                values.se,
                "estimate",
                digits,
                legend="unconditional standard error",
            ),
            "lower": field_of(f"Lower {level}", values.lower, "estimate", digits),
            "upper": field_of(f"Upper {level}", values.upper, "estimate", digits),
        }

    def common_notes(self) -> list[str]:
        notes = [basis_note(self.parent)]
        if (c_hat := self.parent.ranking.inflation) > 1:
            notes.append(f"Variances are multiplied by ĉ = {c_hat:.2f}.")
        if self.interval == "mata":
            notes.append("Limits are those of model-averaged tail-area intervals.")
        return notes + self.remarks

    def frame_columns(self, table: Table) -> list[str]:
        return ["estimate", "se", "lower", "upper"]
