"""Families, options, standardising and groups."""

import functools
import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.othermod.betareg import BetaModel

import aicreport as ar
from aicreport.model.origin import Grouped, Standardising, Subgroup

F = sm.families
NEWTON = {"method": "newton", "disp": 0}


def fit(formula, data, **options):
    return ar.fit_models([formula], data, **options)[formula]


def predicted(result, new, **options):
    return ar.modavg_pred([result], new, **options).to_frame()["estimate"].to_numpy()


@pytest.mark.parametrize(
    ("build", "formula", "options", "fit_options"),
    [
        (smf.wls, "bwt ~ lwt * race", {"weights": np.arange(1, 190)}, {}),
        (smf.glm, "ftv + ptl ~ age", {"family": F.Binomial()}, {}),
        (smf.glm, "ftv ~ age", {"family": F.Poisson(), "exposure": np.arange(1, 190)}, {}),
        (smf.probit, "low ~ age + C(ftv > 0)", {}, {}),
        (smf.negativebinomial, "ftv ~ smoke", {}, NEWTON),
        (smf.mnlogit, "I(np.minimum(ftv, 2)) ~ age", {}, {}),
        (OrderedModel.from_formula, "ptl ~ smoke + race", {}, NEWTON),
        (BetaModel.from_formula, "I(bwt / 6000) ~ smoke", {}, {}),
        (smf.phreg, "bwt ~ race + age", {"status": "smoke", "strata": "ui"}, {}),
        (smf.conditional_logit, "low ~ 0 + smoke + ht", {"groups": "age"}, NEWTON),
        (smf.gee, "low ~ smoke", {"groups": "age", "family": F.Binomial()}, {}),
        (smf.ols, "bwt ~ lwt", {}, {"cov_type": "HC3"}),
        (functools.partial(smf.glm, family=F.Poisson()), "ftv ~ age", {}, {}),
        (lambda formula, data: smf.poisson(formula, data), "ftv ~ age + I(age**2)", {}, {}),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_model_gives_statsmodels_own_result(build, formula, options, fit_options, births):
    births = births[births.ftv + births.ptl > 0] if "+ ptl" in formula else births
    expected = build(formula, data=births, **options).fit(**fit_options)
    found = fit(formula, births, model=build, fit_options=fit_options, **options)
    assert type(found) is type(expected)
    assert found.model.exog_names == expected.model.exog_names
    np.testing.assert_allclose(found.params, expected.params, 1e-4, 1e-6)
    np.testing.assert_allclose(found.bse, expected.bse, 1e-3)
    assert str(found.summary())


def test_mixedlm_keeps_its_options_and_names():
    owls = ar.datasets.owls()
    options = {"groups": "nest", "re_formula": "~food"}
    expected = smf.mixedlm("calls ~ food", owls, **options).fit(reml=False)
    found = fit("calls ~ food", owls, model=smf.mixedlm, **options)
    assert list(found.params.index) == list(expected.params.index)
    assert found.llf == pytest.approx(expected.llf, abs=1e-3)


def test_a_result_predicts_and_pickles(births, engine):
    formula = "bwt ~ ns(lwt, 2) + factor(ftv) + log(age) + cr(age, df=3, constraints='center')"
    found = pickle.loads(pickle.dumps(fit(formula, births, standardise="2sd")))
    np.testing.assert_allclose(found.predict(births[:4]), found.fittedvalues[:4])
    np.testing.assert_allclose(predicted(found, births[:4]), found.fittedvalues[:4])


def test_a_result_has_its_terms(births):
    found = fit("bwt ~ ns(lwt, 2) + factor(ftv)", births)
    assert list(sm.stats.anova_lm(found).index[:2]) == ["factor(ftv)", "ns(lwt, 2)"]


@pytest.mark.parametrize(
    ("left", "options"),
    [
        ("bwt", {"weights": "ftv"}),
        ("low", {"family": "binomial", "fit_options": {"cov_type": "HC0"}}),
        ("cbind(ftv, 6 - ftv)", {"family": "binomial", "link": "probit"}),
        ("ftv", {"family": "negative_binomial", "exposure": "age"}),
        ("bwt", {"family": "gamma", "weights": "ftv"}),
        ("ptl", {"family": "ordinal"}),
        ("Surv(bwt, smoke)", {}),
    ],
)
def test_a_set_equals_its_models_fitted_one_by_one(left, options, births):
    sides = [
        "1", "lwt + race", "race * lwt + I(lwt^2)", "lwt + I(2 * lwt)", "factor(ptl == 3) + age",
        "C(race, Diff)", "0 + C(race, Diff)",
    ]  # fmt: skip
    formulas = [f"{left} ~ {side}" for side in sides if not (left == "ptl" and "ptl" in side)]
    for formula, result in ar.fit_models(formulas, births, **options).items():
        found, alone = ar.as_fit(result), ar.as_fit(fit(formula, births, **options))
        assert (found.k, found.notes) == (alone.k, alone.notes)
        assert found.loglik == pytest.approx(alone.loglik, abs=1e-6)
        np.testing.assert_allclose(
            found.estimates.coefficients, alone.estimates.coefficients, 1e-4, 1e-6
        )
        np.testing.assert_allclose(found.estimates.se, alone.estimates.se, 1e-4)


@pytest.mark.parametrize("family", ["gaussian", "poisson", "negative_binomial"])
def test_an_aliased_column_leaves_robust_errors_unchanged(family, births):
    options = {"family": family, "fit_options": {"cov_type": "HC0"}}
    found = fit("ftv ~ age + lwt + I(2 * lwt)", births, **options)
    expected = fit("ftv ~ age + lwt", births, **options)
    assert found.bse["age"] == pytest.approx(expected.bse["age"])


def test_family_and_zero_part_by_model_name():
    salamanders = ar.datasets.salamanders()
    fits = ar.fit_models(
        dict.fromkeys("abc", "count ~ mined"),
        salamanders,
        family={"a": "Poisson", "b": "Negative Binomial", "c": F.Poisson()},
        zi={"c": "~ ."},
    )
    assert [ar.as_fit(each).k for each in fits.values()] == [2, 3, 4]
    assert fits["c"].llf == pytest.approx(
        fit("count ~ mined | mined", salamanders, family="poisson").llf
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"family": "poison"}, "Unknown family 'poison'"),
        ({"family": "quasipoisson"}, "c_hat="),
        ({"family": "poisson", "link": "logit"}, "takes the links"),
        ({"family": "poisson", "model": smf.logit}, "disagree"),
        ({"family": {"other": "poisson"}}, "names 'other'"),
        ({"family": F.Poisson(), "model": smf.ols}, "takes no family="),
        ({"weights": "lwt", "model": smf.ols}, "takes no weights="),
        ({"weights": "lwt", "model": smf.phreg}, "takes no weights="),
        ({"offset": "lwt", "model": smf.ols}, "takes no offset="),
        ({"familly": "poisson"}, "takes no familly="),
        ({"fit_options": {"cov_typ": "HC3"}}, "takes no cov_typ="),
        ({"model": smf.phreg, "status": "ptl"}, "status= holds '2', '3'"),
        ({"q": 0.3}, "takes no q="),
        ({"reml": True, "family": "gamma"}, "REML is for Gaussian"),
        ({"weights": np.arange(189) - 1}, "weights= holds '-1'"),
        ({"exposure": "ptl", "family": "poisson"}, "exposure= holds '0'"),
        ({"zi": "~ 1"}, "a Gaussian model has no zero part"),
        ({"standardise": "z"}, "Unknown standardise"),
        ({"by": "Race"}, "Did you mean 'race'"),
    ],
)
def test_an_option_that_cannot_be_followed_is_refused(options, message, births):
    with pytest.raises(ar.AicReportError, match=message):
        fit("ftv ~ age", births, **options)


