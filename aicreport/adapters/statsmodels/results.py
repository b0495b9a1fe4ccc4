"""statsmodels results at parameters that were found elsewhere."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import singledispatch
from typing import Any

import numpy as np
from statsmodels.discrete.conditional_models import ConditionalLogit
from statsmodels.discrete.truncated_model import HurdleCountModel
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.gam.generalized_additive_model import GLMGam
from statsmodels.genmod.generalized_estimating_equations import GEE
from statsmodels.genmod.generalized_linear_model import GLM, GLMResults, GLMResultsWrapper
from statsmodels.regression import linear_model, mixed_linear_model
from statsmodels.regression.quantile_regression import QuantReg

from ...kernels import Array
from ...kernels.least_squares import basis_of
from .private import mark_fitted, unwrapped

COVARIANCE_OPTIONS = ("cov_type", "cov_kwds", "use_t")


@singledispatch
def result_at(model: Any, parameters: Array, covariance: Array, **options: Any) -> Any:
    """The model's own kind of result, without running statsmodels' optimiser.

    ``parameters`` and ``covariance`` are in statsmodels' order and on its scale; the covariance
    is unscaled for least squares and GLMs. ``options`` are those of the model's ``fit``, of which
    any that steer an optimiser are ignored. Least squares and GLMs also take the design's
    ``rank``, where it is known.
    """
    with _aliased_held_fixed(model, covariance):
        return _handed(model, parameters, [(parameters, covariance)], _covariance_options(options))


@contextmanager
def _aliased_held_fixed(model: Any, covariance: Array) -> Iterator[None]:
    """statsmodels inverts the Hessian for a robust covariance, which aliased columns prevent."""
    held, hessian = np.diag(covariance) == 0, model.hessian
    if not held.any():
        yield
        return
    firm = np.diag(held * np.finfo(float).max ** 0.5)
    model.hessian = lambda *args, **options: (
        hessian(*args, **options) * np.outer(~held, ~held) - firm
    )
    try:
        yield
    finally:
        del model.hessian


def _covariance_options(options: dict[str, Any]) -> dict[str, Any]:
    kept = {key: options[key] for key in COVARIANCE_OPTIONS if options.get(key) is not None}
    return {key: dict(value) if key == "cov_kwds" else value for key, value in kept.items()}


def _handed(
    model: Any, start: Array, answers: list[tuple[Array, Array]], options: dict[str, Any]
) -> Any:
    """Call ``fit`` with an optimiser that only hands over the answers, one each time it runs."""
    parameters: Iterator[Array] = (np.array(each, dtype=float) for each, _ in answers)
    covariances: Iterator[Array] = (each for _, each in answers)
    report = {"converged": True, "iterations": 0, "warnflag": 0}
    hooks = {
        # Under this name, statsmodels does not move dispersions to the log scale.
        "extra_fit_funcs": {"newton": lambda *_, **__: (next(parameters), dict(report))},
        "cov_params_func": lambda *_: next(covariances),
    }
    result = model.fit(start_params=np.array(start), method="newton", disp=0, **hooks, **options)
    inner = unwrapped(result)
    for each in (inner, *(getattr(inner, f"results_{part}", None) for part in ("zero", "count"))):
        for key in (*hooks, "callback"):  # they would stop the result from being pickled
            getattr(each, "mle_settings", {}).pop(key, None)
    vars(inner).setdefault("converged", True)
    return result


@result_at.register(HurdleCountModel)
def _hurdle(model: Any, parameters: Array, covariance: Array, **options: Any) -> Any:
    cut = model.model1.exog.shape[1] + model.model1.k_extra
    answers = [(parameters[at], covariance[at, at]) for at in (slice(cut), slice(cut, None))]
    return _handed(model, parameters, answers, _covariance_options(options))


@result_at.register(PHReg)
def _cox(model: Any, parameters: Array, covariance: Array, **options: Any) -> Any:
    return _handed(model, parameters, [(parameters, covariance)], {"groups": options.get("groups")})


@result_at.register(ConditionalLogit)
def _conditional(model: Any, parameters: Array, covariance: Array, **options: Any) -> Any:
    # Its fit passes no hooks on, so take no steps, from a point where the Hessian is invertible.
    result = model.fit(start_params=np.zeros(len(parameters)), method="bfgs", maxiter=0)
    inner = unwrapped(result)
    inner.params, inner.normalized_cov_params, inner.converged = parameters, covariance, True
    return result


@result_at.register(linear_model.RegressionModel)
def _least_squares(model: Any, parameters: Array, covariance: Array, **options: Any) -> Any:
    model.rank = options["rank"] if "rank" in options else basis_of(model.wexog).shape[1]
    model.normalized_cov_params, model.pinv_wexog = covariance, covariance @ model.wexog.T
    plain = isinstance(model, linear_model.OLS)
    kind = linear_model.OLSResults if plain else linear_model.RegressionResults
    result = kind(model, parameters, covariance, **_covariance_options(options))
    result.converged = True
    return linear_model.RegressionResultsWrapper(result)


@result_at.register(QuantReg)
def _quantile(model: Any, parameters: Array, covariance: Array, **options: Any) -> Any:
    # With no iterations its coefficient is 1, so this model has the residuals that we want, and
    # their sparsity and bandwidth.
    kept = {key: options[key] for key in ("q", "vcov", "kernel", "bandwidth") if key in options}
    stand_in = unwrapped(QuantReg(model.endog, model.exog @ parameters).fit(max_iter=0, **kept))
    model.rank = basis_of(model.exog).shape[1]
    result = type(stand_in)(model, parameters, normalized_cov_params=covariance)
    for name in ("q", "iterations", "sparsity", "bandwidth", "history"):
        setattr(result, name, getattr(stand_in, name))
    result.converged = True
    return linear_model.RegressionResultsWrapper(result)


@result_at.register(GLM)
def _glm(model: Any, parameters: Array, covariance: Array, **options: Any) -> Any:
    if "rank" in options:  # statsmodels' own is too low for columns of very different sizes
        model.df_model, model.df_resid = options["rank"] - 1, model.wnobs - options["rank"]
    scale = options.get("scale")
    model.scaletype = scale if scale is None or isinstance(scale, str) else float(scale)
    model.mu = model.predict(parameters)
    model.scale = model.estimate_scale(model.mu)
    model.weights = model.iweights * model.n_trials * model.family.weights(model.mu)
    kept = _covariance_options(options)
    if kept.get("cov_type", "").lower() == "eim":
        del kept["cov_type"]
    with _aliased_held_fixed(model, covariance):
        result = GLMResults(model, parameters, covariance, model.scale, **kept)
    result.method, result.converged = "IRLS", True
    result.mle_settings, result.fit_history = {"optimizer": "IRLS"}, {"iteration": 0}
    return GLMResultsWrapper(result)


@result_at.register(GEE)
@result_at.register(GLMGam)
def _by_own_equations(model: Any, parameters: Array, covariance: Array, **options: Any) -> Any:
    """These solve equations of their own, with no likelihood to maximise."""
    options.pop("rank", None)
    return model.fit(**options | {"start_params": parameters})


@result_at.register(mixed_linear_model.MixedLM)
def _mixed(model: Any, parameters: Array, covariance: Array, **options: Any) -> Any:
    """``parameters`` are packed as in a result's ``params``, with variances relative to ``scale``,
    which is worked out unless it is given."""
    model.reml, model.cov_pen, model.fe_pen = options.get("reml", False), None, None
    mark_fitted(model, options.get("free"))
    packed = mixed_linear_model.MixedLMParams.from_packed(
        parameters, model.k_fe, model.k_re, use_sqrt=False, has_fe=True
    )
    scale = options.get("scale") or model.get_scale(packed.fe_params, packed.cov_re, packed.vcomp)
    result = mixed_linear_model.MixedLMResults(model, parameters, covariance / scale)
    vars(result).update(
        {name: getattr(model, name) for name in ("reml", "k_fe", "k_re", "k_re2", "k_vc")},
        params_object=packed, fe_params=packed.fe_params, scale=scale, cov_pen=None, hist=None,
        cov_re=scale * packed.cov_re, cov_re_unscaled=packed.cov_re, vcomp=scale * packed.vcomp,
        method="REML" if model.reml else "ML", converged=True, use_sqrt=model.use_sqrt,
        freepat=options.get("free"),
    )  # fmt: skip
    return mixed_linear_model.MixedLMResultsWrapper(result)
