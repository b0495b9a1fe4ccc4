"""Results of ``scipy.stats.fit``, which do not record which parameters were free."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import FailedFitError
from ..model.fit import Fit
from ..model.notes import Note, Wording
from ..model.response import Response
from .distributions import SampleLikelihood
from .facts import shortfall_notes

TYPED_DIGITS = 8  # an optimiser's value has more, and a typed one has no more
USUAL = {"loc": 0, "scale": 1}


class ScipyNote(Wording):
    FIXED = "is taken to have had {} fixed, and not counted in 𝐾, as SciPy keeps no record"


def read(result: Any) -> Fit:
    params = {name: float(value) for name, value in result.params._asdict().items()}
    typed = {k: v for k, v in params.items() if v == float(f"{v:.{TYPED_DIGITS}g}")}
    sample = SampleLikelihood(
        result.pxf.__self__, Response(np.array(result._data, dtype=float), "x"), typed
    )
    start = np.array(list(params.values()))
    for name in [name for name in typed if name not in USUAL]:
        if _was_searched(sample, name, start):
            sample = replace(sample, fixed={k: v for k, v in sample.fixed.items() if k != name})
    fit = sample.fitted(start)
    fit.notes = shortfall_notes(fit.loglik + result.nllf())
    if unusual := [f"{k} = {v:g}" for k, v in sample.fixed.items() if v != USUAL.get(k)]:
        fit.notes += (Note(ScipyNote.FIXED, (" and ".join(unusual),)),)
    return fit


def _was_searched(sample: SampleLikelihood, name: str, start: np.ndarray) -> bool:
    """SciPy searches some real shapes, such as nbinom's n, only among whole numbers."""
    index, value = sample.names.index(name), sample.fixed[name]
    half = start + 0.5 * np.eye(len(start))[index]
    if not (sample.discrete and value.is_integer()) or np.isnan(sample.family.support(*half)[0]):
        return False
    levels = np.full(3, -np.inf)
    for slot, step in enumerate((0, -1, 1)):
        with suppress(FailedFitError):
            levels[slot] = (
                replace(sample, fixed={**sample.fixed, name: value + step}).fitted().loglik
            )
    return levels.argmax() == 0
