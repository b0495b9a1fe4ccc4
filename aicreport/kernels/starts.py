"""Several starts, for likelihoods that can have more than one peak.

The starts depend on a model's own columns alone, so a search and a single fit reach the same peak.
Where another peak is plausible, the models nested in it say how high it must end.

What is said here of a zero part holds for each of `Objective.vanishing`.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from . import Array
from .basis import Basis, Frames
from .mixed.objective import MixedObjective
from .mixed.structure import RandomStructure
from .newton import Peaks, optimise
from .objective import Objective

HIGHER = 1e-6  # a later peak replaces an earlier one only if it is this much higher
DISTINCT = 1e-4  # peaks that differ by more than this are not the same one, reached twice
# With fewer rows than this for each parameter, second peaks are common enough to always look for.
FEW_ROWS = 40
# With fewer than this they can be anywhere, so pairs of starts are scattered at these distances.
VERY_FEW_ROWS, SCATTERED, SCATTER = 15, 10, (0.3, 8.0)
MANY_ROWS = 300  # from here, a mixed model's starts are dear and its other peaks are rare
FAR = 0.05  # a submodel that gains more than this for each row is not on the full model's peak
VAGUE = 1.0  # with a standard error above this, a variance can have a second peak
WEAK = 0.5  # and above this, a zero part can do as well by separating a few extreme zeros
RUNAWAY = 1e4  # with a variance above this, a zero part's predictor is as good as infinite
NESTED_CELLS = 2**13  # the most rows times nested models that one model consults
MIXED_COST = 4  # of a row of a mixed model, against a plain one's

# Standard errors within which an SD can have a higher peak at zero: with few rows, and with many.
NEAR_ZERO = (4.0, 3.0)
MOST_ZEROED = 3  # with more doubtful effects than this, they start from zero only all together
MANY_VARIANCES = 20  # with more parameters, each start is dear and there is a way round any dip
PILOTS = 6  # models of a large search that are tried before all are
SMALL, LARGE = 0.15, 2.0  # SDs on either side of most peaks
CONFOUNDED = 0.9  # the cosine between two effects' columns, from which they compete
FEW_GROUPS = 5  # for a term and for each of its parameters; second peaks are rare with more


class Start(NamedTuple):
    """Points in the shared coordinates, for some of a batch's models."""

    models: Array
    points: Array
    scattered: bool = False  # it counts only if it leads to a finite peak


