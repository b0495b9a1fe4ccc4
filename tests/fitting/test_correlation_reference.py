"""Correlated errors against nlme, ape, phylolm and MuMIn, on their own example data."""

import numpy as np
import pytest
from support import REFERENCE, load_data, reference

import aicreport as ar

R = reference("correlation/fits")
OVARY, ORTHODONT, WHEAT, RATS = (
    load_data(f"correlation/{name}.csv") for name in ("ovary", "orthodont", "wheat", "rats")
)
GAPPY, CYCLE, GROWTH = OVARY[OVARY.kept], "follicles ~ s + c", "distance ~ age * Sex"
PLOTS, MARES = ["latitude", "longitude"], ar.cor_ar1(group="Mare")
CASES = {
    "independent": (CYCLE, OVARY, None, {}),
    "ar1": (CYCLE, OVARY, MARES, {}),
    "one_series": (CYCLE, OVARY, ar.cor_ar1(), {}),
    "gaps": (CYCLE, GAPPY.sample(frac=1, random_state=1), ar.cor_ar1(time="day", group="Mare"), {}),
    "car1": (CYCLE, OVARY, ar.cor_ar1(time="Time", group="Mare"), {}),
    "weights": (CYCLE, OVARY, MARES, {"weights": "w"}),
    "ar2": (CYCLE, OVARY, ar.cor_arma(2, 0, group="Mare"), {}),
    "ma2": (CYCLE, OVARY[::-1], ar.cor_arma(0, 2, time="day", group="Mare"), {}),
    "arma": (CYCLE, OVARY, ar.cor_arma(1, 1, group="Mare"), {}),
    "arma_gaps": (CYCLE, GAPPY[::-1], ar.cor_arma(2, 1, time="day", group="Mare"), {}),
    "mixed_ar1": (f"{CYCLE} + (1|Mare)", OVARY, ar.cor_ar1(), {}),
    "mixed_arma": (f"{CYCLE} + (s||Mare)", OVARY, ar.cor_arma(1, 1), {}),
    "by_sex": (GROWTH, ORTHODONT, None, {"dispersion": "~ Sex"}),
    "ar1_by_sex": (
        GROWTH,
        ORTHODONT,
        ar.cor_ar1(time="visit", group="Subject"),
        {"dispersion": "~ Sex"},
    ),
    "mixed_by_sex": (f"{GROWTH} + (1|Subject)", ORTHODONT, None, {"dispersion": "~ Sex"}),
    "everything": (
        f"{GROWTH} + (1|Subject)",
        ORTHODONT,
        ar.cor_ar1(time="visit"),
        {"dispersion": "~ age"},
    ),
    "slopes": ("weight ~ Time * Diet + (Time|Rat)", RATS, ar.cor_ar1(time="Time"), {}),
    "nested": ("weight ~ Time + (1|Diet/Rat)", RATS, ar.cor_ar1(time="Time"), {}),
    "exponential": ("yield ~ Block", WHEAT, ar.cor_spatial(PLOTS), {}),
    "gaussian": ("yield ~ Block", WHEAT, ar.cor_spatial(PLOTS, kind="gaussian", nugget=True), {}),
    "spherical": (
        "yield ~ variety - 1",
        WHEAT,
        ar.cor_spatial(PLOTS, kind="spherical", nugget=True),
        {},
    ),
    "mixed_spatial": (
        "yield ~ latitude + (1|Block)",
        WHEAT,
        ar.cor_spatial(PLOTS, nugget=True),
        {},
    ),
}
# Without a correlation, ML fits have glmmTMB's standard errors.
CHECKED = [(n, m) for n in CASES for m in ("ML", "REML") if m == "REML" or CASES[n][2]]
CHECKED.remove(("spherical", "REML"))


def fitted(case, method="ML"):
    formula, data, correlation, options = CASES[case]
    return ar.fit_models(
        [formula], data, correlation=correlation, reml=method == "REML", **options
    )[formula]


