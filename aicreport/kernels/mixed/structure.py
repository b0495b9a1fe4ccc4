"""How a model's random-effect terms fit together.

The terms are split in two. In the *chain*, each term's groups lie within those of the next, so its
effects can be eliminated group by group, at a cost in proportion to the number of groups. The
other terms are *crossed* with it, and their effects share one dense matrix.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .. import Array
from ..sums import spans_of
from ..watching import Watchable
from .terms import FIXED, RandomTerm


class Level(NamedTuple):
    """A term of the chain. Its groups are renumbered, so that those of one parent are adjacent."""

    term: int
    width: int
    above: int  # the total width of the later terms of the chain
    rows: Array  # one row from each group
    parents: Array  # each group's group in the next term
    starts: Array  # each parent's first group

    def gathered(self, values: Array) -> Array:
        """Sum values by group into values by parent."""
        same = len(self.starts) == len(self.rows)
        return values if same else np.add.reduceat(values, self.starts, axis=-1)

    def spread(self, values: Array) -> Array:
        """Give each group its parent's values."""
        return values if len(self.starts) == len(self.rows) else values.take(self.parents, axis=-1)


class BlockMatrix(NamedTuple):
    """The parts of a symmetric matrix over all effects that are not always zero.

    Attributes
    ----------
    chain
        For each level: models by its effects by the effects that they meet by groups. They meet
        each other, then those of the later levels, then the crossed ones.
    crossed
        Models by crossed effects by crossed effects.
    """

    chain: Sequence[Array]
    crossed: Array


def is_nested(inner: Array, outer: Array) -> bool:
    """Whether each group of ``inner`` lies within one group of ``outer``."""
    parents = np.empty(inner.max() + 1, outer.dtype)
    parents[inner] = outer
    return bool(np.array_equal(parents[inner], outer))


def longest_chain(terms: Sequence[RandomTerm], within: Array | None = None) -> list[int]:
    """The nested terms that hold the most effects between them, innermost first.

    ``within`` is each row's block of correlated errors, which no group of the chain may split.
    """
    chains: list[list[int]] = []
    for index in sorted(range(len(terms)), key=lambda index: terms[index].n_groups):
        if within is not None and not is_nested(within, terms[index].codes):
            continue
        outer = [chain for chain in chains if is_nested(terms[index].codes, terms[chain[0]].codes)]
        chains.append([index, *max(outer, key=lambda c: _effects(terms, c), default=[])])
    return max(chains, key=lambda chain: _effects(terms, chain), default=[])


def _effects(terms: Sequence[RandomTerm], chosen: Sequence[int]) -> int:
    return sum(terms[index].n_effects for index in chosen)


