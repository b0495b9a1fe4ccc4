"""Rows to predict: the user's own, or a grid along some variables with the others held."""

from __future__ import annotations

import math
from collections.abc import Container, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from ..errors import AicReportError, listing, loosely, whole
from ..kernels import Array
from ..model.expressions import parse
from ..model.fit import Fit, estimates_of
from ..model.spec import Zeros
from ..model.terms import Column, Factor, Role, variables_of
from ..selection.table import SelectionTable
from ..tables import as_pandas

Rows = Any  # a frame from any library, a dict of columns, or a number of steps
# A variable, several, or the values to take for each.
Axes = str | Sequence[str] | Mapping[str, Iterable[Hashable]] | None

MOST_ROWS = 1_000_000
MOST_STEPS = 10_000
CURVE_POINTS = 50
FEW_VALUES = 5  # a number with no more distinct values than this takes each of them
CENTRED = 1e-6  # of the SD: a smaller mean is what rounding left of zero
QUARTILES = (0.25, 0.5, 0.75)
# Values are on a logarithmic scale if they span this ratio, and half are below this share of the
# largest. Even steps in the logarithm over three decades just qualify.
DECADES, BUNCHED = 999, 0.04
# The values that have been read from each fit's own copy of its data, as a report reads many.
_COPIED: WeakKeyDictionary[Fit, dict[str, pd.Series | None]] = WeakKeyDictionary()


def spans_decades(values: Array) -> bool:
    """Whether even steps would miss most of the values, as of doses. A zero is a control."""
    positive = np.unique(values[values > 0])
    if len(positive) < 3 or values.min() < 0:
        return False
    wide = positive[-1] >= DECADES * positive[0]
    return bool(wide and np.quantile(positive, 0.5, method="lower") <= BUNCHED * positive[-1])


def _curve_points(cells: pd.Series) -> list[Hashable]:
    if cells.dtype.kind == "M":
        return pd.date_range(cells.min(), cells.max(), CURVE_POINTS).tolist()
    if not spans_decades(values := cells.to_numpy(float)):
        return np.linspace(values.min(), values.max(), CURVE_POINTS).tolist()
    control = [0.0] if values.min() == 0 else []
    steps = np.geomspace(values[values > 0].min(), values.max(), CURVE_POINTS - len(control))
    return [*control, *steps.tolist()]


def as_frame(newdata: Rows, variables: Container[Hashable] = ()) -> pd.DataFrame:
    if isinstance(newdata, Integral):
        steps = whole("newdata", newdata, 1, MOST_STEPS)
        return pd.DataFrame(index=pd.RangeIndex(1, steps + 1, name="step"))
    frame = _frame_of(newdata, variables)
    if len(frame) > MOST_ROWS:
        raise AicReportError(f"newdata has over {MOST_ROWS:,} rows. Predict it in parts.")
    if frame.shape[1] > 1 and frame.iloc[:, 0].isna().any():
        frame = frame.dropna(how="all")
    if not len(frame):
        raise AicReportError("newdata has no rows. Give a row for each prediction.")
    return frame


def _frame_of(newdata: Rows, variables: Container[Hashable]) -> pd.DataFrame:
    if isinstance(newdata, dict) and all(np.ndim(value) == 0 for value in newdata.values()):
        newdata = [newdata]
    if isinstance(newdata, pd.Series):
        is_row = newdata.index.inferred_type == "string" and newdata.name not in variables
        newdata = newdata.to_frame().T.infer_objects() if is_row else newdata.to_frame()
    return as_pandas(newdata, "newdata")


def crossed(axes: Mapping[str, list[Hashable]], repeats: int = 1) -> tuple[Array, dict[Any, Any]]:
    """Every combination, so many times: each row's repeat, and the columns. The last is fastest."""
    if repeats * math.prod(map(len, axes.values())) > MOST_ROWS:
        raise AicReportError(f"The grid has over {MOST_ROWS:,} rows. Use fewer values.")
    rows, *places = np.indices([repeats, *map(len, axes.values())]).reshape(len(axes) + 1, -1)
    pairs = zip(axes.items(), places, strict=True)
    return rows, {name: picked(values, place) for (name, values), place in pairs}


def picked(values: list[Hashable], places: Array) -> Any:
    """A column of some of these values, of the type that pandas gives them."""
    return pd.Series(values).array.take(places)


