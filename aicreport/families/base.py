"""The record that says all that is particular to one family."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from ..kernels import Array
from ..kernels.density import Density
from ..kernels.exponential import ExponentialFamily
from ..kernels.links import Link

CHANCE_LINKS = (Link.LOGIT, Link.PROBIT, Link.CLOGLOG, Link.LOGLOG, Link.CAUCHIT)
POSITIVE_LINKS = (Link.LOG, Link.IDENTITY, Link.INVERSE, Link.SQUARE_ROOT)


class Measure(Enum):
    UNKNOWN = ""
    DENSITY = "a probability density (a continuous response)"
    MASS = "a probability mass (a discrete response)"
    MIXED = "a mass at zero and a density above it"


class Ratio(Enum):
    """What an exponentiated coefficient is."""

    PLAIN = "Ratio"
    ODDS = "Odds ratio"
    RISK = "Risk ratio"
    RATE = "Rate ratio"
    HAZARD = "Hazard ratio"
    TIME = "Time ratio"


class ResponseKind(Enum):
    """What a row's response is."""

    NUMBER = auto()
    SUCCESSES = auto()  # in a known number of trials
    CATEGORY = auto()
    RANK = auto()  # one of some ordered categories
    TIME = auto()  # to an event, or to censoring


class WeightRole(Enum):
    """What ``weights=`` do."""

    MULTIPLY = auto()  # each row's log-likelihood
    PRECISIONS = auto()  # they divide the dispersion
    TRIALS = auto()  # of a proportion; beside counts of failures, they multiply
    FREQUENCIES = auto()
    REFUSED = auto()


class Support(NamedTuple):
    """The responses that a family can give. ``wanted`` and ``fix`` word the refusal of others."""

    measure: Measure = Measure.UNKNOWN
    observed: ResponseKind = ResponseKind.NUMBER
    bounds: tuple[float, float] = (-math.inf, math.inf)
    whole: bool = False
    excluded: tuple[float, ...] = ()  # bounds that cannot be reached
    wanted: str = ""
    fix: str = ""


class Parameter(NamedTuple):
    """A parameter besides the coefficients.

    Attributes
    ----------
    name
        What it is reported as.
    power
        That is this power of the exponential of the density's argument.
    transform
        Or else it is this function of the argument.
    modelled, factor
        What ``dispersion=`` models the logarithm of, as in glmmTMB, and the multiple of that
        logarithm that is the density's argument.
    """

    name: str
    power: float = 1.0
    transform: Callable[[Array], Array] | None = None
    modelled: str = ""
    factor: float = 1.0

    def value(self, argument: Array) -> Array:
        return self.transform(argument) if self.transform else np.exp(self.power * argument)


@dataclass(frozen=True, eq=False, repr=False)
class Family:
    """A distribution of the response. There is one record of each, so ``is`` compares them.

    Attributes
    ----------
    name
        As it stands before "model" in prose.
    links
        The first is the default.
    density
        Makes the density from a link function, and from any parameters that are held fixed.
    glm
        Makes the quick kernel's family from those parameters, or gives None where there is none.
    parameters
        The density's extra parameters, of which the dispersion is the first.
    takes_c_hat, takes_zero_part
        Whether overdispersion is allowed for by ĉ, and whether ``zi=`` applies.
    ratio
        What an exponentiated coefficient is under the log link.
    wording
        A sentence that the methods text needs, beyond the name.
    limits, special_cases
        The families that it becomes at the edge of its dispersion's range, and inside that range.
    truncates
        The family of which it is the part above zero.
    """

    name: str
    _: KW_ONLY
    links: tuple[Link, ...] = ()
    support: Support = Support()
    density: Callable[..., Density] | None = None
    glm: Callable[..., ExponentialFamily | None] | None = None
    parameters: tuple[Parameter, ...] = ()
    weighting: WeightRole = WeightRole.MULTIPLY
    takes_c_hat: bool = False
    takes_zero_part: bool = False
    ratio: Ratio = Ratio.PLAIN
    wording: str = ""
    limits: tuple[Family, ...] = ()
    special_cases: tuple[Family, ...] = ()
    truncates: Family | None = None

    def __post_init__(self) -> None:
        _RECORDS[self.name] = self

    def __reduce__(self) -> tuple[Callable[[str], Family], tuple[str]]:
        return _record, (self.name,)

    def __repr__(self) -> str:
        return f"Family({self.name!r})"

    @property
    def dispersion(self) -> Parameter | None:
        """The parameter that may depend on predictors."""
        return next((each for each in self.parameters if each.modelled), None)


_RECORDS: dict[str, Family] = {}


def _record(name: str) -> Family:
    return _RECORDS[name]
