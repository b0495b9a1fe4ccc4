"""Tables inside a Quarto document."""

from __future__ import annotations

import os

from . import formats, word
from .engine import render
from .table import Layout

LONGEST_FLOAT = 35  # rows; a longer table has to break across pages
WORD_WIDTH = 7700  # of the cell that Quarto puts a captioned table in


def in_quarto() -> bool:
    """Whether Quarto is running this code. Results then offer only Markdown, which it prefers."""
    return "QUARTO_DOCUMENT_PATH" in os.environ


def table(layout: Layout) -> str:
    """Markdown that holds the table in each output format's own markup.

    A pipe table alone would lose its alignment in Word, and split across pages in a PDF.
    """
    native = {
        ("html:js", "html"): formats.to_html(layout),
        ("typst", "typst"): formats.to_typst(layout),
        ("docx", "openxml"): word.table_xml(layout, WORD_WIDTH) + word.notes_xml(layout),
    }
    if len(layout.columns[0]) <= LONGEST_FLOAT:
        native["latex", "latex"] = formats.latex_of(layout, "block")
    pipes = formats.to_markdown(layout)
    return render("table.qmd.j2", layout.templates, native=native, pipes=pipes)
