"""Which subsets of a global model's terms are candidates."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import combinations
from numbers import Real
from typing import Any

import numpy as np

from ..averaging.meaning import chosen_columns
from ..columns import Column
from ..errors import AicReportError, listing, number, whole
from ..kernels import Array
from ..kernels.least_squares import lengths_of
from ..selection.models import Holdings
from .counting import count_subsets


class Space:
    """A candidate is a row of booleans, with one for each term but the intercept."""

    def __init__(
        self,
        columns: Sequence[Column],
        design: Array,
        formula: str,
        fixed: Any,
        max_terms: int | None,
        subset: Any,
    ) -> None:
        self.columns = list(columns)
        terms = Holdings(self.columns, np.ones((0, len(columns)), bool)).terms()[0]
        self.terms = sorted(terms, key=lambda term: (len(term.factors), _place(term, formula)))
        self.names = [term.term for term in self.terms]
        size, slots = len(terms), {term.factors: at for at, term in enumerate(self.terms)}
        self.term_of = np.array([slots.get(column.factors, -1) for column in columns], int)
        # needs[a, b]: marginality admits term a only with term b.
        pairs = [b.factors < a.factors for a in self.terms for b in self.terms]
        self.needs = np.array(pairs, bool).reshape(size, size)
        self.fixed = self._fixed_terms(fixed)
        self.max_terms = size if max_terms is None else min(whole("max_terms", max_terms, 0), size)
        self.predicates, self.max_correlation = _conditions(subset)
        self.clashes = self._correlated(design)
        if self.fixed.sum() > self.max_terms or self.clashes[self.fixed][:, self.fixed].any():
            raise AicReportError(
                f"The fixed terms {listing(self.named(self.fixed))} already break max_terms or "
                "the limit on correlation. Fix fewer terms or relax the limit."
            )
        self._require_stable_coding()

    def named(self, row: Array) -> list[str]:
        return [name for name, held in zip(self.names, row.tolist(), strict=True) if held]

    def included(self, rows: Array) -> Array:
        """Candidates as columns of the design."""
        included = np.ones((len(rows), len(self.term_of)), bool, order="F")
        for column in np.flatnonzero(self.term_of >= 0):
            included[:, column] = rows[:, self.term_of[column]]
        return included

    def _fixed_terms(self, names: Any) -> Array:
        fixed = np.zeros(len(self.terms), bool)
        if names is not None:
            terms = self.term_of[chosen_columns(self.columns, names)]
            fixed[terms[terms >= 0]] = True
        return fixed | self.needs[fixed].any(0)

    def _correlated(self, design: Array) -> Array:
        """The pairs of terms with columns too correlated to appear together."""
        if self.max_correlation is None:
            return np.zeros_like(self.needs)
        centred = design - design.mean(0)
        centred /= lengths_of(centred)
        high = np.abs(centred.T @ centred) > self.max_correlation + 1e-12
        member = self.term_of[:, None] == np.arange(len(self.terms))
        # An interaction is bound to resemble its own margins.
        return member.T @ high @ member & ~(
            self.needs | self.needs.T | np.eye(len(self.terms), dtype=bool)
        )

    def _require_stable_coding(self) -> None:
        """Refuse a factor that stands in for a missing margin on which another factor relies."""
        present = {column.factors for column in self.columns}
        standing_in: dict[frozenset[str], Column] = {}
        for at, term in enumerate(self.terms):
            factors = sorted(factor for factor in term.factors if factor.startswith("C("))
            dropped = (
                set(c) for size in range(len(factors)) for c in combinations(factors, size + 1)
            )
            for margin in (term.factors - each for each in dropped):
                if margin in present:
                    continue
                if (earlier := standing_in.get(margin)) not in (None, term):
                    raise AicReportError(
                        f"Dropping {earlier.term!r} would change how {term.term!r} is coded, "
                        f"because the model lacks {':'.join(sorted(margin)) or 'an intercept'}. "
                        f"Add that to the global model, or pass fixed={earlier.term!r}."
                    )
                # In Cox and ordered models, factors are coded as if there were an intercept.
                implicit = not margin and any(mark in term.name for mark in ("[T.", "[S."))
                if not self.fixed[at] and not implicit:
                    standing_in[margin] = term

    def options(self, rows: Array, decided: Array, term: int) -> tuple[Array, Array]:
        """For partial candidates, whether they may go without a free term, and with it.

        Undecided terms are False in ``rows``, except the fixed ones.
        """
        without = ~rows[:, self.needs[:, term]].any(1)
        taking = rows[:, self.needs[term] & decided].all(1) & ~rows[:, self.clashes[term]].any(1)
        if self.max_terms < len(self.terms):
            taking &= np.count_nonzero(rows, axis=1) < self.max_terms
        return np.asarray(without), np.asarray(taking)

    def candidates(self, limit: float = math.inf) -> Array | None:
        """Every candidate, in an order in which neighbours share most terms; None past a limit."""
        rows, decided = self.fixed[None].copy(), self.fixed.copy()
        for term in np.flatnonzero(~self.fixed).tolist():
            parent, taking = np.divmod(
                np.flatnonzero(np.column_stack(self.options(rows, decided, term))), 2
            )
            if len(parent) > limit:
                return None
            rows, decided[term] = rows.take(parent, axis=0), True
            rows[:, term] = taking
        return rows

    def accepted(self, rows: Array) -> Array:
        """Which candidates the user's predicates admit."""
        sets = (frozenset(self.named(row)) for row in rows)
        return np.fromiter(
            (all(test(terms) for test in self.predicates) for terms in sets), bool, len(rows)
        )

    @property
    def fewest(self) -> int:
        """A floor for the count: given all other terms, those that none needs are free."""
        if self.clashes.any() or self.max_terms < len(self.terms):
            return 1
        return 2 ** int(np.count_nonzero(~self.needs.any(0) & ~self.fixed))

    @cached_property
    def count(self) -> int | None:
        """The number of candidates before any predicate; None if that takes too long to find."""
        banned = self.clashes[self.fixed].any(0)
        free = ~self.fixed & ~banned & ~self.needs[:, banned].any(1)
        try:
            return count_subsets(
                self.needs, self.clashes, free, self.max_terms - int(self.fixed.sum())
            )
        except TimeoutError:
            return None


def _place(term: Column, formula: str) -> int:
    """Where a term was typed, since patsy moves factors to the front."""
    pattern = rf"(?<![\w(]){re.escape(term.term.replace(' ', ''))}(?![\w(])"
    typed = re.search(pattern, formula.rpartition("~")[2].replace(" ", ""))
    return typed.start() if typed else len(formula)


def _conditions(subset: Any) -> tuple[list[Callable[[frozenset[str]], Any]], float | None]:
    parts = [] if subset is None else subset if isinstance(subset, list | tuple) else [subset]
    if not all(callable(part) or isinstance(part, Real) for part in parts):
        raise AicReportError(
            "subset must be a function of a model's set of term names, a limit on correlation "
            f"such as 0.7, or a list of these; got {subset!r}."
        )
    limits = [number("A limit on correlation", p, 0, 1) for p in parts if not callable(p)]
    return list(filter(callable, parts)), min(limits, default=None)
