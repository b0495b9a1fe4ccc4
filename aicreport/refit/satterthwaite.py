"""Satterthwaite's degrees of freedom, from a Gaussian model's REML fit (Giesbrecht and Burns 1985).

An estimate's variance v has 2 v² / Var(v) degrees of freedom, and Var(v) follows by the delta
method from the information on the variance parameters.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from ..kernels import Array
from ..kernels.basis import Basis
from ..kernels.correlated.gls import Gls, ProfileLikelihood
from ..kernels.correlated.surface import STEP, Differenced
from ..kernels.curvature import inverse_roots
from ..kernels.differences import second_differences, slopes_along
from ..kernels.mixed.ascent import Ascent, padding_of
from ..kernels.mixed.gaussian import GaussianMixed, Profile
from ..kernels.mixed.objective import MixedObjective, axes_of
from ..kernels.mixed.surface import NUDGE, differenced
from ..kernels.objective import Solutions
from ..model.pivots import Correction, DfMethod

LEAST_INFORMATION = 1e-6  # on a variance parameter: differences cannot tell less from none
LEAST_DF = 1.0  # where the fixed effects leave nothing to estimate a variance from
REMEMBERED_CELLS = 2**23  # of REML fits, kept for the next quantities of the same models


class GlsFit(NamedTuple):
    """At given variance parameters, in each model's own coordinates."""

    coefficients: Array
    information: Array


class Derivatives(NamedTuple):
    """By the free variance parameters, which are the last axis."""

    hessian: Array  # of the restricted likelihood
    of_information: Array


class MixedSurface(Profile):
    """The residual variance is profiled out."""

    @property
    def scale_variance(self) -> Array:
        """Of the log of the residual variance, given the other parameters."""
        return 2 / self.rows

    def _gls(self, points: Array, models: Array) -> tuple[GlsFit, Array]:
        solved, free = self.solve(points, models), self.free[models]
        products = solved.products[:, :-1, :-1] / solved.residual_variance[:, None, None]
        information = free.swapaxes(1, 2) @ products @ free + self.padding[models]
        coefficients = (solved.coefficients[:, None] @ free)[:, 0]
        return GlsFit(coefficients, information), solved.variance_score

    def around(self, points: Array, free: Array, models: Array) -> tuple[GlsFit, Derivatives]:
        """By forward differences, since the score is exact."""
        size, _, count = free.shape
        moved = np.concatenate([points[None], points + NUDGE * free.transpose(2, 0, 1)])
        fits, scores = self._gls(moved.reshape(size * (count + 1), -1), np.tile(models, count + 1))

        def slopes(values: Array) -> Array:
            values = values.reshape(count + 1, size, *values.shape[1:])
            return np.moveaxis(values[1:] - values[0], 0, -1) / NUDGE

        derivatives = Derivatives(free.swapaxes(1, 2) @ slopes(scores), slopes(fits.information))
        return GlsFit(*(part[:size] for part in fits)), derivatives


class GlsSurface(Differenced):
    """For correlated or unequal errors. Any constant variance is profiled out."""

    def __init__(self, gls: Gls, free: Array, n_parameters: int) -> None:
        self.profile, self.free = ProfileLikelihood(gls, free, None), free
        self.scale_variance = (not gls.dispersed) * 2 / self.profile.rows
        super().__init__(self.profile.loglik, self.profile.cells, n_parameters)

    def _rows(self, points: Array, models: Array) -> tuple[Array, Array]:
        """The log-likelihood, and each model's rows of the weighted cross-products."""
        profile = self.profile
        weighted = profile.weighted(points, models)
        loglik, log_variance = profile.solved(weighted, models, profile.given_variances(points))
        rows = self.free[models].swapaxes(1, 2) @ weighted.products[:, :-1]
        return loglik, rows / np.exp(log_variance)[:, None, None]

    def around(self, points: Array, free: Array, models: Array) -> tuple[GlsFit, Derivatives]:
        """The same points give both kinds of derivative."""
        axes, identity = self.free[models], np.eye(free.shape[2])

        @cache
        def moved(*step: float) -> tuple[Array, Array]:
            return self._rows(points + free @ np.array(step), models)

        centre = np.zeros(len(identity))
        height, rows = moved(*centre)
        information = np.nan_to_num(rows[..., :-1] @ axes) + padding_of(axes)
        root = inverse_roots(information)[0]
        pull = (rows @ np.append(self.profile.gls.least_squares[0], 1))[:, None]
        second = second_differences(lambda step: moved(*step)[0] - height, STEP * identity)
        derivatives = Derivatives(
            second.T.reshape(len(points), *identity.shape) / STEP**2,
            slopes_along(lambda step: moved(*step)[1][..., :-1] @ axes, centre, identity, STEP),
        )
        return GlsFit((pull @ root @ root.swapaxes(1, 2))[:, 0], information), derivatives


class RemlFit(NamedTuple):
    """One entry for each model."""

    coefficients: Array
    root: Array
    # How the covariance moves with each independent error of the variance parameters, in the
    # coordinates in which it is the identity.
    changes: Array
    scale_variance: Array


