"""A survey model as a regression whose rows are sites."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..design.design import right_side
from ..errors import UnsupportedModelError, choose, folded
from ..fitting.regression import FormulaRegression
from ..fitting.results import FittedModel, new_rows
from ..kernels import Array
from ..kernels.links import LOGIT
from ..kernels.objective import Solutions
from ..kernels.sums import arguments_of
from ..kernels.surveys import RepeatedSurveys
from ..model.fit import Fit
from ..model.origin import Origin
from ..model.protocols import NewData, Refitter
from ..model.spec import Form
from ..model.terms import Role
from ..regression.data import ModelData
from ..regression.observations import DensityObservations
from .bootstrap import ParametricBootstrap


class SurveyRegression(FormulaRegression):
    objective: RepeatedSurveys
    parameters: Array  # at the maximum

    @cached_property
    def kind(self) -> str:
        spec = self.spec
        if spec.form is Form.OCCUPANCY:
            return "single-season occupancy"
        return f"{spec.zeros.value} {spec.family.name} N-mixture".strip()

    def maximum(self, refitter: Refitter, start: Array | None) -> Solutions:
        solution = super().maximum(refitter, start)
        self.parameters = solution.parameters[0]
        return solution

    def facts(self, **changes: Any) -> dict[str, Any]:
        assert self.response.visits
        test = ParametricBootstrap(self.objective, self.parameters, self.response.visits)
        return super().facts(diagnostics=test, residuals=None, statistics=None, **changes)

    def observations(self, parameters: Array) -> VisitObservations:
        by_visit = replace(self.data, response=self.response.observed)
        return VisitObservations(by_visit, self.objective, parameters)

    def formula(self, columns: Array) -> str:
        assert self.data.detection
        state, *_, detection = self.held_by_submodel(columns)
        terms = " + ".join([right_side(self.design, state), *self.origin.unsearched])
        return f"~ {right_side(self.data.detection.design, detection)} ~ {terms}"

    def _refitted(self, data: ModelData, origin: Origin, start: Array | None) -> Fit:
        result = SurveyModel(SurveyRegression(data, origin, self.options), start)
        fit = result.as_fit()
        fit.result = result
        return fit


@dataclass(eq=False)
class VisitObservations(DensityObservations):
    """Each visit by itself has the state's family, with its mean thinned by detection."""

    objective: RepeatedSurveys

    def arguments(self, added: Array | float) -> list[Array]:
        objective, link = self.objective, self.data.mean.function
        arguments = [row[0] for row in arguments_of(objective.equations, self.parameters[None])]
        n_states, sites = len(objective.equations) - 1, objective.histories.sites
        state, *zero = (eta[sites] for eta in arguments[:n_states])
        logits, *extra = arguments[n_states:]
        return [link(link.inverse(state) * LOGIT.inverse(logits)), *zero, *extra]

    def simulate(self, nsim: int, generator: np.random.Generator, conditional: bool) -> Array:
        if conditional:
            raise UnsupportedModelError(
                "A survey model draws each site's state afresh. Leave conditional out."
            )
        return self.objective.simulate(self.parameters, nsim, generator)


class SurveyModel(FittedModel):
    """A `FittedModel` of repeated surveys.

    ``nobs`` is the number of sites. ``fittedvalues``, residuals and simulations have a row for
    each visit that was used.
    """

    def predict(  # type: ignore[override]
        self, exog: Any = None, *, part: str = "mean", which: str = "mean"
    ) -> pd.Series:
        """Predict occupancy or abundance, or the probability of detection.

        Parameters
        ----------
        exog : data frame or dict of columns, optional
            New rows, with the variables of that part. By default, the fitted sites or visits.
        part : {"mean", "detection"}
            The first may also be called ``"occupancy"`` or ``"abundance"``.
        which : {"mean", "linear"}
            The value, or its linear predictor.

        Returns
        -------
        Series

        Examples
        --------
        >>> import aicreport as ar
        >>> y = ["seen1", "seen2", "seen3"]
        >>> (fit,) = ar.fit_occupancy("~ 1 ~ forest", ar.datasets.crossbill(), y=y).values()
        >>> fit.predict({"forest": [10, 90]}).round(2).tolist()
        [0.2, 0.71]
        """
        regression, estimates = self.regression, self._estimates
        named = "mean" if folded(part) == regression.spec.state else part
        detection = choose("part", named, ("mean", "detection")) == "detection"
        fitted = regression.response.observed if detection else regression.response
        new = NewData(
            fitted.frame if exog is None else new_rows(exog),
            "link" if choose("which", which, ("mean", "linear")) == "linear" else "response",
            part=Role.DETECTION if detection else Role.MEAN,
        )
        values = regression.predictor().predict(new, estimates.parameters[None]).estimate[0]
        return pd.Series(values, new.frame.index)

    @cached_property
    def _counterpart(self) -> Any:
        raise UnsupportedModelError(f"statsmodels has no {self.regression.kind} model.")
