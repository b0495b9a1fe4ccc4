"""The result of `coef_table` for fitted distributions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...adapters.distributions import DistributionFit
from ...model.notes import Note, Wording
from ...model.terms import Column, Term
from ...render.table import Table
from ...render.words import joined, quoted
from ...selection.naming import ModelNames
from ...selection.notes import note, table_notes
from ...selection.table import SelectionTable
from .side_by_side import SideBySide, SideNote

PLACING = ("loc", "scale")  # the parameters that follow a family's shapes


class ParameterNote(Wording):
    NAMES = "Parameters are named as in SciPy, and mean different things in different families."
    FIXED = "Held fixed: {}."
    IRREGULAR = "An estimate at the edge of the support, or of its range, has no standard error."


@dataclass(eq=False, repr=False)
class DistributionParameters(SideBySide):
    """`to_frame` has a column for each distribution: its estimates, SEs and ranking."""

    fits: Sequence[DistributionFit] = ()

    @classmethod
    def of(cls, table: SelectionTable, fits: Sequence[DistributionFit]) -> DistributionParameters:
        errors = pd.DataFrame([fit.bse for fit in fits])
        shapes = [name for name in errors if name not in PLACING]
        names = shapes + [name for name in PLACING if name in errors]
        held = np.array([[name in fit.bse for name in names] for fit in fits], bool)
        estimates = pd.DataFrame([fit.params for fit in fits])[names].where(held)
        columns = [Column(name, Term.named(name)) for name in names]
        se = errors[names].to_numpy(float) * np.sqrt(table.ranking.inflation)
        return cls(table, columns, held, estimates.to_numpy(float), se, (), fits)

    def describe(self) -> Table:
        title = f"Parameters of the best-ranked distribution{'s' if self.size > 1 else ''}"
        return replace(super().describe(), title=title)

    def _notes(self) -> Iterator[Note]:
        table = self.parent
        yield note(SideNote.ERRORS)
        yield note(ParameterNote.NAMES)
        names = ModelNames.of(table, self.labels).at(table.positions[: self.size])
        models_by_setting = defaultdict(list)
        for name, fit in zip(names, self.fits, strict=True):
            for parameter, value in fit.fixed.items():
                models_by_setting[f"{parameter} = {value:g}".replace("-", "−")].append(quoted(name))
        if settings := [f"{k} in {joined(models)}" for k, models in models_by_setting.items()]:
            yield note(ParameterNote.FIXED, "; ".join(settings))
        if (self.held & np.isnan(self.se)).any():
            yield note(ParameterNote.IRREGULAR)
        yield from table_notes(table, self.labels)
