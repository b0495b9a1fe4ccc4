"""The result of `modavg_pred` and `modavg_effect`."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ... import families
from ...kernels import Array
from ...model.expressions import parse
from ...model.fit import Fit
from ...model.notes import Note, Wording
from ...model.protocols import Scale, UsedShift
from ...model.spec import Form, Ratio, Zeros
from ...model.terms import variables_of
from ...render.cells import decimals
from ...render.table import Field, Table, field_of, frame_of
from ...render.words import capital, joined
from ...selection.notes import note
from ...selection.phrases import spoken
from .averaged import Averaged, ratio_decimals
from .quantity import (
    event_of,
    exposure_of,
    mean_of,
    response_code,
    response_of,
    setting,
    shifts_of,
    unlogged,
)

MOST_SETTINGS = 6  # with more columns of new data than this, rows are shown by their labels
MOST_HELD = 20
RESERVED = ("row", "estimate", "se", "lower", "upper")


class PredictionNote(Wording):
    HELD = "Held constant: {}."
    TYPICAL = "Predictions are for a typical group, whose random effects are zero."
    FUTURE_ERRORS = "Standard errors and limits include the variance of future errors."
    AT_MEANS = "Other predictors are at their means."
    RELATIVE = "Values are relative to predictors of zero and to the reference levels."
    REFERENCE = "Each row is compared with {}."


@dataclass(eq=False, repr=False, kw_only=True)
class AveragedPredictions(Averaged):
    """`to_frame` has the index of the new data, with ``estimate``, ``se``, ``lower``, ``upper``.

    The variables of a grid come first.
    """

    index: pd.Index
    settings: pd.DataFrame  # the variables that differ between the rows, with a row for each result
    held: Mapping[str, Hashable]  # the variables that do not
    fits: Sequence[Fit]  # examples of the models; the first says what is predicted
    scale: Scale
    bounds: tuple[float, float]  # that the intervals were kept within
    shifts: Mapping[str, UsedShift]  # by "offset" or "exposure"
    along: Sequence[str] = ()
    by: Sequence[str] = ()
    categories: Sequence[str] = ()  # the category of each result, where each has a probability
    times: Array | None = None  # the time of each result, for survival
    # For effects: the values of the variables that differ from each result's own.
    reference: pd.DataFrame | None = None
    ratio: Ratio | None = None  # if effects are exponentiated
    topic: str = "predictions"  # or "effect", or "means"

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
        fit, labels = self.fits[0], self.labels
        if self.ratio:
            return f"{self.ratio.value.lower()} {self._ratio_subject}".strip()
        mean = mean_of(fit, labels, self.scale == "link")
        cancels = self.reference is not None and self.scale == "link"
        mean = f"{mean} {'' if cancels else exposure_of(self.exposures, labels)}".strip()
        return mean if self.reference is None else f"difference in {mean}"

    @property
    def _ratio_subject(self) -> str:
        fit, labels = self.fits[0], self.labels
        if fit.spec.counts_events:
            return ""
        if fit.spec.family is families.BINOMIAL:
            return f"for {event_of(fit, labels)}"
        # With a zero part, this differs from the ratio in the count part.
        overall = any(each.spec.zeros is not Zeros.ORDINARY for each in self.fits)
        return f"for {'the overall mean of ' if overall else ''}{spoken(labels, unlogged(fit))}"

    @cached_property
    def exposures(self) -> dict[str, UsedShift]:
        """The shifts, each with its column, and any that a formula took from the new data."""
        sources = [each for each in shifts_of(self.fits[0]) if each.column]
        if len(sources) != 1 or len(self.shifts) > 1:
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
        fields = self._fields(axes := self.axes)
        if 0 < len(axes.columns) <= MOST_SETTINGS:
            del fields["row"]
        shown = [key for key in fields if key in RESERVED or "row" not in fields]
        general = {"effect": "effects", "means": "means"}.get(self.topic, "predictions")
        return Table(
            self.title, fields, len(self), shown, self.all_notes(),
            general_title=f"Model-averaged {general}",
        )  # fmt: skip

    @property
    def title(self) -> str:
        if self.reference is not None:
            return f"Model-averaged {self.quantity}"
        noun = "forecasts" if self.forecast else "means" if self.topic == "means" else "predictions"
        named = self.quantity.startswith(response_of(self.fits[0], self.labels))
        return f"Model-averaged {noun} of {'' if named else 'the '}{self.quantity}"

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
        if self.held_settings:
            yield note(PredictionNote.HELD, self.held_settings)
        yield from self.meaning_notes()

    def meaning_notes(self) -> Iterator[Note]:
        if self.topic == "means" and getattr(self.parent, "adjusted", False):
            yield note(PredictionNote.AT_MEANS)
        if any(fit.spec.form is Form.MIXED for fit in self.fits):
            yield note(PredictionNote.TYPICAL)
        if self.forecast:
            yield note(PredictionNote.FUTURE_ERRORS)
        if self.fits[0].spec.counts_events and self.scale == "link" and self.reference is None:
            yield note(PredictionNote.RELATIVE)

    def rows(self, kept: Array) -> AveragedPredictions:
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
        table = Table("", fields, len(self), [*keys, *RESERVED[1:]])
        return frame_of(table, columns).set_axis(self.index)
