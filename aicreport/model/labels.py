"""What variables, levels, terms and models are called in tables, plots and sentences."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..errors import AicReportError
from .expressions import parse
from .notation import TIMES, written, written_formula
from .terms import Column, Factor, Part, Role, Term

# By name: a text, the texts of a variable's levels, or a pair of both.
LabelsLike = Mapping[Any, Any]
_UNIT = re.compile(r"(.+?) [(\[]([^()\[\]]+)[)\]]")
_CODED = re.compile(r"\[(?:([TSDH])\.)?(.*)\]", re.DOTALL)
_QUOTED = re.compile(r"""Q\((["'])(.*)\1\)""")
_WHOLE = re.compile(r"-?\d+\.0")
_END = r"(-?(?:inf|[\d.]+(?:e[-+]\d+)?))"
_CLASS = re.compile(rf"([(\[]){_END}, ?{_END}([)\]])")
_CONTRASTS = {"S": " against the mean", "D": " to the next", "H": " against those before"}


@dataclass(frozen=True)
class Labels:
    """A user's labels, and readable names for whatever has none. Keys are never changed.

    Examples
    --------
    >>> from aicreport.model.names import column_named
    >>> labels = Labels.of({"doy": "Day of year", "sex": ("Sex", {"f": "female"})})
    >>> labels.column(column_named("sex[T.f]:I(doy ** 2)"))
    'Sex: female × Day of year²'
    >>> labels.formula("y ~ sex * np.log(mass)")
    'y ~ Sex + log(mass) + Sex × log(mass)'
    """

    names: Mapping[str, str] = field(default_factory=dict)
    levels: Mapping[tuple[str, str], str] = field(default_factory=dict)
    literal: bool = False  # keep the functions that a reader can usually do without

    @classmethod
    def of(cls, given: LabelsLike | Labels | None) -> Labels:
        """Read ``labels=``."""
        if given is None or isinstance(given, Labels):
            return given or cls()
        if not hasattr(given, "items"):
            raise AicReportError(
                f"labels must be a dict such as {{'mass': 'Body mass (g)'}}, not {given!r}."
            )
        names: dict[str, str] = {}
        levels: dict[tuple[str, str], str] = {}
        for key, value in given.items():
            for part in value if isinstance(value, (tuple, list)) else [value]:
                if isinstance(part, Mapping):
                    levels |= {(_key(key), _key(k)): _text(k, text) for k, text in part.items()}
                elif isinstance(key, tuple) and len(key) == 2:
                    levels[_key(key[0]), _key(key[1])] = _text(key, part)
                else:
                    names[_key(key)] = _text(key, part)
        return cls(names, levels)

    def __or__(self, other: LabelsLike | Labels | None) -> Labels:
        more = Labels.of(other)
        return Labels({**self.names, **more.names}, {**self.levels, **more.levels})

    def __bool__(self) -> bool:
        return bool(self.names or self.levels)

    def given(self, name: object, *, exactly: bool = False) -> str | None:
        """The user's label, whatever the spacing or, if only one fits, the case of its key."""
        key = _key(name)
        if exactly or key in self.names or not self.names:
            return self.names.get(key)
        near = [text for other, text in self.names.items() if other.casefold() == key.casefold()]
        # One-letter names such as n and N are usually different things.
        return near[0] if len(near) == 1 and len(key) > 1 else None

    def variable(self, name: object) -> str:
        """A column of the data, or a model or panel by its name."""
        return self.given(name) or str(name)

    def quantity(self, name: str) -> tuple[str, str]:
        """A variable's label and its unit, which is in brackets at the label's end."""
        match = _UNIT.fullmatch(self.given(name) or "")
        return (match[1], match[2]) if match else (self.variable(name), "")

    def given_level(self, variable: str, level: object) -> str | None:
        key = _key(level)
        return self.levels.get((_key(variable), key)) or self.names.get(key)

    def given_levels(self, variable: str) -> list[str]:
        return [text for (name, _), text in self.levels.items() if name == _key(variable)]

    def level(self, variable: str, level: object) -> str:
        return self.given_level(variable, level) or _span(_plain(level))

    def code(self, code: str) -> str:
        """A formula's factor, offset or response, such as ``np.log(mass)``."""
        return self.given(code) or written(parse(code).tree, self.variable, self.literal)

    def group(self, name: str) -> str:
        """The grouping of a random effect."""
        return self.given(name) or TIMES.join(map(self.code, name.split(":")))

    def factor(self, factor: Factor) -> str:
        return self.given(factor.name) or written(
            factor.expression.tree, self.variable, self.literal
        )

    def term(self, term: Term) -> str:
        """Without its equation, which `part` names."""
        own = self.given(term.name) or self.given(term.code)
        return own or TIMES.join(map(self.factor, term.factors)) or "Intercept"

    def term_in_part(self, term: Term) -> str:
        """With its equation, for where there is no heading."""
        return self._within(self.term(term), term.equation)

    def terms(self, terms: Sequence[Term], *, parts: bool = False) -> list[str]:
        """Terms, no two of one equation alike; with ``parts``, each with its equation."""
        texts = self.distinct(
            lambda own: [own.term_in_part(t) for t in terms], [t.name for t in terms]
        )
        ends = ["" if parts else self._within("", term.equation) for term in terms]
        return [text.removesuffix(end) for text, end in zip(texts, ends, strict=True)]

    def distinct(self, write: Callable[[Labels], list[str]], keys: Sequence[str]) -> list[str]:
        """Texts for these keys. Where two would read alike, as x and C(x) do, both say more."""
        texts = write(self)
        for plainer in (lambda: write(replace(self, literal=True)), lambda: keys):
            counts = Counter(texts)
            if len(counts) == len(texts):
                break
            pairs = zip(texts, plainer(), strict=True)
            texts = [other if counts[text] > 1 else text for text, other in pairs]
        return texts

    def part(self, part: Part, among: Sequence[Part] = ()) -> str:
        """The heading of an equation, perhaps among others."""
        counts = any(other.role in (Role.ZERO, Role.HURDLE) for other in among)
        subject = part.subject or part.prefix.strip("_:. ")
        subject = self.given(subject) or subject.removesuffix("_")
        states = [other.subject.capitalize() for other in among if other.role is Role.DETECTION]
        return {
            Role.MEAN: subject or next(iter(states), "Count part" if counts else "Mean"),
            Role.CATEGORY: f"Outcome: {subject}",
            Role.HURDLE: "Hurdle part",
            Role.ZERO: "Zero part",
            Role.DISPERSION: f"Dispersion part (log {subject})",
            Role.DETECTION: "Detection",
            Role.RANDOM: "Random effects",
        }.get(part.role, subject)

    def column(self, column: Column, number: int = 0) -> str:
        """A coefficient, without its equation. ``number`` is its place in a spline's basis."""
        term = column.term
        if own := self.given(column.name):
            return own
        if not any(column.suffixes):
            return self.term(term)
        pairs = zip(term.factors, column.suffixes, strict=True)
        return TIMES.join(
            self._piece(f, suffix, number) for f, suffix in pairs if suffix is not None
        )

    def columns(self, columns: Sequence[Column], *, parts: bool = False) -> list[str]:
        """Coefficients; with ``parts``, each is followed by its equation."""
        seen: Counter[Hashable] = Counter()
        found = []
        for column in columns:
            seen[column.term.key] += 1
            text = self.column(column, seen[column.term.key] * (len(column.suffixes) == 1))
            found.append(self._within(text, column.term.equation) if parts else text)
        return found

    def references(self, columns: Sequence[Column]) -> list[str]:
        """The reference level of each factor that has one, written as its other levels are."""
        levels = reference_levels(columns).items()
        return list(dict.fromkeys(self._piece(factor, f"[{level}]", 0) for factor, level in levels))

    def formula(self, formula: str) -> str:
        """A formula, or a sum of terms."""
        return self.given(formula) or written_formula(formula, self.code)

    def _within(self, text: str, part: Part) -> str:
        if part == Part():
            return text
        if part.role is Role.DISPERSION:
            return f"{text} (dispersion part)"
        heading = self.part(part)
        ours = part.role in (Role.ZERO, Role.HURDLE, Role.DETECTION)
        return f"{text} ({heading.lower() if ours else heading})"

    def _piece(self, factor: Factor, suffix: str, number: int) -> str:
        name, coded = self.factor(factor), _CODED.fullmatch(suffix)
        if not suffix:
            return name
        if coded is None:
            return f"{name}: {suffix.lstrip('.').lower()}"
        if not factor.categorical and coded[2].isdigit():
            return f"{name}, basis {number or coded[2]}"
        level = self.level(factor.variable or factor.name, coded[2])
        named = level if names_its_variable(level, name) else f"{name}: {level}"
        return named + _CONTRASTS.get(coded[1], "")


def treated_level(suffix: str | None) -> str | None:
    """The level that a column's suffix sets against the reference level."""
    coded = _CODED.fullmatch(suffix or "")
    return coded[2] if coded and coded[1] == "T" else None


def reference_levels(columns: Iterable[Column]) -> dict[Factor, str]:
    """The one level of each factor that has no coefficient of its own."""
    treated: dict[Factor, set[str]] = {}
    for column in columns:
        for factor, suffix in zip(column.term.factors, column.suffixes, strict=False):
            if (level := treated_level(suffix)) is not None:
                treated.setdefault(factor, set()).add(level)
    left = {f: [x for x in map(str, f.levels) if x not in seen] for f, seen in treated.items()}
    return {factor: levels[0] for factor, levels in left.items() if len(levels) == 1}


def names_its_variable(level: str, name: str) -> bool:
    """As "ship type B" and "no hypertension" do. A single letter may match by chance."""
    level, name = level.casefold(), name.casefold()
    return level.startswith(f"{name} ") or len(name) > 1 and level in (name, f"no {name}")


def _plain(value: object) -> str:
    """A level of 2.0 is the level 2."""
    text = str(value)
    return text[:-2] if _WHOLE.fullmatch(text) else text


def _span(level: str) -> str:
    """A class of ``cut`` in words: "(20,30]" is "over 20 to 30"."""
    if not (match := _CLASS.fullmatch(level)):
        return level
    low, high = (_plain(end).replace("-", "−") for end in (match[2], match[3]))
    holds_low, holds_high = match[1] == "[", match[4] == "]"
    if low == "−inf":
        return f"up to {high}" if holds_high else f"under {high}"
    if high == "inf":
        return f"{low} or more" if holds_low else f"over {low}"
    return f"{'' if holds_low else 'over '}{low} to {'' if holds_high else 'under '}{high}"


def _key(name: object) -> str:
    bare = _plain(name).replace("`", "")
    bare = quoted[2] if (quoted := _QUOTED.fullmatch(bare)) else bare
    return "".join(unicodedata.normalize("NFC", bare).split())


def _text(key: object, label: object) -> str:
    if not isinstance(label, str) or not label.strip():
        raise AicReportError(f"The label of {key!r} must be some text, not {label!r}.")
    return " ".join(label.split())
