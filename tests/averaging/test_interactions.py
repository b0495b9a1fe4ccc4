"""Coefficients whose meaning depends on what else is in the model."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from support import reference

import aicreport as ar

FROM_R = reference("workflow")["interactions"]
VERBS = {"full": ar.modavg_shrink, "natural": ar.modavg}


def by_members(values):
    return {
        frozenset(name.split(":")): value
        for name, value in values.items()
        if "ntercept" not in name
    }


@pytest.mark.parametrize("searched", [True, False])
@pytest.mark.parametrize("kind", VERBS)
@pytest.mark.parametrize(("data_in_r", "option"), [("centred", "mean"), ("raw", "raw")])
def test_main_effects_are_those_of_r_with_centred_inputs(kind, data_in_r, option, searched, births):
    table = ar.dredge(smf.ols("bwt ~ lwt * smoke * age", births).fit())
    found = VERBS[kind](table if searched else ar.aictab(table), interactions=option).to_frame()
    for column in ("estimate", "se"):
        assert by_members(found[column]) == pytest.approx(
            by_members(FROM_R[data_in_r][kind][column])
        )


def test_a_factor_is_taken_at_its_share_of_each_level(births, engine):
    fits = [smf.ols(formula, births).fit() for formula in ("bwt ~ lwt + race", "bwt ~ race * lwt")]
    table = ar.aictab(fits)
    # The slope at the means of the dummies is the mean slope over the rows.
    slopes = {
        fit: (fit.predict(births.assign(lwt=births.lwt + 1)) - fit.predict(births)).mean()
        for fit in fits
    }
    expected = sum(
        weight * slopes[table[name]] for name, weight in zip(table, table.weight, strict=True)
    )
    average = ar.modavg(table, interactions="mean")
    assert average.to_frame().loc["lwt", "estimate"] == pytest.approx(expected)
    assert "mean" in " ".join(average.notes)


def test_coefficients_are_as_fitted_with_a_note_on_where_they_apply(births):
    result = smf.ols("bwt ~ lwt * C(smoke)", births).fit()
    average = ar.modavg([result])
    assert average.to_frame()["estimate"].to_dict() == pytest.approx(result.params.to_dict())
    assert "at lwt = 0" in " ".join(average.notes) and "at smoke = 0" in " ".join(average.notes)


def test_centring_changes_the_whole_table(births):
    centred = births.assign(lwt=births.lwt - births.lwt.mean(), age=births.age - births.age.mean())
    raw, expected = (ar.dredge(ar.fit_models(["bwt ~ lwt * age"], d)) for d in (births, centred))
    for verb in VERBS.values():
        assert verb(raw, interactions="mean").to_frame().to_numpy() == pytest.approx(
            verb(expected).to_frame().to_numpy()
        )


def test_a_full_average_reproduces_the_averaged_predictions(births):
    table = ar.dredge(ar.fit_models(["bwt ~ lwt * smoke"], births))
    beta = ar.modavg_shrink(table).to_frame()["estimate"]
    predicted = ar.modavg_pred(table, {"lwt": [100], "smoke": [1]}).to_frame()["estimate"].item()
    assert beta[["Intercept", "lwt", "smoke", "lwt:smoke"]] @ [1, 100, 1, 100] == pytest.approx(
        predicted
    )


@pytest.mark.parametrize("form", ["bs(lwt, df=3)", "center(lwt)", "I(lwt / 10)", "race:lwt"])
def test_a_predictor_in_another_form_does_not_count_as_zero(form, births):
    fits = ar.fit_models(["bwt ~ lwt + smoke", f"bwt ~ {form} + smoke + ht"], births)
    average = ar.modavg_shrink(fits)
    assert "lwt" not in average.to_frame().index and "another form" in " ".join(average.notes)
    assert "lwt" in ar.modavg(fits).to_frame().index
    with pytest.raises(ar.IncomparableModelsError, match="another form"):
        ar.modavg_shrink(fits, "lwt")


def test_importance_by_variable_joins_its_forms(births):
    formulas = {"a": "bwt ~ lwt", "b": "bwt ~ np.log(lwt) + smoke", "c": "bwt ~ smoke + smoke:age"}
    table = ar.aictab(ar.fit_models(formulas, births))
    a, b, c = table.to_frame()["weight"][["a", "b", "c"]]
    found = ar.importance(table, by="variable").to_frame()["weight"].to_dict()
    assert found == pytest.approx({"lwt": a + b, "smoke": b + c, "age": c})


def test_with_a_link_the_sd_of_the_response_is_not_used(births):
    result = smf.logit("low ~ lwt", births).fit(disp=0)
    found = ar.modavg([result], standardise="sd", exponentiate=True).to_frame()["estimate"].item()
    assert found == pytest.approx(np.exp(result.params["lwt"] * births.lwt.std()))
