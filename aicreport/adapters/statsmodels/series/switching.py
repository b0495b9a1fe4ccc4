"""Markov switching regression and autoregression."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np

from ....kernels import Array
from ....kernels.least_squares import lengths_of
from ....kernels.numerical import height, highest
from ....model.fit import Fit
from ....model.notes import Note, Wording
from ....model.spec import Form
from ....quiet import quietly
from ...facts import shortfall_notes
from ..reading import opened, response_of
from .common import as_matrix, series_fit, series_spec
from .lagged import regressed

PERSISTENCE = 0.9  # the chance of staying in a regime, at our own start
INSIDE = 1e-3  # of the way from the fit's probabilities to ours
COLLAPSED = 1e-8  # of the series' variance: a regime this narrow has fitted some rows exactly


class SwitchingNote(Wording):
    EMPTY_REGIME = "never enters one of its regimes, so its maximum may be only local"


def read(result: Any) -> Fit:
    inner = opened(result)
    model, theirs = copy.deepcopy(inner.model), np.array(inner.params, dtype=float)
    variances = model.parameters["variance"]

    def is_proper(point: Array) -> bool:
        return model.transform_params(point)[variances].min() > COLLAPSED * np.var(model.endog)

    with quietly():
        ours, near = _spread_start(model), theirs.copy()
        if not model.tvtp:  # a probability of exactly 0 has no logit
            moves = model.parameters["regime_transition"]
            near[moves] += INSIDE * (ours - theirs)[moves]
        starts = [model.untransform_params(each) for each in (near, ours)]
        peak = highest(lambda point: model.loglike(point, transformed=False), starts, is_proper)
        best = model.transform_params(peak)
        loglik = float(model.loglike(best))
        notes = shortfall_notes(loglik - height(model.loglike, theirs))
        visits = model.smooth(best, return_raw=True).smoothed_marginal_probabilities.sum(-1)
    if visits.min() < 1:
        notes += (Note(SwitchingNote.EMPTY_REGIME),)
    parts = {
        "transition probabilities": len(best[model.parameters["regime_transition"]]),
        "regime variances": len(best[variances]),
    }
    return series_fit(
        {"coefficients": len(best) - sum(parts.values())} | parts,
        response_of(model, model.endog, slice(model.order, None)),
        loglik=loglik,
        kind="Markov switching",
        label=_label(model),
        spec=series_spec(Form.SWITCHING),
        notes=notes,
    )


def _spread_start(model: Any) -> Array:
    """Lasting regimes on either side of one regression. statsmodels' start ignores the level."""
    slots, size = model.parameters, model.k_regimes
    start, design = np.zeros(model.k_params), as_matrix(model.exog, model.nobs)
    pooled = regressed(design, np.asarray(model.endog, dtype=float))
    spread = pooled.residuals.std()
    steps = np.asarray(model.switching_coeffs) * spread * np.sqrt(model.nobs) / lengths_of(design)
    for regime, side in enumerate(np.linspace(-1, 1, size)):
        start[slots[regime, "exog"]] = pooled.coefficients + side * steps / np.sqrt(len(steps) or 1)
        start[slots[regime, "variance"]] = spread**2 * 2 ** (side * model.switching_variance - 1)
        if model.order:
            start[slots[regime, "autoregressive"]] = (0.3 + 0.2 * side) / model.order
        if not model.tvtp:
            moves = np.where(np.arange(size) == regime, PERSISTENCE, (1 - PERSISTENCE) / (size - 1))
            start[slots[regime, "regime_transition"]] = moves[:-1]
    return start


def _label(model: Any) -> str:
    parts = [
        f"Markov switching, {model.k_regimes} regimes",
        model.order and f"AR({model.order})",
        model.switching_variance and "switching variance",
    ]
    return ", ".join(filter(None, parts))
