"""How the models were fitted, to how many rows, and what K counts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np

from ... import families
from ...averaging.results.quantity import arguments_of, group_name, outcome_in
from ...model.response import Extra
from ...model.spec import Form, Likelihood, Spec, Ties
from ...render.words import figure, joined
from ...selection.phrases import named
from ..statements import Scope, Statement, Template
from . import traits
from .models import ComparedModels

say = Template("methods/fitting")
# By block of the template: the kinds of model whose likelihood it explains.
KINDS: dict[str, Callable[[Spec], bool]] = {
    "quantile": lambda spec: spec.family is families.ASYMMETRIC_LAPLACE,
    "smooths": lambda spec: spec.form is Form.ADDITIVE,
    "curves": lambda spec: spec.form is Form.CURVE and spec.fixed_dispersion is None,
    "known_errors": lambda spec: (
        spec.fixed_dispersion is not None
        and (spec.form is Form.CURVE or spec.family is families.GAUSSIAN)
    ),
    "distributions": lambda spec: spec.form is Form.DISTRIBUTION,
    "covariances": lambda spec: spec.likelihood is Likelihood.COVARIANCE,
    "volatility": lambda spec: spec.form is Form.VOLATILITY,
}
ITALIC = str.maketrans({"D": "𝐷", "d": "𝑑"})


def fitting(compared: ComparedModels, *, counted: bool = True) -> Iterator[Statement]:
    """Unless ``counted``, it is not said what K counts."""
    surveyed = compared.fits[0].spec.surveyed  # whose design gives the sites and visits
    if not surveyed:
        yield from _rows_left_out(compared)
    response = compared.fits[0].response
    if response and (events := response.extras.get(Extra.CENSORING)) is not None:
        censored = figure(response.counts @ (events == 0))
        yield say(
            "censoring", n=figure(response.counts.sum()), censored=censored, event=_event(compared),
            timed=not compared.all_are(Form.DISTRIBUTION),
        )  # fmt: skip
    if not surveyed:
        yield from _sample(compared)
    specs = {fit.spec for fit in compared.fits}
    for ties in {spec.ties for spec in specs} - {Ties.NONE}:
        yield say("ties", Scope.GENERAL, method=ties.value)
    if any(fit.random and fit.random.laplace for fit in compared.fits):
        yield say("laplace", Scope.GENERAL)
    differencing, *others = {spec.differencing for spec in specs}
    if any(differencing or ()) and not others:
        yield say("differenced", differencing=str(differencing).translate(ITALIC))
    yield from (
        say(block, Scope.GENERAL) for block, holds in KINDS.items() if any(map(holds, specs))
    )
    yield from (
        say("robust", subset=subset, kind=kind)
        for subset, kind in compared.sorted_by(traits.covariance)
    )
    if counted and not compared.ranking.scoring.bayesian:
        yield parameters(compared)


def _event(compared: ComparedModels) -> str:
    """What marks an event, where a formula says."""
    fit = compared.fits[0]
    status = arguments_of(fit, "Surv")[1:][-1:]
    outcome = fit.origin.outcome if fit.origin else ""
    if not status:
        return ""
    own = group_name(compared.labels, status[0], outcome or "1")
    return own or outcome_in(status[0], outcome, compared.labels)


def _sample(compared: ComparedModels) -> Iterator[Statement]:
    ranking, spec = compared.ranking, compared.fits[0].spec
    sizes = ranking.scores["n"] if "n" in ranking.scores else [fit.nobs for fit in compared.fits]
    low, high = figure(np.min(sizes)), figure(np.max(sizes))
    if low != high:
        yield say("sizes", low=low, high=high)
        return
    verified = ranking.checked and all(fit.response for fit in compared.fits)
    counts_rows = verified and not (ranking.nobs_given or spec.counts_events)
    if verified:
        yield say("fitted", size=compared.size, how=_method(compared), n=low if counts_rows else "")
    if not counts_rows:
        cox = spec.family is families.COX
        yield say("size", n=low, given=ranking.nobs_given, events=spec.counts_events, cox=cox)


def _method(compared: ComparedModels) -> str:
    """The name of the one kind of likelihood, if there is one to name."""
    kinds = {fit.spec.likelihood for fit in compared.fits}
    additive = any(fit.spec.form is Form.ADDITIVE for fit in compared.fits)
    return "" if len(kinds) > 1 or additive else kinds.pop().name


def _rows_left_out(compared: ComparedModels) -> Iterator[Statement]:
    origin, response = compared.fits[0].origin, compared.fits[0].response
    if origin and origin.rows_left_out:
        columns = joined((named(compared.labels, name) for name in origin.incomplete), "or")
        yield say(
            "left_out", n=figure(origin.rows_left_out), total=figure(origin.rows_given),
            columns=columns,
        )  # fmt: skip
    elif response and len(response.dropped):
        total = len(response.dropped) + len(response.values)
        yield say("left_out", n=figure(len(response.dropped)), total=figure(total), columns="")


def parameters(compared: ComparedModels) -> Statement:
    # A model with no parameters has none to describe, and was not described by hand.
    described = [fit for fit in compared.fits if fit.k_parts]
    supplied = any(fit.k and not fit.k_parts for fit in compared.fits)
    if not described:
        return say("supplied" if supplied else "no_parameters", Scope.SHARED)
    mixed = any(fit.spec.form is Form.MIXED for fit in described)
    synonyms = {"coefficients": "fixed effects"} if mixed else {}
    parts = Counter(synonyms.get(part, part) for fit in described for part in fit.k_parts)
    return say(
        "parameters", Scope.SHARED,
        common=[part for part, count in parts.items() if count == len(described)],
        others=[part for part, count in parts.items() if count < len(described)],
        supplied=supplied,
    )  # fmt: skip
