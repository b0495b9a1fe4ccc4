import numpy as np
import pytest
import statsmodels.formula.api as smf
from scipy import optimize, stats
from support import reference
from zoo import ZOO

import aicreport as ar

FROM_R = reference("likelihoods")


@pytest.mark.parametrize(
    ("key", "fitter", "options"),
    [
        ("cox_efron", "CoxPHFitter", {}),
        ("cox_strata", "CoxPHFitter", {"strata": ["f"]}),
        ("weibull", "WeibullAFTFitter", {}),
    ],
)
def test_lifelines_regressions_match_survival(key, fitter, options, data):
    lifelines = pytest.importorskip("lifelines")
    result = getattr(lifelines, fitter)().fit(data, "time", "event", formula="x + z", **options)
    fit, expected = ar.as_fit(result), FROM_R[key]
    assert [fit.loglik, fit.k, fit.nobs] == pytest.approx(list(expected.values()), abs=1e-3)
    assert ar.modavg([result], "x").to_frame()["estimate"].iloc[0] in result.params_.to_list()
    assert "lifelines" in ar.methods_text([result])


def test_lifelines_comparability(data):
    lifelines = pytest.importorskip("lifelines")
    cox = lifelines.CoxPHFitter().fit(data, "time", "event", formula="x")
    exponential = lifelines.ExponentialFitter().fit(data.time, data.event)
    weibull = lifelines.WeibullAFTFitter().fit(data, "time", "event", formula="x")
    events = data.event.sum()
    loglik = ar.aictab({"e": exponential, "w": weibull}).to_frame().loc["e", "loglik"]
    assert loglik == pytest.approx(events * (np.log(events / data.time.sum()) - 1))
    assert len(ar.aictab([cox, ZOO["cox_efron"](data)])) == 2
    with pytest.raises(ar.IncomparableModelsError, match="partial"):
        ar.aictab([cox, weibull])
    for bad in (
        lifelines.KaplanMeierFitter().fit(data.time),
        lifelines.CoxPHFitter(penalizer=1).fit(data, "time", "event", formula="x"),
    ):
        with pytest.raises(ar.UnsupportedModelError):
            ar.as_fit(bad)


def test_lmfit_matches_weighted_least_squares(data):
    models = pytest.importorskip("lmfit.models")
    line, curve = (
        model.fit(
            data.y.values,
            model.guess(data.y.values, x=data.x.values),
            x=data.x.values,
            weights=np.sqrt(data.w.values),
        )
        for model in (models.LinearModel(), models.QuadraticModel())
    )
    plain = [
        smf.wls(formula, data, weights=data.w).fit() for formula in ("y ~ x", "y ~ x + I(x ** 2)")
    ]
    assert (ar.as_fit(line).k, ar.as_fit(line).loglik) == (3, pytest.approx(plain[0].llf))
    assert ar.ftest(line, curve).pvalue == pytest.approx(plain[1].compare_f_test(plain[0])[1])


def test_the_route_for_curve_fit(data):
    params, _, details, *_ = optimize.curve_fit(
        lambda x, a, b, c: np.exp(a + b * x[0] + c * x[1]),
        data[["x", "z"]].T.values,
        data.y,
        full_output=True,
    )
    fit = ar.Fit.from_rss(np.sum(details["fvec"] ** 2), n_coef=len(params), nobs=len(data))
    assert [fit.loglik, fit.k, fit.nobs] == pytest.approx(list(FROM_R["gaussian_log"].values()))


def test_the_route_for_scipy_distributions(data):
    params = stats.gamma.fit(data.pos, floc=0)
    fit = ar.Fit(
        loglik=stats.gamma.logpdf(data.pos, *params).sum(), k=len(params) - 1, nobs=len(data)
    )
    same = smf.glm("pos ~ 1", data, family=ZOO["gamma_log"](data).family).fit()
    assert ar.aictab([fit, same]).to_frame()["delta"].max() == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(
    ("options", "message"), [({"entry_col": "entry"}, "entry"), ({"strata": ["f"]}, "stratified")]
)
def test_lifelines_risk_sets_must_agree(options, message, data):
    fitter, data["entry"] = pytest.importorskip("lifelines").CoxPHFitter, 0.3 * data.time
    fits = [fitter().fit(data, "time", "event", formula="x", **each) for each in ({}, options)]
    with pytest.raises(ar.IncomparableModelsError, match=message):
        ar.aictab(fits)
