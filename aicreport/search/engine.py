"""What a search needs from the code that fits its submodels."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..kernels import Array
from ..selection.models import Block
from ..source import NewData
from .space import Space

CAUSES = ("", "separation", "no convergence", "too few rows", "an exact fit", "no coefficients")


class Scores(NamedTuple):
    """One entry for each candidate."""

    loglik: Array
    k: Array
    cause: Array  # why it failed, as a position in CAUSES


class Engine:
    """``rows`` are candidates, and ``at`` their positions among those that were scored."""

    most_models: int  # the default limit of a search

    def __init__(self, adapter: Any, space: Space) -> None:
        self.adapter, self.space = adapter, space

    def score(self, rows: Array, n_jobs: int | None, progress: bool) -> Scores:
        raise NotImplementedError

    def coefficient_blocks(
        self, rows: Array, at: Array, slots: Array, vif: bool
    ) -> Iterator[Block]:
        raise NotImplementedError

    def prediction_blocks(self, rows: Array, at: Array, new: NewData) -> Iterator[Block]:
        raise NotImplementedError

    def start(self, rows: Array, at: Array) -> Array | None:
        """One candidate's parameters, if statsmodels might not find them by itself."""
        return None

    def r_squared(self, rows: Array) -> Array:
        return np.full((len(rows), 2), np.nan)
