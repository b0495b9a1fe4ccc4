"""Count models beyond the Poisson."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from statsmodels.discrete import discrete_model

from ... import families
from ...design.design import Design
from ...kernels import Array
from ...kernels.links import LOG, Link
from ...model.response import Response
from ...model.settings import Settings
from ...model.spec import Family
from ...model.terms import Part, Role
from ...regression.data import ZERO_PART, ModelData, Submodel
from .families import ReadLink, require_counts
from .reader import Reader
from .reading import response_of


class Distribution(NamedTuple):
    family: Family
    power: float | None = None  # the p of the classes that take one
    alpha: float | None = None  # where it is fixed

    @property
    def given(self) -> dict[str, float]:
        """What the family's density does not assume."""
        if self.alpha:
            return {"alpha": self.alpha}
        usual = self.family is not families.GENERALISED_POISSON and self.power in (1, 2)
        return {} if usual or self.power is None else {"power": self.power}


def distribution_of(model: Any) -> Distribution:
    """Of a plain count model, or of the one inside another."""
    main = getattr(model, "model_main", model)
    if isinstance(main, discrete_model.GeneralizedPoisson):
        return Distribution(families.GENERALISED_POISSON, main.parameterization + 1)
    if isinstance(main, discrete_model.NegativeBinomial):
        family = families.NBINOM1 if main.loglike_method == "nb1" else families.NEGATIVE_BINOMIAL
        return Distribution(family, alpha=1.0 if main.loglike_method == "geometric" else None)
    if isinstance(main, discrete_model.NegativeBinomialP):
        power = main.parameterization
        return Distribution(families.NBINOM1 if power == 1 else families.NEGATIVE_BINOMIAL, power)
    return Distribution(families.POISSON)


class Counts(Reader):
    """Negative binomial and generalised Poisson models; and what those with a zero part share."""

    link = ReadLink.of(Link.LOG)

    def prepare(self) -> None:
        require_counts(self.model.endog)
        self.count = distribution_of(self.count_model())

    def model_data(self) -> ModelData:
        given = self.count.given
        variant = () if self.count.alpha else tuple(given.items())
        return self.described_as(self.count.family, given=given, variant=variant, **self.zeros())

    @cached_property
    def kind(self) -> str:
        if (
            self.zeros()
            or not self.count.given
            or self.count.family is families.GENERALISED_POISSON
        ):
            return super().kind
        name = "geometric" if self.count.alpha else f"negative binomial (NB{self.count.power:g})"
        return f"{name} regression"

    def count_model(self) -> Any:
        return self.model

    def zeros(self) -> dict[str, Any]:
        """The fields of `ModelData` that say how it treats zeros."""
        return {}

    def distributions(self) -> list[Distribution]:
        """In the order of their dispersions."""
        return [self.count]

    @cached_property
    def logged(self) -> Sequence[int]:  # type: ignore[override]
        """A generalised Poisson's alpha may be negative, and is not logged."""
        free = [d for d in self.distributions() if d.family is not families.POISSON and not d.alpha]
        extras = enumerate(free, len(self.columns))
        return [at for at, each in extras if each.family is not families.GENERALISED_POISSON]

    def arguments(self, held: Sequence[Array]) -> dict[str, Any]:
        arguments = super().arguments(held)
        if isinstance(self.model, discrete_model.NegativeBinomial):
            arguments["loglike_method"] = self.model.loglike_method
        return arguments if self.count.power is None else arguments | {"p": self.count.power}


class ZeroInflatedReader(Counts):
    def design_names(self, width: int) -> Sequence[str]:
        return self.model.data.xnames[self.model.k_inflate :][:width]

    def zeros(self) -> dict[str, Any]:
        model = self.model
        names = [name.removeprefix("inflate_") for name in model.data.xnames[: model.k_inflate]]
        named = hasattr(model.model_infl.data.orig_exog, "iloc")
        spec = getattr(model.data, "zero_spec", None)
        design = Design(model.exog_infl, names, spec, self.design.frame, not named)
        if model.inflation == "logit":
            return {"zero": Submodel(design, Link.LOGIT, part=ZERO_PART)}
        return {"zero": Submodel(design, Link.PROBIT, part=Part(Role.ZERO, "inflate_probit_"))}

    def order(self, size: int) -> Array:
        zero, count, extra = np.split(np.arange(size), [self.model.k_inflate, len(self.columns)])
        return np.concatenate([count, zero, extra])

    def arguments(self, held: Sequence[Array]) -> dict[str, Any]:
        design = self.data.submodels[1].design
        zero = self.frame_of([design.columns[at] for at in np.flatnonzero(held[1])])
        return super().arguments(held) | {"exog_infl": zero, "inflation": self.model.inflation}

    def describe_data(self, data: Any, held: Sequence[Array]) -> None:
        design = self.data.submodels[1].design
        if design.spec is not None and held[1].any():
            data.zero_spec = design.subset([design.columns[at] for at in np.flatnonzero(held[1])])


class HurdleReader(Counts):
    def count_model(self) -> Any:
        return self.model.model2

    def distributions(self) -> list[Distribution]:
        return [self.count, distribution_of(self.model.model1)]

    def design_names(self, width: int) -> Sequence[str]:
        # Fitting renames the model's own columns.
        original = self.model.data.orig_exog
        if isinstance(original, pd.Series | pd.DataFrame):
            return list(pd.DataFrame(original).columns)
        return [f"x{at}" for at in range(width)]

    def zeros(self) -> dict[str, Any]:
        crossing = self.distributions()[1]
        assert crossing.family.density
        return {
            "zero": Submodel(self.design, Link.LOG, self.shifts(), part=Part(Role.HURDLE, "zm_")),
            "hurdle": crossing.family.density(LOG, **crossing.given),
        }

    def settings(self) -> Settings:
        return replace(super().settings(), hurdle=self.distributions()[1].family.name)

    def order(self, size: int) -> Array:
        width = len(self.design.names)
        zero, count = np.split(np.arange(size), [width + len(self.other_parameters())])
        return np.concatenate([count[:width], zero[:width], count[width:], zero[width:]])

    def other_parameters(self) -> Sequence[Hashable]:
        zero = self.distributions()[1]
        return [] if zero.power is None else [("hurdle dispersion", zero.power)]

    def arguments(self, held: Sequence[Array]) -> dict[str, Any]:
        arguments: dict[str, Any] = {}
        for each, names in zip(
            self.distributions(), (("dist", "p"), ("zerodist", "pzero")), strict=True
        ):
            if each.power is not None:
                arguments |= dict(zip(names, ("negbin", each.power), strict=True))
        return arguments


class TruncatedReader(Counts):
    def zeros(self) -> dict[str, Any]:
        return {"truncation": self.model.truncation}

    @cached_property
    def response(self) -> Response:
        # The model drops the truncated rows from its arrays but not from its labels.
        model = self.model
        return response_of(model, model.endog, model.data.endog > model.truncation)

    def arguments(self, held: Sequence[Array]) -> dict[str, Any]:
        return super().arguments(held) | {"truncation": self.model.truncation}
