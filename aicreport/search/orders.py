"""The models of a search over lag orders."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..kernels import Array
from ..model.fit import Fit
from ..model.notes import Note
from ..model.protocols import NewData
from ..selection.comparability import Comparison
from ..selection.models import ModelSet

KEPT_FITS = 16  # a filtered seasonal model takes megabytes


class OrderSet(ModelSet):
    """Keeps only each model's ``recipe``, from which ``make`` rebuilds it when it is needed."""

    def __init__(
        self,
        names: list[str],
        orders: Array,
        make: Callable[..., Fit],
        recipes: Sequence[Any],
        notes: Sequence[Sequence[Note]] = (),
    ) -> None:
        super().__init__(names, [], Comparison())
        self.orders, self._make, self._recipes = orders, make, recipes
        self._recent: dict[int, Fit] = {}
        self._notes = notes  # those of single models, where any have them

    def fit(self, position: int) -> Fit:
        if position not in self._recent:
            if len(self._recent) == KEPT_FITS:
                del self._recent[next(iter(self._recent))]
            self._recent[position] = self._make(*self._recipes[position])
        return self._recent[position]

    def examples(self, at: Array | None = None) -> list[Fit]:
        """The largest model stands for each, as all are of one kind."""
        return [self.fit(int(self.orders.sum(1).argmax()))] * len(self.orders if at is None else at)

    def notes(self, at: Array) -> dict[Note, Array]:
        holders: dict[Note, list[int]] = {}
        for position in at.tolist() if self._notes else ():
            for note in self._notes[position]:
                holders.setdefault(note, []).append(position)
        return super().notes(at) | {note: np.array(own) for note, own in holders.items()}

    def formulas(self, at: Array) -> list[str]:
        return self.names(at)

    def parameters(self, at: Array) -> tuple[Array, Array]:
        lags = self.orders[at, :, None] > np.arange(self.orders.max())
        return np.zeros(len(at), int), lags.reshape(len(at), -1)

    def _require_one_scale(self, at: Array, new: NewData) -> None:
        """All orders model one series."""
