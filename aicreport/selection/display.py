"""The columns of a selection table."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property, partial
from numbers import Real

import numpy as np

from .. import families
from ..errors import AicReportError
from ..kernels import Array
from ..model.spec import Form, Likelihood, Link, Measure
from ..render.cells import write_cells
from ..render.table import Field, Table, Under, field_of
from .columns import criterion_values, extra_values, other_criteria, statistic_keys
from .criteria import evidence_ratio
from .facts import Cut, Weighting
from .naming import ModelNames
from .notes import table_notes, weight_name
from .ranking import Ranked
from .term_columns import TermColumns

# Scores that only some criteria give: their headers, and what those stand for.
SCORES = {
    "effective_k": ("Eff. 𝐾", "effective number of parameters"),
    "se": ("SE", "standard error of the criterion"),
    "delta_se": ("SE(Δ)", "standard error of the difference from the best model"),
    "pareto_k": ("Max. 𝑘", "largest Pareto shape estimate"),
}
# By key: the header, its console form, what it stands for, and any spanner.
STATISTICS = {
    "r2": ("𝑅²", "R2", "", None),
    "adj_r2": ("Adj. 𝑅²", "Adj.R2", "", None),
    "deviance_explained": ("Dev. expl.", "Dev.Expl", "share of the null deviance explained", None),
    "r2_marginal": (
        "Marginal 𝑅²", "R2m", "variance explained by the fixed effects", Under("𝑅²", "Marg."),
    ),
    "r2_conditional": (
        "Conditional 𝑅²", "R2c", "variance explained by the fixed and random effects",
        Under("𝑅²", "Cond."),
    ),
    "entropy": ("Entropy", "", "certainty of the classification, from 0 to 1", None),
    "chi2": ("χ²", "Chi2", "sum of the squared residuals over their known variances", None),
    "reduced_chi2": ("χ²/df", "Chi2/df", "χ² over the residual degrees of freedom", None),
}  # fmt: skip
# The statistic that a table shows unasked, if all its models are of this form and some have it.
USUAL_STATISTICS = {Form.LATENT: "entropy", Form.CURVE: "chi2"}
SUPPORT = {"substantial": 2, "some": 7, "little": 10, "none": np.inf}


class _Fields(Mapping[str, Field]):
    """The usual fields, and others that are worked out only if someone looks for them."""

    def __init__(self, table: Ranked, names: ModelNames) -> None:
        self.table, self.usual = table, _usual_fields(table, names)
        self.terms, self.listed = TermColumns(table, names), table.ranking.models.searched

    @cached_property
    def optional(self) -> dict[str, Field]:
        return _optional_fields(self.table)

    @cached_property
    def by_term(self) -> dict[str, Field]:
        return self.terms.fields(self.usual.keys() | self.optional.keys())

    def _sources(self) -> Iterator[dict[str, Field]]:
        yield self.usual
        yield self.optional
        if self.listed:
            yield self.by_term

    def __getitem__(self, key: str) -> Field:
        for source in self._sources():
            if key in source:
                return source[key]
        raise KeyError(key)

    def __iter__(self) -> Iterator[str]:
        return (key for source in self._sources() for key in source)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def term_keys(self) -> list[str]:
        self.listed = True
        return list(self.by_term)

    def terms_among(self, keys: list[str]) -> list[str]:
        return [key for key in keys if key not in self.usual and key not in self.optional]


def describe(table: Ranked) -> Table:
    ranking, name = table.ranking, table.ranking.criterion.name
    fields = _Fields(table, ModelNames.of(table))
    shown = ["K", "effective_k", name, "se", "delta", "delta_se", "weight", "cum_weight"]
    likelihood = "quasi_loglik" if ranking.inflation > 1 else "loglik"
    shown += ["pareto_k" if "se" in ranking.scores else likelihood, *ranking.extra]
    title, last = f"Model selection based on {name}", table.rules[-1].kind if table.rules else None
    if last is Cut.ORDINAL:
        shown.append("support")
    elif last in (Cut.RAW, Cut.RATIO):
        title = f"Confidence set of models based on {name}"
    shown = [key for key in shown if key in fields.usual]
    for form, key in USUAL_STATISTICS.items():
        alike = all(fit.spec.form is form for fit in ranking.models.examples())
        if alike and key not in shown and key in statistic_keys(table):
            shown.append(key)
    return Table(
        title,
        fields,
        len(table),
        shown,
        [str(note) for note in table_notes(table, table.labels)],
        groups={"terms": fields.term_keys},
        ranked=True,
        general_title="Model selection",
        arrange=lambda keys, asked: fields.terms.arranged(keys, fields.terms_among(keys), asked),
        field_notes=lambda keys: fields.terms.notes([fields[k] for k in fields.terms_among(keys)]),
    )


def _usual_fields(table: Ranked, names: ModelNames) -> dict[str, Field]:
    ranking, delta, name = table.ranking, table.delta, table.ranking.criterion.name
    own = ranking.weighting is Weighting.CRITERION

    def support(n: int) -> Array:
        return np.array(list(SUPPORT), object)[np.searchsorted(list(SUPPORT.values()), delta[:n])]

    def cumulative(n: int) -> Array:
        return np.minimum(np.cumsum(table.weight[:n]), 1)

    fields = {
        "model": Field("Model", table.names, "text", text=lambda n: names.at(table.positions[:n])),
        "rank": Field("Rank", lambda n: np.arange(1, n + 1), "count"),
        name: Field(name, partial(table.score, "value"), slot="criterion"),
        "delta": field_of(
            f"Δ{name}", delta, legend="difference from the best model", console=f"Delta_{name}"
        ),
        "weight": field_of(
            "Weight", table.weight, "weight", legend=weight_name(ranking),
            console=f"{name}Wt" if own else "Weight",
        ),
        "cum_weight": Field("Cum. weight", cumulative, "weight", 2, "cumulative weight", "Cum.Wt"),
        "rel_likelihood": Field(
            "Rel. likelihood", lambda n: np.exp(-delta[:n] / 2), "weight", 2,
            "likelihood relative to the best model", "ModelLik",
        ),
        "evidence_ratio": Field(
            "Evidence ratio", lambda n: evidence_ratio(delta[:n]), "ratio", 2,
            "likelihood of the best model over that of this one",
        ),
        "support": Field("Support", support, "text"),
    }  # fmt: skip
    if "K" in ranking.scores:
        fields |= _fitted_fields(table)
    if taken := fields.keys() & ranking.extra.keys():
        raise AicReportError(f"The table has a column {min(taken)!r}. Rename that of extra=.")
    return fields | {key: _extra_field(table, key) for key in ranking.extra}


def _fitted_fields(table: Ranked) -> dict[str, Field]:
    ranking, name = table.ranking, table.ranking.criterion.name
    loglik, nobs = partial(table.score, "loglik"), partial(table.score, "n")
    quasi = ranking.criterion.needs is Likelihood.QUASI
    header, legend = ("QL", "quasi-likelihood") if quasi else ("LL", "log-likelihood")
    counted = "effective number of" if ranking.scoring.bayesian else "number of estimated"

    def formulas(n: int) -> list[str]:
        return ranking.models.formulas(table.positions[:n])

    fields = {
        "K": Field("𝐾", partial(table.score, "K"), "count", 2, f"{counted} parameters"),
        "loglik": Field(header, loglik, legend=legend, slot="loglik"),
        "quasi_loglik": Field(
            "Quasi-LL", lambda n: loglik(n) / ranking.inflation,
            legend="log-likelihood divided by ĉ", console="Quasi.LL",
        ),
        "minus2loglik": Field("−2 log 𝐿", lambda n: -2 * loglik(n), console="-2LL"),
        "formula": Field(
            "Formula", formulas, "text",
            text=(lambda n: list(map(table.labels.formula, formulas(n)))) if table.labels else None,
        ),
        "n": Field("𝑛", nobs, "count"),
        "per_n": Field(f"{name}/𝑛", lambda n: table.score("value", n) / nobs(n), digits=3),
        "uninformative": Field(
            "Uninformative", table.extending, "mark",
            legend="only adds parameters to a better-ranked model",
        ),
    }  # fmt: skip
    return fields | {
        key: Field(header, partial(table.score, key), legend=legend)
        for key, (header, legend) in SCORES.items()
        if key in ranking.scores
    }


def _optional_fields(table: Ranked) -> dict[str, Field]:
    """Measures of fit, and the other criteria."""

    def statistic(key: str) -> Callable[[int], Array]:
        return lambda n: table.ranking.models.statistic(table.positions[:n], key)

    fields = {}
    for key in statistic_keys(table):
        header, console, legend, under = STATISTICS.get(key, (key, "", "", None))
        if key == "r2" and (kinds := kinds_of_r2(table)):
            legend = f"{' or '.join(kinds)} pseudo-𝑅²"
        fields[key] = Field(header, statistic(key), legend=legend, console=console, under=under)
    fields |= {
        name: Field(name, partial(criterion_values, table, name)) for name in other_criteria(table)
    }
    return {key: field for key, field in fields.items() if key not in table.ranking.extra}


def kinds_of_r2(table: Ranked) -> list[str]:
    """Whose pseudo-R² the models have. A linear model has the ordinary one."""
    specs = {fit.spec for fit in table.ranking.models.examples(table.positions)}
    others = [
        spec for spec in specs if (spec.family, spec.link) != (families.GAUSSIAN, Link.IDENTITY)
    ]
    names = ("Nagelkerke’s" if s.measure is Measure.MASS else "Cox and Snell’s" for s in others)
    return sorted(set(names))


def _extra_field(table: Ranked, key: str) -> Field:
    """The user's own column holds numbers or text."""

    def write(values: Sequence[object], digits: int | None) -> list[str]:
        if not all(
            isinstance(v, Real) and not isinstance(v, bool) for v in values if v is not None
        ):
            return write_cells(["" if value is None else value for value in values], "text", 0)
        numbers = np.array(values, float)
        whole = np.all(numbers[np.isfinite(numbers)] % 1 == 0)
        usual = 0 if whole else 3 if np.nanmax(np.abs(numbers)) < 1 else 2
        return write_cells(numbers, "estimate", usual if digits is None else digits, bool(digits))

    return Field(key, cache(partial(extra_values, table, key)), write=write)
