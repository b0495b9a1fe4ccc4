"""The one maximiser: any objective, for the full model, its submodels and its resamples."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from . import Array
from .basis import Basis, Frames
from .curvature import inverse_roots, inverted
from .limits import RUNAWAY_VARIANCE, flat_directions, limit_of
from .newton import CONVERGED, FIRST_STEPS, Peaks, SelfOptimising, newton, optimise
from .objective import InfluenceObjective, Objective, Outcome, Solutions
from .products import MANY_MODELS, WIDE
from .starts import PeakSearch
from .submodels import with_columns

MOST_MODELS = 520  # in a batch: more gain nothing, and a power of two upsets the cache
BATCH_CELLS = 2**19  # of information matrices in a batch
MOST_INFLATION = 1e6  # of variances, below which a design needs no better basis


def maximise(
    objective: Objective,
    start: Array | None = None,
    columns: Array | None = None,
    counts: Array | None = None,
) -> Solutions:
    """The full model, or one model for each row of ``columns`` and ``counts``."""
    maximiser = Maximiser(objective, start)
    if columns is None and counts is None:
        return maximiser.solution
    return maximiser.fit(columns, counts)


class Maximiser:
    """Fits an objective, whatever the units of its columns. Any ``start`` will do, or none."""

    def __init__(self, objective: Objective, start: Array | None = None) -> None:
        self.objective, self.start = objective, start
        self.width = sum(design.shape[1] for design, _ in objective.equations)
        size = max(self.width + objective.n_extra, 1)
        self.batch = min(max(BATCH_CELLS // size**2, 1), MOST_MODELS)

    @cached_property
    def _solver(self) -> Solver:
        return Solver(self.objective, self.start, self.batch)

    @cached_property
    def solution(self) -> Solutions:
        """Of the model that holds every column."""
        with np.errstate(all="ignore"):
            solution = _confirmed(self.objective, self.start)
        return self._solver.solution if solution is None else solution

    def fit(self, columns: Array | None = None, counts: Array | None = None) -> Solutions:
        """One model for each row of a mask of the coefficients, of row counts, or of both."""
        size = _batch_size(columns, counts)
        if columns is not None and counts is not None and np.all(columns == columns[0]):
            return self._narrowed(columns[0], _part(counts, size, slice(None)))
        if columns is not None and counts is None and self.width >= WIDE:
            return _joined([self._narrowed(held, None) for held in columns])
        return _joined(
            [
                self._solver.fit(_part(columns, size, models), _part(counts, size, models))
                for models in (
                    slice(first, first + self.batch) for first in range(0, size, self.batch)
                )
            ]
        )

    def _narrowed(self, held: Array, counts: Array | None) -> Solutions:
        """One submodel, on only its own columns."""
        if held.all():
            return self.solution if counts is None else self.fit(None, counts)
        solution = maximise(with_columns(self.objective, held), counts=counts)
        return _widened(solution, np.append(held, np.ones(self.objective.n_extra, bool)))


def _confirmed(objective: Objective, start: Array | None) -> Solutions | None:
    """The solution, if a start is plainly at the only peak: most fits are, and this is quick."""
    surface = objective.profiled()
    if isinstance(surface, SelfOptimising) or surface.n_extra or len(surface.equations) > 1:
        return None
    if (start is None and not surface.quadratic) or surface.centres() is not None:
        return None
    design = surface.equations[0].design
    width = design.shape[1]
    beta = np.zeros((1, width)) if start is None else np.asarray(start, dtype=float)[None, :width]
    if surface.restarts():
        return None
    loglik, score, information = surface.evaluate(beta)
    root, risen = _sound_root(information[0], design, objective.unit), np.zeros(1)
    if root is None:
        return None
    if surface.quadratic:  # one step gets there from anywhere
        beta, before = beta + score @ root @ root.T, loglik
        loglik, score, _ = surface.evaluate(beta)
        risen = risen if start is None else np.maximum(loglik - before, 0)
    whitened = score @ root
    gain = (whitened * whitened).sum(1) / 2
    unit = -loglik[0] / len(design) if surface.quadratic else 1
    if not (gain[0] < CONVERGED * unit and np.isfinite(loglik[0])):
        return None
    solution = Solutions(
        loglik + gain, np.full(1, float(width)), np.full(1, Outcome.CONVERGED.value),
        beta + whitened @ root.T, root[None], np.zeros(beta.shape, bool), risen,
    )  # fmt: skip
    return surface.finished(solution, None)


def _sound_root(information: Array, design: Array, unit: float) -> Array | None:
    """Of the inverse, unless the columns are nearly collinear or a coefficient may be infinite."""
    try:
        root = inverted(np.linalg.cholesky(information)[None])[0].T
    except np.linalg.LinAlgError:
        return None
    variances = (root * root).sum(1)
    reach = variances @ np.einsum("ij,ij->j", design, design) / unit**2
    sound = variances @ information.diagonal() < MOST_INFLATION and reach < RUNAWAY_VARIANCE
    return root if sound else None


def _batch_size(columns: Array | None, counts: Array | None) -> int:
    return max((len(rows) for rows in (columns, counts) if rows is not None), default=1)


def _part(rows: Array | None, size: int, models: slice) -> Array | None:
    return None if rows is None else np.broadcast_to(rows, (size, rows.shape[1]))[models]


def _joined(batches: list[Solutions]) -> Solutions:
    if len(batches) == 1:
        return batches[0]
    return Solutions(*(np.concatenate(part) for part in zip(*batches, strict=True)))


def _widened(solutions: Solutions, slots: Array) -> Solutions:
    shape = len(solutions.k), len(slots)
    parameters, unknown = np.zeros(shape), np.zeros(shape, bool)
    root = np.zeros((*shape, len(slots)))
    parameters[:, slots], unknown[:, slots] = solutions.parameters, solutions.unknown
    root[:, slots, : solutions.root.shape[2]] = solutions.root
    return solutions._replace(parameters=parameters, root=root, unknown=unknown)


class Solver:
    def __init__(self, objective: Objective, start: Array | None, batch: int) -> None:
        self.basis = Basis(objective)
        self.objective = objective.with_equations(self.basis.equations).profiled()
        self.start, self.search = start, PeakSearch(self.objective, self.basis, batch)

    @property
    def solution(self) -> Solutions:
        return self._full[0]

    @cached_property
    def _quicker(self) -> Objective | None:
        return self.objective.in_single_precision()

    @cached_property
    def _full(self) -> tuple[Solutions, Array, Array | None]:
        """The solution; and its position and information, if other models should start there."""
        frames = self.basis.frames(None, 1, self.objective.n_extra)
        with np.errstate(all="ignore"):
            given = self._given()
            start = self.search.neutral if given is None else given
            peaks = optimise(self.objective, frames, start[None], None)
            if given is None:  # no start has fallen short, and a useless one has by any amount
                peaks.initial[:] = np.inf if self.start is None else -np.inf
            flat = self._settle(None, frames, peaks, None, given is not None)
            solution = self._solutions(frames, peaks, flat, None)
        if not solution.ranked[0] or (flat and solution.outcome[0] != Outcome.CONVERGED):
            return solution, self.search.neutral, None
        axes = frames.axes
        information = peaks.information if axes is None else axes @ peaks.information @ axes[0].T
        return solution, peaks.position[0], information[0]

    def _given(self) -> Array | None:
        n_extra = self.objective.n_extra
        if self.start is not None and len(self.start) >= self.basis.width + n_extra:
            start = self.basis.coordinates(np.asarray(self.start, dtype=float), n_extra)
            if np.isfinite(start).all():
                return start
        return None

    def fit(self, columns: Array | None, counts: Array | None) -> Solutions:
        _, centre, information = self._full
        size = _batch_size(columns, counts)
        if counts is None and self.search.starts_afresh:
            centre, information = self.search.neutral, None
        frames = self.basis.frames(columns, size, self.objective.n_extra)
        with np.errstate(all="ignore"):
            if information is None:
                start = _projected(centre, frames)
            elif columns is not None:
                start = _predicted(centre, information, frames)
            elif counts is not None and self._influence is not None:
                start = centre + counts @ self._influence
            else:
                start = _projected(centre, frames)
            if size >= MANY_MODELS and self._quicker is not None:
                start = newton(self._quicker, frames, start, counts, FIRST_STEPS).position
            peaks = optimise(self.objective, frames, start, counts, information)
            flat = self._settle(columns, frames, peaks, counts, information is not None)
            return self._solutions(frames, peaks, flat, counts)

    @cached_property
    def _influence(self) -> Array | None:
        """How far each occurrence of a row moves the estimates, if the objective can tell."""
        _, centre, information = self._full
        if information is None or not isinstance(self.objective, InfluenceObjective):
            return None
        root = inverse_roots(information[None])[0][0]
        return self.objective.influence_scores(centre) @ root @ root.T

    def _settle(
        self, held: Array | None, frames: Frames, peaks: Peaks, counts: Array | None, warm: bool
    ) -> dict[int, Array]:
        """Look for higher peaks, and give the flat directions of those that stand."""
        flat = flat_directions(self.basis, frames, peaks, self.objective.separable)
        doubtful = ~peaks.converged
        doubtful[list(flat)] = not self.objective.quadratic
        if self.search.improve(held, frames, peaks, counts, doubtful, warm):
            return flat_directions(self.basis, frames, peaks, self.objective.separable)
        return flat

    def _solutions(
        self, frames: Frames, peaks: Peaks, flat: dict[int, Array], counts: Array | None
    ) -> Solutions:
        k, unknown = frames.free.sum(1, dtype=float), frames.aliased.copy()
        outcome = np.where(peaks.converged, Outcome.CONVERGED.value, Outcome.NO_CONVERGENCE.value)
        root = peaks.root if frames.axes is None else peaks.root * frames.free[..., None]
        for model, neutral in zip(
            flat, self._neutral_information(frames, flat, counts), strict=True
        ):
            outcome[model], n_aliased, lost, root[model] = limit_of(
                flat[model], neutral, frames.lift[model], root[model], peaks.loglik[model],
                self.objective.n_bounded,
            )  # fmt: skip
            k[model] -= n_aliased
            unknown[model] |= lost
        gain = np.maximum(peaks.loglik - np.fmax(peaks.initial, -np.inf), 0)
        root = root if frames.axes is None else frames.axes @ root
        solutions = Solutions(peaks.loglik.copy(), k, outcome, peaks.position, root, unknown, gain)
        return self._lifted(self.objective.finished(solutions, counts), frames)

    def _neutral_information(
        self, frames: Frames, flat: dict[int, Array], counts: Array | None
    ) -> Sequence[Array] | Array:
        if not flat:
            return ()
        models = np.array(list(flat))
        rows = None if counts is None else counts[models]
        start = np.tile(self.objective.probe(), (1 if rows is None else len(rows), 1))
        information = np.nan_to_num(self.objective.evaluate(start, rows).information)
        shape = (len(models), *information.shape[1:])
        return frames.take(models).restricted(np.broadcast_to(information, shape))

    def _lifted(self, solutions: Solutions, frames: Frames) -> Solutions:
        both = np.concatenate([solutions.parameters[..., None], solutions.root], axis=2)
        both = self.basis.lifted(both, frames)
        return solutions._replace(parameters=both[..., 0], root=both[..., 1:])


def _projected(position: Array, frames: Frames) -> Array:
    return frames.projected(np.tile(position, (len(frames.free), 1)))


def _predicted(centre: Array, information: Array, frames: Frames) -> Array:
    """Each submodel's peak in the quadratic approximation to the full model."""
    near = _projected(centre, frames)
    root, _ = inverse_roots(frames.restricted(information))
    pull = frames.inward((centre - near) @ information)[:, None]
    return near + frames.outward((pull @ root @ root.transpose(0, 2, 1))[:, 0])
