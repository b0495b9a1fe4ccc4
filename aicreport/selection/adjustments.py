"""What a set of fits needs before its likelihoods and K can be compared."""

from __future__ import annotations

import copy
from collections.abc import Sequence

import numpy as np

from ..errors import naming
from ..kernels import Array
from ..model.fit import Fit
from ..model.notes import ModelNote, Note
from ..model.spec import Likelihood
from ..model.terms import Role
from ..refit.batched import BatchRefitter
from .rows import response_of, same_values

SAME_MOMENTS = 1e-8  # sums over the same rows in another order agree this closely


def adjusted(names: Sequence[str], fits: list[Fit]) -> list[Fit]:
    if any(fit.spec.likelihood is Likelihood.RESTRICTED for fit in fits) and not reml_compares(
        fits
    ):
        fits = [by_ml(name, fit) for name, fit in zip(names, fits, strict=True)]
    estimated = {fit.spec for fit in fits if fit.notes and _has(fit, ModelNote.ALPHA_ESTIMATED)}
    if not estimated:
        return fits
    return [
        _counting_alpha(fit) if fit.spec in estimated and _has(fit, ModelNote.ALPHA_FIXED) else fit
        for fit in fits
    ]


def _has(fit: Fit, code: ModelNote) -> bool:
    return any(note.code is code for note in fit.notes)


def by_ml(name: str, fit: Fit) -> Fit:
    """A REML fit's maximum likelihood counterpart, where it has one."""
    with naming(name):
        if fit.by_ml is None:
            return fit
    refitted = copy.copy(fit.by_ml)
    if not _has(refitted, ModelNote.REFITTED_BY_ML):
        refitted.notes += (Note(ModelNote.REFITTED_BY_ML),)
    if refitted.result is None:
        refitted.result = fit.result
    return refitted


def _counting_alpha(fit: Fit) -> Fit:
    """A dispersion that was estimated from one model of the set costs all that use it alike."""
    counted = copy.copy(fit)
    counted.k, counted.k_parts = fit.k + 1, {**fit.k_parts, "dispersion parameter": 1}
    counted.notes = tuple(
        note._replace(code=ModelNote.ALPHA_ESTIMATED)
        if note.code is ModelNote.ALPHA_FIXED
        else note
        for note in fit.notes
    )
    if isinstance(refitter := copy.copy(fit.refitter), BatchRefitter):
        refitter.given = 1
        vars(counted)["refitter"] = refitter
    return counted


def reml_compares(fits: Sequence[Fit]) -> bool:
    """Whether all are REML fits of one response, with the same fixed effects."""
    if any(fit.spec.likelihood is not Likelihood.RESTRICTED for fit in fits):
        return False
    known = [fit for fit in fits if fit.response]
    return all(_same_fixed_part(known[0], fit) for fit in known[1:])


def _same_fixed_part(a: Fit, b: Fit) -> bool:
    if not same_values(*(np.sort(response_of(fit).values) for fit in (a, b))):
        return False
    ours, theirs = _moments(a), _moments(b)
    return ours.shape == theirs.shape and np.allclose(ours, theirs, SAME_MOMENTS, 0)


def _moments(fit: Fit) -> Array:
    """Balanced dummies have equal moments, so each column is also set against the response."""
    marks = np.sin(np.unique(response_of(fit).values, return_inverse=True)[1])
    held = fit.estimates.columns if fit.estimates else ()
    of_mean = (column for column in held if column.term.equation.role is not Role.DISPERSION)
    columns = [column.values for column in of_mean if column.values is not None]
    return np.sort([(c @ c, np.abs(c).sum(), (c + marks) @ (c + marks)) for c in columns], axis=0)
