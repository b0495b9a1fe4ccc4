"""How the models were ranked, and which were kept."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from ...model.spec import Form, Likelihood
from ...render.cells import write_number
from ...render.table import select
from ...render.words import figure, quoted
from ...selection.columns import statistic_keys
from ...selection.criteria import AKAIKE, CRITERIA
from ...selection.display import kinds_of_r2
from ...selection.facts import Cut, Weighting
from ...selection.naming import is_formula, loose_name
from ...selection.notes import (
    cuts_of,
    fit_notes,
    is_procedure,
    jacobian_notes,
    rule_clause,
    scoring_notes,
)
from ...selection.overdispersion import BootstrapOverdispersion, Overdispersion
from ...selection.table import SelectionTable
from ..parts import is_alone
from ..statements import Scope, Statement, Template, noted
from .candidates import candidates
from .fitting import fitting, parameters
from .models import ComparedModels, structure
from .stages import BESIDE_FIXED, Stage, varied_in
from .surveys import bootstrap_c_hat
from .traits import FORMS, fixed_terms

say = Template("methods/ranking")
MIXED_MEASURES = ("r2_marginal", "r2_conditional")
FIT_MEASURES = ("r2", "adj_r2", "deviance_explained", *MIXED_MEASURES)
# The stages of one choice share their rows, which only the first describes.
ABOUT_ROWS = ("left_out", "censoring", "size", "trials", "ordered", "categories", "outcome")
PENALTIES = ("TIC", "NIC", "EIC", "QIC", "LOO")


def of_ranking(table: SelectionTable, stage: Stage | None = None) -> Iterator[Statement]:
    """What is true of every table and average from one ranking."""
    if is_alone(table):
        yield from _of_one_model(table)
        return
    ranking, compared = table.ranking, ComparedModels(table, varied_in(table))
    criterion = ranking.criterion
    if stage and stage.position == 0:
        aspects = [aspect.value for aspect in stage.aspects]
        yield say("stages", aspects=aspects, response=compared.response)
    held_fixed = compared.varied in BESIDE_FIXED
    yield say(
        "compared", size=compared.size, kind=compared.kind, response=compared.response,
        distributions=compared.all_are(Form.DISTRIBUTION), **_criterion(table),
        aspect=compared.varied.value if compared.varied and held_fixed else "",
        terms=fixed_terms(compared.fits[0], table.labels) if held_fixed else (),
        full=bool(stage and stage.full), step=stage.position + 1 if stage else 0,
        last=bool(stage and stage.position + 1 == len(stage.aspects)),
    )  # fmt: skip
    if not compared.fits:
        yield say("supplied")
    else:
        yield from candidates(compared)
        for statement in (*structure(compared), *fitting(compared)):
            if not (stage and stage.position and statement.block in ABOUT_ROWS):
                yield statement
        yield from noted(filter(is_procedure, fit_notes(table, table.labels)))
        if (
            all(f.spec.likelihood is Likelihood.RESTRICTED for f in compared.fits)
            and ranking.checked
        ):
            yield say("restricted", size=compared.size)
        yield from _penalty(table)
    yield from _overdispersion(table)
    yield from noted(jacobian_notes(table, table.labels))
    if not ranking.checked:
        yield say("unchecked")
    if ranking.weighting is not Weighting.CRITERION:
        yield say("support", Scope.GENERAL, kind=ranking.weighting.value)
    elif compared.size != 1:
        yield say(
            "support", Scope.GENERAL, kind="akaike" if criterion.weight == AKAIKE else "other"
        )


def _criterion(table: SelectionTable) -> dict[str, object]:
    criterion, smoothed = table.ranking.criterion, "pareto_k" in table.ranking.scores
    title = "" if criterion.title == criterion.name else criterion.title
    definition = title, ("vehtari2017",) if smoothed else criterion.sources
    return {"name": criterion.name, "smoothed": smoothed, "definition": definition}


def _of_one_model(table: SelectionTable) -> Iterator[Statement]:
    """Nothing was ranked, so neither a criterion nor K is part of its analysis."""
    compared = ComparedModels(table)
    (fit,) = compared.fits
    terms = fixed_terms(fit, table.labels) if is_formula(fit) and fit.spec.form in FORMS else None
    yield say(
        "one_model",
        kind=compared.kind,
        response=compared.response,
        terms=terms,
        distribution=compared.all_are(Form.DISTRIBUTION),
    )
    if terms is None:
        yield from candidates(compared)
    yield from structure(compared)
    yield from fitting(compared, counted=False)
    yield from noted(filter(is_procedure, fit_notes(table, table.labels)))
    yield from _overdispersion(table)


def of_criterion(table: SelectionTable) -> Iterator[Statement]:
    """For a table that shows the criterion of one model."""
    yield say("evaluated", **_criterion(table))
    if not table.ranking.scoring.bayesian:
        yield parameters(ComparedModels(table))
    yield from _penalty(table)


def of_models(table: SelectionTable) -> Iterator[Statement]:
    """The models of a test, which no criterion ranks."""
    compared = ComparedModels(table)
    yield say("fitted", size=compared.size, kind=compared.kind, response=compared.response)
    yield from candidates(compared)
    yield from structure(compared)
    yield from fitting(compared)
    yield from noted(jacobian_notes(table, table.labels))


def _penalty(table: SelectionTable) -> Iterator[Statement]:
    ranking, criterion = table.ranking, table.ranking.criterion
    if criterion.multiplier:
        yield say("multiplier", Scope.SHARED, penalty=f"{criterion.multiplier:g}")
    elif ranking.scoring.bayesian and "se" in ranking.scores:
        yield say("deviance_scale", Scope.SHARED)
    elif criterion.name in PENALTIES and not criterion.simple:
        penalised = ranking.models.examples()[0].spec.likelihood is Likelihood.PENALISED
        yield say(criterion.name, Scope.SHARED, penalised=penalised)
    if ranking.weighting is Weighting.CRITERION:
        yield from noted(scoring_notes(ranking))


def _overdispersion(table: SelectionTable) -> Iterator[Statement]:
    c_hat = table.ranking.c_hat
    if c_hat == 1:
        return
    if isinstance(c_hat, Overdispersion):
        yield estimated(c_hat, table)
    else:
        yield say("c_hat_given", c_hat=write_number(c_hat, 2))
    yield say("c_hat_applied" if c_hat > 1 else "c_hat_low")


def estimated(c_hat: Overdispersion, table: SelectionTable | None = None) -> Statement:
    labels = c_hat.labels if table is None else table.labels
    model = quoted(loose_name(c_hat.model, c_hat.model, labels))
    if table is not None and table.ranking.models.examples():
        compared = ComparedModels(table)
        own = [at for at, fit in enumerate(compared.fits) if fit.label == c_hat.model]
        if own:
            model = "" if table.ranking.models.searched else compared.names.quoted(own[0])
    if isinstance(c_hat, BootstrapOverdispersion):
        return bootstrap_c_hat(c_hat, model)
    return say(
        "c_hat_estimated", model=model, method=c_hat.method, df=figure(c_hat.df),
        c_hat=write_number(c_hat, 2),
    )  # fmt: skip


def of_table(table: SelectionTable) -> Iterator[Statement]:
    """What is true of this part of a ranking, as it is styled."""
    for at, rule in enumerate(cuts_of(table)):
        yield say(
            "kept", first=at == 0, total=figure(rule.out_of), kept=figure(rule.kept),
            clause=rule_clause(rule, table.ranking), nesting=rule.kind is Cut.NESTING,
            renormalised=rule.renormalised,
        )  # fmt: skip
    if len(cuts_of(table)) < len(table.rules):
        yield say("classes", Scope.GENERAL)
    keys = added_columns(table)
    yield from of_measures(table, keys)
    if ComparedModels(table).all_are(Form.LATENT) and "entropy" in statistic_keys(table):
        yield say("entropy", Scope.GENERAL)
    others = [
        CRITERIA[key] for key in keys if key in CRITERIA and key != table.ranking.criterion.name
    ]
    if others:
        yield say("others", criteria=[(each.name, each.title, each.sources) for each in others])


def of_measures(table: SelectionTable, keys: Collection[str]) -> Iterator[Statement]:
    if "r2" in keys and (kinds := kinds_of_r2(table)):
        yield say("r2", kinds=kinds)
    if set(MIXED_MEASURES) & set(keys):
        yield say("r2_mixed", Scope.GENERAL)


def fit_measures(table: SelectionTable) -> list[str]:
    """Those that the text gives: the columns that were added or, of one model, its R²."""
    asked = [key for key in added_columns(table) if key in FIT_MEASURES]
    if asked or not is_alone(table):
        return asked
    (fit,) = table.ranking.models.examples()
    if not fit.statistics or not (fit.random or fixed_terms(fit, table.labels)):
        return []
    # A pseudo-R² is easily taken for a share of variance, so it is given only on request.
    usual = MIXED_MEASURES if fit.random else ("r2",) if fit.spec.linear else ()
    return [key for key in usual if key in fit.statistics.keys]


def added_columns(table: SelectionTable) -> list[str]:
    asked = table.options.get("columns")
    return select(table.describe(), asked) if asked else []