def _listed(values: Iterable[Hashable], name: str) -> list[Hashable]:
    listed = pd.Series(list(values) if pd.api.types.is_list_like(values) else [values]).tolist()
    if not listed:
        raise AicReportError(f"No values are given for {name!r}. Give at least one.")
    return listed


def _plain_columns(fit: Fit) -> dict[str, Array]:
    """The values of each variable that is, as it stands, one of a model's columns."""
    plain: dict[str, Array] = {}
    for column in fit.estimates.columns if fit.estimates else ():
        factors = column.term.factors
        if len(factors) == 1 and not factors[0].categorical and column.values is not None:
            plain.setdefault(factors[0].variable or "", column.values)
    return plain


def _fitted_values(fit: Fit, name: str, fitted: Array | None) -> pd.Series | None:
    """The data may have been changed since the fit, unless `fit_models` took a copy."""
    known = _COPIED.setdefault(fit, {}) if fit.origin else {}
    if name not in known:
        known[name] = _read_values(fit, name, fitted)
    return known[name]


def _read_values(fit: Fit, name: str, fitted: Array | None) -> pd.Series | None:
    response = fit.response
    cells = response.column(name) if response else None
    if fitted is not None and (cells is None or not (fit.origin or _equal(cells, fitted))):
        cells = pd.Series(fitted)
    if cells is None and response and response.visits:
        cells = response.visits.response.column(name)
    if cells is None:
        return None
    counted = response and len(response.values) == len(cells)
    cells = cells.copy(deep=False)
    cells.index = pd.Index(response.counts if response and counted else np.ones(len(cells)))
    return cells.dropna() if pd.isna(cells.to_numpy()).any() else cells


