"""What a fit offers, and the same model in statsmodels."""

import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats
from support import load_data, reference, run

import aicreport as ar

DATA, IN_R = load_data("combinations.csv"), reference("fitted_models")
SLEEP = load_data("sleepstudy.csv")
TRIALS = "cbind(beta_binomial, trials - beta_binomial)"


def fit(formula, data=DATA, **options):
    return ar.fit_models({"m": formula}, data, **options)["m"]


def test_fitting_and_ranking_do_not_import_statsmodels():
    script = """import sys, aicreport as ar
responses = dict(gaussian="calls", poisson="calls", ordinal="brood", weibull="Surv(arrival)")
for family, left in responses.items():
    fits = ar.fit_models([f"{left} ~ food", f"{left} ~ 1"], ar.datasets.owls(), family=family)
    print(ar.aictab(fits), ar.aictab(list(fits.values())), ar.dredge(fits[f"{left} ~ food"]), fits)
print("statsmodels" in sys.modules)"""
    assert run(sys.executable, "-c", script).split()[-1] == "False"


@pytest.mark.parametrize("family", ["gaussian", "gamma", "inverse_gaussian"])
def test_aic_is_the_tables(family):
    own = fit("gamma ~ x", family=family)
    for criterion, value in (("AIC", own.aic), ("BIC", own.bic)):
        assert ar.aictab([own], criterion=criterion).to_frame()[criterion].item() == pytest.approx(
            value
        )


@pytest.mark.parametrize(
    ("formula", "options", "cls"),
    [
        ("gaussian ~ x * f", {}, "OLS"),
        ("gaussian ~ x", {"weights": "w", "fit_options": {"cov_type": "HC3"}}, "WLS"),
        ("gamma ~ x", {"family": "gamma", "weights": "w"}, "GLM"),
        (f"{TRIALS} ~ x", {"family": "binomial", "link": "cloglog"}, "GLM"),
        ("nbinom1 ~ x", {"family": "nbinom1", "exposure": "w"}, "NegativeBinomial"),
        ("poisson_zi ~ x | x", {"family": "poisson"}, "ZeroInflatedPoisson"),
        ("nbinom1_zi ~ x | 1", {"family": "nbinom1"}, "ZeroInflatedNegativeBinomialP"),
        ("truncated_poisson ~ x", {"family": "truncated_poisson"}, "TruncatedLFPoisson"),
        ("beta ~ x", {"family": "beta"}, "BetaModel"),
        ("grade ~ x", {"family": "ordinal", "link": "cloglog"}, "OrderedModel"),
        ("grade ~ x", {"family": "multinomial"}, "MNLogit"),
        ("Surv(time, status) ~ x + strata(f)", {}, "PHReg"),
    ],
)
def test_params_are_laid_out_as_statsmodels_are(formula, options, cls):
    own = fit(formula, **options)
    theirs = own.to_statsmodels()
    assert type(theirs.model).__name__ == cls and own.model is theirs.model
    np.testing.assert_allclose(own.params, theirs.params, 1e-5)
    np.testing.assert_allclose(own.bse, theirs.bse, 1e-5)
    assert cls == "PHReg" or list(own.params.index) == list(theirs.params.index)


def test_programs_for_statsmodels_results_still_run():
    own, theirs = fit("gaussian ~ x + f"), smf.ols("gaussian ~ x + f", DATA).fit()
    for name in ("rsquared_adj", "scale", "df_resid", "pvalues", "resid", "fittedvalues"):
        np.testing.assert_allclose(getattr(own, name), getattr(theirs, name))
    for read in (
        lambda result: sm.stats.anova_lm(result, typ=2),
        lambda result: result.get_influence().cooks_distance[0],
        lambda result: result.get_prediction(DATA[:3]).conf_int(),
        lambda result: result.predict({"x": 1.0, "f": "a"}),
        lambda result: result.t_test("x = 1").pvalue,
        lambda result: result.conf_int(0.1),
        lambda result: len(result.summary().tables),
    ):
        np.testing.assert_allclose(read(own), read(theirs))


def test_a_mixed_model_is_statsmodels_too_and_a_tweedie_is_not():
    theirs = fit("Reaction ~ Days + (Days | Subject)", SLEEP).to_statsmodels()
    expected = smf.mixedlm("Reaction ~ Days", SLEEP, groups="Subject", re_formula="~Days")
    np.testing.assert_allclose(theirs.cov_re, expected.fit(reml=False).cov_re, 1e-2)
    own = fit("tweedie ~ x", family="tweedie")
    assert not hasattr(own, "rsquared")
    with pytest.raises(ar.UnsupportedModelError, match="statsmodels has no such model"):
        own.to_statsmodels()


