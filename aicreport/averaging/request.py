"""The rows that a table's models are to predict, and their averages laid out beside them."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import AicReportError, listing
from ..kernels import Array
from ..model.protocols import NewData, Scale, Shift
from ..selection.blocks import Contrast
from ..selection.facts import Weighting
from ..selection.ranking import ROUNDING
from ..selection.table import SelectionTable
from .grid import Axes, Rows, Variables, as_frame
from .moments import UNBOUNDED, Averages, Intervals, average, in_set_order
from .results.predictions import AveragedPredictions

FAR_TAIL = 1e-11  # of a search's weight, which cannot move the answer but is most of its models


@dataclass(eq=False)
class Request:
    """The rows that a table's models are to predict."""

    table: SelectionTable
    variables: Variables
    frame: pd.DataFrame
    along: list[str]
    by: list[str]
    is_grid: bool

    @classmethod
    def of(cls, table: SelectionTable, newdata: Rows, along: Axes, by: Axes) -> Request:
        variables = Variables(table)
        if newdata is not None and along is None and by is None:
            return cls(table, variables, as_frame(newdata, variables.names), [], [], False)
        if any(fit.spec.serial for fit in variables.fits):
            raise AicReportError("A forecast needs newdata: a number of steps, or future values.")
        curves, groups = variables.axes(along, "along"), variables.axes(by, "by")
        if shared := curves.keys() & groups.keys():
            raise AicReportError(f"{listing(shared)} is in both along= and by=. Keep it in one.")
        frame = variables.grid(groups | curves, newdata)
        return cls(table, variables, frame, list(curves), list(groups), True)

    def new_data(
        self, frame: pd.DataFrame, scale: Scale, offset: Shift, exposure: Shift
    ) -> NewData:
        shifted = any(f.estimates and f.estimates.offset is not None for f in self.variables.fits)
        if (offset is not None or exposure is not None) and not shifted:
            raise AicReportError("No model was fitted with an offset or exposure. Leave them out.")
        return NewData(frame, scale, offset, exposure, typical=self.is_grid)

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
        self, new: NewData, intervals: Intervals, contrast: Contrast = Contrast.NONE
    ) -> AveragedPredictions:
        table, specs = self.table, [fit.spec for fit in self.variables.fits]
        if len({spec.serial for spec in specs}) > 1:
            raise AicReportError(
                "Forecasts and regression predictions cannot be averaged together."
            )
        limits = min(spec.bounds[0] for spec in specs), max(spec.bounds[1] for spec in specs)
        limits = (
            (0.0, 1.0) if new.times is not None else UNBOUNDED if new.scale == "link" else limits
        )
        bounds = limits if contrast is Contrast.NONE else UNBOUNDED
        at, weight_deltas = in_set_order(table, _rows_that_matter(table))
        blocks = table.ranking.models.prediction_blocks(at, new, contrast)
        values = average(blocks, weight_deltas, None, table.ranking.inflation, intervals, bounds)
        if contrast is Contrast.DIFFERENCE:
            span = limits[1] - limits[0]
            values = values._replace(
                lower=values.lower.clip(-span), upper=values.upper.clip(None, span)
            )
        result = self._laid_out(new, values, intervals, bounds)
        _require_valid(values, bounds, result.index)
        return result

    def _laid_out(
        self, new: NewData, values: Averages, intervals: Intervals, bounds: tuple[float, float]
    ) -> AveragedPredictions:
        fits, frame = self.variables.fits, self.frame
        shown = [*self.variables.names, *self.along, *self.by]
        used = frame.loc[:, frame.columns.isin(shown)]
        cells = new.frame[used.columns].to_numpy()
        varies = (cells != cells[0]).any(0) | (len(cells) == 1 and not self.is_grid)
        varies |= used.columns.isin([*self.along, *self.by])
        index = frame.index if values.index is None else values.index
        categories = list(fits[0].response.categories) if fits[0].response else []
        categories = [] if new.scale == "link" else categories
        if inner := categories if new.times is None else new.times.tolist():
            index = pd.MultiIndex.from_product(
                [index, inner], names=[None, "category" if categories else "time"]
            )
        rows = np.repeat(np.arange(len(frame)), len(index) // len(frame))
        return AveragedPredictions(
            parent=self.table,
            values=values,
            intervals=intervals,
            index=index,
            settings=used.loc[:, varies].iloc[rows],
            held=dict(zip(used.columns[~varies], cells[0, ~varies], strict=True)),
            fits=fits,
            scale=new.scale,
            bounds=bounds,
            shifts=new.shifts,
            along=self.along,
            by=self.by,
            categories=categories * len(frame),
            times=None if new.times is None else np.tile(new.times, len(frame)),
        )


def _rows_that_matter(table: SelectionTable) -> Array | slice:
    if table.ranking.weighting is not Weighting.CRITERION:
        return np.flatnonzero(np.isfinite(table.weight_deltas))
    return table.reaching(1 - FAR_TAIL) if table.ranking.models.searched else slice(None)


def _require_valid(values: Averages, bounds: tuple[float, float], index: pd.Index) -> None:
    outside = (values.estimate < bounds[0]) | (values.estimate > bounds[1] + ROUNDING)
    if (bad := outside | ~np.isfinite(values.estimate) | ~np.isfinite(values.se)).any():
        raise AicReportError(
            f"The prediction for row {listing(index[bad])} is outside the range of the response, "
            "or some model cannot estimate it. Keep newdata near the fitted data, and leave out "
            "models with collinear terms or a singular Hessian."
        )
