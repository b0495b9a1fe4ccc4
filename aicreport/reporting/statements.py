"""A statement is a fact to be said: a block of a template, and the values that fill it."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Iterator
from enum import Enum, auto
from typing import Any, NamedTuple

from ..model.notes import Note
from ..render import words
from ..render.engine import Folder, render_block
from ..render.escape import tidy
from .citations import cite

_LOOSE = re.compile(r"^ | $| (?=[,.;](?: |$))")  # spaces that the layout of a template leaves


class Scope(Enum):
    """When a statement leaves its analysis's paragraph, to be said once at the end."""

    OWN = auto()  # never
    SHARED = auto()  # if every analysis makes it
    GENERAL = auto()  # if several make it, and none makes it differently


class Statement(NamedTuple):
    template: str
    block: str
    values: tuple[tuple[str, Hashable], ...] = ()
    scope: Scope = Scope.OWN
    part: str = ""  # the panels that it is true of, if not all

    def value(self, name: str) -> Any:  # of whatever type its block expects
        return dict(self.values)[name]

    def with_values(self, **values: Hashable) -> Statement:
        return self._replace(values=tuple((dict(self.values) | values).items()))

    def written(self, folder: Folder) -> str:
        raw = render_block(f"{self.template}.j2", self.block, folder, dict(self.values, cite=cite))
        text = _LOOSE.sub("", re.sub("[ \n]+", " ", raw))
        if not self.part or not text:
            return words.capital(text)
        # Only our own words lose their capital: not a user's label, nor a name such as AICc.
        theirs = self.block != "note" and any(map(text.startswith, _strings(self.values)))
        if not theirs and text.split()[0].istitle():
            text = text[0].lower() + text[1:]
        return Statement("common", "part", (("part", self.part), ("text", text))).written(folder)


class Template(NamedTuple):
    """Makes the statements of one template."""

    name: str

    def __call__(self, block: str, scope: Scope = Scope.OWN, /, **values: object) -> Statement:
        cleaned = tuple((name, _clean(value)) for name, value in values.items())
        return Statement(self.name, block, cleaned, scope)


def noted(notes: Iterable[Note], scope: Scope = Scope.OWN) -> list[Statement]:
    """Notes, in the words that the tables use."""
    return [Template("common")("note", scope, text=str(note)) for note in notes]


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, tuple):
        yield from (text for item in value for text in _strings(item))
    elif isinstance(value, str) and value:
        yield value


def _clean(value: object) -> Hashable:
    """Users' text must not hold a citation's marks, and statements must compare."""
    if isinstance(value, str):
        return tidy(value)
    if isinstance(value, (list, tuple)):
        items = map(_clean, value)
        return value._make(items) if hasattr(value, "_make") else tuple(items)
    return value