def assert_equals_r(fit, expected):
    of_mean = ~fit.params.index.str.startswith("dispersion_")
    order, theirs = np.argsort(fit.params[of_mean].to_numpy()), np.argsort(expected["coef"])
    se = np.array(expected["se"])[theirs]
    assert fit.df_modelwc == expected["k"]
    assert fit.llf == pytest.approx(expected["loglik"], abs=2e-5)
    assert np.all(
        np.abs(fit.params[of_mean].to_numpy()[order] - np.sort(expected["coef"])) < 2e-3 * se
    )
    np.testing.assert_allclose(fit.bse[of_mean].to_numpy()[order], se, rtol=2e-3)


@pytest.mark.parametrize(("case", "method"), CHECKED)
def test_fits_equal_nlme(case, method):
    fit, expected = fitted(case, method), R[method][case]
    assert_equals_r(fit, expected)
    if "dispersion" not in CASES[case][3]:
        assert fit.sigma == pytest.approx(expected["sigma"], rel=2e-3)
    if "normalised" in expected:
        for kind in ("normalised", "quantile"):
            np.testing.assert_allclose(fit.residuals(kind), expected["normalised"], atol=1e-3)
    if "p" in expected:
        np.testing.assert_allclose(fit.pvalues, expected["p"], rtol=1e-2)


def test_a_range_that_runs_off_reaches_its_limit():
    assert fitted("spherical", "REML").llf == pytest.approx(
        R["REML"]["spherical"]["loglik"], abs=1e-4
    )


@pytest.mark.parametrize("method", ["ML", "REML"])
@pytest.mark.parametrize(
    "case", ["ar1", "car1", "mixed_ar1", "ar1_by_sex", "exponential", "gaussian"]
)
def test_the_correlations_intervals_equal_nlme(case, method):
    expected = R[method][case]["correlation"]
    ours = fitted(case, method).variance_components().tail(len(expected))
    np.testing.assert_allclose(ours, expected, rtol=1e-2)


@pytest.mark.parametrize("case", ["ar2", "ma2", "arma", "arma_gaps"])
def test_arma_coefficients_have_the_signs_of_nlme(case):
    expected = [row[0] for row in R["ML"][case]["correlation"]]
    np.testing.assert_allclose(
        fitted(case).variance_components()["estimate"][1:], expected, atol=2e-3
    )


def tree(name):
    pytest.importorskip("Bio")
    return (REFERENCE / "correlation" / f"{name}.nwk").read_text()


@pytest.mark.parametrize("kind", R["flowers"])
@pytest.mark.parametrize(("name", "formula"), [("flowers", "size ~ 1"), ("traits", "y ~ a + b")])
def test_fits_equal_phylolm(name, formula, kind):
    errors, expected = ar.cor_phylo(tree(name), species="species", kind=kind), R[name][kind]
    fit = ar.fit_models([formula], load_data(f"correlation/{name}.csv"), correlation=errors)[
        formula
    ]
    assert_equals_r(fit, expected)
    if "parameter" in expected:
        assert fit.components()[-1].value == pytest.approx(
            expected["parameter"], rel=5e-3, abs=1e-6
        )


@pytest.mark.parametrize("peer", R["searches"])
def test_searches_and_averages_equal_mumin(peer):
    if peer == "phylolm":
        errors = ar.cor_phylo(tree("traits"), species="species", kind="lambda")
        fits = ar.fit_models(
            ["y ~ a + b + c"], load_data("correlation/traits.csv"), correlation=errors
        )
    else:
        formula = f"{CYCLE} + Time" + " + (1|Mare)" * (peer == "lme")
        fits = ar.fit_models([formula], OVARY, correlation=MARES)
    table, expected = ar.dredge(fits), R["searches"][peer]
    np.testing.assert_allclose(table.to_frame()["AICc"], expected["aicc"], atol=1e-4)
    assert table.to_frame()["K"].tolist() == expected["k"]
    average = ar.modavg_shrink(table).to_frame().loc[[t.strip("()") for t in expected["terms"]]]
    np.testing.assert_allclose(average["estimate"], expected["coef"], rtol=1e-3)
    np.testing.assert_allclose(average["se"], expected["se"], rtol=1e-3)
