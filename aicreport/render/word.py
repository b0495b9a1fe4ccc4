"""Tables and paragraphs in a Word document."""

from __future__ import annotations

import html
import io
from collections.abc import Callable
from typing import Any

from ..errors import import_extra
from .engine import render
from .escape import plain, word_runs
from .formats import fit_to_page
from .table import Layout

# In twentieths of a point: the text width of the page, and a character of 10-point type.
TEXT_WIDTH = 9026
CHARACTER = 104


def new_document(title: str) -> Any:
    """An empty A4 manuscript in black Times."""
    docx = import_extra("docx", "python-docx", "word")
    from docx.shared import Mm, Pt, RGBColor

    document = docx.Document()
    properties = document.core_properties
    properties.title, properties.author, properties.comments = title[:255], "", ""
    page = document.sections[0]
    page.page_width, page.page_height = Mm(210), Mm(297)
    page.left_margin = page.right_margin = Mm(25.4)
    for name, size in {"Normal": 11, "Caption": 10, "Heading 1": 13, "Title": 17}.items():
        style = document.styles[name]
        for theme in style.element.xpath(".//w:rFonts | .//w:pBdr"):
            theme.getparent().remove(theme)
        style.font.name, style.font.size = "Times New Roman", Pt(size)
        style.font.color.rgb = RGBColor(0, 0, 0)
    document.styles["Caption"].font.bold = False
    document.styles["Heading 1"].paragraph_format.space_after = Pt(6)
    return document


def add_paragraph(document: Any, text: str, style: str = "Normal") -> Any:
    paragraph = document.add_paragraph(style=style)
    for piece, italic in word_runs(text):
        paragraph.add_run(piece).italic = italic or None
    return paragraph


def add_table(document: Any, table: Layout) -> None:
    """Add a three-rule table. It is filled as XML, since python-docx's cells are quadratic."""
    from docx.oxml import parse_xml
    from docx.shared import Pt

    if table.caption:
        caption = add_paragraph(document, table.caption, "Caption").paragraph_format
        caption.keep_with_next, caption.space_before, caption.space_after = True, Pt(12), Pt(4)
    widths, total = fit_to_page(table)
    shrink = min(1.0, TEXT_WIDTH / (total * CHARACTER))
    size = max(int(20 * shrink), 10)
    xml = render(
        "table.docx.j2",
        table.templates,
        table=table,
        rows=[table.headers, *table.rows(str)],
        widths=[int((width + 2) / total * TEXT_WIDTH) for width in widths],
        size=size,
        runs=_runs(size),
    )
    # lxml takes quadratic time to adopt a large tree, so the rows move one by one.
    element = parse_xml(xml)
    rows = element.tr_lst
    for row in rows:
        element.remove(row)
    document.element.body.sectPr.addprevious(element)
    element.extend(rows)
    notes = add_paragraph(document, " ".join(table.notes))
    notes.paragraph_format.space_before = Pt(4)
    for run in notes.runs:
        run.font.size = Pt(9)


def add_figure(document: Any, picture: io.BytesIO, caption: str) -> None:
    shape = document.add_picture(picture)
    shape._inline.docPr.set("descr", plain(caption))  # for screen readers
    layout = document.paragraphs[-1].paragraph_format
    layout.alignment, layout.keep_with_next = 1, True
    add_paragraph(document, caption, "Caption")


def add_reference(document: Any, reference: str) -> None:
    from docx.shared import Pt

    layout = add_paragraph(document, reference).paragraph_format
    layout.left_indent, layout.first_line_indent, layout.space_after = Pt(18), Pt(-18), Pt(3)


def _runs(size: int) -> Callable[[str, bool], str]:
    def write(text: str, bold: bool) -> str:
        return "".join(
            f'<w:r><w:rPr>{"<w:b/>" * bold}{"<w:i/>" * italic}<w:sz w:val="{size}"/></w:rPr>'
            f'<w:t xml:space="preserve">{html.escape(piece)}</w:t></w:r>'
            for piece, italic in word_runs(text)
        )

    return write


def to_bytes(document: Any) -> bytes:
    buffer = io.BytesIO()
    document.save(buffer)
    return buffer.getvalue()
