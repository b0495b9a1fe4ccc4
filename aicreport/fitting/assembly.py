"""From a formula and its options to `ModelData`."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from .. import families
from ..adapters.statsmodels.options import PASSED_ON
from ..errors import AicReportError, choose
from ..families.base import ResponseKind, WeightRole
from ..kernels.mixed.terms import RandomTerm
from ..model.response import Extra
from ..model.spec import Link
from ..refit.robust import cox_options
from ..regression.data import ZERO_PART, ModelData, Submodel, dispersion_submodel
from ..regression.effects import NamedTerm
from .candidates import WITHOUT_INTERCEPT, Candidate, Setting, merged
from .checks import require_error_term, require_identified, require_parts, require_variation
from .correlation_layouts import arrangement_of, correlated_errors
from .formulas.columns import Columns
from .formulas.sides import Random, Side
from .regression import FormulaRegression, regression_of
from .responses import outcomes_of

WEIGHTS = ("weights", "var_weights", "freq_weights")
SHIFTS = ("offset", "exposure")
IMPLIED = ("family", "link", "loglike_method", "p")  # by a model= whose family is ours
COVARIANCE_OPTIONS = ("cov_type", "cov_kwds", "use_t", "scale", "groups")
# R's arguments that have another name here.
EQUIVALENTS = {
    "dispformula": "Ours is dispersion=.",
    "ziformula": "Ours is zi=.",
    "REML": "Ours is reml=.",
    "dist": "Ours is family=.",
    "random": "Write random effects in the formula, as (1 | group).",
    "groups": "Write random effects in the formula, as (1 | group).",
    "nAGQ": "There is no quadrature: mixed models use the Laplace approximation.",
    "q": "For quantile regression, add model=smf.quantreg.",
}


def regression_for(candidate: Candidate, setting: Setting) -> FormulaRegression:
    formula, family, columns = candidate.formula, candidate.family, setting.columns
    request, reml = candidate.request, bool(setting.fit_options.get("reml"))
    link = request.link if family is request.family else family.links[0]
    require_parts(family, link, formula, reml)
    if candidate.correlation:
        require_error_term(family, link)
    _require_options(candidate, setting)
    if candidate.observed not in setting.responses:
        setting.responses[candidate.observed] = outcomes_of(
            family, formula, columns, setting.per_row
        )
    response, precisions = setting.responses[candidate.observed]
    origin = candidate.origin(setting, response.outcome)
    sources = dict(origin.sources)
    if Extra.WEIGHTS in sources and family.weighting is WeightRole.FREQUENCIES:
        sources[Extra.FREQUENCIES] = sources[Extra.WEIGHTS]
    if Extra.WEIGHTS in sources and len(formula.response) == 1:
        sources[Extra.TRIALS] = sources[Extra.WEIGHTS]
    zero = formula.zero or (Side() if request.is_a("GenericZeroInflated") else None)
    dispersion = _dispersion_side(candidate)
    options = {
        k: v for k, v in setting.fit_options.items() if k in COVARIANCE_OPTIONS and v is not None
    }
    if family is families.COX:
        options = cox_options(options, len(response.values))
    elif str(options.get("cov_type", "")).lower() in ("nonrobust", "eim"):
        del options["cov_type"]
    scale = options.get("scale")
    data = ModelData(
        response,
        family.truncates or family,
        _mean(candidate, setting, link),
        Submodel(columns.design(zero), Link.LOGIT, part=ZERO_PART) if zero else None,
        dispersion_submodel(family, columns.design(dispersion)) if dispersion else None,
        precisions,
        sources,
        scale=float(scale) if family.dispersion and isinstance(scale, int | float) else None,
        truncation=0 if family.truncates else None,
        variant=(("baseline", response.categories[0]),) if family is families.MULTINOMIAL else (),
        restricted=reml,
        efron=choose("ties", request.options.get("ties", "efron"), ("efron", "breslow")) == "efron",
        closed="entry" in setting.per_row,
        observed_information="cov_type" in options,
    )
    if choice := candidate.correlation:
        key = choice, candidate.observed, formula.side.random
        if key not in setting.correlations:
            layout = arrangement_of(choice, columns.rows, data.mean.random, data.y)
            setting.correlations[key] = correlated_errors(choice, layout)
        data.correlation = setting.correlations[key]
    if scale is not None and data.exponential is None:
        raise AicReportError("scale= is for plain generalised linear models. Leave it out.")
    if data.mean.random:
        require_variation(family, response)
        require_identified(data.mean.random, family is families.GAUSSIAN)
    if data.mean.random or data.correlation:
        data.response = replace(response, clusters=data.clusters)
    return regression_of(data, origin, options)


def _mean(candidate: Candidate, setting: Setting, link: Link) -> Submodel:
    side, columns = candidate.formula.side, setting.columns
    given = {k: np.asarray(v, dtype=float) for k, v in setting.per_row.items() if k in SHIFTS}
    if "exposure" in given:
        if link not in (Link.LOG, Link.CLOGLOG, Link.LOG_HAZARD):
            raise AicReportError("exposure= needs the log link. Use offset() in the formula.")
        given["exposure"] = np.log(given["exposure"])
    return Submodel(
        columns.design(side, candidate.family in WITHOUT_INTERCEPT),
        link,
        {k: v for k, v in merged(given, candidate.offset(columns)).items() if v.any()},
        [_random_term(random, columns) for random in side.random],
    )


def _dispersion_side(candidate: Candidate) -> Side | None:
    """As in survreg, each stratum of a parametric survival model has its own scale."""
    formula = candidate.formula
    if candidate.family is families.COX or not formula.side.strata:
        return formula.dispersion
    if formula.dispersion:
        raise AicReportError("strata() and dispersion= both model its scale. Give only one.")
    return Side((tuple(code.as_factor() for code in formula.side.strata),))


def _random_term(random: Random, columns: Columns) -> NamedTerm:
    labels = {code.name: columns.labels(code) for code in random.groups}
    codes = np.zeros(len(columns.rows), np.intp)
    for own in labels.values():
        codes = np.unique(codes * len(own.categories) + own.codes, return_inverse=True)[1]
    design = columns.design(random.effects)
    inputs = [columns.input(code.as_factor()).labels for code in random.groups]
    groups = pd.DataFrame(labels, columns.rows.index)
    return NamedTerm(RandomTerm(codes, design.matrix), tuple(labels), design, groups, inputs)


def _require_options(candidate: Candidate, setting: Setting) -> None:
    request, family = candidate.request, candidate.family
    features = {
        "a formula with random effects": candidate.formula.side.random,
        "a model with correlated errors": candidate.correlation,
        "a REML fit": setting.fit_options.get("reml"),
    }
    # These have one likelihood for all their rows, which cannot be repeated or given scores.
    joint = next((name for name, present in features.items() if present), "")
    if not family.links or request.link is Link.OTHER or request.is_a("GEE", "GLMGam"):
        raise AicReportError(
            "this model= cannot have random effects, a zero part, dispersion= or correlation=. "
            "Choose by name, with family=."
        )
    allowed = [*IMPLIED * bool(request.build)]
    allowed += () if family.support.observed is ResponseKind.CATEGORY else SHIFTS
    allowed += () if family.weighting is WeightRole.REFUSED else WEIGHTS[: 2 if joint else 3]
    allowed += ("status", "entry") if family.support.observed is ResponseKind.TIME else ()
    allowed += ("strata", "ties") if family is families.COX else ()
    unknown = [name for name in (*request.options, *setting.per_row) if name not in allowed]
    steering = [name for name in PASSED_ON if name not in COVARIANCE_OPTIONS]
    allowed = steering if joint else [*PASSED_ON, "scale", *["groups"] * (family is families.COX)]
    unknown += [name for name in setting.fit_options if name not in allowed]
    if unknown:
        what = joint or f"a {family.name} model"
        fix = EQUIVALENTS.get(unknown[0], "Leave it out, or check its spelling.")
        raise AicReportError(f"{what} takes no {unknown[0]}=. {fix}")
    if setting.per_row.keys() >= {"weights", "var_weights"}:
        raise AicReportError("weights= and var_weights= are the same thing. Give only one.")
