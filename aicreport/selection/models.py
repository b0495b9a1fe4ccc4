"""The models behind a table. A search offers the same methods without an object for each."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..columns import Column
from ..errors import IncomparableModelsError, loosely, naming
from ..fit import Fit
from ..kernels import Array
from ..source import Coefficients, NewData
from .comparability import Comparison
from .resampling import Replica, replica_of


class Holdings(NamedTuple):
    """Which coefficients each model has."""

    columns: list[Column]
    held: Array  # models by columns

    def spans(self) -> list[list[int]]:
        """The positions of each term's columns."""
        spans = defaultdict(list)
        for at, column in enumerate(self.columns):
            spans[column.term_key].append(at)
        return list(spans.values())

    def terms(self) -> tuple[list[Column], Array]:
        """The first column of each term but the intercept, and the models that hold the term."""
        spans = [span for span in self.spans() if self.columns[span[0]].factors]
        held = np.zeros((len(self.held), len(spans)), bool, order="F")
        for term, span in enumerate(spans):
            held[:, term] = self.held[:, span].any(1)
        return [self.columns[span[0]] for span in spans], held


class Block(NamedTuple):
    """Estimates from consecutive models: a row for each model, a column for each quantity."""

    estimate: Array
    variance: Array
    df: Array
    inflation: Array | None = None  # variance inflation factors, when asked for
    index: Any = None  # labels of the quantities, when the models supply them


