"""A family of scipy.stats, fitted to a sample by maximum likelihood."""

from __future__ import annotations

import copy
import itertools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .. import families
from ..errors import FailedFitError, UnsupportedModelError
from ..kernels import Array
from ..kernels.numerical import curvature, is_peak, local_maximum, row_derivatives
from ..kernels.objective import Solutions
from ..model.estimates import Estimates, inverse_root
from ..model.fit import Fit
from ..model.notes import Note
from ..model.response import Response, is_whole
from ..model.settings import Settings
from ..model.spec import Form, Likelihood, Measure, Spec
from ..quiet import quietly
from ..refit.single import SingleRefitter
from .censored import ValueRanges

NEAR_ENOUGH = 1e-4  # a rise in log-likelihood that no table shows
TOUCHING = 1e-6  # of the sample's SD: an end of the support that has run into the data
BELOW = 0.1  # of the SD: how far under the least value a location starts
LEVEL_DENSITY = 1e-3  # a log-density that changes less than this near an end is finite there
EDGE_DISTANCE = 0.01  # in standard errors: a maximum nearer than this to an edge is on it
RUNAWAY_ERROR = 10  # times a shape: one with a larger standard error is on its way to infinity
RUNAWAY_SHAPE = 1e5  # beyond this, rounding hides the curvature in a shape
LARGEST = 16.0  # a log or logit; beyond it, rounding spoils log-gamma functions
FAMILIES = {"poisson": families.POISSON, "nbinom": families.NEGATIVE_BINOMIAL}
# By family: those that it becomes at some value of its shapes.
SPECIAL_CASES = {
    "burr": ("fisk",),
    "burr12": ("fisk", "lomax"),
    "exponweib": ("weibull_min", "rayleigh", "expon"),
    "gamma": ("expon",),
    "genextreme": ("gumbel_r",),
    "gengamma": ("gamma", "weibull_min", "invgamma", "invweibull", "rayleigh", "expon"),
    "genlogistic": ("logistic",),
    "gennorm": ("norm", "laplace"),
    "genpareto": ("expon", "lomax"),
    "pearson3": ("norm",),
    "skewnorm": ("norm",),
    "t": ("cauchy",),
    "weibull_min": ("rayleigh", "expon"),
}
# Those that it only tends to, as a shape runs to the end of its range.
LIMITS = {"betabinom": ("binom",), "lomax": ("expon",), "nbinom": ("poisson",), "t": ("norm",)}


def is_discrete(family: Any) -> bool:
    from scipy.stats import rv_discrete

    return isinstance(family, rv_discrete)


def parameter_names(family: Any) -> list[str]:
    shapes = [name.strip() for name in (family.shapes or "").split(",") if name.strip()]
    return [*shapes, "loc"] if is_discrete(family) else [*shapes, "loc", "scale"]


class DistributionFit(Fit):
    """A `Fit` with every parameter in ``params``, and the frozen ``distribution``.

    ``bse`` has the standard errors of those that were estimated.
    """

    likelihood: SampleLikelihood
    values: Array

    @property
    def family(self) -> Any:
        return self.likelihood.family

    @property
    def fixed(self) -> Mapping[str, float]:
        return self.likelihood.fixed

    @property
    def distribution(self) -> Any:
        return self.family(*self.values)

    def with_values(self, values: Array) -> Any:
        """The distribution at other parameters. Freezing one afresh takes ten times as long."""
        frozen = copy.copy(self._frozen)
        frozen.args = tuple(values)
        return frozen

    @cached_property
    def _frozen(self) -> Any:
        return self.distribution

    @property
    def params(self) -> pd.Series:
        return pd.Series(self.values, self.likelihood.names)

    @property
    def bse(self) -> pd.Series:
        names = [name for name in self.likelihood.names if name not in self.fixed]
        errors = np.linalg.norm(self.covariance_root, axis=1)
        return pd.Series(np.where(errors > 0, errors, np.nan), names, float)

    @cached_property
    def covariance_root(self) -> Array:
        """From the observed information. It is NaN if the maximum is on an edge."""
        return self.likelihood.covariance_root(self.values)

    def is_special_case_of(self, other: DistributionFit) -> bool:
        """Whether the other can be every distribution that this one can."""
        name, wider = self.family.name, other.family.name
        if name != wider:
            related = name in SPECIAL_CASES.get(wider, ()) or self.is_limit_of(other)
            # Only a location or a number of trials means the same in both.
            shared = {"loc", "n"} if name == "binom" else {"loc"}
            if not related or other.fixed.keys() - shared:
                return False
        return other.fixed.items() <= self.fixed.items()

    def is_limit_of(self, other: DistributionFit) -> bool:
        return self.family.name in LIMITS.get(other.family.name, ())


