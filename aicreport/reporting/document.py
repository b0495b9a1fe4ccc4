"""A whole report, in each format."""

from __future__ import annotations

import base64
import io
import json
import tempfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from ..errors import AicReportError, import_extra
from ..model.labels import LabelsLike
from ..render import escape, formats, quarto, word
from ..render.engine import Folder, render
from ..render.files import save_all
from . import citations
from .contents import SectionHeading
from .outline import Block, NumberedFigure, NumberedTable, Prose, outline, without_figures
from .text import Text

# The formats whose figures are files beside the document, and the kind of those files.
FIGURE_FILES = {".md": "png", ".qmd": "png", ".tex": "pdf", ".typ": "pdf"}


@dataclass(eq=False, repr=False)
class Report:
    """A document. `save` writes it; ``to_markdown``, ``to_latex`` and ``to_html`` return it."""

    title: str
    blocks: list[Block]
    templates: Folder

    @property
    def notes(self) -> list[str]:
        tables = (block for block in self.blocks if isinstance(block, NumberedTable))
        return [escape.plain(note) for table in tables for note in table.layout.remarks]

    @property
    def cited(self) -> Text:
        texts = (block.text for block in self.blocks if isinstance(block, Prose))
        return Text([paragraph for text in texts for paragraph in text.paragraphs])

    def _fill(self, ending: str, image: Callable[[NumberedFigure], str] | None) -> str:
        """Fill a template, in which ``image`` says where a figure is. None leaves figures out."""
        return render(
            f"report{ending}.j2", self.templates, report=self, image=image,
            blocks=self.blocks if image else without_figures(self.blocks),
            formats=formats, quarto=quarto, replace=replace, to_json=json.dumps,
            csl=[citations.csl_entry(key) for key in self.cited.keys],
        )  # fmt: skip

    def to_html(self) -> str:
        """Write one HTML page, with its figures inside it."""
        return self._fill(".html", _data_address)

    def to_markdown(self) -> str:
        """Write Markdown, without the figures, which need files."""
        return self._fill(".md", None)

    def to_latex(self) -> str:
        """Write a LaTeX document, without the figures, which need files."""
        return self._fill(".tex", None)

    def save(self, path: str | PathLike[str]) -> Path:
        """Save as .pdf, .docx, .html, .md, .qmd, .tex or .typ, by the path's ending.

        For the last four, the figures are saved beside the document. PDF needs the ``pdf`` extra,
        and Word the ``word`` extra.
        """
        target = Path(path).expanduser()
        whole = {
            ".pdf": self._pdf,
            ".docx": self._word,
            ".html": lambda: f"{self.to_html()}\n".encode(),
        }
        if (ending := target.suffix.lower()) in whole:
            save_all({target: whole[ending]()})
        elif ending in FIGURE_FILES:
            save_all(self._with_figure_files(target))
        else:
            raise AicReportError(
                f"{target.name!r} must end in .pdf, .docx, .html, .md, .qmd, .tex or .typ."
            )
        return target

    def _with_figure_files(self, target: Path) -> dict[Path, bytes]:
        ending, files = target.suffix.lower(), {}
        # A name that needs no escaping in any format, and that is this document's own.
        stem = escape.identifier(target.stem).replace(".", "-").replace(":", "-")
        mark = "" if stem == target.stem else f"-{zlib.crc32(target.stem.encode()):x}"

        def beside(block: NumberedFigure) -> str:
            name = f"{stem}{mark}-report-figure-{block.number}.{FIGURE_FILES[ending]}"
            files[target.with_name(name)] = block.figure.image(FIGURE_FILES[ending])
            return name

        content = f"{self._fill(ending, beside)}\n".encode()
        return files | {target: content}

    def _pdf(self) -> bytes:
        typst = import_extra("typst", "typst", "pdf")
        with tempfile.TemporaryDirectory() as folder:
            return typst.compile(str(self.save(Path(folder, "report.typ"))))

    def _word(self) -> bytes:
        document = word.new_document(escape.plain(self.title))
        word.add_paragraph(document, self.title, "Title")
        for block in self.blocks:
            if isinstance(block, SectionHeading):
                word.add_paragraph(document, block.text, f"Heading {block.level}")
            elif isinstance(block, Prose):
                for paragraph in block.pointing().written(str):
                    word.add_paragraph(document, paragraph)
            elif isinstance(block, NumberedTable):
                word.add_table(document, block.numbered())
            else:
                picture = io.BytesIO(block.figure.image("png"))
                word.add_figure(document, picture, f"Figure {block.number}. {block.caption}")
        if references := self.cited.references:
            word.add_paragraph(document, "References", "Heading 1")
        for reference in references:
            word.add_reference(document, reference)
        return word.to_bytes(document)

    def __repr__(self) -> str:
        parts = [escape.plain(self.title)]
        for block in self.blocks:
            if isinstance(block, SectionHeading):
                parts.append(escape.plain(block.text))
            elif isinstance(block, Prose):
                parts.append(str(block.text))
            elif isinstance(block, NumberedTable):
                caption = block.layout.caption.removesuffix(".")
                parts.append(formats.to_text(replace(block.layout, caption=caption)))
        return "\n\n".join(filter(None, [*parts, "\n".join(self.cited.references)]))

    def _repr_html_(self) -> str | None:
        return None if quarto.in_quarto() else self._fill(".body.html", _data_address)

    def _repr_markdown_(self) -> str:
        return self._fill(".md", _data_address)


def _data_address(block: NumberedFigure) -> str:
    return "data:image/png;base64," + base64.b64encode(block.figure.image("png")).decode()


def report(
    *items: Any,
    title: str | None = None,
    labels: LabelsLike | None = None,
    figures: bool = True,
    templates: Folder = None,
) -> Report:
    """Gather methods, results, tables, figures, references and your own text into one document.

    Parameters
    ----------
    *items
        In order: tables, averages, tests and other results, whose tables `Result.style` shapes;
        your own text, in which a line that starts with ``#`` is a heading; and your own matplotlib
        figures and data frames, each alone or as ``(item, "caption")``. The methods go before the
        results, unless you place `methods_text` yourself.
    title : str, optional
        By default "Model selection", or "Analysis" if no set of models is ranked.
    labels : dict, optional
        Texts for variables, levels, groups and models, added to the results' own.
    figures : bool, default True
        Draw figures, which needs the ``plot`` extra.
    templates : path, optional
        A folder of templates that override the built-in ones.

    Returns
    -------
    Report

    Examples
    --------
    >>> import aicreport as ar
    >>> table = ar.aictab(ar.fit_models(["y ~ x1", "y ~ x1 + x2"], ar.datasets.cement()))
    >>> ar.report(table, ar.modavg(table), title="Cement").to_markdown().splitlines()[0]
    '# Cement'
    """
    blocks = outline(items, labels, figures, templates)
    ranks = any(isinstance(block, NumberedTable) and block.ranks for block in blocks)
    usual = "Model selection" if ranks else "Analysis"
    return Report(escape.tidy(usual if title is None else title), blocks, templates)
