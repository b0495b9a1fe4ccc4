"""What must be said of a ranking. Tables and prose both print these records."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from ..model.edges import edges_of, is_boundary, possible_edges
from ..model.labels import Labels
from ..model.notes import ModelNote, Note, Wording
from ..model.spec import Likelihood
from ..render.words import counted, figure, joined, percent, sentence, spelt
from .facts import FAILURE_CAUSES, Cut, Rule, SubsetPlan, Weighting
from .models import ModelSet
from .naming import ModelNames
from .phrases import needed_terms, random_effects, spoken
from .ranking import Ranked, Ranking

HIGH_C_HAT = 4  # Burnham and Anderson's (2002) sign of a structural lack of fit
MOST_TWINS = 5
MOST_REFITTED = 8
NEGLIGIBLE_DELTA = 14  # a model this far behind has under 0.001 of the best one's weight
PROCEDURES = (ModelNote.STOPPED_SHORT, ModelNote.REFITTED_BY_ML)
MOST_SCANNED = 100_000  # rows of a table that are searched for a transformed response


class TableNote(Wording):
    SIZE = "{}."
    SHARED = "All models include {}."
    C_HAT = "ĉ = {:.2f}; 𝐾 includes one parameter for it."
    LOW_C_HAT = "ĉ = {:.2f} is below 1 and was taken as 1."
    HIGH_C_HAT = "A ĉ above 4 suggests that the structure of the model is inadequate."
    EXCESS = (
        "The counts are overdispersed (ĉ = {:.1f}) and the analysis does not allow for it, so it "
        "overstates the support for larger models, and standard errors are too small."
    )
    EXCESS_IN_RANKING = (
        "The counts are overdispersed (ĉ = {:.1f}). Standard errors allow for that, but the "
        "likelihood does not, so it overstates the support for larger models."
    )
    REMEDY = "A quasi-likelihood criterion (c_hat=) would allow for the overdispersion."
    SEARCHED = "All {} candidate models were searched."
    NEEDS = "The search included {}."
    FAILED = "{} of the search failed and could not be ranked ({})."
    KEPT = "Weights are relative to the {}, which the search kept."
    RESAMPLED = "Based on {:,} resamples (seed {})."
    LOST = "{} failed and did not count."
    QUASI_SCALE = "All models use the scale of the largest, {:.4g}."
    AT_MEAN = (
        "The effective number of parameters is the mean deviance less the deviance at the "
        "posterior mean (pD)."
    )
    FROM_VARIANCE = (
        "The effective number of parameters is half the posterior variance of the deviance (pV)."
    )
    POSTERIOR_MEAN = "LL is the posterior mean."
    DOUBT = "{} may be unreliable for {}, as some observations have {} above {:.2g}."
    JACKKNIFE = "Jackknife weights minimise the leave-one-out squared error of the average."
    STACKING = "Stacking weights maximise the leave-one-out predictive density of the average."
    JACOBIAN = (
        "The log-likelihood of {} includes the log-Jacobian of its {}, which puts it on the scale "
        "of {}."
    )
    TWINS = "{} are the same model, so its weight is counted more than once."
    MORE_TWINS = "So are {} of models."
    RESTRICTED = "Likelihoods are restricted (REML); the models share their fixed effects."
    MODEL = "{} {}."
    EDGE = "{} in {}; every parameter still counts in 𝐾."
    CLASSES = "Support is substantial up to a difference of 2, some up to 7 and little up to 10."
    CUT = "Of {:,} models, the table keeps the {:,} {}; weights are {}."
    UNCHECKED = "The models were not checked for comparability (check=False)."
    BASIS = "Based on the {} weights of {}."


def note(code: Wording, *values: object) -> Note:
    return Note(code, values)


def table_notes(table: Ranked, labels: Labels) -> list[Note]:
    """Everything that goes under a selection table."""
    ranking, names = table.ranking, ModelNames.of(table, labels)
    found = [note(TableNote.SIZE, sample_size(ranking))] if "n" in ranking.scores else []
    if shared := _shared(names):
        found.append(note(TableNote.SHARED, joined(shared)))
    if ranking.c_hat != 1:
        code = TableNote.C_HAT if ranking.c_hat > 1 else TableNote.LOW_C_HAT
        found.append(note(code, float(ranking.c_hat)))
    if (search := ranking.search) and search.candidates and search.candidates > 1:
        found.append(note(TableNote.SEARCHED, spelt(search.candidates)))
    if search and isinstance(search.plan, SubsetPlan) and search.plan.needs:
        found.append(note(TableNote.NEEDS, needed_terms(labels, search.plan.needs)))
    if search and search.kept:
        found.append(note(TableNote.KEPT, f"{search.kept:,} best"))
    found += scoring_notes(ranking)
    if ranking.criterion.name == "DIC" and ranking.scoring.bayesian:
        found.append(note(TableNote.POSTERIOR_MEAN))
    fits = ranking.models.examples(table.positions)
    if fits and all(fit.spec.likelihood is Likelihood.RESTRICTED for fit in fits):
        found.append(note(TableNote.RESTRICTED))
    found += [*jacobian_notes(table, labels), *cautions(table, labels, every_model=True)]
    if ranking.excess:
        found.append(note(TableNote.REMEDY))
    return [*found, *_rule_notes(table)]


def _shared(names: ModelNames) -> list[str]:
    """The offsets, strata and random effects that the names of the models leave out."""
    labels, found = names.labels, []
    calls = (piece[:-1].partition("(") for piece in names.shared.pieces)
    for function, _, inner in calls:
        if function == "offset":
            found.append(f"{spoken(labels, inner)} as an offset")
        elif function == "strata":
            found.append(f"a baseline hazard for each level of {spoken(labels, inner)}")
    if len(found) == len(names.shared.pieces):
        return found
    first, *others = (
        {(b.grouping, *(c.key for c in b.effects)): b for b in fit.random.blocks}
        if fit.random
        else {}
        for fit in names.models.examples()
    )
    common = [block for key, block in first.items() if all(key in each for each in others)]
    return found + random_effects(common, labels)


def sample_size(ranking: Ranking) -> str:
    """As in "𝑛 = 13"."""
    sizes = ranking.scores["n"]
    low, high = sizes.min(), sizes.max()
    text = f"𝑛 = {figure(low)}" + (f" to {figure(high)}" if high > low else "")
    if ranking.nobs_given:
        return f"{text} (specified, not counted from the data)"
    return f"{text} events" if ranking.models.examples()[0].spec.counts_events else text


def scoring_notes(ranking: Ranking) -> Iterator[Note]:
    """The choices behind a criterion or a kind of weight."""
    scoring = ranking.scoring
    if resampled := scoring.resampled:
        yield note(TableNote.RESAMPLED, resampled.nsim, resampled.seed)
        if resampled.failed:
            yield note(TableNote.LOST, sentence(counted(resampled.failed, "refit")))
    if scoring.quasi_scale != 1:
        yield note(TableNote.QUASI_SCALE, scoring.quasi_scale)
    if ranking.criterion.name == "DIC" and scoring.bayesian:
        yield note(TableNote.AT_MEAN if scoring.at_mean else TableNote.FROM_VARIANCE)
    if ranking.weighting is not Weighting.CRITERION:
        yield note(TableNote[ranking.weighting.name])


def jacobian_notes(table: Ranked, labels: Labels) -> Iterator[Note]:
    comparison, users = table.ranking.models.comparison, defaultdict(list)
    if not comparison.transforms:
        return
    for at in sorted(comparison.transforms.keys() & set(table.positions[:MOST_SCANNED].tolist())):
        users[comparison.transforms[at].name].append(at)
    for transform, positions in users.items():
        subject = _each(ModelNames.of(table, labels), np.array(positions))
        yield note(TableNote.JACOBIAN, subject, transform, spoken(labels, comparison.base))


def cautions(table: Ranked, labels: Labels, *, every_model: bool = False) -> Iterator[Note]:
    """What changes the reading of a table, and so of everything that is made from it.

    A note on a model of negligible weight is given only for ``every_model``.
    """
    ranking, names = table.ranking, ModelNames.of(table, labels)
    if ranking.excess:
        allowed = np.all(ranking.models.inflated(table.positions))
        code = TableNote.EXCESS_IN_RANKING if allowed else TableNote.EXCESS
        yield note(code, ranking.excess.c_hat)
    if ranking.c_hat > HIGH_C_HAT:
        yield note(TableNote.HIGH_C_HAT)
    if (search := ranking.search) and search.failed:
        causes = {FAILURE_CAUSES[cause]: n for cause, n in search.failures.items() if n}
        listed = [f"{cause}, {n:,}" if len(causes) > 1 else cause for cause, n in causes.items()]
        yield note(TableNote.FAILED, sentence(counted(search.failed, "model")), "; ".join(listed))
    if doubt := ranking.scoring.doubt:
        sign = "a Pareto 𝑘" if "pareto_k" in ranking.scores else "a log-likelihood variance"
        subject = names.subject(np.array(doubt.models))
        yield note(TableNote.DOUBT, ranking.criterion.name, subject, sign, doubt.limit)
    for group in ranking.twins[:MOST_TWINS]:
        yield note(TableNote.TWINS, sentence(names.subject(np.array(group))))
    if len(ranking.twins) > MOST_TWINS:
        yield note(TableNote.MORE_TWINS, counted(len(ranking.twins) - MOST_TWINS, "further group"))
    yield from fit_notes(table, labels, every_model=every_model)
    if not ranking.checked:
        yield note(TableNote.UNCHECKED)


def fit_notes(table: Ranked, labels: Labels, *, every_model: bool = True) -> Iterator[Note]:
    """The notes on the table's models, or on those that have some weight, each once."""
    names, models = ModelNames.of(table, labels), table.ranking.models

    def subject(positions: np.ndarray) -> str:
        return "each model" if len(positions) == len(table) > 1 else _each(names, positions)

    for remark, positions in table.model_notes().items():
        if not every_model and len(positions) < len(table):
            positions = positions[np.isin(positions, _weighty(table))]
        if is_boundary(remark):
            for edge, holders in _by_edge(models, positions).items():
                yield note(TableNote.EDGE, sentence(edge), subject(np.array(holders)))
        elif len(positions):
            yield note(TableNote.MODEL, sentence(subject(positions)), remark)


