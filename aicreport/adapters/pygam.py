"""pyGAM's additive models, with their smooths counted by effective degrees of freedom."""

from __future__ import annotations

import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import families
from ..errors import UnsupportedModelError
from ..kernels import Array, links
from ..kernels.glm import Glm
from ..model.estimates import Estimates, root_of
from ..model.fit import Fit, lacks
from ..model.protocols import NewData, Prediction
from ..model.response import Extra, is_whole
from ..model.spec import Form, Likelihood, Link, Measure, Spec
from ..quiet import quietly
from .curves import CurveResponse, parameter_columns, variables_in
from .facts import column_names, counted, fit_arguments, other_data, require_fitted
from .statsmodels.exponential import at_coefficients

FAMILIES = {
    "normal": families.GAUSSIAN,
    "binomial": families.BINOMIAL,
    "poisson": families.POISSON,
    "gamma": families.GAMMA,
    "inv_gauss": families.INVERSE_GAUSSIAN,
}
SAME_LIKELIHOOD = 1e-6  # relative; pyGAM holds weights in single precision
SAME_DEVIANCE = 1e-4  # relative; it clips probabilities near 0 and 1
NO_COEFFICIENT = "a smooth has no single coefficient"


def read(result: Any, data: Any = None) -> Fit:
    require_fitted(hasattr(result, "coef_"))
    if hasattr(result, "expectile"):
        raise lacks("likelihood", "Use LinearGAM, or quantile regression.")
    family = FAMILIES[str(result.distribution)]
    kind = Link(str(result.link).replace("inv_squared", Link.INVERSE_SQUARE.value))
    distribution, link = family.glm and family.glm(), links.FUNCTIONS[kind]
    assert distribution
    with_exposure = type(result).__name__ == "PoissonGAM"
    given = fit_arguments(data, ("X", "y", *(("exposure",) if with_exposure else ()), "weights"))
    smooths = _Smooths.of(result, given, link)
    y, ones = np.ravel(given["y"]).astype(float), np.ones(len(smooths.x))
    trials = getattr(result.distribution, "levels", 1) * ones
    weights, dispersed = np.ravel(given.get("weights", ones)), distribution.has_dispersion
    counts = ones if dispersed else weights
    if not weights.all():
        raise UnsupportedModelError("some of its rows have no weight. Refit it without them.")
    if not dispersed and not is_whole(np.append(y, counts)):
        raise UnsupportedModelError(
            "its response or weights are not counts, so the fit is a quasi-likelihood. Model the "
            "counts, with exposure=."
        )
    glm = Glm(
        smooths.basis(smooths.x), y / trials, weights if dispersed else trials, counts,
        np.log(np.ravel(given.get("exposure", ones))), distribution, link,
        fixed_dispersion=_fixed_scale(result) if dispersed else None,
    )  # fmt: skip
    loglik, parameters = at_coefficients(glm, np.array(result.coef_, dtype=float))
    if family is families.BINOMIAL:  # whose likelihood in pyGAM leaves out the weights
        deviance = glm.deviance(glm.fitted(parameters))
        if not np.isclose(deviance, result.statistics_["deviance"], SAME_DEVIANCE):
            raise other_data()
    edf = float(result.statistics_["edof"])
    extras = {Extra.FREQUENCIES: counts, Extra.TRIALS: trials}
    return counted(
        {"effective degrees of freedom": edf, "dispersion parameter": glm.n_extra},
        loglik=loglik,
        nobs=counts.sum(),
        kind="generalised additive",
        label=str(result.terms).removesuffix(" + intercept"),
        spec=Spec(
            family, kind, Form.ADDITIVE, Likelihood.FULL,
            Measure.DENSITY if dispersed else Measure.MASS, fixed_dispersion=glm.fixed_dispersion,
        ),
        response=CurveResponse(
            y,
            str(getattr(given["y"], "name", None) or "y"),
            variables=dict(zip(smooths.names, smooths.x.T, strict=True)),
            categorical=family is families.BINOMIAL,
            extras={name: values for name, values in extras.items() if np.any(values != 1)},
        ),
        software="pygam",
        estimates=smooths.estimates(parameters, result.statistics_["cov"]),
        predictor=None if "exposure" in given else smooths,
    )  # fmt: skip


def _fixed_scale(result: Any) -> float | None:
    distribution = result.distribution
    return distribution.phi(None, None, None, None) if distribution._known_scale else None


@dataclass(eq=False)
class _Smooths:
    terms: Any
    x: Array
    names: list[str]
    link: links.LinkFunction
    anonymous: bool

    @classmethod
    def of(cls, result: Any, given: dict[str, Any], link: links.LinkFunction) -> _Smooths:
        try:
            with quietly():
                level = result.loglikelihood(**given)
        except (TypeError, ValueError) as error:
            raise other_data(", which are the tuple (X, y)") from error
        if not np.isclose(level, result.statistics_["loglikelihood"], SAME_LIKELIHOOD, 0):
            raise other_data()
        x = np.array(given["X"], dtype=float).reshape(len(given["X"]), -1)
        numbered = [f"x{at + 1}" for at in range(x.shape[1])] if x.shape[1] > 1 else ["x"]
        names = [str(name) for name in column_names(given["X"]) or numbered]
        return cls(copy.deepcopy(result.terms), x, names, link, column_names(given["X"]) is None)

    def basis(self, x: Array) -> Array:
        return self.terms.build_columns(x).toarray()

    def estimates(self, parameters: Array, covariance: Array) -> Estimates:
        names = [f"basis[{at}]" for at in range(len(covariance))]
        columns = parameter_columns(names, self.names)
        columns = [replace(column, anonymous=self.anonymous) for column in columns]
        root = np.pad(root_of(np.asarray(covariance)), (0, len(parameters) - len(names)))
        excluded = {column.key: NO_COEFFICIENT for column in columns}
        return Estimates(columns, parameters, root, excluded=excluded)  # type: ignore[arg-type]

    def predict(self, new: NewData, parameters: Array) -> Prediction:
        basis = self.basis(np.column_stack(list(variables_in(new, self.names).values())))
        eta = parameters[:, : basis.shape[1]] @ basis.T
        gradient = np.pad(basis, ((0, 0), (0, parameters.shape[1] - basis.shape[1])))
        if new.scale == "link":
            return Prediction(eta, gradient[None])
        return Prediction(
            self.link.inverse(eta), gradient * self.link.inverse_deriv(eta)[..., None]
        )
