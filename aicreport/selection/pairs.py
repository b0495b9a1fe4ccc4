"""Two models to test against each other, and whether one is nested in the other."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import AicReportError, AicReportWarning
from ..fit import Fit
from ..kernels import Array
from ..kernels.least_squares import basis_of
from .comparability import Comparison
from .rank import aictab

# The families that become another as one of their parameters reaches a limit.
SPECIAL_CASES = {
    "Poisson regression": ("negative binomial (", "generalised Poisson", "zero-inflated"),
    "negative binomial (NB2) regression": ("zero-inflated negative binomial",),
    "linear regression": ("linear mixed",),
}


@dataclass(eq=False)
class Pair:
    names: list[str]
    fits: list[Fit]
    loglik: Array  # with any log-Jacobian
    comparison: Comparison

    def reversed(self) -> Pair:
        return Pair(self.names[::-1], self.fits[::-1], self.loglik[::-1], self.comparison)


def read_pair(models: Sequence[Any]) -> Pair:
    """Two results, or one dict, list or table of two, checked as `aictab` checks them."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", AicReportWarning)
        ranking = aictab(models[0] if len(models) == 1 else list(models), criterion="AIC").ranking
    fits = ranking.models.examples()
    if len(fits) != 2:
        raise AicReportError(f"A test compares two models, not {len(fits)}. Pass exactly two.")
    names = ranking.models.names(np.arange(2))
    return Pair(names, fits, ranking.scores["loglik"], ranking.models.comparison)


def nesting(pair: Pair) -> str:
    """Whether the first model is within the second: "yes", "boundary", "no" or "unknown"."""
    small, large = pair.fits
    ours: Any = small.source
    theirs: Any = large.source
    if small.k >= large.k or pair.comparison.transforms:
        return "no"
    if not (small.response and large.response) or "lmfit" in (small.software, large.software):
        return "unknown"
    regressions = (
        hasattr(ours, "design") and hasattr(theirs, "design") and not pair.comparison.unpaired
    )
    if regressions and small.kind != large.kind:
        special = large.kind.startswith(SPECIAL_CASES.get(small.kind, ()))
        if not special or not _spans(pair):
            return "no"
        return "yes" if large.kind.startswith("generalised") else "boundary"
    if regressions and ours.problem() is not None and theirs.problem() is not None:
        same = np.allclose(np.sort(ours.problem().weights), np.sort(theirs.problem().weights))
        same &= vars(ours.problem().family) == vars(theirs.problem().family)
        return "yes" if same and _spans(pair) else "no"
    inner, outer = ours.structure(), theirs.structure()
    if inner is None or outer is None or inner[0] != outer[0]:
        return "no"
    within = inner[1] <= outer[1]
    if not within and regressions and len(ours.equations()) == len(theirs.equations()):
        others = [
            {(prefix, *d.fingerprints) for prefix, d, _ in s.equations() if d is not s.design}
            for s in (ours, theirs)
        ]
        within = (
            _spans(pair)
            and others[0] == others[1]
            and set(ours.other_parameters()) <= set(theirs.other_parameters())
        )
    variances = [fit.k_parts.get("variance components", 0) for fit in pair.fits]
    return "no" if not within else "boundary" if variances[0] < variances[1] else "yes"


def _spans(pair: Pair) -> bool:
    """Whether the second design can reproduce every linear predictor of the first."""
    designs = []
    for fit in pair.fits:
        source: Any = fit.source
        problem = source.problem()
        design, shift = (
            (problem.design, problem.offset) if problem else (source.design.matrix, source.shift())
        )
        rows = fit.response.rows if pair.comparison.orders else None  # type: ignore[union-attr]
        order = slice(None) if rows is None else rows.argsort()
        designs.append((design[order], shift[order]))
    (inner, inner_shift), (outer, outer_shift) = designs
    basis = basis_of(outer)
    columns = np.column_stack([inner, inner_shift - outer_shift])
    sizes = np.linalg.norm(columns, axis=0)
    sizes[-1] += np.linalg.norm(inner_shift)
    return bool(
        np.all(np.linalg.norm(columns - basis @ (basis.T @ columns), axis=0) <= 1e-8 * sizes)
    )
