"""Fit sets of occupancy and N-mixture models to the same sites and visits."""

from __future__ import annotations

import inspect
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

from ..fitting.models import caller_scope, named_formulas
from ..model.spec import Form


def fit_occupancy(
    formulas: Mapping[str, str] | Iterable[str],
    data: Any,
    *,
    y: str | Sequence[str],
    site: str | None = None,
    visits: str | Mapping[str, Sequence[Hashable]] | None = None,
    by: str | Sequence[str] | None = None,
) -> dict[Any, Any]:
    """Fit single-season occupancy models (MacKenzie et al. 2002), all to the same visits.

    Parameters
    ----------
    formulas : dict of str to str, or list of str
        As in unmarked, the terms of detection and then those of occupancy: ``"~ wind ~ forest"``.
        In a list, each is its own name.
    data : pandas or polars data frame
        Long, with a row for each visit, or wide, with a row for each site. It is not changed.
    y : str or list of str
        The column of long data, or the columns of wide data, that say whether the species was
        detected: 1 and 0, True and False, or words such as "yes" and "no". A missed visit is NaN.
    site : str, optional
        The column that names the sites. Long data need it.
    visits : dict of str to list of str, or str, optional
        For wide data, the columns of each variable that changes between visits, as in
        ``{"wind": ["wind1", "wind2"]}``; ``visit`` is a factor that is always there. For long
        data, the column that says which visit a row is. Only the test of fit needs that, and
        without it takes each site's rows to be in order.
    by : str or list of str, optional
        Fit the whole set to each group of rows that these columns make, such as each species.

    Returns
    -------
    dict of str to FittedModel
        The sample size is the number of sites. Coefficients of detection start with
        ``detection_``. A warning says how many visits were left out for lack of a covariate.

    Examples
    --------
    >>> import aicreport as ar
    >>> formulas = {"null": "~ 1 ~ 1", "forest": "~ 1 ~ forest"}
    >>> fits = ar.fit_occupancy(formulas, ar.datasets.crossbill(), y=["seen1", "seen2", "seen3"])
    >>> ar.aictab(fits).best
    'forest'
    """
    from .sets import fit_surveys

    scope, named = caller_scope(None, inspect.currentframe()), named_formulas(formulas)
    return fit_surveys(named, data, Form.OCCUPANCY, None, y, site, visits, by, scope)


def fit_n_mixture(
    formulas: Mapping[str, str] | Iterable[str],
    data: Any,
    *,
    y: str | Sequence[str],
    site: str | None = None,
    visits: str | Mapping[str, Sequence[Hashable]] | None = None,
    family: str | Mapping[str, str] = "poisson",
    by: str | Sequence[str] | None = None,
) -> dict[Any, Any]:
    """Fit N-mixture models of repeated counts (Royle 2004), all to the same visits.

    The likelihood is summed over every possible abundance, so there is no upper bound to choose.
    A model whose estimate of abundance is infinite is refused.

    Parameters
    ----------
    formulas : dict of str to str, or list of str
        The terms of detection and then those of abundance, which may have an ``offset()``.
    data, site, visits, by
        As in `fit_occupancy`.
    y : str or list of str
        The column of counts in long data, or the columns in wide data. A missed visit is NaN.
    family : str, or dict by model name, default "poisson"
        The distribution of abundance: ``"poisson"``, ``"negative_binomial"`` or
        ``"zero_inflated_poisson"``. unmarked's ``"P"``, ``"NB"`` and ``"ZIP"`` are the same.

    Returns
    -------
    dict of str to FittedModel
        As `fit_occupancy` returns.

    Examples
    --------
    >>> import aicreport as ar
    >>> counts = {"first": [2, 0, 5, 1, 3, 7], "second": [3, 0, 4, 1, 1, 6]}
    >>> (fit,) = ar.fit_n_mixture("~ 1 ~ 1", counts, y=["first", "second"]).values()
    >>> fit.params.round(2).to_dict()
    {'Intercept': 1.25, 'detection_Intercept': 1.32}
    """
    from .sets import fit_surveys

    scope, named = caller_scope(None, inspect.currentframe()), named_formulas(formulas)
    return fit_surveys(named, data, Form.N_MIXTURE, family, y, site, visits, by, scope)
