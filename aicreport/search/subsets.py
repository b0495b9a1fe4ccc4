"""The models of an all-subsets search, held as arrays."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from ..columns import Column, spelling
from ..errors import loosely, naming
from ..fit import Fit
from ..kernels import Array
from ..selection.comparability import Comparison
from ..selection.models import Block, Holdings, ModelSet
from ..selection.resampling import ArrayReplica, FittedReplica, Replica
from ..source import NewData
from .engine import Engine

NULL_NAME = "(null)"


class Subsets(ModelSet):
    searched = True

    def __init__(self, engine: Engine, rows: Array, scored_at: Array, example: Fit | None) -> None:
        self.engine, self.space, self.adapter = engine, engine.space, engine.adapter
        self.rows, self.scored_at, self.example = rows, scored_at, example
        self.comparison = Comparison()

    def names(self, at: Array) -> list[str]:
        return [" + ".join(self.space.named(row)) or NULL_NAME for row in self.rows[at]]

    def find(self, name: str) -> list[int]:
        """A model's terms may be named in any order."""
        pieces = [] if loosely(name) in (NULL_NAME, "null", "1") else self._split(name)
        wanted = np.zeros(len(self.space.names), bool)
        for piece in pieces:
            exact = [at for at, term in enumerate(self.space.names) if term == piece.strip()]
            typed = spelling(loosely(piece))
            found = exact or [
                at for at, term in enumerate(self.space.names) if spelling(loosely(term)) == typed
            ]
            if len(found) != 1:
                return []
            wanted[found] = True
        return np.flatnonzero((self.rows == wanted).all(1)).tolist()

    def _split(self, name: str) -> list[str]:
        """Split at each plus sign that is not part of a term's own name."""
        known, pending = {loosely(term) for term in self.space.names}, ""
        pieces: list[str] = []
        for part in name.split("+"):
            pending += part
            if (
                any(term.startswith(loosely(pending) + "+") for term in known)
                and loosely(pending) not in known
            ):
                pending += "+"
            else:
                pieces, pending = [*pieces, pending], ""
        return pieces + [pending] * bool(pending)

    def included(self, position: int) -> Array:
        return self.space.included(self.rows[[position]])[0]

    def fit(self, position: int) -> Fit:
        start = self.engine.start(self.rows[[position]], self.scored_at[[position]])
        return self.adapter.submodel(self.included(position), start)

    def examples(self, at: Array | None = None) -> list[Fit]:
        if self.example is None:  # the global model failed, so describe the simplest submodel
            widths = np.count_nonzero(self.space.included(self.rows), axis=1)
            self.example = self.fit(int(np.where(widths > 0, widths, np.inf).argmin()))
        return [self.example]

    def labels(self, at: Array) -> list[str]:
        return [self.adapter.submodel_formula(row) for row in self.space.included(self.rows[at])]

    def r_squared(self, at: Array) -> Array:
        return self.engine.r_squared(self.rows[at])

    def parameters(self, at: Array) -> tuple[Array, Array]:
        return np.zeros(len(at), int), self.rows[at]

    @cached_property
    def columns(self) -> list[Column]:
        return list(self.adapter.columns())

    def holdings(self, at: Array) -> Holdings:
        included = self.space.included(self.rows.take(at, axis=0))
        parts = [
            included
            if design is self.adapter.design
            else np.ones((len(at), len(design.names)), bool)
            for _, design, _ in self.adapter.equations()
        ]
        held = np.hstack(parts) if len(parts) > 1 else included
        used: Any = held.any(0)
        return Holdings(list(compress(self.columns, used)), held if used.all() else held[:, used])

    def ambiguities(self, at: Array) -> dict[Hashable, str]:
        return {}  # every submodel takes its columns from one design

    def coefficient_blocks(
        self, at: Array, columns: Sequence[Column], vif: bool
    ) -> Iterator[Block]:
        slots = np.array([self.columns.index(column) for column in columns], int)
        return self.engine.coefficient_blocks(
            self.rows.take(at, axis=0), self.scored_at[at], slots, vif
        )

    def prediction_blocks(self, at: Array, new: NewData) -> Iterator[Block]:
        rows = self.rows.take(at, axis=0)
        needed = self.space.included(np.atleast_2d(rows.any(0)))[0]
        new = replace(new, unused=frozenset(compress(self.adapter.design.names, ~needed)))
        with naming("global"):
            yield from self.engine.prediction_blocks(rows, self.scored_at[at], new)

    def replica(self, position: int) -> Replica:
        self.adapter.require_independent_rows()
        included, problem = self.included(position), self.adapter.problem()
        if problem is None:
            recipe = self.adapter.recipe()
            return FittedReplica(replace(recipe, exog=recipe.exog[:, included]))
        columns: Any = [column for column, held in zip(self.columns, included, strict=True) if held]
        (block,) = self.coefficient_blocks(np.array([position]), columns, False)
        beta = block.estimate[0]
        if np.isnan(beta).any() or self.adapter.plateaus:
            return super().replica(position)
        return ArrayReplica(replace(problem, design=problem.design[:, included]), beta)
