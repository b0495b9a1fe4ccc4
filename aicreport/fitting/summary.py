"""A fitted model's estimates as a table."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..model.fit import Fit
from ..model.random import RandomBlock
from ..model.spec import Likelihood
from ..regression.data import ModelData
from ..render.cells import decimals, write_number
from ..render.result import Result
from ..render.table import Heading, Table, field_of

METHODS = {
    Likelihood.FULL: "maximum likelihood",
    Likelihood.RESTRICTED: "restricted maximum likelihood",
    Likelihood.PARTIAL: "maximum partial likelihood",
}
OF_STATSMODELS = ("tables", "as_text", "as_latex", "as_html", "as_csv")


@dataclass(eq=False, repr=False)
class Summary(Result):
    """The coefficients with their tests and intervals, and then the other parameters."""

    fit: Fit
    data: ModelData
    coefficients: pd.DataFrame  # estimate, se, z, p, lower and upper
    others: list[pd.DataFrame]  # with some of those columns
    alpha: float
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
        fields = {
            "parameter": field_of("Parameter", list(every.index), "text"),
            "estimate": field_of("Estimate", values["estimate"], "estimate", digits),
            "se": field_of("SE", values["se"], "estimate", digits),
            "z": field_of("𝑡" if math.isfinite(fit.estimates.df) else "𝑧", values["z"]),
            "p": field_of("𝑝", values["p"], "weight", 3),
            "lower": field_of("Lower", values["lower"], "estimate", digits),
            "upper": field_of("Upper", values["upper"], "estimate", digits),
        }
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
        loglik, aic, df = (
            write_number(fit.loglik, 2),
            write_number(2 * (fit.k - fit.loglik), 2),
            fit.estimates.df,
        )
        tests = (
            f"𝑡 on {df:,.0f} degrees of freedom" if math.isfinite(df) else "the normal distribution"
        )
        remarks = [
            f"Fitted by {method}, with the {fit.spec.link.value} link.",
            f"{size}{' events' * fit.spec.counts_events}.",
            f"Log-likelihood {loglik}, 𝐾 = {fit.k}, AIC {aic}.",
            f"Tests and {100 * (1 - self.alpha):g}% intervals of coefficients use {tests}.",
        ]
        if fit.settings and fit.settings.covariance:
            remarks.append(f"Standard errors are of the kind “{fit.settings.covariance}”.")
        if data.response.outcome:
            remarks.append(f"The outcome that is modelled is “{data.response.outcome}”.")
        if data.zero:
            zero = "a zero" if data.density.uninflated.excludes_zero else "an extra zero"
            remarks.append(f"The inflate_ coefficients are log odds of {zero}.")
        if data.dispersion:
            remarks.append(
                f"The dispersion_ coefficients are of log {data.dispersion.part.subject}."
            )
        return remarks + [f"The model {note}." for note in fit.notes]


def _groups(block: RandomBlock) -> str:
    return f"{block.n_groups:,} groups of {block.group}"
