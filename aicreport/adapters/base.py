"""What every statsmodels adapter shares."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..errors import UnsupportedModelError
from ..fit import Fit, Response
from ..kernels import Array
from ..source import Source
from . import unwrapped


class Adapter(Source):
    """Reads a statsmodels result. It never uses the result's own llf, aic or bic."""

    kind = ""
    likelihood = "full"
    measure = "density"
    family = ""
    unit = "observations"
    differencing = ""
    keep: Any = slice(None)  # the rows that carry information
    notes: tuple[str, ...] = ()

    def __init__(self, result: Any) -> None:
        self.original = result
        self.result = unwrapped(result)
        if not hasattr(self.result, "params") or not hasattr(self.result, "model"):
            raise UnsupportedModelError("it has not been fitted. Pass the result of .fit().")
        self.model = self.result.model
        if self.model.endog is None:
            raise UnsupportedModelError(
                "its data were removed (remove_data), so its likelihood and rows cannot be "
                "checked. Refit it, or describe it as Fit(loglik=, k=, nobs=)."
            )
        self.prepare()

    def prepare(self) -> None:
        """Set the attributes that depend on the result."""

    def maximum(self) -> tuple[float, Mapping[str, float]]:
        """The log-likelihood, checked to be at its maximum, and the parts of K."""
        raise NotImplementedError

    def fit(self) -> Fit:
        loglik, parts = self.maximum()
        response = self.response()
        return Fit(
            loglik=float(loglik),
            k=sum(parts.values()),
            k_parts={part: count for part, count in parts.items() if count},
            nobs=self.nobs(response),
            kind=self.kind,
            label=self.label(),
            likelihood=self.likelihood,
            measure=self.measure,
            family=self.family,
            unit=self.unit,
            differencing=self.differencing,
            response=response,
            notes=self.notes,
            software="statsmodels",
            result=self.original,
            source=self,
        )

    def label(self) -> str:
        return self.kind

    def nobs(self, response: Response) -> float:
        return len(response.values)

    def outcome(self) -> Array:
        return self.model.endog[self.keep]

    def extras(self) -> Mapping[str, Array]:
        return {}

    def is_categorical(self) -> bool:
        return False

    def row_labels(self) -> Any:
        data = self.model.data
        for original in (data.orig_endog, data.orig_exog):
            if isinstance(original, (pd.DataFrame, pd.Series)):
                return self.kept(original.index)
        return None

    def kept(self, rows: Any) -> Any:
        return rows if self.keep is Adapter.keep else rows[self.keep]

    def response(self) -> Response:
        name = self.model.endog_names
        return Response(
            np.asarray(self.outcome(), dtype=float),
            name if isinstance(name, str) else str(name[0]),
            self.row_labels(),
            getattr(self.model.data, "frame", None),
            self.is_categorical(),
            self.extras(),
            getattr(self.model.data, "missing_row_idx", ()),
        )

    def optimiser_content(self) -> bool:
        """Whether the optimiser reported convergence."""
        report = getattr(self.original, "mle_retvals", None) or {}
        return bool(np.all(report.get("converged", getattr(self.result, "converged", False))))


def codes_of(labels: Any) -> Array:
    """Number labels in sorted order, so that the order of the rows does not matter."""
    return np.unique(np.asarray(labels), return_inverse=True)[1]


def is_whole(values: Array) -> bool:
    return bool(np.all(np.abs(values - np.round(values)) <= 1e-6))


def require_counts(values: Array) -> None:
    if not is_whole(values) or np.any(values < 0):
        raise UnsupportedModelError(
            "its response is not a count, so the fit is a quasi-likelihood. Model the counts "
            "with exposure=, or use a Gamma or Tweedie family."
        )
