"""Fitted models for the tests.

ZOO has one of every supported kind; each name starts with the key of its value from R.
"""

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import linalg, stats
from statsmodels.base.model import GenericLikelihoodModel
from statsmodels.discrete.conditional_models import ConditionalLogit
from statsmodels.discrete.truncated_model import (
    HurdleCountModel,
    TruncatedLFNegativeBinomialP,
    TruncatedLFPoisson,
)
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.othermod.betareg import BetaModel
from statsmodels.regression.mixed_linear_model import MixedLMParams
from statsmodels.tsa.api import ARDL, ARIMA, SARIMAX, VAR, AutoReg, UnobservedComponents

F, L = sm.families, sm.families.links
QUIET = {"disp": 0, "maxiter": 500}


def glm(formula, family, d, **options):
    return smf.glm(formula, d, family=family, **options).fit()


def design(d):
    return sm.add_constant(d[["x", "z"]])


def ml(d, formula="y ~ x + z", groups="g", free=None, **options):
    return smf.mixedlm(formula, d, groups=groups, **options).fit(
        reml=False, free=free, method="powell"
    )


def ordered(d):
    d = d.assign(grade=pd.Categorical(d.grade, ordered=True))
    return OrderedModel.from_formula("grade ~ x + z", d, distr="logit").fit(method="bfgs", **QUIET)


class Normal(GenericLikelihoodModel):
    def loglikeobs(self, params):
        return stats.norm.logpdf(self.endog, self.exog @ params[:-1], np.exp(params[-1]))


def generic(d):
    model = Normal.from_formula("y ~ x + f", d, extra_params_names=["log_sd"])
    return model.fit(np.array([10.0, 0, 0, 0, 0]), method="bfgs", **QUIET)


def with_gaps(d):
    return d.ar.mask(d.index.isin([9, 49, 50]))


