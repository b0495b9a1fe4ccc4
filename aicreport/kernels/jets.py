"""Values that carry their derivatives, so that densities can be built from one another."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import combinations_with_replacement

import numpy as np

from . import Array

Key = tuple[int, ...]


class Jet(dict[Key, Array]):
    """Derivatives by the sorted positions of their arguments; ``()`` is the value.

    One that is absent is 0. Of the third order, only ``(0, 0, i)`` are kept, which are what the
    gradient of a Laplace approximation needs. Entries broadcast, and are never changed in place.
    """

    def __init__(self, order: int, entries: Iterable[tuple[Key, Array]] = ()) -> None:
        super().__init__(entries)
        self.order = order

    def __missing__(self, key: Key) -> float:
        return 0.0

    @classmethod
    def of(cls, position: int, derivatives: Sequence[Array], order: int) -> Jet:
        """A function of one argument, from its value and successive derivatives."""
        kept = derivatives[: min(order, 2 if position else 3) + 1]
        return cls(order, (((position,) * times, each) for times, each in enumerate(kept)))

    @classmethod
    def argument(cls, position: int, value: Array, order: int) -> Jet:
        return cls.of(position, [value, np.ones(1)], order)

    @property
    def positions(self) -> list[int]:
        return sorted(key[0] for key in self if len(key) == 1)

    def moved(self, positions: Sequence[int]) -> Jet:
        """The same function, with its arguments at these increasing positions."""
        entries = ((tuple(positions[at] for at in key), each) for key, each in self.items())
        return Jet(self.order, (entry for entry in entries if len(entry[0]) < 3 or not entry[0][1]))

    def __add__(self, other: Jet | Array | float) -> Jet:
        total = Jet(self.order, self.items())
        for key, each in other.items() if isinstance(other, Jet) else [((), np.asarray(other))]:
            total[key] = total[key] + each if key in total else each
        return total

    def __sub__(self, other: Jet) -> Jet:
        total = Jet(self.order, self.items())
        for key, each in other.items():
            total[key] = total[key] - each if key in total else -each
        return total

    def __mul__(self, other: Jet | Array | float) -> Jet:
        if not isinstance(other, Jet):
            return Jet(self.order, ((key, each * other) for key, each in self.items()))
        product = Jet(self.order)
        for key in _keys(sorted({*self.positions, *other.positions}), self.order):
            terms = [self[a] * other[b] for a, b in _splits(key) if a in self and b in other]
            if terms:
                product[key] = sum(terms[1:], terms[0])
        return product

    def only(self, rows: Array) -> Jet:
        """0 in the other rows, even where it is not finite there."""
        return Jet(self.order, ((key, np.where(rows, each, 0.0)) for key, each in self.items()))

    def through(self, outer: Sequence[Array]) -> Jet:
        """A function of this, from that function's value and successive derivatives."""
        found = Jet(self.order, [((), outer[0])])
        for key in _keys(self.positions, self.order)[1:]:
            total = outer[len(key)]
            for at in key:
                total = total * self[at,]
            if len(key) > 1 and key in self:
                total = total + outer[1] * self[key]
            if len(key) == 3:
                last = key[2]
                total = total + outer[2] * (self[0, 0] * self[last,] + 2 * self[0, last] * self[0,])
            found[key] = total
        return found

    def chained(self, position: int, slopes: Sequence[Array]) -> Jet:
        """By a variable on which one argument depends; ``slopes`` are that one's derivatives."""
        chained = Jet(self.order)
        for key, derivative in self.items():
            times = key.count(position)
            total = derivative * slopes[0] ** times if times else derivative
            if times == 2:
                total = total + self[key[1:] if key[0] == position else key[:-1]] * slopes[1]
            elif times == 3:
                total = total + 3 * self[0, 0] * slopes[0] * slopes[1] + self[0,] * slopes[2]
            chained[key] = total
        return chained

    def exp(self) -> Jet:
        return self.through([np.exp(self[()])] * 4)

    def log(self) -> Jet:
        return self._logarithm(np.log(self[()]), 1 / self[()])

    def log1p(self) -> Jet:
        return self._logarithm(np.log1p(self[()]), 1 / (1 + self[()]))

    def _logarithm(self, value: Array, slope: Array) -> Jet:
        square = slope * slope
        return self.through([value, slope, -square, 2 * square * slope])

    def log_complement(self) -> Jet:
        """log(1 - exp(self))."""
        rest = -np.expm1(self[()])
        odds = np.exp(self[()]) / rest
        second = -odds / rest
        return self.through([np.log(rest), -odds, second, second * (1 + 2 * odds)])


def _keys(positions: Sequence[int], order: int) -> list[Key]:
    keys: list[Key] = []
    for times in range(min(order, 2) + 1):
        keys += combinations_with_replacement(positions, times)
    return keys + [(0, 0, at) for at in positions if order > 2 and 0 in positions]


def _splits(key: Key) -> list[tuple[Key, Key]]:
    """Every way to share the differentiations between two factors."""
    splits: list[tuple[Key, Key]] = [((), ())]
    for at in key:
        splits = [pair for a, b in splits for pair in (((*a, at), b), (a, (*b, at)))]
    return splits
