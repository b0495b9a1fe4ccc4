import numpy as np
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from support import reference

import aicreport as ar

FROM_R = reference("other_models")["distributions"]
POSITIVE = ["lognorm", "gamma", "weibull_min", "expon"]


def values(fit, unit=1):
    return [fit.loglik + fit.nobs * np.log(unit), fit.k, fit.nobs]


@pytest.mark.parametrize("unit", [1e-8, 1, 1e7])
def test_continuous_families_match_fitdistr_in_any_units(unit, data):
    names = [*POSITIVE, stats.norm, "logistic", "t", " Cauchy"]
    fits = ar.fit_distributions(data.pos * unit, names, floc=dict.fromkeys(POSITIVE, 0))
    assert len(fits) == 8
    for name, fit in fits.items():
        assert values(fit, unit) == pytest.approx(list(FROM_R[name].values()), abs=2e-4), name
        assert fit.distribution.logpdf(data.pos * unit).sum() == pytest.approx(fit.loglik)


def test_discrete_families_match_fitdistr(data):
    fits = ar.fit_distributions(data.over, ["poisson", "nbinom", "geom"], floc={"geom": -1})
    for name, fit in fits.items():
        assert values(fit) == pytest.approx(list(FROM_R[name].values()), abs=1e-4)
    assert (
        ar.aictab([fits["poisson"], smf.poisson("over ~ x", data).fit(disp=0)]).best == "over ~ x"
    )


def test_closed_forms(data):
    x = data.pos + 1e3
    fits = ar.fit_distributions(x, ["expon", "uniform"])
    assert values(fits["expon"]) == pytest.approx([-120 * (1 + np.log(x.mean() - x.min())), 2, 120])
    assert values(fits["uniform"]) == pytest.approx([-120 * np.log(np.ptp(x)), 2, 120])
    binomial = ar.fit_distributions(data.wins, "binom", n=30)["binom"]
    assert (binomial.k, binomial.params["p"]) == (1, pytest.approx(data.wins.mean() / 30, 1e-4))
    for keyword in ("a", "fa", "fix_a", "f0"):
        fit = ar.fit_distributions(data.pos, "gamma", loc=0, **{keyword: 1})["gamma"]
        assert values(fit) == pytest.approx(list(FROM_R["expon"].values()))


def test_a_negative_binomial_reaches_its_poisson_limit():
    fits = ar.fit_distributions(np.repeat([2, 3, 4], 30), ["poisson", "nbinom"])
    assert fits["nbinom"].loglik == pytest.approx(fits["poisson"].loglik, abs=1e-3)


def test_tests_and_resamples(data):
    fits = ar.fit_distributions(data.pos, POSITIVE, floc=0)
    twice = 2 * (FROM_R["gamma"]["loglik"] - FROM_R["expon"]["loglik"])
    assert ar.lrtest(fits["expon"], fits["gamma"]).pvalue == pytest.approx(
        stats.chi2.sf(twice, 1), 1e-3
    )
    with pytest.raises(ar.IncomparableModelsError, match="not nested"):
        ar.lrtest(fits["expon"], fits["lognorm"])
    curve, plain = ar.fit_distributions(data.y, "norm"), smf.ols("y ~ 1", data).fit()
    ours, theirs = (ar.aictab(each, criterion="TIC").to_frame()["TIC"] for each in (curve, [plain]))
    assert ours.iloc[0] == pytest.approx(theirs.iloc[0], abs=1e-3)
    assert "expon" in ar.boot_wt(fits, nsim=5, seed=0).to_frame().index


