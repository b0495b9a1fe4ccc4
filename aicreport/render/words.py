"""Numbers and lists as an author writes them in a sentence."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from numbers import Real

from .cells import SUPERSCRIPT, write_number, write_ratio
from .escape import tidy

_WORD = re.compile(r"(?:[a-z]{2,}|a)(?![\w(\[])")
_PLURAL = re.compile(
    r"(?:[^\W\d]{2,}(?<![sui])s|^(?:wo)?men|children|people|mice)\b", re.IGNORECASE
)
_SIMPLE_PLURAL = re.compile(r"(?<=\w{3})(?<![sui])(?<![ixhs]e)s(?= of |$)")
_HEAD = re.compile(r" (?:of|per|in|at|for|from|to|with) | ?[(\[]")
_SMALL = "no one two three four five six seven eight nine".split()


def figure(value: float) -> str:
    if math.isinf(value):
        return write_number(value, 0)
    return f"{value:,.0f}" if float(value).is_integer() else f"{value:,.2f}"


def spelt(count: float) -> str:
    return _SMALL[int(count)] if count in range(10) else figure(count)


def counted(count: float, noun: str) -> str:
    return f"{spelt(count)} {noun}{'' if count == 1 else 's'}"


def quoted(name: object) -> str:
    return f"“{tidy(name)}”"


def joined(items: Iterable[str], word: str = "and", most: int = 6) -> str:
    items = list(items)
    if len(items) > most:
        items = [*items[: most - 1], counted(len(items) - most + 1, "other")]
    return f"{', '.join(items[:-1])} {word} {items[-1]}" if len(items) > 1 else "".join(items)


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def capital(text: str) -> str:
    """With a capital, unless it starts with a name such as pH, x1 or log(x)."""
    return sentence(text) if _WORD.match(text) else text


def short(value: object) -> str:
    """A number to about three figures, or any other value as it prints."""
    if not isinstance(value, Real) or isinstance(value, bool):
        return tidy(value).removesuffix(" 00:00:00")
    number = float(value)
    if number.is_integer() or abs(number) >= 100:
        text = f"{number:,.0f}" if abs(number) >= 1e4 or number % 1000 == 0 else f"{number:.0f}"
    else:
        text = (
            f"{number:.3g}"
            if abs(number) >= 1e-4
            else "−" * (number < 0) + write_ratio(abs(number), 4)
        )
    return text.replace("-", "−")


def exact(value: float) -> str:
    """A number with all its figures, for a setting that a reader must be able to use again."""
    mantissa, _, power = f"{value:{',' if abs(value) >= 1e4 else ''}.12g}".partition("e")
    scale = f"\u00a0×\u00a010{str(int(power)).translate(SUPERSCRIPT)}" if power else ""
    return mantissa.replace("-", "−") + scale


def measured(number: str, unit: str) -> str:
    if unit in ("$", "£", "€"):
        return unit + number
    space = "" if unit in ("", "%", "‰", "°") else " "
    return number + space + (singular(unit) if number == "1" else unit)


def is_plural(phrase: str) -> bool:
    """A guess from its head noun, for choosing between "was" and "were"."""
    if phrase.startswith("“") or phrase.casefold() == "yes":  # not a noun
        return False
    return bool(_PLURAL.search(_HEAD.split(phrase)[0].strip().rpartition(" ")[2]))


def singular(phrase: str) -> str:
    """Where that is only a matter of an s."""
    return _SIMPLE_PLURAL.sub("", phrase, count=1)


def share(weight: float) -> str:
    """A weight that never passes for 0 or 1 when it is not."""
    text = f"{weight:.2f}"
    return "<0.01" if text == "0.00" else ">0.99" if text == "1.00" else text


def equals(written: str) -> str:
    """The relation and the value, as in "= 0.25" or "< 0.01"."""
    return f"{written[0]} {written[1:]}" if written[0] in "<>" else f"= {written}"


def in_words(written: str) -> str:
    return written.replace("<", "less than ").replace(">", "more than ")


def ratio(value: float) -> str:
    if 100 <= value < 1e6:
        return figure(round(value, 2 - math.floor(math.log10(value))))
    return write_ratio(value, 1 if value >= 1.05 else 2)


def percent(level: float) -> str:
    return f"{100 * level:.10g}%"


def probability(value: float) -> str:
    return "<0.001" if value < 0.0005 else f"{value:.3f}"
