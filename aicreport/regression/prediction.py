"""Predictions from linear predictors, with their gradients."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np
import pandas as pd

from ..design.newdata import numeric_column
from ..errors import AicReportError
from ..kernels import Array
from ..kernels.differences import slopes_along
from ..kernels.least_squares import lengths_of, null_directions
from ..kernels.links import IDENTITY, LOG, LinkFunction
from ..kernels.mixed.gaussian import GaussianMixed
from ..kernels.objective import Objective
from ..kernels.rows import RowModel
from ..model.fit import lacks
from ..model.origin import Offset
from ..model.protocols import Aliasing, NewData, Prediction, Shift, UsedShift
from ..model.response import Extra, Response
from ..model.spec import Spec, Zeros
from ..model.terms import Role
from .data import Submodel

SAME_VALUES = 1e-10  # a log and its inverse lose only the last few digits
OfPredictors = Callable[[Sequence[Array], Array], Array]  # and of the extra parameters


@dataclass(eq=False)
class Shifts:
    """A model's offset and logged exposure, and how new data supply them."""

    fitted: Mapping[str, Array]
    response: Response
    offsets: Sequence[Offset] = ()  # those of the formula

    def total(self, new: NewData) -> Array:
        return sum((self._one(name, new) for name in self.fitted), np.zeros(len(new.frame)))

    def _one(self, name: str, new: NewData) -> Array:
        given, logged = getattr(new, name), name == "exposure"
        if given is None and "exposure" not in self.fitted and new.exposure is not None:
            given, logged = new.exposure, True
        column = ""
        if given is None:
            column, given, logged = self._default(name, new)
        if isinstance(given, str):
            column, given = given, numeric_column(new.frame, given)
        values = np.asarray(given, dtype=float)
        valid = np.isfinite(values) & ((values > 0) | (not logged))
        if values.shape not in ((), (len(new.frame),)) or not valid.all():
            raise AicReportError(
                f"{name}= must be a column name, or a finite number for each row of newdata; "
                "an exposure must be positive."
            )
        if not (self.offsets and name == "offset" and new.offset is None and not logged):
            new.shifts[name] = UsedShift(column, values, logged)
        return np.log(values) if logged else values

    def source(self, name: str) -> tuple[str, bool] | None:
        """The column of the fitted data that a shift came from, and whether it was logged."""
        return next(iter(self._sources(name, self.response.frame)), None)

    def _sources(self, name: str, frame: pd.DataFrame | None) -> list[tuple[str, bool]]:
        found = []
        for column in () if frame is None else frame.columns.unique():
            cells = self.response.column(column)
            if cells is None or cells.ndim > 1 or not pd.api.types.is_numeric_dtype(cells):
                continue
            values = cells.to_numpy(dtype=float, na_value=np.nan)
            known = ~np.isnan(values)  # the user may have dropped rows since
            for logged, target in ((False, self.fitted[name]), (True, np.exp(self.fitted[name]))):
                if known.any() and np.allclose(values[known], target[known], SAME_VALUES, 0):
                    found.append((column, logged))
        return found

    def _default(self, name: str, new: NewData) -> tuple[str, Shift, bool]:
        """The column's name, the column or its value, and whether that is to be logged."""
        if name == "offset" and self.offsets:
            return "", sum(offset.values(new.frame) for offset in self.offsets), False
        if found := self._sources(name, new.frame):
            return found[0][0], *found[0]
        if name in new.frame.columns:
            return name, name, name == "exposure"
        if new.typical:
            column, logged = self.source(name) or ("", name == "exposure")
            fitted = np.exp(self.fitted[name]) if logged else self.fitted[name]
            return column, np.average(fitted, weights=self.response.counts), logged
        raise AicReportError(
            f"it was fitted with an {name}, which newdata lacks. Add its column to newdata, or "
            f"pass {name}= as a column name or as values."
        )


