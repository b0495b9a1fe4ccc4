"""Counting the candidates of a search without listing them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

from ..kernels import Array


def count_subsets(needs: Array, clashes: Array, free: Array, room: int) -> tuple[int, ...]:
    """Count subsets of each size up to ``room``, or raise TimeoutError if that is too hard.

    Terms that do not constrain each other are counted apart, and the counts by size multiplied.
    """

    if not (needs.any() or clashes.any()):
        return _combinations(int(free.sum()), room)

    def bits(row: Array) -> int:
        return sum(1 << at for at in np.flatnonzero(row).tolist())

    def members(mask: int) -> Iterable[int]:
        while mask:
            yield (mask & -mask).bit_length() - 1
            mask &= mask - 1

    itself = np.eye(len(needs), dtype=bool)
    below, above = needs | itself, needs.T | itself
    barred = below @ clashes @ above
    forced, lost, excluded = ([bits(row) for row in matrix] for matrix in (below, above, barred))
    linked = [bits(row) for row in below | above | barred | barred.T]
    budget = 100_000

    @cache
    def by_size(mask: int, room: int) -> tuple[int, ...]:
        nonlocal budget
        if not mask or not room:
            return (1,)
        if (budget := budget - mask.bit_count()) < 0:
            raise TimeoutError
        if loose := sum(1 << at for at in members(mask) if linked[at] & mask == 1 << at):
            ways = _combinations(loose.bit_count(), room)
            return _product(ways, by_size(mask & ~loose, room), room)
        group, frontier = 0, mask & -mask
        while frontier:
            group |= frontier
            frontier = mask & ~group & _union(linked[at] for at in members(frontier))
        if group != mask:
            return _product(by_size(group, room), by_size(mask & ~group, room), room)
        term = max(members(mask), key=lambda at: (linked[at] & mask).bit_count())
        counts = list(by_size(mask & ~lost[term], room))
        taken = (forced[term] & mask).bit_count()
        if taken <= room and not excluded[term] & forced[term]:
            rest = by_size(mask & ~forced[term] & ~excluded[term], room - taken)
            counts += [0] * (taken + len(rest) - len(counts))
            for size, ways_with in enumerate(rest, taken):
                counts[size] += ways_with
        return tuple(counts)

    return by_size(bits(free), room)


def _combinations(size: int, room: int) -> tuple[int, ...]:
    return tuple(math.comb(size, taken) for taken in range(min(size, room) + 1))


def _union(masks: Iterable[int]) -> int:
    union = 0
    for mask in masks:
        union |= mask
    return union


def _product(a: Sequence[int], b: Sequence[int], room: int) -> tuple[int, ...]:
    return tuple(np.convolve(np.array(a, object), np.array(b, object))[: room + 1])