def _weighty(table: Ranked) -> np.ndarray:
    """The positions of the models that can move an average, or are near the best."""
    near = table.delta < NEGLIGIBLE_DELTA
    return table.positions[near | (table.weight > np.exp(-NEGLIGIBLE_DELTA / 2))]


def _by_edge(models: ModelSet, positions: np.ndarray) -> dict[str, list[int]]:
    """A search keeps only how each fit ended, and refitting them all would be slow."""
    if models.searched and len(positions) > MOST_REFITTED:
        return {possible_edges(models.examples()[0].spec): positions.tolist()}
    holders = defaultdict(list)
    for position in positions.tolist():
        holders[edges_of(models.fit(position))].append(position)
    return holders


def is_procedure(each: Note) -> bool:
    """Whether it tells how a model was fitted, and so belongs to the methods."""
    return each.code is TableNote.MODEL and getattr(each.values[1], "code", None) in PROCEDURES


def _each(names: ModelNames, positions: np.ndarray) -> str:
    subject = names.subject(positions, 4 if names.models.searched else 6)
    return f"each of {subject}" if len(positions) > 1 else subject


def basis_note(table: Ranked) -> Note:
    """Which models, and which weights, a result rests on."""
    ranking = table.ranking
    cuts = [rule_clause(rule, ranking) for rule in cuts_of(table)]
    if ranking.search and ranking.search.kept:
        cuts.insert(0, "kept from the search")
    models = counted(len(table), "model")
    own = ranking.weighting is Weighting.CRITERION
    return note(
        TableNote.BASIS,
        ranking.criterion.name if own else ranking.weighting.value,
        f"{models} {' and '.join(cuts)}, renormalised" if cuts else models,
    )


