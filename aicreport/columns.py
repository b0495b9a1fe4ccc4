"""Coefficient names, parsed so that ``a:b`` and ``b:a``, or ``f`` and ``C(f)``, are one thing."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

INTERCEPTS = frozenset({"Intercept", "intercept", "const", "(Intercept)"})
_TOP_LEVEL_COLON = re.compile(r":(?![^\[(]*[\])])")
# Without a formula, brackets mean a level only as in "f[T.b]" or "bs(x)[0]": not in "mass[g]".
_LEVEL = re.compile(r"(.+?)(\[[TS]\..*\]|(?<=\))\[.*\])?", re.DOTALL)
_CODED = re.compile(r"C\((\w+|Q\(.*?\))(,.*)?\)")


class Column(NamedTuple):
    """A coefficient and the term that it belongs to."""

    name: str
    key: tuple[str, frozenset[str]]  # equal for every spelling of the same coefficient
    term: str
    factors: frozenset[str]  # empty for the intercept
    part: str = ""  # the equation, in a model that has several

    @property
    def term_key(self) -> tuple[str, frozenset[str]]:
        return self.part, self.factors

    @property
    def term_name(self) -> str:
        return self.part + self.term

    def within(self, part: str, name: str) -> Column:
        """The same column as a coefficient of one of a model's several equations."""
        return self._replace(name=name, key=(part, self.key[1]), part=part)


@lru_cache(maxsize=65536)
def parse_column(name: str, factors: tuple[str, ...] = ()) -> Column:
    """Parse a column name. A formula's factors settle where a name with odd levels splits."""
    if name in INTERCEPTS:
        return Column(name, ("", frozenset()), name, frozenset())
    if factors:
        starts = "|".join(re.escape(factor) for factor in sorted(factors, key=len, reverse=True))
        pieces = re.split(rf":(?=(?:{starts})(?:\[|:|$))", name)
        pattern = re.compile(rf"({starts})(\[.*\])?", re.DOTALL)
    else:
        pieces, pattern = _TOP_LEVEL_COLON.split(name), _LEVEL
    levels = {}
    for piece in pieces:
        match = pattern.fullmatch(piece)
        factor, level = match.groups("") if match else (piece, "")
        levels[factor] = level
    spelt = factors or tuple(levels)
    canonical = {factor: _canonical(factor, levels.get(factor, "[]")) for factor in spelt}
    key = frozenset(canonical.get(factor, factor) + level for factor, level in levels.items())
    return Column(name, ("", key), ":".join(spelt), frozenset(canonical.values()))


def _canonical(factor: str, level: str) -> str:
    compact = factor.replace(" ", "") if "(" in factor else factor.strip()
    coded = _CODED.fullmatch(compact)
    if coded:
        return f"C({coded[1]})"
    return f"C({compact})" if level and compact.isidentifier() else compact


def spelling(name: str) -> frozenset[str]:
    """Reduce a typed term or coefficient name, so that spacing, order and C() do not matter."""
    if name.strip() in INTERCEPTS:
        return frozenset()
    pieces = _TOP_LEVEL_COLON.split(name.replace(" ", ""))
    return frozenset(re.sub(r"^C\((\w+)\)", r"\1", piece) for piece in pieces)


def words_in(expression: str) -> set[str]:
    """Everything in a formula that could be a column's name, quoted names included."""
    quoted = re.findall(r"""Q\(\s*(?:"(.*?)"|'(.*?)')\s*\)|`(.*?)`""", expression)
    bare = re.sub(r"""".*?"|'.*?'|`.*?`""", " ", expression)
    # Attributes, called functions and keyword arguments are not variables.
    names = re.findall(r"(?<![\w.])[^\W\d]\w*\b(?!\s*\(|\s*=[^=])", bare)
    return {"".join(groups) for groups in quoted} | set(names)
