"""The result of `coef_table`."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...kernels import Array
from ...model.notes import Note, Wording
from ...model.terms import Column
from ...render.cells import write_cells
from ...render.table import Field, Heading, Table, frame_of, labelled
from ...render.words import quoted
from ...selection.naming import Labelled, ModelNames
from ...selection.notes import note, table_notes
from ...selection.table import SelectionTable
from .averaged import inflation_notes
from .coding import coding_notes
from .coefficients import coefficient_decimals, decimals_by_row
from .equations import headings_of
from .variances import variance_rows

MOST_MODELS = 12
LONGEST_HEADER = 24
MOST_DUMMIES = 12  # a factor with more is a control, such as a firm or a year, and gets one line


class SideNote(Wording):
    ERRORS = "Standard errors are in parentheses, and are conditional on each model."
    NAMES = "{}."
    AMBIGUOUS = "Some coefficients are not comparable across columns, because {}."
    UNKNOWN = "A coefficient that a model contains but cannot estimate is also left blank."


class TableRow(NamedTuple):
    """A row, with a value for each model."""

    key: str
    label: str
    values: Array
    kind: str = "estimate"  # or "error", "included", or the kind of a Field
    heading: str | None = None  # above it; empty for a rule
    column: int | None = None  # of the coefficient that it shows


@dataclass(eq=False, repr=False)
class SideBySide(Labelled):
    """`to_frame` has a column for each model: estimates, SEs, any variances, and its ranking."""

    parent: SelectionTable
    columns: Sequence[Column]
    held: Array
    estimate: Array  # models by coefficients; NaN where a model lacks one
    se: Array
    ambiguities: Sequence[str]  # why some are not comparable, in words that follow "because"
    topic = "side_by_side"

    @property
    def size(self) -> int:
        return len(self.estimate)

    def _folded(self) -> dict[int, list[int]]:
        """The columns of each term that has too many levels to list, by its first column."""
        by_term: dict[Hashable, list[int]] = {}
        for at, column in enumerate(self.columns):
            if any(factor.categorical for factor in column.term.factors):
                by_term.setdefault(column.term.key, []).append(at)
        return {slots[0]: slots for slots in by_term.values() if len(slots) > MOST_DUMMIES}

    def _lines(self, folded: Mapping[int, list[int]]) -> Iterator[TableRow]:
        table, size, name = self.parent, self.size, self.parent.ranking.criterion.name
        headings = headings_of(self.columns, self.labels)
        hidden = {at for slots in folded.values() for at in slots}
        for at, label in enumerate(self.labels.columns(self.columns)):
            key, term = self.columns[at].name, self.columns[at].term
            if at in folded:
                held = np.asarray(self.held[:, folded[at]].any(1))
                yield TableRow(
                    term.name, self.labels.term(term), held, "included", headings.get(at)
                )
            elif at not in hidden:
                yield TableRow(
                    key, label, self.estimate[:, at], heading=headings.get(at), column=at
                )
                yield TableRow(f"{key} SE", "", self.se[:, at], "error", column=at)
        for at, (key, label, values) in enumerate(variance_rows(table, size, self.labels)):
            yield TableRow(
                key, label, values, heading=None if at else "Random effects and dispersion"
            )
        yield TableRow("K", "𝐾", table.score("K", size), "count", "")
        yield TableRow(name, name, table.score("value", size), "number")
        yield TableRow("delta", f"Δ{name}", table.delta[:size], "number")
        yield TableRow("weight", "Weight", table.weight[:size], "weight")

    def _write(self, lines: Sequence[TableRow], values: Array, digits: int | None) -> list[str]:
        common, by_row, cells = coefficient_decimals(self.se), decimals_by_row(self.se.T), []
        for line, value in zip(lines, values, strict=False):
            if line.kind == "included":
                cells.append("included" if value else "")
                continue
            usual = by_row[line.column] if by_row and line.column is not None else common
            kind = "estimate" if line.kind == "error" else line.kind
            own = digits if digits is not None else usual if kind == "estimate" else 2
            (cell,) = write_cells([value], kind, own, digits is not None)
            cells.append(f"({cell})" if cell and line.kind == "error" else cell)
        return cells

    def to_frame(self, *, columns: list[str] | None = None) -> pd.DataFrame:
        """Get the unrounded numbers, with a row for every level of every factor."""
        return frame_of(self._table({}), columns)

    def describe(self) -> Table:
        return self._table(self._folded())

    def _table(self, folded: Mapping[int, list[int]]) -> Table:
        table, lines = self.parent, list(self._lines(folded))
        keys = table.names(self.size)
        names = ModelNames.of(table, self.labels).at(table.positions[: self.size])
        long = max(map(len, names)) > LONGEST_HEADER
        headers = [f"Model {rank}" for rank in range(1, self.size + 1)] if long else names
        fields = {"": labelled("Term", [x.key for x in lines], [x.label for x in lines])}
        matrix = np.array([line.values for line in lines], float)
        for key, header, values in zip(keys, headers, matrix.T, strict=True):
            cut = partial(lambda own, n: own[:n], values)
            fields[key] = Field(header, cut, write=partial(self._write, lines), slot=header)
        notes = list(self._notes())
        if long:
            pairs = (
                f"{header}, {quoted(name)}" for header, name in zip(headers, names, strict=True)
            )
            notes.insert(1, note(SideNote.NAMES, "; ".join(pairs)))
        headings = [Heading(at, x.heading) for at, x in enumerate(lines) if x.heading is not None]
        title = f"Coefficients of the best-ranked {'models' if self.size > 1 else 'model'}"
        return Table(
            title, fields, len(lines), list(fields), list(map(str, notes)), headings=headings
        )

    def _notes(self) -> Iterator[Note]:
        table = self.parent
        yield note(SideNote.ERRORS)
        fits = table.ranking.models.examples(table.positions[: self.size])
        yield from coding_notes(fits, self.columns, self.columns, self.labels)
        yield from (note(SideNote.AMBIGUOUS, reason) for reason in self.ambiguities)
        if (self.held & np.isnan(self.estimate)).any():
            yield note(SideNote.UNKNOWN)
        yield from inflation_notes(table)
        yield from table_notes(table, self.labels)
