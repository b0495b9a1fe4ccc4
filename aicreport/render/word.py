"""Tables and paragraphs in a Word document."""

from __future__ import annotations

import html
import io
from collections.abc import Callable
from typing import Any

import numpy as np

from ..errors import import_extra
from .engine import render
from .escape import plain, word_runs
from .layout import Layout
from .page import TALLEST_HEADER, fit_to_page

# In twentieths of a point: the text width of the page, and a character of 10-point type.
TEXT_WIDTH = 9026
CHARACTER = 112
MARGINS = 1.5  # of a cell, in characters
POINTS = {
    "Normal": 11,
    "Caption": 10,
    "Title": 17,
    "Heading 1": 13,
    "Heading 2": 12,
    "Heading 3": 11,
}
NAMESPACE = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"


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
    for name, size in POINTS.items():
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
    # lxml takes quadratic time to adopt a large tree, so the rows move one by one.
    element, end = parse_xml(table_xml(table, TEXT_WIDTH)), document.element.body.sectPr
    rows = element.tr_lst
    for row in rows:
        element.remove(row)
    end.addprevious(element)
    element.extend(rows)
    end.addprevious(parse_xml(notes_xml(table)))


def table_xml(table: Layout, page_width: int) -> str:
    page = fit_to_page(table)
    widths = [width + MARGINS for width in page.widths]
    for span in table.spans:  # Word would break a word that is wider than its columns
        under = slice(span.first, span.first + span.size)
        longest = max(map(len, span.text.split()), default=0) + MARGINS
        lacking = max(longest - sum(widths[under]), 0)
        widths[under] = [width + lacking / span.size for width in widths[under]]
    total = sum(widths)
    size = int(np.clip(20 * page_width / (total * CHARACTER), 10, 20))
    runs = _runs(size)
    tallest = min(max((len(table.headers[at]) for at in page.turned), default=0), TALLEST_HEADER)
    return render(
        "table.docx.j2",
        table.templates,
        table=table,
        rows=table.rows(str),
        widths=[int(width / total * page_width) for width in widths],
        size=size,
        turned=page.turned,
        height=int((tallest + 2) * CHARACTER * size / 20),
        runs=runs,
        written=lambda row, bold: [runs(cell, bold) for cell in row],
        namespace=NAMESPACE,
    )


def notes_xml(table: Layout) -> str:
    layout = (
        '<w:pPr><w:keepLines/><w:spacing w:before="80" w:after="200"/><w:jc w:val="left"/></w:pPr>'
    )
    return f'<w:p xmlns:w="{NAMESPACE}">{layout}{_runs(18)(" ".join(table.notes), False)}</w:p>'


def add_figure(document: Any, picture: io.BytesIO, caption: str) -> None:
    shape = document.add_picture(picture)
    from docx.shared import Twips

    if (excess := shape.width / Twips(TEXT_WIDTH)) > 1:
        shape.width, shape.height = int(shape.width / excess), int(shape.height / excess)
    shape._inline.docPr.set("descr", plain(caption))  # for screen readers
    layout = document.paragraphs[-1].paragraph_format
    layout.alignment, layout.keep_with_next = 1, True
    add_paragraph(document, caption, "Caption")


def add_reference(document: Any, reference: str) -> None:
    from docx.shared import Pt

    layout = add_paragraph(document, reference).paragraph_format
    layout.left_indent, layout.first_line_indent, layout.space_after = Pt(18), Pt(-18), Pt(3)


def _runs(size: int) -> Callable[..., str]:
    def write(text: str, bold: bool = False, slanted: bool = False) -> str:
        return "".join(
            f"<w:r><w:rPr>{'<w:b/>' if bold else ''}{'<w:i/>' if italic or slanted else ''}"
            f'<w:sz w:val="{size}"/></w:rPr>'
            f'<w:t xml:space="preserve">{html.escape(piece)}</w:t></w:r>'
            for piece, italic in word_runs(text)
        )

    return write


def to_bytes(document: Any) -> bytes:
    buffer = io.BytesIO()
    document.save(buffer)
    return buffer.getvalue()
