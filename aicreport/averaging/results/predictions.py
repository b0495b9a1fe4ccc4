"""The result of `modavg_pred` and `modavg_effect`."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ... import families
from ...kernels import Array
from ...model.expressions import parse
from ...model.fit import Fit
from ...model.notes import Note, Wording
from ...model.protocols import UsedShift
from ...model.spec import Form, Link, Measure, Ratio, Zeros
from ...model.terms import Role, variables_of
from ...render.cells import decimals, write_cells, write_ratio
from ...render.table import Field, Table, field_of, frame_of
from ...render.words import capital, counted, joined, sentence, short
from ...selection.notes import note
from ...selection.phrases import spoken
from ...selection.table import SelectionTable
from ..grid import Variables, spans_decades
from ..moments import Averages, Intervals
from ..quantities import Quantities, QuantityScale, has_median_time, transformation
from .averaged import Averaged, ratio_decimals
from .quantity import (
    MEDIAN,
    event_of,
    exposure_of,
    mean_of,
    quantile_of,
    response_code,
    response_of,
    setting,
    shifts_of,
    unlogged,
)

MOST_SETTINGS = 6  # with more columns of new data than this, rows are shown by their labels
MOST_HELD = 20
MOST_LEFT_OUT = 6
LEAST_FIXED = 1e-4  # smaller settings are written with powers of ten
RESERVED = ("row", "estimate", "se", "lower", "upper", "pvalue")
NOUNS = {"effect": "effects", "marginal_means": "marginal means"}


def _in_figures(values: Array, digits: int | None) -> list[str]:
    if digits is not None:
        return write_cells(values, "number", digits)
    return [
        ("−" * (value < 0) + write_ratio(abs(value), 4))
        if 0 < abs(value) < LEAST_FIXED
        else short(value)
        for value in values.tolist()
    ]


class PredictionNote(Wording):
    HELD = "Held constant: {}."
    TYPICAL = "Predictions are for a typical group, whose random effects are zero."
    FUTURE_ERRORS = "Standard errors and limits include the variance of future errors."
    AT_MEANS = "Other predictors are at their means."
    RELATIVE = "Values are relative to predictors of zero and to the reference levels."
    REFERENCE = "Each row is compared with {}."
    LEFT_OUT = (
        "Left out, as the data cannot estimate {} (owing to an empty cell, collinearity or "
        "separation): {}."
    )
    MEDIAN = "Values are back-transformed, so they estimate medians and not means."
    COUNT_PART = "Values leave out the model’s zero part, so they do not describe the overall mean."
    FIRST_CATEGORY = "The odds of each category are against those of {}."


@dataclass(eq=False, repr=False, kw_only=True)
class AveragedPredictions(Averaged):
    """`to_frame` has the index of the new data, with ``estimate``, ``se``, ``lower``, ``upper``.

    The variables of a grid come first.
    """

    index: pd.Index
    settings: pd.DataFrame  # the variables that differ between the rows, with a row for each result
    held: Mapping[str, Hashable]  # the variables that do not
    fits: Sequence[Fit]  # examples of the models; the first says what is predicted
    scale: QuantityScale
    bounds: tuple[float, float]  # that the intervals were kept within
    shifts: Mapping[str, UsedShift]  # by "offset" or "exposure"
    along: Sequence[str] = ()
    by: Sequence[str] = ()
    categories: Sequence[str] = ()  # the category of each result, where each has a probability
    times: Array | None = None  # the time of each result, for survival
    # For effects: the values of the variables that differ from each result's own.
    reference: pd.DataFrame | None = None
    ratio: Ratio | None = None  # if effects are exponentiated
    part: Role = Role.MEAN
    factors: frozenset[str] = frozenset()  # the variables that are levels, even if numbers
    left_out: Self | None = None  # the rows that cannot be estimated
    topic: str = "predictions"  # or "effect", or "means"

    @classmethod
    def of(
        cls,
        table: SelectionTable,
        variables: Variables,
        quantities: Quantities,
        values: Averages,
        intervals: Intervals,
        index: pd.Index,
        settings: pd.DataFrame,
        reference: pd.DataFrame | None = None,
        **fields: Any,
    ) -> Self:
        """Lay out the engine's averages, with a row for each category or time of each setting."""
        fit, times = variables.fits[0], quantities.times
        index = index if values.index is None else values.index
        categories = list(fit.response.categories) if fit.response else []
        if quantities.scale == "link":  # of the log odds against the first, or of one predictor
            categories = categories[1:] if fit.spec.family is families.MULTINOMIAL else []
        count = len(settings)
        if inner := categories if times is None else times.tolist():
            rows = np.repeat(np.arange(len(index)), len(inner))
            levels = [index.get_level_values(at)[rows] for at in range(index.nlevels)]
            names = [*index.names, "category" if categories else "time"]
            index = pd.MultiIndex.from_arrays([*levels, inner * len(index)], names=names)
        if (repeats := len(index) // count) > 1:
            rows = np.repeat(np.arange(count), repeats)
            settings = settings.iloc[rows]
            reference = None if reference is None else reference.iloc[rows]
        result = cls(
            parent=table, values=values, intervals=intervals, index=index, fits=variables.fits,
            settings=settings, reference=reference, scale=quantities.scale, part=quantities.part,
            bounds=quantities.bounds(variables.fits), shifts=quantities.new.shifts,
            categories=categories * count, factors=variables.categorical,
            times=None if times is None else np.tile(times, count), **fields,
        )  # fmt: skip
        if (known := np.isfinite(values.estimate)).all():
            return result
        left_out = result.rows(np.flatnonzero(~known))
        return replace(result.rows(np.flatnonzero(known)), left_out=left_out)

    @property
    def averaged(self) -> bool:
        return len(self.parent) > 1

    @property
    def has_zero_part(self) -> bool:
        return any(fit.spec.zeros in (Zeros.INFLATED, Zeros.HURDLE) for fit in self.fits)

    def observable(self) -> AveragedPredictions:
        """The result to draw with the observations."""
        return self

    @property
    def forecast(self) -> bool:
        return self.fits[0].spec.serial

    @property
    def are_ratios(self) -> bool:
        return self.ratio is not None

    @property
    def interval_name(self) -> str:
        return super().interval_name.replace("CI", "prediction interval" if self.forecast else "CI")

    @property
    def digits(self) -> int:
        if self.ratio:
            return min(
                ratio_decimals(self.values.lower, self.values.upper), 2 if len(self) > 2 else 6
            )
        widths = self.values.upper - self.values.lower
        typical = float(np.median(widths[widths > 0])) if (widths > 0).any() else 0.0
        return decimals(typical, 2)

    @property
    def quantity(self) -> str:
        """What each value is, and at what exposure."""
        if self.ratio:
            return f"{self.ratio.value.lower()} {self._ratio_subject}".strip()
        if self.reference is None:
            return self.at_exposure
        return f"difference in {self.predicted if self.scale == 'link' else self.at_exposure}"

    @property
    def at_exposure(self) -> str:
        return f"{self.predicted} {exposure_of(self.exposures, self.labels)}".strip()

    @property
    def predicted(self) -> str:
        """What one row's prediction is."""
        fit, labels, on_link = self.fits[0], self.labels, self.scale == "link"
        if self.part is not Role.MEAN:
            return self._of_part(on_link)
        if self.times is not None:
            return "probability of survival"
        if self.scale == "original":
            original = spoken(labels, transformation(fit).original)
            return quantile_of(fit.spec.quantile or MEDIAN, original)
        if fit.spec.link is Link.LOG_TIME and not on_link:
            kind = "median" if has_median_time(self.fits) else "63rd percentile"
            return f"{kind} of {response_of(fit, labels)}"
        if self.categories and on_link:
            return f"log odds of each category of {response_of(fit, labels)}"
        return mean_of(fit, labels, on_link) + self._within_part

    @property
    def _within_part(self) -> str:
        """Beside a zero part, the link scale says nothing of the overall mean."""
        if self.scale != "link" or not self.has_zero_part:
            return ""
        return (
            f" in the {'count' if self.fits[0].spec.measure is Measure.MASS else 'non-zero'} part"
        )

    def _of_part(self, on_link: bool) -> str:
        fit = self.fits[0]
        if self.part is Role.DISPERSION:
            dispersion = fit.spec.family.dispersion
            name = dispersion.modelled if dispersion else "dispersion"
            name = f"{'dispersion parameter ' * (len(name) == 1)}{name} of {self._response}"
            return f"log {name}" if on_link else name
        probit = any(("inflation", Link.PROBIT.value) in each.spec.variant for each in self.fits)
        measure = "probability" if not on_link else "probit" if probit else "log odds"
        return f"{measure} of {self._event}"

    @property
    def _response(self) -> str:
        return response_of(self.fits[0], self.labels)

    @property
    def _event(self) -> str:
        """Of a zero part or of detection."""
        if self.part is Role.DETECTION:
            return "detection"
        extra = any(
            fit.spec.zeros is Zeros.INFLATED and fit.spec.measure is Measure.MASS
            for fit in self.fits
        )
        return f"{'an extra' if extra else 'a'} zero in {self._response}"

    @property
    def _ratio_subject(self) -> str:
        fit, labels = self.fits[0], self.labels
        if self.part is Role.DISPERSION:
            return f"for the {self._of_part(False)}"
        if self.part is not Role.MEAN:
            return f"for {self._event}"
        if fit.spec.counts_events:
            return ""
        if fit.spec.family is families.ORDINAL and self.scale == "link":
            return f"for a higher category of {self._response}"
        if self.scale == "original":
            return f"for the {self.predicted}"
        if fit.spec.family is families.BINOMIAL:
            return f"for {event_of(fit, labels)}{self._within_part}"
        # With a zero part, this differs from the ratio in the count part.
        overall = self.scale != "link" and any(
            f.spec.zeros is not Zeros.ORDINARY for f in self.fits
        )
        subject = spoken(labels, unlogged(fit))
        return (
            f"for the overall mean of {subject}" if overall else f"for {subject}{self._within_part}"
        )

    @cached_property
    def exposures(self) -> dict[str, UsedShift]:
        """The shifts, each with its column, and any that a formula took from the new data."""
        sources = [each for each in shifts_of(self.fits[0]) if each.column]
        if len(sources) != 1 or len(self.shifts) > 1 or self.part is not Role.MEAN:
            return dict(self.shifts)
        (source,), found = sources, {}
        for name, shift in self.shifts.items():
            found[name] = shift._replace(
                column=shift.column or (source.column if shift.logged == source.logged else "")
            )
        if not found and source.column in self.held:
            found["offset"] = UsedShift(
                source.column, np.array(self.held[source.column]), source.logged
            )
        return found

    @property
    def axes(self) -> pd.DataFrame:
        """Whatever tells the rows apart: the settings, and any category, time or step."""
        axes = self.settings.reset_index(drop=True)
        if self.forecast:
            if isinstance(self.index, pd.MultiIndex):
                return self.index.to_frame(index=False).rename(columns=str.capitalize)
            dated = isinstance(self.index, (pd.DatetimeIndex, pd.PeriodIndex))
            return pd.DataFrame(
                {"Date": self.index} if dated else {"Step": range(1, len(self) + 1)}
            )
        if self.topic == "means":  # whose factor is named as the formula has it
            return axes.rename(columns=lambda code: min(parse(code).variables, default=code))
        first = [name for name in (*self.by, *self.along) if name in axes]
        axes = axes[[*first, *(name for name in axes if name not in first)]]
        inner = self.times if self.times is not None else self.categories
        if len(inner):
            axes[self.inner_axis] = inner
        return axes

    @property
    def inner_axis(self) -> str:
        """The name of the times or categories: that of the response, where it is free."""
        name = response_code(self.fits[0])
        if name and name not in self.settings:
            return name
        return "Category" if self.times is None else "Time"

    def describe(self) -> Table:
        """An effect's reference, which is compared with itself, has no row."""
        rows = self.informative
        return (self if len(rows) == len(self) else self.rows(rows))._table()

    @property
    def informative(self) -> Array:
        rows = np.arange(len(self))
        if self.reference is None or not len(self.reference.columns):
            return rows
        same = self.settings[self.reference.columns].to_numpy() == self.reference.to_numpy()
        return rows if same.all() else rows[~same.all(1)]

    def _table(self) -> Table:
        fields = self._fields(axes := self.axes)
        if 0 < len(axes.columns) <= MOST_SETTINGS:
            del fields["row"]
        shown = [key for key in fields if key in RESERVED or "row" not in fields]
        general = self.headed(self.noun)
        return Table(self.title, fields, len(self), shown, self.all_notes(), general_title=general)

    def headed(self, words: str) -> str:
        return f"Model-averaged {words}" if self.averaged else sentence(words)

    @property
    def noun(self) -> str:
        return "forecasts" if self.forecast else NOUNS.get(self.topic, self.topic)

    @property
    def title(self) -> str:
        if self.reference is not None:
            return self.headed(self.quantity)
        named = self.quantity.startswith(self._response)
        return self.headed(f"{self.noun} of {'' if named else 'the '}{self.quantity}")

    def _fields(self, axes: pd.DataFrame) -> dict[str, Field]:
        fields = {"row": Field("Row", lambda n: list(map(str, self.index[:n])), "text")}
        for name, values in axes.items():
            fields[f"{name} " if name in RESERVED else str(name)] = self._axis(str(name), values)
        return fields | self.estimate_fields(self.ratio.value if self.ratio else "Estimate")

    def _axis(self, name: str, values: pd.Series) -> Field:
        labels = self.labels
        header = capital(labels.variable(name)) if labels.given(name) else name
        if values.dtype.kind not in "fiu" or labels.given_level(name, values.iloc[0]):
            cells = values.astype(str) if values.dtype.kind == "M" else values
            return Field(
                header, lambda n: values.to_numpy()[:n], "text",
                text=lambda n: [labels.level(name, cell) for cell in cells[:n]],
            )  # fmt: skip
        numbers = values.to_numpy(dtype=float)
        if spans_decades(numbers) or 0 < np.abs(numbers).max() < LEAST_FIXED:
            return field_of(header, numbers, write=_in_figures)
        most = max(decimals(np.diff(np.unique(numbers)), 2), decimals(np.abs(numbers).max(), 3))
        exact = (d for d in range(most) if np.allclose(numbers, numbers.round(d), 1e-12, 0))
        return field_of(header, numbers, "number", next(exact, most))

    @property
    def held_predictors(self) -> dict[str, Hashable]:
        """An exposure is not among them, as it is part of the quantity."""
        columns = [c for fit in self.fits if fit.estimates for c in fit.estimates.columns]
        shifts = {each.column for each in shifts_of(self.fits[0])} if self.exposures else set()
        omitted = self.held if self.forecast else shifts - variables_of(columns)
        return {name: self.held[name] for name in sorted(self.held.keys() - omitted, key=str)}

    @property
    def held_settings(self) -> str:
        settings = (setting(self.labels, *pair) for pair in self.held_predictors.items())
        return joined(settings, most=MOST_HELD)

    @property
    def compared_with(self) -> str:
        """The reference of an effect."""
        if self.reference is None or not len(self.reference.columns):
            return "the reference row"
        first = self.reference.iloc[:1]
        return joined(setting(self.labels, str(k), cells.iloc[0]) for k, cells in first.items())

    def own_notes(self) -> Iterator[Note]:
        if self.reference is not None:
            yield note(PredictionNote.REFERENCE, self.compared_with)
        yield from self.setting_notes()
        yield from self.meaning_notes()

    def setting_notes(self) -> Iterator[Note]:
        if self.held_settings:
            yield note(PredictionNote.HELD, self.held_settings)
        if self.left_out is not None:
            lost = self.left_out.with_options(self.options)
            axes = lost.axes.drop(columns=lost.inner_axis, errors="ignore").drop_duplicates()
            places = [lost.place(axes, row) for row in range(min(len(axes), MOST_LEFT_OUT))]
            places += [counted(len(axes) - len(places), "other")] * (len(axes) > len(places))
            them = "it" if len(axes) == 1 else "them"
            yield note(PredictionNote.LEFT_OUT, them, "; ".join(places))

    def place(self, axes: pd.DataFrame, row: int) -> str:
        return joined(setting(self.labels, str(k), cells.iloc[row]) for k, cells in axes.items())

    def meaning_notes(self) -> Iterator[Note]:
        if self.topic == "means" and getattr(self.parent, "adjusted", False):
            yield note(PredictionNote.AT_MEANS)
        if self.part is Role.MEAN and any(fit.spec.form is Form.MIXED for fit in self.fits):
            yield note(PredictionNote.TYPICAL)
        if self.forecast:
            yield note(PredictionNote.FUTURE_ERRORS)
        if self.scale == "original" and not self.fits[0].spec.quantile:
            yield note(PredictionNote.MEDIAN)
        if self.scale != "link" or self.part is not Role.MEAN:
            return
        if self.has_zero_part:
            yield note(PredictionNote.COUNT_PART)
        if self.categories and (response := self.fits[0].response):
            first = setting(self.labels, self.inner_axis, response.categories[0])
            yield note(PredictionNote.FIRST_CATEGORY, first)
        if self.fits[0].spec.implicit_intercept and self.are_levels:
            yield note(PredictionNote.RELATIVE)

    @property
    def are_levels(self) -> bool:
        """Whether the values are predictions, and not changes in them."""
        return self.reference is None

    def rows(self, kept: Array) -> Self:
        """The same result with only some of its rows."""
        part = replace(
            self,
            values=self.values.take(kept),
            index=self.index[kept],
            settings=self.settings.iloc[kept],
            categories=[self.categories[at] for at in kept] if self.categories else (),
            times=None if self.times is None else self.times[kept],
            reference=None if self.reference is None else self.reference.iloc[kept],
        )
        return part.with_options(self.options)

    def to_frame(self, *, columns: list[str] | None = None) -> pd.DataFrame:
        """Get the unrounded numbers. ``columns`` can add those of the new data."""
        grid = [name for name in (*self.by, *self.along) if name in self.settings]
        keys = [f"{name} " if name in RESERVED else name for name in grid]
        fields = self._fields(self.axes if columns else self.settings[grid])
        table = Table("", fields, len(self), [*keys, *RESERVED[1:-1]])
        return frame_of(table, columns).set_axis(self.index)