def test_conditional_sds_are_lme4s():
    expected = IN_R["conditional_sd"]
    crossed = fit("diameter ~ (1 | plate) + (1 | sample)", load_data("mixed/penicillin.csv"))
    for sds, name in (
        (fit("Reaction ~ Days + (Days | Subject)", SLEEP).conditional_sd["Subject"], "slopes"),
        (fit("poisson ~ x + (1 | g)", family="poisson").conditional_sd["g"], "counts"),
        (crossed.conditional_sd["plate"], "plate"),
        (crossed.conditional_sd["sample"], "sample"),
    ):
        np.testing.assert_allclose(sds, expected[name], 2e-3)


def test_intervals_of_variance_parameters_are_glmmtmbs():
    counts = fit("negative_binomial ~ x + (1 | g)", family="negative_binomial")
    limits = counts.variance_components(interval="wald")[["lower", "upper"]]
    np.testing.assert_allclose(limits, [IN_R["sd_limits"], IN_R["theta_limits"]], 2e-3)
    slopes = fit("Reaction ~ Days + (Days | Subject)", SLEEP).variance_components(interval="wald")
    np.testing.assert_allclose(slopes[["lower", "upper"]][:2], IN_R["slope_limits"][:2], 2e-3)


def test_residuals_are_rs():
    options = {"family": "negative_binomial", "zi": "~ x", "dispersion": "~ f"}
    pearson = fit("negative_binomial_zi ~ x", **options).residuals("pearson")
    np.testing.assert_allclose(pearson[:20], IN_R["pearson"], atol=1e-4)
    martingale = fit("Surv(time, status) ~ x + strata(f)").residuals()
    np.testing.assert_allclose(martingale[:20], IN_R["martingale"], atol=1e-5)


@pytest.mark.parametrize(
    ("left", "options"),
    [
        ("gaussian", {"weights": "w"}),
        ("gamma_zi", {"family": "gamma", "zi": "~ x", "dispersion": "~ f", "weights": "w"}),
        ("tweedie", {"family": "tweedie"}),
        ("truncated_nbinom1_zi", {"family": "truncated_nbinom1", "zi": "~ x"}),
        ("grade", {"family": "ordinal"}),
        ("time", {"family": "weibull"}),
    ],
)
@pytest.mark.parametrize("random", ["", " + (1 | g)"])
def test_a_model_of_simulated_responses_recovers_the_estimates(left, options, random):
    many = pd.concat([DATA.assign(g=DATA.g + str(copy)) for copy in range(8)], ignore_index=True)
    true = fit(f"{left} ~ x{random}", many, **options)
    drawn = true.simulate(2, seed=3)
    assert drawn.equals(true.simulate(2, seed=3))
    again = fit(
        f"{left} ~ x{random}", many.assign(**{left: drawn["sim_2"].astype(float)}), **options
    )
    assert np.all(np.abs(again.params - true.params) < 4 * again.bse)
    limits = again.variance_components(0.9999)
    assert true.variance_components()["estimate"].between(limits["lower"], limits["upper"]).all()
    assert stats.kstest(again.residuals("quantile"), "norm").pvalue > 1e-3


def test_conditional_simulations_keep_the_modes():
    own = fit("poisson ~ x + (1 | g)", family="poisson")
    means = own.simulate(4000, seed=1, conditional=True).mean(axis=1)
    np.testing.assert_allclose(means, own.fittedvalues, 0.05)


def test_a_cox_model_simulates_from_its_survival_curves():
    own = fit("Surv(time, status) ~ x + strata(f)")
    expected = ar.modavg_pred([own], DATA[:6], times=[15]).to_frame()["estimate"]
    np.testing.assert_allclose(
        (own.simulate(20_000, seed=1)[:6] > 15).mean(axis=1), expected, atol=0.015
    )


def test_a_multinomial_model_has_a_column_for_each_category():
    own = fit("f ~ x", DATA.assign(f=DATA.f + DATA.w.astype(str)), family="multinomial")
    assert own.residuals().shape == own.predict(DATA).shape == (300, 6)
    assert set(own.simulate(5, seed=0).stack()) == set(own.predict().columns)


# Faults of options and their combinations


def test_a_zero_inflated_gamma_model_needs_no_random_effect():
    own = fit("I(calls / brood) ~ arrival", ar.datasets.owls(), family="gamma", zi="~ 1")
    assert own.llf == pytest.approx(-1071.3487, abs=1e-4)  # glmmTMB


def test_weighted_trials_rank_plain_beside_mixed():
    formulas = {"plain": f"{TRIALS} ~ x", "mixed": f"{TRIALS} ~ x + (1 | g)"}
    fits = ar.fit_models(formulas, DATA, family="binomial", weights="w")
    assert ar.aictab(fits).best == "mixed"
    assert ar.c_hat(fits["plain"]) == pytest.approx(IN_R["weighted_c_hat"], 1e-5)


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_a_global_model_without_a_maximum_is_searched(family):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(30, 29))).add_prefix("x")
    data["y"] = data.x0 + rng.normal(size=30) > 0
    with pytest.warns(ar.AicReportWarning, match="can be searched"):
        whole = fit("y ~ .", data, family=family)
    table = ar.dredge(whole, max_terms=1)
    assert len(table) == 30 and table["x0"].llf == pytest.approx(
        fit("y ~ x0", data, family=family).llf
    )
    for use in (lambda: whole.params, lambda: ar.aictab([whole])):
        with pytest.raises(ar.AicReportError, match="exactly|separat"):
            use()


