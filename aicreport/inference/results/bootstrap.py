"""The result of `boot_wt`."""

from __future__ import annotations

from dataclasses import dataclass

from ...kernels import Array
from ...model.notes import Note
from ...render.table import Table, field_of, labelled
from ...render.words import counted, sentence
from ...selection.naming import Labelled, ModelNames
from ...selection.notes import TableNote, cautions, note, weight_name
from ...selection.table import SelectionTable


@dataclass(eq=False, repr=False)
class SelectionFrequencies(Labelled):
    """`to_frame` has each model's ``frequency`` of ranking first, beside its ``weight``."""

    parent: SelectionTable
    frequency: Array
    nsim: int
    seed: int
    grouped: bool  # whole groups were drawn
    failed: int
    topic = "bootstrap"

    @property
    def units(self) -> str:
        """What was drawn."""
        if any(fit.spec.surveyed for fit in self.parent.ranking.models.examples()):
            return "sites"
        return "whole groups" if self.grouped else "rows"

    def failure_notes(self) -> list[Note]:
        return (
            [note(TableNote.LOST, sentence(counted(self.failed, "refit")))] if self.failed else []
        )

    def describe(self) -> Table:
        table, criterion = self.parent, self.parent.ranking.criterion
        fields = {
            "model": labelled(
                "Model", table.names(), ModelNames.of(table, self.labels).at(table.positions)
            ),
            "delta": field_of(f"Δ{criterion.name}", table.delta, console=f"Delta_{criterion.name}"),
            "weight": field_of(
                "Weight", table.relative_weights(), "weight", legend=weight_name(table.ranking)
            ),
            "frequency": field_of(
                "Frequency",
                self.frequency,
                digits=3,
                legend="share of resamples in which the model ranked first",
            ),
        }
        notes = [f"Based on {self.nsim:,} resamples of {self.units} (seed {self.seed})."]
        notes += map(str, [*self.failure_notes(), *cautions(table, self.labels)])
        title = f"Bootstrap selection frequencies based on {criterion.name}"
        return Table(title, fields, len(table), list(fields), notes, ranked=True)
