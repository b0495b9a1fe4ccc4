"""Generalised linear models, with Logit, Probit and Poisson results."""

from __future__ import annotations

import copy
import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.discrete.discrete_model import BinaryModel
from statsmodels.genmod import families as their_families

from ... import families
from ...families.negative_binomial import NegativeBinomial
from ...kernels import Array
from ...kernels.maximise import maximise
from ...kernels.rows import RowModel
from ...model.fit import Fit
from ...model.notes import ModelNote, Note
from ...model.response import Extra, Response
from ...model.spec import Family, Link, Measure
from ...regression.data import ModelData
from .exponential import Exponential
from .families import binomial_trials, family_of, link_of, require_counts, require_in_range
from .reading import covariance_options, modelled_outcome

SAME_SCALE = 1e-6  # statsmodels' scale is from the means of its last iteration
OWN_ALPHA = 5e-3  # an estimate that was copied to three figures is this near


class Generalised(Exponential):
    @classmethod
    def options_of(cls, result: Any) -> Mapping[str, Any]:
        options = covariance_options(result) | {"scale": _scale_option(result)}
        return options | {"method": getattr(result, "method", "IRLS")}

    def their_family(self) -> Any:
        return self.model.family

    def prepare(self) -> None:
        theirs = self.their_family()
        self.link, (self.family, self.held) = link_of(theirs.link), family_of(theirs)
        self.dispersed = has_dispersion(self.family)
        self.y, self.weights, self.counts = self.informative_rows(self.family)

    def model_data(self) -> ModelData:
        scale = self.options.get("scale")
        known = self.dispersed and scale is not None and not isinstance(scale, str)
        return self.described_as(
            self.family,
            precisions=self.weights if self.dispersed and np.any(self.weights != 1) else None,
            given=self.held,
            scale=float(scale) if known else None,  # type: ignore[arg-type]
            variant=tuple(item for item in self.held.items() if self.family is families.TWEEDIE),
            observed_information=self.observed,
        )

    @cached_property
    def kind(self) -> str:
        return f"fixed-scale {super().kind}" if self.data.scale else super().kind

    def informative_rows(self, family: Family) -> tuple[Array, Array, Array]:
        """The informative rows' response, their precisions or trials, and their frequencies."""
        model, ones = self.model, np.ones(len(self.model.endog))
        given = [getattr(model, name, ones) for name in ("n_trials", "var_weights", "freq_weights")]
        if not all(each.all() for each in given):
            self.keep = np.all(given, axis=0)
        y, trials, weights, counts = map(self.kept, (model.endog, *given))
        if family is families.BINOMIAL:
            return y, *binomial_trials(y, trials, weights, counts)
        require_in_range(family, y)
        if not self.dispersed:
            require_counts(y)
        return y, weights, counts

    @property
    def observed(self) -> bool:
        """Whether statsmodels' standard errors use the observed information."""
        return "cov_type" in self.options or self.options.get("method", "irls").lower() != "irls"

    @cached_property
    def response(self) -> Response:
        binomial, extras = self.family is families.BINOMIAL, {Extra.FREQUENCIES: self.counts}
        if not self.dispersed:
            # For counts, statsmodels and R multiply each row's log-likelihood by its weight.
            extras[Extra.TRIALS if binomial else Extra.WEIGHTS] = self.weights
        extras = {name: values for name, values in extras.items() if (values != 1).any()}
        if not binomial:
            return self.response_with(self.y, extras)
        return self.response_with(
            np.round(self.y * self.weights),
            extras,
            categorical=True,
            **modelled_outcome(self.model),
        )

    def fit(self, start: Array | None = None, *, strict: bool = True) -> Fit:
        if self.spec.family is families.NEGATIVE_BINOMIAL:
            self.given = int(self._is_own_alpha())
            code = ModelNote.ALPHA_ESTIMATED if self.given else ModelNote.ALPHA_FIXED
            self.notes += (Note(code, (self.spec.fixed_dispersion,)),)
        return super().fit(start, strict=strict)

    def _is_own_alpha(self) -> bool:
        """A round value such as 1 or 0.5 is a choice, even if the estimate happens to be near."""
        alpha = self.spec.fixed_dispersion
        if not alpha or float(f"{alpha:.1g}") == alpha or self.spec.link is not Link.LOG:
            return False
        counts = self.counts * self.weights
        free = maximise(RowModel(NegativeBinomial(), self.y, [self.data.mean.equation], counts))
        return abs(free.parameters[0, -1] - math.log(alpha)) < OWN_ALPHA

    def endog(self) -> Any:
        if Extra.TRIALS not in self.response.extras:
            return super().endog()
        successes, names = self.response.values, self.model.endog_names
        both = np.column_stack([successes, self.weights - successes])
        return pd.DataFrame(
            both, self.response.rows, names if isinstance(names, list) else [names, "failures"]
        )

    def arguments(self, held: Sequence[Array]) -> dict[str, Any]:
        # A copy, because Binomial() remembers the trials of the last model that used it.
        arguments = super().arguments(held) | {"family": copy.copy(self.model.family)}
        if np.any(self.counts != 1):
            arguments["freq_weights"] = self.counts
        if self.spec.family is not families.BINOMIAL and np.any(self.weights != 1):
            arguments["var_weights"] = self.weights
        return arguments


def has_dispersion(family: Family) -> bool:
    """Whether statsmodels' GLM estimates a scale."""
    return family.support.measure is not Measure.MASS


def _scale_option(result: Any) -> str | float | None:
    """The model keeps only its latest fit's option, so the result's own scale must bear it out."""
    scale, asked = float(result.scale), result.model.scaletype
    if scale == 1 and not has_dispersion(family_of(result.model.family)[0]):
        return None
    if isinstance(asked, float) and asked == scale:
        return scale
    for option, total in (("x2", "pearson_chi2"), ("dev", "deviance")):
        if math.isclose(getattr(result, total), scale * result.df_resid, rel_tol=SAME_SCALE):
            return option
    return scale if getattr(result, "converged", False) and scale > 0 else asked


class Discrete(Generalised):
    """Logit, Probit and Poisson from statsmodels.discrete."""

    observed = True

    @classmethod
    def options_of(cls, result: Any) -> Mapping[str, Any]:
        return covariance_options(result)

    def their_family(self) -> Any:
        if isinstance(self.model, BinaryModel):
            return their_families.Binomial(self.model.link, check_link=False)
        return their_families.Poisson()

    def arguments(self, held: Sequence[Array]) -> dict[str, Any]:
        return Exponential.arguments(self, held)
