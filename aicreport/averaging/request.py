"""The rows that a table's models are to predict, and their averages laid out beside them."""

from __future__ import annotations

from collections.abc import Container, Hashable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..design.newdata import numeric_column
from ..errors import AicReportError, listing
from ..model.terms import variables_of
from ..selection.ranking import ROUNDING
from ..selection.table import SelectionTable
from .grid import Axes, Rows, Variables, as_frame
from .moments import Averages, Intervals
from .quantities import Quantities, across_strata, estimate, strata_of
from .results.predictions import AveragedPredictions
from .results.quantity import shifts_of


@dataclass(eq=False)
class Request:
    """The rows that a table's models are to predict."""

    table: SelectionTable
    variables: Variables
    frame: pd.DataFrame
    along: list[str]
    by: list[str]
    is_grid: bool
    given: Container[Hashable]  # the columns whose values the user chose

    @classmethod
    def of(cls, table: SelectionTable, newdata: Rows, along: Axes, by: Axes) -> Request:
        variables = Variables(table)
        if newdata is not None and along is None and by is None:
            frame = as_frame(newdata, variables.names)
            return cls(table, variables, frame, [], [], False, frame.columns)
        if any(fit.spec.serial for fit in variables.fits):
            raise AicReportError("A forecast needs newdata: a number of steps, or future values.")
        curves, groups = variables.axes(along, "along"), variables.axes(by, "by")
        if shared := curves.keys() & groups.keys():
            raise AicReportError(f"{listing(shared)} is in both along= and by=. Keep it in one.")
        held = None if newdata is None else as_frame(newdata, variables.names)
        frame = variables.grid(groups | curves, held)
        given = {*curves, *groups, *(() if held is None else held.columns)}
        return cls(table, variables, frame, list(curves), list(groups), True, given)

    def compared(self, reference: object) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The rows, and what each is compared with."""
        frame, axes = self.frame, self.along or self.by
        if reference is None and not self.is_grid:
            if len(frame) != 2:
                raise AicReportError(
                    f"newdata needs two rows, one for each group; it has {len(frame)}. To compare "
                    "each row with one setting, pass reference=."
                )
            return frame.iloc[:1].set_axis(["difference"]), frame.iloc[1:]
        if reference is None or pd.api.types.is_scalar(reference):
            if not axes:
                raise AicReportError("Pass along=, or reference= as a dict such as {'age': 50}.")
            reference = {
                axes[0]: self._usual_reference(axes[0]) if reference is None else reference
            }
        row = as_frame(reference, self.variables.names)
        if len(row) != 1:
            raise AicReportError(f"reference must be one row, not {len(row)}.")
        typed = (
            row if isinstance(reference, Mapping) else row.loc[:, row.columns.isin(frame.columns)]
        )
        values = {self.variables.named(k, "reference"): v.iloc[0] for k, v in typed.items()}
        return frame, frame.assign(**values)

    def _usual_reference(self, name: str) -> Hashable:
        """The mean of a measurement; the first value of whatever stands for groups."""
        shown, cells = self.frame[name], self.variables.values(name)
        if cells is None:
            cells = shown.set_axis(np.ones(len(shown)))
        if self.variables.levels(name, cells) is None and (name in self.by or cells.nunique() == 2):
            return shown.iloc[0]
        return self.variables.typical(name, cells)

    def predicted(
        self, quantities: Quantities, intervals: Intervals, baseline: pd.DataFrame | None = None
    ) -> AveragedPredictions:
        """With a ``baseline``, the quantities are differences from its rows."""
        variables, frame = self.variables, self.frame
        quantities = at_one_exposure(variables, quantities, self.given)
        values = averaged(self.table, variables, quantities, intervals)
        axes = [*self.along, *self.by]
        shown = [*variables.affecting(quantities.part, quantities.scale == "link"), *axes]
        used = frame.loc[:, frame.columns.isin(shown)]
        cells = quantities.rows[used.columns].to_numpy()
        varies = (cells != cells[0]).any(0) | (len(cells) == 1 and not self.is_grid)
        varies |= used.columns.isin(axes)
        if baseline is not None:
            changed = (
                name
                for name in used.columns[varies]
                if (frame[name].to_numpy() != baseline[name].to_numpy()).any()
            )
            baseline = baseline[list(changed)]
        return AveragedPredictions.of(
            self.table, variables, quantities, values, intervals, frame.index,
            used.loc[:, varies], baseline,
            held=dict(zip(used.columns[~varies], cells[0, ~varies], strict=True)),
            along=self.along, by=self.by,
        )  # fmt: skip


def at_one_exposure(
    variables: Variables, quantities: Quantities, given: Container[Hashable]
) -> Quantities:
    """Where one model's offset is another's predictor, set that column as the offset is set.

    ``given`` has the columns whose values the user chose.
    """
    fits, rows = variables.fits, quantities.rows
    if quantities.offset is None and quantities.exposure is None:
        return quantities
    if not any(fit.estimates and fit.estimates.offset is not None for fit in fits):
        raise AicReportError("No model was fitted with an offset or exposure. Leave them out.")
    shifts = [{each.column: each.logged for each in shifts_of(fit) if each.column} for fit in fits]
    logged = {column: is_logged for each in shifts for column, is_logged in each.items()}
    for column in logged.keys() & set(rows.columns):
        if not any(
            column not in own and fit.estimates and column in variables_of(fit.estimates.columns)
            for fit, own in zip(fits, shifts, strict=True)
        ):
            continue
        option = "offset" if quantities.exposure is None else "exposure"
        value = getattr(quantities, option)
        value = numeric_column(rows, value) if isinstance(value, str) else np.asarray(value, float)
        if value.shape not in ((), (len(rows),)) or (option == "exposure" and np.any(value <= 0)):
            return quantities  # for the predictor to refuse
        if logged[column] != (option == "exposure"):
            value = np.exp(value) if logged[column] else np.log(value)
        if column in given and not np.allclose(numeric_column(rows, column), value):
            raise AicReportError(
                f"{column!r} is an offset in some models and a predictor in others, and {option}= "
                f"differs from its values in the new data. Leave {option} out."
            )
        rows = rows.assign(**{column: value if value.ndim else float(value)})
    return replace(quantities, rows=rows)


def averaged(
    table: SelectionTable,
    variables: Variables,
    quantities: Quantities,
    intervals: Intervals,
    bounded: bool = True,
) -> Averages:
    """The engine's averages, unless they are not fit for a table.

    If ``bounded``, a weighted sum is a difference, and cannot exceed the range of the response.
    """
    fits = variables.fits
    if across_strata(fits, quantities).any():
        raise AicReportError(
            f"Each stratum of {listing(strata_of(fits))} has its own baseline, so a difference "
            "between strata cannot be estimated. Compare within them, or refit with that "
            "variable as a predictor."
        )
    values = estimate(table, quantities, intervals)
    if bounded and quantities.weights is not None and not quantities.logged:
        low, high = quantities.limits(fits)
        values = values._replace(
            lower=values.lower.clip(low - high), upper=values.upper.clip(None, high - low)
        )
    low, high = quantities.bounds(fits)
    lost = ~np.isfinite(values.estimate)
    outside = (values.estimate < low) | (values.estimate > high + ROUNDING)
    if (bad := outside | (lost & quantities.strict)).any():
        index = quantities.rows.index
        size = len(index) if quantities.weights is None else quantities.weights.shape[0]
        rows = np.unique(np.flatnonzero(bad) * size // len(bad))
        raise AicReportError(
            f"The prediction for row {listing(index[rows])} is outside the range of the response, "
            "or some model cannot estimate it. Keep newdata near the fitted data, and leave out "
            "models with collinear terms or a singular Hessian."
        )
    if lost.any() and not (values.se > 0).any():
        raise AicReportError(
            "None of these can be estimated: each rests on a combination of levels without "
            "observations or with only one outcome, on collinear terms, or on a difference between "
            "strata. Use by= to look at each combination, or leave out the models with that "
            "interaction or term."
        )
    return values
