"""The columns and notes of a selection table."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from ..kernels import Array
from ..render.table import Field, Table, field_of
from ..render.words import counted, figure, joined, named, percent, quoted, sentence
from .criteria import evidence_ratio

if TYPE_CHECKING:
    from .table import Ranking, Rule, SelectionTable

# Scores that only some criteria give: their headers, and what those stand for.
EXTRA_SCORES = {
    "effective_k": ("Eff. 𝐾", "effective number of parameters"),
    "se": ("SE", "standard error of the criterion"),
    "delta_se": ("SE(Δ)", "standard error of the difference from the best model"),
    "pareto_k": ("Max. 𝑘", "largest Pareto shape estimate"),
}


class _Fields(Mapping[str, Field]):
    """Fields with one for each term, which are worked out only if someone looks for them."""

    def __init__(self, usual: dict[str, Field], table: SelectionTable) -> None:
        self.usual, self.terms = usual, cache(lambda: _term_fields(table, usual))
        self.listed = table.ranking.models.searched

    def __getitem__(self, key: str) -> Field:
        return self.usual[key] if key in self.usual or not self.listed else self.terms()[key]

    def __iter__(self) -> Iterator[str]:
        yield from self.usual
        yield from self.terms() if self.listed else ()

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def term_keys(self) -> list[str]:
        self.listed = True
        return list(self.terms())


def describe(table: SelectionTable) -> Table:
    ranking, name = table.ranking, table.ranking.criterion.name
    fields = _fields(table)
    likelihood = "quasi_loglik" if ranking.inflation > 1 else "loglik"
    shown = ["K", "effective_k", name, "se", "delta", "delta_se", "weight", "cum_weight"]
    shown += ["pareto_k"] if "se" in fields else [likelihood]
    title = f"Model selection based on {name}"
    if table.rules and table.rules[-1].kind == "ordinal":
        shown.append("support")
    elif table.rules and table.rules[-1].kind in ("raw", "ratio"):
        title = f"Confidence set of models based on {name}"
    every = _Fields(fields, table)
    return Table(
        title,
        every,
        len(table),
        [key for key in shown if key in fields],
        notes(table),
        groups={"terms": every.term_keys},
        ranked=True,
    )


def _fields(table: SelectionTable) -> dict[str, Field]:
    ranking, delta = table.ranking, table.delta
    criterion, models, name = ranking.criterion, ranking.models, ranking.criterion.name

    def score(key: str) -> Any:
        return lambda n: table.score(key, n)

    def support(n: int) -> Array:
        classes = np.array(["substantial", "some", "little", "none"], dtype=object)
        return classes[np.searchsorted([2, 7, 10], delta[:n])]

    fields = {
        "model": Field("Model", table.names, "text"),
        name: Field(name, score("value")),
        "delta": field_of(
            f"Δ{name}", delta, legend="difference from the best model", console=f"Delta_{name}"
        ),
        "weight": field_of(
            "Weight", table.weight, "weight", legend=criterion.weight, console=f"{name}Wt"
        ),
        "cum_weight": Field(
            "Cum. weight",
            lambda n: np.minimum(np.cumsum(table.weight[:n]), 1),
            "weight",
            2,
            "cumulative weight",
            "Cum.Wt",
        ),
        "rel_likelihood": Field(
            "Rel. likelihood",
            lambda n: np.exp(-delta[:n] / 2),
            "weight",
            2,
            "likelihood relative to the best model",
            "ModelLik",
        ),
        "evidence_ratio": Field(
            "Evidence ratio",
            lambda n: evidence_ratio(delta[:n]),
            "ratio",
            2,
            "weight of the best model over that of this one",
        ),
        "support": Field("Support", support, "text"),
    }
    if "K" not in ranking.scores:
        return fields
    loglik = score("loglik")
    fitted = {"QIC": ("QL", "quasi-likelihood")}.get(name, ("LL", "log-likelihood"))
    effective = "effective number of" if ranking.details.get("bayesian") else "number of estimated"
    r_squared = cache(lambda n: models.r_squared(table.positions[:n]))
    fields |= {
        "K": Field("𝐾", score("K"), "count", 2, f"{effective} parameters"),
        "loglik": Field(fitted[0], loglik, legend=fitted[1]),
        "quasi_loglik": Field(
            "Quasi-LL",
            lambda n: loglik(n) / ranking.inflation,
            legend="log-likelihood divided by ĉ",
            console="Quasi.LL",
        ),
        "minus2loglik": Field("−2 log 𝐿", lambda n: -2 * loglik(n), console="-2LL"),
        "formula": Field("Formula", lambda n: models.labels(table.positions[:n]), "text"),
        "n": Field("𝑛", score("n"), "count"),
        "per_n": Field(
            f"{name}/𝑛", lambda n: table.score("value", n) / table.score("n", n), digits=3
        ),
        "r2": Field("𝑅²", lambda n: r_squared(n)[:, 0], console="R2"),
        "adj_r2": Field("Adj. 𝑅²", lambda n: r_squared(n)[:, 1], console="Adj.R2"),
        "uninformative": Field(
            "Uninformative",
            table.extending,
            "mark",
            legend="only adds parameters to a better-ranked model",
        ),
    }
    return fields | {
        key: Field(header, score(key), legend=legend)
        for key, (header, legend) in EXTRA_SCORES.items()
        if key in ranking.scores
    }


def _term_fields(table: SelectionTable, taken: Mapping[str, Field]) -> dict[str, Field]:
    """As in MuMIn: a term's coefficient, or a mark if it has several."""
    models = table.ranking.models
    holdings = models.holdings(table.positions)
    columns, held = holdings

    @cache
    def estimates(n: int) -> Array:
        at = table.positions[:n]
        order = np.argsort(at)
        blocks = models.coefficient_blocks(at[order], columns, False)
        found = np.vstack([block.estimate for block in blocks])[np.argsort(order)]
        return np.where(held[:n], found, np.nan)

    def field_for(name: str, span: list[int]) -> Field:
        if columns[span[0]].name == name:
            return Field(name, lambda n: estimates(n)[:, span[0]], "estimate", 3)
        return Field(name, lambda n: held[:n, span].any(1), "mark")

    spans = sorted(holdings.spans(), key=lambda span: len(columns[span[0]].factors))
    names = [columns[span[0]].term_name for span in spans]
    return {
        f"term {name}" if name in taken else name: field_for(name, span)
        for name, span in zip(names, spans, strict=True)
    }


