"""The models behind a table. A search offers the same methods without an object for each."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from ..errors import AicReportError, IncomparableModelsError, loosely, naming
from ..kernels import Array
from ..kernels.objective import Solutions
from ..model.estimates import NO_ESTIMATES
from ..model.fit import Fit, estimates_of, required
from ..model.notes import Note
from ..model.pivots import Pivot
from ..model.protocols import NewData, Prediction, Refitter
from ..model.spec import Form, Likelihood
from ..model.terms import Column, Role, Term
from ..refit.resampling import resampler
from ..regression.mixed_r2 import MixedStatistics
from ..regression.regression import Regression
from .ambiguity import Meaning, ambiguities, offset_digest
from .blocks import Block, Holdings, combinations, delta_variance, inflation_factors
from .combination import Combination
from .comparability import Comparison
from .rescaling import changed_predictor

T = TypeVar("T")


class Replica(NamedTuple):
    """How to refit one model, in a form that can go to another process."""

    refitter: Refitter
    columns: Array | None = None

    def fit(self, counts: Array) -> Solutions:
        columns = None if self.columns is None else np.tile(self.columns, (len(counts), 1))
        return self.refitter.fit(columns, counts)


class ModelSet:
    """Separately fitted models. ``at`` is always an array of positions in the set."""

    searched = False

    def __init__(self, names: list[str], fits: list[Fit], comparison: Comparison) -> None:
        self._names, self._fits, self.comparison = names, fits, comparison

    def names(self, at: Array) -> list[str]:
        return [self._names[i] for i in at.tolist()]

    def name(self, position: int) -> str:
        return self.names(np.array([position]))[0]

    def named_terms(self, at: Array) -> list[Sequence[Term]] | None:
        """The terms that each model's name lists, where names are made so."""
        return None

    def find(self, name: str) -> list[int]:
        """The positions of the models with this name, give or take case and spacing."""
        for same in (str, loosely):
            wanted = same(name)
            if found := [at for at, other in enumerate(self._names) if same(other) == wanted]:
                return found
        return []

    def fit(self, position: int) -> Fit:
        return self._fits[position]

    def examples(self, at: Array | None = None) -> list[Fit]:
        """Fits that between them show every kind of model present."""
        return self._fits if at is None or not self._fits else [self._fits[i] for i in at.tolist()]

    def formulas(self, at: Array) -> list[str]:
        return [_formula(fit) for fit in self.examples(at)]

    def notes(self, at: Array) -> dict[Note, Array]:
        """The positions of the models that each note is on."""
        subjects = defaultdict(list)
        for position, fit in zip(at.tolist(), self.examples(at), strict=False):
            for note in fit.notes:
                subjects[note].append(position)
        return {note: np.array(positions) for note, positions in subjects.items()}

    def statistic(self, at: Array, key: str) -> Array:
        """A column such as ``r2``; NaN for a model that has none."""

        def value(fit: Fit) -> float:
            known = fit.statistics
            if key in MixedStatistics.keys and isinstance(fit.submodels, Regression):
                known = known if fit.random else fit.submodels.variance_shares()
            return known.values(fit.solution())[key][0] if known and key in known.keys else np.nan

        return np.array(list(self.each(at, value)))

    def each(self, at: Array, read: Callable[[Fit], T]) -> Iterator[T]:
        """Read something from each model, naming the model in any refusal."""
        for position in at.tolist():
            try:
                found = read(self.fit(position))
            except AicReportError:
                with naming(self.name(position)):
                    raise
            yield found

    def parameters(self, at: Array) -> tuple[Array, Array]:
        """Each model's family, and which parameters it has: a subset in one family is nested."""
        families: dict[Hashable, int] = {}
        slots: dict[Hashable, int] = {}
        codes, members = [], []
        for position, structure in zip(at.tolist(), self.each(at, _structure), strict=True):
            family, parameters = structure or (position, ())
            key = family, self.comparison.scales.get(position)
            codes.append(families.setdefault(key, len(families)))
            members.append([slots.setdefault(parameter, len(slots)) for parameter in parameters])
        return np.array(codes), _membership(members, len(slots))

    def holdings(self, at: Array) -> Holdings:
        """Each column's values are in the order of the first model's rows."""
        slots: dict[Hashable, int] = {}
        columns: list[Column] = []
        members = []
        for position, estimates in zip(at.tolist(), self.each(at, estimates_of), strict=True):
            for column in estimates.columns:
                if column.key not in slots:
                    slots[column.key] = len(columns)
                    columns.append(_reordered(column, self.comparison.orders.get(position)))
            members.append([slots[column.key] for column in estimates.columns])
        # Intercepts, main effects and interactions, equation by equation.
        terms = [column.term for column in columns]
        parts = list(dict.fromkeys(term.equation for term in terms))
        order = sorted(
            range(len(terms)), key=lambda i: (parts.index(terms[i].equation), len(terms[i].factors))
        )
        return Holdings([columns[i] for i in order], _membership(members, len(slots))[:, order])

    def ambiguities(self, at: Array) -> dict[Hashable, str]:
        """Why a coefficient, by key, does not mean the same thing in every model that has it."""
        return ambiguities(
            Meaning(estimates, self.fit(position).spec, self.comparison.scales.get(position))
            for position, estimates in zip(at.tolist(), self.each(at, estimates_of), strict=True)
        )

    def coefficient_blocks(
        self, at: Array, columns: Sequence[Column], vif: bool = False, mix: Array | None = None
    ) -> Iterator[Block]:
        """Estimates of these columns, which are 0 in a model that lacks them.

        With ``mix``, of those combinations of them. Any VIFs are still those of the columns.
        """
        slots = {column.key: slot for slot, column in enumerate(columns)}
        estimate, variance = np.zeros((2, len(at), len(columns if mix is None else mix)))
        factors = np.ones((len(at), len(columns)))
        weights = np.eye(len(columns)) if mix is None else mix

        def gradient(fit: Fit) -> Array:
            estimates = estimates_of(fit)
            slopes = np.zeros((1, len(weights), len(estimates.parameters)))
            for index, column in enumerate(estimates.columns):
                if column.key in slots:
                    slopes[0, :, index] = weights[:, slots[column.key]]
            return slopes

        for row, each in enumerate(self.each(at, estimates_of)):
            own = [i for i, column in enumerate(each.columns) if column.key in slots]
            places = [slots[each.columns[i].key] for i in own]
            where, own_mix = (places, None) if mix is None else (slice(None), mix[:, places])
            found = combinations(each.coefficients[own][None], each.root[own][None], own_mix)
            estimate[row, where], variance[row, where] = found[0][0], found[1][0]
            if vif and own:
                slopes = np.array([not column.is_intercept for column in each.columns])
                factors[row, places] = inflation_factors(each.root[None, : len(slopes)], slopes)[
                    0, own
                ]
        block = Block(estimate, variance, self._degrees(at), self.inflated(at), factors)
        yield self._corrected(block, at, gradient)

    def _corrected(self, block: Block, at: Array, gradient: Callable[[Fit], Array | None]) -> Block:
        """With the pivots of the models that allow for the estimation of their variances."""

        def pivots(rows: Array) -> Pivot:
            pivot = Pivot(*map(np.array, block.pivot(rows)))
            for index, fit in enumerate(self.examples(at[rows])):
                small_sample = fit.estimates and fit.estimates.small_sample
                if small_sample and (slopes := gradient(fit)) is not None:
                    correction = small_sample.correction(fit.solution(), slopes)
                    for part, values in zip(
                        pivot, correction.pivot(pivot.centre[index]), strict=True
                    ):
                        part[index] = values[0]
            return pivot

        return block._replace(corrected=pivots)

    def prediction_blocks(self, at: Array, new: NewData, contrast: Combination) -> Iterator[Block]:
        def derived(fit: Fit) -> Prediction:
            predictor = required(
                fit.predictor, "predictions", "Pass fitted regression or forecasting results."
            )
            parameters = (fit.estimates or NO_ESTIMATES).parameters
            return contrast.of(predictor.predict(new, parameters[None]))

        def predict(fit: Fit) -> Prediction:
            prediction, root = derived(fit), (fit.estimates or NO_ESTIMATES).root[None]
            return prediction._replace(gradient=None, variance=delta_variance(prediction, root))

        self._require_one_scale(at, new)
        found = list(self.each(at, predict))
        self._require_same_predictors(at)
        estimate = np.vstack([each.estimate for each in found])
        variance = np.vstack([each.variance for each in found])
        block = Block(
            estimate, variance, self._degrees(at), self.inflated(at), labels=found[0].index
        )
        quantiles = [prediction.quantiles for prediction in found]
        if any(quantiles):
            yield block.with_quantiles(quantiles, new.tail)
        else:
            yield self._corrected(block, at, lambda fit: derived(fit).gradient)

    def _require_one_scale(self, at: Array, new: NewData) -> None:
        first, *others = at.tolist()
        ours, scales = self.fit(first), self.comparison.scales
        on_link = new.scale == "link" and new.part is Role.MEAN
        for other in others:
            theirs = self.fit(other)
            if scales.get(first) != scales.get(other):
                reason = "their responses are on different scales or coded differently"
                fix = "Pass scale='original', or average a sub-table on one scale (table.subset)."
            elif _categories(ours) != _categories(theirs):
                reason, fix = "they predict different categories", "Average one kind at a time."
            elif on_link and ours.spec.zeros is not theirs.spec.zeros:
                reason, fix = "they treat zeros differently", "Use scale='response'."
            elif on_link and ours.spec.coefficient_scale != theirs.spec.coefficient_scale:
                reason, fix = "they have different links", "Use scale='response'."
            else:
                continue
            raise self._unlike(first, other, f"{reason}. {fix}")

    def _require_same_predictors(self, at: Array) -> None:
        if change := changed_predictor(self.examples(at)):
            raise self._unlike(
                at[change.first],
                at[change.second],
                f"{change.name!r} stands for different values in them. Refit them to one data "
                "frame, or give the changed predictor another name.",
            )

    def _unlike(self, first: int, second: int, reason: str) -> IncomparableModelsError:
        return IncomparableModelsError(
            f"Predictions of models {self.name(first)!r} and {self.name(second)!r} cannot be "
            f"averaged: {reason}"
        )

    def _degrees(self, at: Array) -> Array:
        return np.array(
            [fit.estimates.df if fit.estimates else np.inf for fit in self.examples(at)]
        )

    def inflated(self, at: Array) -> Array:
        """Which of `examples` have a covariance that already allows for overdispersion."""
        return np.array([bool(f.estimates and f.estimates.inflated) for f in self.examples(at)])

    def replica(self, position: int) -> Replica:
        with naming(self.name(position)):
            return Replica(resampler(self.fit(position)))


