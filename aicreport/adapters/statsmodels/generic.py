"""A likelihood that the user wrote."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ... import families
from ...errors import FailedFitError
from ...kernels import Array
from ...kernels.differences import STEP, jacobian
from ...kernels.numerical import curvature, height, local_maximum
from ...kernels.objective import Solutions, with_the_rest
from ...model.estimates import inverse_root, one_solution
from ...model.fit import lacks
from ...model.names import column_named
from ...model.protocols import NewData, Prediction, Predictor, Refitter, Rows, Structure
from ...model.response import is_whole
from ...model.spec import Form, Likelihood, Link, Measure, Spec
from ...model.terms import Column
from ...quiet import quietly
from ...refit.single import SingleRefitter
from .reader import Reader

SAME_MODEL = 1e-8  # in log-likelihood, between a model and one rebuilt from its arrays


class Generic(Reader):
    """Its first parameters are taken for the coefficients of its design, if there are enough."""

    kind = "maximum-likelihood"
    found: Solutions

    def prepare(self) -> None:
        # Whole numbers could be counts or rounded measurements; only the author knows.
        measure = Measure.UNKNOWN if is_whole(self.response.values) else Measure.DENSITY
        own = (("class", type(self.model).__qualname__),)
        self.spec = Spec(
            families.OTHER, Link.OTHER, Form.REGRESSION, Likelihood.FULL, measure, variant=own
        )

    def design_names(self, width: int) -> Sequence[str]:
        names = list(self.model.data.xnames or ())[:width]
        return names + [f"x{at}" for at in range(len(names), width)]

    @property
    def size(self) -> int:
        return self.found.parameters.shape[1]

    @property
    def n_extra(self) -> int:
        return self.size - len(self.design.names)

    @cached_property
    def columns(self) -> list[Column]:
        if self.n_extra >= 0:
            return self.design.columns
        return [column_named(f"par{at}") for at in range(self.size)]

    def refitter(self, start: Array | None) -> Refitter:
        if start is None:
            with quietly():
                start = np.asarray(self.model.fit(disp=0).params, dtype=float)
        self.found = self.maximised(start)
        refitter = SingleRefitter(self._refitted, len(self.columns), self.size)
        refitter.searchable = refitter.resamplable = self.n_extra >= 0 and self._rebuilds()
        return refitter

    def maximum(self, refitter: Refitter, start: Array | None) -> Solutions:
        return self.found

    def maximised(self, start: Array) -> Solutions:
        gain, point = local_maximum(self.model.loglike, start)
        root, unknown = inverse_root(curvature(self.model.loglike, point))
        found = one_solution(height(self.model.loglike, point), len(point), point, root, unknown)
        if self.covariance is not None:
            rows: Any = BlackBox(self.model, root)
            found = found._replace(root=self.covariance.roots(rows, found))
        return found._replace(gain=np.array([gain]))

    def _model_of(self, columns: Array, rows: Array | None) -> Any:
        drawn = slice(None) if rows is None else rows
        shifts = {name: values[drawn] for name, values in self.arguments([columns]).items()}
        exog = self.design.matrix[drawn][:, columns]
        try:
            with quietly():
                return type(self.model)(
                    self.model.endog[drawn], exog if exog.size else None, **shifts
                )
        except (ValueError, TypeError, AttributeError) as error:
            raise FailedFitError(f"its class could not set it up ({error}).") from error

    def _rebuilds(self) -> bool:
        """Whether its class, given only the data, makes the same likelihood."""
        try:
            model = self._model_of(np.ones(len(self.columns), bool), None)
        except FailedFitError:
            return False
        return (
            abs(height(model.loglike, self.found.parameters[0]) - self.found.loglik[0]) < SAME_MODEL
        )

    def _refitted(self, columns: Array, rows: Array | None) -> Solutions:
        kept = with_the_rest(columns, self.size)
        reader = type(self)(self._model_of(columns, rows), self.options if rows is None else {})
        return reader.maximised(self.found.parameters[0, kept])

    def k_parts(self, found: Solutions) -> Mapping[str, float]:
        return {"estimated parameters of the likelihood": self.size}

    def label(self) -> str:
        return super().label() if self.design.names else type(self.model).__name__

    def predictor(self) -> Predictor:
        return OwnPredictions(self)

    def rows(self) -> Rows | None:
        return BlackBox(self.model, self.found.root[0])

    def observations(self, parameters: Array) -> None:
        return None

    def residuals(self) -> None:
        return None

    def statistics(self) -> None:
        return None

    def structure(self) -> Structure | None:
        return super().structure() if self.n_extra >= 0 else None

    def setting(self) -> Hashable:
        return None

    def other_parameters(self) -> Sequence[Hashable]:
        return range(self.n_extra)


def _jacobian(function: Callable[[Array], Array], point: Array, root: Array) -> Array:
    spread = np.linalg.norm(root, axis=1)
    return jacobian(function, point, np.where(spread > 0, spread, np.abs(point) + STEP))


@dataclass(eq=False)
class BlackBox:
    model: Any
    root: Array

    def _rows(self, point: Array) -> Array:
        try:
            return np.asarray(self.model.loglikeobs(point))
        except (AttributeError, NotImplementedError):
            raise lacks(
                "log-likelihood for each row", "Define loglikeobs or nloglikeobs."
            ) from None

    def pointwise(self, parameters: Array) -> Array:
        return np.array([self._rows(point) for point in parameters])

    def derivatives(self, parameters: Array) -> tuple[Array, Array]:
        return _jacobian(self._rows, parameters, self.root), curvature(
            self.model.loglike, parameters
        )


@dataclass(eq=False)
class OwnPredictions:
    reader: Generic

    def predict(self, new: NewData, parameters: Array) -> Prediction:
        if new.scale == "link":
            raise lacks("single linear predictor", "Use scale='response'.")
        design = new.pooled(self.reader.design.build(new, new.unused))
        root = self.reader.found.root[0]

        def mean(point: Array) -> Array:
            return np.asarray(self.reader.model.predict(point, design), dtype=float)

        try:
            estimate = np.array([mean(point) for point in parameters])
        except NotImplementedError:
            raise lacks("predictions", "Define predict(params, exog) on its class.") from None
        gradient = np.array([_jacobian(mean, point, root) for point in parameters])
        return Prediction(estimate, gradient, pooled=True)
