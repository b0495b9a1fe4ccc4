"""However data are held, they give what clean pandas data give, as data and as newdata."""

import copy

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import aicreport as ar

BIRTHS = ar.datasets.birthwt()
CLEAN = BIRTHS.assign(smoke=BIRTHS.smoke == 1, race=BIRTHS.race.astype(object))
FORMULAS = ["low ~ lwt + I(lwt * lwt) + smoke", "low ~ log(lwt) + race + C(ui) + smoke"]


def arrow(frame):
    return pytest.importorskip("pyarrow").table(frame).to_pandas(types_mapper=pd.ArrowDtype)


FORMS = {
    "polars": lambda d: pytest.importorskip("polars").DataFrame(d.to_dict("list")),
    "nullable": lambda d: d.convert_dtypes(),
    "pyarrow": arrow,
    "objects": lambda d: d.astype(object),
    "small": lambda d: d.astype({"lwt": "uint8", "ui": "int8"}),
    "categorical": lambda d: d.astype({"race": "category", "ui": "category"}),
    "duplicate index": lambda d: d.set_axis(np.arange(len(d)) % 2),
    "dict": lambda d: d.to_dict("list"),
}


def table_of(data):
    return ar.aictab(ar.fit_models(FORMULAS, data, family="binomial"))


@pytest.mark.parametrize("form", FORMS)
def test_data_and_newdata(form):
    data, new = FORMS[form](CLEAN), FORMS[form](CLEAN[:4])
    before = copy.deepcopy(data)
    found, expected = table_of(data), table_of(CLEAN)
    pd.testing.assert_frame_equal(found.to_frame(), expected.to_frame())
    pd.testing.assert_frame_equal(ar.modavg(found).to_frame(), ar.modavg(expected).to_frame())
    right = ar.modavg_pred(expected, CLEAN[:4]).to_frame()["estimate"]
    for table, rows in ((found, new), (found, CLEAN[:4]), (expected, new)):
        np.testing.assert_allclose(ar.modavg_pred(table, rows).to_frame()["estimate"], right)
    assert data == before if form == "dict" else data.equals(before)


@pytest.mark.parametrize("form", FORMS)
def test_newdata_for_the_users_own_fit(form, engine):
    own = smf.ols("bwt ~ I(lwt * lwt) + race + C(ui) + smoke", CLEAN).fit()
    found = ar.modavg_pred([own], FORMS[form](CLEAN[:4])).to_frame()["estimate"]
    np.testing.assert_allclose(found, own.fittedvalues[:4])


@pytest.mark.parametrize("form", ["nullable", "categorical", "duplicate index"])
def test_the_users_own_fit_to_such_data(form, engine):
    if (form, engine) == ("nullable", "patsy"):
        pytest.skip("patsy cannot fit a factor of nullable integers")
    data = FORMS[form](CLEAN.assign(smoke=BIRTHS.smoke))
    own = smf.ols("bwt ~ np.log(lwt) + C(race) + C(ui) * smoke", data).fit()
    for new in (data[:4], BIRTHS[:4]):
        found = ar.modavg_pred([own], new).to_frame()["estimate"]
        np.testing.assert_allclose(found, own.fittedvalues[:4])


def test_missing_values_in_nullable_columns():
    gappy = CLEAN.convert_dtypes()
    gappy.loc[0, "smoke"] = gappy.loc[1, "race"] = gappy.loc[2, "lwt"] = pd.NA
    with pytest.warns(ar.AicReportWarning, match="3 of 189"):
        found = table_of(gappy)
    pd.testing.assert_frame_equal(
        ar.modavg(found).to_frame(), ar.modavg(table_of(CLEAN[3:])).to_frame()
    )


@pytest.mark.filterwarnings("error")
def test_empty_rows_are_no_observations():
    assert ar.fit_models(FORMULAS, BIRTHS.reindex(range(195)))[FORMULAS[0]].nobs == 189


@pytest.mark.parametrize("options", [{"family": "binomial"}, {"model": smf.logit}])
@pytest.mark.parametrize("levels", [(False, True), ("no", "yes"), ("no", "Yes"), (1, 2)])
def test_the_second_level_is_modelled(levels, options):
    data = BIRTHS.assign(low=[levels[each] for each in BIRTHS.low])
    (result,) = ar.fit_models("low ~ lwt + smoke", data, **options).values()
    assert np.exp(result.params["smoke"]) == pytest.approx(1.97, abs=0.005)  # R
    assert ar.as_fit(result).response.outcome == str(levels[1])