def _formula(fit: Fit) -> str:
    """The whole model, of which the label may lack a zero part or random effects."""
    if not (fit.submodels and fit.spec.likelihood is not Likelihood.PENALISED and fit.estimates):
        return fit.label
    roles = {column.term.equation.role for column in fit.estimates.columns}
    if fit.spec.form is not Form.MIXED and roles.isdisjoint((Role.ZERO, Role.DISPERSION)):
        return fit.label
    return fit.submodels.formula(np.ones(len(fit.estimates.columns), bool))


def _categories(fit: Fit) -> list[str]:
    return list(fit.response.categories) if fit.response else []


def _reordered(column: Column, order: Array | None) -> Column:
    if order is None or column.values is None:
        return column
    return replace(column, values=column.values[order])


def _structure(fit: Fit) -> tuple[Hashable, frozenset[Hashable]] | None:
    structure, estimates = fit.structure, fit.estimates
    if structure is None or structure.constrained is not None:
        return None
    if estimates is None:
        return (fit.spec, structure.setting), structure.others
    family = fit.spec, structure.setting, offset_digest(estimates)
    return family, structure.others | {column.identity for column in estimates.columns} | {
        *estimates.random
    }


def _membership(members: list[list[int]], width: int) -> Array:
    matrix = np.zeros((len(members), width), bool)
    for row, slots in zip(matrix, members, strict=True):
        row[slots] = True
    return matrix
