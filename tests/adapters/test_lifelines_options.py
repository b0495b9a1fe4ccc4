"""Each option of lifelines' parametric models that changes a likelihood, K or a prediction."""

import pickle

import numpy as np
import pandas as pd
import pytest
from others import changing_cox, cox
from scipy import stats

import aicreport as ar

lifelines = pytest.importorskip("lifelines")
pytestmark = pytest.mark.filterwarnings("ignore")
TIMES = [1.0, 4.0]
GAMMA = {"sigma_": "1", "mu_": "x", "lambda_": "1"}


def regression(fitter, d, **options):
    return fitter.fit(d, "time", "event", **options)


def baseline(d, method="spline", strata=None, **options):
    options = options or {"n_baseline_knots": 2}
    return regression(lifelines.CoxPHFitter(method, **options), d, formula="x", strata=strata)


REGRESSIONS = {
    "weibull": lambda d: regression(lifelines.WeibullAFTFitter(), d, formula="x + f + bs(z, df=3)"),
    "ancillary": lambda d: regression(
        lifelines.LogNormalAFTFitter(), d, formula="x", ancillary="f"
    ),
    "columns": lambda d: regression(
        lifelines.LogLogisticAFTFitter(), d[["time", "event", "x", "binary"]]
    ),
    "no predictors": lambda d: regression(lifelines.WeibullAFTFitter(), d, formula="1"),
    "gamma": lambda d: regression(
        lifelines.GeneralizedGammaRegressionFitter(), d, regressors=GAMMA
    ),
    "piecewise": lambda d: regression(
        lifelines.PiecewiseExponentialRegressionFitter([3]), d[["time", "event", "x"]]
    ),
    "spline strata": lambda d: baseline(d, strata="f"),
    "piecewise cox": lambda d: baseline(d, "piecewise", breakpoints=[3]),
}


@pytest.mark.parametrize("name", REGRESSIONS)
def test_survival_curves_are_lifelines_own(name, data):
    model, new = REGRESSIONS[name](data), data.head(6)
    table = pickle.loads(pickle.dumps(ar.aictab([model])))
    curves = ar.modavg_pred(table, new, times=TIMES).to_frame()
    expected = model.predict_survival_function(new, times=TIMES)[new.index].T
    assert curves["estimate"].to_numpy() == pytest.approx(expected.to_numpy().ravel())
    assert ((curves.lower > 0) & (curves.lower < curves.upper) & (curves.upper < 1)).all()


def test_curves_and_medians_have_the_errors_of_our_own_fits(data):
    ours = ar.fit_models(["Surv(time, event) ~ x + f"], data, family="lognormal")
    theirs = ar.as_fit(regression(lifelines.LogNormalAFTFitter(), data, formula="x + f"), data)
    for options in ({"times": [0, *TIMES]}, {}, {"scale": "link"}):
        frames = (
            ar.modavg_pred(fits, by="f", interval="wald", **options).to_frame()
            for fits in (ours, [theirs])
        )
        pd.testing.assert_frame_equal(*frames, rtol=1e-3)
    model = REGRESSIONS["weibull"](data)
    medians = ar.modavg_pred([model], data.head(3)).to_frame()["estimate"]
    assert medians.to_list() == pytest.approx(model.predict_median(data.head(3)).to_list())


def test_a_model_without_predictors_has_a_curve(data):
    model = lifelines.ExponentialFitter().fit(data.time, data.event)
    hazard = 4 * data.event.sum() / data.time.sum()
    curve = ar.modavg_pred([model], times=4).to_frame()
    expected = np.exp(-hazard) * np.array([1, hazard / data.event.sum() ** 0.5])
    assert curve[["estimate", "se"]].iloc[0].to_numpy() == pytest.approx(expected, 1e-3)
    with pytest.raises(ar.UnsupportedModelError, match="times="):
        ar.modavg_pred([model])


