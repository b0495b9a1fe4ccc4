"""A column for each term, as in MuMIn: its coefficient, or a mark if it has several."""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from ..kernels import Array
from ..model.standardised import standardising_notes
from ..model.terms import Part
from ..render.cells import decimals, write_cells
from ..render.table import Field, Under
from ..render.words import capital
from .naming import ModelNames
from .ranking import Ranked

MANY_TERMS = 6  # with more, the table gives up a digit, the intercept and the cumulative weight
SAMPLE = 50  # rows that settle a column's decimals


@dataclass(eq=False)
class TermColumns:
    table: Ranked
    names: ModelNames
    intercept: str = ""  # its key

    def fields(self, taken: Container[str]) -> dict[str, Field]:
        table, labels = self.table, self.names.labels
        models = table.ranking.models
        columns, held = holdings = models.holdings(table.positions)
        parts = list(dict.fromkeys(column.term.equation for column in columns))
        spans = holdings.spans()
        spans.sort(key=lambda span: len(columns[span[0]].term.factors))
        spans.sort(key=lambda span: parts.index(columns[span[0]].term.equation))
        terms = [columns[span[0]].term for span in spans]
        figures = 2 if len(terms) > MANY_TERMS + 1 else 3

        @cache
        def estimates(n: int) -> Array:
            at = table.positions[:n]
            order = np.argsort(at)
            blocks = models.coefficient_blocks(at[order], columns)
            found = np.vstack([block.estimate for block in blocks])[np.argsort(order)]
            return np.where(held[:n], found, np.nan)

        def coefficients(slot: int, n: int) -> Array:
            return estimates(n)[:, slot]

        def write(slot: int, values: Array, digits: int | None) -> list[str]:
            usual = _decimals(coefficients(slot, min(SAMPLE, len(table))), figures)
            return write_cells(values, "number", usual if digits is None else digits)

        fields = {}
        headers = labels.terms(terms, parts=True), labels.terms(terms)
        for term, span, full, short in zip(terms, spans, *headers, strict=True):
            column = columns[span[0]]
            name = column.name if column.is_intercept else term.name
            key = f"term {name}" if name in taken else name
            spanner = labels.part(term.equation, parts) if parts != [Part()] else "Terms"
            if len(span) == 1 and not any(column.suffixes):
                values, writer = partial(coefficients, span[0]), partial(write, span[0])
                fields[key] = Field(full, values, "estimate", write=writer)
            else:
                fields[key] = Field(full, partial(_marks, held, span), "mark")
            fields[key].under = Under(
                spanner, capital(short) if any(map(labels.given, term.variables)) else short
            )
            if column.is_intercept and term.equation == parts[0]:
                self.intercept = key
        return fields

    def arranged(self, keys: list[str], terms: list[str], asked: Sequence[str]) -> list[str]:
        """Model names that only repeat the terms give way to them."""
        if not {"terms", "+terms"} & set(asked):
            return keys
        if len(terms) > MANY_TERMS + 1:
            spare = {self.intercept, "cum_weight"} - {name.lstrip("+") for name in asked}
            keys = [key for key in keys if key not in spare]
        if not self.names.only_terms or "model" in asked:
            return keys
        if "+terms" in asked:
            keys = sorted(keys, key=lambda key: key not in terms)
        return ["rank", *(key for key in keys if key not in ("model", "rank"))]

    def notes(self, shown: Sequence[Field]) -> list[str]:
        meanings = {
            "estimate": "a number is its coefficient",
            "mark": "+ shows that it is included",
        }
        used = [text for kind, text in meanings.items() if any(f.kind == kind for f in shown)]
        notes = [f"Under a term, {', and '.join(used)}."] if used else []
        if any(field.kind == "estimate" for field in shown):
            fits = self.table.ranking.models.examples(self.table.positions)
            notes += map(str, standardising_notes(fits))
        return notes


def _marks(held: Array, span: list[int], n: int) -> Array:
    return np.asarray(held[:n, span].any(1))


def _decimals(values: Array, figures: int) -> int:
    """For that many figures of a typical value."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    return decimals(np.median(sizes) if len(sizes) else 0, figures)
