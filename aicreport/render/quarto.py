"""Tables inside a Quarto document."""

from __future__ import annotations

import os

from . import escape, formats, word
from .engine import render
from .table import Layout

LONGEST_FLOAT = 35  # rows; a longer table has to break across pages
WORD_WIDTH = 7700  # of the cell that Quarto puts a captioned table in


def in_quarto() -> bool:
    """Whether Quarto is running this code. Results then offer only Markdown, which it prefers."""
    return "QUARTO_DOCUMENT_PATH" in os.environ


class Inline(str):
    """A string that stays text in an inline expression, where Quarto lets $ and @ through."""

    def _repr_markdown_(self) -> str:
        return escape.markdown(escape.tidy(self))


def table(layout: Layout) -> str:
    """Markdown that holds the table in each output format's own markup.

    A pipe table alone would lose its alignment in Word, and split across pages in a PDF.
    """
    environment = "block" if len(layout.columns[0]) <= LONGEST_FLOAT else "longtable"
    native = {
        ("html:js", "html"): formats.to_html(layout),
        ("latex", "latex"): formats.latex_of(layout, environment),
        ("typst", "typst"): formats.to_typst(layout),
        ("docx", "openxml"): word.table_xml(layout, WORD_WIDTH) + word.notes_xml(layout),
    }
    pipes = formats.to_markdown(layout)
    return render("table.qmd.j2", layout.templates, native=native, pipes=pipes)