def sample_size(ranking: Ranking) -> str:
    """As in "𝑛 = 13"."""
    sizes = ranking.scores["n"]
    low, high = sizes.min(), sizes.max()
    text = f"𝑛 = {figure(low)}" + (f" to {figure(high)}" if high > low else "")
    if ranking.nobs_given:
        return f"{text} (specified, not counted from the data)"
    unit = ranking.models.examples()[0].unit
    return text if unit == "observations" else f"{text} {unit}"


def notes(table: SelectionTable) -> list[str]:
    ranking = table.ranking
    found = [sample_size(ranking) + "."] if "n" in ranking.scores else []
    found += c_hat_notes(ranking) + ranking.notes
    found += [f"{sentence(clause)}." for clause in jacobian_clauses(ranking, table.positions)]
    found += [
        f"{sentence(named(ranking.models.names(np.array(group))))} are the same model, so its "
        "weight is counted more than once."
        for group in ranking.twins[:5]
    ]
    if len(ranking.twins) > 5:
        found.append(f"So are {counted(len(ranking.twins) - 5, 'further group')} of models.")
    found += model_notes(table) + rule_notes(table.rules, ranking)
    if not ranking.checked:
        found.append("Comparability was not checked (check=False).")
    return found


def c_hat_notes(ranking: Ranking) -> list[str]:
    value = float(ranking.c_hat)
    if value == 1:
        return []
    if value < 1:
        return [f"ĉ = {value:.2f} is below 1 and was taken as 1."]
    high = ["A ĉ above 4 suggests that the model’s structure is inadequate."] if value > 4 else []
    return [f"ĉ = {value:.2f}; 𝐾 includes one parameter for it.", *high]


def jacobian_clauses(ranking: Ranking, positions: Array) -> list[str]:
    comparison = ranking.models.comparison
    users = defaultdict(list)
    for at in sorted(comparison.transforms.keys() & set(positions[:100_000].tolist())):
        users[comparison.transforms[at].name].append(ranking.models.name(at))
    return [
        f"the log-likelihood of {'each of ' * (len(names) > 1)}{named(names)} includes the "
        f"log-Jacobian of its {transform}, which puts it on the scale of {quoted(comparison.base)}"
        for transform, names in users.items()
    ]


def model_notes(table: SelectionTable) -> list[str]:
    models = table.ranking.models
    fits = models.examples(table.positions)
    found = []
    if fits and all(fit.likelihood == "restricted" for fit in fits):
        found.append("Likelihoods are restricted (REML); the models share their fixed effects.")
    subjects = defaultdict(list)
    for row, fit in enumerate([] if models.searched else fits):
        for note in fit.notes:
            subjects[note].append(row)
    for note, rows in subjects.items():
        subject = named(models.names(table.positions[rows]))
        found.append(f"{sentence('each of ' * (len(rows) > 1) + subject)} {note}.")
    return found


def rule_clause(rule: Rule, ranking: Ranking) -> str:
    """The words that follow "the three"."""
    delta = f"Δ{ranking.criterion.name}"
    if rule.kind in ("raw", "cum_weight"):
        return f"in the {percent(rule.value)} confidence set (by cumulative weight)"
    if rule.kind == "delta":
        return f"with {delta} ≤ {rule.value:g}"
    if rule.kind == "ratio":
        cut_off = np.exp(-rule.value / 2)
        return f"with a relative likelihood above {cut_off:.2g} ({delta} < {rule.value:g})"
    return {
        "head": "ranked highest",
        "names": "chosen by name",
        "nesting": f"that do{'es' * (rule.kept == 1)} not merely extend a better-ranked model",
    }[rule.kind]


def rule_notes(rules: Sequence[Rule], ranking: Ranking) -> list[str]:
    found = []
    if any(rule.kind == "ordinal" for rule in rules):
        found.append(
            "Support is substantial up to a difference of 2, some up to 7 and little up to 10."
        )
    if cuts := [rule for rule in rules if rule.kind != "ordinal"]:
        clauses = joined(rule_clause(rule, ranking) for rule in cuts)
        weights = "renormalised" if any(r.renormalised for r in cuts) else "those of the whole set"
        if any(r.renormalised for r in cuts) and not cuts[-1].renormalised:
            weights = "not renormalised after the last step"
        found.append(
            f"Of {cuts[0].out_of:,} models, the table keeps the {cuts[-1].kept:,} {clauses}; "
            f"weights are {weights}."
        )
    return found
