"""Posterior draws of the pointwise log-likelihood, as arrays or from ArviZ."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import UnsupportedModelError, listing, number
from ..kernels import Array
from ..model.draws import LeaveOneOut, Posterior
from ..model.fit import Fit
from ..model.notes import Note, Wording
from ..model.response import Response
from ..model.spec import Likelihood, Measure, Spec
from .facts import other_data

FEWEST_DRAWS = 25
# The first of these that an array has are its draws. Beside chains, "sample" is the user's own.
DRAW_DIMENSIONS = (("chain", "draw"), ("__sample__",), ("sample",))
LOG_SCALES = {"log": 1, "negative_log": -1, "deviance": -2}


class PosteriorNote(Wording):
    NO_RESPONSE = (
        "came without its response, which could not be checked; the ranking holds only if every "
        "model describes the same values on the same scale"
    )


@dataclass(eq=False)
class Draws:
    """Pointwise log-likelihood draws, with what DIC's original form also needs.

    Parameters
    ----------
    loglik : array or ArviZ object
        Draws by observations, or chains by draws by observations.
    at_mean : float or array, optional
        The log-likelihood at the posterior mean of the parameters. If every model has it, DIC
        uses pD; otherwise it uses pV.
    variable : str, optional
        Which of an ArviZ object's observed variables to use.

    Examples
    --------
    >>> import aicreport as ar
    >>> draws = np.linspace(-1.5, -0.5, 100)[:, None] * np.ones(3)
    >>> ar.aictab({"a": ar.Draws(draws, at_mean=-2.5)}, criterion="DIC").value("DIC")
    '7.00'
    """

    loglik: Any
    at_mean: Any = None
    variable: str | None = None


def read(result: Any, data: Any = None) -> Fit:
    given = result if isinstance(result, Draws) else Draws(result)
    draws, observed, parameters = given.loglik, None, None
    if hasattr(draws, "groups"):
        parameters = getattr(draws, "posterior", None)
        draws, observed = _from_groups(draws, given.variable)
    at_mean = None if given.at_mean is None else number("at_mean", np.sum(given.at_mean))
    posterior = Posterior(_checked(_by_chain(draws)), at_mean, parameters)
    size = posterior.draws.shape[-1]
    if data is not None:
        observed = _given_response(data, size)
    return _fit(posterior.log_predictive.sum(), size, posterior, observed)


def read_loo(result: Any, data: Any = None) -> Fit:
    """The result of ``arviz.loo``, whose fields were renamed in ArviZ 1."""
    pointwise = getattr(result, "elpd_i", getattr(result, "loo_i", None))
    if pointwise is None or getattr(result, "pareto_k", None) is None:
        raise UnsupportedModelError(
            "it is not a pointwise LOO result. Pass arviz.loo(data, pointwise=True), or the data."
        )
    elpd = np.ravel(pointwise) / LOG_SCALES[result.scale]
    effective = result.p if hasattr(result, "elpd_i") else result.p_loo
    draws = LeaveOneOut(elpd, np.ravel(result.pareto_k), int(result.n_samples))
    observed = None if data is None else _given_response(data, len(elpd))
    return _fit(elpd.sum() + effective, len(elpd), draws, observed)


def _fit(loglik: float, nobs: int, draws: Posterior | LeaveOneOut, observed: Any) -> Fit:
    """Samplers hold a discrete response as integers. Only a density has a Jacobian."""
    response, measure = None, Measure.UNKNOWN
    if observed is not None:
        values = np.ravel(observed)
        response = Response(values.astype(float), str(getattr(observed, "name", None) or "y"))
        measure = Measure.DENSITY if values.dtype.kind == "f" else measure
    return Fit(
        loglik=float(loglik),
        k=0,
        nobs=nobs,
        draws=draws,
        kind="Bayesian",
        spec=Spec(likelihood=Likelihood.POSTERIOR, measure=measure),
        response=response,
        notes=() if response else (Note(PosteriorNote.NO_RESPONSE),),
    )


def _given_response(data: Any, size: int) -> Any:
    """``data`` is the response itself, or the ArviZ object that holds it."""
    observed = _from_groups(data, None)[1] if hasattr(data, "groups") else data
    if not _is_response(observed, size):
        raise other_data(f", which are the {size:,} values of its response")
    return observed


def _is_response(observed: Any, size: int) -> bool:
    values = np.ravel(observed)
    return len(values) == size and values.dtype.kind in "fiub" and bool(np.isfinite(values).all())


def _from_groups(data: Any, variable: str | None) -> tuple[Array, Any]:
    names = list(data.log_likelihood.data_vars) if hasattr(data, "log_likelihood") else []
    if not names:
        raise UnsupportedModelError(
            "it has no log_likelihood group. Store the pointwise log-likelihood when sampling."
        )
    variable = variable or (names[0] if len(names) == 1 else None)
    if variable not in names:
        raise UnsupportedModelError(
            f"it has log-likelihoods for {listing(names)}. Choose one: Draws(data, variable=)."
        )
    pointwise, observed = data.log_likelihood[variable], None
    if variable in getattr(getattr(data, "observed_data", None), "data_vars", ()):
        observed = data.observed_data[variable]
        observed = observed.transpose(*(d for d in pointwise.dims if d in observed.dims), ...)
    draws = _by_chain(pointwise)
    return draws, observed if _is_response(observed, draws.shape[-1]) else None


def _draw_dimensions(draws: Any) -> list[str]:
    dimensions = getattr(draws, "dims", ())
    present = ([name for name in names if name in dimensions] for names in DRAW_DIMENSIONS)
    return next(filter(None, present), [])


def _by_chain(draws: Any) -> Array:
    """Named dimensions are found by name, wherever they stand."""
    named = _draw_dimensions(draws)
    if not named:
        return np.asarray(draws)
    values = draws.transpose(*named, ...).to_numpy()
    return values.reshape(*values.shape[: len(named)], -1)


def _checked(draws: Array) -> Array:
    if draws.dtype.kind not in "fiu" or draws.ndim not in (2, 3) or draws.shape[-1] < 2:
        raise UnsupportedModelError(
            f"an array of shape {draws.shape} is not a fitted model or pointwise log-likelihood "
            "draws. Give draws by observations, or chains by draws by observations."
        )
    size = draws[..., 0].size
    if size < FEWEST_DRAWS or not np.isfinite(draws).all():
        raise UnsupportedModelError(
            f"it needs at least {FEWEST_DRAWS} draws, all with finite log-likelihoods; it has "
            f"{size}, with {np.count_nonzero(~np.isfinite(draws))} values that are not finite. "
            "Check the sampler and the order of the axes."
        )
    return np.asarray(draws[None] if draws.ndim == 2 else draws, dtype=float)
