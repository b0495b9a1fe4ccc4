"""One draw of a mixed model's random effects, given its data.

Residuals from the conditional modes are too small and are correlated within groups. Those from a
draw have exactly the distribution that the errors have, so every test can treat them alike.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..averaging.quantities import sparse_rows
from ..kernels import Array
from ..kernels.mixed.objective import MixedObjective
from ..kernels.mixed.structure import is_nested
from ..kernels.sums import spans_of

SWEEPS = 12  # of Metropolis steps; they start from Laplace's approximation, which is already close
BLOCK_CELLS = 4_000_000
STRIDE = 1.7  # in conditional SDs; near the best for a random walk in one or two dimensions


class Loadings(NamedTuple):
    """What one term's standard normal effects add to each row's linear predictor."""

    codes: Array  # each row's group
    values: Array  # rows by effects

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.codes.max()) + 1, self.values.shape[1]

    def added(self, effects: Array) -> Array:
        return np.einsum("nw,nw->n", effects[self.codes], self.values)


def loadings_of(objective: MixedObjective, parameters: Array, rows: Array) -> list[Loadings]:
    scale = objective.scales(parameters[None])[0]
    return [
        Loadings(term.codes[rows], scale * term.columns[rows] @ term.root(variances)[0])
        for term, variances in objective.structure.split(objective.variances(parameters[None]))
    ]


class EffectDraw:
    """``effects`` are standard normal if the model is true, and add ``design @ effects``.

    ``information`` is each row's, on its linear predictor at the modes. ``designs`` are the
    terms' sparse matrices, where those are not simply their loadings.
    """

    def __init__(
        self, terms: Sequence[Loadings], information: Array, designs: Sequence[Any] = ()
    ) -> None:
        from scipy import sparse
        from scipy.sparse.linalg import splu

        self.terms, self.information = terms, information
        self.places = spans_of([int(np.prod(term.shape)) for term in terms])
        self.design: Any = sparse.hstack(designs or [_design(term) for term in terms], format="csr")
        self.effects = np.zeros(self.design.shape[1])
        precision = (self.design.T * information) @ self.design
        precision = sparse.csc_array(precision + sparse.identity(len(self.effects)))
        self._diagonal = precision.diagonal()
        self._solve = splu(precision, "COLAMD", diag_pivot_thresh=0.0).solve

    def absorbed(self, columns: Array) -> Array:
        """The effects that would best mimic each of these columns of a linear predictor."""
        return self._solve(self.design.T @ (self.information[:, None] * columns))

    def owners(self, index: int) -> Array:
        """For each effect, the group of that term which holds all its rows, or else -1."""
        outer, owners = self.terms[index].codes, []
        for term in self.terms:
            groups = np.full(term.shape[0], -1)
            if is_nested(term.codes, outer):
                groups[term.codes] = outer
            owners.append(groups.repeat(term.shape[1]))
        return np.concatenate(owners)

    def draw(self, modes: Array, scores: Array, generator: np.random.Generator) -> None:
        """From Laplace's approximation, given what the modes add to each row and its score."""
        noise = np.sqrt(self.information) * generator.standard_normal(len(modes))
        pull = self.design.T @ (scores + self.information * modes + noise)
        self.effects = self._solve(pull + generator.standard_normal(len(pull)))

    def refine(self, loglik: Callable[[Array], Array], generator: np.random.Generator) -> None:
        """Move towards the exact distribution. ``loglik`` is each row's, given what is added."""
        added = self.design @ self.effects
        current = loglik(added)
        for term, place in list(zip(self.terms, self.places, strict=True)) * SWEEPS:
            effects = self.effects[place].reshape(term.shape)
            stride = STRIDE / np.sqrt(self._diagonal[place].reshape(term.shape))
            steps = stride * generator.standard_normal(term.shape)
            moved = added + term.added(steps)
            proposed = loglik(moved)
            gain = np.bincount(term.codes, proposed - current)
            gain -= np.sum(steps * (effects + steps / 2), axis=1)
            accepted = gain > -generator.exponential(size=len(gain))
            effects[accepted] += steps[accepted]
            rows = accepted[term.codes]
            added, current = np.where(rows, moved, added), np.where(rows, proposed, current)


def whitened_design(term: Loadings, blocks: Array, whiten: Callable[[Array], Array]) -> Any:
    """Errors are correlated only within ``blocks``, so groups of whole blocks stay apart."""
    from scipy import sparse

    if is_nested(blocks, term.codes):
        return _design(term._replace(values=whiten(term.values)))
    design, step = _design(term).tocsc(), max(BLOCK_CELLS // len(blocks), 1)
    parts = (design[:, first : first + step].toarray() for first in range(0, design.shape[1], step))
    return sparse.hstack([sparse.csr_array(whiten(part)) for part in parts])


def _design(term: Loadings) -> Any:
    groups, width = term.shape
    columns = term.codes[:, None] * width + np.arange(width)
    return sparse_rows(term.values, columns, groups * width)