@pytest.mark.parametrize(
    ("change", "family", "message"),
    [
        ({"low": BIRTHS.race}, "binomial", "'low' holds 'black', 'other', 'white', but a binary"),
        ({"low": BIRTHS.race}, "ordinal", "order of 'black'.* is not known"),
        ({"low": BIRTHS.race}, "gaussian", "'low' holds 'black'.*not numbers"),
        ({}, "beta", "'low' holds '0'"),
        (
            {"lwt": BIRTHS.lwt.astype(object).mask(BIRTHS.index == 7, "?")},
            None,
            "'lwt'.*also '\\?'",
        ),
        ({"lwt": BIRTHS.ftv.astype(str).mask(BIRTHS.index == 7, "n/a")}, None, "'lwt'.*also 'n/a'"),
        ({"lwt": BIRTHS.lwt.astype(str)}, None, "'lwt' holds numbers as text"),
        ({"lwt": BIRTHS.lwt.mask(BIRTHS.index == 7, np.inf)}, None, "'lwt' is inf, in row '7'"),
        ({"lwt": pd.date_range("2020", periods=189)}, None, "'lwt' holds datetime"),
    ],
)
def test_an_ambiguous_column_is_named_with_its_value(change, family, message):
    with pytest.raises(ar.AicReportError, match=message):
        ar.fit_models("low ~ lwt", BIRTHS.assign(**change), family=family)


def test_labels_that_look_like_numbers_stay_a_factor():
    visits = BIRTHS.assign(ftv=BIRTHS.ftv.clip(upper=2).astype(str).replace("2", "2+"))
    assert ar.as_fit(ar.fit_models("bwt ~ ftv", visits)["bwt ~ ftv"]).k == 4


def test_levels_that_differ_only_in_case_get_a_warning():
    with pytest.warns(ar.AicReportWarning, match="'White' and 'white'"):
        ar.fit_models("bwt ~ race", CLEAN.assign(race=CLEAN.race.mask(CLEAN.index == 3, "White")))


@pytest.mark.parametrize("own", [False, True])
def test_an_exposure_is_found_under_a_duplicate_index(own):
    data = BIRTHS.assign(effort=BIRTHS.lwt / 100).set_axis(np.arange(189) % 7)
    if own:
        result = smf.poisson("ftv ~ age", data, exposure=data.effort).fit(disp=0)
    else:
        (result,) = ar.fit_models("ftv ~ age", data, model=smf.poisson, exposure="effort").values()
    found = ar.modavg_pred([result], data[:9]).to_frame()["estimate"]
    np.testing.assert_allclose(found, result.predict()[:9])


@pytest.mark.parametrize("own", [False, True])
def test_the_users_own_scale_is_not_taken_for_the_engines(own, engine):
    def scale(values):
        return (values - values.mean()) / values.std()

    formula = "bwt ~ scale(lwt)"
    fits = [smf.ols(formula, BIRTHS).fit()] if own else ar.fit_models(formula, BIRTHS)
    with pytest.raises(ar.AicReportError, match=r"scale\(lwt\).* depends on the other rows"):
        ar.modavg_pred(fits, BIRTHS[:3])


def test_rs_summaries_remember_the_fitted_rows():
    formula = (
        "bwt ~ I(lwt - mean(lwt)) + poly(age, 2) + cut(ftv, 2) + relevel(factor(race), 'white') "
        "+ as.numeric(factor(ptl)) + interaction(ht, smoke) + factor(ui, 0:1, c('no', 'yes'))"
    )
    (result,) = ar.fit_models(formula, BIRTHS).values()
    new = BIRTHS[:1].astype({"ht": float}).assign(race="Black ")
    found = ar.modavg_pred([result], new).to_frame()["estimate"]
    np.testing.assert_allclose(found, result.fittedvalues[:1])


@pytest.mark.parametrize(
    "held",
    [
        lambda x: (x / 2.2).astype(object),
        lambda x: x.astype(object),
        lambda x: (x / 50).round(1).astype(str).mask(x.index == 3, "n/a"),
    ],
)
def test_a_measurement_that_statsmodels_made_a_factor_is_refused(held, births, engine):
    births["lwt"] = held(births["lwt"])
    with pytest.raises(ar.AicReportError, match="column 'lwt'.*to_numeric"):
        ar.aictab([smf.ols("bwt ~ lwt", births).fit()])
    assert ar.as_fit(smf.ols("bwt ~ C(lwt)", births).fit()).k == births["lwt"].nunique() + 1


def test_numbered_groups_may_be_text(data):
    data["plot"] = [f"{at // 8}.{at % 8 // 4 + 1}" for at in range(120)]
    data["pair"] = (data.index // 2).astype(str)
    assert [ar.as_fit(smf.ols(f"y ~ {g}", data).fit()).k for g in ("plot", "pair")] == [31, 61]


def test_a_gee_that_did_bitwise_arithmetic_is_refused(births):
    with pytest.raises(ar.AicReportError, match="bitwise OR"):
        ar.aictab([smf.gee("bwt ~ age + (1 | ftv)", "race", births).fit()], criterion="QIC")
