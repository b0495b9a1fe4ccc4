"""A fitted model's estimates as a table."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..model.edges import edges_of, is_boundary
from ..model.fit import Fit
from ..model.pivots import DfMethod
from ..model.random import RandomBlock
from ..model.spec import Likelihood
from ..regression.data import ModelData
from ..render.cells import decimals, write_number
from ..render.result import Result
from ..render.table import Heading, Table, field_of
from ..render.words import sentence

METHODS = {
    Likelihood.FULL: "maximum likelihood",
    Likelihood.RESTRICTED: "restricted maximum likelihood",
    Likelihood.PARTIAL: "maximum partial likelihood",
}
TESTS = {
    DfMethod.NORMAL: "the normal distribution",
    DfMethod.RESIDUAL: "𝑡 on {:,.0f} degrees of freedom",
    DfMethod.CLUSTERS: "𝑡 on {:,.0f} degrees of freedom, one fewer than the clusters",
    DfMethod.SATTERTHWAITE: "the REML fit, with Satterthwaite’s degrees of freedom",
    DfMethod.BETWEEN_WITHIN: "𝑡 on between-within degrees of freedom, with variances corrected "
    "for the estimation of the fixed effects",
}
OF_STATSMODELS = ("tables", "as_text", "as_latex", "as_html", "as_csv")


@dataclass(eq=False, repr=False)
class Summary(Result):
    """The coefficients with their tests and intervals, and then the other parameters."""

    fit: Fit
    data: ModelData
    coefficients: pd.DataFrame  # estimate, se, df, z, p, lower and upper
    others: list[pd.DataFrame]  # with some of those columns
    alpha: float
    df_method: DfMethod
    to_statsmodels: Callable[[], Any]

    def __getattr__(self, name: str) -> Any:
        if name not in OF_STATSMODELS:
            return object.__getattribute__(self, name)
        return getattr(self.to_statsmodels().summary(alpha=self.alpha), name)

    def describe(self) -> Table:
        fit, rows, others = self.fit, self.coefficients, [t for t in self.others if len(t)]
        assert fit.estimates
        every, digits = pd.concat([rows, *others]), max(decimals(rows["se"], 2), 2)
        values = {key: every[key].to_numpy() for key in every}
        satterthwaite = self.df_method is DfMethod.SATTERTHWAITE
        fields = {
            "parameter": field_of("Parameter", list(every.index), "text"),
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
        title = f"{fit.kind[0].upper()}{fit.kind[1:]} model: {fit.label}"
        headings = [Heading(len(rows))] if others and len(rows) else []
        return Table(title, fields, len(every), list(fields), self._remarks(), headings=headings)

    def _remarks(self) -> list[str]:
        fit, data = self.fit, self.data
        assert fit.estimates
        method, size = METHODS[fit.spec.likelihood], f"𝑛 = {fit.nobs:,}"
        if fit.random:
            method += " with the Laplace approximation" * fit.random.laplace
            size += f" in {', '.join(dict.fromkeys(map(_groups, fit.random.blocks)))}"
        if visits := data.response.visits:
            size += f" sites, with {len(visits.sites):,} visits"
            size += f"; naive occupancy {write_number(visits.detected.mean(), 2)}"
        loglik, aic = write_number(fit.loglik, 2), write_number(2 * (fit.k - fit.loglik), 2)
        tests = TESTS[self.df_method].format(self.coefficients["df"].max())
        remarks = [
            f"Fitted by {method}, with the {fit.spec.link.value} link.",
            f"{size}{' events' * fit.spec.counts_events}.",
            f"Log-likelihood {loglik}, 𝐾 = {fit.k}, AIC {aic}.",
            f"Tests and {100 * (1 - self.alpha):g}% intervals of coefficients use {tests}.",
        ]
        if fit.settings and fit.settings.covariance:
            remarks.append(f"Standard errors are of the kind “{fit.settings.covariance}”.")
        if fit.spec.correlation:
            remarks.append(f"The errors have {fit.spec.correlation}.")
        if data.response.outcome:
            remarks.append(f"The outcome that is modelled is “{data.response.outcome}”.")
        if data.zero:
            zero = "a zero" if data.density.uninflated.excludes_zero else "an extra zero"
            remarks.append(f"The inflate_ coefficients are log odds of {zero}.")
        if data.dispersion:
            remarks.append(
                f"The dispersion_ coefficients are of log {data.dispersion.part.subject}."
            )
        if data.response.visits:
            remarks.append(
                "The detection_ coefficients are log odds of detection, and the others are of "
                f"{fit.spec.state}."
            )
        return remarks + [
            f"{sentence(edges_of(fit))}." if is_boundary(note) else f"The model {note}."
            for note in fit.notes
        ]


def _groups(block: RandomBlock) -> str:
    return f"{block.n_groups:,} groups of {block.group}"
