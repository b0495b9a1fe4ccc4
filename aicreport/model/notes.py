"""Notes are records. Each is worded once, for tables and prose alike."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple


class Wording(Enum):
    """A module that makes notes lists them in a subclass. Each value is a format string."""


class Note(NamedTuple):
    code: Wording
    values: tuple[object, ...] = ()

    def __str__(self) -> str:
        return str(self.code.value).format(*self.values)


class ModelNote(Wording):
    """A note on one model continues a sentence whose subject is that model."""

    STOPPED_SHORT = "stopped short of its maximum likelihood, and was taken to the maximum"
    PARTIAL_SEPARATION = (
        "has a group of rows with only one outcome (partial separation), so some of its "
        "coefficients are infinite; its log-likelihood is the limit"
    )
    BOUNDARY = (
        "has a dispersion, zero part or mean at the edge of its range; every parameter still "
        "counts in 𝐾"
    )
    SURVEY_BOUNDARY = (
        "has an estimate on the boundary, such as an occupancy or detection probability of 0 or 1, "
        "so some coefficients are infinite and have no standard error; every parameter still "
        "counts in 𝐾"
    )
    PERFECT_CORRELATION = (
        "has errors that are all but perfectly correlated, as those of a trend or random walk are, "
        "so its residual SD and intercept are not well determined"
    )
    SINGULAR = (
        "has a random-effect variance of zero or a correlation of ±1 (a singular fit), which "
        "still counts in 𝐾"
    )
    ROUGH = (
        "has groups of zeros that fit two very different random effects, where the Laplace "
        "approximation is rough; its log-likelihood can be several units too low"
    )
    REFITTED_BY_ML = "was refitted by maximum likelihood, as REML cannot compare fixed effects"
    SCALE_IGNORED = (
        "was fitted with a scale, which its standard errors keep and its likelihood ignores"
    )
    ALPHA_FIXED = "has its dispersion fixed at α = {:.3g}, which is not counted in 𝐾"
    ALPHA_ESTIMATED = (
        "has its dispersion set to an estimate from these data, α = {:.3g}, which is counted in 𝐾"
    )


# What befell one fit, which a search does not pass on to its submodels.
OF_ONE_FIT = frozenset(
    {
        ModelNote.STOPPED_SHORT,
        ModelNote.PARTIAL_SEPARATION,
        ModelNote.BOUNDARY,
        ModelNote.SURVEY_BOUNDARY,
        ModelNote.PERFECT_CORRELATION,
        ModelNote.SINGULAR,
        ModelNote.ROUGH,
    }
)
# A smaller rise in log-likelihood does not show in a criterion printed to one decimal.
NOTABLE_GAIN = 0.01
