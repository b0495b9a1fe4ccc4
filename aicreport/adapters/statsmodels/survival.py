"""Cox regression and conditional logit, whose likelihoods condition on risk sets."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ... import families
from ...errors import AicReportError
from ...kernels import Array, survival
from ...model.response import Extra, Response, codes_of
from ...model.spec import Form, Likelihood, Link, Spec
from ...refit.robust import cox_options
from ...regression.data import ModelData
from .families import ReadLink
from .reader import Reader


class CoxReader(Reader):
    link = ReadLink.of(Link.LOG_HAZARD)

    @classmethod
    def options_of(cls, result: Any) -> Mapping[str, Any]:
        groups = getattr(result, "groups", result.model.groups)  # 0.14 keeps them on the model
        return {} if groups is None else {"groups": groups}

    def prepare(self) -> None:
        self.options = cox_options(self.options, len(self.model.endog))

    def model_data(self) -> ModelData:
        return self.described_as(families.COX, efron=self.model.ties == "efron", closed=True)

    def named_values(self) -> dict[Extra, Array]:
        strata = {} if self.model.strata is None else {Extra.STRATA: self.model.strata}
        return super().named_values() | strata

    @cached_property
    def response(self) -> Response:
        model = self.model
        extras = {Extra.CENSORING: np.asarray(model.status, dtype=float)}
        if len(odd := np.setdiff1d(extras[Extra.CENSORING], (0, 1))):
            raise AicReportError(
                f"its status holds {odd[0]:g}, but statsmodels takes only 1 for an event and 0 for "
                "censoring. Recode it, or use fit_models with Surv(time, status)."
            )
        if model.entry is not None and np.any(model.entry):
            extras[Extra.ENTRY] = np.asarray(model.entry, dtype=float)
        if model.strata is not None:
            extras[Extra.STRATA] = codes_of(model.strata)
        return self.response_with(model.endog, extras)

    def arguments(self, held: Sequence[Array]) -> dict[str, Any]:
        names = ("status", "entry", "strata", "ties")
        return super().arguments(held) | {name: getattr(self.model, name) for name in names}


class ConditionalLogitReader(Reader):
    kind = "conditional logistic regression"
    spec = Spec(families.CONDITIONAL_LOGIT, Link.LOGIT, Form.REGRESSION, Likelihood.CONDITIONAL)

    @cached_property
    def response(self) -> Response:
        sets = codes_of(self.model.groups)
        return self.response_with(
            self.model.endog, {Extra.SETS: sets}, categorical=True, clusters=sets
        )

    @cached_property
    def objective(self) -> survival.ConditionalLogit:
        response = self.response
        return survival.ConditionalLogit(
            response.values, response.extras[Extra.SETS], [self.data.mean.equation]
        )

    def named_values(self) -> dict[Extra, Array]:
        return {Extra.SETS: self.model.groups}

    def nobs(self) -> float:
        return self.response.values.sum()  # R counts the events of sets that hold only events too

    def arguments(self, held: Sequence[Array]) -> dict[str, Any]:
        return super().arguments(held) | {"groups": self.response.clusters}
