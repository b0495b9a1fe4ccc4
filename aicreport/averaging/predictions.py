"""Model-averaged predictions and differences."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ..columns import words_in
from ..errors import AicReportError, choose, listing, whole
from ..render.escape import tidy
from ..render.table import Field, Table, field_of
from ..render.words import joined, quoted
from ..selection.rank import as_table
from ..selection.table import SelectionTable
from ..source import NewData
from .formulas import UNBOUNDED, Averages, average
from .result import Averaged, in_set_order, interval_options

MOST_ROWS = 1_000_000
MOST_SETTINGS = 6  # with more columns of new data than this, rows are shown by their labels


@dataclass(eq=False, repr=False, kw_only=True)
class AveragedPredictions(Averaged):
    """`to_frame` has the index of the new data, with ``estimate``, ``se``, ``lower``, ``upper``."""

    index: pd.Index
    settings: pd.DataFrame  # what varies between the rows
    scale: str
    response: str
    forecast: bool
    bounded: bool
    population: bool
    topic: str = "predictions"

    @property
    def interval_name(self) -> str:
        return "prediction interval" if self.forecast else "CI"

    def describe(self) -> Table:
        effect = self.topic == "effect"
        fields = {"row": field_of("Difference" if effect else "Row", self.labels, "text")}
        if 0 < len(self.settings.columns) <= MOST_SETTINGS and not effect:
            fields = {
                f"{name} " if name in ("estimate", "se", "lower", "upper") else name: _setting(
                    name, values
                )
                for name, values in self.settings.items()
            }
        fields |= self.estimate_fields()
        what = "difference in" if effect else "forecasts of" if self.forecast else "predictions of"
        what = "means of" if self.topic == "means" else what
        what = "probabilities for" if "Category" in self.settings and not effect else what
        scale = " (link scale)" * (self.scale == "link")
        title = f"Model-averaged {what} {quoted(self.response)}{scale}"
        return Table(title, fields, len(self), list(fields), self.common_notes())

    def to_frame(self, *, columns: list[str] | None = None) -> pd.DataFrame:
        """Get the unrounded numbers. ``columns`` can add those of the new data."""
        frame = super().to_frame(columns=columns)
        asked = {name.lstrip("+") for name in columns or ()}
        frame = frame.reset_index() if frame.index.name in asked else frame
        return frame.set_axis(self.index)


def _setting(name: Any, values: pd.Series) -> Field:
    if values.dtype.kind not in "fiu":
        return field_of(str(name), values.astype(str).to_numpy(), "text")
    numbers = values.to_numpy(dtype=float)
    digits = next((d for d in range(3) if np.allclose(numbers, numbers.round(d), 1e-12, 0)), 3)
    return field_of(str(name), numbers, "estimate", digits)


def modavg_pred(
    table: Any,
    newdata: Any,
    *,
    scale: str = "response",
    level: float = 0.95,
    interval: str = "wald",
    offset: Any = None,
    exposure: Any = None,
) -> AveragedPredictions:
    """Average the models' predictions.

    Parameters
    ----------
    table : SelectionTable, or whatever `aictab` takes
    newdata : pandas.DataFrame, dict or int
        The rows to predict. For time series, a number of steps, or the regressors' future values.
    scale : {"response", "link"}, default "response"
    level, interval
        As in `modavg`. Intervals stay within the range of the response.
    offset, exposure : str or array, optional
        A column of ``newdata``, or values. By default, the column that the models were fitted
        with.

    Returns
    -------
    AveragedPredictions
        Mixed models predict at the population level. Multinomial and ordered models give a row
        for each category.

    Examples
    --------
    >>> import aicreport as ar
    >>> cement = ar.datasets.cement()
    >>> fits = ar.fit_models(["y ~ x1 + x2", "y ~ x1 + x4"], cement)
    >>> ar.modavg_pred(fits, cement.head(1)).to_frame().round(1)
       estimate   se  lower  upper
    0      79.5  1.9   75.8   83.2
    """
    table, scale = as_table(table), choose("scale", scale, ("response", "link"))
    words = _variables(table)
    new = NewData(as_frame(newdata, words), scale, offset, exposure)
    return _predict(table, new, words, interval_options(level, interval))


def modavg_effect(
    table: Any,
    newdata: Any,
    *,
    scale: str = "response",
    level: float = 0.95,
    interval: str = "wald",
    offset: Any = None,
    exposure: Any = None,
) -> AveragedPredictions:
    """Average the difference between two groups: the first row's prediction less the second's.

    Each model's standard error allows for the covariance of its two predictions.

    Parameters
    ----------
    table, newdata, scale, level, interval, offset, exposure
        As in `modavg_pred`; ``newdata`` has exactly two rows.

    Returns
    -------
    AveragedPredictions

    Examples
    --------
    >>> import aicreport as ar
    >>> fits = ar.fit_models(["bwt ~ 1", "bwt ~ smoke"], ar.datasets.birthwt())
    >>> ar.modavg_effect(fits, {"smoke": [1, 0]}).to_frame()["estimate"].round().tolist()
    [-261.0]
    """
    table = as_table(table)
    words = _variables(table)
    frame = as_frame(newdata, words)
    if len(frame) != 2:
        raise AicReportError(f"newdata needs two rows, one for each group; it has {len(frame)}.")
    new = NewData(frame, choose("scale", scale, ("response", "link")), offset, exposure, True)
    return _predict(table, new, words, interval_options(level, interval))


def as_frame(newdata: Any, variables: Container[Any] = ()) -> pd.DataFrame:
    if isinstance(newdata, Integral):
        return pd.DataFrame(
            index=pd.RangeIndex(1, whole("newdata", newdata, 1, 10_000) + 1, name="step")
        )
    try:
        if isinstance(newdata, dict) and all(np.ndim(value) == 0 for value in newdata.values()):
            newdata = [newdata]
        frame = pd.DataFrame(newdata)
        if (
            isinstance(newdata, pd.Series)
            and newdata.index.inferred_type == "string"
            and newdata.name not in variables
        ):
            frame = frame.T.infer_objects()  # one row of a DataFrame
    except (TypeError, ValueError) as error:
        raise AicReportError(
            f"newdata must be a DataFrame or a dict of columns ({error})."
        ) from error
    if len(frame) > MOST_ROWS:
        raise AicReportError(f"newdata has over {MOST_ROWS:,} rows. Predict it in parts.")
    if frame.shape[1] > 1 and frame.iloc[:, 0].isna().any():
        frame = frame.dropna(how="all")
    if not len(frame):
        raise AicReportError("newdata has no rows. Give a row for each prediction.")
    return frame


def _predict(
    table: SelectionTable, new: NewData, words: set[str], options: Any
) -> AveragedPredictions:
    models = table.ranking.models
    # The far tail of a search cannot move the answer, and is most of its models.
    rows = table.reaching(1 - 1e-11) if models.searched else slice(None)
    at, delta = in_set_order(table, rows)
    fits = models.examples(at) or [models.fit(0)]
    sources = [fit.source for fit in fits]
    if len({source.serial for source in sources}) > 1:
        raise AicReportError("Forecasts and regression predictions cannot be averaged together.")
    if (new.offset is not None or new.exposure is not None) and not any(
        s.shifts() for s in sources
    ):
        raise AicReportError("No model was fitted with an offset or exposure. Leave them out.")
    limits = min(s.bounds[0] for s in sources), max(s.bounds[1] for s in sources)
    bounds = UNBOUNDED if new.difference or new.scale == "link" else limits
    blocks = models.prediction_blocks(at, new)
    values = average(blocks, delta, None, c_hat=table.ranking.inflation, bounds=bounds, **options)
    if new.difference and new.scale == "response":
        span = limits[1] - limits[0]
        values = values._replace(
            lower=np.maximum(values.lower, -span), upper=np.minimum(values.upper, span)
        )

    index, settings, remarks = _rows(new, values, words, sources[0])
    _require_valid(values, bounds, index)
    population = any(fit.kind == "linear mixed" for fit in fits)
    remarks += [
        "Predictions are at the population level, with random effects of zero."
    ] * population
    remarks += ["SEs and limits include the variance of future errors."] * sources[0].serial
    return AveragedPredictions(
        parent=table,
        labels=_difference_labels(new, settings, words)
        if new.difference
        else [tidy(i) for i in index.tolist()],
        values=values,
        remarks=remarks + table.ranking.details.get("averaging_notes", []),
        index=index,
        settings=settings,
        scale=new.scale,
        response=tidy(fits[0].response.name) if fits[0].response else "the response",
        forecast=sources[0].serial,
        bounded=bounds != UNBOUNDED,
        population=population,
        topic="effect" if new.difference else "predictions",
        **options,
    )


def _variables(table: SelectionTable) -> set[str]:
    """The names in newdata that the models could use."""
    models = table.ranking.models
    if any(fit.source.serial for fit in models.examples(table.positions)):
        return set()
    columns = models.holdings(table.positions).columns
    return set().union(*({column.name} | words_in(column.term) for column in columns))


def _rows(
    new: NewData, values: Averages, words: set[str], source: Any
) -> tuple[Any, Any, list[str]]:
    """The index of the results, the settings that vary, and a note of those that do not."""
    frame = new.frame
    if source.serial:
        index = frame.index if values.labels is None else values.labels
        if isinstance(index, pd.MultiIndex):
            return index, index.to_frame(index=False).rename(columns=str.capitalize), []
        steps = range(1, len(index) + 1)
        return (
            index,
            pd.DataFrame({"Step": steps} if values.labels is None else {"Date": index}),
            [],
        )
    used = frame.loc[:, frame.columns.isin(words)]
    cells = used.to_numpy()
    varies = (cells != cells[0]).any(0) | (len(frame) == 1)
    fixed = [
        f"{name} = {_short(cell)}"
        for name, cell in zip(used.columns[~varies], cells[0, ~varies], strict=True)
    ]
    remarks = [f"Held constant: {joined(fixed, most=12)}."] if fixed else []
    index, settings = frame.index, used.loc[:, varies]
    if new.difference:
        index, settings = pd.Index(["difference"]), settings.iloc[:1, :0]
    if categories := list(source.categories):
        index = pd.MultiIndex.from_product([index, categories], names=[None, "category"])
        settings = settings.iloc[np.repeat(np.arange(len(settings)), len(categories))]
        settings = settings.assign(Category=index.get_level_values(1))
    return index, settings, remarks


def _short(cell: Any) -> str:
    return (
        f"{cell:.4g}".replace("-", "−")
        if isinstance(cell, float) and not cell.is_integer()
        else tidy(int(cell) if isinstance(cell, float) else cell)
    )


def _difference_labels(new: NewData, settings: pd.DataFrame, words: set[str]) -> list[str]:
    frame = new.frame
    differing = [name for name in frame if name in words and frame[name].nunique() > 1]
    groups = [
        ", ".join(f"{name} = {_short(frame[name].iloc[row])}" for name in differing)
        or f"row {row + 1}"
        for row in (0, 1)
    ]
    label = " minus ".join(groups)
    return [f"{label}, category {quoted(each)}" for each in settings.get("Category", ())] or [label]


def _require_valid(values: Averages, bounds: tuple[float, float], index: pd.Index) -> None:
    outside = (values.estimate < bounds[0]) | (values.estimate > bounds[1] + 1e-12)
    if (bad := outside | ~np.isfinite(values.estimate) | ~np.isfinite(values.se)).any():
        raise AicReportError(
            f"The prediction for row {listing(index[bad])} is outside the range of the response, "
            "or some model cannot estimate it. Keep newdata near the fitted data, and leave out "
            "models with collinear terms or a singular Hessian."
        )
