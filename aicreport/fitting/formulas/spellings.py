"""Numbers and dates that are held as text, which would be a factor with a level for each value."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence

import numpy as np

from ...errors import AicReportError, listing
from ...kernels import Array

FEW_LEVELS = 10  # text that spells more numbers than this is hardly a factor's labels
STRAY_SHARE = 0.05  # text in more of a column's cells than this is a level of its own, as "3+"

_NUMBER = r"[-+−]?(?:\d{1,3}(?:[,.'’\s]\d{3})+|\d*)[.,]?\d+"
_MONEY = r"(?:[a-z]{0,2}[$€£¥₹₩]|usd|eur|gbp|chf)"
# Other letters must stand apart from the number, since "12b" is a label.
_UNIT = r"(?:[%‰°$€£¥].{0,3}|(?:[kmµμnc]?[gml]|lbs?|oz|ft|ha|m?s|min|hr?|yrs?|k)|\s[^\W\d]\S*)"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_CLOCK = r"\d\d?:\d\d[\d:.+\-z]*(?:\s?[ap]m)?"
_DAYS = (
    r"(?:1[6-9]|20)\d\d[-/.]\d\d?[-/.]\d\d?",
    r"\d\d?[-/.]\d\d?[-/.](?:1[6-9]|20)\d\d",
    r"\d\d?/\d\d?/\d\d",
    r"(?:19|20)\d\d-(?:0[1-9]|1[0-2])",
    rf"\d\d?[-/.\s]*{_MONTH}[-/,\s]*\d{{0,4}}",
    rf"{_MONTH}[-/\s]*\d{{1,4}}(?:,?\s\d{{4}})?",
)
# What each spelling is, and the fix.
SPELLINGS = {
    rf"(?:{'|'.join(_DAYS)})(?:[t\s]{_CLOCK})?|{_CLOCK}": (
        "dates or times as text",
        "Make them real numbers, such as days since the start",
    ),
    rf"-?{_MONEY}\s?{_NUMBER}|{_NUMBER}\s?{_UNIT}": (
        "numbers with a unit",
        "Remove the unit and use pd.to_numeric",
    ),
}
_SEPARATED = (
    "Read the file with decimal=',' if the comma is a decimal mark, or with thousands= for a mark "
    "that groups digits"
)


def refuse_measurements_as_text(
    name: Hashable, levels: Sequence[Hashable], codes: Array, needed: bool = False
) -> None:
    """One stray cell makes a whole column text. ``needed`` says that a function wants numbers."""
    if problem := _spelt_otherwise(levels, needed) or _numbers_as_text(levels, codes, needed):
        raise AicReportError(f"column {name!r} holds {problem}; for a factor, write C() around it.")


def _spelt_otherwise(levels: Sequence[Hashable], needed: bool) -> str:
    if not needed and len(levels) <= FEW_LEVELS:
        return ""
    for pattern, (what, fix) in SPELLINGS.items():
        spelt = [level for level in levels if re.fullmatch(pattern, str(level), re.IGNORECASE)]
        if len(spelt) > len(levels) / 2:
            return f"{what}, such as {spelt[0]!r}. {fix}"
    return ""


def _numbers_as_text(levels: Sequence[Hashable], codes: Array, needed: bool) -> str:
    marked = [not _is_number(level) and bool(re.fullmatch(_NUMBER, str(level))) for level in levels]
    spelt = np.array([*map(_is_number, levels)], dtype=bool) | np.array(marked, dtype=bool)
    if not spelt.any():
        return ""
    strays = [level for level, is_number in zip(levels, spelt, strict=True) if not is_number]
    rare = 0 < np.count_nonzero(~spelt[codes]) <= max(1, STRAY_SHARE * len(codes))
    many = spelt.sum() > max(FEW_LEVELS, len(strays))
    mixed = strays and not all(isinstance(level, str) for level in levels)
    if not ((rare and spelt.sum() > 1) or many or mixed or needed):
        return ""
    if strays:
        return f"numbers, but also {listing(strays, 3)}. Correct such values or make them missing"
    if any(marked):
        example = str(levels[marked.index(True)])
        mark = "a comma" if "," in example else "a mark"
        return f"numbers with {mark} in them, such as {example!r}. {_SEPARATED}"
    return f"numbers as text, such as {levels[0]!r}. Use pd.to_numeric"


def _is_number(level: Hashable) -> bool:
    try:
        return bool(np.isfinite(float(str(level))))
    except ValueError:
        return False
