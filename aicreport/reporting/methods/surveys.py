"""Occupancy and N-mixture models: the survey, the model and the test of its fit."""

from __future__ import annotations

from collections.abc import Iterator

from ...model.fit import Fit
from ...model.labels import Labels
from ...model.response import Visits
from ...model.spec import Form
from ...render.cells import write_number
from ...render.words import figure, joined, probability
from ...selection.overdispersion import BootstrapOverdispersion
from ...selection.phrases import named
from ...selection.ranking import Ranking
from ..statements import Scope, Statement, Template

say = Template("methods/surveys")
LEVEL = 0.05  # of the test of fit


def survey_design(fit: Fit, ranking: Ranking, size: int, labels: Labels) -> Iterator[Statement]:
    """Of so many models, of which the fit is one."""
    assert fit.response and fit.response.visits
    visits = fit.response.visits
    yield say("occupancy" if fit.spec.form is Form.OCCUPANCY else "n_mixture", Scope.GENERAL)
    if visits.left_out or visits.sites_left_out:
        yield say(
            "left_out",
            visits=visits.left_out,
            made=figure(visits.left_out + len(visits.sites)),
            columns=joined((named(labels, name) for name in visits.incomplete), "or"),
            sites=visits.sites_left_out,
        )
    yield _effort(visits, size)
    n = figure(ranking.scores["n"][0]) if ranking.nobs_given else ""
    yield say("size", Scope.SHARED, n=n)


def _effort(visits: Visits, size: int) -> Statement:
    per_site, detected = visits.per_site, visits.detected
    return say(
        "effort", size=size, visits=figure(per_site.sum()), sites=figure(len(per_site)),
        fewest=figure(per_site.min()), most=figure(per_site.max()),
        detected=figure(detected.sum()), naive=write_number(detected.mean(), 2),
    )  # fmt: skip


def bootstrap_c_hat(c_hat: BootstrapOverdispersion, model: str) -> Statement:
    """For the methods. ``model`` is empty for a search's global model."""
    test = c_hat.test
    return say(
        "c_hat", model=model, method=test.method, citation=test.citation,
        statistic=write_number(test.statistic, 2), pvalue=probability(test.pvalue),
        c_hat=write_number(c_hat, 2),
    )  # fmt: skip


def bootstrap_finding(c_hat: BootstrapOverdispersion, model: str) -> Statement:
    return say(
        "fit", model=model, statistic=write_number(c_hat.statistic, 2),
        pvalue=probability(c_hat.pvalue), poor=c_hat.pvalue <= LEVEL,
        c_hat=write_number(c_hat, 2), cautions=c_hat.test.cautions,
    )  # fmt: skip
