"""Fit a set of formulas so that their likelihoods are comparable."""

from __future__ import annotations

import functools
import inspect
import warnings
from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ..errors import AicReportError, AicReportWarning, choose, listing
from ..model.origin import Standardising
from ..tables import as_pandas

if TYPE_CHECKING:
    from .correlation import CorrelationChoice
    from .sets import FormulaSet


def fit_models(
    formulas: Mapping[str, str] | Iterable[str],
    data: Any,
    *,
    family: Any = None,
    link: Any = None,
    zi: str | Mapping[str, str | None] | None = None,
    dispersion: str | Mapping[str, str | None] | None = None,
    correlation: CorrelationChoice | Mapping[str, CorrelationChoice | None] | None = None,
    standardise: str | None = None,
    by: str | Sequence[str] | None = None,
    model: Any = None,
    fit_options: Mapping[str, Any] | None = None,
    **options: Any,
) -> dict[Any, Any]:
    """Fit formulas by maximum likelihood, all on the rows that are complete for every one.

    Parameters
    ----------
    formulas : dict of str to str, or list of str
        Formulas by name, as R or statsmodels spells them. In a list, each is its own name.
    data : pandas or polars data frame
        It is not changed. A warning says how many incomplete rows were left out.
    family : str, statsmodels family, or dict of them by model name, default "gaussian"
        ``"binomial"``, ``"beta_binomial"``, ``"poisson"``, ``"negative_binomial"``, ``"nbinom1"``,
        ``"truncated_poisson"``, ``"truncated_negative_binomial"``, ``"truncated_nbinom1"``,
        ``"gamma"``, ``"inverse_gaussian"``, ``"tweedie"``, ``"beta"``, ``"ordinal"`` or
        ``"multinomial"``. Of a response with two levels, the second is modelled. A ``Surv()``
        response makes a Cox model, or takes ``"weibull"``, ``"exponential"``, ``"lognormal"`` or
        ``"loglogistic"``.
    link : str, or dict by model name, optional
        Such as ``"probit"``. The default is the logit for probabilities, the identity for
        ``"gaussian"``, and otherwise the log.
    zi : str, or dict by model name, optional
        The formula of a zero-inflation part, such as ``"~ 1"``. With a truncated family, it makes
        a hurdle model.
    dispersion : str, or dict by model name, optional
        The formula of the log dispersion, on glmmTMB's scales: of a Gaussian model, log σ.
    correlation : structure, or dict of them by model name, optional
        Of a Gaussian model's errors: from `cor_ar1`, `cor_arma`, `cor_spatial` or `cor_phylo`.
    standardise : {"sd", "2sd"}, optional
        Centre each input, and divide it by one or two standard deviations. Inputs with two
        values are only centred. Predictions still take the original units.
    by : str or list of str, optional
        Fit the whole set to each group of rows that these columns make.
    model : callable or class, optional
        A function of ``statsmodels.formula.api``, or a class with ``from_formula``.
    fit_options : dict, optional
        Arguments for each model's ``fit``, such as ``cov_type``.
    **options
        ``weights``, ``exposure``, ``subset``, ``reml``, or other arguments for ``model``. Weights
        and the like may be column names.

    Returns
    -------
    dict of str to FittedModel
        With ``model``, they are statsmodels' own results. With ``by``, a dict of those for each
        group, which `aictab` sets out as panels.

    Examples
    --------
    >>> import aicreport as ar
    >>> formulas = {"weight": "low ~ log(lwt)", "habits": "low ~ log(lwt) + smoke + factor(race)"}
    >>> ar.aictab(ar.fit_models(formulas, ar.datasets.birthwt(), family="binomial")).best
    'habits'
    """
    from .rows import chosen_rows
    from .sets import FormulaSet, Specification

    while isinstance(model, functools.partial) and not model.args:
        model, options = model.func, model.keywords | options
        family, link = options.pop("family", family), options.pop("link", link)
    data = as_pandas(data)
    if not len(data):
        raise AicReportError("data has no rows. Check the filter that made it.")
    scope = caller_scope(options.pop("eval_env", None), inspect.currentframe())
    wanted, missing = chosen_rows(data, options.pop("subset", None)), options.pop("missing", None)
    fit_options = dict(fit_options or {}) | {
        k: options.pop(k) for k in ("reml", "q") if k in options
    }
    groups = () if by is None else (by,) if isinstance(by, str) else tuple(by)
    specification = Specification(
        named_formulas(formulas),
        model,
        family,
        link,
        zi,
        dispersion,
        correlation,
        _standardising(standardise),
        options,
        fit_options,
    )
    models = FormulaSet(specification, data, scope, groups)
    found = models.fit_groups(groups, wanted) if groups else models.fit(wanted)
    _report_gaps(models, missing == "raise")
    return found


def _report_gaps(models: FormulaSet, refuse: bool) -> None:
    if not models.left_out:
        return
    rows = f"{models.left_out} of {models.given} rows that have missing values"
    if refuse:
        raise AicReportError(f"There are {rows}, in {listing(models.incomplete)}. Drop them.")
    warnings.warn(
        f"Left out {rows}, in {listing(models.incomplete)}, so that every model is fitted to the "
        "same rows.",
        AicReportWarning,
        stacklevel=3,
    )


def named_formulas(formulas: Any) -> dict[str, str]:
    if isinstance(formulas, str):
        formulas = [formulas]
    if not isinstance(formulas, Iterable) or hasattr(formulas, "columns"):
        raise AicReportError("Give the formulas first, as a list or dict, and then the data.")
    pairs = list(formulas.items()) if hasattr(formulas, "items") else [(f, f) for f in formulas]
    for name, formula in pairs:
        if not isinstance(formula, str) or "~" not in formula:
            raise AicReportError(
                f"Model {name!r}: give a formula such as 'y ~ x', not {formula!r}."
            )
    if not pairs or len(dict(pairs)) < len(pairs):
        raise AicReportError("Give at least one formula, and each formula only once.")
    return dict(pairs)


def _standardising(choice: object) -> Standardising | None:
    if choice is None or choice is False:
        return None
    return Standardising(choose("standardise", choice, [each.value for each in Standardising]))


def caller_scope(given: Any, frame: Any) -> Mapping[str, Any]:
    """The names that formulas can use: the caller's, or those of statsmodels' ``eval_env``."""
    if given is not None and not isinstance(given, int):
        return getattr(given, "namespace", given)
    if given == -1:
        return {}
    for _ in range(1 + (given or 0)):
        frame = frame.f_back or frame
    return ChainMap(frame.f_locals, frame.f_globals)
