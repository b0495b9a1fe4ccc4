"""The optional numeric columns of a selection table."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..errors import AicReportError, naming
from ..kernels import Array
from ..model.spec import Likelihood
from .criteria import CRITERIA, QUASI, for_series, resolve
from .models import ModelSet
from .penalties import estimate
from .ranking import Extras, Ranked

# The user's own columns: each function takes a fitted result, from whichever library.
EIC_RESAMPLES, EIC_SEED = 1000, 0  # a column has nowhere to take options


def checked_extras(extra: Extras | None) -> Extras:
    if extra is None:
        return {}
    if not isinstance(extra, Mapping) or not all(map(callable, extra.values())):
        raise AicReportError(
            "extra must be a dict of column names and functions of a fitted result, such as "
            "{'RMSE': lambda fit: fit.mse_resid ** 0.5}."
        )
    return {str(name): function for name, function in extra.items()}


def extra_values(table: Ranked, key: str, n: int) -> list[object]:
    values = []
    for position in table.positions[:n].tolist():
        with naming(table.ranking.models.name(position)):
            fit = table.ranking.models.fit(position)
            try:
                values.append(table.ranking.extra[key](fit if fit.result is None else fit.result))
            except Exception as error:  # the user's function can raise anything
                raise AicReportError(
                    f"the function for the extra column {key!r} failed ({error!r}). Make it work "
                    "for every model of the set."
                ) from error
    return values


def statistic_keys(table: Ranked) -> list[str]:
    """Such as ``r2``: those that some model of the table has."""
    fits = table.ranking.models.examples(table.positions)
    return list(dict.fromkeys(key for fit in fits if fit.statistics for key in fit.statistics.keys))


def other_criteria(table: Ranked) -> list[str]:
    """The criteria that could stand beside the ranking one."""
    ranking = table.ranking
    fits = ranking.models.examples(table.positions)
    kinds = {fit.spec.likelihood for fit in fits}
    if "K" not in ranking.scores or kinds & {Likelihood.QUASI, Likelihood.PENALISED}:
        return []
    if Likelihood.POSTERIOR in kinds:
        names = [name for name, each in CRITERIA.items() if each.needs is Likelihood.POSTERIOR]
    else:
        names = [name for name, each in CRITERIA.items() if each.penalty] + ["TIC", "EIC", "LOO"]
        names += QUASI if ranking.inflation > 1 else ()
    return [name for name in names if name != ranking.criterion.name]


def criterion_values(table: Ranked, name: str, n: int) -> Array:
    """Only the quasi-likelihood forms use ĉ, and count it in K."""
    ranking, at = table.ranking, table.positions[:n]
    inflation = ranking.inflation if name in QUASI else 1.0
    criterion = for_series(resolve(name, inflation), ranking.models.examples()[0].n_series)
    if criterion.simple:
        k = table.score("K", n) - (ranking.inflation > 1) + (inflation > 1)
        values = criterion(table.score("loglik", n), k, table.score("n", n), inflation)
        return np.where(np.isfinite(values), values, np.nan)
    if ranking.models.searched:
        fits = [ranking.models.fit(position) for position in at.tolist()]
        models = ModelSet(ranking.models.names(at), fits, ranking.models.comparison)
        ranking = replace(ranking, models=models, scores={"loglik": table.score("loglik", n)})
        at = np.arange(len(at))
    return estimate(replace(ranking, criterion=criterion), EIC_RESAMPLES, EIC_SEED)[0]["value"][at]