@dataclass(eq=False)
class Satterthwaite:
    """Each model's REML fit starts from its estimates, whichever likelihood they are of."""

    objective: GaussianMixed | Gls
    remembered: dict[bytes, RemlFit] = field(default_factory=dict)
    method = DfMethod.SATTERTHWAITE

    @cached_property
    def _basis(self) -> Basis:
        return Basis(self.objective)

    @cached_property
    def _orthonormal(self) -> GaussianMixed | Gls:
        return replace(self.objective, equations=self._basis.equations, restriction=0.0)

    def correction(self, solutions: Solutions, gradient: Array) -> Correction:
        with np.errstate(all="ignore"):
            fits = self._recalled(solutions)
            width = fits.coefficients.shape[1]
            of_mean = gradient[..., :width]
            root = of_mean @ fits.root
            shift = of_mean @ (fits.coefficients - solutions.parameters[:, :width])[..., None]
            unit = root / np.sqrt(np.einsum("bqp,bqp->bq", root, root))[..., None]
            moves = np.einsum("bjqp,bqp->bjq", unit[:, None] @ fits.changes, unit)
            relative_variance = np.nan_to_num(moves**2).sum(1) + fits.scale_variance[:, None]
            shift, df = shift[..., 0], np.maximum(2 / relative_variance, LEAST_DF)
        if gradient[..., width:].any():  # such as a dispersion's coefficients, which stay ML's
            others = gradient[..., width:] @ np.nan_to_num(solutions.root[:, width:])
            root = np.concatenate([root, others], axis=2)
            df = np.where(of_mean.any(2), df, np.inf)
        return Correction(shift, root, df)

    def _recalled(self, solutions: Solutions) -> RemlFit:
        held = np.asarray(solutions.root[:, : self._basis.width].any(2))
        keys = [row.tobytes() for row in held]
        new = np.array([key not in self.remembered for key in keys])
        fresh: dict[bytes, RemlFit] = {}
        if new.any():
            fits = self._fit(held[new], solutions.parameters[new])
            rows = map(RemlFit._make, zip(*fits, strict=True))
            fresh = dict(zip((keys[at] for at in np.flatnonzero(new)), rows, strict=True))
            if len(self.remembered) * (fits.changes[0].size + fits.root[0].size) < REMEMBERED_CELLS:
                self.remembered |= fresh
        if new.all():
            return fits
        chosen = (fresh.get(key) or self.remembered[key] for key in keys)
        return RemlFit(*map(np.array, zip(*chosen, strict=True)))

    def _fit(self, held: Array, parameters: Array) -> RemlFit:
        basis, objective, size = self._basis, self._orthonormal, len(held)
        frames = basis.frames(None if held.all() else held, size, objective.n_extra)
        axes, rank, width = axes_of(frames), basis.shared[0].stop, basis.spans[0].stop
        surface: MixedSurface | GlsSurface
        if isinstance(objective, GaussianMixed):
            surface = MixedSurface(objective, axes[:, :rank, :width], None)
            start = objective.variances(objective.cleared(parameters))
            free = np.tile(np.eye(start.shape[1]), (size, 1, 1))
        else:
            shared = np.array([basis.coordinates(row, objective.n_extra) for row in parameters])
            shared = objective.cleared(shared) if isinstance(objective, MixedObjective) else shared
            start, first = objective.points(shared), int(not objective.dispersed)
            surface = GlsSurface(objective, axes[:, :rank, :width], start.shape[1])
            free = axes[:, rank + first :, width + first :]
        every = np.arange(size)
        points = _peaks(surface, start, free) if free.size else start
        batches = np.array_split(every, min(-(-size * (1 + free.shape[2]) // surface.batch), size))
        parts = [_at_peak(surface, points[models], free[models], models) for models in batches]
        coefficients, root, changes = map(np.concatenate, zip(*parts, strict=True))
        lift = frames.lift[:, :width, :width]
        return RemlFit(
            (lift @ coefficients[..., None])[..., 0], lift @ root, changes, surface.scale_variance
        )


def _peaks(surface: MixedSurface | GlsSurface, start: Array, free: Array) -> Array:
    """The models' variances are alike, so the information of one is a guess at that of all."""
    every, guess = np.arange(len(start)), None
    if len(start) > 1:
        whole = np.eye(start.shape[1])[None]
        guess = differenced(surface, start[-1:], whole, every[-1:], None)[1][0]
    return Ascent(surface, start, free, every, guess).run().parameters


def _at_peak(
    surface: MixedSurface | GlsSurface, points: Array, free: Array, models: Array
) -> tuple[Array, Array, Array]:
    """The coefficients, the root of their covariance, and the changes in that covariance."""
    peak, derivatives = surface.around(points, free, models)
    hessian, slopes = map(np.nan_to_num, derivatives)
    root = inverse_roots(peak.information)[0]
    values, vectors = np.linalg.eigh(hessian + hessian.swapaxes(1, 2))
    errors = vectors / np.sqrt(np.maximum(np.abs(values) / 2, LEAST_INFORMATION))[:, None]
    changes = np.moveaxis(slopes @ errors[:, None], -1, 1)
    return peak.coefficients, root, root.swapaxes(1, 2)[:, None] @ changes @ root[:, None]
