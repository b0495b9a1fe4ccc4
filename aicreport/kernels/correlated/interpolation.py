"""A dear, smooth function of one or two parameters, for the many nearby points of a search.

Space is cut into tiles. Once a tile has been asked for more points than a polynomial through it
has nodes, that polynomial answers instead, provided that its last terms are negligible.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import product

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from .. import Array

NODES = 14  # along each side of a tile
HALVINGS = 2


@dataclass(eq=False)
class Tiles:
    """``exact`` gives a row of values for each point, and ``tolerances`` the errors they can bear.

    Where a polynomial is not exact enough, smaller tiles take over.
    """

    exact: Callable[[Array], Array]
    tolerances: Callable[[Array], Array]
    sides: Array
    halvings: int = HALVINGS
    asked: Counter[tuple[float, ...]] = field(default_factory=Counter)
    polynomials: dict[tuple[float, ...], Array | None] = field(default_factory=dict)

    @cached_property
    def _finer(self) -> Callable[[Array], Array]:
        if not self.halvings:
            return self.exact
        return Tiles(self.exact, self.tolerances, self.sides / 2, self.halvings - 1)

    def __call__(self, points: Array) -> Array:
        corners, owners = np.unique(np.floor(points / self.sides), axis=0, return_inverse=True)
        values, places, untiled = [], [], np.ones(len(points), bool)
        for index, corner in enumerate(corners):
            inside, key = np.flatnonzero(owners.ravel() == index), tuple(corner.tolist())
            self.asked[key] += len(inside)
            if key not in self.polynomials and self.asked[key] > NODES ** len(corner):
                self.polynomials[key] = self._polynomial(corner)
            if key not in self.polynomials:
                continue
            if (coefficients := self.polynomials[key]) is None:
                values.append(self._finer(points[inside]))
            else:
                values.append(_terms(2 * (points[inside] / self.sides - corner) - 1) @ coefficients)
            places.append(inside)
            untiled[inside] = False
        if untiled.any():
            values.append(self.exact(points[untiled]))
            places.append(np.flatnonzero(untiled))
        return np.concatenate(values)[np.argsort(np.concatenate(places))]

    def _polynomial(self, corner: Array) -> Array | None:
        """Chebyshev coefficients, or None if the function is too rough for them."""
        nodes = np.array(list(product(chebpts1(NODES), repeat=len(corner))))
        values = self.exact((corner + (nodes + 1) / 2) * self.sides)
        terms = _terms(nodes)  # whose columns are orthogonal
        coefficients = (terms / (terms**2).sum(0)).T @ values
        last = np.indices([NODES] * len(corner)).max(0).ravel() == NODES - 1
        exact = np.all(np.abs(coefficients[last]) <= self.tolerances(values.mean(0)))
        return coefficients if exact else None


def _terms(points: Array) -> Array:
    """Each product of Chebyshev polynomials, at points between -1 and 1."""
    return reduce(
        lambda terms, more: (terms[:, :, None] * more[:, None]).reshape(len(points), -1),
        (chebvander(entries, NODES - 1) for entries in points.T),
    )
