"""Candidates that ``model=`` passes on to a class or function of statsmodels."""

from __future__ import annotations

import inspect
from typing import Any

import numpy as np
import pandas as pd

from ..adapters.statsmodels import building
from ..adapters.statsmodels.building import lineage
from ..adapters.statsmodels.fitting import fitted
from ..errors import AicReportError
from ..model.response import Extra
from .candidates import WITHOUT_INTERCEPT, Candidate, Setting, merged
from .checks import NO_REML, require_parts
from .formulas.functions import FUNCTIONS
from .formulas.tokens import Code
from .formulas.values import Levels
from .responses import binary, coded_response, follow_up


def fit_with_statsmodels(candidate: Candidate, setting: Setting) -> Any:
    request = candidate.request
    if setting.fit_options.get("reml") and not request.is_a("MixedLM"):
        raise AicReportError(NO_REML)
    direct = building.is_understood(request.cls, request.options)
    model = _from_designs(candidate, setting) if direct else _through_text(candidate, setting)
    return fitted(model, setting.fit_options)


def _from_designs(candidate: Candidate, setting: Setting) -> Any:
    formula, columns, request = candidate.formula, setting.columns, candidate.request
    cls, options = request.cls, request.own_options()
    if formula.survival or formula.side.strata:
        require_parts(request.family, request.link, formula, False)
    coded, outcome = coded_response(request.family, formula.response, columns)
    names, index = [code.name for code in formula.response], columns.rows.index
    if isinstance(coded, pd.Categorical):
        endog = pd.Series(coded, index, name=names[0])
    else:
        wide = coded.ndim > 1 and len(names) == 1
        names = [f"{names[0]}[{at}]" for at in range(coded.shape[1])] if wide else names
        endog = pd.DataFrame(coded, index, names)
    written, event = follow_up(formula, columns)
    if "entry" in written:  # R's rows are at risk only after their start; statsmodels' at it too
        written["entry"] = np.nextafter(written["entry"], np.inf)
    if formula.survival:
        options.setdefault("ties", "efron")
    weights = "var_weights" if request.is_a("GLM") and not request.is_a("GEE") else "weights"
    given = {weights if k == "weights" else k: v for k, v in setting.per_row.items()}
    options |= merged(given, written | candidate.offset(columns))
    design = columns.design(formula.side, request.family in WITHOUT_INTERCEPT)
    if request.is_a("MixedLM"):
        if source := setting.origin.sources.get(Extra.GROUPS):
            options["groups"] = source.columns[0]  # for its name
        model = building.mixed_linear(cls, formula.text, endog, design, options, columns.scope)
    else:
        zero = columns.design(formula.zero) if formula.zero else None
        model = building.built(cls, formula.text, endog, design, options, zero)
    model.origin = candidate.origin(setting, outcome or event)
    return model


def _through_text(candidate: Candidate, setting: Setting) -> Any:
    """For a function or class that reads formulas in a way of its own."""
    formula, columns, build = candidate.formula, setting.columns, candidate.request.build
    assert build
    side = formula.side
    if formula.survival or formula.zero or side.strata or columns.standardising:
        raise AicReportError(
            "this model= reads the formula itself, so it cannot take Surv(), strata(), a zero "
            "part or standardise=. Choose the model with family= instead."
        )
    rows, left, outcome = columns.rows, " + ".join(map(_python, formula.response)), ""
    values, response = columns.of(formula.response[0]), formula.response[0]
    if isinstance(values, Levels) and len(values.levels) == 2:
        numbers, outcome = binary(response.name, values)
        rows, left = rows.assign(**{response.name: numbers}), f"Q({response.name!r})"
    terms = [":".join(map(_python, term)) for term in side.terms]
    text = f"{left} ~ {' + '.join(terms if side.intercept else ['0', *terms]) or '1'}"
    options = candidate.request.own_options() | merged(setting.per_row, candidate.offset(columns))
    if inspect.ismethod(build):
        options["eval_env"] = building.environment({**FUNCTIONS, "np": np, **columns.scope})
    with building.refusing(f"{text!r} cannot be built"):
        model = build(text, data=rows, **options)
    if "offset" in options and "RegressionModel" in lineage(model.__class__):
        raise AicReportError(f"{type(model).__name__} ignores an offset. Use model=smf.glm.")
    model.origin = candidate.origin(setting, outcome)
    return model


def _python(code: Code) -> str:
    return code.python if "Q(" in code.python or "^" in code.name else code.name
