"""A statsmodels regression as a `Regression`, and its submodels as statsmodels results."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ...design.accidents import refuse_misread
from ...design.design import Design, right_side
from ...errors import UnsupportedModelError
from ...families import Family
from ...kernels import Array
from ...kernels.objective import with_the_rest
from ...model.estimates import Estimates
from ...model.fit import Fit, estimates_of
from ...model.notes import ModelNote
from ...model.pickling import Picklable
from ...model.response import Extra, Response
from ...model.settings import Source, source_of
from ...model.spec import Likelihood
from ...model.terms import Column
from ...quiet import own_filters
from ...refit.batched import BatchRefitter
from ...refit.robust import Kept
from ...regression.data import ModelData, Submodel
from ...regression.regression import Regression
from .. import NO_LIKELIHOOD
from .families import ReadLink
from .reading import SOFTWARE, covariance_options, frame_of, opened, response_of
from .results import result_at

LEAST_DISPERSION = 1e-11  # statsmodels' estimate may be zero or below, at the Poisson limit
PENALISED_CLASSES = ("Regularized", "L1")  # how their names start, as they share no base


class Reader(Regression):
    """Reads a model, fitted or not. ``options`` are those of its ``fit`` that still matter."""

    software = SOFTWARE
    link: ReadLink
    logged: Sequence[int] = ()  # the parameters that we hold as logarithms

    def __init__(self, model: Any, options: Mapping[str, Any]) -> None:
        self.model, self.options = model, options
        self.origin = getattr(model, "origin", None)
        self.prepare()

    def prepare(self) -> None:
        """Set the link, and whatever else depends on the model."""

    def model_data(self) -> ModelData:
        """A model that has no family of ours sets its own spec and objective."""
        mean = Submodel(self.design, self.spec.link, self.shifts())
        return ModelData(self.response, self.spec.family, mean)

    @cached_property
    def data(self) -> ModelData:  # type: ignore[override]
        return self.model_data()

    def described_as(self, family: Family, **details: Any) -> ModelData:
        link, random = self.link, details.pop("random", ())
        mean = Submodel(self.design, link.kind, self.shifts(), random, custom_link=link.function)
        variant = link.variant + details.pop("variant", ())
        return ModelData(self.response, family, mean, variant=variant, **details)

    @property
    def link_name(self) -> str:
        return self.link.name

    def sources(self) -> Mapping[Extra, Source]:
        typed = self.origin.sources if self.origin else {}
        return {
            extra: typed.get(extra) or source_of(self.response, extra, values)
            for extra, values in self.named_values().items()
        }

    @classmethod
    def options_of(cls, result: Any) -> Mapping[str, Any]:
        return covariance_options(result)

    @classmethod
    def of(cls, result: Any) -> Self:
        """The reader of a plain result."""
        return cls(result.model, cls.options_of(result))

    @classmethod
    def read_penalised(cls, result: Any) -> Fit:
        raise UnsupportedModelError(NO_LIKELIHOOD[Likelihood.PENALISED])

    @classmethod
    def read(cls, result: Any) -> Fit:
        inner = opened(result)
        refuse_misread(inner.model)
        if type(inner).__name__.startswith(PENALISED_CLASSES):
            return cls.read_penalised(inner)
        reader = cls.of(inner)
        return reader.fit(reader.start(inner))

    def refitted(self, start: Array | None = None) -> Fit:
        """The maximum of an unfitted model, with a statsmodels result there."""
        fit = self.fit(start)
        fit.notes = tuple(note for note in fit.notes if note.code is not ModelNote.STOPPED_SHORT)
        refitter, estimates = fit.refitter, estimates_of(fit)
        if isinstance(refitter, BatchRefitter):  # statsmodels makes any other covariance from this
            estimates = replace(estimates, root=refitter.solution.root[0])
        rank = fit.k_parts.get("coefficients", 0)
        fit.result = result_at(self.model, *self.theirs(estimates), rank=rank, **self.options)
        return fit

    # Parameters

    def order(self, size: int) -> Array:
        """Where each of our parameters is among statsmodels'."""
        return np.arange(size)

    def start(self, result: Any) -> Array:
        theirs = np.asarray(result.params, dtype=float).ravel(order="F")
        start, logged = theirs[self.order(len(theirs))], list(self.logged)
        start[logged] = np.log(np.maximum(start[logged], LEAST_DISPERSION))
        return start

    def theirs(self, estimates: Estimates) -> tuple[Array, Array]:
        """The parameters and their covariance, as statsmodels lays them out."""
        parameters, root = estimates.parameters.copy(), estimates.root.copy()
        for at in self.logged:
            parameters[at] = np.exp(parameters[at])
            root[at] *= parameters[at]
        back = np.argsort(self.order(len(parameters)))
        return parameters[back], root[back] @ root[back].T

    # Data

    def kept(self, values: Any) -> Array:
        values = np.asarray(values, dtype=float)
        return values if self.keep is None else values[self.keep]

    @cached_property
    def design(self) -> Design:
        model, rows = self.model, len(self.model.endog)
        if model.exog is None or not np.size(model.exog):
            return Design(self.kept(np.empty((rows, 0))), [])
        matrix, data = self.kept(np.reshape(model.exog, (rows, -1))), model.data
        named = hasattr(data.orig_exog, "iloc")
        names = self.design_names(matrix.shape[1])
        return Design(
            matrix, names, getattr(data, spec_name(data), None), frame_of(model), not named
        )

    def design_names(self, width: int) -> Sequence[str]:
        return self.model.data.xnames[:width]

    @cached_property
    def response(self) -> Response:
        return self.response_with(self.kept(self.model.endog))

    def response_with(
        self, values: Array, extras: Mapping[Extra, Array] | None = None, **details: Any
    ) -> Response:
        if self.origin and self.origin.outcome:
            details["outcome"] = self.origin.outcome
        return response_of(self.model, values, self.keep, extras=extras or {}, **details)

    def shifts(self) -> dict[str, Array]:
        """The "offset" and the logged "exposure" of the fitted rows, where the model has them."""
        found = {name: getattr(self.model, name, None) for name in ("offset", "exposure")}
        return {
            name: self.kept(np.broadcast_to(values, len(self.model.endog)))
            for name, values in found.items()
            if values is not None and np.any(values)
        }

    def label(self) -> str:
        formula = getattr(self.model, "formula", None)
        return " ".join(formula.split()) if isinstance(formula, str) else super().label()

    # Submodels

    def endog(self) -> Any:
        """The kept rows' response, as the model's constructor takes it."""
        return pd.Series(self.response.values, self.response.rows, name=self.response.name)

    def arguments(self, held: Sequence[Array]) -> dict[str, Any]:
        """The constructor's other arguments, given each block's columns."""
        return {k: np.exp(v) if k == "exposure" else v for k, v in self.shifts().items()}

    def rebuilt(self, exog: pd.DataFrame, arguments: Mapping[str, Any]) -> Self | None:
        """The same kind of model on the kept rows; None if statsmodels cannot hold it."""
        try:
            with own_filters():
                warnings.simplefilter("ignore")  # of what the user has been warned of already
                model = type(self.model)(self.endog(), exog if exog.size else None, **arguments)
        except (ValueError, TypeError, AttributeError):
            if exog.size:
                raise
            return None
        if self.origin:
            model.origin = self.origin
        if isinstance(self.model.data, Picklable) and isinstance(self.model.data, type(model.data)):
            model.data.__class__ = type(self.model.data)  # which loads without running its formula
            vars(model).pop(spec_name(model.data), None)
        return type(self)(model, kept_options(self.options, self.keep))

    def submodel(self, columns: Array, start: Array) -> Fit | None:
        held, design = self.held_by_submodel(columns), self.design
        own = [design.columns[at] for at in np.flatnonzero(held[0])]
        arguments = self.arguments(held)
        if design.spec is not None and own:
            side = right_side(design, held[0], self.spec.implicit_intercept)
            whole = self.formula(columns)
            formula = whole if self.origin else f"{whole.partition('~')[0]}~ {side}"
            arguments |= {"formula": formula, spec_name(self.model.data): design.subset(own)}
        reader = self.rebuilt(self.frame_of(own), arguments)
        if reader is None or not len(columns[columns]) + self.n_extra:
            return None
        if "formula" in arguments:
            reader.model.formula = arguments["formula"]
            self._share_frame(reader.model.data)
        self.describe_data(reader.model.data, held)
        if self.origin:
            reader.model.origin = replace(self.origin, formula=self.formula(columns))
        reader = type(self)(reader.model, reader.options)  # which reads the model as it now is
        kept = with_the_rest(columns, len(start))
        return reader.refitted(start[kept])

    def _share_frame(self, data: Any) -> None:
        """So that a model of the kept rows can find those rows in the formula's data."""
        response, frame = self.response, self.design.frame
        if response.kept is None:
            data.frame, data.missing_row_idx = frame, response.dropped
        else:
            own = response.in_fitted_rows(frame)
            data.frame = frame if own is None else own

    def describe_data(self, data: Any, held: Sequence[Array]) -> None:
        """Give a submodel's data the formulas of any other equations."""

    def regrouped(self, columns: Sequence[Column]) -> Fit | None:
        whole = self.held_by_submodel(np.ones(len(self.columns), bool))
        reader = self.rebuilt(self.frame_of(columns), self.arguments(whole))
        return reader.refitted(None) if reader else None

    def frame_of(self, columns: Sequence[Column]) -> pd.DataFrame:
        rows = self.response.rows
        index = pd.RangeIndex(len(self.response.values)) if rows is None else rows
        return pd.DataFrame({column.name: column.values for column in columns}, index)


def spec_name(data: Any) -> str:
    return "model_spec" if hasattr(data, "model_spec") else "design_info"  # renamed in 0.15


def kept_options(options: Mapping[str, Any], keep: Kept) -> Mapping[str, Any]:
    """Options for a model of only the kept rows."""
    if keep is None or "cov_kwds" not in options:
        return options
    keywords = {
        name: np.asarray(value)[keep] if np.ndim(value) else value
        for name, value in options["cov_kwds"].items()
    }
    return {**options, "cov_kwds": keywords}
