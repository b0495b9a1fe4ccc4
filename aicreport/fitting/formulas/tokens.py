"""A formula's words, and the Python that each run of them stands for."""

from __future__ import annotations

import keyword
import re
import unicodedata
from collections.abc import Collection, Hashable, Iterable, Sequence
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from patsy import EvalFactor

from ...errors import AicReportError
from ...model.expressions import Expression, parse, plain
from .precedence import BRACKETS, as_python


class Kind(Enum):
    QUOTED = r"`[^`]+`"
    TEXT = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
    NUMBER = r"(?:[0-9][0-9_]*\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?"
    PACKAGE = r"\w+::"
    NAME = r"\.?[^\W\d][\w.\u0300-\u036f\u0900-\u0e7f]*"  # with marks that \w leaves out
    SIGN = r"%in%|%/%|%%|\*\*|//|\|\||&&|[<>=!]=|[-+*/:^|&~!<>=%@,.$()\[\]{}]"
    COMMENT = r"#[^\n]*"
    STRAY = r"\S"


_WORD = re.compile(rf"\s*+(?:{'|'.join(kind.value for kind in Kind)})")
CLOSING = frozenset(BRACKETS.values())
# "and", "or" and "not" have R's precedence, below comparisons. Inputs apply them row by row.
PYTHON = {
    "^": "**", "&": "and", "&&": "and", "|": "or", "||": "or", "$": ".",
    "TRUE": "True", "FALSE": "False", "NULL": "None",
}  # fmt: skip
ONLY_IN_R = frozenset({"!", "&&", "||", "%in%", "%%", "%/%", "$"})
SYNONYMS = {"as.factor": "factor", "as.ordered": "ordered"}
DOTTED_FUNCTIONS = frozenset(
    "as.numeric as.double as.integer as.character as.logical is.na".split()
)
# These read the rows before and after, or the gaps themselves, so incomplete rows matter to them.
SEE_EVERY_ROW = frozenset(
    "shift diff pct_change rolling expanding ewm cumsum cumprod cummax cummin ffill bfill "
    "interpolate fillna is_na isna notna isnull notnull isnan nan_to_num".split()
)


class Token(NamedTuple):
    kind: Kind
    text: str
    spaced: bool = False  # whether a space came before it


class Code(NamedTuple):
    """A variable, or a function of some."""

    name: str  # as its coefficients have it
    python: str
    column: Hashable = None  # where it is nothing more than one

    @property
    def expression(self) -> Expression:
        return parse(self.python) if self.column is None else plain(str(self.column))

    @property
    def sees_every_row(self) -> bool:
        return self.column is None and not SEE_EVERY_ROW.isdisjoint(self.expression.calls)

    def as_factor(self) -> Code:
        return Code(self.name, f"factor({self.python})")


def tokens_of(text: str) -> list[Token]:
    tokens, opened = [], []
    for token in map(_token, _WORD.findall(text.rstrip())):
        if token is None:
            continue
        tokens.append(token)
        if token.text in BRACKETS:
            opened.append(token.text)
        elif token.text in CLOSING and (not opened or BRACKETS[opened.pop()] != token.text):
            raise AicReportError(f"a {token.text!r} closes no bracket. Check the brackets.")
    if opened:
        raise AicReportError(f"a {opened[-1]!r} is never closed. Check the brackets.")
    return tokens


@lru_cache(maxsize=4096)  # the formulas of a set repeat a few words
def _token(spaced_word: str) -> Token | None:
    """None for what has no meaning: a comment, or the name of R's package."""
    word = spaced_word.lstrip()
    kind = next(kind for kind in Kind if re.fullmatch(kind.value, word))
    if kind is Kind.STRAY:
        what = "is never closed" if word in "`'\"" else "has no meaning in a formula"
        raise AicReportError(f"{word!r} {what}. Retype it, or put a name in backticks.")
    return None if kind in (Kind.PACKAGE, Kind.COMMENT) else Token(kind, word, word != spaced_word)


def without_comments(text: str) -> str:
    if "#" not in text:
        return text
    return "".join(word for word in _WORD.findall(text.rstrip()) if word.lstrip()[0] != "#")


def depths(tokens: Iterable[Token]) -> Iterable[int]:
    """How many brackets hold each token. A bracket is outside itself."""
    depth = 0
    for token in tokens:
        depth -= token.text in CLOSING
        yield depth
        depth += token.text in BRACKETS


def separated(
    tokens: Sequence[Token], signs: Collection[str]
) -> tuple[list[list[Token]], list[str]]:
    """The pieces between those of the signs that are outside all brackets, and those signs."""
    piece: list[Token] = []
    pieces, between, depth = [piece], [], 0
    for token in tokens:
        text = token.text
        if text in signs and not depth:
            pieces.append(piece := [])
            between.append(text)
            continue
        piece.append(token)
        if text in BRACKETS:
            depth += 1
        elif text in CLOSING:
            depth -= 1
    return pieces, between