@pytest.mark.parametrize(
    ("sample", "family", "fixed", "message"),
    [
        (lambda r: r.gamma(0.5, size=80), "gamma", {}, "'gamma'.*unbounded.*floc=0"),
        (lambda r: r.weibull(0.7, 80), "weibull_min", {}, "unbounded"),
        (lambda r: r.gamma(0.5, size=80), "pearson3", {}, "unbounded"),
        (lambda r: r.beta(0.5, 0.5, 80), "beta", {}, "unbounded"),
        (lambda r: r.lognormal(0, 2.5, 8), "lognorm", {}, "unbounded"),
        (lambda r: np.append(np.ones(60), r.normal(size=20)), "t", {}, "unbounded"),
        (lambda r: np.append(np.ones(60), r.normal(size=20)), "cauchy", {}, "unbounded"),
        (lambda r: np.append(0, r.gamma(2, size=80)), "weibull_min", {"floc": 0}, "support"),
        (lambda r: r.normal(size=80), "lognorm", {"floc": 0}, "support"),
        (lambda r: r.normal(size=80), "weibull_min", {"floc": 0}, "support"),
        (lambda r: r.poisson(1, 80), "geom", {}, "support"),
        (lambda r: r.poisson(1, 80), "binom", {}, "n=10"),
        (lambda r: r.normal(size=80), "poisson", {}, "not whole"),
        (lambda r: r.poisson(9, 80), ["poisson", "norm"], {}, "mass.*density"),
        (lambda r: np.ones(80), "norm", {}, "two different"),
        (lambda r: r.normal(size=80), "gaussian", {}, "not a family"),
        (lambda r: r.normal(size=80), "norm", {"flock": 0}, "flock="),
    ],
)
def test_refusals(sample, family, fixed, message):
    with pytest.raises(ar.AicReportError, match=message):
        ar.fit_distributions(sample(np.random.default_rng(0)), family, **fixed)


def test_a_centre_fixed_by_accident_is_noted(data):
    table = ar.aictab(ar.fit_distributions(data.pos, ["norm", "gamma"], floc=0))
    assert "centre fixed at 0" in " ".join(table.notes)


@pytest.mark.parametrize(
    ("name", "column", "bounds"),
    [
        ("norm", "pos", {"loc": (-9, 9), "scale": (0.1, 9)}),
        ("gamma", "pos", {"a": (0.1, 20), "scale": (0.1, 9)}),
        ("poisson", "over", {"mu": (0, 20)}),
        ("nbinom", "over", {"n": (0, 20), "p": (0, 1)}),
    ],
)
def test_results_of_scipys_fit(name, column, bounds, data):
    fit = ar.as_fit(stats.fit(getattr(stats, name), data[column], bounds))
    assert values(fit) == pytest.approx(list(FROM_R[name].values()), abs=1e-3)


def test_what_scipys_fit_held_fixed_is_not_counted(data):
    table = ar.aictab([stats.fit(stats.gamma, data.pos, {"a": (1, 1), "scale": (0.1, 9)})])
    found = table.to_frame()[["loglik", "K"]].iloc[0].to_list()
    assert found == pytest.approx([FROM_R["expon"]["loglik"], 1])
    assert "a = 1 fixed" in " ".join(table.notes)


def test_the_plot_draws_each_density_over_the_data(data):
    pytest.importorskip("matplotlib")
    fits = ar.fit_distributions(data.pos, POSITIVE, floc=0)
    ax = ar.plot_densities(fits, top=2)
    x, y = ax.lines[0].get_data()
    assert len(ax.lines) == 2 and y == pytest.approx(fits["gamma"].distribution.pdf(x))
    assert sum(bar.get_height() * bar.get_width() for bar in ax.patches) == pytest.approx(1)
    x, y = ar.plot_densities(ar.fit_distributions(data.over, "poisson")).lines[0].get_data()
    assert y == pytest.approx(stats.poisson.pmf(x, data.over.mean()), abs=1e-5)
    with pytest.raises(ar.UnsupportedModelError, match="fit_distributions"):
        ar.plot_densities([smf.ols("y ~ x", data).fit()])


@pytest.mark.parametrize(("name", "seed"), [("gamma", 1), ("weibull_min", 5)])
def test_a_free_location_where_scipys_start_fails(name, seed):
    x, family = (
        np.random.default_rng(seed).lognormal(0, 0.6, 80 if seed == 1 else 300),
        getattr(stats, name),
    )
    fit = ar.fit_distributions(x, [name])[name]
    near = x.min() - np.geomspace(1e-4, 0.1, 30)
    profile = max(family.logpdf(x, *family.fit(x, floc=loc)).sum() for loc in near)
    assert fit.k == 3 and fit.loglik == pytest.approx(profile, abs=0.01)


def test_the_quantile_plot_sets_each_value_against_its_fitted_quantile(data):
    pytest.importorskip("matplotlib")
    fits = ar.fit_distributions(data.pos, "gamma", floc=0)
    x, y = ar.plot_qq(fits).lines[0].get_data()
    assert y.tolist() == sorted(data.pos)
    assert fits["gamma"].distribution.cdf(x) == pytest.approx((np.arange(120) + 0.5) / 120)


