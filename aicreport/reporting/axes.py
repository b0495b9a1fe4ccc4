"""Axes for one journal column, in black and greys that suit any reader or press."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

from ..errors import import_extra
from ..render.escape import ITALIC_WORDS, plain, tidy
from ..render.words import capital

COLUMN_WIDTH = 3.35  # inches
DARK = "0.25"
TEXT: dict[str, Any] = {"fontsize": 8, "parse_math": False}
LABEL_WIDTH, AXIS_WIDTH = 26, 38  # characters
MOST_LINES, MOST_TALL_ROWS = 3, 8
# Mathtext has no fallback fonts and no combining accents, and reads $ and \ as markup.
_NOT_FOR_MATHTEXT = re.compile(r"[$\\]|[^\n -~\u00a0-\u017f\u0391-\u03c9\u2010-\u2026\u2212]")


def _typeset(label: str) -> tuple[str, bool]:
    """The label for matplotlib, and whether it is mathtext, as italics within a line must be."""
    upright = plain(label)
    if not re.search(ITALIC_WORDS, label) or _NOT_FOR_MATHTEXT.search(upright):
        return upright, False

    def slanted(words: re.Match[str]) -> str:
        return " ".join(rf"$\mathit{{{word}}}$" for word in plain(words[0]).split())

    return plain(re.sub(ITALIC_WORDS, slanted, label)), True


def set_italics(texts: Iterable[Any]) -> None:
    """Make matplotlib's texts show any italic words, and all else just as it was typed."""
    for text in texts:
        label, is_mathtext = _typeset(text.get_text())
        text.set(text=label, parse_math=is_mathtext)


def name_axis(axis: Any, label: str) -> None:
    set_italics([axis.set_label_text(label, **TEXT)])


def name_ticks(axis: Any, labels: Sequence[str], first: int = 0, **style: Any) -> None:
    typeset = [_typeset(label) for label in labels]
    axis.set_ticks(range(first, first + len(labels)), [label for label, _ in typeset], **style)
    for text, (_, is_mathtext) in zip(axis.get_ticklabels(), typeset, strict=True):
        text.set_parse_math(is_mathtext)


def short_labels(names: Sequence[str], width: int = LABEL_WIDTH) -> list[str]:
    """A name of too many lines loses its middle ones, since names often differ at the end."""
    labels = []
    for name in map(tidy, names):
        lines = textwrap.wrap(name, width, break_on_hyphens=False) or [""]
        if len(lines) > MOST_LINES:
            lines = [lines[0] + " …", *lines[1 - MOST_LINES :]]
        labels.append("\n".join(lines))
    return labels


def can_be_shown(names: Sequence[str]) -> bool:
    """Whether they fit whole, in a figure of less than a page."""
    lines = max(len(textwrap.wrap(name, LABEL_WIDTH, break_on_hyphens=False)) for name in names)
    return lines < MOST_LINES or lines == MOST_LINES and len(names) <= MOST_TALL_ROWS


def axis_label(text: str, is_words: bool) -> str:
    """Wrapped to fit. A name needs no quotation marks here, and keeps its case."""
    bare = tidy(text).replace("“", "").replace("”", "")
    return textwrap.fill(capital(bare) if is_words else bare, AXIS_WIDTH)


def reference_line(draw: Any, value: float) -> None:
    draw(value, color="0.55", lw=0.7, ls="--")


def ratio_axis(axis: Any) -> None:
    """Plain numbers on a logarithmic axis."""
    ticker = import_extra("matplotlib.ticker", "matplotlib", "plot")
    low, high = axis.get_view_interval()
    steps = ticker.LogLocator(subs=(1, 2, 5) if high / low < 300 else (1,), numticks=7)
    axis.set_major_locator(steps if high / low > 6 else ticker.MaxNLocator(5, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(ticker.FormatStrFormatter("%g"))
    axis.set_minor_locator(ticker.NullLocator())


def plain_axes(ax: Any, height: float) -> Any:
    if callable(ax):  # a report's own figure, kept out of pyplot
        ax = ax((COLUMN_WIDTH, height))
    elif ax is None:
        pyplot = import_extra("matplotlib.pyplot", "matplotlib", "plot")
        ax = pyplot.subplots(figsize=(COLUMN_WIDTH, height), layout="constrained", dpi=150)[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=7.5)
    return ax


def row_axes(ax: Any, names: Sequence[str], extra: float = 0.6) -> Any:
    """Axes with a row for each name, the first at the top."""
    labels = short_labels(names)
    pitch = 0.19 + 0.11 * max((label.count("\n") for label in labels), default=0)
    ax = plain_axes(ax, max(extra + pitch * len(labels), extra + 0.55))
    name_ticks(ax.yaxis, labels, linespacing=1.0)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    ax.locator_params(axis="x", nbins=4)  # the names leave little room for numbers
    return ax


def cut_note(shown: int, total: int, word: str = "first") -> str:
    return f"\n({word} {shown:,} of {total:,})" if shown < total else ""
