"""The sizes that the results text gives, checked against the fits themselves."""

import re

import numpy as np
import pytest
import statsmodels.formula.api as smf
from statsmodels.datasets import nile
from statsmodels.genmod.families import Binomial
from statsmodels.tsa.ar_model import AutoReg

import aicreport as ar


def results(*given, **options):
    return str(ar.results_text(*given, **options))


def test_a_predictor_that_the_best_model_lacks_is_still_per_sd(births):
    table = ar.aictab(ar.fit_models(["bwt ~ smoke", "bwt ~ lwt"], births, standardise="2sd"))
    average = ar.modavg(table)
    assert table.best == "bwt ~ smoke" and "per two standard deviations" in str(average.notes)
    assert f"two standard deviations ({2 * births.lwt.std():.1f}) in “lwt”" in results(average)
    assert "one unit" not in results(average)


def test_a_logged_predictor_is_given_per_doubling(births):
    for log, base in (("np.log", np.e), ("np.log10", 10), ("np.log2", 2)):
        fit = smf.ols(f"bwt ~ {log}(lwt)", births).fit()
        low, high = fit.predict({"lwt": [100, 200]})
        assert f"{high - low:.0f} higher for each doubling of “lwt”" in results(ar.modavg([fit])), (
            base
        )


@pytest.mark.parametrize(("factor", "step"), [(453.6, "1,000"), (0.001, "0.1")])
def test_the_step_suits_the_range_of_the_predictor(factor, step, births):
    fit = smf.logit("low ~ mass", births.assign(mass=births.lwt * factor)).fit(disp=0)
    fall = 1 - np.exp(fit.params["mass"] * float(step.replace(",", "")))
    for exponentiate in (True, False):
        text = results(ar.modavg([fit], exponentiate=exponentiate))
        assert f"{fall:.0%} lower for each increase of {step} in" in text


def test_a_logged_response_is_given_in_its_own_terms(births):
    fit = smf.ols("np.log(bwt) ~ smoke", births).fit()
    assert f"“bwt” was {1 - np.exp(fit.params['smoke']):.0%} lower" in results(ar.modavg([fit]))


def test_a_level_that_is_no_noun_keeps_its_variable(births):
    labels = {"low": ("low weight", {1: "yes"}), "smoke": ("smoking", {0: "no", 1: "yes"})}
    table = ar.aictab(ar.fit_models(["low ~ smoke"], births, family="binomial"), labels=labels)
    assert "odds of low weight were" in results(ar.modavg(table))
    assert "for smoking = yes" in results(ar.modavg_pred(table, by="smoke"))


def test_a_ratio_names_the_modelled_outcome(births):
    births["low"] = births.low.map({0: "normal", 1: "small"})
    fits = ar.fit_models(["low ~ smoke"], births, family="binomial")
    effect = ar.modavg_effect(fits, by="smoke", exponentiate=True)
    assert all(
        "odds ratio for low = small" in text.lower() for text in (str(effect), results(effect))
    )


def test_lags_and_forecasts_are_in_words():
    fits = [AutoReg(nile.load().data["volume"], 1).fit()]
    assert "flow at lag 1" in results(ar.modavg(fits), labels={"volume": "flow"})
    text = ar.methods_text(ar.modavg_pred(fits, 3))
    assert "prediction intervals" in text and "confidence" not in text


def test_many_panels_share_their_sentences():
    formulas = {"constant": "count ~ 1", "mining": "count ~ mined", "both": "count ~ mined + cover"}
    fits = ar.fit_models(formulas, ar.datasets.salamanders(), family="nbinom1", by="spp")
    tables = ar.aictab(fits)
    ratios, means = ar.modavg(tables, exponentiate=True), ar.modavg_pred(tables, by="mined")
    ranked, averaged, predicted = map(results, (tables, ratios, means))
    assert ranked.count("Arnold") == averaged.count("mined = yes") == predicted.count("= yes") == 1
    assert results(ar.importance(tables)).count("unbalanced") == 1
    for name, table in tables.items():
        clause = next(c for c in ranked.split("odel “") if f"{name} (" in c)
        assert clause.startswith(table.best)
        ratio = ratios[name].to_frame().loc["mined[T.yes]", "estimate"]
        assert f"{1 - ratio:.0%} lower in {name} (" in averaged
        low, high = means[name].to_frame().iloc[1][["lower", "upper"]]
        written = re.search(rf"\(([\d.]+) to ([\d.]+)\) in {name}\b", predicted).groups()
        assert list(map(float, written)) == pytest.approx([low, high], abs=0.005)


def test_a_few_times_are_not_drawn_as_steps():
    pytest.importorskip("matplotlib")
    fits = ar.fit_models(["Surv(time, status) ~ factor(sex)"], ar.datasets.lung())
    ax = ar.plot_predictions(ar.modavg_pred(fits, by="sex", times=[30, 365, 730]))
    assert {line.get_drawstyle() for line in ax.lines} == {"default"}


def test_a_quantile_is_not_called_the_response(births):
    fits = [smf.quantreg("bwt ~ lwt", births).fit(q=0.9)]
    assert "0.9 quantile of “bwt”" in results(ar.modavg_pred(fits, along="lwt"))


def test_a_model_that_cannot_predict_gets_only_its_coefficients():
    estimates = {"Intercept": 1.0, "lwt": 0.5, "ht": 0.1, "lwt:ht": 0.3}
    typed = ar.Fit(loglik=-9, k=4, nobs=50, estimates=estimates, se=dict.fromkeys(estimates, 0.1))
    text = results(ar.modavg([typed]))
    assert text.startswith("The coefficient was 0.50 (") and "higher" not in text
    assert "“lwt” and “ht” apply where the interacting terms are zero" in text


def test_models_of_opposite_outcomes_name_neither_as_the_outcome(births):
    flags = births.assign(low=births.low == 1)
    opposite = smf.glm("low ~ lwt", flags, family=Binomial()).fit()
    average = ar.modavg({"a": opposite, "b": smf.logit("low ~ smoke", births).fit(disp=0)})
    assert "The modelled outcome is" not in str(average) and "odds of" not in results(average)


def test_an_axis_for_several_responses_names_none_of_them(births):
    pytest.importorskip("matplotlib")
    parts = {
        y: ar.modavg_pred(ar.fit_models([f"{y} ~ ftv"], births), by="ftv") for y in ("age", "lwt")
    }
    assert ar.plot_predictions(ar.panels(parts)).get_ylabel() == "Estimate (95% CI)"


def test_one_of_a_unit_is_singular(births):
    average = ar.modavg([smf.ols("bwt ~ lwt", births).fit()])
    assert "of 1 pound in weight" in results(average, labels={"lwt": "weight (pounds)"})


def test_names_too_long_to_plot_give_way_to_ranks():
    pytest.importorskip("matplotlib")
    ax = ar.plot_weights(ar.ictab({"a long name " * 9: 1, "b": 2}))
    assert [label.get_text() for label in ax.get_yticklabels()] == ["Rank 1", "Rank 2"]
