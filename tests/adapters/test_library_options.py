"""Options of other libraries that change a likelihood, n or K. Each is handled or refused."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from others import QUIET, gaussian_mixture, matches, need, pupils, stepmix, structural
from scipy import stats
from support import load_data

import aicreport as ar

pytestmark = pytest.mark.filterwarnings("ignore")


def normal_loglik(errors):
    return stats.norm.logpdf(errors, 0, np.sqrt(np.mean(errors**2))).sum()


@pytest.mark.parametrize("scale", [1, 4])
def test_a_fixed_scale_gives_known_errors(scale, data):
    options = {"cov_type": "fixed scale", "cov_kwds": {"scale": scale}}
    whole, small = (smf.wls(f, data, weights=data.w).fit(**options) for f in ("y ~ x + z", "y ~ x"))
    table = ar.dredge(whole)
    for fit, result in ((ar.as_fit(whole), whole), (table.fit("x"), small)):
        loglik = stats.norm.logpdf(result.resid, 0, np.sqrt(scale / data.w)).sum()
        assert matches(fit, {"loglik": loglik, "k": len(result.params), "n": 120})
        averaged = ar.modavg([fit]).to_frame()
        assert averaged["se"].to_list() == pytest.approx(result.bse.to_list())
        assert (averaged.upper - averaged.estimate).to_numpy() == pytest.approx(
            1.959964 * result.bse.values
        )
    assert table["x"].bse.to_list() == pytest.approx(small.bse.to_list())


# semopy


def test_a_missing_predictor_gives_the_factored_likelihood():
    """With gaps in one variable, the maximum is that of the other and of the regression on it."""
    d = pupils()[["x1", "x4"]]
    d = d.assign(x4=d.x4.where(d.x1 < 5.5))
    loglik = normal_loglik(d.x1 - d.x1.mean()) + smf.ols("x4 ~ x1", d).fit().llf
    for description in ("x1 ~ x4", "x4 ~ x1"):
        fit = ar.as_fit(structural(description, d, obj="FIML"))
        assert matches(fit, {"loglik": loglik, "k": 3, "n": 301})


def test_a_structural_model_that_is_fitted_again():
    d = pupils()[["x1", "x2", "x3"]]
    model, half = structural("x1 ~ x2 + x3", d), d[:150] * 2
    loglik = stats.multivariate_normal(half.mean(), half.cov(ddof=0)).logpdf(half).sum()
    model.fit(half)
    assert matches(ar.as_fit(model), {"loglik": loglik, "k": 6, "n": 150})
    model.fit(cov=half.cov(ddof=0) * 4, n_samples=150)
    assert matches(ar.as_fit(model), {"loglik": loglik - 450 * np.log(2), "k": 6, "n": 150})


def test_structural_constraints_groups_and_penalties():
    semopy, d = need("semopy"), pupils()
    assert ar.as_fit(structural("a =~ 1*x1 + b*x2 + b*x3 + 0.5*x4", d)).k == 6
    grouped = structural("x1 ~ x2", d.assign(g=np.arange(301) % 2), groups=["g"])
    with pytest.raises(ar.IncomparableModelsError):
        ar.aictab([grouped, structural("x1 ~ x2", d)])
    penalised = semopy.Model("x1 ~ b*x2")
    penalised.fit(d, regularization=(lambda values: values @ values, lambda values: 2 * values))
    with pytest.raises(ar.UnsupportedModelError, match="penalised"):
        ar.as_fit(penalised)
    with pytest.raises(ar.UnsupportedModelError, match="one name"):
        ar.as_fit(structural("x1 ~ b*x2 + c*x3\nCONSTRAINT(b > c)", d))


# Mixtures


def two_classes(seed, size=400):
    random = np.random.default_rng(seed)
    return random.normal(size=(size, 3)) + 3 * (random.random((size, 1)) < 0.5)


@pytest.mark.parametrize("seed", range(2))
def test_tied_classes_leave_the_one_class_solution(seed):
    x = two_classes(seed)
    careful = gaussian_mixture(x, covariance_type="tied", tol=1e-9, n_init=3)[0].score(x) * len(x)
    for made in (
        stepmix(x, 2, "gaussian_tied", random_state=seed, max_iter=50),
        gaussian_mixture(x, covariance_type="tied", init_params="random"),
    ):
        assert matches(ar.as_fit(*made), {"loglik": careful, "k": 13, "n": 400})


@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
def test_a_mixture_refuses_other_data_with_the_same_moments(kind):
    x, other = (
        stats.zscore(two_classes(0)),
        stats.zscore(np.random.default_rng(1).normal(size=(400, 3))),
    )
    model, _ = gaussian_mixture(x, covariance_type=kind)
    for wrong in (other, 1.1 * x):
        with pytest.raises(ar.AicReportError, match="not the data"):
            ar.as_fit(model, wrong)
    for own in (x.astype("float32") + 100, x * 1e-4):
        assert ar.as_fit(*gaussian_mixture(own, covariance_type=kind)).nobs == 400


def test_a_variational_mixture_is_refused():
    x = two_classes(0)
    with pytest.raises(ar.UnsupportedModelError, match="variational"):
        ar.as_fit(need("sklearn.mixture").BayesianGaussianMixture().fit(x), x)


def weighted_classes(x, weights, measurement="categorical"):
    model = need("stepmix.stepmix").StepMix(2, measurement=measurement, max_iter=20, **QUIET)
    return ar.as_fit(model.fit(x, sample_weight=weights), {"X": x, "sample_weight": weights})


def test_survey_weights_are_refused_and_a_large_tally_is_not():
    items = load_data("classes.csv")
    survey = np.random.default_rng(0).uniform(200, 3000, len(items))
    for weights in (survey, survey.round(), survey / survey.mean()):
        with pytest.raises(ar.UnsupportedModelError, match="sampling weights"):
            weighted_classes(items, weights)
    tally = items.value_counts().reset_index()
    assert weighted_classes(tally.iloc[:, :3], 20 * tally["count"].to_numpy()).nobs == 6000
    with pytest.raises(ar.UnsupportedModelError, match="tied"):
        weighted_classes(two_classes(0), np.append(2, np.ones(399)), "gaussian_tied")


def test_rows_without_any_answer_are_not_counted():
    x = two_classes(0, 100)
    x[:10], x[10:20, 0] = np.nan, np.nan
    fit, without = (ar.as_fit(*stepmix(rows, 2, "continuous_nan")) for rows in (x, x[10:]))
    assert matches(fit, {"loglik": without.loglik, "k": 13, "n": 90})


# arch


@pytest.fixture
def returns():
    variance, values = 1.0, []
    for shock in np.random.default_rng(0).standard_t(5, 400) * 0.6**0.5:
        values.append(shock * variance**0.5)
        variance = 0.1 + 0.15 * values[-1] ** 2 + 0.75 * variance
    return pd.Series(values, name="r")


@pytest.mark.parametrize("errors", ["normal", "t", "skewt", "ged"])
def test_forecast_limits_have_the_shape_of_the_errors(errors, returns):
    result = need("arch").arch_model(returns, dist=errors).fit(disp="off", tol=1e-9)
    forecast, shape = result.forecast(), result.params.to_numpy()[4:]
    quantiles = result.model.distribution.ppf(np.array([0.005, 0.995]), shape)
    expected = forecast.mean.iloc[-1, 0] + forecast.variance.iloc[-1, 0] ** 0.5 * quantiles
    limits = ar.modavg_pred([result], 1, level=0.99).to_frame()[["lower", "upper"]]
    assert limits.iloc[0].to_numpy() == pytest.approx(expected, 2e-3)
    assert "normal" not in " ".join(ar.modavg_pred({"m": result}, 1).notes)


@pytest.mark.parametrize("process", ["GARCH", "EGARCH"])
def test_a_backcast_is_kept(process, returns):
    make = need("arch").arch_model
    expected = make(returns, vol=process).fit(disp="off", backcast=25.0).loglikelihood
    for unit in (1, 0.01):
        result = make(returns * unit, vol=process).fit(disp="off", backcast=25 * unit**2)
        assert matches(
            ar.as_fit(result), {"loglik": expected, "k": 4, "n": 400}, -400 * np.log(unit)
        )


def test_volatility_models_with_given_parts(returns):
    arch, y = need("arch.univariate"), returns / 100
    given = arch.ZeroMean(y, volatility=arch.FixedVariance(np.full(400, 4e-4), unit_scale=True))
    expected = {"loglik": stats.norm.logpdf(y, 0, 0.02).sum(), "k": 0, "n": 400}
    assert matches(ar.as_fit(given.fit(disp="off")), expected)
    for model, k in (
        (arch.ConstantMean(returns, volatility=arch.EWMAVariance(0.94)), 1),
        (arch.ConstantMean(returns, volatility=arch.RiskMetrics2006()), 1),
        (arch.ARCHInMean(returns, volatility=arch.GARCH(), form="log"), 5),
    ):
        result = model.fit(disp="off", tol=1e-9)
        assert matches(ar.as_fit(result), {"loglik": result.loglikelihood, "k": k, "n": 400})
    with pytest.raises(ar.UnsupportedModelError, match="forecasts"):
        ar.modavg_pred([result], 1)
    with pytest.raises(ar.UnsupportedModelError, match="fixed"):
        ar.as_fit(arch.arch_model(returns).fix([0, 0.1, 0.1, 0.8]))


# pyGAM


def smooth(x, y, name="LinearGAM", weights=None, **options):
    model = getattr(need("pygam"), name)(**options).fit(np.asarray(x), y, weights=weights)
    return model, {"X": x, "y": y, "weights": weights}


def test_smooths_of_different_bare_arrays_are_not_averaged(data):
    one, other, both, stiff = (
        ar.as_fit(*smooth(data[names].to_numpy(), data.y, lam=lam))
        for names, lam in ((["x"], 1), (["z"], 1), (["x", "z"], 1), (["x"], 100))
    )
    assert len(ar.modavg_pred([one, stiff], along="x")) == 50
    for pair in ([one, other], [one, both]):
        with pytest.raises(ar.IncomparableModelsError, match="different values"):
            ar.modavg_pred(pair, along="x")


def test_smooths_with_weights_or_a_known_scale(data):
    x = data[["x"]]
    model, given = smooth(x, data.y, scale=2.0)
    loglik = stats.norm.logpdf(data.y, model.predict(x), 2).sum()
    assert matches(
        ar.as_fit(model, given), {"loglik": loglik, "k": model.statistics_["edof"], "n": 120}
    )
    model, given = smooth(x, data.binary, "LogisticGAM", data.freq)
    loglik = data.freq @ stats.bernoulli.logpmf(data.binary, model.predict_proba(x))
    expected = {"loglik": loglik, "k": model.statistics_["edof"], "n": data.freq.sum()}
    assert matches(ar.as_fit(model, given), expected)
    with pytest.raises(ar.AicReportError, match="not the data"):
        ar.as_fit(model, (x, data.binary))
    with pytest.raises(ar.UnsupportedModelError, match="quasi"):
        ar.as_fit(*smooth(x, data.binary, "LogisticGAM", data.w))
    with pytest.raises(ar.UnsupportedModelError, match="no weight"):
        ar.as_fit(*smooth(x, data.binary, "LogisticGAM", np.arange(120) % 3))


# ArviZ


def sampled(y, dimension="row"):
    """The posterior of a normal mean."""
    arviz = need("arviz")
    mean = np.random.default_rng(0).normal(y.mean(), y.std() / len(y) ** 0.5, (2, 200))
    groups = {
        "posterior": {"mean": mean},
        "log_likelihood": {"y": stats.norm.logpdf(y, mean[..., None], y.std())},
        "observed_data": {"y": y},
    }
    dims = {"y": [dimension]}
    if arviz.__version__.startswith("0."):
        return arviz.from_dict(**groups, dims=dims)
    return arviz.from_dict(groups, dims=dims)


def test_loo_of_a_logged_response(data):
    y, loo = data.pos.to_numpy(), need("arviz").loo
    values = {"plain": y, "logged": np.log(y)}
    draws = {name: sampled(response) for name, response in values.items()}
    results = {name: loo(posterior, pointwise=True) for name, posterior in draws.items()}
    unchecked = ar.aictab(results, criterion="LOO")
    assert "could not be checked" in " ".join(unchecked.notes)
    expected = unchecked.to_frame()["LOO"]["logged"] + 2 * np.log(y).sum()
    with_data = [
        {name: ar.as_fit(results[name], given[name]) for name in results}
        for given in (values, draws)
    ]
    for fits in (draws, *with_data):
        table = ar.aictab(fits, criterion="LOO")
        assert table.to_frame()["LOO"]["logged"] == pytest.approx(expected)
        assert "Jacobian" in str(table) and "checked" not in str(table)
    with pytest.raises(ar.AicReportError, match="120 values"):
        ar.as_fit(results["plain"], y[:50])


def test_observations_may_be_called_samples(data):
    tables = (
        ar.aictab({"m": sampled(data.y.to_numpy(), name)}, criterion="LOO").to_frame()
        for name in ("sample", "row")
    )
    pd.testing.assert_frame_equal(*tables)