def test_an_offset_is_worked_out_for_new_data():
    ships = ar.datasets.ships()
    found = fit("incidents ~ type + offset(log(service / 12))", ships, family="poisson")
    np.testing.assert_allclose(predicted(found, ships[:3]), found.fittedvalues[:3])


def test_clusters_lose_the_rows_that_the_data_lose(births):
    gappy = births.assign(lwt=births.lwt.mask(births.index < 5))
    robust = {"cov_type": "cluster", "cov_kwds": {"groups": births.age}}
    with pytest.warns(ar.AicReportWarning, match="5 of 189 rows .* in 'lwt'"):
        found = fit("bwt ~ lwt", gappy, fit_options=robust)
    expected = smf.ols("bwt ~ lwt", births[5:]).fit(
        **robust | {"cov_kwds": {"groups": births.age[5:]}}
    )
    np.testing.assert_allclose(found.bse, expected.bse)
    origin = ar.as_fit(found).origin
    assert (origin.rows_given, origin.rows_left_out, origin.incomplete) == (189, 5, ("lwt",))


def test_hard_units_are_fitted_as_centred_ones_are():
    rng = np.random.default_rng(4)
    plain = pd.DataFrame(rng.normal(size=(80, 2)) * 300, columns=["north", "east"])
    plain["year"], plain["y"] = rng.integers(-10, 10, 80), rng.gamma(2, 3, 80)
    raw = plain.assign(north=plain.north + 5.2e6, east=plain.east + 4.8e5, year=plain.year + 2005)
    formulas = ["y ~ north * east", "y ~ year + I(year^2) + I(year^3)"]
    for family in ("gaussian", F.Gamma()):
        found, expected = (ar.fit_models(formulas, d, family=family) for d in (raw, plain))
        for formula in formulas:
            ours, centred = ar.as_fit(found[formula]), ar.as_fit(expected[formula])
            assert (ours.k, ours.loglik) == (5, pytest.approx(centred.loglik, abs=1e-4))


