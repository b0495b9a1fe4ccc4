"""The results of `marginal_means`, `contrasts` and `slopes`."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from ...kernels import Array
from ...model.notes import Note, Wording
from ...render.table import Field, Table, field_of, frame_of
from ...render.words import joined, singular
from ...selection.notes import note
from ...selection.phrases import named
from ..multiplicity import Adjustment
from .predictions import RESERVED, AveragedPredictions
from .quantity import setting

CONTRAST = "Contrast "  # the space keeps it apart from a variable of that name


class MarginalNote(Wording):
    AVERAGED = "Values are averaged with equal weights over {}."
    ADJUSTED = "{} allow for multiple comparisons{}, by {}."
    HOLM = "Holm’s method has no limits of its own, so they are Bonferroni’s."
    UNADJUSTED = "{} do not allow for multiple comparisons."


@dataclass(eq=False, repr=False, kw_only=True)
class MarginalMeans(AveragedPredictions):
    """`to_frame` is indexed by the levels, with ``estimate``, ``se``, ``lower`` and ``upper``."""

    averaged_over: Mapping[str, Sequence[Hashable]]
    pvalues: Array | None = None  # of one model's contrasts or slopes
    # Gives the means of which these are differences or slopes.
    means: Callable[[], AveragedPredictions] | None = None
    topic: str = "marginal_means"

    def observable(self) -> AveragedPredictions:
        return self if self.means is None else self.means().with_options(self.options)

    @property
    def averaged_levels(self) -> str:
        """As in: the levels of wool and of tension."""
        names = [named(self.labels, name) for name in self.averaged_over]
        return f"the levels of {joined(names, most=20)}" if names else ""

    def setting_notes(self) -> Iterator[Note]:
        if self.averaged_over:
            yield note(MarginalNote.AVERAGED, self.averaged_levels)
        yield from super().setting_notes()

    def _fields(self, axes: pd.DataFrame) -> dict[str, Field]:
        fields = super()._fields(axes)
        if self.pvalues is not None:
            fields["pvalue"] = field_of("𝑃", self.pvalues, "weight", 3)
        return fields

    def rows(self, kept: Array) -> Self:
        pvalues = None if self.pvalues is None else self.pvalues[kept]
        return replace(super().rows(kept), pvalues=pvalues).with_options(self.options)

    def to_frame(self, *, columns: list[str] | None = None) -> pd.DataFrame:
        """Get the unrounded numbers. ``columns`` can add the levels as columns."""
        if not columns:
            numbers = [*self.values[:4], *([] if self.pvalues is None else [self.pvalues])]
            return pd.DataFrame(np.column_stack(numbers), self.index, RESERVED[1:][: len(numbers)])
        fields = self._fields(self.axes)
        table = Table("", fields, len(self), [key for key in RESERVED[1:] if key in fields])
        return frame_of(table, columns).set_axis(self.index)


@dataclass(eq=False, repr=False, kw_only=True)
class Slopes(MarginalMeans):
    """`to_frame` has a row for each group and, for one model, ``pvalue`` too."""

    variable: str = ""  # whose slopes these are
    topic: str = "slopes"

    @property
    def are_levels(self) -> bool:
        return False

    @property
    def slope(self) -> str:
        """As in: change in mass per day of age."""
        name, unit = self.labels.quantity(self.variable)
        step = (
            f"{singular(unit)} of {name}"
            if unit
            else f"unit of {named(self.labels, self.variable)}"
        )
        changing = self.predicted if self.scale == "link" else self.at_exposure
        return f"change in {changing} per {step}"

    @property
    def quantity(self) -> str:
        return self.slope

    @property
    def title(self) -> str:
        return self.headed(self.quantity)


@dataclass(eq=False, repr=False, kw_only=True)
class Contrasts(Slopes):
    """`to_frame` is indexed by any groups and the contrast. One model also gives ``pvalue``.

    ``settings`` has the first level of each pair, and ``reference`` the second. With a
    ``variable``, the contrasts are of its slopes.
    """

    compared: Sequence[str]
    adjustment: Adjustment = Adjustment.NONE
    largest_family: int = 1
    topic: str = "contrasts"

    @property
    def quantity(self) -> str:
        if self.variable:
            return f"difference in the {self.slope}"
        return super(Slopes, self).quantity

    @property
    def between_levels(self) -> str:
        factors = joined(named(self.labels, name) for name in self.compared)
        return f"{self.quantity} between levels of {factors}"

    @property
    def title(self) -> str:
        return self.headed(self.between_levels)

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """The labels of each contrast's two levels."""
        assert self.reference is not None
        first, second = (
            [", ".join(map(self.labels.level, self.compared, row)) for row in rows]
            for rows in (
                cells_of(frame, self.compared) for frame in (self.settings, self.reference)
            )
        )
        return list(zip(first, second, strict=True))

    @property
    def common_reference(self) -> str:
        """The level that several others are each compared with, if there is one."""
        assert self.reference is not None
        seconds = {second for _, second in self.pairs}
        return self.compared_with if len(seconds) == 1 and self.largest_family > 1 else ""

    @property
    def axes(self) -> pd.DataFrame:
        axes = super().axes.drop(columns=list(self.compared))
        sign = " / " if self.ratio else " − "
        axes.insert(len(self.by), CONTRAST, [sign.join(pair) for pair in self.pairs])
        return axes

    @property
    def informative(self) -> Array:
        return np.arange(len(self))

    def place(self, axes: pd.DataFrame, row: int) -> str:
        groups = [setting(self.labels, name, axes[name].iloc[row]) for name in self.by]
        return " for ".join(filter(None, [axes[CONTRAST].iloc[row], joined(groups)]))

    def own_notes(self) -> Iterator[Note]:
        yield from self.setting_notes()
        yield from self.meaning_notes()
        yield from self.multiplicity_notes()

    def multiplicity_notes(self) -> Iterator[Note]:
        if self.largest_family == 1:
            return
        what = "Limits" if self.pvalues is None else "𝑃-values and limits"
        if self.adjustment is Adjustment.NONE:
            yield note(MarginalNote.UNADJUSTED, what)
            return
        names = [named(self.labels, name) for name in self.by]
        within = f" within each level of {joined(names)}" if names else ""
        yield note(MarginalNote.ADJUSTED, what, within, self.adjustment.value)
        if self.adjustment is Adjustment.HOLM:
            yield note(MarginalNote.HOLM)


def cells_of(frame: pd.DataFrame, names: Iterable[str]) -> list[tuple[Hashable, ...]]:
    """Each row's values in some columns."""
    return list(zip(*(frame[name].tolist() for name in names), strict=True))
