"""Type II tests, sequences of likelihood ratios, and tests with a robust covariance."""

import pickle

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from support import load_data, reference

import aicreport as ar

FROM_R = reference("small_samples")
DATA = load_data("unbalanced.csv")
CLUSTERED = {"cov_type": "cluster", "cov_kwds": {"groups": "g"}}


def fit(formula, data=DATA, **options):
    return ar.fit_models({"m": formula}, data, **options)["m"]


def assert_rows(tests, expected, columns=("df", "statistic", "pvalue"), rel=1e-5):
    frame = tests.to_frame()[list(columns)]
    assert set(frame.index) == set(expected)
    for term, row in expected.items():
        assert frame.loc[term].to_list() == pytest.approx(row, rel=rel), term


CASES = {
    "linear": (lambda: fit("y ~ t * f + t * x"), None),
    "weighted": (lambda: smf.wls("y ~ t * f + x", DATA, weights=DATA["size"]).fit(), None),
    "empty_cell": (lambda: fit("y ~ t * f + x", DATA[(DATA.t != "b") | (DATA.f != "w")]), None),
    "robust": (lambda: smf.ols("y ~ t * x + f", DATA).fit(cov_type="HC1"), None),
    "poisson": (lambda: fit("count ~ t * f + x", family="poisson"), None),
    "poisson_wald": (lambda: fit("count ~ t * x + f", family="poisson"), "wald"),
    "gamma": (lambda: fit("size ~ t * f + x", family="gamma", link="log"), None),
    "gamma_f": (lambda: fit("size ~ t * f + x", family="gamma", link="log"), "F"),
    "cox": (lambda: fit("Surv(size, event) ~ t * f + x"), None),
    "glmm_wald": (lambda: fit("count ~ t * z + f + (1 | g)", family="poisson"), "Wald"),
}


@pytest.mark.parametrize("case", CASES)
def test_tests_are_cars(case):
    make, test = CASES[case]
    assert_rows(ar.term_tests(make(), test=test), FROM_R[case], rel=1e-3)


@pytest.mark.parametrize("reml", [False, True])
@pytest.mark.parametrize("formula", list(FROM_R["mixed"])[:3])
def test_a_linear_mixed_models_are_lmertests(formula, reml):
    columns = ("df", "df_resid", "statistic", "pvalue")
    tests = ar.term_tests(fit(formula, reml=reml))
    assert_rows(tests, FROM_R["mixed"][formula]["tests"], columns, 1e-3)


def test_a_factor_beside_its_slopes_is_not_tested_where_the_number_is_zero():
    """lmerTest tests it there. car, whose test is this one, does not."""
    formula = "y ~ t * x + (1 | g)"
    tests = ar.term_tests(fit(formula, reml=True), test="Wald")
    assert_rows(tests, FROM_R["mixed"][formula]["wald"], rel=1e-3)


def test_the_coding_of_factors_and_the_origin_of_numbers_do_not_matter():
    for family, response in (("gaussian", "y"), ("poisson", "count")):
        plain = fit(f"{response} ~ t * x + f + (1 | g)", family=family)
        recoded = fit(
            f"{response} ~ C(t, Sum) * x + f + (1 | g)", DATA.assign(x=DATA.x - 47), family=family
        )
        first, second = (ar.term_tests(m).to_frame()["statistic"] for m in (plain, recoded))
        assert sorted(first) == pytest.approx(sorted(second), rel=1e-3)


def test_a_group_level_factor_has_the_groups_degrees_of_freedom():
    frame = ar.term_tests(fit("count ~ t + z + (1 | g)", family="poisson")).to_frame()
    assert frame["df_resid"].to_dict() == {"t": 9 - 3, "z": len(DATA) - 9 - 1}


def test_a_term_of_a_multinomial_model_is_tested_in_every_equation():
    whole, without = (
        smf.mnlogit(f"k ~ {side}", DATA.assign(k=DATA.f.factorize()[0])).fit(disp=0)
        for side in ("x + z", "x")
    )
    row = ar.term_tests(whole).to_frame().loc["z"]
    assert row[["df", "statistic"]].to_list() == pytest.approx([2, 2 * (whole.llf - without.llf)])


