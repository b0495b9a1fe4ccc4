"""A fit from each library other than statsmodels' regressions, and its values in R."""

import numpy as np
import pytest
from scipy import stats
from statsmodels.multivariate.factor import Factor
from statsmodels.tsa.api import VAR
from support import load_data, reference

import aicreport as ar

PLAIN, OTHER = reference("likelihoods"), reference("other_models")
THREE = "a =~ x1 + x2 + x3\nb =~ x4 + x5 + x6\nc =~ x7 + x8 + x9"
QUIET = {"verbose": 0, "progress_bar": 0, "random_state": 0}
need = pytest.importorskip


def pupils():
    return need("semopy").examples.holzinger39.get_data().filter(like="x").drop(columns="sex")


def structural(description, data, **options):
    model = need("semopy").Model(description)
    model.fit(data, **options)
    return model


def flowers():
    return need("sklearn.datasets").load_iris(as_frame=True).data


def gaussian_mixture(x, size=2, **options):
    return need("sklearn.mixture").GaussianMixture(size, random_state=0, **options).fit(x), x


def scikit(name, *data, **options):
    return getattr(need("sklearn.linear_model"), name)(**options).fit(*data), data


def stepmix(x, size=2, measurement="categorical", **options):
    model = need("stepmix.stepmix").StepMix(size, measurement=measurement, **QUIET | options)
    return model.fit(x), x


def cox(d, formula="x + z", **options):
    return need("lifelines").CoxPHFitter().fit(d, "time", "event", formula=formula, **options)


def changing_cox():
    heart = need("lifelines.datasets").load_stanford_heart_transplants()
    model = need("lifelines").CoxTimeVaryingFitter()
    return model.fit(heart, "event", id_col="id", formula="age + surgery + transplant"), heart


def linear_gam(name, x, y, **options):
    """Without smooths or penalties it is a GLM."""
    pygam = need("pygam")
    terms = pygam.l(0, lam=1e-9) + pygam.l(1, lam=1e-9)
    return getattr(pygam, name)(terms, tol=1e-9).fit(x.to_numpy(), y, **options)


def saturating(x, top=1, half=1):
    return top * x / (half + x)


def assay():
    return np.array(OTHER["curves"]["x"]), np.array(OTHER["curves"]["y"])


def lmfit_curve(**options):
    x, y = assay()
    return need("lmfit").Model(saturating).fit(y, x=x, **options)


def lmfit_residuals(weights=1, **options):
    (x, y), lmfit = assay(), need("lmfit")
    start = lmfit.create_params(top=2, half=3)
    return lmfit.minimize(lambda p: (saturating(x, **p) - y) * weights, start, **options)


# Each gives a result, with its data if it keeps none.
OTHERS = {
    "curve": (
        lambda d: ar.fit_curves(saturating, *assay())["saturating"],
        OTHER["curves"]["saturating"],
    ),
    "lmfit": (lambda d: lmfit_curve(), OTHER["curves"]["saturating"]),
    "lmfit minimize": (lambda d: lmfit_residuals(), OTHER["curves"]["saturating"]),
    "distribution": (lambda d: ar.fit_distributions(d.pos, "t")["t"], OTHER["distributions"]["t"]),
    "scipy": (
        lambda d: stats.fit(stats.poisson, d.over, [(0, 20)]),
        OTHER["distributions"]["poisson"],
    ),
    "semopy": (lambda d: structural(THREE, pupils()), OTHER["latent"]["three"]),
    "factor": (lambda d: Factor(pupils(), 3, method="ml").fit(), OTHER["latent"]["factors"][2]),
    "sklearn": (lambda d: gaussian_mixture(flowers()), OTHER["mixtures"]["full"]),
    "sklearn poisson": (
        lambda d: scikit("PoissonRegressor", d[["x", "z"]], d["count"], alpha=0),
        PLAIN["poisson"],
    ),
    "stepmix": (lambda d: stepmix(load_data("classes.csv")), OTHER["mixtures"]["classes"]),
    "arch": (
        lambda d: need("arch.univariate").ARX(d.ar, lags=2).fit(disp="off"),
        PLAIN["autoreg"],
    ),
    "pygam": (
        lambda d: (linear_gam("GammaGAM", d[["x", "z"]], d.pos), (d[["x", "z"]], d.pos)),
        PLAIN["gamma_log"],
    ),
    "cox": (cox, PLAIN["cox_efron"]),
    "cox with data": (lambda d: (cox(d), d), PLAIN["cox_efron"]),
    "cox strata": (lambda d: cox(d, strata=["f"]), PLAIN["cox_strata"]),
    "cox strata with data": (lambda d: (cox(d, strata="f"), d), PLAIN["cox_strata"]),
    "changing cox": (lambda d: changing_cox()[0], OTHER["survival"]["changing"]),
    "changing cox with data": (lambda d: changing_cox(), OTHER["survival"]["changing"]),
    "weibull": (
        lambda d: need("lifelines").WeibullAFTFitter().fit(d, "time", "event", formula="x + z"),
        PLAIN["weibull"],
    ),
    "var": (lambda d: VAR(d[["walk", "ar"]]).fit(2), PLAIN["var"]),
}


def matches(fit, expected, shift=0.0):
    wanted = [expected["loglik"] + shift, expected["k"], expected["n"]]
    return [fit.loglik, fit.k, fit.nobs] == pytest.approx(wanted, abs=1e-3)
