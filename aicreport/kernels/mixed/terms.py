"""Random-effect terms, and their covariance matrices as functions of unbounded parameters."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from .. import Array
from ..least_squares import lengths_of

FIXED = -1
# An SD below this, on the scale of the linear predictor or of the residual SD, is zero; as in lme4.
SINGULAR = 1e-4
COLLINEAR = 1e-7  # a unit column this near to the span of earlier ones cannot be made orthogonal


def unstructured(width: int) -> Array:
    """The pattern in which every variance and covariance is estimated."""
    return numbered(np.tri(width, dtype=bool))


def numbered(free: Array) -> Array:
    """The pattern that has a parameter for each marked entry."""
    return np.where(free, np.cumsum(free).reshape(free.shape) - 1, FIXED)


class RandomTerm:
    """Effects that vary between groups, with covariance ``root @ root.T``.

    Parameters
    ----------
    codes
        Each row's group, numbered from 0 without gaps.
    values
        Rows by effects: what each effect multiplies.
    pattern
        For each entry of the root, the number of its parameter, or `FIXED`.
    fixed
        The root's fixed entries, if they are not zero.

    Attributes
    ----------
    basis, columns
        The work is done on ``columns = values @ basis``, which have no units.
    """

    def __init__(
        self, codes: Array, values: Array, pattern: Array | None = None, fixed: Array | None = None
    ) -> None:
        self.codes, self.values = codes, values
        self.width, self.n_groups = values.shape[1], int(codes.max()) + 1
        self.pattern = unstructured(self.width) if pattern is None else pattern
        self.size = int(self.pattern.max()) + 1
        self.basis = self._basis()
        self.columns = values @ self.basis
        self.fixed = None if fixed is None else np.linalg.solve(self.basis, fixed)
        # Entries are knee × sinh(parameter). The likelihood is nearly quadratic in an SD that is
        # small beside the noise in a group's mean, and concave in the logarithm of a larger one.
        self.knee = (self.n_groups / len(codes)) ** 0.5

    def _basis(self) -> Array:
        rows, width = self.values.shape
        sizes = lengths_of(self.values) / rows**0.5
        if self.size < np.count_nonzero(self.pattern != FIXED):  # shared entries keep one scale
            return np.eye(width) / sizes.max()
        if width > 1 and self.size == width * (width + 1) // 2:
            upper = np.linalg.qr(self.values / sizes, mode="r") / rows**0.5
            if len(upper) == width and np.abs(np.diag(upper)).min() > COLLINEAR:
                return np.linalg.inv(upper * sizes)
        return np.diag(1 / sizes)

    @property
    def n_effects(self) -> int:
        return self.width * self.n_groups

    @cached_property
    def placing(self) -> Array:
        """Parameters by entries of the root: 1 where one sets the other."""
        return (self.pattern.ravel() == np.arange(self.size)[:, None]).astype(float)

    def root(self, parameters: Array) -> Array:
        """For each row of parameters, the root for `columns`."""
        root = (self.knee * np.sinh(parameters) @ self.placing).reshape(-1, self.width, self.width)
        return root if self.fixed is None else root + self.fixed

    def parameters(self, root: Array) -> Array:
        """The inverse of `root`, for one matrix."""
        return np.arcsinh(self.placing @ root.ravel() / self.placing.sum(1) / self.knee)

    def score(self, parameters: Array, slope: Array) -> Array:
        """The chain rule, from derivatives by the entries of the root."""
        return slope.reshape(len(slope), -1) @ self.placing.T * (self.knee * np.cosh(parameters))

    def covariance(self, parameters: Array) -> Array:
        """For each row of parameters, the covariance of the effects of `values`."""
        root = self.basis @ self.root(parameters)
        return root @ root.swapaxes(1, 2)

    def parameters_for(self, covariance: Array) -> Array:
        """The inverse of `covariance`, for one matrix, which may be singular."""
        values, vectors = np.linalg.eigh(covariance)
        root = np.linalg.solve(self.basis, vectors * np.sqrt(np.maximum(values, 0)))
        return self.parameters(np.transpose(np.linalg.qr(root.T, mode="r")))

    def singular(self, parameters: Array) -> Array:
        diagonal = np.einsum("bii->bi", self.root(parameters))[:, np.diag(self.pattern) != FIXED]
        return (np.abs(diagonal) < SINGULAR).any(1)