def _equal(cells: pd.Series, fitted: Array) -> bool:
    numbers = pd.to_numeric(cells, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    return np.array_equal(numbers, fitted)


class Variables:
    """The variables that a table's models use, and their values in the fitted rows."""

    def __init__(self, table: SelectionTable) -> None:
        models = table.ranking.models
        self.fits: list[Fit] = models.examples(table.positions) or [models.fit(0)]
        self.columns: list[Column] = []
        if all(fit.estimates and not fit.spec.serial for fit in self.fits):
            alone = len(self.fits) == 1 and not models.searched
            held = estimates_of(self.fits[0]) if alone else models.holdings(table.positions)
            self.columns = list(held.columns)
        origins = [fit.origin for fit in self.fits if fit.origin]
        strata = [replace(f, categorical=True) for origin in origins for f in origin.strata]
        self.stratifying = {name for each in strata for name in each.expression.variables}
        terms = dict.fromkeys(column.term for column in self.columns)
        self.factors = list(dict.fromkeys(f for term in terms for f in term.factors))
        offsets = [each.factor for origin in origins for each in origin.offsets]
        self.shifting = {name for each in offsets for name in each.expression.variables}
        self.factors += [*strata, *offsets]
        self.names = list(
            dict.fromkeys(n for f in self.factors for n in sorted(f.expression.variables))
        )
        self._values: dict[str, pd.Series | None] = {}

    def affecting(self, part: Role, on_link: bool) -> list[str]:
        """The variables on which predictions of one part can depend."""
        idle = {Role.DETECTION} if part is Role.MEAN else set(Role) - {part}
        if part is Role.MEAN and on_link:
            idle |= {Role.ZERO, Role.DISPERSION}
        elif part is Role.MEAN and all(fit.spec.zeros is Zeros.ORDINARY for fit in self.fits):
            idle.add(Role.DISPERSION)
        elif part is Role.ZERO and any(c.term.equation.role is Role.HURDLE for c in self.columns):
            return self.names
        used = variables_of(c for c in self.columns if c.term.equation.role not in idle)
        if part is Role.MEAN:
            used |= self.stratifying | self.shifting
        return [name for name in self.names if name in used]

    @property
    def categorical(self) -> frozenset[str]:
        """The variables that are factors in some model, though their values may be numbers."""
        return frozenset(self._coded)

    def values(self, name: str) -> pd.Series | None:
        """In the fitted rows, indexed by how often each occurs."""
        if name not in self._values:
            self._values[name] = self._read(name)
        return self._values[name]

    def _read(self, name: str) -> pd.Series | None:
        """From a model that has it as a column, if any has."""
        pairs = sorted(
            zip(self.fits, self._plain, strict=True), key=lambda pair: name not in pair[1]
        )
        each = (_fitted_values(fit, name, plain.get(name)) for fit, plain in pairs)
        return next((cells for cells in each if cells is not None), None)

    @cached_property
    def _plain(self) -> list[dict[str, Array]]:
        return [_plain_columns(fit) for fit in self.fits]

    @cached_property
    def _coded(self) -> dict[str, Factor]:
        return {f.variable: f for f in reversed(self.factors) if f.categorical and f.variable}

    def factor(self, name: str) -> Factor | None:
        return self._coded.get(name)

    def levels(self, name: str, cells: pd.Series) -> list[Hashable] | None:
        """Those in the fitted rows, in the model's order; None for a number."""
        factor = self.factor(name)
        if factor is None and cells.dtype.kind in "fiuM":
            return None
        present = dict.fromkeys(cells.unique().tolist())
        return [x for x in (factor.levels if factor else ()) if x in present] or sorted(present)

    def typical(self, name: str, cells: pd.Series) -> Hashable:
        """The mean of a number, and the first level of a factor."""
        levels = self.levels(name, cells)
        if levels is not None:
            return levels[0]
        if name in self.stratifying:
            return cells.quantile(0.5, "lower")  # only a value that occurs has a stratum
        if cells.dtype.kind == "M":
            return cells.mean()
        numbers, counts = cells.to_numpy(dtype=float), cells.index.to_numpy()
        mean = float(counts @ numbers / counts.sum())
        return 0.0 if abs(mean) < CENTRED * numbers.std() else mean

    def spread(self, name: str, curve: bool) -> list[Hashable]:
        """Every level; for a number, points over its range, or its quartiles."""
        cells = self.values(name)
        if cells is None:
            raise AicReportError(
                f"The fitted values of {name!r} are not known. Give them, as in "
                f"along={{{name!r}: [1, 2, 3]}}, or pass newdata."
            )
        if (levels := self.levels(name, cells)) is not None:
            return levels
        if cells.nunique() <= (2 if curve else FEW_VALUES):
            return sorted(cells.unique().tolist())
        if curve:
            return _curve_points(cells)
        return cells.quantile(QUARTILES).unique().tolist()

    def named(self, typed: str, option: str) -> str:
        """A variable of the models or, so that a flat line can be drawn, of their data."""
        if typed in self.names:
            return typed
        near = [name for name in self.names if loosely(name) == loosely(typed)]
        spelt = (f.variable for f in self.factors if loosely(f.name) == loosely(typed))
        near = near or list(set(filter(None, spelt)))
        if len(near) == 1:
            return near[0]
        blocks = (block for fit in self.fits if fit.random for block in fit.random.blocks)
        if any(typed in parse(code).variables for block in blocks for code in block.grouping):
            raise AicReportError(
                f"{option}= names {typed!r}, which groups the random effects, and these "
                "predictions are for a typical group. For each group's own values, use "
                "fit.predict(conditional=True)."
            )
        if self.values(typed) is None:
            raise AicReportError(
                f"{option}= names {typed!r}, which is not a variable of the models. Choose from "
                f"{listing(self.names, 20)}."
            )
        return typed

    def axes(self, given: Axes, option: str) -> dict[str, list[Hashable]]:
        if isinstance(given, Mapping):
            return {self.named(k, option): _listed(v, k) for k, v in given.items()}
        typed = [given] if isinstance(given, str) else given or ()
        names = [self.named(name, option) for name in typed]
        return {name: self.spread(name, option == "along") for name in names}

    def grid(self, axes: Mapping[str, list[Hashable]], held: Rows) -> pd.DataFrame:
        """Every combination of the axes, for each row of ``held``; the last axis runs fastest."""
        frame = pd.DataFrame(index=[0]) if held is None else as_frame(held, self.names)
        frame = frame.drop(columns=list(axes), errors="ignore")
        rows, columns = crossed(axes, len(frame))
        columns = {name: cells.array.take(rows) for name, cells in frame.items()} | columns
        given = {loosely(name) for name in columns}
        for name in self.names:
            if loosely(name) not in given and (cells := self.values(name)) is not None:
                columns[name] = self.typical(name, cells)
        return pd.DataFrame(columns, pd.RangeIndex(len(rows)) if axes else frame.index)
