"""Scalings, polynomials, splines and bins. Each takes the fitted values, and gives a transform."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import patsy

from ...errors import AicReportError, whole
from ...kernels import Array
from .operators import Values

Transform = Callable[[Array], Values]
CUBIC = 3


class Memorised:
    """One call of a stateful transform of patsy's kind."""

    def __init__(self, kind: type) -> None:
        self.state, self.ready = kind(), False

    def __call__(self, *args: Any, **options: Any) -> Values:
        if not self.ready:
            self.state.memorize_chunk(*args, **options)
            self.state.memorize_finish()
            self.ready = True
        return self.state.transform(*args, **options)


def scale(
    x: Array, center: Values = True, rescale: Values = True, ddof: int = 0, scale: Values = None
) -> Transform:
    """patsy's, with R's ``scale=`` too. Either of the two may be a number to use."""
    rescale = rescale if scale is None else scale
    shift = x.mean(axis=0) if center is True else float(center)
    spread = x.std(axis=0, ddof=ddof) if rescale is True else float(rescale) or 1.0
    if not np.all(spread):
        raise AicReportError("a constant cannot be scaled. Leave it out.")
    return lambda new: (new - shift) / spread


def center(x: Array) -> Transform:
    return scale(x, rescale=False)


def poly(x: Array, degree: int = 1, raw: bool = False) -> Transform:
    """Powers of x, made orthonormal on the fitted rows unless they are ``raw``."""
    distinct = len(np.unique(x))
    if whole("poly()'s degree", degree) >= distinct:
        raise AicReportError(f"{distinct} distinct values allow no degree of {degree}. Lower it.")
    if raw:
        return lambda new: np.vander(new, int(degree) + 1, increasing=True)[:, 1:]
    standard = scale(x)
    upper = np.linalg.qr(np.vander(standard(x), int(degree) + 1, increasing=True), mode="r")
    weights = np.linalg.inv(upper * np.sign(np.diag(upper))[:, None])[:, 1:]
    return lambda new: np.vander(standard(new), len(weights), increasing=True) @ weights


def bs(
    x: Array,
    df: int | None = None,
    knots: Sequence[float] | None = None,
    degree: int = CUBIC,
    include_intercept: bool = False,
    lower_bound: float | None = None,
    upper_bound: float | None = None,
    *,
    intercept: bool = False,
    Boundary_knots: Sequence[float] | None = None,
) -> Transform:
    """patsy's B-splines, with R's arguments too."""
    bounds = (lower_bound, upper_bound) if Boundary_knots is None else Boundary_knots
    inner = None if knots is None and df else np.atleast_1d([] if knots is None else knots)
    given = df and whole("bs()'s df", df, 1, len(x)), inner, degree, include_intercept or intercept
    basis = Memorised(patsy.bs.__patsy_stateful_transform__)
    return lambda new: basis(new, *given, *bounds)


def ns(
    x: Array,
    df: int | None = None,
    knots: Values = None,
    intercept: bool = False,
    Boundary_knots: Sequence[float] | None = None,
) -> Transform:
    """Cubic splines that are straight beyond the boundary, with inner knots at quantiles."""
    from scipy.interpolate import BSpline

    low, high = ends = (x.min(), x.max()) if Boundary_knots is None else sorted(Boundary_knots)
    if knots is None:
        pieces = max(whole("ns()'s df", df or 1, 1, len(x)) - intercept, 1)
        knots = np.quantile(x[(x >= low) & (x <= high)], np.arange(1, pieces) / pieces)
    inner = np.sort(np.atleast_1d(knots))
    if low == high or np.any((inner <= low) | (inner >= high)):
        raise AicReportError(
            "a knot of ns() is on or beyond its boundary. Lower df, or give knots=."
        )
    every = np.concatenate([[low] * (CUBIC + 1), inner, [high] * (CUBIC + 1)])
    chosen = np.eye(len(every) - CUBIC - 1)[:, 0 if intercept else 1 :]
    curvature = BSpline(every, chosen, CUBIC)(ends, nu=2)
    natural = BSpline(every, chosen @ np.linalg.qr(curvature.T, "complete")[0][:, 2:], CUBIC)

    def transform(new: Array) -> Array:
        inside = np.clip(new, low, high)
        beyond = new != inside
        basis = natural(inside)
        basis[beyond] += (new - inside)[beyond, None] * natural(inside[beyond], nu=1)
        return basis

    return transform


def cut(
    x: Array,
    breaks: int | Sequence[float],
    labels: Sequence[object] | None = None,
    include_lowest: bool = False,
    right: bool = True,
) -> Transform:
    if np.ndim(breaks):
        edges = np.sort(np.array(breaks, dtype=float))
    else:
        edges = pd.cut(x, whole("cut()'s breaks", breaks, 2, len(x)), right, retbins=True)[1]
    opening, closing = "(]" if right else "[)"
    pairs = zip(edges, edges[1:], strict=False)
    names = [f"{opening}{a:g},{b:g}{closing}" for a, b in pairs] if labels is None else labels
    if include_lowest:
        end = 0 if right else -1
        edges[end] = np.nextafter(edges[end], -np.inf if right else np.inf)
    return lambda new: pd.cut(new, edges, right, names)