def test_functions_of_the_parameters_use_lifelines_names(data):
    single = lifelines.WeibullFitter().fit(data.time, data.event)
    life = ar.modavg_function([single], lambda p: p["lambda_"] * (-np.log(0.9)) ** (1 / p["rho_"]))
    assert life.to_frame()["estimate"].iloc[0] == pytest.approx(single.percentile(0.9))
    model = regression(lifelines.WeibullAFTFitter(), data, formula="x")
    shape = ar.modavg_function([model], lambda p: p["rho_: Intercept"]).to_frame().iloc[0]
    expected = model.summary.loc[("rho_", "Intercept"), ["coef", "se(coef)"]]
    assert shape[["estimate", "se"]].to_list() == pytest.approx(expected.to_list())


def test_new_rows_that_cannot_be_predicted(data):
    centred = regression(lifelines.WeibullAFTFitter(), data, formula="I(x - x.mean())")
    for model, new, message in (
        (centred, {"x": 1}, "other rows"),
        (REGRESSIONS["ancillary"](data), {"x": 1, "f": "new"}, "level"),
        (REGRESSIONS["ancillary"](data), {"f": "a"}, "no column 'x'"),
        (baseline(data, strata="binary"), {"x": 1, "binary": 2}, "stratum"),
    ):
        with pytest.raises(ar.AicReportError, match=message):
            ar.modavg_pred([model], new, times=1)


def test_standard_errors_do_not_depend_on_the_order_of_equations(data):
    """lifelines' own are right only for equations in alphabetical order."""
    order = "mu_", "sigma_", "lambda_"
    data["x"] *= 20
    right, model = (
        regression(
            lifelines.GeneralizedGammaRegressionFitter(),
            data,
            regressors={n: GAMMA[n] for n in names},
        )
        for names in (sorted(order), order)
    )
    expected = {f"{part}: {name}": se for (part, name), se in right.standard_errors_.items()}
    assert ar.modavg([model]).to_frame()["se"].to_dict() == pytest.approx(expected, 1e-2)
    model.robust = True
    with pytest.raises(ar.UnsupportedModelError, match="alphabetical"):
        ar.as_fit(model)


def test_a_generalised_gamma_is_an_aft_model(data):
    gamma = REGRESSIONS["gamma"](data)
    weibull = regression(lifelines.WeibullAFTFitter(), data, formula="x")
    table = ar.aictab({"gamma": gamma, "weibull": weibull})
    slopes = pd.Series(
        {"gamma": gamma.params_["mu_", "x"], "weibull": weibull.params_["lambda_", "x"]}
    )
    averaged = ar.modavg(table, "x").to_frame()["estimate"].iloc[0]
    assert averaged == pytest.approx(slopes @ table.to_frame()["weight"])
    assert "intercept only" not in ar.methods_text(table)
    twice = 2 * (gamma.log_likelihood_ - weibull.log_likelihood_)
    assert ar.lrtest(table).pvalue == pytest.approx(stats.chi2.sf(twice, 1))
    median = ar.modavg_pred([gamma], {"x": 1}).to_frame()["estimate"].iloc[0]
    surviving = gamma.predict_survival_function(pd.DataFrame({"x": [1]}), times=[median])
    assert surviving.iloc[0, 0] == pytest.approx(0.5)


def test_a_fit_in_raw_units_is_at_its_maximum_or_is_refused():
    random = np.random.default_rng(0)
    d = pd.DataFrame({"year": random.integers(1990, 2020, 300), "event": 1})
    d["time"] = np.exp(6 + 0.02 * (d.year - 2000) + 0.5 * random.logistic(size=300))
    model = regression(lifelines.LogLogisticAFTFitter(), d)
    best = regression(lifelines.LogLogisticAFTFitter(), d, formula="I(year - 2005)")
    assert ar.as_fit(best).notes == () and model.log_likelihood_ < best.log_likelihood_ - 1
    assert ar.as_fit(model, d).loglik == pytest.approx(best.log_likelihood_, abs=0.01)
    with pytest.raises(ar.UnsupportedModelError, match=r"as_fit\(model, data\)"):
        ar.as_fit(model)
    # A fit that was stopped a fifth of a unit short, along the same ridge.
    ridge = best.variance_matrix_.to_numpy()[1] / best.standard_errors_.iloc[1] * 0.4**0.5
    intercept, slope, shape = best.params_.to_numpy() + ridge
    start = np.array([intercept - 2005 * slope, slope * d.year.std(), shape])
    near = regression(lifelines.LogLogisticAFTFitter(), d, formula="year", initial_point=start)
    assert 0.05 < best.log_likelihood_ - near.log_likelihood_ < 0.4
    assert "may have stopped" in " ".join(ar.aictab([near]).notes)