class ModelSet:
    """Separately fitted models. ``at`` is always an array of positions in the set."""

    searched = False

    def __init__(self, names: list[str], fits: list[Fit], comparison: Comparison) -> None:
        self._names, self._fits, self.comparison = names, fits, comparison

    def names(self, at: Array) -> list[str]:
        return [self._names[i] for i in at.tolist()]

    def name(self, position: int) -> str:
        return self.names(np.array([position]))[0]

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

    def labels(self, at: Array) -> list[str]:
        return [fit.label for fit in self.examples(at)]

    def r_squared(self, at: Array) -> Array:
        return np.array([fit.source.r_squared() for fit in self.examples(at)])

    def each(self, at: Array, method: str, *arguments: Any) -> Iterator[Any]:
        """Call a method of each model's source, naming the model in any refusal."""
        for position in at.tolist():
            with naming(self.name(position)):
                yield getattr(self.fit(position).source, method)(*arguments)

    def parameters(self, at: Array) -> tuple[Array, Array]:
        """Each model's family, and which parameters it has: a subset in one family is nested."""
        families: dict[Hashable, int] = {}
        slots: dict[Hashable, int] = {}
        codes, members = [], []
        for position, structure in zip(at.tolist(), self.each(at, "structure"), strict=True):
            family, parameters = structure or (position, ())
            key = family, self.comparison.scales.get(position)
            codes.append(families.setdefault(key, len(families)))
            members.append([slots.setdefault(parameter, len(slots)) for parameter in parameters])
        return np.array(codes), _membership(members, len(slots))

    def holdings(self, at: Array) -> Holdings:
        slots: dict[Hashable, tuple[int, Column]] = {}
        members = [
            [slots.setdefault(column.key, (len(slots), column))[0] for column in columns]
            for columns in self.each(at, "columns")
        ]
        columns = [column for _, column in slots.values()]
        # Intercepts, main effects and interactions, equation by equation.
        parts = {part: rank for rank, part in enumerate(dict.fromkeys(c.part for c in columns))}
        order = sorted(
            range(len(columns)), key=lambda i: (parts[columns[i].part], len(columns[i].factors))
        )
        return Holdings([columns[i] for i in order], _membership(members, len(slots))[:, order])

    def ambiguities(self, at: Array) -> dict[Hashable, str]:
        """Why a coefficient, by key, does not mean the same thing in every model that has it."""
        meanings: dict[Hashable, dict[str, set[Hashable]]] = defaultdict(lambda: defaultdict(set))
        codings: dict[Hashable, set[frozenset[Hashable]]] = defaultdict(set)
        found: dict[Hashable, Column] = {}
        reasons: dict[Hashable, str] = {}
        for position, each in zip(at.tolist(), self.each(at, "coefficients"), strict=True):
            link, scale = self.fit(position).source.link, self.comparison.scales.get(position)
            terms = defaultdict(set)
            reasons |= each.excluded
            for slot, column in enumerate(each.columns):
                found[column.key] = column
                terms[column.term_key].add(column.key)
                meaning = meanings[column.key]
                meaning["the response is on different scales or coded differently"].add(scale)
                if link:
                    meaning["the models have different links"].add(link)
                if each.fingerprints:
                    reason = "that name stands for different predictor values or offsets"
                    meaning[reason].add(each.fingerprints[slot])
            for term, keys in terms.items():
                codings[term].add(frozenset(keys))
        recoded = {term for term, ways in codings.items() if len(ways) > 1}
        parts = {column.part for column in found.values() if column.term_key in recoded}
        for key, column in found.items():
            if column.term_key in recoded or (not column.factors and column.part in parts):
                reasons[key] = "a factor has different reference levels or codings"
            elif differing := [why for why, values in meanings[key].items() if len(values) > 1]:
                reasons[key] = differing[0]
        return reasons

    def coefficient_blocks(
        self, at: Array, columns: Sequence[Column], vif: bool
    ) -> Iterator[Block]:
        """Estimates of these columns, which are 0 in a model that lacks them."""
        slots = {column.key: slot for slot, column in enumerate(columns)}
        estimate, variance = np.zeros((2, len(at), len(columns)))
        inflation = np.ones_like(estimate)
        for row, each in enumerate(self.each(at, "coefficients")):
            own = [i for i, column in enumerate(each.columns) if column.key in slots]
            places = [slots[each.columns[i].key] for i in own]
            estimate[row, places] = each.estimate[own]
            variance[row, places] = each.covariance[own, own]
            if vif:
                inflation[row, places] = _inflation(each)[own]
        yield Block(estimate, variance, self.degrees(at), inflation)

    def prediction_blocks(self, at: Array, new: NewData) -> Iterator[Block]:
        self.require_one_scale(at, new.scale)
        found = list(self.each(at, "predict", new))
        estimate = np.array([each.estimate for each in found])
        variance = np.array([each.variance for each in found])
        yield Block(estimate, variance, self.degrees(at), index=found[0].index)

    def require_one_scale(self, at: Array, scale: str) -> None:
        first, *others = at.tolist()
        ours = self.fit(first).source
        for other in others:
            theirs = self.fit(other).source
            if self.comparison.scales.get(first) != self.comparison.scales.get(other):
                reason = "their responses are on different scales or coded differently"
                fix = "Average a sub-table on one scale: table.subset(names=[...])."
            elif list(ours.categories) != list(theirs.categories):
                reason, fix = "they predict different categories", "Average one kind at a time."
            elif scale == "link" and ours.link != theirs.link:
                reason, fix = "they have different links", "Use scale='response'."
            else:
                continue
            raise IncomparableModelsError(
                f"Predictions of models {self.name(first)!r} and {self.name(other)!r} cannot be "
                f"averaged: {reason}. {fix}"
            )

    def degrees(self, at: Array) -> Array:
        return np.array([fit.source.df for fit in self.examples(at)], dtype=float)

    def replica(self, position: int) -> Replica:
        with naming(self.name(position)):
            return replica_of(self.fit(position))


def _membership(members: list[list[int]], width: int) -> Array:
    matrix = np.zeros((len(members), width), bool)
    for row, slots in zip(matrix, members, strict=True):
        row[slots] = True
    return matrix


def _inflation(coefficients: Coefficients) -> Array:
    slopes = np.array([bool(column.factors) for column in coefficients.columns])
    return inflation_factors(coefficients.covariance[None], slopes[None])[0]


def inflation_factors(covariance: Array, slopes: Array) -> Array:
    """Variance inflation factors from a stack of covariances; 1 for all but the slopes."""
    both = slopes[:, :, None] & slopes[:, None, :]
    spread = np.sqrt(np.where(slopes, np.einsum("bii->bi", covariance), 1.0))
    correlation = covariance / (spread[:, :, None] * spread[:, None, :])
    correlation = np.where(both, np.nan_to_num(correlation), np.eye(slopes.shape[1]))
    return np.einsum("bii->bi", np.linalg.pinv(correlation, hermitian=True))
