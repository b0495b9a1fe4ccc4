"""Tables and text inside a Quarto document."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from . import escape, formats, word
from .engine import render
from .layout import Layout
from .tex import latex

LONGEST_FLOAT = 35  # rows; a longer table has to break across pages
WORD_WIDTH = 7700  # of the cell that Quarto puts a captioned table in
# All but the letters, quotes and dashes that every LaTeX engine sets in its default font.
_SPECIAL = "(?:[a-zA-Z](?=[\u0300-\u036f])|[^\x00-\x7f\u00a0À-ÏÑ-ÖØ-Ýß-ïñ-öø-ý‘’“”–—])"
# An underscore within a word goes with them, or it would end up at the edge of one.
_BEYOND_LATEX = re.compile(rf"(?:(?<!\\)_)?(?:{_SPECIAL}_?)+")
_TABLE_LABEL = re.compile(r"""#\|\s*label:\s*["']?tbl-""")


def in_quarto() -> bool:
    """Whether Quarto is running this code. Results then offer only Markdown, which it prefers."""
    return "QUARTO_DOCUMENT_PATH" in os.environ


def for_any_engine(markdown: str) -> str:
    """Give LaTeX its own form of each character that a PDF's font may lack, such as χ or ≤."""

    def both(match: re.Match[str]) -> str:
        hidden = '{.content-hidden when-format="latex"}'
        return f"`{{{latex(match[0])}}}`{{=latex}}[{escape.markdown(match[0])}]{hidden}"

    return _BEYOND_LATEX.sub(both, markdown)


class Inline(str):
    """A string that stays text in an inline expression, where Quarto lets $ and @ through."""

    def _repr_markdown_(self) -> str:
        text = escape.markdown(escape.tidy(self))
        return for_any_engine(text) if in_quarto() else text


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:  # such as a bibliography that a later cell writes
        return ""


def _execution() -> tuple[Path, dict[str, Any]]:
    """The document that is being rendered, and its metadata."""
    return _described(os.environ.get("QUARTO_EXECUTE_INFO", ""))


@cache  # Quarto keeps the kernel between renders, but deletes this file after the first
def _described(path: str) -> tuple[Path, dict[str, Any]]:
    info = json.loads(_read(Path(path)) or "{}")
    return Path(info.get("document-path", "")), info.get("format", {}).get("metadata", {})


def resolvable(keys: Iterable[str]) -> set[str]:
    """The citation keys that the document's bibliography has."""
    document, metadata = _execution()
    files = metadata.get("bibliography") or []
    texts = [
        _read(document.parent / name) for name in ([files] if isinstance(files, str) else files)
    ]
    listed = "\n".join([*texts, json.dumps(metadata.get("references", []))])
    entry = r"""@\w+\s*[{(]\s*([^\s,]+)\s*,|\bid"?:\s*["']?([^\s,"']+)"""  # BibTeX, or CSL
    return set(keys) & {"".join(found) for found in re.findall(entry, listed)}


def _needs_pipe_table() -> bool:
    """Whether the running cell has a caption that Quarto gives only to a Markdown table.

    Those are subcaptions, and a caption without a table's label. Quarto strips a cell's options
    from its code, so the cell is found in the document.
    """
    cells = [
        cell
        for cell in _read(_execution()[0]).split("```")
        if "tbl-subcap" in cell or ("tbl-cap:" in cell and not _TABLE_LABEL.search(cell))
    ]
    if not cells:
        return False
    from IPython import get_ipython

    shell: Any = get_ipython()
    code = shell.get_parent()["content"]["code"].split()
    return any(re.sub(r"(?m)^\s*#\|.*", "", cell).split()[1:] == code for cell in cells)


def table(layout: Layout) -> str:
    """Markdown for a table, as the output of a cell."""
    if layout.label.startswith("tbl-"):
        caption = for_any_engine(escape.markdown(layout.caption))
        inner = native(replace(layout, caption="", label=""))
        return f"::: {{#{escape.identifier(layout.label)}}}\n\n{inner}\n\n{caption}\n\n:::"
    if layout.caption or layout.label or _needs_pipe_table():
        return for_any_engine(formats.to_markdown(layout))
    return native(layout)


def native(layout: Layout) -> str:
    """Markdown that holds the table in each output format's own markup.

    A pipe table alone would lose its alignment in Word, and split across pages in a PDF.
    """
    environment = "block" if layout.n_lines <= LONGEST_FLOAT else "longtable"
    markups = {
        ("html:js", "html"): formats.to_html(layout),
        ("latex", "latex"): formats.latex_of(layout, environment),
        ("typst", "typst"): formats.to_typst(layout),
        ("docx", "openxml"): word.table_xml(layout, WORD_WIDTH) + word.notes_xml(layout),
    }
    pipes = formats.to_markdown(layout)
    return render("table.qmd.j2", layout.templates, native=markups, pipes=pipes)