@dataclass(eq=False)
class SampleLikelihood:
    """``fixed`` gives the parameters that are not estimated, by name."""

    family: Any
    response: Response
    fixed: Mapping[str, float]

    def __post_init__(self) -> None:
        self.x, self.names = self.response.values, parameter_names(self.family)
        self.ranges, self.censored = ValueRanges.of(self.response), bool(self.response.extras)
        self.discrete = is_discrete(self.family)
        self.free = np.array([name not in self.fixed for name in self.names])
        self.given = np.array([self.fixed.get(name, np.nan) for name in self.names], dtype=float)

    def whole(self, free: Array) -> Array:
        values = self.given.copy()
        values[self.free] = free
        return values

    def logs(self, values: Array, x: Array | None = None) -> Array:
        """Each value's log-likelihood, or the log-density at ``x``."""
        if self.censored and x is None:
            return self.ranges.logs(self.family, values)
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
        measure = Measure.UNKNOWN if self.censored else measure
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
        )
        fit.likelihood, fit.values = self, values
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
        if self.family.a >= 0 and self.ranges.high.min() < self.fixed.get("loc", -math.inf):
            raise self._outside()
        if self.censored:
            self._require_spread()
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
        data = self.ranges.to_scipy() if self.censored else self.x
        try:
            *shapes, loc, scale = self.family.fit(
                (data - origin) / unit, optimizer=_optimiser(guess), **options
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
        least, most = self.ranges.high.min(), self.ranges.low.max()
        slack = 4 * np.spacing(np.abs(self.x).max())
        if self.free[-2] and 0 < low - least < TOUCHING * values[-1] + slack:
            values[-2] -= low - least + slack
        high = self.family.support(*values)[1]
        if self.free[-1] and 0 <= most - high < TOUCHING * values[-1] + 2 * slack:
            values[-1] += most - high + slack
        return values

    def _discrete(self, start: Array | None) -> Array:
        if self.family.name == "poisson" and "loc" in self.fixed:
            return self.whole(np.array([self.x.mean() - self.fixed["loc"]]))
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
        lift, lower = self._unconstrained(start)
        point = local_maximum(
            lambda trial: float(self.logs(self.whole(lower(trial)), seen) @ counts), lift
        )[1]
        return self.whole(lower(point))

    def _unconstrained(self, start: Array) -> tuple[Array, Callable[[Array], Array]]:
        """Probabilities as logits and the rest as logs, so that limits are reached."""
        probes = start + 2 * np.eye(len(start))[self.free]
        shares = np.isnan(self.family.support(*probes.T)[0])

        def lower(point: Array) -> Array:
            point = np.clip(point, -LARGEST, LARGEST)
            return np.where(shares, 1 / (1 + np.exp(-point)), np.exp(point))

        free = start[self.free]
        return np.clip(
            np.where(shares, np.log(free / (1 - free)), np.log(free)), -LARGEST, LARGEST
        ), lower

    # Likelihoods without a maximum

    def _require_spread(self) -> None:
        """Censored values must say both where the distribution lies and how wide it is."""
        low, high = self.ranges
        if self.discrete:
            raise UnsupportedModelError(
                "it is discrete, and censored values need a continuous family. Use one."
            )
        lefts, rights = high[np.isinf(low)], low[np.isinf(high)]
        if len(self.x) in (len(lefts), len(rights)):
            raise FailedFitError(
                "every value is censored on the same side, so its likelihood has no maximum. "
                "Check which values are marked as censored."
            )
        # With one-sided values alone, those known to be small must have had the higher limits.
        widens = len(lefts) + len(rights) == len(self.x) and lefts.mean() <= rights.mean()
        if self.free.sum() > 1 and (low.max() <= high.min() or widens):
            raise FailedFitError(
                "the censored values say nothing of its spread, so its likelihood has no maximum. "
                "Fix its shape or scale, or use more data."
            )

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
        for end, inward in zip(self._support(values), (1, -1), strict=True):
            movable = self.free[-2] or (self.free[-1] and end != values[-2])
            if movable and self._touches(end, near):
                close, closer = self.logs(values, end + inward * near * np.array([1, 0.01]))
                if not abs(closer - close) < LEVEL_DENSITY:
                    raise self._unbounded()

    def _is_spike(self, values: Array, near: float) -> bool:
        """Whether the density has collapsed onto tied values."""
        return bool(values[-1] < near and self._touches(values[-2], near))

    def _touches(self, place: float, near: float) -> bool:
        """Only an exact value has a density, which can be infinite."""
        return bool(np.any((np.abs(self.x - place) < near) & self.ranges.exact))

    def _support(self, values: Array) -> tuple[float, float]:
        """SciPy gives the whole line for Pearson's type III, which ends as a gamma does."""
        if self.family.name != "pearson3" or not values[0]:
            return tuple(self.family.support(*values))
        skew, loc, scale = values
        end = loc - 2 * scale / skew
        return (end, math.inf) if skew > 0 else (-math.inf, end)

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

    def covariance_root(self, values: Array) -> Array:
        """A shape that has run to its limit is held there, and has a row of zeros."""
        root = self._regular_root(values)
        shapes = [i for i in range(self.family.numargs) if self.free[i]]
        if self.family.name not in LIMITS or not shapes:
            return root
        shape = values[shapes[0]]
        if shape < RUNAWAY_SHAPE and np.linalg.norm(root[0]) < RUNAWAY_ERROR * shape:
            return root
        held = replace(self, fixed={**self.fixed, self.names[shapes[0]]: shape})
        return np.pad(held._regular_root(values), (1, 0))

    def _regular_root(self, values: Array) -> Array:
        free = values[self.free]
        if not len(free):
            return np.empty((0, 0))
        with quietly():
            information = curvature(lambda trial: self.logs(self.whole(trial)).sum(), free)
            root, flat = inverse_root(information)
            # A step beyond the support, or beyond a parameter's range, has no likelihood.
            steps = EDGE_DISTANCE * np.vstack([root.T, -root.T])
            inside = np.isfinite(self.pointwise(free + steps)).all()
        return root if inside and not flat.any() else np.full_like(root, np.nan)

    def _estimates(self, free: Array) -> Estimates:
        """With no coefficients: a shape or scale means something else in each family."""
        return Estimates([], free, np.zeros((len(free), 0)))

    def _refitter(self, values: Array) -> SingleRefitter:
        def refit(columns: Array, rows: Array | None) -> Solutions:
            picks = slice(None) if rows is None else rows
            drawn = ValueRanges(*(ends[picks] for ends in self.ranges)).response(self.response.name)
            return replace(self, response=drawn).fitted(values).solution()

        refitter = SingleRefitter(refit, 0, int(self.free.sum()))
        refitter.searchable = False
        return refitter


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