@pytest.mark.parametrize(("choice", "sds"), [("sd", 1), ("2sd", 2)])
def test_standardising_is_gelmans(choice, sds, births):
    births = births.assign(seen=np.where(births.ftv > 0, "yes", "no"))

    def z(values):
        return (values - values.mean()) / (sds * values.std())

    by_hand = births.assign(
        a=z(births.age), w=z(np.log(births.lwt)), s=births.smoke - births.smoke.mean(),
        v=(births.ftv > 0) - (births.ftv > 0).mean(),
    )  # fmt: skip
    expected = smf.logit("low ~ race + v + a + I(a**2) + w * s", by_hand).fit(disp=0)
    formula = "low ~ race + seen + age + I(age^2) + log(lwt) * smoke"
    found = fit(formula, births, family="binomial", standardise=choice)
    np.testing.assert_allclose(found.params, expected.params, 1e-6)
    assert list(found.params.index[3:6]) == ["seen[T.yes]", "age", "I(age ** 2)"]
    np.testing.assert_allclose(predicted(found, births[:2]), expected.predict()[:2], 1e-6)

    origin = ar.as_fit(found).origin
    scalings = {each.input.name: each for each in origin.scalings}
    assert origin.standardising is Standardising(choice)
    assert {k: v.binary for k, v in scalings.items()} == {
        "seen": True, "age": False, "log(lwt)": False, "smoke": True,
    }  # fmt: skip
    assert scalings["age"][1:3] == pytest.approx((births.age.mean(), sds * births.age.std()))


def test_gammas_inverse_link_is_fitted_where_plain_scoring_leaves_its_range():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        data = pd.DataFrame({"x": rng.normal(size=60)})
        data["y"] = rng.gamma(2, np.exp(data.x) / 2)
        found = fit("y ~ x", data, model=smf.glm, family=F.Gamma())
        means = found.fittedvalues.to_numpy()
        assert means.min() > 0
        # With the canonical link, the residuals at the maximum are orthogonal to the design.
        np.testing.assert_allclose(found.model.exog.T @ (data.y - means), 0, atol=1e-4)


def test_zi_is_never_taken_for_a_beta_models_precision(births):
    assert "dispersion_lwt" in fit("bwt / 6000 ~ smoke | lwt", births, family="beta").params
    zeros = fit("bwt * (1 - ui) / 6000 ~ smoke", births, family="beta", zi="~ lwt")
    assert "inflate_lwt" in zeros.params and zeros.df_modelwc == 5
    # Zeros and positive values are fitted apart, so the log-likelihoods add up.
    formula = "bwt * (1 - ui) / 6000 ~ smoke + (1 | race)"
    inflated = ar.as_fit(fit(formula, births, family="beta", zi="~ 1")).loglik
    positive = ar.as_fit(fit(formula, births[births.ui == 0], family="beta")).loglik
    assert inflated == pytest.approx(
        positive + smf.logit("ui ~ 1", births).fit(disp=0).llf, abs=1e-4
    )


def test_an_offset_is_not_standardised(births):
    formula = "ftv ~ age + offset(log(age))"
    raw, standard = (fit(formula, births, family="poisson", standardise=s) for s in (None, "sd"))
    assert standard.llf == pytest.approx(raw.llf)


