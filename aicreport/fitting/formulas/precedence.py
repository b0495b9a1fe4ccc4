"""R's operators that bind otherwise than Python's, as Python with brackets."""

from __future__ import annotations

import keyword
from collections.abc import Collection, Iterator, Sequence

BRACKETS = {"(": ")", "[": "]", "{": "}"}
# They bind more tightly than * and /.
SPECIAL = {"%in%": "({} in {})", "%%": "({} % {})", "%/%": "({} // {})"}
REBOUND = frozenset({*SPECIAL, ":", "!"})
SIGNS = frozenset({*REBOUND, *"+ - * / // % ** @ ~ < > <= >= == != = ,".split()})
LOOSER_THAN_NOT = ("and", "or", ",", "if", "else", "for")


def as_python(words: Sequence[str]) -> str:
    """Join the words of an expression whose brackets are balanced."""
    return " ".join(words) if REBOUND.isdisjoint(words) else _bracket(iter(words), "")


def _bracket(words: Iterator[str], opening: str) -> str:
    """Up to the closing bracket. An operand, with its calls and attributes, becomes one item."""
    items: list[str] = []
    for word in words:
        if word in BRACKETS.values():
            break
        text = word + _bracket(words, word) + BRACKETS[word] if word in BRACKETS else word
        follows_operand = bool(items) and _is_operand(items[-1])
        if follows_operand and (word in BRACKETS or word[0] == "." or items[-1][-1] == "."):
            items[-1] += " " * (word not in BRACKETS) + text
        else:
            items.append(text)
    items = _with_powers(items)
    if opening in ("", "(") and "lambda" not in items:  # elsewhere a colon is Python's
        items = _joined(items, {":"})
    return " ".join(_with_negations(_joined(items, SPECIAL)))


def _is_operand(item: str) -> bool:
    return item not in SIGNS and (item in ("True", "False", "None") or not keyword.iskeyword(item))


def _with_powers(items: list[str]) -> list[str]:
    """Powers and leading signs, which bind most tightly and from the right, as in Python."""
    stack: list[str] = []
    for place in reversed(range(len(items))):
        item, leads = items[place], not place or not _is_operand(items[place - 1])
        if item in ("+", "-", "~") and leads and stack and _is_operand(stack[-1]):
            item += stack.pop()
        elif _is_operand(item) and stack[-1:] == ["**"] and stack[1:] and _is_operand(stack[-2]):
            item = f"{item} {stack.pop()} {stack.pop()}"
        stack.append(item)
    return stack[::-1]


def _joined(items: list[str], signs: Collection[str]) -> list[str]:
    stack: list[str] = []
    for item in items:
        if stack[1:] and stack[-1] in signs and _is_operand(stack[-2]) and _is_operand(item):
            item = SPECIAL.get(stack.pop(), "seq({}, {})").format(stack.pop(), item)
        stack.append(item)
    return stack


def _with_negations(items: list[str]) -> list[str]:
    """R's ! may stand after any sign, and takes in everything up to the next & or |."""
    words: list[str] = []
    depth = 0
    for item in items:
        if item in LOOSER_THAN_NOT:
            words, depth = words + [")"] * depth, 0
        words.append("(not" if item == "!" else item)
        depth += item == "!"
    return words + [")"] * depth
