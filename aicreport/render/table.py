"""A table as data, and the options that shape it for every format."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, TypedDict

import numpy as np

from ..errors import AicReportError, choose, folded, listing, whole
from .escape import plain, tidy

# A longer table shows only its first rows, unless `top` asks for more.
MOST_ROWS = 10_000
PREVIEW_ROWS = 50


class Options(TypedDict, total=False):
    """What every ``to_*`` method takes; `Result.style` describes them."""

    caption: str | None
    label: str | None
    digits: int | Mapping[str, int]
    columns: Sequence[str]
    headers: Mapping[str, str]
    top: int | None
    bold_best: bool
    notes: bool
    templates: str | PathLike[str] | None


@dataclass
class Field:
    """A column that a result can show. ``values(n)`` gives its first n values."""

    header: str
    values: Callable[[int], Any]
    # Or "count", "weight", "ratio", "estimate", "text" or "mark".
    kind: str = "number"
    digits: int = 2
    legend: str = ""  # what the header stands for
    console: str = ""  # the header in plain text, if it differs
    # For a column whose rows differ in kind: takes the values and the user's digits, if any.
    write: Callable[[Any, int | None], list[str]] | None = None

    def cells(self, n_rows: int, digits: int | None, first: int = 0) -> list[str]:
        values = self.values(n_rows)[first:]
        if self.write:
            return self.write(values, digits)
        return write_cells(
            values, self.kind, self.digits if digits is None else digits, digits is not None
        )


def field_of(header: str, values: Any, kind: str = "number", digits: int = 2, **more: Any) -> Field:
    return Field(header, lambda n: values[:n], kind, digits, **more)


@dataclass
class Table:
    """What a result says about itself. The first field names the rows."""

    title: str
    fields: Mapping[str, Field]
    n_rows: int
    shown: Sequence[str]  # the fields that appear by default
    notes: Sequence[str] = ()
    # Names for several fields, which are listed on demand.
    groups: Mapping[str, Callable[[], Sequence[str]]] = field(default_factory=dict)
    ranked: bool = False  # the first row is the best
    rule_before: int = 0  # a row that starts a second part


@dataclass
class Layout:
    """A table with its options applied and its cells written out."""

    headers: list[str]
    console_headers: list[str]
    aligns: list[str]  # "left", "center" or "right"
    columns: list[list[str]]
    title: str
    caption: str
    label: str
    remarks: list[str]
    legend: str
    bold_first: bool
    rule_before: int
    templates: Any

    @property
    def notes(self) -> list[str]:
        return [*self.remarks, self.legend] if self.legend else self.remarks

    @property
    def widths(self) -> list[int]:
        """Of each column's cells, in characters."""
        return [max(map(len, cells), default=0) for cells in self.columns]

    def rows(self, escape: Callable[[str], str]) -> list[tuple[str, ...]]:
        # No cell holds a line break, so a column can be escaped in one call.
        escaped = [escape("\n".join(cells)).split("\n") for cells in self.columns]
        return list(zip(*escaped, strict=True))


def lay_out(table: Table, options: Options, most_rows: int = MOST_ROWS) -> Layout:
    for option in options:
        choose("option", option, Options.__annotations__)
    top = options.get("top")
    if top is None:
        top = table.n_rows if table.n_rows <= most_rows else PREVIEW_ROWS
    n_rows = min(whole("top", top), table.n_rows)
    keys = select(table, options.get("columns"))
    headers = {_key(table, k): tidy(v) for k, v in (options.get("headers") or {}).items()}
    digits = _digits(table, options.get("digits"))
    fields = {key: table.fields[key] for key in keys}
    remarks = list(table.notes)
    if n_rows < table.n_rows:
        remarks.append(f"The table shows the first {n_rows:,} of {table.n_rows:,} rows.")
    shown = {key: headers.get(key, tidy(each.header)) for key, each in fields.items()}
    legend = "; ".join(
        f"{shown[key]}, {each.legend}" for key, each in fields.items() if each.legend
    )
    if not options.get("notes", True):
        remarks, legend = [], ""
    return Layout(
        headers=list(shown.values()),
        console_headers=[
            headers.get(key, each.console or shown[key]) for key, each in fields.items()
        ],
        aligns=[
            {"text": "left", "mark": "center"}.get(each.kind, "right") for each in fields.values()
        ],
        columns=[each.cells(n_rows, digits.get(key)) for key, each in fields.items()],
        title=tidy(table.title),
        caption=tidy(options.get("caption", table.title) or ""),
        label=tidy(options.get("label") or ""),
        remarks=[tidy(remark) for remark in remarks],
        legend=tidy(legend + "." if legend else ""),
        bold_first=table.ranked and bool(options.get("bold_best", False)),
        rule_before=table.rule_before if table.rule_before < n_rows else 0,
        templates=options.get("templates"),
    )


