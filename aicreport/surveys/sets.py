"""A set of survey formulas, read once and then fitted to the same sites and visits."""

from __future__ import annotations

import warnings
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import families
from ..errors import (
    AicReportError,
    AicReportWarning,
    FailedFitError,
    choose,
    folded,
    listing,
    naming,
)
from ..fitting.formulas.sides import Side
from ..fitting.formulas.tokens import Translator
from ..fitting.responses import numeric
from ..fitting.rows import subgroups
from ..fitting.sets import by_model_name
from ..model.origin import Grouped, Offset, Origin, Subgroup
from ..model.spec import STATES, Family, Form, Link
from ..model.terms import Factor, Part, Role
from ..regression.data import ZERO_PART, ModelData, Submodel
from ..tables import as_pandas, tidy
from .formulas import SurveyFormula, read_survey_formula
from .regression import SurveyModel, SurveyRegression
from .sample import SurveySample, survey_sample
from .visits import Visiting, as_detections, layout_of


class Mixture(NamedTuple):
    """The distribution of a site's state."""

    family: Family
    inflated: bool = False


MIXTURES = {
    "poisson": Mixture(families.POISSON),
    "negative_binomial": Mixture(families.NEGATIVE_BINOMIAL),
    "zero_inflated_poisson": Mixture(families.POISSON, inflated=True),
}
SYNONYMS = {
    "p": "poisson",
    "nb": "negative_binomial",
    "nbinom2": "negative_binomial",
    "zip": "zero_inflated_poisson",
    "zeroinflated": "zero_inflated_poisson",
}


def fit_surveys(
    texts: Mapping[str, str],
    data: Any,
    form: Form,
    family: str | Mapping[str, str] | None,
    y: str | Sequence[str],
    site: str | None,
    visits: Visiting,
    by: str | Sequence[str] | None,
    scope: Mapping[str, Any],
) -> dict[Any, Any]:
    data, mixtures = tidy(as_pandas(data)), _mixtures(form, family, texts)
    if not len(data):
        raise AicReportError("data has no rows. Check the filter that made it.")
    columns = () if by is None else (by,) if isinstance(by, str) else tuple(by)
    everything = np.ones(len(data), bool)
    groups = list(subgroups(data, columns, everything)) if columns else [((), everything)]
    if not groups:
        raise AicReportError(f"No row has a value of {listing(columns)}. Check by=.")
    fits: dict[Hashable, dict[str, Any]] = {}
    for values, rows in groups:
        group = Subgroup(columns, values)
        with group.named_in_errors():
            layout = layout_of(data[rows] if columns else data, y, site, visits)
            layout = as_detections(layout) if form is Form.OCCUPANCY else layout
            formulas = _read(texts, Translator(layout.frame.columns), form)
            sample = survey_sample(layout, formulas, form, scope)
            _report_gaps(sample, group.where)
            fits[group.key] = _fit_each(formulas, mixtures, sample, group if columns else None)
    return Grouped(fits, columns) if columns else fits[()]


def _mixtures(
    form: Form, family: str | Mapping[str, str] | None, texts: Mapping[str, str]
) -> dict[str, Mixture]:
    if form is Form.OCCUPANCY:
        return dict.fromkeys(texts, Mixture(families.BINOMIAL))
    mixtures = {}
    for name, typed in by_model_name("family", family, texts).items():
        with naming(name):
            if typed is None:
                raise AicReportError("family= gives it no family. Add its name.")
            mixtures[name] = MIXTURES[
                choose("family", SYNONYMS.get(folded(typed), typed), MIXTURES)
            ]
    return mixtures


def _read(texts: Mapping[str, str], translator: Translator, form: Form) -> dict[str, SurveyFormula]:
    formulas = {}
    for name, text in texts.items():
        with naming(name):
            formulas[name] = read_survey_formula(text, translator, STATES[form])
    return formulas


def _report_gaps(sample: SurveySample, where: str) -> None:
    visits = sample.response.visits
    assert visits
    if visits.left_out:
        warnings.warn(
            f"Left out {visits.left_out} of {visits.left_out + len(visits.sites)} visits "
            f"{f'where {where} ' if where else ''}that have missing values, in "
            f"{listing(visits.incomplete)}, so that every model is fitted to the same visits.",
            AicReportWarning,
            stacklevel=4,
        )


def _fit_each(
    formulas: Mapping[str, SurveyFormula],
    mixtures: Mapping[str, Mixture],
    sample: SurveySample,
    subgroup: Subgroup | None,
) -> dict[str, SurveyModel]:
    fits = {}
    for name, formula in formulas.items():
        with naming(name):
            fits[name] = SurveyModel(_regression(formula, mixtures[name], sample, subgroup))
            try:
                fits[name].require_maximum()
            except FailedFitError as error:  # a global model's submodels may still be sound
                if len(formulas) > 1 or len(formula.state.terms + formula.detection.terms) < 2:
                    raise
                warnings.warn(
                    f"Model {name!r} can be searched with dredge, but not used itself: {error}",
                    AicReportWarning,
                    stacklevel=4,
                )
    return fits


def _regression(
    formula: SurveyFormula, mixture: Mixture, sample: SurveySample, subgroup: Subgroup | None
) -> SurveyRegression:
    response, sites, visits = sample
    codes = formula.state.offsets
    shift = np.sum([numeric(code.name, sites.of(code)) for code in codes], axis=0)
    shifts = {"offset": shift} if shift.any() else {}
    detection = Part(Role.DETECTION, "detection_", response.name)
    data = ModelData(
        response,
        mixture.family,
        Submodel(sites.design(formula.state), mixture.family.links[0], shifts),
        Submodel(sites.design(Side()), Link.LOGIT, part=ZERO_PART) if mixture.inflated else None,
        detection=Submodel(visits.design(formula.detection), Link.LOGIT, part=detection),
    )
    offsets = tuple(Offset(Factor(c.name, c.expression), sites.input(c).numbers) for c in codes)
    return SurveyRegression(data, Origin(formula.text, offsets, subgroup=subgroup), {})