def test_by_fits_each_group_on_its_own(births):
    births = births.assign(race=pd.Categorical(births.race, ["white", "unseen", "other", "black"]))
    births.loc[0, "race"] = np.nan
    formulas = {"one": "bwt ~ lwt", "all": "bwt ~ . - low - ht - ptl"}
    with pytest.warns(ar.AicReportWarning, match="1 of 189 rows .* in 'race'"):
        fits = ar.fit_models(formulas, births, by="race", weights="age", standardise="sd")
    assert isinstance(fits, Grouped) and list(fits) == ["white", "other", "black"]
    rows = births[births.race == "other"].drop(columns="race")
    for name, expected in ar.fit_models(formulas, rows, weights="age", standardise="sd").items():
        pd.testing.assert_series_equal(fits["other"][name].params, expected.params)
    assert ar.as_fit(fits["other"]["one"]).origin.subgroup == Subgroup(("race",), ("other",))


def test_by_several_columns_and_a_group_that_fails(births):
    assert list(ar.fit_models("bwt ~ 1", births, by=["low", "ui"])) == [
        (0, 0),
        (0, 1),
        (1, 0),
        (1, 1),
    ]
    with pytest.raises(ar.AicReportError, match="Where ptl is 3: Model 'bwt ~ 1'"):
        ar.fit_models("bwt ~ 1", births, by="ptl")


def test_negative_binomial_weights_are_those_of_glm_nb(data):
    """From MASS::glm.nb(over ~ x + z, weights = freq)."""
    options = {"family": {"p": "poisson", "nb": "negative_binomial"}, "weights": "freq"}
    fits = ar.fit_models(dict.fromkeys(["p", "nb"], "over ~ x + z"), data, **options)
    fit = ar.as_fit(fits["nb"])
    assert (fit.loglik, fits["nb"].llf) == pytest.approx((-623.6841461,) * 2)
    assert (fit.k, fit.nobs, ar.lrtest(fits).df) == (4, 120, 1)
    assert fits["nb"].params.iloc[:3].to_list() == pytest.approx([1.372984, 0.5982965, -0.2373289])

    repeated = data.loc[data.index.repeat(data.freq)]
    expected = ar.dredge(ar.fit_models("over ~ x + z", repeated, family="negative_binomial"))
    table, shown = ar.dredge(fits["nb"]), ["loglik", "deviance_explained"]
    for found in (table, ar.aictab(table)):
        assert found.to_frame(columns=shown).to_numpy() == pytest.approx(
            expected.to_frame(columns=shown).to_numpy(), abs=1e-6
        )
    assert ar.modavg([fit]).to_frame()["se"].to_list() == pytest.approx(expected["x + z"].bse[:3])
    twice = table.ranking.models.replica(table.positions[0]).fit(np.full((1, 120), 2.0))
    assert twice.loglik[0] == pytest.approx(2 * fit.loglik)


def test_tests_and_vifs_of_groups_are_panels(births):
    formulas = {"small": "bwt ~ lwt", "large": "bwt ~ lwt + age"}
    grouped = ar.fit_models(formulas, births, by="race")
    alone = ar.fit_models(formulas, births[births["race"] == "white"])
    for verb in (ar.lrtest, ar.ftest, lambda fits: ar.fictab(fits, "lwt")):
        found = verb(grouped)
        assert str(dict(found.items())["white"].to_frame()) == str(verb(alone).to_frame())
        assert "white" in str(found) and str(ar.methods_text(found)) and str(ar.results_text(found))
    assert "white" in str(ar.vif(ar.fit_models(formulas["large"], births, by="race")))


@pytest.mark.parametrize(("response", "family"), [("share", "beta"), ("grade", "ordinal")])
def test_results_and_averages_of_transformed_terms_pickle(response, family, data):
    (result,) = ar.fit_models([f"{response} ~ x + log(w)"], data, family=family).values()
    table = ar.dredge(result)
    for each in (result, table["log(w)"]):
        again = pickle.loads(pickle.dumps(each))
        assert np.allclose(again.predict(data), each.predict(data))
    for each in (
        ar.modavg(table),
        ar.modavg_pred(table, along="w"),
        ar.fictab([fit("y ~ log(w)", data)], "log(w)"),
    ):
        assert pickle.loads(pickle.dumps(each)).to_frame().equals(each.to_frame())
