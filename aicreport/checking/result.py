"""The result of `check`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ..averaging.multiplicity import holm
from ..kernels import Array
from ..model.diagnostics import Diagnostic
from ..model.fit import Fit
from ..model.random import SD, Component
from ..render.cells import write_number
from ..render.table import Table, field_of, labelled
from ..render.words import joined, quoted, sentence
from ..selection.naming import Labelled, ModelNames
from ..selection.notes import fit_notes
from ..selection.phrases import named, spoken, spoken_term
from ..selection.table import SelectionTable
from .dependence import Correlogram
from .hazards import EffectOverTime
from .patterns import Covariate
from .screens import Collinearity, Influence

LEVEL = 0.05  # the chance that a true model fails any of its tests
ALLOWED_BY_C_HAT = frozenset({"uniformity", "dispersion", "zeros"})
MOST_NAMED = 5


class Plotted(NamedTuple):
    """What the figure shows. Arrays have an entry for each residual."""

    quantile: Array | None = None
    covariates: Sequence[Covariate] = ()  # the most suspect first
    frequencies: tuple[Array, Array] | None = None  # of each count: observed, and expected
    correlogram: Correlogram | None = None
    coordinates: Array | None = None
    coordinate_names: Sequence[str] = ()
    effect: EffectOverTime | None = None


@dataclass(eq=False, repr=False)
class Checks(Labelled):
    """Tests of one model's assumptions, a row for each.

    `to_frame` has each test's ``statistic`` and ``pvalue``; the ``adjusted`` P-value, by Holm's
    method over the rows; whether it ``failed``, which is that being below 0.05; and, if so, the
    ``remedy``. ``failed`` says whether any did.

    ``collinearity``, ``influence`` and ``degenerate`` hold what the notes say of the largest VIF,
    Cook's distances and variances at zero. They are no tests, and fail no model.
    """

    parent: SelectionTable  # of the one model
    tests: Sequence[Diagnostic]
    seed: int
    plotted: Plotted = Plotted()
    collinearity: Collinearity | None = None
    influence: Sequence[Influence] = ()
    degenerate: Sequence[Component] = ()
    series_groups: Sequence[str] = ()  # the columns within which autocorrelation was measured
    unplaced: int = 0  # rows without a time, a group or coordinates
    chosen_as: str = ""  # "global" or "largest", if it was one of several
    random: bool = True  # whether the result depends on the seed
    advises: bool = True  # whether the notes say what to try
    topic = "checks"

    def for_readers(self) -> Self:
        return replace(self, advises=False).with_options(self.options)

    @property
    def fit(self) -> Fit:
        return self.parent.ranking.models.fit(0)

    @property
    def model(self) -> str:
        """Its name, in quotation marks."""
        return ModelNames.of(self.parent, self.labels).quoted(0)

    @property
    def title(self) -> str:
        role = f"the {self.chosen_as} model," if self.chosen_as else "model"
        return f"Checks of {role} {self.model}"

    @cached_property
    def adjusted(self) -> Array:
        return holm([test.pvalue for test in self.tests])

    @property
    def failures(self) -> list[Diagnostic]:
        return [test for test, p in zip(self.tests, self.adjusted, strict=True) if p < LEVEL]

    @property
    def failed(self) -> bool:
        return bool(self.failures)

    @property
    def plottable(self) -> bool:
        shown = self.plotted
        return any(part is not None for part in (shown.quantile, shown.correlogram, shown.effect))

    def undermines(self, table: SelectionTable) -> bool:
        """Whether it failed, and the table has models of the same kind for the same data.

        A ranking that allows for overdispersion is not undermined by that.
        """
        keys, ours = {test.key for test in self.failures}, self.fit
        if table.ranking.inflation > 1:
            keys -= ALLOWED_BY_C_HAT
        return bool(keys) and any(_are_alike(ours, fit) for fit in table.ranking.models.examples())

    def finding(self, test: Diagnostic) -> str:
        variables = (spoken(self.labels, code) for code in test.variables)
        return test.finding.format(*variables) if test.finding else test.problem

    def cautions(self) -> Iterator[tuple[str, str]]:
        """What deserves a look, and what to do about it."""
        labels, worst = self.labels, self.collinearity
        if worst and worst.high:
            yield (
                f"Collinearity was high for {spoken_term(labels, worst.term)} (VIF = "
                f"{write_number(worst.vif, 1)}).",
                'Drop or combine correlated terms; for products and powers, try standardise="sd".',
            )
        for influence in self.influence:
            if names := [
                quoted(name) if influence.grouping else str(name) for name in influence.influential
            ]:
                unit = "group" if influence.grouping else "row"
                where = f" of {named(labels, influence.grouping)}" if influence.grouping else ""
                yield (
                    f"Cook’s distance was above 1 for {unit}{'s' * (len(names) > 1)} "
                    f"{joined(names, most=MOST_NAMED)}{where} ({'largest ' * (len(names) > 1)}"
                    f"{write_number(influence.distances.max(), 2)}).",
                    f"See whether the conclusions hold without {'them' if names[1:] else 'it'}.",
                )
        for part in self.degenerate:
            assert part.block
            effects = joined(
                "the intercept" if effect.is_intercept else spoken_term(labels, effect.term)
                for effect in part.effects
            )
            groups = named(labels, part.block.group)
            if part.quantity == SD:
                yield (
                    f"The variance of {effects} among levels of {groups} was zero.",
                    "Try dropping that random effect.",
                )
            else:
                value = write_number(part.value, 0)
                yield (
                    f"The correlation of {effects} among levels of {groups} was {value}.",
                    "Try || in place of |.",
                )

    def _remarks(self) -> Iterator[str]:
        for test in self.failures:
            detail = f" ({test.detail})" if test.detail else ""
            if self.advises:
                yield f"{sentence(self.finding(test))}{detail}. {test.remedy}"
            else:
                yield f"There was evidence of {self.finding(test)}{detail}."
        if not self.failed and self.advises:
            yield "These tests found no evidence against the model, which does not prove it right."
        for caution, remedy in self.cautions():
            yield f"{caution} {remedy}" if self.advises else caution
        calm = []
        if self.collinearity and not self.collinearity.high:
            calm.append(f"VIF was {write_number(self.collinearity.vif, 2)}")
        if self.influence and not any(influence.influential for influence in self.influence):
            largest = max(influence.distances.max() for influence in self.influence)
            calm.append(f"Cook’s distance was {write_number(largest, 2)}")
        if calm:
            yield f"The largest {', and the largest '.join(calm)}."
        if self.series_groups:
            groups = joined(named(self.labels, name) for name in self.series_groups)
            yield f"Autocorrelation is between successive times within each level of {groups}."
        if self.unplaced:
            yield f"Tests in time or space leave out rows with missing values ({self.unplaced:,})."
        if not self.degenerate:
            yield from map(str, fit_notes(self.parent, self.labels))

    def frame_columns(self, table: Table) -> list[str]:
        return ["statistic", "pvalue", "adjusted", "failed", "remedy"]

    def describe(self) -> Table:
        tests, failed = self.tests, self.adjusted < LEVEL
        remedies = [test.remedy * bool(bad) for test, bad in zip(tests, failed, strict=True)]
        pvalues = np.array([test.pvalue for test in tests])
        verdicts = ["Failed" if bad else "No evidence" for bad in failed]
        legend = f"by Holm’s method, over the tests; a test fails below {LEVEL}"
        fields = {
            "check": labelled("Check", [t.key for t in tests], [t.title for t in tests]),
            "symbol": field_of("Statistic", [test.symbol for test in tests], "text"),
            "statistic": field_of("Value", np.array([test.statistic for test in tests]), digits=3),
            "pvalue": field_of("𝑃", pvalues, "weight", 3),
            "adjusted": field_of("Adjusted 𝑃", self.adjusted, "weight", 3, legend=legend),
            "failed": field_of("Result", failed, "text", text=lambda n: verdicts[:n]),
            "remedy": field_of("Remedy", remedies, "text"),
        }
        shown = [key for key in fields if key != "remedy" and (key != "adjusted" or tests[1:])]
        notes = list(self._remarks())
        return Table(self.title, fields, len(tests), shown, notes, general_title="Model checks")


def _are_alike(ours: Fit, theirs: Fit) -> bool:
    kinds = {(fit.spec.family, fit.spec.zeros) for fit in (ours, theirs)}
    if ours.response is None or theirs.response is None:
        return len(kinds) == 1 and ours.nobs == theirs.nobs
    first, second = np.sort(ours.response.values, 0), np.sort(theirs.response.values, 0)
    return len(kinds) == 1 and np.array_equal(first, second, equal_nan=True)
