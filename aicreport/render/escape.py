"""Neutral text to each markup, so that a user's text stays text."""

from __future__ import annotations

import html as html_module
import re
import string
import unicodedata
from collections.abc import Callable

# Italics travel as Unicode's mathematical letters, so that they are text and not markup. Symbols
# have the serif ones, of which the h is kept apart, and words the sans-serif ones.
ITALIC_SYMBOL = "[\U0001d434-\U0001d467\u210e]+"
_WORD = "[\U0001d608-\U0001d63b][\U0001d608-\U0001d63b\u0300-\u036f]*"
ITALIC_WORDS = f"{_WORD}(?: {_WORD})*"
ITALIC = re.compile(f"{ITALIC_SYMBOL}|{ITALIC_WORDS}")
_SLANTED = {
    ord(letter): 0x1D608 + place
    for place, letter in enumerate(string.ascii_uppercase + string.ascii_lowercase)
}
# Control characters, and code points that XML forbids.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufdd0-\ufdef\ufffe\uffff]+")


def tidy(value: object) -> str:
    """One line of printable text, with accents in their composed form."""
    text = str(value)
    if text.isascii() and text.isprintable():
        return text.strip()
    return unicodedata.normalize("NFC", _UNPRINTABLE.sub(" ", text)).strip()


def italic(text: str) -> str:
    """Mark words, such as a species' name, to be set in italics.

    Parameters
    ----------
    text : str
        Its Latin letters, with any accents, become italic.

    Returns
    -------
    str
        Use it alone or within a label, caption, note, heading or paragraph.

    Examples
    --------
    >>> import aicreport as ar
    >>> table = ar.ictab({"a": 1.0, "b": 4.0})
    >>> "*Tyto alba* only" in table.to_markdown(labels={"a": ar.italic("Tyto alba") + " only"})
    True
    """
    return unicodedata.normalize("NFD", tidy(text)).translate(_SLANTED)


def _italics(text: str, wrap: Callable[[str], str]) -> str:
    if text.isascii():
        return text
    return ITALIC.sub(lambda match: wrap(unicodedata.normalize("NFKC", match[0])), text)


def plain(text: str) -> str:
    return _italics(text, str)


def html(text: str) -> str:
    return _italics(html_module.escape(text), "<i>{}</i>".format)


# What Pandoc, Quarto, GitHub or Jupyter would read as markup, or turn into smart punctuation.
_MARKDOWN = re.compile(
    r"""[\\`*\[\]<>|$@^{}&"]|~(?! )|(?<=[^ ])~|(?<![^\W_])_|_(?![^\W_])|(?<!\w)'|'(?!\w)"""
    r"|(?<=-)-|(?<=\.)\.|:(?=[\w+-]+:|//)|(?<=www)\.|^[#+:%-]|#$",
    re.MULTILINE,
)
_BOUND = re.compile(r"\\([<>])(?= ?[\d−])")  # as in "<0.01", which no reader takes for a tag


def markdown(text: str) -> str:
    escaped = _BOUND.sub(r"\1", _MARKDOWN.sub(r"\\\g<0>", text))
    return _italics(escaped, "*{}*".format)


def markdown_paragraph(escaped: str) -> str:
    """Keep escaped text that starts like a list item or a caption from becoming one."""
    escaped = re.sub(r"^>", r"\\>", escaped)
    return re.sub(
        r"^(\(?\w+)([.)] )|^(Table)(:)", lambda m: "\\".join(filter(None, m.groups())), escaped
    )


def typst(text: str) -> str:
    """Typst markup. Anything that could start a list or a shorthand is escaped too."""
    escaped = re.sub(
        r"""[\\#$*_`<>@\[\]~/=+'"-]|(?<=\.)\.|\.(?= |$)""", r"\\\g<0>", text, flags=re.M
    )
    return _italics(escaped, "#emph[{}];".format)


def word_runs(text: str) -> list[tuple[str, bool]]:
    """Pieces of plain text, each with whether it is italic."""
    pieces = re.split(f"({ITALIC.pattern})", text) if not text.isascii() else [text]
    return [(plain(piece), bool(at % 2)) for at, piece in enumerate(pieces) if piece]


def identifier(label: str) -> str:
    """A label without the characters that would end it or run as code in some format."""
    return re.sub(r"[^A-Za-z0-9:._-]+", "-", label)