def split(tokens: Sequence[Token], *signs: str) -> list[list[Token]]:
    return separated(tokens, signs)[0]


def outer(tokens: Sequence[Token], signs: Collection[str]) -> list[str]:
    return separated(tokens, signs)[1]


def typed(tokens: Iterable[Token]) -> str:
    return "".join(" " * token.spaced + token.text for token in tokens).strip()


def arguments(tokens: Sequence[Token], function: str) -> list[list[Token]] | None:
    """The arguments, if the tokens are one call of the function."""
    if len(tokens) < 3 or tokens[0].text != function or tokens[1].text != "(":
        return None
    return split(tokens[2:-1], ",") if all(list(depths(tokens))[2:-1]) else None


class Translator:
    """Turns tokens into `Code`, knowing which names are columns."""

    def __init__(self, columns: Iterable[Hashable]) -> None:
        self.columns = {_composed(str(column)): column for column in columns}
        self._known: dict[tuple[str, ...], Code] = {}

    def code(self, tokens: Sequence[Token]) -> Code:
        key = tuple([token.text for token in tokens])
        if key not in self._known:
            self._known[key] = self._translated(list(tokens))
        return self._known[key]

    def of_column(self, column: Hashable) -> Code:
        quoted = f"Q({str(column)!r})"
        name = quoted if column == "Intercept" else str(column)
        return Code(name, name if _is_plain(name) else quoted, column)

    def _translated(self, tokens: list[Token]) -> Code:
        if not tokens:
            raise AicReportError("a bracket or an argument is empty. Fill it in or remove it.")
        alone = len(tokens) == 1 and tokens[0].kind in (Kind.NAME, Kind.QUOTED)
        if alone and (name := _composed(tokens[0].text.strip("`"))) in self.columns:
            return self.of_column(self.columns[name])
        if tokens[0].text == "{" and all(list(depths(tokens))[1:-1]):  # formulaic's I()
            tokens = tokens_of(f"I({typed(tokens[1:-1])})")
        after = [*(token.text for token in tokens[1:]), ""]
        words = [
            self._word(token, following) for token, following in zip(tokens, after, strict=True)
        ]
        python = as_python(_with_prefixes(words, tokens))
        if parse(python).variable == python and not _is_plain(python):
            raise AicReportError(
                f"{typed(tokens)!r} cannot be read. Join terms with +, and put a name that has "
                "spaces or signs in backticks."
            )
        return Code(_name(tokens, words, after), python)

    def _word(self, token: Token, following: str) -> str:
        text = token.text
        if token.kind is Kind.NUMBER:
            return str(int(text)) if text.isdecimal() else text.rstrip("L")
        if token.kind is Kind.QUOTED:
            return self.of_column(self.columns.get(_composed(text[1:-1]), text[1:-1])).python
        if token.kind is Kind.TEXT:
            return text.replace("`", r"\x60")
        if token.kind is not Kind.NAME:
            return PYTHON.get(text, text)
        if following == "=" or (following == "(" and text in DOTTED_FUNCTIONS):
            return text.replace(".", "_")
        if following == "(" and text in SYNONYMS:
            return SYNONYMS[text]
        # The longest column that starts it; the rest is attributes, as in Sepal.Length.mean().
        parts = _composed(text).split(".")
        for size in range(len(parts) - (following == "("), 0, -1):
            if (name := ".".join(parts[:size])) in self.columns:
                return ".".join([self.of_column(self.columns[name]).python, *parts[size:]])
        return PYTHON.get(text, text)


def _with_prefixes(words: list[str], tokens: list[Token]) -> list[str]:
    """A letter before text, as in r"a", is part of it."""
    joined = words[:1]
    for word, token, before in zip(words[1:], tokens[1:], tokens, strict=False):
        if before.kind is Kind.NAME and token.kind is Kind.TEXT and not token.spaced:
            word = joined.pop() + word
        joined.append(word)
    return joined


def _name(tokens: list[Token], words: list[str], after: list[str]) -> str:
    """Spaced as patsy would, so that a coefficient has the name that statsmodels gives it."""
    if any(token.text in ONLY_IN_R for token in tokens):
        return typed(tokens)
    shown: list[str] = []
    hidden: dict[str, str] = {}
    for token, word, following in zip(tokens, words, after, strict=True):
        text = word if word in SYNONYMS.values() or token.kind is Kind.NUMBER else token.text
        if text == "^" and following[:1] in "0123456789.-":
            text = "**"
        if token.kind is Kind.QUOTED or (token.kind is Kind.NAME and not text.isascii()):
            hidden[f"_hidden{len(hidden)}_"], text = text, f"_hidden{len(hidden)}_"
        shown.append(text)
    name = EvalFactor(" ".join(shown)).name()
    for stand_in, text in hidden.items():
        name = name.replace(stand_in, text)
    return name


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def _is_plain(name: str) -> bool:
    """Whether Python reads it as a variable of that very name."""
    stable = unicodedata.is_normalized("NFKC", name)
    return name.isidentifier() and stable and not keyword.iskeyword(name)
