"""The result of `lrtest` and `ftest`."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...kernels import Array
from ...model.fit import Fit, estimates_of
from ...model.notes import Note, Wording
from ...model.pivots import DfMethod
from ...render.table import Field, Table, field_of, labelled
from ...render.words import equals, figure, probability, quoted
from ...selection.criteria import CRITERIA
from ...selection.naming import Labelled
from ...selection.notes import TableNote, cautions, note, sample_size
from ...selection.table import SelectionTable
from ..nesting import Nesting


class NestedNote(Wording):
    SCALED = "The statistic is divided by ĉ = {:.2f}."
    BOUNDARY = "The smaller model lies on a boundary of the larger, so 𝑃 is conservative."
    MIXTURE = BOUNDARY + " An equal mixture of χ² distributions allows for that, and gives 𝑃 {}."
    ROBUST = "Tests are Wald’s, from the robust covariance."
    CLUSTERED = (
        "Tests are Wald’s, from the cluster-robust covariance, with one fewer denominator degrees "
        "of freedom than clusters."
    )
    IN_ORDER = "Each model is tested against the one above it."
    OF_PAIR = "For model {}: {}"
    ASSUMED = "Nesting was assumed, as it cannot be checked for these models."


@dataclass(eq=False, repr=False)
class NestedTest(Labelled):
    """Has ``statistic``, ``pvalue``, ``df``, and ``delta_aicc``: smaller model less larger."""

    topic: str
    parent: SelectionTable
    names: list[str]
    fits: list[Fit]
    loglik: Array
    statistic: float
    pvalue: float
    nesting: Nesting
    c_hat: float = 1.0  # which the statistic was divided by
    # Where one added parameter is at the edge of its range: from the 50:50 mixture of chi-squared
    # distributions on df - 1 and df (Self and Liang 1987).
    pvalue_boundary: float | None = None
    robust_df: float | None = None  # the denominator's, where a robust covariance was used

    @property
    def df(self) -> float:
        return self.fits[1].k - self.fits[0].k

    @property
    def df_resid(self) -> float:
        if self.robust_df is not None:
            return self.robust_df
        return self.fits[1].nobs - self.fits[1].k + 1

    @property
    def aicc(self) -> Array:
        """QAICc, where there is a ĉ."""
        k = np.array([fit.k for fit in self.fits]) + (self.c_hat > 1)
        values = CRITERIA["AICc"](self.loglik, k, self.fits[0].nobs, self.c_hat)
        return np.where(np.isfinite(values), values, np.nan)

    @property
    def delta_aicc(self) -> float:
        return float(self.aicc[0] - self.aicc[1])

    @property
    def criterion(self) -> str:
        return "QAICc" if self.c_hat > 1 else "AICc"

    def remarks(self) -> Iterator[Note]:
        """What qualifies the test."""
        if self.robust_df is not None:
            clustered = estimates_of(self.fits[1]).df_method is DfMethod.CLUSTERS
            yield note(NestedNote.CLUSTERED if clustered else NestedNote.ROBUST)
        if self.c_hat > 1:
            yield note(NestedNote.SCALED, self.c_hat)
        if self.pvalue_boundary is not None:
            yield note(NestedNote.MIXTURE, equals(probability(self.pvalue_boundary)))
        elif self.nesting is Nesting.BOUNDARY:
            yield note(NestedNote.BOUNDARY)
        if self.nesting is Nesting.ASSUMED:
            yield note(NestedNote.ASSUMED)

    def describe(self) -> Table:
        size, title = sample_size(self.parent.ranking), "Likelihood-ratio test"
        if self.topic == "f_test":
            title = "Extra sum-of-squares 𝐹 test" if self.robust_df is None else "Robust 𝐹 test"
            if math.isfinite(self.df_resid):
                kind = "residual" if self.robust_df is None else "denominator"
                size += f"; {figure(self.df_resid)} {kind} degrees of freedom"
        notes = [note(TableNote.SIZE, size), *self.remarks(), *cautions(self.parent, self.labels)]
        fields = _fields([self], self.called(self.names))
        return Table(title, fields, 2, list(fields), list(map(str, notes)))


@dataclass(eq=False, repr=False)
class NestedSequence(Labelled):
    """Nested models from the smallest up. ``tests`` has each one's against the one before it."""

    parent: SelectionTable
    tests: Sequence[NestedTest]
    topic = "nested_sequence"

    @property
    def names(self) -> list[str]:
        return [self.tests[0].names[0], *(test.names[1] for test in self.tests)]

    def remarks(self) -> Iterator[Note]:
        """Once if true of every test, and otherwise for each model that it is true of."""
        by_test = [list(test.remarks()) for test in self.tests]
        shared = [remark for remark in by_test[0] if all(remark in others for others in by_test)]
        yield from shared
        for name, remarks in zip(self.called(self.names)[1:], by_test, strict=True):
            for text in (str(remark) for remark in remarks if remark not in shared):
                yield note(NestedNote.OF_PAIR, quoted(name), text[0].lower() + text[1:])

    def describe(self) -> Table:
        notes = [note(TableNote.SIZE, sample_size(self.parent.ranking)), note(NestedNote.IN_ORDER)]
        notes += [*self.remarks(), *cautions(self.parent, self.labels)]
        fields, size = _fields(self.tests, self.called(self.names)), len(self.names)
        return Table("Likelihood-ratio tests", fields, size, list(fields), list(map(str, notes)))


def _fields(tests: Sequence[NestedTest], labels: Sequence[str]) -> dict[str, Field]:
    """A row for the first test's smaller model, and one for each test's larger."""
    first, models = tests[0], [(tests[0], 0), *((test, 1) for test in tests)]
    is_f, name = first.topic == "f_test", first.criterion
    aicc = np.array([test.aicc[side] for test, side in models])
    df, statistic, pvalue = np.array(
        [[math.nan] * 3, *([test.df, test.statistic, test.pvalue] for test in tests)]
    ).T
    k = [test.fits[side].k for test, side in models]
    loglik = np.array([test.loglik[side] for test, side in models])
    return {
        "model": labelled("Model", [test.names[side] for test, side in models], labels),
        "K": field_of("𝐾", k, "count", legend="number of estimated parameters"),
        "loglik": field_of("LL", loglik, legend="log-likelihood"),
        name: field_of(name, aicc, slot="criterion"),
        "delta": field_of(f"Δ{name}", aicc - aicc.min(), console=f"Delta_{name}"),
        "df": field_of("df", df, "count"),
        "statistic": field_of("𝐹" if is_f else "χ²", statistic, console="F" if is_f else "Chisq"),
        "pvalue": field_of("𝑃", pvalue, "weight", 3),
    }
