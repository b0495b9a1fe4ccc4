"""What the methods and results say, checked against the fits themselves."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats
from support import AWKWARD
from zoo import ZOO

import aicreport as ar

RAW = re.compile(r"\[T\.|\b[IC]\(|\*\*|np\.|inflate_")
BLEMISH = re.compile(
    r"  | [,.;)]|\( |,[,.]|\b(nan|inf|None)\b|signific|\bcaus(e|ed|es)\b|\bheld it\b"
)


def methods(*results, **options):
    return str(ar.methods_text(*results, **options))


def results(*given, **options):
    return str(ar.results_text(*given, **options))


@pytest.fixture(scope="module")
def owls():
    formula = "calls ~ food * parent + arrival + I(arrival^2) + offset(log(brood)) + (1|nest)"
    fits = ar.fit_models([formula], ar.datasets.owls(), family="negative_binomial")
    labels = {
        "calls": "Begging", "brood": "nestlings", "nest": "Box", "arrival": "Hour (h)",
        "food": ("Diet", {"Satiated": "fed", "Deprived": "hungry"}), "parent": "Adult",
    }  # fmt: skip
    return ar.dredge(fits[formula], labels=labels)


def test_labels_reach_every_table_and_sentence(owls):
    made = [
        owls, owls.style(columns=["+terms", "+formula"]), ar.modavg(owls), ar.importance(owls),
        ar.coef_table(owls), ar.modavg_pred(owls, along="arrival", by="food"), ar.evidence(owls),
        ar.modavg_effect(owls, along="arrival", reference=24, exponentiate=True),
    ]  # fmt: skip
    text = ar.report(*made, figures=False).to_markdown()
    assert not re.findall(r".{,40}\b(?:calls|brood|nest|arrival|food|parent|Satiated)\b", text)
    assert "Diet: fed × Adult: Male" in text and "Hour (h)²" in text and "“Diet: hungry”" in text
    assert "food[T.Satiated]" in made[2].to_frame().index


def test_names_are_readable_without_labels(births):
    table = ar.aictab(ar.fit_models(["bwt ~ race * lwt + I(age**2)", "bwt ~ np.log(lwt)"], births))
    made = [table, ar.modavg(table), ar.importance(table), ar.coef_table(table)]
    text = str(ar.report(*made, figures=False))
    assert not RAW.search(text) and "race: white × lwt" in text and "age²" in text


def test_models_that_differ_only_in_coding_keep_different_names(births):
    text = str(ar.aictab(ar.fit_models(["bwt ~ ftv", "bwt ~ C(ftv)"], births)))
    assert "bwt ~ ftv (categorical)" in text


@pytest.mark.parametrize("label", AWKWARD[:3])
def test_labels_stay_text(label, births):
    table = ar.aictab(ar.fit_models(["bwt ~ lwt"], births), labels={"bwt": label, "lwt": label})
    page = ar.report(table, ar.modavg(table), figures=False).to_html()
    assert "<script>" not in page and "<b>" not in page and label in methods(table)


def test_methods_give_what_a_mixed_model_needs(owls):
    text = methods(owls, ar.modavg(owls), ar.modavg_pred(owls, by="food"))
    for fact in [
        "negative binomial mixed models of Begging", "log link", "log(nestlings) as an offset",
        "random intercept for Box (27 groups)", "Laplace", "Diet × Adult", "599 observations",
        "conditional average", "contrasts of predictions", "typical group", "on the log scale",
    ]:  # fmt: skip
        assert fact in text


def test_methods_give_the_outcome_the_scaling_and_the_rows_left_out(births):
    births = births.assign(
        low=births.low.map({0: "no", 1: "yes"}), lwt=births.lwt.mask(births.age > 35)
    )
    with pytest.warns(ar.AicReportWarning):
        fits = ar.fit_models(
            {"m": "low ~ lwt + smoke"}, births, family="binomial", standardise="2sd"
        )
    text, lost = methods(fits), births.lwt.isna().sum()
    for fact in ("low = yes", "logit link", "two standard deviations", f"{lost} of the 189 rows"):
        assert fact in text
    assert "with the terms “lwt” and “smoke”" in text


def test_a_zero_part_has_its_own_words_and_ratios():
    formulas = ["count ~ mined | mined", "count ~ mined + cover | mined"]
    table = ar.aictab(ar.fit_models(formulas, ar.datasets.salamanders(), family="poisson"))
    average = ar.modavg(table, exponentiate=True)
    assert "structural zero depended on “mined”" in methods(table)
    assert re.search(r"Count part \(rate ratios\).*Zero part \(odds ratios\)", str(average), re.S)
    assert re.search(r"count part was.*rate ratio.*structural zero.*odds ratio", results(average))


def test_a_rate_ratio_leads_with_its_percentage():
    data = ar.datasets.salamanders()
    fit = smf.glm("count ~ mined", data, family=sm.families.Poisson()).fit()
    means, (low, high) = data.groupby("mined")["count"].mean(), np.exp(fit.conf_int().iloc[1])
    labels = {"count": "counts", "mined": {"yes": "mined sites", "no": "other sites"}}
    ratio = means["yes"] / means["no"]
    assert results(ar.modavg([fit], exponentiate=True), labels=labels).startswith(
        f"Counts were {1 - ratio:.0%} lower for mined sites than for "
        f"other sites (rate ratio {ratio:.2f}, 95% CI {low:.2f} to {high:.2f})."
    )


def test_a_slope_is_in_the_units_of_the_labels(births):
    fit = smf.ols("bwt ~ lwt", births).fit()
    text = results(ar.modavg([fit]), labels={"bwt": "weight (g)", "lwt": "mother’s weight (lb)"})
    assert f"Weight was {fit.params['lwt']:.1f} g higher for each increase of 1 lb in" in text


@pytest.mark.parametrize("formula", ["bwt ~ lwt + I(lwt**2)", "bwt ~ bs(lwt, df=3)"])
def test_part_of_a_curve_is_not_called_an_effect(formula, births):
    assert "for each increase" not in results(ar.modavg([smf.ols(formula, births).fit()]))


def test_a_main_effect_beside_its_interaction_says_where_it_holds(births):
    fit = smf.ols("bwt ~ lwt * smoke", births).fit()
    assert f"at the mean “lwt” of {births.lwt.mean():.0f}" in results(ar.modavg([fit]))


def test_spline_coefficients_are_not_called_ratios():
    fits = ar.fit_models(["Surv(time, status) ~ sex + ns(age, 2)"], ar.datasets.lung())
    lines = str(ar.modavg(fits, exponentiate=True)).splitlines()
    assert [("ratio" in line) for line in lines if line.startswith(("sex", "age"))] == [1, 0, 0]
    assert "azard ratio" not in lines[0] + lines[2]


def test_a_coefficient_of_a_hopeless_model_shows_its_weight(births):
    births["y"] = births.lwt + births.age
    average = ar.modavg(ar.fit_models(["y ~ lwt", "y ~ age"], births))
    assert re.search(r"^age .*<0\.01$", str(average), re.M)
    assert "“age” comes only from models with a summed weight of less than 0.01" in results(average)


def test_predictions_say_what_they_are_and_at_what_exposure():
    ships, labels = ar.datasets.ships(), {"service": "months of service", "incidents": "incidents"}
    fits = ar.fit_models(["incidents ~ period + offset(log(service))"], ships, family="poisson")
    predicted = ar.modavg_pred(ar.aictab(fits, labels=labels), by="period", exposure=1000)
    totals = ships.groupby("period")[["incidents", "service"]].sum()
    rate = 1000 * totals.incidents.iloc[0] / totals.service.iloc[0]
    assert results(predicted).startswith(
        f"Predicted incidents per 1,000 months of service were {rate:.2f}"
    )
    assert "Held constant" not in str(predicted)


def test_predictions_of_trials_and_of_survival_are_probabilities():
    doses = pd.DataFrame({"dead": [1, 4, 8] * 2, "alive": [9, 6, 2] * 2, "dose": [1, 2, 3] * 2})
    trials = ar.fit_models(["cbind(dead, alive) ~ dose"], doses, family="binomial")
    assert "probability of “dead”" in str(ar.modavg_pred(trials, {"dose": [1, 2]}))
    cox = ar.fit_models([f"Surv(time, status) ~ {x}" for x in ("1", "sex")], ar.datasets.lung())
    assert "probability of survival" in str(ar.modavg_pred(cox, by="sex", times=365))
    assert "log relative hazard" in str(ar.modavg_pred(cox, {"sex": [1, 2]}, scale="link"))
    assert not re.search("supplied|other software", methods(cox))


def test_overdispersed_counts_have_no_clear_winner():
    fits = ar.fit_models(["calls ~ 1", "calls ~ food"], ar.datasets.owls(), family="poisson")
    table = ar.aictab(fits)
    text = results(table)
    assert "overdispersed" in text and not re.search("clearly|evidence ratio", text)
    assert "overdispersed" in results(ar.modavg(fits))
    assert results(table, ar.modavg(table)).count("overdispersed") == 1


def test_a_bayesian_difference_comes_with_its_error():
    generator = np.random.default_rng(1)
    y = generator.normal(size=60)
    means = {"a": y.mean(), "b": y.mean() + 0.25}
    draws = {
        name: ar.Draws(stats.norm.logpdf(y, generator.normal(mean, 0.13, (500, 1))))
        for name, mean in means.items()
    }
    table = ar.aictab(draws, criterion="WAIC")
    text = results(table)
    assert f"{table.value('delta', 'b')} (SE {table.value('delta_se', 'b')})" in text
    assert "uncertain" in text and "evidence ratio" not in text


def test_jackknife_weights_are_not_called_akaike_weights(births):
    table = ar.aictab(ar.fit_models(["bwt ~ lwt", "bwt ~ ui"], births), weights="jackknife")
    text = str(ar.report(table, ar.modavg(table), figures=False))
    assert "Hansen and Racine 2012" in text and not re.search("Akaike weight|vidence ratio", text)


def test_one_design_is_described_once(births):
    formulas = {"a": "bwt ~ lwt", "b": "bwt ~ ui"}
    tables = [ar.aictab(ar.fit_models(formulas, part)) for _, part in births.groupby("smoke")]
    text = methods(*tables)
    assert text.count("We compared") == 1 and "115 (set 1) and 74 (set 2)" in text
    fits = ar.fit_models(formulas, births)
    assert methods(fits, ar.modavg(fits)) == methods(ar.modavg(fits))


def test_panels_have_one_methods_paragraph_and_name_each_part(births):
    tables = ar.aictab(ar.fit_models(["bwt ~ lwt", "bwt ~ ui"], births, by="race"))
    text = methods(tables, ar.modavg(tables), ar.importance(tables["white"]))
    assert "\n" not in text and text.count("We compared") == 1 and "for each race" in text
    assert "26 (black), 67 (other) and 96 (white)" in text and "For white, we measured" in text
    assert all(re.search(rf"\b{name} \(", results(tables)) for name in tables)


def test_different_analyses_share_their_general_sentences(cement, owls):
    text = methods(cement, owls)
    assert text.count("We compared") == 2 and text.count("Akaike weight") == 1
    assert text.count("corrected for small samples") == 1


def test_a_user_can_reword_one_statement(cement, tmp_path):
    (tmp_path / "methods").mkdir()
    (tmp_path / "methods" / "ranking.j2").write_text("{% block support %}As usual.{% endblock %}")
    text = methods(cement, templates=tmp_path)
    assert text.startswith("We compared eight") and "As usual. Analyses used" in text


def test_coefficients_of_mixed_models_come_with_their_variances(data):
    fit = smf.mixedlm("y ~ x", data, groups="g").fit(reml=False)
    frame = ar.coef_table({"m": fit}).to_frame()["m"]
    (sd,) = frame.filter(regex=r"^SD\(")
    assert sd == pytest.approx(fit.cov_re.iloc[0, 0] ** 0.5, rel=1e-3)
    assert frame["residual SD"] == pytest.approx(fit.scale**0.5, rel=1e-3)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [name for name in ZOO if " " not in name])
def test_every_kind_of_model_gets_clean_prose(name, data):
    table = ar.aictab({"m": ZOO[name](data)})
    made = [table]
    if table.fit("m").estimates and table.fit("m").estimates.columns:
        made += [ar.modavg(table), ar.coef_table(table)]
    text = f"{methods(*made)} {results(*made)}"
    assert not BLEMISH.search(text) and not RAW.search(text), text
    assert not any(RAW.search(each.to_html()) for each in made)


def test_coefficients_in_very_different_units_have_their_own_decimals(births):
    fit = smf.ols("bwt ~ grams + smoke", births.assign(grams=births.lwt * 453.6)).fit()
    grams, smoke, average = *fit.params[["grams", "smoke"]], ar.modavg([fit])
    assert f"{grams:.3f}" in str(average) and f"{1000 * grams:.1f} higher" in results(average)
    assert all(f"{-smoke:.0f} " in text for text in (str(average), results(average)))


def test_ratios_of_a_logged_response_are_ratios_of_the_response(births):
    fits = ar.fit_models(["log(bwt) ~ smoke"], births)
    fall = 1 - np.exp(fits["log(bwt) ~ smoke"].params["smoke"])
    assert results(ar.modavg(fits, exponentiate=True)).startswith(f"“bwt” was {fall:.0%} lower")
    assert "Ratio for “bwt”" in str(ar.modavg_effect(fits, by="smoke", exponentiate=True))


def test_the_formula_column_has_the_whole_model(data):
    slopes = ar.dredge(smf.mixedlm("y ~ x + z", data, groups="g", re_formula="~x").fit(reml=False))
    assert all("x | g)" in each for each in slopes.to_frame(columns=["formula"])["formula"])
    streams = ar.datasets.salamanders()
    inflated = ar.fit_models({"m": "count ~ cover"}, streams, family="poisson", zi="mined")
    assert "count ~ cover | mined" in ar.aictab(inflated).to_text(columns=["+formula"])
