"""What a user adds to a report: headings, paragraphs, figures and data frames."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ..adapters.frames import holds_fits
from ..errors import AicReportError
from ..kernels import Array
from ..render.escape import tidy
from ..render.result import Result
from ..render.table import Field, Table, field_of
from ..tables import as_pandas
from .figures import GivenFigure
from .text import Text

DEEPEST_HEADING = 3
MOST_ROUNDED = 4  # decimals; a column with more has not been rounded for show
_HEADING = re.compile(r"(#+)[ \t]+(\S.*)")


@dataclass(frozen=True)
class SectionHeading:
    level: int
    text: str
    kind: ClassVar[str] = "heading"


@dataclass(eq=False, repr=False)
class GivenTable(Result):
    """A data frame. Its index is shown unless it only numbers the rows."""

    frame: pd.DataFrame
    caption: str = ""

    def describe(self) -> Table:
        frame, index = self.frame, self.frame.index
        columns = [(_header(name), frame.iloc[:, at]) for at, name in enumerate(frame.columns)]
        if any(index.names) or not pd.api.types.is_integer_dtype(index):
            levels = enumerate(index.names)
            columns[:0] = [(_header(n), index.get_level_values(at).to_series()) for at, n in levels]
        if not columns or not len(frame):
            raise AicReportError("A data frame in the report is empty. Leave it out.")
        fields = {str(at): _field(*column) for at, column in enumerate(columns)}
        return Table(self.caption, fields, len(frame), list(fields))


Content = SectionHeading | Text | GivenTable | GivenFigure


def contents_of(item: Any) -> list[Content] | None:
    """None for what is not the user's own, and so is a result or models to rank."""
    if isinstance(item, str):
        return list(_prose(item))
    if isinstance(item, Text):
        return [item]
    captioned = isinstance(item, tuple) and len(item) == 2 and isinstance(item[1], str)
    body, caption = (item[0], tidy(item[1])) if captioned else (item, "")
    figures = sys.modules.get("matplotlib.figure")  # which is loaded if the user has a figure
    drawn = getattr(body, "figure", None) if figures and not _is_table(body) else None
    if figures and isinstance(drawn, figures.Figure):
        return [GivenFigure(caption, drawn)]
    if _is_table(body) and (
        captioned or not isinstance(body, pd.DataFrame) or not holds_fits(body)
    ):
        return [
            GivenTable(
                as_pandas(body) if not isinstance(body, pd.DataFrame) else body.copy(), caption
            )
        ]
    return None


def _is_table(item: Any) -> bool:
    return hasattr(type(item), "__dataframe__") or hasattr(type(item), "__arrow_c_stream__")


def _prose(text: str) -> Iterator[SectionHeading | Text]:
    """A line that starts with # is a heading, and a blank line ends a paragraph."""
    for block in re.split(r"\n\s*\n|^(?=[ \t]*#+[ \t])", text, flags=re.MULTILINE):
        first, _, rest = block.strip().partition("\n")
        if heading := _HEADING.fullmatch(first.strip()):
            yield SectionHeading(min(len(heading[1]), DEEPEST_HEADING), tidy(heading[2]))
            block = rest
        if words := block.split():
            yield Text([tidy(" ".join(words))])


def _header(name: object) -> str:
    parts = name if isinstance(name, tuple) else () if name is None else (name,)
    return " ".join(map(str, parts)).strip()


def _field(header: str, cells: pd.Series) -> Field:
    if pd.api.types.is_float_dtype(cells):
        values = cells.to_numpy(float, na_value=float("nan"))
        return field_of(header, values, "estimate", _decimals(values))
    texts = [
        "" if missing else _text(cell) for cell, missing in zip(cells, cells.isna(), strict=True)
    ]
    if pd.api.types.is_integer_dtype(cells):
        return field_of(header, texts, "count", write=lambda values, _: list(values))
    return field_of(header, texts, "text")


def _decimals(values: Array) -> int:
    """As many as the user has rounded to, or else three figures of a typical value."""
    known = values[np.isfinite(values) & (values != 0)]
    for decimals in range(MOST_ROUNDED + 1):
        if np.array_equal(known.round(decimals), known):
            return decimals
    return max(2 - int(np.floor(np.log10(np.median(np.abs(known))))), 0)


def _text(cell: object) -> str:
    return tidy(cell).removesuffix(" 00:00:00")