UNCORRELATED = MixedLMParams.from_components(np.ones(3), np.eye(2))
SEASONAL = {"order": (1, 1, 0), "seasonal_order": (1, 1, 0, 4)}
REGRESSIONS = {
    "ols": lambda d: smf.ols("y ~ x + f", d).fit(),
    "ols robust": lambda d: smf.ols("y ~ x + f", d).fit(cov_type="HC3"),
    "ols qr": lambda d: smf.ols("y ~ x + f", d).fit(method="qr"),
    "ols as glm": lambda d: glm("y ~ x + f", F.Gaussian(), d),
    "ols generic": generic,
    "ols_no_intercept": lambda d: smf.ols("y ~ 0 + x + z", d).fit(),
    "ols_no_intercept arrays": lambda d: sm.OLS(d.y.values, d[["x", "z"]].values).fit(),
    "ols_aliased": lambda d: smf.ols("y ~ x + z + I(x + z)", d).fit(),
    "wls": lambda d: smf.wls("y ~ x + f", d, weights=d.w).fit(),
    "wls as gls": lambda d: smf.gls("y ~ x + f", d, sigma=1 / d.w.values).fit(),
    "wls as glm": lambda d: glm("y ~ x + f", F.Gaussian(), d, var_weights=d.w),
    "wls_zeros": lambda d: smf.wls("y ~ x + f", d, weights=d.w0).fit(),
    "wls_zeros as glm": lambda d: glm("y ~ x + f", F.Gaussian(), d, var_weights=d.w0),
    "gls": lambda d: smf.gls("y ~ x + f", d, sigma=linalg.toeplitz(0.4 ** np.arange(120))).fit(),
    "gaussian_log": lambda d: glm("y ~ x + z", F.Gaussian(L.Log()), d),
    "gaussian_inverse": lambda d: glm("y ~ x + z", F.Gaussian(L.InversePower()), d),
    "gamma_log": lambda d: glm("pos ~ x + z", F.Gamma(L.Log()), d),
    "gamma_inverse": lambda d: glm("pos ~ x + z", F.Gamma(), d),
    "gamma_identity": lambda d: glm("pos ~ x + z", F.Gamma(L.Identity()), d),
    "gamma_weights": lambda d: glm("pos ~ x + z", F.Gamma(L.Log()), d, var_weights=d.w),
    "inverse_gaussian": lambda d: glm("pos ~ x + z", F.InverseGaussian(L.Log()), d),
    "inverse_gaussian as tweedie": lambda d: glm("pos ~ x + z", F.Tweedie(var_power=3), d),
    "tweedie": lambda d: glm("rain ~ x + z", F.Tweedie(var_power=1.5), d),
    "poisson": lambda d: glm("count ~ x + z", F.Poisson(), d),
    "poisson arrays": lambda d: sm.GLM(d["count"].values, design(d).values, F.Poisson()).fit(),
    "poisson scaled": lambda d: smf.glm("count ~ x + z", d, family=F.Poisson()).fit(scale="X2"),
    "poisson gradient": lambda d: smf.glm("count ~ x + z", d, family=F.Poisson()).fit(
        method="bfgs"
    ),
    "poisson discrete": lambda d: smf.poisson("count ~ x + z", d).fit(**QUIET),
    "poisson_offset": lambda d: glm("count ~ x + z", F.Poisson(), d, offset=np.log(d.w)),
    "poisson_offset exposure": lambda d: glm("count ~ x + z", F.Poisson(), d, exposure=d.w),
    "poisson_offset discrete": lambda d: smf.poisson("count ~ x + z", d, exposure=d.w).fit(**QUIET),
    "poisson_aliased": lambda d: glm("count ~ x + z + I(x + z)", F.Poisson(), d),
    "poisson_frequencies": lambda d: glm("count ~ x + z", F.Poisson(), d, freq_weights=d.freq),
    "poisson_constrained": lambda d: smf.glm(
        "count ~ x + z", d, family=F.Poisson()
    ).fit_constrained("x = 0.5"),
    "poisson_constrained discrete": lambda d: smf.poisson("count ~ x + z", d).fit_constrained(
        "x = 0.5", disp=0
    ),
    "negbin_fixed": lambda d: glm("over ~ x + z", F.NegativeBinomial(alpha=0.5), d),
    "negbin_fixed scaled": lambda d: smf.glm(
        "over ~ x + z", d, family=F.NegativeBinomial(alpha=0.5)
    ).fit(scale="X2"),
    "logit": lambda d: glm("binary ~ x + z", F.Binomial(), d),
    "logit discrete": lambda d: smf.logit("binary ~ x + z", d).fit(**QUIET),
    "logit robust": lambda d: smf.logit("binary ~ x + z", d).fit(cov_type="HC0", **QUIET),
    "logit_constrained": lambda d: smf.logit("binary ~ x + z", d).fit_constrained("x = 1", disp=0),
    "probit": lambda d: glm("binary ~ x + z", F.Binomial(L.Probit()), d),
    "probit discrete": lambda d: smf.probit("binary ~ x + z", d).fit(**QUIET),
    "cloglog": lambda d: glm("binary ~ x + z", F.Binomial(L.CLogLog()), d),
    "cauchit": lambda d: glm("binary ~ x + z", F.Binomial(L.Cauchy()), d),
    "two_column": lambda d: glm("wins + I(trials - wins) ~ x + z", F.Binomial(), d),
    "two_column proportions": lambda d: glm(
        "I(wins / trials) ~ x + z", F.Binomial(), d, var_weights=d.trials
    ),
    "two_column frequencies": lambda d: glm(
        "I(wins / trials) ~ x + z", F.Binomial(), d, freq_weights=d.trials
    ),
    "negbin": lambda d: smf.negativebinomial("over ~ x + z", d).fit(**QUIET),
    "negbin p": lambda d: sm.NegativeBinomialP(d.over, design(d)).fit(**QUIET),
    "negbin_no_intercept": lambda d: smf.negativebinomial("over ~ 0 + w + x", d).fit(**QUIET),
    "geometric": lambda d: smf.negativebinomial("over ~ x + z", d, loglike_method="geometric").fit(
        **QUIET
    ),
    "generalised_poisson": lambda d: sm.GeneralizedPoisson.from_formula("over ~ x + z", d).fit(
        **QUIET
    ),
    "zip": lambda d: sm.ZeroInflatedPoisson.from_formula("zeros ~ x + z", d).fit(**QUIET),
    "zip_covariate": lambda d: sm.ZeroInflatedPoisson(
        d.zeros, design(d), sm.add_constant(d[["z"]])
    ).fit(**QUIET),
    "zinb": lambda d: sm.ZeroInflatedNegativeBinomialP.from_formula("zeros ~ x + z", d).fit(
        **QUIET
    ),
    "hurdle": lambda d: HurdleCountModel.from_formula("zeros ~ x + z", d).fit(**QUIET),
    "hurdle_negbin": lambda d: HurdleCountModel(d.zeros, design(d), dist="negbin").fit(**QUIET),
    "truncated": lambda d: TruncatedLFPoisson.from_formula("zeros ~ x + z", d).fit(**QUIET),
    "truncated_negbin": lambda d: TruncatedLFNegativeBinomialP(d.zeros, design(d)).fit(**QUIET),
    "multinomial": lambda d: smf.mnlogit("grade ~ x + z", d).fit(**QUIET),
    "ordered": ordered,
    "ordered arrays": lambda d: OrderedModel(d.grade, d[["x", "z"]], distr="logit").fit(
        method="bfgs", **QUIET
    ),
    "beta": lambda d: BetaModel.from_formula("share ~ x + z", d).fit(**QUIET),
    "beta_precision": lambda d: BetaModel.from_formula(
        "share ~ x + z", d, exog_precision_formula="z"
    ).fit(**QUIET),
    "conditional_logit": lambda d: ConditionalLogit.from_formula(
        "binary ~ 0 + x + z", d, groups="g"
    ).fit(),
    "mixed": ml,
    "mixed_slope": lambda d: ml(d, re_formula="~x"),
    "mixed_uncorrelated": lambda d: ml(d, re_formula="1", vc_formula={"x": "0 + x"}),
    "mixed_uncorrelated free": lambda d: smf.mixedlm(
        "y ~ x + z", d, groups="g", re_formula="~x"
    ).fit(reml=False, free=UNCORRELATED),
    "mixed_components": lambda d: ml(d, re_formula="1", vc_formula={"f": "0 + C(f)"}),
    "mixed_reml": lambda d: smf.mixedlm("y ~ x + z", d, groups="g").fit(),
    "mixed_boundary": lambda d: ml(d, "z ~ x", "f"),
    "cox_breslow": lambda d: smf.phreg("time ~ x + z", d, status="event").fit(),
    "cox_efron": lambda d: sm.PHReg(d.time, d[["x", "z"]], d.event, ties="efron").fit(),
    "cox_strata": lambda d: smf.phreg(
        "time ~ x + z", d, status="event", strata="f", ties="efron"
    ).fit(),
    "quantile": lambda d: smf.quantreg("y ~ x + z", d).fit(q=0.25),
}
SERIES = {
    "arma": lambda d: ARIMA(d.ar, order=(1, 0, 1)).fit(),
    "arma sarimax": lambda d: SARIMAX(d.ar, order=(1, 0, 1), trend="c").fit(**QUIET),
    "arma concentrated": lambda d: ARIMA(
        d.ar.values, order=(1, 0, 1), concentrate_scale=True
    ).fit(),
    "arma_regressor": lambda d: ARIMA(d.ar, d[["x"]], order=(1, 0, 0)).fit(),
    "arma_gaps": lambda d: ARIMA(with_gaps(d), order=(1, 0, 1)).fit(),
    "arma_fixed": lambda d: ARIMA(d.ar, order=(1, 0, 0)).fit_constrained({"ar.L1": 0.5}),
    "arima": lambda d: ARIMA(d.walk, order=(0, 1, 1)).fit(),
    "arima simple": lambda d: SARIMAX(d.walk, order=(0, 1, 1), simple_differencing=True).fit(
        **QUIET
    ),
    "arima exact": lambda d: SARIMAX(d.walk, order=(0, 1, 1), use_exact_diffuse=True).fit(**QUIET),
    "arima local level": lambda d: UnobservedComponents(d.walk, "llevel").fit(**QUIET),
    "sarima": lambda d: SARIMAX(d.walk, **SEASONAL).fit(**QUIET),
    "sarima exact": lambda d: SARIMAX(d.walk, use_exact_diffuse=True, **SEASONAL).fit(**QUIET),
    "autoreg": lambda d: AutoReg(d.ar, 2).fit(),
    "ardl": lambda d: ARDL(d.ar, 1, d[["x"]], 2).fit(),
    "var": lambda d: VAR(d[["walk", "ar"]]).fit(2),
}
ZOO = REGRESSIONS | SERIES


def simulated(seed, rows, terms):
    generator = np.random.default_rng(seed)
    x = generator.normal(size=(rows, terms)) + generator.normal(size=(rows, 1))
    eta = x @ (generator.normal(0, 0.25, terms) * (generator.random(terms) < 0.5))
    frame = pd.DataFrame(x * 10.0 ** generator.integers(-2, 3, terms)).add_prefix("x")
    return frame.assign(
        f=generator.choice(list("abc"), rows),
        w=generator.uniform(0.5, 2, rows),
        y=eta + generator.normal(size=rows),
        binary=generator.binomial(1, 1 / (1 + np.exp(-eta))),
        count=generator.poisson(np.exp(eta)),
        pos=generator.gamma(3, np.exp(eta) / 3),
    )


def wide(terms, seed=0, rows=200, extra=""):
    return smf.ols(
        f"y ~ {' + '.join(f'x{at}' for at in range(terms))}{extra}", simulated(seed, rows, terms)
    ).fit()
