"""Several results' tables, one under another, with shared columns and notes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..errors import AicReportError
from .layout import added_notes, rows_shown, sentences
from .result import Result
from .table import Field, Heading, Table, select, typed
from .words import joined


class _Piece(NamedTuple):
    heading: str
    table: Table
    n_rows: int
    fields: dict[str, Field]  # those shown, by the column that they go in
    notes: list[str]


def stacked(headings: Sequence[str], results: Sequence[Result], most_rows: int) -> Table:
    tables, share = [result.describe() for result in results], max(most_rows // len(results), 1)
    columns = zip(headings, results, tables, _columns_of_each(results, tables), strict=True)
    return _joined([_part(*each, share) for each in columns])


def _columns_of_each(results: Sequence[Result], tables: Sequence[Table]) -> list[list[str]]:
    """Each part's keys. A column that only some parts have is left blank in the others."""
    lacking: list[dict[str, AicReportError]] = []
    found = []
    for result, table in zip(results, tables, strict=True):
        names = typed(result.options.get("columns"))
        lacking.append({name: error for name in names if (error := _refusal(table, name))})
        found.append(select(table, [name for name in names if name not in lacking[-1]]))
    for name, error in lacking[0].items():
        if all(name in others for others in lacking):
            raise error
    return found


def _refusal(table: Table, name: str) -> AicReportError | None:
    try:
        select(table, [name])
    except AicReportError as error:
        return error
    return None


def _part(heading: str, result: Result, table: Table, keys: list[str], most_rows: int) -> _Piece:
    n_rows, cut = rows_shown(table, result.options, most_rows)
    keys = table.arrange(keys, typed(result.options.get("columns")))
    fields = {table.fields[key].slot or key: replace(table.fields[key], slot=key) for key in keys}
    notes = [*table.notes, *table.field_notes(keys), *cut, *sentences(added_notes(result.options))]
    return _Piece(heading, table, n_rows, fields, notes)


def _joined(parts: Sequence[_Piece]) -> Table:
    columns = [_column(parts, slot) for slot in _merged([list(part.fields) for part in parts])]
    fields = {column.slot: column for column in columns}
    headings, start = [], 0
    for part in parts:
        headings.append(Heading(start, part.heading, major=True))
        own = [each for each in part.table.headings if each.row < part.n_rows]
        headings += [each._replace(row=start + each.row) for each in own]
        start += part.n_rows
    first, notes = parts[0].table, _shared_notes(parts)
    title = first.title
    if any(part.table.title != title for part in parts):
        title = first.general_title or title
        notes = _shared_notes([p._replace(notes=[f"{p.table.title}.", *p.notes]) for p in parts])
    return Table(title, fields, start, list(fields), notes, ranked=first.ranked, headings=headings)


def _merged(orders: Sequence[list[str]]) -> list[str]:
    """Every key, with each new one placed after its neighbour in its own list."""
    merged: list[str] = []
    for order in orders:
        at = 0
        for key in order:
            if key not in merged:
                merged.insert(at, key)
            at = merged.index(key) + 1
    return merged


def _column(parts: Sequence[_Piece], slot: str) -> Field:
    """One column of all the parts, with one number of decimals."""
    fields = [part.fields[slot] for part in parts if slot in part.fields]
    decimals = max(each.digits for each in fields)

    def write(_: object, digits: int | None) -> list[str]:
        cells = []
        for part in parts:
            own = part.fields.get(slot)
            blank = [""] * part.n_rows
            cells += replace(own, digits=decimals).cells(part.n_rows, digits) if own else blank
        return cells

    def either(texts: Iterator[str]) -> str:
        return " or ".join(dict.fromkeys(filter(None, texts)))

    return replace(
        fields[0],
        header=either(each.header for each in fields),
        console=either(each.console for each in fields),
        legend=either(each.legend for each in fields),
        values=range,
        text=None,
        write=write,
    )


def _shared_notes(parts: Sequence[_Piece]) -> list[str]:
    """Each note once: first those of every part, then the others under their parts' names."""
    holders: dict[str, list[str]] = {}
    for part in parts:
        for note in dict.fromkeys(part.notes):
            holders.setdefault(note, []).append(part.heading)
    groups: dict[tuple[str, ...], list[str]] = {}
    for note, headings in holders.items():
        groups.setdefault(tuple(headings) if len(headings) < len(parts) else (), []).append(note)
    shared = groups.pop((), [])
    named = (
        f"For {joined(who, most=len(parts))}: {' '.join(notes)}" for who, notes in groups.items()
    )
    return [*shared, *named]
