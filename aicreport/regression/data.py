"""A regression as data: its response, its family and a design for each of its parts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .. import families
from ..design.design import Design
from ..families.base import Family, Measure, ResponseKind
from ..families.binomial import Binomial
from ..families.counts import Count
from ..families.truncated import Truncated
from ..families.zeros import Hurdle, ZeroInflated
from ..kernels import Array, links
from ..kernels.correlated.errors import ErrorStructure
from ..kernels.density import Density
from ..kernels.exponential import ExponentialFamily
from ..kernels.links import Link, LinkFunction
from ..kernels.mixed.structure import RandomStructure
from ..kernels.objective import Equation
from ..model.correlation import Correlation
from ..model.response import Extra, Response
from ..model.settings import Source
from ..model.spec import Form, Likelihood, Spec, Ties, Zeros
from ..model.terms import Part, Role
from .effects import NamedTerm, structure_of

ZERO_PART = Part(Role.ZERO, "inflate_")


@dataclass(eq=False)
class Submodel:
    """One linear predictor: of the mean, the zero part or the dispersion.

    Attributes
    ----------
    design, link, random, part
    shifts
        The "offset" and the logged "exposure" of the fitted rows, where it has them.
    custom_link
        The function, where the link is not one of ours.
    factor
        The density's argument is this multiple of the predictor.
    """

    design: Design
    link: Link
    shifts: Mapping[str, Array] = field(default_factory=dict)
    random: Sequence[NamedTerm] = ()
    part: Part = Part()
    custom_link: LinkFunction | None = None
    factor: float = 1.0

    @property
    def function(self) -> LinkFunction:
        return links.FUNCTIONS[self.link] if self.custom_link is None else self.custom_link

    @cached_property
    def offset(self) -> Array | None:
        return np.sum(list(self.shifts.values()), axis=0) if self.shifts else None

    @property
    def equation(self) -> Equation:
        matrix = self.design.matrix
        return Equation(matrix if self.factor == 1 else matrix * self.factor, self.offset)


def dispersion_submodel(family: Family, design: Design, link: Link = Link.LOG) -> Submodel:
    assert family.dispersion
    part = Part(Role.DISPERSION, "dispersion_", family.dispersion.modelled)
    return Submodel(design, link, part=part, factor=family.dispersion.factor)


class CorrelatedErrors(NamedTuple):
    description: Correlation
    structure: ErrorStructure


@dataclass(eq=False)
class ModelData:
    """All that defines a likelihood, whether it came from a formula or from another library.

    Attributes
    ----------
    response
        Among its extras are any trials, frequencies, and weights that multiply log-likelihoods.
    family, mean, zero, dispersion
    precisions
        Weights that divide the dispersion.
    sources
        The columns that the user named as weights, clusters and the like.
    given
        The family's parameters that are held fixed, as its density takes them.
    scale
        A dispersion that is known.
    truncation
        Only counts above this are seen.
    hurdle
        What gives the chance of a positive count, where the zero part does not.
    variant
        What else tells this kind of model from others, as in `Spec`.
    restricted
        Whether the likelihood is REML's.
    efron, closed
        Of a Cox model: how ties are handled, and whether a row is at risk at its entry time.
    observed_information
        Whether a GLM's covariance is from the observed information, and not the expected.
    detection
        Of repeated surveys, whose rows are sites. It has a row for each visit.
    correlation
        Of a linear model's errors.
    """

    response: Response
    family: Family
    mean: Submodel
    zero: Submodel | None = None
    dispersion: Submodel | None = None
    precisions: Array | None = None
    sources: Mapping[Extra, Source] = field(default_factory=dict)
    given: Mapping[str, object] = field(default_factory=dict)
    scale: float | None = None
    truncation: int | None = None
    hurdle: Count | Binomial | None = None
    variant: tuple[object, ...] = ()
    restricted: bool = False
    efron: bool = True
    closed: bool = False
    observed_information: bool = False
    detection: Submodel | None = None
    correlation: CorrelatedErrors | None = None

    @cached_property
    def submodels(self) -> Sequence[Submodel]:
        """In the order of the density's arguments."""
        if self.family.support.observed is ResponseKind.CATEGORY:
            labels = self.response.categories[1:]
            return [replace(self.mean, part=Part(Role.CATEGORY, f"{c}: ", c)) for c in labels]
        parts = self.mean, self.zero, self.dispersion, self.detection
        return [part for part in parts if part is not None]

    @cached_property
    def structure(self) -> RandomStructure:
        return structure_of(self.mean.random, self.errors.blocks if self.by_gls else None)

    @property
    def by_gls(self) -> bool:
        """Whether it needs generalised least squares, which no plainer kernel can stand in for."""
        plainly_mixed = bool(self.mean.random) and self.dispersion is None
        return self.correlation is not None or (self.restricted and not plainly_mixed)

    @cached_property
    def errors(self) -> ErrorStructure:
        if self.correlation is None:
            return ErrorStructure(np.arange(len(self.y)))
        return self.correlation.structure

    @property
    def clusters(self) -> Array | None:
        """Each row's group, where groups are independent and the rows within them are not."""
        if self.mean.random:
            return self.structure.clusters
        return self.errors.blocks if self.correlation and self.errors.blocks.any() else None

    @property
    def linear(self) -> bool:
        return (self.family, self.mean.link) == (families.GAUSSIAN, Link.IDENTITY)

    @property
    def weights(self) -> Array | None:
        return self.response.extras.get(Extra.WEIGHTS)

    @property
    def prior_weights(self) -> Array:
        """Of every kind but frequencies, multiplied together, as R's glm holds them."""
        weights = np.ones(len(self.response.values)) * self.response.trials
        for factor in (self.weights, self.precisions):
            weights = weights if factor is None else weights * factor
        return weights

    @cached_property
    def y(self) -> Array:
        """The response, as the density takes it."""
        values, extras = self.response.values, self.response.extras
        if self.family.support.observed is ResponseKind.TIME:
            entry = [extras[Extra.ENTRY]] if Extra.ENTRY in extras else []
            return np.column_stack([values, extras.get(Extra.CENSORING, 1 + 0 * values), *entry])
        if Extra.TRIALS in extras:
            return np.column_stack([values, extras[Extra.TRIALS] - values])
        return values

    @cached_property
    def density(self) -> Density:
        assert self.family.density
        categories = self.response.categories
        given = {**self.given, **({"n_categories": len(categories)} if categories else {})}
        density = self.family.density(links.as_link(self.mean.function), **given)
        if self.hurdle is not None:
            assert isinstance(density, Count)
            return Hurdle(density, self.hurdle)
        if self.truncation is not None:
            assert isinstance(density, Count)
            density = Truncated(density, self.truncation)
        return density if self.zero is None else ZeroInflated(density, self.zero.function)

    @cached_property
    def exponential(self) -> ExponentialFamily | None:
        """The family of the GLM kernel, if that can fit this model."""
        plain = len(self.submodels) == 1 and self.truncation is None and not self.mean.random
        # That kernel has one weight for each row, which cannot be both trials and a multiplier.
        twice_weighted = self.weights is not None and Extra.TRIALS in self.response.extras
        if not plain or twice_weighted or self.by_gls or self.family.glm is None:
            return None
        return self.family.glm(**self.given)

    @cached_property
    def spec(self) -> Spec:
        if self.family is families.COX:
            kind = self.family, self.mean.link, Form.REGRESSION, Likelihood.PARTIAL
            return Spec(*kind, ties=ties_of(self.response, self.efron))
        alpha, variant = self.given.get("alpha"), self.variant
        if self.truncation is not None:
            variant += (("truncation", self.truncation),)
        if self.zero is not None and self.hurdle is None:
            variant += (("inflation", self.zero.link.value),)
        return Spec(
            self.family,
            self.mean.link,
            self._form(),
            Likelihood.RESTRICTED if self.restricted else Likelihood.FULL,
            self._measure(),
            self._zeros(),
            fixed_dispersion=alpha if isinstance(alpha, float) else self.scale,
            variant=variant,
            correlation=self.correlation.description if self.correlation else None,
        )

    def _form(self) -> Form:
        if self.detection is not None:
            return Form.OCCUPANCY if self.family is families.BINOMIAL else Form.N_MIXTURE
        return Form.MIXED if self.mean.random else Form.REGRESSION

    def _measure(self) -> Measure:
        measure = self.family.support.measure
        if Extra.CENSORING in self.response.extras:
            return Measure.UNKNOWN
        if measure is Measure.MIXED or (measure is Measure.DENSITY and self.zero is not None):
            return Measure.DENSITY if self.response.values.all() else Measure.MIXED
        return measure

    def _zeros(self) -> Zeros:
        if self.zero is None:
            return Zeros.ORDINARY if self.truncation is None else Zeros.TRUNCATED
        inflated = self.truncation is None and self.hurdle is None
        return Zeros.INFLATED if inflated else Zeros.HURDLE


def ties_of(response: Response, efron: bool) -> Ties:
    events = response.extras[Extra.CENSORING] > 0
    moments = response.values[events] + 1j * response.extras.get(Extra.STRATA, 0 * events)[events]
    tied = len(np.unique(moments)) < len(moments) or response.counts[events].max(initial=0) > 1
    return Ties.NONE if not tied else Ties.EFRON if efron else Ties.BRESLOW
