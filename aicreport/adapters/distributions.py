"""A family of scipy.stats, fitted to a sample by maximum likelihood."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .. import families
from ..errors import FailedFitError, UnsupportedModelError
from ..kernels import Array
from ..kernels.numerical import is_peak, local_maximum, row_derivatives
from ..kernels.objective import Solutions
from ..model.estimates import Estimates
from ..model.fit import Fit
from ..model.notes import Note
from ..model.protocols import Structure
from ..model.response import Response, is_whole
from ..model.settings import Settings
from ..model.spec import Form, Likelihood, Measure, Spec
from ..quiet import quietly
from ..refit.single import SingleRefitter

NEAR_ENOUGH = 1e-4  # a rise in log-likelihood that no table shows
TOUCHING = 1e-6  # of the sample's SD: an end of the support that has run into the data
BELOW = 0.1  # of the SD: how far under the least value a location starts
FLAT = 1e-3  # a log-density that changes less than this near an end is finite there
LARGEST = 16.0  # a log or logit; beyond it, rounding spoils log-gamma functions
FAMILIES = {"poisson": families.POISSON, "nbinom": families.NEGATIVE_BINOMIAL}
# Families that reduce to another at some value of their shapes.
SPECIAL_CASES = {"gamma": "expon", "weibull_min": "expon", "gennorm": "norm", "nbinom": "poisson"}


def is_discrete(family: Any) -> bool:
    return hasattr(family, "logpmf")


def parameter_names(family: Any) -> list[str]:
    shapes = [name.strip() for name in (family.shapes or "").split(",") if name.strip()]
    return [*shapes, "loc"] if is_discrete(family) else [*shapes, "loc", "scale"]


class DistributionFit(Fit):
    """A `Fit` with every parameter in ``params``, and the frozen ``distribution``."""

    family: Any
    values: Array

    @property
    def distribution(self) -> Any:
        return self.family(*self.values)

    @property
    def params(self) -> pd.Series:
        return pd.Series(self.values, parameter_names(self.family))


@dataclass(eq=False)
class Sample:
    """``fixed`` gives the parameters that are not estimated, by name."""

    family: Any
    response: Response
    fixed: Mapping[str, float]

    def __post_init__(self) -> None:
        self.x, self.names = self.response.values, parameter_names(self.family)
        self.discrete = is_discrete(self.family)
        self.free = np.array([name not in self.fixed for name in self.names])
        self.given = np.array([self.fixed.get(name, np.nan) for name in self.names], dtype=float)

    def whole(self, free: Array) -> Array:
        values = self.given.copy()
        values[self.free] = free
        return values

    def logs(self, values: Array, x: Array | None = None) -> Array:
        function = self.family.logpmf if self.discrete else self.family.logpdf
        return function(self.x if x is None else x, *values)

    def fitted(
        self, start: Array | None = None, notes: tuple[Note, ...] = (), label: str = ""
    ) -> DistributionFit:
        with quietly():
            try:
                values, loglik = self._bounded_maximum(start)
            except FailedFitError:
                if "loc" in self.fixed or self.family.a != 0:
                    raise
                values, loglik = self._bounded_maximum(self._from_below())
        size, name = int(self.free.sum()), self.family.name
        measure = Measure.MASS if self.discrete else Measure.DENSITY
        fit = DistributionFit(
            loglik=loglik,
            k=size,
            k_parts={"distribution parameters": size},
            nobs=len(self.x),
            kind="distribution",
            label=label or name,
            spec=Spec(
                FAMILIES.get(name, families.OTHER),
                form=Form.DISTRIBUTION,
                likelihood=Likelihood.FULL,
                measure=measure,
            ),
            response=self.response,
            notes=notes,
            software="scipy",
            estimates=lambda: self._estimates(values[self.free]),
            refitter=lambda: self._refitter(values),
            rows=self,
            settings=Settings(fixed=self.fixed),
            structure=self._structure,
        )
        fit.family, fit.values = self.family, values
        return fit

    # The maximum

    def _bounded_maximum(self, start: Array | None) -> tuple[Array, float]:
        values = self.maximum(start)
        loglik = float(self.logs(values).sum())
        self._require_bounded(values, loglik)
        return values, loglik

    def _from_below(self) -> Array:
        """A start whose support holds the data. SciPy's, from the moments, may not."""
        loc = self.x.min() - BELOW * self.x.std()
        return replace(self, fixed={**self.fixed, "loc": loc}).maximum(None)

    def maximum(self, start: Array | None) -> Array:
        if self.discrete and not is_whole(self.x):
            raise UnsupportedModelError(
                "it is a distribution of whole numbers, and the data are not whole. Use a "
                "continuous family."
            )
        if not self.free.any():
            return self.given
        if self.family.a >= 0 and self.x.min() < self.fixed.get("loc", -math.inf):
            raise self._outside()
        return self._discrete(start) if self.discrete else self._continuous(start)

    def _continuous(self, start: Array | None) -> Array:
        """SciPy's own fit, in standard units, where its starts and tolerances make sense."""
        origin = self.fixed.get("loc", self.x.mean())
        unit = self.fixed.get("scale") or math.sqrt(np.mean((self.x - origin) ** 2))
        options = {f"f{name}": value for name, value in self.fixed.items()}
        options |= {f"f{k}": v for k, v in (("loc", 0), ("scale", 1)) if k in self.fixed}
        guess = None
        if start is not None:
            guess = np.append(start[:-2], [(start[-2] - origin) / unit, start[-1] / unit])[
                self.free
            ]
        try:
            *shapes, loc, scale = self.family.fit(
                (self.x - origin) / unit, optimizer=_optimiser(guess), **options
            )
        except FailedFitError:
            raise self._unbounded() from None
        except (RuntimeError, ValueError) as error:
            raise self._outside() from error
        values = np.array([*shapes, origin + unit * loc, unit * scale])
        return self._holding_the_data(values) if self.free[-2:].any() else values

    def _holding_the_data(self, values: Array) -> Array:
        """Rounding may have moved an end of the support just past the value that it lay on."""
        low = self.family.support(*values)[0]
        slack = 4 * np.spacing(np.abs(self.x).max())
        if self.free[-2] and 0 < low - self.x.min() < TOUCHING * values[-1] + slack:
            values[-2] -= low - self.x.min() + slack
        high = self.family.support(*values)[1]
        if self.free[-1] and 0 <= self.x.max() - high < TOUCHING * values[-1] + 2 * slack:
            values[-1] += self.x.max() - high + slack
        return values

    def _discrete(self, start: Array | None) -> Array:
        seen, counts = np.unique(self.x, return_counts=True)
        if start is None:
            size = abs(self.x.mean() - self.fixed.get("loc", 0)) + 0.01
            options = [0.5, 0.05, 0.95, 1.5, 10.5, size, 1 / (1 + size)]
            trials = np.tile(self.given, (len(options) ** self.free.sum(), 1))
            trials[:, self.free] = list(itertools.product(options, repeat=self.free.sum()))
            levels = np.nan_to_num(
                self.logs(trials.T[..., None], seen) @ counts, nan=-np.inf, neginf=-np.inf
            )
            if not np.isfinite(levels.max()):
                raise self._outside()
            start = trials[levels.argmax()]
        lift, lower = self._ranges(start)
        point = local_maximum(
            lambda at: float(self.logs(self.whole(lower(at)), seen) @ counts), lift
        )[1]
        return self.whole(lower(point))

    def _ranges(self, start: Array) -> tuple[Array, Callable[[Array], Array]]:
        """Probabilities as logits and the rest as logs, so that limits are reached."""
        probes = start + 2 * np.eye(len(start))[self.free]
        shares = np.isnan(self.family.support(*probes.T)[0])

        def lower(point: Array) -> Array:
            point = np.clip(point, -LARGEST, LARGEST)
            return np.where(shares, 1 / (1 + np.exp(-point)), np.exp(point))

        own = start[self.free]
        return np.clip(
            np.where(shares, np.log(own / (1 - own)), np.log(own)), -LARGEST, LARGEST
        ), lower

    # Likelihoods without a maximum

    def _require_bounded(self, values: Array, loglik: float) -> None:
        if loglik == math.inf:
            raise self._unbounded()
        if not math.isfinite(loglik):
            raise self._outside()
        if self.discrete or not self.free.any():
            return
        near = TOUCHING * self.x.std()
        if self.free[-1] and self.family.shapes and self._is_spike(values, near):
            raise self._unbounded()
        for end, inward in zip(self.family.support(*values), (1, -1), strict=True):
            movable = self.free[-2] or (self.free[-1] and end != values[-2])
            if movable and np.abs(self.x - end).min() < near:
                close, closer = self.logs(values, end + inward * near * np.array([1, 0.01]))
                if not abs(closer - close) < FLAT:
                    raise self._unbounded()

    def _is_spike(self, values: Array, near: float) -> bool:
        """Whether the density has collapsed onto tied values."""
        return bool(values[-1] < near and np.abs(self.x - values[-2]).min() < near)

    def _unbounded(self) -> FailedFitError:
        return FailedFitError(
            "its likelihood has no maximum: it is unbounded at a data point, or keeps rising. Fix "
            "its location below the data (such as floc=0), or use another family."
        )

    def _outside(self) -> FailedFitError:
        fix = "location, or any count such as n=10," if self.discrete else "location, or scale,"
        return FailedFitError(
            f"the data, which run from {self.x.min():g} to {self.x.max():g}, are not strictly "
            f"inside its support. Fix its {fix} to suit the data, or use another family."
        )

    # Parts of the fit

    def pointwise(self, parameters: Array) -> Array:
        return np.array([self.logs(self.whole(free)) for free in parameters])

    def derivatives(self, parameters: Array) -> tuple[Array, Array]:
        return row_derivatives(lambda free: self.logs(self.whole(free)), parameters)

    def _estimates(self, free: Array) -> Estimates:
        """With no coefficients: a shape or scale means something else in each family."""
        return Estimates([], free, np.zeros((len(free), 0)))

    def _refitter(self, values: Array) -> SingleRefitter:
        def refit(columns: Array, rows: Array | None) -> Solutions:
            drawn = Response(self.x if rows is None else self.x[rows], self.response.name)
            return replace(self, response=drawn).fitted(values).solution()

        refitter = SingleRefitter(refit, 0, int(self.free.sum()))
        refitter.searchable = False
        return refitter

    def _structure(self) -> Structure:
        name, held = self.family.name, set[Hashable]()
        for parameter, usual in (("loc", 0), ("scale", 1))[: 2 - self.discrete]:
            held.add((parameter, self.fixed.get(parameter, usual)))
            held |= set() if parameter in self.fixed else {parameter}
        if name not in SPECIAL_CASES.values():
            held |= {(name, each, self.fixed.get(each)) for each in self.names[: self.discrete - 2]}
        return Structure(SPECIAL_CASES.get(name, name), frozenset(held))


def _optimiser(guess: Array | None) -> Callable[..., Array]:
    """SciPy's simplex search, finished where it stops short. Closed forms never call it."""
    from scipy.optimize import fmin

    def minimum(
        depth: Callable[..., float], start: Array, args: tuple[Any, ...] = (), disp: int = 0
    ) -> Array:
        def loglik(point: Array) -> float:
            return -depth(point, *args)

        if guess is not None and len(guess) == len(start) and loglik(guess) > loglik(start):
            start = guess
        point = fmin(depth, start, args, disp=False)
        return point if is_peak(loglik, point, NEAR_ENOUGH) else local_maximum(loglik, point)[1]

    return minimum