class Contest:
    """The best peaks so far of a batch of models.

    ``preferred`` has the fewest directions in which a zero part runs away, and of those it is the
    highest. ``top`` and ``bottom`` are the greatest and least heights at which a start ended.
    """

    def __init__(self, search: PeakSearch, frames: Frames, counts: Array | None, first: Peaks):
        self.search, self.frames, self.counts = search, frames, counts
        every = np.arange(len(first.loglik))
        self.preferred, self.highest = first.take(every), first.take(every)
        self.runaways = search.runaways(frames, first)
        self.top, self.bottom = first.loglik.copy(), first.loglik.copy()

    def enter(self, starts: Sequence[Start]) -> None:
        """Maximise from each start, a batch at a time."""
        starts = [start for start in starts if len(start.models)]
        together = max(self.search.batch // len(self.top), 1)
        for batch in (starts[at : at + together] for at in range(0, len(starts), together)):
            models = np.concatenate([start.models for start in batch])
            frames, points = self.frames.take(models), np.vstack([start.points for start in batch])
            counts = None if self.counts is None else self.counts[models]
            peaks = optimise(self.search.objective, frames, frames.projected(points), counts)
            runaways, ends = self.search.runaways(frames, peaks), 0
            for start in batch:
                rows = np.arange(ends, ends := ends + len(start.models))
                self._judge(start, peaks.take(rows), runaways[rows])

    def _judge(self, start: Start, rivals: Peaks, runaways: Array) -> None:
        models, so_far = start.models, self.runaways[start.models]
        self.top[models] = np.fmax(self.top[models], rivals.loglik)
        self.bottom[models] = np.fmin(self.bottom[models], rivals.loglik)
        eligible = (runaways == 0) | (not start.scattered)
        wins = eligible & self._beats(rivals, self.highest, models)
        self.highest.put(models[wins], rivals, wins)
        higher = self._beats(rivals, self.preferred, models)
        wins = eligible & np.where(runaways == so_far, higher, runaways < so_far)
        self.preferred.put(models[wins], rivals, wins)
        self.runaways[models[wins]] = runaways[wins]

    def _beats(self, rivals: Peaks, holders: Peaks, models: Array) -> Array:
        settled, height = holders.converged[models], holders.loglik[models]
        if self.search.has_spikes:
            return rivals.converged & (~settled | (rivals.loglik > height + HIGHER))
        # A start that did not converge wins only by showing that the other peak is not the top.
        return rivals.loglik > height + np.where(settled, HIGHER, -HIGHER * rivals.converged)

    def forget(self) -> None:
        """Let any start that converges replace the first peaks."""
        self.preferred.converged[:] = self.highest.converged[:] = False
        self.runaways[:], self.top[:] = self.frames.free.shape[1], -np.inf

    def require(self, models: Array, floor: Array, points: Array) -> None:
        """Give up each peak that is below ``floor``, which is the height at ``points``."""
        peaks = self.preferred
        low = ~(peaks.converged[models] & (peaks.loglik[models] > floor - HIGHER))
        if low.any():
            peaks.put(models[low], self.highest, models[low])
            self.runaways[models[low]] = self.frames.free.shape[1]
            self.enter([Start(models[low], points[low])])
            # Of the limits that are left, the highest counts.
            limits = models[low & (self.runaways[models] > 0)]
            peaks.put(limits, self.highest, limits)


class PeakSearch:
    """Finds the peak of each submodel of an objective, which is in the coordinates of ``basis``."""

    def __init__(self, objective: Objective, basis: Basis, batch: int) -> None:
        self.objective, self.basis, self.batch = objective, basis, batch
        self.rows = len(basis.equations[0].design)
        self.mixed: MixedObjective | None = None
        if isinstance(objective, MixedObjective) and not objective.screens_starts:
            self.mixed = objective
        self._is_dear = self.mixed is not None and self.rows >= MANY_ROWS
        self._spans = [basis.spans[equation] for equation in objective.vanishing]
        self._vanishing = np.zeros(basis.width, bool)
        for span in self._spans:
            self._vanishing[span] = True
        # These can rise for ever without converging, which says nothing against a regular peak.
        self.has_spikes = self.mixed is not None or bool(self._spans)
        self._known: dict[bytes, tuple[float, Array]] = {}

    @cached_property
    def neutral(self) -> Array:
        return np.asarray(self.objective.start(), dtype=float)

    @cached_property
    def _restarts(self) -> Sequence[Array]:
        return self.objective.restarts()

    @property
    def starts_afresh(self) -> bool:
        """Whether rows are so few that the full model's extras could mislead a submodel."""
        few = self.rows < VERY_FEW_ROWS * len(self.neutral)
        return few and self.objective.n_bounded > 1 and not self._restarts and self.mixed is None

    @cached_property
    def _plain(self) -> PeakSearch | None:
        """The same models without random effects, if those have several peaks themselves."""
        if self.mixed is None or not self._restarts:
            return None
        return PeakSearch(self.mixed.without_effects(), self.basis, self.batch)

    def improve(
        self,
        held: Array | None,
        frames: Frames,
        peaks: Peaks,
        counts: Array | None,
        doubtful: Array,
        warm: bool,
    ) -> bool:
        """Replace each peak that others beat, and say whether any others were looked for.

        ``held`` masks each model's coefficients, and is None for the full model. ``warm`` says
        that the peaks were not reached from the neutral start.
        """
        if not (warm or self._restarts or self.mixed):
            return False
        submodels = held is not None and counts is None
        restart = doubtful | self._may_have_others(frames, peaks, held is None, counts)
        revary = doubtful & (~peaks.converged | (not self._spans))
        revary |= self._may_have_other_variances(peaks, counts)
        if self._spans:
            restart = restart | revary
            if not self._is_dear:  # a zero part and a variance can stand in for each other
                revary = restart
        elif submodels and self._has_one_peak(frames, peaks, revary & ~restart):
            revary = restart
        if not len(models := np.flatnonzero(restart | revary)):
            return False
        frames, first = frames.take(models), peaks.take(models)
        counts = None if counts is None else counts[models]
        restart, revary = restart[models], revary[models]
        contest = Contest(self, frames, counts, first)
        starts = self._starts(frames, restart, counts)
        if warm:
            starts.insert(0, _everywhere(np.flatnonzero(restart), self.neutral))
        if warm and submodels and self._spans:
            # Which limit a zero part runs to depends on the start, and a single fit lacks this one.
            contest.forget()
        contest.enter(starts + self._variance_starts(first, revary))
        if counts is None and self._restarts:
            whole = np.ones((1, self.basis.width), bool)
            self._consult_nested(whole if held is None else held[models], contest, revary)
        peaks.put(models, contest.preferred, slice(None))
        return True

    # Where to look

    def _may_have_others(
        self, frames: Frames, peaks: Peaks, full: bool, counts: Array | None
    ) -> Array:
        if not self._restarts:
            return np.zeros(len(peaks.loglik), bool)
        if sure := self.objective.sure_variance:
            return ~((_standard_errors(peaks) ** 2 * frames.free).sum(1) < sure)
        suspect = peaks.bent | self.objective.rugged | self._has_rows_below(FEW_ROWS, frames)
        suspect |= self._has_weak_part(peaks)
        if counts is None and self.mixed is None:
            suspect |= full | (peaks.loglik - peaks.initial > FAR * self.rows)
        return suspect

    def _may_have_other_variances(self, peaks: Peaks, counts: Array | None) -> Array | bool:
        if self.mixed is None:
            return False
        structure = self.mixed.structure
        if structure.size > MANY_VARIANCES:
            return False
        if are_confounded(structure):
            return True
        if counts is not None and not has_few_groups(structure):
            return False
        vague = self.mixed.variances(_standard_errors(peaks)) > VAGUE
        return np.any(vague | self._near_zero(peaks) & structure.diagonal, axis=1)

    def _has_one_peak(self, frames: Frames, peaks: Peaks, suspect: Array) -> bool:
        """Whether every start leads a few of a large search's models back to their first peaks.

        With many groups a second peak is rare, and where it exists, many of the models have it.
        """
        if self.mixed is None or suspect.sum() < 2 * PILOTS or not self._is_dear:
            return False
        if has_few_groups(self.mixed.structure) or are_confounded(self.mixed.structure):
            return False
        models = np.flatnonzero(suspect)
        models = models[np.argsort(frames.free[models].sum(1), kind="stable")]
        pilots = models[np.linspace(0, len(models) - 1, PILOTS).astype(int)]
        first = peaks.take(pilots)
        contest = Contest(self, frames.take(pilots), None, first)
        contest.enter(self._variance_starts(first, np.ones(PILOTS, bool)))
        return bool(np.all(contest.top - contest.bottom < DISTINCT))

    def _near_zero(self, peaks: Peaks) -> Array:
        """For each variance parameter, whether it is not clearly different from zero."""
        assert self.mixed is not None
        sizes, errors = map(self.mixed.variances, (abs(peaks.position), _standard_errors(peaks)))
        return sizes < NEAR_ZERO[self._is_dear] * errors

    def _has_weak_part(self, peaks: Peaks) -> Array:
        most = VAGUE if self._is_dear else WEAK
        return np.any(_standard_errors(peaks)[:, np.flatnonzero(self._vanishing)] > most, axis=1)

    def _has_rows_below(self, per_parameter: int, frames: Frames) -> Array:
        return self.rows < per_parameter * frames.free.sum(1)

    def _starts(self, frames: Frames, wanted: Array, counts: Array | None) -> list[Start]:
        starts = [_everywhere(np.flatnonzero(wanted), point) for point in self._restarts]
        few = self._has_rows_below(VERY_FEW_ROWS, frames) | bool(self.objective.sure_variance)
        few &= counts is None
        models = np.flatnonzero(wanted & (few | self.objective.rugged))
        if not starts or self.mixed or not len(models):
            return starts
        # Each model's own coordinates take the same numbers, in order, on every run.
        frames = frames.take(models)
        numbers = np.random.default_rng(0).normal(size=(frames.free.shape[1], SCATTERED)).T
        shares = frames.free / np.sqrt(np.maximum(frames.free.sum(1, keepdims=True), 1))
        for distance, row in zip(np.geomspace(*SCATTER, SCATTERED), numbers, strict=True):
            shift = frames.outward(distance * shares * row[frames.free.cumsum(1) - 1])
            starts += [Start(models, self.neutral + way * shift, True) for way in (1, -1)]
        return starts

    def _variance_starts(self, first: Peaks, wanted: Array) -> list[Start]:
        """From small and large variances, and from each doubtful one at zero."""
        if self.mixed is None:
            return []
        structure, variances = self.mixed.structure, self.mixed.variances
        rest = self.neutral[: len(self.neutral) - structure.size]
        starts = [
            _everywhere(np.flatnonzero(wanted), np.append(rest, other))
            for other in other_starts(structure)
        ]
        # An effect that is only perfectly correlated with others is far from having no variance.
        clear = ~self._near_zero(first) & first.converged[:, None]
        near = ~(clear @ structure.same_effect) & structure.diagonal & wanted[:, None]
        near &= (abs(variances(first.position)) > HIGHER) @ structure.same_effect
        alone = near & (near.sum(1, keepdims=True) <= MOST_ZEROED)
        subsets = [alone & effect for effect in np.diag(structure.diagonal)[structure.diagonal]]
        for zeroed in [*subsets, near & (near.sum(1, keepdims=True) > 1)]:
            models = np.flatnonzero(zeroed.any(1))
            kept = variances(first.position[models]) * ~(zeroed[models] @ structure.same_effect)
            starts.append(Start(models, np.hstack([np.tile(rest, (len(models), 1)), kept])))
        return starts

    # Which peak counts

    def runaways(self, frames: Frames, peaks: Peaks) -> Array:
        """In how many directions each model's vanishing parts are infinite; more if unconverged.

        A part without slopes has only one limit, which is a model nested in it, so it counts none.
        """
        count = np.zeros(len(peaks.loglik), int)
        if not self._spans:
            return count
        for span in self._spans:
            root = np.nan_to_num(peaks.root[:, span])
            infinite = np.linalg.eigvalsh(root @ root.swapaxes(1, 2)) > RUNAWAY
            count += infinite.sum(1) * (frames.free[:, span].sum(1) > 1)
        return np.where(peaks.converged, count, frames.free.shape[1])

    def _consult_nested(self, held: Array, contest: Contest, revaried: Array) -> None:
        """Lift each model that may be below one nested in it, the smallest first."""
        if self._plain is not None and revaried.any():
            heights, points = self._plain._peaks_of(held[revaried])
            at_zero = np.pad(points, [(0, 0), (0, len(self.neutral) - points.shape[1])])
            contest.require(np.flatnonzero(revaried), heights, at_zero)
        peaks, sizes = contest.preferred, held.sum(1)
        unsure = self._has_weak_part(peaks) & (not self._is_dear)
        unsure |= contest.top > peaks.loglik + DISTINCT
        for size in np.unique(sizes):
            models = np.flatnonzero(sizes == size)
            nested = {model: self._nested_in(held[model]) for model in models[unsure[models]]}
            if nested := {model: masks for model, masks in nested.items() if len(masks)}:
                heights, points = self._peaks_of(np.vstack(list(nested.values())))
                ends = np.cumsum([len(masks) for masks in nested.values()])
                shares = np.split(np.arange(ends[-1]), ends[:-1])
                best = [rows[heights[rows].argmax()] for rows in shares]
                contest.require(np.array(list(nested)), heights[best], points[best])
            for model in models:
                height = peaks.loglik[model] if peaks.converged[model] else -np.inf
                self._known[held[model].tobytes()] = height, peaks.position[model]

    def _nested_in(self, held: Array) -> Array:
        """Masks without some of the slopes. Where those are too many, only a zero part's go."""
        slopes = held & ~self.basis.intercepts
        most = np.log2(NESTED_CELLS / self.rows / (MIXED_COST if self.mixed else 1))
        for optional in (slopes, slopes & self._vanishing):
            if (count := optional.sum()) <= max(most, 0):
                masks = np.tile(held, (2**count - 1, 1))
                masks[:, optional] = np.arange(len(masks))[:, None] >> np.arange(count) & 1
                return masks
        return (held & ~optional)[None]

    def _peaks_of(self, masks: Array) -> tuple[Array, Array]:
        """The height and place of each model's peak, as its single fit finds it."""
        new = {mask.tobytes(): mask for mask in masks if mask.tobytes() not in self._known}
        held = np.array(list(new.values()))
        for batch in (held[at : at + self.batch] for at in range(0, len(held), self.batch)):
            frames = self.basis.frames(batch, len(batch), self.objective.n_extra)
            start = frames.projected(np.tile(self.neutral, (len(batch), 1)))
            peaks = optimise(self.objective, frames, start, None)
            self.improve(batch, frames, peaks, None, np.ones(len(batch), bool), warm=False)
        heights, points = zip(*(self._known[mask.tobytes()] for mask in masks), strict=True)
        return np.array(heights), np.array(points)


def _everywhere(models: Array, point: Array) -> Start:
    return Start(models, np.tile(point, (len(models), 1)))


def _standard_errors(peaks: Peaks) -> Array:
    return np.sqrt((peaks.root * peaks.root).sum(2))


# Variances


def are_confounded(structure: RandomStructure) -> bool:
    """Whether two uncorrelated effects are much alike, as an intercept and a slope of year are."""
    terms, most = structure.terms, CONFOUNDED * structure.n_rows
    within = (np.triu(term.columns.T @ term.columns, 1) for term in terms if term.width > 1)
    pairs = (
        pair for pair in combinations(terms, 2) if np.array_equal(pair[0].codes, pair[1].codes)
    )
    between = (first.columns.T @ second.columns for first, second in pairs)
    return any(np.abs(products).max() > most for products in (*within, *between))


def has_few_groups(structure: RandomStructure) -> bool:
    return any(term.n_groups < FEW_GROUPS * (term.size + 1) for term in structure.terms)


def other_starts(structure: RandomStructure) -> Array:
    small, large, diagonal = (
        structure.independent(SMALL),
        structure.independent(LARGE),
        structure.diagonal,
    )
    starts = [small, large]
    if are_confounded(structure):
        odd = np.cumsum(diagonal) % 2 == 1
        starts += [np.where(odd, small, large), np.where(odd, large, small)]
    if not diagonal.all() and has_few_groups(structure):
        starts += [np.where(diagonal, large, sign * large.max()) for sign in (1, -1)]
    return np.array(starts)