def select(table: Table, columns: Sequence[str] | None) -> list[str]:
    """The keys of the chosen fields. "+name" adds to the default ones."""
    wanted = [columns] if isinstance(columns, str) else list(columns or table.shown)
    if all(str(name).startswith("+") for name in wanted):
        wanted = [*table.shown, *(name[1:] for name in wanted)]
    keys: list[str] = []
    for name in wanted:
        keys += table.groups[name]() if name in table.groups else [_key(table, name)]
    first = next(iter(table.fields))
    return list(dict.fromkeys(keys if first in keys else [first, *keys]))


def _key(table: Table, name: str) -> str:
    """Find a field by its key or its header."""
    if name in table.fields:
        return name
    for same in (lambda text: text, folded):
        for spelling in (lambda key: key, lambda key: plain(table.fields[key].header)):
            matches = [key for key in table.fields if same(spelling(key)) == same(name)]
            if len(matches) == 1:
                return matches[0]
    choices = listing([*table.groups, *table.fields], 30)
    raise AicReportError(f"This table has no column {name!r}. Choose from {choices}.")


def _digits(table: Table, digits: int | Mapping[str, int] | None) -> dict[str, int]:
    if digits is None:
        return {}
    pairs = digits.items() if isinstance(digits, Mapping) else [(k, digits) for k in table.fields]
    return {_key(table, key): whole("digits", value, 0, 15) for key, value in pairs}


def write_cells(values: Any, kind: str, digits: int, exact: bool = False) -> list[str]:
    """Write a column with one number of decimals throughout, so that its points align."""
    if kind == "mark":
        return ["+" if value else "" for value in values]
    if kind == "text":
        return [tidy(value) for value in values]
    numbers = np.asarray(values, dtype=float)
    if kind == "count" and np.all(numbers[~np.isnan(numbers)] % 1 == 0):
        digits = 0
    if kind == "weight":
        least = f"<{10.0**-digits:.{digits}f}"
        cells = [f"{value:.{digits}f}" for value in numbers.tolist()]
        return [least if float(cell) == 0 else "" if cell == "nan" else cell for cell in cells]
    if kind == "ratio":
        return [write_ratio(value, digits) for value in numbers.tolist()]
    keep_small = kind == "estimate" and not exact
    return [write_number(value, digits, keep_small) for value in numbers.tolist()]


def write_number(value: float, digits: int, keep_small: bool = False) -> str:
    if not math.isfinite(value):
        return "" if math.isnan(value) else "∞" if value > 0 else "−∞"
    if abs(value) >= 1e12 or keep_small and 1e-12 < abs(value) < 0.5 * 10**-digits:
        return _scientific(value)
    return f"{value:z.{digits}f}".replace("-", "−")


def write_ratio(value: float, digits: int) -> str:
    """A positive number of any size, even one that has overflowed."""
    if not 1e-300 < value < 1e300:
        return "" if math.isnan(value) else ">10³⁰⁰" if value > 1 else "<10⁻³⁰⁰"
    return write_number(value, digits) if 10**-digits <= value < 1e6 else _scientific(value)


def _scientific(value: float) -> str:
    mantissa, _, power = f"{value:.1e}".partition("e")
    return f"{mantissa}\u00a0×\u00a010{str(int(power)).translate(_SUPERSCRIPT)}".replace("-", "−")


_SUPERSCRIPT = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def decimals_for(errors: Any) -> int:
    """Enough decimals to show two figures of the smallest standard error, within reason."""
    sizes = np.abs(np.asarray(errors, dtype=float))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    return int(np.clip(1 - np.floor(np.log10(sizes.min())), 2, 6)) if len(sizes) else 2
