"""Whether one model is a special case of another."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from enum import Enum, auto

import numpy as np

from ..adapters.distributions import DistributionFit
from ..kernels import Array
from ..kernels.least_squares import basis_of
from ..model.fit import Fit, estimates_of
from ..model.spec import Form, Likelihood, Spec, Zeros
from ..model.terms import Column, Part, Role
from ..selection.ambiguity import offset_digest
from ..selection.rows import response_of
from .pairs import Pair

IN_SPAN = 1e-8  # of a column's length: what rounding leaves after projecting it


class Nesting(Enum):
    NONE = auto()
    INSIDE = auto()
    BOUNDARY = auto()  # at the edge of some parameter's range, so chi-squared is conservative
    ASSUMED = auto()  # it cannot be checked


def nesting(pair: Pair) -> Nesting:
    """Of the first model within the second."""
    small, large = pair.fits
    if small.k >= large.k or pair.comparison.transforms:
        return Nesting.NONE
    if not all(map(_can_check, pair.fits)):
        return Nesting.ASSUMED
    if isinstance(small, DistributionFit) and isinstance(large, DistributionFit):
        if not small.is_special_case_of(large):
            return Nesting.NONE
        return Nesting.BOUNDARY if edges(small, large) else Nesting.INSIDE
    inner, outer = small.structure, large.structure
    if inner is None or outer is None or inner.setting != outer.setting:
        return Nesting.NONE
    if not (_is_special(small.spec, large.spec) and inner.others <= outer.others):
        return Nesting.NONE
    if not _holds(pair):
        return Nesting.ASSUMED if _may_be_spanned(small, large) else Nesting.NONE
    return Nesting.BOUNDARY if edges(small, large) else Nesting.INSIDE


def _can_check(fit: Fit) -> bool:
    """A curve's or a covariance structure's parameters do not show what it can reproduce."""
    opaque = fit.spec.form is Form.CURVE or fit.spec.likelihood is Likelihood.COVARIANCE
    return fit.response is not None and not opaque


def _may_be_spanned(small: Fit, large: Fit) -> bool:
    """Where the predictors' values were not kept: whether a spline might hold what it lacks."""
    if not (small.estimates and large.estimates):
        return False
    theirs = large.estimates.columns
    widths, known = Counter(column.term for column in theirs), {c.identity for c in theirs}
    bases = {(term.equation, term.variables) for term, width in widths.items() if width > 1}
    lacking = [column for column in small.estimates.columns if column.identity not in known]
    return bool(lacking) and all(
        c.values is None and (c.term.equation, c.term.variables) in bases for c in lacking
    )


def edges(small: Fit, large: Fit) -> int:
    """How many of the larger model's parameters are at the edge of their range in the smaller."""
    if isinstance(small, DistributionFit) and isinstance(large, DistributionFit):
        return int(small.is_limit_of(large))
    ours, theirs = (
        len(fit.estimates.random) if fit.spec.form is Form.MIXED and fit.estimates else 0
        for fit in (small, large)
    )
    dispersed = small.spec.family in large.spec.family.limits
    correlation = large.spec.correlation
    correlated = correlation.edges(small.spec.correlation) if correlation else 0
    return theirs - ours + dispersed + correlated + (small.spec.zeros is not large.spec.zeros)


def _is_special(small: Spec, large: Spec) -> bool:
    """Whether freeing some of one kind's parameters gives the other kind."""
    if small == large:
        return True
    is_wider = small.family in (*large.family.limits, *large.family.special_cases)
    freed = small
    if large.fixed_dispersion is None:
        freed = replace(freed, fixed_dispersion=None)
        freed = replace(freed, family=large.family) if is_wider else freed
    if (small.zeros, large.zeros) == (Zeros.ORDINARY, Zeros.INFLATED):
        freed = replace(freed, zeros=large.zeros)
    if (small.form, large.form) == (Form.REGRESSION, Form.MIXED):
        freed = replace(freed, form=large.form)
    if large.correlation and large.correlation.holds(small.correlation):
        freed = replace(freed, correlation=large.correlation)
    if freed != small and set(small.variant) <= set(large.variant):
        freed = replace(freed, variant=large.variant)
    return freed == large


def _holds(pair: Pair) -> bool:
    """Whether the second model can reproduce every linear predictor of the first."""
    small, large = pair.fits
    sort = bool(pair.comparison.orders)
    if not pair.comparison.unpaired and all(f.structure and f.structure.sole for f in pair.fits):
        return _spans(_equation(small, Part(), sort), _equation(large, Part(), sort))
    ours, theirs = small.estimates, large.estimates
    if ours is None or theirs is None:
        return ours is theirs
    if not {*ours.random} <= {*theirs.random}:
        return False
    free = all(fit.structure and fit.structure.constrained is None for fit in pair.fits)
    columns = [*ours.columns, *theirs.columns]
    if pair.comparison.unpaired or small.spec.serial or any(c.values is None for c in columns):
        named = {c.identity for c in ours.columns} <= {c.identity for c in theirs.columns}
        return free and named and offset_digest(ours) == offset_digest(theirs)
    # A dispersion that has no formula is constant, as is one that has only an intercept.
    varying = (
        c for c in ours.columns if c.term.factors or c.term.equation.role is not Role.DISPERSION
    )
    parts = {Part(), *(column.term.equation for column in varying)}
    return all(_spans(*(_equation(fit, part, sort) for fit in pair.fits)) for part in parts)


def _equation(fit: Fit, part: Part, sort: bool) -> tuple[list[Array], Array]:
    """The columns and offset of one equation, with its rows in order of their labels if asked."""
    assert fit.structure
    response, main = response_of(fit), part == Part()
    response = response.observed if part.role is Role.DETECTION else response
    if main and (known := fit.structure.sole or fit.structure.constrained):
        own, offset = list(known.design.T), known.offset
    else:
        estimates = estimates_of(fit)
        own = _values([column for column in estimates.columns if column.term.equation == part])
        offset = estimates.offset if main else None
    zeros = np.zeros(len(response.values))
    own += [zeros + 1] if fit.spec.implicit_intercept else []
    order = response.rows.argsort() if sort and response.rows is not None else slice(None)
    if part.role is Role.DETECTION and (visits := response_of(fit).visits):
        order = np.lexsort((visits.occasions, visits.sites))
    return [column[order] for column in own], (zeros if offset is None else offset)[order]


def _values(columns: list[Column]) -> list[Array]:
    return [column.values for column in columns if column.values is not None]


def _spans(inner: tuple[list[Array], Array], outer: tuple[list[Array], Array]) -> bool:
    (columns, shift), (wider, wider_shift) = inner, outer
    # Shared columns are usual, and much quicker to recognise.
    others = [c for c in columns if not any(c[0] == w[0] and np.array_equal(c, w) for w in wider)]
    if not others and np.array_equal(shift, wider_shift):
        return True
    basis = basis_of(np.column_stack(wider)) if wider else np.empty((len(shift), 0))
    wanted = np.column_stack([*others, shift - wider_shift])
    sizes = np.linalg.norm(wanted, axis=0)
    sizes[-1] += np.linalg.norm(shift)
    left = np.linalg.norm(wanted - basis @ (basis.T @ wanted), axis=0)
    return bool(np.all(left <= IN_SPAN * sizes))
