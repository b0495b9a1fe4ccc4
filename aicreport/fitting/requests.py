"""Which family and link a user asked for, by name or through statsmodels' objects."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ..errors import AicReportError, choose, folded, listing
from ..families import BY_NAME
from ..model.spec import Family, Link

# R's names, folded.
SYNONYMS = {
    "normal": "gaussian",
    "nbinom2": "negative_binomial",
    "betafamily": "beta",
    "zigamma": "gamma",
    "truncatednbinom2": "truncated_negative_binomial",
}
LINK_SYNONYMS = {"1mu2": Link.INVERSE_SQUARE.value, "sqrt": Link.SQUARE_ROOT.value}


@dataclass(frozen=True)
class FamilyChoice:
    """``cls`` is the class that ``model=`` names, and ``build`` its function of a formula.

    ``options`` are that function's. ``chosen`` is whether a family was given at all.
    """

    family: Family
    link: Link
    options: Mapping[str, Any]
    cls: type | None = None
    build: Callable[..., Any] | None = None
    chosen: bool = True

    def own_options(self) -> dict[str, Any]:
        """For one model: these two objects remember the last model that used them."""
        stateful = ("family", "cov_struct")
        return {k: copy.deepcopy(v) if k in stateful else v for k, v in self.options.items()}

    def is_a(self, *names: str) -> bool:
        """Whether ``model=`` is one of these classes of statsmodels."""
        bases = self.cls.__mro__ if self.cls else ()
        return any(c.__name__ in names and c.__module__.startswith("statsmodels.") for c in bases)


def request_by_name(
    family: str | None, link: str | None, options: Mapping[str, Any]
) -> FamilyChoice:
    record = family_named(family or "gaussian")
    own_link = link_for(record, None if link is None else link_named(link))
    return FamilyChoice(record, own_link, options, chosen=family is not None or link is not None)


def family_named(name: str) -> Family:
    if folded(name).startswith("quasi"):
        raise AicReportError(
            f"family={name!r} has no likelihood. Fit the plain family, and pass c_hat= to aictab."
        )
    return BY_NAME[choose("family", SYNONYMS.get(folded(name), name), BY_NAME)]


def link_named(name: str) -> Link:
    known = dict.fromkeys(link.value for family in BY_NAME.values() for link in family.links)
    return Link(choose("link", LINK_SYNONYMS.get(folded(name), name), known))


def link_for(family: Family, link: Link | None) -> Link:
    if link is not None and link not in family.links:
        names = listing((link.value for link in family.links), 10)
        choices = f"takes the links {names}" if len(family.links) > 1 else "takes no link="
        raise AicReportError(f"The {family.name} family {choices}.")
    return link or family.links[0]
