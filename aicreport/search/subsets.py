"""The models of an all-subsets search, held as arrays."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from ..errors import naming
from ..kernels import Array
from ..kernels.objective import Outcome, Solutions, with_the_rest
from ..model.fit import Fit
from ..model.notes import OF_ONE_FIT, Note
from ..model.pivots import Correction, DfMethod, SmallSample
from ..model.protocols import NewData, Prediction, Predictor, Refitter
from ..model.terms import Column, Term
from ..refit.resampling import resampler
from ..selection.blocks import Block, Holdings
from ..selection.combination import Combination
from ..selection.comparability import Comparison
from ..selection.models import ModelSet, Replica
from .engine import Candidates, Engine


class Subsets(ModelSet):
    searched = True

    def __init__(self, engine: Engine, candidates: Candidates, outcomes: Array) -> None:
        super().__init__([], [engine.whole], Comparison())
        self.engine, self.space, self.whole = engine, engine.space, engine.whole
        self.candidates, self.rows, self.outcomes = candidates, candidates.rows, outcomes

    def names(self, at: Array) -> list[str]:
        return [self.space.model_name(row) for row in self.rows[at]]

    def named_terms(self, at: Array) -> list[Sequence[Term]]:
        return [list(compress(self.space.terms, row)) for row in self.rows[at].tolist()]

    def find(self, name: str) -> list[int]:
        """A model's terms may be named in any order."""
        wanted = self.space.row_named(name)
        return [] if wanted is None else np.flatnonzero((self.rows == wanted).all(1)).tolist()

    def included(self, at: Array) -> Array:
        return self.space.included(self.rows.take(at, axis=0))

    def fit(self, position: int) -> Fit:
        at, submodels = np.array([position]), self.whole.submodels
        columns, found = self.included(at)[0], next(self.engine.solutions(self.candidates.take(at)))
        own = submodels.submodel(columns, found.parameters[0]) if submodels else None
        return own or self._without_result(at, columns, found)

    def _without_result(self, at: Array, columns: Array, found: Solutions) -> Fit:
        """A model that its library cannot hold, such as a Cox model with no terms."""
        whole, estimates = self.whole, self.engine.estimates
        kept = with_the_rest(columns, found.parameters.shape[1])
        own = replace(
            estimates,
            columns=list(compress(estimates.columns, columns)),
            parameters=found.parameters[0, kept],
            root=found.root[0, kept],
            unknown=found.unknown[0, kept],
            df=float(self.engine.degrees(found.k)[0]),
            small_sample=estimates.small_sample and Widened(estimates.small_sample, found, kept),
        )
        unused = frozenset(column.name for column in compress(estimates.columns, ~columns))
        return Fit(
            loglik=float(found.loglik[0]), k=float(found.k[0]), nobs=whole.nobs, estimates=own,
            kind=whole.kind, label=self.formulas(at)[0], spec=whole.spec, response=whole.response,
            software=whole.software, structure=whole.structure, notes=tuple(self.notes(at)),
            origin=whole.origin, refitter=Masked(self.engine.refitter, columns, kept),
            predictor=whole.predictor and Padded(whole.predictor, kept, unused),
        )  # fmt: skip

    def examples(self, at: Array | None = None) -> list[Fit]:
        return [self.whole]

    def formulas(self, at: Array) -> list[str]:
        submodels = self.whole.submodels
        return (
            [submodels.formula(row) for row in self.included(at)] if submodels else self.names(at)
        )

    def notes(self, at: Array) -> dict[Note, Array]:
        found = {note: at for note in self.whole.notes if note.code not in OF_ONE_FIT}
        outcomes = self.outcomes[at]
        for outcome in map(Outcome, range(Outcome.SEPARATION)):
            if (code := self.whole.spec.outcome_note(outcome)) and (outcomes == outcome).any():
                found[Note(code)] = at[outcomes == outcome]
        return found

    def statistic(self, at: Array, key: str) -> Array:
        return self.engine.statistic(self.candidates.take(at), key)

    def parameters(self, at: Array) -> tuple[Array, Array]:
        return np.zeros(len(at), int), self.rows[at]

    def holdings(self, at: Array) -> Holdings:
        held = self.included(at)
        used = np.asarray(held.any(0))
        columns = list(compress(self.space.columns, used))
        return Holdings(columns, held if used.all() else held[:, used])

    def ambiguities(self, at: Array) -> dict[Hashable, str]:
        return dict(self.engine.estimates.excluded)  # every submodel's columns are of one design

    def coefficient_blocks(
        self, at: Array, columns: Sequence[Column], vif: bool = False, mix: Array | None = None
    ) -> Iterator[Block]:
        slots = np.array([self.space.columns.index(column) for column in columns], int)
        return self.engine.coefficient_blocks(self.candidates.take(at), slots, vif, mix)

    def prediction_blocks(self, at: Array, new: NewData, contrast: Combination) -> Iterator[Block]:
        chosen = self.candidates.take(at)
        needed = self.space.included(np.atleast_2d(chosen.rows.any(0)))[0]
        unused = frozenset(column.name for column in compress(self.space.columns, ~needed))
        with naming("global"):
            yield from self.engine.prediction_blocks(chosen, replace(new, unused=unused), contrast)

    def replica(self, position: int) -> Replica:
        with naming("global"):
            return Replica(resampler(self.whole), self.included(np.array([position]))[0])


class Padded(NamedTuple):
    """The global model's predictor, for the parameters that ``kept`` marks."""

    predictor: Predictor
    kept: Array
    unused: frozenset[str]

    def predict(self, new: NewData, parameters: Array) -> Prediction:
        padded = _padded(parameters, self.kept)
        found = self.predictor.predict(replace(new, unused=self.unused), padded)
        return (
            found
            if found.gradient is None
            else found._replace(gradient=found.gradient[..., self.kept])
        )


class Widened(NamedTuple):
    """The global model's corrections, for one submodel's ``solution`` and ``kept`` parameters."""

    whole: SmallSample
    solution: Solutions
    kept: Array

    @property
    def method(self) -> DfMethod:
        return self.whole.method

    def correction(self, solutions: Solutions, gradient: Array) -> Correction:
        return self.whole.correction(self.solution, _padded(gradient[0], self.kept)[None])


class Masked(Refitter):
    """The global model's refitter, for one submodel's ``columns`` and ``kept`` parameters."""

    searchable = False

    def __init__(self, whole: Refitter, columns: Array, kept: Array) -> None:
        self.whole, self.columns, self.kept = whole, columns, kept
        self.batch, self.resamplable = whole.batch, whole.resamplable

    def fit(self, columns: Array | None = None, counts: Array | None = None) -> Solutions:
        masks = np.tile(self.columns, (1 if counts is None else len(counts), 1))
        found, kept = self.whole.fit(masks, counts), self.kept
        return found._replace(
            parameters=found.parameters[:, kept],
            root=found.root[:, kept],
            unknown=found.unknown[:, kept],
        )

    def means(self, parameters: Array, rows: Array) -> Array | None:
        return self.whole.means(_padded(parameters, self.kept), rows)


def _padded(parameters: Array, kept: Array) -> Array:
    padded = np.zeros((len(parameters), len(kept)))
    padded[:, kept] = parameters
    return padded
