"""How to fit a model again. Unlike a result with a formula, a recipe can go to another process."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import AicReportError, FailedFitError, UnsupportedModelError
from ..fit import Fit
from ..kernels import Array
from . import read


@dataclass(eq=False)
class Recipe:
    model_class: Any
    endog: Array
    exog: Array
    options: dict[str, Any]  # for the constructor; an array has a value for each row
    attempts: Sequence[Mapping[str, Any]]  # for fit(), tried in turn
    clusters: Array | None = None  # for each row, the group that a bootstrap draws whole

    def with_start(self, start: Array) -> Recipe:
        """Also try these estimates as a start, if every other attempt fails."""
        return replace(self, attempts=[*self.attempts, {**self.attempts[0], "start_params": start}])

    def with_columns(self, included: Array) -> Fit:
        return self.fit(self.endog, self.exog[:, included], self.options)

    def with_rows(self, counts: Array) -> Fit:
        """Refit on a resample, given how often each row was drawn."""
        if "freq_weights" in self.options:
            raise UnsupportedModelError("This model's frequency weights cannot be resampled.")
        counts = counts.astype(int)
        rows = np.repeat(np.arange(len(counts)), counts)
        options = {
            name: value[rows] if isinstance(value, np.ndarray) else value
            for name, value in self.options.items()
        }
        if self.clusters is not None:
            # Each copy of a group that was drawn again is a group of its own.
            copies = np.arange(len(rows)) - np.repeat(np.cumsum(counts) - counts, counts)
            pairs = np.column_stack([self.clusters[rows], copies])
            drawn, groups = np.unique(pairs, axis=0, return_inverse=True)
            options |= self.regrouped(drawn[:, 0]) | {"groups": groups.ravel()}
        return self.fit(self.endog[rows], self.exog[rows], options)

    def regrouped(self, drawn: Array) -> dict[str, Any]:
        """Options that are stored by group, for these original groups."""
        return {}

    def fit(self, endog: Any, exog: Any, options: Mapping[str, Any]) -> Fit:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                model = self.model_class(endog, exog if exog.shape[1] else None, **options)
            except (ValueError, TypeError, AttributeError) as error:
                cause = "no convergence" if exog.shape[1] else "no coefficients"
                raise FailedFitError(
                    f"statsmodels could not set it up ({error}).", cause
                ) from error
        return fit_to_maximum(model, self.attempts_for(model))

    def attempts_for(self, model: Any) -> Sequence[Mapping[str, Any]]:
        return self.attempts


def fit_to_maximum(model: Any, attempts: Iterable[Mapping[str, Any]]) -> Fit:
    """Fit a model in each way in turn, until one reaches the maximum."""
    failures = []
    for options in attempts:
        try:
            # Recorded, because statsmodels turns its own warnings back on.
            with warnings.catch_warnings(record=True), np.errstate(all="ignore"):
                warnings.simplefilter("ignore")
                return read(model.fit(**options))
        except FailedFitError as error:
            if error.cause != "no convergence":
                raise
            failures.append(error)
        except AicReportError:
            raise
        except (np.linalg.LinAlgError, ValueError, OverflowError) as error:
            failures.append(
                FailedFitError(
                    f"statsmodels could not fit it ({error}). Simplify it or rescale its variables."
                )
            )
    raise failures[0]
