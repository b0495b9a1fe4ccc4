"""Result objects to `Fit`: the only code that knows other libraries' classes."""

from __future__ import annotations

from functools import cache, singledispatch
from importlib import import_module
from typing import Any

import numpy as np

from ..errors import UnsupportedModelError
from ..fit import Fit

# Keyed by package and class name, so that no library is imported until its object arrives.
ADAPTERS = {
    "statsmodels.WLS": "linear.Linear",
    "statsmodels.GLS": "linear.Linear",
    "statsmodels.QuantReg": "special.Quantile",
    "statsmodels.GLM": "glm.Glm",
    "statsmodels.GLMGam": "special.Additive",
    "statsmodels.GEE": "special.EstimatingEquations",
    "statsmodels.Logit": "glm.Discrete",
    "statsmodels.Probit": "glm.Discrete",
    "statsmodels.Poisson": "glm.Discrete",
    "statsmodels.NegativeBinomial": "counts.NegativeBinomial",
    "statsmodels.NegativeBinomialP": "counts.NegativeBinomial",
    "statsmodels.GeneralizedPoisson": "counts.GeneralisedPoisson",
    "statsmodels.GenericZeroInflated": "counts.ZeroInflated",
    "statsmodels.HurdleCountModel": "counts.Hurdle",
    "statsmodels.TruncatedLFGeneric": "counts.Truncated",
    "statsmodels.MNLogit": "categorical.Multinomial",
    "statsmodels.OrderedModel": "categorical.Ordered",
    "statsmodels.BetaModel": "likelihood.Beta",
    "statsmodels.GenericLikelihoodModel": "likelihood.Generic",
    "statsmodels.ConditionalLogit": "survival.ConditionalLogit",
    "statsmodels.PHReg": "survival.Cox",
    "statsmodels.MixedLM": "mixed.Mixed",
    "statsmodels.SARIMAX": "statespace.Arima",
    "statsmodels.UnobservedComponents": "statespace.Components",
    "statsmodels.AutoReg": "lagged.Autoregression",
    "statsmodels.VAR": "lagged.VectorAutoregression",
    "statsmodels.MarkovSwitching": "lagged.Switching",
    "statsmodels.ETSModel": "smoothing.Smoothing",
    "lifelines.BaseFitter": "foreign.Lifelines",
    "lmfit.MinimizerResult": "foreign.Lmfit",
    "lmfit.ModelResult": "foreign.Lmfit",
    "arviz.InferenceData": "draws.Posterior",
    "xarray.DataTree": "draws.Posterior",
    "xarray.DataArray": "draws.Posterior",
    "numpy.ndarray": "draws.Posterior",
    "aicreport.Draws": "draws.Posterior",
}
REFUSALS = {
    "statsmodels.GLSAR": "GLSAR conditions on its first rows and does not maximise a likelihood. "
    "Fit ARIMA(y, exog=X, order=(p, 0, 0)) instead.",
    "statsmodels.RLM": "a robust (RLM) fit has no likelihood. Use OLS, or quantile regression "
    "(QuantReg) for a fit that resists outliers.",
    "statsmodels.ExponentialSmoothing": "ExponentialSmoothing gives no comparable likelihood. Fit "
    "the same model with ETSModel.",
    "statsmodels.PenalizedMixin": "a penalised fit does not maximise its likelihood. Refit it "
    "without the penalty.",
}
# Fits that only their own criteria can rank.
NO_LIKELIHOOD = {
    "quasi": "a GEE fit has no likelihood. Rank GEE fits with criterion='QIC'.",
    "penalised": "a penalised fit does not maximise its likelihood. Refit without the penalty "
    "or with refit=True; rank ridge fits with criterion='NIC'.",
    "posterior": "posterior draws have no maximised likelihood. Rank them with criterion='LOO', "
    "'WAIC' or 'DIC', or pass criterion values to ictab.",
}


@singledispatch
def as_fit(result: Any) -> Fit:
    """Read the maximised log-likelihood, K and n of a fitted model.

    ``as_fit.register(cls)`` decorates a function that makes a `Fit` from a result of your own.
    ``cls`` is the class of the result, or of its ``model`` attribute.

    Parameters
    ----------
    result : object
        A fitted result of any supported or registered class.

    Returns
    -------
    Fit

    Raises
    ------
    UnsupportedModelError
        If the model has no likelihood, or the fit has not reached its maximum.

    Examples
    --------
    >>> import aicreport as ar
    >>> import statsmodels.formula.api as smf
    >>> fit = ar.as_fit(smf.ols("y ~ x1 + x2", ar.datasets.cement()).fit())
    >>> fit, fit.k_parts
    (Fit(loglik=-28.1562, k=4, nobs=13), {'coefficients': 3, 'residual variance': 1})
    """
    fit = read(result)
    require_likelihood(fit)
    return fit


_BUILT_IN = as_fit.dispatch(object)


def require_likelihood(fit: Fit) -> None:
    if fit.likelihood in NO_LIKELIHOOD:
        raise UnsupportedModelError(NO_LIKELIHOOD[fit.likelihood])


def read(result: Any) -> Fit:
    """Like `as_fit`, but also for fits without a maximised likelihood."""
    if issubclass(type(result), Fit):
        return result
    inner = unwrapped(result)
    model = getattr(inner, "model", None)
    for cls in (type(result), type(inner), type(model)) if len(as_fit.registry) > 1 else ():
        registered = as_fit.dispatch(cls)
        if registered is not _BUILT_IN:
            return _registered(registered(result), result)
    adapter = adapter_for(model) or adapter_for(inner)
    if adapter is None:
        raise UnsupportedModelError(
            f"aicreport has no adapter for {type(result).__name__}. Pass a fitted result of a "
            "supported class, describe it as Fit(loglik=, k=, nobs=), or add its class with "
            "as_fit.register."
        )
    with np.errstate(all="ignore"):
        return adapter(result).fit()


def unwrapped(result: Any) -> Any:
    """The result inside statsmodels' wrapper, whose attributes are plain arrays."""
    return getattr(result, "_results", result)


def _registered(fit: Any, result: Any) -> Fit:
    if not isinstance(fit, Fit):
        raise UnsupportedModelError(
            f"the function registered for {type(result).__name__} returned "
            f"{type(fit).__name__}. Make it return a Fit."
        )
    if fit.result is None:
        fit.result = result
    return fit


def adapter_for(model: Any) -> Any:
    """The adapter class for a model, or for a result that has no model; None if there is none."""
    cls: Any = type(model)
    return _adapter_for_class(cls)


@cache
def _adapter_for_class(cls: type) -> Any:
    own_likelihood = False
    for base in cls.__mro__:
        package = base.__module__.partition(".")[0]
        name = f"{package}.{base.__name__}"
        if name in REFUSALS:
            raise UnsupportedModelError(REFUSALS[name])
        if name in ADAPTERS:
            # A subclass with its own likelihood is no longer the model that the adapter knows.
            path = "likelihood.Generic" if own_likelihood else ADAPTERS[name]
            module, adapter = path.split(".")
            return getattr(import_module(f"{__name__}.{module}"), adapter)
        own_likelihood |= package != "statsmodels" and bool(
            {"loglike", "loglikeobs"} & vars(base).keys()
        )
    return None