@pytest.mark.parametrize("model", [None, smf.phreg])
def test_robust_errors_of_a_cox_model_are_rs(model):
    formula, cgd = "Surv(tstart, tstop, status) ~ treat + age", load_data("cgd.csv")
    clustered = {"cov_type": "cluster", "cov_kwds": {"groups": "id"}}
    for options, name in ((clustered, "cluster"), ({"cov_type": "HC0"}, "rows")):
        own = fit(formula, cgd, fit_options=options, model=model)
        np.testing.assert_allclose(ar.modavg([own]).to_frame()["se"], IN_R["cox_se"][name], 1e-5)


def test_the_methods_name_the_clusters_that_were_given():
    data = DATA.assign(site=DATA.g)
    data = (
        data[["gaussian", "x", "site"]]
        .assign(elevation=pd.factorize(data.site)[0] * 1.5)
        .iloc[:, ::-1]
    )
    for own in (
        fit(
            "gaussian ~ x",
            data,
            fit_options={"cov_type": "cluster", "cov_kwds": {"groups": "site"}},
        ),
        fit("gaussian ~ x", data, model=smf.gee, groups="site"),
        smf.gee("gaussian ~ x", "site", data).fit(),
    ):
        text = ar.methods_text(
            ar.aictab([own], criterion="AIC" if isinstance(own, ar.FittedModel) else "QIC")
        )
        assert "site" in text and "elevation" not in text


def test_two_way_clusters_and_a_shared_working_correlation():
    codes = np.column_stack([pd.factorize(DATA.g)[0], DATA.trials])
    expected = smf.ols("gaussian ~ x", DATA).fit(cov_type="cluster", cov_kwds={"groups": codes})
    for groups in (["g", "trials"], DATA[["g", "trials"]], (DATA.g, DATA.trials), codes):
        own = fit(
            "gaussian ~ x", fit_options={"cov_type": "cluster", "cov_kwds": {"groups": groups}}
        )
        np.testing.assert_allclose(own.bse, expected.bse)
    options = {"groups": "g", "cov_struct": sm.cov_struct.Exchangeable()}
    fits = ar.fit_models(["gaussian ~ 1", "gaussian ~ x"], DATA, model=smf.gee, **options)
    np.testing.assert_allclose(
        fits["gaussian ~ x"].params, smf.gee("gaussian ~ x", data=DATA, **options).fit().params
    )


def test_a_grouping_may_be_a_function_of_columns():
    own = fit(
        "gaussian ~ x + (1 | factor(trials))", DATA.assign(gaussian=DATA.gaussian + DATA.trials)
    )
    np.testing.assert_allclose(own.predict(DATA, conditional=True), own.fittedvalues)


def test_random_effects_are_nested_by_their_groups_whatever_the_spelling():
    formulas = ["ticks ~ height + (1 | brood)", "ticks ~ height + (1 | location/brood)"]
    assert (
        ar.lrtest(ar.fit_models(formulas, load_data("mixed/grouseticks.csv"), family="poisson")).df
        == 1
    )


def test_standardising_uses_only_rows_that_have_weight():
    data = DATA.assign(w=DATA.w * (DATA.x < 1))
    own, kept = (
        fit("gaussian ~ x", d, weights="w", standardise="sd") for d in (data, data[data.w > 0])
    )
    pd.testing.assert_series_equal(own.params, kept.params)


def test_a_singular_mixedlm_has_the_scale_of_its_maximum():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(
        {"x": rng.normal(size=60), "z": rng.normal(size=60), "g": np.arange(60) % 10}
    )
    data["y"] = rng.normal(size=10)[data.g] * (1 + data.x) + rng.normal(size=60)
    own = fit("y ~ x + z + (x | g)", data)
    assert abs(own.random_corr["g"].iloc[0, 1]) == pytest.approx(1)
    theirs = fit("y ~ x + z", data, model=smf.mixedlm, groups="g", re_formula="~x")
    for result in (theirs, ar.dredge(theirs)["x + z"]):
        assert result.scale == pytest.approx(own.scale, 1e-4)
        np.testing.assert_allclose(result.cov_re, own.cov_re, 1e-3)


@pytest.mark.parametrize("options", [{"family": "poisson"}, {"model": smf.poisson}])
def test_threads_leave_the_warning_filters_alone(options):
    fit("poisson ~ x", **options)
    before = list(warnings.filters)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: fit("poisson ~ x", **options), range(100)))
    assert warnings.filters == before
