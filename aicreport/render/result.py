"""The methods that every result has."""

from __future__ import annotations

import copy
from collections.abc import Hashable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Self, Unpack

import pandas as pd

from ..errors import AicReportError
from . import escape, formats, quarto, word
from .files import save_all
from .layout import MOST_ROWS, Layout, Options, added_notes, checked, lay_out
from .table import Table, frame_of

DISPLAY_ROWS = 70


class Result:
    """A result that describes itself as a `Table`, and so has every format."""

    topic: str  # names its templates for the methods and results text
    options: Options = {}

    def describe(self) -> Table:
        raise NotImplementedError

    def frame_columns(self, table: Table) -> list[str]:
        return list(table.shown)

    @property
    def notes(self) -> list[str]:
        """The notes that go under the table."""
        return [escape.plain(note) for note in (*self.describe().notes, *added_notes(self.options))]

    def for_readers(self) -> Self:
        """As it appears in a manuscript, without any advice that is meant for its author."""
        return self

    def heading(self, name: Hashable, by: tuple[str, ...]) -> str:
        """What this result's panel is called, given its key and the variables of the keys."""
        return str(name)

    def style(self, **options: Unpack[Options]) -> Self:
        """Get a copy that is displayed and exported with these options.

        Every ``to_*`` method takes the same options.

        Parameters
        ----------
        caption : str or None
            By default, the table's own heading. None leaves it out.
        label : str
            For cross-references.
        digits : int or dict of str to int
            Decimals, for every column or by column.
        columns : list of str
            The columns to show, in order. "+name" adds to the usual ones, and "-name" drops one.
        headers : dict of str to str
            New headers, by column.
        labels : dict
            Texts for variables, levels, groups, the response and models. They add to the table's
            own, and whatever is made from the copy inherits them.
        top : int
            Show only the first rows.
        bold_best : bool, default False
            Set the best model in bold.
        notes : bool, str or list of str, default True
            False leaves out the notes, and a text is added to them.
        templates : path
            A folder of templates that override the built-in ones.

        Returns
        -------
        Result

        Examples
        --------
        >>> import aicreport as ar
        >>> table = ar.ictab({"a": 10.0, "b": 12.5})
        >>> print(table.style(columns=["weight"], digits=3, caption=None, notes=False))
        Model  ICWt
        a       0.777
        b       0.223
        """
        styled = self.with_options(options)
        styled.layout(1)  # so that a wrong option is refused now, not at display
        return styled

    def with_options(self, options: Options) -> Self:
        if not checked(options):
            return self
        styled = copy.copy(self)
        styled.options = self.options | options
        if options.get("labels") is not None:
            styled.options["labels"] = {
                **(self.options.get("labels") or {}),
                **options["labels"],
            }
        return styled

    def layout(self, most_rows: int = MOST_ROWS, /, **options: Unpack[Options]) -> Layout:
        styled = self.with_options(options)
        return lay_out(styled.describe(), styled.options, most_rows)

    def to_frame(self, *, columns: list[str] | None = None) -> pd.DataFrame:
        """Get the unrounded numbers. ``columns`` works as in `style`."""
        table = self.describe()
        return frame_of(replace(table, shown=self.frame_columns(table)), columns)

    def to_text(self, **options: Unpack[Options]) -> str:
        """Write the table as plain text. See `style` for the options."""
        return formats.to_text(self.layout(**options))

    def to_markdown(self, **options: Unpack[Options]) -> str:
        """Write a pipe table. See `style` for the options."""
        return formats.to_markdown(self.layout(**options))

    def to_latex(self, *, environment: str = "float", **options: Unpack[Options]) -> str:
        """Write a booktabs "float", "tabular" or "longtable". See `style` for the options."""
        return formats.to_latex(self.layout(**options), environment)

    def to_html(self, **options: Unpack[Options]) -> str:
        """Write self-contained HTML. See `style` for the options."""
        return formats.to_html(self.layout(**options))

    def to_typst(self, **options: Unpack[Options]) -> str:
        """Write a Typst figure. See `style` for the options."""
        return formats.to_typst(self.layout(**options))

    def to_docx(self, path: str | PathLike[str], **options: Unpack[Options]) -> None:
        """Save an editable Word table; needs the ``word`` extra. See `style` for the options."""
        if Path(path).suffix.lower() != ".docx":
            raise AicReportError(f"Word opens only a file that ends in .docx, not {str(path)!r}.")
        layout = self.layout(**options)
        document = word.new_document(escape.plain(layout.title))
        word.add_table(document, layout)
        save_all({Path(path).expanduser(): word.to_bytes(document)})

    def __repr__(self) -> str:
        return formats.to_text(self.layout(DISPLAY_ROWS))

    def _repr_html_(self) -> str | None:
        return None if quarto.in_quarto() else formats.to_html(self.layout(DISPLAY_ROWS))

    def _repr_latex_(self) -> str | None:
        if quarto.in_quarto():
            return None
        return formats.to_latex(_caption_in_notes(self.layout(DISPLAY_ROWS)), "longtable")

    def _repr_markdown_(self) -> str:
        layout = (self.for_readers() if quarto.in_quarto() else self).layout(DISPLAY_ROWS)
        if not self.options.get("caption") and not layout.label:
            layout = _caption_in_notes(layout)  # the cell's tbl-cap is the one caption
        return quarto.table(layout) if quarto.in_quarto() else formats.to_markdown(layout)


def _caption_in_notes(layout: Layout) -> Layout:
    lead = [layout.caption.rstrip(".") + "."] if layout.caption and layout.notes else []
    return replace(layout, caption="", remarks=lead + layout.remarks)
