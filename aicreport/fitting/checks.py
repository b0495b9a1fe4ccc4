"""Models that cannot be fitted as they are written."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .. import families
from ..errors import AicReportError, listing
from ..families import BY_NAME
from ..families.base import ResponseKind
from ..model.response import Response, are_whole
from ..model.spec import Family, Link
from ..regression.effects import NamedTerm
from .formulas.formula import Formula

NO_REML = "this model= has no REML. Leave out reml=, or leave out model=."


def require_parts(family: Family, link: Link, formula: Formula, reml: bool) -> None:
    """The family must be able to have each part of the formula."""
    side, observed, name = formula.side, family.support.observed, family.name
    if formula.survival and observed is not ResponseKind.TIME:
        raise AicReportError(
            "Surv() makes it a survival model. Leave out family= and model= for a Cox model, or "
            "choose 'weibull', 'exponential', 'lognormal' or 'loglogistic'."
        )
    if side.strata and observed is not ResponseKind.TIME:
        raise AicReportError(
            "strata() is for Cox models. Write the response as Surv(time, status)."
        )
    if side.random and family is families.COX:
        raise AicReportError(
            "Cox models cannot have random effects. Use strata() for the groups, or "
            "family='weibull'."
        )
    if observed is ResponseKind.CATEGORY and (side.random or side.offsets):
        raise AicReportError(f"{name} models cannot have random effects or an offset. Remove them.")
    if formula.zero and not family.takes_zero_part:
        raise AicReportError(
            f"a {name} model has no zero part. Remove the bar or zi=, or set family=. For a "
            "random effect, use brackets: (1 | group)."
        )
    scaled_strata = side.strata and family is not families.COX
    if (formula.dispersion or scaled_strata) and family.dispersion is None:
        dispersed = [
            other.name for other in BY_NAME.values() if family in other.limits + other.special_cases
        ]
        fix = f", or use the {dispersed[0]} family" if dispersed else ""
        raise AicReportError(
            f"a {name} model has no dispersion to model. Leave that part out{fix}."
        )
    if reml and (family, link) != (families.GAUSSIAN, Link.IDENTITY):
        raise AicReportError("REML is for Gaussian models with the identity link. Leave reml out.")


def require_error_term(family: Family, link: Link) -> None:
    if (family, link) != (families.GAUSSIAN, Link.IDENTITY):
        raise AicReportError(
            "correlation= is for Gaussian models with the identity link, as only those have an "
            f"error term to correlate, and this is a {family.name} model with the {link.value} "
            "link. Use random effects such as (1 | group), or transform the response."
        )


def require_support(family: Family, response: Response, has_zero_part: bool) -> None:
    """The response must be one that the family can give."""
    support, values = family.support, response.values
    if response.categories:
        return
    shares, (low, high) = values / response.trials, support.bounds
    valid = (shares >= low) & (shares <= high) & ~np.isin(shares, support.excluded)
    if has_zero_part:
        valid |= values == 0
    if support.whole:
        valid &= are_whole(values) & are_whole(response.trials + 0 * values)
    if not valid.all():
        wrong = listing((f"{value:g}" for value in np.unique(shares[~valid])), 3)
        raise AicReportError(
            f"a {family.name} model needs {support.wanted}, but {response.name!r} holds {wrong}. "
            f"{support.fix}"
        )
    if not values.any() and (has_zero_part or family is families.TWEEDIE):
        raise AicReportError(f"{response.name!r} holds only zeros. Check the column.")


def require_variation(family: Family, response: Response) -> None:
    shares = response.values / response.trials
    if not np.ptp(shares) and (
        family.support.observed is not ResponseKind.SUCCESSES or shares[0] in (0, 1)
    ):
        raise AicReportError(
            f"a mixed model needs values that vary, but {response.name!r} holds only "
            f"{listing([f'{shares[0]:g}'])}. Check the column."
        )


def require_identified(named: Sequence[NamedTerm], has_residual_variance: bool) -> None:
    for each in named:
        term, rows, group = each.term, len(each.term.codes), ":".join(each.grouping)
        if term.n_groups == 1:
            raise AicReportError(
                f"{group!r} has only one level, so nothing can vary between its groups. Remove "
                f"{each.code}, or check the column."
            )
        if term.n_effects > rows - has_residual_variance:
            raise AicReportError(
                f"{each.code} has {term.n_effects:,} random effects for {rows:,} rows, so the data "
                "cannot identify their variance. Remove the term or its slopes, or use a grouping "
                "with more rows in each group."
            )