def test_the_table_of_parameters_has_closed_form_errors(data):
    x, positive = data.pos, {"lognorm": 0, "expon": 0}
    table = ar.coef_table(ar.fit_distributions(x, [*positive, "norm", "uniform"], floc=positive))
    frame, sd, spread = table.to_frame(), x.std(ddof=0), np.log(x).std(ddof=0)
    rows = ["loc", "loc SE", "scale", "scale SE"]
    expected = [x.mean(), sd / 120**0.5, sd, sd / 240**0.5]
    assert frame.loc[rows, "norm"].to_list() == pytest.approx(expected, 1e-3)
    assert frame.loc["s SE", "lognorm"] == pytest.approx(spread / 240**0.5, 1e-3)
    assert frame.loc["scale SE", "expon"] == pytest.approx(x.mean() / 120**0.5, 1e-3)
    assert np.isnan([frame.loc["loc", "expon"], frame.loc["scale SE", "uniform"]]).all()
    notes = " ".join(table.notes)
    assert "loc = 0 in" in notes and "edge of the support" in notes


@pytest.mark.parametrize(
    ("wide", "shape", "limit"), [("nbinom", "n", "poisson"), ("t", "df", "norm")]
)
def test_a_shape_at_its_limit_leaves_the_errors_of_the_limiting_family(wide, shape, limit):
    fits = ar.fit_distributions(np.repeat([2, 3, 4], 30), [wide, limit])
    assert np.isnan(fits[wide].bse[shape])
    expected = np.sqrt((3 if limit == "poisson" else 2 / 3) / 90)
    for fit in fits.values():
        mean = ar.modavg_function(fit, lambda model: model.mean()).to_frame()
        assert mean["se"].iloc[0] == pytest.approx(expected, 1e-2)


def test_a_poisson_mean_of_any_size():
    x = np.random.default_rng(0).poisson(5e7, 40)
    fit = ar.fit_distributions(x, "poisson")["poisson"]
    assert fit.params["mu"] == pytest.approx(x.mean())
    assert fit.bse["mu"] == pytest.approx(np.sqrt(x.mean() / 40), 0.05)


def test_each_group_has_its_own_fits(data):
    halves = np.repeat(["a ", "b"], 60)
    fits = ar.fit_distributions(data.y, ["norm", "laplace"], by=halves)
    assert fits["b"]["norm"].params["loc"] == pytest.approx(data.y[60:].mean())
    assert list(ar.aictab(fits)) == ["a", "b"]
    with pytest.raises(ar.AicReportError, match="one group at a time"):
        ar.plot_qq(fits)


@pytest.mark.parametrize("seed", range(3))
def test_one_family_under_two_names_is_noted(seed):
    x = 50 + np.random.default_rng(seed).gamma(5, 2, 150)
    with pytest.warns(ar.AicReportWarning, match="same model"):
        notes = ar.aictab(ar.fit_distributions(x, ["gamma", "pearson3", "lognorm"])).notes
    (twins,) = (note for note in notes if "same model" in note)
    assert "gamma" in twins and "pearson3" in twins and "lognorm" not in twins


def test_gumbel_is_tested_against_the_extreme_value_family():
    expected = reference("curves")["gev"]
    fits = ar.fit_distributions(expected["x"], ["gumbel_r", "genextreme"])
    assert ar.lrtest(*fits.values()).pvalue == pytest.approx(
        stats.chi2.sf(expected["statistic"], 1), 1e-3
    )
    errors = fits["genextreme"].bse[["loc", "scale", "c"]]
    assert errors.to_list() == pytest.approx(expected["se"], 2e-3)


@pytest.mark.parametrize(
    ("small", "large", "nested"),
    [
        (("gamma", {"a": 2, "loc": 0}), ("gamma", {"loc": 0}), True),
        (("norm", {"loc": 2}), ("norm", {}), True),
        (("norm", {}), ("t", {}), True),
        (("weibull_min", {"loc": 0}), ("gengamma", {"loc": 0}), True),
        (("expon", {"loc": 0}), ("gamma", {"a": 2}), False),
        (("expon", {"loc": 0}), ("gamma", {"loc": -1}), False),
        (("norm", {}), ("genextreme", {}), False),
    ],
)
def test_nesting_follows_what_is_fixed(small, large, nested, data):
    fits = [ar.fit_distributions(data.pos, name, **fixed)[name] for name, fixed in (small, large)]
    if nested:
        assert ar.lrtest(*fits).df == 1
    else:
        with pytest.raises(ar.IncomparableModelsError, match="not nested"):
            ar.lrtest(*fits)