def weight_name(ranking: Ranking) -> str:
    own = ranking.weighting is Weighting.CRITERION
    return ranking.criterion.weight if own else f"{ranking.weighting.value} weight"


def cuts_of(table: Ranked) -> list[Rule]:
    return [rule for rule in table.rules if rule.kind is not Cut.ORDINAL]


def rule_clause(rule: Rule, ranking: Ranking) -> str:
    """The words that follow "the three"."""
    delta = f"Δ{ranking.criterion.name}"
    match rule.kind:
        case Cut.RAW | Cut.CUM_WEIGHT:
            return f"in the {percent(rule.value)} confidence set (by cumulative weight)"
        case Cut.DELTA:
            return f"with {delta} ≤ {rule.value:g}"
        case Cut.RATIO:
            cut_off = np.exp(-rule.value / 2)
            return f"with a relative likelihood above {cut_off:.2g} ({delta} < {rule.value:g})"
        case Cut.NESTING:
            return (
                f"that {'does' if rule.kept == 1 else 'do'} not just extend a better-ranked model"
            )
    return "ranked highest" if rule.kind is Cut.HEAD else "chosen by name"


def _rule_notes(table: Ranked) -> Iterator[Note]:
    cuts = cuts_of(table)
    if len(cuts) < len(table.rules):
        yield note(TableNote.CLASSES)
    if cuts:
        clauses = joined(rule_clause(rule, table.ranking) for rule in cuts)
        weights = "renormalised" if cuts[-1].renormalised else "those of the whole set"
        if any(rule.renormalised for rule in cuts) and not cuts[-1].renormalised:
            weights = "not renormalised after the last step"
        yield note(TableNote.CUT, cuts[0].out_of, cuts[-1].kept, clauses, weights)
