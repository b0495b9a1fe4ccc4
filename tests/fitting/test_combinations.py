"""Every family with every part of a model, against glmmTMB, glm, clm, clmm and survreg."""

import pickle

import numpy as np
import pytest
from support import load_data, reference

import aicreport as ar

DATA = load_data("combinations.csv")
CASES = reference("combinations")


def name_of(case):
    return f"{case['formula']} {' '.join(case['options'].values())}"


def fitted(case):
    return ar.fit_models({"m": case["formula"]}, DATA, **case["options"])["m"]


@pytest.mark.parametrize("case", CASES, ids=name_of)
def test_a_combination_matches_r(case):
    fit, names = fitted(case), list(case["estimate"])
    assert (fit.df_modelwc, fit.llf) == (case["k"], pytest.approx(case["loglik"], abs=3e-3))
    se = np.array([case["se"][name] for name in names])
    estimates = np.array([case["estimate"][name] for name in names])
    np.testing.assert_allclose((fit.params[names] - estimates) / se, 0, atol=0.02)
    np.testing.assert_allclose(fit.bse[names], se, rtol=0.01)
    if "thresholds" in case:
        np.testing.assert_allclose(fit.thresholds, case["thresholds"], atol=2e-3)
    if "survival_to_15" in case:
        new = {"x": [-1, 1], "f": ["a", "b"], "o": [0, 0]}
        curves = ar.modavg_pred([fit], new, times=[15]).to_frame()
        np.testing.assert_allclose(curves["estimate"], case["survival_to_15"], atol=1e-5)


def fullest():
    """For each family, with and without random effects, the case with the most parts."""
    ordered = sorted(CASES, key=lambda case: len(case["options"]))
    return list({(c["options"]["family"], "|" in c["formula"]): c for c in ordered}.values())


@pytest.mark.parametrize("case", fullest(), ids=name_of)
def test_every_verb_takes_every_family(case):
    fit = fitted(case)
    table = ar.dredge(fit)
    assert table.to_frame()["loglik"].max() == pytest.approx(fit.llf, abs=1e-5)
    for name, loglik in table.to_frame()["loglik"].items():
        assert table[name].llf == pytest.approx(loglik, abs=1e-5)
    assert ar.lrtest([table["(null)"], fit]).df == fit.df_modelwc - table["(null)"].df_modelwc
    predicted = ar.modavg_pred([fit], DATA[:5]).to_frame()["estimate"]
    np.testing.assert_allclose(predicted, np.ravel(fit.predict()[:5]))
    results = [
        table, ar.modavg(table), ar.modavg_shrink(table), ar.importance(table),
        ar.coef_table(table), ar.modavg_pred(table, along="x"), ar.boot_wt([fit], nsim=2, seed=0),
    ]  # fmt: skip
    text = ar.report(*results).to_markdown()
    assert ("depend on" in text) == ("dispersion" in case["options"] or "strata" in case["formula"])
    assert "nan" not in text.split() and "x" in str(fit.summary())
    again = pickle.loads(pickle.dumps(fit))
    assert ar.aictab([again]).to_frame().equals(ar.aictab([fit]).to_frame())


def test_a_search_takes_the_terms_of_the_dispersion():
    fits = ar.fit_models("gaussian ~ x + (1 | g)", DATA, dispersion="~ f + w")
    table = ar.dredge(fits)
    assert len(table) == 8 and table.best == "x + dispersion_f"
    alone = ar.fit_models({"m": "gaussian ~ x + (1 | g)"}, DATA, dispersion="~ f")["m"]
    np.testing.assert_allclose(table[table.best].bse, alone.bse, 1e-4)


def test_a_constant_dispersion_is_nested_in_a_modelled_one_and_has_no_intercept_to_average():
    formulas = dict.fromkeys("ab", "negative_binomial ~ x")
    fits = ar.fit_models(formulas, DATA, family="negative_binomial", dispersion={"b": "~ f"})
    assert ar.lrtest(fits).df == 1
    assert list(ar.modavg_shrink(fits).to_frame().index) == ["Intercept", "x", "dispersion_f[T.b]"]


@pytest.mark.parametrize(
    ("left", "small", "large", "at_edge"),
    [
        ("Surv(time, status)", "exponential", "weibull", False),
        ("cbind(beta_binomial, trials - beta_binomial)", "binomial", "beta_binomial", True),
        ("truncated_nbinom1", "truncated_poisson", "truncated_nbinom1", True),
    ],
)
def test_families_are_nested_in_those_that_widen_them(left, small, large, at_edge):
    formulas = dict.fromkeys("ab", f"{left} ~ x")
    test = ar.lrtest(ar.fit_models(formulas, DATA, family={"a": small, "b": large}))
    assert test.df == 1 and ("boundary" in " ".join(test.notes)) == at_edge


@pytest.mark.parametrize("family", ["gaussian", "gamma", "inverse_gaussian", "tweedie", "weibull"])
@pytest.mark.parametrize("random", ["", " + (1 | g)"])
def test_units_change_only_the_jacobian(family, random):
    column = "tweedie" if family == "tweedie" else "gamma"
    raw = DATA.assign(**{column: DATA[column] * 1e6, "x": DATA.x * 300 + 5e6})
    first, second = (
        ar.fit_models({"m": f"{column} ~ x{random}"}, data, family=family, dispersion="~ f")["m"]
        for data in (DATA, raw)
    )
    jacobian = np.count_nonzero(DATA[column]) * np.log(1e6)
    assert second.llf + jacobian == pytest.approx(first.llf, abs=1e-4)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("poisson ~ x", {"family": "poisson", "dispersion": "~ f"}, "use the negative binomial"),
        ("poisson ~ x", {"family": "truncated_poisson"}, "from 1 up.*zi='~1'"),
        ("poisson ~ x + (1 | g)", {"family": "poisson", "zi": "~ ."}, "copy the random effects"),
        ("gaussian ~ x", {"dispersion": "~ (1 | g)"}, "no offset or random effect"),
        ("gaussian ~ x", {"dispformula": "~ f"}, "Ours is dispersion="),
        ("gaussian ~ x", {"random": "~ 1 | g"}, r"as \(1 \| group\)"),
        ("I(-tweedie) ~ x", {"family": "tweedie"}, "amounts from 0 up"),
        ("Surv(time - time, status) ~ x", {"family": "weibull"}, "positive times"),
        ("Surv(time, status) ~ x", {"family": "gamma"}, "'weibull'"),
    ],
)
def test_what_cannot_be_fitted_is_refused_with_the_fix(formula, options, message):
    with pytest.raises(ar.AicReportError, match=message):
        ar.fit_models(formula, DATA, **options)