def test_an_infinite_coefficient_has_a_likelihood_ratio_but_no_wald_test():
    separated = fit("count ~ t * f + x", family="poisson")
    assert np.isfinite(ar.term_tests(separated).pvalue).all()
    assert ar.term_tests(separated, test="Wald").to_frame().dropna().index.to_list() == ["x"]


def test_too_few_clusters_give_a_note_and_no_test():
    options = {"cov_type": "cluster", "cov_kwds": {"groups": "t"}}
    tests = ar.term_tests(fit("y ~ h + x", fit_options=options))
    assert np.isnan(tests.pvalue).tolist() == [True, False]
    assert "no test of “h”" in " ".join(tests.notes)


def test_the_text_gives_each_test_and_its_method():
    tests = ar.term_tests(fit("y ~ t * f + x + (1 | g)"), labels={"t": "treatment"})
    tests = pickle.loads(pickle.dumps(tests))
    df, df_resid, statistic, _ = FROM_R["mixed"]["y ~ t * f + x + (1 | g)"]["tests"]["t"]
    assert f"treatment, F({df}, {df_resid:.1f}) = {statistic:.2f}" in ar.results_text(tests)
    assert "Type II" in ar.methods_text(tests) and "Satterthwaite" in ar.methods_text(tests)


def test_several_models_are_tested_in_order_of_size():
    fits = ar.fit_models(["count ~ x + t", "count ~ 1", "count ~ x"], DATA, family="poisson")
    sequence = ar.lrtest(fits)
    frame = sequence.to_frame()
    assert frame.index.to_list() == ["count ~ 1", "count ~ x", "count ~ x + t"]
    assert frame[["df", "statistic", "pvalue"]].to_numpy()[1:] == pytest.approx(
        np.array(list(FROM_R["sequence"].values()))
    )
    assert "“count ~ x + t” against “count ~ x”" in ar.results_text(sequence)
    with pytest.raises(ar.IncomparableModelsError, match="not nested"):
        ar.lrtest(ar.fit_models(["y ~ 1", "y ~ x", "y ~ t"], DATA))


def test_a_clustered_test_uses_the_clusters():
    data = sm.datasets.grunfeld.load_pandas().data
    options = {"cov_type": "cluster", "cov_kwds": {"groups": data.firm.factorize()[0]}}
    small, large = (
        smf.ols(formula, data).fit(**options)
        for formula in ("invest ~ value", "invest ~ value + capital")
    )
    test, expected = ar.ftest(small, large), large.f_test("capital = 0")
    assert (round(test.statistic, 2), test.df, test.df_resid) == (7.08, 1, 10)
    assert test.pvalue == pytest.approx(expected.pvalue)
    assert ar.term_tests(large).to_frame().loc["capital", "pvalue"] == pytest.approx(test.pvalue)
    assert "sum-of-squares" not in ar.methods_text(test)
    with pytest.raises(ar.UnsupportedModelError, match="ftest"):
        ar.lrtest(small, large)


def test_a_robust_test_finds_any_linear_restriction():
    small, large = ar.fit_models(
        ["count ~ I(x + z) + offset(z)", "count ~ x + z"],
        DATA,
        family="poisson",
        fit_options=CLUSTERED,
    ).values()
    expected = large.to_statsmodels().wald_test("z - x = 1", scalar=True).statistic
    assert ar.ftest(small, large).statistic == pytest.approx(expected, rel=1e-5)


def test_collinearity_is_that_of_the_predictors_and_not_of_their_products():
    additive, product = (ar.vif(fit(f"y ~ x {sign} z + t")).to_frame() for sign in "+*")
    assert product.sort_index().to_numpy() == pytest.approx(additive.sort_index().to_numpy())


@pytest.mark.parametrize("zi", ["~ 1", "~ a"])
def test_a_zero_part_that_has_vanished_leaves_the_plain_vifs(zi):
    rng = np.random.default_rng(1)
    a, noise = rng.normal(size=(2, 200))
    data = {"a": a, "b": a + noise, "y": rng.binomial(6, 0.4, 200)}
    plain, inflated = (
        ar.vif(ar.fit_models(["y ~ a + b"], data, family="poisson", zi=part)) for part in (None, zi)
    )
    assert np.allclose(inflated.vif, plain.vif, 1e-4)
