"""Result objects to `Fit`: the only code that knows other libraries' classes."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import cache, singledispatch
from importlib import import_module
from typing import Any

import numpy as np

from ..errors import AicReportError, UnsupportedModelError
from ..model.fit import Fit, Fitted
from ..model.spec import Likelihood
from .routes import ADAPTERS, OWN_LIKELIHOOD, REFUSALS
from .statsmodels.private import unwrapped

# Fits that only their own criteria can rank.
NO_LIKELIHOOD = {
    Likelihood.QUASI: "a GEE fit has no likelihood. Rank GEE fits with criterion='QIC'.",
    Likelihood.PENALISED: "a penalised fit does not maximise its likelihood. Refit without the "
    "penalty or with refit=True; rank ridge fits with criterion='NIC'.",
    Likelihood.POSTERIOR: "posterior draws have no maximised likelihood. Rank them with "
    "criterion='LOO', 'WAIC' or 'DIC', or pass criterion values to ictab.",
}


@singledispatch
def _registry(result: Any) -> Fit:
    raise NotImplementedError


def as_fit(result: Any, data: Any = None) -> Fit:
    """Read the maximised log-likelihood, K and n of a fitted model.

    ``as_fit.register(cls)`` decorates a function that makes a `Fit` from a result of your own.
    ``cls`` is the class of the result, or of its ``model`` attribute.

    Parameters
    ----------
    result : object
        A fitted result of any supported or registered class.
    data : array or data frame, optional
        What it was fitted to, for a library whose fitted objects keep no data.

    Returns
    -------
    Fit

    Raises
    ------
    UnsupportedModelError
        If the model has no likelihood, or no maximum.

    Examples
    --------
    >>> import aicreport as ar
    >>> import statsmodels.formula.api as smf
    >>> fit = ar.as_fit(smf.ols("y ~ x1 + x2", ar.datasets.cement()).fit())
    >>> fit, fit.k_parts
    (Fit(loglik=-28.1562, k=4, nobs=13), {'coefficients': 3, 'residual variance': 1})
    """
    fit = read(result, data)
    if data is None or fit.draws is None:  # this is how draws are given their response
        require_likelihood(fit.spec.likelihood)
    return fit


as_fit.register = _registry.register  # type: ignore[attr-defined]
_UNREGISTERED = _registry.dispatch(object)


def require_likelihood(likelihood: Likelihood) -> None:
    if likelihood in NO_LIKELIHOOD:
        raise UnsupportedModelError(NO_LIKELIHOOD[likelihood])


def read(result: Any, data: Any = None) -> Fit:
    """Like `as_fit`, but also for fits without a maximised likelihood."""
    with np.errstate(all="ignore"):
        return read_quietly(result, data)


def read_quietly(result: Any, data: Any = None) -> Fit:
    """`read`, for a caller that has silenced NumPy already."""
    if issubclass(type(result), Fit):  # isinstance is slow on statsmodels' wrappers
        return result
    adapter, given = _adapter_of(result)
    if data is not None and len(inspect.signature(adapter).parameters) < 2:
        raise AicReportError(f"{type(result).__name__} keeps its own data. Leave data out.")
    fit = adapter(given) if data is None else adapter(given, data)
    if not isinstance(fit, Fit):
        raise UnsupportedModelError(
            f"the function registered for {type(result).__name__} returned "
            f"{type(fit).__name__}. Make it return a Fit."
        )
    fit.result = result
    return fit


def read_without_maximum(result: Any) -> Fit | None:
    """A regression that has no maximum, for the sake of its submodels."""
    if isinstance(result, Fitted):
        return result.as_fit(strict=False)
    adapter = route(getattr(unwrapped(result), "model", None))
    with np.errstate(all="ignore"):
        return adapter.of(unwrapped(result)).fit(strict=False) if hasattr(adapter, "of") else None


def _adapter_of(result: Any) -> tuple[Callable[..., Fit], Any]:
    """And what it is to be given."""
    if issubclass(type(result), Fitted):
        return lambda fitted: fitted.as_fit(), result
    inner = unwrapped(result)
    model = getattr(inner, "model", None)
    for cls in (type(result), type(inner), type(model)) if len(_registry.registry) > 1 else ():
        if (registered := _registry.dispatch(cls)) is not _UNREGISTERED:
            return registered, result
    adapter = route(model) or route(inner)
    if adapter is None:
        raise UnsupportedModelError(
            f"aicreport has no adapter for {type(result).__name__}. Pass a fitted result of a "
            "supported class, describe it as Fit(loglik=, k=, nobs=), or add its class with "
            "as_fit.register."
        )
    return (adapter.read, inner) if isinstance(adapter, type) else (adapter, result)  # type: ignore[attr-defined]


def route(model: Any) -> Any:
    """The adapter for a model, or for a result that has no model; None if there is none."""
    cls: Any = type(model)
    return _route(cls)


@cache
def _route(cls: type) -> Any:
    own_likelihood = False
    for base in cls.__mro__:
        package = base.__module__.partition(".")[0]
        name = f"{package}.{base.__name__}"
        if name in REFUSALS:
            raise UnsupportedModelError(REFUSALS[name])
        if name in ADAPTERS:
            # A subclass with its own likelihood is no longer the model that the adapter knows.
            changed = own_likelihood and package == "statsmodels"
            module, _, adapter = (OWN_LIKELIHOOD if changed else ADAPTERS[name]).rpartition(".")
            return getattr(import_module(f"{__name__}.{module}"), adapter)
        own_likelihood |= package != "statsmodels" and bool(
            {"loglike", "loglikeobs"} & vars(base).keys()
        )
    return None
