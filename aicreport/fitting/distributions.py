"""Fitting a set of distributions to one sample."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..adapters.censored import ValueRanges
from ..adapters.distributions import DistributionFit, SampleLikelihood, is_discrete, parameter_names
from ..errors import (
    AicReportError,
    IncomparableModelsError,
    listing,
    naming,
    number,
)
from ..kernels import Array
from ..model.notes import Note, Wording
from ..model.origin import Grouped
from ..model.response import Response
from .samples import by_name, complete_rows, fit_groups, groupings, numbers


class DistributionNote(Wording):
    CENTRED = "has its centre fixed at {:g}, outside the range of the data"


def fit_distributions(
    x: Any,
    distributions: Mapping[str, Any] | Iterable[Any],
    *,
    by: Any = None,
    **fixed: float | Mapping[str, float],
) -> dict[str, DistributionFit] | Grouped:
    """Fit families of ``scipy.stats`` by maximum likelihood, ready for `aictab`.

    Parameters
    ----------
    x : array or scipy.stats.CensoredData
        Missing values are left out, with a warning.
    distributions : list or dict
        Families or their names, all continuous or all discrete.
    by : array, pandas.Series or data frame, optional
        Each value's group. The families are fitted to each group.
    **fixed : float, or dict of model name to float
        Parameters that are not estimated, as ``floc=0`` or ``loc=0``, for every family that has
        them or only for those named. As in SciPy, a continuous family's ``loc`` is otherwise free.

    Returns
    -------
    dict of str to Fit
        Each also has ``params``, ``bse`` and the frozen ``distribution``. With ``by``, there is
        such a dict for each group.

    Examples
    --------
    >>> import aicreport as ar
    >>> weights = ar.datasets.birthwt()["lwt"]
    >>> fits = ar.fit_distributions(weights, ["gamma", "lognorm", "weibull_min"], floc=0)
    >>> ar.aictab(fits).best, fits["gamma"].k
    ('lognorm', 2)
    """
    from scipy.stats import CensoredData

    named = by_name(distributions, "distributions", lambda given: _family(given).name)
    families = {name: _family(given) for name, given in named.items()}
    kinds = {is_discrete(family): name for name, family in families.items()}
    if len(kinds) > 1:
        raise IncomparableModelsError(
            f"Models {kinds[True]!r} and {kinds[False]!r} are not comparable: one likelihood is a "
            "probability mass and the other is a density. Use distributions of one kind."
        )
    held = _fixed(families, fixed)
    if isinstance(x, CensoredData):
        if by is not None:
            raise AicReportError(
                "CensoredData does not keep the order of its rows, so by= cannot be matched to "
                "them. Make one for each group, and pass their tables to panels."
            )
        return _fit_each(families, ValueRanges.from_scipy(x).response("x"), held)
    values, name = numbers(x, "x"), str(getattr(x, "name", None) or "x")

    def fit_rows(rows: Array) -> dict[str, DistributionFit]:
        labels = x.index[rows] if isinstance(x, pd.Series) else None
        return _fit_each(families, Response(values[rows], name, labels), held)

    groups = None if by is None else groupings(by, x)
    complete = complete_rows(np.isnan(values), groups)
    return fit_rows(complete) if groups is None else fit_groups(groups, complete, fit_rows)


def _fit_each(
    families: Mapping[str, Any], response: Response, held: Mapping[str, Mapping[str, float]]
) -> dict[str, DistributionFit]:
    values, fits = response.values, {}
    if len(values) < 2 or (values.min() == values.max() and not response.extras):
        raise AicReportError(
            "x needs at least two different values, or the likelihood is unbounded. Check it."
        )
    for name, family in families.items():
        with naming(name):
            fit = fits[name] = SampleLikelihood(family, response, held[name]).fitted(label=name)
        loc = held[name].get("loc", values[0])
        if not values.min() <= loc <= values.max() and family.support(*fit.values)[0] == -np.inf:
            fit.notes += (Note(DistributionNote.CENTRED, (loc,)),)
    return fits


def _family(given: Any) -> Any:
    from scipy import stats

    family = getattr(stats, given.strip().lower(), None) if isinstance(given, str) else given
    if not isinstance(family, stats.rv_continuous | stats.rv_discrete):
        raise AicReportError(
            f"{given!r} is not a family of scipy.stats. Pass one such as 'norm', 'lognorm', "
            "'gamma', 'weibull_min', 'poisson' or 'nbinom', and fix parameters by keyword."
        )
    return family


def _fixed(families: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, dict[str, float]]:
    """Each model's fixed parameters, by name."""
    held = {k: {"loc": 0.0} if is_discrete(v) else {} for k, v in families.items()}
    for keyword, value in given.items():
        meant = {name: _meant(keyword, family) for name, family in families.items()}
        owners = [name for name, parameter in meant.items() if parameter]
        values = value if isinstance(value, Mapping) else dict.fromkeys(owners, value)
        if not owners or values.keys() - owners:
            raise AicReportError(
                f"{keyword}= is not a parameter of {listing(values.keys() - owners or families)}. "
                "Fix a parameter by its name in SciPy, such as floc=0, for models of this set."
            )
        for name, setting in values.items():
            held[name][str(meant[name])] = number(keyword, setting)
    return held


def _meant(keyword: str, family: Any) -> str | None:
    """SciPy spells a fixed shape ``fa``, ``fix_a`` or ``f0``."""
    for index, name in enumerate(parameter_names(family)):
        numbered = (f"f{index}",) if index < family.numargs else ()
        if keyword in (name, f"f{name}", f"fix_{name}", *numbered):
            return name
    return None
