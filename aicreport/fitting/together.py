"""Models that differ only in their columns, solved at once as subsets of one design."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..kernels import Array
from ..kernels.glm import Glm
from ..kernels.linear_sets import linear_maxima
from ..kernels.maximise import Maximiser
from ..kernels.objective import Outcome
from ..regression.regression import Regression

# A batch saves a fixed time for each model, but works on every column of every row. Beyond this
# many rows times columns squared, that costs more than it saves.
WORTH_BATCHING = 4e6
FEWEST_MODELS = 3


@np.errstate(all="ignore")
def solve_together(regressions: Sequence[Regression]) -> None:
    """Give each its maximum, as ``known``. One that needs more care is left to find its own."""
    first = regressions[0]
    if len(regressions) < FEWEST_MODELS or first.data.mean.random or len(first.data.submodels) > 1:
        return
    rows, width = len(first.data.y), len({n for each in regressions for n in each.design.names})
    if rows * width**2 > WORTH_BATCHING or rows < 2 * width:
        return
    design, places = _union(regressions)
    objective = first.objective.with_equations([first.data.mean.equation._replace(design=design)])
    if objective.restarts():  # alone, each gets a thorough search for other peaks
        return
    masks = np.zeros((len(regressions), design.shape[1]), bool)
    for mask, own in zip(masks, places, strict=True):
        mask[own] = True
    if isinstance(objective, Glm) and objective.linear and design.size:
        solutions = linear_maxima(objective, masks)
    else:
        solutions = Maximiser(objective).fit(masks)
    extra = design.shape[1] + np.arange(objective.n_extra)
    plain = (solutions.outcome == Outcome.CONVERGED) & ~solutions.unknown.any(1)
    for at in np.flatnonzero(plain).tolist():
        slots, one = np.concatenate([places[at], extra]), solutions.take(slice(at, at + 1))
        # A model's own directions are those of its own columns, so the others hold only zeros.
        regressions[at].known = one._replace(
            parameters=one.parameters[:, slots],
            root=one.root[:, slots][:, :, np.sort(slots)],
            unknown=one.unknown[:, slots],
        )


def _union(regressions: Sequence[Regression]) -> tuple[Array, list[Array]]:
    """Each distinct column once, and where each model's columns are among them."""
    slots: dict[tuple[str, float], int] = {}
    columns: list[Array] = []
    places = []
    for regression in regressions:
        matrix = regression.design.matrix
        # Some contrasts give one name to different columns, with and without an intercept.
        keys = list(zip(regression.design.names, matrix.sum(axis=0).tolist(), strict=True))
        for at, key in enumerate(keys):
            if slots.setdefault(key, len(slots)) == len(columns):
                columns.append(matrix[:, at])
        places.append(np.array([slots[key] for key in keys], np.intp))
    return np.reshape(columns, (len(columns), len(regressions[0].data.y))).T, places
