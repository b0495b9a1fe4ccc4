"""The engine for models that each hold a few of very many columns."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..kernels import Array
from ..kernels.objective import Solutions, with_the_rest
from ..progress import in_parallel, progress_bar
from ..refit.batched import BatchRefitter
from .engine import Candidates, Engine, Scores
from .space import Space

# With fewer free columns, or models that hold more of them, batches on the whole design are quick.
MANY_COLUMNS, SMALL_SHARE = 32, 1 / 4
MOST_HELD = 32  # columns in a model, since every model's covariance is kept
# Columns that are fitted as neighbours. Fewer make too many batches, and more make them wide.
NEIGHBOURS = 8
MOST_IN_GROUP = 2048  # models, which bounds the memory of a task


def has_small_models(space: Space) -> bool:
    widths = np.sort(space.widths[~space.fixed])[::-1]
    added = widths[: space.max_terms - np.count_nonzero(space.fixed)].sum()
    largest = len(space.columns) - widths.sum() + added
    return bool(widths.sum() >= max(MANY_COLUMNS, added / SMALL_SHARE) and largest <= MOST_HELD)


class Packed(NamedTuple):
    """Solutions with only each model's own parameters, whose places are in ``slots``."""

    solutions: Solutions
    slots: Array  # from 1, with 0 where a model has no more

    @classmethod
    def of(cls, solutions: Solutions, held: Array, places: Array) -> Packed:
        models, order = np.arange(len(held))[:, None], _marked_first(held)
        root = solutions.root[models, order]
        root = np.take_along_axis(root, _marked_first(np.any(root != 0, axis=1))[:, None], 2)
        parameters, unknown = solutions.parameters[models, order], solutions.unknown[models, order]
        packed = solutions._replace(parameters=parameters, root=root, unknown=unknown)
        return cls(packed, (places[order] + 1) * held[models, order])

    @classmethod
    def joined(cls, groups: list[Packed], order: Array) -> Packed:
        parts = zip(*((*group.solutions, group.slots) for group in groups), strict=True)
        *solutions, slots = (_stacked(part)[order] for part in parts)
        return cls(Solutions(*solutions), slots)

    def unpacked(self, positions: Array, width: int) -> Solutions:
        """In the global model's parameters. The roots stay narrow."""
        packed, models = self.solutions.take(positions), np.arange(len(positions))[:, None]

        def spread(values: Array) -> Array:
            wide = np.zeros((len(values), width + 1, *values.shape[2:]), values.dtype)
            wide[models, self.slots[positions]] = values
            return wide[:, 1:]

        parameters, root, unknown = map(spread, (packed.parameters, packed.root, packed.unknown))
        return packed._replace(parameters=parameters, root=root, unknown=unknown)


class SmallModelEngine(Engine):
    """Models that draw on the same few columns are one batch, on a design of only those."""

    refitter: BatchRefitter
    packed: Packed

    def score(self, rows: Array, n_jobs: int | None, progress: bool) -> Scores:
        groups, fitted = self._groups(rows), []
        tasks = (self._task(rows[group]) for group in groups)
        with progress_bar(len(rows), "models", progress) as bar:
            for packed in in_parallel(_fit_group, tasks, n_jobs):
                fitted.append(packed)
                bar.update(len(packed.slots))
        self.packed = Packed.joined(fitted, np.argsort(np.concatenate(groups)))
        return Scores(*self.packed.solutions[:3])

    def _groups(self, rows: Array) -> list[Array]:
        """The positions of the models whose terms come from the same runs of neighbours."""
        free = ~self.space.fixed
        runs = (np.cumsum(self.space.widths[free]) - 1) // NEIGHBOURS
        starts = np.flatnonzero(np.diff(runs, prepend=-1))
        touched = np.packbits(np.logical_or.reduceat(rows[:, free], starts, axis=1), axis=1)
        order = np.lexsort(touched.T)
        groups = np.split(order, np.flatnonzero(np.diff(touched[order], axis=0).any(1)) + 1)
        return [
            part
            for group in groups
            for part in np.array_split(group, math.ceil(len(group) / MOST_IN_GROUP))
        ]

    def _task(self, rows: Array) -> tuple[BatchRefitter, Array, Array]:
        included = self.space.included(rows)
        used = np.asarray(included.any(0))
        places = np.flatnonzero(with_the_rest(used, len(self.estimates.parameters)))
        return self.refitter.narrowed(used), np.ascontiguousarray(included[:, used]), places

    def solutions(self, chosen: Candidates, cells: int = 0) -> Iterator[Solutions]:
        size = self.block_size(max(cells, self.packed.solutions.root.shape[2]))
        width = len(self.estimates.parameters)
        for start in range(0, len(chosen.at), size):
            yield self.packed.unpacked(chosen.at[start : start + size], width)


def _fit_group(refitter: BatchRefitter, columns: Array, places: Array) -> Packed:
    solutions = refitter.fit(columns if len(columns) > 1 else None)
    return Packed.of(solutions, with_the_rest(columns, len(places)), places)


def _marked_first(marks: Array) -> Array:
    """For each row, the places that are marked, filled up to the longest with some that are not."""
    return np.argsort(~marks, axis=1, kind="stable")[:, : marks.sum(1).max()]


def _stacked(parts: tuple[Array, ...]) -> Array:
    """One after another, with zeros where some are narrower."""
    widths = map(max, zip(*(part.shape[1:] for part in parts), strict=True))
    whole, done = np.zeros((sum(map(len, parts)), *widths), parts[0].dtype), 0
    for part in parts:
        models = slice(done, done := done + len(part))
        whole[models, *map(slice, part.shape[1:])] = part
    return whole
