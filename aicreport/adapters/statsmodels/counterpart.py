"""The statsmodels model that has the same likelihood as one of ours."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.discrete import count_model, discrete_model, truncated_model
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.othermod.betareg import BetaModel
from statsmodels.regression.linear_model import OLS, WLS
from statsmodels.regression.mixed_linear_model import MixedLM

from ... import families
from ...errors import UnsupportedModelError
from ...model.origin import Origin
from ...model.response import Extra
from ...model.spec import Link
from ...regression.data import ModelData
from .building import as_frame, built
from .families import FAMILY_CLASSES, LATENT_DISTRIBUTIONS, LINK_CLASSES
from .fitting import fitted

Choice = tuple[Any, dict[str, Any]]  # a class, and its arguments
POWERS = {families.POISSON: {}, families.NEGATIVE_BINOMIAL: {"p": 2}, families.NBINOM1: {"p": 1}}


def counterpart(data: ModelData, origin: Origin, fit_options: Mapping[str, Any]) -> Any:
    """A result of statsmodels' own class, at the maximum."""
    choice = _choice(data)
    if choice is None:
        raise UnsupportedModelError(
            "statsmodels has no such model. Use the fit's own attributes, which "
            "help(aicreport.FittedModel) lists."
        )
    cls, arguments = choice
    shifts = {k: np.exp(v) if k == "exposure" else v for k, v in data.mean.shifts.items()}
    zero = data.zero.design if data.zero else None
    model = built(cls, origin.formula, _endog(data), data.mean.design, arguments | shifts, zero)
    model.origin = origin
    return fitted(model, {**fit_options, "reml": data.restricted})


def _endog(data: ModelData) -> pd.Series | pd.DataFrame:
    response = data.response
    if response.categories:
        levels = pd.Categorical.from_codes(data.y.astype(int), response.categories, ordered=True)
        return pd.Series(levels, response.rows, name=response.name)
    if Extra.TRIALS in response.extras:
        return pd.DataFrame(data.y, response.rows, [response.name, "failures"])
    return pd.DataFrame(response.values, response.rows, [response.name])


def _choice(data: ModelData) -> Choice | None:
    if data.by_gls:
        return None
    family, link, extras = data.family, data.mean.link, data.response.extras
    plain = data.zero is None and data.dispersion is None and data.truncation is None
    simple = plain and not data.mean.shifts and Extra.FREQUENCIES not in extras
    if data.mean.random:
        return _mixed(data) if data.linear and simple and data.precisions is None else None
    if data.linear and simple:
        return (OLS, {}) if data.precisions is None else (WLS, {"weights": data.precisions})
    if plain and family in FAMILY_CLASSES:
        weights = data.weights if data.precisions is None else data.precisions
        own = {"var_weights": weights, "freq_weights": extras.get(Extra.FREQUENCIES)}
        return GLM, own | {"family": FAMILY_CLASSES[family](LINK_CLASSES[link]())}
    if data.weights is not None or Extra.FREQUENCIES in extras:
        return None
    if family in POWERS and link is Link.LOG and data.dispersion is None:
        return _counts(data)
    if family is families.BETA and data.zero is None and not data.mean.shifts:
        precision = as_frame(data.dispersion.design) if data.dispersion else None
        return BetaModel, {"link": LINK_CLASSES[link](), "exog_precision": precision}
    if family is families.ORDINAL:
        return OrderedModel, {"distr": getattr(stats, LATENT_DISTRIBUTIONS[link])}
    if family is families.MULTINOMIAL:
        return discrete_model.MNLogit, {}
    return _cox(data) if family is families.COX else None


def _counts(data: ModelData) -> Choice | None:
    power = POWERS[data.family]
    if data.truncation is not None:
        cls = (
            truncated_model.TruncatedLFNegativeBinomialP
            if power
            else truncated_model.TruncatedLFPoisson
        )
        return None if data.zero else (cls, power)
    if data.zero is None:
        return discrete_model.NegativeBinomial, {"loglike_method": f"nb{power['p']}"}
    inflated = (
        count_model.ZeroInflatedNegativeBinomialP if power else count_model.ZeroInflatedPoisson
    )
    return inflated, power


def _cox(data: ModelData) -> Choice:
    extras = data.response.extras
    entry = extras.get(Extra.ENTRY)
    if entry is not None and not data.closed:  # statsmodels' rows are at risk at their entry
        entry = np.nextafter(entry, np.inf)
    rows = {"status": extras[Extra.CENSORING], "strata": extras.get(Extra.STRATA), "entry": entry}
    return PHReg, rows | {"ties": "efron" if data.efron else "breslow"}


def _mixed(data: ModelData) -> Choice | None:
    named, *others = data.mean.random
    if others:
        return None
    effects = as_frame(named.design).rename(columns={"Intercept": named.block.group})
    groups = (
        named.groups.iloc[:, 0]
        if named.groups is not None and len(named.grouping) == 1
        else named.term.codes
    )
    return MixedLM, {"groups": np.asarray(groups), "exog_re": effects}
