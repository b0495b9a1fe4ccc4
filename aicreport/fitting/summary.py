"""A fitted model's estimates as a table."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..model.edges import edges_of, is_boundary
from ..model.fit import Fit, estimates_of
from ..model.labels import Labels
from ..model.pivots import DfMethod
from ..model.random import Component, RandomBlock
from ..model.spec import Likelihood
from ..model.standardised import standardising_notes
from ..regression.data import ModelData
from ..render.cells import decimals, write_number
from ..render.result import Result
from ..render.table import Heading, Table, field_of, labelled
from ..render.words import sentence

METHODS = {
    Likelihood.FULL: "maximum likelihood",
    Likelihood.RESTRICTED: "restricted maximum likelihood",
    Likelihood.PARTIAL: "maximum partial likelihood",
}
PROFILED = "Intervals of random effects are from profiles of the restricted likelihood."
WALD = "Intervals of random effects are Wald’s, and are too narrow for few groups."
OF_STATSMODELS = ("tables", "as_text", "as_latex", "as_html", "as_csv")


@dataclass(eq=False, repr=False)
class Summary(Result):
    """The coefficients with their tests and intervals, and then the other parameters."""

    fit: Fit
    data: ModelData
    coefficients: pd.DataFrame  # estimate, se, df, z, p, lower and upper
    others: list[pd.DataFrame]  # with some of those columns
    components: Sequence[Component]
    alpha: float
    df_method: DfMethod
    profiled: bool  # whether the intervals of random effects' spreads are from profiles
    to_statsmodels: Callable[[], Any]

    def __getattr__(self, name: str) -> Any:
        if name not in OF_STATSMODELS:
            return object.__getattribute__(self, name)
        return getattr(self.to_statsmodels().summary(alpha=self.alpha), name)

    @property
    def labels(self) -> Labels:
        return Labels.of(self.options.get("labels"))

    @property
    def _title(self) -> str:
        return self.labels.formula(self.fit.label) if self.labels else self.fit.label

    def _labelled(self, names: list[str]) -> list[str]:
        """Without labels, parameters keep the names that `params` has."""
        if not (labels := self.labels):
            return names
        columns = estimates_of(self.fit).columns
        texts = {component.name: component.label(labels) for component in self.components}
        texts |= zip((c.name for c in columns), labels.columns(columns, parts=True), strict=True)
        return [texts.get(name, name) for name in names]

    def describe(self) -> Table:
        fit, rows, others = self.fit, self.coefficients, [t for t in self.others if len(t)]
        assert fit.estimates
        every, digits = pd.concat([rows, *others]), max(decimals(rows["se"], 2), 2)
        values = {key: every[key].to_numpy() for key in every}
        satterthwaite = self.df_method is DfMethod.SATTERTHWAITE
        fields = {
            "parameter": labelled(
                "Parameter", list(every.index), self._labelled(list(every.index))
            ),
            "estimate": field_of("Estimate", values["estimate"], "estimate", digits),
            "se": field_of("SE", values["se"], "estimate", digits),
            "df": field_of("df", values["df"], "estimate", int(satterthwaite)),
            "z": field_of("𝑧" if self.df_method is DfMethod.NORMAL else "𝑡", values["z"]),
            "p": field_of("𝑝", values["p"], "weight", 3),
            "lower": field_of("Lower", values["lower"], "estimate", digits),
            "upper": field_of("Upper", values["upper"], "estimate", digits),
        }
        if not satterthwaite and self.df_method is not DfMethod.BETWEEN_WITHIN:
            del fields["df"]  # a note gives the one value
        title = f"{fit.kind[0].upper()}{fit.kind[1:]} model: {self._title}"
        headings = [Heading(len(rows))] if others and len(rows) else []
        return Table(title, fields, len(every), list(fields), self._remarks(), headings=headings)

    def _remarks(self) -> list[str]:
        fit, data = self.fit, self.data
        assert fit.estimates
        method, size = METHODS[fit.spec.likelihood], f"𝑛 = {fit.nobs:,}"
        if fit.random:
            method += " with the Laplace approximation" * fit.random.laplace
            groups = dict.fromkeys(_groups(block, self.labels) for block in fit.random.blocks)
            size += f" in {', '.join(groups)}"
        if visits := data.response.visits:
            size += f" sites, with {len(visits.sites):,} visits"
            size += f"; naive occupancy {write_number(visits.detected.mean(), 2)}"
        loglik, aic = write_number(fit.loglik, 2), write_number(2 * (fit.k - fit.loglik), 2)
        tests = self.df_method.value
        if self.df_method in (DfMethod.RESIDUAL, DfMethod.CLUSTERS):
            tests += f" ({self.coefficients['df'].max():,.0f})"
        remarks = [
            f"Fitted by {method}, with the {fit.spec.link.value} link.",
            f"{size}{' events' * fit.spec.counts_events}.",
            f"Log-likelihood {loglik}, 𝐾 = {fit.k}, AIC {aic}.",
            f"Tests and {100 * (1 - self.alpha):g}% intervals of coefficients use {tests}.",
        ]
        if fit.random:
            remarks.append(PROFILED if self.profiled else WALD)
        if fit.settings and fit.settings.covariance:
            remarks.append(f"Standard errors are of the kind “{fit.settings.covariance}”.")
        if fit.spec.correlation:
            remarks.append(f"The errors have {fit.spec.correlation}.")
        remarks += map(str, standardising_notes([fit]))
        if data.response.outcome:
            remarks.append(f"The outcome that is modelled is “{data.response.outcome}”.")
        if data.zero:
            zero = "a zero" if data.density.uninflated.excludes_zero else "an extra zero"
            named = "zero part’s" if self.labels else "inflate_"
            remarks.append(f"The {named} coefficients are log odds of {zero}.")
        if data.dispersion:
            named = "dispersion part’s" if self.labels else "dispersion_"
            remarks.append(f"The {named} coefficients are of log {data.dispersion.part.subject}.")
        if data.response.visits:
            remarks.append(
                "The detection_ coefficients are log odds of detection, and the others are of "
                f"{fit.spec.state}."
            )
        return remarks + [
            f"{sentence(edges_of(fit))}." if is_boundary(note) else f"The model {note}."
            for note in fit.notes
        ]


def _groups(block: RandomBlock, labels: Labels) -> str:
    return f"{block.n_groups:,} groups of {labels.group(block.group) if labels else block.group}"
