"""Parts, scales, offsets and estimability in predictions and effects."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.special import expit
from statsmodels.discrete.truncated_model import HurdleCountModel
from support import load_data

import aicreport as ar

DATA = load_data("quantities.csv")
ROWS = pd.DataFrame({"x": [30.0, 70.0], "c": ["c1", "c2"]})


def fitted(formula, data=DATA, **options):
    return ar.fit_models({"m": formula}, data, **options)["m"]


def estimates(result):
    return result.to_frame()["estimate"].to_numpy()


@pytest.mark.parametrize(
    ("response", "back"),
    [
        ("log(y)", np.exp),
        ("log10(y + 1)", lambda z: 10**z - 1),
        ("log(y, 2)", lambda z: 2**z),
        ("log1p(y)", np.expm1),
        ("sqrt(y)", np.square),
        ("I(1 / y)", np.reciprocal),
        ("I(y^(1/3))", lambda z: z**3),
        ("I(-1 / y^0.5)", lambda z: z**-2),
        ("qlogis(y / 50)", lambda z: 50 * expit(z)),
        ("asin(sqrt(y / 50))", lambda z: 50 * np.sin(z) ** 2),
    ],
)
def test_the_original_scale_undoes_the_transformation(response, back):
    fit = fitted(f"{response} ~ x + c")
    plain, undone = ar.modavg_pred(fit, ROWS), ar.modavg_pred(fit, ROWS, scale="original")
    plain, frame = plain.to_frame(), undone.to_frame()
    np.testing.assert_allclose(frame["estimate"], back(plain["estimate"]))
    np.testing.assert_allclose(frame[["lower", "upper"]], np.sort(back(plain[["lower", "upper"]])))
    slope = (back(plain["estimate"] + 1e-6) - back(plain["estimate"] - 1e-6)) / 2e-6
    np.testing.assert_allclose(frame["se"], np.abs(slope) * plain["se"], 1e-6)
    assert "median of “y”" in undone.title


def test_the_original_scale_averages_different_transformations_and_searches():
    table = ar.aictab(ar.fit_models({"log": "log(y) ~ x", "root": "I(y^0.1) ~ x"}, DATA))
    each = {"log": np.exp(table["log"].predict(ROWS)), "root": table["root"].predict(ROWS) ** 10}
    expected = table.weight @ [each[name] for name in table]
    np.testing.assert_allclose(estimates(ar.modavg_pred(table, ROWS, scale="original")), expected)
    search = ar.dredge(smf.ols("np.log(y) ~ x + c", DATA).fit())
    expected = search.weight @ [np.exp(search[name].predict(ROWS)) for name in search]
    np.testing.assert_allclose(estimates(ar.modavg_pred(search, ROWS, scale="original")), expected)
    difference = estimates(ar.modavg_effect(search, ROWS, scale="original"))
    np.testing.assert_allclose(difference, expected[0] - expected[1])


@pytest.mark.parametrize("family", ["poisson", "truncated_poisson"])
def test_each_part_of_a_model_with_zeros(family):
    fit = fitted("count ~ x", family=family, zi="~ c")
    intercept, slope, zero, change = fit.params[
        ["Intercept", "x", "inflate_Intercept", "inflate_c[T.c2]"]
    ]
    counts = ar.modavg_pred(fit, ROWS, scale="link")
    np.testing.assert_allclose(estimates(counts), intercept + slope * ROWS["x"])
    assert "in the count part" in ar.results_text(counts)
    zeros = ar.modavg_pred(fit, along="c", part="zero")
    np.testing.assert_allclose(estimates(zeros), expit([zero, zero + change]))
    assert ("an extra zero" in zeros.title) == (family == "poisson")
    ratio = ar.modavg_effect(fit, {"c": ["c2", "c1"]}, part="zero", exponentiate=True)
    np.testing.assert_allclose(
        ratio.to_frame().iloc[0, :2], [np.exp(change), fit.bse["inflate_c[T.c2]"]]
    )


def test_a_model_without_the_part_has_no_zeros_and_one_dispersion():
    inflated = fitted("count ~ x", family="poisson", zi="~ c")
    table = ar.aictab({"plain": fitted("count ~ x", family="poisson"), "zi": inflated})
    own = estimates(ar.modavg_pred(inflated, ROWS, part="zero"))
    share = table.to_frame()["weight"]["zi"]
    np.testing.assert_allclose(estimates(ar.modavg_pred(table, ROWS, part="zero")), share * own)
    for random in ("", " + (1 | g)"):
        fits = {"one": fitted("y ~ x" + random), "two": fitted("y ~ x" + random, dispersion="~ s")}
        table = ar.aictab(fits)
        sds = {"one": np.sqrt(fits["one"].scale * (1 if random else 148 / 150))}
        sds["two"] = np.exp(fits["two"].params["dispersion_Intercept"])
        expected = table.weight @ [sds[name] for name in table]
        result = ar.modavg_pred(table, {"s": 0}, part="dispersion")
        np.testing.assert_allclose(estimates(result), expected, 1e-6)


def test_a_statsmodels_hurdle_gives_its_chance_of_a_zero():
    exog = sm.add_constant(DATA[["s"]])
    fit = HurdleCountModel(DATA["count"], exog).fit(disp=False)
    zeros = ar.modavg_pred(fit, {"const": [1, 1], "s": [0, 1]}, part="zero")
    np.testing.assert_allclose(
        estimates(zeros), (DATA["count"] == 0).groupby(DATA["s"]).mean(), 1e-6
    )


@pytest.mark.parametrize(
    ("family", "name", "surviving"),
    [
        ("weibull", "63rd percentile", np.exp(-1)),
        ("lognormal", "median", 0.5),
        ("loglogistic", "median", 0.5),
    ],
)
def test_a_survival_time_is_called_the_quantile_that_it_is(family, name, surviving):
    fit = fitted("Surv(time, status) ~ x", family=family)
    time = ar.modavg_pred(fit, {"x": 50})
    curve = ar.modavg_pred(fit, {"x": 50}, times=estimates(time))
    assert estimates(curve) == pytest.approx(surviving)
    assert name in time.title
    assert name in ar.results_text(time)
    assert "probability of survival" in curve.title


def test_survival_times_of_different_families_are_averaged_as_medians():
    fits = {
        name: fitted("Surv(time, status) ~ x", family=name) for name in ("weibull", "loglogistic")
    }
    table = ar.aictab(fits)
    times = {name: fit.predict({"x": [50]}).item() for name, fit in fits.items()}
    weibull = ar.modavg_pred(fits["weibull"], {"x": 50}, times=[times["weibull"] * 2])
    shape = np.log2(-np.log(estimates(weibull).item()))
    times["weibull"] *= np.log(2) ** (1 / shape)
    result = ar.modavg_pred(table, {"x": 50})
    np.testing.assert_allclose(estimates(result), table.weight @ [times[name] for name in table])
    assert "median" in result.title


def test_an_exposure_applies_to_a_model_that_has_it_as_a_predictor():
    formulas = {"offset": "count ~ x + offset(log(hours))", "free": "count ~ x + log(hours)"}
    table = ar.aictab(ar.fit_models(formulas, DATA, family="poisson"))
    rows = {"x": [50], "hours": [1]}
    expected = table.weight @ [table[name].predict(rows) for name in table]
    for shift in ({"exposure": 1}, {"offset": 0}):
        predicted = ar.modavg_pred(table, along={"x": [50]}, **shift)
        np.testing.assert_allclose(estimates(predicted), expected)
        means = ar.marginal_means(table, {"x": [50]}, **shift)
        np.testing.assert_allclose(estimates(means), expected)
    with pytest.raises(ar.AicReportError, match="an offset in some models and a predictor"):
        ar.modavg_pred(table, {"x": 50, "hours": 3}, exposure=1)


def test_a_coefficient_whose_offset_differs_is_not_averaged():
    formulas = ["count ~ x + log(hours) + offset(log(hours))", "count ~ x + log(hours) + s"]
    averaged = ar.modavg(ar.fit_models(formulas, DATA, family="poisson"))
    assert set(averaged.to_frame().dropna().index) == {"x", "s"}
    assert any("offsets" in note for note in averaged.notes)


@pytest.mark.filterwarnings("ignore::aicreport.AicReportWarning")
def test_an_effect_across_strata_is_refused():
    lung = ar.datasets.lung()
    own = smf.phreg("time ~ age", lung, status=lung["status"], strata=lung["sex"]).fit()
    for fit in (fitted("Surv(time, status) ~ age + strata(sex)", lung), own):
        with pytest.raises(ar.AicReportError, match="between strata cannot be estimated"):
            ar.modavg_effect(fit, by="sex", exponentiate=True)


@pytest.mark.filterwarnings("ignore::aicreport.AicReportWarning")
def test_what_is_constant_within_strata_has_no_effect_to_estimate():
    fit = fitted("Surv(time, status) ~ treated + x + strata(g)")
    with pytest.raises(ar.AicReportError, match="difference between strata"):
        ar.modavg_effect(fit, by="treated", exponentiate=True)
    ratio = ar.modavg_effect(fit, along={"x": [51]}, reference=50, exponentiate=True)
    assert estimates(ratio) == pytest.approx(np.exp(fit.params["x"]))


def test_a_lone_gee_needs_no_criterion():
    fit = smf.gee("y ~ c + x", "g", DATA).fit()
    frame = ar.contrasts(fit, "c", reference="c1", interval="wald").to_frame()
    expected = [fit.params["c[T.c2]"], fit.bse["c[T.c2]"], fit.pvalues["c[T.c2]"]]
    np.testing.assert_allclose(frame[["estimate", "se", "pvalue"]].iloc[0], expected, 1e-5)


def test_a_grouping_of_random_effects_is_not_an_axis():
    with pytest.raises(ar.AicReportError, match=r"predict\(conditional=True\)"):
        ar.modavg_pred(fitted("y ~ x + (1 | g)"), by="g")


@pytest.mark.filterwarnings("ignore::aicreport.AicReportWarning")
@pytest.mark.parametrize("family", ["gaussian", "gamma"])
def test_an_empty_cell_is_left_out_of_a_grid(family):
    gap = DATA[~((DATA["a"] == "a1") & (DATA["b"] == "b3"))]
    fit = fitted("y ~ a * b", gap, family=family)
    result = ar.modavg_pred(fit, along="b", by="a")
    np.testing.assert_allclose(estimates(result), gap.groupby(["a", "b"])["y"].mean())
    assert any("a = a1 and b = b3" in note for note in result.notes)
    assert len(ar.modavg_pred(ar.dredge(fit), along="b", by="a")) == 11
    with pytest.raises(ar.AicReportError, match="not identified"):
        ar.modavg_pred(fit, {"a": "a1", "b": "b3"})


@pytest.mark.parametrize("terms", ["a * b", "a:b", "0 + b:c + a", "c / b", "a * c * x + flag"])
def test_the_fitted_rows_are_predicted_as_fitted_under_any_coding(terms):
    data = DATA.assign(
        b=pd.Categorical(DATA["b"], ["b3", "b1", "b2"], ordered=True), flag=DATA["s"] == 1
    )
    for fit in (fitted(f"y ~ {terms}", data), smf.ols(f"y ~ {terms}", data).fit()):
        np.testing.assert_allclose(estimates(ar.modavg_pred(fit, data)), fit.fittedvalues)
