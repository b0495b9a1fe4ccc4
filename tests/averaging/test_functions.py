"""Averages of functions of the parameters, against closed forms."""

import pickle

import numpy as np
import pytest
from scipy import stats
from support import load_data

import aicreport as ar

DATA = load_data("quantities.csv")


def test_a_lognormal_quantile_has_its_textbook_error():
    logs, z = np.log(DATA["y"]), stats.norm.ppf(0.05)
    fits = ar.fit_distributions(DATA["y"], ["lognorm"], floc=0)
    options = {"scale": "log", "interval": "wald"}
    row = ar.modavg_function(fits, lambda model: model.ppf(0.05), **options).to_frame().iloc[0]
    quantile = np.exp(logs.mean() + z * logs.std(ddof=0))
    error = logs.std(ddof=0) * np.sqrt((1 + z**2 / 2) / len(logs))
    expected = [quantile, quantile * error, *quantile * np.exp(stats.norm.interval(0.95, 0, error))]
    np.testing.assert_allclose(row, expected, 1e-4)


def test_distributions_are_averaged_by_their_weights():
    table = ar.aictab(ar.fit_distributions(DATA["y"], ["lognorm", "gamma", "fisk"], floc=0))
    result = ar.modavg_function(table, lambda model: model.ppf([0.05, 0.5]))
    each = [table.fit(name).distribution.ppf([0.05, 0.5]) for name in table]
    frame = pickle.loads(pickle.dumps(result)).to_frame()
    np.testing.assert_allclose(frame["estimate"], table.weight @ each)
    counts = ar.fit_distributions(DATA["count"], ["poisson"])
    mean = ar.modavg_function(counts, lambda model: model.mean()).to_frame()
    assert mean["se"].item() == pytest.approx(np.sqrt(DATA["count"].mean() / len(DATA)), 1e-4)


def test_a_ratio_of_coefficients():
    fit = ar.fit_models({"m": "event ~ x"}, DATA, family="binomial")["m"]
    (a, b), frame = (
        fit.params,
        ar.modavg_function(fit, lambda p: -p["Intercept"] / p["x"]).to_frame(),
    )
    gradient = np.array([-1 / b, a / b**2])
    expected = [-a / b, np.sqrt(gradient @ np.asarray(fit.cov_params()) @ gradient)]
    np.testing.assert_allclose(frame.loc["value", ["estimate", "se"]], expected, 1e-6)


@pytest.mark.parametrize("random", ["", " + (1 | g)"])
def test_a_coefficient_itself_is_its_full_average(random):
    search = ar.dredge(ar.fit_models([f"y ~ x + s + hours{random}"], DATA))
    frame = ar.modavg_function(search, lambda p: {"hours": p["hours"], "s": p["s"]}).to_frame()
    expected = ar.modavg_shrink(search).to_frame().loc[["hours", "s"], frame.columns]
    np.testing.assert_allclose(frame, expected, 1e-3, 1e-8)


def test_a_curves_own_value_is_its_prediction():
    curves = {"power": lambda x, a, b: a * x**b, "line": lambda x, a, c: a + c * x}
    fits = ar.fit_curves(curves, DATA["x"], DATA["y"])

    def at_fifty(p):
        return curves["power" if "b" in p else "line"](50, **p)

    expected = ar.modavg_pred(fits, {"x": 50}).to_frame()
    np.testing.assert_allclose(ar.modavg_function(fits, at_fifty).to_frame(), expected, 1e-5)
    with pytest.raises(ar.AicReportError, match=r"'line'.*Its parameters are 'a'"):
        ar.modavg_function(fits, lambda p: p["b"])


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda p: 1 / p["x"], "subset"),
        (lambda p: "high", "must give a number"),
        (lambda p: {"one" if p["x"] else "other": p["Intercept"]}, "same quantities"),
        (3, "callable"),
    ],
)
def test_refusals(function, message):
    with pytest.raises(ar.AicReportError, match=message):
        ar.modavg_function(ar.fit_models(["y ~ 1", "y ~ x"], DATA), function)


def test_a_distribution_without_errors_is_refused():
    with pytest.raises(ar.AicReportError, match=r"'uniform'.*no standard errors"):
        ar.modavg_function(ar.fit_distributions(DATA["y"], ["uniform"]), lambda model: model.mean())


def test_a_survival_model_gives_the_quantile_of_its_distribution():
    times = np.random.default_rng(3).weibull(1.5, 80) * 100
    fit = ar.fit_models(["Surv(t, seen) ~ 1"], {"t": times, "seen": np.ones(80)}, family="weibull")
    tenth = -np.log(0.9)
    by_name = ar.modavg_function(fit, lambda p: np.exp(p["Intercept"]) * tenth ** p["Scale"])
    frozen = ar.modavg_function(
        ar.fit_distributions(times, ["weibull_min"], floc=0), lambda model: model.ppf(0.1)
    )
    assert np.allclose(by_name.values[:2], frozen.values[:2], 1e-3)


@pytest.mark.parametrize("scale", ["identity", "log"])
def test_a_lognormal_median_has_the_exact_t_interval(scale):
    sample = DATA["y"].to_numpy()[:12]
    fits = ar.fit_distributions(sample, ["lognorm"], floc=0)
    result = ar.modavg_function(fits, lambda model: model.median(), scale=scale)
    exact = np.exp(stats.ttest_1samp(np.log(sample), 0).confidence_interval())
    np.testing.assert_allclose(result.to_frame()[["lower", "upper"]].iloc[0], exact, 5e-4)
    assert "profile likelihood" in str(ar.methods_text(result))


def test_the_limits_of_a_return_level_are_where_its_profile_has_fallen():
    sample = stats.gumbel_r(30, 8).rvs(40, np.random.default_rng(2))
    (fit,) = ar.fit_distributions(sample, ["gumbel_r"]).values()
    limits = ar.modavg_function(fit, lambda model: model.isf(0.01)).to_frame()[["lower", "upper"]]
    scales = np.linspace(3, 20, 4000)[:, None]
    for level in limits.iloc[0]:
        locations = level - scales * stats.gumbel_r.isf(0.01)
        fall = fit.loglik - stats.gumbel_r.logpdf(sample, locations, scales).sum(1).max()
        assert 2 * fall == pytest.approx(40 * np.log1p(stats.t.isf(0.025, 39) ** 2 / 39), 2e-3)
