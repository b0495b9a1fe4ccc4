import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import reference

import aicreport as ar
from aicreport.kernels.empirical import empirical_masses

FROM_R = reference("curves")
POSITIVE = ["weibull_min", "lognorm", "expon", "fisk"]


def ends(kind, unit=1):
    low, high = (np.array(FROM_R["censored"][kind][end], float) * unit for end in ("low", "high"))
    return np.where(np.isnan(low), -np.inf, low), np.where(np.isnan(high), np.inf, high)


def fitted(kind, unit=1):
    sample = stats.CensoredData.interval_censored(*ends(kind, unit))
    return ar.fit_distributions(sample, [*POSITIVE, "norm"], floc=dict.fromkeys(POSITIVE, 0))


@pytest.mark.parametrize(("kind", "unit"), [("right", 1), ("left", 1e-6), ("interval", 1e5)])
def test_likelihoods_errors_and_b10_lives_match_survreg(kind, unit):
    low, high = ends(kind)
    for name, fit in fitted(kind, unit).items():
        expected = FROM_R["censored"][kind]["fits"][name]
        loglik = fit.loglik + np.sum(low == high) * np.log(unit)
        assert loglik == pytest.approx(expected["loglik"], abs=2e-4), name
        assert (fit.k, fit.nobs) == (expected["k"], len(low))
        centre = "loc" if name == "norm" else "scale"
        life = ar.modavg_function(fit, lambda model: model.ppf(0.1)).to_frame().iloc[0]
        ours = np.array([fit.params[centre], fit.bse[centre], life["estimate"], life["se"]]) / unit
        theirs = [expected[key] for key in ("centre", "centre_se", "b10", "b10_se")]
        assert ours == pytest.approx(theirs, rel=3e-3), name


def test_a_censored_distribution_is_ranked_beside_a_survival_model():
    low, high = ends("right")
    fans = pd.DataFrame({"hours": low, "failed": low == high})
    regression = ar.fit_models({"Surv": "Surv(hours, failed) ~ 1"}, fans, family="weibull")
    with pytest.warns(ar.AicReportWarning, match="same model"):
        table = ar.aictab({"scipy": fitted("right")["weibull_min"], **regression})
    assert table.to_frame()["delta"].max() < 1e-3


def test_censored_fits_are_tested_resampled_pickled_and_described():
    fits, expected = pickle.loads(pickle.dumps(fitted("left"))), FROM_R["censored"]["left"]["fits"]
    twice = 2 * (expected["weibull_min"]["loglik"] - expected["expon"]["loglik"])
    assert ar.lrtest(fits["expon"], fits["weibull_min"]).statistic == pytest.approx(twice, 1e-4)
    twin = fits["lognorm"].refitter.fit(counts=np.full((1, 60), 2))
    assert twin.loglik[0] == pytest.approx(2 * expected["lognorm"]["loglik"], abs=1e-3)
    censored = np.isinf(ends("left")[0]).sum()
    assert f"60 values analysed, {censored} were censored" in str(ar.methods_text(ar.aictab(fits)))


def test_the_same_values_censored_otherwise_are_other_data():
    x = np.arange(1.0, 21)
    samples = [stats.CensoredData.left_censored, stats.CensoredData.right_censored]
    fits = [ar.fit_distributions(make(x, x > 15), "norm")["norm"] for make in samples]
    with pytest.raises(ar.IncomparableModelsError, match="different data"):
        ar.aictab(fits)


@pytest.mark.parametrize(
    ("sample", "family", "message"),
    [
        ({"right": [1, 2, 3]}, "expon", "same side"),
        ({"uncensored": [9], "right": [1, 2, 3]}, "weibull_min", "spread"),
        ({"left": [5, 5], "right": [5, 5, 5]}, "lognorm", "spread"),
        ({"left": [1, 2], "right": [5, 6]}, "lognorm", "spread"),
        ({"uncensored": [1, 2, 4], "right": [3]}, "poisson", "continuous"),
        ({"uncensored": [1, 2, 4], "left": [-1]}, "gamma", "support"),
    ],
)
def test_refusals(sample, family, message):
    with pytest.raises(ar.AicReportError, match=message):
        ar.fit_distributions(stats.CensoredData(**sample), family, floc=0)


def test_one_inspection_is_enough_for_a_rate():
    sample = stats.CensoredData(left=[100] * 3, right=[100] * 7)
    fit = ar.fit_distributions(sample, "expon", floc=0)["expon"]
    assert fit.params["scale"] == pytest.approx(-100 / np.log(0.7), 1e-3)


def test_the_empirical_distribution_is_kaplan_and_meiers():
    _, high, masses = empirical_masses(*ends("right"))
    expected = FROM_R["kaplan_meier"]
    assert high[:-1].tolist() == expected["time"] and high[-1] == np.inf
    assert 1 - np.cumsum(masses)[:-1] == pytest.approx(expected["survival"], abs=1e-4)


def test_the_empirical_distribution_of_classes_is_their_frequencies():
    tops, counts = np.unique(ends("interval")[1], return_counts=True)
    _, high, masses = empirical_masses(*ends("interval"))
    assert high.tolist() == tops.tolist() and masses == pytest.approx(counts / 60)


def test_plots_of_censored_data():
    pytest.importorskip("matplotlib")
    fits, expected = fitted("right"), FROM_R["kaplan_meier"]
    best, survival = fits[ar.aictab(fits).best].distribution, np.append(1, expected["survival"])
    x, y = ar.plot_qq(fits).lines[0].get_data()
    assert y.tolist() == expected["time"]
    assert best.sf(x) == pytest.approx((survival[1:] + survival[:-1]) / 2, abs=1e-4)
    x, y = ar.plot_densities(fits).lines[0].get_data()
    assert y == pytest.approx(best.cdf(x))


def test_the_check_passes_a_true_family_and_fails_a_false_one():
    x = stats.weibull_min(3).rvs(200, np.random.default_rng(0))
    sample = stats.CensoredData.right_censored(np.minimum(x, 0.9), x > 0.9)
    fits = ar.fit_distributions(sample, ["weibull_min", "expon"], floc=0)
    true, false = (ar.check(fit).to_frame().loc["uniformity", "pvalue"] for fit in fits.values())
    assert true > 0.05 and false < 1e-3
    with pytest.raises(ar.AicReportError, match="order of its rows"):
        ar.check(fits, time=np.arange(200))