@dataclass(eq=False)
class RegressionPredictor:
    objective: Callable[[], Objective]  # which only a model without a link needs
    submodels: Sequence[Submodel]
    shifts: Shifts
    spec: Spec
    may_alias: bool = True  # constraints and penalties can settle collinear columns

    @property
    def link(self) -> LinkFunction | None:
        """Where the mean is its inverse at the first predictor."""
        plain = self.spec.zeros is Zeros.ORDINARY and not self.spec.categorical
        return self.submodels[0].function if plain else None

    def predict(self, new: NewData, parameters: Array) -> Prediction:
        if new.times is not None:
            raise lacks("survival curve", "Leave times out, or pass survival models.")
        if new.part is not Role.MEAN:
            return self._other_part(new, parameters)
        if new.scale != "link" and self.spec.counts_events:
            raise lacks(
                "mean response, as it has no intercept",
                "Use scale='link', which is relative to predictors of zero, or times= for a Cox "
                "model's survival.",
            )
        if new.scale == "link" and self.submodels[0].part.role is Role.CATEGORY:
            return self.through(lambda etas, _: np.stack(etas, -1), new, parameters)
        if new.scale == "link" or self.link is not None:
            return self._through_link(0, new, parameters)
        return self.through(self.objective().mean, new, parameters)

    def _other_part(self, new: NewData, parameters: Array) -> Prediction:
        """A model without a formula for that part has no extra zeros, and one dispersion."""
        roles = [submodel.part.role for submodel in self.submodels]
        if new.part in roles:
            return self._through_link(roles.index(new.part), new, parameters)
        if new.part is Role.ZERO and Role.HURDLE in roles and new.scale != "link":
            return self.through(self._zero_share, new, parameters)
        constant = np.ones((len(parameters), len(new.pooled(np.ones(len(new.frame))))))
        gradient = np.zeros((*constant.shape, parameters.shape[1]))
        if new.part is Role.ZERO and new.scale != "link":
            return Prediction(0 * constant, gradient, pooled=True)
        dispersion, slot = self.spec.family.dispersion, self._starts[-1]
        if new.part is not Role.DISPERSION or dispersion is None or slot == parameters.shape[1]:
            raise lacks(
                f"{new.part.name.lower()} part on that scale",
                "Average only the models that have one: table.subset(names=[...]).",
            )
        gradient[..., slot] = 1 / dispersion.factor
        argument, objective = parameters[:, slot, None], self.objective()
        if isinstance(objective, GaussianMixed):  # whose variance is that of the mean weight
            argument = argument + np.log(objective.weights.mean())
        eta = constant * argument / dispersion.factor
        return _inverted(Prediction(eta, gradient, pooled=True), LOG, new)

    def _zero_share(self, predictors: Sequence[Array], extra: Array) -> Array:
        objective = self.objective()
        assert isinstance(objective, RowModel)
        arguments = [*predictors, *extra.T[..., None]]
        return objective.density.cdf(np.zeros(predictors[0].shape[1]), arguments)[1]

    def _through_link(self, position: int, new: NewData, parameters: Array) -> Prediction:
        """One linear predictor, or the inverse of its link."""
        submodel = self.submodels[position]
        (matrix,), aliasing = self.designs(new, [submodel])
        slots = slice(*self._starts[position : position + 2])
        eta = parameters[:, slots] @ matrix.T + (self.shift(new) if position == 0 else 0.0)
        gradient = np.zeros((*eta.shape, parameters.shape[1]))
        gradient[..., slots] = matrix
        linear = Prediction(eta, gradient, pooled=True, aliasing=aliasing)
        return _inverted(linear, submodel.function, new)

    def through(self, function: OfPredictors, new: NewData, parameters: Array) -> Prediction:
        """The chain rule, with a difference for each predictor and each extra parameter."""
        needed = [each for each in self.submodels if each.part.role is not Role.DETECTION]
        designs, aliasing = self.designs(new, needed)
        rows = len(designs[0])
        designs += [np.zeros((rows, len(s.design.names))) for s in self.submodels[len(needed) :]]
        matrices = self._as_equations(designs)
        *blocks, extra = np.split(parameters, self._starts[1:], axis=1)
        etas = [block @ matrix.T for block, matrix in zip(blocks, matrices, strict=True)]
        etas[0] = etas[0] + self.shift(new)

        def mean(step: Array) -> Array:
            moved = [eta + each for eta, each in zip(etas, step, strict=False)]
            found = function(moved, extra + step[len(etas) :])
            return found.reshape(*etas[0].shape, -1)

        size = len(etas) + extra.shape[1]
        by_argument = slopes_along(mean, np.zeros(size), np.eye(size))
        slopes = [by_argument[..., at, None] for at in range(size)]
        for at, matrix in enumerate(matrices):
            slopes[at] = slopes[at] * matrix[:, None]
        estimate = mean(np.zeros(size)).reshape(len(parameters), -1)
        gradient = np.concatenate(slopes, -1).reshape(*estimate.shape, -1)
        return Prediction(estimate, gradient, pooled=True, aliasing=aliasing)

    def shift(self, new: NewData) -> Array:
        """The main equation's offset."""
        return new.pooled(self.shifts.total(new))

    def matrices(self, new: NewData) -> list[Array]:
        """The designs of all the submodels, scaled as their equations are."""
        return self._as_equations(self.designs(new, self.submodels)[0])

    def _as_equations(self, designs: Sequence[Array]) -> list[Array]:
        pairs = zip(designs, self.submodels, strict=True)
        return [matrix * submodel.factor for matrix, submodel in pairs]

    def designs(
        self, new: NewData, submodels: Sequence[Submodel]
    ) -> tuple[list[Array], Aliasing | None]:
        """The new rows of some submodels' designs, and what the fitted rows leave open."""
        matrices, collinear = [], []
        for submodel in submodels:
            prefix, design = submodel.part.prefix, submodel.design
            unused = {name for name in design.names if prefix + name in new.unused}
            matrices.append(new.pooled(design.build(new, unused)))
            if self.may_alias:
                used = ~np.isin(design.names, list(unused))
                collinear.append(self._aliasing(design.matrix[:, used], matrices[-1][:, used]))
        aliasing = _side_by_side([each for each in collinear if len(each.within)])
        if new.strict and aliasing is not None and aliasing.unidentified().any():
            raise AicReportError(
                "its predictors are collinear, and newdata breaks that pattern, so the "
                "prediction is not identified. Drop the redundant term."
            )
        return matrices, aliasing

    def _aliasing(self, fitted: Array, matrix: Array) -> Aliasing:
        if self.spec.implicit_intercept:
            fitted, matrix = (np.column_stack([np.ones(len(x)), x]) for x in (fitted, matrix))
        lengths, directions = lengths_of(fitted), null_directions(fitted)
        extras = self.shifts.response.extras
        strata = extras.get(Extra.STRATA, extras.get(Extra.SETS))
        if strata is None or not self.spec.counts_events:
            return Aliasing(matrix / lengths, directions, directions)
        _, firsts, codes = np.unique(strata, return_index=True, return_inverse=True)
        changes = (fitted - fitted[firsts][codes]) / lengths
        within = null_directions(changes) / lengths_of(changes)
        return Aliasing(matrix / lengths, directions, within / lengths_of(within.T)[:, None])

    @cached_property
    def _starts(self) -> list[int]:
        """Where each submodel's parameters start, and then the extra ones."""
        return [0, *accumulate(len(submodel.design.names) for submodel in self.submodels)]


def _inverted(linear: Prediction, link: LinkFunction, new: NewData) -> Prediction:
    if new.scale == "link" or link is IDENTITY:
        return linear
    eta, gradient = linear.estimate, linear.gradient
    assert gradient is not None
    gradient *= link.inverse_deriv(eta)[..., None]
    return linear._replace(estimate=link.inverse(eta))


def _side_by_side(parts: Sequence[Aliasing]) -> Aliasing | None:
    if len(parts) < 2:
        return parts[0] if parts else None
    from scipy.linalg import block_diag

    rows, directions, within = zip(*parts, strict=True)
    return Aliasing(np.hstack(rows), block_diag(*directions), block_diag(*within))
