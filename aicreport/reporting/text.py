"""Paragraphs with citations, in every format."""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass

from ..errors import AicReportError, choose
from ..render import escape, quarto
from ..render.quarto import in_quarto
from ..render.tex import latex
from . import citations as works

KEYED = {"pandoc": (escape.markdown, escape.plain), "natbib": (latex, escape.plain)}


@dataclass(frozen=True, repr=False)
class Text:
    """Prose that displays itself. ``str(text)`` is its plain form.

    Each ``to_*`` method takes ``citations``: "author-year", "pandoc" (Markdown and plain text)
    or "natbib" (LaTeX and plain text). The keys are those of `to_bibtex`.

    Examples
    --------
    >>> import aicreport as ar
    >>> text = ar.methods_text(ar.ictab({"a": 1.0, "b": 4.0}, criterion="AIC"))
    >>> "[@burnham2002]" in text.to_markdown(citations="pandoc")
    True
    """

    paragraphs: Sequence[str]
    citations: str | None = None
    notes: Sequence[str] = ()
    is_methods: bool = False  # a report that is given such a text does not write its own

    @property
    def keys(self) -> list[str]:
        """The keys of the works cited, in the order of a reference list."""
        groups = works.MARKER.findall(" ".join(self.paragraphs))
        return works.in_order(key for _, group in groups for key in group.split(","))

    @property
    def references(self) -> list[str]:
        """The works cited, written out."""
        return [works.reference(key) for key in self.keys]

    def to_bibtex(self) -> str:
        """Write a BibTeX entry for each work cited."""
        return "\n".join(map(works.bibtex_entry, self.keys))

    def written(
        self,
        markup: Callable[[str], str],
        citations: str | None = None,
        known: Container[str] | None = None,
    ) -> list[str]:
        """Each paragraph. With ``known``, other works are cited by author and year."""
        style = choose("citations", citations or self.citations or "author-year", works.STYLES)
        if style in KEYED and markup not in KEYED[style]:
            if citations:
                raise AicReportError(f"This format cannot hold {style} keys. Use 'author-year'.")
            style = "author-year"
        paragraphs = []
        for paragraph in self.paragraphs:
            pieces = works.MARKER.split(paragraph)
            text = markup(pieces[0])
            for kind, keys, after in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
                cited = keys.split(",")
                own = (
                    style if known is None or all(key in known for key in cited) else "author-year"
                )
                citation = works.write(cited, kind == "t", own)
                text += (citation if own in KEYED else markup(citation)) + markup(after)
            paragraphs.append(text)
        return paragraphs

    def to_text(self, *, citations: str | None = None) -> str:
        """Write plain text."""
        return "\n\n".join(self.written(escape.plain, citations))

    def to_markdown(self, *, citations: str | None = None) -> str:
        """Write Markdown."""
        return "\n\n".join(map(escape.markdown_paragraph, self.written(escape.markdown, citations)))

    def to_latex(self, *, citations: str | None = None) -> str:
        """Write LaTeX."""
        return "\n\n".join(self.written(latex, citations))

    def to_html(self, *, citations: str | None = None) -> str:
        """Write HTML paragraphs."""
        opening = '<p class="tex2jax_ignore mathjax_ignore">'
        return "\n".join(f"{opening}{text}</p>" for text in self.written(escape.html, citations))

    def to_typst(self, *, citations: str | None = None) -> str:
        """Write Typst markup."""
        return "\n\n".join(self.written(escape.typst, citations))

    def __repr__(self) -> str:
        return self.to_text()

    def __contains__(self, words: str) -> bool:
        return words in self.to_text()

    def _repr_html_(self) -> str | None:
        return None if in_quarto() else self.to_html()

    def _repr_latex_(self) -> str | None:
        return None if in_quarto() else self.to_latex(citations="author-year")

    def _repr_markdown_(self) -> str:
        # Quarto takes this form. It gets the keys that its bibliography can resolve.
        if not in_quarto():
            return self.to_markdown()
        keyed = {"pandoc": self.keys, "author-year": []}
        known = keyed.get(self.citations or "", quarto.resolvable(self.keys))
        paragraphs = map(escape.markdown_paragraph, self.written(escape.markdown, "pandoc", known))
        return quarto.for_any_engine("\n\n".join(paragraphs))


def bibtex() -> str:
    """Write BibTeX entries for every work that aicreport can cite.

    Returns
    -------
    str
        Save it once as a document's bibliography; only the works cited will be listed.

    Examples
    --------
    >>> print(bibtex().splitlines()[0])
    @article{akaike1974,
    """
    return "\n".join(map(works.bibtex_entry, works.in_order(works.works())))