class RandomStructure(Watchable):
    """A vector of effects has the chain's terms and then the crossed, each as effects by groups."""

    def __init__(self, terms: Sequence[RandomTerm], within: Array | None = None) -> None:
        self.terms, self.n_rows = terms, len(terms[0].codes)
        chain = longest_chain(terms, within)
        self.crossed = [index for index in range(len(terms)) if index not in chain]
        self.order = chain + self.crossed
        self.codes = [term.codes for term in terms]
        self.levels: list[Level] = []
        for index in reversed(chain):
            self.levels.insert(0, self._level(index))
        self.n_crossed, self.n_effects = _effects(terms, self.crossed), _effects(terms, self.order)
        places = spans_of([terms[index].n_effects for index in self.order])
        self.effects = dict(zip(self.order, places, strict=True))
        self.parameters = spans_of([term.size for term in terms])
        self.size = self.parameters[-1].stop
        self.shapes = [
            (level.width, level.width + level.above + self.n_crossed, len(level.rows))
            for level in self.levels
        ]
        sizes = [a * b * c for a, b, c in self.shapes] + [self.n_crossed**2]
        self._places, self.n_products = spans_of(sizes), sum(sizes)

    def _level(self, index: int) -> Level:
        term = self.terms[index]
        rows = np.empty(term.n_groups, np.intp)
        rows[term.codes] = np.arange(self.n_rows)
        if not self.levels:
            return Level(index, term.width, 0, rows, np.zeros_like(rows), np.zeros(1, np.intp))
        outer = self.levels[0]
        order = np.argsort(self.codes[outer.term][rows], kind="stable")
        self.codes[index] = np.argsort(order)[term.codes]
        parents = self.codes[outer.term][rows[order]]
        starts = np.searchsorted(parents, np.arange(len(outer.rows)))
        return Level(index, term.width, outer.width + outer.above, rows[order], parents, starts)

    @property
    def clusters(self) -> Array | None:
        """Each row's outermost group. Crossed terms leave no group independent of the others."""
        return None if self.crossed else self.codes[self.levels[-1].term]

    # Covariances

    def split(self, parameters: Array) -> Iterator[tuple[RandomTerm, Array]]:
        return (
            (t, parameters[..., places])
            for t, places in zip(self.terms, self.parameters, strict=True)
        )

    def roots(self, parameters: Array) -> list[Array]:
        return [term.root(values) for term, values in self.split(parameters)]

    def score(self, parameters: Array, slopes: Sequence[Array]) -> Array:
        if self.report:
            self.report(len(parameters))
        parts = zip(self.split(parameters), slopes, strict=True)
        return np.concatenate(
            [term.score(values, slope) for (term, values), slope in parts], axis=1
        )

    def independent(self, sd: float) -> Array:
        """The parameters at which every effect has this SD, and none is correlated."""
        return np.concatenate([term.parameters(sd * np.eye(term.width)) for term in self.terms])

    @cached_property
    def diagonal(self) -> Array:
        """Which parameters are on the diagonal of a root."""
        return self.independent(1.0) != 0

    @cached_property
    def same_effect(self) -> Array:
        """Which pairs of parameters are in one row of a root, so make up one effect's variance."""
        rows = [
            np.isin(np.arange(self.size), places.start + row[row != FIXED])
            for term, places in zip(self.terms, self.parameters, strict=True)
            for row in term.pattern
        ]
        return np.transpose(rows) @ np.array(rows)

    def by_effect(self, counts: Array) -> Array:
        """From how often each row's outermost group occurs, to how often each effect does."""
        return counts[
            :, np.concatenate([np.tile(level.rows, level.width) for level in self.levels])
        ]

    def singular(self, parameters: Array) -> Array:
        return np.any([term.singular(values) for term, values in self.split(parameters)], axis=0)

    def of_term(self, effects: Array, term: int) -> Array:
        """One term's part of vectors of effects: models by effects by renumbered groups."""
        return effects[:, self.effects[term]].reshape(len(effects), self.terms[term].width, -1)

    def by_group(self, effects: Array) -> list[Array]:
        """One vector of effects as each term's own: its groups by the effects of its values."""
        by_term = []
        for index, term in enumerate(self.terms):
            grouped = np.empty((term.n_groups, term.width))
            grouped[term.codes] = (term.basis @ self.of_term(effects[None], index)[0]).T[
                self.codes[index]
            ]
            by_term.append(grouped)
        return by_term

    def covariances_by_group(self, covariance: BlockMatrix) -> list[Array]:
        """For each term of one model: groups by effects by effects, in the effects' own units."""
        blocks = {
            level.term: block[0, :, : level.width].transpose(2, 0, 1)
            for level, block in zip(self.levels, covariance.chain, strict=True)
        }
        crossed = np.arange(self.n_effects) - (self.n_effects - self.n_crossed)
        for index in self.crossed:
            places = self.of_term(crossed[None], index)[0].T
            blocks[index] = covariance.crossed[0][places[:, :, None], places[:, None]]
        return [term.basis @ blocks[index] @ term.basis.T for index, term in enumerate(self.terms)]

    # Sums over rows

    @cached_property
    def _by_row(self) -> tuple[Array, Array]:
        """The place and the multiplier of each effect that a row has."""
        places = [
            self.effects[index].start + self.codes[index] + self.terms[index].n_groups * effect
            for index in self.order
            for effect in range(self.terms[index].width)
        ]
        return np.array(places), np.concatenate(
            [self.terms[index].columns.T for index in self.order]
        )

    @cached_property
    def summing(self) -> Any:
        """Z', the transposed design of all the effects."""
        return _sparse(*self._by_row, self.n_effects)

    @cached_property
    def design(self) -> Any:
        return self.summing.T

    @cached_property
    def _pairing(self) -> Any:
        """Takes the rows' weights to the entries of `BlockMatrix`."""
        effects, values = self._by_row
        first = sum(level.width for level in self.levels)
        crossed = effects[first:] - (self.n_effects - self.n_crossed)
        places, products, done = [], [], 0
        for level, (width, met, groups), span in zip(
            self.levels, self.shapes, self._places, strict=False
        ):
            nested = np.arange(width + level.above)[:, None].repeat(self.n_rows, 1)
            others = np.concatenate([nested, crossed + len(nested)])
            for effect in range(width):
                places.append(
                    span.start + (effect * met + others) * groups + self.codes[level.term]
                )
                products.append(values[done + effect] * values[done:])
            done += width
        for place, value in zip(crossed, values[first:], strict=True):
            places.append(self._places[-1].start + place * self.n_crossed + crossed)
            products.append(value * values[first:])
        return _sparse(np.concatenate(places), np.concatenate(products), self.n_products)

    @cached_property
    def _unpairing(self) -> Any:
        return self._pairing.T

    def products(self, weights: Array) -> BlockMatrix:
        """Z'WZ, for each row of weights."""
        flat, size = applied(self._pairing, weights), len(weights)
        pairs = zip(self._places, self.shapes, strict=False)
        chain = [flat[:, span].reshape(size, *shape) for span, shape in pairs]
        return BlockMatrix(chain, flat[:, self._places[-1]].reshape(size, *[self.n_crossed] * 2))

    def row_variances(self, covariance: BlockMatrix) -> Array:
        """The diagonal of Z C Z'."""
        size = len(covariance.crossed)
        flat = np.empty((size, self.n_products))
        for level, block, span in zip(self.levels, covariance.chain, self._places, strict=False):
            twice = 2.0 - (np.arange(block.shape[2]) < level.width)  # the mirror image is not held
            flat[:, span] = (block * twice[:, None]).reshape(size, -1)
        flat[:, self._places[-1]] = covariance.crossed.reshape(size, -1)
        return applied(self._unpairing, flat)


def _sparse(places: Array, values: Array, height: int) -> Any:
    """A matrix with a column for each column of ``places``, which says where its values go."""
    from scipy.sparse import csc_array

    per_row, width = places.shape
    starts = np.arange(0, per_row * width + 1, per_row)
    return csc_array((values.T.ravel(), places.T.ravel(), starts), shape=(height, width))


def applied(matrix: Any, rows: Array) -> Array:
    """A sparse matrix times each row."""
    return np.ascontiguousarray((matrix @ rows.T).T)
