"""What averaged coefficients, predictions and effects have in common."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...kernels import Array
from ...model.estimates import NO_ESTIMATES
from ...model.notes import Note, Wording
from ...model.pivots import DfMethod
from ...model.spec import Form
from ...render.cells import decimals, write_cells, write_number
from ...render.table import Field, Table, Under, field_of
from ...render.words import percent
from ...selection.naming import Labelled
from ...selection.notes import basis_note, cautions, note
from ...selection.table import SelectionTable
from ..moments import Averages, Intervals


class AverageNote(Wording):
    INFLATED = "Variances are multiplied by ĉ = {:.2f}."
    PARTLY_INFLATED = (
        "Variances are multiplied by ĉ = {:.2f}, except those that already allow for "
        "overdispersion."
    )
    OWN_VARIANCES = "Variances already allow for overdispersion, and are not multiplied by ĉ."
    TAIL_AREAS = "Intervals are from model-averaged tail areas, using {}."
    OF_ONE_MODEL = "Intervals use {}."
    OWN_ERRORS = "the fitted distribution of the errors"


def inflation_notes(table: SelectionTable) -> Iterator[Note]:
    if (c_hat := table.ranking.inflation) > 1:
        own = table.ranking.models.inflated(table.positions)
        some = AverageNote.PARTLY_INFLATED if np.any(own) else AverageNote.INFLATED
        yield note(AverageNote.OWN_VARIANCES if np.all(own) else some, c_hat)


def _write_rows(usual: list[int], values: Array, digits: int | None) -> list[str]:
    if digits is not None:
        return write_cells(values, "estimate", digits, True)
    return [write_number(value, own, True) for value, own in zip(values, usual, strict=False)]


def ratio_decimals(lower: Array, upper: Array) -> int:
    """At least two, and a third where an interval that excludes 1 would seem to reach it."""
    digits = max(2, decimals((upper - lower) / 2, 1))
    nearest = np.where(lower > 1, lower, np.where(upper < 1, upper, 0))
    return max(digits, 3) if (nearest.round(digits) == 1).any() else digits


@dataclass(eq=False, repr=False, kw_only=True)
class Averaged(Labelled):
    """Estimates with unconditional standard errors and intervals."""

    parent: SelectionTable
    values: Averages
    intervals: Intervals

    def __len__(self) -> int:
        return len(self.values.estimate)

    @property
    def are_ratios(self) -> bool:
        return False

    @property
    def null_value(self) -> float:
        return 1.0 if self.are_ratios else 0.0

    @property
    def digits(self) -> int:
        """The one precision of the estimates and their limits, in tables and text."""
        raise NotImplementedError

    @property
    def row_digits(self) -> list[int] | None:
        """Each row's, where the rows are on scales too far apart to share one."""
        return None

    @property
    def interval_name(self) -> str:
        return f"{percent(self.intervals.level)} CI"

    def written(self, row: int) -> list[str]:
        """One estimate and its limits, as the table has them."""
        asked = self.options.get("digits")
        own = asked if isinstance(asked, int) else asked.get("estimate") if asked else None
        usual = rows[row] if (rows := self.row_digits) else self.digits
        numbers = [
            part[row] for part in (self.values.estimate, self.values.lower, self.values.upper)
        ]
        return write_cells(numbers, "estimate", usual if own is None else own)

    def estimate_fields(self, header: str = "Estimate") -> dict[str, Field]:
        values, level, digits = self.values, percent(self.intervals.level), self.digits

        def limit(side: str, numbers: Array) -> Field:
            under = Under(self.interval_name, side)
            return field_of(f"{side} {level}", numbers, "estimate", digits, under=under)

        error = "SE (log)" if self.are_ratios else "SE"
        legend = "unconditional " * (len(self.parent) > 1) + "standard error"
        fields = {
            "estimate": field_of(header, values.estimate, "estimate", digits),
            "se": field_of(error, values.se, "estimate", digits, legend=legend),
            "lower": limit("Lower", values.lower),
            "upper": limit("Upper", values.upper),
        }
        if rows := self.row_digits:
            for field in fields.values():
                field.write = partial(_write_rows, rows)
        return fields

    def own_notes(self) -> Iterator[Note]:
        raise NotImplementedError

    def all_notes(self) -> list[str]:
        table = self.parent
        notes = [basis_note(table)] if len(table) > 1 else []
        notes += [*self.own_notes(), *inflation_notes(table), *self._interval_notes()]
        return [str(remark) for remark in (*notes, *cautions(table, self.labels))]

    def _interval_notes(self) -> Iterator[Note]:
        if self.intervals.method == "wald":
            return
        table = self.parent
        fits = table.ranking.models.examples(table.positions)
        code = AverageNote.TAIL_AREAS if len(table) > 1 else AverageNote.OF_ONE_MODEL
        wording = "; or ".join(method.value for method in self.df_methods)
        if any(fit.spec.form is Form.VOLATILITY for fit in fits):
            wording = AverageNote.OWN_ERRORS.value
        yield note(code, wording)

    @property
    def df_methods(self) -> list[DfMethod]:
        """What the models' default intervals rest on."""
        fits = self.parent.ranking.models.examples(self.parent.positions)
        used = {(fit.estimates or NO_ESTIMATES).df_method for fit in fits}
        return [method for method in DfMethod if method in used]

    def frame_columns(self, table: Table) -> list[str]:
        return ["estimate", "se", "lower", "upper"]
