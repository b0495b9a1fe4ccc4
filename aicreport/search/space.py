"""Which subsets of a global model's terms are candidates."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations, compress
from typing import NamedTuple

import numpy as np

from ..errors import AicReportError, listing, loosely, whole
from ..kernels import Array
from ..kernels.least_squares import lengths_of
from ..model.expressions import first_place
from ..model.fit import Fit, estimates_of
from ..model.names import chosen_columns
from ..model.terms import SHARED, Column, Part, Term
from ..selection.facts import SubsetPlan
from .counting import count_subsets
from .rules import Names, Needs, Rules, TermSet, Vocabulary, conditions, requirements

NULL_NAME = "(null)"
MOST_TERMS = 200
ROUNDING = 1e-12  # so that a correlation equal to the limit passes


class Limits(NamedTuple):
    fixed: Names | None
    needs: Needs | None
    min_terms: int | None
    max_terms: int | None
    subset: Rules


class Space:
    """A candidate is a row of booleans, with one for each term but the intercept."""

    def __init__(self, model: Fit, limits: Limits) -> None:
        self.columns, self.formula = list(estimates_of(model).columns), model.label
        moved = [_moving_term(column) for column in self.columns]
        self.terms = self._in_order([term for term in dict.fromkeys(moved) if term])
        self.names, size = [term.name for term in self.terms], len(self.terms)
        self.vocabulary = Vocabulary(self.names)
        slots = {term: at for at, term in enumerate(self.terms)}
        self.term_of = np.array([slots[term] if term else -1 for term in moved], int)
        self.widths = np.bincount(self.term_of[self.term_of >= 0], minlength=size)
        pairs = [b.is_margin_of(a) for a in self.terms for b in self.terms]
        self.margins = np.array(pairs, bool).reshape(size, size)
        self.stated, fixed = self._stated(limits.needs)
        # needs[a, b]: term a is admitted only with term b, directly or through a chain.
        self.needs = _chained(self.margins | self.stated) if self.stated.any() else self.margins
        fixed |= self._meant(() if limits.fixed is None else limits.fixed)
        self.fixed = fixed | self.needs[fixed].any(0)
        most = size if limits.max_terms is None else whole("max_terms", limits.max_terms, 0)
        self.max_terms = min(most, size)
        self.min_terms = whole("min_terms", limits.min_terms or 0, 0, self.max_terms)
        self.predicates, self.max_correlation = conditions(limits.subset)
        correlated, related = self._correlated(), self._built_on()
        self.clashes, self.exempted = correlated & ~related, bool((correlated & related).any())
        self.constrained = np.any(self.needs | self.needs.T | self.clashes, axis=1)
        if self.fixed.sum() > self.max_terms or self.clashes[self.fixed][:, self.fixed].any():
            raise AicReportError(
                f"The fixed terms {listing(self.named(self.fixed))} already break max_terms or "
                "the limit on correlation. Fix fewer terms or relax the limit."
            )
        self._require_stable_coding(model.spec.implicit_intercept)

    def _in_order(self, terms: list[Term]) -> list[Term]:
        """As they were typed, since patsy moves factors to the front."""
        if len(terms) > MOST_TERMS:
            raise AicReportError(
                f"it has {len(terms):,} terms, and the limit is {MOST_TERMS}. Use fewer."
            )
        parts, typed = [term.equation for term in terms], self.formula.rpartition("~")[2]
        return sorted(
            terms,
            key=lambda t: (parts.index(t.equation), len(t.factors), first_place(t.code, typed)),
        )

    def plan(self) -> SubsetPlan:
        return SubsetPlan(
            self.formula,
            self.terms,
            list(compress(self.terms, self.fixed)),
            bool(self.margins.any()),
            self.min_terms or None,
            self.max_terms if self.max_terms < len(self.terms) else None,
            self.max_correlation,
            bool(self.predicates),
            [
                (term, list(compress(self.terms, needed)))
                for term, needed in zip(self.terms, self.stated, strict=True)
                if needed.any()
            ],
            self.exempted,
        )

    def named(self, row: Array) -> list[str]:
        return list(compress(self.names, row.tolist()))

    def model_name(self, row: Array) -> str:
        return " + ".join(self.named(row)) or NULL_NAME

    def row_named(self, name: str) -> Array | None:
        """The inverse of `model_name`. A plus sign may be part of a term's own name."""
        row = np.zeros(len(self.names), bool)
        pending: list[str] = []
        for piece in [] if loosely(name) in (NULL_NAME, "null", "1") else name.split("+"):
            pending.append(piece)
            if (term := self.vocabulary.find("+".join(pending))) is not None:
                row[self.names.index(term)], pending = True, []
        return None if pending else row

    def included(self, rows: Array) -> Array:
        """Candidates as columns of the design."""
        by_term = np.ones((len(self.terms) + 1, len(rows)), bool)  # the last is for term -1
        by_term[:-1] = rows.T
        return by_term[self.term_of].T

    def _meant(self, names: Names) -> Array:
        """The terms that some typed names stand for."""
        meant = np.zeros(len(self.terms), bool)
        for name in [names] if isinstance(names, str) else names:
            if (term := self.vocabulary.find(name)) is not None:
                meant[self.names.index(term)] = True
            else:  # one of a term's coefficients, or a column that is in every model anyway
                terms = self.term_of[chosen_columns(self.columns, str(name))]
                meant[terms[terms >= 0]] = True
        return meant

    def _stated(self, needs: Needs | None) -> tuple[Array, Array]:
        """What the user says that each term needs; and what the columns of every model need."""
        stated, always = np.zeros_like(self.margins), np.zeros(len(self.terms), bool)
        for name, needed in requirements(needs):
            if (term := self._meant(name)).any():
                stated[term] |= self._meant(needed) & ~term
            else:
                always |= self._meant(needed)
        return stated & ~self.margins, always

    def _built_on(self) -> Array:
        """Pairs that are bound to resemble each other, as a margin or x does x:z or x²."""
        built = self.needs.copy()
        for term, needed in np.argwhere(self.needs & ~self.margins):
            built[term, needed] = self.terms[needed].variables <= self.terms[term].variables
        return built | built.T

    def _correlated(self) -> Array:
        """The pairs of terms, of one equation, with columns too correlated to appear together."""
        if self.max_correlation is None or not self.terms:
            return np.zeros_like(self.needs)
        values = [column.values for column in self.columns if column.values is not None]
        if len(values) < len(self.columns):
            raise AicReportError("its predictors' values are not known. Leave the correlation out.")
        centred = np.column_stack([each - each.mean() for each in values])
        centred /= lengths_of(centred)
        high = np.abs(centred.T @ centred) > self.max_correlation + ROUNDING
        member = self.term_of[:, None] == np.arange(len(self.terms))
        rivals = np.array(
            [[a != b and a.equation == b.equation for a in self.terms] for b in self.terms]
        )
        return member.T @ high @ member & rivals

    def _require_stable_coding(self, implicit_intercept: bool) -> None:
        """Refuse a factor that stands in for a missing margin on which another factor relies."""
        present = {_shared(column.term).key for column in self.columns}
        present |= {Term().key} if implicit_intercept else set()
        standing_in: dict[object, Term] = {}
        for term, fixed in zip(self.terms, self.fixed, strict=True):
            for margin in _coding_margins(term):
                if margin.key in present:
                    continue
                if (earlier := standing_in.get(margin.key, term)) != term:
                    raise AicReportError(
                        f"Dropping {earlier.name!r} would change how {term.name!r} is coded, "
                        f"because the model lacks {margin.code or 'an intercept'}. "
                        f"Add that to the global model, or pass fixed={earlier.name!r}."
                    )
                if not fixed:
                    standing_in[margin.key] = term

    def options(self, rows: Array, sizes: Array, decided: Array, term: int) -> tuple[Array, Array]:
        """For partial candidates of these sizes, whether they may lack a free term, and have it.

        Undecided terms are False in ``rows``, except the fixed ones.
        """
        without, taking = np.ones((2, len(rows)), bool)
        if self.constrained[term]:
            without &= ~rows[:, self.needs[:, term]].any(1)
            taking &= rows[:, self.needs[term] & decided].all(1)
            taking &= ~rows[:, self.clashes[term]].any(1)
        if self.max_terms < len(self.terms):
            taking &= sizes < self.max_terms
        if self.min_terms:
            without &= sizes + np.sum(~decided) > self.min_terms
        return without, taking

    def candidates(self, limit: float = math.inf) -> Array | None:
        """Every candidate, in an order in which neighbours share most terms; None past a limit."""
        rows, decided = self.fixed[None].copy(), self.fixed.copy()
        sizes, free = rows.sum(1, dtype=np.int16), np.flatnonzero(~self.fixed)
        # What is needed is decided first, or most partial candidates could be dead ends.
        if reordered := np.triu(self.needs[np.ix_(free, free)]).any():
            free = free[np.argsort(self.needs[free].sum(1), kind="stable")]
        for term in free.tolist():
            options = np.column_stack(self.options(rows, sizes, decided, term))
            chosen = np.flatnonzero(options)
            parent, taking = chosen >> 1, (chosen & 1).astype(bool)
            if len(parent) > limit:
                return None
            rows, decided[term] = rows.take(parent, axis=0), True
            rows[:, term], sizes = taking, sizes.take(parent) + taking
        return in_listing_order(rows) if reordered else rows

    def accepted(self, rows: Array) -> Array:
        """Which candidates the user's predicates admit."""
        sets = (TermSet(self.named(row), self.vocabulary) for row in rows)
        return np.fromiter(
            (all(test(terms) for test in self.predicates) for terms in sets), bool, len(rows)
        )

    @property
    def fewest(self) -> int:
        """A floor for the count: given all other terms, those that none needs are free."""
        if self.clashes.any() or self.max_terms < len(self.terms) or self.min_terms:
            return 1
        return 2 ** int(np.count_nonzero(~self.needs.any(0) & ~self.fixed))

    @cached_property
    def count(self) -> int | None:
        """The number of candidates before any predicate; None if that takes too long to find."""
        banned, held = self.clashes[self.fixed].any(0), int(self.fixed.sum())
        free = ~self.fixed & ~banned & ~self.needs[:, banned].any(1)
        try:
            by_size = count_subsets(self.needs, self.clashes, free, self.max_terms - held)
        except TimeoutError:
            return None
        return sum(by_size[max(self.min_terms - held, 0) :])


def in_listing_order(rows: Array) -> Array:
    return rows[np.lexsort(np.packbits(rows, axis=1).T[::-1])]


def _chained(needs: Array) -> Array:
    """With whatever the needed terms need in their turn (Warshall's closure)."""
    needs = needs.copy()
    for link in range(len(needs)):
        needs[needs[:, link]] |= needs[link]
    return needs & ~np.eye(len(needs), dtype=bool)


def _shared(term: Term) -> Term:
    """Equations that have the main one's terms gain and lose them together."""
    return replace(term, equation=Part()) if term.equation.role in SHARED else term


def _moving_term(column: Column) -> Term | None:
    return _shared(column.term) if column.searched and not column.is_intercept else None


def _coding_margins(term: Term) -> Sequence[Term]:
    """The term without each combination of its categorical factors."""
    factors = [factor for factor in term.factors if factor.categorical]
    return [
        replace(term, factors=tuple(f for f in term.factors if f not in dropped))
        for size in range(len(factors))
        for dropped in combinations(factors, size + 1)
    ]
