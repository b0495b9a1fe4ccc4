"""The user's own rules on which terms a model may hold."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from numbers import Real

from ..errors import AicReportError, listing, loosely, number
from ..model.names import INTERCEPTS, spelling

Predicate = Callable[[Set[str]], object]
Rules = Predicate | float | Sequence[Predicate | float] | None
Names = str | Iterable[str]
Needs = Mapping[str, Names]


def conditions(subset: Rules) -> tuple[list[Predicate], float | None]:
    """The functions, and the strictest limit on correlation."""
    parts = [] if subset is None else subset if isinstance(subset, list | tuple) else [subset]
    if not all(callable(part) or isinstance(part, Real) for part in parts):
        raise AicReportError(
            "subset must be a function of a model's set of term names, a limit on correlation "
            f"such as 0.7, or a list of these; got {subset!r}."
        )
    limits = [number("A limit on correlation", p, 0, 1) for p in parts if not callable(p)]
    return list(filter(callable, parts)), min(limits, default=None)


def requirements(needs: Needs | None) -> list[tuple[str, Names]]:
    if needs is None:
        return []
    if not isinstance(needs, Mapping) or not all(
        isinstance(term, str) and isinstance(needed, Iterable) for term, needed in needs.items()
    ):
        raise AicReportError(
            "needs must map each term to the term, or list of terms, that it needs, as in "
            f"{{'I(x^2)': 'x'}}; got {needs!r}."
        )
    return list(needs.items())


class Vocabulary(dict[object, str]):
    """Each term's name, by any way of typing it."""

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__({name: name for name in names})
        self.names = names

    def find(self, typed: object) -> str | None:
        for same in (str, spelling, lambda text: spelling(loosely(text))):
            found = [name for name in self.names if same(name) == same(str(typed).strip())]
            if len(found) == 1:
                return found[0]
        return None

    def __missing__(self, typed: object) -> str:
        if (name := self.find(typed)) is None:
            always = " The intercept is in every model." if typed in INTERCEPTS else ""
            raise AicReportError(
                f"subset= tests for {typed!r}, which is not a term of the search.{always} Choose "
                f"from {listing(self.names, 20)}."
            )
        self[typed] = name
        return name


class TermSet(Set[str]):
    """A model's term names. Testing for a name that is no term is an error, not simply false."""

    __slots__ = ("names", "vocabulary")

    def __init__(self, names: Iterable[str], vocabulary: Vocabulary) -> None:
        self.names, self.vocabulary = frozenset(names), vocabulary

    def __contains__(self, typed: object) -> bool:
        return self.vocabulary[typed] in self.names

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def __hash__(self) -> int:
        return hash(self.names)

    def __repr__(self) -> str:
        return repr(self.names)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Set) and self.names == self._spelt(other)

    def __le__(self, other: Iterable[object]) -> bool:
        return self.names <= self._spelt(other)

    def __ge__(self, other: Iterable[object]) -> bool:
        return self.names >= self._spelt(other)

    def __and__(self, other: Iterable[object]) -> frozenset[str]:
        return self.names & self._spelt(other)

    def __sub__(self, other: Iterable[object]) -> frozenset[str]:
        return self.names - self._spelt(other)

    def _spelt(self, typed: Iterable[object]) -> frozenset[str]:
        return frozenset(map(self.vocabulary.__getitem__, typed))

    @classmethod
    def _from_iterable(cls, names: Iterable[str]) -> frozenset[str]:  # type: ignore[override]
        return frozenset(names)

    issubset, issuperset, intersection, difference = __le__, __ge__, __and__, __sub__
    __rand__, union, symmetric_difference = __and__, Set.__or__, Set.__xor__
