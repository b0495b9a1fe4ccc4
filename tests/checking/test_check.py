"""What `check` finds, against R and against simulation."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from pytest import approx
from scipy import sparse, stats
from support import load_data, reference

import aicreport as ar
from aicreport.averaging.multiplicity import holm
from aicreport.checking import dependence, patterns
from aicreport.checking.residuals import residual_model

R = reference("checks")
OVARY = "follicles ~ sin(2 * pi * Time) + cos(2 * pi * Time) + (1 | Mare)"
OWLS = "calls ~ food * parent + arrival + offset(log(brood)) + (1 | nest)"


def failures(checks):
    frame = checks.to_frame()
    return dict(frame.remedy[frame.failed])


def grouped(seed, rows=200, size=5):
    generator = np.random.default_rng(seed)
    data = pd.DataFrame(generator.normal(size=(rows, 3)), columns=["x", "east", "north"])
    data["g"], data["t"] = divmod(np.arange(rows), size)
    data["eta"] = 1 + 0.5 * data.x + 0.7 * generator.normal(size=rows)[data.g]
    return data, generator


def test_the_ovary_model_fails_for_autocorrelation_until_it_is_repaired():
    ovary = pd.DataFrame(R["ovary"])
    checks = ar.check(ar.fit_models([OVARY], ovary), time="Time")
    assert list(failures(checks)) == ["autocorrelation"]
    assert 'cor_ar1(time="Time", group="Mare")' in failures(checks)["autocorrelation"]
    assert checks.to_frame().statistic["autocorrelation"] == approx(0.53, abs=0.05)
    repaired = ar.fit_models([OVARY], ovary, correlation=ar.cor_ar1(time="Time", group="Mare"))
    assert not ar.check(repaired, time="Time").failed


def test_the_poisson_owls_fail_for_dispersion_and_zeros():
    failed = failures(ar.check(ar.fit_models([OWLS], ar.datasets.owls(), family="poisson")))
    assert 'family="negative_binomial"' in failed["dispersion"] and "zi=" in failed["zeros"]


@pytest.mark.parametrize(
    ("name", "formula", "source"),
    [
        ("plain", "Surv(time, status) ~ age + sex + ecog", "lung"),
        ("strata", "Surv(time, status) ~ age + ecog + strata(sex)", "lung"),
        ("entry", "Surv(tstart, tstop, status) ~ treat + age", "cgd.csv"),
    ],
)
def test_proportional_hazards_are_those_of_cox_zph(name, formula, source):
    row = ar.check(ar.fit_models([formula], load_data(source), family="cox")).to_frame().iloc[0]
    assert row.name == "proportional_hazards"
    assert [row.statistic, row.pvalue] == approx(R["hazards"][name], rel=1e-5)


def test_ljung_box_is_that_of_box_test():
    row = ar.check(sm.tsa.ARIMA(np.array(R["lh"]), order=(1, 0, 0)).fit()).to_frame().iloc[0]
    assert [row.statistic, row.pvalue] == approx(R["ljung_box"], rel=1e-3)


def test_statistics_of_plain_models_are_those_of_r(births):
    linear = smf.ols("bwt ~ lwt + smoke", births).fit()
    assert list(ar.check(linear).influence[0].distances) == approx(R["cook"], rel=1e-6)
    model = residual_model(ar.as_fit(linear), np.random.default_rng(0))
    trend = patterns.mean_pattern(model, patterns.Covariate("lwt", births.lwt.to_numpy(float)))
    assert [trend.statistic, trend.pvalue] == approx(R["spline"])
    skewed = ar.check(smf.ols("lwt ~ age", births).fit()).to_frame()
    assert skewed.statistic["uniformity"] == approx(R["shapiro"])
    counts = smf.poisson("y ~ age + lwt", births.assign(y=(births.bwt / 100).round())).fit(disp=0)
    assert ar.check(counts).to_frame().statistic["dispersion"] == approx(R["pearson"])
    assert holm([0.04, 0.001, 0.03, 0.5]) == approx(R["holm"])


def test_the_influence_of_groups_is_that_of_leaving_each_out():
    fit = ar.fit_models(["Reaction ~ Days + (1 | Subject)"], load_data("sleepstudy.csv"))
    # The scale is estimated again from the drawn residuals, which moves it by a few percent.
    assert dict(ar.check(fit).influence[1].distances) == approx(R["cook_of_groups"], rel=0.06)


def test_the_moments_of_a_correlation_are_those_of_simulated_residuals():
    generator = np.random.default_rng(0)
    basis = np.linalg.qr(np.vander(np.linspace(0, 1, 15), 3))[0]
    weights = sparse.csr_array(sparse.diags([np.ones(14)] * 2, [1, -1]))
    noise = generator.normal(size=(1500, 15))
    cells = (dependence.Cells(e, basis, False) for e in noise - noise @ basis @ basis.T)
    z = np.array([dependence.likeness(residuals, weights)[1] for residuals in cells])
    assert (z.mean(), z.std()) == approx((0, 1), abs=0.06)


@pytest.mark.parametrize("family", ["gaussian", "poisson", "binomial"])
def test_true_mixed_models_seldom_fail(family):
    frames = []
    for seed in range(60):
        data, generator = grouped(seed, 120, 4)
        data["y"] = {
            "gaussian": generator.normal(data.eta),
            "poisson": generator.poisson(np.exp(data.eta - 1)),
            "binomial": generator.random(len(data)) < stats.logistic.cdf(data.eta - 1),
        }[family]
        fit = ar.fit_models(["y ~ x + (1 | g)"], data, family=family)
        frames.append(ar.check(fit, time="t", coords=["east", "north"]).to_frame())
    assert sum(frame.failed.any() for frame in frames) <= stats.binom.ppf(0.99, 60, 0.05)
    pvalues = pd.concat(frames).pvalue
    assert (pvalues < 0.05).mean() < 0.075 and pvalues.groupby(level=0).mean().max() < 0.7


FAULTS = {
    "dispersion": ("poisson", lambda d, g: g.poisson(np.exp(d.eta + g.normal(0, 0.5, len(d))))),
    "zeros": ("poisson", lambda d, g: g.poisson(np.exp(d.eta + 1)) * (g.random(len(d)) > 0.1)),
    "uniformity": ("gaussian", lambda d, g: d.eta + g.exponential(size=len(d))),
    "pattern": ("gaussian", lambda d, g: g.normal(d.eta + 0.4 * d.x**2)),
    "autocorrelation": (
        "gaussian",
        lambda d, g: d.eta + pd.Series(g.normal(size=len(d))).groupby(d.g).cumsum(),
    ),
    "spatial": ("gaussian", lambda d, g: g.normal(d.eta + np.sin(2 * d.east))),
}


@pytest.mark.parametrize("test", FAULTS)
def test_a_planted_fault_is_found(test):
    (family, response), (data, generator) = FAULTS[test], grouped(1, 400)
    fit = ar.fit_models(["y ~ x + (1|g)"], data.assign(y=response(data, generator)), family=family)
    assert test in failures(ar.check(fit, time="t", coords=["east", "north"]))


def test_a_remedy_for_a_pattern_repairs_it():
    data, generator = grouped(2, 400)
    data["curved"] = generator.normal(data.x**2)
    data["fanned"] = generator.normal(data.x, np.exp(data.east / 2))
    assert "poly(x, 2)" in failures(ar.check(ar.fit_models(["curved ~ x"], data)))["pattern"]
    assert not ar.check(ar.fit_models(["curved ~ poly(x, 2)"], data)).failed
    remedy = failures(ar.check(ar.fit_models(["fanned ~ x + east"], data)))["pattern"]
    assert 'dispersion="~ east"' in remedy
    assert not ar.check(ar.fit_models(["fanned ~ x + east"], data, dispersion="~ east")).failed


def test_a_field_among_the_sites_of_a_mixed_model_is_found():
    data, generator = grouped(3, 400)
    data[["east", "north"]] = generator.random((80, 2))[data.g]
    data["y"] = generator.normal(data.eta + np.sin(6 * data.east))
    fit = ar.fit_models(["y ~ x + (1 | g)"], data)
    assert "spatial" in failures(ar.check(fit, coords=["east", "north"]))


def test_curves_and_distributions_get_the_checks_that_apply():
    generator, x = np.random.default_rng(4), np.linspace(0.2, 10, 60)
    y = generator.normal(2 * x / (1 + x), 0.05)
    assert not ar.check(ar.fit_curves(lambda x, a=1, b=1: a * x / (b + x), x, y)).failed
    assert "pattern" in failures(ar.check(ar.fit_curves(lambda x, a=1, b=1: a + b * x, x, y)))
    assert ar.check(ar.fit_distributions(generator.exponential(size=100), ["norm"])).failed
    clumped = ar.fit_distributions(generator.negative_binomial(2, 0.3, 100), ["poisson"])
    assert "dispersion" in failures(ar.check(clumped))


def test_collinearity_influence_and_empty_variances_are_noted_and_fail_nothing():
    assert "high for “x4” (VIF = 282.5)" in " ".join(
        ar.check(ar.fit_models(["y ~ x1 + x2 + x3 + x4"], ar.datasets.cement())).notes
    )
    data, generator = grouped(5, 40)
    noise = pd.Series(generator.normal(size=40))
    data["y"] = data.x + noise - noise.groupby(data.g).transform("mean")
    checks = ar.check(ar.fit_models(["y ~ x + (1 | g)"], data))
    assert "variance of the intercept among levels of “g” was zero" in " ".join(checks.notes)
    data.loc[7, ["x", "y"]] = 9, -9
    assert ar.check(ar.fit_models(["y ~ x"], data)).influence[0].influential == [7]


def test_frequencies_stand_for_their_rows():
    data = pd.DataFrame({"y": [0, 1, 2, 3, 4, 9], "n": [60, 20, 12, 8, 6, 4]})
    short = smf.glm("y ~ 1", data, family=sm.families.Poisson(), freq_weights=data.n).fit()
    long = ar.fit_models(["y ~ 1"], data.loc[data.index.repeat(data.n)], family="poisson")
    ours, theirs = (ar.check(fit).to_frame().statistic[1:] for fit in (short, long))
    assert list(ours) == approx(list(theirs))


def test_a_set_is_checked_by_its_global_or_largest_model():
    fits = ar.fit_models(["y ~ x1 + x2", "y ~ x1 + x2 + x3", "y ~ x1"], ar.datasets.cement())
    largest = fits["y ~ x1 + x2 + x3"]
    for models in (fits, ar.aictab(fits), ar.dredge(largest).head(1)):
        pd.testing.assert_frame_equal(ar.check(models).to_frame(), ar.check(largest).to_frame())


def test_it_is_reproducible_and_pickles():
    fit = ar.fit_models(["calls ~ food + (1 | nest)"], ar.datasets.owls(), family="poisson")
    assert str(pickle.loads(pickle.dumps(ar.check(fit)))) == str(ar.check(fit))
    assert str(ar.check(fit, seed=1, nsim=50)) != str(ar.check(fit))


def test_times_and_places_may_be_given_in_any_usual_way():
    data, generator = grouped(6, 60, 10)
    data["y"] = generator.normal(data.eta)
    data["day"] = pd.Timestamp("2020-03-01") + pd.to_timedelta(data.t, "D")
    data["text"], data["site"] = data.day.astype(str), "s" + data.g.astype(str)
    data.loc[3, "y"] = np.nan
    data = data.sample(frac=1, random_state=0)
    with pytest.warns(ar.AicReportWarning):
        fit = ar.fit_models(["y ~ x"], data)
    expected = ar.check(fit, time="t", group="g", coords=["east", "north"]).to_frame().pvalue
    places, complete = data[["east", "north"]], data.dropna()
    for time, group, coords in [
        (" Day", "site", places),
        ("text", ["site", "g"], complete[["east", "north"]].to_numpy()),
        (data.t.sort_index(), list(complete.site), (data.east, data.north)),
        (complete.t.to_numpy(), data.g, places.sort_index()),
    ]:
        given = ar.check(fit, time=time, group=group, coords=coords).to_frame().pvalue
        assert list(given) == approx(list(expected))
    gappy = ar.check(fit, time=data.t.mask(data.index == 5), group="g")
    assert "missing values (1)" in " ".join(gappy.notes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": "day"}, "no column 'day'"),
        ({"time": "food"}, "has no order"),
        ({"time": [1, 2, 3]}, "has 3 values"),
        ({"time": ["arrival", "brood"]}, "one column"),
        ({"time": "brood", "group": "brood"}, "needs 4 pairs"),
        ({"coords": "brood"}, "needs 8 different places"),
        ({"nsim": 0}, "nsim"),
    ],
)
def test_a_refusal_says_why(options, message):
    with pytest.raises(ar.AicReportError, match=message):
        ar.check(ar.fit_models(["calls ~ food"], ar.datasets.owls()), **options)


def test_a_bare_likelihood_is_refused():
    with pytest.raises(ar.UnsupportedModelError, match="no residuals"):
        ar.check(ar.Fit(loglik=-3, k=2, nobs=20))


def test_a_remedy_is_not_what_the_model_has_already():
    x = np.linspace(0, 10, 200)
    data = {"x": x, "y": np.abs(x - 3) ** 0.5 + np.random.default_rng(0).normal(0, 0.05, 200)}
    remedy = ar.check(ar.fit_models(["y ~ poly(x, 2)"], data)).to_frame().loc["pattern", "remedy"]
    assert remedy == "Try a more flexible curve in x."
