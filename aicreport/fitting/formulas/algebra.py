"""Sums, crossings and nestings of terms (Wilkinson and Rogers' notation)."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import NamedTuple

from ...errors import AicReportError

MOST_TERMS = 10_000  # far more than can be fitted, and reached before a crossing gets slow
Product = tuple[Hashable, ...]


class Terms(NamedTuple):
    """``intercept`` is None unless it was asked for or removed. The last word on it stands."""

    products: tuple[Product, ...] = ()
    intercept: bool | None = None

    def plus(self, *others: Terms) -> Terms:
        intercept = self.intercept
        for other in others:
            intercept = intercept if other.intercept is None else other.intercept
        added = [product for other in others for product in other.products]
        return Terms(_distinct([*self.products, *added]), intercept)

    def minus(self, other: Terms) -> Terms:
        removed = set(map(frozenset, other.products))
        kept = tuple(product for product in self.products if frozenset(product) not in removed)
        return Terms(kept, self.intercept if other.intercept is None else not other.intercept)

    def interacted(self, other: Terms) -> Terms:
        if any(not side.products and side.intercept is not None for side in (self, other)):
            raise AicReportError("0 and 1 cannot be in an interaction. Put arithmetic inside I().")
        pairs = (tuple(dict.fromkeys(a + b)) for a in self.products for b in other.products)
        return Terms(_distinct(pairs), self.intercept)

    def crossed(self, other: Terms) -> Terms:
        return self.plus(other, Terms(self.interacted(other).products))

    def holding(self, other: Terms) -> Terms:
        """``a / b``: a, and b within it."""
        return self.plus(self._joined().interacted(other))

    def within(self, other: Terms) -> Terms:
        """``b %in% a``."""
        return self.interacted(other._joined())

    def _joined(self) -> Terms:
        whole = tuple(dict.fromkeys(item for product in self.products for item in product))
        return Terms((whole,)) if whole else self

    def to_power(self, power: int) -> Terms:
        found = highest = self
        for _ in range(1, min(power, len(self.products))):
            highest = self.interacted(highest)
            found = found.plus(highest)
        return found


def _distinct(products: Iterable[Product]) -> tuple[Product, ...]:
    found: dict[frozenset[Hashable], Product] = {}
    for product in products:
        found.setdefault(frozenset(product), product)
        if len(found) > MOST_TERMS:
            raise AicReportError(f"it has over {MOST_TERMS:,} terms. Cross fewer variables.")
    return tuple(found.values())
