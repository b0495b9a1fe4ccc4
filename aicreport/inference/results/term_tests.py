"""The result of `term_tests`."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum

import numpy as np

from ...kernels import Array
from ...model.fit import Fit, estimates_of
from ...model.notes import Note, Wording
from ...model.pivots import DfMethod
from ...model.terms import Term
from ...refit.robust import is_robust
from ...render.table import Table, field_of, labelled
from ...render.words import joined
from ...selection.naming import Labelled
from ...selection.notes import fit_notes, note
from ...selection.phrases import spoken_term
from ...selection.table import SelectionTable
from ..wald import Statistic
from .nested import NestedNote


class TestKind(Enum):
    __test__ = False  # for pytest, which collects classes by their names

    F = "𝐹"
    LIKELIHOOD_RATIO = "likelihood-ratio"
    WALD = "Wald χ²"


class TermNote(Wording):
    TYPE_II = "Each term is tested after all the others, except any interactions that contain it."
    SATTERTHWAITE = "Tests are of the REML fit, with Satterthwaite’s degrees of freedom."
    BETWEEN_WITHIN = (
        "Degrees of freedom are between-within, and variances are corrected for the estimation of "
        "the fixed effects."
    )
    UNTESTED = (
        "There is no test of {}, owing to collinearity, separation, too few clusters or a model "
        "without a maximum."
    )


@dataclass(eq=False, repr=False)
class TermTests(Labelled):
    """`to_frame` has each term's ``df``, ``statistic`` and ``pvalue``, and for F ``df_resid``."""

    parent: SelectionTable  # of the one model
    fit: Fit
    terms: Sequence[Term]
    statistics: Sequence[Statistic]
    kind: TestKind
    c_hat: float = 1.0  # which the statistics were divided by
    topic = "term_tests"

    @property
    def pvalue(self) -> Array:
        return np.array([statistic.pvalue for statistic in self.statistics])

    @property
    def df_method(self) -> DfMethod:
        return estimates_of(self.fit).df_method if self.kind is TestKind.F else DfMethod.NORMAL

    @property
    def robust(self) -> bool:
        return is_robust(self.fit)

    def omission_notes(self) -> Iterator[Note]:
        pairs = zip(self.terms, self.statistics, strict=True)
        if untested := [term for term, statistic in pairs if math.isnan(statistic.value)]:
            names = (spoken_term(self.labels, term) for term in untested)
            yield note(TermNote.UNTESTED, joined(names, "or"))

    def _notes(self) -> Iterator[Note]:
        yield note(TermNote.TYPE_II)
        if self.df_method is DfMethod.SATTERTHWAITE:
            yield note(TermNote.SATTERTHWAITE)
        if self.df_method is DfMethod.BETWEEN_WITHIN:
            yield note(TermNote.BETWEEN_WITHIN)
        if self.robust:
            yield note(
                NestedNote.CLUSTERED if self.df_method is DfMethod.CLUSTERS else NestedNote.ROBUST
            )
        if self.c_hat > 1:
            yield note(NestedNote.SCALED, self.c_hat)
        yield from self.omission_notes()
        yield from fit_notes(self.parent, self.labels)

    def describe(self) -> Table:
        names, is_f = [term.name for term in self.terms], self.kind is TestKind.F
        values, df, df_resid = np.array(self.statistics, float).T
        fields = {
            "term": labelled("Term", names, self.labels.terms(self.terms, parts=True)),
            "df": field_of("df", df, "count"),
            "df_resid": field_of(
                "Denominator df",
                df_resid,
                "estimate",
                int(self.df_method is DfMethod.SATTERTHWAITE),
            ),
            "statistic": field_of("𝐹" if is_f else "χ²", values, console="F" if is_f else "Chisq"),
            "pvalue": field_of("𝑃", self.pvalue, "weight", 3),
        }
        if not is_f:
            del fields["df_resid"]
        title, notes = f"Type II {self.kind.value} tests", list(map(str, self._notes()))
        return Table(title, fields, len(names), list(fields), notes, general_title="Type II tests")