def test_stratified_baselines_are_ranked_and_tested_against_plain_ones(data):
    plain, stratified = baseline(data), baseline(data, strata="f")
    twice = 2 * (stratified.log_likelihood_ - plain.log_likelihood_)
    for pair in ([plain, stratified], [ar.as_fit(model, data) for model in (plain, stratified)]):
        assert len(ar.aictab(pair)) == 2
        assert ar.lrtest(pair).pvalue == pytest.approx(stats.chi2.sf(twice, 4), rel=0.03)
    with pytest.raises(ar.IncomparableModelsError, match="not nested"):
        ar.lrtest([plain, ar.as_fit(baseline(data, n_baseline_knots=3), data)])


def test_k_counts_only_what_the_data_identify(data):
    assert ar.as_fit(baseline(data, "piecewise", breakpoints=[3, 1e6])).k == 3
    d = data[["time", "event", "binary"]].assign(other=1 - data.binary)
    assert ar.as_fit(regression(lifelines.WeibullAFTFitter(), d), d).k == 3
    through = regression(
        lifelines.WeibullAFTFitter(fit_intercept=False), d[["time", "event", "binary"]]
    )
    assert ar.as_fit(through).k == 2


def test_censoring_entry_and_counts_are_in_the_likelihood(data):
    seen = data.event == 1
    d = data.assign(upper=data.time.where(seen, np.inf), entry=data.time / 3)
    make, options = lifelines.LogNormalAFTFitter, {"formula": "x", "weights_col": "freq"}

    def frozen(model):
        location, slope, shape = model.params_
        return stats.lognorm(np.exp(shape), scale=np.exp(location + slope * d.x))

    late = regression(make(), d, entry_col="entry", **options)
    left = make().fit_left_censoring(d, "time", "event", **options)
    between = make().fit_interval_censoring(d, "time", "upper", **options)
    for model, censored, shift in (
        (late, frozen(late).logsf, frozen(late).logsf(d.entry)),
        (left, frozen(left).logcdf, 0),
        (between, frozen(between).logsf, 0),
    ):
        rows = np.where(seen, frozen(model).logpdf(d.time), censored(d.time)) - shift
        for fit in (ar.as_fit(model), ar.as_fit(model, d)):
            assert (fit.loglik, fit.nobs) == pytest.approx((d.freq @ rows, d.freq.sum()), abs=0.02)
    with pytest.raises(ar.IncomparableModelsError, match="censoring"):
        ar.aictab([left, regression(make(), d, **options)])


def test_a_weighted_cox_model_checks_its_data(data):
    d = data.assign(time=np.ceil(data.time), entry=np.ceil(data.time) // 3)
    for options in ({}, {"strata": "f", "entry_col": "entry"}):
        model = cox(d, weights_col="freq", **options)
        assert ar.as_fit(model, d).nobs == d.freq @ d.event
        for changed in ({"x": d.x.to_numpy()[::-1]}, {"freq": d.freq.to_numpy()[::-1]}):
            with pytest.raises(ar.AicReportError, match="not the data"):
                ar.as_fit(model, d.assign(**changed))
    heart = changing_cox()[1].eval("count = 1 + id % 3")
    model = lifelines.CoxTimeVaryingFitter().fit(heart, "event", weights_col="count", formula="age")
    assert ar.as_fit(model, heart).nobs == heart["count"] @ heart.event
